//! Gets a scene's mesh or sewing pattern into metres with Y up, once.

use std::sync::{Arc, Mutex, PoisonError};

use glam::{DAffine3, DMat3, DVec3};

use super::{Settings, Triangles, disc};
use crate::formats::{self, PointCache, Repaired, Rig};
use crate::limits::MAX_COORDINATE;
use crate::model::Solid;
use crate::model::maps::Factors;
use crate::scene::{Cloth, Mesh, MeshSource, PatternSource, Scene, SewingPattern, Up, read_text};
use crate::warning::{Warning, WarningKind};

/// In m. Smaller meshes are lost in the rounding of the squared length's guard.
const MIN_SIZE: f64 = 1e-4;
/// In m. Joints may shrink a skin from any size, but its volumes must fit in `f32`.
const MAX_BIND_COORDINATE: f64 = 1e12;
/// In m. A larger mesh is probably in another unit.
const LARGEST_LIKELY_SIZE: f64 = 20.0;
/// A larger ratio of rigidities would make slivers of all triangles in the patch test.
const MAX_ANISOTROPY: f64 = 16.0;

/// What a mesh is read with.
#[derive(Default, PartialEq)]
struct Request {
    /// Or the spacing of a pattern, in m.
    scale: f64,
    up: Up,
    has_joints: bool,
    animation: Option<String>,
    /// With its samples in a second.
    point_cache: Option<(std::path::PathBuf, f64)>,
    sew: bool,
    weld: bool,
}

/// The last request, and its result.
type Slot<T> = Mutex<Option<(Request, Arc<T>)>>;

/// What has been built from one mesh of a scene.
#[derive(Default)]
struct Built {
    cloth: Slot<Source>,
    collider: Slot<Solid>,
}

/// A mesh or a sewing pattern, before its material is known.
#[derive(Debug)]
pub struct Source {
    pub repaired: Repaired,
    pub digest: u64,
    /// Of a pattern.
    pub seam_names: crate::formats::SeamNames,
    /// The last triangles that were made of it, with its seams closed and open.
    made: Mutex<[Option<Arc<Triangles>>; 2]>,
}

impl Source {
    fn new(repaired: Repaired, digest: u64) -> Self {
        Self { repaired, digest, seam_names: Vec::new(), made: Mutex::default() }
    }

    pub fn triangles(&self, cloth: &Cloth, factors: Factors) -> Result<Arc<Triangles>, String> {
        let is_open = cloth.fitting.is_open && self.repaired.sewn_to.is_some();
        let settings = Settings {
            anisotropy: anisotropy(cloth.material.bending),
            is_open,
            is_inflated: cloth.pressure > 0.0,
            uv_scale: cloth.mesh.as_ref().filter(|mesh| mesh.rest_from_uvs).map(|mesh| mesh.uv_scale),
            factors,
        };
        let made = &mut self.made.lock().unwrap_or_else(PoisonError::into_inner)[usize::from(is_open)];
        match made.as_ref().filter(|made| made.settings == settings) {
            Some(made) => Ok(made.clone()),
            None => Ok(made.insert(Arc::new(Triangles::new(self, settings)?)).clone()),
        }
    }
}

/// Unless the cloth is a grid.
pub fn load_cloth(scene: &Scene, cloth: &Cloth) -> Result<Option<Arc<Source>>, String> {
    let of_pattern = cloth.sewing_pattern.as_ref().map(|pattern| load_pattern(scene, pattern));
    of_pattern.or_else(|| cloth.mesh.as_ref().map(|mesh| load_still(scene, mesh))).transpose()
}

/// A mesh that is not a collider's.
pub fn load_still(scene: &Scene, description: &Mesh) -> Result<Arc<Source>, String> {
    load_as(scene, description, &description.cache.get::<Built>().cloth, |mut repaired, _, digest| {
        let seams = repaired.seams();
        let count = format!("{} loose edge{}", seams.len(), if seams.len() == 1 { "" } else { "s" });
        match (description.sew, seams.is_empty()) {
            (true, true) => {
                return Err(
                    "it has no loose edges to sew; export them in an .obj or a .ply, or remove `sew`".to_owned()
                );
            }
            (true, false) => repaired = repaired.sew(&seams)?,
            (false, false) => repaired.notes.push(format!("found {count}, which `sew = true` takes as seams")),
            (false, true) => {}
        }
        Ok(Source::new(repaired, digest))
    })
}

