//! A cloth that is a triangle mesh: its shape at rest.
//!
//! Every vertex of the file keeps its place. One that was welded to another, or that no triangle
//! uses, has no mass and is not stepped.

mod bounds;
mod disc;
mod element;
mod lanczos;
mod patch_test;
mod rest_shape;
mod source;

use glam::{DVec3, Vec2};

pub use bounds::frequency_bounds;
pub use element::Element;
pub use source::{Source, load_cloth, load_solid, load_still, size_warning};

use super::maps::Factors;
use crate::formats::{Parts, Repaired};
use crate::geometry::bvh::cluster;
use crate::geometry::{Edges, closed_parts, side_vertices};
use rest_shape::RestShape;
pub use rest_shape::area;

#[derive(Debug)]
pub struct Triangles {
    /// As it is given, in m, with Y up.
    pub positions: Vec<DVec3>,
    /// In the file's vertices, as they are drawn and written.
    pub faces: Vec<[u32; 3]>,
    /// For each face, if the file has UVs.
    pub corner_uvs: Vec<[Vec2; 3]>,
    /// For each vertex: its first in the file, or else a flat projection.
    pub uvs: Vec<Vec2>,
    pub welded_to: Vec<u32>,
    /// While it is being sewn: the vertex that each will be welded to. Else it is empty.
    pub sewn_to: Vec<u32>,
    pub parts: Parts,
    /// For each vertex, its mass over the material's density, in m².
    pub areas: Vec<f64>,
    /// The sum of those.
    pub weighted_area: f64,
    /// In m².
    pub area: f64,
    /// What it encloses as it is given, in m³, if it is closed and has no seams.
    pub volume: Option<f64>,
    /// For each face.
    pub elements: Vec<Element>,
    /// The vertices in compact clusters, and the place of each vertex in that order.
    pub order: Vec<u32>,
    pub slots: Vec<u32>,
    /// The mean over the area of each triangle's longest edge, in m.
    pub coarseness: f64,
    spectrum: bounds::Cache,
    /// The corners of a box around the faces.
    pub bounds: [DVec3; 2],
    /// The lengths (m) that the UVs span from 0 to 1.
    pub pattern_size: [f64; 2],
    /// The stepped vertex nearest to the middle of the box.
    pub middle: u32,
    /// What was done to it.
    pub repairs: Vec<String>,
    /// Of its source, for checkpoints.
    pub digest: u64,
    settings: Settings,
}

/// All that the triangles of a mesh depend on beside it.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The rigidity along the warp over that along the weft.
    anisotropy: f64,
    /// Whether its seams are still open.
    is_open: bool,
    is_inflated: bool,
    /// If its UVs are its rest shape: the length (m) of one unit of them, if that is given.
    uv_scale: Option<Option<f64>>,
    factors: Factors,
}

impl Triangles {
    /// While it is being sewn: each vertex that a stitch pulls to another, with that one.
    pub fn open_stitches(&self) -> impl Iterator<Item = [u32; 2]> {
        let pairs = (0..).zip(&self.sewn_to).map(|(vertex, &target)| [vertex, target]);
        pairs.filter(|&[vertex, target]| vertex != target && self.areas[vertex as usize] > 0.0)
    }

