//! Checks every value of a scene against its range, before anything is built from it.
//!
//! The ranges are far wider than any cloth, and narrow enough that f32 cannot overflow.

use std::ops::RangeInclusive;
use std::path::Path;

use glam::DVec3;

use super::{
    Cloth, Collider, MapSource, Material, Mesh, MeshSource, PatternSource, Pin, Quantity, Scene, Selector, Shape,
};
use crate::Result;
use crate::limits::{
    MAX_BODIES, MAX_CLOTHS, MAX_COLLIDERS, MAX_COORDINATE, MAX_ITERATIONS, MAX_PARTICLES, MAX_SIDE, MAX_SPEED,
    MAX_SPIN, MAX_SUBSTEPS,
};

const LENGTH: RangeInclusive<f64> = 1e-4..=1e4;
const STIFFNESS: RangeInclusive<f64> = 1e-6..=1e12;
const STIFFNESS_OR_ZERO: RangeInclusive<f64> = 0.0..=1e12;
const TIME: RangeInclusive<f64> = 0.0..=1e7;
const SHRINKAGE: RangeInclusive<f64> = -1.0..=crate::limits::MAX_SHRINKAGE;
const MAX_DEGREES: f64 = 1e6;
/// In m. Smaller cells are lost in the rounding of the squared length's guard.
const MIN_CELL: f64 = 1e-6;

/// The keys under one table of a scene.
struct Keys<'a> {
    scene: &'a Scene,
    prefix: String,
}

impl Keys<'_> {
    fn refuse(&self, key: &str, problem: impl Into<String>) -> Result<()> {
        Err(self.scene.invalid(&format!("{}{key}", self.prefix), problem))
    }

    /// Refuses the first of the `keys` that is given.
    fn refuse_any(&self, keys: &[(&str, bool)], problem: &str) -> Result<()> {
        keys.iter().find(|(_, is_given)| *is_given).map_or(Ok(()), |(key, _)| self.refuse(key, problem))
    }

    fn under(&self, table: &str) -> Self {
        Self { scene: self.scene, prefix: format!("{}{table}.", self.prefix) }
    }

    fn number(&self, key: &str, value: f64, range: RangeInclusive<f64>, unit: &str) -> Result<()> {
        if range.contains(&value) {
            return Ok(());
        }
        let [value, low, high] = [value, *range.start(), *range.end()].map(readable);
        let problem = format!("{value} is out of range; use {low} to {high} {unit}");
        self.refuse(key, problem.trim_end())
    }

    fn numbers(&self, key: &str, values: &[f64], range: RangeInclusive<f64>, unit: &str) -> Result<()> {
        let mut values = values.iter();
        values.try_for_each(|&value| self.number(key, value, range.clone(), unit))
    }

    fn vector(&self, key: &str, value: DVec3, largest: f64, unit: &str) -> Result<()> {
        self.numbers(key, &value.to_array(), -largest..=largest, unit)
    }

    fn placement(&self, position: DVec3, rotation: DVec3, velocity: DVec3) -> Result<()> {
        self.vector("position", position, MAX_COORDINATE, "m")?;
        self.vector("rotation", rotation, MAX_DEGREES, "degrees")?;
        self.vector("velocity", velocity, MAX_SPEED, "m/s")
    }

    /// `"a\table.obj"` is valid TOML, and holds a tab.
    fn path(&self, key: &str, path: &Path) -> Result<()> {
        if !path.to_string_lossy().contains(char::is_control) || self.scene.resolve(path).exists() {
            return Ok(());
        }
        self.refuse(key, format!("{path:?} holds a control character; {}", super::read::BACKSLASH))
    }

    fn count(&self, key: &str, count: usize, limit: u32) -> Result<()> {
        if count <= limit as usize {
            return Ok(());
        }
        self.refuse(key, format!("the scene has {count}; use at most {limit}"))
    }
}

fn readable(value: f64) -> String {
    if value == 0.0 || (1e-4..1e6).contains(&value.abs()) { format!("{value}") } else { format!("{value:e}") }
}

