//! One of the simulations that dress a wearer: it either closes the seams of a garment, or lets garments settle.

use std::sync::Arc;

use glam::{DVec3, EulerRot, Vec3};

use super::layering::hull;
use super::posing::Posing;
use crate::geometry::FaceTree;
use crate::model::{Model, Pose, Solid};
use crate::pipeline::contact::stitches::{CLOSING_SECONDS, FULL_PULL_SECONDS, pull};
use crate::scene::{Cloth, Collider, Scene, Solver, World};
use crate::{ColliderState, Options, Result, Simulation};

/// In 1/s. While seams close it only calms the cloth; afterwards it damps a swinging hem about critically.
/// A fold can get caught in a seam by chance, so sewing is attempted with each drag in turn until all seams close.
pub const SEWING_DRAGS: [f64; 4] = [12.0, 20.0, 8.0, 16.0];
const SETTLING_DRAG: f64 = 6.0;
/// A gathered edge is laid out at up to twice its rest length, and would fling its panel about. So cloth that starts with over
/// this strain first contracts for a time (s), under a drag that falls from this (1/s) to that of sewing.
const GATHERED_STRAIN: f64 = 0.2;
const GATHERING_SECONDS: f64 = 0.5;
const GATHERING_DRAG: f64 = 500.0;
/// While seams close, cloth is at least this share of its spacing thick. Taut and thin, its edges would cut into the body as it slides.
const SEWING_THICKNESS_SHARE: f64 = 0.3;
/// A stitch is led round a collider with the pull that it has between these times (s). That outweighs the other seams at first,
/// which would drag a bodice down to its skirt.
const LEADING_TIMES: [f64; 2] = [1.07, 1.35];
/// A seam is closed once no gap in it is wider than this share of the spacing.
const CLOSED_SHARE: f64 = 0.15;
/// One that is this many seconds past the full pull is given up. It is still welded if no gap is wider than this share.
const SPARE_SECONDS: f64 = 0.8;
const WELDED_SHARE: f64 = 1.0;
/// The mean speed of the limb that has furthest to go to the first pose (m/s), and the most time for that (s).
const POSING_SPEED: f64 = 0.8;
const MAX_POSING_SECONDS: f64 = 3.0;
/// Cloth has settled once the root mean square of its speeds is under this (m/s), within these times (s).
const SETTLED_SPEED: f32 = 0.005;
const SETTLING_SECONDS: [f64; 2] = [0.2, 2.5];
/// No garment has so many times its own area. A balloon bursts at four.
const BLOWN_UP_AREA: f64 = 5.0;
/// Frames are the scene's own, so that no point cache is read again, but within these rates (1/s).
const FRAME_RATES: [f64; 2] = [24.0, 120.0];

/// A collider, held still.
#[derive(Clone)]
pub struct StillCollider {
    pub collider: Collider,
    pub state: ColliderState,
    pub pose: Option<Arc<Pose>>,
}

impl StillCollider {
    /// Of its `solid`, or else of its primitive, in world coordinates. A plane has none.
    pub fn surface(&self, solid: Option<&Solid>) -> Option<(Vec<DVec3>, Vec<[u32; 3]>)> {
        let (own, faces) = solid.map(|solid| solid.surface(self.pose.as_deref())).or_else(|| hull(&self.collider))?;
        Some((own.into_iter().map(|vertex| self.state.position + self.state.orientation * vertex).collect(), faces))
    }
}

/// A cloth as it is at the start. Lengths are in m.
pub struct Worn<'a> {
    pub cloth: Cloth,
    pub positions: &'a [DVec3],
    pub spacing: f64,
}

pub enum Work {
    /// Of the last cloth. There is no gravity and no friction.
    Sew { attempt: usize },
    /// A collider is first taken to its pose, if there is a posing.
    Settle { has_gravity: bool, posing: Option<(usize, Posing)> },
}

impl Work {
    fn drag(&self) -> f64 {
        if let Self::Sew { attempt } = *self { SEWING_DRAGS[attempt] } else { SETTLING_DRAG }
    }
}

pub struct Phase {
    pub simulation: Simulation,
    pub work: Work,
    poses: Vec<Option<Arc<Pose>>>,
    /// While seams close: the colliders, in world coordinates.
    obstacles: Vec<FaceTree>,
    is_gathering: bool,
    /// Then no stitch pulls meanwhile, or the other seams would drag those down before they are led over the shoulders.
    has_shoulder_seams: bool,
    /// Whether cloth has pressed on a collider while it was sewn.
    pub has_touched: bool,
}

/// The widest gap in a seam.
pub struct Gap {
    /// Within the cloth.
    pub vertex: u32,
    /// In m, and as a share of the spacing.
    pub width: f64,
    share: f64,
}

impl Gap {
    pub fn can_be_welded(&self) -> bool {
        self.share <= WELDED_SHARE
    }
}

