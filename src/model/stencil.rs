//! The spring constants of a grid, derived so that a material is the same at every resolution.
//!
//! Every spring has the energy `k/2·(l − l₀)² + c/2·l²`. The `k` terms resist stretch and shear.
//! The `c` terms add up to true bending, which a Hooke spring that skips a particle cannot give:
//! `|x₋ − 2x + x₊|²` equals `2|x − x₋|² + 2|x₊ − x|² − |x₊ − x₋|²`, and a cell's twist expands
//! likewise into its four edges minus its two diagonals. `docs/physics.md` has the derivation.

use super::{Triangles, triangles};
use crate::physics::forces::spring::Spring;
use crate::physics::forces::triangle::Moduli;
use crate::scene::{Grid, Material, Springs};

/// The most of a structural spring that may be given up to make room for the diagonals.
const MAX_DIAGONAL_SHARE: f64 = 0.75;
/// Diagonals up to this share of the structural springs are kept when a cloth is softened.
const FREE_DIAGONAL_SHARE: f64 = 0.05;
/// In s. Beyond it, a grid's diagonals get no more damping than the material's own.
const MAX_SHEAR_DAMPING: f64 = 1e-3;

/// What all interior particles of a grid share. Pairs are `[warp, weft]`; stiffnesses are in N/m.
#[derive(Clone, Debug)]
pub(crate) struct Stencil {
    /// The sides of a cell, in m.
    pub spacing: [f64; 2],
    /// Of an interior particle, in kg.
    pub mass: f64,
    /// The part of an interior particle's mass, or spring, that one on a border has.
    pub border_share: f64,
    /// `k` to the next particle.
    pub structural: [f64; 2],
    /// `k` across a cell.
    pub diagonal: f64,
    /// `k` to the next particle but one. Only textbook springs have it.
    pub skip: f64,
    /// Three particles in a line hold `bend/2·|x₋ − 2x + x₊|²`.
    pub bend: [f64; 2],
    /// A cell holds `twist·|x₀₀ − x₁₀ − x₀₁ + x₁₁|²`.
    pub twist: f64,
    /// Each dashpot over its spring's `k`, in s.
    pub damping: f64,
    /// Whether it is a grid of a material, whose yarns rub where they cross.
    is_woven_grid: bool,
    /// Of a mesh, whose constants are those of a unit cell: its stretch and bending bounds.
    mesh_bounds: Option<[f64; 2]>,
}

fn spacing(grid: Grid) -> [f64; 2] {
    [0, 1].map(|axis| grid.size[axis] / f64::from(grid.particles[axis] - 1))
}

impl Stencil {
    /// Calls `shear_lowered` with the new value (N/m) if the grid cannot carry the material's.
    pub fn continuum(grid: Grid, material: &Material, shear_lowered: impl FnOnce(f64)) -> Self {
        let [a, b] = spacing(grid);
        let [warp, weft] = material.stretch;
        let aspect = (a / b).powi(2);

        // Beyond this, structural springs would near zero or turn negative, and the cloth collapse.
        let room = MAX_DIAGONAL_SHARE * (warp / aspect).min(weft * aspect);
        let shear = material.shear.min(room / (1.0 - room * room / (warp * weft)));
        if shear < material.shear {
            shear_lowered(shear);
        }
        // The diagonals narrow a stretched strip, which softens it; this makes up for that.
        let narrowing = (1.0 + (1.0 + 4.0 * shear * shear / (warp * weft)).sqrt()) / 2.0;
        Self {
            spacing: [a, b],
            mass: material.density * a * b,
            border_share: 0.5,
            structural: [(warp * narrowing - shear * aspect) * b / a, (weft * narrowing - shear / aspect) * a / b],
            diagonal: shear * (a * a + b * b) / (2.0 * a * b),
            skip: 0.0,
            bend: [material.bending[0] * b / a.powi(3), material.bending[1] * a / b.powi(3)],
            twist: (material.bending[0] * material.bending[1]).sqrt() / (a * b),
            damping: material.damping,
            is_woven_grid: true,
            mesh_bounds: None,
        }
    }

    /// Its `mass` is that of an average vertex.
    pub fn for_mesh(mesh: &Triangles, material: &Material, shear_lowered: impl FnOnce(f64)) -> Self {
        let cell = Self::continuum(Grid { particles: [2; 2], size: [1.0; 2] }, material, shear_lowered);
        let stepped = mesh.areas.iter().filter(|&&area| area > 0.0).count();
        Self {
            mass: material.density * mesh.weighted_area / stepped as f64,
            mesh_bounds: Some(triangles::frequency_bounds(mesh, &cell.moduli(), material.density)),
            is_woven_grid: false,
            ..cell
        }
    }

