//! All that the user can do to the scene that is shown. What fails leaves it as it was.

use std::path::PathBuf;

use crate::glam::DVec3;
use crate::io::RecordOptions;
use crate::render::View;
use crate::scene::{Camera, Integrator, Shape};
use crate::{Backend, Result, Scene};

use super::resample::resample;
use super::saving::FORMATS;
use super::scene_list::Entry;
use super::session::Session;
use super::{pinning, spheres};

pub const BACKENDS: [Backend; 3] = [Backend::Cpu, Backend::Gpu, Backend::Reference];
/// In shares of real time.
pub const MIN_SPEED: f64 = 1.0 / 4096.0;

#[derive(Clone, Debug)]
pub enum Action {
    TogglePause,
    StepOnce,
    Reset,
    ResetCamera,
    NextIntegrator,
    /// The one that runs beside the scene's own.
    SetSecondIntegrator(Option<Integrator>),
    NextSecondIntegrator,
    /// In a frame, or else the automatic count.
    SetSubsteps(Option<u32>),
    ScaleSubsteps(f64),
    SetSpeed(f64),
    ScaleSpeed(f64),
    SetBackend(Backend),
    NextBackend,
    ChooseCloth(usize),
    ChooseCollider(usize),
    AddSphere,
    /// The chosen one.
    RemoveSphere,
    /// Makes the place to which one was dragged its own.
    KeepPlace(usize),
    /// One of the list's.
    Open(usize),
    /// The one that is so many places on, round the list.
    OpenNext(isize),
    OpenFile(PathBuf),
    /// Both along a ray from the eye. A pin is picked in one of the runs.
    Throw(DVec3),
    TogglePin(DVec3, usize),
    /// The same cloths under other settings.
    Edit(Box<Scene>),
    SetResolution(f64),
    SetView(View),
    NextView,
    SetStem(String),
    /// One of [`FORMATS`].
    SetFormat(usize),
    NextFormat,
    SaveScene,
    /// At the pane's size, in pixels.
    SavePicture([u32; 2]),
    SaveMesh,
    ToggleRecording,
}

/// What can run beside the scene's own integrator.
pub fn second_integrators() -> impl Iterator<Item = Option<Integrator>> {
    [None].into_iter().chain(Integrator::ALL.iter().copied().map(Some))
}

fn after<T: Copy + PartialEq>(all: &[T], present: T) -> T {
    all.iter().copied().skip_while(|&other| other != present).nth(1).unwrap_or(all[0])
}

impl Session {
    pub fn perform(&mut self, action: Action) {
        self.notice.take_if(|_| !self.saving.is_recording());
        self.problem = self.try_to_perform(action).err().map(|error| error.to_string());
    }

