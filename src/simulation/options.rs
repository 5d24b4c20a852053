//! Where a simulation runs.

use super::island::Engine;
use crate::backends::cpu::{self, Vectors};
use crate::backends::gpu::{self, Gpu, GpuEngine, KernelShape};
use crate::backends::reference::Reference;
use crate::limits::MAX_THREADS;
use crate::model::Model;
use crate::pipeline::host;
use crate::threads::Pool;
use crate::{Error, Result};

/// An island keeps to one thread unless that makes it take this many times as long as all islands on the threads that it could use.
const MAX_IMBALANCE: f64 = 1.5;

/// The engine that steps a simulation.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Backend {
    /// Uses a hardware GPU if there is one and the scene can start on it, and [`Cpu`](Self::Cpu) otherwise.
    #[default]
    Auto,
    /// Runs on wgpu, using a software adapter if there is no other.
    Gpu,
    /// Runs on the CPU in f32, with threads and SIMD.
    Cpu,
    /// Runs on the CPU in f64. This is the simple, slow backend that the others are checked against.
    Reference,
}

crate::scene::named!(Backend, "backend", { Auto = "auto", Gpu = "gpu", Cpu = "cpu", Reference = "reference" });

/// How to run a scene. None of this changes the physics.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The backend to run on. Only [`Backend::Auto`] falls back to another.
    pub backend: Backend,
    /// The GPU to use. If `None`, the best available one is opened when needed.
    pub gpu: Option<Gpu>,
    /// The number of threads for the `cpu` backend. The default is all cores; small scenes use fewer.
    pub threads: Option<usize>,
    /// A thread pool for the `cpu` backend to use instead of its own threads.
    ///
    /// A step waits until every thread of the pool has joined it.
    #[cfg(feature = "threads")]
    pub pool: Option<std::sync::Arc<rayon::ThreadPool>>,
    /// The kernel shape for the `gpu` backend. The default depends on the adapter.
    pub kernel_shape: Option<KernelShape>,
}

impl From<Backend> for Options {
    fn from(backend: Backend) -> Self {
        Self { backend, ..Self::default() }
    }
}

/// Selects the `gpu` backend on the given GPU.
impl From<&Gpu> for Options {
    fn from(gpu: &Gpu) -> Self {
        Self { gpu: Some(gpu.clone()), ..Backend::Gpu.into() }
    }
}

/// What makes the engines of a simulation.
pub(super) enum Machine {
    Gpu(Gpu, Option<KernelShape>),
    /// The pool may grow to the `most` threads, unless it was lent.
    Cpu {
        vectors: Vectors,
        pool: Pool,
        most: usize,
    },
    Reference,
}

impl Machine {
    /// Returns the model as it runs here. Refuses one that is too large, and starts the threads that it can use.
    pub fn admit(&mut self, mut model: Model) -> Result<Model> {
        match self {
            Self::Gpu(gpu, shape) => {
                model = model.in_one_island()?;
                gpu::check_fits(gpu, &model, *shape)?;
            }
            Self::Reference => Reference::check_fits(&model)?,
            Self::Cpu { vectors, pool, most } => {
                vectors.check_fits(&model)?;
                let threads = cpu::useful_threads(&model, *most);
                if threads > pool.threads {
                    *pool = Pool::new(threads)?;
                }
            }
        }
        Ok(model)
    }

    /// For one of some islands that have so much [work](cpu::work) in all. Also returns whether it has a single thread.
    pub fn engine(&self, model: &Model, total_work: u64) -> Result<(Engine, bool)> {
        Ok(match self {
            Self::Gpu(gpu, shape) => (Engine::Gpu(Box::new(GpuEngine::new(gpu, model, *shape)?)), false),
            Self::Reference => (Engine::Host(host(Reference::new(model))), true),
            Self::Cpu { vectors, pool, .. } => {
                let threads = cpu::useful_threads(model, pool.threads);
                let is_single =
                    threads == 1 || cpu::work(model) as f64 * threads as f64 <= MAX_IMBALANCE * total_work as f64;
                (Engine::Host(vectors.engine(model, if is_single { &Pool::NONE } else { pool })), is_single)
            }
        })
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Gpu(gpu, _) => gpu.info().name.clone(),
            Self::Reference => "CPU, f64, 1 thread".to_owned(),
            Self::Cpu { vectors, pool: Pool { threads, .. }, .. } => {
                format!("CPU, {}, {threads} thread{}", vectors.name_and_lanes().0, if *threads == 1 { "" } else { "s" })
            }
        }
    }
}

