//! Self-collision on the GPU: the twin of `src/self_collision/`, as dispatches around each round.

pub mod buffers;
mod tasks;

use std::ops::Range;

use encase::ShaderType;

pub use buffers::Buffers;
pub use tasks::{Job, Mode, Task, Tasks};

use super::features::Features;
use super::kernel::{Kernel, LINEAR_WORKGROUP, dispatch};
use super::source::Program;
use super::storage::{Storage, TABLE_STRIDE};
use super::{Gpu, layout};
use crate::Result;
use crate::model::Rounds;

/// A list's length is not known on the host. Hardware gets this many invocations a member to walk it.
const INVOCATIONS_A_MEMBER: u32 = 8;

/// The kernels in the order of their jobs, each with a bind group for either half of the ping-pong.
pub struct Kernels {
    kernels: Vec<(Kernel, [wgpu::BindGroup; 2])>,
    members: u32,
    faces: u32,
    walkers: u32,
}

impl Kernels {
    pub fn new(gpu: &Gpu, storage: &Storage, own: &Buffers, features: Features) -> Result<Self> {
        let bind = |job: Job| {
            let kernel = gpu.kernel(Program::collision(job, features))?;
            let of_half = |half: usize| {
                let Storage { heads, tails, loads, placements, status, cloths, colliders, scratch, .. } = storage;
                let others: &[&wgpu::Buffer] = match job {
                    Job::Exchange => &[&heads[half], &tails[half], loads, placements, status],
                    Job::Settle => &[cloths, colliders, placements, scratch],
                    _ => &[&own.faces, &own.boxes, &own.pairs, &own.contacts],
                };
                let shared = [&storage.substeps, &own.rounds, &own.nodes, &own.ledger, &own.layers];
                let mut parts: Vec<_> =
                    shared.iter().chain(others).map(|buffer| buffer.as_entire_buffer_binding()).collect();
                (parts[0].size, parts[1].size) = (Some(layout::Substep::min_size()), Some(buffers::Round::min_size()));
                kernel.bind_parts(gpu, parts)
            };
            let groups = gpu.guarded(|| [0, 1].map(of_half))?;
            Ok((kernel, groups))
        };
        Ok(Self {
            kernels: Job::ALL.into_iter().map(bind).collect::<Result<_>>()?,
            members: own.member_count,
            faces: own.face_count,
            walkers: own.member_count * if gpu.is_software() { 1 } else { INVOCATIONS_A_MEMBER },
        })
    }

    /// `offset` is into the table of substeps.
    pub fn run(&self, pass: &mut wgpu::ComputePass, half: usize, (job, mode): Task, offset: u32) {
        let (kernel, groups) = &self.kernels[job as usize];
        let invocations = match job {
            Job::Exchange | Job::Settle => self.members,
            Job::Fit if mode == Mode::Last => 1,
            Job::Fit | Job::Search => self.faces,
            Job::FindContacts | Job::PressContacts | Job::Judge => self.walkers,
        };
        kernel.select(pass);
        pass.set_bind_group(0, &groups[half], &[offset, mode as u32 * TABLE_STRIDE]);
        dispatch(pass, invocations.div_ceil(LINEAR_WORKGROUP));
    }
}

/// Where the rounds stand between two batches of substeps.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Standing {
    /// The pairs belong to a state that was replaced.
    Fresh,
    Closed,
    Open,
}

impl Tasks {
    /// What comes before and after one `substep` of a `batch`.
    pub fn around(&self, rounds: Option<Rounds>, batch: &Range<u32>, substep: u32, standing: Standing) -> [&[Task]; 2] {
        let Some(round) = rounds.map(|rounds| rounds.around(substep)) else { return [&[]; 2] };
        let before: &[Task] = match standing {
            Standing::Fresh if substep == batch.start => &self.restart,
            Standing::Closed if substep == batch.start => &self.resume,
            _ if substep == round.start => &self.open,
            _ => &[],
        };
        [before, if substep + 1 == round.end { &self.close } else { &[] }]
    }
}
