//! A collider as a scene file writes it.

use glam::DVec3;
use serde::Deserialize;

use super::write::is_default;
use super::{Collider, Gripper, Groups, Key, Mesh, Shape};

#[derive(Clone, Copy, Debug)]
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

#[derive(Debug, Deserialize, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a [[collider]] table")]
pub struct ColliderTable {
    /// In reports, and for pins to attach to.
    name: Option<String>,
    /// A plane is solid below its own XZ plane.
    shape: ShapeName,
    /// Of a sphere or a capsule, in m.
    radius: Option<f64>,
    /// Of a capsule: between the centres of its caps, along its own Y, in m.
    length: Option<f64>,
    /// Of a box: its full extents, in m.
    #[cfg_attr(test, schemars(with = "Option<[f64; 3]>"))]
    size: Option<DVec3>,
    /// For the shape "mesh".
    mesh: Option<Mesh>,
    /// At time 0, in m.
    #[serde(default, skip_serializing_if = "is_default")]
    #[cfg_attr(test, schemars(with = "[f64; 3]"))]
    position: DVec3,
    /// About the world's X, then Y, then Z axis, in degrees.
    #[serde(default, skip_serializing_if = "is_default")]
    #[cfg_attr(test, schemars(with = "[f64; 3]"))]
    rotation: DVec3,
    /// In m/s. It is constant without a mass.
    #[serde(default, skip_serializing_if = "is_default")]
    #[cfg_attr(test, schemars(with = "[f64; 3]"))]
    velocity: DVec3,
    /// Likewise, about the world's axes, in rad/s.
    #[serde(default, skip_serializing_if = "is_default")]
    #[cfg_attr(test, schemars(with = "[f64; 3]"))]
    angular_velocity: DVec3,
    /// Coulomb's coefficient. The default is 0.5.
    friction: Option<f64>,
    /// The share of the approach speed that a bounce gives back. The default is 0.
    restitution: Option<f64>,
    /// Meet only the particles, however sharp it is.
    #[serde(default, skip_serializing_if = "is_default")]
    smooth: bool,
    /// It meets only the cloths that share one of these groups, from 0 to 31. The default is all.
    #[serde(default, skip_serializing_if = "is_default")]
    collision_groups: Groups,
    /// In kg. It makes a sphere, a capsule or a box a rigid body.
    mass: Option<f64>,
    /// The torque against a body's rolling, over its radius and the normal force.
    #[serde(default, skip_serializing_if = "is_default")]
    rolling_resistance: f64,
    /// Its path, in place of velocities or a mass.
    #[serde(default, skip_serializing_if = "is_default")]
    key: Vec<Key>,
    /// Start the keys over after the last.
    #[serde(default, skip_serializing_if = "is_default")]
    r#loop: bool,
    /// The fingers that it carries.
    gripper: Option<Gripper>,
    /// For pictures: sRGB from 0 to 1.
    color: Option<[f32; 3]>,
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
            collision_groups: table.collision_groups,
            mass: table.mass,
            rolling_resistance: table.rolling_resistance,
            keys: table.key,
            looping: table.r#loop,
            gripper: table.gripper,
            color: table.color,
        })
    }
}

impl From<Collider> for ColliderTable {
    fn from(collider: Collider) -> Self {
        let (shape, radius, length, size) = match collider.shape {
            Shape::Sphere { radius } => (ShapeName::Sphere, Some(radius), None, None),
            Shape::Plane => (ShapeName::Plane, None, None, None),
            Shape::Capsule { radius, length } => (ShapeName::Capsule, Some(radius), Some(length), None),
            Shape::Box { size } => (ShapeName::Box, None, None, Some(size)),
            Shape::Mesh => (ShapeName::Mesh, None, None, None),
        };
        let Collider {
            name,
            shape: _,
            mesh,
            position,
            rotation,
            velocity,
            angular_velocity,
            friction,
            restitution,
            smooth,
            collision_groups,
            mass,
            rolling_resistance,
            keys,
            looping,
            gripper,
            color,
        } = collider;
        Self {
            name,
            shape,
            radius,
            length,
            size,
            mesh,
            position,
            rotation,
            velocity,
            angular_velocity,
            friction: Some(friction),
            restitution: Some(restitution).filter(|restitution| !is_default(restitution)),
            smooth,
            collision_groups,
            mass,
            rolling_resistance,
            key: keys,
            r#loop: looping,
            gripper,
            color,
        }
    }
}
