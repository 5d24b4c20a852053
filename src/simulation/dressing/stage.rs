//! One of the simulations that dress a wearer: it either closes the seams of a garment, or lets garments settle.

use std::sync::Arc;

use glam::DVec3;

use super::posing::Posing;
use crate::geometry::FaceTree;
use crate::model::{Model, Pose, Solid};
use crate::pipeline::contact::stitches::{CLOSING_SECONDS, FULL_PULL_SECONDS, pull};
use crate::scene::{Cloth, Collider, Scene, Solver, World};
use crate::{ColliderState, Options, Result, Simulation};

/// In 1/s. While seams close it only calms the cloth; afterwards it damps a swinging hem about critically.
const SEWING_DRAG: f64 = 12.0;
const SETTLING_DRAG: f64 = 6.0;
/// Meanwhile cloth is at least this share of its spacing thick. Taut and thin, its edges would cut into the body as it slides.
const SEWING_THICKNESS_SHARE: f64 = 0.3;
/// A stitch is led round a collider with the pull that it has between these times (s). That outweighs the other seams at first,
/// which would drag a bodice down to its skirt.
const LEADING_TIMES: [f64; 2] = [1.07, 1.35];
/// A seam is closed once no gap in it is wider than this share of the spacing.
const CLOSED_SHARE: f64 = 0.15;
/// One that is this many seconds past the full pull is given up. It is still welded if no gap is wider than this share.
const SPARE_SECONDS: f64 = 0.8;
const WELDED_SHARE: f64 = 0.5;
/// The mean speed of the limb that has furthest to go to the first pose (m/s), and the most time for that (s).
const POSING_SPEED: f64 = 0.8;
const MAX_POSING_SECONDS: f64 = 3.0;
/// Cloth has settled once the root mean square of its speeds is under this (m/s), within these times (s).
const SETTLED_SPEED: f32 = 0.005;
const SETTLING_SECONDS: [f64; 2] = [0.2, 2.5];
/// Frames are the scene's own, so that no point cache is read again, but within these rates (1/s).
const FRAME_RATES: [f64; 2] = [24.0, 120.0];

/// A collider, held still.
#[derive(Clone)]
pub struct Held {
    pub collider: Collider,
    pub state: ColliderState,
    pub pose: Option<Arc<Pose>>,
}

impl Held {
    /// Of its mesh, in world coordinates.
    pub fn surface(&self, solid: &Solid) -> (Vec<DVec3>, Vec<[u32; 3]>) {
        let (own, faces) = solid.surface(self.pose.as_deref());
        (own.into_iter().map(|vertex| self.state.position + self.state.orientation * vertex).collect(), faces)
    }
}

/// A cloth as it comes on stage. Lengths are in m.
pub struct Worn<'a> {
    pub cloth: Cloth,
    pub positions: &'a [DVec3],
    pub spacing: f64,
}

pub enum Work {
    /// Of the last cloth. There is no gravity and no friction.
    Sew,
    /// A collider is first taken to its pose, if there is a posing.
    Settle { has_gravity: bool, posing: Option<(usize, Posing)> },
}

pub struct Stage {
    pub simulation: Simulation,
    pub work: Work,
    poses: Vec<Option<Arc<Pose>>>,
    /// While seams close: the mesh colliders, in world coordinates.
    obstacles: Vec<FaceTree>,
    /// Whether cloth has pressed on a collider while it was sewn.
    pub has_touched: bool,
}

/// The widest gap in a seam.
pub struct Gap {
    /// Within the cloth.
    pub vertices: [u32; 2],
    /// In m, and as a share of the spacing.
    pub width: f64,
    share: f64,
}

