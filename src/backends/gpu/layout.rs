//! The structs of `shaders/common/types.wgsl`, where their fields are explained, filled from a model.

use encase::internal::WriteInto;
use encase::{ShaderType, StorageBuffer};
use glam::{DMat3, DVec2, DVec4, IVec2, Mat3, UVec3, Vec2, Vec3, Vec4};

use super::storage::Storage;
use super::triangles::Tables;
use crate::model::{ClothModel, Model, Point};
use crate::physics::integrators::runge_kutta::Stage;
use crate::physics::motion::ColliderState;
use crate::physics::origin::origin_quantum;
use crate::pipeline::Span;
use crate::scene::{Integrator, Shape};

/// The colliders that a tile can list. One with more near it tests them all.
pub const MAX_NEARBY: usize = 17;
const SHAPE_ROUND: u32 = 0;
pub const SHAPE_PLANE: u32 = 1;
pub const SHAPE_BOX: u32 = 2;

/// Lets a test compare a struct with its WGSL twin.
#[cfg(test)]
pub trait Fields: ShaderType {
    const NAME: &str;
    fn offsets() -> Vec<(&'static str, u64)>;
}

/// Declares a struct that has a twin of the same name in WGSL.
macro_rules! shader_struct {
    ($name:ident { $($field:ident: $type:ty),+ $(,)? }) => {
        #[derive(Clone, Copy, Default, encase::ShaderType)]
        pub struct $name {
            $(pub $field: $type),+
        }

        #[cfg(test)]
        impl $crate::backends::gpu::Fields for $name {
            const NAME: &str = stringify!($name);

            fn offsets() -> Vec<(&'static str, u64)> {
                let offset = |index| <Self as encase::ShaderType>::METADATA.offset(index);
                [$(stringify!($field)),+].into_iter().zip((0..).map(offset)).collect()
            }
        }
    };
}
pub(crate) use shader_struct;

/// The bytes of a struct or a slice of them, as WGSL lays them out.
pub fn encode<T: ShaderType + WriteInto + ?Sized>(value: &T) -> Vec<u8> {
    let mut buffer = StorageBuffer::new(Vec::new());
    buffer.write(value).expect("a vector grows to fit");
    buffer.into_inner()
}

shader_struct!(Substep {
    fall: Vec3,
    seconds: f32,
    wind: Vec3,
    elapsed: f32,
    drag_loss: f32,
    frame_seconds: f32,
    frame: u32,
    colliders: u32,
    tiles: u32,
    particles: u32,
    drag: f32,
    is_fresh: u32,
    velocity: Vec4,
    travel: Vec4,
    span: f32,
    stage: u32,
    stages: u32,
    memory: f32,
    lag: f32,
    force_rate: f32,
    tolerance: f32,
    max_iterations: u32,
    bending_lead: f32,
    renews_bending: u32,
    row: u32,
    run_length: u32,
    first_moment: u32,
    first_carrier: u32,
    carriers: u32,
    moving_pins: u32,
    substeps_left: u32,
    reanchors: u32,
    bodies: u32,
    clock_before: Vec4,
    clock_after: Vec4,
    poses_before: u32,
    poses_after: u32,
    max_contacts: u32,
    measures_forces: u32,
});

impl Substep {
    /// `span` is one batch. The clocks and the poses are left to the caller.
    pub fn new(span: &Span, substep: u32, storage: &Storage, stages: &[Option<Stage>], stage: usize) -> Self {
        let (model, solver) = (span.model, &span.model.scene().solver);
        let (earlier, carriers) = (substep - span.substeps.start, model.attachments().carriers.len() as u32);
        let weights = |pick: fn(Stage) -> [f64; 4]| DVec4::from(stages[stage].map(pick).unwrap_or_default()).as_vec4();
        Self {
            fall: (span.environment.gravity * model.substep_seconds()).as_vec3(),
            seconds: model.substep_seconds() as f32,
            wind: span.environment.wind.as_vec3(),
            elapsed: span.elapsed(substep) as f32,
            drag_loss: model.drag_loss() as f32,
            frame_seconds: model.frame_seconds() as f32,
            frame: span.frame.try_into().unwrap_or(u32::MAX),
            colliders: model.collider_set().primitives.len() as u32,
            tiles: storage.tile_count,
            particles: model.particles() as u32,
            drag: (model.scene().world.drag * model.substep_seconds()) as f32,
            is_fresh: span.is_fresh_at(substep).into(),
            velocity: weights(|stage| stage.velocity),
            travel: weights(|stage| stage.travel),
            span: stages[stage].map_or(1.0, |stage| stage.span as f32),
            stage: stage as u32,
            stages: stages.len() as u32,
            memory: span.memory(substep) as f32,
            force_rate: crate::pipeline::contact::solver::force_rate(model) as f32,
            lag: span.lag(substep) as f32,
            tolerance: if solver.integrator == Integrator::Adaptive { solver.tolerance } else { model.residual() }
                as f32,
            max_iterations: model.max_iterations().unwrap_or(1),
            bending_lead: span.bending_lead(substep).unwrap_or_default() as f32,
            renews_bending: span.bending_lead(substep).is_some().into(),
            row: earlier * stages.len() as u32 + stage as u32,
            run_length: if span.has_work_between_substeps() { 1 } else { span.substeps.end - substep },
            first_moment: span.colliders.len() as u32 + earlier * storage.tracks,
            first_carrier: earlier * carriers,
            carriers,
            moving_pins: span.moving_pins() as u32,
            substeps_left: model.substeps() - substep,
            reanchors: span.reanchors_at(substep).into(),
            bodies: model.collider_set().bodies.len() as u32,
            measures_forces: span.measures_forces.into(),
            max_contacts: storage.contact.as_ref().map_or(0, |contact| contact.max_contacts()),
            ..Self::default()
        }
    }
}

shader_struct!(Cloth {
    particles: IVec2,
    spacing: Vec2,
    structural: Vec2,
    bend: Vec2,
    first_vertex: u32,
    diagonal: f32,
    diagonal_length: f32,
    skip: f32,
    twist: f32,
    damping: f32,
    shear_damping: f32,
    border_share: f32,
    mobility: f32,
    exposure: f32,
    margin: f32,
    extent: f32,
    origin_quantum: f32,
    weight: f32,
    frequency_bound: f32,
    max_support: f32,
    stable_share: f32,
    middle_vertex: u32,
    sites: u32,
    lists: u32,
    triangles: u32,
    is_multirate: u32,
    groups: u32,
    pressure: f32,
    first_gust: Vec3,
    last_gust: Vec3,
    first_collider: u32,
    colliders: u32,
});

impl Cloth {
    /// For the frame of `span`.
    pub fn all(span: &Span) -> Vec<Self> {
        let cloths = span.model.cloths().iter().zip(super::triangles::tables(span.model));
        cloths.map(|(cloth, tables)| Self::new(span, cloth, tables)).collect()
    }