    fn try_to_perform(&mut self, action: Action) -> Result<()> {
        match action {
            Action::TogglePause
            | Action::StepOnce
            | Action::NextView
            | Action::Open(_)
            | Action::OpenNext(_)
            | Action::OpenFile(_) => {}
            _ if self.preview.is_some() => return Ok(()),
            _ => {}
        }
        match action {
            Action::TogglePause => (self.is_paused, self.single_steps) = (!self.is_paused, 0),
            Action::StepOnce => (self.is_paused, self.single_steps) = (true, self.single_steps + 1),
            Action::Reset => self.reset()?,
            Action::ResetCamera => self.camera = Camera::of(self.run.simulation.model()),
            Action::NextIntegrator => {
                let mut scene = self.scene.clone();
                scene.solver.integrator = after(Integrator::ALL, scene.solver.integrator);
                self.if_need_be_unstable(scene, |session, scene| session.edit(scene, session.resolution))?;
            }
            Action::SetSecondIntegrator(second) => self.if_need_be_unstable(self.scene.clone(), |session, scene| {
                session.restart(scene, session.resolution, second)
            })?,
            Action::NextSecondIntegrator => {
                let choices: Vec<_> =
                    second_integrators().filter(|&own| own != Some(self.scene.solver.integrator)).collect();
                self.try_to_perform(Action::SetSecondIntegrator(after(&choices, self.second_integrator())))?;
            }
            Action::SetSubsteps(substeps) => self.set_substeps(substeps)?,
            Action::ScaleSubsteps(factor) => {
                let substeps = self.scene.solver.substeps.unwrap_or(self.run.simulation.model().substeps());
                let scaled = f64::from(substeps) * factor;
                self.set_substeps(Some(if factor < 1.0 { scaled.floor().max(1.0) } else { scaled.ceil() } as u32))?;
            }
            Action::SetSpeed(speed) => self.speed = speed.clamp(MIN_SPEED, 1.0),
            Action::ScaleSpeed(factor) => self.try_to_perform(Action::SetSpeed(self.speed * factor))?,
            Action::SetBackend(backend) => self.set_backend(backend)?,
            Action::NextBackend => self.set_backend(after(&BACKENDS, self.run.simulation.backend()))?,
            Action::ChooseCloth(index) => self.chosen_cloth = index,
            Action::ChooseCollider(index) => self.chosen_collider = index,
            Action::AddSphere => {
                let (camera, mut index) = (self.camera, 0);
                self.change(|scene| index = spheres::add(scene, &camera))?;
                self.chosen_collider = index;
            }
            Action::RemoveSphere => {
                let index = self.chosen_collider;
                if self.scene.colliders.get(index).is_some_and(|own| matches!(own.shape, Shape::Sphere { .. })) {
                    self.drag.take_if(|drag| drag.sphere().is_some());
                    self.change(|scene| spheres::remove(scene, index))?;
                    let last = self.scene.colliders.iter().rposition(|own| matches!(own.shape, Shape::Sphere { .. }));
                    self.chosen_collider = last.unwrap_or_default();
                }
            }
            Action::KeepPlace(index) if self.scene.colliders[index].velocity == DVec3::ZERO => {
                let position = self.run.simulation.colliders()[index].position;
                self.change(|scene| scene.colliders[index].position = position)?;
            }
            Action::KeepPlace(_) => {}
            Action::Open(index) => self.scenes.entries.get(index).cloned().map_or(Ok(()), |entry| self.open(entry))?,
            Action::OpenNext(places) => {
                let count = self.scenes.entries.len();
                self.try_to_perform(Action::Open((self.scenes.current + count).saturating_add_signed(places) % count))?;
            }
            Action::OpenFile(path) => self.open(Entry { path, sets: Vec::new() })?,
            Action::Throw(ray) => {
                let camera = self.camera;
                self.runs_mut().try_for_each(|run| run.balls.throw(&mut run.simulation, &camera, ray))?;
            }
            Action::TogglePin(ray, run) => {
                let Some(state) = self.runs_mut().nth(run).map(|run| run.simulation.state()) else { return Ok(()) };
                // The vertex is one of this resolution, which so becomes the scene's own.
                let (scene, state) = (resample(&self.scene, self.resolution)?, state?);
                pinning::toggle(&scene, &state, self.camera.position, ray)?
                    .map_or(Ok(()), |scene| self.edit(scene, 1.0))?;
            }
            Action::Edit(scene) => self.edit(*scene, self.resolution)?,
            Action::SetResolution(resolution) => {
                let mut scene = self.scene.clone();
                // A count that was stable on the old grid need not be on the new one.
                scene.solver.substeps = None;
                self.restart(scene, resolution, self.second_integrator())?;
            }
            Action::SetView(view) => self.view = view,
            Action::NextView => self.view = after(View::ALL, self.view),
            Action::SetStem(stem) => self.saving.stem = stem,
            Action::SetFormat(format) => self.saving.format = format,
            Action::NextFormat => self.saving.format = (self.saving.format + 1) % FORMATS.len(),
            Action::SaveScene => self.notice = Some(self.saving.save_scene(&self.shown_scene()?)?),
            Action::SaveMesh => {
                let options = self.record_options(None);
                self.notice = Some(self.saving.save_frame(".obj", self.run.simulation.state()?, options)?);
            }
            Action::SavePicture(size) => {
                let options =
                    self.record_options(Some(size.map(|side| side.clamp(1, crate::limits::MAX_PICTURE_SIDE))));
                self.notice = Some(self.saving.save_frame(".png", self.run.simulation.state()?, options)?);
            }
            Action::ToggleRecording if self.saving.is_recording() => self.notice = self.saving.stop_recording()?,
            Action::ToggleRecording => {
                // So that it has a frame, however soon it is stopped.
                self.run.finish_frame()?;
                let options = self.record_options(None);
                self.notice = Some(self.saving.start_recording(&mut self.run.simulation, options)?);
            }
        }
        Ok(())
    }

    /// With the user's edits, resolution and camera.
    pub fn shown_scene(&self) -> Result<Scene> {
        let mut scene = resample(&self.scene, self.resolution)?;
        scene.camera = Some(self.camera);
        Ok(scene)
    }

    fn set_substeps(&mut self, substeps: Option<u32>) -> Result<()> {
        let mut scene = self.scene.clone();
        (scene.solver.substeps, scene.solver.allow_unstable) =
            (substeps, scene.solver.allow_unstable && substeps.is_some());
        self.if_need_be_unstable(scene, |session, scene| session.edit(scene, session.resolution))
    }

    /// A `scene` with fewer substeps than are safe is allowed to blow up.
    fn if_need_be_unstable(&mut self, mut scene: Scene, adopt: impl Fn(&mut Self, Scene) -> Result<()>) -> Result<()> {
        adopt(self, scene.clone()).or_else(|_| {
            scene.solver.allow_unstable = true;
            adopt(self, scene)
        })
    }

    fn change(&mut self, change: impl FnOnce(&mut Scene)) -> Result<()> {
        let mut scene = self.scene.clone();
        change(&mut scene);
        self.edit(scene, self.resolution)
    }

    fn record_options(&self, picture_size: Option<[u32; 2]>) -> RecordOptions {
        let mut options = RecordOptions::default();
        (options.gpu, options.picture_size) = (Some(self.gpu.clone()), picture_size);
        (options.camera, options.view) = (Some(self.camera), self.view);
        options
    }
}