impl Stage {
    /// `whole` gives the gravity and the folder of the files.
    pub fn new(whole: &Scene, work: Work, cloths: Vec<Worn>, colliders: Vec<Held>, options: &Options) -> Result<Self> {
        let (mut scene, is_sewing) = (whole.clone(), matches!(work, Work::Sew));
        let has_gravity = matches!(work, Work::Settle { has_gravity: true, .. });
        let (gravity, drag) =
            (whole.world.gravity * f64::from(has_gravity), if is_sewing { SEWING_DRAG } else { SETTLING_DRAG });
        scene.world = World { gravity, drag, air_density: 0.0, ..World::default() };
        scene.solver =
            Solver { fps: whole.solver.fps.clamp(FRAME_RATES[0], FRAME_RATES[1]), islands: false, ..Solver::default() };
        let positions: Vec<_> =
            cloths.iter().flat_map(|worn| worn.positions).map(|position| position.as_vec3()).collect();
        let spacings: Vec<_>;
        (scene.cloths, spacings) = cloths.into_iter().map(|Worn { cloth, spacing, .. }| (cloth, spacing)).unzip();
        for (cloth, spacing) in scene.cloths.iter_mut().zip(spacings) {
            (cloth.velocity, cloth.ignored_motion, cloth.teleport_distance, cloth.render_mesh) = Default::default();
            cloth.pins.retain(|pin| !is_sewing && pin.start == 0.0 && pin.release != Some(0.0));
            cloth.pins.iter_mut().for_each(|pin| pin.release = None);
            if is_sewing {
                cloth.material.thickness = cloth.material.thickness.max(SEWING_THICKNESS_SHARE * spacing);
                (cloth.material.friction, cloth.pressure) =
                    (0.0, if cloth.fitting.is_open { 0.0 } else { cloth.pressure });
            }
        }
        scene.colliders = colliders.iter().map(|held| held.collider.clone()).collect();
        for collider in &mut scene.colliders {
            (collider.velocity, collider.angular_velocity, collider.mass, collider.keys, collider.looping) =
                Default::default();
            (collider.friction, collider.restitution) = (if is_sewing { 0.0 } else { collider.friction }, 0.0);
        }
        let mut simulation = Simulation::start(Model::new(scene.edited())?, options)?;
        simulation.set_positions(&positions)?;
        simulation.kinematics.states =
            colliders.iter().map(|held| ColliderState::still((held.state.position, held.state.orientation))).collect();
        let obstacle = |(solid, held): (&Option<Arc<Solid>>, &Held)| {
            let (positions, faces) = held.surface(solid.as_ref().filter(|_| is_sewing)?);
            Some(FaceTree::new(&positions, faces))
        };
        let obstacles = simulation.model.solids().iter().zip(&colliders).filter_map(obstacle).collect();
        let mut stage = Self {
            simulation,
            work,
            obstacles,
            poses: colliders.into_iter().map(|held| held.pose).collect(),
            has_touched: false,
        };
        stage.pose(0.0);
        stage.simulation.kinematics.poses =
            stage.poses.iter().map(|pose| pose.clone().map(|pose| [pose.clone(), pose])).collect();
        Ok(stage)
    }

    /// Sets the poses for `time` (s), and returns how long ago the last was reached, in s.
    fn pose(&mut self, time: f64) -> f64 {
        let Work::Settle { posing: Some((collider, posing)), .. } = &self.work else { return time };
        let skin = self.simulation.model.skin(*collider).expect("only a skin is posed");
        let seconds = (posing.distance(skin) / POSING_SPEED).clamp(f64::MIN_POSITIVE, MAX_POSING_SECONDS);
        self.poses[*collider] = Some(posing.pose(skin, crate::formats::hermite((time / seconds).min(1.0))[0]));
        time - seconds
    }

    /// Takes a frame, and returns whether the work has ended.
    pub fn step(&mut self) -> Result<bool> {
        let time = self.pose(self.simulation.time() + self.simulation.model.frame_seconds());
        self.simulation.targets.iter_mut().zip(&self.poses).for_each(|(target, pose)| target.pose = pose.clone());
        if let Work::Sew = self.work {
            self.lead_round_colliders(time)?;
            self.has_touched |= self.simulation.step_measuring_forces()?.iter().any(|&force| force != DVec3::ZERO);
            let is_closed = self.widest_gap()?.is_none_or(|gap| gap.share < CLOSED_SHARE);
            return Ok((is_closed && time >= CLOSING_SECONDS) || time >= FULL_PULL_SECONDS + SPARE_SECONDS);
        }
        self.simulation.step()?;
        let velocities = self.simulation.state()?.velocities;
        let mean_square =
            velocities.iter().map(|velocity| velocity.length_squared()).sum::<f32>() / velocities.len() as f32;
        Ok((mean_square.sqrt() < SETTLED_SPEED && time >= SETTLING_SECONDS[0]) || time >= SETTLING_SECONDS[1])
    }

