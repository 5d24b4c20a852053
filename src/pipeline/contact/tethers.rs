//! Contacts that keep a vertex near its place: with the inside of a sphere around that, and with the plane of its backstop.

use glam::{DVec3, DVec4};

use super::narrow_phase::{MAX_RECOVERY_SHARE, MAX_SLACK_SHARE, SQUEEZED_RECOVERY_RATE};
use super::nodes::Nodes;
use super::pair::Class;
use super::solver::Record;
use crate::math::{Real, Scalar};
use crate::model::Topology;
use crate::pipeline::Span;

/// In m/s. A vertex that is far from its place, as when a pin starts late, is drawn back no faster.
pub const MAX_RETURN_SPEED: f64 = 2.0;

/// For a round of `seconds` that starts with `span`, in the order of their classes.
pub fn records<R: Real>(
    span: &Span,
    (topology, nodes): (&Topology, &Nodes<R>),
    paths: &[[DVec3; 3]],
    seconds: f64,
) -> Vec<Record<R>> {
    let (frame_seconds, rate) = (span.model.frame_seconds(), SQUEEZED_RECOVERY_RATE.min(MAX_RECOVERY_SHARE / seconds));
    let mut records = Vec::new();
    for ((tether, &node), &[from, to, outward]) in
        span.model.attachments().tethers.iter().zip(&topology.tethered).zip(paths)
    {
        let (surface, carried) = (topology.surface(node), (to - from) / frame_seconds);
        let offset = nodes.position(node) - (from - nodes.origin) - carried * span.elapsed(span.substeps.start);
        let travel = (nodes.velocity(node) - carried) * seconds;
        let planes = [
            (Class::Tether, -(offset + travel).normalize_or(DVec3::NEG_Y), tether.max_distance, tether.stiffness),
            (Class::Backstop, outward, tether.backstop, f64::INFINITY),
        ];
        for (class, normal, distance, stiffness) in planes {
            let gap = distance + offset.dot(normal);
            let slack = MAX_SLACK_SHARE * surface.spacing + travel.length();
            let share = (2.0 - 2.0 * (gap + travel.dot(normal).min(0.0)) / slack).clamp(0.0, 1.0);
            let [bearing, stiffness] = if stiffness.is_finite() { [0.0, stiffness] } else { [surface.strength, 0.0] };
            let [carried, plane, law, spring] = [
                carried.extend(share),
                normal.extend(gap),
                DVec4::Z * (-gap * rate).clamp(0.0, MAX_RETURN_SPEED),
                DVec4::new(bearing, stiffness, surface.strength, 0.0),
            ]
            .map(R::Scalar::narrow);
            records.extend((share > 0.0).then(|| Record {
                carried,
                plane,
                law,
                spring,
                ..Record::new(class, [node; 4], DVec4::X, DVec3::ZERO)
            }));
        }
    }
    records.sort_by_key(|record| record.class);
    records
}
