//! The cloths that collide with each other, as one set of vertices and triangles.

use glam::{DVec3, Vec3};

use super::{ClothModel, Model};
use crate::physics::collider::SLOP_SHARE;
use crate::physics::pair::THINNEST_SHARE;

/// Even cloth of no thickness keeps this many grains off itself.
const THINNEST_GRAINS: f64 = 100.0;
/// Cloth that is thicker than this many spacings has hundreds of pairs for each vertex.
const COSTLY_SPACINGS: f64 = 3.0;
/// Frames are in f32, whose step should stay under this share of the thickness.
const ROUNDED_SHARE: f64 = 0.2;

/// What is the same for all members of one cloth. Lengths are in m.
pub struct Layer {
    pub cloth: usize,
    /// Its first member. The others follow in the order of its vertices.
    pub first: u32,
    pub thickness: f64,
    pub friction: f64,
    /// See [`ClothModel::spacing`].
    pub spacing: f64,
    /// Parts that are closer than this cannot tell which side they are on.
    pub grain: f64,
    /// Of a typical vertex, in kg.
    pub mass: f64,
}

/// Each vertex and each edge is owned by one of its faces, so that no pair is found twice.
#[derive(Clone, Copy)]
pub struct Face {
    pub corners: [u32; 3],
    /// A bit for each corner, and then one for the edge that starts at each.
    pub owned: u32,
    pub layer: u32,
}

#[derive(Clone, Copy)]
pub struct Member {
    /// Where it is in the shape at rest, in m.
    pub rest: Vec3,
    pub layer: u32,
    /// In 1/kg. It is zero for a pin, and for a vertex that is not stepped.
    pub mobility: f64,
}

pub struct Members {
    /// The finest first. A face lists only later ones, so a coarse one need not list thousands.
    pub layers: Vec<Layer>,
    pub members: Vec<Member>,
    /// Every aligned run of a power of two is compact, so they are the leaves of a tree with no pointers.
    pub faces: Vec<Face>,
    /// The search moves along with this member, so that a fast flight costs nothing.
    pub middle: u32,
}

impl Members {
    /// The model must have a cloth that collides with itself.
    pub fn new(model: &Model) -> Self {
        let mut all = Self { layers: Vec::new(), members: Vec::new(), faces: Vec::new(), middle: 0 };
        let colliding = model.cloths().iter().enumerate().filter(|(_, cloth)| cloth.self_collision);
        let mut colliding: Vec<_> = colliding.map(|(index, cloth)| (cloth.spacing(), index, cloth)).collect();
        colliding.sort_by(|first, second| first.0.total_cmp(&second.0));
        for (_, index, cloth) in colliding {
            all.add(model, index, cloth);
        }
        let first = &model.cloths()[all.layers[0].cloth];
        all.middle = first.local(first.middle_vertex()) as u32;
        all.share_out();
        all
    }

    fn add(&mut self, model: &Model, index: usize, cloth: &ClothModel) {
        let (first, first_face) = (self.members.len() as u32, self.faces.len());
        let spacing = cloth.spacing();
        self.members.extend(cloth.vertices().map(|vertex| {
            let (mass, is_pinned) = (cloth.vertex_mass(vertex), cloth.pins().binary_search(&vertex).is_ok());
            let mobility = if is_pinned || mass == 0.0 { 0.0 } else { 1.0 / mass };
            Member { rest: cloth.rest_position(vertex).as_vec3(), layer: self.layers.len() as u32, mobility }
        }));
        self.layers.push(Layer {
            cloth: index,
            first,
            thickness: cloth.kept_thickness(),
            friction: model.scene().cloths[index].material.friction,
            spacing,
            grain: cloth.grain(),
            mass: cloth.density * spacing * spacing,
        });
        let layer = self.layers.len() as u32 - 1;
        let member = |vertex| first + cloth.local(cloth.stand_in(vertex)) as u32;
        self.faces.extend(cloth.triangles().map(|corners| Face { corners: corners.map(member), owned: 0, layer }));
        sort(&mut self.faces[first_face..], first_face, &self.members);
    }

