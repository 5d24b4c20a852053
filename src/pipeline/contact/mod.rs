//! The contact pipeline, for both backends on the host. Each stage but `stitches` has a twin of the same name in `shaders/pipeline/contact/`.
//!
//! It serves cloth against itself, other cloth, meshes, skins, rigid bodies and sharp primitives alike.

pub mod broad_phase;
pub mod continuous;
mod coupling;
pub mod intersection;
pub mod narrow_phase;
pub mod nodes;
mod pair;
pub mod solver;
pub mod stitches;
#[cfg(test)]
mod tests;
pub mod tethers;

use glam::{DVec3, DVec4};
use serde::{Deserialize, Serialize};

pub use broad_phase::Boxes;
pub use coupling::{Coupling, Feedback};
pub use pair::{Class, Corners};

use super::{Span, TEST_PASSES};
use crate::Effort;
use crate::math::{Quad, Real, Scalar};
use crate::model::{Model, Side, Topology};
use crate::physics::motion::ColliderState;
use crate::physics::rigid::body::{mobility, turning};
use crate::physics::rigid::constraint::Padding;
use crate::threads::Threads;
use broad_phase::BroadPhase;
use continuous::{CLOTH_PARTINGS, MAX_GROWTHS, MAX_PARTINGS, Verdict, Zones};
use nodes::{Clock, Nodes};
use pair::Pair;
use solver::{Record, Solver, Sweep, WarmStart};

/// A tied vertex that is off its place returns by this share in a round.
pub const TIE_RECOVERY_SHARE: f64 = 0.1;

pub struct Contacts<R: Real, B, S> {
    zero: R,
    pub topology: Topology,
    pub nodes: Nodes<R>,
    /// For each vector of the cloths' nodes.
    inverse_masses: Vec<R>,
    broad_phase: BroadPhase<R, B>,
    /// For each bucket.
    scratch: Vec<Scratch<R>>,
    solver: S,
    /// Of the last round.
    warm_starts: Vec<WarmStart>,
    zones: Zones,
    /// The nodes around which cloth may be crossed, or `None` if it may be anywhere.
    suspects: Option<Vec<u32>>,
    /// For each node, or empty if none is.
    is_tangled: Vec<bool>,
    /// For each tie, in its body's axes.
    anchors: Vec<DVec3>,
    /// For this frame: see [`Span::tether_paths`].
    tether_paths: Vec<[DVec3; 3]>,
    /// The first substep of the round.
    round_start: u32,
    /// What has happened in the round.
    effort: Effort,
}

struct Scratch<R: Real> {
    pairs: Vec<Pair<Quad<R>>>,
    records: Vec<Record<R>>,
    verdict: Verdict,
}

/// What outlives a frame, for checkpoints.
#[derive(Deserialize, Serialize)]
pub struct Memory {
    warm_starts: Vec<WarmStart>,
    suspects: Option<Vec<u32>>,
    anchors: Vec<DVec3>,
}

impl Topology {
    /// See [`narrow_phase::Round::surfaces`]. The `origin` is that of the nodes.
    fn surface_quads(&self, span: &Span, bodies: &[ColliderState], origin: DVec3) -> impl Iterator<Item = [DVec4; 4]> {
        self.surfaces.iter().enumerate().map(move |(index, own)| {
            let material = DVec4::new(own.friction, own.restitution, own.firmness, own.cone);
            let spin = || span.collider(own.index, span.elapsed(span.substeps.start)).angular_velocity;
            let spin = if index < self.cloths { DVec3::ZERO } else { spin() }.extend(own.strength);
            let Some(body) = own.body else { return [material, spin, DVec4::ZERO, DVec4::X * own.mass] };
            let (model, centre) = (span.model.collider_set().bodies[body], bodies[body].position - origin);
            [material, spin, centre.extend(1.0 / model.mass), turning(bodies[body].orientation, model.inertia)]
        })
    }
}

