use glam::{DVec3, Vec2};

use super::{assert_refused, normals};
use crate::formats::{Mesh, repair};

const SQUARE: [[f64; 3]; 4] = [[0.0; 3], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]];

/// The vertices of a unit square, then `more`.
fn mesh(more: &[[f64; 3]], triangles: &[[u32; 3]]) -> Mesh {
    let positions = SQUARE.iter().chain(more).map(|&position| position.into()).collect();
    let corner_uvs = triangles.iter().map(|corners| corners.map(|vertex| Vec2::splat(vertex as f32))).collect();
    Mesh { positions, triangles: triangles.to_vec(), corner_uvs, ..Mesh::default() }
}

#[test]
fn a_clean_mesh_is_left_alone() {
    let square = mesh(&[], &[[0, 1, 2], [0, 2, 3]]);
    let repaired = repair(square.clone()).unwrap();
    assert_eq!((repaired.mesh, repaired.welded_to, repaired.notes), (square, vec![0, 1, 2, 3], vec![]));
}

#[test]
fn seams_are_welded_to_used_vertices_in_any_unit() {
    for scale in [1e-6, 1.0, 1e6] {
        let more = [[0.0; 3], [1e-7, 0.0, 0.0], [1.0, 1.0, 0.0], [1e9; 3], [1e9; 3]];
        let mut seamed = mesh(&more, &[[0, 0, 1], [4, 1, 2], [5, 6, 3]]);
        seamed.positions.iter_mut().for_each(|position| *position *= scale);
        let repaired = repair(seamed).unwrap();
        assert_eq!(repaired.welded_to, [4, 1, 2, 3, 4, 4, 2, 7, 8]);
        assert_eq!(repaired.mesh.triangles, [[4, 1, 2], [5, 6, 3]]);
        let notes = ["welded 3 duplicated vertices", "dropped 1 face without area", "found 2 unused vertices"];
        assert_eq!(repaired.notes, notes);
    }
}

#[test]
fn welding_does_not_depend_on_the_place() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let place = [random.f64(), random.f64(), random.f64()];
        let more = [place, place.map(|at| at + 9e-7), place.map(|at| at + 3e-6)];
        assert_eq!(repair(mesh(&more, &[[0, 1, 4], [1, 2, 5], [2, 3, 6]])).unwrap().welded_to[4..], [4, 4, 6]);
    }
}

#[test]
fn faces_are_dropped_and_turned_with_their_uvs() {
    let more = [[0.5, 0.5, 0.0]];
    let messy = mesh(&more, &[[0, 4, 1], [0, 4, 2], [1, 2, 4], [2, 3, 4], [4, 3, 2], [3, 0, 4]]);
    let repaired = repair(messy).unwrap();
    assert_eq!(repaired.mesh, mesh(&more, &[[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]]));
    assert!(normals(&repaired.mesh).all(|normal| normal.z > 0.0));
    assert_eq!(repaired.notes, ["dropped 1 face without area", "dropped 1 duplicate face", "turned over 1 face"]);
}

#[test]
fn fins_and_moebius_strips_are_kept() {
    let fin = mesh(&[[0.5, 0.5, 1.0]], &[[0, 1, 2], [0, 2, 3], [0, 2, 4]]);
    let repaired = repair(fin.clone()).unwrap();
    assert_eq!((repaired.mesh, repaired.notes), (fin, vec!["found 1 non-manifold edge".to_owned()]));
    let strip = repair(mesh(&[[0.5, 0.5, 1.0]], &[[0, 1, 2], [1, 2, 3], [2, 3, 4], [3, 4, 0], [4, 0, 1]])).unwrap();
    assert_eq!((strip.mesh.triangles.len(), strip.notes.last().unwrap().as_str()), (5, "found 1 one-sided part"));
}

#[test]
fn malformed_meshes_are_refused() {
    assert_refused(repair(Mesh::default()), "no triangle has any area");
    assert_refused(repair(mesh(&[[2.0, 0.0, 0.0]], &[[0, 1, 4]])), "no triangle has any area");
    assert_refused(repair(mesh(&[], &[[0, 1, 4]])), "triangle 0: vertex 4 is out of range");
    assert_refused(repair(mesh(&[[f64::NAN; 3]], &[[0, 1, 2]])), "vertex 4: the position");
    assert_refused(repair(mesh(&[DVec3::MAX.into(), DVec3::MIN.into()], &[[0, 4, 5]])), "too large");
    assert_refused(repair(Mesh { corner_uvs: vec![[Vec2::NAN; 3]], ..mesh(&[], &[[0, 1, 2]]) }), "not finite");
    assert_refused(repair(Mesh { corner_uvs: vec![[Vec2::X; 3]; 2], ..mesh(&[], &[[0, 1, 2]]) }), "UVs for 2");
}
