//! A game's use of the library: a runner with a cape passes flags that come and go, at an uneven frame rate.
//!
//! `cargo run --release --example game` prints what a frame of cloth costs, with self-collision and without.

use std::collections::VecDeque;
use std::time::Instant;

use muslin::glam::{DQuat, DVec3};
use muslin::scene::{Cloth, Collider, Edge, Fabric, Mesh, Pin};
use muslin::{ClothHandle, Gpu, MeshBuffers, Options, Result, Scene, Simulation};

/// In m/s along +Z, and in m.
const SPEED: f64 = 3.0;
const FLAG_SPACING: f64 = 4.0;
/// So many flags wave. So many more are loaded ahead of the runner, and paused until they come near.
const FLAGS: usize = 10;
const PAUSED_FLAGS: usize = 2;
/// In s.
const DURATION: f64 = 10.0;

fn main() -> Result<()> {
    // A game would lend its own device with `Gpu::from_device`.
    let gpu = Gpu::open("").inspect_err(|error| eprintln!("no vertex buffers are filled: {error}")).ok();
    for self_collision in [false, true] {
        let (simulation, mut milliseconds) = play(gpu.as_ref(), self_collision)?;
        milliseconds.sort_by(f64::total_cmp);
        println!(
            "self-collision {}: {:.2} ms a frame on average and {:.2} at most, for {} particles on {}",
            if self_collision { "on" } else { "off" },
            milliseconds.iter().sum::<f64>() / milliseconds.len() as f64,
            milliseconds[milliseconds.len() - 1],
            simulation.model().particles(),
            simulation.adapter()
        );
    }
    Ok(())
}

/// Returns the time of each frame of cloth in ms, with the edits before it and the read after it.
fn play(gpu: Option<&Gpu>, self_collision: bool) -> Result<(Simulation, Vec<f64>)> {
    let colliding = |cloth: Cloth| if self_collision { cloth } else { cloth.without_self_collision() };
    let mut scene = Scene::default();
    scene.world.gusts.strength = 0.3;
    scene.colliders.push(Collider::mesh(Mesh::figure().playing("Run")).named("runner").with_friction(0.3));
    scene.cloths.push(colliding(cape()));
    scene.cloths.extend((0..FLAGS + PAUSED_FLAGS).map(flag).map(colliding));

    // It steps on that GPU, unless that is a software adapter.
    let mut options = Options::default();
    options.gpu = gpu.cloned();
    let mut simulation = Simulation::with_options(&scene, options)?;
    let mut mesh = gpu.map(|gpu| MeshBuffers::new(gpu, simulation.model())).transpose()?;
    let mut flags: VecDeque<ClothHandle> = simulation.cloth_handles()[1..].iter().copied().collect();
    flags.range(FLAGS..).try_for_each(|&flag| simulation.pause_cloth(flag))?;
    // The first frame also looks for cloth that starts crossed, so a game takes it while it loads.
    simulation.step()?;
    let (mut passed, mut state, mut milliseconds) = (0, simulation.state()?, Vec::new());
    // In s, from 144 down to 30 frames a second.
    for elapsed in [0.007, 0.016, 0.033, 0.011, 0.021].into_iter().cycle() {
        for _ in 0..simulation.frames_due(elapsed)? {
            let (start, time) = (Instant::now(), simulation.time() + 1.0 / scene.solver.fps);
            // It gathers speed over its first second.
            let distance = SPEED * if time < 1.0 { time * time / 2.0 } else { time - 0.5 };
            if distance > FLAG_SPACING * (passed + 1) as f64 {
                simulation.remove_cloth(flags.pop_front().expect("a flag is added for each"))?;
                simulation.wake_cloth(flags[FLAGS - 1])?;
                let furthest = simulation.add_cloth(colliding(flag(passed + FLAGS + PAUSED_FLAGS)))?;
                simulation.pause_cloth(furthest)?;
                flags.push_back(furthest);
                passed += 1;
            }
            simulation.move_collider(0, DVec3::Z * distance, DQuat::IDENTITY)?;
            simulation.set_wind([4.0 + (0.5 * time).sin(), 0.0, 0.0])?;
            simulation.step()?;
            simulation.read_state(&mut state)?;
            milliseconds.push(1e3 * start.elapsed().as_secs_f64());
        }
        if let Some((gpu, mesh)) = gpu.zip(mesh.as_mut()) {
            // The vertices are interpolated to `shown_time`. examples/embedded.rs shows how to draw them.
            let mut encoder = gpu.device().create_command_encoder(&Default::default());
            mesh.update(&mut encoder, &mut simulation)?;
            gpu.queue().submit([encoder.finish()]);
            // In place of presenting the picture.
            gpu.wait()?;
        }
        if simulation.time() >= DURATION {
            break;
        }
    }
    Ok((simulation, milliseconds))
}

fn cape() -> Cloth {
    let collar = Pin::within([-0.15, 1.4, -0.07], [0.15, 1.5, 0.0]).attached_to("runner").on_joint("Chest");
    let mut cape = Cloth::grid([25, 28], [0.9, 1.0]).at([0.0, 1.445, -0.56]).made_of(Fabric::Wool).pinned(collar);
    cape.material.thickness = 0.008;
    // In m. A respawn or a correction by the network must not whip the cape.
    cape.teleport_distance = Some(0.3);
    cape
}

/// Beside the road.
fn flag(number: usize) -> Cloth {
    let flag = Cloth::grid([25, 17], [0.9, 0.6]).made_of(Fabric::Polyester).pinned(Pin::edge(Edge::MinusX));
    flag.at([3.0, 2.5, FLAG_SPACING * number as f64]).rotated([90.0, 0.0, 0.0])
}
