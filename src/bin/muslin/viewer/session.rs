//! The scene that is shown, and all that the user can do to it. What fails leaves it as it was.

use muslin::glam::DVec3;
use muslin::scene::{BuiltIn, Camera, Integrator};
use muslin::{Gpu, MeshBuffers, Options, Result, Scene, Simulation};

use super::balls::Balls;
use super::drag::Drag;
use super::pacer::Pacer;
use super::resample::resample;

#[derive(Clone, Debug)]
pub enum Action {
    TogglePause,
    StepOnce,
    Reset,
    ResetCamera,
    NextIntegrator,
    /// One of [`Session::scenes`].
    Open(usize),
    /// The one that is so many places on, round the list.
    OpenNext(isize),
    /// Along a ray from the eye.
    Throw(DVec3),
    /// The same cloths under other settings.
    Edit(Box<Scene>),
    SetResolution(f64),
}

pub struct Session {
    gpu: Gpu,
    options: Options,
    /// The built-in scenes and the user's, by name.
    pub scenes: Vec<(String, Scene)>,
    pub current: usize,
    /// With the user's edits, but at its own resolution.
    pub scene: Scene,
    pub resolution: f64,
    pub simulation: Simulation,
    pub mesh: MeshBuffers,
    pub camera: Camera,
    pub drag: Option<Drag>,
    balls: Balls,
    pub pacer: Pacer,
    pub is_paused: bool,
    /// Frames to step although it is paused.
    single_steps: u32,
    /// Why the last action or step failed.
    pub problem: Option<String>,
}

impl Session {
    pub fn new(gpu: &Gpu, options: Options, name: &str, scene: &Scene) -> Result<Self> {
        let built_in = |built_in: &BuiltIn| Ok((built_in.name().to_owned(), Scene::from_toml(built_in.toml())?));
        let mut scenes = BuiltIn::ALL.iter().map(built_in).collect::<Result<Vec<_>>>()?;
        let current = scenes.iter().position(|(other, _)| other == name).unwrap_or(scenes.len());
        scenes.splice(current..scenes.len().min(current + 1), [(name.to_owned(), scene.clone())]);
        let simulation = Simulation::with_options(scene, options.clone())?;
        Ok(Self {
            gpu: gpu.clone(),
            options,
            scenes,
            current,
            scene: scene.clone(),
            resolution: 1.0,
            mesh: MeshBuffers::new(gpu, simulation.model())?,
            camera: Camera::of(simulation.model()),
            simulation,
            drag: None,
            balls: Balls::default(),
            pacer: Pacer::default(),
            is_paused: false,
            single_steps: 0,
            problem: None,
        })
    }

    pub fn is_running(&self) -> bool {
        !self.is_paused || self.single_steps > 0
    }

    pub fn advance(&mut self) {
        if !self.is_running() {
            return self.pacer.rest();
        }
        let pull = |simulation: &mut Simulation| self.drag.iter().try_for_each(|drag| drag.pull(simulation));
        let stepped = self.pacer.advance(&mut self.simulation, self.is_paused, pull);
        match stepped.and_then(|has_ended| self.balls.remove_old(&mut self.simulation).map(|()| has_ended)) {
            Ok(has_ended) => self.single_steps = self.single_steps.saturating_sub(has_ended.into()),
            Err(error) => {
                let error = self.reset().err().unwrap_or(error);
                (self.is_paused, self.problem) = (true, Some(error.to_string()));
            }
        }
    }

    pub fn perform(&mut self, action: Action) {
        self.problem = self.try_to_perform(action).err().map(|error| error.to_string());
    }

    fn try_to_perform(&mut self, action: Action) -> Result<()> {
        match action {
            Action::TogglePause => (self.is_paused, self.single_steps) = (!self.is_paused, 0),
            Action::StepOnce => (self.is_paused, self.single_steps) = (true, self.single_steps + 1),
            Action::Reset => self.reset()?,
            Action::ResetCamera => self.camera = Camera::of(self.simulation.model()),
            Action::NextIntegrator => {
                let mut scene = Box::new(self.scene.clone());
                let mut later = Integrator::ALL.iter().skip_while(|&&other| other != scene.solver.integrator);
                scene.solver.integrator = later.nth(1).copied().unwrap_or_default();
                self.try_to_perform(Action::Edit(scene))?;
            }
            Action::Open(index) => {
                if let Some((_, scene)) = self.scenes.get(index) {
                    self.restart(scene.clone(), 1.0)?;
                    (self.current, self.camera) = (index, Camera::of(self.simulation.model()));
                }
            }
            Action::OpenNext(places) => {
                let index = (self.current + self.scenes.len()).saturating_add_signed(places) % self.scenes.len();
                self.try_to_perform(Action::Open(index))?;
            }
            Action::Throw(ray) => self.balls.throw(&mut self.simulation, &self.camera, ray)?,
            Action::Edit(scene) => {
                let mut with_balls = resample(&scene, self.resolution)?;
                with_balls.colliders.extend_from_slice(self.balls.colliders(&self.simulation));
                self.simulation.reconfigure(&with_balls)?;
                self.scene = *scene;
            }
            Action::SetResolution(resolution) => self.restart(self.scene.clone(), resolution)?,
        }
        Ok(())
    }

    fn reset(&mut self) -> Result<()> {
        (self.drag, self.single_steps) = (None, 0);
        self.simulation.reset();
        self.balls.remove_all(&mut self.simulation)
    }

    fn restart(&mut self, scene: Scene, resolution: f64) -> Result<()> {
        let simulation = Simulation::with_options(&resample(&scene, resolution)?, self.options.clone())?;
        self.mesh = MeshBuffers::new(&self.gpu, simulation.model())?;
        (self.simulation, self.scene, self.resolution) = (simulation, scene, resolution);
        (self.drag, self.single_steps, self.pacer, self.balls) = Default::default();
        Ok(())
    }

    /// For the title bar, where it can be read while the controls are hidden.
    pub fn title(&self) -> String {
        let mut title = format!("muslin: {}", self.scenes[self.current].0);
        let integrator = self.simulation.model().scene().solver.integrator;
        if integrator != Integrator::default() {
            title += &format!(", {integrator}");
        }
        if !self.is_running() {
            title += &format!(", paused at frame {}", self.simulation.frame());
        }
        if let count @ 1.. = self.balls.count() {
            title += &format!(", balls: {count}");
        }
        if let Some(drag) = &self.drag {
            title += &format!(", holding the {}", drag.name());
        }
        title
    }
}
