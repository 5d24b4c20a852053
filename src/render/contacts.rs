//! Which vertices of a state touch something. It looks at distances alone, so it serves every backend.

use glam::{DVec3, Vec3};

use crate::State;
use crate::geometry::Tree;
use crate::geometry::proximity::{Shape, proximity};
use crate::model::ClothModel;
use crate::physics::collider::nearest_surface;

/// A vertex touches what is within this many times the distance at which it would rest on it.
const TOUCH: f64 = 1.5;

fn distance(facet: &[Vec3; 3], point: Vec3) -> f64 {
    let points = [point, facet[0], facet[1], facet[2]].map(|point| point.as_dvec3().into());
    proximity::<f64>(Shape::VertexFace, &points).distance
}

/// The facets within `reach` (m) of `point`.
fn near(tree: &Tree, point: Vec3, reach: f64) -> impl Iterator<Item = usize> {
    let boxes = tree.overlapping(point - reach as f32, point + reach as f32);
    boxes.filter(move |&facet| distance(&tree.facets[facet], point) <= reach)
}

pub fn on_colliders(state: &State) -> Vec<u32> {
    let (model, mut touching) = (state.model(), Vec::new());
    for (cloth, index) in
        model.cloths().iter().flat_map(|cloth| (0..state.colliders.len()).map(move |index| (cloth, index)))
    {
        if !cloth.meets(&model.scene().colliders[index]) {
            continue;
        }
        let solid = model.solids()[index].as_ref();
        let obstacle = cloth.obstacle(&model.scene().colliders[index], &state.colliders[index]);
        let tree = solid.map(|solid| match solid.skin.as_ref().zip(state.poses[index].as_ref()) {
            Some((skin, pose)) => pose.tree(skin),
            None => &solid.tree,
        });
        let reach = TOUCH * if tree.is_some() { cloth.kept_thickness() / 2.0 } else { obstacle.margin } + obstacle.slop;
        touching.extend(cloth.vertices().filter(|&vertex| {
            let (point, placed) = (state.positions[vertex as usize].as_dvec3(), &state.colliders[index]);
            match tree {
                Some(tree) => near(tree, (placed.orientation.inverse() * (point - placed.position)).as_vec3(), reach)
                    .next()
                    .is_some(),
                None => nearest_surface::<f64>(&obstacle, point.into()).distance <= reach,
            }
        }));
    }
    touching
}

/// Among the cloths that have `self_collision` on. Parts that are as near at rest do not count.
pub fn on_cloth(state: &State) -> Vec<u32> {
    let colliding = || state.model().colliding_cloths();
    let mut faces: Vec<_> = colliding().flat_map(ClothModel::triangles).collect();
    if faces.is_empty() {
        return Vec::new();
    }
    let tree = Tree::sorting(&mut faces, |face| face.map(|vertex| state.positions[vertex as usize]));
    let touches = |cloth: &ClothModel, rest: &[DVec3], vertex: u32| {
        let (reach, at_rest) = (TOUCH * cloth.kept_thickness(), |vertex: u32| rest[cloth.local(vertex)].as_vec3());
        near(&tree, state.positions[vertex as usize], reach).any(|face| {
            !cloth.vertices().contains(&faces[face][0])
                || distance(&faces[face].map(at_rest), at_rest(vertex)) > 2.0 * reach
        })
    };
    let of_cloth = |cloth: &ClothModel| {
        let rest = cloth.rest_positions();
        Vec::from_iter(cloth.vertices().filter(|&vertex| touches(cloth, &rest, vertex)))
    };
    colliding().flat_map(of_cloth).collect()
}
