//! Patterns and loose edges become closed garments before time 0.

use std::collections::BTreeMap;
use std::f64::consts::PI;

use muslin::glam::{Vec2, Vec3};
use muslin::scene::{Cloth, Collider, Material, Mesh, Pin, SewingPattern};
use muslin::{Backend, Checkpoint, Model, Scene, State};
use serde_json::{Value, json};

use crate::support::*;

/// In cm, with its edges along the bottom, the right, the top and the left.
fn rectangle(width: f64, height: f64, translation: [f64; 3], yaw: f64) -> Value {
    let vertices = [[-width / 2.0, 0.0], [width / 2.0, 0.0], [width / 2.0, height], [-width / 2.0, height]];
    let edges = [[0, 1], [1, 2], [2, 3], [3, 0]].map(|ends| json!({ "endpoints": ends }));
    json!({ "vertices": vertices, "edges": edges, "translation": translation, "rotation": [0.0, yaw, 0.0] })
}

fn stitch(first: &str, edge: usize, second: &str, other: usize) -> Value {
    json!([{ "panel": first, "edge": edge }, { "panel": second, "edge": other }])
}

fn cloth(panels: Value, stitches: Value, spacing: f64) -> Cloth {
    let text = json!({ "pattern": { "panels": panels, "stitches": stitches } }).to_string();
    Cloth::sewn(SewingPattern::from_json(text, spacing)).made_of(stretchy(100.0)).self_colliding()
}

/// Two panels of that `width` (cm), on either side of the Y axis.
fn sleeve_pattern(width: f64) -> Cloth {
    let panels = json!({ "front": rectangle(width, 15.0, [0.0, -7.5, 14.0], 0.0), "back": rectangle(width, 15.0, [0.0, -7.5, -14.0], 180.0) });
    cloth(panels, json!([stitch("front", 1, "back", 3), stitch("back", 1, "front", 3)]), 0.025)
}

fn refusal(cloth: Cloth) -> String {
    Model::new(&scene_of([cloth])).unwrap_err().to_string()
}

/// How many edges have one face, once vertices in the same place count as one.
fn open_edges(state: &State) -> usize {
    let mut counts = BTreeMap::<_, usize>::new();
    for [a, b, c] in state
        .model()
        .triangles()
        .map(|face| face.map(|vertex| state.positions[vertex as usize].to_array().map(f32::to_bits)))
    {
        [[a, b], [b, c], [c, a]]
            .into_iter()
            .for_each(|[from, to]| *counts.entry([from.min(to), from.max(to)]).or_default() += 1);
    }
    counts.values().filter(|&&count| count == 1).count()
}

#[test]
fn curved_edges_enclose_their_exact_areas() {
    let segment = |angle: f64| 400.0 / 2.0 * (angle - angle.sin());
    let curves = [
        (json!({ "type": "quadratic", "params": [[0.5, -0.3]] }), 400.0 * 0.3 / 3.0),
        (json!([0.5, 0.3]), -400.0 * 0.3 / 3.0),
        (json!({ "type": "cubic", "params": [[0.0, -0.5], [1.0, -0.5]] }), 400.0 * 0.5 * 0.6),
        (json!({ "type": "circle", "params": [20.0, 0, 1] }), segment(PI / 3.0)),
        (json!({ "type": "circle", "params": [20.0, false, false] }), -segment(PI / 3.0)),
        (json!({ "type": "circle", "params": [20.0, 1, 1] }), segment(5.0 * PI / 3.0)),
        (json!({ "type": "circle", "params": [9.999, 0, 1] }), 50.0 * PI),
    ];
    for (curvature, more) in curves {
        let mut panel = rectangle(20.0, 20.0, [0.0; 3], 0.0);
        panel["edges"][0]["curvature"] = curvature.clone();
        let model = Model::new(&scene_of([cloth(json!({ "only": panel }), json!([]), 0.01)])).unwrap();
        assert_within(model.cloths()[0].area(), 1e-4 * (400.0 + more), 2e-3, curvature);
    }
}

