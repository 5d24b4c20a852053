//! Which vertices each pin holds, to what, and when.

use std::collections::BTreeMap;

use super::lists::read_list;
use super::tethers::{self, Tether};
use super::{ClothModel, ColliderSet};
use crate::scene::{Edge, Pin, Scene, Selector, unknown};

/// In m. A box drawn through a row of vertices takes it, however a rotation has rounded them.
const BOX_TOLERANCE: f64 = 1e-9;
/// An error comes with its key.
pub(super) fn select(
    scene: &Scene,
    cloth: &ClothModel,
    selector: &Selector,
) -> Result<Vec<u32>, (&'static str, String)> {
    let (key, selected) = match selector {
        Selector::Vertices(list) => ("vertices", listed(cloth, list)),
        Selector::VerticesFile(path) => {
            let path = scene.resolve(path);
            let list = read_list(&path, vertex_number).and_then(|list| match list[..] {
                [] => Err(format!("{} lists no vertex; fill it, or remove the pin", path.display())),
                _ => listed(cloth, &list),
            });
            ("vertices_file", list)
        }
        Selector::Edge(_) if cloth.mesh.is_some() => {
            ("edge", Err("only a grid has edges; use `box`, `vertices` or `vertices_file`".to_owned()))
        }
        Selector::Edge(edge) => ("edge", Ok(along(cloth, *edge))),
        Selector::Box(bounds) => ("box", within(cloth, bounds.min, bounds.max)),
    };
    selected.map_err(|problem| (key, problem))
}

type Selection = Result<Vec<u32>, String>;

fn listed(cloth: &ClothModel, list: &[u32]) -> Selection {
    let count = cloth.vertices().len();
    match list.iter().find(|&&vertex| vertex as usize >= count) {
        Some(vertex) => Err(format!("vertex {vertex} is out of range; use 0 to {}", count - 1)),
        None => Ok(list.iter().map(|vertex| cloth.vertices().start + vertex).collect()),
    }
}

/// NumPy and MATLAB write whole numbers as `2.000e+00`.
fn vertex_number(word: &str) -> Result<u32, &'static str> {
    let number = word.parse().ok().filter(|&number| number == f64::from(number as u32));
    let number: f64 =
        number.ok_or("is not a vertex; write whole numbers from 0, separated by white space or commas")?;
    if let Some((digits, exponent)) = word.split_once(['e', 'E']) {
        let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        if exponent.parse().is_ok_and(|exponent: usize| exponent > decimals) {
            return Err("may be rounded; write all the digits of a vertex");
        }
    }
    Ok(number as u32)
}

fn along(cloth: &ClothModel, edge: Edge) -> Vec<u32> {
    let column = |column| (0..cloth.rows).map(|row| cloth.vertex(column, row)).collect();
    let row = |row| (0..cloth.columns).map(|column| cloth.vertex(column, row)).collect();
    match edge {
        Edge::MinusX => column(0),
        Edge::PlusX => column(cloth.columns - 1),
        Edge::MinusZ => row(0),
        Edge::PlusZ => row(cloth.rows - 1),
    }
}

fn within(cloth: &ClothModel, min: glam::DVec3, max: glam::DVec3) -> Selection {
    let distance = |vertex: u32| {
        let position = cloth.given_position(vertex);
        position.distance(position.clamp(min, max))
    };
    let inside: Vec<_> = cloth.vertices().filter(|&vertex| distance(vertex) <= BOX_TOLERANCE).collect();
    if !inside.is_empty() {
        return Ok(inside);
    }
    let nearest = cloth.vertices().min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
    let position = cloth.given_position(nearest.unwrap_or(cloth.middle_vertex()));
    Err(format!("no vertex lies between {min} and {max}; widen the box: the nearest is at {position:.4}"))
}

/// In s. A start or a release that is meant for the start of a frame is not missed by rounding.
const RELEASE_TOLERANCE: f64 = 1e-9;

/// Whether the frame that starts at `time` comes from `start` on and before `end`, all in s.
pub(super) fn is_in_time([start, end]: [f64; 2], time: f64) -> bool {
    (start - RELEASE_TOLERANCE..end - RELEASE_TOLERANCE).contains(&time)
}

/// One pin of the scene, or one vertex that a collider has grasped.
#[derive(Clone, Debug, PartialEq)]
pub struct Anchor {
    cloth: usize,
    pub vertices: Vec<u32>,
    carrier: Option<Carrier>,
    /// For each vertex, if the scene gives their places.
    tethers: Vec<Tether>,
    /// In s.
    start: f64,
    release: f64,
    pub is_grasp: bool,
}

/// A collider, or one joint of it.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Carrier {
    pub collider: usize,
    pub joint: Option<usize>,
}

