//! Pins whose places the scene gives: those that follow a skin, leave some play, or hold softly.

use glam::{DAffine3, DMat3, DVec3};

use super::{Carrier, ClothModel, ColliderSet, Model, Pose};
use crate::geometry::{FaceTree, frame};
use crate::physics::collider::{Obstacle, nearest_surface};
use crate::physics::motion::ColliderState;
use crate::scene::{Pin, Quantity, Scene};

/// In rad/s: that of a lone vertex on a pin of weight one half. Its square grows as weight / (1 − weight).
const HALF_WEIGHT_FREQUENCY: f64 = 30.0;

/// Keeps one vertex near a place. Lengths are in m.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tether {
    pub vertex: u32,
    pub carrier: Option<Carrier>,
    /// On a skin: the corners of a face, with their weights.
    face: Option<([u32; 3], DVec3)>,
    /// The place, and the direction away from the skin, in the axes of that face, or else of the carrier or the world.
    offset: DVec3,
    outward: DVec3,
    pub max_distance: f64,
    /// It is infinite if there is none.
    pub backstop: f64,
    /// Beyond its distance, in N/m. It is infinite at full weight.
    pub stiffness: f64,
    /// Whether it starts after time 0. It then has to draw its vertex in, which a pin would do within one frame.
    is_late: bool,
}

/// From the axes of a `face` of a skin, or else of a joint, to the collider's.
fn axes(face: Option<([DVec3; 3], DVec3)>, joint: Option<DAffine3>) -> DAffine3 {
    let of_face = face.map(|([a, b, c], weights)| {
        DAffine3::from_mat3_translation(frame(b - a, (b - a).cross(c - a)), DMat3::from_cols(a, b, c) * weights)
    });
    of_face.or(joint).unwrap_or_default()
}

/// For each of the `selected` vertices of a pin. A worn cloth is measured on its wearer's bind pose, and any other at time 0.
pub(super) fn find(
    scene: &Scene,
    colliders: &ColliderSet,
    cloth: &ClothModel,
    (pin, carrier): (&Pin, Option<Carrier>),
    selected: &[u32],
) -> Vec<Tether> {
    let index = carrier.map(|carrier| carrier.collider);
    let is_worn = index.is_some() && index == cloth.wearer;
    let [state, wearer] = [index, cloth.wearer].map(|index| index.map(|index| colliders.initial_state(scene, index)));
    let solid = index.and_then(|index| colliders.solids[index].as_deref());
    let skin = solid.and_then(|solid| solid.skin.as_ref());
    let pose = if is_worn {
        skin.map(super::Skin::bind_pose)
    } else {
        index.and_then(|index| colliders.pose(scene, index, 0.0))
    };
    let joint = carrier.and_then(|carrier| Some(pose.as_ref()?.joints[carrier.joint?]));
    let tree = solid
        .filter(|_| pin.skin)
        .map(|solid| solid.surface(pose.as_deref()))
        .map(|(positions, faces)| FaceTree::new(&positions, faces));
    let unplaced = ColliderState::still(Default::default());
    let primitive = index
        .filter(|_| pin.skin && solid.is_none())
        .map(|index| Obstacle::<f64>::bare(&scene.colliders[index], &unplaced));
    let tether = |&selected: &u32| {
        let vertex = cloth.stand_in(selected);
        let bound = cloth.bound_position(vertex);
        let position = wearer.map_or(bound, |wearer| wearer.position + wearer.orientation * bound);
        let own = state.map_or(position, |state| state.orientation.inverse() * (position - state.position));
        let foot = tree.as_ref().and_then(|tree| Some((tree, tree.nearest(own, f64::INFINITY, |_| true)?)));
        let outward = match (foot, &primitive) {
            (Some((tree, foot)), _) => {
                (own - foot.point).normalize_or(axes(Some((tree.corners(foot.face), foot.weights)), None).z_axis)
            }
            (_, Some(primitive)) => nearest_surface::<f64>(primitive, own.into()).normal.into(),
            _ => DVec3::Y,
        };
        let foot = foot.filter(|_| skin.is_some());
        // A joint that is scaled to nothing takes every point to its origin.
        let back = Some(axes(foot.map(|(tree, foot)| (tree.corners(foot.face), foot.weights)), joint).inverse())
            .filter(DAffine3::is_finite);
        Tether {
            vertex,
            carrier,
            face: foot.map(|(tree, foot)| (tree.faces[foot.face], foot.weights)),
            offset: back.unwrap_or(DAffine3::ZERO).transform_point3(own),
            outward: back.unwrap_or_default().transform_vector3(outward),
            max_distance: pin.max_distance * cloth.maps.factor(Quantity::MaxDistance, cloth.local(selected)),
            is_late: pin.start > 0.0,
            backstop: pin.backstop.unwrap_or(f64::INFINITY),
            stiffness: match pin.weight {
                1.0 => f64::INFINITY,
                weight => cloth.vertex_mass(vertex) * HALF_WEIGHT_FREQUENCY.powi(2) * weight / (1.0 - weight),
            },
        }
    };
    selected.iter().map(tether).collect()
}

impl Tether {
    pub(super) fn renumbered(self, vertex: u32, carrier: Option<Carrier>) -> Self {
        Self { vertex, carrier, ..self }
    }

    /// Whether it leaves its vertex no freedom.
    pub fn is_rigid(&self) -> bool {
        self.max_distance == 0.0 && self.stiffness == f64::INFINITY && !self.is_late
    }

    /// Its place and the direction away from the skin in the world, given the state and the pose of its carrier's collider.
    pub fn place<'a>(
        &self,
        model: &Model,
        collider: impl Fn(usize) -> (ColliderState, Option<&'a Pose>),
    ) -> [DVec3; 2] {
        let Some(carrier) = self.carrier else { return [self.offset, self.outward] };
        let (state, pose) = collider(carrier.collider);
        let vertices = model
            .skin(carrier.collider)
            .zip(pose)
            .filter(|_| self.face.is_some())
            .map(|(skin, pose)| pose.vertices(skin));
        let face = self.face.zip(vertices).map(|((corners, weights), vertices)| {
            (corners.map(|corner| vertices[corner as usize][0].truncate().as_dvec3()), weights)
        });
        let axes = axes(face, carrier.joint.zip(pose).map(|(joint, pose)| pose.joints[joint]));
        [
            state.position + state.orientation * axes.transform_point3(self.offset),
            state.orientation * axes.transform_vector3(self.outward),
        ]
    }
}
