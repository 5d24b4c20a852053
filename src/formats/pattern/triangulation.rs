//! Fills the outline of a panel with nearly equilateral triangles.

use std::collections::{HashMap, HashSet};

use glam::DVec2;
use spade::handles::FixedVertexHandle;
use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation, mitigate_underflow};

use crate::geometry::BoxTree;

/// Inner points keep this share of the spacing from the outline.
const CLEARANCE_SHARE: f64 = 0.55;
/// The outline is triangulated this share of the spacing further in, so that the two sides of a slit may coincide.
const INSET_SHARE: f64 = 1e-5;
/// How often the inner points are smoothed and triangulated again, which evens out the band along the outline.
const SMOOTHINGS: u32 = 6;

/// An ear is split if its angle is over this (rad), and each new triangle has at least this share of the area of both.
const BLUNT_ANGLE: f64 = 1.3;
const EAR_SHARE: f64 = 0.3;

/// Returns the inner points, which are counted on from the `outline`, and triangles that wind as that does.
/// If the outline crosses itself, the error is the start of a side that does.
pub fn fill(outline: &[DVec2], spacing: f64) -> Result<(Vec<DVec2>, Vec<[u32; 3]>), usize> {
    let turn = sides(outline).map(|[from, to]| from.perp_dot(to)).sum::<f64>().signum();
    let inwards = |[from, to]: [DVec2; 2]| (to - from).normalize_or_zero().perp() * turn;
    let normals: Vec<_> = sides(outline).map(inwards).collect();
    let inset = |index: usize| {
        let before = (index + outline.len() - 1) % outline.len();
        let along = (outline[index] - outline[before]).normalize_or_zero();
        outline[index] + (normals[before] + normals[index]).normalize_or(along) * (INSET_SHARE * spacing)
    };
    let mut points: Vec<_> = (0..outline.len()).map(inset).collect();
    // A crossed outline has no inside to fill.
    triangulate(&points, outline.len(), turn)?;
    points.extend(lattice(outline, spacing));
    let mut triangles = triangulate(&points, outline.len(), turn)?;
    for _ in 0..SMOOTHINGS {
        smooth(&mut points, outline.len(), &triangles);
        triangles = triangulate(&points, outline.len(), turn)?;
    }
    split_ears(&points, outline.len(), &mut triangles);
    smooth(&mut points, outline.len(), &triangles);
    Ok((points.split_off(outline.len()), triangles))
}

fn sides(outline: &[DVec2]) -> impl Iterator<Item = [DVec2; 2]> {
    (0..outline.len()).map(|index| [outline[index], outline[(index + 1) % outline.len()]])
}

/// The points of a triangular lattice that lie well inside, with a row through the middle.
fn lattice(outline: &[DVec2], spacing: f64) -> Vec<DVec2> {
    let [low, high] = outline
        .iter()
        .fold([DVec2::INFINITY, DVec2::NEG_INFINITY], |[low, high], &point| [low.min(point), high.max(point)]);
    let (middle, rise, clearance) = (low.midpoint(high), spacing * 0.75_f64.sqrt(), CLEARANCE_SHARE * spacing);
    let corner = |point: DVec2| (point - middle).as_vec2().extend(0.0);
    let tree = BoxTree::new(sides(outline).collect(), |&[from, to]| [from.min(to), from.max(to)].map(corner));
    let is_clear = |&point: &DVec2| {
        tree.overlapping([point - clearance, point + clearance].map(corner)).all(|[from, to]| {
            let share = ((point - from).dot(to - from) / from.distance_squared(to)).clamp(0.0, 1.0);
            point.distance(from.lerp(to, share)) >= clearance
        })
    };
    let (rows, mut points) = (((high.y - middle.y) / rise) as i64, Vec::new());
    for row in -rows..=rows {
        let (y, first) = (middle.y + row as f64 * rise, middle.x + (row & 1) as f64 * spacing / 2.0);
        let near = tree.overlapping([low.with_y(y - clearance), high.with_y(y + clearance)].map(corner));
        let crossed = near.filter(|[from, to]| (from.y < y) != (to.y < y));
        let mut crossings: Vec<_> = crossed.map(|[from, to]| from.lerp(to, (y - from.y) / (to.y - from.y)).x).collect();
        crossings.sort_by(f64::total_cmp);
        for span in crossings.as_chunks().0 {
            let [enters, leaves] = span.map(|x| ((x - first) / spacing).ceil() as i64);
            points
                .extend((enters..leaves).map(|column| DVec2::new(first + column as f64 * spacing, y)).filter(is_clear));
        }
    }
    points
}

