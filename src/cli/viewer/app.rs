//! Routes the window's events, and makes each picture.

use web_time::{Duration, Instant};

use crate::Options;
use winit::event::{ElementState, WindowEvent};
use winit::keyboard::NamedKey;

use super::action::Action;
use super::input::{self, Command, Mouse};
use super::overlay::Overlay;
use super::pane::Pane;
use super::screen::Screen;
use super::session::Session;
use super::touch::Fingers;
use super::{panel, readouts};
use crate::cli::console;
use crate::cli::failure::Outcome;

/// Until a surface that gave no texture, or has just changed its size, is drawn on again.
const RETRY: Duration = Duration::from_millis(50);

pub struct App {
    pub session: Session,
    /// For each run that there has been.
    panes: Vec<Pane>,
    overlay: Overlay,
    pub shows_panel: bool,
    mouse: Mouse,
    fingers: Fingers,
    screen: Screen,
    pub title: String,
    /// Of the last picture, in pixels.
    size: [u32; 2],
    /// When to draw next if no event comes first.
    alarm: Option<Instant>,
    pub is_closing: bool,
}

impl App {
    pub fn new(screen: Screen, options: Options) -> Outcome<Self> {
        Ok(Self {
            session: Session::new(&screen.gpu, options)?,
            panes: Vec::new(),
            overlay: Overlay::new(&screen),
            shows_panel: true,
            mouse: Mouse::default(),
            fingers: Fingers::default(),
            screen,
            title: String::new(),
            size: [0; 2],
            alarm: Some(Instant::now()),
            is_closing: false,
        })
    }

    /// Completes a recording that is still running.
    pub fn close(mut self) -> Outcome {
        self.session.saving.stop_recording()?.into_iter().for_each(console::note);
        Ok(())
    }

    /// Does what is due, and returns when more will be.
    pub fn keep_time(&mut self) -> Option<Instant> {
        if self.session.reload_if_saved() || self.alarm.is_some_and(|alarm| alarm <= Instant::now()) {
            self.wake();
        }
        self.alarm.into_iter().chain(self.session.scenes.next_look).min()
    }

    pub fn wake(&mut self) {
        self.alarm = None;
        self.screen.window.request_redraw();
    }

    pub fn take(&mut self, event: &WindowEvent) -> Outcome {
        if *event == WindowEvent::RedrawRequested {
            return self.redraw();
        }
        self.handle(event);
        Ok(())
    }

