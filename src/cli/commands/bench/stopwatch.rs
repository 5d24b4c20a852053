//! Times work by the wall clock and, where it is offered, by the GPU's.

use web_time::Instant;

use crate::{Gpu, wgpu};

use crate::cli::failure::{Failure, Outcome};

const QUERY_BYTES: u64 = 2 * wgpu::QUERY_SIZE as u64;
const MIN_REPEATS: usize = 3;

#[derive(Clone, Copy)]
pub struct Timing {
    pub wall_seconds: f64,
    pub gpu_seconds: Option<f64>,
}

/// Several timings of the same work.
pub struct Repeats {
    /// Of one repetition.
    pub median: Timing,
    pub count: usize,
    /// From the quickest to the slowest, as a share of the median.
    pub spread: f64,
}

/// `batch` times as many repetitions as it is told, up to `most`.
pub fn repeat(min_time: f64, most: u32, mut batch: impl FnMut(u32) -> Outcome<Timing>) -> Outcome<Repeats> {
    let trial = batch(1)?;
    let count = (min_time / 5.0 / trial.wall_seconds).clamp(1.0, most.into()).floor();
    let mut timings = if count == 1.0 { vec![trial] } else { Vec::new() };
    while timings.len() < MIN_REPEATS || timings.iter().map(|timing| timing.wall_seconds).sum::<f64>() < min_time {
        timings.push(batch(count as u32)?);
    }
    timings.sort_by(|a, b| a.wall_seconds.total_cmp(&b.wall_seconds));
    let Timing { wall_seconds, gpu_seconds } = timings[timings.len() / 2];
    Ok(Repeats {
        median: Timing { wall_seconds: wall_seconds / count, gpu_seconds: gpu_seconds.map(|seconds| seconds / count) },
        count: timings.len(),
        spread: (timings[timings.len() - 1].wall_seconds - timings[0].wall_seconds) / wall_seconds,
    })
}

pub struct Stopwatch(Option<Timestamps>);

impl Stopwatch {
    pub fn new(gpu: Option<&Gpu>) -> Self {
        let has_clock = |gpu: &&Gpu| gpu.device().features().contains(wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
        Self(gpu.filter(has_clock).map(Timestamps::new))
    }

    /// `work` must wait for what it submits.
    pub fn time(&self, work: impl FnOnce() -> Outcome) -> Outcome<Timing> {
        let start = Instant::now();
        self.0.iter().for_each(Timestamps::start);
        work()?;
        let wall_seconds = start.elapsed().as_secs_f64();
        Ok(Timing {
            wall_seconds,
            gpu_seconds: self.0.as_ref().map(Timestamps::stop).transpose()?.filter(|&seconds| seconds > 0.0),
        })
    }
}

struct Timestamps {
    gpu: Gpu,
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    copy: wgpu::Buffer,
}

impl Timestamps {
    fn new(gpu: &Gpu) -> Self {
        use wgpu::BufferUsages as Usage;
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        Self {
            gpu: gpu.clone(),
            queries: gpu.device().create_query_set(&descriptor),
            resolved: buffer(gpu, QUERY_BYTES, Usage::QUERY_RESOLVE | Usage::COPY_SRC),
            copy: buffer(gpu, QUERY_BYTES, Usage::MAP_READ | Usage::COPY_DST),
        }
    }

    fn start(&self) {
        submit(&self.gpu, |encoder| encoder.write_timestamp(&self.queries, 0));
    }

    fn stop(&self) -> Outcome<f64> {
        submit(&self.gpu, |encoder| {
            encoder.write_timestamp(&self.queries, 1);
            encoder.resolve_query_set(&self.queries, 0..2, &self.resolved, 0);
            encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.copy, 0, QUERY_BYTES);
            encoder.map_buffer_on_submit(&self.copy, wgpu::MapMode::Read, .., drop);
        });
        self.gpu.wait()?;
        let bytes =
            self.copy.get_mapped_range(..).map_err(|cause| Failure::of_run(format!("the GPU failed: {cause}")))?;
        let [start, stop]: [u64; 2] = bytemuck::pod_read_unaligned(&bytes);
        drop(bytes);
        self.copy.unmap();
        Ok(stop.saturating_sub(start) as f64 * f64::from(self.gpu.queue().get_timestamp_period()) * 1e-9)
    }
}

pub fn buffer(gpu: &Gpu, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    gpu.device().create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

pub fn submit(gpu: &Gpu, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    record(&mut encoder);
    gpu.queue().submit([encoder.finish()]);
}
