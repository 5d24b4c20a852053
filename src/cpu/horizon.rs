//! Whether a cloth can reach any ridge within a frame. If not, it keeps the fused kernel.
//!
//! It allows for the cloth's speed, gravity, the wind and the colliders, and gives up under a force, a grab,
//! self-collision, moving pins or rigid bodies.
//! It is taken over the whole cloth, so all bands agree.

use glam::DVec3;

use super::band::{Band, get_lane};
use super::lanes::Lanes;
use crate::physics::collider::{Obstacle, roaming_radius, surface_speed};
use crate::physics::ledge::clearance;
use crate::physics::load::Load;
use crate::solver::Task;

pub fn may_meet_ridges<L: Lanes>(band: &mut Band<L>, Task { span, cloth, origin, substep, .. }: Task<L>) -> bool {
    let (model, seconds) = (span.model, span.model.frame_seconds());
    if model.ridges_for(cloth).next().is_none() {
        return false;
    }
    if cloth.self_collision || span.has_movers() {
        return true;
    }
    // The squares of the largest distance from the cloth's origin, and of the largest speed; and one for a load.
    let mut largest = DVec3::ZERO;
    band.slots(cloth).for_each(|(_, packet, lane)| {
        let [position, velocity] = [&band.packets[packet].position, &band.packets[packet].velocity];
        let squares = [position, velocity].map(|lanes| f64::from(get_lane(lanes, lane).length_squared()));
        largest = largest.max(DVec3::new(squares[0], squares[1], 0.0));
    });
    let is_pushed = |load: &Load<L>| {
        (0..L::COUNT).any(|lane| {
            load.grip.lanes()[lane] >= 0.0 && (load.grip.lanes()[lane] > 0.0 || load.vector.lane(lane) != DVec3::ZERO)
        })
    };
    largest.z = f64::from(band.loads.iter().any(is_pushed));
    let squares = band.team.combine(band.rows.start, std::iter::repeat_n(largest, band.rows.len()), DVec3::max);

    let obstacle = |index| -> Obstacle<f64> { span.envelope(index, span.elapsed(substep), cloth, origin) };
    let fastest = (0..span.colliders.len()).map(|index| surface_speed(&obstacle(index))).fold(0.0, f64::max);
    let wind = (0..model.substeps()).map(|substep| span.wind(substep).length()).fold(0.0, f64::max);
    let gain = 2.0 * (fastest + wind) + model.scene().world.gravity.length() * seconds;
    let radius = roaming_radius(squares.x.sqrt(), squares.y.sqrt() + gain, seconds);
    squares.z > 0.0
        || model.ridges_for(cloth).any(|(index, ridges)| {
            let obstacle = obstacle(index);
            let reach = radius + clearance(&obstacle, ridges.depth_for(cloth), 0.0);
            let centre = DVec3::from(obstacle.localise::<f64>(DVec3::ZERO.into()));
            ridges.tree.next_facet(&mut 0, centre.as_vec3(), reach as f32).is_some()
        })
}
