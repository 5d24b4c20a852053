//! A render mesh, bound to the cloth that it follows. `shaders/render/mesh_buffers.wgsl` places it on the GPU.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use glam::{DAffine3, DMat3, DVec2, DVec3, Vec2, Vec3};

use super::ClothModel;
use super::triangles::{Source, first_uvs, load_still};
use crate::formats::Parts;
use crate::geometry::{Edges, FaceTree, frame, side_vertices};
use crate::limits::MAX_MESH_TRIANGLES;
use crate::scene::{Cloth, RenderMesh, Scene};

/// A point of a triangle is moved this share of the way to the mean of its corners' tangent planes, which puts it on a
/// circle through those corners.
pub const BULGE_SHARE: f64 = 0.5;
/// A vertex further than this share of the cloth's extent from it is not of a mesh around it.
const MAX_DISTANCE_SHARE: f64 = 0.25;

#[derive(Debug, Default)]
pub struct RenderSurface {
    /// For each of its vertices.
    pub points: Vec<Point>,
    pub faces: Vec<[u32; 3]>,
    /// For each face, or none.
    pub corner_uvs: Vec<[Vec2; 3]>,
    pub parts: Parts,
    /// A hash of all that it was made from.
    pub key: u64,
}

/// A vertex, on a triangle of the cloth.
#[derive(Clone, Copy, Debug, Default)]
pub struct Point {
    /// Counted within the cloth.
    pub corners: [u32; 3],
    pub weights: Vec3,
    /// In the [axes](Self::axes) there: its place (m), its normal, and the directions in which U and V grow.
    pub offset: Vec3,
    pub normal: Vec3,
    pub along_u: Vec3,
    pub along_v: Vec3,
    pub uv: Vec2,
}

/// The position and the unit normal of each vertex of a cloth.
struct Sheet {
    positions: Vec<DVec3>,
    normals: Vec<DVec3>,
}

impl Sheet {
    /// Vertices share their normal with those that they are `joined` to.
    fn new(cloth: &ClothModel, positions: Vec<DVec3>, joined: &[u32]) -> Self {
        let first = cloth.vertices().start;
        let normals: Vec<_> = match &cloth.mesh {
            Some(mesh) => {
                let sums =
                    normal_sums(&positions, mesh.faces.iter().map(|face| face.map(|vertex| joined[vertex as usize])));
                joined.iter().map(|&vertex| sums[vertex as usize]).collect()
            }
            None => cloth
                .vertices()
                .map(|vertex| cloth.normal(vertex, |vertex| positions[(vertex - first) as usize]))
                .collect(),
        };
        Self { normals: normals.into_iter().map(|normal| normal.normalize_or(DVec3::Y)).collect(), positions }
    }
}

fn normal_sums(positions: &[DVec3], faces: impl Iterator<Item = [u32; 3]>) -> Vec<DVec3> {
    let mut sums = vec![DVec3::ZERO; positions.len()];
    for face in faces {
        let [a, b, c] = face.map(|vertex| positions[vertex as usize]);
        face.into_iter().for_each(|vertex| sums[vertex as usize] += (b - a).cross(c - a));
    }
    sums
}

impl Point {
    /// On the smooth surface through the cloth's vertices, with Z along its normal.
    fn axes(&self, sheet: &Sheet) -> DAffine3 {
        let [positions, normals] =
            [&sheet.positions, &sheet.normals].map(|list| self.corners.map(|corner| list[corner as usize]));
        let mean = |[a, b, c]: [DVec3; 3]| a + DMat3::from_cols(DVec3::ZERO, b - a, c - a) * self.weights.as_dvec3();
        let flat = mean(positions);
        let rises = [0, 1, 2].map(|corner| normals[corner] * (positions[corner] - flat).dot(normals[corner]));
        DAffine3::from_mat3_translation(
            frame(positions[1] - positions[0], mean(normals)),
            flat + mean(rises) * BULGE_SHARE,
        )
    }
}

