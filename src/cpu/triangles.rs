//! The triangles of a mesh, one to a lane.
//!
//! Their corners are copied into lanes and their parts added back in a fixed order, both four at a time by a transpose.

use glam::{Mat4, Vec4};

use super::lanes::Lanes;
use crate::model::{ClothModel, Element};
use crate::physics::Particle;
use crate::physics::real::{MAX_LANES, Vector};
use crate::physics::spring::Law;
use crate::physics::triangle::{CORNERS, Moduli, Triangle, face_normal};

struct Packet<L> {
    vertices: [[u32; MAX_LANES]; CORNERS],
    triangle: Triangle<L>,
}

pub struct Triangles<L> {
    packets: Vec<Packet<L>>,
    moduli: Moduli<L>,
    /// For each vertex, so that it lies in one cache line.
    samples: Vec<[Vec4; 2]>,
    sums: Vec<Vec4>,
    normals: Vec<Vec4>,
}

impl<L: Lanes> Triangles<L> {
    pub fn new(zero: L, cloth: &ClothModel) -> Option<Self> {
        let Moduli { structural, diagonal, bends } = cloth.stencil.moduli();
        let splat = |value| zero.constant(value);
        Some(Self {
            packets: cloth.mesh.as_ref()?.elements.chunks(L::COUNT).map(|elements| pack(zero, elements)).collect(),
            moduli: Moduli { structural: structural.map(splat), diagonal: splat(diagonal), bends: bends.map(splat) },
            samples: Vec::new(),
            sums: Vec::new(),
            normals: Vec::new(),
        })
    }

    #[inline(always)]
    pub fn sum(
        &mut self,
        law: impl Law<L>,
        particles: &[Particle<L>],
        sums: &mut [Vector<L>],
        normals: &mut [Vector<L>],
    ) {
        self.samples.clear();
        for particle in particles {
            for group in 0..L::COUNT / 4 {
                let ([a, b, c, d], [e, f, g, h]) =
                    (get_four(&particle.position, group), get_four(&particle.velocity, group));
                self.samples.extend_from_slice(&[[a, e], [b, f], [c, g], [d, h]]);
            }
        }
        for totals in [&mut self.sums, &mut self.normals] {
            totals.clear();
            totals.resize(self.samples.len(), Vec4::ZERO);
        }
        let (mut corners, samples) = ([particles[0]; CORNERS], &self.samples[..]);
        for Packet { vertices, triangle } in &self.packets {
            for (corner, vertices) in corners.iter_mut().zip(vertices) {
                for (group, &[a, b, c, d]) in vertices[..L::COUNT].as_chunks().0.iter().enumerate() {
                    let (a, b, c, d) =
                        (samples[a as usize], samples[b as usize], samples[c as usize], samples[d as usize]);
                    put_four(&mut corner.position, group, [a[0], b[0], c[0], d[0]]);
                    put_four(&mut corner.velocity, group, [a[1], b[1], c[1], d[1]]);
                }
            }
            for (part, vertices) in triangle.parts(law, &self.moduli, &corners).iter().zip(vertices) {
                scatter(&mut self.sums, vertices, part);
            }
            if !normals.is_empty() {
                let drifted = corners.map(
                    #[inline(always)]
                    |corner| law.sampled(corner),
                );
                let normal = face_normal(&drifted);
                for vertices in &vertices[..3] {
                    scatter(&mut self.normals, vertices, &normal);
                }
            }
        }
        for (packets, totals) in [(sums, &self.sums), (normals, &self.normals)] {
            for (packet, totals) in packets.iter_mut().zip(totals.chunks_exact(L::COUNT)) {
                for (group, &four) in totals.as_chunks().0.iter().enumerate() {
                    put_four(packet, group, four);
                }
            }
        }
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&self.packets[..]) + 2 * size_of_val(&self.samples[..])
    }
}

#[inline(always)]
fn get_four<L: Lanes>(vector: &Vector<L>, group: usize) -> [Vec4; 4] {
    let (x, y, z) = (&vector.x.lanes()[4 * group..], &vector.y.lanes()[4 * group..], &vector.z.lanes()[4 * group..]);
    let four = Mat4::from_cols(Vec4::from_slice(x), Vec4::from_slice(y), Vec4::from_slice(z), Vec4::ZERO).transpose();
    [four.x_axis, four.y_axis, four.z_axis, four.w_axis]
}

#[inline(always)]
fn put_four<L: Lanes>(vector: &mut Vector<L>, group: usize, [a, b, c, d]: [Vec4; 4]) {
    let components = Mat4::from_cols(a, b, c, d).transpose();
    components.x_axis.write_to_slice(&mut vector.x.lanes_mut()[4 * group..]);
    components.y_axis.write_to_slice(&mut vector.y.lanes_mut()[4 * group..]);
    components.z_axis.write_to_slice(&mut vector.z.lanes_mut()[4 * group..]);
}

#[inline(always)]
fn scatter<L: Lanes>(totals: &mut [Vec4], vertices: &[u32; MAX_LANES], parts: &Vector<L>) {
    for (group, four) in vertices[..L::COUNT].chunks_exact(4).enumerate() {
        for (&vertex, part) in four.iter().zip(get_four(parts, group)) {
            totals[vertex as usize] += part;
        }
    }
}

/// Lanes past the last element have no area, and all their corners are one vertex.
fn pack<L: Lanes>(zero: L, elements: &[Element]) -> Packet<L> {
    let lanes = |field: &dyn Fn(&Triangle<f32>) -> f32| {
        let mut lanes = zero;
        lanes.lanes_mut().iter_mut().zip(elements).for_each(|(lane, element)| *lane = field(&element.triangle));
        lanes
    };
    let vertex = |corner: usize, lane: usize| elements.get(lane).map_or(0, |element| element.vertices[corner]);
    Packet {
        vertices: std::array::from_fn(|corner| std::array::from_fn(|lane| vertex(corner, lane))),
        triangle: Triangle {
            warp: [0, 1].map(|index| lanes(&|triangle| triangle.warp[index])),
            weft: [0, 1].map(|index| lanes(&|triangle| triangle.weft[index])),
            bends: [0, 1, 2].map(|bend| std::array::from_fn(|index| lanes(&|triangle| triangle.bends[bend][index]))),
            rest_bends: [0, 1, 2].map(|bend| lanes(&|triangle| triangle.rest_bends[bend])),
            stretch_area: lanes(&|triangle| triangle.stretch_area),
            bend_area: lanes(&|triangle| triangle.bend_area),
        },
    }
}