impl<R: Real, B: Boxes<R>, S: Solver<R>> Contacts<R, B, S> {
    pub fn new(zero: R, topology: Topology) -> Self {
        let lanes = |values: &[f64]| {
            let mut lanes = zero;
            values.iter().enumerate().for_each(|(lane, &value)| lanes.set_lane(lane, value));
            lanes
        };
        let broad_phase = BroadPhase::new(&topology);
        let scratch = |_| Scratch { pairs: Vec::new(), records: Vec::new(), verdict: Verdict::default() };
        Self {
            zero,
            nodes: Nodes::new(&topology),
            inverse_masses: topology.inverse_masses.chunks(R::LANES).map(lanes).collect(),
            scratch: broad_phase.buckets.iter().map(scratch).collect(),
            broad_phase,
            solver: S::new(&topology),
            warm_starts: Vec::new(),
            zones: Zones::default(),
            suspects: None,
            is_tangled: Vec::new(),
            anchors: vec![DVec3::ZERO; topology.ties.len()],
            tether_paths: Vec::new(),
            round_start: 0,
            effort: Effort::default(),
            topology,
        }
    }

    /// It has room for all positions and velocities, or only for the velocities that have contacts, or for neither.
    pub fn coupling(&mut self, feedback: Option<Feedback>, [positions, velocities]: [bool; 2]) -> Coupling<'_, R> {
        Coupling {
            first_nodes: &self.topology.first_nodes,
            first_node: 0,
            origin: self.nodes.origin,
            feedback,
            sums: self.solver.sums(),
            is_touched: self.solver.is_touched(),
            inverse_masses: &self.inverse_masses,
            positions: if positions { &mut self.nodes.positions } else { &mut [] },
            velocities: if velocities { &mut self.nodes.velocities } else { &mut [] },
        }
    }

    /// Whether the sweeps of this round are left out.
    pub fn is_idle(&self) -> bool {
        S::SKIPS_EMPTY_SWEEPS && self.solver.is_empty()
    }

    /// Ends the solver's round.
    fn keep_forces(&mut self) {
        self.warm_starts.clear();
        let starts = self.solver.contacts().map(|(start, _)| start).filter(|start| start.force != DVec3::ZERO);
        starts.for_each(|start| self.warm_starts.push(start));
        self.solver.clear();
    }

    /// Adds the impulses (N·s) of this round to those on each collider.
    pub fn add_impulses(&self, impulses: &mut [DVec3]) {
        for (WarmStart { class, nodes, .. }, impulse) in self.solver.contacts() {
            if class.side() == Side::Shell && class <= Class::Tie {
                impulses[self.topology.surface(nodes[3]).index] -= impulse;
            }
        }
    }

    /// The state was replaced.
    pub fn forget(&mut self) {
        self.solver.clear();
        self.warm_starts.clear();
        self.suspects = None;
    }

    /// Starts the paths and the pairs over, before the first substep of `span`.
    pub fn search(&mut self, threads: Threads, span: &Span, bodies: &[ColliderState]) {
        if !self.topology.tethered.is_empty() && (span.substeps.start == 0 || span.restarts) {
            self.tether_paths = span.tether_paths().collect();
        }
        self.broad_phase.forget();
        self.update_pairs(threads, span, span.substeps.start, bodies, None);
    }

    /// Renews the pairs of what has strayed in the round that `span` ends. After the first `pass`, only zones have moved.
    pub fn search_again(&mut self, threads: Threads, span: &Span, bodies: &[ColliderState], pass: u32) {
        if (pass == 0 || !self.zones.is_empty())
            && self.update_pairs(threads, span, span.substeps.end, bodies, Some(self.round_start))
        {
            self.effort.repeated_searches = 1;
        }
    }

    fn update_pairs(
        &mut self,
        threads: Threads,
        span: &Span,
        substep: u32,
        bodies: &[ColliderState],
        since: Option<u32>,
    ) -> bool {
        let clock = Clock::new(span, substep, since);
        self.nodes.place_shells((self.zero, threads), &self.topology, (span, substep), bodies, clock);
        self.nodes.follow_paths((self.zero, threads), &self.topology, clock);
        self.broad_phase.update(self.zero, threads, &self.topology, &self.nodes, clock)
    }

    /// Begins a round with the first substep of `span`, and leaves its forces in the solver's sums.
    pub fn find_contacts(&mut self, threads: Threads, span: &Span, bodies: &[ColliderState]) {
        let (model, substep) = (span.model, span.substeps.start);
        (self.round_start, self.effort) = (substep, Effort { rounds: 1, ..Effort::default() });
        self.nodes.begin_round(&self.topology);
        if !self.solver.is_empty() {
            self.keep_forces();
        }
        self.solver.index(&self.warm_starts);
        let (tensions, seconds) = (self.find_intersections(), Clock::new(span, substep, None).next_round);
        let lag = span.lag(substep) * model.substep_seconds();
        let surfaces = self.topology.surface_quads(span, bodies, self.nodes.origin);
        let round = narrow_phase::Round {
            zero: self.zero,
            topology: &self.topology,
            nodes: &self.nodes,
            seconds: seconds + lag,
            substep_seconds: model.substep_seconds(),
            lag,
            fall: narrow_phase::FALL_SLACK * span.environment.gravity.length() * (seconds + lag).powi(2),
            up: -span.environment.gravity,
            surfaces: &surfaces.map(|quads| quads.map(R::Scalar::narrow)).collect::<Vec<_>>(),
            is_tangled: &self.is_tangled,
        };
        let jobs = self.broad_phase.buckets.iter().zip(&mut self.scratch);
        threads.share(self.broad_phase.pair_count(), jobs, |(bucket, Scratch { pairs, records, .. })| {
            round.find_contacts(bucket, pairs, records);
            warm(&self.solver, &self.warm_starts, records);
        });
        let mut unsearched = self.tie(span, bodies, seconds);
        unsearched.extend(tethers::records(span, (&self.topology, &self.nodes), &self.tether_paths, seconds));
        unsearched.extend(stitches::records(span, &self.topology, &self.nodes));
        warm(&self.solver, &self.warm_starts, &mut unsearched);
        let records: Vec<_> = self.scratch.iter().flat_map(|scratch| &scratch.records).chain(&unsearched).collect();
        self.effort.contacts = records.len() as u64;
        self.solver.prepare(self.zero, threads, &self.topology, &records);
        tensions.into_iter().for_each(|(node, force)| self.solver.add_force(node, force));
    }

    fn find_intersections(&mut self) -> Vec<(u32, DVec3)> {
        let suspects = self.suspects.replace(Vec::new());
        self.is_tangled.clear();
        if suspects.as_ref().is_some_and(Vec::is_empty) || self.topology.colliding == [0; 3] {
            return Vec::new();
        }
        let mut is_suspect = vec![suspects.is_none(); self.nodes.positions.len()];
        suspects.iter().flatten().for_each(|&node| is_suspect[node as usize] = true);
        let faces = self.broad_phase.faces_marked_by(&self.topology, &is_suspect);
        let tensions = intersection::tensions(self.zero, faces, &self.topology, &self.nodes);
        if !tensions.is_empty() {
            self.is_tangled.resize(is_suspect.len(), false);
            tensions.iter().for_each(|&(node, _)| self.is_tangled[node as usize] = true);
            self.suspects = Some(tensions.iter().map(|&(node, _)| node).collect());
            self.effort.tangled_rounds = 1;
        }
        tensions
    }

    /// The contacts of the vertices that are attached to rigid bodies, for a round of `seconds`.
    fn tie(&mut self, span: &Span, bodies: &[ColliderState], seconds: f64) -> Vec<Record<R>> {
        let record = |(&[node, surface], anchor): (&[u32; 2], &mut DVec3)| {
            let surface = &self.topology.surfaces[surface as usize];
            let body = surface.body.expect("only a body has ties");
            let (state, model) = (bodies[body], span.model.collider_set().bodies[body]);
            let arm = self.nodes.position(node) + (self.nodes.origin - state.position);
            if span.reanchors {
                *anchor = state.orientation.inverse() * arm;
            }
            let turning = turning(state.orientation, model.inertia);
            let mobility = mobility(1.0 / model.mass, (turning.truncate().into(), turning.w), arm.into());
            let recovery = (state.orientation * *anchor - arm) * (TIE_RECOVERY_SHARE / seconds);
            let shell = surface.nodes.start as u32;
            Record {
                arm: R::Scalar::narrow(arm.extend(mobility)),
                ..Record::new(Class::Tie, [node, shell, shell, shell], DVec4::X, recovery)
            }
        };
        self.topology.ties.iter().zip(&mut self.anchors).map(record).collect()
    }

    /// Sweep `index` of a substep, once the cloths' velocities are captured.
    pub fn sweep(&mut self, threads: Threads, model: &Model, bodies: &[ColliderState], index: u32) {
        for (body, state) in bodies.iter().enumerate() {
            let node = self.topology.body_node(Some(body)) as u32;
            self.nodes.set(node, DVec3::ZERO, state.velocity);
            self.nodes.set(node + 1, DVec3::ZERO, state.angular_velocity);
        }
        self.solver.sweep(self.zero, threads, &self.nodes.velocities, Sweep::new(model, index));
    }

    /// The solver's sums for a rigid body: through its centre, and about it.
    pub fn on_body(&self, body: usize) -> [DVec3; 2] {
        let sum = |node: usize| self.solver.sums().iter().map(|sums| R::Scalar::widen(sums[node]).truncate()).sum();
        [0, 1].map(|angular| sum(self.topology.body_node(Some(body)) + angular))
    }

    /// For each of so many rigid `bodies`, by the contacts of this round.
    pub fn paddings(&self, bodies: usize) -> Vec<Padding> {
        let mut paddings = vec![Padding::default(); bodies];
        for record in self.scratch.iter().filter(|_| bodies > 0).flat_map(|scratch| &scratch.records) {
            if let Some(body) = self.topology.surface(record.nodes[3]).body {
                let (push, force) = (-R::Scalar::widen(record.plane).truncate(), R::Scalar::widen(record.force));
                paddings[body].add(push, self.topology.surface(record.nodes[0]).thickness, force != DVec4::ZERO);
            }
        }
        paddings
    }

    /// One `pass` of the continuous test of the round that `span` ends.
    pub fn test(&mut self, threads: Threads, span: &Span, bodies: &mut [ColliderState], pass: u32) {
        let seconds = span.elapsed(span.substeps.end - self.round_start);
        if pass > 0 && self.zones.is_empty() {
            return;
        }
        let (mut moved, partings) = (self.zones.nodes().collect::<Vec<_>>(), if pass == 0 { MAX_PARTINGS } else { 0 });
        for growth in 0..=partings + MAX_GROWTHS {
            let mut is_due = vec![false; if moved.is_empty() { 0 } else { self.nodes.positions.len() }];
            moved.iter().for_each(|&node| is_due[node as usize] = true);
            let jobs = self.broad_phase.buckets.iter().zip(&mut self.scratch);
            threads.share(self.broad_phase.pair_count(), jobs, |(bucket, Scratch { pairs, verdict, .. })| {
                continuous::test(
                    self.zero,
                    bucket,
                    (&self.topology, &self.nodes),
                    [&is_due, &self.is_tangled],
                    (pairs, verdict),
                );
            });
            let (suspects, mut failed) = (self.suspects.get_or_insert_default(), Vec::new());
            for Scratch { verdict, .. } in &mut self.scratch {
                suspects.extend(verdict.lost.drain(..).flatten());
                failed.append(&mut verdict.failed);
            }
            if failed.is_empty() {
                return;
            }
            let (topology, nodes, is_last_pass) = (&self.topology, &mut self.nodes, pass + 1 == TEST_PASSES);
            let may_go_on = growth < partings + MAX_GROWTHS;
            let moves_bodies = may_go_on && (pass > 0 || growth >= CLOTH_PARTINGS);
            let has_moved_bodies = moves_bodies && continuous::part_bodies(topology, nodes, &failed, bodies);
            if growth < partings {
                moved = self.zones.part(topology, nodes, &failed, (span, seconds));
            } else if may_go_on && (self.zones.grow(topology, nodes, &failed, (span, seconds)) || has_moved_bodies) {
                self.zones.rigidify(topology, nodes, (span, seconds));
                moved = self.zones.nodes().collect();
                // They may leave their tubes, and no search follows.
                suspects.extend(moved.iter().filter(|_| is_last_pass));
            } else {
                failed.retain(|_| is_last_pass);
                self.effort.tangled_rounds |= u64::from(failed.iter().any(|failure| failure.is_through));
                return suspects.extend(failed.iter().flat_map(|failure| failure.cloth().map(|(node, _)| node)));
            }
        }
    }

    /// Hands the vertex, position and velocity of each node of a zone to `set`, and returns what happened in the round.
    pub fn end_round(&mut self, mut set: impl FnMut(u32, DVec3, DVec3)) -> Effort {
        let zones = std::mem::take(&mut self.zones);
        for node in zones.nodes() {
            let vertex = self.topology.vertices[node as usize];
            set(vertex, self.nodes.origin + self.nodes.position(node), self.nodes.velocity(node));
        }
        // A full list may have missed any pair.
        self.suspects.take_if(|_| self.broad_phase.is_overfull());
        self.keep_forces();
        let (shortened_rounds, overfull_rounds) = ((!zones.is_empty()).into(), self.broad_phase.is_overfull().into());
        Effort { shortened_rounds, overfull_rounds, ..self.effort }
    }

    #[cfg(test)]
    pub fn pairs(&self) -> Vec<[u32; 4]> {
        let pairs = self.broad_phase.buckets.iter().flat_map(|bucket| &bucket.pairs);
        pairs.map(|pair| pair.nodes.map(|node| self.topology.name(node))).collect()
    }

    pub fn memory(&self) -> Memory {
        Memory { warm_starts: self.warm_starts.clone(), suspects: self.suspects.clone(), anchors: self.anchors.clone() }
    }

    /// Returns false, and changes nothing, if it is of other nodes.
    pub fn remember(&mut self, Memory { warm_starts, suspects, anchors }: Memory) -> bool {
        let fits = anchors.len() == self.anchors.len()
            && suspects.iter().flatten().all(|&node| (node as usize) < self.nodes.positions.len());
        if fits {
            (self.warm_starts, self.suspects, self.anchors) = (warm_starts, suspects, anchors);
        }
        fits
    }

    /// Goes on from the contacts of an earlier model.
    pub fn inherit(&mut self, earlier: Self) {
        self.warm_starts = earlier.warm_starts;
    }

    pub fn memory_bytes(&self) -> usize {
        let records: usize = self.scratch.iter().map(|scratch| size_of_val(&scratch.records[..])).sum();
        let pairs = self.broad_phase.pair_count() * size_of::<Pair<Quad<R>>>();
        let boxes: usize = self.broad_phase.boxes.iter().flatten().map(B::memory_bytes).sum();
        let solver = self.solver.memory_bytes() + size_of_val(&self.warm_starts[..]);
        self.topology.memory_bytes() + self.nodes.memory_bytes() + solver + records + pairs + boxes
    }
}

fn warm<R: Real>(solver: &impl Solver<R>, warm_starts: &[WarmStart], records: &mut [Record<R>]) {
    for record in records {
        if let Some(start) = solver.find(warm_starts, record) {
            record.warm(start);
        }
    }
}
