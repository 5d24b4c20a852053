//! The `sewing_pattern` table of a cloth.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use super::mesh::Cache;

/// In m.
const DEFAULT_SPACING: f64 = 0.015;

/// Flat panels and their seams, in GarmentCode's JSON. They are meshed, and sewn before time 0.
#[derive(Clone, Debug, Deserialize, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "PatternTable", into = "PatternTable")]
#[non_exhaustive]
pub struct SewingPattern {
    /// Between neighbouring vertices, in m.
    pub spacing: f64,
    pub(crate) source: PatternSource,
    pub(crate) cache: Cache,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PatternSource {
    File(PathBuf),
    Text(Arc<str>),
}

impl SewingPattern {
    /// From a file, with a `spacing` in m.
    pub fn file(path: impl Into<PathBuf>, spacing: f64) -> Self {
        Self { spacing, source: PatternSource::File(path.into()), cache: Cache::default() }
    }

    /// From the text of such a file.
    pub fn from_json(text: impl Into<Arc<str>>, spacing: f64) -> Self {
        Self { spacing, source: PatternSource::Text(text.into()), cache: Cache::default() }
    }
}

#[derive(Deserialize, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as { file = \"shirt.json\", spacing = 0.015 }")]
struct PatternTable {
    /// GarmentCode's JSON, relative to the scene file.
    file: Option<PathBuf>,
    /// In place of a file: its text.
    json: Option<Arc<str>>,
    /// Between neighbouring vertices, in m. The default is 0.015.
    spacing: Option<f64>,
}

impl TryFrom<PatternTable> for SewingPattern {
    type Error = &'static str;

    fn try_from(table: PatternTable) -> Result<Self, Self::Error> {
        let spacing = table.spacing.unwrap_or(DEFAULT_SPACING);
        match (table.file, table.json) {
            (Some(path), None) => Ok(Self::file(path, spacing)),
            (None, Some(text)) => Ok(Self::from_json(text, spacing)),
            _ => Err("give a sewing pattern either a `file` or its `json`"),
        }
    }
}

impl From<SewingPattern> for PatternTable {
    fn from(SewingPattern { spacing, source, .. }: SewingPattern) -> Self {
        match source {
            PatternSource::File(path) => Self { file: Some(path), json: None, spacing: Some(spacing) },
            PatternSource::Text(text) => Self { file: None, json: Some(text), spacing: Some(spacing) },
        }
    }
}
