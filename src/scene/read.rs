//! Turns files and text into scenes, and the parser's complaints into useful ones.

use std::io::{ErrorKind, Read};
use std::path::Path;

use serde_path_to_error::Segment;
use toml::{Table, Value};

use super::cloth::Stated;
use super::source::Source;
use super::{BuiltIn, FORMAT_VERSION, Scene, names};
use crate::limits::MAX_TEXT_BYTES;
use crate::{Error, Result};

pub(super) const BACKSLASH: &str =
    "between double quotes a backslash starts an escape, so write a path with / or in single quotes";

/// The extensions of meshes that would otherwise be refused as faulty TOML.
const OTHER_MESHES: [&str; 9] = ["3ds", "abc", "blend", "dae", "fbx", "usd", "usda", "usdc", "usdz"];
const EXPORT_AS: &str = "export as .obj, .ply, .stl, .gltf or .glb";

impl Scene {
    /// Reads a TOML file, or the [`BuiltIn`] scene of that name if there is no such file.
    ///
    /// A mesh file gives a scene of that mesh as cotton above a floor, in m, cm or mm: the first in which it is at most 4 m across.
    /// A sewing pattern, which ends in `.json`, gives a scene of that garment above a floor.
    pub fn open(path_or_name: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path_or_name, &[] as &[&str])
    }

    /// Like [`open`](Self::open), with overrides such as `cloth.0.grid.particles=[256,256]`.
    ///
    /// Each value is TOML, or else a bare string. Missing tables are made.
    pub fn open_with(path_or_name: impl AsRef<Path>, sets: &[impl AsRef<str>]) -> Result<Self> {
        let path = path_or_name.as_ref();
        let name = path.display().to_string();
        let looks_like_path = path.extension().is_some() || path.components().count() > 1;
        let is_mesh = Self::is_mesh_file(path);
        let is_pattern = path.extension().is_some_and(|own| own.eq_ignore_ascii_case("json"));
        let text = if is_mesh {
            super::builtin::preview(path)?
        } else if is_pattern {
            super::builtin::fitting(path)?
        } else if path.extension().is_some_and(|own| OTHER_MESHES.iter().any(|other| own.eq_ignore_ascii_case(other))) {
            return Err(Error::invalid(name, format!("muslin cannot read this format; {EXPORT_AS}")));
        } else if looks_like_path || path.is_file() {
            let is_toml = path.extension().is_none_or(|own| own.eq_ignore_ascii_case("toml"));
            let unreadable = |cause: std::io::Error| match cause.kind() {
                ErrorKind::InvalidData if !is_toml => Error::invalid(
                    &name,
                    format!("it is neither a scene in UTF-8 nor a mesh that muslin reads; {EXPORT_AS}"),
                ),
                _ => Error::invalid("", format!("cannot read {name}: {cause}")),
            };
            read_text(path).map_err(unreadable)?
        } else {
            let not_a_file = |error| Error::invalid("", format!("no such file, and {error}"));
            BuiltIn::find(&name).map_err(not_a_file)?.toml().to_owned()
        };
        let source = Source {
            name,
            text: text.into(),
            folder: path.parent().unwrap_or(Path::new("")).to_owned(),
            is_generated: is_mesh || is_pattern,
            ..Source::default()
        };
        parse(source, sets)
    }

    /// Reads the text of a scene file. Paths in it are relative to the working directory.
    pub fn from_toml(text: &str) -> Result<Self> {
        let source = Source { name: "scene".to_owned(), text: text.into(), ..Source::default() };
        parse(source, &[] as &[&str])
    }

    /// The same from its tables, with overrides as in [`open_with`](Self::open_with).
    pub fn from_table(table: Table, sets: &[impl AsRef<str>]) -> Result<Self> {
        build(Source::default(), table, sets)
    }

    /// The same from the bytes of a scene file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_toml(&decode(bytes).map_err(|cause| Error::invalid("scene", cause.to_string()))?)
    }
}

/// The text of a file in UTF-8 or, given a byte-order mark, UTF-16, as Windows tools write it, with any line ends.
pub(crate) fn read_text(path: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    let file = crate::files::fs::File::open(path)?;
    file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
    decode(&bytes)
}

