//! Cloth names for formats that allow only some characters, and each name once.

use std::collections::HashSet;

use super::surface::Surface;

/// Each surface's name after `clean`, with a number added if an earlier one has taken it.
pub fn distinct(surfaces: &[Surface], clean: fn(&str) -> String) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |(index, surface): (usize, &Surface)| {
        let mut name = clean(surface.name);
        while !taken.insert(name.clone()) {
            name = format!("{name}_{index}");
        }
        name
    };
    surfaces.iter().enumerate().map(name).collect()
}
