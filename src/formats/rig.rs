//! The joints and the morph targets that move a mesh and an animation of them, as glTF defines those, or else a point cache.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DQuat, DVec3, DVec4, Vec3};

use super::checks::check_count;
use crate::limits::MAX_JOINTS;

/// A smaller scale counts as zero.
const MIN_SCALE: f64 = 1e-9;
/// A bone is hidden at rest if its animation scales it up by more than this.
const HIDING_RATIO: f64 = 1e3;
/// Past this ratio, `f32` cannot hold the shape of what the bone hides.
const COLLAPSING_RATIO: f64 = 1e5;

/// Joints whose axes differ by less than this share are in the same pose.
const SAME_POSE_SHARE: f64 = 0.01;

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
    /// Of the animation. Without any, the bones stay at rest.
    pub curves: Vec<Curve>,
    pub morphs: Vec<Morph>,
    /// In place of an animation.
    pub cache: Option<PointCache>,
}

/// A morph target whose weight is animated.
#[derive(Debug)]
pub struct Morph {
    /// The place of its weight among the curves, and the weight that the mesh has already.
    pub curve: usize,
    pub rest_weight: f64,
    /// For a run of vertices from the `first`: each offset at a weight of one, and what takes it to the mesh's axes.
    pub first: usize,
    pub offsets: Arc<[Vec3]>,
    pub axes: DMat3,
}

/// The position of every vertex at even times.
#[derive(Debug)]
pub struct PointCache {
    /// There is at least one.
    pub samples: Vec<Vec<Vec3>>,
    /// In 1/s.
    pub rate: f64,
}

#[derive(Debug)]
pub struct Joint {
    pub name: String,
    pub bone: usize,
    pub inverse_bind: DAffine3,
}

