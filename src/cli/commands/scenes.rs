//! `muslin scenes`

use crate::scene::BuiltIn;
use serde_json::json;

use crate::cli::console;
use crate::cli::failure::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// The scene to print
    name: Option<String>,
    /// Print one JSON document instead
    #[arg(long)]
    json: bool,
}

pub fn scenes(arguments: &Arguments) -> Outcome {
    let entry = |scene: &BuiltIn| json!({ "name": scene.name(), "summary": scene.summary(), "toml": scene.toml() });
    let line = |scene: &BuiltIn| console::print(format_args!("{:<12}{}", scene.name(), scene.summary()));
    match (arguments.name.as_deref().map(BuiltIn::find).transpose()?, arguments.json) {
        (Some(scene), true) => console::print_json(&entry(&scene)),
        (Some(scene), false) => console::print(scene.toml().trim_end()),
        (None, true) => console::print_json(&json!({ "scenes": BuiltIn::ALL.iter().map(entry).collect::<Vec<_>>() })),
        (None, false) => BuiltIn::ALL.iter().try_for_each(line),
    }
}
