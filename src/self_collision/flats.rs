//! Finds where cloth is so flat that neighbouring faces cannot meet, which spares most of a search.

use glam::Vec4;

use super::boxes::FACES_A_GROUP;
use super::path::Path;
use crate::model::{Members, Model};

/// A member is smooth if its faces' normals are within 40° of their mean, at each time.
const SMOOTH_COSINE: f32 = 0.766;
/// And if none has turned by more than 60° from now, or is lower than this share of the spacing.
const TURNED_COSINE: f32 = 0.5;
const LOWEST_SHARE: f32 = 0.5;
/// A face lists its neighbours in this many groups. Any others are searched as strangers.
const GROUPS_A_FACE: usize = 6;

/// The later faces that share a vertex with one, or are an edge away: a bit for each, by group.
#[derive(Clone, Copy, Default)]
struct Neighbours {
    groups: [u32; GROUPS_A_FACE],
    masks: [u16; GROUPS_A_FACE],
}

pub struct Flats {
    neighbours: Vec<Neighbours>,
    /// For each member. The two sides of a slit can overlap though both lie flat, so a mesh's rim is never smooth.
    on_rim: Vec<bool>,
    rough: Vec<bool>,
    /// Like paths: of each face, and summed at each member.
    normals: Vec<Path>,
    sums: Vec<Path>,
    /// For each group, a bit for each face whose corners are all smooth.
    flat: Vec<u16>,
}

impl Flats {
    pub fn new(model: &Model, all: &Members) -> Self {
        let count = all.members.len();
        let is_on_rim = |member: u32| {
            let (cloth, mut is_open) = (&model.cloths()[all.layer(member).cloth], false);
            if cloth.mesh.is_some() {
                cloth.for_each_spoke(all.vertex(model, member), |[end, third]| is_open |= end == third);
            }
            is_open
        };
        let on_rim: Vec<_> = (0..count as u32).map(is_on_rim).collect();
        Self {
            neighbours: find_neighbours(all, &on_rim),
            on_rim,
            rough: vec![false; count],
            normals: vec![Path::default(); all.faces.len()],
            sums: vec![Path::default(); count],
            flat: vec![0; all.faces.len().div_ceil(FACES_A_GROUP)],
        }
    }

    pub fn update(&mut self, all: &Members, paths: &[Path]) {
        self.sums.fill(Path::default());
        for (face, normal) in all.faces.iter().zip(&mut self.normals) {
            let [a, b, c] = &face.corners;
            let corners = [&paths[*a as usize], &paths[*b as usize], &paths[*c as usize]];
            *normal = firm_normal(corners, LOWEST_SHARE * all.layers[face.layer as usize].spacing as f32);
            face.corners.iter().for_each(|&corner| self.sums[corner as usize] = self.sums[corner as usize] + *normal);
        }
        self.rough.copy_from_slice(&self.on_rim);
        for (face, normal) in all.faces.iter().zip(&self.normals) {
            for &corner in &face.corners {
                let sum = self.sums[corner as usize];
                let along = normal.dot(sum).max(Vec4::ZERO);
                self.rough[corner as usize] |= !(along * along).cmpgt(sum.dot(sum) * SMOOTH_COSINE.powi(2)).all();
            }
        }
        for (faces, flat) in all.faces.chunks(FACES_A_GROUP).zip(&mut self.flat) {
            let is_rough =
                |corners: &[u32; 3]| corners.iter().fold(false, |is, &corner| is | self.rough[corner as usize]);
            *flat = faces.iter().rev().fold(0, |mask, face| mask << 1 | u16::from(!is_rough(&face.corners)));
        }
    }

    /// A bit for each face of `group` that `face` cannot meet.
    #[inline]
    pub fn spared(&self, face: usize, group: usize) -> u32 {
        let Neighbours { groups, masks } = &self.neighbours[face];
        let near =
            groups.iter().zip(masks).fold(0, |near, (&own, &mask)| near | if own == group as u32 { mask } else { 0 });
        let is_flat = self.flat[face / FACES_A_GROUP] >> (face % FACES_A_GROUP) & 1;
        u32::from(near & self.flat[group] & is_flat.wrapping_neg())
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&self.neighbours[..]) + size_of_val(&self.normals[..]) + size_of_val(&self.sums[..])
    }
}

/// Of unit length at each time, or zero at one when the face is under `lowest` (m) or has turned far.
#[inline]
fn firm_normal([a, b, c]: [&Path; 3], lowest: f32) -> Path {
    let (first, second, third) = (*b - *a, *c - *a, *c - *b);
    let face = first.cross(second);
    let (square, longest) = (face.dot(face), first.dot(first).max(second.dot(second)).max(third.dot(third)));
    let normal = face.scaled((square + f32::MIN_POSITIVE).sqrt().recip());
    let is_firm = square.cmpgt(longest * lowest * lowest) & normal.dot(normal.now()).cmpgt(Vec4::splat(TURNED_COSINE));
    normal.scaled(Vec4::select(is_firm, Vec4::ONE, Vec4::ZERO))
}

fn find_neighbours(all: &Members, on_rim: &[bool]) -> Vec<Neighbours> {
    /// Past this many faces, a member is left to the search, or this would take the square of that.
    const MAX_FAN: usize = 16;
    let mut fans = vec![Vec::new(); all.members.len()];
    for (index, face) in all.faces.iter().enumerate() {
        face.corners.iter().for_each(|&corner| fans[corner as usize].push(index));
    }
    let fan = |&corner: &u32| {
        Some(&fans[corner as usize])
            .filter(|fan| fan.len() <= MAX_FAN && !on_rim[corner as usize])
            .into_iter()
            .flatten()
    };
    let mut ring: Vec<u32> = Vec::new();
    let of_face = |(index, face): (usize, &crate::model::Face)| {
        ring.clear();
        ring.extend(face.corners.iter().flat_map(fan).flat_map(|&other| all.faces[other].corners));
        ring.sort_unstable();
        ring.dedup();
        let mut found = Neighbours::default();
        for &other in ring.iter().flat_map(fan).filter(|&&other| other > index) {
            let group = (other / FACES_A_GROUP) as u32;
            if let Some(slot) = (0..GROUPS_A_FACE).find(|&slot| found.masks[slot] == 0 || found.groups[slot] == group) {
                found.groups[slot] = group;
                found.masks[slot] |= 1 << (other % FACES_A_GROUP);
            }
        }
        found
    };
    all.faces.iter().enumerate().map(of_face).collect()
}
