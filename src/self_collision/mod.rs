//! Cloth against cloth, for both backends on the host.
//!
//! A backend steps each cloth by itself through a round of substeps. Before the round, the contacts
//! give their impulses and holds. After it, the guard sees to it that nothing has passed through.
//! All of it is in world coordinates, and sums are taken in the order of the faces.

mod boxes;
mod contacts;
mod finder;
mod flats;
mod guard;
mod memory;
mod path;
mod search;

use glam::{DVec3, DVec4};

pub use memory::Memory;

use crate::Effort;
use crate::crew::Crew;
use crate::engine::{Edits, HostEngine, Progress, Span};
use crate::model::{Members, Model};
use crate::movers::Movers;
use crate::physics::collider::Obstacle;
use crate::physics::contact::resolve_contacts;
use crate::physics::integrate::Motion;
use crate::physics::load::Load;
use crate::physics::pair::Four;

/// The faces whose pairs one thread takes at a time.
const FACES_A_PART: usize = 64;

pub struct SelfCollision {
    members: Members,
    /// For each cloth of the model.
    first_members: Vec<Option<u32>>,
    /// For each member: the state now and when the round began, and the way between the two.
    positions: Vec<DVec3>,
    velocities: Vec<DVec3>,
    starts: Vec<DVec3>,
    start_velocities: Vec<DVec3>,
    moves: Vec<DVec3>,
    /// For each member: the user's load, and whether the engine has a hold on top of it.
    loads: Vec<(Load<f64>, bool)>,
    nodes: Vec<Node>,
    search: search::Search,
    parts: Vec<Part>,
    /// For each layer, and the index of every fixture.
    obstacles: Vec<Vec<Obstacle<f64>>>,
    colliders: Vec<u32>,
    is_open: bool,
    /// Whether the engine's state is another than the one held here.
    is_stale: bool,
    /// Whether the pairs belong to a state that was replaced.
    is_fresh: bool,
}

/// What the pairs add up for one member.
#[derive(Clone, Copy, Default)]
struct Node {
    /// A change of velocity or position, and the sum of the weights that have a part in it.
    change: DVec3,
    burden: f64,
    /// The velocity that it is expected to have once colliders have had their say.
    travel: DVec3,
    /// The same before any change.
    first_travel: DVec3,
    /// Over the next round, in m/s.
    hold: DVec3,
    is_mended: bool,
}

#[derive(Default)]
struct Part {
    first_face: usize,
    pairs: Vec<Pair>,
    found: finder::Findings,
    contacts: Vec<contacts::Contact>,
    judged: guard::Judgement,
}

#[derive(Clone, Copy, serde::Deserialize, serde::Serialize)]
struct Pair {
    members: [u32; 4],
    is_edges: bool,
    /// Orders the pairs of a part.
    key: u64,
    /// In m: what the parts keep between them, and the least that there was when the round began.
    thickness: f64,
    clearance: f64,
    /// See [`next_hold`](crate::physics::press::next_hold).
    hold: DVec3,
}

impl Pair {
    #[inline(always)]
    fn of(&self, vectors: &[DVec3]) -> Four {
        Four::of(self.members, self.is_edges, |member| vectors[member])
    }

    fn mobilities(&self, members: &Members) -> DVec4 {
        self.members.map(|member| members.members[member as usize].mobility).into()
    }
}

impl SelfCollision {
    pub fn new(model: &Model) -> Option<Self> {
        model.rounds()?;
        let members = Members::new(model);
        let (count, vectors) = (members.members.len(), vec![DVec3::ZERO; members.members.len()]);
        let part = |first_face| Part { first_face, ..Part::default() };
        let mut first_members = vec![None; model.cloths().len()];
        members.layers.iter().for_each(|layer| first_members[layer.cloth] = Some(layer.first));
        Some(Self {
            first_members,
            positions: vectors.clone(),
            velocities: vectors.clone(),
            starts: vectors.clone(),
            start_velocities: vectors.clone(),
            moves: vectors,
            loads: vec![(Load::acceleration(DVec3::ZERO), false); count],
            nodes: vec![Node::default(); count],
            search: search::Search::new(model, &members),
            parts: (0..members.faces.len()).step_by(FACES_A_PART).map(part).collect(),
            obstacles: vec![Vec::new(); members.layers.len()],
            colliders: model.cast().fixtures.clone(),
            members,
            is_open: false,
            is_stale: true,
            is_fresh: true,
        })
    }