impl Scene {
    pub(crate) fn validate(&self) -> Result<()> {
        let under = |prefix: String| Keys { scene: self, prefix };
        let keys = under(String::new());
        self.validate_settings(&keys)?;
        let bodies = self.colliders.iter().filter(|collider| collider.mass.is_some()).count();
        if bodies > MAX_BODIES as usize {
            return keys.refuse("collider", format!("{bodies} have a `mass`; give one to at most {MAX_BODIES}"));
        }
        keys.count("cloth", self.cloths.len(), MAX_CLOTHS)?;
        keys.count("collider", self.colliders.len(), MAX_COLLIDERS)?;
        let mut particles = 0;
        for (index, cloth) in self.cloths.iter().enumerate() {
            validate_cloth(&under(format!("cloth.{index}.")), cloth, &mut particles)?;
        }
        for (index, collider) in self.colliders.iter().enumerate() {
            validate_collider(&under(format!("collider.{index}.")), collider)?;
        }
        Ok(())
    }

    fn validate_settings(&self, keys: &Keys) -> Result<()> {
        let (world, solver) = (&self.world, &self.solver);
        keys.number("duration", self.duration, TIME, "s")?;
        keys.vector("world.gravity", world.gravity, crate::limits::MAX_GRAVITY, "m/s²")?;
        keys.vector("world.wind", world.wind, MAX_SPEED, "m/s")?;
        keys.number("world.gusts.strength", world.gusts.strength, 0.0..=10.0, "")?;
        keys.number("world.gusts.period", world.gusts.period, 1e-3..=1e6, "s")?;
        keys.number("world.air_density", world.air_density, 0.0..=1e5, "kg/m³")?;
        keys.number("world.drag", world.drag, 0.0..=1e6, "1/s")?;
        keys.number("solver.fps", solver.fps, 0.01..=1e7, "frames a second")?;
        let counts = 1.0..=f64::from(MAX_SUBSTEPS);
        let substeps = solver.substeps.unwrap_or(1);
        keys.number("solver.substeps", substeps.into(), counts.clone(), "")?;
        keys.number("solver.max_substeps", solver.max_substeps.into(), counts.clone(), "")?;
        keys.number("solver.collision_rounds", solver.collision_rounds.unwrap_or(1).into(), counts, "")?;
        keys.number("solver.max_pairs", solver.max_pairs.unwrap_or(1).into(), 1.0..=1e5, "")?;
        keys.number("solver.tolerance", solver.tolerance, 1e-12..=1.0, "m")?;
        keys.number("solver.residual", solver.residual, 1e-9..=1e6, "m/s²")?;
        let iterations = solver.max_iterations.unwrap_or(1);
        keys.number("solver.max_iterations", iterations.into(), 1.0..=MAX_ITERATIONS.into(), "")?;
        if let Some(camera) = &self.camera {
            camera.validate(self)?;
        }
        Ok(())
    }
}

fn validate_shape(keys: &Keys, cloth: &Cloth, particles: &mut u64) -> Result<()> {
    let shape = match (&cloth.mesh, &cloth.sewing_pattern) {
        (Some(_), Some(_)) => return keys.refuse("sewing_pattern", "it does not go with a `mesh`; remove one of them"),
        (Some(mesh), _) => validate_still_mesh(keys, mesh).map(|()| "mesh")?,
        (_, Some(pattern)) => {
            keys.number("sewing_pattern.spacing", pattern.spacing, 1e-4..=100.0, "m")?;
            if let PatternSource::File(path) = &pattern.source {
                keys.path("sewing_pattern.file", path)?;
            }
            "sewing_pattern"
        }
        _ => {
            validate_grid(keys, cloth, particles)?;
            let of_triangles = [
                ("pressure", cloth.pressure != 0.0),
                ("shrinkage", cloth.shrinkage != 0.0),
                ("part", !cloth.parts.is_empty()),
                ("map", cloth.maps.iter().any(|map| map.scales != Quantity::MaxDistance)),
            ];
            return keys
                .refuse_any(&of_triangles, "a grid is open and the same all over; use a `mesh` or a `sewing_pattern`");
        }
    };
    let of_grids =
        [("grid", cloth.grid.is_some()), ("springs", cloth.springs.is_some()), ("pleats", cloth.pleats.is_some())];
    keys.refuse_any(&of_grids, &format!("it does not go with a `{shape}`; remove one of them"))
}

