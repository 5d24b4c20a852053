//! The surfaces that one file holds, and where their vertices are in a state.

use glam::Vec3;

use super::output::Format;
use super::surface::Surface;
use crate::{Model, State};

pub struct Contents {
    model: Model,
    /// The cloths in the scene's order, and then any characters.
    pub surfaces: Vec<Surface>,
    /// For each of those: what it shows, and the vertices that its last ones are copies of.
    sources: Vec<(Shown, Vec<u32>)>,
}

#[derive(Clone, Copy)]
enum Shown {
    Cloth(usize),
    RenderMesh(usize),
    Character(usize),
}

impl Contents {
    /// Formats for data keep the particles. The others take the render meshes, and those for whole scenes may have `characters`.
    pub fn new(model: &Model, format: Format, characters: bool) -> Self {
        let of_cloth = |(index, cloth)| match Surface::of_render_mesh(cloth).filter(|_| format != Format::Npz) {
            Some(surface) => (surface, Shown::RenderMesh(index)),
            None => (Surface::of_cloth(cloth), Shown::Cloth(index)),
        };
        let is_character = |&index: &usize| {
            let wears = model.cloths().iter().any(|cloth| cloth.wearer == Some(index));
            characters && matches!(format, Format::Glb | Format::Usda) && (wears || model.skin(index).is_some())
        };
        let of_colliders = (0..model.colliders().len()).filter(is_character);
        let of_colliders =
            of_colliders.filter_map(|index| Some((Surface::of_collider(model, index)?, Shown::Character(index))));
        let mut contents = Self { model: model.clone(), surfaces: Vec::new(), sources: Vec::new() };
        for (mut surface, shown) in model.cloths().iter().enumerate().map(of_cloth).chain(of_colliders) {
            // glTF has one UV for each vertex.
            let copies = if format == Format::Glb { surface.split_seams() } else { Vec::new() };
            let first = contents.surfaces.last().map_or(0, |last| last.vertices.end);
            surface.vertices = first..first + surface.vertices.len();
            contents.surfaces.push(surface);
            contents.sources.push((shown, copies));
        }
        contents
    }

    /// Of all vertices, in m. `placements` are those of the model's colliders.
    pub fn positions(&self, state: &State, placements: &[[f32; 7]]) -> Vec<Vec3> {
        let mut positions = Vec::new();
        let of_cloth = |index: usize| {
            let cloth = &self.model.cloths()[index];
            (cloth, &state.positions[cloth.vertices().start as usize..cloth.vertices().end as usize])
        };
        for (shown, copies) in &self.sources {
            let first = positions.len();
            match *shown {
                Shown::Cloth(index) => positions.extend_from_slice(of_cloth(index).1),
                Shown::RenderMesh(index) => {
                    let (cloth, own) = of_cloth(index);
                    cloth.render_surface.iter().for_each(|surface| positions.extend(surface.positions(cloth, own)));
                }
                Shown::Character(index) => positions.extend(self.character(state, index, placements[index])),
            }
            copies.iter().for_each(|&vertex| positions.push(positions[first + vertex as usize]));
        }
        positions
    }

    /// One that was removed or replaced is in its bind pose.
    fn character(&self, state: &State, index: usize, [x, y, z, turn @ ..]: [f32; 7]) -> impl Iterator<Item = Vec3> {
        let (solid, place) =
            (self.model.solids()[index].as_ref(), self.model.scene().collider_places_in(state.model().scene())[index]);
        let is_same =
            |&place: &usize| state.model().scene().colliders[place].mesh == self.model.scene().colliders[index].mesh;
        let pose = place.filter(is_same).and_then(|place| state.poses[place].as_deref());
        let own = solid.map(|solid| solid.surface(pose).0).unwrap_or_default();
        own.into_iter().map(move |vertex| Vec3::new(x, y, z) + glam::Quat::from_array(turn) * vertex.as_vec3())
    }
}
