//! The joints that move a mesh, and an animation of them, as glTF defines both.

use glam::{DAffine3, DQuat, DVec3, DVec4};

use super::MAX_JOINTS;
use super::refusals::check_count;

/// The joints that move one vertex.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Influence {
    pub joints: [u16; 4],
    pub weights: [f32; 4],
}

/// In the mesh's own units and axes.
#[derive(Debug, Default)]
pub struct Rig {
    /// For each vertex.
    pub influences: Vec<Influence>,
    pub joints: Vec<Joint>,
    /// Each after its parent.
    pub bones: Vec<Bone>,
    /// Of the animation. Without any, the mesh stays in its bind pose.
    pub curves: Vec<Curve>,
}

#[derive(Debug)]
pub struct Joint {
    pub name: String,
    pub bone: usize,
    pub inverse_bind: DAffine3,
}

#[derive(Debug)]
pub struct Bone {
    pub parent: Option<usize>,
    pub rest: Posture,
}

/// Relative to the parent.
#[derive(Clone, Copy, Debug)]
pub struct Posture {
    /// In place of the other three. Such a bone cannot be animated.
    pub matrix: Option<DAffine3>,
    pub translation: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Property {
    Translation,
    Rotation,
    Scale,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interpolation {
    Step,
    Linear,
    /// Each time has three values: the slope before, the value and the slope after.
    Cubic,
}

#[derive(Debug)]
pub struct Curve {
    pub bone: usize,
    pub property: Property,
    pub interpolation: Interpolation,
    /// In s. There is at least one, and none is before the last.
    pub times: Vec<f64>,
    pub values: Vec<DVec4>,
}

impl Influence {
    pub fn of(joint: usize) -> Self {
        Self { joints: [joint as u16; 4], weights: [1.0, 0.0, 0.0, 0.0] }
    }

    /// The joints that have any weight.
    pub fn parts(self) -> impl Iterator<Item = (usize, f32)> {
        self.joints.map(usize::from).into_iter().zip(self.weights).filter(|&(_, weight)| weight != 0.0)
    }

    /// With weights that add up to one, and joints among the first `count`.
    pub fn checked(self, count: usize) -> Result<Self, String> {
        let sum: f32 = self.weights.iter().sum();
        if !sum.is_normal() || self.weights.iter().any(|&weight| weight < 0.0) {
            return Err(format!("its weights are {:?}; give it a positive weight, and no negative one", self.weights));
        }
        if let Some((joint, _)) = self.parts().find(|&(joint, _)| joint >= count) {
            return Err(format!("joint {joint} is out of range, as there are {count}; bind the skin again"));
        }
        let joints = std::array::from_fn(|at| if self.weights[at] > 0.0 { self.joints[at] } else { 0 });
        Ok(Self { joints, weights: self.weights.map(|weight| weight / sum) })
    }
}

impl Posture {
    pub fn at(translation: DVec3) -> Self {
        Self { matrix: None, translation, rotation: DQuat::IDENTITY, scale: DVec3::ONE }
    }

    pub fn transform(&self) -> DAffine3 {
        let parts = || DAffine3::from_scale_rotation_translation(self.scale, self.rotation, self.translation);
        self.matrix.unwrap_or_else(parts)
    }
}

impl Curve {
    fn value(&self, time: f64) -> DVec4 {
        let after = self.times.partition_point(|&own| own <= time);
        let (first, second) = (after.saturating_sub(1), after.min(self.times.len() - 1));
        let seconds = self.times[second] - self.times[first];
        let share = if seconds > 0.0 { (time - self.times[first]) / seconds } else { 0.0 };
        match self.interpolation {
            Interpolation::Step => self.values[first],
            Interpolation::Linear if self.property == Property::Rotation => {
                rotation(self.values[first]).slerp(rotation(self.values[second]), share).into()
            }
            Interpolation::Linear => self.values[first].lerp(self.values[second], share),
            Interpolation::Cubic => {
                let (from, to) = (&self.values[3 * first..], &self.values[3 * second..]);
                let [rise, leaving, arriving] = hermite(share);
                from[1] + (to[1] - from[1]) * rise + (from[2] * leaving + to[0] * arriving) * seconds
            }
        }
    }
}

/// What a cubic has of its whole rise, its first slope and its last slope, after a `share` of its length.
pub fn hermite(share: f64) -> [f64; 3] {
    let rest = 1.0 - share;
    [share * share * (3.0 - 2.0 * share), share * rest * rest, -share * share * rest]
}

fn rotation(value: DVec4) -> DQuat {
    value.try_normalize().map_or(DQuat::IDENTITY, DQuat::from_vec4)
}

impl Rig {
    /// Joints without bones to move them, named by their numbers.
    pub fn unanimated(influences: &[Influence], vertices: usize) -> Result<Self, String> {
        if influences.len() != vertices {
            return Err(format!(
                "it has joints for {} of its {vertices} vertices; give some to each",
                influences.len()
            ));
        }
        let count = influences.iter().flat_map(|influence| influence.parts()).map(|(joint, _)| joint + 1).max();
        let count = count.unwrap_or(0);
        check_count(count as u64, MAX_JOINTS, "joints")?;
        let checked = |(vertex, influence): (usize, &Influence)| {
            influence.checked(count).map_err(|problem| format!("vertex {vertex}: {problem}"))
        };
        let joint = |index: usize| Joint { name: index.to_string(), bone: 0, inverse_bind: DAffine3::IDENTITY };
        Ok(Self {
            influences: influences.iter().enumerate().map(checked).collect::<Result<_, _>>()?,
            joints: (0..count).map(joint).collect(),
            ..Self::default()
        })
    }

    /// When the animation starts and ends, in s.
    pub fn extent(&self) -> Option<[f64; 2]> {
        let ends = self.curves.iter().map(|curve| [curve.times[0], curve.times[curve.times.len() - 1]]);
        ends.reduce(|[start, end], [first, last]| [start.min(first), end.max(last)])
    }

    /// For each joint, from the bind pose to the pose at `time` (s).
    pub fn joint_matrices(&self, time: f64) -> Vec<DAffine3> {
        if self.curves.is_empty() {
            return vec![DAffine3::IDENTITY; self.joints.len()];
        }
        let mut postures: Vec<_> = self.bones.iter().map(|bone| bone.rest).collect();
        for curve in &self.curves {
            let (posture, value) = (&mut postures[curve.bone], curve.value(time));
            match curve.property {
                Property::Translation => posture.translation = value.truncate(),
                Property::Rotation => posture.rotation = rotation(value),
                Property::Scale => posture.scale = value.truncate(),
            }
        }
        let mut placed: Vec<DAffine3> = Vec::with_capacity(postures.len());
        for (bone, posture) in self.bones.iter().zip(postures) {
            placed.push(bone.parent.map_or(DAffine3::IDENTITY, |parent| placed[parent]) * posture.transform());
        }
        self.joints.iter().map(|joint| placed[joint.bone] * joint.inverse_bind).collect()
    }
}

/// The index of the animation of that `name` or number.
pub fn find_animation(name: &str, names: &[Option<&str>]) -> Result<usize, String> {
    let by_number = || name.parse().ok().filter(|&index| index < names.len());
    names.iter().position(|&own| own == Some(name)).or_else(by_number).ok_or_else(|| {
        let quoted = |(index, own): (usize, &Option<&str>)| super::text::excerpt(own.unwrap_or(&index.to_string()));
        let known: Vec<_> = names.iter().enumerate().take(20).map(quoted).collect();
        match known.is_empty() {
            true => "it has no animation; export one, or remove `animation`".to_owned(),
            false => format!("it has no animation {}; use one of {}", super::text::excerpt(name), known.join(", ")),
        }
    })
}
