//! Drops silk onto a sphere, on whatever the machine has, and prints where it ends up.

use muslin::scene::{Cloth, Collider, Fabric};
use muslin::{Scene, Simulation};

fn main() -> muslin::Result<()> {
    let mut scene = Scene::default();
    scene.cloths.push(Cloth::grid([64, 64], [1.0, 1.0]).at([0.0, 0.35, 0.0]).made_of(Fabric::Silk));
    scene.colliders.push(Collider::sphere(0.25));

    let mut simulation = Simulation::new(&scene)?;
    for _ in 0..120 {
        simulation.step()?;
    }
    println!("after 2 s on {}, a corner is at {:.3}", simulation.adapter(), simulation.state()?.positions[0]);
    Ok(())
}
