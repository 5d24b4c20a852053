//! Reads the curves of one glTF animation.

use glam::{DVec3, DVec4};

use super::buffers::Buffers;
use super::document::{Document, Sampler, item};
use crate::formats::checks::check_count;
use crate::formats::rig::{Curve, Interpolation, Property, find_animation};
use crate::formats::text::excerpt;
use crate::limits::MAX_MESH_VERTICES;

/// `bones` has the bone of each node that is in the scene.
pub(super) fn read(
    document: &Document,
    name: &str,
    bones: &[Option<usize>],
    buffers: &mut Buffers,
) -> Result<Vec<Curve>, String> {
    let names: Vec<_> = document.animations.iter().map(|animation| animation.name.as_deref()).collect();
    let animation = &document.animations[find_animation(name, &names)?];
    let located = |problem| format!("animation {}: {problem}", excerpt(name));
    let (mut curves, mut values) = (Vec::new(), 0);
    for channel in &animation.channels {
        let target = &channel.target;
        let named = target.node.map(|node| (node, target.path.as_str()));
        let Some((node, path)) = named.or_else(|| target.extensions.pointed_at()) else { continue };
        let property = match path {
            "translation" => Property::Translation,
            "rotation" => Property::Rotation,
            "scale" => Property::Scale,
            "weights" => Property::Weight(0),
            _ => continue,
        };
        let Some(bone) = *item(bones, node, "node").map_err(located)? else { continue };
        let sampler = item(&animation.samplers, channel.sampler, "sampler").map_err(located)?;
        let read = read_curves(sampler, bone, property, buffers).map_err(located)?;
        values += read.iter().map(|curve| curve.values.len() as u64).sum::<u64>();
        check_count(values, MAX_MESH_VERTICES, "keys").map_err(located)?;
        curves.extend(read);
    }
    if curves.is_empty() {
        return Err(located("it moves no node and no morph target; animate one".to_owned()));
    }
    Ok(curves)
}

/// One curve, or one for each morph target.
fn read_curves(
    sampler: &Sampler,
    bone: usize,
    property: Property,
    buffers: &mut Buffers,
) -> Result<Vec<Curve>, String> {
    let (interpolation, values_a_key) = match sampler.interpolation.as_deref().unwrap_or("LINEAR") {
        "LINEAR" => (Interpolation::Linear, 1),
        "STEP" => (Interpolation::Step, 1),
        "CUBICSPLINE" => (Interpolation::Cubic, 3),
        other => return Err(format!("the interpolation {} is not known; export the file again", excerpt(other))),
    };
    let times = buffers.accessor::<1>(sampler.input)?.into_flattened();
    let values: Vec<_> = match property {
        Property::Rotation => buffers.accessor(sampler.output)?.into_iter().map(DVec4::from_array).collect(),
        Property::Weight(_) => {
            buffers.accessor(sampler.output)?.into_iter().map(|[weight]| DVec4::X * weight).collect()
        }
        _ => buffers.accessor(sampler.output)?.into_iter().map(|value| DVec3::from_array(value).extend(0.0)).collect(),
    };
    let count =
        if matches!(property, Property::Weight(_)) { values.len() / (values_a_key * times.len()).max(1) } else { 1 };
    if times.is_empty() || values.len() != count * values_a_key * times.len() {
        return Err(format!("a curve has {} values for {} times; export the file again", values.len(), times.len()));
    }
    if !times.is_sorted() || !times.iter().all(|time| time.is_finite()) || !values.iter().all(|value| value.is_finite())
    {
        return Err("a curve's times are out of order, or it is not finite; export the file again".to_owned());
    }
    let curve = |index: usize| Curve {
        bone,
        property: if matches!(property, Property::Weight(_)) { Property::Weight(index) } else { property },
        interpolation,
        times: times.clone(),
        values: values[index..].iter().copied().step_by(count).collect(),
    };
    Ok((0..count).map(curve).collect())
}
