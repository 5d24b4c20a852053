//! Contacts that pull the two sides of a seam together. Cloth is always sewn on the host, so they have no twin in WGSL.

use glam::DVec4;

use super::nodes::Nodes;
use super::pair::Class;
use super::solver::Record;
use crate::math::{Real, Scalar};
use crate::model::{ClothModel, Topology};
use crate::pipeline::Span;

/// In s. All seams are due to close after this, so that the panels move as wholes.
pub const CLOSING_SECONDS: f64 = 0.6;
/// One that is late closes its gap in this time (s), but no faster than this (m/s).
const LATE_SECONDS: f64 = 0.02;
const MAX_SPEED: f64 = 0.8;
/// Until they are due, a metre of seam pulls at most this (m²/s²) times the cloth's density, which is enough to draw a panel
/// along. More would whip the cloth round the body.
const FIRST_PULL: f64 = 6.0;
/// By this time (s) that has grown so many times to close a tight fit, but only up to this share of the cloth's strength.
pub const FULL_PULL_SECONDS: f64 = 1.8;
const GROWTH: f64 = 100.0;
const MAX_STRENGTH_SHARE: f64 = 0.5;

/// The most that a stitch pulls at `time` (s), in N.
pub fn pull(cloth: &ClothModel, time: f64) -> f64 {
    let lateness = ((time - CLOSING_SECONDS) / (FULL_PULL_SECONDS - CLOSING_SECONDS)).clamp(0.0, 1.0);
    (FIRST_PULL * cloth.density * cloth.spacing() * GROWTH.powf(lateness)).min(MAX_STRENGTH_SHARE * cloth.strength())
}

/// For the round that starts with `span`.
pub fn records<R: Real>(span: &Span, topology: &Topology, nodes: &Nodes<R>) -> impl Iterator<Item = Record<R>> {
    let time = span.frame_start + span.elapsed(span.substeps.start);
    let is_slack = span.model.scene().cloths.iter().any(|cloth| cloth.fitting.is_slack);
    topology.stitches.iter().filter(move |_| !is_slack).map(move |&[node, target]| {
        let gap = nodes.position(target) - nodes.position(node);
        let velocity = (gap / (CLOSING_SECONDS - time).max(LATE_SECONDS)).clamp_length_max(MAX_SPEED);
        let record = Record::new(Class::Stitch, [node, target, target, target], DVec4::X - DVec4::Y, velocity);
        Record {
            spring: R::Scalar::narrow(
                (DVec4::X + DVec4::Z) * pull(&span.model.cloths()[topology.surface(node).index], time),
            ),
            ..record
        }
    })
}
