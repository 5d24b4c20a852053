//! Finds and opens a GPU, or borrows the host's, and keeps what its simulations share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use futures_channel::oneshot;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

use super::kernel::Kernel;
use super::source::Program;
use crate::{Error, Result, block_on};

/// A wgpu device with its queue and the compiled kernels. Clones share them.
#[derive(Clone, Debug)]
pub struct Gpu(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    device: wgpu::Device,
    queue: wgpu::Queue,
    info: wgpu::AdapterInfo,
    kernels: Mutex<HashMap<Program, Kernel>>,
    /// The first error of a device that we opened.
    failure: Arc<OnceLock<String>>,
    /// Text of the WGSL, and what replaces it.
    planted: Option<[String; 2]>,
    /// The labels of the buffers that were created.
    #[cfg(test)]
    created: Mutex<Vec<String>>,
}

impl Gpu {
    /// Opens the best adapter whose name contains `name`, ignoring case.
    ///
    /// An empty name matches any adapter, and a software adapter is the last choice. `WGPU_BACKEND` is honoured.
    pub fn open(name: &str) -> Result<Self> {
        Self::from_adapter(&Self::adapters(&Self::instance(), name)?[0])
    }

    /// Creates the wgpu instance that [`open`](Self::open) searches for adapters.
    pub fn instance() -> wgpu::Instance {
        // Validation costs a multiple of a small dispatch, so only the environment turns it on.
        let descriptor = wgpu::InstanceDescriptor {
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        };
        wgpu::Instance::new(descriptor.with_env())
    }

