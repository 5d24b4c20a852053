//! Collision groups.

use serde::{Deserialize, Serialize};

/// Some of the groups from 0 to 31, and by default all. Cloth meets only the cloths and the colliders that share one with it.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "Vec<u32>", into = "Vec<u32>")]
pub struct Groups {
    bits: u32,
    /// The worlds of a batch never meet, whatever their groups.
    pub(crate) world: u32,
}

impl Groups {
    pub(crate) const NONE: Self = Self { bits: 0, world: 0 };

    /// There must be at least one, and each must be under 32.
    pub fn new(groups: &[u32]) -> crate::Result<Self> {
        let bits = groups.iter().try_fold(0, |bits, &group| Some(bits | 1_u32.checked_shl(group)?));
        let refusal =
            || crate::Error::invalid("", format!("{groups:?} are no groups; list at least one, from 0 to 31"));
        bits.filter(|&bits| bits != 0).map(|bits| Self { bits, world: 0 }).ok_or_else(refusal)
    }

    /// Whether they share a group.
    pub fn meets(self, other: Self) -> bool {
        self.bits & other.bits != 0 && self.world == other.world
    }

    pub(crate) fn bits(self) -> u32 {
        self.bits
    }
}

impl Default for Groups {
    fn default() -> Self {
        Self { bits: u32::MAX, world: 0 }
    }
}

impl TryFrom<Vec<u32>> for Groups {
    type Error = crate::Error;

    fn try_from(groups: Vec<u32>) -> crate::Result<Self> {
        Self::new(&groups)
    }
}

impl From<Groups> for Vec<u32> {
    fn from(groups: Groups) -> Self {
        (0..u32::BITS).filter(|group| groups.bits >> group & 1 != 0).collect()
    }
}
