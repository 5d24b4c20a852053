//! Projected Jacobi sweeps over the contacts, with mass splitting (Tonge, Benevolenski and Voroshilov 2012).
//!
//! The integrator feels each contact's force from the substep before. A sweep then finds the impulse that is still
//! missing, and the force follows it. A gap is advanced along the normal, so no sweep evaluates any geometry.

use glam::{DVec3, DVec4};
use serde::{Deserialize, Serialize};

use super::narrow_phase::ROCKING_FACTOR;
use super::pair::Class;
use crate::math::{MAX_LANES, Quad, Real, Scalar, TINY, Vector};
use crate::model::{Model, Topology};
use crate::physics::contact::impulse;
use crate::threads::Threads;

/// The share of a sweep's impulse that the force takes over. With all of it, the force would repeat an impact.
const FORCE_GAIN: f64 = 0.5;
/// An implicit step spreads a force over the neighbours and a sweep does not. A quick force would swing between the two.
const IMPLICIT_FORCE_GAIN: f64 = 0.1;
/// A contact beside a pin moves its free nodes at most the root of this many times as fast as itself.
pub const MAX_LEVERAGE: f64 = 16.0;
/// A pivot that is slowed stays put within this much of its weights, since one that lags would feed a tremor.
pub const PIVOT_PLAY: f64 = 0.03;

/// Holds the contacts of a round, and loops over them. Each backend has its own.
pub trait Solver<R: Real>: Send + Sync {
    /// Whether cloth may take several substeps at once while there are no contacts.
    const SKIPS_EMPTY_SWEEPS: bool;

    fn new(topology: &Topology) -> Self;

    fn is_empty(&self) -> bool;

    fn clear(&mut self);

    /// Before [`find`](Self::find) is asked for any of these.
    fn index(&mut self, warm_starts: &[WarmStart]);

    /// The last that is of the same class and nodes.
    fn find<'a>(&self, warm_starts: &'a [WarmStart], record: &Record<R>) -> Option<&'a WarmStart>;

    /// Begins a round with the `records`, which come in the order of their classes.
    fn prepare(&mut self, zero: R, threads: Threads, topology: &Topology, records: &[&Record<R>]);

    /// Adds another `force` (N) to those of a new round.
    fn add_force(&mut self, node: u32, force: DVec3);

    fn sweep(&mut self, zero: R, threads: Threads, velocities: &[Quad<R>], sweep: Sweep);

    /// Lists to be added up. For each node up to the shells': the force of a new round, or else the impulse of the last sweep.
    fn sums(&self) -> &[Vec<Quad<R>>];

    /// For each vector of nodes, whether it may have a contact.
    fn is_touched(&self) -> &[bool];

    /// Each contact as it now is, with its impulse (N·s) in this round.
    fn contacts(&self) -> impl Iterator<Item = (WarmStart, DVec3)>;

    fn memory_bytes(&self) -> usize;
}

/// One of the sweeps of a substep.
#[derive(Clone, Copy)]
pub struct Sweep {
    seconds: f64,
    force_rate: f64,
    is_first: bool,
    is_last: bool,
}

impl Sweep {
    pub fn new(model: &Model, index: u32) -> Self {
        let (is_first, is_last) = (index == 0, index + 1 == model.sweeps());
        Self { seconds: model.substep_seconds(), force_rate: force_rate(model), is_first, is_last }
    }
}

/// In 1/s.
pub fn force_rate(model: &Model) -> f64 {
    let is_implicit = model.scene().solver.integrator.is_implicit();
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
    pub force: DVec3,
    weights: DVec4,
}

/// A vector of contacts of one class. Spare lanes have no mass.
pub struct Contact<R> {
    pub class: Class,
    pub weights: [R; 4],
    normal: Vector<R>,
    pub carried: Vector<R>,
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
    pub force: Vector<R>,
    /// In this substep so far, with the force's.
    impulse: Vector<R>,
    /// In the substeps of this round before that.
    total: Vector<R>,
    pub arm: Vector<R>,
}