    fn handle(&mut self, event: &WindowEvent) {
        // Keys are shortcuts unless a number is being typed. egui would take Tab and space for itself.
        let is_key = matches!(event, WindowEvent::KeyboardInput { event, .. } if event.logical_key != NamedKey::Escape);
        let is_shortcut = is_key && !self.overlay.is_typing();
        let is_press = matches!(event, WindowEvent::KeyboardInput { event, .. } if event.state.is_pressed());
        let is_drop = matches!(event, WindowEvent::DroppedFile(_));
        let needs_picture = (is_shortcut && is_press) || is_drop || self.overlay.handle(&self.screen, event).repaint;
        let pixel = if let WindowEvent::Touch(touch) = event { touch.location.into() } else { self.mouse.pixel };
        let areas = || self.panes.iter().take(self.session.runs().count()).map(|pane| pane.area).enumerate();
        let pointed = areas().find(|(_, area)| area.contains(pixel) && !self.overlay.covers(pixel));
        let (first, session) = (self.panes.first().map(|pane| pane.area), &mut self.session);
        match *event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => self.is_closing = true,
            WindowEvent::Occluded(is_occluded) => self.screen.is_occluded = is_occluded,
            WindowEvent::ModifiersChanged(modifiers) => self.mouse.is_shifted = modifiers.state().shift_key(),
            WindowEvent::CursorMoved { position, .. } => self.mouse.go_to(position.into(), session),
            WindowEvent::CursorLeft { .. } => self.mouse.is_inside = false,
            WindowEvent::MouseInput { state: ElementState::Released, .. } => self.mouse.lift(session),
            WindowEvent::Focused(false) => self.mouse.release(session),
            WindowEvent::DroppedFile(ref path) => session.perform(Action::OpenFile(path.clone())),
            WindowEvent::MouseInput { button, .. } => {
                pointed.into_iter().for_each(|pane| self.mouse.press(button, session, pane))
            }
            WindowEvent::Touch(ref touch) => self.fingers.take(touch, &mut self.mouse, session, pointed),
            WindowEvent::MouseWheel { delta, .. } if pointed.is_some() => input::scroll(delta, session),
            WindowEvent::KeyboardInput { ref event, is_synthetic: false, .. } if is_shortcut && is_press => {
                let aim = pointed.filter(|_| self.mouse.is_inside).map(|(_, area)| (area, self.mouse.pixel));
                let Some((area, pixel)) = aim.or(first.map(|area| (area, area.middle()))) else { return };
                match input::command(&event.logical_key, area.ray(&session.camera, pixel), area.size) {
                    Some(Command::Session(action)) => session.perform(action),
                    Some(Command::TogglePanel) => self.shows_panel ^= true,
                    Some(Command::Quit) => self.is_closing = cfg!(not(target_family = "wasm")),
                    None => {}
                }
            }
            _ => {}
        }
        if needs_picture && !self.is_closing {
            self.wake();
        }
    }

    fn redraw(&mut self) -> Outcome {
        self.alarm = None;
        if self.is_closing || self.screen.is_hidden() {
            self.session.pacer.rest();
            return Ok(());
        }
        self.session.advance(self.shows_panel);
        let (actions, mut delay) = self.lay_out()?;
        for action in actions {
            self.session.perform(action);
            delay = Duration::ZERO;
        }
        self.draw_panes()?;
        // Only now, since a browser takes the texture back whenever the GPU is waited for.
        let Some(texture) = self.screen.acquire()? else {
            self.alarm = Some(Instant::now() + RETRY);
            return Ok(());
        };
        let mut encoder = self.screen.gpu.device().create_command_encoder(&Default::default());
        self.overlay.draw(&self.screen, &mut encoder, &texture.texture.create_view(&Default::default()));
        self.screen.gpu.queue().submit([encoder.finish()]);
        // The window system may go on resizing after this picture, and drop a part of it.
        let size = [texture.texture.width(), texture.texture.height()];
        if std::mem::replace(&mut self.size, size) != size {
            delay = delay.min(RETRY);
        }
        self.screen.present(texture);

        let title = self.session.title();
        if title != self.title {
            self.screen.window.set_title(&title);
            self.title = title;
        }
        if self.session.is_running() {
            delay = delay.min(Duration::from_secs_f64(self.session.pacer.lead(self.session.speed)));
        }
        self.alarm = Instant::now().checked_add(delay);
        Ok(())
    }

    /// Returns what the controls ask for, and how soon they want to be drawn again.
    fn lay_out(&mut self) -> Outcome<(Vec<Action>, Duration)> {
        let (count, mut actions) =
            (if self.session.preview.is_some() { 1 } else { self.session.runs().count() }, Vec::new());
        while self.panes.len() < count {
            self.panes.push(Pane::new(&self.screen.gpu, &mut self.overlay)?);
        }
        let delay = self.overlay.run(&self.screen, |ui| {
            if self.shows_panel && self.session.preview.is_none() {
                panel::show(ui, &self.session, self.panes[0].area.size, &mut actions);
                readouts::plots(ui, &self.session);
            }
            let whole = ui.available_rect_before_wrap();
            for (index, (pane, run)) in self.panes.iter_mut().zip(self.session.runs()).enumerate().take(count) {
                let [left, right] =
                    [index, index + 1].map(|edge| egui::lerp(whole.x_range(), edge as f32 / count as f32));
                let rect = whole.with_min_x(left).with_max_x(right);
                pane.place(ui, rect);
                if count > 1 {
                    readouts::caption(ui, rect, run);
                }
            }
            readouts::messages(ui, whole, &self.session);
        });
        Ok((actions, delay))
    }

    fn draw_panes(&mut self) -> Outcome {
        let (gpu, sight) = (&self.screen.gpu, (self.session.camera, self.session.view));
        let shown: Vec<_> = match &mut self.session {
            Session { preview: Some(preview), .. } => preview.shown(gpu)?.into_iter().collect(),
            session => session.runs_mut().map(|run| (&mut run.simulation, &mut run.mesh)).collect(),
        };
        for (pane, run) in self.panes.iter_mut().zip(shown) {
            let mut encoder = gpu.device().create_command_encoder(&Default::default());
            pane.draw((gpu, &mut self.overlay), &mut encoder, run, sight)?;
            gpu.queue().submit([encoder.finish()]);
        }
        Ok(())
    }
}
