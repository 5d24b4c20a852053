//! Pins and unpins single vertices of a scene.

use crate::glam::DVec3;
use crate::scene::Pin;
use crate::{Model, Result, Scene, State};

use super::drag::nearest_triangle;

/// In radians: a click this near to a pin is on it.
const CLICK_ANGLE: f64 = 0.008;

/// `scene` without the pin that a ray from the eye points at, or else with one on the vertex that it does.
pub fn toggle(scene: &Scene, state: &State, eye: DVec3, ray: DVec3) -> Result<Option<Scene>> {
    let (model, mut scene) = (state.model(), scene.clone());
    let angle = |vertex: &u32| ray.angle_between(state.positions[*vertex as usize].as_dvec3() - eye);
    let nearest = |vertices: &mut dyn Iterator<Item = u32>| vertices.min_by(|a, b| angle(a).total_cmp(&angle(b)));
    let hit = nearest_triangle(model, state, eye, ray).and_then(|(_, triangle)| nearest(&mut triangle.into_iter()));
    let pinned = nearest(&mut model.cloths().iter().flat_map(|cloth| cloth.pins()).copied());
    let pinned = pinned.filter(|pin| angle(pin) <= hit.as_ref().map_or(0.0, angle).max(CLICK_ANGLE));
    let Some(vertex) = pinned.or(hit) else { return Ok(None) };
    let cloth = model.cloths().partition_point(|cloth| cloth.vertices().end <= vertex);
    let vertex = vertex - model.cloths()[cloth].vertices().start;
    if pinned.is_none() {
        scene.cloths[cloth].pins.push(Pin::vertices([vertex]));
        return Ok(Some(scene));
    }
    let mut kept = Vec::new();
    for pin in &scene.cloths[cloth].pins {
        let vertices = selected(&scene, cloth, std::slice::from_ref(pin))?;
        if !vertices.contains(&vertex) {
            kept.push(pin.clone());
        } else if vertices.len() > 1 {
            kept.push(holding_like(pin, vertices.into_iter().filter(|&other| other != vertex)));
        }
    }
    scene.cloths[cloth].pins = kept;
    Ok(Some(scene))
}

/// A pin on other `vertices` that is attached and released as `pin` is.
pub fn holding_like(pin: &Pin, vertices: impl IntoIterator<Item = u32>) -> Pin {
    let mut other = Pin::vertices(vertices);
    (other.attach, other.joint, other.release) = (pin.attach.clone(), pin.joint.clone(), pin.release);
    other
}

/// The vertices that some `pins` of a cloth select, ascending.
pub fn selected(scene: &Scene, cloth: usize, pins: &[Pin]) -> Result<Vec<u32>> {
    let (mut alone, mut cloth) = (scene.clone(), scene.cloths[cloth].clone());
    (cloth.pins, cloth.self_collision) = (pins.to_vec(), false);
    cloth.pins.iter_mut().for_each(|pin| (pin.attach, pin.joint, pin.release) = (None, None, None));
    (alone.cloths, alone.colliders) = (vec![cloth], Vec::new());
    Ok(Model::new(&alone)?.cloths()[0].pins().to_vec())
}
