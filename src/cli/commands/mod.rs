//! One module for each command that needs no window.

pub mod adapters;
pub mod bench;
pub mod check;
pub mod compare;
#[cfg(not(target_family = "wasm"))]
pub mod recover;
#[cfg(not(target_family = "wasm"))]
pub mod run;
pub mod scenes;
pub mod stability;
pub mod verify;

use crate::{Dressing, Model, Options, Scene, Simulation};
use indicatif::{ProgressBar, ProgressFinish};
use serde_json::{Value, json};

use crate::cli::failure::{Failure, Outcome};

/// Takes a substep and undoes it, since drivers may compile a kernel only when it first runs.
fn warm_up(simulation: &mut Simulation) -> crate::Result<()> {
    if simulation.gpu().is_some() {
        simulation.step_part(1)?;
        simulation.reset();
    }
    simulation.wait()
}

/// The scene with its garments dressed, and the seconds that it took if there were any. Ctrl-C stops it.
fn dress(scene: &Scene, options: &Options) -> Outcome<(Scene, Option<f64>)> {
    let (start, mut dressing) = (web_time::Instant::now(), Dressing::new(scene, options.clone())?);
    let (has_work, progress) = (!dressing.is_done(), ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear));
    while dressing.step()?.is_some() {
        progress.set_message(if dressing.is_sewing() { "sewing" } else { "settling" });
        if crate::cli::interrupt::is_pending() {
            return Err(Failure::of_run("interrupted while dressing".to_owned()));
        }
    }
    Ok((dressing.finish()?, has_work.then(|| start.elapsed().as_secs_f64())))
}

fn cloths_json(model: &Model) -> Value {
    let describe = |cloth: &crate::ClothModel| {
        json!({
            "name": cloth.name(),
            "first_vertex": cloth.vertices().start,
            "vertices": cloth.vertices().len(),
            "pins": cloth.pins().len(),
            "stitches": cloth.stitches(),
            "parts": cloth.parts(),
            "render_vertices": cloth.render_vertices(),
            "area": cloth.area(),
            "repairs": cloth.repairs(),
            "mass": cloth.mass(),
        })
    };
    model.cloths().iter().map(describe).collect()
}