    /// For the triangles of a mesh.
    pub fn moduli(&self) -> Moduli<f64> {
        Moduli {
            structural: self.structural,
            diagonal: self.diagonal,
            bends: [self.bend[0], self.bend[1], 2.0 * self.twist],
        }
    }

    pub fn textbook(grid: Grid, material: &Material, springs: Springs) -> Self {
        let particles = f64::from(grid.particles[0]) * f64::from(grid.particles[1]);
        Self {
            spacing: spacing(grid),
            mass: material.density * grid.size[0] * grid.size[1] / particles,
            border_share: 1.0,
            structural: [springs.structural; 2],
            diagonal: springs.shear,
            skip: springs.bend,
            bend: [0.0; 2],
            twist: 0.0,
            damping: material.damping,
            is_woven_grid: false,
            mesh_bounds: None,
        }
    }

    /// The weight of line `index` out of `count`.
    pub fn share(&self, index: u32, count: u32) -> f64 {
        if index == 0 || index + 1 == count { self.border_share } else { 1.0 }
    }

    pub fn diagonal_spring(&self) -> Spring {
        let length = self.spacing[0].hypot(self.spacing[1]);
        Spring::new(length, self.diagonal, -2.0 * self.twist)
    }

    /// The diagonals' dashpots over their `k`, in s.
    ///
    /// Shear is weak, but the yarns rub in it. So a diagonal gets half the dashpot of the weaker thread,
    /// which is the most that leaves the bound on all dashpots, and with it the step, as it is.
    pub fn shear_damping(&self) -> f64 {
        if !self.is_woven_grid || self.diagonal == 0.0 {
            return self.damping;
        }
        let dashpot = self.damping * self.structural[0].min(self.structural[1]) / 2.0;
        (dashpot / self.diagonal).min(MAX_SHEAR_DAMPING).max(self.damping)
    }

    /// The `k` terms' part of the bound on the squared angular frequency in any pose, in 1/s².
    pub fn stretch_bound(&self) -> f64 {
        let [warp, weft] = self.structural;
        let checkered = 4.0 * (warp + weft);
        let striped = 4.0 * warp.max(weft) + 8.0 * self.diagonal;
        self.mesh_bounds.map_or((checkered.max(striped) + 8.0 * self.skip) / self.mass, |bounds| bounds[0])
    }

    /// The `c` terms' part of that bound, in 1/s².
    pub fn bending_bound(&self) -> f64 {
        let of_grid = (16.0 * (self.bend[0] + self.bend[1]) + 32.0 * self.twist) / self.mass;
        self.mesh_bounds.map_or(of_grid, |bounds| bounds[1])
    }

    /// That whole bound, in 1/s².
    pub fn frequency_bound(&self) -> f64 {
        self.stretch_bound() + self.bending_bound()
    }

    /// Takes the factors on stretch and on bending, and returns the one on shear.
    ///
    /// Scaling single springs would unbalance the `c` terms. Shear that is far weaker than stretch
    /// adds nothing to a grid's bound, so it is spared.
    pub fn soften(&mut self, stretch: f64, bending: f64) -> f64 {
        self.mesh_bounds = self.mesh_bounds.map(|bounds| [stretch * bounds[0], bending * bounds[1]]);
        let share = if self.mesh_bounds.is_some() { 0.0 } else { FREE_DIAGONAL_SHARE };
        let free = share * stretch * self.structural[0].min(self.structural[1]);
        let spared = (self.diagonal.min(free) - stretch * self.diagonal).max(0.0);
        let shear = stretch + if spared > 0.0 { spared / self.diagonal } else { 0.0 };
        // The diagonals carry part of a strip's stretch.
        let squares = self.spacing.map(|side| 2.0 * side * side / (self.spacing[0].powi(2) + self.spacing[1].powi(2)));
        self.structural = [0, 1].map(|axis| stretch * self.structural[axis] - spared * squares[axis]);
        self.diagonal *= shear;
        self.skip *= stretch;
        self.bend = self.bend.map(|stiffness| stiffness * bending);
        self.twist *= bending;
        if self.diagonal > 0.0 { shear } else { 1.0 }
    }
}