fn decode(bytes: &[u8]) -> std::io::Result<String> {
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        let problem = format!("it is larger than the limit of {} MiB", MAX_TEXT_BYTES >> 20);
        return Err(std::io::Error::other(problem));
    }
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
    let text = (!has_errors && !text.contains('\0')).then(|| text.replace("\r\n", "\n").replace('\r', "\n"));
    text.ok_or_else(|| std::io::Error::new(ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8"))
}

fn parse(source: Source, sets: &[impl AsRef<str>]) -> Result<Scene> {
    let table = source.text.parse().map_err(|error| syntax_error(&source, &error))?;
    build(source, table, sets)
}

fn build(mut source: Source, table: Table, sets: &[impl AsRef<str>]) -> Result<Scene> {
    let mut root = toml::Value::Table(table);
    for set in sets {
        source.overridden.push(apply(&mut root, set.as_ref())?);
    }
    // Before the other keys, which a later version may have changed.
    if let Some(version) = root.get("version").and_then(toml::Value::as_integer)
        && !(1..=FORMAT_VERSION.into()).contains(&version)
    {
        let remedy = if version < 1 { "write `version = 1`" } else { "a later version needs a newer muslin" };
        let problem = format!("this muslin reads scenes of version {FORMAT_VERSION}, not version {version}; {remedy}");
        return Err(source.invalid("version", problem));
    }
    let tables = root.get("cloth").and_then(toml::Value::as_array).into_iter().flatten();
    let stated: Vec<_> = tables.map(|cloth| Stated(cloth.get("self_collision").is_some())).collect();
    // `cloth = []` says that it is meant.
    let lists_nothing = root.get("cloth").or(root.get("collider")).is_none();
    match serde_path_to_error::deserialize::<_, Scene>(root) {
        Ok(_) if lists_nothing => {
            Err(source.invalid("cloth", "the scene has no cloth and no collider; add a [[cloth]] table with a `grid`"))
        }
        Ok(mut scene) => {
            scene.cloths.iter_mut().zip(stated).for_each(|(cloth, stated)| cloth.is_self_collision_stated = stated);
            Ok(Scene { source, ..scene })
        }
        Err(error) => {
            let parts = error.path().iter().map(|segment| match segment {
                Segment::Seq { index } => index.to_string(),
                other => other.to_string(),
            });
            let key = parts.collect::<Vec<_>>().join(".");
            Err(source.invalid(&key, in_plain_words(error.inner().message())))
        }
    }
}

fn syntax_error(source: &Source, error: &toml::de::Error) -> Error {
    let offset = error.span().map_or(0, |span| span.start);
    let before = source.text.get(..offset).unwrap_or_default();
    let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
    let line = source.text[line_start..].lines().next().unwrap_or_default();
    let excerpt: String = line.trim().chars().take(80).collect();
    let is_invisible = |letter: &char| {
        !letter.is_ascii() && (letter.is_whitespace() || matches!(letter, '\u{200b}'..='\u{200f}' | '\u{feff}'))
    };
    let invisible = line
        .chars()
        .find(is_invisible)
        .map(|letter| format!("it holds the invisible character U+{:04X}; retype the line", u32::from(letter)));
    let backslash = (line.contains('\\') && line.contains('"')).then(|| format!("{}; {BACKSLASH}", error.message()));
    let nesting = error.message().contains("recurs").then(|| format!("{}; nest at most 80 deep", error.message()));
    Error::Invalid {
        key: String::new(),
        location: Some(source.line_of(offset)),
        problem: format!(
            "`{excerpt}` is not valid TOML: {}",
            invisible.or(nesting).or(backslash).as_deref().unwrap_or(error.message())
        ),
    }
}

/// Rewrites serde's messages, which speak of Rust's types.
fn in_plain_words(message: &str) -> String {
    if let Some((key, known)) =
        message.strip_prefix("unknown field `").and_then(|rest| rest.rsplit_once("`, expected "))
    {
        let known: Vec<_> = known.split('`').skip(1).step_by(2).collect();
        return names::unknown("key", key, &known);
    }
    if let Some(key) = message.strip_prefix("missing field ") {
        return format!("add the required key {key}");
    }
    [
        ("invalid type: map", "found a table"),
        ("invalid type: sequence", "found a list"),
        ("invalid type:", "found"),
        ("invalid value:", "found"),
        ("invalid length", "found a list of"),
        ("a sequence of 3 f64 values", "three numbers [x, y, z]"),
        ("expected a sequence", "expected a list (a list of tables is written [[name]])"),
        ("expected f64", "expected a number"),
        ("expected f32", "expected a number"),
        ("expected u32", "expected a whole number from 0 to 4294967295"),
        ("expected u64", "expected a whole number from 0"),
    ]
    .iter()
    .fold(message.to_owned(), |text, (old, new)| text.replace(old, new))
}

/// Sets the value and returns its key.
pub(super) fn apply(root: &mut Value, assignment: &str) -> Result<String> {
    let refuse = |problem: String| Error::invalid(format!("--set {assignment}"), problem);
    let Some((key, text)) = assignment.split_once('=') else {
        return Err(refuse("write KEY=VALUE, such as solver.integrator=verlet".into()));
    };
    let (key, text) = (key.trim(), text.trim());
    let parts: Vec<_> = key.split('.').collect();
    if parts.len() > 8 || parts.contains(&"") {
        return Err(refuse("write a key such as cloth.0.material.density".into()));
    }
    let mut place = root;
    for depth in 0..parts.len() {
        place = descend(place, &parts[..depth], parts[depth]).map_err(refuse)?;
    }
    *place = text.parse().unwrap_or_else(|_| Value::from(text));
    Ok(key.to_owned())
}

/// The child of `parent` called `part`, made if it is missing.
fn descend<'a>(parent: &'a mut Value, path: &[&str], part: &str) -> std::result::Result<&'a mut Value, String> {
    let index = part.parse::<usize>().ok();
    if index.is_some() && parent.as_table().is_some_and(Table::is_empty) {
        *parent = Value::Array(Vec::new());
    }
    if path.last() == Some(&"material") && parent.is_str() {
        *parent = Value::Table(Table::from_iter([("preset".to_owned(), parent.clone())]));
    }
    let name = path.join(".");
    let not_a_table = format!("`{name}` is a single value, which has no `{part}`");
    match (parent, index) {
        (Value::Table(table), _) => Ok(table.entry(part).or_insert_with(|| Table::new().into())),
        (Value::Array(list), Some(index)) => {
            let count = list.len();
            if index == count {
                list.push(Table::new().into());
            }
            let missing =
                || format!("there is no `{name}.{index}`; they are counted from 0, and `{name}.{count}` adds one");
            list.get_mut(index).ok_or_else(missing)
        }
        (Value::Array(_), None) => Err(format!(
            "`{name}` is a list, which takes a number from 0 and no name; write `{name}.0.` and then the key"
        )),
        _ => Err(not_a_table),
    }
}
