//! `muslin bench --report`: all that is needed to judge and tune a GPU, as Markdown.
//!
//! Each part is this program again in a process of its own, so that a driver which crashes or hangs loses only that part.
//! A page runs a short report, in itself.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use web_time::{Duration, Instant};

use crate::Gpu;

use super::table;
use crate::cli::arguments::Tuning;
use crate::cli::console::print;
use crate::cli::failure::{Failure, Outcome};
use crate::cli::interrupt;

/// In s. The last part gets what the others have left of it.
const MAX_SECONDS: f64 = 465.0;
const POLL: Duration = Duration::from_millis(50);

pub struct Part {
    title: &'static str,
    arguments: String,
    /// In s.
    limit: f64,
}

fn part(title: &'static str, arguments: &str, limit: f64) -> Part {
    Part { title, arguments: arguments.to_owned(), limit }
}

fn dress(backend: &str, fineness: f64, frames: &str) -> String {
    format!("bench dress --backend {backend} --set cloth.0.mesh.fineness={fineness} --frames {frames} --stages")
}

/// For someone who waits at a page.
#[cfg(target_family = "wasm")]
pub fn short_parts(is_software: bool) -> Vec<Part> {
    let [sizes, frames] = if is_software { ["16,64", "2"] } else { ["32,256,1024,2048", "60"] };
    vec![
        part("Known answers", "verify --backend gpu --quick", 240.0),
        part(
            "Sizes, and the share of the copy rate",
            &format!("bench --backend gpu --sizes {sizes} --min-time 0.2"),
            60.0,
        ),
        part("The dress at 5,000 vertices", &dress("gpu", 1.07, frames), 120.0),
    ]
}

/// A software adapter is about a thousand times slower, and gets less to do.
fn parts(is_software: bool) -> Vec<Part> {
    let pick = |for_hardware, for_software| if is_software { for_software } else { for_hardware };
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
        match is_software {
            false => part("The dress at 50,000 vertices", &dress("gpu", 3.4, "40"), 90.0),
            true => part("The dress at 17,000 vertices", &dress("gpu", 2.0, "2"), 90.0),
        },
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
    let output = file.try_clone().map_err(|cause| Failure::of_run(unwritten(cause)))?;
    let run = |title: &str, arguments: &str, seconds| {
        _ = print(format_args!("{title}: muslin {arguments}"));
        let words = arguments.split(' ').map(str::to_owned).chain(tuning.flags()).map(OsString::from);
        Ok(match run(program.iter().cloned().chain(words), &output, seconds)? {
            Some(status) if status.success() => Verdict::Done,
            Some(status) => Verdict::Failed(status.to_string()),
            None => Verdict::CutShort,
        })
    };
    let failures = write(&mut file, &gpu, parts(gpu.is_software()), run);
    let failures = failures.map_err(|cause| Failure::of_run(unwritten(cause)))?;
    if interrupt::is_pending() {
        return Err(Failure::of_run(format!("interrupted; {} has the parts that were run", path.display())));
    }
    print(format_args!("wrote {} in {:.0} s", path.display(), start.elapsed().as_secs_f64()))?;
    if failures.is_empty() {
        return Ok(());
    }
    Err(Failure::of_run(format!("these parts failed or were cut short: {}", failures.join("; "))))
}

/// How a part has ended.
pub enum Verdict {
    Done,
    Failed(String),
    CutShort,
}

/// Returns the titles of the parts that failed. `run` gets a title, its arguments and its seconds, and prints into the same place.
pub fn write(
    out: &mut impl Write,
    gpu: &Gpu,
    parts: Vec<Part>,
    run: impl Fn(&str, &str, f64) -> io::Result<Verdict>,
) -> io::Result<Vec<&'static str>> {
    let (start, info, mut failures) = (Instant::now(), gpu.info(), Vec::new());
    let mark = if gpu.is_software() { ", a software adapter and no GPU" } else { "" };
    writeln!(out, "# muslin on {}{mark}\n\n{}. Driver: {}.", info.name, table::machine(), table::driver(gpu))?;
    for Part { title, arguments, limit } in parts {
        writeln!(out, "\n## {title}\n\n```text\n$ muslin {arguments}")?;
        let begun = Instant::now();
        let (verdict, is_failure) =
            match run(title, &arguments, limit.min(MAX_SECONDS - start.elapsed().as_secs_f64()))? {
                Verdict::Done => ("Done".to_owned(), false),
                Verdict::Failed(status) => (format!("**Failed** with {status}"), true),
                Verdict::CutShort => ("**Cut short**".to_owned(), limit.is_finite()),
            };
        writeln!(out, "```\n\n{verdict} after {:.0} s.", begun.elapsed().as_secs_f64())?;
        failures.extend(is_failure.then_some(title));
        if interrupt::is_pending() {
            break;
        }
    }
    Ok(failures)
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
