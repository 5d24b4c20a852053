//! How much a GPU can hold, and how much it is given at once.

use encase::ShaderType;

use super::storage::{load_bytes, scratch_bytes};
use super::{Gpu, KernelShape, layout};
use crate::Result;
use crate::model::Model;

/// Windows resets a driver that is busy with one submit for long. This many particles times
/// dispatches should take well under 100 ms on hardware.
pub const MAX_WORK_A_SUBMIT: usize = 20_000_000;
/// A vertex of a mesh, or one that has contacts, is roughly this much more work than one of a grid.
const MESH_COST: usize = 16;
const MAX_DISPATCHES_A_SUBMIT: usize = 1024;
/// Times the rigid bodies. One workgroup solves them all, so its time grows with their count however wide the GPU is.
const MAX_BODY_DISPATCHES_A_SUBMIT: usize = 1024;

/// In particles of a grid.
pub fn work_a_pass(model: &Model) -> usize {
    // Past what a tile can list, a particle may have to meet every collider.
    let rounds = model.scene().colliders.len().div_ceil(layout::MAX_NEARBY).max(1);
    let gathers = if model.has_mesh_cloth() || model.rounds().is_some() { MESH_COST } else { 1 };
    model.particles().max(1).saturating_mul(rounds * gathers)
}

pub fn dispatches_a_submit(model: &Model) -> usize {
    let for_bodies = MAX_BODY_DISPATCHES_A_SUBMIT / model.collider_set().bodies.len().max(1);
    (MAX_WORK_A_SUBMIT / work_a_pass(model)).min(for_bodies).clamp(1, MAX_DISPATCHES_A_SUBMIT)
}

/// Refuses a model that is too large for `gpu`, in kernels of a wanted shape or else the default. Returns that shape.
pub fn check_fits(gpu: &Gpu, model: &Model, shape: Option<KernelShape>) -> Result<KernelShape> {
    super::meshes::check_size(gpu, model)?;
    let shape = KernelShape::choose(gpu, model, shape);
    let (particles, name) = (model.particles(), &gpu.info().name);
    if particles > gpu.max_particles() as usize {
        let limit = gpu.max_particles();
        let problem = format!("{particles} particles are too many for {name}; use at most {limit}, or the cpu backend");
        return Err(model.invalid_size(problem));
    }
    if scratch_bytes(model, shape) > gpu.max_binding_bytes() {
        let (integrator, limit) =
            (model.scene().solver.integrator, particles as u64 * gpu.max_binding_bytes() / scratch_bytes(model, shape));
        let problem = format!(
            "{particles} particles are too many for {integrator} on {name}; use at most {limit}, or the cpu backend"
        );
        return Err(model.invalid_size(problem));
    }
    if super::contact::buffers::largest_bytes(model).max(load_bytes(model)) > gpu.max_binding_bytes() {
        let problem =
            format!("its meshes and contacts are too large for {name}; use fewer particles, or the cpu backend");
        return Err(model.invalid_size(problem));
    }
    if shape.tiles(model) * layout::Tile::min_size().get() > gpu.max_binding_bytes() {
        let problem = format!("the kernel shape {shape} cuts it into too many tiles for {name}; use a larger shape");
        return Err(model.invalid_size(problem));
    }
    Ok(shape)
}
