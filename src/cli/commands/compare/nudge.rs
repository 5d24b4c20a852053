//! Tells amplified rounding from a fault, by taking the frame again from starts that differ by a few roundings.
//!
//! A steady fault is there from any such start, and the reference ends alike from all. Rounding fails one of those.

use crate::glam::Vec3;
use crate::{Backend, Checkpoint, Model, Options, Simulation, State};

use super::frame::{Ending, FrameError, OUTLIER_FACTOR, Point, distance, step_from};
use crate::cli::failure::Outcome;

/// A nudge is up to so many roundings of a cloth's size, as f32 makes in the substeps of a frame.
const NUDGE_ROUNDINGS: f32 = 4.0;
const MAX_NUDGES: u64 = 12;
/// As many more are so many times as large. They can show only that both sides agree.
const WIDE_FACTOR: f32 = 64.0;
/// An error is put down to rounding if a nudge moves the reference by this share of it.
const RESPONSE_SHARE: f64 = 0.25;

/// Each has a distance in m, measured as the error is.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rounding {
    /// A nudge moves the reference so far.
    Response(f64),
    /// After a nudge, both sides agree so well.
    Agreement(f64),
    /// The velocities' roundings can add up to it.
    Accumulation(f64),
}

impl std::fmt::Display for Rounding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Response(distance) => write!(formatter, "a nudge moves the reference by {distance:.1e}"),
            Self::Agreement(distance) => write!(formatter, "after a nudge both agree to {distance:.1e}"),
            Self::Accumulation(distance) => write!(formatter, "f32 can lose {distance:.1e} at these speeds"),
        }
    }
}

/// The frame began at `before` with the particles of `start`. The reference ended as `expected`, and the other as `found`.
pub fn explain(
    (before, start): (&Checkpoint, &State),
    [found, expected]: [&Ending; 2],
    tolerance: f64,
    options: &Options,
) -> Outcome<Option<Rounding>> {
    let model = start.model();
    // Rigid bodies do not tell whether they have met.
    let has_contact = expected.is_on_collider || expected.contacts > 0 || !model.collider_set().bodies.is_empty();
    // Agreement proves nothing if the nudge has spared the continuous test the work that it failed to do.
    let has_missed_a_crossing = found.shortened_rounds == 0 && expected.shortened_rounds > 0;
    let [found, expected] = [&found.points, &expected.points];
    let error = FrameError::new(model, 0, found, expected).size();
    let forgive = |(&own, &other)| if distance(model, own, other) <= accumulation(model, other) { other } else { own };
    let forgiven: Vec<_> = found.iter().zip(expected).map(forgive).collect();
    if FrameError::new(model, 0, &forgiven, expected).size() <= tolerance {
        return Ok(Some(Rounding::Accumulation(error)));
    }
    // An error that comes and goes is rounding only where it can tip a decision: a contact's, or when an iteration ends.
    let may_tip = has_contact || (model.scene().solver.integrator.iterates() && error <= OUTLIER_FACTOR * tolerance);
    let mut reference = Simulation::with_options(model.scene(), Backend::Reference)?;
    let mut tested = Simulation::with_options(model.scene(), options.clone())?;
    // A backend takes no warm starts from another's checkpoint. So each side gets the other's, and both start alike.
    tested.restore(before)?;
    let of_tested = tested.checkpoint()?;
    let (mut response, mut agreement) = (0.0_f64, f64::INFINITY);
    for seed in 0..2 * MAX_NUDGES {
        let is_wide = seed >= MAX_NUDGES;
        let nudged = nudged(start, seed, NUDGE_ROUNDINGS * if is_wide { WIDE_FACTOR } else { 1.0 });
        let end = |simulation: &mut Simulation, checkpoint| {
            simulation.restore(checkpoint)?;
            step_from(simulation, &nudged)
        };
        if !is_wide {
            response = response.max(FrameError::new(model, 0, &end(&mut reference, before)?.points, expected).size());
            if response >= RESPONSE_SHARE * error {
                return Ok(Some(Rounding::Response(response)));
            }
        }
        if !may_tip {
            continue;
        }
        let ends = [end(&mut tested, before)?, end(&mut reference, &of_tested)?];
        if !has_missed_a_crossing || ends[1].shortened_rounds > 0 {
            agreement = agreement.min(FrameError::new(model, 0, &ends[0].points, &ends[1].points).size());
        }
        // They cannot agree better than the reference does with itself.
        if agreement <= tolerance.max(response).min(RESPONSE_SHARE * error) {
            return Ok(Some(Rounding::Agreement(agreement)));
        }
    }
    Ok(None)
}

/// In m. In a fall each substep adds the same to the velocity, and so rounds it the same way, which no nudge changes.
fn accumulation(model: &Model, point: Point) -> f64 {
    let velocity_error = f64::from(model.substeps()) * f64::from(point.velocity.length() * f32::EPSILON) / 2.0;
    velocity_error / (2.0 * model.scene().solver.fps)
}

fn nudged(start: &State, seed: u64, roundings: f32) -> State {
    let (model, mut nudged, mut random) = (start.model(), start.clone(), fastrand::Rng::with_seed(seed));
    let mut nudge =
        |size: f64| Vec3::from([(); 3].map(|()| 2.0 * random.f32() - 1.0)) * (size as f32 * roundings * f32::EPSILON);
    for cloth in model.cloths() {
        let size = cloth.area().sqrt() / 2.0;
        for vertex in cloth.vertices().filter(|vertex| cloth.pins().binary_search(vertex).is_err()) {
            nudged.positions[vertex as usize] += nudge(size);
            // Far from the origin, only this survives.
            nudged.velocities[vertex as usize] += nudge(size * model.scene().solver.fps);
        }
    }
    for body in &mut nudged.colliders {
        body.position += nudge(body.position.length().min(1.0)).as_dvec3();
    }
    nudged
}
