//! What is shown beside the panel: plots, the legend and messages.

use std::collections::VecDeque;

use crate::render::View;
use egui::{Align2, Color32, FontId, Rect, RichText, Sense, Shape, Ui, pos2, vec2};

use super::history::SAMPLES;
use super::run::Run;
use super::session::Session;

/// In points.
const WIDTH: f32 = 210.0;
const STRIP_HEIGHT: f32 = 92.0;
const MARGIN: f32 = 8.0;
const INKS: [Color32; 3] = [Color32::from_rgb(110, 190, 255), Color32::from_rgb(130, 220, 130), Color32::WHITE];
/// A plot whose largest value is this many times its median gets a logarithmic scale.
const LOGARITHMIC_RATIO: f64 = 1e3;

/// In a strip under the panes, if there is room.
pub fn plots(ui: &mut Ui, session: &Session) {
    if ui.available_width() < STRIP_HEIGHT {
        return;
    }
    egui::Panel::bottom("plots").resizable(false).exact_size(STRIP_HEIGHT).show(ui, |ui| {
        ui.columns(2, |columns| {
            for (ui, run) in columns.iter_mut().zip(session.runs()) {
                plot(ui, "energy, J", ["kinetic", "elastic", "total"], &run.history.energies);
            }
            if session.twin.is_none() {
                plot(&mut columns[1], "time, ms", ["picture", "stepping"], &session.run.history.frame_times);
            }
        });
    });
}

/// At the top of a pane that shares the window.
pub fn caption(ui: &Ui, pane: Rect, run: &Run) {
    let model = run.simulation.model();
    let text = format!("{}, {} substeps", model.scene().solver.integrator, model.substeps());
    let painter = ui.painter_at(pane);
    let lines = painter.layout(text, FontId::proportional(14.0), Color32::BLACK, pane.width() - 2.0 * MARGIN);
    painter.galley(pane.min + vec2(MARGIN, MARGIN), lines, Color32::BLACK);
    painter.vline(pane.left(), pane.y_range(), (2.0, ui.visuals().panel_fill));
}

/// In a corner of the `panes`.
pub fn messages(ui: &Ui, panes: Rect, session: &Session) {
    let notice = session
        .preview
        .as_ref()
        .map(|preview| format!("Before time 0: {}", preview.activity()))
        .or(session.notice.clone());
    let messages = [&session.load_problem, &session.problem, &notice];
    if session.view.legend().is_empty() && messages.iter().all(|message| message.is_none()) {
        return;
    }
    let window = egui::Window::new("messages").title_bar(false).resizable(false).fade_in(false);
    window.pivot(Align2::RIGHT_BOTTOM).fixed_pos(panes.max - vec2(MARGIN, MARGIN)).show(ui.ctx(), |ui| {
        let width = if messages[..2].iter().any(|problem| problem.is_some()) { 2.0 * WIDTH } else { WIDTH };
        ui.set_width(width.min(panes.width() - 4.0 * MARGIN).max(0.0));
        legend(ui, session.view);
        for (message, color) in
            messages.into_iter().zip([ui.visuals().warn_fg_color, ui.visuals().warn_fg_color, Color32::WHITE])
        {
            message.iter().for_each(|message| drop(ui.colored_label(color, message)));
        }
    });
}

fn plot<const COUNT: usize>(ui: &mut Ui, title: &str, names: [&str; COUNT], samples: &VecDeque<[f64; COUNT]>) {
    let [low, high] = samples.iter().flatten().fold([0.0; 2], |[low, high], &value| [value.min(low), value.max(high)]);
    let mut sizes: Vec<_> = samples.iter().map(|values| values[COUNT - 1].abs()).filter(|&size| size > 0.0).collect();
    sizes.sort_by(f64::total_cmp);
    let unit = sizes.get(sizes.len() / 2).filter(|&median| high > LOGARITHMIC_RATIO * median);
    let height = |value: f64| unit.map_or(value, |unit| (value / unit).asinh());
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        ui.label(if unit.is_some() { format!("{title}, symlog") } else { title.to_owned() });
        names.into_iter().zip(INKS).for_each(|(name, ink)| drop(ui.label(RichText::new(name).small().color(ink))));
    });
    let (area, painter) = ui.allocate_painter(ui.available_size().max(egui::Vec2::ZERO), Sense::hover());
    painter.rect_filled(area.rect, 2.0, ui.visuals().extreme_bg_color);
    let inside = area.rect.shrink(2.0);
    for (series, ink) in INKS.into_iter().enumerate().take(COUNT) {
        let point = |(index, values): (usize, &[f64; COUNT])| {
            let share = (height(high) - height(values[series])) / (height(high) - height(low)).max(f64::MIN_POSITIVE);
            inside.lerp_inside(vec2(index as f32 / (samples.len().max(SAMPLES / 4) - 1) as f32, share as f32))
        };
        painter.add(Shape::line(samples.iter().enumerate().map(point).collect(), (1.2, ink)));
    }
    for (corner, value) in [(Align2::LEFT_TOP, high), (Align2::LEFT_BOTTOM, low)] {
        let text = match value.abs() {
            0.0 => "0".to_owned(),
            0.1..1e4 => format!("{value:.2}"),
            _ => format!("{value:.1e}"),
        };
        painter.text(corner.pos_in_rect(&inside), corner, text, FontId::proportional(10.0), Color32::GRAY);
    }
}

fn legend(ui: &mut Ui, view: View) {
    let stops = view.legend().iter().map(|&(label, [red, green, blue])| (label, Color32::from_rgb(red, green, blue)));
    if !matches!(view, View::Strain | View::Velocity) {
        for (label, color) in stops {
            ui.horizontal(|ui| (egui::color_picker::show_color(ui, color, vec2(14.0, 14.0)), ui.label(label)));
        }
        return;
    }
    ui.label(view.name());
    let (area, painter) = ui.allocate_painter(vec2(WIDTH, 28.0), Sense::hover());
    let (bar, mut mesh) =
        (area.rect.shrink2(vec2(18.0, 0.0)).with_max_y(area.rect.top() + 14.0), egui::Mesh::default());
    for (index, (label, color)) in (0..).zip(stops) {
        let x = egui::lerp(bar.x_range(), index as f32 / (view.legend().len() - 1) as f32);
        [bar.top(), bar.bottom()].into_iter().for_each(|y| mesh.colored_vertex(pos2(x, y), color));
        (2 * index..2 * index + 2).filter(|_| index > 0).for_each(|last| mesh.add_triangle(last - 2, last - 1, last));
        painter.text(
            pos2(x, bar.bottom() + 2.0),
            Align2::CENTER_TOP,
            label,
            FontId::proportional(10.0),
            Color32::WHITE,
        );
    }
    painter.add(mesh);
}
