//! The error of each frame, beside the drift of two runs that are left alone.

use crate::{Backend, Model, Options, Simulation};

use super::frame::{FrameError, points};
use crate::cli::failure::Outcome;
use crate::cli::plot::{Axis, Chart, Series, Style};

/// For each frame, the mean distance (m) between two runs that are left alone, until either fails.
pub fn drift(model: &Model, options: Options, frames: u64) -> Outcome<Vec<(f64, f64)>> {
    let mut tested = Simulation::with_options(model.scene(), options)?;
    let mut reference = Simulation::with_options(model.scene(), Backend::Reference)?;
    let step = |simulation: &mut Simulation| simulation.step().and_then(|()| simulation.state());
    let distance = |frame: u64| {
        let [tested, reference] = [step(&mut tested).ok()?, step(&mut reference).ok()?].map(|state| points(&state));
        Some((frame as f64, FrameError::new(model, frame, &tested, &reference).mean_error))
    };
    Ok((1..=frames).map_while(distance).collect())
}

pub fn chart(errors: &[FrameError], drift: Vec<(f64, f64)>, tolerance: f64) -> Chart {
    let over_frames = |value: &dyn Fn(&FrameError) -> f64| {
        errors.iter().map(|error| (error.frame as f64, value(error))).collect::<Vec<_>>()
    };
    let series = vec![
        Series::new("tolerance of the mean", Style::Exact, over_frames(&|_| tolerance)),
        Series::new("mean of one frame", Style::Line(0), over_frames(&|error| error.mean_error)),
        Series::new("largest of one frame", Style::Line(1), over_frames(&|error| error.max_error)),
        Series::new("mean of runs left alone", Style::Line(2), drift),
    ];
    Chart {
        title: "Distance from the f64 reference".to_owned(),
        x: Axis::linear("frame"),
        y: Axis::logarithmic_under_legend("m", &series),
        series,
    }
}
