//! Finds the islands: the cloths that may meet in the coming frame, and the colliders that they may reach.
//!
//! Islands join as soon as their boxes overlap. They are drawn with wider boxes, and part only now and then, so that
//! they do not flicker. On the GPU all running cloths are one island, since they then share each dispatch.

use glam::{BVec3, DMat3, DVec3, Vec3};

use super::island::Engine;
use super::{Backend, Simulation};
use crate::geometry::bvh::bounds_f64;
use crate::geometry::{BoxTree, DisjointSets};
use crate::model::{Carrier, Members, Model};
use crate::physics::motion::ColliderState;
use crate::scene::Shape;

/// A box grows by so many times the way that the fastest thing near it covers in a frame, since a cloth cracks like a whip,
/// and by this share of the cloth's extent.
const TRAVEL_FACTOR: f64 = 2.0;
const EXTENT_SHARE: f64 = 0.05;
/// New islands are drawn with boxes that have grown so many times as much.
const WIDE: f64 = 2.0;
/// Speed is handed on from a collider to cloth, and from that to more cloth, so many times.
const PASSES: u32 = 3;
/// A mesh of more triangles joins the cloths near it, since a copy for each would cost more than their substeps.
const MAX_COPIED_TRIANGLES: usize = 256;
/// Where each cloth is near more colliders than this on average, islands would only repeat them.
const MAX_MEAN_COLLIDERS: usize = 32;
const ROUNDING_SHARE: f64 = 1e-6;

/// Where something is as a frame begins.
#[derive(Clone, Copy)]
struct Bounds {
    /// Of a box, in m.
    corners: [DVec3; 2],
    /// In m/s.
    speed: f64,
    /// How far it may get beyond that, in m.
    slack: f64,
}

impl Bounds {
    fn grown(&self, distance: f64) -> [Vec3; 2] {
        let [low, high] = self.corners;
        let distance = distance + ROUNDING_SHARE * low.abs().max(high.abs()).max_element();
        [low - distance, high + distance].map(|corner| corner.as_vec3())
    }
}

/// Everything in the scene as a frame begins.
struct Layout<'a> {
    model: &'a Model,
    /// For each cloth, if it is running, and for each collider.
    cloths: Vec<Option<Bounds>>,
    colliders: Vec<Bounds>,
    /// The colliders without a mass.
    planes: Vec<usize>,
    fixtures: BoxTree<usize>,
}

