//! What keys and the mouse do.

use crate::glam::{DVec2, DVec3};
use crate::scene::BuiltIn;
use winit::event::{MouseButton, MouseScrollDelta};
use winit::keyboard::{Key, NamedKey};

use super::action::Action;
use super::drag::Drag;
use super::orbit;
use super::pane::Area;
use super::session::Session;

pub const HELP: [(&str, &str); 23] = [
    ("left drag", "grab cloth or a sphere, or orbit"),
    ("click", "pin or unpin a vertex"),
    ("right drag", "orbit"),
    ("middle or shift drag", "pan"),
    ("wheel", "zoom"),
    ("two fingers", "pan and zoom"),
    ("B", "throw a ball at the pointer"),
    ("space", "pause"),
    ("N", "next frame"),
    ("R, C", "reset the scene, the camera"),
    ("I, V, F", "next integrator, view, format"),
    ("J", "next integrator to run beside it"),
    ("- and +", "fewer substeps, more"),
    ("[ and ]", "slower, faster"),
    ("A, delete", "add a sphere, remove one"),
    ("G", "next backend"),
    ("S, P, O", "save scene, picture, mesh"),
    ("M", "start or stop recording"),
    ("drop a file", "a scene, mesh or pattern"),
    ("1 to 9, 0", "a built-in scene, your own"),
    ("left, right", "the scene before, the next"),
    ("H", "hide this panel"),
    ("Q", "quit"),
];

/// In pixels. A press that moves further is a drag.
const CLICK_SLACK: f64 = 3.0;
/// Of a touchpad's scrolling.
const PIXELS_A_NOTCH: f64 = 40.0;

/// Two presses take the automatic step past its limit.
const SUBSTEP_FACTOR: f64 = 1.2;

pub enum Command {
    Session(Action),
    TogglePanel,
    Quit,
}

/// The `aim` is a ray from the eye, and `size` that of a pane.
pub fn command(key: &Key, aim: DVec3, size: [u32; 2]) -> Option<Command> {
    let action = match key {
        Key::Named(NamedKey::Space) => Action::TogglePause,
        Key::Named(NamedKey::ArrowLeft) => Action::OpenNext(-1),
        Key::Named(NamedKey::ArrowRight) => Action::OpenNext(1),
        Key::Named(NamedKey::Delete) => Action::RemoveSphere,
        Key::Character(text) => match text.to_lowercase().as_str() {
            "b" => Action::Throw(aim),
            "n" => Action::StepOnce,
            "i" => Action::NextIntegrator,
            "j" => Action::NextSecondIntegrator,
            "-" => Action::ScaleSubsteps(1.0 / SUBSTEP_FACTOR),
            "+" | "=" => Action::ScaleSubsteps(SUBSTEP_FACTOR),
            "[" => Action::ScaleSpeed(0.25),
            "]" => Action::ScaleSpeed(4.0),
            "a" => Action::AddSphere,
            "g" => Action::NextBackend,
            "v" => Action::NextView,
            "f" => Action::NextFormat,
            "s" => Action::SaveScene,
            "p" => Action::SavePicture(size),
            "o" => Action::SaveMesh,
            "m" => Action::ToggleRecording,
            "r" => Action::Reset,
            "c" => Action::ResetCamera,
            "h" => return Some(Command::TogglePanel),
            "q" => return Some(Command::Quit),
            "0" => Action::Open(BuiltIn::ALL.len()),
            other => Action::Open(other.parse::<usize>().ok()?.checked_sub(1)?),
        },
        _ => return None,
    };
    Some(Command::Session(action))
}

#[derive(Default)]
pub struct Mouse {
    pub pixel: [f64; 2],
    pub is_inside: bool,
    pub is_shifted: bool,
    gesture: Option<Gesture>,
    /// The run in whose pane a button went down, and that pane.
    pressed: Option<(usize, Area)>,
    /// Where the left button went down, for as long as it may be a click.
    click: Option<[f64; 2]>,
}

#[derive(Clone, Copy)]
enum Gesture {
    Orbit,
    Pan,
}

impl Mouse {
    pub fn press(&mut self, button: MouseButton, session: &mut Session, (run, area): (usize, Area)) {
        self.release(session);
        self.pressed = Some((run, area));
        let is_pan = button == MouseButton::Middle || self.is_shifted;
        if button == MouseButton::Left && !is_pan && session.preview.is_none() {
            self.click = Some(self.pixel);
            let (eye, ray) = (session.camera.position, area.ray(&session.camera, self.pixel));
            // A failed simulation shows its error when it next steps.
            let drag = session.runs_mut().nth(run).and_then(|run| Drag::pick(&mut run.simulation, eye, ray).ok()?);
            session.chosen_collider = drag.as_ref().and_then(Drag::sphere).unwrap_or(session.chosen_collider);
            session.drag = drag;
        }
        self.gesture = session.drag.is_none().then_some(if is_pan { Gesture::Pan } else { Gesture::Orbit });
    }

    /// A button has come up.
    pub fn lift(&mut self, session: &mut Session) {
        let click = self.click.zip(self.pressed);
        self.release(session);
        if let Some((pixel, (run, area))) = click {
            session.perform(Action::TogglePin(area.ray(&session.camera, pixel), run));
        }
    }

    pub fn release(&mut self, session: &mut Session) {
        (self.gesture, self.pressed, self.click) = (None, None, None);
        if let Some(drag) = session.drag.take() {
            session.runs_mut().for_each(|run| drag.release(&mut run.simulation));
            drag.sphere().into_iter().for_each(|index| session.perform(Action::KeepPlace(index)));
        }
    }

    pub fn go_to(&mut self, pixel: [f64; 2], session: &mut Session) {
        self.is_inside = true;
        self.click.take_if(|start| DVec2::from(*start).distance(pixel.into()) > CLICK_SLACK);
        let (previous, camera) = (std::mem::replace(&mut self.pixel, pixel), &mut session.camera);
        let Some((_, area)) = self.pressed else { return };
        let rays = [previous, pixel].map(|pixel| area.ray(camera, pixel));
        let shorter_side = f64::from(area.size[0].min(area.size[1]));
        match self.gesture {
            Some(Gesture::Orbit) => orbit::orbit(camera, (DVec2::from(pixel) - DVec2::from(previous)) / shorter_side),
            Some(Gesture::Pan) => orbit::pan(camera, rays),
            None => session.drag.iter_mut().for_each(|drag| drag.point_along(camera, rays[1])),
        }
    }
}

pub fn scroll(delta: MouseScrollDelta, session: &mut Session) {
    let notches = match delta {
        MouseScrollDelta::LineDelta(_, lines) => lines.into(),
        MouseScrollDelta::PixelDelta(pixels) => pixels.y / PIXELS_A_NOTCH,
    };
    orbit::zoom(&mut session.camera, notches);
}
