//! `muslin bench --report`: all that is needed to judge and tune a GPU, as Markdown.
//!
//! Each part is this program again in a process of its own, so that a driver which crashes or hangs loses only that part.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::Gpu;

use super::table;
use crate::cli::arguments::Tuning;
use crate::cli::console::print;
use crate::cli::failure::{Failure, Outcome};
use crate::cli::interrupt;

/// In s. The last part gets what the others have left of it.
const MAX_SECONDS: f64 = 465.0;
const POLL: Duration = Duration::from_millis(50);

struct Part {
    title: &'static str,
    arguments: String,
    /// In s.
    limit: f64,
}

/// A software adapter is about a thousand times slower, and gets less to do.
fn parts(is_software: bool) -> Vec<Part> {
    let pick = |for_hardware, for_software| if is_software { for_software } else { for_hardware };
    let part = |title, arguments: &str, limit| Part { title, arguments: arguments.to_owned(), limit };
    let dress = |backend: &str, fineness: f64, frames: &str| {
        format!("bench dress --backend {backend} --set cloth.0.mesh.fineness={fineness} --frames {frames} --stages")
    };
    let sizes = pick("16,32,64,128,256,512,1024,2048", "16,64,256,512");
    let mut parts = vec![
        part("Known answers", "verify --backend gpu --quick", 60.0),
        part("The drape against the reference", &format!("compare drape --frames {}", pick("40", "20")), 60.0),
        part("The dress against the reference", &format!("compare dress --frames {}", pick("10", "2")), 45.0),
        part(
            "Sizes, and the share of the copy rate",
            &format!("bench --backend cpu,gpu --sizes {sizes} --min-time 0.2"),
            60.0,
        ),
        part("Kernel shapes", &format!("bench --sweep --sizes {} --min-time 0.2", pick("256,2048", "256")), 90.0),
        part("The dress at 5,000 vertices", &dress("cpu,gpu", 1.07, pick("120", "3")), 45.0),
        part("The dress at 50,000 vertices", &dress("gpu", 3.4, pick("40", "2")), 90.0),
        part(
            "A batch of towels",
            &format!("bench towel --backend cpu,gpu {}", pick("--worlds 64 --frames 30", "--worlds 4 --frames 2")),
            45.0,
        ),
    ];
    let rest = part("All known answers, for as long as there is time", "verify --backend gpu", f64::INFINITY);
    parts.extend((!is_software).then_some(rest));
    parts
}

pub fn report(path: &Path, tuning: &Tuning, program: &[OsString]) -> Outcome {
    let (start, gpu) = (Instant::now(), Gpu::open(tuning.adapter.as_deref().unwrap_or_default())?);
    let unwritten = |cause: io::Error| format!("--report {}: cannot write it: {cause}", path.display());
    // It is written in place, so it must not be anyone's file.
    let mut file = File::create_new(path).map_err(|cause| Failure::bad_input(unwritten(cause)))?;
    let (info, mark) = (gpu.info(), if gpu.is_software() { ", a software adapter and no GPU" } else { "" });
    let (name, driver) = (&info.name, format!("{} {} on {}", info.driver, info.driver_info, info.backend));
    let mut failures = Vec::new();
    let mut write = || -> io::Result<()> {
        writeln!(file, "# muslin on {name}{mark}\n\n{}. Driver: {driver}.", table::machine())?;
        for Part { title, arguments, limit } in parts(gpu.is_software()) {
            _ = print(format_args!("{title}: muslin {arguments}"));
            writeln!(file, "\n## {title}\n\n```text\n$ muslin {arguments}")?;
            let (begun, seconds) = (Instant::now(), limit.min(MAX_SECONDS - start.elapsed().as_secs_f64()));
            let words = arguments.split(' ').map(str::to_owned).chain(tuning.flags()).map(OsString::from);
            let status = run(program.iter().cloned().chain(words), &file, seconds)?;
            let verdict = match status {
                Some(status) if status.success() => "Done".to_owned(),
                Some(status) => format!("**Failed** with {status}"),
                None => "**Cut short**".to_owned(),
            };
            writeln!(file, "```\n\n{verdict} after {:.0} s.", begun.elapsed().as_secs_f64())?;
            failures.extend(status.map_or(limit.is_finite(), |status| !status.success()).then_some(title));
            if interrupt::is_pending() {
                break;
            }
        }
        Ok(())
    };
    write().map_err(|cause| Failure::of_run(unwritten(cause)))?;
    if interrupt::is_pending() {
        return Err(Failure::of_run(format!("interrupted; {} has the parts that were run", path.display())));
    }
    print(format_args!("wrote {} in {:.0} s", path.display(), start.elapsed().as_secs_f64()))?;
    if failures.is_empty() {
        return Ok(());
    }
    Err(Failure::of_run(format!("these parts failed or were cut short: {}", failures.join("; "))))
}

/// All that it prints goes to the `file` at once. It has no status if it was stopped after so many `seconds`.
fn run(mut words: impl Iterator<Item = OsString>, file: &File, seconds: f64) -> io::Result<Option<ExitStatus>> {
    let (start, mut command) = (Instant::now(), Command::new(words.next().unwrap_or_default()));
    let mut child =
        command.args(words).stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?).spawn()?;
    while start.elapsed().as_secs_f64() < seconds && !interrupt::is_pending() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(POLL);
    }
    child.kill()?;
    child.wait().map(|_| None)
}
