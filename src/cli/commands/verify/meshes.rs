//! The hanging strip and the cantilever again, on irregular triangles, and a sphere under pressure.

use crate::glam::{Vec2, Vec3};
use crate::scene::{Cloth, Mesh, Pin};

use super::rig::{DENSITY, GRAVITY, Measured, Rig, WEIGHT, material, mean, run};
use super::statics::{CANTILEVERS, SETTLING, STRAIN};

const TOLERANCE: f64 = 0.03;
/// How far a vertex may stray from its lattice point, in cells.
const JITTER: f32 = 0.35;
const ROWS: u32 = 9;

/// Along X from `first` (m), in `columns` that are a `cell` apart. The first two and the last stay straight.
fn irregular_strip(columns: u32, cell: f64, first: f64) -> Mesh {
    let position = |vertex: u32| {
        let (column, row) = (vertex / ROWS, vertex % ROWS);
        // Irrational steps, so that no pattern repeats.
        let noise = (Vec2::new(0.754_877_7, 0.569_840_3) * (vertex * vertex % 1009) as f32).fract() * 2.0 - 1.0;
        let may_stray =
            Vec2::new(f32::from((2..columns - 1).contains(&column)), f32::from((1..ROWS - 1).contains(&row)));
        let place = (Vec2::new(column as f32, row as f32) + JITTER * noise * may_stray) * cell as f32;
        Vec3::new(place.x + first as f32, 0.0, place.y)
    };
    let positions: Vec<_> = (0..columns * ROWS).map(position).collect();
    let halves = |a: u32| {
        let [b, c, d] = [a + 1, a + ROWS, a + ROWS + 1];
        let length = |from: u32, to: u32| positions[from as usize].distance(positions[to as usize]);
        if length(a, d) < length(b, c) { [[a, b, d], [a, d, c]] } else { [[a, b, c], [b, d, c]] }
    };
    let triangles: Vec<_> =
        (0..(columns - 1) * ROWS).filter(|corner| corner % ROWS + 1 < ROWS).flat_map(halves).collect();
    Mesh::new(&positions, &triangles, &[])
}

fn tip(positions: &[Vec3]) -> crate::glam::DVec3 {
    mean(&positions[positions.len() - ROWS as usize..])
}

pub fn hanging(rig: &mut Rig) -> Measured<()> {
    let (length, stretch) = (0.3_f64, 100.0);
    let measure = || {
        let mut strip = Cloth::mesh(irregular_strip(17, length / 16.0, 0.0)).made_of(material(stretch, 1e-5));
        strip.material.shear = 5.0;
        let mut scene = rig.scene([strip.rotated([0.0, 0.0, -90.0]).pinned(Pin::vertices(0..ROWS))]);
        let frequency = std::f64::consts::FRAC_PI_2 / length * (stretch / DENSITY).sqrt();
        scene.world.drag = 2.0 * frequency;
        Ok(-length - tip(&run(&mut rig.start(&scene)?, SETTLING / frequency)?.positions).y)
    };
    rig.check("extension, m".into(), WEIGHT * length * length / (2.0 * stretch), measure(), TOLERANCE).map(drop)
}

pub fn cantilever(rig: &mut Rig) -> Measured<()> {
    let (length, segments) = (0.1_f64, 16);
    for (gamma, exact, _) in [CANTILEVERS[2], CANTILEVERS[3]] {
        let measure = || {
            // Two pinned columns clamp the strip midway between them.
            let cell = length / (f64::from(segments) + 0.5);
            let strip =
                Cloth::mesh(irregular_strip(segments + 2, cell, -cell / 2.0)).pinned(Pin::vertices(0..2 * ROWS));
            let mut strip = strip.made_of(material(WEIGHT * length / STRAIN, WEIGHT * length.powi(3) / gamma));
            strip.material.shear = 5.0;
            let mut scene = rig.scene([strip]);
            let frequency = (GRAVITY / length * (12.36 / gamma + 1.45)).sqrt();
            scene.world.drag = 2.0 * frequency;
            let tip = tip(&run(&mut rig.start(&scene)?, SETTLING / frequency)?.positions);
            Ok(-tip.y / tip.x)
        };
        rig.check(format!("drop / reach at Γ = {gamma}"), exact, measure(), TOLERANCE)?;
    }
    Ok(())
}

/// Each face of an octahedron is cut into `steps`² triangles. The vertices along its edges are welded as it is loaded.
fn sphere(radius: f64, steps: u32) -> Mesh {
    let (mut positions, mut triangles) = (Vec::new(), Vec::new());
    for octant in 0..8 {
        let (signs, first) =
            (Vec3::from([1, 2, 4].map(|bit| if octant & bit == 0 { 1.0 } else { -1.0 })), positions.len() as u32);
        for (row, column) in (0..=steps).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let angles = Vec3::from([steps - row, row - column, column].map(|share| share as f32))
                * (std::f32::consts::FRAC_PI_2 / steps as f32);
            positions.push(angles.map(f32::sin).normalize() * signs * radius as f32);
            let (here, below) = (first + row * (row + 1) / 2 + column, first + (row + 1) * (row + 2) / 2 + column);
            triangles.extend((row < steps).then_some([here, below, below + 1]));
            triangles.extend((row < steps && column < row).then_some([here, below + 1, here + 1]));
        }
    }
    Mesh::new(&positions, &triangles, &[])
}

/// Without contraction, a sphere of radius R and stretch K has the strain ε for which 2·(K + G)·ε = p·R·(1 + ε)², where G is its shear.
pub fn balloon(rig: &mut Rig) -> Measured<()> {
    let (radius, stretch, shear) = (0.1, 100.0, 1.0);
    for strain in [0.01, 0.2_f64] {
        let measure = || {
            let mut balloon = Cloth::mesh(sphere(radius, 12)).made_of(material(stretch, 1e-6));
            (balloon.material.shear, balloon.pressure) =
                (shear, 2.0 * (stretch + shear) * strain / (radius * (1.0 + strain).powi(2)));
            let mut scene = rig.scene([balloon]);
            let frequency = (2.0 * stretch / DENSITY).sqrt() / radius;
            (scene.world.gravity, scene.world.drag) = (Default::default(), frequency);
            let mut simulation = rig.start(&scene)?;
            let area = |state: crate::State| {
                let triangles = state
                    .model()
                    .triangles()
                    .map(|face| face.map(|vertex| state.positions[vertex as usize].as_dvec3()));
                triangles.map(|[a, b, c]| (b - a).cross(c - a).length()).sum::<f64>()
            };
            let before = area(simulation.state()?);
            Ok((area(run(&mut simulation, 4.0 * SETTLING / frequency)?) / before).sqrt() - 1.0)
        };
        rig.check("strain of a sphere under pressure".into(), strain, measure(), super::rig::TOLERANCE)?;
    }
    Ok(())
}
