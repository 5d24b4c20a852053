//! One cloth, a grid or a mesh: where its particles start, and what they weigh.

use std::ops::Range;
use std::sync::Arc;

use glam::{DQuat, DVec2, DVec3, Vec2};

use super::maps::Maps;
use super::stencil::Stencil;
use super::triangles::Source;
use super::{RenderSurface, Triangles, grid, pressure, triangles};
use crate::Result;
use crate::physics::collider::Obstacle;
use crate::physics::motion::ColliderState;
use crate::scene::{Collider, Fit, Groups, Scene, orientation};
use crate::warning::{Warning, WarningKind};

/// Friction grows with pressure up to the pull of a thread at this strain, or this in m/s² if it is more.
const PRESSING_STRAIN: f64 = 0.005;
const MIN_MAX_SUPPORT: f64 = 1000.0;

/// One cloth of a [`Model`](super::Model).
#[derive(Clone, Debug)]
pub struct ClothModel {
    name: String,
    first_vertex: u32,
    /// A mesh is laid out as one row of all its vertices.
    pub(crate) mesh: Option<Arc<Triangles>>,
    pub(crate) source: Option<Arc<Source>>,
    pub(crate) maps: Arc<Maps>,
    pub(crate) render_surface: Option<Arc<RenderSurface>>,
    /// The collider that wears it, among those of the whole scene.
    pub(crate) wearer: Option<usize>,
    /// Once it is dressed.
    pub(crate) fit: Option<Arc<Fit>>,
    /// In Pa.
    pub(crate) pressure: f64,
    pub(crate) columns: u32,
    pub(crate) rows: u32,
    /// Along the warp and the weft, in m.
    pub(crate) size: [f64; 2],
    pub(crate) stencil: Stencil,
    /// Under the scene's integrator, in s.
    pub(super) stable_step: f64,
    /// In kg/m².
    pub(crate) density: f64,
    /// How far the mid-surface rests off a collider, in m.
    pub(crate) margin: f64,
    pub(crate) self_collision: bool,
    pub(crate) groups: Groups,
    /// Whether it meets cloth or a shell.
    pub(crate) has_contacts: bool,
    /// Whether it is a mesh whose bending and normals are held for several substeps.
    pub(crate) is_multirate: bool,
    /// Ascending, and counted over all cloths.
    pub(super) pins: Vec<u32>,
    /// Local X and Y of each column at time 0, if it does not start flat.
    profile: Option<Vec<DVec2>>,
    pub(super) centre: DVec3,
    orientation: DQuat,
    pub(crate) initial_velocity: DVec3,
}

