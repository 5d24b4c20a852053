import json
import shutil
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from conftest import MODULE
from studio import animate, assert_plays_as_the_library, block, describe, group, played, rig, sheet


def caches():
    return {path.name: path.read_bytes() for path in Path(bpy.path.abspath("//shot_muslin")).glob("[!.]*")}


def test_a_rotated_scaled_and_parented_tablecloth(scene, tmp_path):
    block(location=(1, 2, 0.25))
    cloth = sheet(size=0.5, location=(0, 0, 0.28), rotation=(0, 0, 0.5))
    bpy.ops.object.empty_add(location=(1, 2, 0), rotation=(0, 0, 0.3))
    cloth.parent, cloth.scale, bpy.context.object.scale = bpy.context.object, (1, -0.9, 3), (2, 2, 2)
    animate(cloth.parent, "location", {5: (1, 2, 0), 17: (3, 2, 0)})
    scene.frame_start, scene.frame_end = 5, 17
    start = played(cloth, 5)
    assert bpy.ops.muslin.bake() == {"FINISHED"}
    assert abs(played(cloth, 5) - start).max() < 1e-5
    end = played(cloth, 17)
    assert end[60] == pytest.approx([1, 2, 0.501], abs=5e-3) and end[:, 2].min() < 0.3
    assert assert_plays_as_the_library([cloth], tmp_path / "a.toml").crossings() == (0, 0)


def test_a_scene_in_centimetres_falls_as_on_earth(scene, tmp_path):
    scene.unit_settings.scale_length, scene.muslin.drag = 0.01, 0
    cloth = sheet(size=50, location=(0, 0, 100), rotation=(np.pi / 2, 0, 0))
    bpy.ops.muslin.bake()
    assert played(cloth, 7)[:, 2].mean() == pytest.approx(100 - 981 / 2 * (6 / 24) ** 2, abs=0.5)
    assert_plays_as_the_library([cloth], tmp_path / "a.toml")
    scene.gravity = (0, 0, -162)
    bpy.ops.muslin.bake()
    assert played(cloth, 7)[:, 2].mean() == pytest.approx(100 - 162 / 2 * (6 / 24) ** 2, abs=0.1)


def test_a_sewn_skirt_goes_with_its_armature(scene, tmp_path):
    def panel(z, turn):
        corners = [[-32, 0], [32, 0], [17, 35], [-17, 35]]
        return {
            "translation": [0, 55, z],
            "rotation": [0, turn, 0],
            "vertices": corners,
            "edges": [{"endpoints": [own, (own + 1) % 4]} for own in range(4)],
        }

    stitches = [[{"panel": "front", "edge": own}, {"panel": "back", "edge": 4 - own}] for own in (1, 3)]
    (tmp_path / "skirt.json").write_text(
        json.dumps({"pattern": {"panels": {"front": panel(22, 0), "back": panel(-22, 180)}, "stitches": stitches}})
    )
    bpy.ops.mesh.primitive_cone_add(vertices=24, radius1=0.16, radius2=0.06, depth=0.5, location=(0, 0, 0.8))
    body = bpy.context.object
    bone = rig(body, (0, 0, 0.5))
    animate(bone, "location", {1: (0.05, 0, 0), 13: (0.3, 0, 0)})
    animate(bone, "rotation_euler", {1: (0.1, 0, 0), 13: (0, 0.5, 0)})
    bpy.ops.muslin.import_pattern(filepath=str(tmp_path / "skirt.json"), spacing=40)
    skirt = bpy.context.object
    seams = np.array([edge.vertices[:] for edge in skirt.data.edges if edge.is_loose])
    assert (
        len(seams) > 16
        and skirt.data.uv_layers
        and np.ptp(played(skirt, 1), axis=0) == pytest.approx([0.64, 0.44, 0.35], abs=1e-4)
    )
    skirt.muslin.wearer = body
    bpy.ops.muslin.bake()
    for frame, x in (1, 0.05), (13, 0.3):
        points = played(skirt, frame)
        assert (points[seams[:, 0]] == points[seams[:, 1]]).all()
        assert points[:, 0].mean() == pytest.approx(x, abs=0.06) and 0.8 < points[:, 2].max() < 1
    assert assert_plays_as_the_library([skirt], tmp_path / "a.toml").crossings() == (0, 0)


