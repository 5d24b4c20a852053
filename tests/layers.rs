//! The library's modules import one way.

use std::path::Path;

/// Each may name only those before it.
const LAYERS: [&str; 22] = [
    "error",
    "warning",
    "limits",
    "math",
    "opaque",
    "effort",
    "threads",
    "blocking",
    "files",
    "geometry",
    "formats",
    "scene",
    "physics",
    "model",
    "state",
    "checkpoint",
    "pipeline",
    "backends",
    "simulation",
    "render",
    "io",
    "cli",
];

/// Of a file or a folder, without comments and tests.
fn code(path: &Path) -> String {
    if path.file_stem().is_some_and(|name| name == "tests") {
        return String::new();
    }
    if path.is_dir() {
        return path.read_dir().unwrap().map(|entry| code(&entry.unwrap().path())).collect();
    }
    let text = std::fs::read_to_string(path).unwrap();
    let before_tests = text.split("mod tests {").next().unwrap();
    before_tests.lines().filter(|line| !line.trim_start().starts_with("//")).collect()
}

/// The first name of each path that follows `crate::`.
fn first_names(rest: &str) -> Vec<&str> {
    let paths = rest.strip_prefix('{').map_or(vec![rest], |list| list.split('}').next().unwrap().split(',').collect());
    paths.iter().filter_map(|path| path.trim().split(|letter: char| !letter.is_alphanumeric()).next()).collect()
}

#[test]
fn no_module_names_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = code(&source.join("lib.rs"));
    assert_eq!(root.matches("mod ").count(), LAYERS.len());
    let exports = |layer: &str, name: &str| {
        let mut lines = root.split(';').filter(|line| line.contains(&format!("pub use {layer}::")));
        lines.any(|line| line.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == name))
    };
    for (index, layer) in LAYERS.iter().enumerate() {
        let text =
            code(&Some(source.join(layer)).filter(|path| path.is_dir()).unwrap_or(source.join(format!("{layer}.rs"))));
        for name in text.split("crate::").skip(1).flat_map(first_names).filter(|name| !name.is_empty()) {
            let is_type = name.starts_with(char::is_uppercase);
            let later = LAYERS[index + 1..].iter().find(|&&later| later == name || (is_type && exports(later, name)));
            assert_eq!(later, None, "{layer} names {name}");
        }
    }
}

#[test]
fn the_command_names_no_private_module() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (root, text) = (code(&source.join("lib.rs")), code(&source.join("cli")));
    for name in text.split("crate::").skip(1).flat_map(first_names).filter(|name| LAYERS.contains(name)) {
        assert!(root.contains(&format!("pub mod {name};")), "cli names {name}");
    }
}