impl ClothModel {
    pub(super) fn new(scene: &Scene, index: usize, first_vertex: u32, warnings: &mut Vec<Warning>) -> Result<Self> {
        let cloth = &scene.cloths[index];
        let name = cloth.name.clone().unwrap_or_else(|| format!("cloth{index}"));
        let key = if cloth.sewing_pattern.is_some() { "sewing_pattern" } else { "mesh" };
        let refuse = |problem| scene.invalid(&format!("cloth.{index}.{key}"), problem);
        let source = triangles::load_cloth(scene, cloth).map_err(refuse)?;
        let given = source.as_ref().map(|source| &source.repaired.mesh);
        let of_grid = cloth.grid.map_or(0, |grid| grid.particles[0] as usize * grid.particles[1] as usize);
        let vertices = given.map_or(of_grid, |mesh| mesh.positions.len());
        let maps = Maps::new(scene, index, vertices, given)?;
        let factors = given.map(|mesh| maps.factors(scene, index, mesh)).transpose()?.unwrap_or_default();
        let mesh =
            source.as_ref().map(|source| source.triangles(cloth, factors.clone()).map_err(refuse)).transpose()?;
        let shear_lowered = |shear| {
            warnings.push(WarningKind::Softened.with(format!(
                "{name}: shear lowered from {} to {shear:.3e} N/m, the most that its cells and \
                 its stretch can carry; squarer cells or a higher stretch allow more",
                cloth.material.shear
            )));
        };
        let (stencil, [columns, rows], size) = match (&mesh, cloth.grid, cloth.springs) {
            (Some(mesh), ..) => (
                Stencil::for_mesh(mesh, &cloth.material, shear_lowered),
                [mesh.positions.len() as u32, 1],
                mesh.pattern_size,
            ),
            (_, Some(grid), Some(springs)) => {
                (Stencil::textbook(grid, &cloth.material, springs), grid.particles, grid.size)
            }
            (_, Some(grid), None) => {
                (Stencil::continuum(grid, &cloth.material, shear_lowered), grid.particles, grid.size)
            }
            _ => unreachable!("validation requires a grid or a mesh"),
        };
        warnings.extend(
            mesh.as_ref()
                .and_then(|mesh| triangles::size_warning(&name, (mesh.bounds[1] - mesh.bounds[0]).max_element())),
        );
        let mut model = Self {
            name,
            first_vertex,
            mesh,
            source,
            maps: maps.into(),
            render_surface: None,
            wearer: cloth.worn_by.as_ref().and_then(|name| scene.collider_named(name).ok()),
            fit: cloth.fitting.fit.clone().filter(|fit| fit.start.len() == vertices && fit.bound.len() == vertices),
            pressure: cloth.pressure,
            columns,
            rows,
            size,
            stencil,
            stable_step: 0.0,
            density: cloth.material.density,
            margin: cloth.material.thickness / 2.0,
            self_collision: cloth.self_collision,
            groups: cloth.collision_groups,
            has_contacts: false,
            is_multirate: false,
            pins: Vec::new(),
            profile: cloth.grid.zip(cloth.pleats).map(|(grid, pleats)| grid::profile(grid, pleats)),
            centre: cloth.position,
            orientation: orientation(cloth.rotation),
            initial_velocity: cloth.velocity,
        };
        pressure::check(&model, &factors)
            .map_err(|problem| scene.invalid(&format!("cloth.{index}.pressure"), problem))?;
        warnings.extend(super::solidified::warning(&model));
        let surface =
            cloth.render_mesh.as_ref().map(|description| RenderSurface::load(scene, cloth, &model, description));
        model.render_surface =
            surface.transpose().map_err(|problem| scene.invalid(&format!("cloth.{index}.render_mesh"), problem))?;
        Ok(model)
    }

    pub(super) fn renumbered(&self, first_vertex: u32) -> Self {
        let pins = self.pins.iter().map(|&pin| first_vertex + self.local(pin) as u32).collect();
        Self { first_vertex, pins, ..self.clone() }
    }

    /// The name from the scene, or `cloth0`, `cloth1` and so on.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The range of this cloth's vertex indices, in the numbering shared by all cloths.
    pub fn vertices(&self) -> Range<u32> {
        self.first_vertex..self.first_vertex + self.columns * self.rows
    }

    /// The number of particles along the warp and the weft, if the cloth is a grid.
    pub fn grid_particles(&self) -> Option<[u32; 2]> {
        self.mesh.is_none().then_some([self.columns, self.rows])
    }

    /// Descriptions of the repairs made to the cloth's mesh so that it can be simulated.
    pub fn repairs(&self) -> &[String] {
        self.mesh.as_ref().map_or(&[], |mesh| &mesh.repairs)
    }

    /// The names of the cloth's panels, or of its mesh's materials or groups.
    pub fn parts(&self) -> &[String] {
        self.mesh.as_ref().map_or(&[], |mesh| &mesh.parts.names)
    }

    /// The number of stitches: vertices that are sewn to an earlier vertex.
    pub fn stitches(&self) -> usize {
        self.stitch_ends().count()
    }

    /// The two vertices of each stitch: a vertex, and the earlier one it is sewn to. Indices are local to this cloth.
    pub fn stitch_ends(&self) -> impl Iterator<Item = [u32; 2]> {
        let sewn = self
            .source
            .iter()
            .flat_map(|source| (0..).zip(source.repaired.sewn_to.iter().flatten().zip(&source.repaired.welded_to)));
        sewn.filter(|(_, (sewn_to, welded_to))| sewn_to != welded_to).map(|(vertex, (&target, _))| [vertex, target])
    }

    /// The position (m) that the scene gives each vertex, before any sewing or dressing.
    pub fn layout(&self) -> impl Iterator<Item = DVec3> {
        self.vertices().map(|vertex| self.given_position(vertex))
    }

    /// The number of vertices in the cloth's render mesh, if it has one.
    pub fn render_vertices(&self) -> Option<usize> {
        self.render_surface.as_ref().map(|surface| surface.points.len())
    }

    /// The indices of the pinned vertices, ascending, in the numbering shared by all cloths.
    ///
    /// Only the first of a group of welded vertices is listed. Vertices that were released or are attached to a rigid
    /// body are left out.
    pub fn pins(&self) -> &[u32] {
        &self.pins
    }

