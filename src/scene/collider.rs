//! The `[[collider]]` table.

use glam::DVec3;
use serde::Deserialize;

use super::Mesh;

/// A solid shape that cloth meets. Cloth does not push it back.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(try_from = "ColliderTable")]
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
    /// Constant, in m/s.
    pub velocity: DVec3,
    /// Constant, about the world's axes, in rad/s.
    pub angular_velocity: DVec3,
    /// Coulomb's coefficient against cloth.
    pub friction: f64,
    /// The share of its approach speed with which cloth bounces, from 0 to 1.
    pub restitution: f64,
    /// Whether it meets only the particles, however sharp it is. That is quicker, but a thin part
    /// may slip between them.
    pub smooth: bool,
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
        }
    }

    /// A sphere of `radius` (m) at the origin.
    pub fn sphere(radius: f64) -> Self {
        Self::new(Shape::Sphere { radius })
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
}

#[derive(Clone, Copy)]
enum ShapeName {
    Sphere,
    Plane,
    Capsule,
    Box,
    Mesh,
}

super::named!(ShapeName, "shape", {
    Sphere = "sphere",
    Plane = "plane",
    Capsule = "capsule",
    Box = "box",
    Mesh = "mesh",
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[collider]] table")]
struct ColliderTable {
    name: Option<String>,
    shape: ShapeName,
    radius: Option<f64>,
    length: Option<f64>,
    size: Option<DVec3>,
    mesh: Option<Mesh>,
    #[serde(default)]
    position: DVec3,
    #[serde(default)]
    rotation: DVec3,
    #[serde(default)]
    velocity: DVec3,
    #[serde(default)]
    angular_velocity: DVec3,
    friction: Option<f64>,
    restitution: Option<f64>,
    #[serde(default)]
    smooth: bool,
}

impl TryFrom<ColliderTable> for Collider {
    type Error = &'static str;

    fn try_from(table: ColliderTable) -> Result<Self, Self::Error> {
        let shape = match (table.shape, table.radius, table.length, table.size) {
            (ShapeName::Sphere, Some(radius), None, None) => Shape::Sphere { radius },
            (ShapeName::Plane, None, None, None) => Shape::Plane,
            (ShapeName::Capsule, Some(radius), Some(length), None) => Shape::Capsule { radius, length },
            (ShapeName::Box, None, None, Some(size)) => Shape::Box { size },
            (ShapeName::Mesh, None, None, None) => Shape::Mesh,
            (ShapeName::Mesh, ..) => {
                Err("a mesh takes a `scale` in its own table, and no `radius`, `length` or `size`")?
            }
            (ShapeName::Sphere, ..) => Err("give a sphere a `radius`, and no `length` or `size`")?,
            (ShapeName::Plane, ..) => Err("a plane is endless; remove `radius`, `length` and `size`")?,
            (ShapeName::Capsule, ..) => Err("give a capsule a `radius` and a `length`, and no `size`")?,
            (ShapeName::Box, ..) => Err("give a box a `size` [x, y, z], and no `radius` or `length`")?,
        };
        let defaults = Self::new(shape);
        Ok(Self {
            name: table.name,
            shape,
            mesh: table.mesh,
            position: table.position,
            rotation: table.rotation,
            velocity: table.velocity,
            angular_velocity: table.angular_velocity,
            friction: table.friction.unwrap_or(defaults.friction),
            restitution: table.restitution.unwrap_or(defaults.restitution),
            smooth: table.smooth,
        })
    }
}
