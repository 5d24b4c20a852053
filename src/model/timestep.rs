//! Chooses the substeps and the iterations, and softens cloth that exceeds the budget.

use super::rounds::{self, Rounds};
use super::stability::{ASSUMED_STRAIN, MAX_GROWTH, MAX_PHASE, SAFETY, Spectrum, largest};
use super::{ClothModel, ColliderSet};
use crate::Result;
use crate::physics::forces::air::{DRAUGHT_SPEED, MAX_SAMPLED_LOSS, PRESSURE_COEFFICIENT};
use crate::physics::rigid::body::MAX_TURN;
use crate::scene::{Collider, Integrator, Scene};
use crate::warning::{Warning, WarningKind};

/// Automatic substeps per second even for the softest cloth, so that a fall stays accurate.
const MIN_RATE: f64 = 240.0;
/// The same for a scene with rigid bodies, which fall further.
const MIN_BODY_RATE: f64 = 960.0;
/// In s. Dashpots up to this are springs on a drifted cloth; more would stretch one that turns.
const MAX_MULTIRATE_DAMPING: f64 = 1e-3;
/// Bending keeps this share of a tight budget, if it needs it.
const BENDING_SHARE: f64 = 0.25;
/// The largest ω·h of an automatic implicit step, at which cloth still moves at its true speed.
const AUTO_PHASE: f64 = 150.0;
/// Contact tears cloth that meets it at more than this many cell diagonals an implicit step.
const MAX_CELLS_A_STEP: f64 = 0.3;
/// Conjugate gradients need iterations in proportion to ω·h.
const ITERATIONS_A_PHASE: f64 = 6.0;
const MAX_AUTO_ITERATIONS: f64 = 1000.0;
/// The adaptive integrator may try this many steps for each that stability calls for.
const ATTEMPTS_A_STABLE_STEP: f64 = 4.0;
const SPARE_ITERATIONS: f64 = 24.0;

#[derive(Clone, Debug)]
pub(super) struct Schedule {
    /// For each frame.
    pub substeps: u32,
    /// Of the adaptive and the implicit integrators.
    pub max_iterations: Option<u32>,
    pub rounds: Option<Rounds>,
    pub bending_periods: Option<Rounds>,
}

struct Fitting<'a> {
    scene: &'a Scene,
    collider_set: &'a ColliderSet,
    /// That the scene asks for, if any cloth has contacts.
    rounds: Option<f64>,
    cloths: &'a mut [ClothModel],
    warnings: &'a mut Vec<Warning>,
    /// Whose bound applies.
    integrator: Integrator,
}

pub(super) fn fit(
    scene: &Scene,
    collider_set: &ColliderSet,
    cloths: &mut [ClothModel],
    warnings: &mut Vec<Warning>,
) -> Result<Schedule> {
    let integrator = scene.solver.integrator;
    let rounds = rounds::wanted(scene, collider_set, cloths);
    let mut fitting = Fitting { scene, collider_set, rounds, cloths, warnings, integrator };
    let (substeps, max_iterations) = match integrator {
        Integrator::Adaptive => fitting.adaptive()?,
        Integrator::ImplicitEuler | Integrator::Bdf2 => fitting.implicit(),
        _ => (fitting.explicit()?, None),
    };
    fitting.check_coupling(substeps)?;
    for cloth in &mut *cloths {
        cloth.stable_step =
            Spectrum::new(&cloth.stencil, scene.world.drag).largest_step(integrator).min(drag_step(scene, cloth));
    }
    let rounds = rounds.map(|wanted| Rounds::new(wanted, substeps));
    Ok(Schedule { substeps, max_iterations, rounds, bending_periods: bending_periods(scene, cloths, substeps) })
}

