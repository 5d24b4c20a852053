//! A band, as the integrators that take several passes see it.

use glam::DVec3;

use super::band::{Band, REACH, get_lane};
use super::lanes::Lanes;
use super::springs::{Carry, Pending, Springs};
use super::stencil::line_kind;
use super::survey::Survey;
use crate::model::ClothModel;
use crate::physics::integrate::Motion;
use crate::physics::load::Load;
use crate::physics::real::Vector;
use crate::physics::spring::Law;
use crate::physics::{Particle, Site};
use crate::solver::Patch;

pub struct BandPatch<'a, L> {
    pub zero: L,
    pub cloth: &'a ClothModel,
    pub band: &'a mut Band<L>,
    pub survey: &'a Survey,
    pub pending: &'a mut Vec<Pending<L>>,
}

impl<L: Lanes> BandPatch<'_, L> {
    /// Of a packet of a mesh, in 1/kg. It is zero where there is nothing to step.
    fn inverse_masses(&self, packet: usize) -> L {
        let (mut lanes, vertices) = (self.zero, self.cloth.vertices());
        for (lane, vertex) in
            lanes.lanes_mut().iter_mut().zip(vertices.start + (packet * L::COUNT) as u32..vertices.end)
        {
            let mass = self.cloth.vertex_mass(vertex);
            *lane = if mass > 0.0 { (1.0 / mass) as f32 } else { 0.0 };
        }
        lanes
    }
}

impl<L: Lanes> Patch<L> for BandPatch<'_, L> {
    fn enable<T>(zero: L, work: impl FnOnce() -> T) -> T {
        zero.enable(work)
    }

    fn row_length(&self) -> usize {
        self.band.packets_a_row
    }

    #[inline(always)]
    fn particles(&mut self) -> &mut [Particle<L>] {
        let own = self.band.packets_of(self.band.rows.clone());
        &mut self.band.packets[own]
    }

    fn first_row(&self) -> usize {
        self.band.rows.start
    }

    fn share(&mut self) {
        self.band.exchange();
    }

    #[inline]
    fn locate(&self, vertex: u32) -> usize {
        let (packet, lane) = self.band.slot(self.cloth.column_and_row(vertex));
        packet * L::COUNT + lane
    }

    #[inline]
    fn particle(&self, slot: usize) -> [DVec3; 2] {
        let Particle { position, velocity } = &self.band.packets[slot / L::COUNT];
        [get_lane(position, slot % L::COUNT).as_dvec3(), get_lane(velocity, slot % L::COUNT).as_dvec3()]
    }

    fn list_sites(&self, sites: &mut Vec<Site<L>>) {
        let (zero, band, count) = (self.zero, &*self.band, self.band.packets_a_row);
        let (one, mass) = (zero.splat(1.0), zero.constant(self.cloth.stencil.mass));
        zero.enable(
            #[inline(always)]
            || {
                for (offset, packet) in band.packets_of(band.rows.clone()).enumerate() {
                    let (row, column) = (band.rows.start + offset / count, offset % count);
                    let mut inverse_mass =
                        band.weights[line_kind(row, band.cloth_rows)][line_kind(column, count)].inverse_mass;
                    if band.triangles.is_some() {
                        inverse_mass = self.inverse_masses(column);
                    }
                    let exists = zero.less_than(inverse_mass);
                    let mut load =
                        band.load(packet).copied().unwrap_or(Load { vector: Vector::zero(zero), grip: zero });
                    load.grip = L::select(exists, load.grip, -one);
                    load.vector = Vector::select(exists, load.vector, Vector::zero(zero));
                    let inverse_weight = L::select(exists, inverse_mass * mass, one);
                    sites.push(Site { weight: one / inverse_weight, inverse_weight, load });
                }
            },
        );
    }

    #[inline(always)]
    fn sum_springs(&mut self, law: impl Law<L>, sums: &mut [Vector<L>], normals: &mut [Vector<L>]) {
        if let Some(triangles) = &mut self.band.triangles {
            let particles = &self.band.packets[..self.band.packets_a_row];
            return self.zero.enable(
                #[inline(always)]
                || triangles.sum(law, particles, sums, normals),
            );
        }
        self.band.exchange();
        let (band, count) = (&*self.band, self.band.packets_a_row);
        let springs = Springs { law, has_skip_stiffness: self.cloth.stencil.skip > 0.0 };
        self.pending.clear();
        self.pending.resize(count, Pending::new(self.zero));

        for row in band.rows_within(1).start..band.rows.end {
            let (here, rest) = band.packets[band.packets_of(row..row + 1 + REACH)].split_at(count);
            let (below, further) = rest.split_at(count);
            let row_weights = &band.weights[line_kind(row, band.cloth_rows)];
            let mut carry = Carry::new(self.zero);
            for (packet, pending) in self.pending.iter_mut().enumerate() {
                let next = (packet + 1).min(count - 1);
                let around = [&here[packet], &here[next], &below[packet], &below[next], &further[packet]];
                let weights = &row_weights[line_kind(packet, count)];
                let (sum, normal) = springs.sum(around, weights, &mut carry, pending, !normals.is_empty());
                // The rows above the band only pull.
                if let Some(own_row) = row.checked_sub(band.rows.start) {
                    sums[own_row * count + packet] = sum;
                    if let Some(stored) = normals.get_mut(own_row * count + packet) {
                        *stored = normal;
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn nearby(&self, index: usize, motion: &Motion<L>, free: L::Mask) -> &[u32] {
        let (band, count) = (&*self.band, self.band.packets_a_row);
        let tiles = self.survey.tiles_of_row(band.rows.start - band.first_stored_row + index / count, count);
        self.survey.nearby(tiles.get(index % count), motion, free)
    }

    fn combine(&mut self, rows: &[DVec3], fold: fn(DVec3, DVec3) -> DVec3) -> DVec3 {
        self.band.team.combine(self.band.rows.start, rows.iter().copied(), fold)
    }
}