    fn new(span: &Span, cloth: &ClothModel, tables: Tables) -> Self {
        let (model, stencil, [first_gust, last_gust]) =
            (span.model, &cloth.stencil, span.gusts(cloth).map(|gust| gust.as_vec3()));
        let [first_collider, end] = [0, 1].map(|next| {
            let world = |&index: &u32| model.scene().colliders[index as usize].collision_groups.world;
            model.collider_set().primitives.partition_point(|index| world(index) < cloth.groups.world + next) as u32
        });
        let pair = |pair| DVec2::from_array(pair).as_vec2();
        let Sheet { particles, first_vertex, .. } = Sheet::new(cloth, 0);
        Self {
            particles,
            spacing: pair(stencil.spacing),
            structural: pair(stencil.structural),
            bend: pair(stencil.bend),
            first_vertex,
            diagonal: stencil.diagonal as f32,
            diagonal_length: stencil.diagonal_spring().rest_length as f32,
            skip: stencil.skip as f32,
            twist: stencil.twist as f32,
            damping: stencil.damping as f32,
            shear_damping: stencil.shear_damping() as f32,
            border_share: stencil.border_share as f32,
            mobility: (model.substep_seconds() / stencil.mass) as f32,
            exposure: model.exposure(cloth) as f32,
            margin: cloth.margin as f32,
            extent: cloth.extent() as f32,
            origin_quantum: origin_quantum(cloth.extent()) as f32,
            weight: cloth.weight() as f32,
            frequency_bound: stencil.frequency_bound() as f32,
            max_support: cloth.max_support() as f32,
            stable_share: model.stable_share(cloth) as f32,
            middle_vertex: cloth.middle_vertex(),
            sites: tables.sites,
            lists: tables.lists,
            triangles: tables.triangles,
            is_multirate: cloth.is_multirate.into(),
            groups: cloth.groups.bits(),
            pressure: cloth.pressure as f32,
            first_gust,
            last_gust,
            first_collider,
            colliders: end - first_collider,
        }
    }
}

shader_struct!(Placement { origin: Vec3, shift: Vec3 });

shader_struct!(Tile {
    corner: IVec2,
    cloth: u32,
    is_loaded: u32,
    centre: Vec3,
    radius: f32,
    origin: Vec3,
    speed: f32,
    radius_limit_squared: f32,
    speed_limit_squared: f32,
    nearby_count: u32,
    nearby: [u32; MAX_NEARBY],
});

shader_struct!(Collider {
    centre: Vec3,
    shape: u32,
    x_axis: Vec3,
    radius: f32,
    y_axis: Vec3,
    friction: f32,
    z_axis: Vec3,
    restitution: f32,
    half_extents: Vec3,
    size: f32,
    velocity: Vec3,
    margin_share: f32,
    angular_velocity: Vec3,
    track: u32,
    origin: Vec3,
    rolling_resistance: f32,
    groups: u32,
    world: u32,
    partner: u32,
    acceleration: f32,
    outward: Vec3,
    speed: f32,
    forward: Vec3,
    is_hand: u32,
});

impl Collider {
    /// It must not be a mesh.
    pub fn new(model: &Model, index: usize) -> Self {
        let collider = &model.scene().colliders[index];
        let (core, radius) = collider.shape.core_and_radius();
        let finger = model.collider_set().body_of(index).and_then(|body| model.collider_set().bodies[body].finger);
        let motor = finger.map(|finger| finger.motor).unwrap_or_default();
        Self {
            shape: match collider.shape {
                Shape::Plane => SHAPE_PLANE,
                Shape::Box { .. } => SHAPE_BOX,
                _ => SHAPE_ROUND,
            },
            radius: radius as f32,
            friction: collider.friction as f32,
            restitution: collider.restitution as f32,
            half_extents: core.as_vec3(),
            size: (core.max_element() + radius) as f32,
            margin_share: model.margin_share(index) as f32,
            rolling_resistance: collider.rolling_resistance as f32,
            groups: collider.collision_groups.bits(),
            world: collider.collision_groups.world,
            partner: finger.map_or(0, |finger| finger.partner as u32 + 1),
            acceleration: motor.acceleration as f32,
            outward: motor.outward.as_vec3(),
            speed: motor.speed as f32,
            forward: motor.forward.as_vec3(),
            is_hand: collider.gripper.is_some().into(),
            ..Self::default()
        }
    }

