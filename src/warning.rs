//! What a program or its user should know of a scene or a run.

use std::borrow::Borrow;

/// A [kind](Self::kind) for programs, and a message for people. It can be used as the `str` of that message.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Warning {
    kind: WarningKind,
    message: String,
}

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum WarningKind {
    /// A cloth is softer or more damped than its material.
    Softened,
    /// The steps may blow up.
    Unstable,
    /// The steps are too long for the scene's impacts or contacts.
    CoarseSteps,
    /// Cloth starts inside a collider, or through cloth or a mesh.
    StartsOverlapping,
    /// Self-collision is off, although the scene does not say so.
    SelfCollisionOff,
    /// Self-collision will be very slow.
    Slow,
    /// Cloth is too far out for the precision of f32.
    Precision,
    /// A mesh is probably in another unit.
    MeshSize,
    /// A cloth's mesh is a shell with two sides, where one sheet was probably meant.
    Solidified,
    /// An animation jumps when it starts over.
    AnimationJumps,
    /// A key of the scene has no effect.
    Unused,
    /// Rigid bodies differ too much in mass to be piled up.
    MassRatio,
    /// Steps were taken although they missed their tolerance.
    Shortfall,
    /// Cloth was crossed or pinched flat.
    Pinched,
    /// The list of pairs was full.
    PairsFull,
}

impl WarningKind {
    pub(crate) fn with(self, message: String) -> Warning {
        Warning { kind: self, message }
    }
}

impl Warning {
    /// What it is about.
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