fn load_pattern(
    scene: &Scene,
    SewingPattern { spacing, source, cache }: &SewingPattern,
) -> Result<Arc<Source>, String> {
    let read = |text: &str| {
        let (repaired, seam_names) = formats::read_pattern(text, *spacing)?;
        check_size(&repaired.mesh.positions, &repaired.mesh.triangles)
            .map_err(|_| "it is too small or too far out; check `units_in_meter` and each `translation`")?;
        Ok::<_, String>(Source { seam_names, ..Source::new(repaired, xxhash_rust::xxh3::xxh3_64(text.as_bytes())) })
    };
    cached(&cache.get::<Built>().cloth, Request { scale: *spacing, ..Request::default() }, || match source {
        PatternSource::Text(text) => read(text),
        PatternSource::File(path) => {
            let path = scene.resolve(path);
            let text = read_text(&path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
            read(&text).map_err(|problem| format!("{}: {problem}", path.display()))
        }
    })
}

fn cached<T>(slot: &Slot<T>, request: Request, build: impl FnOnce() -> Result<T, String>) -> Result<Arc<T>, String> {
    let mut cache = slot.lock().unwrap_or_else(PoisonError::into_inner);
    match cache.as_ref().filter(|(last, _)| *last == request) {
        Some((_, built)) => Ok(built.clone()),
        None => Ok(cache.insert((request, Arc::new(build()?))).1.clone()),
    }
}

/// Their ratio to a quarter of an octave, so that a slider seldom rebuilds the elements.
fn anisotropy([warp, weft]: [f64; 2]) -> f64 {
    let ratio = if warp == weft { 1.0 } else { (warp / weft).clamp(1.0 / MAX_ANISOTROPY, MAX_ANISOTROPY) };
    ((4.0 * ratio.log2()).round() / 4.0).exp2()
}

pub fn load_solid(scene: &Scene, description: &Mesh) -> Result<Arc<Solid>, String> {
    load_as(scene, description, &description.cache.get::<Built>().collider, |repaired, rig, digest| match rig {
        Some(rig) => Solid::skinned(repaired, rig, DAffine3::from_mat3(conversion(description)), digest),
        None => Ok(Solid::new(repaired, digest)),
    })
}

fn conversion(description: &Mesh) -> DMat3 {
    let turn =
        if description.up == Up::Z { DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y) } else { DMat3::IDENTITY };
    turn * (description.unit.metres() * description.scale)
}

fn load_as<T>(
    scene: &Scene,
    description: &Mesh,
    slot: &Slot<T>,
    build: impl FnOnce(formats::Repaired, Option<Rig>, u64) -> Result<T, String>,
) -> Result<Arc<T>, String> {
    let request = Request {
        scale: description.unit.metres() * description.scale,
        up: description.up,
        has_joints: description.has_joints(),
        animation: description.animation.clone(),
        point_cache: description.point_cache.clone().map(|path| (path, scene.solver.fps)),
        sew: description.sew,
        weld: description.weld,
    };
    cached(slot, request, || {
        prepare(scene, description).and_then(|(repaired, rig, digest)| build(repaired, rig, digest))
    })
}

/// Read, repaired and converted.
fn prepare(scene: &Scene, description: &Mesh) -> Result<(Repaired, Option<Rig>, u64), String> {
    let repaired = read(scene, description).and_then(|(mesh, rig, digest)| match &rig {
        Some(own) => Ok((formats::repair_skin(mesh, own)?, rig, digest)),
        None if description.weld => Ok((formats::repair(mesh)?, rig, digest)),
        None => Ok((formats::repair_unwelded(mesh)?, rig, digest)),
    });
    let (mut repaired, mut rig, mut digest) = repaired.map_err(|problem| match &description.source {
        MeshSource::File { path, .. } => format!("{}: {problem}", scene.resolve(path).display()),
        MeshSource::Bytes { name, .. } => format!("{}: {problem}", name.display()),
        _ => problem,
    })?;
    let conversion = conversion(description);
    let formats::Mesh { positions, triangles, .. } = &mut repaired.mesh;
    let mut rest = rig.as_ref().map(|rig| rig.rest_positions(positions));
    positions.iter_mut().chain(rest.iter_mut().flatten()).for_each(|position| *position = conversion * *position);
    check_size(rest.as_ref().unwrap_or(positions), triangles)?;
    if reach(positions) > MAX_BIND_COORDINATE {
        return Err(format!("its bind pose reaches past {MAX_BIND_COORDINATE:e} m; apply the armature's scale"));
    }
    if let Some(path) = description.point_cache.as_ref().map(|path| scene.resolve(path)) {
        let (samples, own) = formats::read_point_cache(&path, positions.len())
            .map_err(|problem| format!("{}: {problem}", path.display()))?;
        let still = Rig::unanimated(&vec![formats::Influence::of(0); positions.len()], positions.len())?;
        (rig, digest) =
            (Some(Rig { cache: Some(PointCache { samples, rate: scene.solver.fps }), ..still }), digest ^ own);
    }
    Ok((repaired, rig, digest))
}