    pub fn placed(self, state: &ColliderState) -> Self {
        let Mat3 { x_axis, y_axis, z_axis } = DMat3::from_quat(state.orientation).as_mat3();
        let (origin, centre) = super::bodies::split(state.position);
        let [velocity, angular_velocity] = [state.velocity, state.angular_velocity].map(|own| own.as_vec3());
        Self { origin, centre, x_axis, y_axis, z_axis, velocity, angular_velocity, ..self }
    }
}

shader_struct!(Edit {
    kind: u32,
    count: u32,
    cloth: u32,
    first_vertex: u32,
    turn: Mat3,
    translation: Vec3,
    origin_quantum: f32,
    velocity_turn: Vec4,
});

shader_struct!(Sheet { particles: IVec2, first_vertex: u32, first_word: u32 });

impl Sheet {
    pub fn new(cloth: &ClothModel, first_word: u32) -> Self {
        Self {
            particles: glam::uvec2(cloth.columns, cloth.rows).as_ivec2(),
            first_vertex: cloth.vertices().start,
            first_word,
        }
    }
}

shader_struct!(RenderPoint {
    corners: UVec3,
    weights: Vec3,
    offset: Vec3,
    normal: Vec3,
    along_u: Vec3,
    along_v: Vec3,
    uv: Vec2
});

impl RenderPoint {
    pub fn new(cloth: &ClothModel, &Point { corners, weights, offset, normal, along_u, along_v, uv }: &Point) -> Self {
        Self { corners: UVec3::from(corners) + cloth.vertices().start, weights, offset, normal, along_u, along_v, uv }
    }
}

shader_struct!(Part { first_vertex: u32, lag: f32 });
