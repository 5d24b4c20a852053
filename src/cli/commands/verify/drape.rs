//! Cusick's drape test (ISO 9073-9): a disc of fabric is clamped on a smaller one, and hangs over its rim.
//!
//! The drape coefficient is the share of the overhang's area that its shadow keeps. Unlike the other cases, this one has
//! ranges that were measured on real fabrics in place of an exact answer. `docs/fabrics.md` gives their sources.

use std::f64::consts::PI;

use crate::glam::{Vec2, Vec3, Vec3Swizzles};
use crate::scene::{Cloth, Fabric, Mesh, Pin};
use crate::{Backend, Simulation, State};

use super::rig::{Measured, Rig, run};

/// Of the specimen and of its support, in m.
const RADIUS: f64 = 0.15;
const SUPPORT: f64 = 0.09;
/// Along a radius, in the coarse run and in the fine one.
const CELLS: [u32; 2] = [18, 27];
const MAX_CHANGE: f64 = 0.05;
/// Vertices within this share of a cell of the support's rim are moved onto it. Without that it is jagged, and converges slowly.
const SNAP_SHARE: f64 = 0.35;
/// In 1/s and s. The hem comes down as gently as from the tester's ring.
const DRAG: f64 = 12.0;
const SECONDS: f64 = 1.25;
/// The shadow is sampled along so many rays.
const RAYS: usize = 720;

const RANGES: [(Fabric, [f64; 2]); 9] = [
    (Fabric::Chiffon, [0.15, 0.30]),
    (Fabric::Jersey, [0.20, 0.40]),
    (Fabric::Silk, [0.20, 0.40]),
    (Fabric::Polyester, [0.20, 0.40]),
    (Fabric::Wool, [0.40, 0.70]),
    (Fabric::Leather, [0.47, 0.70]),
    (Fabric::Cotton, [0.60, 0.76]),
    (Fabric::Denim, [0.70, 0.90]),
    (Fabric::Canvas, [0.70, 0.90]),
];

pub fn cusick(rig: &mut Rig) -> Measured<()> {
    for (fabric, [low, high]) in RANGES {
        let (middle, quantity) = (low.midpoint(high), format!("{fabric}: drape coefficient, {low:.2} to {high:.2}"));
        let fine = drape_coefficient(rig, fabric, CELLS[1]);
        if let Some(fine) = rig.check(quantity, middle, fine, high / middle - 1.0)? {
            let change = drape_coefficient(rig, fabric, CELLS[0]).map(|coarse| coarse - fine);
            rig.check(format!("{fabric}: its change on coarser cells"), 0.0, change, MAX_CHANGE)?;
        }
    }
    Ok(())
}

fn drape_coefficient(rig: &Rig, fabric: Fabric, cells: u32) -> Measured<f64> {
    let disc = Simulation::with_options(&rig.scene([Cloth::mesh(Mesh::disc(RADIUS, cells))]), Backend::Cpu)?.state()?;
    let reach = SNAP_SHARE * RADIUS / f64::from(cells);
    let flat: Vec<_> = disc.positions.iter().map(|position| position.as_dvec3()).collect();
    let snapped = flat.iter().map(|&point| match (point.length() - SUPPORT).abs() < reach {
        true => (point.normalize() * SUPPORT).as_vec3(),
        false => point.as_vec3(),
    });
    let mesh = Mesh::new(&snapped.collect::<Vec<Vec3>>(), &disc.model().triangles().collect::<Vec<_>>(), &[]);
    let clamped = (0..).zip(&flat).filter(|(_, point)| point.length() < SUPPORT + reach).map(|(vertex, _)| vertex);
    let mut scene = rig.scene([Cloth::mesh(mesh).made_of(fabric).pinned(Pin::vertices(clamped))]);
    scene.world.drag = DRAG;
    let mut simulation = rig.start(&scene)?;
    let [whole, draped] = [simulation.state()?, run(&mut simulation, SECONDS)?].map(|state| shadow(&state));
    let support = PI * SUPPORT * SUPPORT;
    Ok((draped - support) / (whole - support))
}

/// In m², from how far out the cloth reaches along each ray.
fn shadow(state: &State) -> f64 {
    let (mut reaches, step) = ([0.0_f32; RAYS], std::f32::consts::TAU / RAYS as f32);
    for [a, b, c] in state.model().triangles().map(|face| face.map(|vertex| state.positions[vertex as usize].xz())) {
        for [from, to] in [[a, b], [b, c], [c, a]].into_iter().filter(|[from, to]| from.perp_dot(*to).abs() > 1e-9) {
            let ends = [from.to_angle(), from.to_angle() + from.angle_to(to)].map(|angle| angle / step);
            for ray in ends[0].min(ends[1]).ceil() as i32..=ends[0].max(ends[1]).floor() as i32 {
                let along = from.perp_dot(to) / Vec2::from_angle(ray as f32 * step).perp_dot(to - from);
                let reach = &mut reaches[ray.rem_euclid(RAYS as i32) as usize];
                *reach = reach.max(along.min(from.length().max(to.length())));
            }
        }
    }
    reaches.iter().map(|&reach| f64::from(reach * reach * step / 2.0)).sum()
}
