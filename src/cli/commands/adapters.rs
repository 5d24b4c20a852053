//! `muslin adapters`

use crate::Gpu;
use crate::wgpu::{Adapter, DeviceType};
use serde_json::json;

use crate::cli::console;
use crate::cli::failure::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON document instead
    #[arg(long)]
    json: bool,
}

pub fn adapters(arguments: &Arguments) -> Outcome {
    let adapters = Gpu::adapters(&Gpu::instance(), "").unwrap_or_else(|absence| {
        console::note(format_args!("note: {absence}. The cpu backend needs none."));
        Vec::new()
    });
    if arguments.json {
        let entry = |[name, kind, api, driver]: [String; 4]| json!({ "name": name, "kind": kind, "api": api, "driver": driver });
        return console::print_json(
            &json!({ "adapters": adapters.iter().map(describe).map(entry).collect::<Vec<_>>() }),
        );
    }
    let line = |[name, kind, api, driver]: [String; 4]| console::print(format_args!("{name}: {kind}, {api}, {driver}"));
    adapters.iter().map(describe).try_for_each(line)
}

fn describe(adapter: &Adapter) -> [String; 4] {
    let info = adapter.get_info();
    let kind = match info.device_type {
        DeviceType::DiscreteGpu => "discrete",
        DeviceType::IntegratedGpu => "integrated",
        DeviceType::VirtualGpu => "virtual",
        DeviceType::Cpu => "software",
        DeviceType::Other => "other",
    };
    let driver = format!("{} {}", info.driver, info.driver_info).trim().to_owned();
    [info.name, kind.to_owned(), info.backend.to_string(), driver]
}
