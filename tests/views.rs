//! The views of cloth, judged by the colours of their legends.

use muslin::glam::Vec3;
use muslin::render::{Photographer, View};
use muslin::scene::{Camera, Cloth, Collider};
use muslin::{Backend, State};

use crate::support::*;

/// For each colour of the legend, the pixels that are near it, from straight above.
fn counts(photographer: &mut Photographer, state: &State, view: View) -> Vec<usize> {
    let picture = photographer.take(state, Camera::new([0.0, 2.0, 0.0], [0.0; 3]), view).unwrap();
    let count = |(_, color): &(&str, [u8; 3])| {
        picture
            .rgba
            .chunks(4)
            .filter(|pixel| (0..3).all(|channel| pixel[channel].abs_diff(color[channel]) < 12))
            .count()
    };
    view.legend().iter().map(count).collect()
}

#[test]
fn each_view_shows_what_its_legend_says() {
    let sheet = |y: f64, x: f64| Cloth::grid([5, 5], [0.5; 2]).at([x, y, 0.0]).self_colliding();
    let mut scene = scene_of([sheet(0.0005, -0.1), triangulated(sheet(0.0015, 0.1))]);
    scene.colliders.push(Collider::plane());
    let mut state = start(&scene, Backend::Cpu).state().unwrap();
    let photographer = &mut Photographer::new(gpu(), state.model(), [128; 2]).unwrap();
    let [_, on_floor, on_cloth] = counts(photographer, &state, View::Contacts)[..] else { panic!() };
    assert!(on_floor > 400 && on_cloth > 400, "{on_floor}, {on_cloth}");
    for view in [View::Structural, View::Shear, View::Bend] {
        assert!(counts(photographer, &state, view).iter().all(|&count| count > 10), "{view}");
    }

    state.positions.iter_mut().for_each(|position| position.x *= 1.01);
    state.velocities.fill(Vec3::Y * 0.1);
    for (view, stop) in [(View::Strain, 2), (View::Velocity, 1)] {
        let counts = counts(photographer, &state, view);
        assert!(counts[stop] > 2500 && counts.iter().sum::<usize>() < counts[stop] + 50, "{view}: {counts:?}");
    }
}
