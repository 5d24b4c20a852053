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

/// With a model, all that decides which kernels run.
#[derive(Clone, Copy)]
pub struct Variant {
    pub shape: KernelShape,
    pub features: Features,
    pub takes_substeps: bool,
    pub has_loads: bool,
    pub moves_pins: bool,
}

impl Variant {
    pub fn programs(self, gpu: &Gpu, model: &Model) -> Vec<(Dispatch, Program)> {
        let Self { shape, features, .. } = self;
        let has_cloth = model.particles() > 0;
        let mut programs = Vec::from_iter(has_cloth.then_some((Dispatch::Edit, Program::Edit)));
        if !self.takes_substeps {
            return programs;
        }
        if has_cloth {
            let entries = if features.is_resident { &[Entry::Resident] } else { features.scheme().entries() }.iter();
            programs.extend(entries.map(|&entry| (Dispatch::Substep(entry), entry.program(shape, features))));
            programs.extend([
                (Dispatch::Culling, Program::Culling),
                (Dispatch::Inspect, Program::Inspect(shape, self.has_loads)),
                (Dispatch::Recentre, Program::Recentre(shape)),
            ]);
        }
        if model.rounds().is_some() {
            let limits = gpu.device().limits();
            let zone_workgroup = limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
            let zone_workgroup = zone_workgroup.min(MAX_ZONE_WORKGROUP);
            let jobs = Job::ALL.into_iter().map(|(job, _)| job).filter(|job| job.serves(model));
            programs.extend(jobs.map(|job| (Dispatch::Contact(job), Program::Contact(job, zone_workgroup))));
        }
        let has_bodies = !model.collider_set().bodies.is_empty();
        let movers = [self.moves_pins.then_some(MotionKernel::Pins), has_bodies.then_some(MotionKernel::Bodies)];
        programs.extend(movers.into_iter().flatten().map(|kernel| (Dispatch::Motion(kernel), Program::Motion(kernel))));
        programs
    }
}

impl Dispatch {
    /// Those of an edit depend on its size.
    fn workgroups(self, storage: &Storage) -> u32 {
        match self {
            Self::Substep(_) | Self::Inspect | Self::Recentre => storage.tile_count,
            Self::Culling => storage.tile_count.div_ceil(LINEAR_WORKGROUP),
            Self::Contact(job) => storage.contact.as_ref().map_or(0, |buffers| job.workgroups(buffers)),
            Self::Motion(MotionKernel::Pins) => {
                storage.pins.as_ref().map_or(0, |pins| pins.capacity().div_ceil(LINEAR_WORKGROUP))
            }
            Self::Motion(MotionKernel::Bodies) => 1,
            Self::Edit => 0,
        }
    }
}

/// It has the kernels of one variant, and passes over the dispatches of any other.
#[derive(Default)]
pub struct Passes {
    pub features: Features,
    kernels: Vec<Bound>,
}

impl Passes {
    pub fn new(gpu: &Gpu, model: &Model, storage: &Storage, variant: Variant) -> Result<Self> {
        let bind = |(dispatch, program): (Dispatch, Program)| {
            let kernel = gpu.kernel(program)?;
            let groups = gpu.scoped(|| [0, 1].map(|half| kernel.bind(gpu, |name| storage.binding(name, half))))?;
            Ok(Bound { dispatch, kernel, groups, workgroups: dispatch.workgroups(storage) })
        };
        let kernels = variant.programs(gpu, model).into_iter().map(bind).collect::<Result<_>>()?;
        Ok(Self { features: variant.features, kernels })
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
