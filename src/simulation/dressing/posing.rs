//! Takes a skin from its bind pose to another, joint by joint, so that its limbs keep their lengths on the way.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3, Vec3};

use crate::model::{Pose, Skin};

/// Lengths are in m, in the collider's own axes.
pub struct Posing {
    /// Takes the bind pose to where the root of the last pose is. The garments jump along.
    pub jump: DAffine3,
    poses: [Arc<Pose>; 2],
    /// For each joint.
    turns: Vec<Turn>,
    /// For each vertex: how far morph targets or a cache put it from where the joints do, in the last pose.
    offsets: Option<Vec<Vec3>>,
}

/// How a joint moves against the one above it.
struct Turn {
    parent: Option<usize>,
    pivot: DVec3,
    scale: DVec3,
    rotation: DQuat,
    shift: DVec3,
}

impl Turn {
    /// A joint that is scaled to nothing is taken to stay as it is.
    fn new(parent: Option<usize>, pivot: DVec3, motion: DAffine3) -> Self {
        let motion =
            if motion.is_finite() && motion.matrix3.determinant().is_normal() { motion } else { DAffine3::IDENTITY };
        let (scale, rotation, _) = motion.to_scale_rotation_translation();
        Self { parent, pivot, scale, rotation: rotation.normalize(), shift: motion.transform_point3(pivot) - pivot }
    }

    fn after(&self, share: f64) -> DAffine3 {
        let (scale, rotation) = (DVec3::ONE.lerp(self.scale, share), DQuat::IDENTITY.slerp(self.rotation, share));
        DAffine3::from_scale_rotation_translation(scale, rotation, self.pivot + self.shift * share)
            * DAffine3::from_translation(-self.pivot)
    }
}

impl Posing {
    pub fn new(skin: &Skin, last: Arc<Pose>) -> Self {
        let (bind, hierarchy, root) = (skin.bind_pose(), skin.hierarchy(), skin.root_joint());
        let of_root = Turn::new(
            None,
            bind.joints[root].transform_point3(hierarchy[root].1),
            last.joints[root] * bind.joints[root].inverse(),
        );
        let jump = Turn { scale: DVec3::ONE, ..of_root }.after(1.0);
        let first = skin.transformed(&bind, jump);
        let motion = |joint: usize| last.joints[joint] * first.joints[joint].inverse();
        let turn = |(joint, &(parent, pivot)): (usize, &(Option<usize>, DVec3))| {
            Turn::new(
                parent,
                first.joints[joint].transform_point3(pivot),
                parent.map(motion).unwrap_or_default().inverse() * motion(joint),
            )
        };
        let offsets = last.given.as_ref().map(|given| {
            let by_joints = skin.pose_in_metres(last.joints.clone());
            given.iter().zip(by_joints.vertices(skin)).map(|(given, [own, _])| given - own.truncate()).collect()
        });
        Self { jump, turns: hierarchy.iter().enumerate().map(turn).collect(), offsets, poses: [first, last] }
    }

    /// A bound on the way of any vertex.
    pub fn distance(&self, skin: &Skin) -> f64 {
        skin.largest_move(&self.poses[0], &self.poses[1])
    }

    /// After a `share` of the way.
    pub fn pose(&self, skin: &Skin, share: f64) -> Arc<Pose> {
        if share >= 1.0 {
            return self.poses[1].clone();
        }
        let own: Vec<_> = self.turns.iter().map(|turn| turn.after(share)).collect();
        let joint = |(joint, &first): (usize, &DAffine3)| {
            std::iter::successors(Some(joint), |&joint| self.turns[joint].parent)
                .fold(first, |below, joint| own[joint] * below)
        };
        let pose = skin.pose_in_metres(self.poses[0].joints.iter().enumerate().map(joint).collect());
        let moved = |offsets: &Vec<Vec3>| {
            Vec::from_iter(
                pose.vertices(skin)
                    .iter()
                    .zip(offsets)
                    .map(|([own, _], offset)| own.truncate() + offset * share as f32),
            )
        };
        self.offsets.as_ref().and_then(|offsets| skin.restored(&pose, &moved(offsets))).unwrap_or(pose)
    }
}