    /// Ends the round in progress, if there is one, since the guard must not take an edit for motion.
    pub fn interrupt(&mut self, engine: &mut dyn HostEngine, span: &Span) -> Effort {
        if self.is_open { self.close(engine, span, span.substeps.start) } else { Effort::default() }
    }

    /// Leaves the engine with the user's loads alone.
    pub fn let_go(&self, engine: &mut dyn HostEngine, model: &Model) {
        for (member, &(load, _)) in (0..).zip(&self.loads).filter(|(_, (_, is_held))| *is_held) {
            engine.set_load(model, self.members.vertex(model, member), load);
        }
    }

    pub fn notice(&mut self, model: &Model, edits: &Edits) {
        (self.is_open, self.is_stale) = (false, true);
        self.is_fresh |= edits.break_with_the_past();
        for (&vertex, &load) in &edits.loads {
            let cloth = model.cloth_index(vertex);
            if let Some(first) = self.first_members[cloth] {
                let member = first + vertex - model.cloths()[cloth].vertices().start;
                self.loads[member as usize] = (load, false);
            }
        }
    }

    pub fn advance(&mut self, engine: &mut dyn HostEngine, movers: &mut Movers, span: &Span) -> Progress {
        let mut progress = Progress::default();
        for (part, ends_round) in span.rounds() {
            if !self.is_open {
                self.open(engine, &part);
            }
            progress.follow(movers.advance(engine, &part));
            if ends_round {
                progress.effort += self.close(engine, span, part.substeps.end);
            }
        }
        progress
    }

    fn open(&mut self, engine: &mut dyn HostEngine, span: &Span) {
        if std::mem::take(&mut self.is_stale) {
            self.gather(engine, span.model);
        }
        self.starts.copy_from_slice(&self.positions);
        let (crew, seconds) = (Crew(engine.helpers()), span.model.round_seconds());
        if std::mem::take(&mut self.is_fresh) {
            self.moves.fill(DVec3::ZERO);
            self.parts.iter_mut().for_each(|part| part.pairs.clear());
            self.search.forget();
            self.find_pairs(crew, seconds);
        }
        self.place_obstacles(span, span.substeps.start, false);
        self.press(crew, seconds);
        self.hand_out(engine, span.model);
        self.start_velocities.copy_from_slice(&self.velocities);
        self.is_open = true;
    }

    fn close(&mut self, engine: &mut dyn HostEngine, span: &Span, substep: u32) -> Effort {
        self.is_open = false;
        self.gather(engine, span.model);
        self.guard(engine, span, substep)
    }

    fn gather(&mut self, engine: &dyn HostEngine, model: &Model) {
        for layer in &self.members.layers {
            let first = layer.first as usize;
            engine.gather(model, layer.cloth, &mut self.positions[first..], &mut self.velocities[first..]);
        }
    }

    /// As they are before `substep`. For a mend they stand still, have no friction, and yield.
    fn place_obstacles(&mut self, span: &Span, substep: u32, for_mends: bool) {
        for (layer, obstacles) in self.members.layers.iter().zip(&mut self.obstacles) {
            span.place_obstacles(span.elapsed(substep), &span.model.cloths()[layer.cloth], DVec3::ZERO, obstacles);
            obstacles.iter_mut().filter(|_| for_mends).for_each(Obstacle::yield_to_mends);
        }
    }

    pub fn memory_bytes(&self) -> usize {
        let of_part = |part: &Part| size_of_val(&part.pairs[..]) + size_of_val(&part.contacts[..]);
        let constant = size_of_val(&self.members.members[..]) + size_of_val(&self.members.faces[..]);
        let state = 5 * size_of_val(&self.positions[..]) + size_of_val(&self.loads[..]) + size_of_val(&self.nodes[..]);
        constant + state + self.search.memory_bytes() + self.parts.iter().map(of_part).sum::<usize>()
    }
}

/// What the colliders leave of a member's `travel` (m/s) from `position`.
fn clip(position: DVec3, travel: DVec3, obstacles: &[Obstacle<f64>], colliders: &[u32], seconds: f64) -> DVec3 {
    let mut motion = Motion { position: position.into(), travel: travel.into(), velocity: travel.into() };
    resolve_contacts::<f64, false, true>(&mut motion, true, obstacles, colliders, seconds);
    motion.travel.into()
}