    /// The cloth's total mass, in kg.
    pub fn mass(&self) -> f64 {
        self.density * self.mesh.as_ref().map_or(self.area(), |mesh| mesh.weighted_area)
    }

    /// The cloth's area at rest, in m².
    pub fn area(&self) -> f64 {
        self.mesh.as_ref().map_or(self.size[0] * self.size[1], |mesh| mesh.area)
    }

    /// The cloth's triangles, with vertex indices in the numbering shared by all cloths.
    pub fn triangles(&self) -> impl Iterator<Item = [u32; 3]> + use<> {
        let (columns, first, mesh) = (self.columns, self.first_vertex, self.mesh.clone());
        let of_cells = self.cells().flat_map(move |corner| {
            let below = corner + columns;
            [[corner, below, corner + 1], [corner + 1, below, below + 1]]
        });
        let faces = move |mesh: Arc<Triangles>| {
            (0..mesh.faces.len()).map(move |face| mesh.faces[face].map(|vertex| first + vertex))
        };
        of_cells.chain(mesh.into_iter().flat_map(faces))
    }

    /// Its triangles within itself, welded but with their seams open.
    pub(crate) fn panel_faces(&self) -> Vec<[u32; 3]> {
        let welded =
            |local: usize| self.source.as_ref().map_or(local as u32, |source| source.repaired.welded_to[local]);
        self.triangles().map(|face| face.map(|vertex| welded(self.local(vertex)))).collect()
    }

    pub(crate) fn triangle_count(&self) -> usize {
        self.mesh.as_ref().map_or(2 * (self.columns as usize - 1) * (self.rows as usize - 1), |mesh| mesh.faces.len())
    }

    pub(crate) fn uvs(&self) -> impl Iterator<Item = Vec2> {
        self.vertices().map(|vertex| match &self.mesh {
            Some(mesh) => mesh.uvs[self.local(vertex)],
            None => self.uv(vertex).as_vec2(),
        })
    }

    pub(crate) fn local(&self, vertex: u32) -> usize {
        (vertex - self.first_vertex) as usize
    }

    /// The vertex that is stepped in its place: itself, unless it was welded.
    pub(crate) fn stand_in(&self, vertex: u32) -> u32 {
        self.mesh.as_ref().map_or(vertex, |mesh| self.first_vertex + mesh.welded_to[self.local(vertex)])
    }

    /// Whether both can share buffers.
    pub(super) fn same_layout(&self, other: &Self) -> bool {
        let render_key = |cloth: &Self| cloth.render_surface.as_ref().map(|surface| surface.key);
        render_key(self) == render_key(other)
            && match (&self.mesh, &other.mesh) {
                (Some(a), Some(b)) => Arc::ptr_eq(a, b) || (a.faces == b.faces && a.welded_to == b.welded_to),
                _ => (self.columns, self.rows) == (other.columns, other.rows),
            }
    }

    /// Where its middle vertex is at time 0, in m.
    pub(crate) fn middle(&self) -> DVec3 {
        self.initial_position(self.middle_vertex())
    }

    /// The corners of a box around it at time 0, in world coordinates.
    pub(crate) fn initial_corners(&self) -> [DVec3; 8] {
        let fitted = self.fit.as_ref().map(|fit| crate::geometry::bvh::bounds_f64(fit.start.iter().copied()));
        std::array::from_fn(|corner| {
            let is_far = glam::BVec3::new(corner & 1 != 0, corner & 2 != 0, corner & 4 != 0);
            if let Some([low, high]) = fitted {
                return DVec3::select(is_far, high, low);
            }
            match &self.mesh {
                Some(mesh) => self.centre + self.orientation * DVec3::select(is_far, mesh.bounds[1], mesh.bounds[0]),
                None => self.initial_position(
                    self.vertex(u32::from(is_far.x) * (self.columns - 1), u32::from(is_far.z) * (self.rows - 1)),
                ),
            }
        })
    }

    /// The most force of contact (m/s² of a vertex) that counts for friction in an implicit step.
    ///
    /// A solve frees only the rim of a patch that sticks. Without a limit, the tension that builds
    /// up meanwhile presses the last vertices on for good.
    pub(crate) fn max_support(&self) -> f64 {
        MIN_MAX_SUPPORT.max(PRESSING_STRAIN * self.cell_diagonal() * self.stencil.stretch_bound() / 8.0)
    }

