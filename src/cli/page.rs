//! What the command has in a browser in place of a terminal: the page in `web/`.

use std::cell::{Cell, OnceCell};
use std::io::{self, Write};

use js_sys::futures::JsFuture;
use wasm_bindgen::prelude::wasm_bindgen;
use web_time::{Duration, Instant};

/// A command that works for longer lets the page draw and answer.
const TURN: Duration = Duration::from_millis(50);

#[wasm_bindgen]
extern "C" {
    /// `web/page.js` describes each method.
    #[derive(Clone, Debug)]
    pub type Page;
    #[wasm_bindgen(method, js_name = nextRequest)]
    pub fn next_request(this: &Page) -> Option<Request>;
    #[wasm_bindgen(method)]
    fn sleep(this: &Page, milliseconds: f64) -> js_sys::Promise;
    #[wasm_bindgen(method)]
    pub fn wake(this: &Page);
    #[wasm_bindgen(method, js_name = showTitle)]
    pub fn show_title(this: &Page, title: &str);
    #[wasm_bindgen(method, js_name = showProblem)]
    pub fn show_problem(this: &Page, problem: &str);
    #[wasm_bindgen(method, js_name = showLink)]
    pub fn show_link(this: &Page, scene: &str, toml: Option<String>, backend: Option<String>);
    #[wasm_bindgen(method)]
    pub fn download(this: &Page, name: &str, bytes: &[u8]);
    #[wasm_bindgen(method)]
    fn print(this: &Page, text: &str);
    #[wasm_bindgen(method, js_name = isStopped)]
    fn is_stopped(this: &Page) -> bool;
    #[wasm_bindgen(method, js_name = endReport)]
    pub fn end_report(this: &Page);
    #[wasm_bindgen(method)]
    fn fail(this: &Page, problem: &str);

    /// What the user has asked of the page.
    pub type Request;
    #[wasm_bindgen(method, getter)]
    pub fn kind(this: &Request) -> String;
    #[wasm_bindgen(method, getter)]
    pub fn name(this: &Request) -> String;
    #[wasm_bindgen(method, getter)]
    pub fn bytes(this: &Request) -> Vec<u8>;
    #[wasm_bindgen(method, getter)]
    pub fn sets(this: &Request) -> Vec<String>;
    #[wasm_bindgen(method, getter)]
    pub fn backend(this: &Request) -> Option<String>;
}

thread_local! {
    static PAGE: OnceCell<Page> = const { OnceCell::new() };
    static LAST_TURN: Cell<Instant> = Cell::new(Instant::now());
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
}

impl Page {
    /// From now on it gets what is printed, and the message of a panic.
    pub fn install(self) {
        PAGE.with(|page| drop(page.set(self)));
        std::panic::set_hook(Box::new(|panic| page().fail(&format!("muslin has a bug: {panic}"))));
    }

    /// Suspends the caller for so long, or until the page is woken.
    pub fn pause(&self, duration: Duration) -> crate::Result<()> {
        crate::block_on(JsFuture::from(self.sleep(1e3 * duration.as_secs_f64()))).map(drop)
    }
}

pub fn page() -> Page {
    PAGE.with(|page| page.get().expect("the page is installed first").clone())
}

/// Into the report, if one is being made.
impl Write for Page {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.print(&String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub use {page as stderr, page as stdout};

/// Runs a `command`, which counts as interrupted after so many `seconds`.
pub fn within<T>(seconds: f64, command: impl FnOnce() -> T) -> T {
    DEADLINE.set(Some(Instant::now() + Duration::from_secs_f64(seconds.max(0.0))));
    let outcome = command();
    DEADLINE.set(None);
    outcome
}

pub fn is_interrupted() -> bool {
    if LAST_TURN.get().elapsed() > TURN {
        drop(page().pause(Duration::ZERO));
        LAST_TURN.set(Instant::now());
    }
    page().is_stopped() || DEADLINE.get().is_some_and(|deadline| deadline < Instant::now())
}
