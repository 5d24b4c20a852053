//! `muslin check`

use std::path::PathBuf;

use crate::Model;
use serde_json::json;

use crate::cli::arguments::{Length, Overrides};
use crate::cli::console;
use crate::cli::failure::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file, a mesh file, or the name of a built-in scene
    scene: PathBuf,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    length: Length,
    /// Print one JSON document instead
    #[arg(long)]
    json: bool,
}

pub fn check(arguments: &Arguments) -> Outcome {
    let model = Model::new(&arguments.overrides.open(&arguments.scene)?)?;
    let (scene, frames) = (model.scene(), arguments.length.frames(model.scene())?);
    if arguments.json {
        let colliders = scene.colliders.iter().zip(model.colliders());
        let colliders = colliders.map(|(collider, own)| {
            let (name, ridges) = (own.name(), own.ridges());
            json!({ "name": name, "shape": collider.shape.name(), "ridges": ridges, "mass": collider.mass, "inertia": own.inertia(), "keys": collider.keys.len(), "joints": own.joints() })
        });
        return console::print_json(&json!({
            "particles": model.particles(),
            "triangles": model.triangle_count(),
            "frames": frames,
            "fps": scene.solver.fps,
            "substeps": model.substeps(),
            "collision_rounds": model.collision_rounds(),
            "max_iterations": model.max_iterations(),
            "integrator": scene.solver.integrator.name(),
            "warnings": model.warnings(),
            "cloths": super::cloths_json(&model),
            "colliders": colliders.collect::<Vec<_>>(),
        }));
    }
    print_bodies(&model)?;
    let (particles, substeps) = (model.particles(), model.substeps());
    print(format_args!("{particles} particles in {} triangles", model.triangle_count()))?;
    print(format_args!(
        "{frames} frames at {} a second, each of {substeps} {} substeps: {:.2e} particle-steps",
        scene.solver.fps,
        scene.solver.integrator,
        frames as f64 * f64::from(substeps) * particles as f64
    ))?;
    if let Some(iterations) = model.max_iterations() {
        print(format_args!("each substep may take up to {iterations} iterations"))?;
    }
    if let rounds @ 1.. = model.collision_rounds() {
        print(format_args!("contact takes {rounds} rounds a frame"))?;
    }
    model.warnings().iter().try_for_each(|warning| print(format_args!("warning: {warning}")))
}

/// Most lines hold a name.
fn print(line: std::fmt::Arguments) -> Outcome {
    console::print(console::in_one_line(line))
}

fn print_bodies(model: &Model) -> Outcome {
    for (cloth, description) in model.cloths().iter().zip(&model.scene().cloths) {
        let grid = description.grid.map(|grid| {
            format!(
                "{} × {} particles over {} × {} m, ",
                grid.particles[0], grid.particles[1], grid.size[0], grid.size[1]
            )
        });
        let (name, grams, pins) = (cloth.name(), 1e3 * cloth.mass(), cloth.pins().len());
        let mesh = || {
            format!(
                "{} vertices in {} triangles over {:.5} m², ",
                cloth.vertices().len(),
                cloth.triangles().count(),
                cloth.area()
            )
        };
        print(format_args!("cloth {name}: {}{grams:.1} g, {pins} pinned", grid.unwrap_or_else(mesh)))?;
        cloth.repairs().iter().try_for_each(|repair| print(format_args!("  {repair}")))?;
        let details = [
            (!cloth.parts().is_empty()).then(|| format!("parts: {}", cloth.parts().join(", "))),
            (cloth.stitches() > 0)
                .then(|| format!("{} pairs of vertices are sewn together before time 0", cloth.stitches())),
            description.worn_by.as_ref().map(|wearer| format!("worn by {wearer}")),
            (description.pressure > 0.0).then(|| format!("holds {} Pa", description.pressure)),
            cloth.render_vertices().map(|count| format!("drawn with {count} vertices")),
        ];
        details.into_iter().flatten().try_for_each(|detail| print(format_args!("  {detail}")))?;
        let material = &description.material;
        match description.springs {
            Some(springs) => print(format_args!(
                "  springs: structural {}, shear {}, bend {} N/m",
                springs.structural, springs.shear, springs.bend
            ))?,
            None => print(format_args!(
                "  stretch {:?} N/m, shear {} N/m, bending [{:e}, {:e}] N·m",
                material.stretch, material.shear, material.bending[0], material.bending[1]
            ))?,
        }
        if description.self_collision {
            let millimetres = 1e3 * cloth.kept_thickness();
            print(format_args!("  collides with itself at {millimetres:.2} mm, friction {}", material.friction))?;
        }
    }
    for (collider, own) in model.scene().colliders.iter().zip(model.colliders()) {
        let (name, shape) = (own.name(), collider.shape.name());
        print(format_args!("collider {name}: {shape} at {}, friction {}", collider.position, collider.friction))?;
        own.repairs().iter().try_for_each(|repair| print(format_args!("  {repair}")))?;
        if let Some((mass, inertia)) = collider.mass.zip(own.inertia()) {
            let [x, y, z] = inertia.to_array();
            print(format_args!(
                "  rigid body of {mass} kg, with moments of inertia [{x:.3e}, {y:.3e}, {z:.3e}] kg·m²"
            ))?;
        }
        if let Some((first, last)) = collider.keys.first().zip(collider.keys.last()) {
            let (count, again) = (collider.keys.len(), if collider.looping { ", in a loop" } else { "" });
            print(format_args!("  keys: {count} from {} to {} s{again}", first.time, last.time))?;
        }
        if let joints @ [_, ..] = &own.joints()[..] {
            print(format_args!("  joints: {}", joints.join(", ")))?;
        }
        if let ridges @ 1.. = own.ridges() {
            print(format_args!("  edges and corners that also meet cloth between its particles: {ridges}"))?;
        }
    }
    Ok(())
}
