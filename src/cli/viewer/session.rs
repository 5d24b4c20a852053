//! The scene that is shown: how it is opened, stepped and started over.

use crate::render::View;
use crate::scene::{Camera, Collider, Integrator};
use crate::{Backend, Dressing, Gpu, Model, Options, Result, Scene};

use super::drag::Drag;
use super::pacer::Pacer;
use super::preview::Preview;
use super::resample::resample;
use super::run::{Part, Run};
use super::saving::Saving;
use super::scene_list::{Entry, SceneList};

pub struct Session {
    pub gpu: Gpu,
    pub options: Options,
    pub scenes: SceneList,
    /// With the user's edits, but at its own resolution and without the balls.
    pub scene: Scene,
    pub resolution: f64,
    pub run: Run,
    /// The same scene under a second integrator.
    pub twin: Option<Run>,
    /// While garments are dressed, this is shown, and the runs wait to be replaced.
    pub preview: Option<Preview>,
    pub camera: Camera,
    pub view: View,
    pub drag: Option<Drag>,
    /// The cloth and the collider that the controls show.
    pub chosen_cloth: usize,
    pub chosen_collider: usize,
    pub pacer: Pacer,
    /// In shares of real time.
    pub speed: f64,
    pub saving: Saving,
    pub is_paused: bool,
    /// Frames to step although it is paused.
    pub single_steps: u32,
    /// Why the scene's file could not be read again, why the last action or step failed, and what it achieved.
    pub load_problem: Option<String>,
    pub problem: Option<String>,
    pub notice: Option<String>,
}

fn under(integrator: Integrator, scene: &Scene) -> Scene {
    let mut scene = scene.clone();
    scene.solver.integrator = integrator;
    scene
}

impl Session {
    /// It shows only a floor, until a scene is opened.
    pub fn new(gpu: &Gpu, options: Options) -> Result<Self> {
        let mut blank = Scene::default();
        blank.colliders.push(Collider::plane());
        let camera = Camera::of(&Model::new(&blank)?);
        Ok(Self {
            gpu: gpu.clone(),
            options,
            scenes: SceneList::new(),
            run: Run::new(gpu, &blank, &Backend::Cpu.into())?,
            scene: blank,
            resolution: 1.0,
            camera,
            twin: None,
            preview: None,
            view: View::default(),
            drag: None,
            chosen_cloth: 0,
            chosen_collider: 0,
            pacer: Pacer::default(),
            speed: 1.0,
            saving: Saving::default(),
            is_paused: false,
            single_steps: 0,
            load_problem: None,
            problem: None,
            notice: None,
        })
    }

