//! Reads the command line, and starts the command that it names.

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};

use super::arguments::{Machine, Overrides};
use super::commands::{adapters, bench, check, compare, recover, run, scenes, stability, verify};
#[cfg(feature = "viewer")]
use super::viewer::view;
use super::{console, failure, interrupt};

/// A GPU cloth simulator. Without a command it opens the viewer on the scene `drape`.
#[derive(Parser)]
#[command(name = "muslin", bin_name = "muslin", version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Exit status: 0 done; 2 bad input, nothing was simulated; 1 the run failed.")]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    machine: Machine,
}

#[derive(Subcommand)]
enum Command {
    /// Open a scene in a window
    View {
        /// A TOML file, a mesh file, or the name of a built-in scene
        #[arg(default_value = "drape")]
        scene: std::path::PathBuf,
        #[command(flatten)]
        overrides: Overrides,
        #[command(flatten)]
        machine: Machine,
    },
    /// Simulate without a window and write the results
    Run(run::Arguments),
    /// Make the .npz, .glb and .usda files of a run that was killed or filled the disk
    Recover(recover::Arguments),
    /// Read a scene and print what would be simulated
    Check(check::Arguments),
    /// Check the GPU against the f64 reference, frame by frame
    Compare(compare::Arguments),
    /// Measure throughput over a range of sizes
    Bench(bench::Arguments),
    /// Run the cases with known answers: exact, measured, error and tolerance
    Verify(verify::Arguments),
    /// Step one spring with each integrator: growth, largest stable step and order
    Stability(stability::Arguments),
    /// List the built-in scenes, or print one as TOML to start from
    Scenes(scenes::Arguments),
    /// List the GPUs
    Adapters(adapters::Arguments),
    /// Print the JSON Schema of scene files, for an editor
    Schema,
    /// Print a script that completes commands and flags in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

/// Runs the command, and returns its exit status. It takes over the process's signals, and may end the process.
///
/// `program` is the command line that starts it again, for `bench --report`. The `arguments` begin with its name.
pub fn main(program: &[OsString], arguments: impl IntoIterator<Item = OsString>) -> u8 {
    interrupt::survive_size_limits();
    let CommandLine { command, overrides, machine } = CommandLine::parse_from(arguments);
    let outcome = match command.unwrap_or(Command::View { scene: "drape".into(), overrides, machine }) {
        Command::View { scene, overrides, machine } => view(&scene, overrides, &machine),
        Command::Run(arguments) => run::run(&arguments),
        Command::Recover(arguments) => recover::recover(&arguments),
        Command::Check(arguments) => check::check(&arguments),
        Command::Compare(arguments) => compare::compare(&arguments),
        Command::Bench(arguments) => bench::bench(&arguments, program),
        Command::Verify(arguments) => verify::verify(&arguments),
        Command::Stability(arguments) => stability::stability(&arguments),
        Command::Scenes(arguments) => scenes::scenes(&arguments),
        Command::Adapters(arguments) => adapters::adapters(&arguments),
        Command::Schema => console::print(crate::Scene::JSON_SCHEMA.trim_end()),
        Command::Completions { shell } => {
            // Through a buffer, since the generator panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "muslin", &mut script);
            console::print(String::from_utf8_lossy(&script).trim_end())
        }
    };
    outcome.map_or_else(failure::Failure::report, |()| 0)
}

#[cfg(not(feature = "viewer"))]
fn view(_: &std::path::Path, _: Overrides, _: &Machine) -> failure::Outcome {
    Err(failure::Failure::bad_input("this build has no viewer; use `muslin run`, or build with the feature `viewer`"))
}