impl Phase {
    /// `whole` gives the gravity and the folder of the files.
    pub fn new(
        whole: &Scene,
        work: Work,
        cloths: Vec<Worn>,
        colliders: Vec<StillCollider>,
        options: &Options,
    ) -> Result<Self> {
        let (mut scene, is_sewing) = (whole.clone(), matches!(work, Work::Sew { .. }));
        let has_gravity = matches!(work, Work::Settle { has_gravity: true, .. });
        let (gravity, drag) = (whole.world.gravity * f64::from(has_gravity), work.drag());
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
        scene.colliders = colliders.iter().map(|still| still.collider.clone()).collect();
        for (collider, StillCollider { state, .. }) in scene.colliders.iter_mut().zip(&colliders) {
            let (z, y, x) = state.orientation.to_euler(EulerRot::ZYX);
            (collider.position, collider.rotation) = (state.position, DVec3::new(x, y, z).map(f64::to_degrees));
            (collider.velocity, collider.angular_velocity, collider.mass, collider.keys, collider.looping) =
                Default::default();
            (collider.friction, collider.restitution) = (if is_sewing { 0.0 } else { collider.friction }, 0.0);
        }
        let simulation = Simulation::start(Model::new(scene.edited())?, options)?;
        let obstacle = |(solid, still): (&Option<Arc<Solid>>, &StillCollider)| {
            let (positions, faces) = is_sewing.then(|| still.surface(solid.as_deref())).flatten()?;
            Some(FaceTree::new(&positions, faces))
        };
        let obstacles = simulation.model.solids().iter().zip(&colliders).filter_map(obstacle).collect();
        let mut phase = Self {
            simulation,
            work,
            obstacles,
            poses: colliders.into_iter().map(|still| still.pose).collect(),
            has_touched: false,
            is_gathering: false,
            has_shoulder_seams: false,
        };
        phase.begin(&positions)?;
        phase.is_gathering = is_sewing && phase.simulation.state()?.measure()?.max_strain > GATHERED_STRAIN;
        if phase.is_gathering {
            let up = -whole.world.gravity.normalize_or(DVec3::NEG_Y);
            let rises = |ends: &&[(u32, DVec3); 2]| ends.iter().all(|(_, onwards)| onwards.dot(up) > 0.5);
            // The top corner on each side of a skirt does too.
            phase.has_shoulder_seams = phase.blocked_stitches()?.iter().filter(rises).count() > 2;
        }
        Ok(phase)
    }

    fn begin(&mut self, positions: &[Vec3]) -> Result<()> {
        self.pose(0.0);
        self.simulation.kinematics.poses =
            self.poses.iter().map(|pose| pose.clone().map(|pose| [pose.clone(), pose])).collect();
        self.simulation.set_positions(positions)
    }

    /// Takes a frame of that, and starts the sewing over from its end.
    fn gather(&mut self) -> Result<()> {
        let (mut scene, share) = (self.simulation.scene().clone(), self.simulation.time() / GATHERING_SECONDS);
        scene.world.drag = GATHERING_DRAG * (self.work.drag() / GATHERING_DRAG).powf(share.min(1.0));
        self.is_gathering = share < 1.0;
        scene.cloths.iter_mut().for_each(|cloth| cloth.fitting.is_slack = self.is_gathering && self.has_shoulder_seams);
        self.simulation.reconfigure(&scene)?;
        if self.is_gathering {
            return self.simulation.step();
        }
        let positions = self.simulation.state()?.positions;
        self.simulation.start_over()?;
        self.begin(&positions)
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
        if self.is_gathering {
            return self.gather().map(|()| false);
        }
        if let Work::Sew { .. } = self.work {
            self.lead_round_colliders(time)?;
            self.has_touched |= self.simulation.step_measuring_forces()?.iter().any(|&force| force != DVec3::ZERO);
            let is_closed = self.open_seam()?.is_none();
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
        let blocked = self.blocked_stitches()?;
        let Some(cloth) = self.simulation.model.cloths().last() else { return Ok(()) };
        let acceleration = pull(cloth, time.clamp(LEADING_TIMES[0], LEADING_TIMES[1])) / cloth.stencil.mass;
        let ends = blocked.into_iter().flatten().map(|(end, onwards)| (end, onwards * acceleration));
        self.simulation.loads.next_accelerations.extend(ends);
        Ok(())
    }

    /// The ends of those that would pass through a collider, each with the direction in which its panel goes on.
    fn blocked_stitches(&mut self) -> Result<Vec<[(u32, DVec3); 2]>> {
        let state = self.simulation.state()?;
        let Some((cloth, mesh)) = state.model.cloths().last().and_then(|cloth| Some((cloth, cloth.mesh.as_ref()?)))
        else {
            return Ok(Vec::new());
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
        let is_blocked = |&[from, to]: &[u32; 2]| {
            self.obstacles.iter().any(|tree| tree.hits(position(from), position(to) - position(from)).next().is_some())
        };
        let of_end = |end: u32| (cloth.vertices().start + end, onwards[end as usize].normalize_or_zero());
        Ok(mesh.open_stitches().filter(is_blocked).map(|ends| ends.map(of_end)).collect())
    }

    /// The widest gap, unless all seams are closed.
    pub fn open_seam(&mut self) -> Result<Option<Gap>> {
        let state = self.simulation.state()?;
        let Some((cloth, mesh)) = state.model.cloths().last().and_then(|cloth| Some((cloth, cloth.mesh.as_ref()?)))
        else {
            return Ok(None);
        };
        let positions = &state.positions[cloth.vertices().start as usize..];
        let gaps = mesh.open_stitches().map(|[vertex, target]| {
            let width = positions[vertex as usize].distance(positions[target as usize]).into();
            Gap { vertex, width, share: width / cloth.spacing() }
        });
        Ok(gaps.filter(|gap| gap.share >= CLOSED_SHARE).max_by(|a, b| a.width.total_cmp(&b.width)))
    }

    pub fn has_blown_up(&mut self) -> Result<bool> {
        let (all, model) = (self.positions()?, &self.simulation.model);
        Ok(all.iter().zip(model.cloths()).any(|(positions, cloth)| {
            let area = |face: [u32; 3]| crate::model::area(face.map(|vertex| positions[cloth.local(vertex)]));
            cloth.triangles().map(area).sum::<f64>() > BLOWN_UP_AREA * cloth.area()
        }))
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