    fn share_out(&mut self) {
        let mut claims = Vec::with_capacity(6 * self.faces.len());
        for (index, Face { corners, .. }) in (0_u32..).zip(&self.faces) {
            for (bit, &corner) in (0_u8..).zip(corners) {
                let next = corners[(usize::from(bit) + 1) % 3];
                claims.extend([([corner; 2], index, bit), ([corner.min(next), corner.max(next)], index, bit + 3)]);
            }
        }
        claims.sort_unstable();
        claims.dedup_by_key(|claim| claim.0);
        claims.into_iter().for_each(|(_, face, bit)| self.faces[face as usize].owned |= 1 << bit);
    }

    pub fn layer(&self, member: u32) -> &Layer {
        &self.layers[self.members[member as usize].layer as usize]
    }

    /// Counted over all cloths.
    pub fn vertex(&self, model: &Model, member: u32) -> u32 {
        let layer = self.layer(member);
        model.cloths()[layer.cloth].vertices().start + member - layer.first
    }
}

/// Halves `faces`, which start at index `first`, at the roundest index and across their longest side.
fn sort(faces: &mut [Face], first: usize, members: &[Member]) {
    if faces.len() < 2 {
        return;
    }
    let centre = |face: &Face| face.corners.iter().map(|&corner| members[corner as usize].rest).sum::<Vec3>();
    let [low, high] = super::tree::bounds(faces.iter().map(centre));
    let (axis, last) = ((high - low).max_position(), first + faces.len() - 1);
    let bit = (first ^ last).ilog2();
    let count = (last >> bit << bit) - first;
    faces.select_nth_unstable_by(count, |a, b| {
        centre(a)[axis].total_cmp(&centre(b)[axis]).then(a.corners.cmp(&b.corners))
    });
    let (before, after) = faces.split_at_mut(count);
    sort(before, first, members);
    sort(after, first + count, members);
}

impl ClothModel {
    /// How far a typical vertex is from the edges across its triangles, in m.
    pub(crate) fn spacing(&self) -> f64 {
        2.0 * self.area() / self.triangle_count() as f64 / self.coarseness()
    }

    fn grain(&self) -> f64 {
        SLOP_SHARE * self.extent()
    }

    /// How far it rests off itself under self-collision, in m: its thickness, unless that is too thin to keep.
    pub fn kept_thickness(&self) -> f64 {
        (2.0 * self.margin).max(THINNEST_SHARE * self.spacing()).max(THINNEST_GRAINS * self.grain())
    }

    /// Of a cloth that collides with itself.
    pub(super) fn collision_warnings(&self) -> impl Iterator<Item = String> {
        let (name, thickness) = (self.name(), self.kept_thickness());
        let (cells, distance) = (thickness / self.spacing(), self.initial_position(self.middle_vertex()).length());
        let is_rounded = distance * f64::from(f32::EPSILON) > ROUNDED_SHARE * thickness;
        let warnings = [
            (cells > COSTLY_SPACINGS).then(|| {
                format!("{name} is {cells:.0} times as thick as its rows are apart, which makes self-collision very slow; use fewer particles")
            }),
            is_rounded.then(|| {
                format!("{name} is {distance:.0} m from the origin, where rounding its frames to f32 can make layers cross; move the scene")
            }),
        ];
        warnings.into_iter().flatten()
    }

    /// In its own axes, in m.
    pub(crate) fn rest_position(&self, vertex: u32) -> DVec3 {
        match &self.mesh {
            Some(mesh) => mesh.positions[self.local(vertex)] - mesh.bounds[0],
            None => (self.uv(vertex) * glam::DVec2::from(self.size)).extend(0.0),
        }
    }
}
