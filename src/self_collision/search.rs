//! Lists the pairs that may come near each other, and the crossings that there already are.

use glam::DVec3;

use super::boxes::Boxes;
use super::finder::Finder;
use super::flats::Flats;
use super::path::Path;
use super::{Crew, Pair, SelfCollision};
use crate::model::{Face, Members, Model};
use crate::physics::lease::{Lease, MAX_SWEEP, STRAY_SHARE};
use crate::physics::tangle::{Crossing, TENSION};

pub struct Search {
    pub lease: Lease,
    /// For each member: where it was found, and its move in a round.
    pub leads: Vec<[DVec3; 2]>,
    pub paths: Vec<Path>,
    pub boxes: Boxes,
    pub flats: Flats,
    /// For each member: whether it has a part in a crossing.
    pub tangled: Vec<bool>,
    pub has_tangles: bool,
    /// Whether the next search has to look for crossings. It is then due at once.
    pub is_suspect: bool,
    pub is_due: bool,
    /// Whether the last one left something out.
    pub has_overflowed: bool,
}

impl Search {
    pub fn new(model: &Model, members: &Members) -> Self {
        let count = members.members.len();
        Self {
            lease: Lease::FIRST,
            leads: vec![[DVec3::ZERO; 2]; count],
            paths: vec![Path::default(); count],
            flats: Flats::new(model, members),
            boxes: Boxes::new(members.faces.len()),
            tangled: vec![false; count],
            has_tangles: false,
            is_suspect: true,
            is_due: true,
            has_overflowed: false,
        }
    }

    pub fn forget(&mut self) {
        (self.lease, self.is_suspect) = (Lease::FIRST, true);
    }

    /// Whether both parts lie along a crossing.
    #[inline]
    pub fn is_tangled(&self, pair: &Pair) -> bool {
        self.has_tangles && {
            let [a, b, c, d] = pair.members.map(|member| self.tangled[member as usize]);
            if pair.is_edges { (a || b) && (c || d) } else { a && (b || c || d) }
        }
    }

    pub fn memory_bytes(&self) -> usize {
        let paths = size_of_val(&self.paths[..]) + self.flats.memory_bytes();
        size_of_val(&self.leads[..]) + paths + self.tangled.len() + self.boxes.memory_bytes()
    }
}

impl SelfCollision {
    pub(super) fn has_strayed(&self, seconds: f64) -> bool {
        let Search { lease, leads, .. } = &self.search;
        let ends = self.members.layers.iter().skip(1).map(|layer| layer.first as usize).chain([leads.len()]);
        self.members.layers.iter().zip(ends).any(|(layer, end)| {
            let square = (STRAY_SHARE * lease.margin * layer.spacing).powi(2);
            (layer.first as usize..end).any(|member| {
                let ([anchor, stride], position) = (leads[member], self.positions[member]);
                let next = position + self.velocities[member] * seconds;
                position.distance_squared(lease.expected(anchor, stride, 0)) > square
                    || next.distance_squared(lease.expected(anchor, stride, 1)) > square
            })
        })
    }

    pub(super) fn find_pairs(&mut self, crew: Crew, seconds: f64) {
        self.search.lease = self.search.lease.renewed(self.pair_count() as f64 / self.positions.len() as f64);
        self.fit_boxes(seconds);
        let finder =
            Finder { members: &self.members, search: &self.search, starts: &self.starts, positions: &self.positions };
        crew.share(self.members.faces.len(), self.parts.iter_mut(), |part| finder.search_part(part));

        let search = &mut self.search;
        search.has_overflowed |= self.parts.iter().any(|part| part.found.has_overflowed);
        if std::mem::take(&mut search.has_tangles) {
            search.tangled.fill(false);
            self.nodes.iter_mut().for_each(|node| node.hold = DVec3::ZERO);
        }
        for (edge, face, Crossing { share, weights, pull }) in self.parts.iter().flat_map(|part| &part.found.crossings)
        {
            let impulse = TENSION * seconds * self.members.layer(edge[0]).mass.min(self.members.layer(face[0]).mass);
            for (&member, weight) in
                edge.iter().chain(face).zip([1.0 - share, *share, -weights.x, -weights.y, -weights.z])
            {
                let member = member as usize;
                self.nodes[member].hold += *pull * (weight * impulse * self.members.members[member].mobility);
                search.tangled[member] = true;
            }
            search.has_tangles = true;
        }
        search.is_due = false;
    }

    pub(super) fn pair_count(&self) -> usize {
        self.parts.iter().map(|part| part.pairs.len()).sum()
    }

    fn fit_boxes(&mut self, seconds: f64) {
        let Search { lease, leads, paths, flats, boxes, has_overflowed, .. } = &mut self.search;
        let knots = |member: usize| {
            let position = self.positions[member];
            [self.starts[member], position, position + self.velocities[member] * (seconds * f64::from(lease.horizon))]
        };
        let middle = knots(self.members.middle as usize);
        for member in 0..paths.len() {
            let [start, now, last] = knots(member);
            paths[member] =
                Path::new((start - middle[0]).as_vec3a(), (now - middle[1]).as_vec3a(), (last - middle[2]).as_vec3a());
            leads[member] = [self.positions[member], self.velocities[member] * seconds];
        }
        *has_overflowed = false;
        for (index, Face { corners: [a, b, c], layer, .. }) in self.members.faces.iter().enumerate() {
            let layer = &self.members.layers[*layer as usize];
            let padding = (layer.thickness + lease.margin * layer.spacing) / 2.0;
            let corners = [&paths[*a as usize], &paths[*b as usize], &paths[*c as usize]];
            *has_overflowed |= !boxes.fit_face(index, corners, padding as f32, (MAX_SWEEP * layer.spacing) as f32);
        }
        boxes.fit_levels();
        flats.update(&self.members, paths);
    }
}
