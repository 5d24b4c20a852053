//! How the step kernel divides a cloth.

use std::fmt;
use std::str::FromStr;

use super::Gpu;
use crate::{ClothModel, Error, Model, Result};

const MAX_BLOCK: [u32; 2] = [8, 64];
/// WebGPU's default limit.
pub const MAX_INVOCATIONS: u32 = 256;
/// Mesa's software adapter ends an invocation's loops after so many iterations in all, without a word.
pub const SOFTWARE_LOOP_COUNT: u32 = 65_535;

/// The most that the loops take for a particle that meets every collider.
pub fn collision_loop_count(model: &Model) -> u32 {
    16 * model.collider_set().primitives.len() as u32 + 60
}

/// The GPU kernel's work size: the block of particles per invocation, and the invocations per workgroup.
///
/// The shape affects speed, not physics. As text, `1x4/32x2` is a block of 1 column by 4 rows in workgroups of 32 by 2.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct KernelShape {
    pub(super) block: [u32; 2],
    pub(super) workgroup: [u32; 2],
}

impl KernelShape {
    /// Creates a shape from a `block` and a `workgroup` size, each as `[columns, rows]`.
    ///
    /// A block may be at most 8 by 64 particles, and a workgroup at most 256 invocations.
    pub fn new(block: [u32; 2], workgroup: [u32; 2]) -> Result<Self> {
        let shape = Self { block, workgroup };
        let block_fits = (0..2).all(|axis| (1..=MAX_BLOCK[axis]).contains(&block[axis]));
        if block_fits && (1..=MAX_INVOCATIONS).contains(&workgroup[0].saturating_mul(workgroup[1])) {
            return Ok(shape);
        }
        let [columns, rows] = MAX_BLOCK;
        let problem = format!(
            "{shape} is out of range; use a block of 1x1 to {columns}x{rows} \
             and 1 to {MAX_INVOCATIONS} invocations"
        );
        Err(Error::invalid("kernel shape", problem))
    }

    /// The `wanted` one or else the default, as far as the adapter can run it.
    pub(super) fn choose(gpu: &Gpu, model: &Model, wanted: Option<Self>) -> Self {
        wanted.unwrap_or_else(|| Self::default_for(gpu, model)).limited_for(gpu, model)
    }

    /// Hardware hides the latency of loads behind many small invocations. A software adapter has
    /// eight lanes a core and pays for every load, so it gets the block that needs the fewest.
    fn default_for(gpu: &Gpu, model: &Model) -> Self {
        if let Some(shape) = super::residence::shape(gpu, model) {
            return shape;
        }
        if !gpu.is_software() {
            return Self { block: [1, 1], workgroup: [16, 8] };
        }
        let loads = |shape: &Self| shape.tiles(model) * u64::from((shape.block[0] + 4) * (shape.block[1] + 2));
        let shapes = [[8, 16], [4, 16], [2, 4]].map(|block| Self { block, workgroup: [8, 1] });
        shapes.into_iter().min_by_key(loads).unwrap_or(shapes[0])
    }

    /// On a software adapter, blocks shrink until every particle could meet every collider.
    pub(super) fn limited_for(mut self, gpu: &Gpu, model: &Model) -> Self {
        let loop_count = collision_loop_count(model);
        while gpu.is_software()
            && self.block != [1, 1]
            && self.block[0] * self.block[1] * loop_count > SOFTWARE_LOOP_COUNT
        {
            let axis = usize::from(self.block[1] > 1);
            self.block[axis] /= 2;
        }
        self
    }

    pub(super) fn tiles(self, model: &Model) -> u64 {
        let tiles = |cloth: &ClothModel| {
            let [columns, rows] = self.tile(cloth);
            u64::from(cloth.columns.div_ceil(columns) * cloth.rows.div_ceil(rows))
        };
        model.cloths().iter().map(tiles).sum()
    }

    /// The columns and rows of particles that a workgroup steps.
    pub(super) fn tile(self, cloth: &ClothModel) -> [u32; 2] {
        let [columns, rows] = [0, 1].map(|axis| self.block[axis] * self.workgroup[axis]);
        if cloth.mesh.is_some() { [columns * rows, 1] } else { [columns, rows] }
    }
}

impl fmt::Display for KernelShape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { block, workgroup } = self;
        formatter.pad(&format!("{}x{}/{}x{}", block[0], block[1], workgroup[0], workgroup[1]))
    }
}

impl FromStr for KernelShape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let pair = |text: &str| {
            let (columns, rows) = text.split_once('x')?;
            Some([columns.parse().ok()?, rows.parse().ok()?])
        };
        let pairs = text.split_once('/').and_then(|(block, workgroup)| pair(block).zip(pair(workgroup)));
        let problem = || format!("`{text}` is not BLOCK/WORKGROUP; write it as 1x4/32x2");
        let (block, workgroup) = pairs.ok_or_else(|| Error::invalid("kernel shape", problem()))?;
        Self::new(block, workgroup)
    }
}
