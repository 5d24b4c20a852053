//! A mesh collider that joints deform, or morph targets, a point cache or a program.
//!
//! It is posed at both ends of a frame, and each vertex moves evenly between the two.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use glam::{DAffine3, DVec3, Mat4, Vec3, Vec4};

use super::Shell;
use super::shell::vertex_normals;
use crate::formats::{Influence, Repaired, Rig};
use crate::geometry::bvh::{bounds, bounds_f64};
use crate::geometry::{Tree, closed_parts};
use crate::limits::MAX_COORDINATE;

/// An animation's speed is sampled this often (1/s), up to so many times.
const SAMPLE_RATE: f64 = 60.0;
const MAX_SAMPLES: f64 = 1000.0;

/// In m, in the collider's own axes.
#[derive(Debug)]
pub struct Skin {
    rig: Rig,
    /// From the mesh's units and axes.
    conversion: DAffine3,
    /// In its bind pose.
    pub(super) shell: Arc<Shell>,
    /// For each of its vertices: its joints, and the vertex of the mesh that it is.
    influences: Vec<Influence>,
    sources: Vec<u32>,
    /// Every vertex of the mesh in its own units and axes, if morph targets move them.
    bound: Vec<DVec3>,
    /// For each joint, the box around the vertices that it moves, if there are any.
    boxes: Vec<Option<[Vec3; 2]>>,
    /// Of the animation, in m/s.
    pub peak_speed: f64,
    /// How far the skin jumps when the animation starts over.
    pub seam: f64,
}

/// A skin at one time.
#[derive(Debug)]
pub struct Pose {
    /// From the bind pose, in m.
    pub joints: Vec<DAffine3>,
    /// Each vertex of the shell in m, if more than joints have set them. The joints then move only pins.
    pub given: Option<Vec<Vec3>>,
    /// The half extents of a box about the collider's position that holds it.
    pub reach: DVec3,
    /// Both are made when they are first needed.
    vertices: OnceLock<Vec<[Vec4; 2]>>,
    tree: OnceLock<Tree>,
}

impl Skin {
    /// With the tree of its bind pose.
    pub(super) fn new(repaired: &Repaired, rig: Rig, conversion: DAffine3) -> Result<(Self, Tree), String> {
        let Repaired { mesh, welded_to, .. } = repaired;
        let welded: Vec<_> = mesh.triangles.iter().map(|face| face.map(|vertex| welded_to[vertex as usize])).collect();
        // Vertices that coincide part again if other joints move them.
        let (mut known, mut vertices, mut influences, mut sources) =
            (HashMap::new(), Vec::new(), Vec::new(), Vec::new());
        let mut vertex = |source: u32| {
            let influence = rig.influences[source as usize];
            let key = (welded_to[source as usize], influence.joints, influence.weights.map(f32::to_bits));
            *known.entry(key).or_insert_with(|| {
                vertices.push(mesh.positions[source as usize].as_vec3());
                influences.push(influence);
                sources.push(source);
                vertices.len() as u32 - 1
            })
        };
        let outward = |(&[a, b, c], closed): (&[u32; 3], Option<bool>)| {
            (if closed == Some(true) { [a, c, b] } else { [a, b, c] }.map(&mut vertex), closed.is_some())
        };
        let mut faces: Vec<_> =
            mesh.triangles.iter().zip(closed_parts(&mesh.positions, &welded)).map(outward).collect();
        let tree = Tree::sorting(&mut faces, |(face, _)| face.map(|vertex| vertices[vertex as usize]));
        let mut boxes = vec![None; rig.joints.len()];
        for (&vertex, influence) in vertices.iter().zip(&influences) {
            for (joint, _) in influence.parts() {
                boxes[joint] = Some(bounds(boxes[joint].into_iter().flatten().chain([vertex])));
            }
        }
        let shell = Arc::new(Shell::skin(vertices, &faces, &tree));
        let back = conversion.inverse();
        let bound = mesh
            .positions
            .iter()
            .filter(|_| !rig.morphs.is_empty())
            .map(|&position| back.transform_point3(position))
            .collect();
        let mut skin = Self { rig, conversion, shell, influences, sources, bound, boxes, peak_speed: 0.0, seam: 0.0 };
        skin.sample_animation()?;
        Ok((skin, tree))
    }

