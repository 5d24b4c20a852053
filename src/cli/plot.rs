//! Line charts as SVG or PNG.

use std::error::Error;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use crate::io::StagedFile;
use plotters::coord::Shift;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;

use crate::cli::failure::{Failure, Outcome};

const COLORS: [RGBColor; 8] = [
    RGBColor(31, 99, 166),
    RGBColor(110, 170, 220),
    RGBColor(190, 55, 45),
    RGBColor(235, 145, 110),
    RGBColor(50, 135, 70),
    RGBColor(140, 195, 130),
    RGBColor(115, 70, 155),
    RGBColor(195, 150, 215),
];
/// The share of an axis that is left free above the lines, for each entry of the legend.
const LEGEND_SHARE: f64 = 0.06;
const FONT: (&str, u32) = ("sans-serif", 14);

type Drawn = Result<(), Box<dyn Error>>;

pub struct Axis {
    label: &'static str,
    is_logarithmic: bool,
    /// Without one, it fits the points.
    range: Option<Range<f64>>,
    /// Of a logarithmic x-axis, in place of the powers of ten.
    ticks: Vec<f64>,
}

impl Axis {
    pub fn linear(label: &'static str) -> Self {
        Self { label, is_logarithmic: false, range: None, ticks: Vec::new() }
    }

    pub fn logarithmic(label: &'static str) -> Self {
        Self { is_logarithmic: true, ..Self::linear(label) }
    }

    /// For the values of some `series`, with room above them for their legend.
    pub fn logarithmic_under_legend(label: &'static str, series: &[Series]) -> Self {
        let axis = Self::logarithmic(label);
        let values = series.iter().flat_map(|own| &own.points).map(|point| point.1).filter(|&value| axis.shows(value));
        let low = 10.0_f64.powf(values.clone().reduce(f64::min).unwrap_or(1.0).log10().floor());
        let span = (values.fold(0.0, f64::max) / low).max(10.0);
        axis.over(low..low * span.powf(1.0 / (1.0 - LEGEND_SHARE * (series.len() + 1) as f64)))
    }

    /// Points beyond it are left out.
    pub fn over(self, range: Range<f64>) -> Self {
        Self { range: Some(range), ..self }
    }

    pub fn with_ticks(self, ticks: impl Iterator<Item = f64>) -> Self {
        let mut ticks: Vec<_> = ticks.collect();
        ticks.sort_by(f64::total_cmp);
        ticks.dedup();
        Self { range: ticks.first().zip(ticks.last()).map(|(low, high)| low / 1.2..high * 1.2), ticks, ..self }
    }

    fn shows(&self, value: f64) -> bool {
        value.is_finite()
            && (value > 0.0 || !self.is_logarithmic)
            && self.range.as_ref().is_none_or(|range| range.contains(&value))
    }

    fn fit(&self, values: impl Iterator<Item = f64>) -> Range<f64> {
        let (low, high) =
            values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((1.0, 1.0));
        let margin = ((high - low) / 20.0).max(1e-9);
        let fitted = match self.is_logarithmic {
            // Only powers of ten are labelled, and it takes two to read a scale.
            true if high < 30.0 * low => {
                10.0_f64.powf(low.log10().floor()) / 1.2..10.0_f64.powf(high.log10().ceil()) * 1.2
            }
            true => low / 2.0..high * 2.0,
            false => low - margin..high + margin,
        };
        self.range.clone().unwrap_or(fitted)
    }
}

#[derive(Clone, Copy)]
pub enum Style {
    /// A grey line.
    Exact,
    /// Each with the index of its colour.
    Line(usize),
    Dots(usize),
    DottedLine(usize),
}

pub struct Series {
    /// An empty one stays out of the legend.
    pub name: String,
    pub style: Style,
    pub points: Vec<(f64, f64)>,
}

impl Series {
    pub fn new(name: &str, style: Style, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { name: name.to_owned(), style, points: points.into_iter().collect() }
    }
}

pub struct Chart {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

/// Charts side by side, and their height in pixels.
pub type Row = (Vec<Chart>, u32);

/// The file of `--plot`, made before any long work.
pub struct File {
    file: StagedFile,
    is_png: bool,
}

pub fn create(path: Option<&Path>) -> Outcome<Option<File>> {
    let Some(path) = path else { return Ok(None) };
    let has = |wanted: &str| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted));
    if !has("svg") && !has("png") {
        return Err(Failure::bad_input(format!("--plot {}: end its name in .svg or .png", path.display())));
    }
    Ok(Some(File { file: StagedFile::create(path)?, is_png: has("png") }))
}

