//! What each pin holds its vertices to, and until when.

use std::collections::BTreeMap;

use super::{Cast, ClothModel, pins};
use crate::Result;
use crate::scene::{Pin, Scene, unknown};

/// In s. A release that is meant for the start of a frame is not missed by rounding.
const RELEASE_TOLERANCE: f64 = 1e-9;

/// One pin of the scene.
#[derive(Clone, Debug)]
pub struct Anchor {
    pub vertices: Vec<u32>,
    carrier: Option<Carrier>,
    /// In s.
    release: f64,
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
    pub tethers: Vec<(u32, usize)>,
    /// Ascending: vertices on rigid bodies, each with its place among those. They pull back, so they count as free.
    pub ties: Vec<(u32, usize)>,
}

impl Anchor {
    pub(super) fn all(scene: &Scene, cloths: &[ClothModel], cast: &Cast) -> Result<Vec<Self>> {
        let mut anchors = Vec::new();
        for (index, cloth) in cloths.iter().enumerate() {
            for (number, pin) in scene.cloths[index].pins.iter().enumerate() {
                let refuse = |(key, problem)| scene.invalid(&format!("cloth.{index}.pin.{number}.{key}"), problem);
                anchors.push(Self {
                    vertices: pins::select(scene, cloth, &pin.selector).map_err(refuse)?,
                    carrier: find_carrier(scene, cast, pin).map_err(refuse)?,
                    release: pin.release.unwrap_or(f64::INFINITY),
                });
            }
        }
        Ok(anchors)
    }

    /// In the frame that starts at `time` (s).
    pub(super) fn holds_at(&self, time: f64) -> bool {
        time < self.release - RELEASE_TOLERANCE
    }
}

fn find_carrier(scene: &Scene, cast: &Cast, pin: &Pin) -> std::result::Result<Option<Carrier>, (&'static str, String)> {
    let Some(name) = pin.attach.as_deref() else { return Ok(None) };
    let mut namesakes =
        (0..scene.colliders.len()).filter(|&index| scene.colliders[index].name.as_deref() == Some(name));
    let known: Vec<_> = scene.colliders.iter().filter_map(|collider| collider.name.as_deref()).collect();
    let collider = match (namesakes.next(), namesakes.next()) {
        (Some(index), None) => index,
        (Some(_), Some(_)) => {
            return Err(("attach", format!("several colliders are named `{name}`; rename all but one")));
        }
        _ if known.is_empty() => return Err(("attach", format!("no collider has a name; give one name = \"{name}\""))),
        _ => return Err(("attach", unknown("collider", name, &known))),
    };
    let Some(wanted) = pin.joint.as_deref() else { return Ok(Some(Carrier { collider, joint: None })) };
    let Some(skin) = cast.solids[collider].as_ref().and_then(|solid| solid.skin.as_ref()) else {
        return Err(("joint", format!("{name} has no joints; give it a mesh with an `animation` or `skinned = true`")));
    };
    match skin.joint_names().position(|joint| joint == wanted) {
        None => Err(("joint", unknown("joint", wanted, &skin.joint_names().collect::<Vec<_>>()))),
        joint => Ok(Some(Carrier { collider, joint })),
    }
}

/// Gives the cloths the pins that hold in the frame that starts at `time` (s).
pub(super) fn hold(anchors: &[Anchor], time: f64, cloths: &mut [ClothModel], cast: &Cast) -> Attachments {
    let holding = anchors.iter().filter(|anchor| anchor.holds_at(time));
    let held: BTreeMap<_, _> =
        holding.flat_map(|anchor| anchor.vertices.iter().map(|&vertex| (vertex, anchor.carrier))).collect();
    let mut attachments = Attachments::default();
    let Attachments { carriers, tethers, ties } = &mut attachments;
    for cloth in cloths {
        cloth.pins.clear();
        for (&vertex, &carrier) in held.range(cloth.vertices()) {
            if let Some(body) = carrier.and_then(|carrier| cast.body_of(carrier.collider)) {
                ties.extend((cloth.vertex_mass(vertex) > 0.0).then_some((vertex, body)));
                continue;
            }
            cloth.pins.push(vertex);
            if let Some(carrier) = carrier {
                let known = carriers.iter().rposition(|&other| other == carrier);
                carriers.extend(known.is_none().then_some(carrier));
                tethers.push((vertex, known.unwrap_or(carriers.len() - 1)));
            }
        }
    }
    attachments
}
