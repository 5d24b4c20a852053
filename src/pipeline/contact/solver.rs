//! Projected Jacobi sweeps over the contacts, with mass splitting (Tonge, Benevolenski and Voroshilov 2012).
//!
//! The integrator feels each contact's force from the substep before. A sweep then finds the impulse that is still
//! missing, and the force follows it. A gap is advanced along the normal, so no sweep evaluates any geometry.

use glam::{DVec3, DVec4};
use serde::{Deserialize, Serialize};

use super::narrow_phase::ROCKING_FACTOR;
use super::pair::{Class, Corners};
use crate::math::{MAX_LANES, Quad, Real, Scalar, TINY, Vector};
use crate::model::{Model, Side, Topology};
use crate::physics::contact::impulse;
use crate::scene::Integrator;
use crate::threads::Threads;

/// The share of a sweep's impulse that the force takes over. With all of it, the force would repeat an impact.
const FORCE_GAIN: f64 = 0.5;
/// An implicit step spreads a force over the neighbours and a sweep does not. A quick force would swing between the two.
const IMPLICIT_FORCE_GAIN: f64 = 0.1;
/// A contact beside a pin moves its free nodes at most the root of this many times as fast as itself.
pub const MAX_LEVERAGE: f64 = 16.0;
/// A pivot that is slowed stays put within this much of its weights, since one that lags would feed a tremor.
pub const PIVOT_PLAY: f64 = 0.03;
/// The contacts are dealt into parts, each with sums of its own: two from the first count on, and one more for each of the
/// second. That does not depend on the threads, so neither do the bits.
const SHARED_CONTACTS: usize = 400;
const CONTACTS_A_PART: usize = 8000;
const MAX_PARTS: usize = 8;

/// In 1/s.
pub fn force_rate(model: &Model) -> f64 {
    let is_implicit = matches!(model.scene().solver.integrator, Integrator::ImplicitEuler | Integrator::Bdf2);
    (if is_implicit { IMPLICIT_FORCE_GAIN } else { FORCE_GAIN }) / model.substep_seconds()
}

/// One contact, as the narrow phase gives it.
#[derive(Clone, Copy)]
pub struct Record<R: Real> {
    pub class: Class,
    pub nodes: [u32; 4],
    pub weights: Quad<R>,
    /// The normal and the gap.
    pub plane: Quad<R>,
    /// The velocity of a fixture, and the contact's share: one if it is sure to touch, and less if it is further off.
    pub carried: Quad<R>,
    /// From a rigid body's centre, and a bound on the body's inverse mass there.
    pub arm: Quad<R>,
    /// Friction, a gap (m), and the speed (m/s) at which it parts from that gap on; and by how much each N slows that.
    pub law: Quad<R>,
    /// The force (N) that it bears without yielding, its stiffness (N/m) after that, and the most force.
    pub spring: Quad<R>,
    pub force: Quad<R>,
}

/// The force (N) that a contact hands on to the next round.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct WarmStart {
    pub class: Class,
    pub nodes: [u32; 4],
    force: DVec3,
    weights: DVec4,
}

/// A vector of contacts of one class. Spare lanes have no mass.
struct Packet<R> {
    class: Class,
    count: usize,
    corners: Corners,
    /// The first node of each one's rigid body, if any has one.
    bodies: Option<[u32; MAX_LANES]>,
    weights: [R; 4],
    normal: Vector<R>,
    carried: Vector<R>,
    gap: R,
    /// In kg, and its inverse or zero.
    mass: R,
    inverse_mass: R,
    friction: R,
    bearing: R,
    stiffness: R,
    max_force: R,
    reach: R,
    parting: R,
    force: Vector<R>,
    /// In this substep so far, with the force's.
    impulse: Vector<R>,
    /// In the substeps of this round before that.
    total: Vector<R>,
    arm: Vector<R>,
}

pub struct Solver<R: Real> {
    parts: Vec<Vec<Packet<R>>>,
    /// For each part and each node up to the shells': the forces of a new round, or else the impulses of the last sweep.
    pub sums: Vec<Vec<Quad<R>>>,
    /// For each vector of nodes, whether any has a contact, and the same as a list.
    pub is_touched: Vec<bool>,
    touched: Vec<usize>,
    /// For each node: the sum of its weights, each times its contact's share.
    burdens: Vec<f64>,
    /// Of the last round, in chains by their first node: one more than where each starts, and than what follows.
    pub warm_starts: Vec<WarmStart>,
    heads: Vec<u32>,
    links: Vec<u32>,
}