impl Options {
    /// Hands a machine to `start`. Under [`Backend::Auto`] that may be a second one, with why the GPU did not serve.
    pub(super) fn start<T>(&self, model: &Model, start: impl Fn(Machine, Option<String>) -> Result<T>) -> Result<T> {
        let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
        let threads = self.threads.unwrap_or_else(cores);
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::invalid("threads", format!("{threads} is out of range; use 1 to {MAX_THREADS}")));
        }
        let on_gpu = |gpu: Gpu| start(Machine::Gpu(gpu, self.kernel_shape), None);
        let on_cpu = |reason| {
            let (pool, most) = (Pool::NONE, if cfg!(feature = "threads") { threads } else { 1 });
            #[cfg(feature = "threads")]
            let (pool, most) =
                self.pool.clone().map(Pool::lent).map_or((pool, most), |lent| (lent.clone(), lent.threads));
            start(Machine::Cpu { vectors: Vectors::detect()?, pool, most }, reason)
        };
        match self.backend {
            Backend::Gpu => on_gpu(self.gpu.clone().map_or_else(|| Gpu::open(""), Ok)?),
            Backend::Cpu => on_cpu(None),
            Backend::Reference => start(Machine::Reference, None),
            Backend::Auto => {
                let started = self.hardware(model).and_then(|gpu| on_gpu(gpu).map_err(|error| error.to_string()));
                started.or_else(|reason| on_cpu(Some(reason)))
            }
        }
    }

    /// A hardware GPU that can hold `model`, or why there is none.
    fn hardware(&self, model: &Model) -> std::result::Result<Gpu, String> {
        let only_software = |name: &str| format!("the only GPU is the software adapter {name}");
        let gpu = match &self.gpu {
            Some(gpu) => gpu.clone(),
            None => {
                let adapters = Gpu::adapters(&Gpu::instance(), "").map_err(|_| "no GPU driver was found")?;
                let info = adapters[0].get_info();
                if info.device_type == wgpu::DeviceType::Cpu {
                    return Err(only_software(&info.name));
                }
                Gpu::from_adapter(&adapters[0]).map_err(|error| error.to_string())?
            }
        };
        if gpu.is_software() {
            return Err(only_software(&gpu.info().name));
        }
        if gpu::check_fits(&gpu, model, self.kernel_shape).is_err() {
            return Err(format!("{} cannot hold {} particles", gpu.info().name, model.particles()));
        }
        Ok(gpu)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Scene, Simulation};

    #[test]
    fn auto_goes_on_with_the_cpu_when_the_gpu_fails_to_start() {
        let start = |old: &str, new: &str| {
            let gpu = Gpu::open("").unwrap().with_planted(old, new).posing_as_hardware();
            let options = Options { gpu: Some(gpu), ..Options::default() };
            let scene = Scene::open_with("drape", &["cloth.0.self_collision=false"]).unwrap();
            let mut simulation = Simulation::with_options(&scene, options).unwrap();
            simulation.step().and_then(|()| simulation.wait()).unwrap();
            (simulation.backend(), simulation.fallback_reason().map(str::to_owned))
        };
        assert_eq!(start("@compute", "@compute"), (Backend::Gpu, None));
        let (backend, reason) = start("@compute", "@broken");
        assert_eq!(backend, Backend::Cpu);
        assert!(reason.as_ref().is_some_and(|reason| reason.contains("broken")), "{reason:?}");
    }
}
