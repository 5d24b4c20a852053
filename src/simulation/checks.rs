//! Refuses the arguments that no control can take.

use glam::{DQuat, DVec3, DVec4};

use crate::limits::MAX_COORDINATE;
use crate::{Error, Result};

pub fn is_within(vector: DVec3, largest: f64) -> bool {
    vector.abs().cmple(DVec3::splat(largest)).all()
}

pub fn check_vector(name: &str, vector: DVec3, largest: f64, unit: &str) -> Result<DVec3> {
    if is_within(vector, largest) {
        return Ok(vector);
    }
    Err(Error::invalid(name, format!("{vector} is out of range; use -{largest:e} to {largest:e} {unit}")))
}

/// Each comes with its name. The rotation is returned at unit length.
pub fn check_placement((name, position): (&str, DVec3), (turn, rotation): (&str, DQuat)) -> Result<(DVec3, DQuat)> {
    let position = check_vector(name, position, MAX_COORDINATE, "m")?;
    match DVec4::from(rotation).try_normalize() {
        Some(unit) => Ok((position, DQuat::from_vec4(unit))),
        None => Err(Error::invalid(turn, format!("{rotation} is no rotation; pass a unit quaternion"))),
    }
}

/// `owner` has `count` of what is called `name`.
pub fn check_index(name: &str, index: usize, owner: &str, count: usize) -> Result<()> {
    if index < count {
        return Ok(());
    }
    Err(Error::invalid(name, format!("there is no {name} {index}; {owner} has {count}, counted from 0")))
}
