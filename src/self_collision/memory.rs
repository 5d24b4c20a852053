//! What self-collision carries from one round to the next, for checkpoints.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::{Pair, SelfCollision};
use crate::physics::lease::Lease;

#[derive(Deserialize, Serialize)]
pub struct Memory {
    /// For each member: its position, velocity, last move and hold, its lead, and whether it is tangled.
    members: Vec<([DVec3; 4], [DVec3; 2], bool)>,
    /// For each part.
    pairs: Vec<Vec<Pair>>,
    lease: Lease,
    flags: [bool; 6],
}

impl SelfCollision {
    /// Between rounds.
    pub fn memory(&self) -> Memory {
        let search = &self.search;
        let member = |at: usize| {
            (
                [self.positions[at], self.velocities[at], self.moves[at], self.nodes[at].hold],
                search.leads[at],
                search.tangled[at],
            )
        };
        Memory {
            members: (0..self.positions.len()).map(member).collect(),
            pairs: self.parts.iter().map(|part| part.pairs.clone()).collect(),
            lease: search.lease,
            flags: [
                self.is_stale,
                self.is_fresh,
                search.has_tangles,
                search.is_suspect,
                search.is_due,
                search.has_overflowed,
            ],
        }
    }

    pub fn takes(&self, memory: &Memory) -> bool {
        let mut members = memory.pairs.iter().flatten().flat_map(|pair| pair.members);
        (memory.members.len(), memory.pairs.len()) == (self.positions.len(), self.parts.len())
            && members.all(|member| (member as usize) < self.positions.len())
    }

    /// Into a new one that [`takes`](Self::takes) it.
    pub fn remember(&mut self, Memory { members, pairs, lease, flags }: Memory) {
        let search = &mut self.search;
        for (at, member) in members.into_iter().enumerate() {
            (
                [self.positions[at], self.velocities[at], self.moves[at], self.nodes[at].hold],
                search.leads[at],
                search.tangled[at],
            ) = member;
        }
        self.parts.iter_mut().zip(pairs).for_each(|(part, pairs)| part.pairs = pairs);
        search.lease = lease;
        [self.is_stale, self.is_fresh, search.has_tangles, search.is_suspect, search.is_due, search.has_overflowed] =
            flags;
    }
}
