//! Counts where cloth passes through cloth, exactly.
//!
//! It shares nothing with the search of the solver, whose work it checks.

use glam::Vec3;
use robust::{Coord3D, orient3d};

use crate::model::{ClothModel, Tree};
use crate::{Result, State};

impl State {
    /// How many times an edge pierces a triangle, in exact arithmetic on these positions.
    ///
    /// It counts within and between the cloths that have `self_collision` on, or all if none has.
    pub fn crossings(&self) -> Result<u64> {
        self.check()?;
        let model = self.model();
        let counts = |cloth: &&ClothModel| cloth.self_collision || model.rounds().is_none();
        Ok(count(model.cloths().iter().filter(counts), &self.positions))
    }
}

/// A warning if the cloths that collide with each other start crossed.
pub(crate) fn initial_crossings(cloths: &[ClothModel]) -> Option<String> {
    let colliding: Vec<_> = cloths.iter().filter(|cloth| cloth.self_collision).collect();
    if colliding.len() <= 1 && colliding.iter().all(|cloth| cloth.starts_flat()) {
        return None;
    }
    let mut positions = vec![Vec3::ZERO; colliding.last()?.vertices().end as usize];
    for cloth in &colliding {
        cloth.vertices().for_each(|vertex| positions[vertex as usize] = cloth.initial_position(vertex).as_vec3());
    }
    let crossings = count(colliding.into_iter(), &positions);
    (crossings > 0).then(|| {
        format!(
            "the cloth starts with {crossings} crossings; it does not collide along them, and is pulled to come free"
        )
    })
}

fn count<'a>(cloths: impl Iterator<Item = &'a ClothModel>, positions: &[Vec3]) -> u64 {
    let welded = |cloth: &'a ClothModel| cloth.triangles().map(|face| face.map(|vertex| cloth.stand_in(vertex)));
    let mut faces: Vec<_> = cloths.flat_map(welded).collect();
    let mut edges: Vec<_> = faces.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]).collect();
    edges.iter_mut().for_each(|edge| edge.sort_unstable());
    edges.sort_unstable();
    edges.dedup();

    let tree = Tree::sorting(&mut faces, |face| face.map(|vertex| positions[vertex as usize]));
    let of_edge = |&edge: &[u32; 2]| {
        let [from, to] = edge.map(|vertex| positions[vertex as usize]);
        let crosses = |&facet: &usize| {
            !edge.iter().any(|end| faces[facet].contains(end)) && pierces([from, to], tree.facets[facet])
        };
        tree.overlapping(from.min(to), from.max(to)).filter(crosses).count() as u64
    };
    edges.iter().map(of_edge).sum()
}

/// An end that lies in the triangle's plane counts as being on its front, and its rim as part of it.
fn pierces(edge: [Vec3; 2], triangle: [Vec3; 3]) -> bool {
    let exact = |point: Vec3| Coord3D { x: f64::from(point.x), y: f64::from(point.y), z: f64::from(point.z) };
    let ([from, to], [a, b, c]) = (edge.map(exact), triangle.map(exact));
    if (orient3d(a, b, c, from) > 0.0) == (orient3d(a, b, c, to) > 0.0) {
        return false;
    }
    let sides = [(a, b), (b, c), (c, a)].map(|(start, end)| orient3d(from, to, start, end));
    sides.iter().all(|&side| side >= 0.0) || sides.iter().all(|&side| side <= 0.0)
}