impl<R: Real> Contact<R> {
    /// Of up to a vector's width of `records`, each with [its mass](Record::mass).
    #[inline(always)]
    pub fn new(zero: R, records: &[&Record<R>], masses: &[f64]) -> Self {
        let mut quads = [[Quad::<R>::default(); MAX_LANES]; 8];
        for (lane, (&&Record { weights, plane, carried, arm, law, force, spring, .. }, &mass)) in
            records.iter().zip(masses).enumerate()
        {
            let masses = R::Scalar::narrow(DVec4::new(mass, if mass > 0.0 { 1.0 / mass } else { 0.0 }, 0.0, 0.0));
            let own = [weights, plane, carried, arm, law, force, masses, spring];
            quads.iter_mut().zip(own).for_each(|(quads, own)| quads[lane] = own);
        }
        let ((weights, last_weight), (normal, gap)) = (zero.load(&quads[0]), zero.load(&quads[1]));
        let ((carried, share), (law, slowing), spring) =
            (zero.load(&quads[2]), zero.load(&quads[4]), zero.load(&quads[7]).0);
        let (Vector { x: mass, y: inverse_mass, .. }, none) = (zero.load(&quads[6]).0, Vector::zero(zero));
        let mut contact = Self {
            class: records[0].class,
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
        contact.force = contact.project(force, contact.max_force);
        contact.parting = contact.parting / contact.force.dot(normal).mul_add(slowing, zero.constant(1.0));
        contact
    }

    /// For [`Solver::contacts`].
    #[inline(always)]
    pub fn lane(&self, lane: usize, nodes: [u32; 4]) -> (WarmStart, DVec3) {
        let weights = self.weights.map(|weight| weight.lane(lane)).into();
        (WarmStart { class: self.class, nodes, force: self.force.lane(lane), weights }, self.total.lane(lane))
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

    /// Returns the change of the impulse (N·s), given the `velocity` of the first part relative to the second.
    #[inline(always)]
    pub fn sweep(&mut self, velocity: Vector<R>, Sweep { seconds, force_rate, is_first, is_last }: Sweep) -> Vector<R> {
        let zero = self.gap.constant(0.0);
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
}

impl<R: Real> Record<R> {
    /// One that is sure to act, with all else zero.
    pub fn new(class: Class, nodes: [u32; 4], weights: DVec4, carried: DVec3) -> Self {
        let [weights, carried, none] = [weights, carried.extend(1.0), DVec4::ZERO].map(R::Scalar::narrow);
        Self { class, nodes, weights, plane: none, carried, arm: none, law: none, spring: none, force: none }
    }

    /// Takes over the force that it had in the last round.
    ///
    /// A triangle that rocks on a round fixture by over a radian a round would pivot at its other side in each, so its pivot
    /// is slowed. A slower one is left alone, since a lag would feed it.
    #[inline]
    pub fn warm(&mut self, start: &WarmStart) {
        let [weights, law, arm] = [self.weights, self.law, self.arm].map(R::Scalar::widen);
        let excess = law.w * start.force.length() - ROCKING_FACTOR;
        if excess > 0.0 && arm.w == 0.0 {
            let play = PIVOT_PLAY * (excess / ROCKING_FACTOR).min(1.0);
            let shift = (weights - start.weights).abs().max_element();
            let share = (1.0 - play / shift.max(play)) / (1.0 + excess);
            self.weights = R::Scalar::narrow(start.weights.lerp(weights, share));
        }
        self.force = R::Scalar::narrow(start.force.extend(0.0));
    }

    /// Its part (kg) of the masses that it shares with other contacts. A node's burden is the sum of its weights, each times its contact's share.
    #[inline(always)]
    pub fn mass(&self, topology: &Topology, burdens: &[f64], body: usize) -> f64 {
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
