//! The controls that edit the scene while it runs.

use crate::Scene;
use crate::glam::DVec3;
use crate::scene::{Cloth, Fabric, Integrator, Material, Shape, World};
use egui::{CollapsingHeader, ComboBox, Slider, SliderClamping, Ui};

use super::action::{Action, second_integrators};
use super::resample::particles;
use super::run::Run;
use super::session::Session;
use super::spheres::above_floors;

const RESOLUTIONS: [f64; 7] = [0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 4.0];

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let mut scene = session.scene.clone();
    let section = |title| CollapsingHeader::new(title).default_open(true);
    if !scene.cloths.is_empty() {
        section("cloth").show_unindented(ui, |ui| cloth(ui, &mut scene.cloths, session, actions));
    }
    section("solver").show_unindented(ui, |ui| solver(ui, &mut scene, session, actions));
    section("colliders").show_unindented(ui, |ui| colliders(ui, &mut scene, session, actions));
    section("world").show_unindented(ui, |ui| world(ui, &mut scene.world));
    if scene != session.scene {
        actions.insert(0, Action::Edit(Box::new(scene)));
    }
}

fn cloth(ui: &mut Ui, cloths: &mut [Cloth], session: &Session, actions: &mut Vec<Action>) {
    let (mut chosen, model) = (session.chosen_cloth.min(cloths.len() - 1), session.run.simulation.model());
    let name = |index: usize| model.cloths()[index].name();
    if cloths.len() > 1 && ComboBox::from_label("cloth").show_index(ui, &mut chosen, cloths.len(), name).changed() {
        actions.push(Action::ChooseCloth(chosen));
    }
    let Cloth { grid, material, springs, self_collision, .. } = &mut cloths[chosen];
    if let Some(grid) = grid {
        let size = |factor: f64| {
            let [columns, rows] = particles(grid.particles.into(), factor).to_array();
            format!("{columns} × {rows}")
        };
        ComboBox::from_label("particles").selected_text(size(session.resolution)).show_ui(ui, |ui| {
            let is_chosen = |&factor: &f64| ui.selectable_label(factor == session.resolution, size(factor)).clicked();
            actions.extend(RESOLUTIONS.into_iter().filter(is_chosen).map(Action::SetResolution));
        });
    }
    let is_preset = |fabric: Fabric| springs.is_none() && Material::from(fabric) == *material;
    let preset = Fabric::ALL.iter().copied().find(|&fabric| is_preset(fabric));
    ComboBox::from_label("material").selected_text(preset.map_or("custom", Fabric::name)).show_ui(ui, |ui| {
        for &fabric in Fabric::ALL {
            if ui.selectable_label(preset == Some(fabric), fabric.name()).clicked() {
                (*material, *springs) = (fabric.into(), None);
            }
        }
    });
    logarithmic(ui, "density, kg/m²", [&mut material.density], 1.0, 0.02..=2.0);
    if let Some(springs) = springs {
        logarithmic(ui, "structural, N/m", [&mut springs.structural], 1.0, 1.0..=1e4);
        logarithmic(ui, "shear, N/m", [&mut springs.shear], 1.0, 0.1..=1e3);
        logarithmic(ui, "bend, N/m", [&mut springs.bend], 1.0, 0.1..=1e3);
    } else {
        logarithmic(ui, "stretch, N/m", material.stretch.each_mut(), 1.0, 10.0..=1e4);
        logarithmic(ui, "shear, N/m", [&mut material.shear], 1.0, 0.1..=300.0);
        logarithmic(ui, "bending, µN·m", material.bending.each_mut(), 1e6, 0.1..=1e4);
    }
    ui.add(slider("friction on cloth", &mut material.friction, 0.0..=2.0));
    let is_overruled = *self_collision && !model.scene().cloths[chosen].self_collision;
    ui.checkbox(self_collision, if is_overruled { "self-collision (off for now)" } else { "self-collision" });
}

