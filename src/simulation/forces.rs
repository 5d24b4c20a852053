//! The force of the cloth on each collider.

use glam::{DVec3, Vec3};

use super::island::{Engine, Island};
use super::{Simulation, StateRequest};
use crate::backends::gpu::ImpulseDownload;
use crate::model::Members;
use crate::physics::collider::{Obstacle, is_within_reach, nearest_surface};
use crate::pipeline::Impulses;
use crate::{Result, State};

/// The impulses of one frame, for each island that has run.
#[derive(Default)]
pub(super) struct Measurement {
    on_host: Vec<(Members, Impulses)>,
    on_gpu: Vec<(Members, ImpulseDownload)>,
}

impl Measurement {
    pub fn has_arrived(&self) -> Result<bool> {
        self.on_gpu.iter().try_fold(true, |all, (_, download)| Ok(download.has_arrived()? && all))
    }

    /// Once it has arrived: the mean force (N) on each collider, in the frame that ended with `state`.
    pub fn forces(&self, state: &State) -> Result<Vec<DVec3>> {
        let model = state.model();
        let (mut reactions, mut impulses) =
            (vec![Vec3::ZERO; model.particles()], vec![DVec3::ZERO; model.colliders().len()]);
        let mut add = |Members { cloths, colliders, .. }: &Members, own: &Impulses| {
            let vertices = cloths.iter().flat_map(|&cloth| model.cloths()[cloth].vertices());
            vertices.zip(&own.reactions).for_each(|(vertex, &reaction)| reactions[vertex as usize] = reaction);
            colliders.iter().zip(&own.on_colliders).for_each(|(&collider, impulse)| impulses[collider] += impulse);
        };
        self.on_host.iter().for_each(|(members, own)| add(members, own));
        self.on_gpu.iter().try_for_each(|(members, download)| download.read().map(|own| add(members, &own)))?;
        add_reactions(state, &reactions, &mut impulses);
        Ok(impulses.into_iter().map(|impulse| impulse / model.frame_seconds()).collect())
    }
}

impl Simulation {
    /// Advances by one frame, and measures the [`collider_forces`](State::collider_forces) of the [`State`] if
    /// possible.
    ///
    /// Unlike [`step_measuring_forces`](Self::step_measuring_forces), this just steps if there is no collider or the
    /// GPU has no room for the measurement.
    pub fn step_measuring_forces_if_possible(&mut self) -> Result<()> {
        let frame = self.frame();
        match (!self.model.colliders().is_empty()).then(|| self.step_measuring_forces()) {
            None | Some(Err(crate::Error::Invalid { .. })) if self.frame() == frame => self.step(),
            measured => measured.transpose().map(drop),
        }
    }

    /// Advances by one whole frame, waits for it, and returns the mean force (N) of the cloth on each collider.
    ///
    /// The frame is stepped as by [`step`](Self::step). The result is the contact force, plus, on a rigid body, the
    /// pull of the vertices attached to it.
    pub fn step_measuring_forces(&mut self) -> Result<Vec<DVec3>> {
        // The forces of the cloths that go on are still wanted when one fails.
        let stepped = self.measure_frame(Self::step)?;
        let mut encoder = self.gpu().map(|gpu| gpu.encoder());
        let mut measurement = self.take_measurement(encoder.as_mut())?;
        if let Some((gpu, encoder)) = self.gpu().zip(encoder) {
            gpu.wait_for(gpu.submit(encoder))?;
            measurement.on_gpu.iter_mut().try_for_each(|(_, download)| download.wait())?;
        }
        let outcome = stepped.and(self.wait());
        let forces = measurement.forces(&self.state()?)?;
        self.forces = Some(forces.clone());
        outcome.map(|()| forces)
    }

