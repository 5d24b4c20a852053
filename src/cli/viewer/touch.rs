//! What fingers do. One is the left button; two pan and zoom.

use std::collections::BTreeMap;

use crate::glam::DVec2;
use winit::event::{MouseButton, Touch, TouchPhase};

use super::input::Mouse;
use super::orbit;
use super::pane::Area;
use super::session::Session;

/// Those that came down on a pane: where each is, in pixels, and that pane.
#[derive(Default)]
pub struct Fingers(BTreeMap<u64, (DVec2, Area)>);

impl Fingers {
    /// `pointed` is the run and the pane under the finger.
    pub fn take(&mut self, touch: &Touch, mouse: &mut Mouse, session: &mut Session, pointed: Option<(usize, Area)>) {
        let (pixel, before) = (DVec2::new(touch.location.x, touch.location.y), self.pair());
        match (touch.phase, self.0.get_mut(&touch.id), pointed) {
            (TouchPhase::Started, _, Some((run, area))) => {
                self.0.insert(touch.id, (pixel, area));
                mouse.release(session);
                if self.0.len() == 1 {
                    mouse.go_to(pixel.into(), session);
                    mouse.press(MouseButton::Left, session, (run, area));
                }
            }
            (TouchPhase::Moved, Some((place, area)), _) => {
                let area = *area;
                *place = pixel;
                let Some((before, after)) = before.zip(self.pair()) else { return mouse.go_to(pixel.into(), session) };
                let rays = [before, after].map(|[a, b]| area.ray(&session.camera, a.midpoint(b).into()));
                let [from, to] = [before, after].map(|[a, b]| a.distance(b).max(1.0));
                orbit::pan(&mut session.camera, rays);
                orbit::magnify(&mut session.camera, to / from);
            }
            (TouchPhase::Ended | TouchPhase::Cancelled, Some(_), _) => {
                self.0.remove(&touch.id);
                if touch.phase == TouchPhase::Ended { mouse.lift(session) } else { mouse.release(session) }
            }
            _ => {}
        }
    }

    fn pair(&self) -> Option<[DVec2; 2]> {
        let mut places = self.0.values().map(|finger| finger.0);
        Some([places.next()?, places.next()?])
    }
}
