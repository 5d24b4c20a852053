//! Turns a pin's selector into a list of vertices.

use super::ClothModel;
use crate::scene::{Edge, Scene, Selector, read_text};

/// In m. A box drawn through a row of vertices takes it, however a rotation has rounded them.
const BOX_TOLERANCE: f64 = 1e-9;

/// The vertices that are stepped for those selected. An error comes with its key.
pub(super) fn select(
    scene: &Scene,
    cloth: &ClothModel,
    selector: &Selector,
) -> Result<Vec<u32>, (&'static str, String)> {
    let (key, selected) = match selector {
        Selector::Vertices(list) => ("vertices", listed(cloth, list)),
        Selector::VerticesFile(path) => {
            ("vertices_file", read_list(&scene.resolve(path)).and_then(|list| listed(cloth, &list)))
        }
        Selector::Edge(_) if cloth.mesh.is_some() => {
            ("edge", Err("only a grid has edges; use `box`, `vertices` or `vertices_file`".to_owned()))
        }
        Selector::Edge(edge) => ("edge", Ok(along(cloth, *edge))),
        Selector::Box(bounds) => ("box", within(cloth, bounds.min, bounds.max)),
    };
    Ok(selected.map_err(|problem| (key, problem))?.into_iter().map(|vertex| cloth.stand_in(vertex)).collect())
}

type Selection = Result<Vec<u32>, String>;

fn listed(cloth: &ClothModel, list: &[u32]) -> Selection {
    let count = cloth.vertices().len();
    match list.iter().find(|&&vertex| vertex as usize >= count) {
        Some(vertex) => Err(format!("vertex {vertex} is out of range; use 0 to {}", count - 1)),
        None => Ok(list.iter().map(|vertex| cloth.vertices().start + vertex).collect()),
    }
}

fn read_list(path: &std::path::Path) -> Selection {
    let name = path.display();
    let text = read_text(path).map_err(|cause| format!("cannot read {name}: {cause}"))?;
    let mut list = Vec::new();
    for (line_number, line) in (1..).zip(text.lines()) {
        let words = line.split(|character: char| character == ',' || character.is_whitespace());
        for word in words.filter(|word| !word.is_empty()) {
            list.push(word.parse().map_err(|_| {
                format!(
                    "{name}:{line_number}: `{word:.40}` is not a vertex; \
                     write whole numbers from 0, separated by white space or commas"
                )
            })?);
        }
    }
    if list.is_empty() {
        return Err(format!("{name} lists no vertex; fill it, or remove the pin"));
    }
    Ok(list)
}

fn along(cloth: &ClothModel, edge: Edge) -> Vec<u32> {
    let column = |column| (0..cloth.rows).map(|row| cloth.vertex(column, row)).collect();
    let row = |row| (0..cloth.columns).map(|column| cloth.vertex(column, row)).collect();
    match edge {
        Edge::MinusX => column(0),
        Edge::PlusX => column(cloth.columns - 1),
        Edge::MinusZ => row(0),
        Edge::PlusZ => row(cloth.rows - 1),
    }
}

fn within(cloth: &ClothModel, min: glam::DVec3, max: glam::DVec3) -> Selection {
    let distance = |vertex: u32| {
        let position = cloth.initial_position(vertex);
        position.distance(position.clamp(min, max))
    };
    let inside: Vec<_> = cloth.vertices().filter(|&vertex| distance(vertex) <= BOX_TOLERANCE).collect();
    if !inside.is_empty() {
        return Ok(inside);
    }
    let nearest = cloth.vertices().min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
    let position = cloth.initial_position(nearest.unwrap_or(cloth.middle_vertex()));
    Err(format!("no vertex lies between {min} and {max}; widen the box: the nearest is at {position:.4}"))
}
