//! Copies the state to the host.

use glam::{DVec3, Vec3};

use super::Simulation;
use super::forces::Measurement;
use super::island::Engine;
use crate::backends::gpu::{Download, Gpu};
use crate::checkpoint::Particles;
use crate::model::{ClothModel, Members, Model};
use crate::{Result, State};

/// In m. Beyond it, f32 is too coarse to measure the strain of fine cloth by.
const FAR: f64 = 16.0;

/// A pending readback of the state from the GPU, made by [`Simulation::request_state`].
pub struct StateRequest {
    /// On the GPU it lacks the particles and the rigid bodies.
    state: State,
    /// For each island.
    downloads: Vec<(Members, Model, Download)>,
    /// If the state lacks its forces too.
    measurement: Option<Measurement>,
}

crate::opaque::opaque_debug!(StateRequest);

impl StateRequest {
    /// Fills `state` and returns `true` if the readback has finished, or returns `false` without waiting.
    ///
    /// The position and velocity vectors of `state` are reused. The readback finishes once its encoder has been
    /// submitted and executed, and the device has then been polled or given another submit.
    pub fn try_read(&self, state: &mut State) -> Result<bool> {
        for (.., download) in &self.downloads {
            if !download.has_arrived()? {
                return Ok(false);
            }
        }
        if !self.measurement.as_ref().map_or(Ok(true), Measurement::has_arrived)? {
            return Ok(false);
        }
        state.take_over(&self.state);
        if self.downloads.is_empty() {
            state.positions.copy_from_slice(&self.state.positions);
            state.velocities.copy_from_slice(&self.state.velocities);
            state.roundings.clone_from(&self.state.roundings);
        }
        for (members, model, download) in &self.downloads {
            for (place, &cloth) in members.cloths.iter().enumerate() {
                let first = self.state.model.cloths()[cloth].vertices().start as usize;
                download.read(place, &model.cloths()[place], |local, origin, [position, velocity]| {
                    (state.positions[first + local], state.velocities[first + local]) = (origin + position, velocity);
                    if is_far(origin.as_dvec3()) {
                        state.keep_rounding(first + local, origin.as_dvec3() + position.as_dvec3());
                    }
                })?;
            }
            if members.has_bodies(&self.state.model) {
                let bodies = self.state.model.collider_set().bodies.iter().zip(download.bodies()?);
                bodies.for_each(|(body, own)| state.colliders[body.collider] = own);
            }
        }
        state.fill_welds();
        if let Some(measurement) = &self.measurement {
            state.collider_forces = Some(measurement.forces(state)?);
        }
        Ok(true)
    }

    pub(super) fn with(self, measurement: Measurement) -> Self {
        Self { measurement: Some(measurement), ..self }
    }
}

impl State {
    /// All but the particles of another, for which it makes room.
    fn take_over(&mut self, other: &Self) {
        let [mut positions, mut velocities] = [&mut self.positions, &mut self.velocities].map(std::mem::take);
        [&mut positions, &mut velocities].into_iter().for_each(|list| list.resize(other.model.particles(), Vec3::ZERO));
        let (colliders, poses, model) = (other.colliders.clone(), other.poses.clone(), other.model.clone());
        *self = Self {
            positions,
            velocities,
            roundings: Vec::new(),
            colliders,
            collider_forces: other.collider_forces.clone(),
            poses,
            model,
            ..*other
        };
    }

    fn lists_of(&mut self, cloth: &ClothModel) -> [&mut [Vec3]; 2] {
        let vertices = cloth.vertices().start as usize..cloth.vertices().end as usize;
        [&mut self.positions[vertices.clone()], &mut self.velocities[vertices]]
    }

    fn keep_rounding(&mut self, vertex: usize, exact: DVec3) {
        self.roundings.resize(self.positions.len(), Vec3::ZERO);
        self.roundings[vertex] = (exact - self.positions[vertex].as_dvec3()).as_vec3();
    }

    fn fill_welds(&mut self) {
        self.model.fill_welds(&mut self.positions);
        self.model.fill_welds(&mut self.velocities);
    }
}

fn is_far(position: DVec3) -> bool {
    position.abs().max_element() > FAR
}

impl Simulation {
    /// Waits until all steps are done, and copies the result to the host.
    pub fn state(&mut self) -> Result<State> {
        let mut state = self.without_particles();
        self.read_state(&mut state).map(|()| state)
    }