@pytest.mark.parametrize("mover", ["object", "armature", "shape key", "hook"])
def test_pins_follow_whatever_moves_them(mover, tmp_path):
    cloth = sheet(cells=6)
    cloth.muslin.pin_group = group(cloth, "Pin", range(7))
    group(cloth, "Pin", [48], 0.8)
    if mover == "object":
        animate(cloth, "rotation_euler", {1: (0, 0, 0), 13: (0.3, 0, 0.4)})
    elif mover == "armature":
        animate(rig(cloth), "rotation_euler", {1: (0, 0, 0), 13: (0.3, 0.4, 0)})
    elif mover == "shape key":
        cloth.shape_key_add()
        key = cloth.shape_key_add()
        for point in key.data:
            point.co.z += 0.2
        animate(key, "value", {1: 0, 13: 1})
    else:
        bpy.ops.object.empty_add()
        hook = cloth.modifiers.new("Hook", "HOOK")
        hook.object, hook.vertex_group = bpy.context.object, "Pin"
        animate(hook.object, "location", {1: (0, 0, 0), 13: (0, 0.1, 0.2)})
    wanted = played(cloth, 13)
    bpy.ops.muslin.bake()
    distances = np.linalg.norm(played(cloth, 13) - wanted, axis=1)
    assert distances[:7].max() < 1e-5 and 1e-3 < distances[48] < distances[42] / 2
    assert_plays_as_the_library([cloth], tmp_path / "a.toml")


@pytest.mark.parametrize("mover", ["location", "rotation_euler", "scale", "hidden armature"])
def test_colliders_push_cloth_however_they_move(mover):
    table, cloth = block(size=1, location=(0, 0, -0.5)), sheet(size=0.3, cells=4, location=(0, 0, 0.002))
    table.muslin.friction = 2
    if mover == "hidden armature":
        animate(rig(table), "location", {1: (0, 0, 0), 13: (0, 0.1, 0)})
    else:
        end = {"location": (0, 0, -0.4), "rotation_euler": (0.3, 0.2, 0.5), "scale": (1, 1, 1.2)}[mover]
        animate(table, mover, {1: tuple(getattr(table, mover)), 13: end})
    top = played(table, 13)[1::2].mean(axis=0)
    table.hide_viewport = mover == "hidden armature"
    bpy.ops.muslin.bake()
    assert played(cloth, 13).mean(axis=0) == pytest.approx(top, abs=0.01) and table.hide_viewport == (
        mover == "hidden armature"
    )


def test_wind_blows_from_when_it_is_keyed(scene):
    scene.use_gravity = False
    cloth = sheet(cells=3, rotation=(0, np.pi / 2, 0))
    bpy.ops.object.effector_add(type="WIND", rotation=(0, np.pi / 2, 0))
    animate(bpy.context.object.field, "strength", {5: 0, 6: 1000})
    bpy.ops.object.effector_add(type="VORTEX")
    bpy.ops.muslin.bake()
    assert abs(played(cloth, 5)[:, 0].mean()) < 1e-3
    velocity = 24 * (played(cloth, 13) - played(cloth, 12)).mean(axis=0)
    assert 5 < velocity[0] < (2 * 20 / 1.204) ** 0.5 and abs(velocity[1:]).max() < 0.1
    assert "Vortex: of the force fields, only Wind" in scene.muslin.notes


def test_stiffness_groups_and_pressure_reach_the_cloth():
    limp, stiff = (sheet(name, 0.1, location=(x, 0, 0)) for name, x in (("Limp", 0), ("Stiff", 1)))
    for cloth in limp, stiff:
        cloth.muslin.pin_group = group(cloth, "Pin", range(22))
    stiff.muslin.bending_group, stiff.muslin.bending_factor = group(stiff, "Stiff", range(121)), 200
    ball = block("Ball", 0.2, location=(2, 0, 0))
    ball.modifiers.new("Subdivision", "SUBSURF").subdivision_type = "SIMPLE"
    ball.modifiers[0].levels = ball.modifiers[0].render_levels = 2
    ball.muslin.role, ball.muslin.pressure, ball.muslin.last_modifier = "CLOTH", 200, "Subdivision"
    bpy.ops.muslin.bake()
    assert played(limp, 13)[:, 2].min() < -0.04 < -0.01 < played(stiff, 13)[:, 2].min()
    assert np.ptp(played(ball, 13), axis=0).min() > 0.21


def test_later_modifiers_stay_on_top_and_free_bake_restores_the_object(scene):
    cloth = sheet(cells=4)
    for kind in "MIRROR", "CLOTH", "SUBSURF", "SOLIDIFY":
        cloth.modifiers.new(kind, kind)
    cloth.modifiers["MIRROR"].use_bisect_axis[0] = True
    count, before = len(played(cloth, 1)), describe(cloth)
    for _ in range(2):
        bpy.ops.muslin.bake()
    bpy.ops.wm.save_mainfile()
    assert [(own.name, own.show_render) for own in cloth.modifiers] == [
        ("MIRROR", 1),
        ("muslin", 1),
        ("CLOTH", 0),
        ("SUBSURF", 1),
        ("SOLIDIFY", 1),
    ]
    assert [len(data) for data in caches().values()] == [32 + 13 * 25 * 12]
    assert len(played(cloth, 13)) == count and played(cloth, 13)[:, 2].max() < -0.2
    scene.frame_set(1)
    bpy.ops.muslin.free_bake()
    bpy.ops.wm.save_mainfile()
    assert describe(cloth) == before and not Path(bpy.path.abspath("//shot_muslin")).exists()


