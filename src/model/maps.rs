//! Turns a cloth's maps and parts into factors for each vertex and each face.

use std::ops::RangeInclusive;

use super::lists::read_list;
use crate::Result;
use crate::formats::Mesh;
use crate::limits::MAX_SHRINKAGE;
use crate::scene::{Cloth, Map, MapSource, Material, Quantity, Scene, unknown};

/// For stretch and mass. Beyond them the step would be set by one vertex.
const STIFF_FACTORS: RangeInclusive<f64> = 1e-3..=1e3;
const OTHER_FACTORS: RangeInclusive<f64> = 0.0..=1e6;

/// For each of a cloth's maps: what it scales, and its factor at each vertex.
#[derive(Debug, Default)]
pub struct Maps(pub Vec<(Quantity, Vec<f64>)>);

/// On the cloth's own material. Each list is empty if the cloth is the same all over.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Factors {
    /// For each face: on its stretch and its bending, on its rest lengths, and on its density.
    pub stiffnesses: Vec<[f64; 2]>,
    pub lengths: Vec<f64>,
    densities: Vec<f64>,
    /// For each vertex.
    masses: Vec<f64>,
}

impl Factors {
    /// On a `face`'s share in the mass of its `vertex`.
    pub fn mass(&self, face: usize, vertex: u32) -> f64 {
        self.densities.get(face).zip(self.masses.get(vertex as usize)).map_or(1.0, |(density, mass)| density * mass)
    }
}

impl Maps {
    /// Of cloth `index`, which has so many `vertices` and perhaps a `mesh`.
    pub fn new(scene: &Scene, index: usize, vertices: usize, mesh: Option<&Mesh>) -> Result<Self> {
        let read = |(number, map): (usize, &Map)| {
            let factors = factors(scene, map, vertices, mesh)
                .and_then(|factors| check_use(&scene.cloths[index], map.scales).map(|()| factors));
            Ok((map.scales, factors.map_err(|problem| scene.invalid(&format!("cloth.{index}.map.{number}"), problem))?))
        };
        let maps = Self(scene.cloths[index].maps.iter().enumerate().map(read).collect::<Result<_>>()?);
        for (number, &(quantity, _)) in maps.0.iter().enumerate() {
            let allowed =
                if matches!(quantity, Quantity::Stretch | Quantity::Mass) { STIFF_FACTORS } else { OTHER_FACTORS };
            let mut products = (0..vertices).map(|vertex| (vertex, maps.factor(quantity, vertex)));
            if let Some((vertex, factor)) = products.find(|(_, factor)| !allowed.contains(factor)) {
                let (least, most) = allowed.into_inner();
                let problem = format!(
                    "it scales the {quantity} of vertex {vertex} by {factor}; use {least} to {most}, with a `range` such as [1, 10] if need be"
                );
                return Err(scene.invalid(&format!("cloth.{index}.map.{number}"), problem));
            }
        }
        Ok(maps)
    }

    /// Several maps of one quantity multiply.
    pub fn factor(&self, quantity: Quantity, vertex: usize) -> f64 {
        self.0.iter().filter(|(own, _)| *own == quantity).map(|(_, factors)| factors[vertex]).product()
    }