/// The vertices that move with something. Where they are on it is measured in the running simulation.
#[derive(Clone, Debug, Default)]
pub struct Attachments {
    pub carriers: Vec<Carrier>,
    /// Ascending: pinned vertices, each with its place among the carriers.
    pub carried_pins: Vec<(u32, usize)>,
    /// Ascending: vertices on rigid bodies, each with its place among those. They pull back, so they count as free.
    pub ties: Vec<(u32, usize)>,
    /// Ascending: pinned vertices that are led to a place on a skin in each frame, and free ones that are kept near a place.
    pub skin_pins: Vec<Tether>,
    pub tethers: Vec<Tether>,
}

impl Anchor {
    pub(super) fn all(scene: &Scene, cloths: &[ClothModel], collider_set: &ColliderSet) -> crate::Result<Vec<Self>> {
        let mut anchors = Vec::new();
        for (index, cloth) in cloths.iter().enumerate() {
            for (number, pin) in scene.cloths[index].pins.iter().enumerate() {
                let refuse = |(key, problem)| scene.invalid(&format!("cloth.{index}.pin.{number}.{key}"), problem);
                let (selected, carrier) = (
                    select(scene, cloth, &pin.selector).map_err(refuse)?,
                    find_carrier(scene, collider_set, pin).map_err(refuse)?,
                );
                anchors.push(Self {
                    cloth: index,
                    vertices: selected.iter().map(|&vertex| cloth.stand_in(vertex)).collect(),
                    carrier,
                    tethers: if pin.has_places() {
                        tethers::find(scene, collider_set, cloth, (pin, carrier), &selected)
                    } else {
                        Vec::new()
                    },
                    start: pin.start,
                    release: pin.release.unwrap_or(f64::INFINITY),
                    is_grasp: false,
                });
            }
        }
        Ok(anchors)
    }

    /// For an island of those `colliders`.
    pub(super) fn renumbered(&self, cloth: usize, vertex: impl Fn(u32) -> u32, colliders: &[usize]) -> Self {
        let renumber = |own: Carrier| Some(Carrier { collider: colliders.binary_search(&own.collider).ok()?, ..own });
        let (vertices, carrier) =
            (self.vertices.iter().map(|&own| vertex(own)).collect(), self.carrier.and_then(renumber));
        let tethers = self.tethers.iter().map(|tether| tether.renumbered(vertex(tether.vertex), carrier)).collect();
        Self { cloth, vertices, carrier, tethers, ..*self }
    }

    /// In the frame that starts at `time` (s).
    pub(super) fn holds_at(&self, time: f64) -> bool {
        is_in_time([self.start, self.release], time)
    }

    /// Its cloth, if it keeps any vertex near a place without pinning it.
    pub(super) fn tethered_cloth(&self) -> Option<usize> {
        self.tethers.iter().any(|tether| !tether.is_rigid()).then_some(self.cloth)
    }
}

impl super::Model {
    /// Whether a pin of the scene holds the vertex now, in any way.
    pub(crate) fn has_pin(&self, vertex: u32) -> bool {
        let mut anchors = self.anchors_of(self.cloth_index(vertex));
        anchors.any(|anchor| !anchor.is_grasp && anchor.holds_at(self.0.time) && anchor.vertices.contains(&vertex))
    }

    /// Whether it has any pin or grasp, at any time.
    pub(crate) fn has_anchors(&self) -> bool {
        !self.0.anchors.is_empty()
    }

    /// Whether any pin is carried by a collider or a skin now.
    pub(crate) fn has_moving_pins(&self) -> bool {
        !(self.attachments().carried_pins.is_empty() && self.attachments().skin_pins.is_empty())
    }

    /// If pins start or end later: the same with no pin, and with each kind of pin alone.
    pub(crate) fn with_each_kind_of_pin(&self) -> Vec<Self> {
        let (anchors, later) = (&self.0.anchors, self.0.time + RELEASE_TOLERANCE..f64::INFINITY);
        if !anchors.iter().any(|anchor| later.contains(&anchor.start) || later.contains(&anchor.release)) {
            return Vec::new();
        }
        let kind = |anchor: &Anchor| {
            let is_tie = anchor.carrier.map(|carrier| self.collider_set().body_of(carrier.collider).is_some());
            (is_tie, anchor.tethers.iter().any(Tether::is_rigid), anchor.tethered_cloth().is_some())
        };
        let kinds: BTreeMap<_, _> = anchors.iter().map(|anchor| (kind(anchor), anchor)).collect();
        let alone = kinds.into_values().map(|anchor| self.anchored(vec![anchor.clone()], anchor.start));
        alone.chain([self.anchored(Vec::new(), 0.0)]).collect()
    }

