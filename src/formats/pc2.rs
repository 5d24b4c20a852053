//! The PC2 point cache: a header of 32 bytes, and then the positions of all vertices for each sample.

use std::path::Path;

use glam::Vec3;

use super::checks::CUT_SHORT;
use super::file::read_bytes;
use crate::limits::MAX_MESH_BYTES;

const MAGIC: &[u8] = b"POINTCACHE2\0";

/// The samples for a mesh of so many `vertices`, and a digest of the file. The header's start and rate are not read.
pub fn read_point_cache(path: &Path, vertices: usize) -> Result<(Vec<Vec<Vec3>>, u64), String> {
    let bytes = read_bytes(path, MAX_MESH_BYTES)?;
    let words = bytes.strip_prefix(MAGIC).ok_or("it is not a PC2 point cache; export it as .pc2")?.as_chunks().0;
    let [_, count, _, _, samples, numbers @ ..] = words else {
        return Err(format!("the header breaks off; {CUT_SHORT}"));
    };
    let [count, samples] = [count, samples].map(|&word| u32::from_le_bytes(word) as usize);
    if count != vertices {
        return Err(format!("it has {count} vertices and the mesh has {vertices}; export both from the same object"));
    }
    let whole = numbers.len() / (3 * vertices);
    if samples == 0 || whole < samples {
        return Err(format!("its header claims {samples} samples and it holds {whole}; {CUT_SHORT}"));
    }
    let sample = |(index, points): (usize, &[[[u8; 4]; 3]])| {
        let points: Vec<_> = points.iter().map(|point| Vec3::from(point.map(f32::from_le_bytes))).collect();
        match points.iter().position(|point| !point.is_finite()) {
            Some(vertex) => Err(format!("vertex {vertex} of sample {index} is not finite; export it again")),
            None => Ok(points),
        }
    };
    let samples: Result<_, _> = numbers.as_chunks().0.chunks(vertices).take(samples).enumerate().map(sample).collect();
    Ok((samples?, xxhash_rust::xxh3::xxh3_64(&bytes)))
}