    fn sample_animation(&mut self) -> Result<(), String> {
        let Some([start, end]) = self.rig.extent() else { return Ok(()) };
        let count = ((end - start) * SAMPLE_RATE).ceil().clamp(1.0, MAX_SAMPLES);
        let (seconds, first) = ((end - start) / count, self.pose_at(0.0, false));
        let mut last = first.clone();
        for sample in 0..=count as u32 {
            let pose = self.pose_at(f64::from(sample) * seconds, false);
            if !pose.is_in_range() {
                return Err(format!("its animation takes it past {MAX_COORDINATE:e} m; check the joints and `scale`"));
            }
            self.peak_speed = self.peak_speed.max(self.largest_move(&last, &pose) / seconds.max(1e-3));
            last = pose;
        }
        self.seam = self.largest_move(&first, &last);
        Ok(())
    }

    pub fn joint_names(&self) -> impl Iterator<Item = &str> {
        self.rig.joints.iter().map(|joint| joint.name.as_str())
    }

    /// Whether `pose` has its number of joints.
    pub fn takes(&self, pose: &Pose) -> bool {
        pose.joints.len() == self.rig.joints.len()
    }

    /// After `time` (s) of the animation.
    pub fn pose_at(&self, time: f64, is_looping: bool) -> Arc<Pose> {
        let [start, end] = self.rig.extent().unwrap_or_default();
        let time = if is_looping && end > start { time % (end - start) } else { time };
        let pose = self.pose(&self.rig.joint_matrices(start + time));
        self.rig.deformed(&self.bound, start + time).map_or(pose.clone(), |positions| self.deformed(&pose, &positions))
    }

    /// The pose that garments are modelled around.
    pub fn bind_pose(&self) -> Arc<Pose> {
        self.pose(&vec![self.rig.bind_placement(); self.rig.joints.len()])
    }

    /// For each joint: the nearest one above it, and the point (m) that it turns about, among the shell's vertices.
    pub fn hierarchy(&self) -> Vec<(Option<usize>, DVec3)> {
        self.rig
            .hierarchy()
            .into_iter()
            .map(|(parent, pivot)| (parent, self.conversion.transform_point3(pivot)))
            .collect()
    }

    /// The joint that moves the most vertices, with those below it.
    pub fn root_joint(&self) -> usize {
        let (hierarchy, mut weights) = (self.rig.hierarchy(), vec![0.0; self.rig.joints.len()]);
        self.influences
            .iter()
            .flat_map(|influence| influence.parts())
            .for_each(|(joint, weight)| weights[joint] += weight);
        let mut sums = vec![(0.0_f32, 0); weights.len()];
        for (joint, &weight) in weights.iter().enumerate() {
            let above = || std::iter::successors(Some(joint), |&own| hierarchy[own].0);
            above().for_each(|own| sums[own].0 += weight);
            sums[joint].1 = above().count();
        }
        // Of a chain that carries the same, the lowest: those above it only mark the floor.
        (0..sums.len())
            .max_by(|&a, &b| sums[a].0.total_cmp(&sums[b].0).then(sums[a].1.cmp(&sums[b].1)))
            .unwrap_or_default()
    }

    /// The mean of its vertices in a `pose`, in m.
    pub fn centre(&self, pose: &Pose) -> DVec3 {
        let vertices = pose.vertices(self);
        vertices.iter().map(|[position, _]| position.truncate().as_dvec3()).sum::<DVec3>() / vertices.len() as f64
    }

