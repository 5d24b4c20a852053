//! Reads the body of a PLY file, text or binary, one record at a time.

use std::str::SplitAsciiWhitespace;

use super::super::refusals::CUT_SHORT;
use super::super::text::{self, excerpt};
use super::header::{Element, Header, Scalar};

/// The longest list in a record, which bounds the memory that one takes.
const MAX_LIST_LENGTH: f64 = 1e7;

pub(super) enum Body<'a> {
    Text { lines: Box<dyn Iterator<Item = (usize, &'a str)> + 'a>, line: usize, words: SplitAsciiWhitespace<'a> },
    Binary { rest: &'a [u8], big_endian: bool },
}

impl<'a> Body<'a> {
    pub fn text(text: &'a str, header: &Header) -> Self {
        let line = header.line_count;
        let lines = text::lines(text).map(move |(number, text)| (line + number, text));
        let lines =
            lines.filter(|(_, text)| !text.is_empty() && !text.starts_with('#') && !text.starts_with("comment"));
        Self::Text { lines: Box::new(lines), line, words: "".split_ascii_whitespace() }
    }

    /// Fills `record` with the values of each property.
    pub fn read(&mut self, element: &Element, record: &mut [Vec<f64>]) -> Result<(), String> {
        if let Self::Text { lines, line, words } = self {
            let (number, text) = lines.next().ok_or_else(ends_early)?;
            (*line, *words) = (number, text.split_ascii_whitespace());
        }
        for (property, values) in element.properties.iter().zip(record) {
            let length = property.length.map_or(Ok(1.0), |scalar| self.value(scalar))?;
            if !(0.0..=MAX_LIST_LENGTH).contains(&length) || length != f64::from(length as u32) {
                return Err(format!("{length:?} is not the length of a list; {CUT_SHORT}"));
            }
            values.clear();
            for _ in 0..length as u32 {
                values.push(self.value(property.value)?);
            }
        }
        if let Self::Text { words, .. } = self
            && let Some(word) = words.next().filter(|word| !word.starts_with('#'))
        {
            return Err(format!("{} is one value more than the header lists; mend the header", excerpt(word)));
        }
        Ok(())
    }

    /// Records beyond the header's counts would be lost silently.
    pub fn finish(self) -> Result<(), String> {
        if let Self::Text { mut lines, .. } = self
            && let Some((number, line)) = lines.find(|(_, line)| text::number(text::keyword(line).0).is_ok())
        {
            return Err(format!("line {number}: {} is beyond the header's counts; mend the header", excerpt(line)));
        }
        Ok(())
    }

    /// Where record `index` was read.
    pub fn place(&self, element: &Element, index: u64) -> String {
        let record = format!("{} {} of {}", excerpt(&element.name), index + 1, element.count);
        if let Self::Text { line, .. } = self { format!("line {line}, {record}") } else { record }
    }

    fn value(&mut self, scalar: Scalar) -> Result<f64, String> {
        match self {
            Self::Text { words, .. } => text::number(words.next().ok_or_else(ends_early)?),
            Self::Binary { rest, big_endian } => Ok(match scalar {
                Scalar::I8 => i8::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::U8 => u8::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::I16 => i16::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::U16 => u16::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::I32 => i32::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::U32 => u32::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::F32 => f32::from_le_bytes(take(rest, *big_endian)?).into(),
                Scalar::F64 => f64::from_le_bytes(take(rest, *big_endian)?),
            }),
        }
    }
}

/// The next value's bytes, least significant first.
fn take<const N: usize>(rest: &mut &[u8], big_endian: bool) -> Result<[u8; N], String> {
    let (&(mut bytes), after) = rest.split_first_chunk::<N>().ok_or_else(ends_early)?;
    *rest = after;
    if big_endian {
        bytes.reverse();
    }
    Ok(bytes)
}

fn ends_early() -> String {
    format!("values are missing; {CUT_SHORT}")
}