/// With its rig, if joints are wanted, and a hash of what it was made from. A built-in one needs none, since its scene says all.
fn read(scene: &Scene, description: &Mesh) -> Result<(formats::Mesh, Option<Rig>, u64), String> {
    let (has_joints, animation) = (description.has_joints(), description.animation.as_deref());
    match &description.source {
        MeshSource::File { path, object } => {
            formats::read_whole(&scene.resolve(path), object.as_deref(), has_joints, animation)
        }
        MeshSource::Bytes { name, bytes, object } => {
            formats::read_given(bytes, name, object.as_deref(), has_joints, animation)
        }
        MeshSource::Figure => formats::figure(animation).map(|(mesh, rig)| (mesh, has_joints.then_some(rig), 0)),
        _ if animation.is_some() => Err("only a glTF file or the figure has animations; remove `animation`".to_owned()),
        MeshSource::Disc(_) | MeshSource::Dress { .. } if has_joints => {
            Err("it has no joints; remove `skinned`".to_owned())
        }
        MeshSource::Dress { fineness } => Ok((formats::dress(*fineness), None, 0)),
        MeshSource::Disc(disc) => Ok((disc::mesh(*disc), None, 0)),
        MeshSource::Given { positions, triangles, uvs, influences } => {
            if !uvs.is_empty() && uvs.len() != positions.len() {
                return Err(format!(
                    "it has {} UVs for {} vertices; give one for each, or none",
                    uvs.len(),
                    positions.len()
                ));
            }
            let corners =
                |triangle: &[u32; 3]| triangle.map(|vertex| uvs.get(vertex as usize).copied().unwrap_or_default());
            let mesh = formats::Mesh {
                positions: positions.iter().map(|position| position.as_dvec3()).collect(),
                triangles: triangles.to_vec(),
                corner_uvs: triangles.iter().filter(|_| !uvs.is_empty()).map(corners).collect(),
                ..formats::Mesh::default()
            };
            let rig = has_joints.then(|| Rig::unanimated(influences, positions.len())).transpose()?;
            let mut hasher = xxhash_rust::xxh3::Xxh3::new();
            hasher.update(bytemuck::cast_slice(positions));
            hasher.update(bytemuck::cast_slice(triangles));
            hasher.update(bytemuck::cast_slice(uvs));
            for influence in influences.iter() {
                hasher.update(bytemuck::bytes_of(&influence.joints));
                hasher.update(bytemuck::bytes_of(&influence.weights));
            }
            Ok((mesh, rig, hasher.digest()))
        }
    }
}

fn reach(positions: &[DVec3]) -> f64 {
    positions.iter().map(|position| position.abs().max_element()).fold(0.0, f64::max)
}

fn check_size(positions: &[DVec3], triangles: &[[u32; 3]]) -> Result<(), String> {
    let reach = reach(positions);
    let used = || triangles.as_flattened().iter().map(|&vertex| positions[vertex as usize]);
    let size = (used().fold(DVec3::NEG_INFINITY, DVec3::max) - used().fold(DVec3::INFINITY, DVec3::min)).max_element();
    if size >= MIN_SIZE && reach <= MAX_COORDINATE {
        return Ok(());
    }
    Err(format!(
        "it is {size:.3e} m across and reaches {reach:.3e} m from its origin; \
         set `unit` or `scale` so that both lie from {MIN_SIZE:e} to {MAX_COORDINATE:e} m"
    ))
}

/// For a mesh that is `across` (m) wide.
pub fn size_warning(name: &str, across: f64) -> Option<Warning> {
    let remedy = "if it is not in metres, set its `unit` (cm, mm or in) or `scale`, and check `up`";
    (across > LARGEST_LIKELY_SIZE)
        .then(|| WarningKind::MeshSize.with(format!("{name}: its mesh is {across:.0} m across; {remedy}")))
}
