//! The `[[collider.key]]` table.

use glam::DVec3;
use serde::Deserialize;

use super::write::is_default;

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
