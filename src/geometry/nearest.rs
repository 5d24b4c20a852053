//! The nearest point of a surface, and where a ray passes through one.

use glam::{DMat3, DVec3};

use super::Tree;
use super::bvh::search;
use super::proximity::{Shape, proximity};

/// Faces that keep their vertices in a hierarchy of boxes. Lengths are in m.
pub struct FaceTree {
    /// In the order of the tree.
    pub faces: Vec<[u32; 3]>,
    /// Facets are counted from here, so that f32 holds them anywhere.
    origin: DVec3,
    tree: Tree,
}

/// The point of a face that is nearest to another.
#[derive(Clone, Copy, Debug)]
pub struct Foot {
    pub face: usize,
    /// Of its corners.
    pub weights: DVec3,
    pub point: DVec3,
    pub distance: f64,
}

impl FaceTree {
    /// There must be a face.
    pub fn new(positions: &[DVec3], mut faces: Vec<[u32; 3]>) -> Self {
        let origin = positions[faces[0][0] as usize];
        let tree = Tree::sorting(&mut faces, |face| face.map(|vertex| (positions[vertex as usize] - origin).as_vec3()));
        Self { faces, origin, tree }
    }

    pub fn corners(&self, face: usize) -> [DVec3; 3] {
        self.tree.facets[face].map(|corner| self.origin + corner.as_dvec3())
    }

    /// Among the faces that are `wanted`, and within `reach`.
    pub fn nearest(&self, point: DVec3, reach: f64, mut is_wanted: impl FnMut(usize) -> bool) -> Option<Foot> {
        let (nodes, own) = (&self.tree.nodes, (point - self.origin).as_vec3());
        let gap = |node: usize| f64::from(own.distance(own.clamp(nodes[node].low, nodes[node].high)));
        let (mut best, mut open) = (None::<Foot>, vec![(0, gap(0))]);
        while let Some((node, least)) = open.pop() {
            let reach = best.map_or(reach, |foot| foot.distance);
            if least > reach {
                continue;
            }
            if nodes[node].skip as usize == node + 1 {
                let foot = self.foot(point, nodes[node].facet as usize);
                best = Some(foot).filter(|foot| foot.distance < reach && is_wanted(foot.face)).or(best);
                continue;
            }
            let [first, second] = [node + 1, nodes[node + 1].skip as usize].map(|child| (child, gap(child)));
            open.extend(if first.1 < second.1 { [second, first] } else { [first, second] });
        }
        best
    }

    fn foot(&self, from: DVec3, face: usize) -> Foot {
        let [a, b, c] = self.corners(face);
        let [_, weights @ ..] = proximity::<f64>(Shape::VertexFace, &[from, a, b, c].map(Into::into)).weights;
        let point = DMat3::from_cols(a, b, c) * -DVec3::from(weights);
        Foot { face, weights: -DVec3::from(weights), point, distance: point.distance(from) }
    }

    /// For each face that the `ray` from a point passes through: the share of the ray, and whether it leaves by the front.
    pub fn hits(&self, start: DVec3, ray: DVec3) -> impl Iterator<Item = (f64, bool)> {
        let (own, inverse) =
            ((start - self.origin).as_vec3(), ray.as_vec3().map(|part| 1.0 / if part == 0.0 { 1e-20 } else { part }));
        let near = search(&self.tree.nodes, move |_, node| {
            let [low, high] = [node.low - 1e-6, node.high + 1e-6].map(|corner| (corner - own) * inverse);
            low.min(high).max_element().max(0.0) <= low.max(high).min_element().min(1.0)
        });
        near.filter_map(move |face| {
            let [a, b, c] = self.corners(face).map(|corner| corner - start);
            let sides = DVec3::new(a.cross(b).dot(ray), b.cross(c).dot(ray), c.cross(a).dot(ray));
            let share = a.dot(b.cross(c)) / sides.element_sum();
            let is_through = (sides.min_element() >= 0.0 || sides.max_element() <= 0.0) && (0.0..=1.0).contains(&share);
            is_through.then_some((share, sides.element_sum() > 0.0))
        })
    }
}

/// Axes at right angles whose Z is along the `normal`, and whose X is as near to an `edge` as that allows.
pub fn frame(edge: DVec3, normal: DVec3) -> DMat3 {
    let normal = normal.normalize_or(DVec3::Y);
    let along = edge.reject_from_normalized(normal).normalize_or(normal.any_orthonormal_vector());
    DMat3::from_cols(along, normal.cross(along), normal)
}
