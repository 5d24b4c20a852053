//! Turns a sewing pattern into flat panels of triangles, with matching vertices along each seam.

mod specification;
mod triangulation;

use std::sync::Arc;

use glam::DVec2;

use super::repair::{Repaired, repair_unwelded};
use super::text::excerpt;
use super::{Mesh, Parts};
use crate::geometry::DisjointSets;
use crate::limits::MAX_PATTERN_VERTICES;
use specification::{Panel, Pattern, Stitch};

/// Neighbouring edges that together are shorter than this share of the spacing become one corner, or they would set the step.
const SHORTEST_SHARE: f64 = 0.45;
/// Or than this share of the panel's width, so that a narrow strap keeps its ends.
const WIDTH_SHARE: f64 = 0.25;
/// The shorter side of a gathered seam keeps its vertices at least this share of the spacing apart.
const GATHERED_SHARE: f64 = 0.8;
/// In m². A smaller panel is a line.
const MIN_AREA: f64 = 1e-8;

/// Each stitched vertex with the name of its seam, for messages.
pub type SeamNames = Vec<(u32, Arc<str>)>;

/// The panels in their places, in m, each with its own vertices and with its flat shape as UVs.
pub fn read_pattern(text: &str, spacing: f64) -> Result<(Repaired, SeamNames), String> {
    let pattern = Pattern::parse(text)?;
    check_size(&pattern, spacing)?;
    let counts = segment_counts(&pattern, spacing);
    let stitched = pattern.stitches.iter().map(|Stitch { sides: [[panel, edge], _], .. }| counts[*panel][*edge] + 1);
    if stitched.sum::<usize>() > MAX_PATTERN_VERTICES as usize {
        return Err(format!("its stitches join over {MAX_PATTERN_VERTICES} vertices; remove the repeated ones"));
    }
    let (mut mesh, mut borders, mut runs) = (Mesh::default(), Vec::new(), Vec::new());
    for (panel, counts) in pattern.panels.iter().zip(&counts) {
        runs.push((mesh.triangles.len(), panel.name.clone()));
        borders.push(add_panel(&mut mesh, panel, counts, spacing)?);
    }
    mesh.parts = Parts::from_runs(&runs, mesh.triangles.len());
    let (mut seams, mut names) = (Vec::new(), Vec::new());
    for Stitch { sides, is_right_to_wrong } in &pattern.stitches {
        let [first, mut second] = sides.map(|[panel, edge]| borders[panel][edge].clone());
        if !is_right_to_wrong {
            second.reverse();
        }
        seams.extend(first.into_iter().zip(second).map(<[u32; 2]>::from));
        let [from, to] = sides.map(|[panel, edge]| pattern.panels[panel].edge_name(edge));
        let name = Arc::<str>::from(format!("between {from} and {to}"));
        names.extend(
            sides.iter().flat_map(|&[panel, edge]| &borders[panel][edge]).map(|&vertex| (vertex, name.clone())),
        );
    }
    Ok((repair_unwelded(mesh)?.sew(&seams)?, names))
}

fn check_size(pattern: &Pattern, spacing: f64) -> Result<(), String> {
    if let Some(panel) = pattern.panels.iter().find(|panel| panel.signed_area().abs() < MIN_AREA) {
        return Err(format!("{}: the loop that starts here encloses no area; check its vertices", panel.edge_name(0)));
    }
    let of_panel =
        |panel: &Panel| panel.signed_area().abs() / (0.75_f64.sqrt() * spacing * spacing) + panel.perimeter() / spacing;
    match pattern.panels.iter().map(of_panel).sum::<f64>() {
        vertices if vertices <= MAX_PATTERN_VERTICES.into() => Ok(()),
        vertices => Err(format!(
            "a spacing of {spacing} m gives about {vertices:.0} vertices, more than the limit of {MAX_PATTERN_VERTICES}; use a wider one"
        )),
    }
}