impl<R: Real> Solver<R> {
    pub fn new(topology: &Topology) -> Self {
        let nodes = topology.body_nodes.end;
        Self {
            parts: Vec::new(),
            sums: Vec::new(),
            is_touched: vec![false; nodes / R::LANES],
            touched: Vec::new(),
            burdens: vec![0.0; nodes],
            warm_starts: Vec::new(),
            heads: vec![0; nodes],
            links: Vec::new(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.parts.is_empty()
    }

    /// Adds the impulses (N·s) of this round to those on each collider.
    pub fn add_impulses(&self, topology: &Topology, impulses: &mut [DVec3]) {
        for packet in self
            .parts
            .iter()
            .flatten()
            .filter(|packet| packet.class.side() == Side::Shell && packet.class <= Class::Tie)
        {
            for lane in 0..packet.count {
                impulses[topology.surface(packet.corners[3][lane]).index] -= packet.total.lane(lane);
            }
        }
    }

    /// Ends a round.
    pub fn keep_forces(&mut self) {
        self.warm_starts.clear();
        for packet in self.parts.drain(..).flatten() {
            let start = |lane: usize| WarmStart {
                class: packet.class,
                nodes: [0, 1, 2, 3].map(|corner| packet.corners[corner][lane]),
                force: packet.force.lane(lane),
                weights: packet.weights.map(|weight| weight.lane(lane)).into(),
            };
            self.warm_starts.extend((0..packet.count).map(start).filter(|start| start.force != DVec3::ZERO));
        }
    }

    /// Before [`warm`](Self::warm).
    pub fn chain_warm_starts(&mut self) {
        self.heads.fill(0);
        self.links.clear();
        for (start, place) in self.warm_starts.iter().zip(1..) {
            self.links
                .push(self.heads.get_mut(start.nodes[0] as usize).map_or(0, |head| std::mem::replace(head, place)));
        }
    }

    /// Gives a contact the force that it had in the last round.
    ///
    /// A triangle that rocks on a round fixture by over a radian a round would pivot at its other side in each, so its pivot
    /// is slowed. A slower one is left alone, since a lag would feed it.
    #[inline]
    pub fn warm(&self, record: &mut Record<R>) {
        let mut next = self.heads[record.nodes[0] as usize];
        while let Some(index) = (next as usize).checked_sub(1) {
            let start = &self.warm_starts[index];
            if start.nodes == record.nodes && start.class == record.class {
                let [weights, law, arm] = [record.weights, record.law, record.arm].map(R::Scalar::widen);
                let excess = law.w * start.force.length() - ROCKING_FACTOR;
                if excess > 0.0 && arm.w == 0.0 {
                    let play = PIVOT_PLAY * (excess / ROCKING_FACTOR).min(1.0);
                    let shift = (weights - start.weights).abs().max_element();
                    let share = (1.0 - play / shift.max(play)) / (1.0 + excess);
                    record.weights = R::Scalar::narrow(start.weights.lerp(weights, share));
                }
                return record.force = R::Scalar::narrow(start.force.extend(0.0));
            }
            next = self.links[index];
        }
    }

    /// Begins a round with the `records`, which come in the order of their classes.
    pub fn prepare(&mut self, zero: R, threads: Threads, topology: &Topology, records: &[&Record<R>]) {
        self.burdens.fill(0.0);
        for record in records {
            let (weights, share) = (R::Scalar::widen(record.weights).abs(), R::Scalar::widen(record.carried).w);
            for corner in 0..record.class.cloth_nodes() {
                self.burdens[record.nodes[corner] as usize] += share * weights[corner];
            }
            self.burdens[topology.body_node(topology.surface(record.nodes[3]).body)] += share;
        }
        self.touched.clear();
        for (index, (is_touched, burdens)) in self.is_touched.iter_mut().zip(self.burdens.chunks(R::LANES)).enumerate()
        {
            *is_touched =
                burdens.iter().fold(index * R::LANES >= topology.body_nodes.start, |any, &burden| any | (burden > 0.0));
            self.touched.extend(is_touched.then_some(index));
        }

        let count = match records.len() {
            0 => 0,
            1..SHARED_CONTACTS => 1,
            contacts => (2 + contacts / CONTACTS_A_PART).min(MAX_PARTS),
        };
        self.parts.resize_with(count, Vec::new);
        self.sums.resize_with(count, || vec![Default::default(); self.burdens.len()]);
        let jobs = self.parts.iter_mut().zip(&mut self.sums).enumerate();
        threads.share(usize::MAX * usize::from(count > 1), jobs, |(part, (packets, sums))| {
            sums.fill(Default::default());
            for class in records.chunk_by(|a, b| a.class == b.class) {
                let edge = |part: usize| (class.len().div_ceil(R::LANES) * part / count * R::LANES).min(class.len());
                zero.enable(
                    #[inline(always)]
                    || {
                        for records in class[edge(part)..edge(part + 1)].chunks(R::LANES) {
                            let packet = Packet::new(zero, topology, &self.burdens, records);
                            packet.spread(packet.force, sums);
                            packets.push(packet);
                        }
                    },
                );
            }
        });
    }

    /// Adds other `forces` (N) to those of a new round.
    pub fn add_forces(&mut self, forces: &[(u32, DVec3)]) {
        for &(node, force) in forces {
            self.sums.resize_with(self.sums.len().max(1), || vec![Default::default(); self.burdens.len()]);
            self.sums[0][node as usize] += R::Scalar::narrow(force.extend(0.0));
        }
    }

    /// Sweep `index` of a substep.
    pub fn sweep(&mut self, zero: R, threads: Threads, velocities: &[Quad<R>], model: &Model, index: u32) {
        let (times, count) = ([model.substep_seconds(), force_rate(model)], model.sweeps());
        let items = usize::MAX * usize::from(self.parts.len() > 1);
        threads.share(items, self.parts.iter_mut().zip(&mut self.sums), |(packets, sums)| {
            zero.enable(
                #[inline(always)]
                || {
                    for &touched in &self.touched {
                        sums[touched * R::LANES..][..R::LANES].fill(Default::default());
                    }
                    for packet in packets {
                        let change = packet.sweep(velocities, times, index == 0, index + 1 == count);
                        packet.spread(change, sums);
                    }
                },
            );
        });
    }

    /// Over all parts.
    pub fn sum(&self, node: usize) -> DVec3 {
        self.sums.iter().map(|sums| R::Scalar::widen(sums[node]).truncate()).sum()
    }

    pub fn memory_bytes(&self) -> usize {
        let parts =
            self.parts.iter().zip(&self.sums).map(|(packets, sums)| size_of_val(&packets[..]) + size_of_val(&sums[..]));
        parts.sum::<usize>() + size_of_val(&self.warm_starts[..]) + 12 * self.heads.len()
    }
}

impl<R: Real> Packet<R> {
    #[inline(always)]
    fn new(zero: R, topology: &Topology, burdens: &[f64], records: &[&Record<R>]) -> Self {
        let (class, mut corners, mut bodies) = (records[0].class, [[0; MAX_LANES]; 4], [0; MAX_LANES]);
        let (mut quads, mut has_bodies) = ([[Quad::<R>::default(); MAX_LANES]; 8], false);
        for lane in 0..R::LANES {
            let record = records[lane.min(records.len() - 1)];
            let body = topology.surface(record.nodes[3]).body;
            (bodies[lane], has_bodies) = (topology.body_node(body) as u32, has_bodies | body.is_some());
            corners.iter_mut().zip(record.nodes).for_each(|(corner, node)| corner[lane] = node);
            if lane < records.len() {
                let mass = record.mass(topology, burdens, bodies[lane] as usize);
                let masses = R::Scalar::narrow(DVec4::new(mass, if mass > 0.0 { 1.0 / mass } else { 0.0 }, 0.0, 0.0));
                let own = [
                    record.weights,
                    record.plane,
                    record.carried,
                    record.arm,
                    record.law,
                    record.force,
                    masses,
                    record.spring,
                ];
                quads.iter_mut().zip(own).for_each(|(quads, own)| quads[lane] = own);
            }
        }
        let ((weights, last_weight), (normal, gap)) = (zero.load(&quads[0]), zero.load(&quads[1]));
        let ((carried, share), (law, slowing), spring) =
            (zero.load(&quads[2]), zero.load(&quads[4]), zero.load(&quads[7]).0);
        let (Vector { x: mass, y: inverse_mass, .. }, none) = (zero.load(&quads[6]).0, Vector::zero(zero));
        let mut packet = Self {
            class,
            count: records.len(),
            corners,
            bodies: has_bodies.then_some(bodies),
            weights: [weights.x, weights.y, weights.z, last_weight],
            normal,
            carried,
            gap,
            mass,
            inverse_mass,
            friction: law.x,
            bearing: spring.x,
            stiffness: spring.y,
            max_force: spring.z,
            reach: law.y,
            parting: law.z,
            force: none,
            impulse: none,
            total: none,
            arm: zero.load(&quads[3]).0,
        };
        let force = Vector::select(zero.less_than(mass), zero.load(&quads[5]).0 * share, none);
        packet.force = packet.project(force, packet.max_force);
        packet.parting = packet.parting / packet.force.dot(normal).mul_add(slowing, zero.constant(1.0));
        packet
    }

    /// Onto Coulomb's cone, up to the `most` along the normal.
    #[inline(always)]
    fn project(&self, wanted: Vector<R>, most: R) -> Vector<R> {
        if self.class == Class::Tie {
            return wanted;
        }
        if self.class == Class::Stitch {
            return wanted * (most * wanted.nonzero_square().inverse_sqrt()).min(most.constant(1.0));
        }
        let push = wanted.dot(self.normal).min(most).max(most.constant(0.0));
        impulse(Vector::zero(most) - wanted, self.normal, push, self.friction)
    }

    /// Returns the change of the impulse, in N·s.
    #[inline(always)]
    fn sweep(
        &mut self,
        velocities: &[Quad<R>],
        [seconds, force_rate]: [f64; 2],
        is_first: bool,
        is_last: bool,
    ) -> Vector<R> {
        let zero = self.gap.constant(0.0);
        let mut velocity = Vector::zero(zero) - self.carried;
        for (corner, &weight) in self.corners[..self.class.cloth_nodes()].iter().zip(&self.weights) {
            velocity = velocity.add_scaled(zero.gather_at(velocities, corner).0, weight);
        }
        if let Some(bodies) = &self.bodies {
            let spin = zero.gather_at(&velocities[1..], bodies).0;
            velocity = velocity - zero.gather_at(velocities, bodies).0 - spin.cross(self.arm);
        }
        let (rate, gain, seconds) = (zero.constant(1.0 / seconds), zero.constant(force_rate), zero.constant(seconds));
        let least = R::select(self.reach.less_than(self.gap), -(self.gap * rate), self.parting);
        let before = if is_first { self.force * seconds } else { self.impulse };
        let wanted = before.add_scaled(velocity.add_scaled(self.normal, -least), -self.mass);
        // The spring is taken at the end of the substep, since it is far too stiff to be taken at its start.
        let squeeze = (-least.mul_add(seconds, self.gap)).max(zero);
        let (spring, stiffness) = (self.stiffness.mul_add(squeeze, self.bearing), self.stiffness * seconds * seconds);
        let yielding = self.mass / (self.mass + stiffness).max(zero.constant(TINY));
        let most = (spring * seconds).mul_add(yielding, wanted.dot(self.normal) * (zero.constant(1.0) - yielding));
        let after = self.project(wanted, most.min(self.max_force * seconds));
        let change = after - before;
        self.force = self.force.add_scaled(change, gain);
        if is_last {
            // What the other contacts undo is left to the next round, or they would push each other apart at once.
            let rise = velocity.add_scaled(change, self.inverse_mass).dot(self.normal);
            self.gap = rise.mul_add(seconds, self.gap);
            self.total = self.total + after;
        } else {
            self.impulse = after;
        }
        change
    }

    /// Adds a force or an impulse to the nodes.
    #[inline(always)]
    fn spread(&self, push: Vector<R>, sums: &mut [Quad<R>]) {
        for (corner, &weight) in self.corners[..self.class.cloth_nodes()].iter().zip(&self.weights) {
            R::add_at(push * weight, sums, corner);
        }
        if let Some(bodies) = &self.bodies {
            R::add_at(Vector::zero(push.x) - push, sums, bodies);
            R::add_at(push.cross(self.arm), &mut sums[1..], bodies);
        }
    }
}

impl<R: Real> Record<R> {
    /// One that is sure to act, with all else zero.
    pub fn new(class: Class, nodes: [u32; 4], weights: DVec4, carried: DVec3) -> Self {
        let [weights, carried, none] = [weights, carried.extend(1.0), DVec4::ZERO].map(R::Scalar::narrow);
        Self { class, nodes, weights, plane: none, carried, arm: none, law: none, spring: none, force: none }
    }

    /// Its part (kg) of the masses that it shares with other contacts.
    #[inline(always)]
    fn mass(&self, topology: &Topology, burdens: &[f64], body: usize) -> f64 {
        let (weights, share) = (R::Scalar::widen(self.weights).abs(), R::Scalar::widen(self.carried).w);
        let (mut mobility, mut largest) = (R::Scalar::widen(self.arm).w * burdens[body], 0.0_f64);
        for corner in 0..self.class.cloth_nodes() {
            let node = self.nodes[corner] as usize;
            mobility += weights[corner] * topology.inverse_masses[node] * burdens[node];
            largest = largest.max(topology.inverse_masses[node]);
        }
        let mobility = mobility.max(share * largest / MAX_LEVERAGE);
        if mobility > 0.0 { share / mobility } else { 0.0 }
    }
}
