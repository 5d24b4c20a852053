use glam::{DVec3, Vec2};

use super::{area, assert_refused, load, normals};

pub const SHEET: &str = "mtllib missing.mtl\no Sheet\nv 0 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\n\
    vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nvn 0 0 1\nusemtl cotton\ns off\nf 1/1/1 2/2/1 3/3/1 4/4/1\n";
pub const PARTS: &str = "o Front panel\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n\
    o Back\nv 0 0 1\nv 9 9 9\nv 2 0 1\nv 0 2 1\nvt 0.5 0.25\ng trim hem\nf -4/1 -2/1 -1/1\n";
const CORNERS: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";

#[test]
fn a_sheet_is_the_same_however_it_is_saved() {
    let sheet = load("obj", SHEET, None).unwrap();
    assert_eq!(sheet.positions[2], DVec3::new(2.0, 1.0, 0.0));
    assert_eq!(sheet.triangles, [[0, 1, 2], [0, 2, 3]]);
    assert_eq!(sheet.corner_uvs[1], [Vec2::ZERO, Vec2::ONE, Vec2::Y]);
    let face = "f 1/1/1 2/2/1 3/3/1 4/4/1\n";
    let texts = [
        SHEET.replace('\n', "\r\n").trim_end().to_owned(),
        SHEET.replace('\n', "\r"),
        SHEET.replace(' ', " \t"),
        SHEET.replace(' ', "\u{a0}"),
        SHEET.replace('\n', " # a remark \\\n\n  "),
        SHEET.replace("mtllib missing.mtl\no Sheet\n", "\u{feff}"),
        SHEET.replace("v 2 1 0", "v +2. 1e0 \\\n-0 1\nunheard of"),
        SHEET.replace(face, "f -4/-4 -3/-3 -2/-2 -1/-1"),
        SHEET.replace("vt 0 0", "vt nan nan"),
        format!("usemtl cotton\n{face}") + &SHEET.replace(face, ""),
    ];
    let utf16 = format!("\u{feff}{SHEET}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [b"# caf\xe9\n", SHEET.as_bytes()].concat();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, latin1]) {
        assert_eq!(load("obj", &bytes, None).as_ref(), Ok(&sheet), "{}", bytes.escape_ascii());
    }
}

#[test]
fn an_object_keeps_its_own_vertices_in_order() {
    let all = load("obj", PARTS, None).unwrap();
    assert_eq!(all.triangles, [[0, 1, 2], [3, 5, 6]]);
    assert_eq!(all.corner_uvs, [[Vec2::ZERO; 3], [Vec2::new(0.5, 0.25); 3]]);
    let back = load("obj", PARTS, Some("Back")).unwrap();
    assert_eq!((&back.positions[..], &back.triangles[..]), (&all.positions[3..], &[[0, 2, 3]][..]));
    assert_eq!(load("obj", PARTS, Some("Front panel")).unwrap().positions, all.positions[..3]);
    assert_eq!(load("obj", PARTS, Some("hem")).unwrap().triangles, [[0, 1, 2]]);
    assert_refused(load("obj", PARTS, Some("Sleeve")), "`Back`, `Front panel`, `trim hem`");
    assert_refused(load("obj", format!("{PARTS}o Bare"), Some("Bare")), "`Bare` has no faces");
}

#[test]
fn concave_polygons_keep_their_area_and_winding() {
    let dart = &[[0, 0], [2, 1], [4, 0], [2, 3]][..];
    let ell = &[[0, 0], [1, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]][..];
    let ring = &[[0, 0], [3, 0], [3, 3], [0, 3], [0, 0], [1, 1], [1, 2], [2, 2], [2, 1], [1, 1]][..];
    for (outline, true_area) in [(dart, 4.0), (ell, 3.0), (ring, 8.0)] {
        for (start, mirror) in (0..outline.len()).flat_map(|start| [(start, 1), (start, -1)]) {
            let vertices: String = outline.iter().map(|[y, z]| format!("v 5 {} {z}\n", y * mirror)).collect();
            let face: String = (0..outline.len()).map(|at| format!(" {}", (start + at) % outline.len() + 1)).collect();
            let mesh = load("obj", format!("{vertices}f{face}"), None).unwrap();
            assert_eq!(area(&mesh), true_area);
            assert!(normals(&mesh).all(|normal| normal.x * f64::from(mirror) > 0.0));
            assert!((0..outline.len() as u32).all(|vertex| mesh.triangles.as_flattened().contains(&vertex)));
        }
    }
}

#[test]
fn refusals_name_the_line_and_the_value() {
    for (rest, phrase) in [
        ("f 1 2 4\n", "line 4: vertex 4 is out of range, as there are 3"),
        ("f 0 1 2\n", "line 4: index 0 is out of range"),
        ("f -4 1 2\n", "line 4: index -4 is out of range"),
        ("f 1 2 x\n", "line 4: `x` is not an index"),
        ("vt 0 0\nf 1/1 2/1 3/2\n", "line 5: UV 2 is out of range"),
        ("f 1 2", "line 4: a face needs at least 3 corners, not 2"),
        ("f 1//1 2//1 3", "line 4: `f 1//1 2//1 3` breaks off"),
        ("v 1 2", "line 4: a vertex needs three numbers"),
        ("v 1,5 2 3", "line 4: `1,5` is not a number"),
        ("v 1 nan 3", "line 4: the position (1.0, NaN, 3.0) is not finite"),
        ("\0", "line 4: a zero byte"),
        (&format!("f{}", " 1".repeat(5000)), "more than the limit of 4096"),
        ("l 1 2", "no faces"),
    ] {
        assert_refused(load("obj", format!("{CORNERS}{rest}"), None), phrase);
    }
}
