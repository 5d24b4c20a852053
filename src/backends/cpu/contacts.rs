//! The contacts of a round in vectors, dealt into parts that threads sweep side by side.

use glam::DVec3;

use crate::math::{MAX_LANES, Quad, Real, Scalar, Vector};
use crate::model::Topology;
use crate::pipeline::contact::Corners;
use crate::pipeline::contact::solver::{Contact, Record, Solver, Sweep, WarmStart};
use crate::threads::Threads;

/// The contacts are dealt into parts, each with sums of its own: two from the first count on, and one more for each of the
/// second. That does not depend on the threads, so neither do the bits.
const SHARED_CONTACTS: usize = 400;
const CONTACTS_A_PART: usize = 8000;
const MAX_PARTS: usize = 8;

struct Packet<R> {
    count: usize,
    corners: Corners,
    /// The first node of each one's rigid body, if any has one.
    bodies: Option<[u32; MAX_LANES]>,
    contact: Contact<R>,
}

pub struct Packets<R: Real> {
    parts: Vec<Vec<Packet<R>>>,
    /// For each part.
    sums: Vec<Vec<Quad<R>>>,
    /// For each vector of nodes, whether any has a contact, and the same as a list.
    is_touched: Vec<bool>,
    touched: Vec<usize>,
    burdens: Vec<f64>,
    /// The warm starts in chains by their first node: one more than where each starts, and than what follows.
    heads: Vec<u32>,
    links: Vec<u32>,
}

impl<R: Real> Solver<R> for Packets<R> {
    const SKIPS_EMPTY_SWEEPS: bool = true;

    fn new(topology: &Topology) -> Self {
        let nodes = topology.body_nodes.end;
        Self {
            parts: Vec::new(),
            sums: Vec::new(),
            is_touched: vec![false; nodes / R::LANES],
            touched: Vec::new(),
            burdens: vec![0.0; nodes],
            heads: vec![0; nodes],
            links: Vec::new(),
        }
    }

    fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    fn clear(&mut self) {
        self.parts.clear();
    }

    fn index(&mut self, warm_starts: &[WarmStart]) {
        self.heads.fill(0);
        self.links.clear();
        for (start, place) in warm_starts.iter().zip(1..) {
            self.links
                .push(self.heads.get_mut(start.nodes[0] as usize).map_or(0, |head| std::mem::replace(head, place)));
        }
    }

    #[inline]
    fn find<'a>(&self, warm_starts: &'a [WarmStart], record: &Record<R>) -> Option<&'a WarmStart> {
        let mut next = self.heads[record.nodes[0] as usize];
        loop {
            let index = (next as usize).checked_sub(1)?;
            let start = &warm_starts[index];
            if start.nodes == record.nodes && start.class == record.class {
                return Some(start);
            }
            next = self.links[index];
        }
    }

    fn prepare(&mut self, zero: R, threads: Threads, topology: &Topology, records: &[&Record<R>]) {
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
                            packet.spread(packet.contact.force, sums);
                            packets.push(packet);
                        }
                    },
                );
            }
        });
    }

    fn add_force(&mut self, node: u32, force: DVec3) {
        self.sums.resize_with(self.sums.len().max(1), || vec![Default::default(); self.burdens.len()]);
        self.sums[0][node as usize] += R::Scalar::narrow(force.extend(0.0));
    }

    fn sweep(&mut self, zero: R, threads: Threads, velocities: &[Quad<R>], sweep: Sweep) {
        let items = usize::MAX * usize::from(self.parts.len() > 1);
        threads.share(items, self.parts.iter_mut().zip(&mut self.sums), |(packets, sums)| {
            zero.enable(
                #[inline(always)]
                || {
                    for &touched in &self.touched {
                        sums[touched * R::LANES..][..R::LANES].fill(Default::default());
                    }
                    for packet in packets {
                        let change = packet.contact.sweep(packet.velocity(zero, velocities), sweep);
                        packet.spread(change, sums);
                    }
                },
            );
        });
    }

    fn sums(&self) -> &[Vec<Quad<R>>] {
        &self.sums
    }

    fn is_touched(&self) -> &[bool] {
        &self.is_touched
    }

    fn contacts(&self) -> impl Iterator<Item = (WarmStart, DVec3)> {
        self.parts.iter().flatten().flat_map(|Packet { count, corners, contact, .. }| {
            (0..*count).map(|lane| contact.lane(lane, [0, 1, 2, 3].map(|corner| corners[corner][lane])))
        })
    }

    fn memory_bytes(&self) -> usize {
        let parts =
            self.parts.iter().zip(&self.sums).map(|(packets, sums)| size_of_val(&packets[..]) + size_of_val(&sums[..]));
        parts.sum::<usize>() + 12 * self.heads.len()
    }
}

impl<R: Real> Packet<R> {
    #[inline(always)]
    fn new(zero: R, topology: &Topology, burdens: &[f64], records: &[&Record<R>]) -> Self {
        let (mut corners, mut bodies, mut masses) = ([[0; MAX_LANES]; 4], [0; MAX_LANES], [0.0; MAX_LANES]);
        let mut has_bodies = false;
        for lane in 0..R::LANES {
            let record = records[lane.min(records.len() - 1)];
            let body = topology.surface(record.nodes[3]).body;
            (bodies[lane], has_bodies) = (topology.body_node(body) as u32, has_bodies | body.is_some());
            corners.iter_mut().zip(record.nodes).for_each(|(corner, node)| corner[lane] = node);
            masses[lane] = record.mass(topology, burdens, bodies[lane] as usize);
        }
        let contact = Contact::new(zero, records, &masses);
        Self { count: records.len(), corners, bodies: has_bodies.then_some(bodies), contact }
    }

    /// Of the first part, relative to the second.
    #[inline(always)]
    fn velocity(&self, zero: R, velocities: &[Quad<R>]) -> Vector<R> {
        let mut velocity = Vector::zero(zero) - self.contact.carried;
        for (corner, &weight) in self.corners[..self.contact.class.cloth_nodes()].iter().zip(&self.contact.weights) {
            velocity = velocity.add_scaled(zero.gather_at(velocities, corner).0, weight);
        }
        if let Some(bodies) = &self.bodies {
            let spin = zero.gather_at(&velocities[1..], bodies).0;
            velocity = velocity - zero.gather_at(velocities, bodies).0 - spin.cross(self.contact.arm);
        }
        velocity
    }

    /// Adds a force or an impulse to the nodes.
    #[inline(always)]
    fn spread(&self, push: Vector<R>, sums: &mut [Quad<R>]) {
        for (corner, &weight) in self.corners[..self.contact.class.cloth_nodes()].iter().zip(&self.contact.weights) {
            R::add_at(push * weight, sums, corner);
        }
        if let Some(bodies) = &self.bodies {
            R::add_at(Vector::zero(push.x) - push, sums, bodies);
            R::add_at(push.cross(self.contact.arm), &mut sums[1..], bodies);
        }
    }
}
