//! Names for formats that allow only some characters, and each name once.

use std::collections::HashSet;

/// Each name after `clean`, with a number added if an earlier one has taken it.
pub fn distinct<'a>(names: impl Iterator<Item = &'a str>, clean: fn(&str) -> String) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |(index, name): (usize, &str)| {
        let mut name = clean(name);
        while !taken.insert(name.clone()) {
            name = format!("{name}_{index}");
        }
        name
    };
    names.enumerate().map(name).collect()
}
