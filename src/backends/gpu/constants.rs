//! The constants that WGSL gets from Rust, so that each is written once.

use super::bodies;
use super::edit::EditKind;
use super::kernel::LINEAR_WORKGROUP;
use super::layout::{MAX_NEARBY, SHAPE_BOX, SHAPE_PLANE};
use super::scheme::Features;
use crate::geometry::proximity;
use crate::physics::forces::{air, load};
use crate::physics::integrators::explicit::Timing;
use crate::physics::integrators::{active_set, conjugate_gradients, filter, implicit, step_control};
use crate::physics::rigid::{body, constraint, convex, facet, finger, manifold, polytope, primitive};
use crate::physics::{collider, contact};
use crate::pipeline::contact::{Class, broad_phase, continuous, intersection, narrow_phase, solver};
use crate::scene::Integrator;

pub fn declare<T: std::fmt::Debug>(kind: &str, constants: &[(&str, T)]) -> String {
    let declaration = |(name, value): &(&str, T)| format!("const {name}: {kind} = {value:?};\n");
    constants.iter().map(declaration).collect()
}

pub fn constants() -> String {
    let floats = [
        ("TINY", crate::math::TINY),
        ("MAX_EXTENTS", crate::pipeline::MAX_EXTENTS),
        ("PRESSURE_COEFFICIENT", air::PRESSURE_COEFFICIENT),
        ("SKIN_COEFFICIENT", air::SKIN_COEFFICIENT),
        ("DRAUGHT_SPEED", air::DRAUGHT_SPEED),
        ("VISCOUS_SPEED", air::VISCOUS_SPEED),
        ("GRAB_RATE", load::GRAB_RATE),
        ("SLOP_SHARE", collider::SLOP_SHARE),
        ("AXIS_NUDGE", collider::AXIS_NUDGE),
        ("IGNORED_MARGIN", collider::IGNORED_MARGIN),
        ("STRIDE_SHARE", collider::STRIDE_SHARE),
        ("DEFLECTION_SHARE", contact::DEFLECTION_SHARE),
        ("PINCH_SHARE", contact::PINCH_SHARE),
        ("BOUNCE_SPEED", contact::BOUNCE_SPEED),
        ("MAX_SAMPLED_LOSS", air::MAX_SAMPLED_LOSS),
        ("GRAB_SLIP", load::GRAB_SLIP),
        ("MAX_GRAB_DRAG", load::MAX_GRAB_DRAG),
        ("STEP_SAFETY", step_control::STEP_SAFETY),
        ("MAX_STEP_CHANGE", step_control::MAX_STEP_CHANGE),
        ("STEP_SLACK", step_control::STEP_SLACK),
        ("MIN_REDUCTION", conjugate_gradients::MIN_REDUCTION),
        ("PIVOT_SHARE", filter::PIVOT_SHARE),
        ("MIN_OPENING", active_set::MIN_OPENING),
        ("REVERSAL", active_set::REVERSAL),
        ("GRAZING", active_set::GRAZING),
        ("MIN_SLIP", active_set::MIN_SLIP),
    ];
    let counts = [
        ("MAX_PROBES", contact::MAX_PROBES),
        ("MAX_ROUNDS", contact::MAX_ROUNDS),
        ("LINEARISATIONS", implicit::LINEARISATIONS),
        ("FIRST_HISTORY_PLANE", super::scheme::HISTORY_PLANES.start),
        ("TRIANGLE_VECTORS", super::triangles::TRIANGLE_VECTORS),
        ("MAX_NEARBY", MAX_NEARBY as u32),
        ("LINEAR_WORKGROUP", LINEAR_WORKGROUP),
        ("SHAPE_PLANE", SHAPE_PLANE),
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

pub fn contact_constants(zone_workgroup: u32) -> String {
    let floats = [
        ("PARALLEL_SQUARE", proximity::PARALLEL_SQUARE),
        ("DEGENERATE_SQUARE", proximity::DEGENERATE_SQUARE),
        ("REST_SHARE", broad_phase::REST_SHARE),
        ("BODY_SAG", broad_phase::BODY_SAG),
        ("FACING_COSINE", broad_phase::FACING_COSINE),
        ("THINNEST_SHARE", crate::model::THINNEST_SHARE),
        ("PARTING_GAIN", continuous::PARTING_GAIN),
        ("RESTING_TUBE_SHARE", crate::pipeline::contact::nodes::RESTING_TUBE_SHARE),
        ("PATH_SHARE", crate::pipeline::contact::nodes::PATH_SHARE),
        ("MAX_RECOVERY_SHARE", narrow_phase::MAX_RECOVERY_SHARE),
        ("MAX_RETURN_SPEED", crate::pipeline::contact::tethers::MAX_RETURN_SPEED),
        ("ROCKING_FACTOR", narrow_phase::ROCKING_FACTOR),
        ("CORE_SHARE", continuous::CORE_SHARE),
        ("LIFTING_FACTOR", narrow_phase::LIFTING_FACTOR),
        ("SLACK_SHARE", narrow_phase::SLACK_SHARE),
        ("FALL_SLACK", narrow_phase::FALL_SLACK),
        ("MOVE_SLACK_SHARE", narrow_phase::MOVE_SLACK_SHARE),
        ("MAX_SLACK_SHARE", narrow_phase::MAX_SLACK_SHARE),
        ("OVERHANG_SHARE", narrow_phase::OVERHANG_SHARE),
        ("RECESS_SHARE", narrow_phase::RECESS_SHARE),
        ("APPROACH_SHARE", narrow_phase::APPROACH_SHARE),
        ("DEPTH_SHARE", narrow_phase::DEPTH_SHARE),
        ("RECOVERY_RATE", narrow_phase::RECOVERY_RATE),
        ("CLOTH_RECOVERY_RATE", narrow_phase::CLOTH_RECOVERY_RATE),
        ("THICK_MARGIN", narrow_phase::THICK_MARGIN),
        ("SQUEEZED_RECOVERY_RATE", narrow_phase::SQUEEZED_RECOVERY_RATE),
        ("MAX_RECOVERY_SPEED", narrow_phase::MAX_RECOVERY_SPEED),
        ("IMPACT_MASSES", narrow_phase::IMPACT_MASSES),
        ("BEARING_SHARE", narrow_phase::BEARING_SHARE),
        ("TIE_RECOVERY_SHARE", crate::pipeline::contact::TIE_RECOVERY_SHARE),
        ("MAX_LEVERAGE", solver::MAX_LEVERAGE),
        ("STEADY_COSINE", narrow_phase::STEADY_COSINE),
        ("PIVOT_PLAY", solver::PIVOT_PLAY),
        ("IMPULSE_UNITS", super::contact::IMPULSE_UNITS),
        ("IMPACT_CLEARANCE", constraint::IMPACT_CLEARANCE),
        ("LOADED_CLEARANCE", constraint::LOADED_CLEARANCE),
        ("CLEAR_SHARE", continuous::CLEAR_SHARE),
        ("LAST_SHARE", continuous::LAST_SHARE),
        ("SHRINKING", continuous::SHRINKING),
        ("TENSION", intersection::TENSION),
        ("SHALLOW_ANGLE", intersection::SHALLOW_ANGLE),
        ("VELOCITY_UNITS", super::contact::VELOCITY_UNITS),
        ("ZONE_UNITS", super::contact::ZONE_UNITS),
        ("BURDEN_UNITS", super::contact::BURDEN_UNITS),
        ("BODY_BURDEN_UNITS", super::contact::BODY_BURDEN_UNITS),
    ];
    let counts = [
        ("VERTEX_CLOTH", Class::VertexCloth as u32),
        ("EDGE_CLOTH", Class::EdgeCloth as u32),
        ("VERTEX_SHELL", Class::VertexShell as u32),
        ("EDGE_SHELL", Class::EdgeShell as u32),
        ("FACE_SHELL", Class::FaceShell as u32),
        ("TIE", Class::Tie as u32),
        ("TETHER", Class::Tether as u32),
        ("BACKSTOP", Class::Backstop as u32),
        ("CATEGORIES", Class::Backstop as u32 + 1),
        ("NO_PAIR", u32::MAX),
        ("MAX_OVERLAPS", broad_phase::MAX_OVERLAPS as u32),
        ("MAX_APPROACHES", narrow_phase::MAX_APPROACHES),
        ("MAX_ADVANCES", continuous::MAX_ADVANCES),
        ("MAX_PARTINGS", continuous::MAX_PARTINGS),
        ("MAX_GROWTHS", continuous::MAX_GROWTHS),
        ("TEST_PASSES", crate::pipeline::TEST_PASSES),
        ("CLOTH_PARTINGS", continuous::CLOTH_PARTINGS),
        ("ZONE_WORKGROUP", zone_workgroup),
    ];
    declare("f32", &floats) + &declare("u32", &counts)
}

pub fn body_constants() -> String {
    let floats = [
        ("BODY_QUANTUM", bodies::BODY_QUANTUM),
        ("MAX_TURN", body::MAX_TURN),
        ("MAX_LIFT_SPEED", body::MAX_LIFT_SPEED),
        ("BODY_TOLERANCE", constraint::BODY_TOLERANCE),
        ("FINGER_RECOVERY_SHARE", finger::FINGER_RECOVERY_SHARE),
        ("FINGER_RECOVERY_SPEED", finger::FINGER_RECOVERY_SPEED),
        ("FINGER_PUSH_SHARE", finger::FINGER_PUSH_SHARE),
        ("BODY_SLOP_SHARE", constraint::BODY_SLOP_SHARE),
        ("OPENING_SHARE", constraint::OPENING_SHARE),
    ];
    let counts = [
        ("MAX_BODIES", crate::limits::MAX_BODIES),
        ("BODY_WORKGROUP", bodies::BODY_WORKGROUP),
        ("MAX_TURNS", body::MAX_TURNS),
        ("MAX_CONSTRAINTS", constraint::MAX_CONSTRAINTS as u32),
        ("MAX_BODY_ITERATIONS", constraint::MAX_BODY_ITERATIONS),
    ];
    declare("f32", &floats) + &declare("u32", &counts)
}

/// Of rigid bodies.
pub fn narrow_phase_constants() -> String {
    let floats = [
        ("SINKING_SHARE", constraint::SINKING_SHARE),
        ("MAX_SINKING_SPEED", constraint::MAX_SINKING_SPEED),
        ("MERGE_REMOTENESS", constraint::MERGE_REMOTENESS),
        ("MATCH_REMOTENESS", constraint::MATCH_REMOTENESS),
        ("SKEW_SQUARE", convex::SKEW_SQUARE),
        ("MANIFOLD_COSINE", manifold::MANIFOLD_COSINE),
        ("MANIFOLD_SKEW", manifold::MANIFOLD_SKEW),
        ("GAP_WEIGHT", manifold::GAP_WEIGHT),
        ("RESTING_SLOPS", manifold::RESTING_SLOPS),
        ("FACE_ON", polytope::FACE_ON),
        ("LYING_SINE", primitive::LYING_SINE),
        ("FLAT_SINE", facet::FLAT_SINE),
        ("LEVEL_SINE", facet::LEVEL_SINE),
        ("SLIVER_SQUARE", facet::SLIVER_SQUARE),
    ];
    let counts = [
        ("MAX_MANIFOLDS", manifold::MAX_MANIFOLDS as u32),
        ("MANIFOLD_POINTS", manifold::MANIFOLD_POINTS as u32),
        ("MAX_CORNERS", polytope::MAX_CORNERS as u32),
    ];
    declare("f32", &floats) + &declare("u32", &counts)
}

pub fn switches(features: Features) -> String {
    let switches = [
        ("HAS_SKIP_STIFFNESS", features.skip_stiffness),
        ("HAS_MESHES", features.meshes),
        ("HAS_CONTACTS", features.contacts),
        ("ALL_MULTIRATE", features.all_multirate),
        ("HAS_AIR", features.air),
        ("HAS_LOADS", features.loads),
        ("HAS_COLLIDERS", features.colliders),
        ("HAS_CAPSULES", features.capsules),
        ("HAS_BOXES", features.boxes),
        ("HAS_MOVING_COLLIDERS", features.moving_colliders),
        ("HAS_TRACKS", features.tracks),
        ("IS_ADAPTIVE", features.integrator == Integrator::Adaptive),
    ];
    let timing = Timing::of(features.integrator);
    let shares = timing.map_or([0.0, 1.0], |timing| [timing.lead, timing.lag]);
    declare("bool", &switches) + &declare("f32", &[("LEAD_SHARE", shares[0]), ("LAG_SHARE", shares[1])])
}
