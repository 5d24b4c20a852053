//! Decides which cloths collide with cloth. The default gives way where it cannot be had, and a stated key only to a blow-up.

use super::stability::SAFETY;
use super::{ClothModel, Model};
use crate::Result;
use crate::limits::MAX_COLLIDING_PARTICLES;
use crate::scene::Scene;
use crate::warning::{Warning, WarningKind};

/// Cloth that is thicker than this many spacings has hundreds of pairs for each vertex.
const COSTLY_SPACINGS: f64 = 3.0;
/// Frames and contacts are in f32, whose step should stay under this share of the thickness.
const ROUNDED_SHARE: f64 = 0.2;

/// Returns the scene with the key as it is simulated.
pub(super) fn decide(
    scene: &Scene,
    is_one_island: bool,
    cloths: &mut [ClothModel],
    warnings: &mut Vec<Warning>,
) -> Result<Scene> {
    let colliding = || cloths.iter().filter(|cloth| cloth.self_collision);
    let particles: usize = colliding().map(|cloth| cloth.vertices().len()).sum();
    let (mut scene, spread) = (scene.clone(), too_far_apart(colliding()).filter(|_| is_one_island));
    let hindrance = if particles > MAX_COLLIDING_PARTICLES as usize {
        Some(format!("{particles} particles are more than the {MAX_COLLIDING_PARTICLES} that it can take"))
    } else if scene.solver.allow_unstable {
        // Cloth that has blown up is near itself everywhere, and a frame would take minutes.
        Some("solver.allow_unstable lets it blow up".to_owned())
    } else if spread.is_some() && scene.is_edited() {
        // Cloths that are running are no longer where the scene starts them. The key is stated, so that it is saved too.
        scene
            .cloths
            .iter_mut()
            .filter(|cloth| cloth.self_collision)
            .for_each(|cloth| *cloth = cloth.clone().self_colliding());
        None
    } else {
        spread
    };
    if let Some(hindrance) = hindrance.filter(|_| scene.cloths.iter().any(|cloth| cloth.collides_by_default())) {
        for (cloth, model) in scene.cloths.iter_mut().zip(&mut *cloths).filter(|(cloth, _)| cloth.collides_by_default())
        {
            (cloth.self_collision, model.self_collision) = (false, false);
        }
        warnings.push(WarningKind::SelfCollisionOff.with(format!(
            "self-collision is off, so cloth may pass through itself: {hindrance}; \
             write `self_collision = false` to accept that"
        )));
    }
    let mut particles = 0;
    for (index, cloth) in cloths.iter().enumerate().filter(|(_, cloth)| cloth.self_collision) {
        particles += cloth.vertices().len();
        if particles > MAX_COLLIDING_PARTICLES as usize {
            let problem = format!("it is on for {particles} particles; use at most {MAX_COLLIDING_PARTICLES}");
            return Err(scene.invalid(&format!("cloth.{index}.self_collision"), problem));
        }
        warnings.extend(cloth.collision_warnings());
    }
    Ok(scene)
}

/// Impact zones would keep a cloth that blows up finite, so that it never failed, and each frame of all cloths took seconds.
pub(super) fn drop_if_unstable(trial: &Model, cloths: &mut [ClothModel], warnings: &mut Vec<Warning>) {
    let is_unstable = |cloth: &ClothModel| trial.max_iterations().is_none() && trial.stable_share(cloth) < SAFETY;
    for (cloth, _) in cloths.iter_mut().zip(trial.cloths()).filter(|(_, own)| own.self_collision && is_unstable(own)) {
        cloth.self_collision = false;
        warnings.push(WarningKind::SelfCollisionOff.with(format!(
            "self-collision is off for {}, whose substeps are past its stable limit; raise solver.substeps",
            cloth.name()
        )));
    }
}

/// In words, why these cloths cannot share their contacts, which are counted from the first.
pub(super) fn too_far_apart<'a>(mut cloths: impl Iterator<Item = &'a ClothModel>) -> Option<String> {
    let first = cloths.next()?;
    let distance = |cloth: &ClothModel| cloth.middle().distance(first.middle());
    let far = cloths.find(|cloth| cloth.is_rounded_at(distance(cloth)))?;
    Some(format!("{} is {:.0} m from {}, too far for its contacts in f32", far.name(), distance(far), first.name()))
}

impl ClothModel {
    fn is_rounded_at(&self, distance: f64) -> bool {
        distance * f64::from(f32::EPSILON) > ROUNDED_SHARE * self.kept_thickness()
    }

    fn collision_warnings(&self) -> impl Iterator<Item = Warning> {
        let (name, cells, distance) = (self.name(), self.kept_thickness() / self.spacing(), self.middle().length());
        let warnings = [
            (cells > COSTLY_SPACINGS).then(|| {
                WarningKind::Slow.with(format!("{name} is {cells:.0} times as thick as its rows are apart, which makes self-collision very slow; use fewer particles"))
            }),
            self.is_rounded_at(distance).then(|| {
                WarningKind::Precision.with(format!("{name} is {distance:.0} m from the origin, where rounding its frames to f32 can make layers cross; move the scene"))
            }),
        ];
        warnings.into_iter().flatten()
    }
}
