//! Records the host's edits of particles.

use glam::DVec3;

use super::passes::Passes;
use super::storage::Storage;
use super::{Uploader, encode, layout, triangles};
use crate::engine::{Edits, Field};
use crate::model::Model;

#[derive(Clone, Copy)]
pub enum EditKind {
    Positions,
    Velocities,
    Kicks,
    Loads,
}

pub struct Editor<'a> {
    pub encoder: &'a mut wgpu::CommandEncoder,
    pub uploader: &'a mut Uploader,
    pub storage: &'a Storage,
    pub passes: &'a Passes,
    /// The half of the ping-pong that holds the state. Edits are staged in the other.
    pub half: usize,
}

impl Editor<'_> {
    pub fn record(&mut self, model: &Model, edits: &Edits) {
        let cloths = model.cloths();
        if edits.model_changed {
            let table: Vec<_> = cloths
                .iter()
                .zip(triangles::tables(model))
                .map(|(cloth, tables)| layout::Cloth::new(model, cloth, tables))
                .collect();
            self.uploader.write(
                self.encoder,
                &self.storage.scratch,
                bytemuck::cast_slice(&triangles::encode_tables(model)),
            );
            self.uploader.write(self.encoder, &self.storage.cloths, &encode(&table));
        }
        if let Some(field) = &edits.positions {
            let placement = |cloth| layout::Placement { origin: field.origin(cloth).as_vec3(), ..Default::default() };
            let placements: Vec<_> = cloths.iter().map(placement).collect();
            self.uploader.write(self.encoder, &self.storage.placements, &encode(&placements));
            let positions = cloths.iter().flat_map(|cloth| {
                let origin = field.origin(cloth);
                cloth.vertices().map(move |vertex| field.position(cloth, vertex) - origin)
            });
            self.whole(EditKind::Positions, field, model, positions);
        }
        if let Some(field) = &edits.velocities {
            let velocities =
                cloths.iter().flat_map(|cloth| cloth.vertices().map(|vertex| field.velocity(cloth, vertex)));
            self.whole(EditKind::Velocities, field, model, velocities);
        }
        let kicks = edits.kicks.iter().map(|(&vertex, &kick)| (vertex, value(kick, 0.0)));
        self.sparse(EditKind::Kicks, kicks);
        let loads = edits.loads.iter().map(|(&vertex, load)| (vertex, value(load.vector.into(), load.grip)));
        self.sparse(EditKind::Loads, loads);
    }

    fn whole(&mut self, kind: EditKind, field: &Field, model: &Model, vectors: impl Iterator<Item = DVec3>) {
        let mut values = Vec::with_capacity(model.particles());
        vectors.for_each(|vector| values.push(value(vector, 0.0)));
        let (staged, bytes) = (&self.storage.heads[1 - self.half], bytemuck::cast_slice(&values));
        match field {
            Field::Initial => self.uploader.write_once(self.encoder, staged, bytes),
            Field::Given(_) => self.uploader.write(self.encoder, staged, bytes),
        }
        self.run(kind, values.len());
    }

    fn sparse(&mut self, kind: EditKind, items: impl Iterator<Item = (u32, [f32; 4])>) {
        let (vertices, values): (Vec<_>, Vec<_>) = items.unzip();
        if !values.is_empty() {
            let spare = 1 - self.half;
            self.uploader.write(self.encoder, &self.storage.heads[spare], bytemuck::cast_slice(&values));
            self.uploader.write(self.encoder, &self.storage.tails[spare], bytemuck::cast_slice(&vertices));
            self.run(kind, values.len());
        }
    }

    fn run(&mut self, kind: EditKind, count: usize) {
        let edit = layout::Edit { kind: kind as u32, count: count as u32 };
        self.uploader.write(self.encoder, &self.storage.edit, &encode(&edit));
        self.passes.edit(&mut self.encoder.begin_compute_pass(&Default::default()), self.half, edit.count);
    }
}

fn value(vector: DVec3, fourth: f64) -> [f32; 4] {
    vector.extend(fourth).as_vec4().to_array()
}
