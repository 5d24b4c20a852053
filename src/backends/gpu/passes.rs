//! The kernels of a simulation with their bind groups.

use super::bodies::MotionKernel;
use super::contact::{Job, MAX_ZONE_WORKGROUP};
use super::kernel::{Kernel, LINEAR_WORKGROUP};
use super::scheme::Features;
use super::source::{Entry, Program};
use super::storage::{Storage, TABLE_STRIDE};
use super::{Gpu, KernelShape};
use crate::Result;
use crate::model::Model;

/// Culling, inspect and recentre.
pub const DISPATCHES_BESIDE_SUBSTEPS: u32 = 3;

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Dispatch {
    Substep(Entry),
    Contact(Job),
    Motion(MotionKernel),
    Culling,
    Inspect,
    Recentre,
    Edit,
}

struct Bound {
    dispatch: Dispatch,
    kernel: Kernel,
    /// By the half of the ping-pong that holds the state.
    groups: [wgpu::BindGroup; 2],
    workgroups: u32,
}

/// It has the kernels that the buffers allow, and passes over the dispatches of any other.
pub struct Passes {
    pub features: Features,
    kernels: Vec<Bound>,
}

impl Passes {
    pub fn new(gpu: &Gpu, model: &Model, storage: &Storage, shape: KernelShape, features: Features) -> Result<Self> {
        let (tiles, mut programs) = (storage.tile_count, Vec::new());
        if tiles > 0 {
            let entries = if features.is_resident { &[Entry::Resident] } else { features.scheme().entries() }.iter();
            programs.extend(entries.map(|&entry| (Dispatch::Substep(entry), entry.program(shape, features), tiles)));
            programs.extend([
                (Dispatch::Culling, Program::Culling, tiles.div_ceil(LINEAR_WORKGROUP)),
                (Dispatch::Inspect, Program::Inspect(shape, storage.has_loads()), tiles),
                (Dispatch::Recentre, Program::Recentre(shape), tiles),
                (Dispatch::Edit, Program::Edit, 0),
            ]);
        }
        if let Some(buffers) = &storage.contact {
            let limits = gpu.device().limits();
            let zone_workgroup = limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
            let zone_workgroup = zone_workgroup.min(MAX_ZONE_WORKGROUP);
            let jobs = Job::ALL.into_iter().map(|(job, _)| job).filter(|job| job.serves(model));
            programs.extend(
                jobs.map(|job| {
                    (Dispatch::Contact(job), Program::Contact(job, zone_workgroup), job.workgroups(buffers))
                }),
            );
        }
        let pins = storage.pins.as_ref().map(|pins| (MotionKernel::Pins, pins.capacity().div_ceil(LINEAR_WORKGROUP)));
        let movers = pins.into_iter().chain(storage.constraints.as_ref().map(|_| (MotionKernel::Bodies, 1)));
        programs
            .extend(movers.map(|(kernel, workgroups)| (Dispatch::Motion(kernel), Program::Motion(kernel), workgroups)));
        let bind = |(dispatch, program, workgroups)| {
            let kernel = gpu.kernel(program)?;
            let groups = gpu.scoped(|| [0, 1].map(|half| kernel.bind(gpu, |name| storage.binding(name, half))))?;
            Ok(Bound { dispatch, kernel, groups, workgroups })
        };
        Ok(Self { features, kernels: programs.into_iter().map(bind).collect::<Result<_>>()? })
    }

    fn find(&self, dispatch: Dispatch) -> Option<&Bound> {
        self.kernels.iter().find(|bound| bound.dispatch == dispatch)
    }

    /// Each dispatch comes with its offsets into the tables of substeps and of turns. A whole step flips `half`.
    pub fn run(
        &self,
        pass: &mut wgpu::ComputePass,
        half: &mut usize,
        dispatches: impl IntoIterator<Item = (Dispatch, [u32; 2])>,
    ) {
        let mut selected = None;
        for (dispatch, offsets) in dispatches {
            let Some(Bound { kernel, groups, workgroups, .. }) = self.find(dispatch) else { continue };
            if selected.replace(dispatch) != Some(dispatch) {
                kernel.select(pass);
            }
            kernel.dispatch(pass, &groups[*half], offsets, *workgroups);
            *half ^= usize::from(dispatch == Dispatch::Substep(Entry::Step));
        }
    }

    /// The first entries of the table of edits, for so many items each.
    pub fn edit(&self, pass: &mut wgpu::ComputePass, half: usize, counts: impl Iterator<Item = u32>) {
        let Some(Bound { kernel, groups, .. }) = self.find(Dispatch::Edit) else { return };
        kernel.select(pass);
        for (row, count) in (0..).zip(counts) {
            kernel.dispatch(pass, &groups[half], [row * TABLE_STRIDE, 0], count.div_ceil(LINEAR_WORKGROUP));
        }
    }
}