    /// Lists the adapters whose name contains `name`, best first. Returns an error if there are none.
    pub fn adapters(instance: &wgpu::Instance, name: &str) -> Result<Vec<wgpu::Adapter>> {
        let mut adapters = block_on(enumerate(instance.clone()))?;
        if adapters.is_empty() {
            return Err(Error::NoGpu(no_driver()));
        }
        adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
            wgpu::DeviceType::DiscreteGpu => 0,
            wgpu::DeviceType::IntegratedGpu => 1,
            wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
            wgpu::DeviceType::Cpu => 3,
        });
        let names: Vec<_> = adapters.iter().map(|adapter| adapter.get_info().name).collect();
        adapters.retain(|adapter| adapter.get_info().name.to_lowercase().contains(&name.to_lowercase()));
        if adapters.is_empty() {
            let problem = format!("no adapter's name contains `{name}`; choose from: {}", names.join("; "));
            return Err(Error::NoGpu(problem));
        }
        Ok(adapters)
    }

    /// Opens a device with the largest buffers and workgroups that `adapter` offers, and timestamps if it has them.
    pub fn from_adapter(adapter: &wgpu::Adapter) -> Result<Self> {
        let offered = adapter.limits();
        let timestamps = wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS;
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("muslin"),
            required_features: adapter.features() & timestamps,
            required_limits: wgpu::Limits {
                max_buffer_size: offered.max_buffer_size,
                max_storage_buffer_binding_size: offered.max_storage_buffer_binding_size,
                max_compute_invocations_per_workgroup: offered.max_compute_invocations_per_workgroup,
                max_compute_workgroup_size_x: offered.max_compute_workgroup_size_x,
                ..wgpu::Limits::default().or_worse_values_from(&offered)
            },
            ..Default::default()
        };
        let own = adapter.clone();
        let (device, queue) = block_on(async move { own.request_device(&descriptor).await })?.map_err(|cause| {
            let name = adapter.get_info().name;
            Error::NoGpu(format!("cannot open {name}: {cause}; try another adapter or the cpu backend"))
        })?;
        let gpu = Self::from_device(device, queue);
        let [on_error, on_loss] = [(); 2].map(|()| gpu.0.failure.clone());
        gpu.device().on_uncaptured_error(Arc::new(move |error: wgpu::Error| {
            on_error.get_or_init(|| error.to_string());
        }));
        gpu.device().set_device_lost_callback(move |reason, message| {
            on_loss.get_or_init(|| format!("the device was lost ({reason:?}) {message}"));
        });
        Ok(gpu)
    }

    /// Wraps the caller's own device and queue.
    ///
    /// The device needs no features, and only WebGPU's default limits. Its error handlers are left unchanged.
    pub fn from_device(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let mut info = device.adapter_info();
        // Browsers keep it to themselves.
        if info.name.is_empty() {
            info.name = "WebGPU".to_owned();
        }
        Self(Arc::new(Shared {
            info,
            device,
            queue,
            kernels: Mutex::default(),
            failure: Arc::default(),
            planted: None,
            #[cfg(test)]
            created: Mutex::default(),
        }))
    }

    /// For `muslin compare --plant`: the same device, with the text `old` of its kernels' WGSL replaced by `new`.
    #[doc(hidden)]
    pub fn with_planted(&self, old: &str, new: &str) -> Self {
        let Shared { device, queue, info, failure, .. } = &*self.0;
        let (device, queue, info, failure) = (device.clone(), queue.clone(), info.clone(), failure.clone());
        let planted = Some([old.to_owned(), new.to_owned()]);
        Self(Arc::new(Shared {
            device,
            queue,
            info,
            kernels: Mutex::default(),
            failure,
            planted,
            #[cfg(test)]
            created: Mutex::default(),
        }))
    }

    /// Whether a kernel that it has compiled had that text.
    #[doc(hidden)]
    pub fn has_planted(&self) -> bool {
        let kernels = self.0.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        self.0.planted.iter().any(|[old, _]| kernels.keys().any(|program| program.source().contains(old)))
    }

    #[cfg(test)]
    pub(crate) fn posing_as_hardware(mut self) -> Self {
        Arc::get_mut(&mut self.0).unwrap().info.device_type = wgpu::DeviceType::DiscreteGpu;
        self
    }

    /// All kernels that it has compiled, and the labels of all buffers that it has created.
    #[cfg(test)]
    pub(crate) fn inventory(&self) -> (std::collections::HashSet<Program>, Vec<String>) {
        (self.0.kernels.lock().unwrap().keys().copied().collect(), self.0.created.lock().unwrap().clone())
    }

    /// The wgpu device.
    pub fn device(&self) -> &wgpu::Device {
        &self.0.device
    }

    /// The device's queue.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.0.queue
    }

    /// The adapter's name, driver and kind.
    pub fn info(&self) -> &wgpu::AdapterInfo {
        &self.0.info
    }

    /// Whether the adapter only emulates a GPU on the processor.
    pub fn is_software(&self) -> bool {
        self.info().device_type == wgpu::DeviceType::Cpu
    }

    /// The maximum number of particles in one simulation on this GPU.
    pub fn max_particles(&self) -> u32 {
        let particles = self.max_binding_bytes() / super::storage::HEAD_BYTES;
        particles.min(crate::limits::MAX_PARTICLES.into()) as u32
    }

    pub(crate) fn max_binding_bytes(&self) -> u64 {
        let limits = self.device().limits();
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
    }

    /// Compiles `program`, or finds it compiled.
    pub(crate) fn kernel(&self, program: Program) -> Result<Kernel> {
        let mut kernels = self.0.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = kernels.get(&program) {
            return Ok(kernel.clone());
        }
        let source = self.0.planted.iter().fold(program.source(), |source, [old, new]| source.replace(old, new));
        let kernel = self.scoped(|| Kernel::new(self.device(), program, source))??;
        kernels.insert(program, kernel.clone());
        Ok(kernel)
    }

    /// Runs `create`, and returns what the device refused of it as an error.
    pub(crate) fn scoped<T>(&self, create: impl FnOnce() -> T) -> Result<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes = [Validation, Internal, OutOfMemory].map(|filter| self.device().push_error_scope(filter));
        let created = create();
        let answers: Vec<_> = scopes.into_iter().rev().map(|scope| self.refusal(scope)).collect();
        match answers.into_iter().flatten().next() {
            Some(error) => Err(Error::Device(error.to_string())),
            None => self.check().map(|()| created),
        }
    }

    /// A native device answers at once.
    #[cfg(not(target_family = "wasm"))]
    fn refusal(&self, scope: wgpu::ErrorScopeGuard) -> Option<wgpu::Error> {
        pollster::block_on(scope.pop())
    }

    /// A browser answers later, so a later call fails.
    #[cfg(target_family = "wasm")]
    fn refusal(&self, scope: wgpu::ErrorScopeGuard) -> Option<wgpu::Error> {
        let (answer, failure) = (scope.pop(), self.0.failure.clone());
        js_sys::futures::spawn_local(async move {
            if let Some(error) = answer.await {
                failure.get_or_init(|| error.to_string());
            }
        });
        None
    }

    pub(crate) fn buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        #[cfg(test)]
        self.0.created.lock().unwrap().push(label.to_owned());
        self.device().create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    pub(crate) fn filled(&self, label: &str, contents: &[u8], usage: wgpu::BufferUsages) -> wgpu::Buffer {
        #[cfg(test)]
        self.0.created.lock().unwrap().push(label.to_owned());
        self.device().create_buffer_init(&BufferInitDescriptor { label: Some(label), contents, usage })
    }

    /// Binds `resources` from binding 0 on.
    pub(crate) fn bind<'a>(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
    ) -> wgpu::BindGroup {
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        self.device().create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    pub(crate) fn encoder(&self) -> wgpu::CommandEncoder {
        self.device().create_command_encoder(&Default::default())
    }

    pub(crate) fn submit(&self, encoder: wgpu::CommandEncoder) -> Submission {
        let index = self.queue().submit([encoder.finish()]);
        let (sender, end) = oneshot::channel();
        self.queue().on_submitted_work_done(move || _ = sender.send(()));
        Submission { index, end }
    }

    /// Waits until all work submitted to the queue is done.
    pub fn wait(&self) -> Result<()> {
        self.wait_for(self.submit(self.encoder()))
    }

    pub(crate) fn wait_for(&self, Submission { index, end }: Submission) -> Result<()> {
        let polled = self.device().poll(wgpu::PollType::Wait { submission_index: Some(index), timeout: None });
        // In a browser, polling does nothing.
        if cfg!(target_family = "wasm") {
            _ = block_on(end)?;
        }
        self.check()?;
        polled.map(drop).map_err(|cause| Error::Device(cause.to_string()))
    }

    /// Returns an error if a device that muslin opened has been lost or has reported an error.
    pub fn check(&self) -> Result<()> {
        self.0.failure.get().map_or(Ok(()), |failure| Err(Error::Device(failure.clone())))
    }
}

/// Work that was handed to the queue.
pub struct Submission {
    index: wgpu::SubmissionIndex,
    end: oneshot::Receiver<()>,
}

async fn enumerate(instance: wgpu::Instance) -> Vec<wgpu::Adapter> {
    if cfg!(target_family = "wasm") {
        // A browser offers only one, which unasked may be the weaker of two.
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        return Vec::from_iter(instance.request_adapter(&options).await);
    }
    instance.enumerate_adapters(wgpu::Backends::all()).await
}

fn no_driver() -> String {
    if cfg!(target_family = "wasm") {
        return "the browser offers no WebGPU adapter".to_owned();
    }
    let restriction = match std::env::var("WGPU_BACKEND") {
        Ok(backend) => format!(" for WGPU_BACKEND={backend}"),
        Err(_) => String::new(),
    };
    format!(
        "no GPU driver was found{restriction}; install one for Vulkan, Metal or DirectX 12 \
         (Debian's mesa-vulkan-drivers works without a GPU)"
    )
}
