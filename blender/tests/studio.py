"""What the tests build, and how they look at it."""

import shutil
import tempfile

import bpy
import numpy as np


def sheet(name="Cloth", size=1.0, cells=10, **placement):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=cells, y_subdivisions=cells, size=size, **placement)
    thing = bpy.context.object
    thing.name, thing.muslin.role = name, "CLOTH"
    return thing


def block(name="Table", size=0.5, **placement):
    bpy.ops.mesh.primitive_cube_add(size=size, **placement)
    thing = bpy.context.object
    thing.name, thing.muslin.role = name, "COLLIDER"
    return thing


def group(thing, name, vertices, weight=1.0):
    (thing.vertex_groups.get(name) or thing.vertex_groups.new(name=name)).add(
        [int(own) for own in vertices], weight, "REPLACE"
    )
    return name


def animate(owner, name, values):
    for frame, value in values.items():
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)


def rig(thing, head=(0, 0, 0)):
    """One upright bone that moves all of it."""
    bpy.ops.object.armature_add(location=head)
    armature = bpy.context.object
    group(thing, "Bone", range(len(thing.data.vertices)))
    thing.modifiers.new("Armature", "ARMATURE").object = armature
    armature.pose.bones[0].rotation_mode = "XYZ"
    return armature.pose.bones[0]


def played(thing, frame):
    """Its vertices in Blender's world."""
    bpy.context.scene.frame_set(frame)
    evaluated = thing.evaluated_get(bpy.context.evaluated_depsgraph_get())
    matrix = np.array(evaluated.matrix_world)
    return np.array([vertex.co for vertex in evaluated.data.vertices]) @ matrix[:3, :3].T + matrix[:3, 3]


def assert_plays_as_the_library(things, path):
    """Against a run of the exported scene in another folder, within 1e-5 m. Returns that run."""
    import muslin

    scene = bpy.context.scene
    with tempfile.TemporaryDirectory() as elsewhere:
        bpy.ops.muslin.export_scene(filepath=f"{elsewhere}/{path.name}")
        shutil.copytree(elsewhere, path.parent, dirs_exist_ok=True)
    sim = muslin.Simulation(path)
    for frame in range(scene.frame_start, scene.frame_end + 1):
        sim.step(frame > scene.frame_start)
        points = np.concatenate([played(thing, frame) for thing in things]) * scene.unit_settings.scale_length
        assert abs(points[:, [0, 2, 1]] * [1, 1, -1] - sim.positions).max() < 1e-5
    return sim


def describe(thing):
    """All that a bake may not change for good."""
    modifiers = [(own.name, own.show_viewport, own.show_render) for own in thing.modifiers]
    return (
        modifiers,
        [tuple(vertex.co) for vertex in thing.data.vertices],
        thing.hide_viewport,
        bpy.context.scene.frame_current,
    )
