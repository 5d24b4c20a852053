//! Pushes a garment out of its wearer, and out of the garments under it.
//!
//! Outwards is the direction from the nearest point of the wearer's skin. Where limbs overlap the trunk, the faces that are
//! buried do not count as skin.

use glam::DVec3;

use crate::ColliderState;
use crate::geometry::{FaceTree, edges_of};
use crate::limits::MAX_COORDINATE;
use crate::physics::collider::{Obstacle, nearest_surface};
use crate::scene::{Collider, Shape};

/// Cloth is looked at within this share of the wearer's size from its skin.
const REACH_SHARE: f64 = 0.08;
/// The two sides of a face are probed this share of the reach from it.
const PROBE_SHARE: f64 = 2e-3;
/// A garment that a ray from the skin meets lies over that skin if no other is nearer by more than this share.
const OVER_SHARE: f64 = 0.8;
/// An edge may cut through between two ends that are outside. Each pass lifts those by this share of its length.
const LIFT_SHARE: f64 = 0.08;
const MAX_PASSES: u32 = 16;
/// A move fades out over so many rings of neighbours, so that it leaves no step.
const RINGS: u32 = 3;
/// A point is inside only if each of these rays says so, since one may leave through a hole or graze an edge.
const RAYS: [DVec3; 3] = [DVec3::new(0.83, 0.31, 0.47), DVec3::new(-0.79, 0.23, 0.57), DVec3::new(0.13, -0.37, -0.92)];

/// A primitive's mesh has so many faces around it, which puts it within 0.1% of a sphere.
const HULL_SIDES: u32 = 96;

/// A primitive as a closed mesh in its own axes (m), through its outermost points in all directions. A plane has none.
pub fn hull(collider: &Collider) -> Option<(Vec<DVec3>, Vec<[u32; 3]>)> {
    let (obstacle, rings) =
        (Obstacle::<f64>::bare(collider, &ColliderState::still(Default::default())), HULL_SIDES / 2);
    let outermost = |vertex: u32| {
        let [around, down] = [vertex % HULL_SIDES, vertex / HULL_SIDES]
            .map(|step| f64::from(step) * std::f64::consts::PI / f64::from(rings));
        let far = DVec3::new(down.sin() * around.cos(), down.cos(), down.sin() * around.sin()) * MAX_COORDINATE;
        let surface = nearest_surface::<f64>(&obstacle, far.into());
        far - DVec3::from(surface.normal) * surface.distance
    };
    let positions: Vec<_> = (0..(rings + 1) * HULL_SIDES).map(outermost).collect();
    let faces = (0..rings * HULL_SIDES).flat_map(|own| {
        let next = own - own % HULL_SIDES + (own + 1) % HULL_SIDES;
        [[own, next, own + HULL_SIDES], [next, next + HULL_SIDES, own + HULL_SIDES]]
    });
    // Many directions share a corner or a pole.
    let has_area = |face: &[u32; 3]| {
        let [a, b, c] = face.map(|vertex| positions[vertex as usize]);
        (b - a).cross(c - a).length() > 1e-6 * a.length_squared()
    };
    let faces = faces.filter(has_area).collect();
    (!matches!(collider.shape, Shape::Plane)).then_some((positions, faces))
}

/// Lengths are in m, in world coordinates.
pub struct Wearer {
    skin: FaceTree,
    size: f64,
    /// For each face, once it is known.
    is_exposed: Vec<Option<bool>>,
    /// The garments that are on it.
    layers: Vec<FaceTree>,
}

impl Wearer {
    pub fn new(positions: &[DVec3], faces: Vec<[u32; 3]>) -> Self {
        let [low, high] = crate::geometry::bvh::bounds_f64(positions.iter().copied());
        Self {
            is_exposed: vec![None; faces.len()],
            skin: FaceTree::new(positions, faces),
            size: low.distance(high),
            layers: Vec::new(),
        }
    }

    pub fn add_layer(&mut self, positions: &[DVec3], faces: Vec<[u32; 3]>) {
        self.layers.push(FaceTree::new(positions, faces));
    }