    /// A `pose` that is moved as a whole.
    pub fn transformed(&self, pose: &Pose, transform: DAffine3) -> Arc<Pose> {
        let moved = self.pose_in_metres(pose.joints.iter().map(|&joint| transform * joint).collect());
        let given = |given: &Vec<Vec3>| {
            given.iter().map(|vertex| transform.transform_point3(vertex.as_dvec3()).as_vec3()).collect()
        };
        pose.given.as_ref().map_or(moved.clone(), |own| moved.with_vertices(given(own)))
    }

    /// `joints` are in the mesh's own units and axes.
    pub fn pose(&self, joints: &[DAffine3]) -> Arc<Pose> {
        let back = self.conversion.inverse();
        self.pose_in_metres(joints.iter().map(|&joint| self.conversion * joint * back).collect())
    }

    /// Of the [`joints`](Pose::joints) of another, one for each joint.
    pub fn pose_in_metres(&self, joints: Vec<DAffine3>) -> Arc<Pose> {
        let corners = self.box_corners().map(|(joint, corner)| joints[joint].transform_point3(corner).abs());
        Arc::new(Pose {
            reach: corners.fold(DVec3::ZERO, DVec3::max),
            joints,
            given: None,
            vertices: OnceLock::new(),
            tree: OnceLock::new(),
        })
    }

    /// Those of its mesh.
    pub fn vertex_count(&self) -> usize {
        self.rig.influences.len()
    }

    /// With the joints of `pose`, and one of the `positions` for each vertex of the mesh, in its units and axes.
    pub fn deformed(&self, pose: &Pose, positions: &[Vec3]) -> Arc<Pose> {
        let converted =
            |&source: &u32| self.conversion.transform_point3(positions[source as usize].as_dvec3()).as_vec3();
        pose.with_vertices(self.sources.iter().map(converted).collect())
    }

    /// From the [`given`](Pose::given) vertices of another, if there is one for each.
    pub fn restored(&self, pose: &Pose, given: &[Vec3]) -> Option<Arc<Pose>> {
        (given.len() == self.sources.len()).then(|| pose.with_vertices(given.to_vec()))
    }

    /// A bound, in m.
    pub fn largest_move(&self, from: &Pose, to: &Pose) -> f64 {
        if from.given.is_some() || to.given.is_some() {
            let moves = from.vertices(self).iter().zip(to.vertices(self)).map(|(from, to)| from[0].distance(to[0]));
            return moves.fold(0.0, f32::max).into();
        }
        let moved = |(joint, corner): (usize, DVec3)| {
            from.joints[joint].transform_point3(corner).distance(to.joints[joint].transform_point3(corner))
        };
        self.box_corners().map(moved).fold(0.0, f64::max)
    }

    /// Of a box that holds it on the way between two `poses`.
    pub fn corners(&self, poses: [&Pose; 2]) -> [DVec3; 2] {
        if poses.iter().any(|pose| pose.given.is_some()) {
            return bounds_f64(
                poses.iter().flat_map(|pose| pose.vertices(self)).map(|[position, _]| position.truncate().as_dvec3()),
            );
        }
        bounds_f64(
            self.box_corners()
                .flat_map(|(joint, corner)| poses.map(|pose| pose.joints[joint].transform_point3(corner))),
        )
    }

    fn box_corners(&self) -> impl Iterator<Item = (usize, DVec3)> {
        let boxes = self.boxes.iter().enumerate().filter_map(|(joint, &ends)| Some((joint, ends?)));
        boxes.flat_map(|(joint, ends)| {
            (0..8).map(move |bits: usize| {
                (joint, Vec3::new(ends[bits & 1].x, ends[bits >> 1 & 1].y, ends[bits >> 2].z).as_dvec3())
            })
        })
    }
}

