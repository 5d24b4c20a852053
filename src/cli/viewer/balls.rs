//! The balls that the user throws. They are the last colliders of the simulation's scene.

use std::collections::VecDeque;

use crate::glam::DVec3;
use crate::scene::{Camera, Collider};
use crate::{ClothModel, Result, Simulation};

use super::orbit::at_depth_of;

const MAX_BALLS: usize = 8;
/// In s of simulated time.
const LIFETIME: f64 = 8.0;
/// Of the distance from the eye to its target. A ball is also at least as wide as two cells of the coarsest cloth.
const RADIUS_SHARE: f64 = 0.022;
/// Of the cloths' mean mass, so that it moves them and they can stop it.
const MASS_SHARE: f64 = 0.5;
/// In kg.
const MASS_WITHOUT_CLOTH: f64 = 0.5;
/// In s, over a distance of 1 m. It grows with the root, as the time of a fall does.
const FLIGHT: f64 = 0.25;

#[derive(Default)]
pub struct Balls {
    /// When each was thrown, the oldest first, in s.
    times: VecDeque<f64>,
    thrown: u64,
}

impl Balls {
    pub fn count(&self) -> usize {
        self.times.len()
    }

    pub fn colliders<'a>(&self, simulation: &'a Simulation) -> &'a [Collider] {
        &simulation.scene().colliders[self.first(simulation)..]
    }

    /// From the eye, to where `ray` is as far away as the camera's target.
    pub fn throw(&mut self, simulation: &mut Simulation, camera: &Camera, ray: DVec3) -> Result<()> {
        let (cloths, distance) = (simulation.model().cloths(), camera.position.distance(camera.target));
        let cell = |cloth: &ClothModel| (cloth.area() / cloth.vertices().len() as f64).sqrt();
        let radius = cloths.iter().map(cell).fold(RADIUS_SHARE * distance, f64::max);
        let masses = cloths.iter().map(|cloth| MASS_SHARE * cloth.mass() / cloths.len() as f64);
        let mass = masses.reduce(|sum, mass| sum + mass).unwrap_or(MASS_WITHOUT_CLOTH);
        let (start, seconds) = (camera.position + ray * (8.0 * radius).min(distance / 2.0), FLIGHT * distance.sqrt());
        let way = at_depth_of(camera, ray, camera.target) - start;
        let velocity = way / seconds - simulation.scene().world.gravity * seconds / 2.0;
        let mut ball = Collider::sphere(radius).at(start).moving(velocity).with_mass(mass.max(1e-3));
        (ball.name, ball.restitution, ball.rolling_resistance) =
            (Some(format!("thrown ball {}", self.thrown + 1)), 0.4, 0.03);
        simulation.add_collider(ball)?;
        self.times.push_back(simulation.time());
        self.thrown += 1;
        self.remove_old(simulation)
    }

    pub fn remove_old(&mut self, simulation: &mut Simulation) -> Result<()> {
        while self.count() > MAX_BALLS || self.times.front().is_some_and(|time| simulation.time() > time + LIFETIME) {
            self.remove_oldest(simulation)?;
        }
        Ok(())
    }

    pub fn remove_all(&mut self, simulation: &mut Simulation) -> Result<()> {
        (0..self.count()).try_for_each(|_| self.remove_oldest(simulation))
    }

    fn remove_oldest(&mut self, simulation: &mut Simulation) -> Result<()> {
        simulation.remove_collider(self.first(simulation))?;
        self.times.pop_front();
        Ok(())
    }

    fn first(&self, simulation: &Simulation) -> usize {
        simulation.scene().colliders.len() - self.count()
    }
}