/// Bending is far slower than stretch, so semi-implicit Euler holds it on a mesh for a period T, of up to a radian of its
/// fastest wave ω. It is sampled half a period ahead. The lag that remains feeds any wave, however tension has tuned it, at
/// most as a negative `damping` of ω²T³/24 would. So T is also kept short enough for the dashpots to take that away.
fn bending_periods(scene: &Scene, cloths: &mut [ClothModel], substeps: u32) -> Option<Rounds> {
    for cloth in &mut *cloths {
        let Spectrum { stretch, bending, damping, .. } = Spectrum::new(&cloth.stencil, 0.0);
        cloth.is_multirate = cloth.mesh.is_some()
            && scene.solver.integrator == Integrator::SemiImplicitEuler
            && damping <= MAX_MULTIRATE_DAMPING
            && damping * stretch.powf(1.5) >= 2.0 * bending;
    }
    let rates = cloths.iter().filter(|cloth| cloth.is_multirate).map(|cloth| {
        let Spectrum { bending, damping, .. } = Spectrum::new(&cloth.stencil, 0.0);
        bending.sqrt().max((bending / (24.0 * damping)).cbrt())
    });
    Some(Rounds::new(rates.reduce(f64::max)?.max(1.0 / rounds::MAX_SECONDS) / scene.solver.fps, substeps))
}

