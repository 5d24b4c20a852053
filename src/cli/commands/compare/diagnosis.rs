//! Finds the stage in which a frame goes wrong.
//!
//! The frame is taken again with less and less left out, until the difference shows.

use crate::scene::{Groups, Scene};
use crate::{Backend, Checkpoint, Model, Options, Simulation, Stage, State};

use super::frame::{Ending, FrameError, distance, step_from};
use crate::cli::failure::Outcome;

/// The difference shows if this share of it is there.
const SHOWING_SHARE: f64 = 0.25;
/// In m. A fault that is not finite shows if so much is there, since another kernel may turn it into a number.
const GROSS_ERROR: f64 = 1e-4;
/// Rounding changes the count of contacts by less than this share.
const CONTACT_SHARE: f64 = 0.005;

/// The stage, and the evidence for it in words. The frame began at `before` with the particles of `start`.
pub fn diagnose(
    (before, start): (&Checkpoint, &State),
    error: &FrameError,
    options: &Options,
) -> Outcome<(Stage, String)> {
    let mut scene = start.model().scene().clone();
    (scene.solver.substeps, scene.solver.islands) = (Some(start.model().substeps()), false);
    // Cloth that was softened to fit the most substeps takes as many without contacts, but may not ask for them.
    if Model::new(&scene).is_err() {
        scene.solver.substeps = None;
    }
    let least = if error.size().is_finite() { SHOWING_SHARE * error.size() } else { GROSS_ERROR };
    let shows = |scene: &Scene| {
        let [tested, reference] = repeat(scene, (before, start), options)?.map(|ending| ending.points);
        let own = FrameError::new(start.model(), 0, &tested, &reference);
        Outcome::Ok((own.size() >= least).then_some((own, tested, reference)))
    };
    if let Some((own, tested, reference)) = shows(&without_contacts(&scene, false)?)? {
        let mut pins = start.model().cloths().iter().flat_map(|cloth| cloth.pins()).map(|&pin| pin as usize);
        return Ok(if pins.any(|pin| distance(start.model(), tested[pin], reference[pin]) >= least) {
            (Stage::Pins, "a pinned vertex differs".to_owned())
        } else if own.worst_vertex >= start.positions.len() {
            (Stage::Bodies, "the rigid bodies differ without the cloth".to_owned())
        } else {
            (Stage::Integrate, "its forces or its step, since the cloth differs with nothing to touch".to_owned())
        });
    }
    if shows(&without_contacts(&scene, true)?)?.is_some() {
        return Ok((Stage::Integrate, "its smooth primitives, since the cloth differs on those alone".to_owned()));
    }
    let [tested, reference] = repeat(&scene, (before, start), options)?;
    let against = |what: &str, own: u64, expected: u64| format!("it has {own} {what}, and the reference {expected}");
    // A round that should have been shortened changes the contacts of the later ones.
    let has_other_contacts =
        tested.contacts.abs_diff(reference.contacts) as f64 > CONTACT_SHARE * reference.contacts as f64;
    Ok(if has_other_contacts && tested.shortened_rounds >= reference.shortened_rounds.min(1) {
        (Stage::NarrowPhase, against("contacts from the pairs of the broad phase", tested.contacts, reference.contacts))
    } else if tested.shortened_rounds != reference.shortened_rounds {
        (Stage::ContinuousTest, against("shortened rounds", tested.shortened_rounds, reference.shortened_rounds))
    } else {
        (Stage::Solve, "it has the contacts of the reference, and differs only with them".to_owned())
    })
}

/// Its cloths meet nothing, or else only the primitives without a mass, in closed form.
fn without_contacts(scene: &Scene, keeps_primitives: bool) -> Outcome<Scene> {
    let (mut scene, [met, unmet]) = (scene.clone(), [Groups::new(&[0])?, Groups::new(&[1])?]);
    for collider in &mut scene.colliders {
        let is_primitive = collider.mass.is_none() && collider.mesh.is_none();
        let is_met = is_primitive && keeps_primitives && collider.collision_groups == Groups::default();
        (collider.collision_groups, collider.smooth) =
            (if is_met { met } else { unmet }, collider.smooth || is_primitive);
    }
    scene.cloths.iter_mut().for_each(|cloth| (cloth.self_collision, cloth.collision_groups) = (false, met));
    Ok(scene)
}

/// The frame after `start` in another `scene`, as the tested side and the reference end it.
fn repeat(scene: &Scene, (before, start): (&Checkpoint, &State), options: &Options) -> Outcome<[Ending; 2]> {
    let side = |options: Options| {
        let mut simulation = Simulation::with_options(start.model().scene(), options)?;
        simulation.restore(before)?;
        simulation.reconfigure(scene)?;
        step_from(&mut simulation, start)
    };
    Ok([side(options.clone())?, side(Backend::Reference.into())?])
}
