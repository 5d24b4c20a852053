//! Reads lists of numbers, as scripts and spreadsheets write them.

use std::path::Path;

use crate::scene::read_text;

/// Taken for comments, these would drop numbers silently.
const SPREADSHEET_ERRORS: [&str; 6] = ["DIV/0!", "N/A", "NAME?", "NUM!", "REF!", "VALUE!"];

/// Each word of a file, as `parse` takes it.
pub fn read_list<T>(path: &Path, parse: impl Fn(&str) -> Result<T, &'static str>) -> Result<Vec<T>, String> {
    let name = path.display();
    let text = read_text(path).map_err(|cause| format!("cannot read {name}: {cause}"))?;
    let words = (1..).zip(text.lines()).flat_map(|(number, line)| words(line).map(move |word| (number, word)));
    words
        .map(|(number, word)| parse(word).map_err(|problem| format!("{name}:{number}: `{word:.40}` {problem}")))
        .collect()
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    let is_comment = |(_, after): &(&str, &str)| !SPREADSHEET_ERRORS.iter().any(|error| after.starts_with(error));
    let line = line.split_once('#').filter(is_comment).map_or(line, |(before, _)| before);
    // Between semicolons, a comma or a space is within a number.
    let has_semicolons = line.contains(';');
    let separates = move |letter: char| match has_semicolons {
        true => letter == ';',
        false => ",[]".contains(letter) || letter.is_whitespace(),
    };
    let words = line.split(separates).map(str::trim);
    words
        .map(|word| word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(word))
        .filter(|word| !word.is_empty())
}