/// The constrained Delaunay triangles inside the loop of the first `count` points, which runs anticlockwise if `turn` is positive.
fn triangulate(points: &[DVec2], count: usize, turn: f64) -> Result<Vec<[u32; 3]>, usize> {
    let mut delaunay = ConstrainedDelaunayTriangulation::<Point2<f64>>::new();
    for (index, point) in points.iter().enumerate() {
        let handle = delaunay.insert(mitigate_underflow(Point2::new(point.x, point.y)));
        if !handle.is_ok_and(|handle| handle.index() == index) {
            return Err(index.min(count - 1));
        }
    }
    let ends = |side: usize| [side, (side + 1) % count].map(FixedVertexHandle::from_index);
    if let Some(side) = (0..count).find(|&side| delaunay.try_add_constraint(ends(side)[0], ends(side)[1]).len() != 1) {
        return Err(side);
    }
    let first = delaunay.get_edge_from_neighbors(ends(0)[0], ends(0)[1]).ok_or(0_usize)?;
    let (mut open, mut seen) = (vec![if turn > 0.0 { first } else { first.rev() }], HashSet::new());
    let mut triangles = Vec::new();
    while let Some(edge) = open.pop() {
        let face = edge.face().as_inner().ok_or(0_usize)?;
        if seen.insert(face.fix()) {
            let [a, b, c] = face.vertices().map(|vertex| vertex.fix().index() as u32);
            triangles.push(if turn > 0.0 { [a, b, c] } else { [a, c, b] });
            open.extend(
                face.adjacent_edges().into_iter().filter(|edge| !edge.is_constraint_edge()).map(|edge| edge.rev()),
            );
        }
    }
    Ok(triangles)
}

/// Joins each blunt corner of the outline of `count` points to an inner point, by flipping the edge that cuts it off.
/// Two such ears that are sewn together would be one triangle twice.
fn split_ears(points: &[DVec2], count: usize, triangles: &mut [[u32; 3]]) {
    let turns = |[a, b, c]: [u32; 3]| [[a, b, c], [b, c, a], [c, a, b]];
    let is_chord = |&([from, to, _], _): &([u32; 3], usize)| (from.max(to) as usize) < count;
    let all = triangles.iter().zip(0..).flat_map(|(&own, face)| turns(own).map(|turned| (turned, face)));
    let mut sides: HashMap<_, _> =
        all.filter(is_chord).map(|([from, to, apex], face)| ([from, to], (apex, face))).collect();
    let area = |corners: [u32; 3]| {
        let [a, b, c] = corners.map(|corner| points[corner as usize]);
        (b - a).perp_dot(c - a)
    };
    for corner in 0..count as u32 {
        let [before, after] = [corner + count as u32 - 1, corner + 1].map(|own| own % count as u32);
        let [from, to] = if sides.contains_key(&[before, corner]) { [after, before] } else { [before, after] };
        let Some(((apex, ear), (inner, other))) = sides.remove(&[from, to]).zip(sides.remove(&[to, from])) else {
            continue;
        };
        let flipped = [[corner, from, inner], [corner, inner, to]];
        let [tip, left, right] = [corner, from, to].map(|own| points[own as usize]);
        let is_even = flipped.iter().all(|&own| area(own) / flipped.map(area).iter().sum::<f64>() >= EAR_SHARE);
        if apex == corner
            && inner as usize >= count
            && is_even
            && (left - tip).angle_to(right - tip).abs() > BLUNT_ANGLE
        {
            [triangles[ear], triangles[other]] = flipped;
        }
    }
}

/// Moves each point after the `fixed` ones to the centre of its triangles' area, if that turns none of them over.
fn smooth(points: &mut [DVec2], fixed: usize, triangles: &[[u32; 3]]) {
    let corners = crate::geometry::sorted_corners(triangles.iter().copied());
    for fan in corners.chunk_by(|a, b| a[0] == b[0]).filter(|fan| fan[0][0] as usize >= fixed) {
        let vertex = fan[0][0] as usize;
        let rim = || fan.iter().map(|corners| [corners[1], corners[2]].map(|corner| points[corner as usize]));
        let area = |apex: DVec2, [from, to]: [DVec2; 2]| (from - apex).perp_dot(to - apex);
        let moments =
            rim().map(|side| ((points[vertex] + side[0] + side[1]) / 3.0).extend(1.0) * area(points[vertex], side));
        let sum: glam::DVec3 = moments.sum();
        let centre = sum.truncate() / sum.z;
        if rim().all(|side| area(centre, side) * sum.z > 0.0) {
            points[vertex] = centre;
        }
    }
}
