//! The same scene at another resolution.

use crate::glam::{DVec2, UVec2};
use crate::scene::Pin;
use crate::{Result, Scene};

use super::pinning::{holding_like, selected};

/// `scene` with `factor` times as many cells along each side of each grid.
pub fn resample(scene: &Scene, factor: f64) -> Result<Scene> {
    let mut resampled = scene.clone();
    if factor == 1.0 {
        return Ok(resampled);
    }
    for (index, cloth) in resampled.cloths.iter_mut().enumerate() {
        let Some(grid) = &mut cloth.grid else { continue };
        let from = UVec2::from(grid.particles);
        let to = particles(from, factor);
        grid.particles = to.into();
        cloth.pleats = cloth.pleats.filter(|pleats| pleats.count <= (to.x - 1) / 4);
        let moved = |alike: &[Pin]| Ok(holding_like(&alike[0], move_pins(&selected(scene, index, alike)?, from, to)));
        let is_alike = |a: &Pin, b: &Pin| (&a.attach, &a.joint, a.release) == (&b.attach, &b.joint, b.release);
        cloth.pins = cloth.pins.chunk_by(is_alike).map(moved).collect::<Result<_>>()?;
    }
    Ok(resampled)
}

/// Of a grid that had so many `before`.
pub fn particles(before: UVec2, factor: f64) -> UVec2 {
    ((before - 1).as_dvec2() * factor).round().as_uvec2().max(UVec2::ONE) + 1
}

/// Pins the new vertex nearest to each old pin, and those that lie between old pins.
fn move_pins(pins: &[u32], from: UVec2, to: UVec2) -> Vec<u32> {
    let carried = |vertex: u32, from: UVec2, to: UVec2| {
        (UVec2::new(vertex % from.x, vertex / from.x) * (to - 1)).as_dvec2() / (from - 1).as_dvec2()
    };
    let vertex = |place: DVec2, grid: UVec2| place.y as u32 * grid.x + place.x as u32;
    let is_between_pins = |&new: &u32| {
        let place = carried(new, to, from);
        let (low, high) = (place.floor(), place.ceil());
        [low, high, low.with_x(high.x), low.with_y(high.y)]
            .iter()
            .all(|&old| pins.binary_search(&vertex(old, from)).is_ok())
    };
    let nearest = pins.iter().map(|&pin| vertex(carried(pin, from, to).round(), to));
    nearest.chain((0..to.x * to.y).filter(is_between_pins)).collect()
}

#[cfg(test)]
mod tests {
    use crate::Model;

    use super::*;

    fn pins(name: &str, factor: f64) -> Vec<u32> {
        Model::new(&resample(&Scene::open(name).unwrap(), factor).unwrap()).unwrap().cloths()[0].pins().to_vec()
    }

    #[test]
    fn hooks_stay_hooks_and_edges_stay_edges() {
        assert_eq!(pins("curtain", 2.0), (0..=224).step_by(16).collect::<Vec<_>>());
        assert_eq!(pins("flag", 2.0), (0..81).map(|row| row * 121).collect::<Vec<_>>());
        assert_eq!(pins("flag", 0.5), (0..21).map(|row| row * 31).collect::<Vec<_>>());
    }

    #[test]
    fn pins_stay_attached() {
        let attached = |scene: &Scene| scene.cloths[0].pins.iter().map(|pin| pin.attach.clone()).collect::<Vec<_>>();
        let scene = Scene::open("twist").unwrap();
        assert_eq!(attached(&resample(&scene, 0.5).unwrap()), attached(&scene));
    }
}
