//! Skins, moving pins and rigid bodies on the GPU: the twin of `src/movers/`, as dispatches around each substep.

pub mod bodies;
pub mod pins;
pub mod roster;
pub mod skins;

use encase::ShaderType;

use super::Gpu;
use super::features::Features;
use super::kernel::{Kernel, LINEAR_WORKGROUP, dispatch};
use super::layout::Substep;
use super::source::Program;
use super::storage::Storage;
use crate::Result;
use crate::engine::Span;
use crate::limits::MAX_BODIES;

/// The invocations of the one workgroup that steps the bodies, and those whose sums the first of them adds up.
pub const TEAM: u32 = MAX_BODIES;
pub const SQUAD: u32 = 8;

/// A kernel that runs around a substep.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Chore {
    Steer,
    Mark,
    List,
    Grip,
    Bump,
}

impl Chore {
    pub const ALL: [Self; 5] = [Self::Steer, Self::Mark, Self::List, Self::Grip, Self::Bump];

    pub fn name(self) -> &'static str {
        ["steer", "mark", "list", "grip", "bump"][self as usize]
    }

    /// Those before and after one `substep`.
    pub fn around(span: &Span, substep: u32) -> [&'static [Self]; 2] {
        let before =
            &Self::ALL[usize::from(span.steered_pins() == 0)..if span.lists_grips_at(substep) { 3 } else { 1 }];
        let after = match (span.model.cast().bodies.len(), span.model.particles()) {
            (0, _) => &[],
            (_, 0) => &Self::ALL[4..],
            _ => &Self::ALL[3..],
        };
        [before, after]
    }
}

/// Each chore that the buffers allow, with a bind group for either half of the ping-pong, and its workgroups.
pub struct Kernels([Option<(Kernel, [wgpu::BindGroup; 2], u32)>; 5]);

impl Kernels {
    pub fn new(gpu: &Gpu, storage: &Storage, features: Features) -> Result<Self> {
        let Storage { substeps, heads, tails, cloths, colliders, placements, loads, scratch, bodies, .. } = storage;
        // The kernels count the bodies by the size of their binding. With the count in a uniform, Mesa's
        // software adapter unrolls their loops anew for every dispatch, which takes a hundred times as long.
        let part = |buffer| {
            let of_bodies = wgpu::BufferSize::new(storage.body_count * bodies::BODY_BYTES).filter(|_| buffer == bodies);
            wgpu::BufferBinding { buffer, offset: 0, size: of_bodies.or((buffer == substeps).then(Substep::min_size)) }
        };
        let mut kernels = Self(Default::default());
        for chore in Chore::ALL {
            let parts = |half: usize| {
                let (heads, tails) = (&heads[half], &tails[half]);
                let of_roster =
                    |roster, last| vec![substeps, heads, tails, cloths, colliders, placements, bodies, roster, last];
                Some(match (chore, &storage.roster) {
                    (Chore::Steer, _) => {
                        let pins = storage.pins.as_ref()?;
                        (vec![substeps, heads, loads, placements, &pins.carriers, &pins.leashes], pins.capacity())
                    }
                    (Chore::Mark, Some(own)) => (of_roster(&own.nears, &own.words), own.mark_words),
                    (Chore::List, Some(own)) => (of_roster(&own.nears, &own.words), 1),
                    (Chore::Grip, Some(own)) => (of_roster(&own.nears, scratch), 1),
                    (Chore::Bump, _) => (vec![substeps, colliders, bodies, storage.bumps.as_ref()?], 1),
                    _ => return None,
                })
            };
            if let [Some((first, invocations)), Some((second, _))] = [0, 1].map(parts) {
                let kernel = gpu.kernel(Program::mover(chore, features))?;
                let groups = gpu
                    .guarded(|| [first, second].map(|buffers| kernel.bind_parts(gpu, buffers.into_iter().map(part))))?;
                kernels.0[chore as usize] = Some((kernel, groups, invocations.div_ceil(LINEAR_WORKGROUP)));
            }
        }
        Ok(kernels)
    }

    /// `offset` is into the table of substeps.
    pub fn run(&self, pass: &mut wgpu::ComputePass, half: usize, chore: Chore, offset: u32) {
        if let Some((kernel, groups, workgroups)) = &self.0[chore as usize] {
            kernel.select(pass);
            pass.set_bind_group(0, &groups[half], &[offset]);
            dispatch(pass, *workgroups);
        }
    }
}
