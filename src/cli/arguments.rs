//! The flags that several commands share.

use std::path::Path;

use crate::{Backend, Gpu, KernelShape, Options, Scene};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::cli::failure::{Failure, Outcome};

const MAX_FRAMES: u64 = u32::MAX as u64;

#[derive(clap::Args)]
pub struct Overrides {
    /// Override a scene key, such as solver.integrator=verlet or 'cloth.0.grid.particles=[256,256]'; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub sets: Vec<String>,
}

impl Overrides {
    pub fn open(&self, scene: &Path) -> Outcome<Scene> {
        Ok(Scene::open_with(scene, &self.sets)?)
    }
}

/// For one of `all`, so that help and completions list their names.
pub fn name_parser<T>(all: &[T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: std::str::FromStr<Err = crate::Error> + Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(|name| name.parse::<T>())
}

pub fn backend_parser() -> impl TypedValueParser<Value = Backend> {
    name_parser(Backend::ALL, Backend::name)
}

#[derive(clap::Args)]
pub struct Machine {
    /// What steps the cloth; auto takes a hardware GPU, or else the CPU
    #[arg(long, default_value = "auto", value_parser = backend_parser(), ignore_case = true)]
    pub backend: Backend,
    #[command(flatten)]
    pub tuning: Tuning,
}

#[derive(clap::Args)]
pub struct Tuning {
    /// Use the GPU whose name contains TEXT (see `muslin adapters`)
    #[arg(long, value_name = "TEXT")]
    pub adapter: Option<String>,
    /// Threads of the cpu backend [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Particles an invocation and invocations a workgroup, such as 1x4/32x2 (see `muslin bench --sweep`)
    #[arg(long, value_name = "SHAPE")]
    kernel_shape: Option<KernelShape>,
}

impl Tuning {
    pub fn open_named_gpu(&self) -> Outcome<Option<Gpu>> {
        Ok(self.adapter.as_deref().map(Gpu::open).transpose()?)
    }

    /// The adapter and the threads, for another process.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        let adapter = self.adapter.iter().map(|name| format!("--adapter={name}"));
        adapter.chain(self.threads.map(|threads| format!("--threads={threads}")))
    }

    /// Naming an adapter is a choice of the GPU, so `auto` then never falls back.
    pub fn options(&self, backend: Backend, gpu: Option<Gpu>) -> Options {
        let is_gpu_implied = backend == Backend::Auto && self.adapter.is_some();
        let mut options = Options::from(if is_gpu_implied { Backend::Gpu } else { backend });
        (options.gpu, options.threads, options.kernel_shape) = (gpu, self.threads, self.kernel_shape);
        options
    }
}

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Length {
    /// Stop after S simulated seconds [default: the scene's duration]
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    seconds: Option<f64>,
    /// Stop after N frames
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = clap::value_parser!(u64).range(..=MAX_FRAMES))]
    frames: Option<u64>,
}

impl Length {
    pub fn is_given(&self) -> bool {
        self.seconds.is_some() || self.frames.is_some()
    }

    /// `scene` must be a checked one.
    pub fn frames(&self, scene: &Scene) -> Outcome<u64> {
        let seconds = self.seconds.unwrap_or(scene.duration);
        let frames = (seconds * scene.solver.fps).round();
        if self.frames.is_some() || (seconds >= 0.0 && frames <= MAX_FRAMES as f64) {
            return Ok(self.frames.unwrap_or(frames as u64));
        }
        let name = if self.seconds.is_some() { "--seconds" } else { "duration" };
        let most = (MAX_FRAMES as f64 / scene.solver.fps).floor();
        Err(Failure::bad_input(format!("{name}: {seconds:?} is out of range; use 0 to {most} s")))
    }
}
