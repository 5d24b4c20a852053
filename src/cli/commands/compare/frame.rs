//! Takes one frame from a given state, and measures how far two results of it are apart.

use crate::glam::Vec3;
use crate::{Error, Model, Simulation, State};

use super::nudge::Rounding;
use crate::cli::failure::{Failure, Outcome};

/// In m. Within it, world coordinates in f32 are far finer than any useful tolerance.
const FINE_RANGE: f32 = 4.0;
/// One vertex may be this many tolerances off: rounding can move the instant at which it lands.
pub const OUTLIER_FACTOR: f64 = 100.0;

/// A vertex, or a point of a rigid body. In m and m/s.
#[derive(Clone, Copy)]
pub struct Point {
    pub position: Vec3,
    pub velocity: Vec3,
}

/// Distances between the two results of one frame, in m.
#[derive(serde::Serialize)]
pub struct FrameError {
    pub frame: u64,
    /// Of the cloth or the rigid body that has the largest, so that a small one is not lost beside a large one.
    pub mean_error: f64,
    pub max_error: f64,
    /// Rigid bodies count as one vertex each, after those of the cloth.
    pub worst_vertex: usize,
    /// If the frame is past the tolerance and that is put down to rounding: why.
    pub rounding: Option<Rounding>,
}

impl FrameError {
    /// What the tolerance is held against, in m.
    pub fn size(&self) -> f64 {
        self.mean_error.max(self.max_error / OUTLIER_FACTOR)
    }

    pub fn passes(&self, tolerance: f64) -> bool {
        self.size() <= tolerance || self.rounding.is_some()
    }

    pub fn new(model: &Model, frame: u64, tested: &[Point], reference: &[Point]) -> Self {
        let distances: Vec<_> =
            tested.iter().zip(reference).map(|(&own, &other)| distance(model, own, other)).collect();
        let cloths = model.cloths().iter().map(|cloth| cloth.vertices().start as usize..cloth.vertices().end as usize);
        let objects = cloths.chain((model.particles()..distances.len()).map(|body| body..body + 1));
        let means = objects.map(|own| distances[own.clone()].iter().sum::<f64>() / own.len() as f64);
        let (worst_vertex, &max_error) =
            distances.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).unwrap_or((0, &0.0));
        Self { frame, mean_error: means.fold(0.0, f64::max), max_error, worst_vertex, rounding: None }
    }
}

/// In m: between the positions or, if that is more, what the velocities would add in half a substep.
///
/// Far from the origin, equal results may round to neighbouring values of f32, which does not count.
pub fn distance(model: &Model, tested: Point, reference: Point) -> f64 {
    let rounding = (reference.position.abs() - FINE_RANGE).max(Vec3::ZERO) * f32::EPSILON;
    let apart = ((tested.position - reference.position).abs() - rounding).max(Vec3::ZERO).length();
    f64::from(apart).max(f64::from(tested.velocity.distance(reference.velocity)) * model.substep_seconds() / 2.0)
}

pub struct Ending {
    pub state: State,
    pub points: Vec<Point>,
    pub is_on_collider: bool,
    /// In this frame alone.
    pub contacts: u64,
    pub shortened_rounds: u64,
}

impl Ending {
    pub fn is_finite(&self) -> bool {
        self.points.iter().all(|point| point.position.is_finite())
    }
}

/// The vertices, and then a point of each rigid body.
pub fn points(state: &State) -> Vec<Point> {
    let model = state.model();
    let bodies = model.scene().colliders.iter().zip(model.colliders()).zip(&state.colliders);
    let bodies = bodies.filter_map(|((collider, own), body)| {
        // Off its centre, so that a wrong turn shows.
        let squares = own.inertia()? / collider.mass?;
        let arm = body.orientation * squares.map(f64::sqrt);
        Some(((body.position + arm).as_vec3(), (body.velocity + body.angular_velocity.cross(arm)).as_vec3()))
    });
    let vertices = state.positions.iter().copied().zip(state.velocities.iter().copied());
    vertices.chain(bodies).map(|(position, velocity)| Point { position, velocity }).collect()
}

/// The tested side starts from the `start` too, because world coordinates in f32 are coarser than what it holds.
///
/// If a vertex ends up not finite, it is infinitely far off, and the rest is as it started.
pub fn step_from(simulation: &mut Simulation, start: &State) -> Outcome<Ending> {
    let earlier = simulation.effort();
    let mut step = || {
        for (index, body) in start.colliders.iter().enumerate() {
            if simulation.scene().colliders[index].mass.is_some() {
                simulation.place_collider(index, body.position, body.orientation)?;
                simulation.set_collider_velocity(index, body.velocity, body.angular_velocity)?;
            }
        }
        simulation.set_positions(&start.positions)?;
        simulation.set_velocities(&start.velocities)?;
        let is_on_collider = simulation.step_measuring_forces()?.iter().any(|force| force.length() > 0.0);
        let (state, effort) = (simulation.state()?, simulation.effort());
        let (contacts, shortened_rounds) =
            (effort.contacts - earlier.contacts, effort.shortened_rounds - earlier.shortened_rounds);
        Ok(Ending { points: points(&state), state, is_on_collider, contacts, shortened_rounds })
    };
    match step() {
        Err(Error::NonFinite { vertex, .. }) => {
            let mut points = points(start);
            points.get_mut(vertex as usize).into_iter().for_each(|point| point.position = Vec3::INFINITY);
            Ok(Ending { state: start.clone(), points, is_on_collider: false, contacts: 0, shortened_rounds: 0 })
        }
        ending => ending.map_err(|error| Failure::of_run(error.to_string())),
    }
}
