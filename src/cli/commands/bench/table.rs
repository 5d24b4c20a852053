//! The results, for the terminal and as CSV or Markdown.

use std::io::Write;
use std::path::Path;

use crate::io::StagedFile;
use crate::{Backend, Gpu, Model, Simulation};

use super::stopwatch::Repeats;
use crate::cli::failure::{Failure, Outcome};

/// Each with its width in a terminal.
const COLUMNS: [(&str, usize); 13] = [
    ("size", 8),
    ("pose", 9),
    ("shape", 10),
    ("rate", 9),
    ("spread", 8),
    ("by GPU", 9),
    ("copy", 9),
    ("of copy", 9),
    ("B/step", 8),
    ("B/particle", 12),
    ("dispatches", 12),
    ("ms/frame", 11),
    ("real time", 11),
];
/// In s. A sheet's frame is judged at this length, whatever it was timed at.
const SHEET_FRAME_SECONDS: f64 = 1.0 / 60.0;

#[derive(serde::Serialize)]
pub struct Row {
    pub backend: &'static str,
    pub adapter: String,
    pub driver: Option<String>,
    pub software_adapter: bool,
    pub kernel_shape: Option<String>,
    /// Of a sheet.
    pub size: Option<u32>,
    pub particles: usize,
    pub pose: &'static str,
    pub particle_steps_per_second: f64,
    pub repeats: usize,
    /// From the quickest repeat to the slowest, as a share of the median.
    pub spread: f64,
    /// By the GPU's own clock.
    pub timestamp_particle_steps_per_second: Option<f64>,
    /// Of a kernel that only copies the state.
    pub copy_particles_per_second: Option<f64>,
    /// Read and written by one substep of one particle, without its neighbours.
    pub bytes_per_particle_step: u32,
    pub memory_bytes_per_particle: f64,
    pub substeps: u32,
    pub dispatches_per_frame: u32,
    /// For a sheet, both are those of cloth that is not softened.
    pub milliseconds_per_frame: f64,
    pub share_of_real_time: f64,
    /// The share of each in the time, in words.
    pub stages: Option<String>,
    /// The scene with its overrides, or the sheet.
    pub workload: String,
    pub machine: String,
}

impl Row {
    /// Each of the `repeats` took so many `frames`. The `real` model is the one whose frames count.
    pub fn new(simulation: &Simulation, real: &Model, repeats: &Repeats, frames: u64) -> Self {
        let (model, cost, gpu) = (simulation.model(), simulation.cost(), simulation.gpu());
        let substeps = frames as f64 * f64::from(model.substeps());
        let (is_scene, fps) = (std::ptr::eq(model, real), real.scene().solver.fps);
        // The islands of a scene may take fewer.
        let steps = if is_scene { simulation.particle_steps() as f64 } else { substeps * model.particles() as f64 };
        let share_of_real_time = substeps / repeats.median.wall_seconds / (f64::from(real.substeps()) * fps);
        let frame_seconds = if is_scene { 1.0 / fps } else { SHEET_FRAME_SECONDS };
        Self {
            backend: simulation.backend().name(),
            adapter: simulation.adapter(),
            driver: gpu.map(driver),
            software_adapter: gpu.is_some_and(Gpu::is_software),
            kernel_shape: cost.kernel_shape.map(|shape| shape.to_string()),
            size: None,
            particles: model.particles(),
            pose: "scene",
            particle_steps_per_second: steps / repeats.median.wall_seconds,
            repeats: repeats.count,
            spread: repeats.spread,
            timestamp_particle_steps_per_second: repeats.median.gpu_seconds.map(|seconds| steps / seconds),
            copy_particles_per_second: None,
            bytes_per_particle_step: 2 * 6 * if simulation.backend() == Backend::Reference { 8 } else { 4 },
            memory_bytes_per_particle: cost.memory_bytes as f64 / model.particles().max(1) as f64,
            substeps: model.substeps(),
            dispatches_per_frame: cost.dispatches_per_frame,
            milliseconds_per_frame: 1e3 * frame_seconds / share_of_real_time,
            share_of_real_time,
            stages: None,
            workload: String::new(),
            machine: machine(),
        }
    }

