//! Remembers the text that a scene came from, so that any later complaint can name its line.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use super::Scene;
use crate::Error;

#[derive(Clone, Default)]
pub(super) struct Source {
    /// The file's path or the built-in scene's name.
    pub name: String,
    pub text: Arc<str>,
    /// Whether the text was made around a mesh or a pattern, whose file does not have its lines.
    pub is_generated: bool,
    /// What paths inside the scene are relative to.
    pub folder: PathBuf,
    /// The keys that were set from outside the text.
    pub overridden: Vec<String>,
    /// Whether a running simulation has changed it, so that its cloths may be far from where it puts them.
    pub is_edited: bool,
}

/// Scenes are equal when they describe the same thing, wherever they came from.
impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.name.fmt(formatter)
    }
}

impl Source {
    pub fn invalid(&self, key: &str, problem: impl Into<String>) -> Error {
        Error::Invalid { key: key.to_owned(), location: self.locate(key), problem: problem.into() }
    }

    /// `name:line` for a byte of the text.
    pub fn line_of(&self, offset: usize) -> String {
        let before = self.text.bytes().take(offset);
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        format!("{}:{line}", self.name)
    }

    /// The line of `key`, or of the nearest table around it that is written down.
    fn locate(&self, key: &str) -> Option<String> {
        if self.name.is_empty() {
            return None;
        }
        let within = |inner: &str, outer: &str| format!("{inner}.").starts_with(&format!("{outer}."));
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let (mut value, mut offset, mut unwritten) = (&root, None, None);
        for (depth, part) in key.split('.').enumerate() {
            let by_index = part.parse::<usize>().ok().and_then(|index| value.get(index));
            let Some(inner) = by_index.or_else(|| value.get(part)) else {
                unwritten = Some(key.split('.').take(depth + 1).collect::<Vec<_>>().join("."));
                break;
            };
            offset = Some(inner.span().start);
            value = inner.get_ref();
        }
        let made_by = |set: &String| within(key, set) || unwritten.as_ref().is_some_and(|table| within(set, table));
        if self.overridden.iter().any(made_by) {
            return Some("--set".to_owned());
        }
        (!self.is_generated).then(|| offset.map_or_else(|| self.name.clone(), |offset| self.line_of(offset)))
    }
}

impl Scene {
    /// An error about `key`, with the line it was written on.
    pub(crate) fn invalid(&self, key: &str, problem: impl Into<String>) -> Error {
        self.source.invalid(key, problem)
    }

    /// After its lists were changed, so that no error names a line of something else.
    pub(crate) fn edited(&mut self) -> &Self {
        self.source.name.clear();
        self.source.is_edited = true;
        self
    }

    pub(crate) fn is_edited(&self) -> bool {
        self.source.is_edited
    }

    /// Where a path that is written in the scene points. Backslashes separate folders too, unless a file has them in its name.
    pub(crate) fn resolve(&self, path: &Path) -> PathBuf {
        let as_written = self.source.folder.join(path);
        match path.to_str().filter(|text| text.contains('\\') && !as_written.exists()) {
            Some(text) => self.source.folder.join(text.replace('\\', "/")),
            None => as_written,
        }
    }
}
