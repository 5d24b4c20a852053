//! Joins the worlds of a batch into one scene, in which they lie through each other and never meet.

use super::{Scene, World};

impl Scene {
    /// Whether one scene can hold both, and start either over while the other goes on.
    pub(crate) fn can_join(&self, other: &Self) -> bool {
        // Without gusts, a seed only picks the first kick, which differs from cloth to cloth anyway.
        let air = |scene: &Self| World { seed: 0, ..scene.world.clone() };
        let can_be_delayed = |scene: &Self| {
            scene.world.gusts.strength == 0.0
                && !scene.cloths.iter().any(|cloth| cloth.is_garment())
                && !scene.colliders.iter().flat_map(|collider| &collider.mesh).any(|mesh| mesh.is_animated())
        };
        self.solver == other.solver && air(self) == air(other) && can_be_delayed(self) && can_be_delayed(other)
    }

    /// Each of the `worlds` has absolute paths, and comes with the time (s) at which it starts.
    pub(crate) fn joined(worlds: &[(&Self, f64)]) -> Self {
        let mut all = worlds[0].0.subset(&[], &[]);
        for (world, &(scene, delay)) in (0..).zip(worlds) {
            let rename = |name: &mut String| *name = format!("{name} of world {world}");
            for mut cloth in scene.cloths.iter().cloned() {
                cloth.collision_groups.world = world;
                for pin in &mut cloth.pins {
                    pin.attach.iter_mut().for_each(rename);
                    let start = Some(&mut pin.start).filter(|start| **start > 0.0);
                    pin.release.iter_mut().chain(start).for_each(|time| *time += delay);
                }
                all.cloths.push(cloth);
            }
            for mut collider in scene.colliders.iter().cloned() {
                collider.collision_groups.world = world;
                collider.name.iter_mut().for_each(rename);
                collider.keys.iter_mut().for_each(|key| key.time += delay);
                if let Some(gripper) = &mut collider.gripper {
                    gripper.fingers.iter_mut().for_each(rename);
                    gripper.close.iter_mut().chain(&mut gripper.open).for_each(|time| *time += delay);
                }
                all.colliders.push(collider);
            }
        }
        all.edited();
        all
    }
}
