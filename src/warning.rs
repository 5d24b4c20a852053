//! What a program or its user should know of a scene or a run.

use std::borrow::Borrow;

/// A warning about a scene or a run, with a [kind](Self::kind) for programs and a message for people.
///
/// It dereferences to the message as a `str`.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Warning {
    kind: WarningKind,
    message: String,
}

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum WarningKind {
    /// A cloth is simulated softer or more damped than its material specifies.
    Softened,
    /// The simulation may be unstable and blow up.
    Unstable,
    /// The time steps are too long for the scene's impacts or contacts.
    CoarseSteps,
    /// Cloth starts inside a collider, or intersecting cloth or a mesh.
    StartsOverlapping,
    /// Self-collision was turned off, although the scene did not ask for that.
    SelfCollisionOff,
    /// Self-collision will be very slow.
    Slow,
    /// Cloth is too far from the origin or from other cloth for f32 precision.
    Precision,
    /// A mesh's size suggests that it uses a different unit of length.
    MeshSize,
    /// A cloth's mesh is a two-sided shell, where a single sheet was probably intended.
    Solidified,
    /// An animation jumps when it loops.
    AnimationJumps,
    /// A key of the scene has no effect.
    Unused,
    /// Rigid bodies differ too much in mass to be stacked.
    MassRatio,
    /// Steps were taken although they missed their tolerance.
    Shortfall,
    /// Cloth intersected or was pinched flat.
    Pinched,
    /// The list of collision pairs was full, so cloth may have passed through itself.
    PairsFull,
}

impl WarningKind {
    pub(crate) fn with(self, message: String) -> Warning {
        Warning { kind: self, message }
    }
}

impl Warning {
    /// Returns what the warning is about.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }
}

impl std::ops::Deref for Warning {
    type Target = str;

    fn deref(&self) -> &str {
        &self.message
    }
}

impl Borrow<str> for Warning {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq<&str> for Warning {
    fn eq(&self, message: &&str) -> bool {
        self.message == *message
    }
}

impl PartialEq<String> for Warning {
    fn eq(&self, message: &String) -> bool {
        self.message == *message
    }
}

impl std::fmt::Display for Warning {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(self)
    }
}

impl serde::Serialize for Warning {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}
