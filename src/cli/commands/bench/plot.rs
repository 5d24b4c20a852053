//! The rates over the size of the sheet.

use super::table::{Row, best};
use crate::cli::plot::{Axis, Chart, Series, Style};

/// The share of the axis that is left free above the lines, for each entry of the legend.
const LEGEND_SHARE: f64 = 0.06;

pub fn chart(rows: &[Row]) -> Chart {
    let mut adapters: Vec<_> =
        rows.iter().map(|row| row.adapter.split(", ").take(2).collect::<Vec<_>>().join(", ")).collect();
    adapters.dedup();
    let label = |row: &Row| format!("{}, {}", row.engine(), row.pose);
    let mut labels: Vec<_> = rows.iter().map(label).collect();
    labels.sort();
    labels.dedup();
    let point = |row: &Row| (row.size.map_or(0.0, f64::from), row.particle_steps_per_second / 1e6);
    let series = labels.iter().enumerate().map(|(index, name)| {
        let mut points: Vec<_> = best(rows).filter(|row| label(row) == *name).map(point).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Series::new(name, Style::DottedLine(index), points)
    });
    let rates = best(rows).map(|row| point(row).1);
    let low = 10.0_f64.powf(rates.clone().fold(f64::MAX, f64::min).log10().floor());
    let span = (rates.fold(0.0, f64::max) / low).max(10.0);
    let high = low * span.powf(1.0 / (1.0 - LEGEND_SHARE * (labels.len() + 1) as f64));
    Chart {
        title: adapters.join("; "),
        x: Axis::logarithmic("particles a side").with_ticks(rows.iter().map(|row| point(row).0)),
        y: Axis::logarithmic("million particle-steps a second").over(low..high),
        series: series.collect(),
    }
}
