//! The tables of the meshes, which `shaders/meshes.wgsl` reads from the start of the scratch buffer.
//!
//! Indices are stored as floats, which hold them exactly: a GPU may flush their bits to zero otherwise.

use crate::mesh::sorted_corners;
use crate::model::{ClothModel, Element, Model, Skin, Solid, Tree, Triangles};
use crate::physics::triangle::CORNERS;

pub const TRIANGLE_VECTORS: u32 = 8;

/// Where a cloth's tables start, in vectors.
#[derive(Clone, Copy, Default)]
pub struct Tables {
    pub sites: u32,
    pub lists: u32,
    pub triangles: u32,
    /// One vector a vertex, then one a spoke. Only a scene with ridges has them.
    pub fans: u32,
    pub end: u32,
}

/// For each cloth.
pub fn tables(model: &Model) -> impl Iterator<Item = Tables> {
    let has_ridges = model.has_ridges();
    model.cloths().iter().scan(0_u32, move |end, cloth: &ClothModel| {
        let (vertices, elements) =
            cloth.mesh.as_ref().map_or((0, 0), |mesh| (cloth.columns, mesh.elements.len() as u32));
        let (sites, lists) = (*end, end.saturating_add(vertices));
        let triangles = lists.saturating_add((elements * CORNERS as u32).div_ceil(4));
        let fans = triangles.saturating_add(TRIANGLE_VECTORS * elements);
        let spokes = cloth.mesh.as_ref().map_or(0, |mesh| mesh.fans.spokes.len() as u32);
        *end = fans.saturating_add(if has_ridges { vertices + spokes } else { 0 });
        Some(Tables { sites, lists, triangles, fans, end: *end })
    })
}

/// For each collider, the vectors of its mesh and of its ridges. A skin has a tree for each end of
/// the frame, and then each corner's bind position, joints and weights.
fn tree_sizes(model: &Model) -> impl Iterator<Item = [u32; 2]> {
    let of_solid = |solid: &Solid| match solid.skin {
        Some(_) => (2 * tree_vectors(&solid.tree)).saturating_add(9 * solid.tree.facets.len() as u32),
        None => tree_vectors(&solid.tree),
    };
    model.solids().iter().zip(model.ridges()).map(move |(solid, ridges)| {
        [solid.as_deref().map_or(0, of_solid), ridges.as_ref().map_or(0, |ridges| tree_vectors(&ridges.tree))]
    })
}

/// Where their tables start.
pub fn tree_tables(model: &Model) -> impl Iterator<Item = [u32; 2]> {
    tree_sizes(model).scan(tables(model).last().map_or(0, |last| last.end), |end, sizes| {
        Some(sizes.map(|size| std::mem::replace(end, end.saturating_add(size))))
    })
}

/// Two a node, then three a facet.
pub fn tree_vectors(tree: &Tree) -> u32 {
    (2 * tree.nodes.len() + 3 * tree.facets.len()) as u32
}

pub fn table_vectors(model: &Model) -> u32 {
    let of_cloths = tables(model).last().map_or(0, |last| last.end);
    tree_sizes(model).flatten().fold(of_cloths, u32::saturating_add)
}

pub fn encode_tables(model: &Model) -> Vec<[f32; 4]> {
    let mut vectors = Vec::with_capacity(table_vectors(model) as usize);
    for (cloth, tables) in model.cloths().iter().zip(tables(model)) {
        let Some(mesh) = &cloth.mesh else { continue };
        let entries = entries(mesh);
        let mut first = 0;
        for (local, vertex) in (0..).zip(cloth.vertices()) {
            let count = entries[first..].iter().take_while(|entry| entry.0 == local).count();
            vectors.push([first as f32, count as f32, (cloth.vertex_mass(vertex) / cloth.stencil.mass) as f32, 0.0]);
            first += count;
        }
        vectors.extend(
            entries.chunks(4).map(|four| std::array::from_fn(|at| four.get(at).map_or(0.0, |entry| entry.1 as f32))),
        );
        vectors.resize(tables.triangles as usize, [0.0; 4]);
        vectors.extend(mesh.elements.iter().flat_map(encode_element));
        if tables.fans < tables.end {
            vectors
                .extend(mesh.fans.starts.windows(2).map(|ends| [ends[0] as f32, (ends[1] - ends[0]) as f32, 0.0, 0.0]));
            vectors.extend(mesh.fans.spokes.iter().map(|&[end, third]| [end as f32, third as f32, 0.0, 0.0]));
        }
    }
    for (solid, ridges) in model.solids().iter().zip(model.ridges()) {
        match solid.as_deref() {
            Some(Solid { tree, skin: Some(skin), .. }) => encode_skin(tree, skin, &mut vectors),
            Some(Solid { tree, .. }) => encode_tree(tree, &[], &mut vectors),
            None => {}
        }
        ridges.iter().for_each(|ridges| encode_tree(&ridges.tree, &[], &mut vectors));
    }
    vectors
}