impl Layout<'_> {
    /// The islands of some `cloths`, and perhaps of the rigid bodies, with boxes that grow by a `factor` of what they must.
    fn islands(&self, cloths: &[usize], with_bodies: bool, factor: f64) -> Vec<Members> {
        let (model, all) = (self.model, self.colliders.len());
        let bodies =
            model.collider_set().bodies.iter().filter(|_| with_bodies).map(|body| self.colliders[body.collider]);
        // The items are the cloths, then the bodies, and then the colliders.
        let mut movers: Vec<_> = cloths.iter().filter_map(|&cloth| self.cloths[cloth]).chain(bodies).collect();
        let (count, first_body) = (movers.len(), cloths.len());
        let collides = |item: usize| cloths.get(item).is_none_or(|&cloth| model.cloths()[cloth].self_collision);
        let (mut sets, mut near) = (DisjointSets::new(count + all), Vec::new());
        (first_body..count).for_each(|body| sets.join(first_body, body));
        for _ in 0..PASSES {
            let reach =
                |own: &Bounds| own.grown(factor * (TRAVEL_FACTOR * own.speed * model.frame_seconds() + own.slack));
            let others =
                BoxTree::new((0..count).filter(|&item| collides(item)).collect(), |&item| reach(&movers[item]));
            near.clear();
            for (item, own) in movers.iter().enumerate() {
                let met = others.overlapping(reach(own)).filter(|&other| other >= first_body || collides(item));
                met.for_each(|other| sets.join(item, other));
                let carriers = cloths.get(item).into_iter().flat_map(|&cloth| model.carriers_of(cloth));
                let fixtures = self.fixtures.overlapping(reach(own)).chain(self.planes.iter().copied());
                for collider in fixtures.chain(carriers.map(|carrier| carrier.collider)) {
                    let is_large = model.solids()[collider]
                        .as_ref()
                        .is_some_and(|solid| solid.tree.facets.len() > MAX_COPIED_TRIANGLES);
                    if model.collider_set().body_of(collider).is_some() {
                        sets.join(item, first_body);
                    } else if is_large && item < first_body {
                        sets.join(item, count + collider);
                    }
                    near.push((item, collider));
                }
                if near.len() > MAX_MEAN_COLLIDERS * count + all {
                    let is_listed = |&collider: &usize| with_bodies || model.collider_set().body_of(collider).is_none();
                    return vec![Members {
                        cloths: cloths.to_vec(),
                        colliders: (0..all).filter(is_listed).collect(),
                        is_running: true,
                    }];
                }
            }
            let mut speeds = vec![0.0_f64; count];
            let of_colliders = near.iter().map(|&(item, collider)| (item, self.colliders[collider].speed));
            for (item, speed) in movers.iter().map(|own| own.speed).enumerate().chain(of_colliders) {
                let root = sets.root(item);
                speeds[root] = speeds[root].max(speed);
            }
            let mut has_risen = false;
            for (item, own) in movers.iter_mut().enumerate() {
                has_risen |= std::mem::replace(&mut own.speed, speeds[sets.root(item)]) < speeds[sets.root(item)];
            }
            if !has_risen {
                break;
            }
        }

        let mut islands = vec![Members::default(); count];
        cloths.iter().enumerate().for_each(|(item, &cloth)| islands[sets.root(item)].cloths.push(cloth));
        near.iter().for_each(|&(item, collider)| islands[sets.root(item)].colliders.push(collider));
        if first_body < count {
            islands[sets.root(first_body)].colliders = (0..all).collect();
        }
        islands.retain(|island| *island != Members::default());
        for island in &mut islands {
            island.colliders.sort_unstable();
            island.colliders.dedup();
            island.is_running = true;
        }
        islands
    }
}

impl Simulation {
    /// The islands for the coming frame. The present ones are kept while they hold, unless it `parts` those that can be.
    pub(super) fn partition(&self, parts: bool) -> Vec<Members> {
        let (model, is_on_gpu) = (&self.model, self.backend() == Backend::Gpu);
        let (running, halted): (Vec<_>, Vec<_>) =
            (0..model.cloths().len()).partition(|cloth| !self.halts.contains_key(cloth));
        let halted = halted.chunks(if is_on_gpu { usize::MAX } else { 1 });
        let halted = halted.map(|cloths| Members { cloths: cloths.to_vec(), ..Members::default() });
        if is_on_gpu || !model.scene().solver.islands || model.cloths().len() < 2 {
            let whole =
                Members { cloths: running, colliders: (0..model.colliders().len()).collect(), is_running: true };
            return [whole].into_iter().chain(halted).collect();
        }

        let homes = self.homes();
        let layout = self.layout(&homes);
        let with_bodies = self.islands.iter().position(|island| island.has_bodies());
        let homes_of = |members: &Members| {
            let of_bodies = members.has_bodies(model).then_some(with_bodies);
            members.cloths.iter().map(|&cloth| Some(homes[cloth]?.0)).chain(of_bodies).flatten().collect::<Vec<_>>()
        };
        let is_running = |members: &Members| {
            members.is_running && members.cloths.iter().all(|cloth| !self.halts.contains_key(cloth))
        };
        let mut holds: Vec<_> =
            self.islands.iter().map(|island| !island.is_stale && is_running(&island.members)).collect();
        for needed in layout.islands(&running, true, 1.0) {
            homes_of(&needed).into_iter().for_each(|home| holds[home] &= self.islands[home].members.contains(&needed));
        }
        for enough in if parts { layout.islands(&running, true, WIDE) } else { Vec::new() } {
            let is_larger = |members: &Members| members.contains(&enough) && *members != enough;
            homes_of(&enough).into_iter().for_each(|home| holds[home] &= !is_larger(&self.islands[home].members));
        }
        let loose: Vec<_> =
            running.into_iter().filter(|&cloth| homes[cloth].is_none_or(|(home, _)| !holds[home])).collect();
        let drawn = layout.islands(&loose, with_bodies.is_none_or(|home| !holds[home]), WIDE);
        let kept = self
            .islands
            .iter()
            .zip(holds)
            .filter(|(island, holds)| *holds && (island.has_bodies() || !island.members.cloths.is_empty()));
        kept.map(|(island, _)| island.members.clone()).chain(drawn).chain(halted).collect()
    }