impl Pose {
    /// By collider, of those `poses` whose joints do not tell their vertices.
    pub(crate) fn given_vertices(poses: &[Option<Arc<Self>>]) -> std::collections::BTreeMap<usize, Vec<Vec3>> {
        poses.iter().enumerate().filter_map(|(index, pose)| Some((index, pose.as_ref()?.given.clone()?))).collect()
    }

    /// A `share` of the way between two poses, in the same straight lines as the vertices.
    pub fn joint_between(from: &Self, to: &Self, joint: usize, share: f64) -> DAffine3 {
        let (from, to) = (from.joints[joint], to.joints[joint]);
        DAffine3 {
            matrix3: from.matrix3 + (to.matrix3 - from.matrix3) * share,
            translation: from.translation.lerp(to.translation, share),
        }
    }

    fn with_vertices(&self, given: Vec<Vec3>) -> Arc<Self> {
        let reach = given.iter().fold(Vec3::ZERO, |reach, vertex| reach.max(vertex.abs())).as_dvec3();
        Arc::new(Self {
            joints: self.joints.clone(),
            given: Some(given),
            reach,
            vertices: OnceLock::new(),
            tree: OnceLock::new(),
        })
    }

    /// All joints likewise.
    pub fn between(skin: &Skin, [from, to]: &[Arc<Self>; 2], share: f64) -> Arc<Self> {
        if share == 0.0 {
            return from.clone();
        }
        let joints = (0..from.joints.len()).map(|joint| Self::joint_between(from, to, joint, share)).collect();
        let given = (from.given.is_some() || to.given.is_some()).then(|| {
            let ends = from.vertices(skin).iter().zip(to.vertices(skin));
            ends.map(|(from, to)| from[0].lerp(to[0], share as f32).truncate()).collect()
        });
        Arc::new(Self {
            joints,
            given,
            reach: from.reach.max(to.reach),
            vertices: OnceLock::new(),
            tree: OnceLock::new(),
        })
    }

    pub fn is_in_range(&self) -> bool {
        self.joints.iter().all(DAffine3::is_finite) && self.reach.max_element() <= MAX_COORDINATE
    }

    /// For each vertex of the skin's shell: its position, and its [normal](Shell::normals).
    pub fn vertices(&self, skin: &Skin) -> &[[Vec4; 2]] {
        self.vertices.get_or_init(|| {
            if let Some(given) = &self.given {
                let normals = vertex_normals(given, skin.shell.faces.iter().copied());
                let posed = |((vertex, normal), bound): ((&Vec3, Vec3), &Vec4)| {
                    [vertex.extend(1.0), if *bound == Vec4::ZERO { Vec4::ZERO } else { normal.extend(bound.w) }]
                };
                return given.iter().zip(normals).zip(&skin.shell.normals).map(posed).collect();
            }
            let joints: Vec<_> = self.joints.iter().map(|joint| Mat4::from(joint.as_affine3a())).collect();
            let posed = |((vertex, normal), influence): ((&Vec3, &Vec4), &Influence)| {
                let blend: Mat4 = influence.parts().map(|(joint, weight)| joints[joint] * weight).sum();
                // Outwards stays outwards in a mirror, and the depth follows a scale.
                let outward = blend * normal.with_w(0.0);
                [blend * vertex.extend(1.0), outward.normalize_or_zero().with_w(normal.w * outward.length())]
            };
            skin.shell.vertices.iter().zip(&skin.shell.normals).zip(&skin.influences).map(posed).collect()
        })
    }

    pub fn tree(&self, skin: &Skin) -> &Tree {
        let facet = |face: &[u32; 3]| face.map(|vertex| self.vertices(skin)[vertex as usize][0].truncate());
        self.tree.get_or_init(|| Tree::new(skin.shell.faces.iter().map(facet).collect()))
    }
}

/// Poses are equal when what was set of them is.
impl PartialEq for Pose {
    fn eq(&self, other: &Self) -> bool {
        self.joints == other.joints && self.given == other.given
    }
}
