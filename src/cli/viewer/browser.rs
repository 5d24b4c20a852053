//! The event loop of a page.
//!
//! The viewer waits for the GPU, and only a call that the page has made suspendable may do that. So winit's callbacks
//! only queue their events, and one such call takes them.

#![expect(deprecated, reason = "wasm-bindgen marks what is experimental as deprecated")]

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::path::Path;
use std::rc::Rc;

use clap::Parser;
use futures_channel::oneshot;
use wasm_bindgen::prelude::{JsError, wasm_bindgen};
use web_sys::HtmlCanvasElement;
use web_time::{Duration, Instant};
use winit::application::ApplicationHandler;
use winit::error::OsError;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::platform::web::{EventLoopExtWebSys, WindowAttributesExtWebSys};
use winit::window::{Window, WindowId};

use super::app::App;
use super::scene_list::Entry;
use super::screen::{Screen, unusable};
use crate::cli::commands::bench::report::{self, Verdict};
use crate::cli::commands::{bench, verify};
use crate::cli::console;
use crate::cli::failure::{Failure, Outcome};
use crate::cli::page::{self, Page, Request, page};
use crate::io::{entries, put_file, take_file};
use crate::scene::BuiltIn;
use crate::{Backend, Error, Gpu, Options, Scene, block_on};

/// A device that is lost while nothing moves is noticed within this.
const LONGEST_SLEEP: Duration = Duration::from_millis(500);

type Events = Rc<RefCell<VecDeque<WindowEvent>>>;

struct Relay {
    /// Until the window is made.
    opening: Option<(HtmlCanvasElement, oneshot::Sender<Result<Window, OsError>>)>,
    events: Events,
}

impl ApplicationHandler for Relay {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if let Some((canvas, sender)) = self.opening.take() {
            drop(sender.send(event_loop.create_window(Window::default_attributes().with_canvas(Some(canvas)))));
        }
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        self.events.borrow_mut().push_back(event);
        page().wake();
    }
}

/// Runs the viewer on a `canvas` of the `page`. It returns only if it fails.
#[wasm_bindgen(jspi)]
pub fn view(canvas: HtmlCanvasElement, page: Page) -> Result<(), JsError> {
    page.install();
    run(canvas).map_err(|failure| JsError::new(&failure.to_string()))
}

fn run(canvas: HtmlCanvasElement) -> Outcome {
    let (events, (sender, window)) = (Events::default(), oneshot::channel());
    EventLoop::new().map_err(unusable)?.spawn_app(Relay { opening: Some((canvas, sender)), events: events.clone() });
    let screen = Screen::open(block_on(window)?.map_err(unusable)?.map_err(unusable)?, "")?;
    let options = Options { gpu: Some(screen.gpu.clone()), ..Options::default() };
    let mut tab = Tab { app: App::new(screen, options)?, known: BTreeSet::new(), has_opened: false };
    let next_event = || events.borrow_mut().pop_front();
    loop {
        while let Some(request) = page().next_request() {
            tab.serve(&request).unwrap_or_else(|error| page().show_problem(&error.to_string()));
            tab.app.wake();
        }
        if !std::mem::replace(&mut tab.has_opened, true) {
            tab.app.session.open(Entry { path: BuiltIn::ALL[0].name().into(), sets: Vec::new() })?;
        }
        // Not those that come meanwhile, or slow pictures would keep requests waiting.
        let count = events.borrow().len();
        std::iter::from_fn(next_event).take(count).try_for_each(|event| tab.app.take(&event))?;
        tab.app.session.gpu.check()?;
        tab.download_what_was_saved();
        page().show_title(&tab.app.title);
        let alarm = tab.app.keep_time().map(|alarm| alarm.saturating_duration_since(Instant::now()));
        page().pause(alarm.unwrap_or(LONGEST_SLEEP).min(LONGEST_SLEEP))?;
    }
}

struct Tab {
    app: App,
    /// The user's files, and those that were downloaded. Any other has just been saved.
    known: BTreeSet<OsString>,
    has_opened: bool,
}

impl Tab {
    fn serve(&mut self, request: &Request) -> crate::Result<()> {
        let session = &mut self.app.session;
        match request.kind().as_str() {
            "file" => {
                put_file(Path::new(&request.name()), request.bytes());
                self.known.extend(Path::new(&request.name()).file_name().map(ToOwned::to_owned));
            }
            "open" => {
                let earlier = session.options.backend;
                session.options.backend = request.backend().map_or(Ok(earlier), |name| name.parse())?;
                let entry = Entry { path: request.name().into(), sets: request.sets() };
                session.open(entry).inspect_err(|_| session.options.backend = earlier)?;
                self.has_opened = true;
                (session.problem, session.notice) = (None, None);
            }
            "link" => self.show_link()?,
            "panel" => self.app.shows_panel ^= true,
            _ => {
                measure(&session.gpu);
                session.pacer.rest();
            }
        }
        Ok(())
    }

    /// A built-in scene that is as it came needs only its name.
    fn show_link(&self) -> crate::Result<()> {
        let session = &self.app.session;
        if session.preview.is_some() {
            return Err(Error::invalid("", "a link can be made once the garment is on"));
        }
        let (mut scene, path) = (session.shown_scene()?, &session.scenes.entry().path);
        if let Some(file) = scene.files().first() {
            let problem = format!("a link cannot hold {}; save the scene, and send it with its files", file.display());
            return Err(Error::invalid("", problem));
        }
        let (name, toml) = (path.file_stem().unwrap_or_default().to_string_lossy(), scene.to_toml()?);
        if session.camera == crate::scene::Camera::of(session.run.simulation.model()) {
            scene.camera = session.scene.camera;
        }
        let is_built_in =
            BuiltIn::find(&name).is_ok_and(|own| Scene::from_toml(own.toml()).is_ok_and(|own| own == scene));
        let backend = Some(session.options.backend).filter(|&backend| backend != Backend::Auto);
        page().show_link(&name, (!is_built_in).then_some(toml), backend.map(|backend| backend.to_string()));
        Ok(())
    }

    fn download_what_was_saved(&mut self) {
        if self.app.session.saving.is_recording() {
            return;
        }
        for name in &BTreeSet::from_iter(entries(Path::new(""))) - &self.known {
            take_file(name.as_ref()).iter().for_each(|bytes| page().download(&name.to_string_lossy(), bytes));
            // An empty file keeps its number from being used again.
            put_file(name.as_ref(), Vec::new());
            self.known.insert(name);
        }
    }
}

#[derive(Parser)]
#[command(no_binary_name = true)]
enum Command {
    Verify(verify::Arguments),
    Bench(bench::Arguments),
}

/// Each part opens a device of its own, so that one which fails leaves the viewer's alone.
fn measure(gpu: &Gpu) {
    let command = |arguments: &str| match Command::try_parse_from(arguments.split(' ')) {
        Ok(Command::Verify(arguments)) => verify::verify(&arguments),
        Ok(Command::Bench(arguments)) => bench::bench(&arguments, &[]),
        Err(error) => Err(Failure::bad_input(error.to_string())),
    };
    let run = |_: &str, arguments: &str, seconds| {
        Ok(page::within(seconds, || match command(arguments) {
            Ok(()) => Verdict::Done,
            Err(_) if page::is_interrupted() => Verdict::CutShort,
            Err(failure) => Verdict::Failed(format!("exit status: {}", failure.report())),
        }))
    };
    report::write(&mut page(), gpu, report::short_parts(gpu.is_software()), run).err().iter().for_each(console::note);
    page().end_report();
}