#[test]
fn panels_are_meshed_evenly_and_tiny_edges_do_not_set_the_step() {
    let plain = rectangle(30.0, 20.0, [0.0; 3], 0.0);
    let mut nicked = plain.clone();
    nicked["vertices"].as_array_mut().unwrap().push(json!([-15.0, 0.05]));
    nicked["edges"][3] = json!({ "endpoints": [3.0, 4.0] });
    nicked["edges"].as_array_mut().unwrap().push(json!({ "endpoints": [4, 0] }));
    let [plain, nicked] = [plain, nicked]
        .map(|panel| Model::new(&scene_of([cloth(json!({ "only": panel }), json!([]), 0.015)])).unwrap());
    assert_within(nicked.substeps().into(), plain.substeps().into(), 0.05, "substeps");
    let uvs: Vec<Vec2> = nicked.uvs().collect();
    for [a, b, c] in nicked.triangles().map(|face| face.map(|vertex| uvs[vertex as usize])) {
        let lengths = [a.distance(b), b.distance(c), c.distance(a)];
        assert!(lengths.iter().all(|length| (0.008..0.024).contains(length)), "{lengths:?}");
    }
}

#[test]
fn seams_close_around_a_body_and_every_backend_starts_alike() {
    let mut scene = scene_of([sleeve_pattern(31.0).worn_by("limb")]);
    scene.world.gravity.y = -1.0;
    scene.colliders.push(Collider::mesh(tube(&[[0.0, 0.3], [0.1, 0.3], [0.1, -0.3], [0.0, -0.3]], 48)).named("limb"));
    let starts = BACKENDS.map(|backend| start(&scene, backend).state().unwrap());
    for state in &starts {
        assert!(largest_distance(&state.positions, &starts[0].positions) < 1e-7);
        assert_eq!([state.crossings().unwrap(), state.collider_crossings().unwrap()], [0, 0]);
    }
    // Only the hems are open, and the fit is tight.
    assert_eq!(open_edges(&starts[0]), 4 * 12);
    assert!(starts[0].positions.iter().all(|position| (0.1..0.104).contains(&position.with_y(0.0).length())));
    assert!(starts[0].measure().unwrap().mean_strain < 0.03);
}

#[test]
fn a_seam_is_as_strong_as_the_cloth_and_costs_no_substeps() {
    let halves = json!({ "upper": rectangle(9.0, 15.0, [0.0, -15.0, 0.0], 0.0), "lower": rectangle(9.0, 15.0, [0.0, -32.0, 0.0], 0.0) });
    let whole = cloth(json!({ "all": rectangle(9.0, 30.0, [0.0, -30.0, 0.0], 0.0) }), json!([]), 0.015);
    let [sewn, whole] = [cloth(halves, json!([stitch("upper", 0, "lower", 2)]), 0.015), whole].map(|cloth| {
        let mut scene = scene_of([cloth.pinned(Pin::within([-1.0, -1e-6, -1.0], [1.0; 3]))]);
        (scene.world.gravity.y, scene.world.drag) = (-200.0, 200.0);
        let state = step_seconds(&mut start(&scene, Backend::Cpu), 0.3);
        let heights = || state.positions.iter().map(|position| f64::from(position.y));
        [heights().fold(f64::MIN, f64::max) - heights().fold(f64::MAX, f64::min) - 0.3, state.model().substeps().into()]
    });
    assert_within(sewn[0], whole[0], 0.05, "extension");
    assert!(sewn[1] <= 1.05 * whole[1], "{sewn:?} {whole:?}");
}

#[test]
fn a_stitch_joins_start_to_end_unless_it_is_right_to_wrong() {
    for is_tagged in [false, true] {
        let panels = json!({ "left": rectangle(6.0, 6.0, [-4.0, 0.0, 0.0], 0.0), "right": rectangle(6.0, 6.0, [4.0, 0.0, 0.0], if is_tagged { 180.0 } else { 0.0 }) });
        let mut seam = stitch("left", 1, "right", if is_tagged { 1 } else { 3 });
        seam.as_array_mut().unwrap().extend(is_tagged.then(|| json!("right_wrong")));
        let state = start(&scene_of([cloth(panels, json!([seam]), 0.02)]), Backend::Cpu).state().unwrap();
        // A twisted seam would turn one panel upside down.
        assert!(state.model().uvs().zip(&state.positions).all(|(uv, position)| (uv.y - position.y).abs() < 2e-3));
        assert_eq!(open_edges(&state), 6 * 3);
    }
}

