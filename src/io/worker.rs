//! Runs a recorder's writer on a thread of its own, so that writing overlaps stepping. A page has no second thread.

use std::ops::ControlFlow;
use std::thread;

use super::recorder::{Ending, Request, Writer};
use crate::Result;

fn end(flow: ControlFlow<Ending, Writer>) -> Ending {
    match flow {
        ControlFlow::Continue(writer) => writer.close(false),
        ControlFlow::Break(ending) => ending,
    }
}

#[cfg(not(target_family = "wasm"))]
pub struct Worker(std::sync::mpsc::SyncSender<Request>, thread::JoinHandle<Ending>);

#[cfg(not(target_family = "wasm"))]
impl Worker {
    pub fn start(writer: Writer) -> Result<Self> {
        let (sender, requests) = std::sync::mpsc::sync_channel(2);
        let serve = move || end(requests.iter().try_fold(writer, Writer::serve));
        let thread = thread::Builder::new().name("muslin-recorder".to_owned()).spawn(serve);
        let refuse = |cause| crate::Error::invalid("", format!("cannot start a thread to write on: {cause}"));
        Ok(Self(sender, thread.map_err(refuse)?))
    }

    /// Returns false if the writer has ended.
    pub fn send(&mut self, request: Request) -> bool {
        self.0.send(request).is_ok()
    }

    pub fn join(self) -> thread::Result<Ending> {
        drop(self.0);
        self.1.join()
    }
}

/// It is empty only within a call.
#[cfg(target_family = "wasm")]
pub struct Worker(Option<ControlFlow<Ending, Writer>>);

#[cfg(target_family = "wasm")]
impl Worker {
    pub fn start(writer: Writer) -> Result<Self> {
        Ok(Self(Some(ControlFlow::Continue(writer))))
    }

    pub fn send(&mut self, request: Request) -> bool {
        let is_running = self.0.as_ref().is_some_and(ControlFlow::is_continue);
        self.0 = self.0.take().map(|flow| flow?.serve(request));
        is_running
    }

    pub fn join(self) -> thread::Result<Ending> {
        Ok(end(self.0.expect("no call is in progress")))
    }
}