    /// Records one whole frame into `encoder`, and requests the resulting state with its
    /// [`collider_forces`](State::collider_forces).
    ///
    /// Like [`encode_step`](Self::encode_step) and [`request_state`](Self::request_state), this never submits, polls or
    /// blocks. The force buffers are created in the first call, and in the first call after the scene changes.
    pub fn encode_step_measuring_forces(&mut self, encoder: &mut wgpu::CommandEncoder) -> Result<StateRequest> {
        if self.gpu().is_none() {
            return self.step_measuring_forces().and_then(|_| self.request_state(encoder));
        }
        self.measure_frame(|simulation| simulation.encode_step(encoder))??;
        let measurement = self.take_measurement(Some(encoder))?;
        // Not by `request_state`: a fault that it reported now would cost the caller a frame that is already recorded.
        Ok(self.record_downloads(encoder)?.with(measurement))
    }

    /// Returns the outcome of `step` if that has ended a frame, and else its error.
    fn measure_frame(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Result<Result<()>> {
        self.check_between_frames("forces")?;
        for island in &self.islands {
            if let Engine::Gpu(engine) = &island.engine {
                engine.check_can_measure(&island.model)?;
            }
        }
        self.timeline.measures_forces = true;
        // This also leaves the pins of the next frame for later, since they may replace the islands.
        let (frame, stepped) = (self.frame(), step(self));
        self.timeline.measures_forces = false;
        if self.frame() == frame { stepped.map(Ok) } else { Ok(stepped) }
    }

    /// Straight after a measured frame, which it completes. An engine on the GPU needs an `encoder`.
    fn take_measurement(&mut self, mut encoder: Option<&mut wgpu::CommandEncoder>) -> Result<Measurement> {
        let mut measurement = Measurement::default();
        for Island { members, model, engine, .. } in self.islands.iter_mut().filter(|island| island.members.is_running)
        {
            match engine {
                Engine::Host(host) => measurement.on_host.push((members.clone(), host.take_impulses(model))),
                Engine::Gpu(engine) => {
                    let download = engine.download_impulses(encoder.as_mut().expect("the GPU is given an encoder"))?;
                    measurement.on_gpu.push((members.clone(), download));
                }
            }
        }
        self.adopt_pending().map(|()| measurement)
    }
}

/// Adds the cloth's reaction on the primitive colliders to their `impulses`.
///
/// The kernels record only the total velocity change that all primitives gave each vertex. The opposite impulse goes to
/// the nearest primitive whose normal does not oppose that change, or to the nearest one if all normals do.
fn add_reactions(state: &State, reactions: &[Vec3], impulses: &mut [DVec3]) {
    let (model, position) = (state.model(), |vertex: u32| state.positions[vertex as usize].as_dvec3());
    let place = |&index: &u32| {
        let index = index as usize;
        (index, Obstacle::<f64>::bare(&model.scene().colliders[index], &state.colliders[index]))
    };
    let obstacles: Vec<_> = model.collider_set().primitives.iter().map(place).collect();
    for cloth in model.cloths() {
        let (middle, mut radius) = (position(cloth.middle_vertex()), 0.0_f64);
        for vertex in cloth.vertices() {
            let flight = f64::from(state.velocities[vertex as usize].length()) * model.frame_seconds();
            radius = radius.max(position(vertex).distance(middle) + flight + 2.0 * cloth.margin);
        }
        let is_near =
            |(_, obstacle): &&(usize, Obstacle<f64>)| is_within_reach(obstacle, middle, radius, model.frame_seconds());
        let is_met = |(index, _): &&(usize, Obstacle<f64>)| cloth.meets(&model.scene().colliders[*index]);
        let near: Vec<_> = obstacles.iter().filter(is_near).filter(is_met).collect();
        for vertex in cloth.vertices().filter(|&vertex| reactions[vertex as usize] != Vec3::ZERO) {
            let impulse = reactions[vertex as usize].as_dvec3() * cloth.vertex_mass(vertex);
            let rank = |&&(index, ref obstacle): &&(usize, Obstacle<f64>)| {
                let surface = nearest_surface::<f64>(obstacle, position(vertex).into());
                (
                    DVec3::from(surface.normal).dot(impulse) < 0.0,
                    surface.distance - cloth.margin * model.margin_share(index),
                    index,
                )
            };
            let nearest = near.iter().map(rank).min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            nearest.into_iter().for_each(|(.., index)| impulses[index] -= impulse);
        }
    }
}