#[test]
fn the_longer_side_of_a_seam_is_gathered_without_stretching_the_shorter() {
    let panels = json!({ "band": rectangle(12.0, 6.0, [0.0, 1.0, 0.0], 0.0), "ruffle": rectangle(24.0, 8.0, [0.0, -8.0, 0.5], 0.0) });
    let state = start(&scene_of([cloth(panels, json!([stitch("band", 0, "ruffle", 2)]), 0.015)]), Backend::Cpu)
        .state()
        .unwrap();
    assert_within(state.model().cloths()[0].area(), 0.12 * 0.06 + 0.24 * 0.08, 1e-5, "area");
    let depths = || state.positions.iter().map(|position| position.z);
    assert!(depths().fold(f32::MIN, f32::max) - depths().fold(f32::MAX, f32::min) > 0.015);
    assert!(state.measure().unwrap().mean_strain < 0.01 && state.crossings().unwrap() == 0, "{:?}", state.measure());
}

#[test]
fn a_dart_makes_a_cone() {
    let edges = [
        json!({ "endpoints": [0, 1] }),
        json!({ "endpoints": [1, 2], "curvature": { "type": "circle", "params": [8, 1, 1] } }),
        json!({ "endpoints": [2, 0] }),
    ];
    let panel = json!({ "vertices": [[0, 0], [8, 0], [0, -8]], "edges": edges, "rotation": [0, 0, 0] });
    let mut cone = cloth(json!({ "cone": panel }), json!([stitch("cone", 0, "cone", 2)]), 0.015);
    cone.material.bending = [1e-4; 2];
    let state = start(&scene_of([cone]), Backend::Cpu).state().unwrap();
    let rim: Vec<_> = state
        .model()
        .uvs()
        .zip(&state.positions)
        .filter(|(uv, _)| uv.length() > 0.0799)
        .map(|(_, &position)| position)
        .collect();
    assert_within(
        mean(&rim).distance(state.positions[0].as_dvec3()),
        0.08 * (1.0 - 0.75_f64.powi(2)).sqrt(),
        0.1,
        "height",
    );
}

#[test]
fn a_bad_pattern_names_the_panel_and_the_edge() {
    let good = rectangle(20.0, 20.0, [0.0; 3], 0.0);
    let with = |key: &str, value: Value| {
        let mut panel = good.clone();
        panel["edges"][2][key] = value;
        refusal(cloth(json!({ "yoke": panel }), json!([]), 0.02))
    };
    let sewn = |seam: Value| refusal(cloth(json!({ "yoke": good }), json!([seam]), 0.02));
    for (message, cause) in [
        (with("endpoints", json!([2, 9])), "vertex 9 is out of range"),
        (with("endpoints", json!([2, 1])), "closed loop"),
        (with("endpoints", json!("two")), "endpoints"),
        (with("curvature", json!({ "type": "spiral", "params": [] })), "spiral"),
        (with("curvature", json!({ "type": "circle", "params": [3, 0, 0] })), "no arc of radius 3"),
        (with("curvature", json!({ "type": "quadratic", "params": [[0.5, 2.5]] })), "crosses the outline"),
        (with("curvature", json!({ "type": "quadratic", "params": [[0.5, 1e300]] })), "reaches past"),
        (sewn(stitch("yoke", 2, "yoke", 2)), "to itself"),
    ] {
        assert_mentions(&message, &["sewing_pattern", "panel `yoke`, edge 2", cause]);
    }
    assert_mentions(&sewn(stitch("yoke", 0, "yoke", 7)), &["stitch 0", "panel `yoke`, edge 7 is out of range"]);
    assert_mentions(&sewn(stitch("yoke", 0, "cuff", 1)), &["stitch 0", "no panel `cuff`"]);
    assert_mentions(&refusal(cloth(json!({ "yoke": good }), json!([]), 1e-4)), &["limit", "wider"]);
}

#[test]
fn a_seam_that_cannot_close_and_a_garment_that_falls_off_are_errors() {
    let error = |wearer: Collider| {
        let mut scene = scene_of([sleeve_pattern(10.0).worn_by("it")]);
        scene.colliders.push(wearer.named("it"));
        muslin::Simulation::with_options(&scene, Backend::Cpu).unwrap_err().to_string()
    };
    assert_mentions(&error(Collider::cuboid([9.0, 9.0, 0.2])), &["panel `front`", "panel `back`", "mm open"]);
    assert_mentions(&error(Collider::capsule(0.12, 0.5)), &["worn_by", "slid off"]);
}

/// Two strips of three quads, with loose edges between their long sides.
fn loose_strips() -> Mesh {
    let vertices = (0..16).map(|vertex| {
        format!("v {} 0 {}\n", 0.03 * f64::from(vertex % 4), [0.0, 0.03, 0.08, 0.11][vertex as usize / 4])
    });
    let faces = [1, 2, 3, 9, 10, 11].map(|first| format!("f {first} {} {} {}\n", first + 4, first + 5, first + 1));
    let text: String =
        vertices.chain(faces).chain((5..9).map(|vertex| format!("l {vertex} {}\n", vertex + 4))).collect();
    Mesh::from_bytes("strips.obj", text.into_bytes())
}

