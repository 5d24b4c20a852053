//! The recorder's thread: hands each state to every output that wants it.

use std::path::PathBuf;

use super::output::{Frame, Output};
use super::staging::Written;
use crate::render::{Photographer, View};
use crate::scene::Camera;
use crate::{ColliderState, Error, Model, Result, State};

pub struct Outlet {
    pub output: Output,
    pub photographer: Option<Photographer>,
    /// Whether it has taken any state, and whether the latest.
    pub has_any: bool,
    pub has_latest: bool,
}

pub struct Desk {
    pub model: Model,
    pub outlets: Vec<Outlet>,
    pub camera: Option<Camera>,
    pub view: View,
    pub latest: Option<State>,
    /// See [`Frame::placements`].
    pub placements: Vec<[f32; 7]>,
}

impl Desk {
    pub fn take(&mut self, state: State) -> Result<()> {
        let sources = self.model.scene().collider_places_in(state.model().scene());
        let starts = self.model.initial_colliders().into_iter().skip(self.placements.len());
        self.placements.extend(starts.map(placement));
        for (own, source) in self.placements.iter_mut().zip(sources) {
            // One that was removed stays where it was.
            *own = source.map_or(*own, |source| placement(state.colliders[source]));
        }
        self.latest = Some(state);
        self.outlets.iter_mut().for_each(|outlet| outlet.has_latest = false);
        self.hand_out(false)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.outlets.iter_mut().try_for_each(|Outlet { output, .. }| {
            output.writer.flush().map_err(|source| Error::Write { path: output.path.clone(), source })
        })
    }

    /// Completes every file that can be. Only if the run `is_whole` and nothing fails do they replace earlier ones.
    /// Returns where the others are.
    pub fn close(mut self, is_whole: bool) -> (Vec<PathBuf>, Result<()>) {
        let (mut outcome, mut written) = (self.hand_out(true), Vec::new());
        for Outlet { output, .. } in self.outlets.into_iter().filter(|outlet| outlet.has_any) {
            let (mut files, failure) =
                output.writer.finish(&self.model).map_or_else(|cause| (Vec::new(), Some(cause)), |files| (files, None));
            if let Some(source) = failure.or_else(|| files.iter_mut().find_map(|file| file.loss.take())) {
                outcome = outcome.and(Err(Error::Write { path: output.path, source }));
            }
            written.extend(files);
        }
        if is_whole && outcome.is_ok() {
            return (Vec::new(), written.into_iter().try_for_each(Written::conclude));
        }
        (written.iter_mut().filter_map(|file| file.show().ok().map(PathBuf::from)).collect(), outcome)
    }

    /// Goes on past a failure, so that the other files get the frame. The one that failed gets no more.
    fn hand_out(&mut self, is_last: bool) -> Result<()> {
        let (Some(state), mut outcome) = (&self.latest, Ok(())) else { return Ok(()) };
        for outlet in self.outlets.iter_mut().filter(|outlet| !outlet.has_latest) {
            let Outlet { output, photographer, .. } = outlet;
            if !output.writer.wants(state, is_last) {
                continue;
            }
            let framing = || if output.is_animated { Camera::of(&self.model) } else { Camera::of_state(state) };
            let shoot = |photographer: &mut Photographer| {
                photographer.take(state, self.camera.unwrap_or_else(framing), self.view)
            };
            let written = photographer.as_mut().map(shoot).transpose().and_then(|picture| {
                let frame =
                    Frame { model: &self.model, state, placements: &self.placements, picture: picture.as_ref() };
                output.writer.write(&frame).map_err(|source| Error::Write { path: output.path.clone(), source })
            });
            (outlet.has_any, outlet.has_latest) = (outlet.has_any || written.is_ok(), true);
            outcome = outcome.and(written);
        }
        outcome
    }
}

fn placement(ColliderState { position: at, orientation: turn, .. }: ColliderState) -> [f32; 7] {
    [at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w].map(|value| value as f32)
}