    /// From left to right.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        [&self.run].into_iter().chain(&self.twin)
    }

    pub fn runs_mut(&mut self) -> impl Iterator<Item = &mut Run> {
        [&mut self.run].into_iter().chain(&mut self.twin)
    }

    pub fn second_integrator(&self) -> Option<Integrator> {
        self.twin.as_ref().map(|twin| twin.simulation.scene().solver.integrator)
    }

    pub fn is_running(&self) -> bool {
        !self.is_paused || self.single_steps > 0
    }

    /// `is_plotted` is whether anyone sees the history.
    pub fn advance(&mut self, is_plotted: bool) {
        if !self.is_running() {
            return self.pacer.rest();
        }
        if self.preview.is_some() {
            self.problem = self.dress().err().map(|error| error.to_string());
            return;
        }
        let problem = match self.step(is_plotted) {
            Ok(Part::BlewUp) => {
                "The cloth has blown up. R starts over, and a lower speed shows how it grows.".to_owned()
            }
            Ok(_) => return,
            // Nothing is left to draw, but the plots still tell what happened.
            Err(error) => format!("{}\nIt has started over.", self.start_over().err().unwrap_or(error)),
        };
        (self.is_paused, self.single_steps, self.problem) = (true, 0, Some(problem));
    }

    /// If that fails, the scene that was shown before goes on.
    fn dress(&mut self) -> Result<()> {
        let Some(mut preview) = self.preview.take() else { return Ok(()) };
        preview.advance(self.is_paused)?;
        self.single_steps = self.single_steps.saturating_sub(1);
        if !preview.dressing.is_done() {
            self.preview = Some(preview);
            return Ok(());
        }
        self.start(&preview.dressing.finish()?, preview.pending)
    }

    fn step(&mut self, is_plotted: bool) -> Result<Part> {
        if self.run.simulation.time() == 0.0 {
            self.runs_mut().for_each(|run| run.history = Default::default());
        }
        let step_part = |run: &mut Run, substeps: u32| {
            let part = run.step_part(self.drag.as_ref(), substeps)?;
            if let Some(Err(error)) =
                run.simulation.is_between_frames().then(|| self.saving.record(&mut run.simulation))
            {
                (self.notice, self.problem) = (None, Some(format!("the recording stopped: {error}")));
            }
            let caught_up = self.twin.as_mut().map(|twin| twin.catch_up(self.drag.as_ref(), run.simulation.time()));
            Ok(if caught_up.transpose()? == Some(true) { Part::BlewUp } else { part })
        };
        let part = self.pacer.advance(&mut self.run, (self.speed, self.is_paused), step_part)?;
        self.single_steps = self.single_steps.saturating_sub((part == Part::FrameEnded).into());
        let seconds = self.pacer.last_seconds;
        for Run { simulation, history, balls, .. } in self.runs_mut() {
            if is_plotted {
                history.sample(simulation, seconds)?;
            }
            balls.remove_old(simulation)?;
        }
        Ok(part)
    }

    /// Goes on under another scene with the same cloths.
    pub fn edit(&mut self, scene: Scene, resolution: f64) -> Result<()> {
        let resampled = resample(&scene, resolution)?;
        // The twin is checked first, so that neither changes if one cannot.
        let second = self.second_integrator().map(|integrator| under(integrator, &resampled));
        second.iter().try_for_each(|scene| Model::new(scene).map(drop))?;
        self.run.reconfigure(resampled)?;
        self.twin.iter_mut().zip(second).try_for_each(|(twin, scene)| twin.reconfigure(scene))?;
        (self.scene, self.resolution) = (scene, resolution);
        Ok(())
    }

    /// Goes on from the same moment.
    pub fn set_backend(&mut self, backend: Backend) -> Result<()> {
        let mut options = self.options.clone();
        options.backend = backend;
        let moved = self.runs_mut().map(|run| run.moved_to(&options)).collect::<Result<Vec<_>>>()?;
        let gpu = self.gpu.clone();
        for (run, simulation) in self.runs_mut().zip(moved) {
            (run.mesh, run.simulation) = (crate::MeshBuffers::new(&gpu, simulation.model())?, simulation);
        }
        (self.options, self.pacer) = (options, Pacer::default());
        Ok(())
    }

    pub fn open(&mut self, entry: Entry) -> Result<()> {
        self.show(&entry.open()?, entry)
    }

    /// `scene` is that of the `entry`.
    pub fn show(&mut self, scene: &Scene, entry: Entry) -> Result<()> {
        self.restart(scene.clone(), 1.0, None)?;
        self.camera = Camera::of(&Model::new(scene)?);
        self.adopt(entry);
        Ok(())
    }

    fn adopt(&mut self, entry: Entry) {
        let scene = self.preview.as_ref().map_or(&self.scene, |preview| &preview.pending.0);
        let files = scene.files();
        // A mesh's pause ends with it, and garments are put on with the panel and its Play button hidden.
        let stays_paused = self.is_paused && !self.scenes.entry().is_mesh() && self.preview.is_none();
        self.is_paused = entry.is_mesh() || stays_paused;
        self.saving.stem = entry.path.file_stem().unwrap_or_default().to_string_lossy().into();
        (self.load_problem, self.chosen_cloth, self.chosen_collider) = (None, 0, 0);
        self.scenes.show(entry);
        self.scenes.watch(files);
    }

    /// Starts the scene over if its files have changed, and returns whether they have. If they cannot be read, it runs on.
    pub fn reload_if_saved(&mut self) -> bool {
        if !self.scenes.needs_reload() {
            return false;
        }
        let camera = self.scene.camera;
        let reloaded = self.scenes.entry().open().and_then(|scene| {
            self.scenes.watch(scene.files());
            self.restart(scene, 1.0, self.second_integrator())
        });
        self.load_problem = reloaded.err().map(|error| format!("{error}\nThe scene runs on as it was."));
        if self.scene.camera != camera {
            self.camera = Camera::of(self.run.simulation.model());
        }
        true
    }

    pub fn reset(&mut self) -> Result<()> {
        self.runs_mut().try_for_each(|run| run.balls.remove_all(&mut run.simulation))?;
        // The simulation would dress them too, but unseen.
        if !Dressing::new(self.run.simulation.scene(), self.options.clone())?.is_done() {
            return self.restart(self.scene.clone(), self.resolution, self.second_integrator());
        }
        self.runs_mut().for_each(|run| run.history = Default::default());
        self.start_over()
    }

    fn start_over(&mut self) -> Result<()> {
        (self.drag, self.single_steps) = Default::default();
        self.runs_mut().try_for_each(Run::reset)?;
        self.end_recording();
        Ok(())
    }

    /// With a `second` integrator beside the scene's own, if there is one.
    pub fn restart(&mut self, scene: Scene, resolution: f64, second: Option<Integrator>) -> Result<()> {
        let resampled = resample(&scene, resolution)?;
        let mut dressing = Dressing::new(&resampled, self.options.clone())?;
        if dressing.step()?.is_none() {
            return self.start(&resampled, (scene, resolution, second));
        }
        second.iter().try_for_each(|&integrator| Model::new(&under(integrator, &resampled)).map(drop))?;
        (self.preview, self.drag) = (Some(Preview::new(dressing, (scene, resolution, second))), None);
        Ok(())
    }

    /// `dressed` is the `scene` at that resolution.
    fn start(&mut self, dressed: &Scene, (scene, resolution, second): (Scene, f64, Option<Integrator>)) -> Result<()> {
        let start = |scene: &Scene| Run::new(&self.gpu, scene, &self.options);
        let twin = second.map(|integrator| start(&under(integrator, dressed)));
        (self.run, self.twin, self.preview) = (start(dressed)?, twin.transpose()?, None);
        (self.scene, self.resolution) = (scene, resolution);
        (self.drag, self.single_steps, self.pacer) = Default::default();
        self.end_recording();
        Ok(())
    }

    /// Time is about to start over.
    fn end_recording(&mut self) {
        self.notice = self.saving.stop_recording().unwrap_or_else(|error| Some(error.to_string()));
    }

    /// For the title bar, where it can be read while the controls are hidden.
    pub fn title(&self) -> String {
        let integrator = self.run.simulation.model().scene().solver.integrator;
        let parts = [
            Some(format!("muslin: {}", self.scenes.entry().name())),
            self.preview.as_ref().map(|preview| preview.activity().to_owned()),
            self.load_problem.as_ref().map(|_| "not reloaded".to_owned()),
            (integrator != Integrator::default()).then(|| integrator.to_string()),
            self.second_integrator().map(|second| format!("beside {second}")),
            self.scene.solver.substeps.map(|substeps| format!("{substeps} substeps")),
            self.runs().any(|run| run.has_blown_up).then(|| "blown up".to_owned()),
            (self.view != View::default()).then(|| self.view.to_string()),
            self.saving.is_recording().then(|| "recording".to_owned()),
            (!self.is_running()).then(|| format!("paused at frame {}", self.run.simulation.frame())),
            (self.run.balls.count() > 0).then(|| format!("balls: {}", self.run.balls.count())),
            self.drag.as_ref().map(|drag| format!("holding the {}", drag.name())),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