#[test]
fn loose_edges_are_seams_only_if_asked() {
    let mut mesh = loose_strips();
    let model = Model::new(&scene_of([Cloth::mesh(mesh.clone())])).unwrap();
    assert_mentions(&model.cloths()[0].repairs().join(";"), &["4 loose edges", "sew = true"]);
    mesh.sew = true;
    let state = start(&scene_of([Cloth::mesh(mesh)]), Backend::Cpu).state().unwrap();
    assert_eq!(state.positions[4..8], state.positions[8..12]);
    assert_within(state.positions[0].distance(state.positions[12]).into(), 0.06, 0.01, "width");
}

#[test]
fn a_mesh_can_take_its_rest_shape_from_its_uvs() {
    let (positions, uvs): (Vec<_>, Vec<_>) = (0..9)
        .map(|vertex| Vec2::new((vertex % 3) as f32, (vertex / 3) as f32) / 2.0)
        .map(|uv| (Vec3::new(0.2 * uv.x, 0.0, 0.05 * uv.y), uv))
        .unzip();
    let triangles =
        [0, 1, 3, 4].map(|first| [[first, first + 3, first + 1], [first + 1, first + 3, first + 4]]).concat();
    for (uv_scale, side) in [(None, 0.1), (Some(0.12), 0.12)] {
        let mut mesh = Mesh::new(&positions, &triangles, &uvs);
        (mesh.rest_from_uvs, mesh.uv_scale) = (true, uv_scale);
        let mut scene = scene_of([Cloth::mesh(mesh).made_of(stretchy(10.0))]);
        (scene.world.gravity.y, scene.world.drag) = (0.0, 200.0);
        let state = step_seconds(&mut start(&scene, Backend::Cpu), 1.0);
        [2, 6].into_iter().for_each(|corner| {
            assert_within(state.positions[0].distance(state.positions[corner]).into(), side, 0.01, corner)
        });
    }
}

#[test]
fn a_ripped_slit_opens_without_welding() {
    let positions = [Vec3::ZERO, Vec3::X, Vec3::Z, Vec3::X, Vec3::Z, Vec3::X + Vec3::Z].map(|position| position * 0.1);
    for weld in [true, false] {
        let mut mesh = Mesh::new(&positions, &[[0, 2, 1], [3, 4, 5]], &[]);
        mesh.weld = weld;
        let state =
            step_frames(&mut start(&scene_of([Cloth::mesh(mesh).pinned(Pin::vertices([0, 1, 2]))]), Backend::Cpu), 10);
        assert_eq!(state.positions[1] == state.positions[3], weld);
    }
}

#[test]
fn a_sewn_scene_resumes_without_being_sewn_again() {
    let scene = Scene::open_with("pillow", &["cloth.0.sewing_pattern.spacing=0.06"]).unwrap();
    for backend in BACKENDS {
        let mut first = start(&scene, backend);
        let begun = first.state().unwrap();
        assert_eq!(open_edges(&begun), 0);
        step_frames(&mut first, 2);
        let checkpoint = Checkpoint::from_bytes(&first.checkpoint().unwrap().to_bytes()).unwrap();
        assert!(muslin::Dressing::new(&checkpoint.complete(&scene), backend).unwrap().is_done());
        let mut second = start(&checkpoint.complete(&scene), backend);
        assert!(second.restore(&checkpoint).unwrap().is_exact);
        assert_eq!(step_frames(&mut second, 2), step_frames(&mut first, 2));
        second.reset();
        assert_eq!(second.state().unwrap(), begun);
    }
}

#[test]
fn a_dressed_scene_is_dressed_again_once_it_is_changed() {
    let mut mesh = loose_strips();
    mesh.sew = true;
    let mut scene = start(&scene_of([Cloth::mesh(mesh)]), Backend::Cpu).scene().clone();
    assert!(muslin::Dressing::new(&scene, Backend::Cpu).unwrap().is_done());
    scene.cloths[0].position.y = 2.0;
    assert_within(mean(&start(&scene, Backend::Cpu).state().unwrap().positions).y, 2.0, 1e-3, "height");
}

