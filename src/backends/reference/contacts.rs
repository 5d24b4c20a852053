//! The contacts of a round in a list, swept one by one in every substep.

use std::collections::BTreeMap;

use glam::{DVec3, DVec4};

use crate::model::Topology;
use crate::pipeline::contact::Class;
use crate::pipeline::contact::solver::{Contact, Record, Solver, Sweep, WarmStart};
use crate::threads::Threads;

pub struct ContactList {
    list: Vec<Listed>,
    sums: Vec<DVec4>,
    is_touched: Vec<bool>,
    warm_starts: BTreeMap<(Class, [u32; 4]), usize>,
}

struct Listed {
    nodes: [u32; 4],
    /// The node that has the velocity of its rigid body, or one that stays still. The next has the angular velocity.
    body: usize,
    contact: Contact<f64>,
}

impl Listed {
    /// Each node of cloth, with its weight.
    fn cloth(&self) -> impl Iterator<Item = (usize, f64)> {
        let nodes = self.nodes.map(|node| node as usize);
        nodes.into_iter().zip(self.contact.weights).take(self.contact.class.cloth_nodes())
    }

    fn velocity(&self, velocities: &[DVec4]) -> DVec3 {
        let of = |node: usize| velocities[node].truncate();
        let of_cloth: DVec3 = self.cloth().map(|(node, weight)| of(node) * weight).sum();
        of_cloth - DVec3::from(self.contact.carried) - of(self.body) - of(self.body + 1).cross(self.contact.arm.into())
    }

    fn spread(&self, push: DVec3, sums: &mut [DVec4]) {
        self.cloth().for_each(|(node, weight)| sums[node] += (push * weight).extend(0.0));
        sums[self.body] -= push.extend(0.0);
        sums[self.body + 1] += push.cross(self.contact.arm.into()).extend(0.0);
    }
}

impl Solver<f64> for ContactList {
    const SKIPS_EMPTY_SWEEPS: bool = false;

    fn new(topology: &Topology) -> Self {
        let (list, nodes, warm_starts) = (Vec::new(), topology.body_nodes.end, BTreeMap::new());
        Self { list, sums: vec![DVec4::ZERO; nodes], is_touched: vec![true; nodes], warm_starts }
    }

    fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    fn clear(&mut self) {
        self.list.clear();
    }

    fn index(&mut self, warm_starts: &[WarmStart]) {
        self.warm_starts = warm_starts.iter().map(|start| (start.class, start.nodes)).zip(0..).collect();
    }

    fn find<'a>(&self, warm_starts: &'a [WarmStart], record: &Record<f64>) -> Option<&'a WarmStart> {
        self.warm_starts.get(&(record.class, record.nodes)).map(|&index| &warm_starts[index])
    }

    fn prepare(&mut self, _: f64, _: Threads, topology: &Topology, records: &[&Record<f64>]) {
        let body = |record: &Record<f64>| topology.body_node(topology.surface(record.nodes[3]).body);
        let mut burdens = vec![0.0; self.sums.len()];
        for record in records {
            for corner in 0..record.class.cloth_nodes() {
                burdens[record.nodes[corner] as usize] += record.carried.w * record.weights[corner].abs();
            }
            burdens[body(record)] += record.carried.w;
        }
        let listed = |&record: &&Record<f64>| {
            let contact = Contact::new(0.0, &[record], &[record.mass(topology, &burdens, body(record))]);
            Listed { nodes: record.nodes, body: body(record), contact }
        };
        self.list = records.iter().map(listed).collect();
        self.sums.fill(DVec4::ZERO);
        self.list.iter().for_each(|listed| listed.spread(listed.contact.force.into(), &mut self.sums));
    }

    fn add_force(&mut self, node: u32, force: DVec3) {
        self.sums[node as usize] += force.extend(0.0);
    }

    fn sweep(&mut self, _: f64, _: Threads, velocities: &[DVec4], sweep: Sweep) {
        self.sums.fill(DVec4::ZERO);
        for listed in &mut self.list {
            let change = listed.contact.sweep(listed.velocity(velocities).into(), sweep);
            listed.spread(change.into(), &mut self.sums);
        }
    }

    fn sums(&self) -> &[Vec<DVec4>] {
        std::slice::from_ref(&self.sums)
    }

    fn is_touched(&self) -> &[bool] {
        &self.is_touched
    }

    fn contacts(&self) -> impl Iterator<Item = (WarmStart, DVec3)> {
        self.list.iter().map(|listed| listed.contact.lane(0, listed.nodes))
    }

    fn memory_bytes(&self) -> usize {
        size_of_val(&self.list[..]) + size_of_val(&self.sums[..])
    }
}
