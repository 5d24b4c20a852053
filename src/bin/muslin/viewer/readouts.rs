//! What is shown beside the panel: plots, the legend and messages.

use std::collections::VecDeque;

use egui::{Align2, Color32, FontId, RichText, Sense, Shape, Ui, pos2, vec2};
use muslin::render::View;

use super::history::SAMPLES;
use super::session::Session;

const WIDTH: f32 = 210.0;
const PLOT_HEIGHT: f32 = 54.0;
const MARGIN: f32 = 10.0;
const INKS: [Color32; 3] = [Color32::from_rgb(110, 190, 255), Color32::from_rgb(130, 220, 130), Color32::WHITE];

fn pane(name: &'static str, corner: Align2) -> egui::Window<'static> {
    let window = egui::Window::new(name).title_bar(false).resizable(false).fade_in(false);
    window.anchor(corner, -MARGIN * corner.to_sign())
}

pub fn show(ui: &Ui, session: &Session, shows_plots: bool) {
    if shows_plots {
        pane("plots", Align2::RIGHT_TOP).show(ui.ctx(), |ui| {
            ui.set_width(WIDTH);
            plot(ui, "energy, J", ["kinetic", "elastic", "total"], &session.history.energies);
            plot(ui, "frame time, ms", ["picture", "stepping"], &session.history.frame_times);
        });
    }
    let messages = [&session.load_problem, &session.problem, &session.notice];
    if session.view.legend().is_empty() && messages.iter().all(|message| message.is_none()) {
        return;
    }
    pane("messages", Align2::RIGHT_BOTTOM).show(ui.ctx(), |ui| {
        ui.set_width(if messages[..2].iter().any(|problem| problem.is_some()) { 2.0 * WIDTH } else { WIDTH });
        legend(ui, session.view);
        for (message, color) in
            messages.into_iter().zip([ui.visuals().warn_fg_color, ui.visuals().warn_fg_color, Color32::WHITE])
        {
            message.iter().for_each(|message| drop(ui.colored_label(color, message)));
        }
    });
}

fn plot<const COUNT: usize>(ui: &mut Ui, title: &str, names: [&str; COUNT], samples: &VecDeque<[f64; COUNT]>) {
    ui.horizontal(|ui| {
        ui.label(title);
        names.into_iter().zip(INKS).for_each(|(name, ink)| drop(ui.label(RichText::new(name).small().color(ink))));
    });
    let (area, painter) = ui.allocate_painter(vec2(WIDTH, PLOT_HEIGHT), Sense::hover());
    painter.rect_filled(area.rect, 2.0, ui.visuals().extreme_bg_color);
    let [low, high] = samples.iter().flatten().fold([0.0; 2], |[low, high], &value| [value.min(low), value.max(high)]);
    let inside = area.rect.shrink(2.0);
    for (series, ink) in INKS.into_iter().enumerate().take(COUNT) {
        let point = |(index, values): (usize, &[f64; COUNT])| {
            let share = (high - values[series]) / (high - low).max(f64::MIN_POSITIVE);
            inside.lerp_inside(vec2(index as f32 / (SAMPLES - 1) as f32, share as f32))
        };
        painter.add(Shape::line(samples.iter().enumerate().map(point).collect(), (1.2, ink)));
    }
    for (corner, value) in [(Align2::RIGHT_TOP, high), (Align2::RIGHT_BOTTOM, low)] {
        let text = if value == 0.0 || (0.1..1e4).contains(&value.abs()) {
            format!("{value:.2}")
        } else {
            format!("{value:.1e}")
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
