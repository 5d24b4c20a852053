//! A collider and its shapes.

use glam::DVec3;
use serde::Deserialize;

use super::collider_table::ColliderTable;
use super::write::is_default;
use super::{Gripper, Groups, Mesh};

/// A solid shape that cloth meets. Cloth pushes it back only if it has a [`mass`](Self::mass).
#[derive(Clone, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "ColliderTable", into = "ColliderTable")]
#[non_exhaustive]
pub struct Collider {
    /// Shown in reports. The default is `collider0`, `collider1` and so on.
    pub name: Option<String>,
    /// The shape and its dimensions.
    pub shape: Shape,
    /// The triangles of a [`Shape::Mesh`].
    pub mesh: Option<Mesh>,
    /// Of the shape's centre or the mesh's origin at time 0, in m.
    pub position: DVec3,
    /// About the world's X, then Y, then Z axis, in degrees.
    pub rotation: DVec3,
    /// In m/s. It is constant, unless the collider has a mass.
    pub velocity: DVec3,
    /// Likewise, about the world's axes, in rad/s.
    pub angular_velocity: DVec3,
    /// Coulomb's coefficient against cloth. Two colliders meet with the geometric mean of theirs.
    pub friction: f64,
    /// The share of the approach speed that a bounce gives back, from 0 to 1. Two colliders meet with
    /// the larger of theirs. Cloth does not bounce off one that has a mass.
    pub restitution: f64,
    /// Whether it meets only the particles, however sharp it is. That is quicker, but a thin part
    /// may slip between them.
    pub smooth: bool,
    /// It meets only the cloths that share one with it. Rigid bodies meet all colliders.
    pub collision_groups: Groups,
    /// In kg. It makes a sphere, a capsule or a box a rigid body of even density.
    pub mass: Option<f64>,
    /// The torque against a round body's rolling and spinning, over its radius and the force that
    /// presses it on another collider. Two colliders meet with the larger of theirs.
    pub rolling_resistance: f64,
    /// Its path, in place of velocities or a mass.
    pub keys: Vec<Key>,
    /// Whether the keys start over after the last, which must be placed like the first.
    pub looping: bool,
    /// The fingers that it carries, if it is the hand of a gripper.
    pub gripper: Option<Gripper>,
    /// In pictures: red, green and blue in sRGB, from 0 to 1.
    pub color: Option<[f32; 3]>,
}

/// The shape of a collider, in its own axes. Lengths are in m.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Shape {
    /// A ball.
    Sphere {
        /// Its radius.
        radius: f64,
    },
    /// Everything below the XZ plane.
    Plane,
    /// A rod along Y with round ends.
    Capsule {
        /// The radius of the rod and its caps.
        radius: f64,
        /// The distance between the centres of the caps.
        length: f64,
    },
    /// A cuboid.
    Box {
        /// The full extent along each axis.
        size: DVec3,
    },
    /// The triangles of [`Collider::mesh`](Collider#structfield.mesh), from both sides. It has no inside.
    Mesh,
}

impl Shape {
    /// The name in scene files.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Sphere { .. } => "sphere",
            Self::Plane => "plane",
            Self::Capsule { .. } => "capsule",
            Self::Box { .. } => "box",
            Self::Mesh => "mesh",
        }
    }

    /// The half extents of a box and a radius around it, which together give any finite shape but a mesh.
    pub(crate) fn core_and_radius(&self) -> (DVec3, f64) {
        match *self {
            Self::Sphere { radius } => (DVec3::ZERO, radius),
            Self::Plane | Self::Mesh => (DVec3::ZERO, 0.0),
            Self::Capsule { radius, length } => (DVec3::Y * length / 2.0, radius),
            Self::Box { size } => (size / 2.0, 0.0),
        }
    }

    /// A capsule without length is one too.
    pub(crate) fn is_ball(&self) -> bool {
        let (core, radius) = self.core_and_radius();
        radius > 0.0 && core == DVec3::ZERO
    }

    /// How far such a shape reaches from its centre, in m.
    pub(crate) fn size(&self) -> f64 {
        let (core, radius) = self.core_and_radius();
        core.length() + radius
    }
}

