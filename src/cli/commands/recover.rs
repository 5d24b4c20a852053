//! `muslin recover`

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::io::{canonical, find_spools};

use crate::cli::console;
use crate::cli::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that the run wrote to, one of its outputs, or a .spool file
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
}

pub fn recover(arguments: &Arguments) -> Outcome {
    let mut spools = BTreeMap::new();
    for path in &arguments.paths {
        let found = find_spools(path);
        if found.is_empty() {
            let problem =
                format!("found no .spool file for `{}`; name the folder that the run wrote to", path.display());
            return Err(Failure::bad_input(problem));
        }
        spools.extend(found.into_iter().map(|spool| (canonical(&spool), spool)));
    }
    // One that fails does not stop the others.
    let mut failure = None::<Failure>;
    for spool in spools.into_values() {
        match crate::io::recover(&spool) {
            Ok((path, frames)) => {
                let noun = if frames == 1 { "frame" } else { "frames" };
                console::print(format_args!("wrote {} with {frames} {noun}", path.display()))?;
            }
            Err(error) => {
                failure = Some(match failure {
                    Some(first) => first.and(&error.to_string()),
                    None => error.into(),
                });
            }
        }
    }
    failure.map_or(Ok(()), Err)
}
