//! The event loop of a desktop, which sleeps unless something moves.

use std::path::Path;

use crate::{Model, Scene};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Window, WindowId};

use super::app::App;
use super::scene_list::Entry;
use super::screen::{self, Screen};
use crate::cli::arguments::{Machine, Overrides};
use crate::cli::failure::{Failure, Outcome};

pub fn view(path: &Path, overrides: Overrides, machine: &Machine) -> Outcome {
    let (entry, name) = (Entry { path: path.to_owned(), sets: overrides.sets }, path.display());
    let scene = entry.open()?;
    Model::new(&scene)?;
    let event_loop = connect().map_err(|cause| {
        Failure::bad_input(format!(
            "cannot open a window: {cause}\nWithout a display, use `muslin run {name} --out cloth.gif`."
        ))
    })?;
    let proxy = event_loop.create_proxy();
    crate::cli::interrupt::listen(move || proxy.send_event(()).unwrap_or_default());
    let mut viewer = Viewer { entry, scene, machine, app: None, outcome: Ok(()) };
    let ended = event_loop.run_app(&mut viewer);
    viewer.outcome?;
    ended.map_err(|cause| Failure::of_run(format!("the window failed: {cause}")))
}

fn connect() -> Result<EventLoop<()>, String> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let needs_server = cfg!(all(unix, not(target_vendor = "apple")));
    if needs_server && !["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(is_set) {
        return Err("there is no display".to_owned());
    }
    // winit panics when a system library is missing, with a message that names it.
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let connected = std::panic::catch_unwind(EventLoop::new);
    std::panic::set_hook(hook);
    match connected {
        // Its errors start with a place in its source.
        Ok(connected) => {
            connected.map_err(|error| error.to_string().rsplit(": ").next().unwrap_or_default().to_owned())
        }
        Err(panic) => Err(panic.downcast_ref::<String>().cloned().unwrap_or("a system library is missing".to_owned())),
    }
}

struct Viewer<'a> {
    entry: Entry,
    scene: Scene,
    machine: &'a Machine,
    app: Option<App>,
    outcome: Outcome,
}

impl Viewer<'_> {
    fn open(&self, event_loop: &ActiveEventLoop) -> Outcome<App> {
        let (Machine { backend, tuning }, size) = (self.machine, winit::dpi::LogicalSize::new(1200, 760));
        let window = event_loop.create_window(Window::default_attributes().with_title("muslin").with_inner_size(size));
        let screen = Screen::open(window.map_err(screen::unusable)?, tuning.adapter.as_deref().unwrap_or_default())?;
        let options = tuning.options(*backend, Some(screen.gpu.clone()));
        let mut app = App::new(screen, options)?;
        app.session.show(&self.scene, self.entry.clone())?;
        if app.session.preview.is_none() {
            crate::cli::console::announce(&app.session.run.simulation);
        }
        Ok(app)
    }

    fn stop_on_failure(&mut self, event_loop: &ActiveEventLoop, outcome: Outcome) {
        if outcome.is_err() && self.outcome.is_ok() {
            self.outcome = outcome;
            event_loop.exit();
        }
    }
}

impl ApplicationHandler for Viewer<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.app.is_none() {
            let opened = self.open(event_loop).map(|app| self.app = Some(app));
            self.stop_on_failure(event_loop, opened);
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(app) = &mut self.app else { return };
        let outcome = app.take(&event);
        if app.is_closing {
            event_loop.exit();
        }
        self.stop_on_failure(event_loop, outcome);
    }

    /// Ctrl-C.
    fn user_event(&mut self, event_loop: &ActiveEventLoop, (): ()) {
        event_loop.exit();
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let alarm = self.app.as_mut().and_then(App::keep_time);
        event_loop.set_control_flow(alarm.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
    }

    /// The surface must go before the connection to the display does.
    fn exiting(&mut self, event_loop: &ActiveEventLoop) {
        let closed = self.app.take().map_or(Ok(()), App::close);
        self.stop_on_failure(event_loop, closed);
    }
}
