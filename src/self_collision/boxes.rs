//! A tree of boxes around the paths of the faces, four to a node.

use glam::{BVec4A, Vec3A, Vec4};

use super::path::Path;

/// Four boxes, one to a lane.
#[derive(Clone, Copy)]
struct Quad {
    low: [Vec4; 3],
    high: [Vec4; 3],
}

impl Quad {
    const EMPTY: Self = Self { low: [Vec4::INFINITY; 3], high: [Vec4::NEG_INFINITY; 3] };

    #[inline]
    fn set(&mut self, lane: usize, [low, high]: [Vec3A; 2]) {
        (0..3).for_each(|axis| (self.low[axis][lane], self.high[axis][lane]) = (low[axis], high[axis]));
    }

    #[inline]
    fn lane(&self, lane: usize) -> Self {
        let splat = |sides: [Vec4; 3]| sides.map(|side| Vec4::splat(side[lane]));
        Self { low: splat(self.low), high: splat(self.high) }
    }

    #[inline]
    fn bounds(&self) -> [Vec3A; 2] {
        [self.low.map(Vec4::min_element).into(), self.high.map(Vec4::max_element).into()]
    }

    /// A bit for each lane.
    #[inline]
    fn overlaps(&self, other: &Self) -> u32 {
        let along =
            |axis: usize| -> BVec4A { self.low[axis].cmple(other.high[axis]) & other.low[axis].cmple(self.high[axis]) };
        (along(0) & along(1) & along(2)).bitmask()
    }
}

/// Level 0 has a box for each face, and each further one a box for each quad of the last.
pub struct Boxes {
    levels: Vec<Vec<Quad>>,
}

/// The faces that are looked up together: those under a box of this level.
const GROUP_LEVEL: usize = 2;
pub const FACES_A_GROUP: usize = 1 << (2 * GROUP_LEVEL);

impl Boxes {
    pub fn new(faces: usize) -> Self {
        let mut levels = vec![vec![Quad::EMPTY; 4 * faces.div_ceil(FACES_A_GROUP)]];
        while let Some(count) = levels.last().map(Vec::len).filter(|&count| count > 1 || levels.len() <= GROUP_LEVEL) {
            levels.push(vec![Quad::EMPTY; count.div_ceil(4)]);
        }
        Self { levels }
    }

    /// Returns false, and leaves the face out, if it spans more than `limit` or is not finite.
    #[inline]
    pub fn fit_face(&mut self, face: usize, corners: [&Path; 3], padding: f32, limit: f32) -> bool {
        let [low, high] = Path::bounds(corners);
        let fits = (high - low).cmple(Vec3A::splat(limit)).all();
        let bounds = if fits { [low - padding, high + padding] } else { [Vec3A::INFINITY, Vec3A::NEG_INFINITY] };
        self.levels[0][face / 4].set(face % 4, bounds);
        fits
    }

    pub fn fit_levels(&mut self) {
        for level in 1..self.levels.len() {
            let (below, above) = self.levels.split_at_mut(level);
            for (index, quad) in below[level - 1].iter().enumerate() {
                above[0][index / 4].set(index % 4, quad.bounds());
            }
        }
    }

    /// In ascending order: the groups from `group` on that it overlaps, up to `most` of them.
    pub fn near_groups(&self, group: usize, groups: &mut Vec<usize>, most: usize) {
        groups.clear();
        let own = self.levels[GROUP_LEVEL][group / 4].lane(group % 4);
        self.descend(self.levels.len() - 1, 0, (group, &own, most), groups);
    }

    fn descend(&self, level: usize, quad: usize, query: (usize, &Quad, usize), groups: &mut Vec<usize>) {
        let (first, own, most) = query;
        for index in bits(self.levels[level][quad].overlaps(own)).map(|lane| 4 * quad + lane) {
            if index < first >> (2 * (level - GROUP_LEVEL)) || groups.len() >= most {
                continue;
            }
            if level == GROUP_LEVEL {
                groups.push(index);
            } else {
                self.descend(level - 1, index, query, groups);
            }
        }
    }

    /// In ascending order: the faces after `face`, in those `groups`, that it overlaps and that are not `spared`.
    #[inline]
    pub fn near_faces(&self, face: usize, groups: &[usize], spared: impl Fn(usize) -> u32, faces: &mut Vec<u32>) {
        faces.clear();
        let own = self.levels[0][face / 4].lane(face % 4);
        for &group in groups.iter().filter(|&&group| self.levels[1][group].overlaps(&own) != 0) {
            let near =
                self.levels[0][4 * group..][..4].iter().rev().fold(0, |near, quad| near << 4 | quad.overlaps(&own));
            let later = u32::MAX << (face + 1).saturating_sub(FACES_A_GROUP * group);
            bits(near & later & !spared(group)).for_each(|bit| faces.push((FACES_A_GROUP * group + bit) as u32));
        }
    }

    pub fn memory_bytes(&self) -> usize {
        self.levels.iter().map(|level| size_of_val(&level[..])).sum()
    }
}

/// The places of the ones in `mask`, from the lowest.
#[inline]
pub fn bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}
