//! Applies `KEY=VALUE` to a scene's TOML before it is read.

use toml::{Table, Value};

use crate::{Error, Result};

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
