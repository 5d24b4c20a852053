//! Tells an integration that has blown up from cloth that is only driven hard.

use crate::model::{ClothModel, Environment};
use crate::{Result, State};

/// Cloth has blown up if it moves this many times as fast as the scene can drive it, and has this mean strain.
/// Either alone can be true: a cloth may snap back, or be pulled slowly.
const SPEED_FACTOR: f64 = 3.0;
const STRAIN: f64 = 1.0;

impl State {
    /// Returns the first cloth that has blown up: one with far more energy than gravity, wind and colliders can
    /// explain.
    ///
    /// Forces, impulses and grabs applied by the caller are not taken into account.
    pub fn blown_up_cloth(&self) -> Result<Option<&ClothModel>> {
        self.check()?;
        Ok(self.model().cloths().iter().find(|cloth| {
            let (mut strains, mut threads) = (0.0, 0.0);
            super::measure::for_each_strain(cloth, self, |_, strain| {
                (strains, threads) = (strains + strain, threads + 1.0)
            });
            let squares = cloth.vertices().map(|vertex| self.velocities[vertex as usize].as_dvec3().length_squared());
            let speed = (squares.sum::<f64>() / cloth.vertices().len() as f64).sqrt();
            strains > STRAIN * threads && speed > SPEED_FACTOR * self.driven_speed(cloth)
        }))
    }

    /// In m/s.
    fn driven_speed(&self, cloth: &ClothModel) -> f64 {
        let (model, Environment { gravity, wind, .. }) = (self.model(), self.environment);
        let colliders = model.scene().colliders.iter().map(|collider| {
            let (core, radius) = collider.shape.core_and_radius();
            collider.velocity.length() + collider.angular_velocity.length() * (core.length() + radius)
        });
        let wind = wind.length() * model.scene().world.gusts.peak_factor();
        let middle = self.positions[cloth.middle_vertex() as usize].as_dvec3();
        let drop = gravity.dot(middle - cloth.middle()).max(0.0);
        let fall = (2.0 * (drop + gravity.length() * cloth.extent())).sqrt();
        cloth.initial_velocity.length() + wind + fall + colliders.fold(model.collider_set().peak_speed(), f64::max)
    }
}