def test_a_bake_survives_a_move_and_renders_without_the_add_on(scene, tmp_path):
    block(location=(0, 0, -0.26))
    cloth = sheet()
    cloth.data.materials.append(bpy.data.materials.new("Red"))
    cloth.data.materials[0].node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (1, 0, 0, 1)
    bpy.ops.object.camera_add(location=(0, -3, -0.15), rotation=(np.pi / 2, 0, 0))
    scene.camera, scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = (
        bpy.context.object,
        "CYCLES",
        4,
        False,
    )
    scene.render.resolution_x = scene.render.resolution_y = 32
    bpy.ops.object.light_add(type="SUN", rotation=(1.2, 0, 0))
    bpy.ops.muslin.bake()
    end = played(cloth, 13)
    bpy.ops.wm.save_mainfile()
    bpy.ops.preferences.addon_disable(module=MODULE)
    try:
        shutil.move(tmp_path / "project", tmp_path / "moved")
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "moved" / "shot.blend"))
        assert (played(bpy.data.objects["Cloth"], 13) == end).all()
        bpy.context.scene.render.filepath = str(tmp_path / "frame.png")
        bpy.ops.render.render(write_still=True)
    finally:
        bpy.ops.preferences.addon_enable(module=MODULE)
    red, green, *_ = np.array(bpy.data.images.load(str(tmp_path / "frame.png")).pixels).reshape(32, 32, 4)[16, 16]
    assert red > 2 * green + 0.1


def test_a_failed_bake_names_the_object_and_changes_nothing(scene):
    cloth, table = sheet("Sheet\N{SNOWMAN}/1", cells=3), block(location=(0, 0, -1))
    cloth.modifiers.new("Subdivision", "SUBSURF")
    bpy.ops.muslin.bake()
    scene.frame_set(4)
    good = describe(cloth), caches()

    def refuses(words):
        with pytest.raises(RuntimeError, match=words):
            bpy.ops.muslin.bake()
        assert (describe(cloth), caches()) == good

    for name, value, words in [
        ("pressure", 10, "cannot hold a `pressure`"),
        ("pin_group", "Gone", "no vertex group"),
        ("last_modifier", "Subdivision", "differs"),
    ]:
        before = getattr(cloth.muslin, name)
        setattr(cloth.muslin, name, value)
        refuses(f"{cloth.name}: .*{words}")
        setattr(cloth.muslin, name, before)
    build = table.modifiers.new("Build", "BUILD")
    build.frame_start, build.frame_duration = -2, 10
    refuses("Table: its count of vertices changes")


def test_esc_keeps_the_frames_so_far(addon, scene):
    cloth, operator = sheet(cells=30), addon.operators.Bake
    scene.frame_end, before = 2000, describe(cloth)
    with closing(addon.baking.Job(bpy.context)) as job:
        job.advance(0)
        job.stop()
        assert job.advance(0) and "nothing has changed" in job.finish()[0]
    assert describe(cloth) == before and not caches()

    # Without a window, Blender runs no modal operator, so its events are given by hand.
    own = SimpleNamespace(report=lambda *_: None, _timer=bpy.context.window_manager.event_timer_add(1))
    for name in "modal", "succeed", "cancel":
        setattr(own, name, getattr(operator, name).__get__(own))
    job = operator.running = addon.baking.Job(bpy.context)
    assert (
        own.modal(bpy.context, SimpleNamespace(type="S")) == {"RUNNING_MODAL"} and not bpy.ops.muslin.free_bake.poll()
    )
    while own.modal(bpy.context, SimpleNamespace(type="TIMER")) == {"PASS_THROUGH"}:
        if job.frames > 3:
            assert own.modal(bpy.context, SimpleNamespace(type="S")) == {"PASS_THROUGH"}
            own.modal(bpy.context, SimpleNamespace(type="ESC", value="PRESS"))
        time.sleep(1e-3)
    assert (
        3 < job.frames < 2000
        and scene.muslin.notes.startswith(f"Baked frames 1 to {job.frames}")
        and not operator.running
    )
    heights = [played(cloth, job.frames + offset)[0, 2] for offset in (-1, 0, 1)]
    assert heights[0] > heights[1] == heights[2]


def test_an_unsaved_file_is_refused():
    bpy.ops.wm.read_homefile(use_empty=True)
    sheet()
    with pytest.raises(RuntimeError, match="Save the .blend first"):
        bpy.ops.muslin.bake()


