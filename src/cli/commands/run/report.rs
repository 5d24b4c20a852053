//! What a run says of itself at its end.

use std::time::Duration;

use crate::{Measurements, Simulation, State};
use serde_json::json;

use crate::cli::console;
use crate::cli::failure::Outcome;

pub struct Report<'a> {
    simulation: &'a Simulation,
    state: &'a State,
    measured: Measurements,
    pub blow_up: Option<String>,
    /// If there were garments to dress.
    pub dressing_seconds: Option<f64>,
    simulated_seconds: f64,
    step_seconds: f64,
    particle_steps_per_second: f64,
    /// For each frame from 0, if they were counted: through cloth, and through colliders.
    crossings: Option<Vec<[u64; 2]>>,
}

impl<'a> Report<'a> {
    /// `stepping` is the time that it took for so many `frames`.
    pub fn new(
        simulation: &'a Simulation,
        state: &'a State,
        (stepping, frames): (Duration, u64),
        crossings: Option<Vec<[u64; 2]>>,
    ) -> Outcome<Self> {
        let (model, step_seconds) = (simulation.model(), stepping.as_secs_f64());
        let particle_steps = simulation.particle_steps() as f64;
        let particle_steps_per_second = if step_seconds > 0.0 { particle_steps / step_seconds } else { 0.0 };
        Ok(Self {
            simulation,
            state,
            measured: state.measure()?,
            blow_up: state.blown_up_cloth()?.map(|cloth| {
                format!(
                    "{} has blown up: it has gained energy from nowhere",
                    crate::cli::console::in_one_line(cloth.name())
                )
            }),
            simulated_seconds: frames as f64 / model.scene().solver.fps,
            dressing_seconds: None,
            step_seconds,
            particle_steps_per_second,
            crossings,
        })
    }

    fn counts(&self, kind: usize) -> Option<Vec<u64>> {
        self.crossings.as_ref().map(|frames| frames.iter().map(|counts| counts[kind]).collect())
    }

    pub fn summary(&self) -> String {
        let Self { simulation, state, measured, step_seconds, .. } = self;
        let summary = format!(
            "{} frames of {} particles, {} substeps each, on {} ({})\n\
             {:.3} s simulated in {step_seconds:.3} s: {:.1} million particle-steps a second\n\
             strain {:.3}% on average and {:.3}% at most, penetration {:.3} mm",
            state.frame,
            simulation.model().particles(),
            simulation.model().substeps(),
            simulation.backend(),
            console::describe_adapter(simulation),
            self.simulated_seconds,
            self.particle_steps_per_second / 1e6,
            100.0 * measured.mean_strain,
            100.0 * measured.max_strain,
            1e3 * measured.max_penetration,
        );
        let crossings = ["crossings", "edges through colliders"].into_iter().enumerate().filter_map(|(kind, name)| {
            let counts = self.counts(kind)?;
            let Some(first) = counts.iter().position(|&count| count > 0) else {
                return Some(format!("no {name} in any frame"));
            };
            let (most, last) = (counts.iter().max().unwrap_or(&0), counts.last().unwrap_or(&0));
            Some(format!("{name} from frame {first}: {most} at most, and {last} in the last frame"))
        });
        let bodies =
            state.colliders.iter().enumerate().filter(|&(index, _)| simulation.scene().colliders[index].mass.is_some());
        let bodies = bodies.map(|(index, body)| {
            let name = crate::cli::console::in_one_line(simulation.model().colliders()[index].name());
            format!("{name} is at {:.3} m, at {:.3} m/s", body.position, body.velocity.length())
        });
        let lines = self
            .dressing_seconds
            .map(|seconds| format!("dressed in {seconds:.3} s"))
            .into_iter()
            .chain([summary])
            .chain(bodies)
            .chain(console::describe_effort(simulation.effort()))
            .chain(crossings);
        lines.collect::<Vec<_>>().join("\n")
    }

    pub fn json(&self) -> serde_json::Value {
        let Self { simulation, state, measured, .. } = self;
        let (model, effort) = (simulation.model(), simulation.effort());
        let colliders = state.colliders.iter().enumerate().map(|(index, collider)| {
            json!({
                "name": model.colliders()[index].name(),
                "position": collider.position,
                "quaternion": collider.orientation,
                "velocity": collider.velocity,
                "angular_velocity": collider.angular_velocity,
                "force": state.collider_forces.as_ref().map(|forces| forces[index]),
            })
        });
        json!({
            "backend": simulation.backend().name(),
            "adapter": simulation.adapter(),
            "software_adapter": simulation.gpu().is_some_and(crate::Gpu::is_software),
            "integrator": model.scene().solver.integrator.name(),
            "particles": model.particles(),
            "frames": state.frame,
            "time": state.time,
            "substeps": model.substeps(),
            "islands": simulation.islands().map(|(cloths, substeps)| json!({ "cloths": cloths, "substeps": substeps })).collect::<Vec<_>>(),
            "collision_rounds": model.collision_rounds(),
            "dressing_seconds": self.dressing_seconds,
            "step_seconds": self.step_seconds,
            "stage_seconds": simulation.stage_shares().map(|stages| {
                stages.into_iter().map(|(stage, share)| (stage.name().to_owned(), json!(share * self.step_seconds))).collect::<serde_json::Map<_, _>>()
            }),
            "dispatches_per_frame": simulation.gpu().map(|_| simulation.cost().dispatches_per_frame),
            "particle_steps_per_second": self.particle_steps_per_second,
            "total_energy": measured.total_energy(),
            "mean_strain": measured.mean_strain,
            "max_strain": measured.max_strain,
            "max_penetration": measured.max_penetration,
            "crossings": self.counts(0),
            "collider_crossings": self.counts(1),
            "memory_bytes": simulation.cost().memory_bytes,
            "state_hash": format!("{:016x}", state.fingerprint()),
            "effort": effort,
            "warnings": model.warnings().iter().chain(&effort.warnings()).map(ToString::to_string).chain(self.blow_up.clone()).collect::<Vec<_>>(),
            "cloths": crate::cli::commands::cloths_json(model),
            "colliders": colliders.collect::<Vec<_>>(),
        })
    }
}
