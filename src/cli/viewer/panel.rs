//! The panel: the scene, playback, the figures and the files, around the controls.

use crate::render::View;
use egui::{CollapsingHeader, ComboBox, Grid, ScrollArea, Slider, Ui};

use super::action::{Action, BACKENDS, MIN_SPEED};
use super::controls;
use super::input::HELP;
use super::saving::FORMATS;
use super::session::Session;
use crate::cli::console;

/// In points.
const WIDTH: f32 = 300.0;
/// In points. Warnings have a place of their own at the panel's foot, so that they move no control.
const WARNINGS_HEIGHT: f32 = 64.0;

/// Of the height of an upright window.
const UPRIGHT_SHARE: f32 = 0.36;

/// Whether a window is shaped as a phone's, where the panel goes under the panes.
pub fn is_upright(size: egui::Vec2) -> bool {
    size.y > 1.2 * size.x
}

/// `size` is that of a pane, in pixels.
pub fn show(ui: &mut Ui, session: &Session, size: [u32; 2], actions: &mut Vec<Action>) {
    let panel = if is_upright(ui.available_size()) {
        egui::Panel::bottom("panel").exact_size(UPRIGHT_SHARE * ui.available_height())
    } else {
        egui::Panel::left("panel").exact_size(WIDTH)
    };
    panel.resizable(false).show(ui, |ui| {
        warnings(ui, session);
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.add_space(6.0);
            playback(ui, session, actions);
            ui.separator();
            figures(ui, session, actions);
            controls::show(ui, session, actions);
            CollapsingHeader::new("files").show_unindented(ui, |ui| files(ui, session, size, actions));
            let help = HELP.map(|(keys, effect)| (keys, effect.to_owned()));
            CollapsingHeader::new("keys and mouse").show_unindented(ui, |ui| table(ui, "help", help));
        });
    });
}

fn warnings(ui: &mut Ui, session: &Session) {
    let mut warnings = Vec::new();
    for simulation in session.runs().map(|run| &run.simulation) {
        let own = simulation.model().warnings().iter().take(3).cloned().chain(simulation.effort().warnings());
        warnings.extend(own.filter(|warning| !warnings.contains(warning)).collect::<Vec<_>>());
    }
    warnings.sort_by_key(|warning| warning.kind() != crate::WarningKind::Unstable);
    if !warnings.is_empty() {
        let panel = egui::Panel::bottom("warnings").resizable(false).exact_size(WARNINGS_HEIGHT);
        panel.show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                warnings.iter().for_each(|warning| drop(ui.colored_label(ui.visuals().warn_fg_color, &**warning)));
            })
        });
    }
}

fn playback(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let (scenes, mut speed) = (&session.scenes, session.speed);
    let list = ComboBox::from_label("scene").width(180.0).height(500.0).truncate();
    list.selected_text(scenes.entry().name()).show_ui(ui, |ui| {
        for (index, entry) in scenes.entries.iter().enumerate() {
            if ui.selectable_label(index == scenes.current, entry.name()).clicked() {
                actions.push(Action::Open(index));
            }
        }
    });
    ui.horizontal(|ui| {
        let toggle = if session.is_paused { "Play" } else { "Pause" };
        for (label, action) in [(toggle, Action::TogglePause), ("Step", Action::StepOnce), ("Reset", Action::Reset)] {
            if ui.add(egui::Button::new(label).min_size(egui::vec2(56.0, 0.0))).clicked() {
                actions.push(action);
            }
        }
        ComboBox::from_id_salt("view").width(80.0).selected_text(session.view.name()).show_ui(ui, |ui| {
            let chosen =
                View::ALL.iter().filter(|&&view| ui.selectable_label(view == session.view, view.name()).clicked());
            actions.extend(chosen.map(|&view| Action::SetView(view)));
        });
    });
    let slider =
        Slider::new(&mut speed, MIN_SPEED..=1.0).logarithmic(true).clamping(egui::SliderClamping::Edits).text("speed");
    if ui.add(slider).changed() {
        actions.push(Action::SetSpeed(speed));
    }
}

fn files(ui: &mut Ui, Session { saving, .. }: &Session, size: [u32; 2], actions: &mut Vec<Action>) {
    let (mut stem, mut format) = (saving.stem.clone(), saving.format);
    if ui.horizontal(|ui| (ui.label("save as"), ui.text_edit_singleline(&mut stem)).1).inner.changed() {
        actions.push(Action::SetStem(stem));
    }
    ui.horizontal(|ui| {
        let record = if saving.is_recording() { "Stop" } else { "Record" };
        let buttons = [
            ("Scene", Action::SaveScene),
            ("Picture", Action::SavePicture(size)),
            ("Mesh", Action::SaveMesh),
            (record, Action::ToggleRecording),
        ];
        actions.extend(buttons.into_iter().filter(|(label, _)| ui.button(*label).clicked()).map(|(_, action)| action));
        if ComboBox::from_id_salt("format")
            .width(60.0)
            .show_index(ui, &mut format, FORMATS.len(), |index| FORMATS[index])
            .changed()
        {
            actions.push(Action::SetFormat(format));
        }
    });
}

fn figures(ui: &mut Ui, Session { run, pacer, .. }: &Session, actions: &mut Vec<Action>) {
    let simulation = &run.simulation;
    ui.horizontal(|ui| {
        ComboBox::from_id_salt("backend").width(80.0).selected_text(simulation.backend().name()).show_ui(ui, |ui| {
            let is_chosen = |&backend: &crate::Backend| {
                ui.selectable_label(backend == simulation.backend(), backend.name()).clicked()
            };
            actions.extend(BACKENDS.into_iter().filter(is_chosen).map(Action::SetBackend));
        });
        ui.add(egui::Label::new(console::describe_adapter(simulation)).truncate());
    });
    let rows = [
        ("time", format!("{:.3} s, frame {}", simulation.time(), simulation.frame())),
        ("particles", simulation.model().particles().to_string()),
        ("stepping", format!("{:.2} ms a frame", pacer.milliseconds_a_frame)),
        ("reached", format!("{:.1}% of real time", 100.0 * pacer.share_of_real_time)),
    ];
    table(ui, "figures", rows);
    let effort = Vec::from_iter(console::describe_effort(simulation.effort())).join("; ");
    ui.add(egui::Label::new(effort).truncate());
}

fn table<const COUNT: usize>(ui: &mut Ui, name: &str, rows: [(&str, String); COUNT]) {
    Grid::new(name).min_row_height(0.0).show(ui, |ui| {
        for (label, value) in rows {
            ui.label(label);
            ui.strong(value);
            ui.end_row();
        }
    });
}