/// For each edge of each panel. Edges that are stitched together have the same count, and one that is too short has none.
fn segment_counts(Pattern { panels, stitches }: &Pattern, spacing: f64) -> Vec<Vec<usize>> {
    let edges: Vec<_> =
        (0..panels.len()).flat_map(|panel| (0..panels[panel].edges.len()).map(move |edge| [panel, edge])).collect();
    let mut sets = DisjointSets::new(edges.len());
    for stitch in stitches {
        let [first, second] = stitch.sides.map(|side| edges.partition_point(|&edge| edge < side));
        sets.join(first, second);
    }
    let mut seams = vec![Vec::new(); edges.len()];
    edges.iter().enumerate().for_each(|(index, &edge)| seams[sets.root(index)].push(edge));
    let length = |&[panel, edge]: &[usize; 2]| panels[panel].edges[edge].length();
    let longest = |seam: &[[usize; 2]]| seam.iter().map(length).fold(0.0, f64::max);
    seams.sort_by(|a, b| longest(a).total_cmp(&longest(b)));

    let width = |panel: &Panel| 2.0 * panel.signed_area().abs() / panel.perimeter();
    let limits: Vec<_> =
        panels.iter().map(|panel| (SHORTEST_SHARE * spacing).min(WIDTH_SHARE * width(panel))).collect();
    let mut counts: Vec<_> = panels.iter().map(|panel| vec![1; panel.edges.len()]).collect();
    for seam in &seams {
        // With the neighbours that have become a corner already.
        let run_length = |&[panel, edge]: &[usize; 2]| {
            let all = counts[panel].len();
            let run = |step: usize| {
                (1..all).map(move |far| (edge + far * step) % all).take_while(|&other| counts[panel][other] == 0)
            };
            run(1).chain(run(all - 1)).chain([edge]).map(|edge| length(&[panel, edge])).sum::<f64>()
        };
        let shortest = seam.iter().map(length).fold(f64::INFINITY, f64::min);
        let wanted = ((shortest * longest(seam)).sqrt().min(shortest / GATHERED_SHARE) / spacing).round() as usize;
        // A small panel still needs three corners.
        let least = seam.iter().map(|&[panel, _]| 3_usize.div_ceil(panels[panel].edges.len())).max().unwrap_or(1);
        let count = if seam.iter().all(|edge| run_length(edge) < limits[edge[0]]) { 0 } else { wanted.max(least) };
        seam.iter().for_each(|&[panel, edge]| counts[panel][edge] = count);
    }
    counts
}

/// Returns the vertices along each edge, with both of its ends.
fn add_panel(mesh: &mut Mesh, panel: &Panel, counts: &[usize], spacing: f64) -> Result<Vec<Vec<u32>>, String> {
    let (mut points, mut starts) = (Vec::<DVec2>::new(), Vec::new());
    for (index, (edge, &count)) in panel.edges.iter().zip(counts).enumerate() {
        starts.push(points.len());
        // A corner that stands for some short edges lies midway along them.
        let before = (1..counts.len()).map(|back| (index + counts.len() - back) % counts.len());
        let first = before.take_while(|&other| counts[other] == 0).last().unwrap_or(index);
        let corner = panel.edges[first].at(0.0).midpoint(edge.at(0.0));
        points.extend((0..count).map(|step| if step == 0 { corner } else { edge.at(step as f64 / count as f64) }));
    }
    let (first, outline) = (mesh.positions.len() as u32, points.len());
    if outline < 3 {
        return Err(format!(
            "panel {} is too small for a spacing of {spacing} m; use a finer one",
            excerpt(&panel.name)
        ));
    }
    let (inner, triangles) = triangulation::fill(&points, spacing).map_err(|point| {
        let edge = panel.edge_name(starts.partition_point(|&start| start <= point) - 1);
        format!("{edge}: it crosses the outline of its panel; mend the panel, or use a finer spacing")
    })?;
    points.extend(inner);
    mesh.positions.extend(points.iter().map(|point| panel.placement.transform_point3(point.extend(0.0))));
    mesh.corner_uvs.extend(triangles.iter().map(|corners| corners.map(|corner| points[corner as usize].as_vec2())));
    mesh.triangles.extend(triangles.iter().map(|corners| corners.map(|corner| first + corner)));
    let border = |(&start, &count): (&usize, &usize)| {
        (start..=start + count).map(|point| first + (point % outline) as u32).collect()
    };
    Ok(starts.iter().zip(counts).map(border).collect())
}