impl Collider {
    /// A still collider at the origin, with friction 0.5 and no bounce.
    pub fn new(shape: Shape) -> Self {
        Self {
            name: None,
            shape,
            mesh: None,
            position: DVec3::ZERO,
            rotation: DVec3::ZERO,
            velocity: DVec3::ZERO,
            angular_velocity: DVec3::ZERO,
            friction: 0.5,
            restitution: 0.0,
            smooth: false,
            collision_groups: Groups::default(),
            mass: None,
            rolling_resistance: 0.0,
            keys: Vec::new(),
            looping: false,
            gripper: None,
            color: None,
        }
    }

    /// A sphere of `radius` (m) at the origin.
    pub fn sphere(radius: f64) -> Self {
        Self::new(Shape::Sphere { radius })
    }

    /// A rod along Y, of `radius` and with `length` between the centres of its caps (m), at the origin.
    pub fn capsule(radius: f64, length: f64) -> Self {
        Self::new(Shape::Capsule { radius, length })
    }

    /// A box of the full `size` (m) at the origin.
    pub fn cuboid(size: impl Into<DVec3>) -> Self {
        Self::new(Shape::Box { size: size.into() })
    }

    /// A level floor through the origin.
    pub fn plane() -> Self {
        Self::new(Shape::Plane)
    }

    /// The surface of `mesh`, at the origin.
    pub fn mesh(mesh: Mesh) -> Self {
        Self { mesh: Some(mesh), ..Self::new(Shape::Mesh) }
    }

    /// Sets the position, in m.
    pub fn at(mut self, position: impl Into<DVec3>) -> Self {
        self.position = position.into();
        self
    }

    /// Sets the rotation, in degrees.
    pub fn rotated(mut self, degrees: impl Into<DVec3>) -> Self {
        self.rotation = degrees.into();
        self
    }

    /// Sets the coefficient of friction.
    pub fn with_friction(mut self, friction: f64) -> Self {
        self.friction = friction;
        self
    }

    /// Sets the name, by which pins are attached to it.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Makes it a rigid body of `mass` (kg).
    pub fn with_mass(mut self, mass: f64) -> Self {
        self.mass = Some(mass);
        self
    }

    /// Sets the velocity, in m/s.
    pub fn moving(mut self, velocity: impl Into<DVec3>) -> Self {
        self.velocity = velocity.into();
        self
    }

    /// Sets the angular velocity, in rad/s.
    pub fn spinning(mut self, angular_velocity: impl Into<DVec3>) -> Self {
        self.angular_velocity = angular_velocity.into();
        self
    }

    /// Sets the keys.
    pub fn following(mut self, keys: impl IntoIterator<Item = Key>) -> Self {
        self.keys = keys.into_iter().collect();
        self
    }
}

/// Where a collider is at one time. Before its first key and after its last, it stands still.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a [[collider.key]] table")]
#[non_exhaustive]
pub struct Key {
    /// In s. Each key is later than the one before.
    pub time: f64,
    /// In world coordinates, in m. The default is the collider's own.
    #[cfg_attr(test, schemars(with = "Option<[f64; 3]>"))]
    pub position: Option<DVec3>,
    /// About the world's X, then Y, then Z axis, in degrees. The default is the collider's own.
    /// The angles themselves are interpolated, so 720 is two turns.
    #[cfg_attr(test, schemars(with = "Option<[f64; 3]>"))]
    pub rotation: Option<DVec3>,
    /// Whether the collider slows to rest at this key, and starts from rest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ease: bool,
}

impl Key {
    /// The collider's own placement at `time` (s).
    pub fn new(time: f64) -> Self {
        Self { time, position: None, rotation: None, ease: false }
    }

    /// Sets the position, in m.
    pub fn at(mut self, position: impl Into<DVec3>) -> Self {
        self.position = Some(position.into());
        self
    }

    /// Sets the rotation, in degrees.
    pub fn rotated(mut self, degrees: impl Into<DVec3>) -> Self {
        self.rotation = Some(degrees.into());
        self
    }

    /// Turns easing on.
    pub fn eased(mut self) -> Self {
        self.ease = true;
        self
    }
}