/// One that is not a collider's.
fn validate_still_mesh(keys: &Keys, mesh: &Mesh) -> Result<()> {
    let moving = [
        ("mesh.skinned", mesh.skinned),
        ("mesh.animation", mesh.animation.is_some()),
        ("mesh.cache", mesh.point_cache.is_some()),
    ];
    keys.refuse_any(
        &moving,
        "only a collider's mesh has joints or a cache; remove it, and attach the cloth's pins to a collider",
    )?;
    keys.number("mesh.uv_scale", mesh.uv_scale.unwrap_or(1.0), 1e-9..=1e9, "m")?;
    keys.refuse_any(
        &[("mesh.uv_scale", mesh.uv_scale.is_some() && !mesh.rest_from_uvs)],
        "it goes with `rest_from_uvs = true`; add that, or remove it",
    )?;
    validate_mesh(keys, mesh)
}

fn validate_unsimulated(keys: &Keys, mesh: &Mesh) -> Result<()> {
    let of_cloth = [
        ("mesh.sew", mesh.sew),
        ("mesh.weld", !mesh.weld),
        ("mesh.rest_from_uvs", mesh.rest_from_uvs),
        ("mesh.uv_scale", mesh.uv_scale.is_some()),
    ];
    keys.refuse_any(&of_cloth, "it is only for the mesh that a cloth simulates; remove it")
}

fn validate_mesh(keys: &Keys, mesh: &Mesh) -> Result<()> {
    if let MeshSource::Disc(disc) = mesh.source {
        keys.number("mesh.disc.radius", disc.radius, LENGTH, "m")?;
        keys.number("mesh.disc.cells", disc.cells.into(), 2.0..=500.0, "")?;
    }
    if let MeshSource::File { path, .. } = &mesh.source {
        keys.path("mesh.file", path)?;
    }
    if let Some(path) = &mesh.point_cache {
        keys.path("mesh.cache", path)?;
        keys.refuse_any(
            &[("mesh.cache", mesh.has_joints())],
            "it takes the place of `animation` and `skinned`; remove either it or those",
        )?;
    }
    keys.number("mesh.scale", mesh.scale, 1e-9..=1e9, "")
}

fn validate_grid(keys: &Keys, cloth: &Cloth, particles: &mut u64) -> Result<()> {
    let Some(grid) = cloth.grid else {
        return keys.refuse(
            "grid",
            "add one, such as grid = { particles = [64, 64], size = [1, 1] }, or a `mesh` or a `sewing_pattern`",
        );
    };
    let sides = grid.particles.map(f64::from);
    keys.numbers("grid.particles", &sides, 2.0..=MAX_SIDE.into(), "particles a side")?;
    *particles += u64::from(grid.particles[0]) * u64::from(grid.particles[1]);
    if *particles > MAX_PARTICLES.into() {
        let problem = format!(
            "{:?} brings the scene to {particles} particles; use at most {MAX_PARTICLES} in all",
            grid.particles
        );
        return keys.refuse("grid.particles", problem);
    }
    keys.numbers("grid.size", &grid.size, LENGTH, "m")?;
    if (0..2).any(|axis| grid.size[axis] / (sides[axis] - 1.0) < MIN_CELL) {
        let problem = format!("{:?} gives cells under {MIN_CELL:e} m; use fewer particles", grid.size);
        return keys.refuse("grid.size", problem);
    }
    if let Some(pleats) = cloth.pleats {
        let most = (sides[0] - 1.0) / 4.0;
        if pleats.count == 0 || f64::from(pleats.count) > most {
            let problem = format!(
                "{} do not fit {} particles along X; use 1 or more, with four cells for each",
                pleats.count, sides[0]
            );
            return keys.refuse("pleats.count", problem);
        }
        keys.number("pleats.width", pleats.width, grid.size[0] / 5.0..=grid.size[0], "m")?;
    }
    Ok(())
}

