//! Searches one part of the faces for their pairs with later faces.

use glam::DVec3;

use super::boxes::{FACES_A_GROUP, bits};
use super::path::{Path, lead, stay_apart};
use super::search::Search;
use super::{FACES_A_PART, Pair, Part};
use crate::model::{Face, Members};
use crate::physics::lease::MAX_NEIGHBOURS;
use crate::physics::pair::Four;
use crate::physics::tangle::{Crossing, find_crossing};

/// The members of an edge, and of the face that it crosses.
type Tangle = ([u32; 2], [u32; 3], Crossing);

/// Of one part, beside its pairs.
#[derive(Default)]
pub struct Findings {
    pub crossings: Vec<Tangle>,
    pub has_overflowed: bool,
    /// The keys and holds of the last list.
    holds: Vec<(u64, DVec3)>,
    groups: Vec<usize>,
    faces: Vec<u32>,
}

pub struct Finder<'a> {
    pub members: &'a Members,
    pub search: &'a Search,
    pub starts: &'a [DVec3],
    pub positions: &'a [DVec3],
}

/// What the pairs of two faces have in common. Lengths are in m.
struct Meeting {
    key: u64,
    thickness: f64,
    margin: f64,
    is_one_cloth: bool,
}

impl Finder<'_> {
    pub(super) fn search_part(&self, Part { first_face, pairs, found, .. }: &mut Part) {
        found.holds.clear();
        found.holds.extend(pairs.drain(..).filter(|pair| pair.hold != DVec3::ZERO).map(|pair| (pair.key, pair.hold)));
        found.crossings.clear();
        found.has_overflowed = false;
        let (Search { boxes, flats, .. }, most) = (self.search, MAX_NEIGHBOURS as usize);
        for face in *first_face..self.members.faces.len().min(*first_face + FACES_A_PART) {
            if face % FACES_A_GROUP == 0 {
                boxes.near_groups(face / FACES_A_GROUP, &mut found.groups, most);
            }
            boxes.near_faces(face, &found.groups, |group| flats.spared(face, group), &mut found.faces);
            found.has_overflowed |= found.groups.len().max(found.faces.len()) >= most;
            for &other in found.faces.iter().take(most) {
                self.meet(face, other as usize, pairs, &mut found.crossings);
            }
        }
        let mut holds = found.holds.iter().peekable();
        for pair in pairs {
            while let Some(&(key, hold)) = holds.next_if(|(key, _)| *key <= pair.key) {
                pair.hold = if key == pair.key { hold } else { pair.hold };
            }
        }
    }

    #[inline(always)]
    fn paths(&self, Face { corners: [a, b, c], .. }: &Face) -> [&Path; 3] {
        let paths = &self.search.paths[..];
        [&paths[*a as usize], &paths[*b as usize], &paths[*c as usize]]
    }

    #[inline(always)]
    fn meet(&self, face: usize, other: usize, pairs: &mut Vec<Pair>, crossings: &mut Vec<Tangle>) {
        let (own, far) = (&self.members.faces[face], &self.members.faces[other]);
        let (first, second) = (&self.members.layers[own.layer as usize], &self.members.layers[far.layer as usize]);
        let thickness = (first.thickness + second.thickness) / 2.0;
        let margin = self.search.lease.margin * (first.spacing + second.spacing) / 2.0;
        let (own_paths, far_paths, reach) = (self.paths(own), self.paths(far), (thickness + margin) as f32);
        if stay_apart(&own_paths, &far_paths, reach) {
            return;
        }
        let meeting = &Meeting {
            key: (face as u64) << 36 | (other as u64) << 4,
            thickness,
            margin,
            is_one_cloth: own.layer == far.layer,
        };
        for (feature, one, paths, two, others) in
            [(0, own, &own_paths, far, &far_paths), (3, far, &far_paths, own, &own_paths)]
        {
            let [a, b, c] = two.corners;
            for corner in bits(one.owned & 7) {
                let vertex = one.corners[corner];
                if (vertex != a) & (vertex != b) & (vertex != c) && !stay_apart(&[paths[corner]], others, reach) {
                    self.consider(([vertex, a, b, c], false), meeting, feature + corner, pairs);
                }
            }
            if self.search.is_suspect {
                self.find_crossings(one.corners, two.corners, crossings);
            }
        }
        for first in bits(own.owned >> 3) {
            let (a, b) = (own.corners[first], own.corners[NEXT[first]]);
            let edge = [own_paths[first], own_paths[NEXT[first]]];
            for second in bits(far.owned >> 3) {
                let (c, d) = (far.corners[second], far.corners[NEXT[second]]);
                let are_joined = (a == c) | (a == d) | (b == c) | (b == d);
                if !are_joined && !stay_apart(&edge, &[far_paths[second], far_paths[NEXT[second]]], reach) {
                    self.consider(([a, b, c, d], true), meeting, 6 + 3 * first + second, pairs);
                }
            }
        }
    }

    /// `feature` tells the pair from the others of the two faces.
    #[inline(always)]
    fn consider(
        &self,
        (members, is_edges): ([u32; 4], bool),
        meeting: &Meeting,
        feature: usize,
        pairs: &mut Vec<Pair>,
    ) {
        let normal = Four::of(members, is_edges, |member| self.positions[member]).gap().normal;
        let paths = &self.search.paths[..];
        let [a, b, c, d] = members;
        let (a, b, c, d) = (&paths[a as usize], &paths[b as usize], &paths[c as usize], &paths[d as usize]);
        let leads = if is_edges {
            lead(&[a, b], &[c, d], Path::still(normal))
        } else {
            lead(&[a], &[b, c, d], Path::still(normal))
        };
        let (room, mut thickness) = (f64::from(leads.min_element()) - meeting.margin, meeting.thickness);
        if meeting.is_one_cloth && room <= thickness {
            let rest = Four::of(members, is_edges, |member| self.members.members[member].rest.as_dvec3());
            thickness = rest.thickness_at_rest(thickness, self.members.layer(members[0]).spacing);
        }
        if room <= thickness {
            let (key, clearance) = (meeting.key | feature as u64, leads.x.into());
            pairs.push(Pair { members, is_edges, key, thickness, clearance, hold: DVec3::ZERO });
        }
    }

    #[inline(never)]
    fn find_crossings(&self, [a, b, c]: [u32; 3], face: [u32; 3], crossings: &mut Vec<Tangle>) {
        for turned in [[a, b, c], [b, c, a], [c, a, b]] {
            if !face.contains(&turned[0]) && !face.contains(&turned[1]) {
                let [own, other] = [turned, face].map(|face| face.map(|member| self.starts[member as usize]));
                crossings.extend(find_crossing(own, other).map(|crossing| ([turned[0], turned[1]], face, crossing)));
            }
        }
    }
}

/// The corner at which the edge from each ends.
const NEXT: [usize; 3] = [1, 2, 0];
