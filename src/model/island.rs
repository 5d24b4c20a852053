//! The part of a model that is stepped together. It is a model of its own, so the backends know nothing of islands.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Model;
use crate::Result;

/// The cloths and the colliders of an island, each ascending. A collider without a mass may be in many.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Members {
    pub cloths: Vec<usize>,
    pub colliders: Vec<usize>,
    /// One that is not running only keeps its particles.
    pub is_running: bool,
}

impl Members {
    pub fn contains(&self, other: &Self) -> bool {
        let covers = |own: &[usize], other: &[usize]| other.iter().all(|index| own.binary_search(index).is_ok());
        covers(&self.cloths, &other.cloths) && covers(&self.colliders, &other.colliders)
    }

    pub fn has_bodies(&self, model: &Model) -> bool {
        model.collider_set().bodies.first().is_some_and(|body| self.colliders.binary_search(&body.collider).is_ok())
    }
}

impl Model {
    /// Whether an `other` model, which differs only by some pins and colliders, makes the same of these `members`.
    pub(crate) fn has_same_island(&self, other: &Self, Members { cloths, colliders, .. }: &Members) -> bool {
        let keeps_cloth = |&index: &usize| {
            let anchors = [self, other].map(|own| {
                own.anchors_of(index).map(|anchor| (anchor, anchor.holds_at(own.0.time))).collect::<Vec<_>>()
            });
            let collides = [self, other].map(|own| own.cloths().get(index).map(|cloth| cloth.self_collision));
            anchors[0] == anchors[1] && collides[0] == collides[1]
        };
        let keeps_track = |&index: &usize| self.collider_set().tracks[index] == other.collider_set().tracks[index];
        cloths.iter().all(keeps_cloth) && colliders.iter().all(keeps_track)
    }

    /// With the substeps and the contacts that its `members` need by themselves.
    pub(crate) fn island(&self, Members { cloths, colliders, is_running }: &Members) -> Result<Self> {
        if *is_running && [cloths.len(), colliders.len()] == [self.cloths().len(), self.colliders().len()] {
            return Ok(self.clone());
        }
        let (mut own, mut anchors, mut first_vertex) = (Vec::new(), Vec::new(), 0);
        for (place, &index) in cloths.iter().enumerate() {
            let cloth = &self.cloths()[index];
            let vertex = |vertex: u32| first_vertex + cloth.local(vertex) as u32;
            anchors.extend(self.anchors_of(index).map(|anchor| anchor.renumbered(place, vertex, colliders)));
            own.push(cloth.renumbered(first_vertex));
            own[place].self_collision &= is_running;
            first_vertex = own[place].vertices().end;
        }
        let scene = self.scene().subset(cloths, colliders);
        let collider_set = self.collider_set().subset(&scene, colliders);
        Self::assemble(scene, own, collider_set, (anchors, self.0.time), false, Vec::new())
    }
}

/// Some `cloths` of one model, which are the first ones of another.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub from: &'a Model,
    pub cloths: &'a [usize],
    pub to: &'a Model,
}

impl Selection<'_> {
    /// The entries of their vertices, as the second model counts those.
    pub fn by_vertex<T: Copy>(self, entries: &BTreeMap<u32, T>) -> BTreeMap<u32, T> {
        let cloths = self.cloths.iter().zip(self.to.cloths()).take_while(|_| !entries.is_empty());
        let renumbered = cloths.flat_map(|(&index, own)| {
            let (cloth, first) = (&self.from.cloths()[index], own.vertices().start);
            entries.range(cloth.vertices()).map(move |(&vertex, &entry)| (first + cloth.local(vertex) as u32, entry))
        });
        renumbered.collect()
    }

    /// Takes out their entries, likewise.
    pub fn by_cloth<T>(self, entries: &mut BTreeMap<usize, T>) -> BTreeMap<usize, T> {
        (0..).zip(self.cloths).filter_map(|(place, index)| Some((place, entries.remove(index)?))).collect()
    }
}
