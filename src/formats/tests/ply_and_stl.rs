use glam::Vec2;

use super::{area, assert_refused, load, obj};

const PLY_HEADER: &str = "ply\nformat ascii 1.0\ncomment before end_header\nelement vertex 4\n\
    property float x\nproperty float y\nproperty float z\nproperty float s\nproperty float t\n\
    element face 1\nproperty list uchar uint vertex_indices\nelement edge 1\nproperty short crease\nend_header\n";
const PLY_VERTICES: &str = "0 0 0 0 0\n2 0 0 1 0\n2 1 0 1 1\n0 1 0 0 1\n";
pub const TEXT_STL: &str = "solid left wing\nfacet normal 0 0 1\n outer loop\n  vertex 0 0 0\n  vertex 2 0 0\n  \
    vertex 0 1 0\n endloop\nendfacet\nendsolid left wing\n";

pub fn text_ply() -> String {
    format!("{PLY_HEADER}{PLY_VERTICES}4 0 1 2 3\n7\n")
}

pub fn binary_ply(format: &str, to_bytes: fn(u32) -> [u8; 4]) -> Vec<u8> {
    let mut bytes = PLY_HEADER.replace("ascii", format).into_bytes();
    bytes.extend(PLY_VERTICES.split_whitespace().flat_map(|word| to_bytes(word.parse::<f32>().unwrap().to_bits())));
    bytes.push(4);
    bytes.extend((0..4).flat_map(to_bytes).chain([7, 7]));
    bytes
}

pub fn binary_stl(claimed_count: u32) -> Vec<u8> {
    let mut bytes = format!("{:80}", "solid but binary").into_bytes();
    bytes.extend(claimed_count.to_le_bytes());
    bytes.extend([0u8, 0, 1, 0, 0, 0, 2, 0, 0, 0, 1, 0].into_iter().flat_map(|value| f32::from(value).to_le_bytes()));
    bytes.extend([0, 0]);
    bytes
}

#[test]
fn every_kind_of_ply_gives_the_same_sheet() {
    for bytes in [
        text_ply().into_bytes(),
        format!("\u{feff}{}", text_ply().replace('\n', "\r\n")).into_bytes(),
        text_ply().replace('\n', "\r").into_bytes(),
        binary_ply("binary_little_endian", u32::to_le_bytes),
        binary_ply("binary_big_endian", u32::to_be_bytes),
    ] {
        assert_eq!(
            load("ply", bytes, None).unwrap(),
            load("obj", obj::SHEET.replace("usemtl cotton", "").replace("o Sheet", ""), None).unwrap()
        );
    }
}

#[test]
fn a_binary_body_starts_after_the_header_whatever_its_line_ends() {
    let whole = binary_ply("binary_little_endian", u32::to_le_bytes);
    let (header, body) = whole.split_at(PLY_HEADER.replace("ascii", "binary_little_endian").len());
    // The first byte of the body is a line feed too.
    let body = [b"\n", &body[1..]].concat();
    let expected = load("ply", [header, &body].concat(), None).unwrap();
    assert_eq!(expected.positions[0].x, f64::from(f32::from_bits(10)));
    for (others, last) in [("\n", "\r\n"), ("\r\n", "\r\n"), ("\r\n", "\n"), ("\r", "\r")] {
        let header = str::from_utf8(header).unwrap().trim_end().replace('\n', others) + last;
        assert_eq!(load("ply", [header.as_bytes(), &body].concat(), None).unwrap(), expected, "{others:?}, {last:?}");
    }
}

#[test]
fn ply_faces_may_carry_the_uvs() {
    let text = text_ply().replace("indices\n", "indices\nproperty list uchar float texcoord\n");
    let mesh = load("ply", text.replace("4 0 1 2 3", "3 0 1 2 6 1 1 0 1 1 0"), None).unwrap();
    assert_eq!(mesh.corner_uvs, [[Vec2::ONE, Vec2::Y, Vec2::X]]);
}

#[test]
fn broken_ply_is_refused() {
    for (old, new, phrase) in [
        ("vertex 4", "vertex 1000000000", "1000000000 vertices are more than the limit of 6000000"),
        ("face 1", "face 1000000000", "more than the limit of 2000000"),
        ("edge 1", "edge 1000000000000", "cut short"),
        ("1 2 3", "1 2 4", "line 19, `face` 1 of 1: vertex 4 is out of range"),
        ("1 2 3", "1 2 -1", "vertex -1 is out of range"),
        ("1 2 3", "1 2", "cut short"),
        ("1 2 3", "1 2 3 0", "one value more"),
        ("7\n", "7\n8\n", "line 21: `8` is beyond"),
        ("float z", "half z", "line 7: `property half z`"),
        ("float z", "float w", "x, y and z"),
    ] {
        assert_refused(load("ply", text_ply().replace(old, new), None), phrase);
    }
    assert_refused(load("ply", text_ply(), Some("Shirt")), "leave out `object`");
}

#[test]
fn both_kinds_of_stl_give_the_same_triangle() {
    let mesh = load("stl", TEXT_STL, None).unwrap();
    assert_eq!((area(&mesh), &mesh.triangles[..]), (1.0, &[[0, 1, 2]][..]));
    let shouted = TEXT_STL.to_uppercase().replace('\n', "\r\n").into_bytes();
    for bytes in [shouted, binary_stl(1), [binary_stl(1), vec![0; 7]].concat()] {
        assert_eq!(load("stl", bytes, None).unwrap(), mesh);
    }
    let both = TEXT_STL.replace("left", "right").replace('2', "4") + TEXT_STL;
    assert_eq!(area(&load("stl", &both, None).unwrap()), 3.0);
    assert_eq!(load("stl", &both, Some("left wing")).unwrap(), mesh);
}

#[test]
fn broken_stl_is_refused() {
    assert_refused(load("stl", binary_stl(1_000_000_000), None), "claims 1000000000 triangles, but 1 follow");
    assert_refused(load("stl", TEXT_STL.replace("endsolid left wing", ""), None), "line 8: the file ends");
    assert_refused(load("stl", TEXT_STL.replace("vertex 0 1 0", ""), None), "line 7: a face needs");
}