    /// A software adapter is no GPU, and says so.
    pub fn engine(&self) -> String {
        format!("{}{}", self.backend, if self.software_adapter { " on a software adapter" } else { "" })
    }

    fn size_name(&self) -> String {
        self.size.map_or_else(|| self.particles.to_string(), |size| format!("{size}²"))
    }

    fn cells(&self) -> [String; COLUMNS.len()] {
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
        let (millions, rate) = (|rate: f64| format!("{:.1}", rate / 1e6), self.particle_steps_per_second);
        [
            self.size_name(),
            self.pose.to_owned(),
            or_dash(self.kernel_shape.clone()),
            millions(rate),
            or_dash((self.repeats > 1).then(|| format!("{:.0}%", 100.0 * self.spread))),
            or_dash(self.timestamp_particle_steps_per_second.map(millions)),
            or_dash(self.copy_particles_per_second.map(millions)),
            or_dash(self.copy_particles_per_second.map(|copy| format!("{:.0}%", 100.0 * rate / copy))),
            self.bytes_per_particle_step.to_string(),
            format!("{:.0}", self.memory_bytes_per_particle),
            or_dash((self.dispatches_per_frame > 0).then(|| self.dispatches_per_frame.to_string())),
            two_digits(self.milliseconds_per_frame),
            two_digits(100.0 * self.share_of_real_time) + "%",
        ]
    }
}

/// At least.
fn two_digits(value: f64) -> String {
    format!("{value:.*}", (1.0 - value.log10().floor()).clamp(0.0, 6.0) as usize)
}

pub fn heading() -> String {
    COLUMNS.map(|(name, width)| format!("{name:>width$}")).concat()
}

pub fn line(row: &Row) -> String {
    row.cells().iter().zip(COLUMNS).map(|(cell, (_, width))| format!("{cell:>width$}")).collect()
}

pub fn driver(gpu: &crate::Gpu) -> String {
    let info = gpu.info();
    let name = format!("{} {}", info.driver, info.driver_info);
    format!("{} on {}", Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("unknown"), info.backend)
}

pub fn machine() -> String {
    let (cores, version) = (std::thread::available_parallelism().map_or(1, usize::from), env!("CARGO_PKG_VERSION"));
    if cfg!(target_family = "wasm") {
        return format!("muslin {version} in a browser, on one thread");
    }
    let processor = processor().map_or_else(String::new, |name| format!(" of {name}"));
    format!("muslin {version} on {} {}, {cores} cores{processor}", std::env::consts::OS, std::env::consts::ARCH)
}

#[cfg(target_arch = "x86_64")]
fn processor() -> Option<String> {
    Some(raw_cpuid::CpuId::new().get_processor_brand_string()?.as_str().trim().to_owned())
}

#[cfg(not(target_arch = "x86_64"))]
fn processor() -> Option<String> {
    None
}

/// Of the rows that differ only in their kernel's shape, the quickest.
pub fn best(rows: &[Row]) -> impl Iterator<Item = &Row> + Clone {
    let case = |row: &Row| (row.backend, row.particles, row.pose);
    let is_beaten = move |row: &Row, by: &Row| case(by) == case(row) && by.share_of_real_time > row.share_of_real_time;
    rows.iter().filter(move |row| !rows.iter().any(|other| is_beaten(row, other)))
}