#[derive(Clone, Debug)]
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
    /// Of the morph target with this number.
    Weight(usize),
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

    /// The transform of the vertex, given that of each joint.
    pub(super) fn blend(self, joints: &[DAffine3]) -> DAffine3 {
        // In f32 the weights miss one by enough to move a vertex that is far from the origin.
        let sum: f64 = self.weights.into_iter().map(f64::from).sum();
        self.parts().fold(DAffine3::ZERO, |blend, (joint, weight)| {
            let share = f64::from(weight) / sum;
            DAffine3 {
                matrix3: blend.matrix3 + joints[joint].matrix3 * share,
                translation: blend.translation + joints[joint].translation * share,
            }
        })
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

    /// With a scale of one in place of zero, by which files hide a part.
    fn invertible(self) -> Self {
        let restored = |matrix: DAffine3| match matrix.matrix3.determinant().abs() < MIN_SCALE.powi(3) {
            true => DAffine3 { matrix3: DMat3::IDENTITY, ..matrix },
            false => matrix,
        };
        let scale = self.scale.map(|scale| if scale.abs() < MIN_SCALE { 1.0 } else { scale });
        Self { matrix: self.matrix.map(restored), scale, ..self }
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

pub(super) fn rotation(value: DVec4) -> DQuat {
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
        let joint = |index: usize| Joint { name: index.to_string(), bone: index, inverse_bind: DAffine3::IDENTITY };
        Ok(Self {
            influences: influences.iter().enumerate().map(checked).collect::<Result<_, _>>()?,
            joints: (0..count).map(joint).collect(),
            ..Self::default()
        })
    }

    /// When the animation starts and ends, in s.
    pub fn extent(&self) -> Option<[f64; 2]> {
        let ends = self.curves.iter().map(|curve| [curve.times[0], curve.times[curve.times.len() - 1]]);
        let ends = ends.chain(self.cache.iter().map(|cache| [0.0, (cache.samples.len() - 1) as f64 / cache.rate]));
        ends.reduce(|[start, end], [first, last]| [start.min(first), end.max(last)])
    }

    /// For each joint, from the bind pose to the pose at `time` (s).
    pub fn joint_matrices(&self, time: f64) -> Vec<DAffine3> {
        let mut postures = self.rest_postures();
        for curve in &self.curves {
            let (posture, value) = (&mut postures[curve.bone], curve.value(time));
            match curve.property {
                Property::Translation => posture.translation = value.truncate(),
                Property::Rotation => posture.rotation = rotation(value),
                Property::Scale => posture.scale = value.truncate(),
                Property::Weight(_) => {}
            }
        }
        self.in_postures(postures)
    }

    /// Every vertex at `time` (s), if more than joints move them. They are `bound` in the bind pose.
    pub fn deformed(&self, bound: &[DVec3], time: f64) -> Option<Vec<Vec3>> {
        if let Some(PointCache { samples, rate }) = &self.cache {
            let [from, to] =
                [0, 1].map(|next| &samples[((time * rate) as usize).saturating_add(next).min(samples.len() - 1)]);
            return Some(from.iter().zip(to).map(|(from, &to)| from.lerp(to, (time * rate).fract() as f32)).collect());
        }
        let mut morphed = (!self.morphs.is_empty()).then(|| bound.to_vec())?;
        for Morph { curve, rest_weight, first, offsets, axes } in &self.morphs {
            let weighted = *axes * (self.curves[*curve].value(time).x - rest_weight);
            let moved = morphed[*first..].iter_mut().zip(offsets.iter()).filter(|_| weighted != DMat3::ZERO);
            moved.for_each(|(position, offset)| *position += weighted * offset.as_dvec3());
        }
        let joints = self.joint_matrices(time);
        Some(
            morphed
                .iter()
                .zip(&self.influences)
                .map(|(&at, influence)| influence.blend(&joints).transform_point3(at).as_vec3())
                .collect(),
        )
    }

    /// The matrix that places the whole bind pose. A file that is saved in that pose gives it to every joint, as its change of
    /// units and axes. Any other is taken as its vertices are.
    pub fn bind_placement(&self) -> DAffine3 {
        let joints = self.in_postures(self.rest_postures());
        let mut used = self.influences.iter().flat_map(|influence| influence.parts()).map(|(joint, _)| joints[joint]);
        let first = used.next().unwrap_or_default();
        let tolerance = SAME_POSE_SHARE * first.matrix3.x_axis.length();
        if used.all(|joint| joint.matrix3.abs_diff_eq(first.matrix3, tolerance)) { first } else { DAffine3::IDENTITY }
    }

    /// For each joint: the nearest one above it, and the point that it turns about in the bind pose.
    pub fn hierarchy(&self) -> Vec<(Option<usize>, DVec3)> {
        let mut joint_of = vec![None; self.bones.len()];
        (0..self.joints.len())
            .for_each(|joint| joint_of.get_mut(self.joints[joint].bone).into_iter().for_each(|own| *own = Some(joint)));
        let parent = |&bone: &usize| self.bones.get(bone)?.parent;
        let of_joint = |joint: &Joint| {
            let pivot = Some(joint.inverse_bind.inverse().translation).filter(|pivot| pivot.is_finite());
            (
                std::iter::successors(parent(&joint.bone), parent).find_map(|bone| joint_of[bone]),
                pivot.unwrap_or_default(),
            )
        };
        self.joints.iter().map(of_joint).collect()
    }

    /// The transform of each bone in the pose to which meshes without a skin are bound. Each has an inverse.
    pub(super) fn bind_transforms(&self) -> Vec<DAffine3> {
        place_bones(&self.bones, self.grown_postures(COLLAPSING_RATIO).into_iter().map(Posture::invertible))
    }

    /// Where the vertices of the bind pose are when the bones are at rest.
    ///
    /// A part that may grow later has its full size, and one that the animation mirrors is mirrored.
    pub fn rest_positions(&self, bound: &[DVec3]) -> Vec<DVec3> {
        let mut postures = self.grown_postures(HIDING_RATIO);
        for (bone, largest) in self.largest_scales() {
            postures[bone].scale = postures[bone].scale.copysign(largest);
        }
        // Without an animation, a program may scale any bone up.
        if self.curves.is_empty() {
            postures = postures.into_iter().map(Posture::invertible).collect();
        }
        let joints = self.in_postures(postures);
        bound
            .iter()
            .zip(&self.influences)
            .map(|(&at, influence)| influence.blend(&joints).transform_point3(at))
            .collect()
    }

    fn rest_postures(&self) -> Vec<Posture> {
        self.bones.iter().map(|bone| bone.rest).collect()
    }

    /// At rest, but with the animation's largest scale where that is more than `ratio` times larger.
    fn grown_postures(&self, ratio: f64) -> Vec<Posture> {
        let mut postures = self.rest_postures();
        for (bone, largest) in self.largest_scales() {
            let scale = &mut postures[bone].scale;
            *scale = DVec3::select(largest.abs().cmpgt(ratio * scale.abs()), largest, *scale);
        }
        postures
    }

    /// Each bone that the animation scales, with the scale farthest from zero on each axis.
    fn largest_scales(&self) -> impl Iterator<Item = (usize, DVec3)> {
        let larger = |a: DVec3, b: DVec3| DVec3::select(b.abs().cmpgt(a.abs()), b, a);
        self.curves.iter().filter(|curve| curve.property == Property::Scale).map(move |curve| {
            (curve.bone, curve.times.iter().map(|&time| curve.value(time).truncate()).fold(DVec3::ZERO, larger))
        })
    }

    /// The matrix of each joint, given the posture of each bone.
    fn in_postures(&self, postures: impl IntoIterator<Item = Posture>) -> Vec<DAffine3> {
        let placed = place_bones(&self.bones, postures);
        let matrix =
            |joint: &Joint| placed.get(joint.bone).map_or(DAffine3::IDENTITY, |&bone| bone * joint.inverse_bind);
        self.joints.iter().map(matrix).collect()
    }
}

/// The transform of each bone together with those above it.
pub(super) fn place_bones(bones: &[Bone], postures: impl IntoIterator<Item = Posture>) -> Vec<DAffine3> {
    let mut placed: Vec<DAffine3> = Vec::with_capacity(bones.len());
    for (bone, posture) in bones.iter().zip(postures) {
        placed.push(bone.parent.map_or(DAffine3::IDENTITY, |parent| placed[parent]) * posture.transform());
    }
    placed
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
