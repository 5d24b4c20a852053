//! The rates over the size of the sheet.

use super::table::{Row, best};
use crate::cli::plot::{Axis, Chart, Series, Style};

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
    let series: Vec<_> = series.collect();
    Chart {
        title: adapters.join("; "),
        x: Axis::logarithmic("particles a side").with_ticks(rows.iter().map(|row| point(row).0)),
        y: Axis::logarithmic_under_legend("million particle-steps a second", &series),
        series,
    }
}