    /// With the parts and the shrinkage of cloth `index`.
    pub fn factors(&self, scene: &Scene, index: usize, mesh: &Mesh) -> Result<Factors> {
        let (cloth, mut factors) = (&scene.cloths[index], Factors::default());
        if cloth.parts.is_empty()
            && cloth.shrinkage == 0.0
            && self.0.iter().all(|(own, _)| *own == Quantity::MaxDistance)
        {
            return Ok(factors);
        }
        let mut parts = vec![(cloth.material, cloth.shrinkage); mesh.parts.names.len()];
        for (number, part) in cloth.parts.iter().enumerate() {
            let refuse =
                |key: &str, problem: String| scene.invalid(&format!("cloth.{index}.part.{number}.{key}"), problem);
            let names: Vec<_> = mesh.parts.names.iter().map(String::as_str).collect();
            let Some(place) = names.iter().position(|&name| name == part.name) else {
                let unnamed = "the mesh names no materials and no groups; export them, or remove the part";
                return Err(refuse(
                    "name",
                    if names.is_empty() { unnamed.to_owned() } else { unknown("part", &part.name, &names) },
                ));
            };
            parts[place] = (part.material.unwrap_or(parts[place].0), part.shrinkage.unwrap_or(parts[place].1));
            let [stretch, bending, density] = ratios(&parts[place].0, &cloth.material);
            if !(STIFF_FACTORS.contains(&stretch)
                && STIFF_FACTORS.contains(&density)
                && OTHER_FACTORS.contains(&bending))
            {
                return Err(refuse(
                    "material",
                    "it is over a thousand times from the cloth's own; make them more alike".to_owned(),
                ));
            }
        }
        for (face, corners) in mesh.triangles.iter().enumerate() {
            let mean =
                |quantity| corners.iter().map(|&vertex| self.factor(quantity, vertex as usize)).sum::<f64>() / 3.0;
            let (material, shrinkage) =
                mesh.parts.of_faces.get(face).map_or((cloth.material, cloth.shrinkage), |&part| parts[part as usize]);
            let ([stretch, bending, density], shrinkage) =
                (ratios(&material, &cloth.material), shrinkage * mean(Quantity::Shrinkage));
            if !(-1.0..=MAX_SHRINKAGE).contains(&shrinkage) {
                let problem = format!(
                    "it takes the shrinkage at vertex {} to {shrinkage:.3}; keep that from -1 to {MAX_SHRINKAGE}",
                    corners[0]
                );
                return Err(scene.invalid(&format!("cloth.{index}.map"), problem));
            }
            factors.stiffnesses.push([stretch * mean(Quantity::Stretch), bending * mean(Quantity::Bending)]);
            factors.lengths.push(1.0 - shrinkage);
            factors.densities.push(density);
        }
        factors.masses = (0..mesh.positions.len()).map(|vertex| self.factor(Quantity::Mass, vertex)).collect();
        Ok(factors)
    }
}

/// Of stretch, bending and density.
fn ratios(own: &Material, cloth: &Material) -> [f64; 3] {
    let ratio =
        |own: [f64; 2], cloth: [f64; 2]| if own == cloth { 1.0 } else { (own[0] + own[1]) / (cloth[0] + cloth[1]) };
    [ratio(own.stretch, cloth.stretch), ratio(own.bending, cloth.bending), own.density / cloth.density]
}

fn check_use(cloth: &Cloth, quantity: Quantity) -> std::result::Result<(), String> {
    match quantity {
        Quantity::Shrinkage if cloth.shrinkage == 0.0 && cloth.parts.iter().all(|part| part.shrinkage.is_none()) => {
            Err("there is no shrinkage to scale; give the cloth one, such as shrinkage = 0.2".to_owned())
        }
        Quantity::MaxDistance if cloth.pins.iter().all(|pin| pin.max_distance == 0.0) => {
            Err("there is no distance to scale; give the cloth a pin with one, such as max_distance = 0.05".to_owned())
        }
        _ => Ok(()),
    }
}

fn factors(scene: &Scene, map: &Map, vertices: usize, mesh: Option<&Mesh>) -> std::result::Result<Vec<f64>, String> {
    let number = |word: &str| {
        word.parse().map_err(|_| "is not a number; write numbers like 0.25, separated by white space or commas")
    };
    let values: Vec<f64> = match (&map.source, mesh.map_or(&[][..], |mesh| &mesh.colors)) {
        (MapSource::Values(values), _) => values.to_vec(),
        (MapSource::File(path), _) => read_list(&scene.resolve(path), number)?,
        (MapSource::Color(_), []) => {
            return Err("the cloth has no vertex colours; export them in an .obj, a .ply or a .glb".to_owned());
        }
        (&MapSource::Color(channel), colors) => colors.iter().map(|color| color[channel as usize].into()).collect(),
    };
    if values.len() != vertices {
        return Err(format!(
            "it has {} values; give one for each of the {vertices} vertices, with a point for decimals",
            values.len()
        ));
    }
    Ok(values.iter().map(|value| map.range[0] + (map.range[1] - map.range[0]) * value).collect())
}