fn validate_cloth(keys: &Keys, cloth: &Cloth, particles: &mut u64) -> Result<()> {
    validate_shape(keys, cloth, particles)?;
    keys.placement(cloth.position, cloth.rotation, cloth.velocity)?;

    validate_material(keys, &cloth.material)?;
    if let Some(springs) = cloth.springs {
        keys.number("springs.structural", springs.structural, STIFFNESS_OR_ZERO, "N/m")?;
        keys.number("springs.shear", springs.shear, STIFFNESS_OR_ZERO, "N/m")?;
        keys.number("springs.bend", springs.bend, STIFFNESS_OR_ZERO, "N/m")?;
    }
    let color = cloth.color.unwrap_or_default().map(f64::from);
    keys.numbers("color", &color, 0.0..=1.0, "")?;
    keys.number("pressure", cloth.pressure, 0.0..=1e9, "Pa")?;
    keys.number("shrinkage", cloth.shrinkage, SHRINKAGE, "")?;
    validate_wearing(keys, cloth)?;
    for (index, part) in cloth.parts.iter().enumerate() {
        let keys = &keys.under(&format!("part.{index}"));
        part.material.iter().try_for_each(|material| validate_material(keys, material))?;
        keys.number("shrinkage", part.shrinkage.unwrap_or_default(), SHRINKAGE, "")?;
    }
    for (index, map) in cloth.maps.iter().enumerate() {
        keys.numbers(&format!("map.{index}.range"), &map.range, 0.0..=1e6, "")?;
        if let MapSource::File(path) = &map.source {
            keys.path(&format!("map.{index}.file"), path)?;
        }
    }
    if let Some(render_mesh) = &cloth.render_mesh {
        let keys = &keys.under("render_mesh");
        keys.number("subdivisions", render_mesh.subdivisions.into(), 0.0..=4.0, "")?;
        keys.number("thickness", render_mesh.thickness, 0.0..=10.0, "m")?;
        if let Some(mesh) = &render_mesh.mesh {
            let made = [("subdivisions", render_mesh.subdivisions > 0), ("thickness", render_mesh.thickness > 0.0)];
            keys.refuse_any(&made, "it does not go with a `mesh`; remove one of them")?;
            validate_still_mesh(keys, mesh).and_then(|()| validate_unsimulated(keys, mesh))?;
        }
    }
    cloth.pins.iter().enumerate().try_for_each(|(index, pin)| validate_pin(&keys.under(&format!("pin.{index}")), pin))
}

fn validate_material(keys: &Keys, material: &Material) -> Result<()> {
    keys.number("material.density", material.density, 1e-5..=1e5, "kg/m²")?;
    keys.numbers("material.stretch", &material.stretch, STIFFNESS, "N/m")?;
    keys.number("material.shear", material.shear, STIFFNESS_OR_ZERO, "N/m")?;
    keys.numbers("material.bending", &material.bending, 0.0..=1e6, "N·m")?;
    keys.number("material.damping", material.damping, 0.0..=100.0, "s")?;
    keys.number("material.thickness", material.thickness, 0.0..=10.0, "m")?;
    keys.number("material.friction", material.friction, 0.0..=100.0, "")
}

