//! One simulation in the window. Two of them run side by side when integrators are compared.

use crate::{Gpu, MeshBuffers, Options, Result, Scene, Simulation};

use super::balls::Balls;
use super::drag::Drag;
use super::history::History;

/// Cloth that may blow up is taken to have done so at this strain, while it can still be seen.
const BLOWN_UP_STRAIN: f64 = 8.0;

pub struct Run {
    pub simulation: Simulation,
    pub mesh: MeshBuffers,
    pub balls: Balls,
    pub history: History,
    pub has_blown_up: bool,
}

/// How some substeps have ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    WithinFrame,
    FrameEnded,
    BlewUp,
}

impl Run {
    pub fn new(gpu: &Gpu, scene: &Scene, options: &Options) -> Result<Self> {
        let simulation = Simulation::with_options(scene, options.clone())?;
        let mesh = MeshBuffers::new(gpu, simulation.model())?;
        Ok(Self { simulation, mesh, balls: Balls::default(), history: History::default(), has_blown_up: false })
    }

    /// The same moment under other `options`.
    pub fn moved_to(&mut self, options: &Options) -> Result<Simulation> {
        self.finish_frame()?;
        let checkpoint = self.simulation.checkpoint()?;
        let mut simulation = Simulation::with_options(&checkpoint.complete(self.simulation.scene()), options.clone())?;
        simulation.restore(&checkpoint).map(|_| simulation)
    }

    /// The `scene` lacks the balls.
    pub fn reconfigure(&mut self, mut scene: Scene) -> Result<()> {
        scene.colliders.extend_from_slice(self.balls.colliders(&self.simulation));
        // Within a frame the change would wait, and a collider's index would mean two things until then.
        if scene.colliders.len() != self.simulation.scene().colliders.len() {
            self.finish_frame()?;
        }
        self.simulation.reconfigure(&scene)
    }

    pub fn finish_frame(&mut self) -> Result<()> {
        while !self.simulation.is_between_frames() {
            self.step_part(None, u32::MAX)?;
        }
        Ok(())
    }

    /// It keeps the history.
    pub fn reset(&mut self) -> Result<()> {
        self.simulation.reset();
        self.has_blown_up = false;
        self.balls.remove_all(&mut self.simulation)
    }

    pub fn substeps_a_second(&self) -> f64 {
        self.simulation.model().scene().solver.fps * f64::from(self.simulation.model().substeps())
    }

    /// Takes at most so many `substeps`, and waits for them.
    pub fn step_part(&mut self, drag: Option<&Drag>, substeps: u32) -> Result<Part> {
        drag.iter().try_for_each(|drag| drag.pull(&mut self.simulation))?;
        // An unstable wave can grow past all bounds within a few substeps.
        let is_watched = self.simulation.model().scene().solver.allow_unstable && !self.has_blown_up;
        let has_ended = self.simulation.step_part(if is_watched { 1 } else { substeps })?;
        self.simulation.wait()?;
        if is_watched {
            let measured = self.simulation.state()?.measure()?;
            self.history.watch(&measured);
            if measured.max_strain > BLOWN_UP_STRAIN {
                self.has_blown_up = true;
                return Ok(Part::BlewUp);
            }
        }
        Ok(if has_ended { Part::FrameEnded } else { Part::WithinFrame })
    }

    /// Steps until the `time` (s), and returns whether it blew up on the way.
    pub fn catch_up(&mut self, drag: Option<&Drag>, time: f64) -> Result<bool> {
        while let substeps @ 1.. = ((time - self.simulation.time()) * self.substeps_a_second()).round() as u32 {
            if self.step_part(drag, substeps)? == Part::BlewUp {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
