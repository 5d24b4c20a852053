//! The constants that WGSL gets from Rust, so that each is written once.

use super::edit::EditKind;
use super::features::Features;
use super::kernel::LINEAR_WORKGROUP;
use super::layout::{MAX_NEARBY, SHAPE_BOX, SHAPE_MESH, SHAPE_PLANE};
use crate::physics::integrate::Timing;
use crate::physics::{
    air, collider, contact, descent, facet, footing, freedom, hold, implicit, ledge, load, pace, passage, real,
};
use crate::scene::Integrator;

/// A tile lists the ridges that edges of up to this many times their length at rest can reach.
const SPOKE_REACH: f64 = 1.5;

pub fn declare<T: std::fmt::Debug>(kind: &str, constants: &[(&str, T)]) -> String {
    let declaration = |(name, value): &(&str, T)| format!("const {name}: {kind} = {value:?};\n");
    constants.iter().map(declaration).collect()
}

pub fn constants() -> String {
    let floats = [
        ("TINY", real::TINY),
        ("PRESSURE_COEFFICIENT", air::PRESSURE_COEFFICIENT),
        ("SKIN_COEFFICIENT", air::SKIN_COEFFICIENT),
        ("GRAB_RATE", load::GRAB_RATE),
        ("SLOP_SHARE", collider::SLOP_SHARE),
        ("MESH_CLEARANCE", collider::MESH_CLEARANCE),
        ("SEARCH_MARGINS", facet::SEARCH_MARGINS),
        ("LAST_CLEARANCE", facet::LAST_CLEARANCE),
        ("OVERHANG", facet::OVERHANG),
        ("AXIS_NUDGE", collider::AXIS_NUDGE),
        ("STRIDE_SHARE", collider::STRIDE_SHARE),
        ("DEFLECTION_SHARE", contact::DEFLECTION_SHARE),
        ("PINCH_SHARE", contact::PINCH_SHARE),
        ("BOUNCE_SPEED", contact::BOUNCE_SPEED),
        ("MAX_SAMPLED_LOSS", air::MAX_SAMPLED_LOSS),
        ("GRAB_SLIP", load::GRAB_SLIP),
        ("MAX_GRAB_DRAG", load::MAX_GRAB_DRAG),
        ("PACE_SAFETY", pace::PACE_SAFETY),
        ("MAX_PACE_CHANGE", pace::MAX_PACE_CHANGE),
        ("PACE_SLACK", pace::PACE_SLACK),
        ("MIN_REDUCTION", descent::MIN_REDUCTION),
        ("PIVOT_SHARE", freedom::PIVOT_SHARE),
        ("MIN_OPENING", hold::MIN_OPENING),
        ("REVERSAL", hold::REVERSAL),
        ("GRAZING", hold::GRAZING),
        ("MIN_SLIP", hold::MIN_SLIP),
        ("MIN_WEDGE", footing::MIN_WEDGE),
        ("SAFE_SHARE", passage::SAFE_SHARE),
        ("SLACK_SHARE", passage::SLACK_SHARE),
        ("FAINT_WEIGHT", passage::FAINT_WEIGHT),
        ("MAX_GAIN", footing::MAX_GAIN),
        ("RESTING_SHARE", passage::RESTING_SHARE),
        ("DEPTH_SHARE", passage::DEPTH_SHARE),
        ("SPOKE_REACH", SPOKE_REACH),
        ("STRIDES", ledge::STRIDES),
        ("LIKE_COSINE", ledge::LIKE_COSINE),
        ("MAX_LEVERAGE", ledge::MAX_LEVERAGE),
        ("PARTICLE_WEIGHT", passage::PARTICLE_WEIGHT),
        ("HELD_WEIGHT", ledge::HELD_WEIGHT),
        ("NEARNESS_SHARE", ledge::NEARNESS_SHARE),
    ];
    let counts = [
        ("MAX_PROBES", contact::MAX_PROBES),
        ("MAX_LEDGES", footing::MAX_LEDGES as u32),
        ("MAX_MENDS", footing::MAX_MENDS),
        ("MAX_ROUNDS", contact::MAX_ROUNDS),
        ("LINEARISATIONS", implicit::LINEARISATIONS),
        ("TRIANGLE_VECTORS", super::triangles::TRIANGLE_VECTORS),
        ("MAX_NEARBY", MAX_NEARBY as u32),
        ("LINEAR_WORKGROUP", LINEAR_WORKGROUP),
        ("SHAPE_PLANE", SHAPE_PLANE),
        ("SHAPE_MESH", SHAPE_MESH),
        ("SHAPE_BOX", SHAPE_BOX),
        ("EDIT_POSITIONS", EditKind::Positions as u32),
        ("EDIT_VELOCITIES", EditKind::Velocities as u32),
        ("EDIT_KICKS", EditKind::Kicks as u32),
        ("EDIT_LOADS", EditKind::Loads as u32),
    ];
    declare("f32", &floats) + &declare("u32", &counts)
}

pub fn switches(features: Features) -> String {
    let switches = [
        ("HAS_SKIP_STIFFNESS", features.skip_stiffness),
        ("HAS_MESHES", features.meshes),
        ("HAS_RIDGES", features.ridges),
        ("HAS_AIR", features.air),
        ("HAS_LOADS", features.loads),
        ("HAS_COLLIDERS", features.colliders),
        ("HAS_CAPSULES", features.capsules),
        ("HAS_BOXES", features.boxes),
        ("HAS_MOVING_COLLIDERS", features.moving_colliders),
        ("IS_ADAPTIVE", features.integrator == Integrator::Adaptive),
    ];
    let timing = Timing::of(features.integrator);
    let shares = timing.map_or([0.0, 1.0], |timing| [timing.lead, timing.lag]);
    declare("bool", &switches) + &declare("f32", &[("LEAD_SHARE", shares[0]), ("LAG_SHARE", shares[1])])
}
