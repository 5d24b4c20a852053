//! The buffers of the contact pipeline. `shaders/pipeline/contact/buffers.wgsl` explains their fields.

use encase::ShaderType;
use glam::{UVec2, UVec3, UVec4, Vec3, Vec4};

use super::shells::{ShellPose, ShellVertex, Tether};
use crate::backends::gpu::colliders::substeps_a_batch;
use crate::backends::gpu::storage::{STORAGE, TABLE_STRIDE, UNIFORM, array_of};
use crate::backends::gpu::{Gpu, encode, shader_struct};
use crate::model::MAX_SWEEPS;
use crate::model::{self, Model};

/// Automatic room for each particle of thin cloth, and the most for thick.
const PAIRS_A_PARTICLE: f64 = 64.0;
const MAX_AUTOMATIC_PAIRS: f64 = 1024.0;
/// More automatic room for each feature of a shell, and for any scene, since a small one may crumple all at once.
const PAIRS_A_SHELL_FEATURE: u64 = 4;
/// A small cloth can be crushed all over at once, and room for that costs little: so many more pairs a particle, within these bounds.
const SPARE_PAIRS_A_PARTICLE: u64 = 256;
const SPARE_PAIRS: [u64; 2] = [1 << 16, 1 << 20];
const PAIRS_A_CONTACT: u64 = 8;
/// A software adapter pays for an idle invocation as for a busy one, so each takes so many items.
const SOFTWARE_ITEMS: u32 = 16;

/// The sizes of `Tallies` before its nodes, of a `Tally`, and of a box.
pub const TALLIES_BYTES: u64 = 48;
pub const TALLY_BYTES: u64 = 108;
const BOX_BYTES: u64 = 48;
/// Of the impulses on one collider.
const IMPULSE_BYTES: u64 = 48;
/// Of `is_searched` in `Tallies`.
pub const IS_SEARCHED_OFFSET: u64 = 32;

shader_struct!(Topology {
    sets: [UVec4; 6],
    cloth_nodes: u32,
    first_shell_node: u32,
    nodes: u32,
    features: u32,
    origin_cloth: u32,
    cloths: u32,
    sweeps: u32,
    has_ties: u32,
    tethers: u32,
});
shader_struct!(Object {
    first_node: u32,
    body: u32,
    friction: f32,
    firmness: f32,
    margin: f32,
    thickness: f32,
    spacing: f32,
    grain: f32,
    strength: f32,
    mass: f32,
    radius: f32,
    restitution: f32,
    cone: f32,
    tube: f32,
    reach: f32,
    groups: u32,
    world: u32,
    features: [UVec2; 6],
});
shader_struct!(Node {
    position: Vec3,
    owner: u32,
    start: Vec3,
    inverse_mass: f32,
    velocity: Vec3,
    vertex: u32,
    rest: Vec4,
    path_start: Vec4,
    path_end: Vec4,
    support: Vec4,
    anchor: Vec3,
    tie: u32,
    has_strayed: u32,
    is_tangled: u32,
    is_anchored: u32,
    cloth: u32,
});
shader_struct!(Pair { first: u32, second: u32, category: u32, margin: f32, free_slot: u32 });
shader_struct!(Contact {
    nodes: UVec4,
    weights: Vec4,
    normal: Vec3,
    gap: f32,
    carried: Vec3,
    mass: f32,
    force: Vec3,
    friction: f32,
    impulse: Vec3,
    max_force: f32,
    reach: f32,
    parting: f32,
    category: u32,
    body: u32,
    bearing: f32,
    stiffness: f32,
    slowing: f32,
});
shader_struct!(WarmStart { nodes: UVec4, weights: Vec4, force: Vec3, link: u32 });

