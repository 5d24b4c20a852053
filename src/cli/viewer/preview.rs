//! Shows garments being sewn and put on, before their scene starts.

use web_time::{Duration, Instant};

use crate::scene::Integrator;
use crate::{ClothHandle, Dressing, Gpu, MeshBuffers, Result, Scene, Simulation};

/// Frames are taken for so long before each picture, but no faster than they play.
const BUDGET: Duration = Duration::from_millis(30);

pub struct Preview {
    pub dressing: Dressing,
    /// With the first cloth of the simulation that it was made for.
    mesh: Option<(ClothHandle, MeshBuffers)>,
    last_frame: Instant,
    /// What the session starts with afterwards: its scene, its resolution and a second integrator.
    pub pending: (Scene, f64, Option<Integrator>),
}

impl Preview {
    pub fn new(dressing: Dressing, pending: (Scene, f64, Option<Integrator>)) -> Self {
        Self { dressing, mesh: None, last_frame: Instant::now(), pending }
    }

    /// Takes one frame if `is_single`, or else those that are due.
    pub fn advance(&mut self, is_single: bool) -> Result<()> {
        let (start, frame) = (Instant::now(), Duration::from_secs_f64(1.0 / self.pending.0.solver.fps).min(BUDGET));
        self.last_frame = self.last_frame.max(start - 4 * frame);
        while (is_single || self.last_frame + frame <= start) && self.dressing.step()?.is_some() {
            self.last_frame += frame;
            if is_single || start.elapsed() > BUDGET {
                break;
            }
        }
        Ok(())
    }

    pub fn activity(&self) -> &'static str {
        if self.dressing.is_sewing() { "sewing" } else { "settling" }
    }

    pub fn shown(&mut self, gpu: &Gpu) -> Result<Option<(&mut Simulation, &mut MeshBuffers)>> {
        let Some(simulation) = self.dressing.shown() else { return Ok(None) };
        let first = simulation.cloth_handles()[0];
        if self.mesh.as_ref().is_none_or(|(own, _)| *own != first) {
            self.mesh = Some((first, MeshBuffers::new(gpu, simulation.model())?));
        }
        Ok(self.mesh.as_mut().map(|(_, mesh)| (simulation, mesh)))
    }
}
