//! Why a command stopped, and the exit status that says so.

use crate::cli::console;

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    message: String,
    is_bad_input: bool,
}

impl Failure {
    /// Nothing was simulated.
    pub fn bad_input(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_bad_input: true }
    }

    pub fn of_run(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_bad_input: false }
    }

    /// Adds a line of advice.
    pub fn and(self, advice: &str) -> Self {
        Self { message: format!("{}\n{advice}", self.message), ..self }
    }

    pub fn report(self) -> u8 {
        console::note(format_args!("error: {}", self.message));
        if self.is_bad_input { 2 } else { 1 }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.message.fmt(formatter)
    }
}

impl From<crate::Error> for Failure {
    fn from(error: crate::Error) -> Self {
        Self { message: error.to_string(), is_bad_input: error.is_bad_input() }
    }
}
