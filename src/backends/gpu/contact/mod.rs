//! The contact pipeline on the GPU: the twin of `src/pipeline/contact/`, as dispatches for each stage.

pub mod buffers;
pub mod shells;

pub use buffers::Buffers;

use super::kernel::LINEAR_WORKGROUP;
use crate::model::Model;
use crate::pipeline::Stage;

/// The one workgroup that grows impact zones has up to so many invocations, if the device allows them.
pub const MAX_ZONE_WORKGROUP: u32 = 1024;
/// In fixed point, the units in 1 m/s of a node's sum and of a zone's, and in a burden of one on a node and on a body.
pub const VELOCITY_UNITS: f64 = (1 << 22) as f64;
pub const ZONE_UNITS: f64 = (1 << 14) as f64;
pub const BURDEN_UNITS: f64 = (1 << 20) as f64;
pub const BODY_BURDEN_UNITS: f64 = (1 << 13) as f64;
/// The units of the high word in 1 N·s of a sum on a collider.
pub const IMPULSE_UNITS: f64 = (1 << 10) as f64;

/// One of its kernels.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Job {
    Capture,
    PlaceShells,
    Refit,
    Search,
    Intersect,
    FindContacts,
    Tether,
    Prepare,
    BeginRound,
    Sweep,
    Correct,
    CorrectBodies,
    Test,
    GrowZones,
    ShiftBodies,
}

impl Job {
    pub const ALL: [(Self, &str); 15] = [
        (Self::Capture, "capture"),
        (Self::PlaceShells, "place_shells"),
        (Self::Refit, "refit"),
        (Self::Search, "search"),
        (Self::Intersect, "intersect"),
        (Self::FindContacts, "find_contacts"),
        (Self::Tether, "tether"),
        (Self::Prepare, "prepare"),
        (Self::BeginRound, "begin_round"),
        (Self::Sweep, "sweep"),
        (Self::Correct, "correct"),
        (Self::CorrectBodies, "correct_bodies"),
        (Self::Test, "test"),
        (Self::GrowZones, "grow_zones"),
        (Self::ShiftBodies, "shift_bodies"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// Whether a model has any use for it.
    pub fn serves(self, model: &Model) -> bool {
        match self {
            Self::PlaceShells => model.shells().iter().any(Option::is_some),
            Self::CorrectBodies | Self::ShiftBodies => !model.collider_set().bodies.is_empty(),
            Self::Tether => !model.attachments().tethers.is_empty(),
            _ => true,
        }
    }

    /// Those of one `pass` of a stage, and their `turn` of `shaders/pipeline/contact/buffers.wgsl`.
    pub fn of(stage: Stage, pass: u32) -> (&'static [Self], u32) {
        match stage {
            Stage::BroadPhase => (&[Self::Capture, Self::PlaceShells, Self::Refit, Self::Search], 0),
            Stage::NarrowPhase => {
                (&[Self::Intersect, Self::FindContacts, Self::Tether, Self::Prepare, Self::BeginRound], 0)
            }
            Stage::Solve => (&[Self::Sweep, Self::Correct, Self::CorrectBodies], pass),
            Stage::Refit => (&[Self::Capture, Self::PlaceShells, Self::Refit, Self::Search], pass + 1),
            Stage::ContinuousTest => (&[Self::Test, Self::GrowZones, Self::ShiftBodies], pass + 1),
            Stage::Pins | Stage::Integrate | Stage::Bodies => (&[], 0),
        }
    }

    pub fn workgroups(self, buffers: &Buffers) -> u32 {
        let (topology, walkers) = (&buffers.topology, |items: u32| items.div_ceil(buffers.items_an_invocation));
        let invocations = match self {
            Self::Capture => topology.cloth_nodes.max(topology.features / 16),
            Self::Correct => walkers(topology.cloth_nodes),
            Self::PlaceShells => topology.nodes - topology.first_shell_node,
            Self::Refit => walkers(topology.features),
            // Crushed cloth would use up the turns that a software adapter allows the loops of an invocation.
            Self::Search => walkers(4 * topology.features).min(topology.features),
            Self::Intersect | Self::Prepare | Self::Sweep => walkers(2 * topology.cloth_nodes),
            Self::FindContacts | Self::Test => walkers(2 * topology.features),
            Self::Tether => topology.tethers,
            Self::BeginRound => topology.nodes,
            Self::CorrectBodies | Self::GrowZones | Self::ShiftBodies => 1,
        };
        invocations.div_ceil(LINEAR_WORKGROUP).max(1)
    }
}