    /// Until every vertex of the welded `faces` is a `clearance` outside, and no edge passes through, as far as that can be had.
    pub fn push_out(&mut self, positions: &mut [DVec3], faces: &[[u32; 3]], clearance: f64) {
        let edges: Vec<_> = edges_of(faces).into_iter().map(|ends| ends.map(|end| end as usize)).collect();
        let mut is_due = vec![false; positions.len()];
        edges.as_flattened().iter().for_each(|&vertex| is_due[vertex] = true);
        for _ in 0..MAX_PASSES {
            let mut lifts = vec![0.0_f64; positions.len()];
            for &[start, end] in edges.iter().filter(|ends| ends.iter().any(|&end| is_due[end])) {
                let (from, along) = (positions[start], positions[end] - positions[start]);
                if self.layers.iter().chain([&self.skin]).any(|surface| surface.hits(from, along).next().is_some()) {
                    [start, end]
                        .into_iter()
                        .for_each(|vertex| lifts[vertex] = lifts[vertex].max(LIFT_SHARE * along.length()));
                }
            }
            let moved = |vertex: usize| {
                (is_due[vertex] || lifts[vertex] > 0.0)
                    .then(|| self.way_out(positions[vertex], clearance, lifts[vertex]))?
            };
            let mut moves: Vec<_> = (0..positions.len()).map(moved).collect();
            if moves.iter().all(Option::is_none) {
                return;
            }
            fade(&mut moves, &edges);
            for ((position, is_due), moved) in positions.iter_mut().zip(&mut is_due).zip(moves) {
                (*position, *is_due) = (*position + moved.unwrap_or_default(), moved.is_some());
            }
        }
    }

    /// The move that takes a point outside, or else by a `lift` further out. There is none if it can stay.
    fn way_out(&mut self, point: DVec3, clearance: f64, lift: f64) -> Option<DVec3> {
        let (reach, Self { skin, size, is_exposed, layers }) = (REACH_SHARE * self.size, self);
        let is_inside = |point: DVec3| {
            RAYS.iter().all(|&ray| {
                skin.hits(point, ray * 2.0 * *size).map(|(_, leaves)| if leaves { 1 } else { -1 }).sum::<i32>() != 0
            })
        };
        let probe = |face: usize| {
            let [a, b, c] = skin.corners(face);
            ((a + b + c) / 3.0, (b - a).cross(c - a).normalize_or_zero() * PROBE_SHARE * reach)
        };
        let mut nearest = |point: DVec3| {
            skin.nearest(point, reach, |face| {
                let (centre, normal) = probe(face);
                *is_exposed[face].get_or_insert_with(|| !(is_inside(centre + normal) && is_inside(centre - normal)))
            })
        };
        let foot = nearest(point)?;
        let (centre, normal) = probe(foot.face);
        // A point on the skin has no direction from it.
        let (outward, height) = match foot.distance < normal.length() {
            true => (if is_inside(centre + normal) { -normal } else { normal }.normalize_or_zero(), 0.0),
            false => {
                let height = if is_inside(point) { -foot.distance } else { foot.distance };
                ((point - foot.point) / height, height)
            }
        };
        let heights =
            layers.iter().flat_map(|layer| layer.hits(foot.point, outward * reach)).map(|(share, _)| share * reach);
        let over = heights
            .filter(|&own| nearest(foot.point + outward * own).is_none_or(|other| other.distance > OVER_SHARE * own));
        let least = over.fold(0.0, f64::max) + clearance;
        // Half the clearance is enough for one that is not moved, so that rounding ends the passes.
        let rise = if height < least - clearance / 2.0 { least - height } else { lift };
        (rise > 0.0).then_some(outward * rise)
    }
}

/// Gives the neighbours of the vertices that move a share of their moves.
fn fade(moves: &mut [Option<DVec3>], edges: &[[usize; 2]]) {
    for _ in 0..RINGS {
        let mut sums = vec![(DVec3::ZERO, 0.0); moves.len()];
        for [own, other] in edges.iter().flat_map(|&[start, end]| [[start, end], [end, start]]) {
            sums[own] = (sums[own].0 + moves[other].unwrap_or_default(), sums[own].1 + 1.0);
        }
        for (moved, (sum, count)) in moves.iter_mut().zip(sums).filter(|(_, (sum, _))| *sum != DVec3::ZERO) {
            moved.get_or_insert(sum / count);
        }
    }
}
