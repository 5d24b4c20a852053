//! Records the host's edits of particles. They share compute passes, since Metal has frozen on more than 682 in an encoder.

use std::collections::BTreeMap;

use glam::DVec3;

use super::passes::Passes;
use super::storage::{HEAD_BYTES, LOAD_BYTES, PLACEMENT_STRIDE, Storage, TABLE_ENTRIES, TABLE_STRIDE};
use super::{Uploader, bodies, encode, layout, triangles};
use crate::model::ClothModel;
use crate::physics::origin::origin_quantum;
use crate::pipeline::{Edits, Field, Span};

#[derive(Clone, Copy)]
pub enum EditKind {
    Positions,
    Velocities,
    Kicks,
    Loads,
    Origin,
    Teleport,
}

pub struct Editor<'a> {
    pub encoder: &'a mut wgpu::CommandEncoder,
    pub uploader: &'a mut Uploader,
    pub storage: &'a Storage,
    pub passes: &'a Passes,
    /// The half of the ping-pong that holds the state. Edits are staged in the other.
    pub half: usize,
    /// For the next pass.
    pub queued: Vec<layout::Edit>,
}

impl Editor<'_> {
    pub fn record(&mut self, span: &Span, edits: &Edits) {
        let model = span.model;
        edits.bodies.iter().for_each(|edits| bodies::edit((self.uploader, self.encoder), self.storage, model, edits));
        let cloths = model.cloths();
        if cloths.is_empty() {
            return;
        }
        if edits.model_changed {
            let (loads, plane) = (&self.storage.loads, LOAD_BYTES * model.particles() as u64);
            if self.storage.load_bytes() > plane {
                self.encoder.clear_buffer(loads, plane, Some(plane));
            }
            let tables = triangles::encode_tables(model);
            self.uploader.write_at(
                self.encoder,
                loads,
                u64::from(triangles::LOAD_PLANES) * plane,
                bytemuck::cast_slice(&tables),
            );
            self.uploader.write(self.encoder, &self.storage.cloths, &encode(&layout::Cloth::all(span)));
        }
        for run in runs(&edits.positions) {
            let placement = |&(index, field): &(usize, &Field)| layout::Placement {
                origin: field.origin(&cloths[index]).as_vec3(),
                ..Default::default()
            };
            let (placements, offset) = (Vec::from_iter(run.iter().map(placement)), run[0].0 as u64 * PLACEMENT_STRIDE);
            self.uploader.write_at(self.encoder, &self.storage.placements, offset, &encode(&placements));
            let positions = run.iter().flat_map(|&(index, field)| {
                let (cloth, origin) = (&cloths[index], field.origin(&cloths[index]));
                cloth.vertices().map(move |vertex| field.position(cloth, vertex, origin))
            });
            self.dense(EditKind::Positions, run[0].1, &cloths[run[0].0], positions);
        }
        self.flush();
        for run in runs(&edits.velocities) {
            let velocities = run.iter().flat_map(|&(index, field)| {
                cloths[index].vertices().map(move |vertex| field.velocity(&cloths[index], vertex))
            });
            self.dense(EditKind::Velocities, run[0].1, &cloths[run[0].0], velocities);
        }
        for (&index, teleport) in &edits.teleports {
            let edit = layout::Edit {
                cloth: index as u32,
                first_vertex: cloths[index].vertices().start,
                turn: teleport.positions.matrix3.as_mat3(),
                translation: teleport.positions.translation.as_vec3(),
                origin_quantum: origin_quantum(cloths[index].extent()) as f32,
                velocity_turn: teleport.velocities.as_quat().into(),
                ..Default::default()
            };
            self.queue(EditKind::Origin, 1, edit);
            self.queue(EditKind::Teleport, cloths[index].vertices().len(), edit);
        }
        self.flush();
        let kicks = edits.kicks.iter().map(|(&vertex, &kick)| (vertex, value(kick, 0.0)));
        self.sparse(EditKind::Kicks, kicks);
        let loads = edits.loads.iter().map(|(&vertex, load)| (vertex, value(load.vector.into(), load.limit)));
        self.sparse(EditKind::Loads, loads);
    }

    /// For consecutive vertices from the start of the `first` cloth on.
    fn dense(&mut self, kind: EditKind, field: &Field, first: &ClothModel, vectors: impl Iterator<Item = DVec3>) {
        let mut values = Vec::with_capacity(first.vertices().len());
        vectors.for_each(|vector| values.push(value(vector, 0.0)));
        let (staged, bytes) = (&self.storage.heads[1 - self.half], bytemuck::cast_slice(&values));
        let offset = HEAD_BYTES * u64::from(first.vertices().start);
        match field {
            Field::Given(_) => self.uploader.write_at(self.encoder, staged, offset, bytes),
            _ => self.uploader.write_once(self.encoder, staged, offset, bytes),
        }
        self.queue(kind, values.len(), layout::Edit { first_vertex: first.vertices().start, ..Default::default() });
    }

    fn sparse(&mut self, kind: EditKind, items: impl Iterator<Item = (u32, [f32; 4])>) {
        let (vertices, values): (Vec<_>, Vec<_>) = items.unzip();
        if !values.is_empty() {
            let spare = 1 - self.half;
            self.uploader.write(self.encoder, &self.storage.heads[spare], bytemuck::cast_slice(&values));
            self.uploader.write(self.encoder, &self.storage.tails[spare], bytemuck::cast_slice(&vertices));
            self.queue(kind, values.len(), Default::default());
            self.flush();
        }
    }

    fn queue(&mut self, kind: EditKind, count: usize, rest: layout::Edit) {
        self.queued.push(layout::Edit { kind: kind as u32, count: count as u32, ..rest });
    }

    /// Before what they read is staged anew.
    fn flush(&mut self) {
        for edits in std::mem::take(&mut self.queued).chunks(TABLE_ENTRIES as usize) {
            let row = |edit| encode(edit).into_iter().chain(std::iter::repeat(0)).take(TABLE_STRIDE as usize);
            self.uploader.write(self.encoder, &self.storage.edit, &Vec::from_iter(edits.iter().flat_map(row)));
            let mut pass = self.encoder.begin_compute_pass(&Default::default());
            self.passes.edit(&mut pass, self.half, edits.iter().map(|edit| edit.count));
        }
    }
}

/// Of consecutive cloths, which share a dispatch.
fn runs(fields: &BTreeMap<usize, Field>) -> Vec<Vec<(usize, &Field)>> {
    let fields: Vec<_> = fields.iter().map(|(&index, field)| (index, field)).collect();
    fields.chunk_by(|first, second| first.0 + 1 == second.0).map(<[_]>::to_vec).collect()
}

fn value(vector: DVec3, fourth: f64) -> [f32; 4] {
    vector.extend(fourth).as_vec4().to_array()
}