impl RenderSurface {
    pub(super) fn load(
        scene: &Scene,
        given: &Cloth,
        cloth: &ClothModel,
        description: &RenderMesh,
    ) -> Result<Arc<Self>, String> {
        let source = description.mesh.as_ref().map(|mesh| load_still(scene, mesh)).transpose()?;
        let shapes = [&cloth.source, &source].map(|own| {
            own.as_ref().map(|own| (own.digest, own.repaired.mesh.triangles.len(), own.repaired.mesh.positions.last()))
        });
        let settings =
            (description.subdivisions, description.thickness, given.grid, given.pleats, given.pressure > 0.0);
        let key = xxhash_rust::xxh3::xxh3_64(format!("{shapes:?}{settings:?}").as_bytes());
        let mut last =
            description.cache.get::<Mutex<Option<Arc<Self>>>>().lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(last) = last.as_ref().filter(|last| last.key == key) {
            return Ok(last.clone());
        }
        // Panels are apart as they are given, so only welds join them.
        let joined = cloth.source.as_ref().map_or(&[][..], |source| &source.repaired.welded_to);
        let sheet = Sheet::new(cloth, cloth.vertices().map(|vertex| cloth.own_position(vertex)).collect(), joined);
        let faces = cloth.triangles().map(|face| face.map(|vertex| cloth.local(vertex) as u32)).collect();
        let mut surface = match source {
            Some(source) => Self::bound(&source, &sheet, faces, cloth.extent())?,
            None => Self::subdivided(cloth, faces, description)?,
        };
        surface.find_tangents(&sheet);
        Ok(last.insert(Arc::new(Self { key, ..surface })).clone())
    }

    /// Each vertex of a mesh follows the nearest point of the cloth.
    fn bound(source: &Source, sheet: &Sheet, faces: Vec<[u32; 3]>, extent: f64) -> Result<Self, String> {
        let (mesh, welded_to, tree) =
            (&source.repaired.mesh, &source.repaired.welded_to, FaceTree::new(&sheet.positions, faces));
        let normals = normal_sums(
            &mesh.positions,
            mesh.triangles.iter().map(|face| face.map(|vertex| welded_to[vertex as usize])),
        );
        let uvs = first_uvs(mesh.positions.len(), &mesh.triangles, &mesh.corner_uvs);
        let point = |(vertex, &target): (usize, &u32)| {
            let (position, normal) = (mesh.positions[target as usize], normals[target as usize]);
            let reach = if normal == DVec3::ZERO { f64::INFINITY } else { MAX_DISTANCE_SHARE * extent };
            let far = || {
                format!(
                    "its vertex {vertex} is over {reach:.3} m from the cloth; model it around the cloth, and check `unit` and `up`"
                )
            };
            let foot = tree.nearest(position, reach, |_| true).ok_or_else(far)?;
            let point = Point {
                corners: tree.faces[foot.face],
                weights: foot.weights.as_vec3(),
                uv: uvs[vertex],
                ..Point::default()
            };
            let back = point.axes(sheet).inverse();
            Ok(Point {
                offset: back.transform_point3(position).as_vec3(),
                normal: back.transform_vector3(normal.normalize_or_zero()).as_vec3(),
                ..point
            })
        };
        let points = welded_to.iter().enumerate().map(point).collect::<Result<_, String>>()?;
        Ok(Self {
            points,
            faces: mesh.triangles.clone(),
            corner_uvs: mesh.corner_uvs.clone(),
            parts: mesh.parts.clone(),
            key: 0,
        })
    }

    fn subdivided(
        cloth: &ClothModel,
        faces: Vec<[u32; 3]>,
        &RenderMesh { subdivisions, thickness, .. }: &RenderMesh,
    ) -> Result<Self, String> {
        let (steps, sides) = (1_u32 << subdivisions, if thickness > 0.0 { 2 } else { 1 });
        let count = faces.len() as u64 * u64::from(steps * steps * sides);
        if count > MAX_MESH_TRIANGLES.into() {
            return Err(format!(
                "{count} triangles are more than the limit of {MAX_MESH_TRIANGLES}; use fewer `subdivisions`"
            ));
        }
        let (mut surface, mut known, uvs) = (Self::default(), HashMap::new(), cloth.uvs().collect::<Vec<_>>());
        let (corner_uvs, parts) =
            cloth.mesh.as_ref().map_or((&[][..], Parts::default()), |mesh| (&mesh.corner_uvs, mesh.parts.clone()));
        let first = cloth.vertices().start;
        let welded: Vec<_> = faces.iter().map(|face| face.map(|vertex| cloth.stand_in(first + vertex))).collect();
        let rims: BTreeSet<_> =
            Edges::new(&welded).iter().filter(|sides| sides.len() == 1).map(|sides| sides[0].1).collect();
        let mut rim_sides = Vec::new();
        for (index, &corners) in faces.iter().enumerate() {
            let own_uvs = corner_uvs.get(index).copied().unwrap_or(corners.map(|corner| uvs[corner as usize]));
            let mut vertex = |[second, third]: [u32; 2]| {
                let shares = [steps - second - third, second, third];
                let weights = Vec3::from(shares.map(|share| share as f32 / steps as f32));
                let uv = own_uvs[0] * weights.x + own_uvs[1] * weights.y + own_uvs[2] * weights.z;
                let mut name =
                    [0, 1, 2].map(|corner| (shares[corner] > 0).then_some((corners[corner], shares[corner])));
                name.sort_unstable();
                let point = Point {
                    corners,
                    weights,
                    offset: Vec3::Z * thickness as f32 / 2.0,
                    normal: Vec3::Z,
                    uv,
                    ..Point::default()
                };
                let vertex = *known.entry(name).or_insert_with(|| {
                    surface.points.push(point);
                    surface.points.len() as u32 - 1
                });
                (vertex, uv)
            };
            for (u, v) in (0..steps).flat_map(|u| (0..steps - u).map(move |v| (u, v))) {
                let upright = ([[u, v], [u + 1, v], [u, v + 1]], [v == 0, u + v + 1 == steps, u == 0]);
                let inverted = (u + v + 1 < steps).then_some(([[u + 1, v], [u + 1, v + 1], [u, v + 1]], [false; 3]));
                for (places, is_on_side) in [upright].into_iter().chain(inverted) {
                    let on_rim =
                        (0..3).filter(|&side| is_on_side[side as usize] && rims.contains(&(3 * index as u32 + side)));
                    rim_sides.extend(on_rim.map(|side| 3 * surface.faces.len() as u32 + side));
                    let made = places.map(&mut vertex);
                    surface.faces.push(made.map(|own| own.0));
                    surface.corner_uvs.push(made.map(|own| own.1));
                    surface.parts.of_faces.extend(parts.of_faces.get(index));
                }
            }
        }
        surface.parts.names = parts.names;
        if thickness > 0.0 {
            surface.solidify(&rim_sides);
        }
        Ok(surface)
    }