/// The ratio of the GPU to the CPU, the stages, the best shapes, the sizes that run in real time, and what each backend ran on.
pub fn findings(all: &[Row]) -> Vec<String> {
    let (rows, mut findings) = (best(all).filter(|row| row.pose != "falling").collect::<Vec<_>>(), Vec::new());
    for own in rows.chunk_by(|a, b| a.backend == b.backend) {
        let over_cpu = own.iter().filter(|row| row.backend == "gpu").filter_map(|row| {
            let cpu = rows.iter().find(|cpu| cpu.backend == "cpu" && cpu.particles == row.particles)?;
            Some((row, row.share_of_real_time / cpu.share_of_real_time))
        });
        let (over_cpu, engine) = (over_cpu.collect::<Vec<_>>(), own[0].engine());
        if !over_cpu.is_empty() {
            let ratios = over_cpu.iter().map(|(row, ratio)| format!("{} at {}", two_digits(*ratio), row.size_name()));
            findings.push(format!("{engine} over cpu, {}: {}", own[0].pose, ratios.collect::<Vec<_>>().join(", ")));
            let behind = over_cpu.iter().filter(|own| own.1 <= 1.0).map(|own| own.0.particles).max();
            let ahead = over_cpu.iter().filter(|own| Some(own.0.particles) > behind).min_by_key(|own| own.0.particles);
            findings.extend(own[0].size.map(|_| match ahead {
                Some((row, _)) => format!("{engine} is ahead of cpu from {} on", row.size_name()),
                None => format!("{engine} does not overtake cpu at these sizes"),
            }));
        }
        for row in own {
            findings.extend(row.stages.iter().map(|stages| format!("{engine}, stages: {stages}")));
            let has_rivals = all.iter().any(|other| {
                other.particles == row.particles
                    && other.kernel_shape.is_some()
                    && other.kernel_shape != row.kernel_shape
            });
            let shape = row.kernel_shape.iter().filter(|_| has_rivals);
            findings.extend(
                shape.map(|shape| format!("{engine}: the best kernel shape at {} is {shape}", row.size_name())),
            );
        }
        let largest = own.iter().filter(|row| row.share_of_real_time >= 1.0).filter_map(|row| row.size).max();
        findings.extend(own[0].size.map(|_| match largest {
            Some(size) => format!("{engine}: the largest of these sizes that drapes in real time is {size}²"),
            None => format!("{engine}: none of these sizes drapes in real time"),
        }));
        let driver = own[0].driver.as_ref().map_or_else(String::new, |driver| format!(", driver {driver}"));
        // Small sheets take fewer threads.
        for alike in own.chunk_by(|a, b| a.adapter == b.adapter) {
            let sizes = alike.iter().map(|row| row.size_name()).collect::<Vec<_>>().join(", ");
            let sizes = if alike.len() < own.len() { format!(" at {sizes}") } else { String::new() };
            findings.push(format!("{engine}{sizes}: {}{driver}", alike[0].adapter));
        }
    }
    findings
}

/// Of `--table`, made before any long work.
pub struct File {
    file: StagedFile,
    is_markdown: bool,
}

impl File {
    pub fn create(path: &Path) -> Outcome<Self> {
        let has = |wanted: &str| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted));
        if !has("csv") && !has("md") {
            return Err(Failure::bad_input(format!("--table {}: end its name in .csv or .md", path.display())));
        }
        Ok(Self { file: StagedFile::create(path)?, is_markdown: has("md") })
    }

    pub fn write(mut self, rows: &[Row], machine: &str, findings: &[String]) -> Outcome {
        let written = if self.is_markdown { self.markdown(rows, machine, findings) } else { self.csv(rows) };
        written.map_err(|cause| Failure::of_run(format!("cannot write the table: {cause}")))?;
        Ok(self.file.commit()?)
    }

    fn csv(&mut self, rows: &[Row]) -> std::io::Result<()> {
        let mut writer = csv::Writer::from_writer(&mut self.file);
        rows.iter().try_for_each(|row| writer.serialize(row))?;
        writer.flush()
    }

    fn markdown(&mut self, rows: &[Row], machine: &str, findings: &[String]) -> std::io::Result<()> {
        // In a code block, a path is never taken for markup.
        let workload = rows.first().map_or("", |row| &row.workload);
        writeln!(self.file, "{machine}. Rates are in million particle-steps a second, for:\n\n    {workload}\n")?;
        writeln!(self.file, "| backend | {} |", COLUMNS.map(|column| column.0).join(" | "))?;
        writeln!(self.file, "|---{}|", "|--:".repeat(COLUMNS.len()))?;
        rows.iter().try_for_each(|row| writeln!(self.file, "| {} | {} |", row.engine(), row.cells().join(" | ")))?;
        findings.iter().try_for_each(|finding| writeln!(self.file, "\n{finding}."))
    }
}