    /// Waits until all steps are done, and copies the result into an existing `state`, reusing its position and
    /// velocity vectors.
    pub fn read_state(&mut self, state: &mut State) -> Result<()> {
        self.wait()?;
        if let Some(gpu) = self.gpu().cloned() {
            return self.download(&gpu)?.try_read(state).map(drop);
        }
        state.take_over(&self.without_particles());
        for island in &self.islands {
            let Engine::Host(host) = &island.engine else { continue };
            let mut exact = None;
            for (place, &cloth) in island.members.cloths.iter().enumerate() {
                let (cloth, own) = (&self.model.cloths()[cloth], &island.model.cloths()[place]);
                host.engine().read(&island.model, place, state.lists_of(cloth));
                if is_far(state.positions[cloth.middle_vertex() as usize].as_dvec3()) {
                    let (origins, particles) = exact.get_or_insert_with(|| host.engine().read_exactly(&island.model));
                    for (vertex, own) in cloth.vertices().zip(own.vertices()) {
                        state.keep_rounding(vertex as usize, origins[place] + particles.get(own as usize)[0]);
                    }
                }
            }
        }
        state.fill_welds();
        Ok(())
    }

    /// Records a readback of the state into `encoder`, without submitting, polling or blocking.
    ///
    /// Get the result with [`StateRequest::try_read`]. On the CPU backends it is ready immediately.
    pub fn request_state(&mut self, encoder: &mut wgpu::CommandEncoder) -> Result<StateRequest> {
        if self.gpu().is_none() {
            return Ok(StateRequest { state: self.state()?, downloads: Vec::new(), measurement: None });
        }
        self.encode_part(encoder, 0)?;
        self.record_downloads(encoder)
    }

    fn without_particles(&self) -> State {
        State {
            frame: self.frame(),
            time: self.time(),
            positions: Vec::new(),
            velocities: Vec::new(),
            roundings: Vec::new(),
            colliders: self.colliders(),
            collider_forces: self.forces.clone(),
            poses: self.poses(),
            model: self.model.clone(),
            environment: self.timeline.next_environment,
        }
    }

    pub(super) fn record_downloads(&self, encoder: &mut wgpu::CommandEncoder) -> Result<StateRequest> {
        let mut downloads = Vec::new();
        for island in &self.islands {
            if let Engine::Gpu(engine) = &island.engine {
                downloads.push((island.members.clone(), island.model.clone(), engine.download(encoder)?));
            }
        }
        Ok(StateRequest { state: self.without_particles(), downloads, measurement: None })
    }

    fn download(&self, gpu: &Gpu) -> Result<StateRequest> {
        let mut encoder = gpu.encoder();
        let mut request = self.record_downloads(&mut encoder)?;
        gpu.wait_for(gpu.submit(encoder))?;
        request.downloads.iter_mut().try_for_each(|(.., download)| download.wait())?;
        Ok(request)
    }

    /// After a wait: the cloths' origins, and the particles as the backend holds them.
    pub(super) fn read_exactly(&self) -> Result<(Vec<DVec3>, Particles)> {
        let (homes, mut origins) = (self.homes(), Vec::new());
        if let Some(gpu) = self.gpu().cloned() {
            let (request, mut particles) = (self.download(&gpu)?, Vec::with_capacity(self.model.particles()));
            for (index, place) in homes.into_iter().flatten() {
                let (_, model, download) = &request.downloads[index];
                origins.push(
                    download.read(place, &model.cloths()[place], |_, _, particle| particles.push(particle))?.as_dvec3(),
                );
            }
            return Ok((origins, Particles::Single(particles)));
        }
        let of_islands = self.islands.iter().filter_map(|island| match &island.engine {
            Engine::Host(host) => Some(host.engine().read_exactly(&island.model)),
            Engine::Gpu(_) => None,
        });
        let (of_islands, mut single, mut double): (Vec<_>, _, _) = (of_islands.collect(), Vec::new(), Vec::new());
        for (index, place) in homes.into_iter().flatten() {
            let vertices = self.islands[index].model.cloths()[place].vertices();
            let vertices = vertices.start as usize..vertices.end as usize;
            origins.push(of_islands[index].0[place]);
            match &of_islands[index].1 {
                Particles::Single(own) => single.extend_from_slice(&own[vertices]),
                Particles::Double(own) => double.extend_from_slice(&own[vertices]),
            }
        }
        Ok((origins, if double.is_empty() { Particles::Single(single) } else { Particles::Double(double) }))
    }
}
