//! The constants that WGSL gets from Rust, so that each is written once.

use super::collision::Mode;
use super::collision::buffers::TALLIES;
use super::edit::EditKind;
use super::features::Features;
use super::kernel::LINEAR_WORKGROUP;
use super::layout::{MAX_NEARBY, SHAPE_BOX, SHAPE_MESH, SHAPE_PLANE};
use super::movers;
use crate::physics::integrate::Timing;
use crate::physics::{
    air, body, bump, collider, contact, descent, facet, footing, freedom, grip, guard, hold, implicit, lease, ledge,
    load, pace, pair, passage, press, real, tangle,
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
        ("YIELDED_MARGIN", guard::YIELDED_MARGIN),
    ];
    let counts = [
        ("MAX_PROBES", contact::MAX_PROBES),
        ("MAX_LEDGES", footing::MAX_LEDGES as u32),
        ("MAX_MENDS", footing::MAX_MENDS),
        ("MAX_ROUNDS", contact::MAX_ROUNDS),
        ("LINEARISATIONS", implicit::LINEARISATIONS),
        ("FIRST_HISTORY_PLANE", super::recipe::HISTORY_PLANES.start),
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
        ("EDIT_ORIGIN", EditKind::Origin as u32),
        ("EDIT_TELEPORT", EditKind::Teleport as u32),
    ];
    declare("f32", &floats) + &declare("u32", &counts)
}

pub fn collision_constants() -> String {
    let floats = [
        ("REST_SHARE", pair::REST_SHARE),
        ("SQUEEZED_SHARE", guard::SQUEEZED_SHARE),
        ("MENDED_SHARE", guard::MENDED_SHARE),
        ("LAST_SHARE", guard::LAST_SHARE),
        ("LAST_SHRINKING", guard::LAST_SHRINKING),
        ("MAX_LEVER", guard::MAX_LEVER),
        ("NEAR_THICKNESSES", press::NEAR_THICKNESSES),
        ("STILL_SHARE", press::STILL_SHARE),
        ("RECOVERY_RATE", press::RECOVERY_RATE),
        ("THINNEST_SHARE", pair::THINNEST_SHARE),
        ("FACING_COSINE", pair::FACING_COSINE),
        ("MAX_RECOVERY_SPEED", press::MAX_RECOVERY_SPEED),
        ("HOLD_STIFFNESS", press::HOLD_STIFFNESS),
        ("HOLD_UPTAKE", press::HOLD_UPTAKE),
        ("HOLD_GAIN", press::HOLD_GAIN),
        ("LIGHT_SQUEEZE", press::LIGHT_SQUEEZE),
        ("HEAVY_SQUEEZE", press::HEAVY_SQUEEZE),
        ("CRUSHING_SQUEEZE", press::CRUSHING_SQUEEZE),
        ("TENSION", tangle::TENSION),
        ("SHALLOW_ANGLE", tangle::SHALLOW_ANGLE),
        ("MIN_MARGIN", lease::MIN_MARGIN),
        ("MAX_MARGIN", lease::MAX_MARGIN),
        ("CROWDING", lease::CROWDING),
        ("MIN_MARGIN_CHANGE", lease::MIN_MARGIN_CHANGE),
        ("MAX_MARGIN_CHANGE", lease::MAX_MARGIN_CHANGE),
        ("STRAY_SHARE", lease::STRAY_SHARE),
        ("TETHER_SHARE", lease::TETHER_SHARE),
        ("MAX_SWEEP", lease::MAX_SWEEP),
    ];
    let counts = [
        ("MAX_ADVANCES", guard::MAX_ADVANCES),
        ("MAX_HORIZON", lease::MAX_HORIZON),
        ("MAX_NEIGHBOURS", lease::MAX_NEIGHBOURS),
        ("TALLIES", TALLIES),
    ];
    let modes: Vec<_> = Mode::NAMES.into_iter().zip(0_u32..).collect();
    declare("f32", &floats) + &declare("u32", &counts) + &declare("u32", &modes)
}

pub fn body_constants() -> String {
    let floats = [
        ("BODY_QUANTUM", movers::bodies::BODY_QUANTUM),
        ("MAX_TURN", body::MAX_TURN),
        ("MAX_LIFT_SPEED", body::MAX_LIFT_SPEED),
        ("GRIP_TOLERANCE", grip::GRIP_TOLERANCE),
        ("MAX_OVERSHOOT", grip::MAX_OVERSHOOT),
        ("LISTED_SHARE", grip::LISTED_SHARE),
        ("BUMP_TOLERANCE", bump::BUMP_TOLERANCE),
        ("BUMP_SLOP_SHARE", bump::BUMP_SLOP_SHARE),
        ("OPENING_SHARE", bump::OPENING_SHARE),
    ];
    let counts = [
        ("MAX_BODIES", crate::limits::MAX_BODIES),
        ("TEAM", movers::TEAM),
        ("SQUAD", movers::SQUAD),
        ("MAX_TURNS", body::MAX_TURNS),
        ("MAX_GRIP_ROUNDS", grip::MAX_GRIP_ROUNDS),
        ("MAX_BUMPS", bump::MAX_BUMPS as u32),
        ("MAX_BUMP_ROUNDS", bump::MAX_BUMP_ROUNDS),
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
        ("HAS_TRACKS", features.tracks),
        ("HAS_SKINS", features.skins),
        ("IS_ADAPTIVE", features.integrator == Integrator::Adaptive),
    ];
    let timing = Timing::of(features.integrator);
    let shares = timing.map_or([0.0, 1.0], |timing| [timing.lead, timing.lag]);
    declare("bool", &switches) + &declare("f32", &[("LEAD_SHARE", shares[0]), ("LAG_SHARE", shares[1])])
}