pub struct Buffers {
    pub topology: Topology,
    pub items_an_invocation: u32,
    /// The collider and the first vertex of each shell.
    pub(super) shells: Vec<(usize, u64)>,
    /// The node of each tether.
    pub(super) tethered: Vec<u32>,
    /// Each with its name in WGSL.
    named: Vec<(&'static str, wgpu::Buffer)>,
}

impl Buffers {
    /// The model must have contacts. Those of the `earlier` buffers go on, if they are of as many nodes.
    pub fn new(gpu: &Gpu, model: &Model, earlier: Option<Self>) -> Self {
        let all = model::Topology::plain(model);
        let (topology, boxes) = Topology::new(model, &all);
        let features: Vec<_> =
            all.features.iter().flatten().flatten().map(|&nodes| UVec3::from(nodes).extend(0)).collect();
        let objects = Object::all(&all);
        let turns: Vec<_> = (0..MAX_SWEEPS).flat_map(|turn| [turn; TABLE_STRIDE as usize / 4]).collect();
        let fitting = |count: u64, size: std::num::NonZeroU64| count.min(gpu.max_binding_bytes() / size);
        let pairs = fitting(pair_room(model, &all), Pair::min_size());
        let contacts =
            fitting(pairs / PAIRS_A_CONTACT + (all.ties.len() + 2 * all.tethered.len()) as u64, Contact::min_size());
        let shells = &all.surfaces[all.cloths..];
        let mut named = vec![
            ("turn", gpu.filled("muslin turns", bytemuck::cast_slice(&turns), UNIFORM)),
            ("topology", gpu.filled("muslin topology", &encode(&topology), UNIFORM)),
            ("objects", gpu.filled("muslin objects", &encode(&objects), STORAGE)),
            ("features", gpu.filled("muslin features", &encode(&features), STORAGE)),
            ("nodes", gpu.filled("muslin nodes", &encode(&Node::all(&all)), STORAGE)),
            ("boxes", gpu.buffer("muslin boxes", BOX_BYTES * u64::from(boxes.max(1)), STORAGE)),
            ("impulses", gpu.buffer("muslin impulses", IMPULSE_BYTES * model.colliders().len().max(1) as u64, STORAGE)),
            ("tethers", array_of::<Tether>(gpu, "muslin tethers", all.tethered.len() as u64)),
            ("pairs", array_of::<Pair>(gpu, "muslin pairs", pairs)),
            ("warm_starts", array_of::<WarmStart>(gpu, "muslin warm starts", contacts)),
            ("shell_vertices", gpu.filled("muslin shell vertices", &encode(&ShellVertex::all(model, shells)), STORAGE)),
            (
                "shell_poses",
                array_of::<ShellPose>(gpu, "muslin shell poses", (2 * shells.len() * substeps_a_batch(model)) as u64),
            ),
        ];
        let sizes = [
            ("tallies", TALLIES_BYTES + TALLY_BYTES * (all.body_nodes.end as u64)),
            ("contacts", contacts.max(1) * Contact::min_size().get()),
        ];
        let earlier = earlier.filter(|earlier| sizes.iter().all(|&(name, size)| earlier.get(name).size() == size));
        named.extend(sizes.map(|(name, size)| {
            let fresh = || gpu.buffer(&format!("muslin {name}"), size, STORAGE);
            (name, earlier.as_ref().map_or_else(fresh, |earlier| earlier.get(name).clone()))
        }));
        Self {
            topology,
            items_an_invocation: if gpu.is_software() { SOFTWARE_ITEMS } else { 1 },
            shells: shells.iter().map(|shell| (shell.index, (shell.nodes.start - all.body_nodes.end) as u64)).collect(),
            tethered: all.tethered.clone(),
            named,
        }
    }

    pub fn find(&self, name: &str) -> Option<&wgpu::Buffer> {
        self.named.iter().find(|(own, _)| *own == name).map(|(_, buffer)| buffer)
    }

    pub fn get(&self, name: &str) -> &wgpu::Buffer {
        self.find(name).expect("the name is that of a binding")
    }

    pub fn max_contacts(&self) -> u32 {
        (self.get("contacts").size() / Contact::min_size()) as u32
    }

