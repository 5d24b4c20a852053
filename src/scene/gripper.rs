//! The `gripper` table of a collider.

use serde::{Deserialize, Serialize};

/// Makes a collider the hand of a parallel gripper. Its fingers go with it, and slide along the line between their centres.
///
/// They start fully open, close evenly about their middle, and hold by friction alone.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as { fingers = [\"left\", \"right\"], force = 5 }")]
#[non_exhaustive]
pub struct Gripper {
    /// The names of two colliders of equal mass.
    pub fingers: [String; 2],
    /// The most that each finger presses with, in N.
    pub force: f64,
    /// The most by which the gap changes, in m/s.
    #[serde(default = "default_speed")]
    pub speed: f64,
    /// The fingers close from the first frame that is not before this time, in s.
    pub close: Option<f64>,
    /// They open again likewise.
    pub open: Option<f64>,
}

fn default_speed() -> f64 {
    0.1
}

impl Gripper {
    /// Of the colliders with those names, which press with at most `force` (N).
    pub fn new(fingers: [&str; 2], force: f64) -> Self {
        Self { fingers: fingers.map(str::to_owned), force, speed: default_speed(), close: None, open: None }
    }
}