fn validate_wearing(keys: &Keys, cloth: &Cloth) -> Result<()> {
    keys.number("ignored_motion", cloth.ignored_motion, 0.0..=1.0, "")?;
    keys.number("teleport_distance", cloth.teleport_distance.unwrap_or(1.0), LENGTH, "m")?;
    let following =
        [("ignored_motion", cloth.ignored_motion > 0.0), ("teleport_distance", cloth.teleport_distance.is_some())];
    let name = cloth.worn_by.as_ref().or(cloth.pins.iter().find_map(|pin| pin.attach.as_ref()));
    match name.map(|name| keys.scene.collider_named(name)) {
        Some(Err(problem)) if cloth.worn_by.is_some() => keys.refuse("worn_by", problem),
        Some(Ok(wearer)) if keys.scene.colliders[wearer].mass.is_some() => {
            keys.refuse_any(&following, "the cloth's wearer has a mass, and so is moved by it; remove one of them")
        }
        _ => Ok(()),
    }
}

fn validate_pin(keys: &Keys, pin: &Pin) -> Result<()> {
    keys.number("release", pin.release.unwrap_or_default(), TIME, "s")?;
    keys.number("start", pin.start, TIME, "s")?;
    keys.number("max_distance", pin.max_distance, 0.0..=*LENGTH.end(), "m")?;
    keys.number("backstop", pin.backstop.unwrap_or_default(), 0.0..=*LENGTH.end(), "m")?;
    keys.number("weight", pin.weight, 0.0..=1.0, "")?;
    if let Some(release) = pin.release.filter(|&release| release <= pin.start && pin.start > 0.0) {
        return keys.refuse(
            "start",
            format!("{} s is not before the `release` at {release} s; use an earlier time", pin.start),
        );
    }
    if pin.attach.is_none() {
        keys.refuse_any(
            &[("joint", pin.joint.is_some()), ("skin", pin.skin)],
            "name the collider that has it, with `attach`",
        )?;
    }
    keys.refuse_any(&[("joint", pin.skin && pin.joint.is_some())], "it does not go with `skin`; remove one of them")?;
    keys.refuse_any(
        &[("backstop", !pin.skin && pin.backstop.is_some())],
        "it is measured towards the skin; add `skin = true`",
    )?;
    match &pin.selector {
        Selector::VerticesFile(path) => keys.path("vertices_file", path),
        Selector::Box(bounds) if !bounds.min.cmple(bounds.max).all() => {
            let (min, max) = (bounds.min, bounds.max);
            keys.refuse("box", format!("min {min} is not below max {max} on every axis; put the smaller values in min"))
        }
        _ => Ok(()),
    }
}

fn validate_collider(keys: &Keys, collider: &Collider) -> Result<()> {
    match (&collider.mesh, collider.shape == Shape::Mesh) {
        (Some(mesh), true) => validate_mesh(keys, mesh).and_then(|()| validate_unsimulated(keys, mesh))?,
        (Some(_), false) => keys.refuse("mesh", "it needs shape = \"mesh\"; set that, or remove it")?,
        (None, true) => keys.refuse("mesh", "add one, such as mesh = { file = \"statue.obj\" }")?,
        (None, false) => {}
    }
    match collider.shape {
        Shape::Plane | Shape::Mesh => {}
        Shape::Sphere { radius } => keys.number("radius", radius, LENGTH, "m")?,
        Shape::Capsule { radius, length } => {
            keys.number("radius", radius, LENGTH, "m")?;
            keys.number("length", length, 0.0..=*LENGTH.end(), "m")?;
        }
        Shape::Box { size } => keys.numbers("size", &size.to_array(), LENGTH, "m")?,
    }
    keys.placement(collider.position, collider.rotation, collider.velocity)?;
    keys.vector("angular_velocity", collider.angular_velocity, MAX_SPIN, "rad/s")?;
    keys.number("friction", collider.friction, 0.0..=1e3, "")?;
    keys.number("restitution", collider.restitution, 0.0..=1.0, "")?;
    keys.number("rolling_resistance", collider.rolling_resistance, 0.0..=10.0, "")?;
    keys.numbers("color", &collider.color.unwrap_or_default().map(f64::from), 0.0..=1.0, "")?;
    keys.number("mass", collider.mass.unwrap_or(1.0), 1e-6..=1e6, "kg")?;
    if collider.mass.is_some() && matches!(collider.shape, Shape::Plane | Shape::Mesh) {
        let problem = format!("a {} cannot be a rigid body; use a sphere, a capsule or a box", collider.shape.name());
        return keys.refuse("mass", problem);
    }
    collider.gripper.iter().try_for_each(|gripper| validate_gripper(&keys.under("gripper"), collider, gripper))?;
    validate_keys(keys, collider)
}