    pub fn bytes(&self) -> u64 {
        self.named.iter().map(|(_, buffer)| buffer.size()).sum()
    }
}

/// Of the buffers that cannot be made smaller.
pub fn largest_bytes(model: &Model) -> u64 {
    let cloths = model.cloths().iter().filter(|cloth| cloth.has_contacts);
    let cloths = cloths.map(|cloth| [cloth.vertices().len(), cloth.triangle_count()]);
    let shells = model.shells().iter().flatten().map(|shell| [shell.vertices.len(), shell.faces.len()]);
    let [nodes, faces] = cloths.chain(shells).fold([0; 2], |sums, own| [sums[0] + own[0] + 16, sums[1] + own[1]]);
    (nodes as u64 * Node::min_size().get()).max((nodes + 4 * faces) as u64 * size_of::<UVec4>() as u64)
}

/// Thick cloth touches more of its surroundings.
fn pair_room(model: &Model, all: &model::Topology) -> u64 {
    let thickest = all.surfaces[..all.cloths].iter().map(|cloth| cloth.thickness / cloth.spacing).fold(0.0, f64::max);
    let each = (PAIRS_A_PARTICLE * (1.0 + thickest).powi(2)).min(MAX_AUTOMATIC_PAIRS) as u64;
    let (particles, shell_features) = (all.vertices.len() as u64, all.features[1].iter().map(Vec::len).sum::<usize>());
    let spare = (SPARE_PAIRS_A_PARTICLE * all.colliding[0] as u64).clamp(SPARE_PAIRS[0], SPARE_PAIRS[1]);
    let automatic = particles * each + PAIRS_A_SHELL_FEATURE * shell_features as u64 + spare;
    model.scene().solver.max_pairs.map_or(automatic, |each| particles * u64::from(each))
}

impl Topology {
    /// With the count of its boxes.
    fn new(model: &Model, all: &model::Topology) -> (Self, u32) {
        let (mut features, mut boxes) = (0, 0);
        let sets = std::array::from_fn(|index| {
            let count = all.features[index / 3][index % 3].len() as u32;
            let set = UVec4::new(features, count, boxes, all.colliding.get(index).map_or(0, |&count| count as u32));
            let levels =
                std::iter::successors(Some(count.div_ceil(4)), |&below| (below > 1).then(|| below.div_ceil(4)));
            (features, boxes) = (features + count, boxes + levels.sum::<u32>());
            set
        });
        let topology = Self {
            sets,
            cloth_nodes: all.body_nodes.start as u32,
            first_shell_node: all.body_nodes.end as u32,
            nodes: all.owners.len() as u32,
            features,
            origin_cloth: all.surfaces[0].index as u32,
            cloths: all.cloths as u32,
            sweeps: model.sweeps(),
            has_ties: (!all.ties.is_empty()).into(),
            tethers: all.tethered.len() as u32,
        };
        (topology, boxes)
    }
}

impl Object {
    fn all(all: &model::Topology) -> Vec<Self> {
        let mut by_world = std::collections::BTreeMap::<u32, [UVec2; 6]>::new();
        for (set, features) in all.features.as_flattened().iter().enumerate() {
            for (index, nodes) in (0..).zip(features) {
                let range = &mut by_world.entry(all.surface(nodes[0]).groups.world).or_default()[set];
                *range = UVec2::new(if range.y == 0 { index } else { range.x }, index + 1);
            }
        }
        let features = |index: usize| by_world.get(&all.surfaces[index].groups.world).copied().unwrap_or_default();
        (0..all.surfaces.len()).map(|index| Self::new(all, index, features(index))).collect()
    }

    fn new(all: &model::Topology, index: usize, features: [UVec2; 6]) -> Self {
        let (own, [tube, reach]) = (&all.surfaces[index], all.tube_and_reach(index));
        Self {
            first_node: own.nodes.start as u32,
            body: own.body.map_or(0, |body| body as u32 + 1),
            friction: own.friction as f32,
            firmness: own.firmness as f32,
            margin: own.margin as f32,
            thickness: own.thickness as f32,
            spacing: own.spacing as f32,
            grain: own.grain as f32,
            strength: own.strength as f32,
            mass: own.mass as f32,
            radius: own.radius as f32,
            restitution: own.restitution as f32,
            cone: own.cone as f32,
            groups: own.groups.bits(),
            world: own.groups.world,
            features,
            tube: tube as f32,
            reach: reach as f32,
        }
    }
}

impl Node {
    fn all(all: &model::Topology) -> Vec<Self> {
        let node = |(index, &owner): (usize, &u32)| Self {
            owner,
            inverse_mass: all.inverse_masses.get(index).map_or(0.0, |&inverse| inverse as f32),
            vertex: all.vertices.get(index).copied().unwrap_or_default(),
            rest: all.rest[index].extend(0.0),
            cloth: all.surfaces.get(owner as usize).map_or(0, |surface| surface.index as u32),
            ..Self::default()
        };
        let mut nodes: Vec<_> = all.owners.iter().enumerate().map(node).collect();
        all.ties.iter().for_each(|&[node, surface]| nodes[node as usize].tie = surface);
        nodes
    }
}
