//! What keys and the mouse do.

use muslin::glam::{DVec2, DVec3};
use muslin::scene::BuiltIn;
use winit::event::{MouseButton, MouseScrollDelta};
use winit::keyboard::{Key, NamedKey};

use super::drag::Drag;
use super::orbit;
use super::session::{Action, Session};

pub const HELP: [(&str, &str); 13] = [
    ("left drag", "grab cloth or a sphere, or orbit"),
    ("right drag", "orbit"),
    ("middle or shift drag", "pan"),
    ("wheel", "zoom"),
    ("B", "throw a ball at the pointer"),
    ("space", "pause"),
    ("N", "next frame"),
    ("R, C", "reset the scene, the camera"),
    ("I", "next integrator"),
    ("1 to 9, 0", "a built-in scene, your own"),
    ("left, right", "the scene before, the next"),
    ("H", "hide this panel"),
    ("Q", "quit"),
];

/// Of a touchpad's scrolling.
const PIXELS_A_NOTCH: f64 = 40.0;

pub enum Command {
    Session(Action),
    TogglePanel,
    Quit,
}

/// The `aim` is a ray from the eye.
pub fn command(key: &Key, aim: DVec3) -> Option<Command> {
    let action = match key {
        Key::Named(NamedKey::Space) => Action::TogglePause,
        Key::Named(NamedKey::ArrowLeft) => Action::OpenNext(-1),
        Key::Named(NamedKey::ArrowRight) => Action::OpenNext(1),
        Key::Character(text) => match text.to_lowercase().as_str() {
            "b" => Action::Throw(aim),
            "n" => Action::StepOnce,
            "i" => Action::NextIntegrator,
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
}

#[derive(Clone, Copy)]
enum Gesture {
    Orbit,
    Pan,
}

impl Mouse {
    pub fn press(&mut self, button: MouseButton, session: &mut Session, size: [u32; 2]) {
        self.release(session);
        let is_pan = button == MouseButton::Middle || self.is_shifted;
        if button == MouseButton::Left && !is_pan {
            let ray = session.camera.ray(self.pixel, size);
            // A failed simulation shows its error when it next steps.
            session.drag = Drag::pick(&mut session.simulation, session.camera.position, ray).unwrap_or_default();
        }
        self.gesture = session.drag.is_none().then_some(if is_pan { Gesture::Pan } else { Gesture::Orbit });
    }

    pub fn release(&mut self, session: &mut Session) {
        self.gesture = None;
        if let Some(drag) = session.drag.take() {
            drag.release(&mut session.simulation);
        }
    }

    pub fn go_to(&mut self, pixel: [f64; 2], session: &mut Session, size: [u32; 2]) {
        self.is_inside = true;
        let (previous, camera) = (std::mem::replace(&mut self.pixel, pixel), &mut session.camera);
        let rays = [previous, pixel].map(|pixel| camera.ray(pixel, size));
        let shorter_side = f64::from(size[0].min(size[1]).max(1));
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
