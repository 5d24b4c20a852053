//! Keeps the times of an animation rising, as its readers demand.

use std::io;

#[derive(Default)]
pub struct Clock {
    /// In s.
    latest: Option<f64>,
}

impl Clock {
    /// Whether `time` (s) is new. It is not when the last state was both recorded and finished with.
    pub fn advance(&mut self, time: f64) -> io::Result<bool> {
        match self.latest.replace(time) {
            Some(latest) if time < latest => Err(io::Error::other(format!(
                "a state at {time} s follows one at {latest} s; make a new recorder after a reset"
            ))),
            latest => Ok(latest != Some(time)),
        }
    }
}
