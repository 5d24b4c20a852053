//! Keeps track of pins, grabs and forces, and tells the engine only of what changed.

use std::collections::BTreeMap;

use glam::{DAffine3, DVec3};

use crate::model::{ClothModel, Model, Selection};
use crate::physics::forces::load::Load;
use crate::pipeline::Edits;

#[derive(Default)]
pub(super) struct Loads {
    /// By vertex: the target (m) and the largest force (N).
    pub grabs: BTreeMap<u32, (DVec3, f64)>,
    /// By vertex, the collider that has grasped it.
    pub grasps: BTreeMap<u32, usize>,
    /// By vertex, in m/s²: during the next frame, and during the one in progress.
    pub next_accelerations: BTreeMap<u32, DVec3>,
    accelerations: BTreeMap<u32, DVec3>,
    /// By pinned vertex, where it is to be (m): after the next frame, and after the one in progress.
    pub next_pin_goals: BTreeMap<u32, DVec3>,
    pub pin_goals: BTreeMap<u32, DVec3>,
    /// See [`Span::ignored_velocities`](crate::pipeline::Span::ignored_velocities).
    pub ignored_velocities: BTreeMap<u32, DVec3>,
    /// See [`Span::gust_places`](crate::pipeline::Span::gust_places).
    pub gust_places: BTreeMap<u32, DVec3>,
}

impl Loads {
    pub fn begin_frame(&mut self, model: &Model, edits: &mut Edits) {
        if self.accelerations != self.next_accelerations {
            let ended = std::mem::replace(&mut self.accelerations, std::mem::take(&mut self.next_accelerations));
            self.publish(model, ended.keys().chain(self.accelerations.keys()).copied(), edits);
        }
        self.next_accelerations.clear();
        let led = std::mem::replace(&mut self.pin_goals, std::mem::take(&mut self.next_pin_goals));
        self.pin_goals.retain(|&vertex, _| model.has_fixed_pin(vertex));
        self.publish(model, led.into_keys().filter(|vertex| !self.pin_goals.contains_key(vertex)), edits);
    }

    /// Takes the goals and the grabs of a cloth along with it.
    pub fn teleport(&mut self, model: &Model, cloth: &ClothModel, jump: DAffine3, edits: &mut Edits) {
        let vertices = cloth.vertices();
        let place = self.gust_places.entry(vertices.start).or_insert_with(|| cloth.middle());
        *place = jump.transform_point3(*place);
        let goals = [&mut self.next_pin_goals, &mut self.pin_goals]
            .into_iter()
            .flat_map(|goals| goals.range_mut(vertices.clone()));
        let targets = self.grabs.range_mut(vertices.clone()).map(|(_, (target, _))| target);
        goals.map(|(_, goal)| goal).chain(targets).for_each(|point| *point = jump.transform_point3(*point));
        self.ignored_velocities.entry(vertices.start).and_modify(|ignored| *ignored = jump.transform_vector3(*ignored));
        self.publish(model, self.grabs.range(vertices).map(|(&vertex, _)| vertex), edits);
    }

    /// For a cloth that is back where the scene starts it.
    pub fn forget_travel(&mut self, cloth: &ClothModel) {
        self.ignored_velocities.remove(&cloth.vertices().start);
        self.gust_places.remove(&cloth.vertices().start);
    }

    /// Those of a cloth that have a load of any kind.
    pub fn vertices<'a>(&'a self, cloth: &'a ClothModel) -> impl Iterator<Item = u32> + 'a {
        let grabbed = self.grabs.range(cloth.vertices()).map(|(vertex, _)| vertex);
        let pushed = self.accelerations.range(cloth.vertices()).map(|(vertex, _)| vertex);
        cloth.pins().iter().chain(grabbed).chain(pushed).copied()
    }

    pub fn all_vertices(&self, model: &Model) -> Vec<u32> {
        model.cloths().iter().flat_map(|cloth| self.vertices(cloth)).collect()
    }

    /// A bound on the grabs and the forces on a cloth together, in N.
    pub fn force_on(&self, cloth: &ClothModel) -> f64 {
        let pushes = self.accelerations.range(cloth.vertices());
        let pushes = pushes.map(|(&vertex, acceleration)| acceleration.length() * cloth.vertex_mass(vertex));
        self.grabs.range(cloth.vertices()).map(|(_, (_, force))| *force).chain(pushes).sum()
    }

    /// Those of some cloths.
    pub fn select(&self, selection: Selection) -> Self {
        Self {
            grasps: selection.by_vertex(&self.grasps),
            grabs: selection.by_vertex(&self.grabs),
            next_accelerations: selection.by_vertex(&self.next_accelerations),
            accelerations: selection.by_vertex(&self.accelerations),
            next_pin_goals: selection.by_vertex(&self.next_pin_goals),
            pin_goals: selection.by_vertex(&self.pin_goals),
            ignored_velocities: selection.by_vertex(&self.ignored_velocities),
            gust_places: selection.by_vertex(&self.gust_places),
        }
    }

    /// A pin overrides a grab, and a grab a force.
    pub fn publish(&self, model: &Model, vertices: impl IntoIterator<Item = u32>, edits: &mut Edits) {
        for vertex in vertices {
            let load = match self.grabs.get(&vertex) {
                _ if model.is_pinned(vertex) => Load::pin(),
                Some(&(target, max_force)) => Load::new(target, max_force / model.vertex_mass(vertex)),
                None => Load::acceleration(self.accelerations.get(&vertex).copied().unwrap_or_default()),
            };
            edits.loads.insert(vertex, load);
        }
    }
}