    fn layout(&self, homes: &[Option<(usize, usize)>]) -> Layout<'_> {
        let (model, states) = (&self.model, self.colliders());
        let colliders = self.collider_bounds(&states);
        let fixtures = (0..colliders.len()).filter(|&index| model.collider_set().body_of(index).is_none());
        let (planes, bounded): (Vec<_>, _) =
            fixtures.partition(|&index| model.scene().colliders[index].shape == Shape::Plane);
        let swept = |&index: &usize| colliders[index].grown(colliders[index].speed * model.frame_seconds());
        let turning: Vec<_> = planes
            .iter()
            .filter(|&&index| self.fastest(index, &states[index]).angular_velocity != DVec3::ZERO)
            .collect();
        let cloth = |(index, home)| {
            let own = (!self.halts.contains_key(&index)).then(|| self.cloth_bounds(index, home))?;
            let carriers =
                model.carriers_of(index).chain(turning.iter().map(|&&collider| Carrier { collider, joint: None }));
            let speeds = carriers.map(|carrier| self.speed_within(carrier, &states[carrier.collider], own.corners));
            Some(Bounds { speed: speeds.fold(own.speed, f64::max), ..own })
        };
        Layout {
            model,
            cloths: homes.iter().copied().enumerate().map(cloth).collect(),
            planes,
            fixtures: BoxTree::new(bounded, swept),
            colliders,
        }
    }

    /// In m.
    fn fall(&self) -> f64 {
        self.timeline.next_environment.gravity.length() * self.model.frame_seconds().powi(2)
    }

    /// With the highest speeds of the frame, for a collider that is in that `state` now.
    fn fastest<'a>(&'a self, index: usize, state: &'a ColliderState) -> &'a ColliderState {
        let set = self.model.collider_set();
        let is_finger = set.body_of(index).is_some_and(|body| set.bodies[body].finger.is_some());
        if set.tracks[index].is_some() || is_finger { &self.kinematics.states[index] } else { state }
    }

    /// The most (m/s) that a carrier or a plane in that `state` moves any point of a box. Far from its axis that is more than its own surface moves.
    fn speed_within(
        &self,
        Carrier { collider, joint }: Carrier,
        state: &ColliderState,
        [low, high]: [DVec3; 2],
    ) -> f64 {
        let (moving, poses) = (self.fastest(collider, state), joint.zip(self.kinematics.poses[collider].as_ref()));
        let of_corner = |bits: usize| {
            let arm =
                DVec3::select(BVec3::new(bits & 1 != 0, bits & 2 != 0, bits & 4 != 0), high, low) - state.position;
            let bending = poses.map_or(0.0, |(joint, [from, to])| {
                let own = state.orientation.inverse() * arm;
                (to.joints[joint] * from.joints[joint].inverse()).transform_point3(own).distance(own)
            });
            // A joint that is scaled to nothing has no inverse.
            moving.velocity.length()
                + moving.angular_velocity.length() * arm.length()
                + bending.max(0.0) / self.model.frame_seconds()
        };
        (0..8).map(of_corner).fold(0.0, f64::max)
    }

    /// Those without a mass that are meshes and may touch a box, for the time being.
    pub(super) fn meshes_near(&self, [low, high]: [DVec3; 2]) -> Vec<usize> {
        let bounds = self.collider_bounds(&self.colliders()).into_iter().enumerate();
        let near = bounds.filter(|(_, own)| own.corners[0].cmple(high).all() && low.cmple(own.corners[1]).all());
        near.map(|(index, _)| index).filter(|&index| self.model.solids()[index].is_some()).collect()
    }

    fn collider_bounds(&self, states: &[ColliderState]) -> Vec<Bounds> {
        let model = &self.model;
        let bounds = |(index, state): (usize, &ColliderState)| {
            let (core, radius) = model.scene().colliders[index].shape.core_and_radius();
            let ([low, high], bending) =
                match (&model.solids()[index], model.skin(index).zip(self.kinematics.poses[index].as_ref())) {
                    (_, Some((skin, [from, to]))) => {
                        (skin.corners([from, to]), skin.largest_move(from, to) / model.frame_seconds())
                    }
                    (Some(solid), _) => {
                        ([solid.tree.nodes[0].low, solid.tree.nodes[0].high].map(|corner| corner.as_dvec3()), 0.0)
                    }
                    _ => ([-core, core], 0.0),
                };
            let (axes, arm) = (DMat3::from_quat(state.orientation), low.abs().max(high.abs()).length() + radius);
            let (centre, half) = (state.position + axes * low.midpoint(high), axes.abs() * (high - low) / 2.0 + radius);
            let moving = self.fastest(index, state);
            let speed = moving.velocity.length() + moving.angular_velocity.length() * arm + bending;
            Bounds { corners: [centre - half, centre + half], speed, slack: self.fall() + EXTENT_SHARE * arm }
        };
        states.iter().enumerate().map(bounds).collect()
    }

    /// With the edits that its engine has yet to get.
    fn cloth_bounds(&self, index: usize, home: Option<(usize, usize)>) -> Bounds {
        let (model, edits, cloth) = (&self.model, &self.edits, &self.model.cloths()[index]);
        let held = home.and_then(|(island, place)| match &self.islands[island].engine {
            Engine::Host(host) => Some(host.engine().bounds(&self.islands[island].model, place)),
            Engine::Gpu(_) => None,
        });
        let (mut corners, mut speed) = held.unwrap_or_default();
        if let Some(field) = edits.positions.get(&index) {
            corners = bounds_f64(cloth.vertices().map(|vertex| field.position(cloth, vertex, DVec3::ZERO)));
        }
        if let Some(field) = edits.velocities.get(&index) {
            speed = cloth.vertices().map(|vertex| field.velocity(cloth, vertex).length()).fold(0.0, f64::max);
        }
        if let Some(teleport) = edits.teleports.get(&index) {
            let centre = teleport.positions.transform_point3(corners[0].midpoint(corners[1]));
            let half = teleport.positions.matrix3.abs() * (corners[1] - corners[0]) / 2.0;
            corners = [centre - half, centre + half];
        }
        speed += edits.kicks.range(cloth.vertices()).map(|(_, kick)| kick.length()).fold(0.0, f64::max);
        let gusts = model.scene().world.gusts.peak_factor();
        speed = speed.max(self.timeline.next_environment.wind.length() * gusts);

        // What is pulled by hand can be flung as far as the cloth is long.
        let (seconds, force) = (model.frame_seconds(), self.loads.force_on(cloth));
        let goals = self.loads.pin_goals.range(cloth.vertices());
        let pulled = goals.map(|(_, goal)| goal.distance(goal.max(corners[0]).min(corners[1]))).reduce(f64::max);
        speed += force / cloth.mass() * seconds + pulled.unwrap_or(0.0) / seconds;
        let share = if force > 0.0 || pulled.is_some() { 1.0 } else { EXTENT_SHARE };
        Bounds { corners, speed, slack: self.fall() + share * cloth.extent() + 2.0 * cloth.kept_thickness() }
    }
}