    fn new(Source { repaired, digest, seam_names, .. }: &Source, settings: Settings) -> Result<Self, String> {
        let Settings { anisotropy, is_open, is_inflated, uv_scale, ref factors } = settings;
        let mut repaired = repaired.clone();
        let closed_to = repaired.sewn_to.clone().filter(|_| !is_open).unwrap_or_else(|| repaired.welded_to.clone());
        if is_inflated {
            turn_outwards(&mut repaired, &closed_to)?;
        }
        let (welded, mesh) = (weld(&repaired.mesh.triangles, &closed_to), &repaired.mesh);
        let (edges, own_corners) = (Edges::new(&welded), || {
            mesh.triangles.iter().map(|face| face.map(|vertex| mesh.positions[vertex as usize]))
        });
        let uv_scale = uv_scale.map(|given| {
            given.unwrap_or_else(|| uv_length(&mesh.corner_uvs, own_corners().map(rest_shape::area).sum()))
        });
        let mut rest = RestShape::new(&repaired, uv_scale, &factors.lengths)?;
        match repaired.sewn_to.as_ref().filter(|_| is_open) {
            Some(sewn_to) => rest.gather(&Edges::new(&weld(&mesh.triangles, sewn_to))),
            None => rest.gather(&edges),
        }
        let mut elements = element::build(&welded, &edges, &rest, &mesh.corner_uvs, anisotropy);
        let is_closed = repaired.sewn_to.is_none() && edges.iter().all(|sides| sides.len() == 2);
        let volume = is_closed.then(|| own_corners().map(|[a, b, c]| a.dot(b.cross(c)) / 6.0).sum::<f64>().abs());
        let Repaired { mesh, sewn_to, notes: mut repairs, .. } = repaired;
        let crate::formats::Mesh { positions, triangles: faces, corner_uvs, parts, .. } = mesh;

        let [mut areas, mut weighted] = [(); 2].map(|()| vec![0.0; positions.len()]);
        for (face, element) in elements.iter().enumerate() {
            for (vertex, own) in welded[face].into_iter().zip(faces[face]) {
                let third = f64::from(element.triangle.stretch_area) * rest.fullness[face] / 3.0;
                areas[vertex as usize] += third;
                weighted[vertex as usize] += third * factors.mass(face, own);
            }
        }
        let slivers = bounds::soften_slivers(&mut elements, &areas);
        // Those of a pattern are the mesher's own, and are only a little smaller than the rest.
        if slivers > 0 && seam_names.is_empty() {
            repairs.push(format!("softened {slivers} thin or tiny triangles, which would have set the step for all"));
        }
        for (element, [stretch, bending]) in elements.iter_mut().zip(&factors.stiffnesses) {
            element.triangle.stretch_area *= *stretch as f32;
            element.triangle.bend_area *= *bending as f32;
        }
        let stepped = || (0..).zip(&positions).zip(&areas).filter(|(_, area)| **area > 0.0).map(|(vertex, _)| vertex);
        let grow = |[low, high]: [DVec3; 2], (_, &position): (u32, &DVec3)| [low.min(position), high.max(position)];
        let bounds = stepped().fold([DVec3::INFINITY, DVec3::NEG_INFINITY], grow);
        let distance = |position: &DVec3| position.distance_squared(bounds[0].midpoint(bounds[1]));
        let middle = stepped().min_by(|a, b| distance(a.1).total_cmp(&distance(b.1))).map_or(0, |(vertex, _)| vertex);
        let (area, weighted_area) = (areas.iter().sum(), weighted.iter().sum());
        let (uvs, pattern_size) = if corner_uvs.is_empty() {
            projected_uvs(&positions, bounds)
        } else {
            (first_uvs(positions.len(), &faces, &corner_uvs), [uv_length(&corner_uvs, area); 2])
        };
        let order: Vec<_> =
            cluster(positions.iter().map(|position| position.as_vec3()).zip(0..).collect(), 0).collect();
        let mut slots = vec![0; order.len()];
        (0..).zip(&order).for_each(|(slot, &vertex)| slots[vertex as usize] = slot);
        Ok(Self {
            digest: *digest,
            order,
            slots,
            coarseness: coarseness(&rest),
            spectrum: Default::default(),
            positions,
            faces,
            corner_uvs,
            uvs,
            welded_to: closed_to,
            sewn_to: sewn_to.filter(|_| is_open).unwrap_or_default(),
            parts,
            areas: weighted,
            weighted_area,
            area,
            volume,
            elements,
            bounds,
            pattern_size,
            middle,
            repairs,
            settings,
        })
    }
}

fn weld(faces: &[[u32; 3]], welded_to: &[u32]) -> Vec<[u32; 3]> {
    faces.iter().map(|face| face.map(|vertex| welded_to[vertex as usize])).collect()
}

/// Pressure pushes on the back of each face.
fn turn_outwards(Repaired { mesh, .. }: &mut Repaired, welded_to: &[u32]) -> Result<(), String> {
    let welded = weld(&mesh.triangles, welded_to);
    if let Some(&[(_, side), ..]) = Edges::new(&welded).iter().find(|sides| sides.len() % 2 == 1) {
        let [start, end, _] = side_vertices(&mesh.triangles, side);
        return Err(format!(
            "it is open between vertices {start} and {end}, so it cannot hold a `pressure`; close it, or remove that"
        ));
    }
    let parts = closed_parts(&mesh.positions, &welded);
    if parts.contains(&None) {
        return Err("it has no inside, so it cannot hold a `pressure`; mend its seams, or remove that".to_owned());
    }
    mesh.turn_over(&Vec::from_iter(parts.into_iter().flatten()));
    Ok(())
}

fn coarseness(rest: &RestShape) -> f64 {
    let (mut sum, mut weights) = (0.0, 0.0);
    for (face, &[a, b, c]) in rest.corners.iter().enumerate() {
        let (weight, longest) = ((b - a).cross(c - a).length(), a.distance(b).max(b.distance(c)).max(c.distance(a)));
        (sum, weights) = (sum + weight * longest * rest.scale(face), weights + weight);
    }
    sum / weights
}

/// Of one unit of UVs that cover an `area` (m²), in m.
fn uv_length(corner_uvs: &[[Vec2; 3]], area: f64) -> f64 {
    let mapped: f64 =
        corner_uvs.iter().map(|&[a, b, c]| (b - a).as_dvec2().perp_dot((c - a).as_dvec2()).abs() / 2.0).sum();
    (area / mapped.clamp(1e-6, 1e12)).sqrt()
}

pub fn first_uvs(vertices: usize, faces: &[[u32; 3]], corner_uvs: &[[Vec2; 3]]) -> Vec<Vec2> {
    let mut uvs = vec![Vec2::ZERO; vertices];
    for (&vertex, &uv) in faces.as_flattened().iter().zip(corner_uvs.as_flattened()).rev() {
        uvs[vertex as usize] = uv;
    }
    uvs
}

/// Along the axis in which the mesh is thinnest.
fn projected_uvs(positions: &[DVec3], [low, high]: [DVec3; 2]) -> (Vec<Vec2>, [f64; 2]) {
    let size = (high - low).max(DVec3::splat(1e-12));
    let axes = [[2, 1], [0, 2], [0, 1]][size.min_position()];
    let uv = |position: &DVec3| Vec2::from(axes.map(|axis| ((position[axis] - low[axis]) / size[axis]) as f32));
    (positions.iter().map(uv).collect(), axes.map(|axis| size[axis]))
}