fn solver(ui: &mut Ui, Scene { solver, .. }: &mut Scene, session: &Session, actions: &mut Vec<Action>) {
    ComboBox::from_label("integrator").width(150.0).selected_text(solver.integrator.name()).show_ui(ui, |ui| {
        for &integrator in Integrator::ALL {
            ui.selectable_value(&mut solver.integrator, integrator, integrator.name());
        }
    });
    let (second, name) =
        (session.second_integrator(), |second: Option<Integrator>| second.map_or("none", Integrator::name));
    ComboBox::from_label("beside it").width(150.0).selected_text(name(second)).show_ui(ui, |ui| {
        let chosen =
            second_integrators().filter(|&choice| ui.selectable_label(choice == second, name(choice)).clicked());
        actions.extend(chosen.map(Action::SetSecondIntegrator));
    });
    let mut substeps = solver.substeps.unwrap_or(session.run.simulation.model().substeps());
    let slider = Slider::new(&mut substeps, 1..=2000).logarithmic(true).clamping(SliderClamping::Never);
    if ui.add(slider.text("substeps a frame")).changed() {
        actions.push(Action::SetSubsteps(Some(substeps)));
    }
    ui.horizontal(|ui| {
        let mut is_automatic = solver.substeps.is_none();
        if ui.checkbox(&mut is_automatic, "automatic").changed() {
            actions.push(Action::SetSubsteps((!is_automatic).then_some(substeps)));
        }
        ui.checkbox(&mut solver.allow_unstable, "let it blow up");
    });
    session.runs().for_each(|run| step(ui, run));
}

/// The step beside its stable limit, both as h·ω.
fn step(ui: &mut Ui, run: &Run) {
    let model = run.simulation.model();
    let (seconds, frequency) = (1.0 / run.substeps_a_second(), model.max_frequency());
    let limit = match model.stable_step() {
        0.0 => "never stable".to_owned(),
        f64::INFINITY => "always stable".to_owned(),
        step => format!("stable up to {:.2}", step * frequency),
    };
    let visuals = ui.visuals();
    let color = if seconds > model.stable_step() { visuals.error_fg_color } else { visuals.strong_text_color() };
    let (integrator, product) = (model.scene().solver.integrator, seconds * frequency);
    ui.colored_label(color, format!("{integrator}: h = {:.3} ms, h·ω = {product:.2}; {limit}", 1e3 * seconds));
}

fn colliders(ui: &mut Ui, scene: &mut Scene, session: &Session, actions: &mut Vec<Action>) {
    let (count, known) = (scene.colliders.len(), session.run.simulation.model().colliders());
    let mut chosen = session.chosen_collider.min(count.saturating_sub(1));
    let is_sphere = scene.colliders.get(chosen).is_some_and(|own| matches!(own.shape, Shape::Sphere { .. }));
    ui.horizontal(|ui| {
        let name = |index: usize| known.get(index).map_or("none", |own| own.name());
        if ComboBox::from_id_salt("collider").truncate().show_index(ui, &mut chosen, count, name).changed() {
            actions.push(Action::ChooseCollider(chosen));
        }
        actions.extend(ui.button("Add sphere").clicked().then_some(Action::AddSphere));
        actions
            .extend(ui.add_enabled(is_sphere, egui::Button::new("Remove")).clicked().then_some(Action::RemoveSphere));
    });
    let Some(collider) = scene.colliders.get_mut(chosen) else { return };
    ui.add(slider("friction", &mut collider.friction, 0.0..=2.0));
    if let Shape::Sphere { radius } = &mut collider.shape
        && ui.add(slider("radius, m", radius, 0.01..=2.0).logarithmic(true)).changed()
    {
        collider.position = above_floors(&session.scene, collider.position, *radius);
    }
}

fn world(ui: &mut Ui, world: &mut World) {
    let mut linear = |label, value: &mut f64, range| ui.add(slider(label, value, range)).changed();
    let mut gravity = world.gravity.length();
    if linear("gravity, m/s²", &mut gravity, 0.0..=30.0) {
        world.gravity = world.gravity.normalize_or(DVec3::NEG_Y) * gravity;
    }
    linear("wind along X, m/s", &mut world.wind.x, -15.0..=15.0);
    linear("wind along Y, m/s", &mut world.wind.y, -15.0..=15.0);
    linear("wind along Z, m/s", &mut world.wind.z, -15.0..=15.0);
    linear("gusts", &mut world.gusts.strength, 0.0..=1.0);
    linear("drag, 1/s", &mut world.drag, 0.0..=5.0);
}

/// It leaves a value alone until it is dragged, even one outside its range.
fn slider<'a>(label: &str, value: &'a mut f64, range: std::ops::RangeInclusive<f64>) -> Slider<'a> {
    Slider::new(value, range).text(label).clamping(SliderClamping::Never)
}

/// Shows the first value times `scale`, and moves the others in proportion.
fn logarithmic<const COUNT: usize>(
    ui: &mut Ui,
    label: &str,
    values: [&mut f64; COUNT],
    scale: f64,
    range: std::ops::RangeInclusive<f64>,
) {
    let first = *values[0];
    let mut shown = first * scale;
    if ui.add(slider(label, &mut shown, range).logarithmic(true)).changed() {
        for value in values {
            *value = shown / scale * if first > 0.0 { *value / first } else { 1.0 };
        }
    }
}
