//! After a round: proves that no pair has passed through itself, or makes it so.
//!
//! First the pairs that came too close are pushed apart. If that fails, all the cloth takes only
//! the share of the round that is proved free. Stopping only some of it would tear at the rest.

use glam::{DVec3, DVec4};

use super::{Crew, Pair, Part, SelfCollision, clip};
use crate::Effort;
use crate::engine::{HostEngine, Span};
use crate::physics::guard::{MENDS, SQUEEZED_SHARE, judge_motion, mend_shares, proved_gap};
use crate::physics::lease::{STRAY_SHARE, TETHER_SHARE, tethered};

/// Of one part.
#[derive(Default)]
pub struct Judgement {
    /// The share of the round that is not proved free.
    doubt: f64,
    /// Whether a pair was too close to tell its sides apart.
    has_lost_track: bool,
    mends: Vec<Mend>,
}

struct Mend {
    members: [u32; 4],
    weights: DVec4,
    normal: DVec3,
    shares: DVec4,
}

impl SelfCollision {
    /// For a round that has ended before `substep`.
    pub(super) fn guard(&mut self, engine: &mut dyn HostEngine, span: &Span, substep: u32) -> Effort {
        let (crew, seconds) = (Crew(engine.helpers()), span.model.round_seconds());
        for ((moved, position), start) in self.moves.iter_mut().zip(&self.positions).zip(&self.starts) {
            *moved = position - start;
        }
        self.search.lease.age += 1;
        self.search.is_due |= self.search.is_suspect || self.has_strayed(seconds);
        let mut is_mended = false;
        for pass in 0..=2 * MENDS {
            if self.search.is_due && pass % MENDS == 0 {
                self.find_pairs(crew, seconds);
            }
            let needs_mends = self.judge(crew);
            if pass == 2 * MENDS || !(needs_mends || self.search.is_due) {
                break;
            }
            if !std::mem::replace(&mut is_mended, true) {
                self.place_obstacles(span, substep, true);
            }
            self.mend(pass >= MENDS, seconds);
        }

        let doubt = self.parts.iter().map(|part| part.judged.doubt).fold(0.0, f64::max);
        for member in (0..self.positions.len()).filter(|_| is_mended) {
            let is_moved = std::mem::take(&mut self.nodes[member].is_mended);
            if doubt > 0.0 {
                self.moves[member] *= 1.0 - doubt;
                self.positions[member] = self.starts[member] + self.moves[member];
                self.velocities[member] = self.velocities[member].lerp(self.start_velocities[member], doubt);
            }
            if is_moved || doubt > 0.0 {
                let vertex = self.members.vertex(span.model, member as u32);
                engine.set_particle(span.model, vertex, self.positions[member], self.velocities[member]);
            }
        }
        let search = &mut self.search;
        let is_tangled = search.has_tangles || self.parts.iter().any(|part| part.judged.has_lost_track);
        (search.is_suspect, search.is_due) = (is_tangled || search.has_overflowed, doubt > 0.0);
        Effort {
            rounds: 1,
            mended_rounds: is_mended.into(),
            shortened_rounds: (doubt > 0.0).into(),
            tangled_rounds: is_tangled.into(),
            overfull_rounds: search.has_overflowed.into(),
            ..Effort::default()
        }
    }

    pub(super) fn grain(&self, pair: &Pair) -> f64 {
        self.members.layer(pair.members[0]).grain.max(self.members.layer(pair.members[3]).grain)
    }

    /// Returns whether any pair needs a mend, or is in doubt.
    fn judge(&mut self, crew: Crew) -> bool {
        let (count, mut parts) = (self.pair_count(), std::mem::take(&mut self.parts));
        crew.share(count, parts.iter_mut(), |part| self.judge_part(part));
        self.parts = parts;
        self.parts.iter().any(|part| !part.judged.mends.is_empty() || part.judged.doubt > 0.0)
    }

    fn judge_part(&self, Part { pairs, judged, .. }: &mut Part) {
        judged.mends.clear();
        (judged.doubt, judged.has_lost_track) = (0.0, false);
        for pair in pairs {
            let moves = pair.of(&self.moves);
            if pair.clearance - moves.longest_span() > SQUEEZED_SHARE * pair.thickness || self.search.is_tangled(pair) {
                continue;
            }
            let starts = pair.of(&self.starts);
            let first = proved_gap(starts);
            pair.clearance = first.distance;
            if first.distance <= self.grain(pair) {
                judged.has_lost_track = true;
                continue;
            }
            let verdict = judge_motion(starts, moves, first, pair.thickness);
            judged.doubt = judged.doubt.max(1.0 - verdict.time);
            if verdict.depth > 0.0 {
                let (gap, shares) = (verdict.gap, mend_shares(&verdict, pair.mobilities(&self.members)));
                judged.mends.push(Mend {
                    members: pair.members,
                    weights: gap.weights.abs(),
                    normal: gap.normal,
                    shares,
                });
            }
        }
    }

    /// Moves each member by the mean of its mends. One that `is_tethered` stays where the list of pairs holds.
    fn mend(&mut self, is_tethered: bool, seconds: f64) {
        for Mend { members, weights, normal, shares } in self.parts.iter().flat_map(|part| &part.judged.mends) {
            for (index, &member) in members.iter().enumerate() {
                let node = &mut self.nodes[member as usize];
                node.change += *normal * (shares[index] * weights[index]);
                node.burden += weights[index];
            }
        }
        let lease = self.search.lease;
        for (member, node) in self.nodes.iter_mut().enumerate().filter(|(_, node)| node.burden > 0.0) {
            let (own, position, [anchor, stride]) =
                (self.members.members[member], self.positions[member], self.search.leads[member]);
            let mut goal = position + std::mem::take(&mut node.change) / std::mem::take(&mut node.burden);
            if own.mobility == 0.0 {
                continue;
            }
            let (centre, margin) =
                (lease.expected(anchor, stride, 0), lease.margin * self.members.layers[own.layer as usize].spacing);
            if is_tethered {
                goal = tethered(goal, centre, margin / 2.0);
            }
            let travel = clip(
                position,
                (goal - position) / seconds,
                &self.obstacles[own.layer as usize],
                &self.colliders,
                seconds,
            );
            let mended = position + travel * seconds;
            // A collider may have turned it aside.
            if is_tethered && mended.distance(centre) > TETHER_SHARE * margin {
                continue;
            }
            self.search.is_due |= !is_tethered && mended.distance(centre) > STRAY_SHARE * margin;
            (self.positions[member], self.moves[member], node.is_mended) = (mended, mended - self.starts[member], true);
        }
    }
}