def test_taking_over_says_what_has_no_counterpart(scene):
    cloth, table = sheet(), block()
    cloth.muslin.role = table.muslin.role = "NONE"
    settings = cloth.modifiers.new("Cloth", "CLOTH").settings
    settings.mass, settings.tension_stiffness, settings.use_internal_springs, settings.effector_weights.gravity = (
        1,
        40,
        True,
        0.5,
    )
    settings.vertex_group_mass, settings.vertex_group_bending, settings.bending_stiffness_max = (
        group(cloth, "Pin", [0]),
        "Pin",
        5,
    )
    table.modifiers.new("Collision", "COLLISION")
    table.collision.cloth_friction, table.collision.thickness_outer = 70, 0.1
    cloth.select_set(True)
    bpy.ops.muslin.take_over()
    own = cloth.muslin
    assert (own.role, own.fabric, own.pin_group, own.bending_group, own.bending_factor) == (
        "CLOTH",
        "denim",
        "Pin",
        "Pin",
        10,
    )
    assert (table.muslin.role, table.muslin.friction) == ("COLLIDER", pytest.approx(0.7)) and len(bpy.data.objects) == 2
    assert scene.muslin.notes.splitlines()[1:] == [
        "Cloth: these have no counterpart: Create Internal Springs, the field weight Gravity",
        "Table: these have no counterpart: Outer Thickness",
    ]


def test_the_panel_names_only_what_there_is(addon):
    class Layout:
        def __getattr__(self, name):
            function = bpy.types.UILayout.bl_rna.functions[name]

            def call(*values, **named):
                assert set(named) <= set(function.parameters.keys())
                for owner, key in zip(values[::2], values[1::2], strict=False):
                    shown.add(owner.bl_rna.properties[key].identifier)
                return self

            return call

    cloth, shown = sheet(), set()
    cloth.muslin.wearer, cloth.muslin.bending_group, cloth.muslin.stretch_group = block(), "a", "b"
    for thing in cloth, cloth.muslin.wearer:
        bpy.context.view_layer.objects.active = thing
        addon.panel.Physics.draw(SimpleNamespace(layout=Layout()), bpy.context)
    assert shown >= set(addon.settings.ObjectSettings.__annotations__) - {"muted"}


def test_a_cache_lasts_while_a_duplicate_or_another_file_plays_it(scene, tmp_path):
    cloth = sheet(cells=2)
    bpy.ops.muslin.bake()
    first = played(cloth, 13)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "copy.blend"), copy=True)
    scene.gravity.z = -1
    bpy.ops.muslin.bake()
    second, kept = played(cloth, 13), cloth.copy()
    scene.collection.objects.link(kept)
    kept.muslin.role, scene.gravity.z = "NONE", -3
    for _ in range(2):
        bpy.ops.muslin.bake()
    bpy.ops.wm.save_mainfile()
    assert len(caches()) == 3 and (played(kept, 13) == second).all() and (played(cloth, 13) != second).any()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "copy.blend"))
    assert (played(bpy.data.objects["Cloth"], 13) == first).all()


def test_a_bake_outlasts_a_rename_and_save_as_but_not_another_mesh(addon, tmp_path):
    cloth = sheet(cells=2)

    def bake(meanwhile):
        with closing(addon.baking.Job(bpy.context)) as job:
            while not job.advance(1):
                pass
            meanwhile()
            job.finish()

    bake(lambda: (setattr(cloth, "name", "Other"), bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "v2.blend"))))
    with pytest.raises(Exception, match="Other: it was removed, or its mesh"):
        bake(lambda: cloth.modifiers.new("Mirror", "MIRROR"))
    assert played(cloth, 13)[:, 2].max() < -0.2


def test_stretched_time_plays_in_step_with_the_scene(scene):
    cloth, scene.render.frame_map_new = sheet(cells=2), 200
    cloth.muslin.pin_group = group(cloth, "Pin", range(3))
    animate(rig(cloth), "location", {1: (0, 0, 0), 6: (1, 0, 0)})
    wanted = played(cloth, 8)
    bpy.ops.muslin.bake()
    assert abs(played(cloth, 8) - wanted)[:3].max() < 1e-5


def test_cloth_meets_what_blenders_would(scene):
    table, cloth = block(location=(0, 0, -0.26)), sheet(size=0.3, cells=2)
    table.modifiers.new("Collision", "COLLISION")
    table.modifiers.new("Mask", "MASK").vertex_group = group(table, "Shown", [0])
    bpy.ops.object.effector_add(type="WIND")
    bpy.context.object.field.strength, bpy.context.object.hide_viewport = 5000, True
    bpy.ops.muslin.bake()
    assert played(cloth, 13)[:, 2] == pytest.approx(-0.009, abs=1e-3) and table.modifiers["Mask"].show_viewport
