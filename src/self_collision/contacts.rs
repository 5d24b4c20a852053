//! Before a round: the impulses and the holds of the pairs that touch.

use glam::{DVec3, DVec4};

use super::{Crew, Node, Part, SelfCollision, clip};
use crate::engine::HostEngine;
use crate::model::Model;
use crate::physics::load::Load;
use crate::physics::pair::{Four, weighted};
use crate::physics::press::{NEAR_THICKNESSES, PRESSES, Touch, backdating, find_touch, next_hold, press, shared_mass};

/// The nodes that one thread takes at a time.
const NODES_A_JOB: usize = 512;

pub struct Contact {
    /// Its place in the part.
    pair: u32,
    members: [u32; 4],
    touch: Touch,
    /// In kg.
    mass: f64,
    friction: f64,
    /// In N·s: of the whole round, and the last change of that.
    impulse: DVec3,
    change: DVec3,
}

impl SelfCollision {
    /// Leaves impulses and holds in the nodes.
    pub(super) fn press(&mut self, crew: Crew, seconds: f64) {
        let mut parts = std::mem::take(&mut self.parts);
        let pairs = parts.iter().map(|part| part.pairs.len()).sum();
        crew.share(pairs, parts.iter_mut(), |part| self.find_contacts(part, seconds));
        let count = parts.iter().map(|part| part.contacts.len()).sum();
        for Contact { members, touch, .. } in parts.iter().flat_map(|part| &part.contacts) {
            for (&member, weight) in members.iter().zip(touch.weights.to_array()) {
                self.nodes[member as usize].burden += weight.abs();
            }
        }
        if count == 0 {
            self.parts = parts;
            return;
        }
        self.expect_travels(crew, count, seconds, true);
        for sweep in 0..PRESSES {
            crew.share(count, parts.iter_mut(), |part| self.press_part(part, sweep == 0));
            for contact in parts.iter().flat_map(|part| &part.contacts).filter(|contact| contact.change != DVec3::ZERO)
            {
                self.spread(contact, contact.change, |node| &mut node.change);
            }
            self.expect_travels(crew, count, seconds, false);
        }
        crew.share(count, parts.iter_mut(), |part| self.renew_holds(part, seconds));
        for contact in parts.iter().flat_map(|part| &part.contacts).filter(|contact| contact.change != DVec3::ZERO) {
            self.spread(contact, contact.change, |node| &mut node.hold);
        }
        self.parts = parts;
    }

    fn find_contacts(&self, Part { pairs, contacts, .. }: &mut Part, seconds: f64) {
        contacts.clear();
        for (index, pair) in (0..).zip(pairs) {
            let (velocities, is_held) = (pair.of(&self.velocities), pair.hold != DVec3::ZERO);
            pair.clearance -= pair.of(&self.moves).longest_span();
            if !is_held && pair.clearance - velocities.longest_span() * seconds > NEAR_THICKNESSES * pair.thickness {
                continue;
            }
            let moves = Four::of(pair.members, pair.is_edges, |member| self.velocities[member] * seconds);
            let touch;
            (pair.clearance, touch) = find_touch(pair.of(&self.positions), moves, pair.thickness, is_held, seconds);
            let Some(touch) = touch.filter(|_| pair.clearance > self.grain(pair) && !self.search.is_tangled(pair))
            else {
                pair.hold = DVec3::ZERO;
                continue;
            };
            let [first, second] = [0, 3].map(|index| self.members.layer(pair.members[index]).friction);
            let (members, friction) = (pair.members, (first * second).sqrt());
            contacts.push(Contact {
                pair: index,
                members,
                touch,
                mass: 0.0,
                friction,
                impulse: pair.hold,
                change: DVec3::ZERO,
            });
        }
    }

    fn expect_travels(&mut self, crew: Crew, contacts: usize, seconds: f64, is_first: bool) {
        crew.share(contacts, self.nodes.chunks_mut(NODES_A_JOB).zip((0..).step_by(NODES_A_JOB)), |(nodes, first)| {
            for (node, member) in nodes.iter_mut().zip(first..).filter(|(node, _)| node.burden > 0.0) {
                let own: &crate::model::Member = &self.members.members[member];
                node.travel = self.velocities[member] + node.change;
                if own.mobility > 0.0 {
                    let obstacles = &self.obstacles[own.layer as usize];
                    node.travel = clip(self.positions[member], node.travel, obstacles, &self.colliders, seconds);
                }
                if is_first {
                    node.first_travel = node.travel;
                }
            }
        });
    }

    fn press_part(&self, Part { pairs, contacts, .. }: &mut Part, is_first: bool) {
        for contact in contacts {
            if is_first {
                let mobilities = pairs[contact.pair as usize].mobilities(&self.members);
                contact.mass = shared_mass(
                    contact.touch.weights,
                    mobilities,
                    DVec4::from(contact.members.map(|member| self.nodes[member as usize].burden)),
                );
            }
            let velocity = weighted(
                Four::of(contact.members, false, |member| self.nodes[member].travel).vectors,
                contact.touch.weights,
            );
            let impulse = press(&contact.touch, contact.impulse, velocity, contact.mass, contact.friction);
            (contact.change, contact.impulse) = (impulse - contact.impulse, impulse);
        }
    }

    /// Also leaves each in its contact's `change`.
    fn renew_holds(&self, Part { pairs, contacts, .. }: &mut Part, seconds: f64) {
        for Contact { pair, touch, mass, friction, impulse, change, .. } in contacts {
            let pair = &mut pairs[*pair as usize];
            let travel = weighted(pair.of(&self.moves).vectors, touch.weights) * seconds.recip();
            pair.hold = next_hold(touch, [pair.hold, *impulse], travel, *mass, *friction);
            *change = pair.hold;
        }
    }

    #[inline]
    fn spread(&mut self, contact: &Contact, impulse: DVec3, field: impl Fn(&mut Node) -> &mut DVec3) {
        for (member, weight) in contact.members.into_iter().zip(contact.touch.weights.to_array()) {
            *field(&mut self.nodes[member as usize]) +=
                impulse * (weight * self.members.members[member as usize].mobility);
        }
    }

    /// Gives the engine what the nodes hold, and clears them.
    pub(super) fn hand_out(&mut self, engine: &mut dyn HostEngine, model: &Model) {
        let (seconds, backdated) =
            (model.round_seconds(), backdating(model.scene().solver.integrator) * model.substep_seconds());
        for (member, (node, (load, is_held))) in self.nodes.iter_mut().zip(&mut self.loads).enumerate() {
            if node.burden == 0.0 && node.hold == DVec3::ZERO && !*is_held {
                continue;
            }
            let Node { mut change, mut hold, travel, first_travel, .. } = std::mem::take(node);
            // The load of a grab has no room for an acceleration.
            if load.grip != 0.0 {
                change += std::mem::take(&mut hold);
            }
            let vertex = self.members.vertex(model, member as u32);
            if change != DVec3::ZERO {
                self.velocities[member] += change;
                engine.set_particle(
                    model,
                    vertex,
                    self.positions[member] + (travel - first_travel) * backdated,
                    self.velocities[member],
                );
            }
            if std::mem::replace(is_held, hold != DVec3::ZERO) || *is_held {
                engine.set_load(model, vertex, Load::new(DVec3::from(load.vector) + hold / seconds, load.grip));
            }
        }
    }
}