pub fn write(File { mut file, is_png }: File, width: u32, rows: Vec<Row>) -> Outcome {
    let size = (width, rows.iter().map(|row| row.1).sum());
    let written = if is_png { write_png(&mut file, size, rows) } else { write_svg(&mut file, size, rows) };
    written.map_err(|cause| Failure::of_run(format!("cannot write the plot: {cause}")))?;
    Ok(file.commit()?)
}

fn write_svg(file: &mut StagedFile, size: (u32, u32), rows: Vec<Row>) -> Drawn {
    let mut svg = String::new();
    draw_rows(SVGBackend::with_string(&mut svg, size).into_drawing_area(), rows)?;
    Ok(file.write_all(svg.as_bytes())?)
}

fn write_png(file: &mut StagedFile, (width, height): (u32, u32), rows: Vec<Row>) -> Drawn {
    let mut pixels = vec![0; 3 * (width * height) as usize];
    draw_rows(BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area(), rows)?;
    let mut encoder = png::Encoder::new(file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    Ok(writer.finish()?)
}

fn draw_rows(whole: DrawingArea<impl DrawingBackend<ErrorType: 'static>, Shift>, rows: Vec<Row>) -> Drawn {
    #[cfg(not(target_family = "wasm"))]
    plotters::style::register_font(FONT.0, FontStyle::Normal, epaint_default_fonts::UBUNTU_LIGHT)
        .map_err(|_| "its font is damaged")?;
    whole.fill(&WHITE)?;
    let mut rest = whole.clone();
    for (charts, height) in rows {
        let row;
        (row, rest) = rest.split_vertically(height);
        for (area, mut chart) in row.split_evenly((1, charts.len())).iter().zip(charts) {
            for series in &mut chart.series {
                series.points.retain(|&(x, y)| chart.x.shows(x) && chart.y.shows(y));
            }
            let points = || chart.series.iter().flat_map(|series| &series.points);
            let (x, y) = (chart.x.fit(points().map(|point| point.0)), chart.y.fit(points().map(|point| point.1)));
            match (chart.x.is_logarithmic, chart.y.is_logarithmic) {
                (false, false) => draw(area, &chart, x, y),
                (false, true) => draw(area, &chart, x, y.log_scale()),
                (true, false) => draw(area, &chart, x.log_scale(), y),
                (true, true) if !chart.x.ticks.is_empty() => {
                    draw(area, &chart, x.log_scale().with_key_points(chart.x.ticks.clone()), y.log_scale())
                }
                (true, true) => draw(area, &chart, x.log_scale(), y.log_scale()),
            }?;
        }
    }
    Ok(whole.present()?)
}

fn draw<B, X, Y>(area: &DrawingArea<B, Shift>, chart: &Chart, x: X, y: Y) -> Drawn
where
    B: DrawingBackend<ErrorType: 'static>,
    X: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
{
    let mut builder = ChartBuilder::on(area);
    builder.caption(&chart.title, ("sans-serif", 16)).margin(10).x_label_area_size(38).y_label_area_size(54);
    let mut context = builder.build_cartesian_2d(x, y)?;
    let plain = |&value: &f64| match (value * 1e12).round() as f32 / 1e12 {
        value if value != 0.0 && !(1e-3..1e5).contains(&value.abs()) => format!("{value:.0e}"),
        value => format!("{}", (value * 1e5).round() / 1e5 + 0.0),
    };
    let mut mesh = context.configure_mesh();
    mesh.x_desc(chart.x.label).y_desc(chart.y.label).label_style(FONT).x_labels(7).y_labels(7).max_light_lines(0);
    mesh.bold_line_style(BLACK.mix(0.1)).x_label_formatter(&plain).y_label_formatter(&plain).draw()?;

    for Series { name, style, points } in &chart.series {
        let (color, width, radius) = match *style {
            Style::Exact => (RGBColor(150, 150, 150), 3, 0),
            Style::Line(color) => (COLORS[color % COLORS.len()], 2, 0),
            Style::Dots(color) => (COLORS[color % COLORS.len()], 0, 4),
            Style::DottedLine(color) => (COLORS[color % COLORS.len()], 1, 2),
        };
        context.draw_series((width > 0).then(|| PathElement::new(points.clone(), color.stroke_width(width))))?;
        let dots = points.iter().filter(|_| radius > 0).map(|&point| Circle::new(point, radius, color.filled()));
        let drawn = context.draw_series(dots)?;
        if !name.is_empty() {
            drawn.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], color.stroke_width(3)));
        }
    }
    if chart.series.iter().any(|series| !series.name.is_empty()) {
        let mut legend = context.configure_series_labels();
        legend.position(SeriesLabelPosition::UpperLeft).label_font(FONT);
        legend.background_style(WHITE.mix(0.85)).border_style(BLACK.mix(0.3)).draw()?;
    }
    Ok(())
}
