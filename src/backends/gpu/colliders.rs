//! The table of colliders: the primitives without a mass, the shapes of the bodies, the meshes that those meet,
//! and the moments of those that have keys.

use encase::ShaderType;

use super::storage::TABLE_ENTRIES;
use super::{Uploader, encode, layout};
use crate::model::Model;
use crate::physics::motion::ColliderState;
use crate::pipeline::Span;

/// A batch of substeps is cut short so that its moments, its carriers and its poses of shells fit in so many rows.
const MAX_MOMENTS: usize = 1 << 14;

/// Of one upload.
pub fn substeps_a_batch(model: &Model) -> usize {
    let rows = tracks(model).max(model.attachments().carriers.len()).max(2 * model.shells().iter().flatten().count());
    (MAX_MOMENTS / rows.max(1)).clamp(1, TABLE_ENTRIES as usize / super::scheme::table_stages(model).len())
}

pub fn tracks(model: &Model) -> usize {
    let collider_set = model.collider_set();
    collider_set
        .primitives
        .iter()
        .chain(&collider_set.meshes)
        .filter(|&&index| collider_set.tracks[index as usize].is_some())
        .count()
}

pub fn rows(model: &Model) -> usize {
    model.scene().colliders.len() + tracks(model) * substeps_a_batch(model)
}

/// Uploads only what has changed.
#[derive(Default)]
pub struct ColliderTable {
    /// What the buffer holds, if it is up to date with the model.
    uploaded: Option<Vec<ColliderState>>,
    /// Of those that have keys, each with its index.
    tracked: Vec<(usize, layout::Collider)>,
}

impl ColliderTable {
    /// For a `span` that is one batch.
    pub fn upload(
        &mut self,
        (uploader, encoder): (&mut Uploader, &mut wgpu::CommandEncoder),
        buffer: &wgpu::Buffer,
        span: &Span,
    ) {
        let substeps = span.substeps.clone();
        if self.uploaded.as_deref() != Some(span.colliders) {
            uploader.write(encoder, buffer, &encode(&self.first_rows(span)));
            span.colliders.clone_into(self.uploaded.get_or_insert_default());
        }
        let moments = substeps.flat_map(|substep| {
            self.tracked.iter().map(move |&(index, row)| row.placed(&span.collider(index, span.elapsed(substep))))
        });
        if !self.tracked.is_empty() {
            let offset = span.colliders.len() as u64 * layout::Collider::min_size().get();
            uploader.write_at(encoder, buffer, offset, &encode(&moments.collect::<Vec<_>>()));
        }
    }

    fn first_rows(&mut self, span: &Span) -> Vec<layout::Collider> {
        let model = span.model;
        let [primitives, meshes] = [&model.collider_set().primitives, &model.collider_set().meshes]
            .map(|own| own.iter().map(|&index| index as usize));
        self.tracked.clear();
        let row = |index: usize| {
            let mut row = layout::Collider::new(model, index).placed(&span.colliders[index]);
            if model.collider_set().tracks[index].is_some() {
                row.track = self.tracked.len() as u32 + 1;
                self.tracked.push((index, row));
            }
            row
        };
        primitives.chain(model.collider_set().bodies.iter().map(|body| body.collider)).chain(meshes).map(row).collect()
    }
}