    /// The same with these `grasps` in place of its own: for each vertex, the collider that holds it.
    pub(crate) fn grasping(self, grasps: &BTreeMap<u32, usize>) -> Self {
        if grasps.is_empty() && !self.0.anchors.iter().any(|anchor| anchor.is_grasp) {
            return self;
        }
        let added = grasps.iter().map(|(&vertex, &collider)| Anchor {
            cloth: self.cloth_index(vertex),
            vertices: vec![vertex],
            carrier: Some(Carrier { collider, joint: None }),
            tethers: Vec::new(),
            start: 0.0,
            release: f64::INFINITY,
            is_grasp: true,
        });
        let mut anchors: Vec<_> =
            added.chain(self.0.anchors.iter().filter(|anchor| !anchor.is_grasp).cloned()).collect();
        // A pin of the scene comes later, and so wins.
        anchors.sort_by_key(|anchor| anchor.cloth);
        self.anchored(anchors, self.0.time)
    }

    pub(super) fn anchors_of(&self, cloth: usize) -> impl Iterator<Item = &Anchor> {
        let anchors = &self.0.anchors[self.0.anchors.partition_point(|anchor| anchor.cloth < cloth)..];
        anchors.iter().take_while(move |anchor| anchor.cloth == cloth)
    }

    /// The wearer of a cloth, and then what its pins are attached to now.
    pub(crate) fn carriers_of(&self, cloth: usize) -> impl Iterator<Item = Carrier> {
        let of_pins =
            self.anchors_of(cloth).filter(|anchor| anchor.holds_at(self.0.time)).filter_map(|anchor| anchor.carrier);
        self.cloths()[cloth].wearer.map(|collider| Carrier { collider, joint: None }).into_iter().chain(of_pins)
    }
}

fn find_carrier(
    scene: &Scene,
    collider_set: &ColliderSet,
    pin: &Pin,
) -> Result<Option<Carrier>, (&'static str, String)> {
    let Some(name) = pin.attach.as_deref() else { return Ok(None) };
    let collider = scene.collider_named(name).map_err(|problem| ("attach", problem))?;
    if pin.has_places() && scene.colliders[collider].mass.is_some() {
        return Err((
            "attach",
            format!("{name} has a mass, and holds cloth only rigidly; remove `skin`, `max_distance` and `weight`"),
        ));
    }
    let Some(wanted) = pin.joint.as_deref() else { return Ok(Some(Carrier { collider, joint: None })) };
    let Some(skin) = collider_set.solids[collider].as_ref().and_then(|solid| solid.skin.as_ref()) else {
        return Err(("joint", format!("{name} has no joints; give it a mesh with an `animation` or `skinned = true`")));
    };
    match skin.joint_names().position(|joint| joint == wanted) {
        None => Err(("joint", unknown("joint", wanted, &skin.joint_names().collect::<Vec<_>>()))),
        joint => Ok(Some(Carrier { collider, joint })),
    }
}

/// Gives the cloths the pins that hold in the frame that starts at `time` (s).
pub(super) fn apply(
    anchors: &[Anchor],
    time: f64,
    cloths: &mut [ClothModel],
    collider_set: &ColliderSet,
) -> Attachments {
    let holding = anchors.iter().filter(|anchor| anchor.holds_at(time));
    let held = holding.flat_map(|anchor| {
        (0..anchor.vertices.len()).map(|at| (anchor.vertices[at], (anchor.carrier, anchor.tethers.get(at))))
    });
    let held: BTreeMap<_, _> = held.collect();
    let mut attachments = Attachments::default();
    let Attachments { carriers, carried_pins, ties, skin_pins, tethers } = &mut attachments;
    for cloth in cloths {
        cloth.pins.clear();
        for (&vertex, &(carrier, tether)) in held.range(cloth.vertices()) {
            if let Some(&tether) = tether {
                if tether.is_rigid() {
                    cloth.pins.push(vertex);
                    skin_pins.push(tether);
                } else if tether.stiffness > 0.0 && cloth.vertex_mass(vertex) > 0.0 {
                    tethers.push(tether);
                }
                continue;
            }
            if let Some(body) = carrier.and_then(|carrier| collider_set.body_of(carrier.collider)) {
                ties.extend((cloth.vertex_mass(vertex) > 0.0).then_some((vertex, body)));
                continue;
            }
            cloth.pins.push(vertex);
            if let Some(carrier) = carrier {
                let known = carriers.iter().rposition(|&other| other == carrier);
                carriers.extend(known.is_none().then_some(carrier));
                carried_pins.push((vertex, known.unwrap_or(carriers.len() - 1)));
            }
        }
    }
    attachments
}