    /// Adds the back, and a rim along those sides of the front.
    fn solidify(&mut self, rim_sides: &[u32]) {
        let (back, fronts) = (self.points.len() as u32, self.faces.len());
        self.points.extend_from_within(..);
        self.points[back as usize..]
            .iter_mut()
            .for_each(|point| (point.offset, point.normal) = (-point.offset, -point.normal));
        for face in 0..fronts {
            let ([a, b, c], [first, second, third]) =
                (self.faces[face].map(|vertex| back + vertex), self.corner_uvs[face]);
            self.add_face([a, c, b], [first, third, second], face);
        }
        for &side in rim_sides {
            let ([start, end, _], face) = (side_vertices(&self.faces, side), side as usize / 3);
            let [from, to] = [0, 1].map(|ahead| self.corner_uvs[face][(side as usize + ahead) % 3]);
            self.add_face([end, start, back + start], [to, from, from], face);
            self.add_face([end, back + start, back + end], [to, from, to], face);
        }
    }

    /// In the part of an earlier face that it is `like`.
    fn add_face(&mut self, corners: [u32; 3], uvs: [Vec2; 3], like: usize) {
        self.faces.push(corners);
        self.corner_uvs.push(uvs);
        self.parts.of_faces.extend(self.parts.of_faces.get(like).copied());
    }

    fn find_tangents(&mut self, sheet: &Sheet) {
        let axes: Vec<_> = self.points.iter().map(|point| point.axes(sheet)).collect();
        for (face, uvs) in self.faces.iter().zip(&self.corner_uvs) {
            let [a, b, c] = face
                .map(|vertex| axes[vertex as usize].transform_point3(self.points[vertex as usize].offset.as_dvec3()));
            let [first, second]: [DVec2; 2] = [1, 2].map(|corner| (uvs[corner] - uvs[0]).as_dvec2());
            let directions = [(b - a) * second.y - (c - a) * first.y, (c - a) * first.x - (b - a) * second.x];
            for &vertex in face.iter().filter(|_| first.perp_dot(second) != 0.0) {
                let [along_u, along_v] = directions
                    .map(|own| (axes[vertex as usize].matrix3.transpose() * own).normalize_or_zero().as_vec3());
                let (point, sign) = (&mut self.points[vertex as usize], first.perp_dot(second).signum() as f32);
                (point.along_u, point.along_v) = (point.along_u + along_u * sign, point.along_v + along_v * sign);
            }
        }
    }

    /// Of its vertices, when those of its `cloth` are at these `positions`.
    pub fn positions(&self, cloth: &ClothModel, positions: &[Vec3]) -> impl Iterator<Item = Vec3> {
        let joined = cloth.mesh.as_ref().map_or(&[][..], |mesh| &mesh.welded_to);
        let sheet = Sheet::new(cloth, positions.iter().map(|position| position.as_dvec3()).collect(), joined);
        self.points.iter().map(move |point| point.axes(&sheet).transform_point3(point.offset.as_dvec3()).as_vec3())
    }
}
