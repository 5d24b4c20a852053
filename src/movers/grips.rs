//! Lists the particles near rigid bodies, and exchanges impulses with them.

use glam::DVec3;

use crate::engine::{HostEngine, Span};
use crate::physics::body::Rigid;
use crate::physics::collider::{Obstacle, surface_speed};
use crate::physics::contact::resolve_contacts;
use crate::physics::grip::{Grip, may_grip, solve_grips};
use crate::physics::integrate::Motion;
use crate::state::ColliderState;

#[derive(Default)]
pub struct Grips {
    /// In the order of the vertices.
    near: Vec<Near>,
    /// For each tie, in its body's axes.
    pub anchors: Vec<DVec3>,
    /// Of the body at hand.
    grips: Vec<Grip>,
    /// Of the cloth at hand.
    positions: Vec<DVec3>,
    velocities: Vec<DVec3>,
    obstacles: Vec<Obstacle<f64>>,
}

struct Near {
    vertex: u32,
    cloth: usize,
    mass: f64,
    /// A bit for each body that it may meet.
    bodies: u64,
    tie: Option<usize>,
    /// Before the substep and after it.
    start: DVec3,
    end: DVec3,
    velocity: DVec3,
}

fn obstacle(span: &Span, bodies: &[ColliderState], body: usize, cloth: usize) -> Obstacle<f64> {
    let collider = &span.model.scene().colliders[span.model.cast().bodies[body].collider];
    Obstacle::new(collider, None, &bodies[body], &span.model.cloths()[cloth], DVec3::ZERO)
}

impl Grips {
    /// For the next few substeps.
    pub fn list(&mut self, engine: &mut dyn HostEngine, span: &Span, bodies: &[ColliderState]) {
        let (model, ties) = (span.model, &span.model.attachments().ties);
        if span.reanchors_at(span.substeps.start) {
            let anchor = |&(vertex, body): &(u32, usize)| {
                bodies[body].orientation.inverse() * (engine.particle(model, vertex)[0] - bodies[body].position)
            };
            self.anchors = ties.iter().map(anchor).collect();
        }
        let seconds = model.listed_seconds();
        let fall = model.scene().world.gravity.length() * seconds;
        self.near.clear();
        for (index, cloth) in model.cloths().iter().enumerate() {
            self.positions.resize(cloth.vertices().len(), DVec3::ZERO);
            self.velocities.resize(cloth.vertices().len(), DVec3::ZERO);
            engine.gather(model, index, &mut self.positions, &mut self.velocities);
            self.obstacles.clear();
            self.obstacles.extend((0..bodies.len()).map(|body| obstacle(span, bodies, body, index)));
            let fastest = self.velocities.iter().map(|velocity| velocity.length_squared()).fold(0.0, f64::max).sqrt();
            let coarseness = cloth.coarseness();
            let mut masks = vec![0_u64; self.positions.len()];
            for (body, obstacle) in self.obstacles.iter().enumerate() {
                let speed = surface_speed(obstacle) + fall;
                let reach = model.scene().colliders[model.cast().bodies[body].collider].shape.size()
                    + obstacle.margin
                    + coarseness
                    + 2.0 * (speed + fastest) * seconds;
                for ((mask, &position), velocity) in masks.iter_mut().zip(&self.positions).zip(&self.velocities) {
                    let is_near = position.distance_squared(obstacle.centre()) < reach * reach
                        && may_grip(obstacle, position, speed + velocity.length(), coarseness, seconds);
                    *mask |= u64::from(is_near) << body;
                }
            }
            let own = ties.iter().filter(|(vertex, _)| cloth.vertices().contains(vertex));
            own.for_each(|&(vertex, body)| masks[(vertex - cloth.vertices().start) as usize] = 1 << body);
            for ((vertex, bodies), &start) in
                cloth.vertices().zip(masks).zip(&self.positions).filter(|own| own.0.1 != 0)
            {
                let (mass, tie) = (cloth.vertex_mass(vertex), ties.binary_search_by_key(&vertex, |tie| tie.0).ok());
                if mass > 0.0 && cloth.pins().binary_search(&vertex).is_err() {
                    self.near.push(Near {
                        vertex,
                        cloth: index,
                        mass,
                        bodies,
                        tie,
                        start,
                        end: start,
                        velocity: DVec3::ZERO,
                    });
                }
            }
        }
    }

    /// After the one substep of `span`. The `bodies` are where they were before it.
    pub fn solve(&mut self, engine: &mut dyn HostEngine, span: &Span, bodies: &[ColliderState], rigids: &mut [Rigid]) {
        let (model, seconds) = (span.model, span.model.substep_seconds());
        self.near.iter_mut().for_each(|near| [near.end, near.velocity] = engine.particle(model, near.vertex));
        let mut placed_for = None;
        for (body, rigid) in rigids.iter_mut().enumerate() {
            let may_meet = |near: &Near| near.bodies >> body & 1 != 0;
            self.grips.clear();
            for of_cloth in self.near.chunk_by(|a, b| a.cloth == b.cloth) {
                let obstacle = obstacle(span, bodies, body, of_cloth[0].cloth);
                self.grips.extend(of_cloth.iter().filter(|near| may_meet(near)).map(|near| {
                    let travel = (near.end - near.start) / seconds;
                    match near.tie {
                        Some(tie) => Grip::tied(&obstacle, near.mass, near.start, travel, self.anchors[tie], seconds),
                        None => Grip::touching(&obstacle, near.mass, near.start, travel, seconds),
                    }
                }));
            }
            let collider = &model.scene().colliders[model.cast().bodies[body].collider];
            let (guess, share) = solve_grips(&self.grips, rigid, collider.friction, collider.shape.size());
            for (near, grip) in self.near.iter_mut().filter(|near| may_meet(near)).zip(&self.grips) {
                let change = grip.change(&guess, collider.friction) * share;
                if change == DVec3::ZERO && grip.lift == DVec3::ZERO {
                    continue;
                }
                if placed_for.replace(near.cloth) != Some(near.cloth) {
                    span.place_obstacles(
                        span.elapsed(span.substeps.start),
                        &model.cloths()[near.cloth],
                        DVec3::ZERO,
                        &mut self.obstacles,
                    );
                }
                // Between a body and a fixture, the fixture wins.
                let travel = (near.end - near.start + grip.lift) / seconds + change;
                let mut motion = Motion {
                    position: near.start.into(),
                    travel: travel.into(),
                    velocity: (near.velocity + change).into(),
                };
                resolve_contacts::<f64, false, true>(
                    &mut motion,
                    true,
                    &self.obstacles,
                    &model.cast().fixtures,
                    seconds,
                );
                (near.end, near.velocity) =
                    (motion.position.add_scaled(motion.travel, seconds).into(), motion.velocity.into());
                engine.set_particle(model, near.vertex, near.end, near.velocity);
            }
        }
        self.near.iter_mut().for_each(|near| near.start = near.end);
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&self.near[..]) + size_of_val(&self.grips[..]) + 2 * size_of_val(&self.positions[..])
    }
}