/// The corners of a facet that `is_closed` have a w of one.
fn encode_tree(tree: &Tree, is_closed: &[bool], vectors: &mut Vec<[f32; 4]>) {
    let nodes =
        tree.nodes.iter().flat_map(|node| [node.low.extend(node.skip as f32), node.high.extend(node.facet as f32)]);
    let facets = tree.facets.iter().zip(is_closed.iter().chain(std::iter::repeat(&false)));
    let corners = facets.flat_map(|(facet, &is_closed)| facet.map(|corner| corner.extend(is_closed.into())));
    vectors.extend(nodes.chain(corners).map(<[f32; 4]>::from));
}

fn encode_skin(tree: &Tree, skin: &Skin, vectors: &mut Vec<[f32; 4]>) {
    (0..2).for_each(|_| encode_tree(tree, &skin.is_closed, vectors));
    for (corner, influence) in tree.facets.as_flattened().iter().zip(skin.influences.as_flattened()) {
        // A joint without weight need not exist.
        let joints =
            std::array::from_fn(|at| if influence.weights[at] == 0.0 { 0.0 } else { influence.joints[at].into() });
        vectors.extend([corner.extend(1.0).into(), joints, influence.weights]);
    }
}

/// Each vertex with eight times an element that it has a part in, plus its corner there.
fn entries(mesh: &Triangles) -> Vec<(u32, u32)> {
    let corners = (0..).zip(&mesh.elements).flat_map(|(index, element): (u32, &Element)| {
        let corners =
            (0..).zip(element.vertices).filter(|&(corner, vertex)| corner < 3 || vertex != element.vertices[0]);
        corners.map(move |(corner, vertex)| (vertex, 8 * index + corner))
    });
    let mut entries: Vec<_> = corners.collect();
    entries.sort_unstable();
    entries
}

fn encode_element(Element { vertices, triangle }: &Element) -> [[f32; 4]; TRIANGLE_VECTORS as usize] {
    let ([a, b, c, d, e, f], [x, y, z]) = (vertices.map(|vertex| vertex as f32), triangle.bends);
    let near = |[a, b, c, d, _]: [f32; 5]| [a, b, c, d];
    [
        [a, b, c, d],
        [e, f, triangle.stretch_area, triangle.bend_area],
        [triangle.warp[0], triangle.warp[1], triangle.weft[0], triangle.weft[1]],
        near(x),
        near(y),
        near(z),
        [x[4], y[4], z[4], 0.0],
        [triangle.rest_bends[0], triangle.rest_bends[1], triangle.rest_bends[2], 0.0],
    ]
}

/// What `shaders/surface.wgsl` needs of a mesh: five words for each vertex (the one that it is welded to,
/// where that one's fan starts, its length, and the UV), then the two other corners of each triangle of each fan.
pub fn encode_fans(mesh: &Triangles, words: &mut Vec<u32>) {
    let corners = sorted_corners(mesh.elements.iter().map(|&Element { vertices: [a, b, c, ..], .. }| [a, b, c]));
    let fans = (words.len() + 5 * mesh.uvs.len()) as u32;
    for (&source, uv) in mesh.welded_to.iter().zip(&mesh.uvs) {
        let [first, end] =
            [source, source + 1].map(|vertex| corners.partition_point(|corner| corner[0] < vertex) as u32);
        words.extend([source, fans + 2 * first, end - first, uv.x.to_bits(), uv.y.to_bits()]);
    }
    words.extend(corners.iter().flat_map(|&[_, next, previous]| [next, previous]));
}