fn validate_gripper(keys: &Keys, hand: &Collider, gripper: &super::Gripper) -> Result<()> {
    keys.number("force", gripper.force, 1e-6..=1e6, "N")?;
    keys.number("speed", gripper.speed, 1e-6..=1e2, "m/s")?;
    keys.number("close", gripper.close.unwrap_or_default(), TIME, "s")?;
    keys.number("open", gripper.open.unwrap_or_default(), TIME, "s")?;
    let opens_first = gripper.open.is_some_and(|open| gripper.close.is_none_or(|close| open <= close));
    keys.refuse_any(&[("open", opens_first)], "the fingers start open; give an earlier `close`")?;
    keys.refuse_any(&[("fingers", hand.mass.is_some())], "their hand has a `mass`; remove that")?;
    let (scene, mut masses) = (keys.scene, Vec::new());
    for name in &gripper.fingers {
        let finger =
            scene.collider_named(name).map_err(|problem| scene.invalid(&format!("{}fingers", keys.prefix), problem))?;
        let all = scene.colliders.iter().flat_map(|other| &other.gripper).flat_map(|other| &other.fingers);
        if all.filter(|&other| other == name).count() > 1 {
            return keys
                .refuse("fingers", format!("`{name}` is a finger twice; give each finger a collider of its own"));
        }
        masses.push(scene.colliders[finger].mass);
    }
    keys.refuse_any(
        &[("fingers", masses[0].is_none() || masses[0] != masses[1])],
        "give both the same `mass`, such as 0.02 kg",
    )
}

fn validate_keys(keys: &Keys, collider: &Collider) -> Result<()> {
    if collider.looping && collider.keys.len() < 2 {
        return keys
            .refuse("loop", "it repeats the keys, and needs two or more; add [[collider.key]] tables, or remove it");
    }
    let other_motions = [
        ("mass", collider.mass.is_some()),
        ("velocity", collider.velocity != DVec3::ZERO),
        ("angular_velocity", collider.angular_velocity != DVec3::ZERO),
    ];
    if !collider.keys.is_empty() {
        keys.refuse_any(&other_motions, "the collider follows its keys; remove either them or this")?;
    }
    for (index, key) in collider.keys.iter().enumerate() {
        keys.number(&format!("key.{index}.time"), key.time, TIME, "s")?;
        keys.vector(&format!("key.{index}.position"), key.position.unwrap_or_default(), MAX_COORDINATE, "m")?;
        keys.vector(&format!("key.{index}.rotation"), key.rotation.unwrap_or_default(), MAX_DEGREES, "degrees")?;
        if let Some(before) = collider.keys[..index].last().filter(|before| before.time >= key.time) {
            let problem =
                format!("{} s is not after the key before, at {} s; list keys in order", key.time, before.time);
            return keys.refuse(&format!("key.{index}.time"), problem);
        }
    }
    Ok(())
}

impl super::Camera {
    pub(crate) fn validate(&self, scene: &Scene) -> Result<()> {
        let keys = Keys { scene, prefix: "camera.".to_owned() };
        keys.vector("position", self.position, MAX_COORDINATE, "m")?;
        keys.vector("target", self.target, MAX_COORDINATE, "m")?;
        let sideways = self.up.map(|up| up.cross(self.target - self.position));
        keys.refuse_any(
            &[("up", sideways.is_some_and(|own| own.try_normalize().is_none()))],
            "give a direction across the line of sight",
        )?;
        keys.number("field_of_view", self.field_of_view, 1.0..=170.0, "degrees")?;
        let is_on_target = self.position.distance(self.target) < *LENGTH.start();
        keys.refuse_any(&[("position", is_on_target)], "it is on the target; move it away")
    }
}