    /// A stitch that would pass through a collider cannot tell which way round is right. So its ends are also drawn
    /// onwards from their panels: a shoulder seam goes over the shoulder, and never under the arm.
    fn lead_round_colliders(&mut self, time: f64) -> Result<()> {
        let state = self.simulation.state()?;
        let Some((cloth, mesh)) = state.model.cloths().last().and_then(|cloth| Some((cloth, cloth.mesh.as_ref()?)))
        else {
            return Ok(());
        };
        let position = |vertex: u32| state.exact_position(cloth.vertices().start + vertex);
        let mut onwards = vec![DVec3::ZERO; mesh.sewn_to.len()];
        for [a, b, c] in mesh.elements.iter().map(|element| [0, 1, 2].map(|corner| element.vertices[corner])) {
            // Across each side, and as long as it. Those of inner sides cancel.
            let normal = (position(b) - position(a)).cross(position(c) - position(a)).normalize_or_zero();
            for [from, to] in [[a, b], [b, c], [c, a]] {
                [from, to]
                    .into_iter()
                    .for_each(|end| onwards[end as usize] += (position(to) - position(from)).cross(normal));
            }
        }
        let force = pull(cloth, time.clamp(LEADING_TIMES[0], LEADING_TIMES[1]));
        for (vertex, &target) in
            (0..).zip(&mesh.sewn_to).filter(|&(vertex, &target)| vertex != target && mesh.areas[vertex as usize] > 0.0)
        {
            if self
                .obstacles
                .iter()
                .any(|tree| tree.hits(position(vertex), position(target) - position(vertex)).next().is_some())
            {
                for (end, direction) in [vertex, target]
                    .map(|end| (cloth.vertices().start + end, onwards[end as usize].normalize_or_zero()))
                {
                    self.simulation.loads.next_accelerations.insert(end, direction * (force / cloth.stencil.mass));
                }
            }
        }
        Ok(())
    }

    fn widest_gap(&mut self) -> Result<Option<Gap>> {
        let state = self.simulation.state()?;
        let Some((cloth, mesh)) = state.model.cloths().last().and_then(|cloth| Some((cloth, cloth.mesh.as_ref()?)))
        else {
            return Ok(None);
        };
        let positions = &state.positions[cloth.vertices().start as usize..];
        let stitches = (0..).zip(&mesh.sewn_to).filter(|&(vertex, _)| mesh.areas[vertex as usize] > 0.0);
        let gaps = stitches.map(|(vertex, &target): (u32, _)| {
            let width = positions[vertex as usize].distance(positions[target as usize]).into();
            Gap { vertices: [target, vertex], width, share: width / cloth.spacing() }
        });
        Ok(gaps.max_by(|a, b| a.width.total_cmp(&b.width)))
    }

    /// Once it has ended: the seam that is too far open to be welded, if any.
    pub fn open_seam(&mut self) -> Result<Option<Gap>> {
        Ok(self.widest_gap()?.filter(|gap| gap.share > WELDED_SHARE))
    }

    /// Once it has ended: the first cloth that still sinks at half the speed that the drag allows, since nothing holds it.
    pub fn fallen_cloth(&mut self) -> Result<Option<usize>> {
        let state = self.simulation.state()?;
        let terminal = (state.model.scene().world.gravity / SETTLING_DRAG).as_vec3();
        let sinks = |vertex: u32| state.velocities[vertex as usize].dot(terminal) > terminal.length_squared() / 2.0;
        Ok(state.model.cloths().iter().position(|cloth| cloth.vertices().all(sinks)))
    }

    /// Of each cloth, in m.
    pub fn positions(&mut self) -> Result<Vec<Vec<DVec3>>> {
        let state = self.simulation.state()?;
        Ok(state
            .model
            .cloths()
            .iter()
            .map(|cloth| cloth.vertices().map(|vertex| state.exact_position(vertex)).collect())
            .collect())
    }
}
