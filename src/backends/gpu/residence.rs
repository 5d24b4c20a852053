//! Decides when each cloth stays in one workgroup, which then takes whole substeps in a dispatch.
//!
//! Small cloths are bound by dispatches, above all under the integrators whose loops are otherwise recorded in full.

use super::capacity::{MAX_WORK_A_SUBMIT, dispatches_a_submit, work_a_pass};
use super::scheme::{self, Scheme};
use super::shape::{MAX_INVOCATIONS, SOFTWARE_LOOP_COUNT, collision_loop_count};
use super::{Gpu, KernelShape, colliders, triangles};
use crate::model::{ClothModel, Model};
use crate::physics::integrators::implicit::LINEARISATIONS;

/// In a cloth. Past this, one workgroup should take about as long over a substep as a dispatch costs.
const MAX_EXPLICIT_PARTICLES: u32 = 2048;
/// The same on a software adapter, as measured. It gives a workgroup only one core.
const MAX_SOFTWARE_PARTICLES: u32 = 512;
/// The same where a substep would take many dispatches, most of them idle.
const MAX_ITERATING_PARTICLES: u32 = 8192;
/// Of the loops of one invocation on hardware. At a few hundred nanoseconds each, they stay under 100 ms.
const HARDWARE_LOOP_COUNT: u64 = 1 << 18;
/// Of a gather over a grid's neighbours, and of a fold over a workgroup.
const GATHER_LOOP_COUNT: u64 = 14;
const FOLD_LOOP_COUNT: u64 = 12;

/// Mesa's software adapter computes wrongly in a loop with barriers whose end depends on data, unless its vectors are full.
const SOFTWARE_LANES: u32 = 16;

/// One in which each cloth is a single tile, if that is worth it.
pub fn shape(gpu: &Gpu, model: &Model) -> Option<KernelShape> {
    let scheme = Scheme::of(model);
    let most = match scheme {
        Scheme::Adaptive | Scheme::Implicit => MAX_ITERATING_PARTICLES,
        _ if gpu.is_software() => MAX_SOFTWARE_PARTICLES,
        _ => MAX_EXPLICIT_PARTICLES,
    };
    // A mesh is one row, of which any rectangle will do.
    let sides = |cloth: &ClothModel| match cloth.mesh {
        Some(_) => [cloth.columns.min(32), cloth.columns.div_ceil(32)],
        None => [cloth.columns, cloth.rows],
    };
    let [columns, rows] = model.cloths().iter().map(sides).reduce(|[a, b], [c, d]| [a.max(c), b.max(d)])?;
    // In powers of two, so that cloths of similar sizes share a kernel.
    let width = columns.next_power_of_two().clamp(8, 64);
    let height = rows.next_power_of_two().clamp(SOFTWARE_LANES.div_ceil(width), MAX_INVOCATIONS / width);
    let shape = if gpu.is_software() && scheme == Scheme::Fused {
        KernelShape::new([columns.div_ceil(8).next_power_of_two().max(2), 64], [8, 1])
    } else {
        KernelShape::new([columns.div_ceil(width), rows.div_ceil(height)], [width, height])
    };
    let shape = shape.ok().filter(|_| columns.saturating_mul(rows) <= most)?.limited_for(gpu, model);
    substeps_a_dispatch(gpu, model, shape).map(|_| shape)
}

/// At most, if the cloths are resident in tiles of that `shape`.
pub fn substeps_a_dispatch(gpu: &Gpu, model: &Model, shape: KernelShape) -> Option<u32> {
    let is_interrupted = model.rounds().is_some()
        || !model.collider_set().bodies.is_empty()
        || !model.attachments().carried_pins.is_empty();
    let passes = scheme::dispatches(model).len();
    if passes == 0 || (passes == 1 && is_interrupted) || shape.tiles(model) > model.cloths().len() as u64 {
        return None;
    }
    let iterates = model.scene().solver.integrator.iterates();
    if gpu.is_software() && iterates && !(shape.workgroup[0] * shape.workgroup[1]).is_multiple_of(SOFTWARE_LANES) {
        return None;
    }
    let longest = model.cloths().iter().map(|cloth| loop_count(model, cloth, shape)).max()?;
    // Three passes of an iteration do about the work of one explicit step.
    let steps = if Scheme::of(model) == Scheme::Implicit { passes / 3 } else { passes };
    let limits = [
        (if gpu.is_software() { SOFTWARE_LOOP_COUNT.into() } else { HARDWARE_LOOP_COUNT } / longest) as usize,
        MAX_WORK_A_SUBMIT / work_a_pass(model) / steps,
        dispatches_a_submit(model),
        colliders::substeps_a_batch(model),
    ];
    limits.into_iter().min().filter(|&substeps| substeps > 0).map(|substeps| substeps as u32)
}

/// The most that the loops of one invocation take in a substep. A loop also takes an iteration to find that it is over.
fn loop_count(model: &Model, cloth: &ClothModel, shape: KernelShape) -> u64 {
    let items = u64::from((cloth.columns * cloth.rows).div_ceil(shape.workgroup[0] * shape.workgroup[1]));
    let colliders = model.collider_set().primitives.len() as u64;
    let collide = if colliders > 0 { collision_loop_count(model).into() } else { 0 };
    let gather = GATHER_LOOP_COUNT + cloth.mesh.as_ref().map_or(0, |mesh| triangles::longest_list(mesh));
    let over_items = |loop_count: u64| (items + 1) * (loop_count + 1);
    let (budget, stages) = (u64::from(model.max_iterations().unwrap_or(1)), scheme::table_stages(model).len() as u64);
    let stages = stages * (over_items(gather + collide) + 2);
    2 + match Scheme::of(model) {
        Scheme::Fused => {
            u64::from(shape.block[1].min(cloth.rows)) * (2 + u64::from(shape.block[0]) * collide) + over_items(0)
        }
        Scheme::Single => over_items(3 * gather + collide + 2),
        Scheme::RungeKutta => stages,
        Scheme::Adaptive => (budget + 1) * (stages + FOLD_LOOP_COUNT + over_items(0) + 2),
        Scheme::Implicit => {
            let solve = over_items(6 * gather) + (budget + 3) * (over_items(gather + 1) + FOLD_LOOP_COUNT);
            u64::from(LINEARISATIONS + 1) * over_items(collide + colliders + 2) + u64::from(LINEARISATIONS) * solve
        }
    }
}