#[test]
fn gathers_form_where_the_band_is_laid_out() {
    let panel = |width, height, y, z: f64| rectangle(width, height, [0.0, y, z], if z < 0.0 { 180.0 } else { 0.0 });
    let panels = json!({
        "a": panel(20.0, 3.0, 0.0, 12.0), "b": panel(20.0, 3.0, 0.0, -12.0),
        "c": panel(40.0, 20.0, -21.0, 13.0), "d": panel(40.0, 20.0, -21.0, -13.0),
    });
    let sides = [["a", "b"], ["b", "a"], ["c", "d"], ["d", "c"]].map(|[from, to]| stitch(from, 1, to, 3));
    let seams = [&sides[..], &[stitch("a", 0, "c", 2), stitch("b", 0, "d", 2)]].concat();
    let mut scene = scene_of([cloth(panels, seams.into(), 0.02).made_of(Material::default()).worn_by("hips")]);
    let hips = tube(&[[0.0, 0.2], [0.06, 0.2], [0.06, 0.0], [0.085, -0.08], [0.04, -0.2], [0.0, -0.2]], 32);
    scene.colliders.push(Collider::mesh(hips).named("hips"));
    let state = start(&scene, Backend::Cpu).state().unwrap();
    assert!(state.positions[0].y.abs() < 0.04 && state.crossings().unwrap() == 0, "{}", state.positions[0]);
}

#[test]
fn sewn_cloth_that_only_brushes_a_collider_starts_where_it_was_sewn() {
    let mut scene = scene_of([sleeve_pattern(40.0)]);
    scene.colliders.push(Collider::capsule(0.1, 0.5));
    assert!(mean(&start(&scene, Backend::Cpu).state().unwrap().positions).y.abs() < 0.05);
}

#[test]
fn a_broken_line_refuses_only_sewing() {
    let text = "v 0 0 0\nv 1 0 0\nv 0 0 1\nv 2 0 0\nv 2 0 1\nv 3 0 0\nf 1 2 3\nf 4 5 6\nl 2 4\nl 0 1\nl 1 9\n";
    let mut mesh = Mesh::from_bytes("a.obj", text.as_bytes().to_vec());
    assert!(Model::new(&scene_of([Cloth::mesh(mesh.clone())])).is_ok());
    mesh.sew = true;
    assert_mentions(&refusal(Cloth::mesh(mesh)), &["`l` line"]);
}

#[test]
fn tips_that_are_sewn_together_bend_alike_on_every_backend() {
    let edges = [[0, 1], [1, 2], [2, 0]].map(|ends| json!({ "endpoints": ends }));
    let panel = |z: f64, yaw: f64| json!({ "vertices": [[-3, 0], [3, 0], [0, 10]], "edges": edges, "translation": [0, 0, z], "rotation": [0, yaw, 0] });
    let panels = json!({ "a": panel(0.5, 0.0), "b": panel(-0.5, 180.0) });
    let cone = cloth(panels, json!([stitch("a", 1, "b", 2), stitch("a", 2, "b", 1)]), 0.02);
    let mut scene = scene_of([cone.without_self_collision()]);
    scene.cloths[0].material.bending = [1e-4; 2];
    let ends = BACKENDS.map(|backend| step_frames(&mut start(&scene, backend), 1).positions);
    assert!(ends.iter().all(|end| mean(end).distance(mean(&ends[0])) < 1e-6));
}

#[test]
fn a_pattern_file_opens_as_a_garment_that_nobody_wears() {
    let folder = tempfile::tempdir().unwrap();
    let (path, sewing) = (folder.path().join("My gown.JSON"), Scene::open("sewing").unwrap());
    std::fs::write(&path, include_str!("../scenes/sewing.toml").split("'''").nth(1).unwrap()).unwrap();
    let scene = Scene::open(&path).unwrap();
    assert_eq!((scene.colliders.len(), scene.cloths[0].name.as_deref()), (1, Some("My gown")));
    assert!(scene.cloths[0].worn_by.is_none());
    let [found, expected] = [scene, sewing].map(|scene| Model::new(&scene).unwrap().cloths()[0].area());
    assert_within(found, expected, 0.01, "area");
    std::fs::write(&path, "{}").unwrap();
    let refusal = Scene::open(&path).and_then(|scene| Model::new(&scene)).unwrap_err();
    assert_mentions(&refusal.to_string(), &[".JSON", "pattern"]);
    assert!(refusal.to_string().starts_with("cloth.0"), "it names no line: {refusal}");
}
