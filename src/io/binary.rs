//! Arrays in little-endian order, whatever the machine's.

use std::io::{self, Write};

/// `T` must consist of 32-bit numbers.
pub fn write_words<T: bytemuck::Pod>(out: &mut impl Write, values: &[T]) -> io::Result<()> {
    let bytes: &[u8] = bytemuck::cast_slice(values);
    if cfg!(target_endian = "little") {
        return out.write_all(bytes);
    }
    bytes.as_chunks().0.iter().try_for_each(|&word| out.write_all(&u32::from_ne_bytes(word).to_le_bytes()))
}
