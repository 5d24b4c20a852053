//! Counts where cloth passes through cloth or through colliders.
//!
//! It shares nothing with the search of the solver, whose work it checks.

use glam::{DVec3, Vec3};

use crate::geometry::{Tree, edges_of, pierces};
use crate::model::{ClothModel, Model, welded_faces};
use crate::physics::collider::{Obstacle, nearest_surface};
use crate::{Result, State};

impl State {
    /// Counts the intersections of cloth edges with cloth triangles, using exact arithmetic.
    ///
    /// The count covers intersections within and between the cloths that have `self_collision` on, or all cloths if
    /// none has.
    pub fn crossings(&self) -> Result<u64> {
        self.check()?;
        let model = self.model();
        let counts = |cloth: &&ClothModel| cloth.self_collision || model.colliding_cloths().next().is_none();
        Ok(count(model, model.cloths().iter().filter(counts), &self.positions))
    }

    /// Counts the cloth edges that pierce a triangle of a mesh collider, or the surface of a primitive collider.
    pub fn collider_crossings(&self) -> Result<u64> {
        self.check()?;
        let (model, faces) = (self.model(), welded_faces(self.model().cloths().iter()));
        let ends = |edge: [u32; 2]| edge.map(|end| self.positions[end as usize].as_dvec3());
        let mut edges: Vec<_> =
            edges_of(&faces).into_iter().map(|edge| (ends(edge), model.groups_of(edge[0]))).collect();
        let count = edges.len();
        for (index, state) in self.colliders.iter().enumerate() {
            let own = model.scene().colliders[index].collision_groups;
            let Some(solid) = &model.solids()[index] else {
                let obstacle = Obstacle::bare(&model.scene().colliders[index], state);
                edges.retain(|&(edge, groups)| !(groups.meets(own) && enters(edge, &obstacle)));
                continue;
            };
            let tree =
                solid.skin.as_ref().zip(self.poses[index].as_ref()).map_or(&solid.tree, |(skin, pose)| pose.tree(skin));
            edges.retain(|(edge, groups)| {
                let [from, to] = edge.map(|end| (state.orientation.inverse() * (end - state.position)).as_vec3());
                !groups.meets(own)
                    || !tree
                        .overlapping(from.min(to), from.max(to))
                        .any(|facet| pierces([from, to], tree.facets[facet]))
            });
        }
        Ok((count - edges.len()) as u64)
    }
}

/// Whether a part of an edge is inside a primitive and a part outside. Its distance is convex along the edge.
fn enters([from, to]: [DVec3; 2], obstacle: &Obstacle<f64>) -> bool {
    let distance = |share: f64| nearest_surface::<f64>(obstacle, from.lerp(to, share).into()).distance;
    let (ends, mut range) = ([distance(0.0), distance(1.0)], [0.0, 1.0]);
    if ends[0].max(ends[1]) < 0.0 || ends[0] + ends[1] > from.distance(to) {
        return false;
    }
    for _ in 0..f64::MANTISSA_DIGITS {
        let thirds = [(2.0 * range[0] + range[1]) / 3.0, (range[0] + 2.0 * range[1]) / 3.0];
        range = if distance(thirds[0]) < distance(thirds[1]) { [range[0], thirds[1]] } else { [thirds[0], range[1]] };
    }
    distance(range[0]) < 0.0
}

fn count<'a>(model: &Model, cloths: impl Iterator<Item = &'a ClothModel>, positions: &[Vec3]) -> u64 {
    let mut faces = welded_faces(cloths);
    let edges = edges_of(&faces);
    let tree = Tree::sorting(&mut faces, |face| face.map(|vertex| positions[vertex as usize]));
    let of_edge = |&edge: &[u32; 2]| {
        let [from, to] = edge.map(|vertex| positions[vertex as usize]);
        let crosses = |&facet: &usize| {
            !edge.iter().any(|end| faces[facet].contains(end))
                && pierces([from, to], tree.facets[facet])
                && model.groups_of(edge[0]).meets(model.groups_of(faces[facet][0]))
        };
        tree.overlapping(from.min(to), from.max(to)).filter(crosses).count() as u64
    };
    edges.iter().map(of_edge).sum()
}
