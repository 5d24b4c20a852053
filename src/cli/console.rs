//! Prints without panicking when a stream is closed, and without letting users' text steer the terminal.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
#[cfg(not(target_family = "wasm"))]
use std::io::{stderr, stdout};

use crate::cli::failure::{Failure, Outcome};
#[cfg(target_family = "wasm")]
use crate::cli::page::{stderr, stdout};

/// Control characters, and those that reverse the text, are written as JSON writes them, so that this serves for JSON too.
fn escaped(text: impl Display) -> String {
    let escape = |letter: char| match letter {
        '\n' | '\t' => letter.to_string(),
        _ if letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') => {
            format!("\\u{:04x}", u32::from(letter))
        }
        _ => letter.to_string(),
    };
    text.to_string().chars().map(escape).collect()
}

/// For a name, which must not begin a line of its own.
pub fn in_one_line(text: impl Display) -> String {
    escaped(text).replace('\n', "\\n")
}

/// A line of results on stdout. A reader that has left, such as `head`, is no error.
pub fn print(line: impl Display) -> Outcome {
    match writeln!(stdout(), "{}", escaped(line)) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Failure::of_run(format!("cannot print: {cause}"))),
        _ => Ok(()),
    }
}

pub fn print_json(document: &serde_json::Value) -> Outcome {
    print(format_args!("{document:#}"))
}

/// A line on stderr. If that fails there is nowhere left to say so.
pub fn note(line: impl Display) {
    drop(writeln!(stderr(), "{}", escaped(line)));
}

/// Says what the user did not ask for: another backend, or another material.
pub fn announce(simulation: &crate::Simulation) {
    if let Some(reason) = simulation.fallback_reason() {
        note(format_args!("note: using the cpu backend, because {reason}"));
    }
    warn(simulation.model());
}

pub fn warn(model: &crate::Model) {
    for cloth in model.cloths().iter().filter(|cloth| !cloth.repairs().is_empty()) {
        note(format_args!("note: {}: {}", in_one_line(cloth.name()), cloth.repairs().join("; ")));
    }
    for warning in model.warnings() {
        note(format_args!("warning: {}", in_one_line(warning)));
    }
}

/// The adapter, marked if it only emulates a GPU.
pub fn describe_adapter(simulation: &crate::Simulation) -> String {
    let mark = if simulation.gpu().is_some_and(crate::Gpu::is_software) { ", a software adapter" } else { "" };
    format!("{}{mark}", simulation.adapter())
}

pub fn warn_of_shortfalls(simulation: &crate::Simulation) {
    for warning in simulation.effort().warnings() {
        note(format_args!("warning: {warning}"));
    }
}

/// A line for each kind of work that is not fixed in advance.
pub fn describe_effort(effort: crate::Effort) -> impl Iterator<Item = String> {
    let crate::Effort { steps, rejected_steps, iterations, rounds, shortened_rounds, .. } = effort;
    let of_steps = (steps > 0).then(|| match iterations {
        0 => format!("{steps} steps taken and {rejected_steps} rejected"),
        _ => format!("{steps} steps with {:.1} iterations each", iterations as f64 / steps as f64),
    });
    let of_rounds = (rounds > 0).then(|| format!("{rounds} rounds of contact, {shortened_rounds} of them shortened"));
    of_steps.into_iter().chain(of_rounds)
}