impl Fitting<'_> {
    fn explicit(&mut self) -> Result<u32> {
        let solver = &self.scene.solver;
        if matches!(self.integrator, Integrator::ExplicitEuler | Integrator::Midpoint) {
            let mut warning = format!("{} has no stable step on cloth: ", self.integrator);
            if solver.allow_unstable && solver.substeps.is_none() {
                self.integrator = Integrator::SemiImplicitEuler;
                warning += &format!("it takes the substeps of {} and may blow up", self.integrator);
            } else {
                warning += &format!(
                    "at best, waves grow by a factor of e in {} s while strain is under {}%",
                    1.0 / MAX_GROWTH,
                    100.0 * ASSUMED_STRAIN
                );
            }
            self.warnings.push(WarningKind::Unstable.with(warning));
        }
        let needed = self.needed();
        let Some(substeps) = solver.substeps else {
            self.soften_to_budget();
            return Ok(self.automatic(needed.max(self.rounds())));
        };
        if f64::from(substeps) < needed {
            self.refuse_unless_allowed(
                "substeps",
                format!("{substeps} substeps may be unstable: this scene needs {needed} to be safe"),
            )?;
        }
        Ok(substeps)
    }

    /// A substep is an interval that each cloth divides as it needs.
    ///
    /// Contacts act once in a substep. Over more than a stable step a vertex may swing back against their force, and cloth then creeps.
    fn adaptive(&mut self) -> Result<(u32, Option<u32>)> {
        let solver = &self.scene.solver;
        self.soften_to_budget();
        let (stable, fewest) = (self.needed().min(solver.max_substeps.into()), self.automatic(self.rounds()));
        let calm = if self.rounds.is_some() { fewest.max(stable as u32) } else { fewest };
        let substeps = solver.substeps.unwrap_or(calm);
        if self.rounds.is_some() && f64::from(substeps) < stable {
            let problem =
                format!("at {substeps} adaptive substeps a frame, cloth in contact may creep; {calm} are calm");
            self.warnings.push(WarningKind::CoarseSteps.with(problem));
        }
        let needed = (stable / f64::from(substeps)).ceil();
        // The GPU records every attempt, so the substeps that contact adds share the spare ones.
        let spare = (SPARE_ITERATIONS * f64::from(fewest) / f64::from(calm.min(substeps).max(fewest))).ceil();
        let attempts = solver.max_iterations.unwrap_or((ATTEMPTS_A_STABLE_STEP * needed + spare) as u32);
        if f64::from(attempts) < needed {
            self.refuse_unless_allowed(
                "max_iterations",
                format!("{attempts} steps a substep may be unstable: this scene needs {needed} to be safe"),
            )?;
        }
        Ok((substeps, Some(attempts)))
    }

    fn implicit(&mut self) -> (u32, Option<u32>) {
        let solver = &self.scene.solver;
        let accurate = |cloth: &ClothModel| self.count(largest(|step| self.spectrum(cloth).phase(step) <= AUTO_PHASE));
        let gentle = self
            .cloths
            .iter()
            .map(|cloth| self.count(impact_step(self.scene, self.collider_set, cloth)))
            .fold(1.0, f64::max);
        let substeps = solver.substeps.unwrap_or_else(|| {
            self.automatic(self.cloths.iter().map(accurate).fold(gentle.max(self.rounds()), f64::max))
        });
        if f64::from(substeps) < gentle {
            self.warnings.push(WarningKind::CoarseSteps.with(format!(
                "at {substeps} implicit steps a frame, impacts at this scene's speeds may overstretch the cloth; \
                 {gentle} are safe"
            )));
        }
        let rounds = self.rounds();
        if solver.substeps.is_some() && f64::from(substeps) < rounds / 2.0 {
            self.warnings.push(WarningKind::CoarseSteps.with(format!(
                "at {substeps} implicit steps a frame, contact may shake and stretch the cloth; {rounds} are calm"
            )));
        }
        if !solver.allow_unstable {
            self.soften(substeps, &format!("since an implicit step resolves ω·h only up to {MAX_PHASE}"));
        }
        let step = 1.0 / (solver.fps * f64::from(substeps));
        let phase = self.cloths.iter().map(|cloth| self.spectrum(cloth).phase(step)).fold(0.0, f64::max);
        let automatic = (ITERATIONS_A_PHASE * phase + SPARE_ITERATIONS).min(MAX_AUTO_ITERATIONS) as u32;
        (substeps, Some(solver.max_iterations.unwrap_or(automatic)))
    }

    /// An automatic substep is a round at most.
    fn rounds(&self) -> f64 {
        Rounds::new(self.rounds.unwrap_or(1.0), u32::MAX).count.into()
    }

    /// Rigid bodies meet cloth between substeps, so those must be as short as explicit ones, whatever the integrator.
    fn coupled(&self) -> f64 {
        if self.collider_set.bodies.is_empty() || !self.integrator.iterates() {
            return 1.0;
        }
        let steps = self.cloths.iter().map(|cloth| self.spectrum(cloth).largest_step(Integrator::SemiImplicitEuler));
        steps.map(|step| self.count(step)).fold(1.0, f64::max)
    }

    fn check_coupling(&mut self, substeps: u32) -> Result<()> {
        let needed = self.coupled();
        let problem = format!("at {substeps} substeps, rigid bodies tear into the cloth: they need {needed}");
        match self.scene.solver.substeps {
            _ if f64::from(substeps) >= needed => {}
            Some(_) => self.refuse_unless_allowed("substeps", problem)?,
            None => self.warnings.push(WarningKind::CoarseSteps.with(problem + "; raise solver.max_substeps")),
        }
        Ok(())
    }

    /// What rigid bodies ask of automatic substeps.
    fn for_bodies(&self) -> f64 {
        let rates =
            self.collider_set.bodies.iter().map(|body| body.peak_spin(&self.scene.colliders[body.collider]) / MAX_TURN);
        rates.map(|rate| self.count(1.0 / rate.max(MIN_BODY_RATE))).fold(self.coupled(), f64::max)
    }

    fn spectrum(&self, cloth: &ClothModel) -> Spectrum {
        Spectrum::new(&cloth.stencil, self.scene.world.drag)
    }

    /// The steps in a frame, if none is longer than `step` (s).
    fn count(&self, step: f64) -> f64 {
        (1.0 / (self.scene.solver.fps * step)).ceil()
    }

    /// The stable steps in a frame.
    fn needed(&self) -> f64 {
        let step =
            |cloth: &ClothModel| self.spectrum(cloth).largest_step(self.integrator).min(drag_step(self.scene, cloth));
        self.cloths.iter().map(|cloth| self.count(step(cloth))).fold(1.0, f64::max)
    }

    fn automatic(&self, needed: f64) -> u32 {
        let solver = &self.scene.solver;
        needed.max((MIN_RATE / solver.fps).ceil()).max(self.for_bodies()).min(solver.max_substeps.into()) as u32
    }

    fn refuse_unless_allowed(&mut self, key: &str, problem: String) -> Result<()> {
        if !self.scene.solver.allow_unstable {
            let remedy = "use that many, or \"auto\", or set solver.allow_unstable";
            return Err(self.scene.invalid(&format!("solver.{key}"), format!("{problem}; {remedy}")));
        }
        self.warnings.push(WarningKind::Unstable.with(problem));
        Ok(())
    }

    fn soften_to_budget(&mut self) {
        let budget = self.scene.solver.max_substeps;
        self.soften(budget, &format!("to fit solver.max_substeps = {budget}"));
    }

    /// Makes every cloth stable at so many `steps` a frame.
    fn soften(&mut self, steps: u32, reason: &str) {
        let (integrator, step) = (self.integrator, 1.0 / (self.scene.solver.fps * f64::from(steps)));
        for index in 0..self.cloths.len() {
            let mut spectrum = self.spectrum(&self.cloths[index]);
            let wanted = self.count(spectrum.largest_step(integrator));
            if wanted <= f64::from(steps) {
                continue;
            }
            // Explicit Euler undoes a step's worth of damping. Giving that back spares most of the stretch.
            let mut damped = String::new();
            if integrator == Integrator::ExplicitEuler && spectrum.damping < step / SAFETY {
                spectrum.damping = step / SAFETY;
                damped = format!(", with damping raised to {:.1e} s", spectrum.damping);
            }
            let softened = |allowed: f64| {
                let bending = spectrum.bending.min((BENDING_SHARE * allowed).max(allowed - spectrum.stretch));
                Spectrum { stretch: spectrum.stretch.min(allowed - bending), bending, ..spectrum }
            };
            let granted = softened(largest(|allowed| softened(allowed).allows(integrator, step)));
            let factor = |granted: f64, wanted: f64| if granted < wanted { granted / wanted } else { 1.0 };
            let (stretch, bending) =
                (factor(granted.stretch, spectrum.stretch), factor(granted.bending, spectrum.bending));

            let cloth = &mut self.cloths[index];
            let shear = cloth.stencil.soften(stretch, bending);
            cloth.stencil.damping = spectrum.damping;
            if stretch.min(bending) == 1.0 {
                self.warnings.push(
                    WarningKind::Softened.with(format!("{}: kept its stiffness{damped}, {reason}", cloth.name())),
                );
                continue;
            }
            self.warnings.push(WarningKind::Softened.with(format!(
                "{}: softened to {} of its stretch, {} of its shear and {} of its bending{damped}, {reason}; \
                 the true material needs {wanted} substeps",
                cloth.name(),
                percent(stretch),
                percent(shear),
                percent(bending),
            )));
        }
    }
}

