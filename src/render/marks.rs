//! What a view paints on the cloth and draws over it. It is worked out on the host, from a state.

use glam::{DVec3, Vec3};

use super::contacts;
use super::view::{INK, LEAST_SPEED, LEAST_STRAIN, ON_CLOTH, ON_COLLIDER, PALE, View, on_scale};
use crate::State;
use crate::model::ClothModel;
use crate::physics::forces::triangle::weighted_span;
use crate::state::measure::{for_each_strain, for_each_triangle};

/// In s: the length of a velocity's line. About so many vertices of a cloth have one.
const LINE_SECONDS: f32 = 0.05;
const VELOCITY_LINES: f64 = 600.0;
/// A bend spring's middle stands off the cloth by this share of its length.
const ARC_SHARE: f32 = 0.15;
/// More would be finer than any picture's pixels, and are left out.
pub const MAX_LINES: usize = 1 << 22;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct LineEnd {
    position: Vec3,
    color: [u8; 4],
}

impl LineEnd {
    pub const LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
        array_stride: size_of::<Self>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Unorm8x4],
    };
}

pub const TINT_LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
    array_stride: 4,
    step_mode: wgpu::VertexStepMode::Vertex,
    attributes: &wgpu::vertex_attr_array![3 => Unorm8x4],
};

/// Colours are in sRGB.
pub struct Marks {
    /// For each vertex of the [`MeshBuffers`](super::mesh_buffers::MeshBuffers).
    pub tints: Vec<[u8; 4]>,
    pub lines: Vec<[LineEnd; 2]>,
}

fn opaque([red, green, blue]: [u8; 3]) -> [u8; 4] {
    [red, green, blue, u8::MAX]
}

impl Marks {
    pub fn new(view: View, state: &State) -> Self {
        let mut marks = Self { tints: vec![opaque(PALE); state.positions.len()], lines: Vec::new() };
        for cloth in state.model().cloths() {
            match view {
                View::Fabric | View::Contacts => {}
                View::Strain => marks.paint_strain(cloth, state),
                View::Velocity => marks.paint_velocity(cloth, state),
                View::Wireframe => cloth.triangles().for_each(|face| {
                    let [a, b, c] = face.map(|vertex| state.positions[vertex as usize]);
                    [[a, b], [b, c], [c, a]].into_iter().for_each(|ends| marks.line(ends, INK));
                }),
                _ if cloth.mesh.is_some() => marks.draw_mesh_springs(view, cloth, state),
                _ => marks.draw_grid_springs(view, cloth, state),
            }
        }
        if view == View::Contacts {
            for (vertices, color) in
                [(contacts::on_colliders(state), ON_COLLIDER), (contacts::on_cloth(state), ON_CLOTH)]
            {
                vertices.into_iter().for_each(|vertex| marks.tints[vertex as usize] = opaque(color));
            }
        }
        state.model().fill_welds(&mut marks.tints);
        for cloth in state.model().cloths() {
            for point in cloth.render_surface.iter().flat_map(|surface| &surface.points) {
                let nearest = cloth.vertices().start + point.corners[point.weights.max_position()];
                marks.tints.push(marks.tints[nearest as usize]);
            }
        }
        marks
    }

    fn line(&mut self, ends: [Vec3; 2], color: [u8; 3]) {
        if self.lines.len() < MAX_LINES {
            self.lines.push(ends.map(|position| LineEnd { position, color: opaque(color) }));
        }
    }

    /// On both sides of the cloth.
    fn arcs(&mut self, [start, end]: [Vec3; 2], normal: Vec3, color: [u8; 3]) {
        let lift = normal.normalize_or_zero() * (ARC_SHARE * start.distance(end));
        for middle in [lift, -lift].map(|lift| start.midpoint(end) + lift) {
            [start, end].into_iter().for_each(|end| self.line([end, middle], color));
        }
    }

    fn paint_strain(&mut self, cloth: &ClothModel, state: &State) {
        let (first, mut largest) = (cloth.vertices().start, vec![0.0_f32; cloth.vertices().len()]);
        for_each_strain(cloth, state, |vertices, strain| {
            vertices
                .iter()
                .map(|vertex| (vertex - first) as usize)
                .for_each(|at| largest[at] = largest[at].max(strain as f32));
        });
        self.tints[first as usize..]
            .iter_mut()
            .zip(largest)
            .for_each(|(tint, strain)| *tint = opaque(on_scale(strain, LEAST_STRAIN)));
    }

    fn paint_velocity(&mut self, cloth: &ClothModel, state: &State) {
        let share = cloth.vertices().len() as f64 / VELOCITY_LINES;
        let stride = if cloth.mesh.is_some() { share } else { share.sqrt() }.ceil() as u32;
        for vertex in cloth.vertices() {
            let (position, velocity) = (state.positions[vertex as usize], state.velocities[vertex as usize]);
            self.tints[vertex as usize] = opaque(on_scale(velocity.length(), LEAST_SPEED));
            if <[u32; 2]>::from(cloth.column_and_row(vertex)).iter().all(|line| line % stride == 0) {
                self.line([position, position + velocity * LINE_SECONDS], INK);
            }
        }
    }

    fn draw_grid_springs(&mut self, view: View, cloth: &ClothModel, state: &State) {
        let position = |vertex: u32| state.positions[vertex as usize];
        let offsets = match view {
            View::Structural => [[1, 0], [0, 1]],
            View::Shear => [[1, 1], [-1, 1]],
            _ => [[2, 0], [0, 2]],
        };
        for (vertex, (kind, [right, down])) in
            cloth.vertices().flat_map(|vertex| std::iter::repeat(vertex).zip(offsets.into_iter().enumerate()))
        {
            let (column, row) = cloth.column_and_row(vertex);
            let (column, row) = (column.wrapping_add_signed(right), row.wrapping_add_signed(down));
            if column >= cloth.columns || row >= cloth.rows {
                continue;
            }
            let (other, color) = (cloth.vertex(column, row), view.legend()[kind % view.legend().len()].1);
            if view == View::Bend {
                let normal = cloth.normal(vertex.midpoint(other), |vertex| position(vertex).as_dvec3());
                self.arcs([vertex, other].map(position), normal.as_vec3(), color);
            } else {
                self.line([vertex, other].map(position), color);
            }
        }
    }

    /// A triangle's springs are between weighted sums of its corners, so they are drawn as a cross at its centre.
    fn draw_mesh_springs(&mut self, view: View, cloth: &ClothModel, state: &State) {
        for_each_triangle(cloth, state, |vertices, triangle, corners| {
            let [a, b, c, far @ ..] = corners.map(|corner| DVec3::from(corner.position).as_vec3());
            let (centre, normal) = ((a + b + c) / 3.0, (b - a).cross(c - a));
            let [warp, weft] = [triangle.warp, triangle.weft]
                .map(|thread| DVec3::from(weighted_span(thread, corners).position).as_vec3());
            let arms = if view == View::Shear { [warp + weft, warp - weft] } else { [warp, weft] };
            for (kind, arm) in arms.into_iter().enumerate().filter(|_| view != View::Bend) {
                let arm = arm.normalize_or_zero() * (normal.length().sqrt() / 4.0);
                self.line([centre - arm, centre + arm], view.legend()[kind % view.legend().len()].1);
            }
            for edge in (0..3).filter(|&edge| view == View::Bend && vertices[3 + edge] != vertices[0]) {
                let beyond = (a + b + c - [a, b, c][edge] + far[edge]) / 3.0;
                self.arcs([centre, beyond], normal, view.legend()[0].1);
            }
        });
    }
}
