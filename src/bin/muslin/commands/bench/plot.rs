//! The rates over the particle count.

use super::Row;
use crate::plot::{Axis, Chart, Series, Style};

fn label(row: &Row) -> String {
    let software = if row.software_adapter { " on a software adapter" } else { "" };
    let shape = row.kernel_shape.as_ref().map(|shape| format!(", {shape}")).unwrap_or_default();
    format!("{}{software}{shape}, {}", row.backend, row.pose)
}

pub fn chart(rows: &[Row]) -> Chart {
    let mut adapters: Vec<_> =
        rows.iter().map(|row| row.adapter.split(", ").take(2).collect::<Vec<_>>().join(", ")).collect();
    adapters.dedup();
    let mut labels: Vec<_> = rows.iter().map(label).collect();
    labels.sort();
    labels.dedup();
    let series = labels.iter().enumerate().map(|(index, name)| {
        let own = rows.iter().filter(|row| label(row) == *name);
        let mut points: Vec<_> = own.map(|row| (row.particles as f64, row.particle_steps_per_second / 1e6)).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Series::new(name, Style::DottedLine(index), points)
    });
    // From zero, and with room above for the legend.
    let highest = rows.iter().map(|row| row.particle_steps_per_second / 1e6).fold(0.0, f64::max);
    Chart {
        title: adapters.join("; "),
        x: Axis::logarithmic("particles"),
        y: Axis::linear("million particle-steps a second").over(0.0..1.4 * highest),
        series: series.collect(),
    }
}