    /// A typical distance across a cell, in m.
    pub(crate) fn cell_diagonal(&self) -> f64 {
        let of_mesh = |mesh: &Arc<Triangles>| 2.0 * (mesh.area / mesh.faces.len() as f64).sqrt();
        self.mesh.as_ref().map_or(self.stencil.diagonal_spring().rest_length, of_mesh)
    }

    /// The longest edge of a typical triangle at rest, in m.
    pub(crate) fn coarseness(&self) -> f64 {
        self.mesh.as_ref().map_or(self.cell_diagonal(), |mesh| mesh.coarseness)
    }

    pub(crate) fn vertex(&self, column: u32, row: u32) -> u32 {
        self.first_vertex + row * self.columns + column
    }

    pub(crate) fn column_and_row(&self, vertex: u32) -> (u32, u32) {
        let local = vertex - self.first_vertex;
        (local % self.columns, local / self.columns)
    }

    /// The vertex that the cloth's local origin follows.
    pub(crate) fn middle_vertex(&self) -> u32 {
        self.mesh.as_ref().map_or(self.vertex(self.columns / 2, self.rows / 2), |mesh| self.first_vertex + mesh.middle)
    }

    pub(super) fn uv(&self, vertex: u32) -> DVec2 {
        let (column, row) = self.column_and_row(vertex);
        glam::uvec2(column, row).as_dvec2() / glam::uvec2(self.columns - 1, self.rows - 1).as_dvec2()
    }

    /// At time 0, in world coordinates (m).
    pub(crate) fn initial_position(&self, vertex: u32) -> DVec3 {
        self.fit.as_ref().map_or_else(|| self.given_position(vertex), |fit| fit.start[self.local(vertex)])
    }

    /// See [`Fit::bound`].
    pub(crate) fn bound_position(&self, vertex: u32) -> DVec3 {
        self.fit.as_ref().map_or_else(|| self.given_position(vertex), |fit| fit.bound[self.local(vertex)])
    }

    /// The same before it is dressed.
    pub(crate) fn given_position(&self, vertex: u32) -> DVec3 {
        self.centre + self.orientation * self.own_position(vertex)
    }

    /// The same in its own axes.
    pub(super) fn own_position(&self, vertex: u32) -> DVec3 {
        if let Some(mesh) = &self.mesh {
            return mesh.positions[self.local(vertex)];
        }
        let flat = (self.uv(vertex) - 0.5) * DVec2::from(self.size);
        let pleated = |profile: &Vec<DVec2>| profile[self.column_and_row(vertex).0 as usize];
        self.profile.as_ref().map_or(flat.with_y(0.0), pleated).extend(flat.y)
    }

    pub(crate) fn meets(&self, collider: &Collider) -> bool {
        self.groups.meets(collider.collision_groups)
    }

    /// A collider as it sees it, in world coordinates.
    pub(crate) fn obstacle(&self, collider: &Collider, state: &ColliderState) -> Obstacle<f64> {
        Obstacle::seen_by(collider, state, [self.extent(), self.margin], DVec3::ZERO)
    }

    pub(crate) fn starts_flat(&self) -> bool {
        self.mesh.is_none() && self.profile.is_none() && self.fit.is_none()
    }

    /// Its mass over an interior particle's.
    pub(crate) fn weight(&self) -> f64 {
        self.mass() / self.stencil.mass
    }

    /// The length of its diagonal, in m.
    pub(crate) fn extent(&self) -> f64 {
        self.mesh.as_ref().map_or(self.size[0].hypot(self.size[1]), |mesh| mesh.bounds[0].distance(mesh.bounds[1]))
    }

    /// In kg. It is zero for a vertex of a mesh that is not stepped.
    pub(crate) fn vertex_mass(&self, vertex: u32) -> f64 {
        if let Some(mesh) = &self.mesh {
            return self.density * mesh.areas[self.local(vertex)];
        }
        let (column, row) = self.column_and_row(vertex);
        let stencil = &self.stencil;
        stencil.mass * stencil.share(column, self.columns) * stencil.share(row, self.rows)
    }
}

/// Their triangles, over the vertices that are stepped.
pub(crate) fn welded_faces<'a>(cloths: impl Iterator<Item = &'a ClothModel>) -> Vec<[u32; 3]> {
    cloths.flat_map(|cloth| cloth.triangles().map(|face| face.map(|vertex| cloth.stand_in(vertex)))).collect()
}