/// In s. Runge-Kutta stages take drag as it is, up to a limit that this keeps them well within.
fn drag_step(scene: &Scene, cloth: &ClothModel) -> f64 {
    if !matches!(scene.solver.integrator, Integrator::Midpoint | Integrator::Rk4 | Integrator::Adaptive) {
        return f64::INFINITY;
    }
    let world = &scene.world;
    let airspeed = world.wind.length() * world.gusts.peak_factor() + cloth.initial_velocity.length();
    SAFETY * MAX_SAMPLED_LOSS
        / (world.drag + world.air_density * PRESSURE_COEFFICIENT * airspeed.max(DRAUGHT_SPEED) / (2.0 * cloth.density))
}

/// In s, from the speeds that the scene gives. A fall is not foreseen.
fn impact_step(scene: &Scene, collider_set: &ColliderSet, cloth: &ClothModel) -> f64 {
    let speed = |collider: &Collider| {
        let (core, _) = collider.shape.core_and_radius();
        collider.velocity.distance(cloth.initial_velocity) + collider.angular_velocity.length() * core.length()
    };
    MAX_CELLS_A_STEP * cloth.cell_diagonal()
        / (scene.colliders.iter().map(speed).fold(0.0, f64::max) + collider_set.peak_speed())
}

fn percent(factor: f64) -> String {
    let decimals = (-factor.log10()).floor().clamp(0.0, 12.0) as usize;
    format!("{:.decimals$}%", 100.0 * factor)
}
