//! The kernels of a simulation with their bind groups, and the order in which they run.

use super::collision::{self, Task};
use super::features::Features;
use super::kernel::{Kernel, LINEAR_WORKGROUP, dispatch};
use super::movers::{self, Chore};
use super::recipe::Recipe;
use super::source::{Entry, Program};
use super::storage::Storage;
use super::{Gpu, KernelShape};
use crate::Result;

/// Survey, inspect and recentre.
pub const DISPATCHES_BESIDE_SUBSTEPS: u32 = 3;

#[derive(Clone, Copy)]
pub enum Dispatch {
    Substep(Entry),
    Collision(Task),
    Mover(Chore),
}

pub struct Passes {
    pub features: Features,
    movers: movers::Kernels,
    /// If the scene has any.
    pub cloth: Option<ClothPasses>,
}

impl Passes {
    pub fn new(gpu: &Gpu, storage: &Storage, shape: KernelShape, features: Features) -> Result<Self> {
        let cloth = (storage.tile_count > 0).then(|| ClothPasses::new(gpu, storage, shape, features)).transpose()?;
        Ok(Self { features, movers: movers::Kernels::new(gpu, storage, features)?, cloth })
    }

    /// Each dispatch comes with its offset into the table of substeps. A fused one flips `half`.
    pub fn step(
        &self,
        pass: &mut wgpu::ComputePass,
        half: &mut usize,
        dispatches: impl Iterator<Item = (Dispatch, u32)>,
    ) {
        let mut selected = None;
        for (kind, offset) in dispatches {
            let last = selected.take();
            match (kind, &self.cloth) {
                (Dispatch::Mover(chore), _) => self.movers.run(pass, *half, chore, offset),
                (_, None) => {}
                (Dispatch::Collision(task), Some(cloth)) => {
                    cloth.collision.iter().for_each(|kernels| kernels.run(pass, *half, task, offset));
                }
                (Dispatch::Substep(entry), Some(cloth)) => {
                    if last != Some(entry) {
                        cloth
                            .substep
                            .iter()
                            .filter(|(own, _)| *own == entry)
                            .for_each(|(_, kernel)| kernel.select(pass));
                    }
                    pass.set_bind_group(0, &cloth.substep_groups[*half], &[offset]);
                    dispatch(pass, cloth.tiles);
                    (selected, *half) = (Some(entry), *half ^ usize::from(entry == Entry::Step));
                }
            }
        }
    }
}

/// Pairs of bind groups are indexed by the half of the ping-pong that holds the state.
pub struct ClothPasses {
    tiles: u32,
    substep: Vec<(Entry, Kernel)>,
    substep_groups: [wgpu::BindGroup; 2],
    inspect: (Kernel, [wgpu::BindGroup; 2]),
    recentre: Kernel,
    collision: Option<collision::Kernels>,
    survey: (Kernel, wgpu::BindGroup),
    edit: (Kernel, [wgpu::BindGroup; 2]),
}

impl ClothPasses {
    fn new(gpu: &Gpu, storage: &Storage, shape: KernelShape, features: Features) -> Result<Self> {
        let recipe = features.recipe();
        let compile = |&entry: &Entry| Ok((entry, gpu.kernel(entry.program(shape, features))?));
        let substep = recipe.entries(features.ridges).iter().map(compile).collect::<Result<Vec<_>>>()?;
        let inspect = gpu.kernel(Program::Inspect(shape, storage.has_loads()))?;
        let recentre = gpu.kernel(Program::Recentre(shape))?;
        let (survey, edit) = (gpu.kernel(Program::Survey)?, gpu.kernel(Program::Edit)?);
        let collision = storage.collision.as_ref().map(|own| collision::Kernels::new(gpu, storage, own, features));
        let collision = collision.transpose()?;

        let Storage { heads, tails, tiles, cloths, placements, colliders, loads, scratch, substeps, status, .. } =
            storage;
        gpu.guarded(|| {
            let halves = [(0, 1), (1, 0)].map(|(now, other)| [&heads[now], &tails[now], &heads[other], &tails[other]]);
            let substep_groups = halves.map(|[heads, tails, next_heads, next_tails]| {
                let [third, fourth] =
                    if recipe == Recipe::Fused { [next_heads, next_tails] } else { [scratch, status] };
                substep[0].1.bind(gpu, [substeps, heads, tails, third, fourth, tiles, cloths, colliders, loads])
            });
            let inspect_groups = halves.map(|[heads, tails, ..]| {
                inspect.bind(gpu, [substeps, heads, tails, tiles, cloths, placements, loads, status])
            });
            let edit_groups = halves.map(|[heads, tails, values, vertices]| {
                edit.bind(gpu, [&storage.edit, heads, tails, values, vertices, loads, placements])
            });
            let survey_group = survey.bind(gpu, [substeps, tiles, cloths, placements, colliders]);
            Self {
                tiles: storage.tile_count,
                substep,
                substep_groups,
                inspect: (inspect, inspect_groups),
                recentre,
                collision,
                survey: (survey, survey_group),
                edit: (edit, edit_groups),
            }
        })
    }

    pub fn survey(&self, pass: &mut wgpu::ComputePass) {
        self.survey.0.run(pass, &self.survey.1, self.tiles.div_ceil(LINEAR_WORKGROUP));
    }

    pub fn inspect(&self, pass: &mut wgpu::ComputePass, half: usize) {
        let (inspect, groups) = &self.inspect;
        inspect.run(pass, &groups[half], self.tiles);
        self.recentre.run(pass, &groups[half], self.tiles);
    }

    pub fn edit(&self, pass: &mut wgpu::ComputePass, half: usize, count: u32) {
        self.edit.0.run(pass, &self.edit.1[half], count.div_ceil(LINEAR_WORKGROUP));
    }
}
