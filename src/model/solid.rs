//! The triangles of a mesh collider.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use glam::{DAffine3, DVec3, Vec3, Vec4};

use super::creases::{self, Scale};
use super::{Pose, Shell, Skin, WingedMesh};
use crate::formats::{Repaired, Rig};
use crate::geometry::Tree;

const KEPT_SHELLS: usize = 4;

type Found = ([Scale; 2], Arc<Shell>);

/// In m, in the collider's own axes.
#[derive(Debug)]
pub struct Solid {
    /// Of a skin, in its bind pose.
    pub tree: Tree,
    pub skin: Option<Skin>,
    /// What was done to the mesh.
    pub repairs: Vec<String>,
    /// Of its source, for checkpoints.
    pub digest: u64,
    positions: Vec<Vec3>,
    /// In welded vertices.
    faces: Vec<[u32; 3]>,
    /// The same in the order of the tree.
    sorted_faces: Vec<[u32; 3]>,
    /// Made when a rigid body first needs it.
    winged_mesh: OnceLock<WingedMesh>,
    /// The last that were asked for, since a slider rebuilds the model in every frame, and islands differ in their cloths.
    shell: Mutex<Vec<Found>>,
}

impl Solid {
    /// The mesh must have a triangle.
    pub fn new(Repaired { mesh, welded_to, notes, .. }: Repaired, digest: u64) -> Self {
        let positions: Vec<_> = mesh.positions.iter().map(|position| position.as_vec3()).collect();
        let faces: Vec<_> = mesh.triangles.iter().map(|face| face.map(|vertex| welded_to[vertex as usize])).collect();
        let (mut sorted_faces, winged_mesh, shell) = (faces.clone(), OnceLock::new(), Mutex::default());
        let tree = Tree::sorting(&mut sorted_faces, |face| face.map(|vertex| positions[vertex as usize]));
        Self { tree, skin: None, repairs: notes, digest, positions, faces, sorted_faces, winged_mesh, shell }
    }

    /// `conversion` has been applied to the mesh, and not to the rig.
    pub fn skinned(repaired: Repaired, rig: Rig, conversion: DAffine3, digest: u64) -> Result<Self, String> {
        let (skin, tree) = Skin::new(&repaired, rig, conversion)?;
        let (positions, faces, sorted_faces, winged_mesh, shell) = Default::default();
        Ok(Self {
            tree,
            skin: Some(skin),
            repairs: repaired.notes,
            digest,
            positions,
            faces,
            sorted_faces,
            winged_mesh,
            shell,
        })
    }

    /// Of a skin, in its bind pose. Its closed parts have one side, so that a body that a limb swallows comes out.
    pub fn winged_mesh(&self) -> &WingedMesh {
        self.winged_mesh.get_or_init(|| match self.skin.as_ref().map(|skin| &skin.shell) {
            Some(shell) => WingedMesh::new(&self.tree, &shell.vertices, &shell.faces, |vertex| {
                shell.normals[vertex as usize] != Vec4::ZERO
            }),
            None => WingedMesh::new(&self.tree, &self.positions, &self.sorted_faces, |_| false),
        })
    }

    /// Its vertices and its faces. A skin without a `pose` is as it was bound.
    pub fn surface(&self, pose: Option<&Pose>) -> (Vec<DVec3>, Vec<[u32; 3]>) {
        let Some(skin) = &self.skin else {
            return (self.positions.iter().map(|position| position.as_dvec3()).collect(), self.faces.clone());
        };
        let posed =
            |pose: &Pose| pose.vertices(skin).iter().map(|[position, _]| position.truncate().as_dvec3()).collect();
        (pose.map_or_else(|| posed(&skin.bind_pose()), posed), skin.shell.faces.clone())
    }

    /// With the creases that are sharp at either of the `scales`.
    pub(super) fn shell(&self, scales: [Scale; 2]) -> Arc<Shell> {
        if let Some(skin) = &self.skin {
            return skin.shell.clone();
        }
        let mut last = self.shell.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, shell)) = last.iter().find(|(of_last, _)| *of_last == scales) {
            return shell.clone();
        }
        let shell = Shell::rigid(&self.positions, &self.faces, &creases::find(&self.positions, &self.faces, scales));
        last.truncate(KEPT_SHELLS - 1);
        last.insert(0, (scales, Arc::new(shell)));
        last[0].1.clone()
    }
}
