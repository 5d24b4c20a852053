"""Reads the evaluated scene, frame by frame, into a muslin scene and its files."""

import re
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
import numpy as np

import muslin
from muslin import Error

from . import stack, world
from .meshes import (
    Indices,
    Matrix,
    Points,
    Surface,
    positions_of,
    surface_of,
    to_muslin,
    transform,
    weights_of,
    write_obj,
)
from .motion import Motion

Table = dict[str, Any]
# Soft pins are sorted into so many weights.
PIN_LEVELS = 20
# Cloth is in the first collision group, and what only leads its pins in the second.
CLOTH_GROUP, GUIDE_GROUP = 0, 1


@dataclass
class Setup:
    # Their paths are the bare names of files.
    tables: Table
    first_frame: int
    # For each frame: gravity and wind, and for each cloth the matrix from its own axes to muslin's world.
    weathers: list[world.Weather]
    matrices: list[list[Matrix]]
    notes: list[str]

    def scene(self, folder: Path) -> muslin.Scene:
        def placed(value: Any) -> Any:  # noqa: ANN401
            if isinstance(value, dict):
                return {key: placed(item) for key, item in value.items()}
            if isinstance(value, list):
                return [placed(item) for item in value]
            return folder / value if isinstance(value, Path) else value

        return muslin.Scene.from_dict(placed(self.tables))

    def explain(self, error: BaseException) -> str:
        """In the terms of the panel, with an object's name in place of its number."""
        text = re.sub(
            r"^(cloth|collider)\.(\d+)\.?", lambda key: f"{self.tables[key[1]][int(key[2])]['name']}: ", str(error)
        )
        return re.sub(r"mesh: (.*\.obj: )?", "", text).replace("`worn_by`", "a wearer")


class Reader:
    """One object, as the present frame has it."""

    def __init__(self, context: bpy.types.Context, thing: bpy.types.Object, stem: Path) -> None:
        self.thing, self.stem, self._layer, self._scene = thing, stem, context.view_layer, context.scene
        self._layer.update()
        if not self._evaluated().is_evaluated:
            raise Error(f"{thing.name}: its collection is disabled in viewports; enable that, or set its role to None")
        self.surface, self._count = surface_of(self._evaluated().data), len(self._evaluated().data.vertices)
        if not len(self.surface.triangles):
            raise Error(f"{thing.name}: it has no faces")

    def _evaluated(self) -> bpy.types.Object:
        return self.thing.evaluated_get(self._layer.depsgraph)

    def matrix(self) -> Matrix:
        return to_muslin(self._scene) @ np.array(self._evaluated().matrix_world, dtype=np.float64)

    def points(self) -> Points:
        points = positions_of(self._evaluated().data)
        if len(points) != self._count:
            raise Error(
                f"{self.thing.name}: its count of vertices changes by frame {self._scene.frame_current}; "
                "apply the modifier that does it"
            )
        return points

    def in_world(self) -> Points:
        return transform(self.matrix(), self.points())

    def weights(self, group: str) -> Points:
        if group not in self.thing.vertex_groups:
            raise Error(f"{self.thing.name}: it has no vertex group {group!r}")
        return weights_of(self._evaluated().data, self.thing.vertex_groups[group].index)


@dataclass
class Cloth:
    reader: Reader
    table: Table
    # The faces around its pins, and their vertices. The pins follow them as a skin.
    guide: tuple[Motion, Indices] | None = None
    matrices: list[Matrix] = field(default_factory=list)

    def add_frame(self, frame: int) -> None:
        self.matrices.append(matrix := self.reader.matrix())
        if np.linalg.matrix_rank(matrix[:3, :3]) < 3:
            raise Error(f"{self.table['name']}: its scale is zero in frame {frame}")
        if self.guide:
            self.guide[0].add(self.reader.points()[self.guide[1]], matrix)


def describe(reader: Reader, notes: list[str]) -> Cloth:
    name, own = reader.thing.name, reader.thing.muslin
    maps = [("bending", own.bending_group, own.bending_factor), ("stretch", own.stretch_group, own.stretch_factor)]
    table = {
        "name": name,
        "mesh": {"file": Path(reader.stem.with_suffix(".obj").name), "sew": own.sew, "weld": own.weld},
        "material": {"preset": own.fabric, "thickness": own.thickness / 1000},
        "self_collision": own.self_collision,
        "collision_groups": [CLOTH_GROUP],
        "shrinkage": own.shrinkage,
        "pressure": own.pressure,
        "worn_by": own.wearer and own.wearer.name,
        "map": [
            {"scales": kind, "values": reader.weights(group), "range": [1, factor]}
            for kind, group, factor in maps
            if group
        ],
        "pin": [],
    }
    cloth, weights = (
        Cloth(reader, table),
        np.round(reader.weights(own.pin_group) * PIN_LEVELS) / PIN_LEVELS if own.pin_group else np.zeros(0),
    )
    following = {"attach": own.wearer.name, "skin": True} if own.wearer else {}
    table["pin"] = [
        {"vertices": np.flatnonzero(weights == level), "weight": level, **following}
        for level in np.unique(weights[weights > 0])
    ]
    if own.pin_group and not table["pin"]:
        notes.append(f"{name}: its pin group {own.pin_group!r} has no weights, so nothing is pinned")
    if table["pin"] and not own.wearer:
        faces = reader.surface.triangles[(weights[reader.surface.triangles] > 0).any(axis=1)]
        vertices, corners = np.unique(faces, return_inverse=True)
        motion = Motion(
            f"the pins of {name}",
            reader.stem.with_name(f"{reader.stem.name}-pins"),
            corners.reshape(-1, 3).astype(np.int32),
        )
        cloth.guide = (motion, vertices) if len(faces) else None
    return cloth


def override(changes: ExitStack, owner: object, name: str, value: object) -> None:
    """Until the `changes` are closed."""
    if getattr(owner, name) != value:
        changes.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)


def participants(context: bpy.types.Context) -> tuple[list[bpy.types.Object], list[bpy.types.Object]]:
    """The cloths, and the colliders with all wearers."""
    things = sorted((own for own in context.view_layer.objects if own.type == "MESH"), key=lambda own: own.name)
    cloths = [own for own in things if own.muslin.role == "CLOTH"]
    if not cloths:
        raise Error("No object is cloth: select one, and set its role in the Physics tab")
    for cloth in cloths:
        if cloth.library:
            raise Error(f"{cloth.name}: it is linked from another file; make it local")
        if (wearer := cloth.muslin.wearer) and (wearer not in things or wearer in cloths):
            raise Error(f"{cloth.name}: its wearer {wearer.name} must be in this view layer, and not be cloth")
        stack.check_shaping(context.scene, cloth)
    wearers = [cloth.muslin.wearer for cloth in cloths]
    return cloths, [own for own in things if own.muslin.role == "COLLIDER" or own in wearers]


def omissions(context: bpy.types.Context, cloths: list[bpy.types.Object]) -> list[str]:
    """Notes on what is marked, or looks like cloth, and is left out."""
    present = set(context.view_layer.objects)
    instanced = {own for thing in present if thing.instance_collection for own in thing.instance_collection.all_objects}
    absent = (own for own in {*context.scene.objects, *instanced} - present if own.muslin.role != "NONE")
    copies = [(cloth, own) for cloth in cloths for own in stack.unsimulated(cloth) if own.type in ("ARRAY", "MIRROR")]
    return sorted(
        f"{own.name}: it is left out, since it is only in an excluded or instanced collection" for own in absent
    ) + [
        f"{cloth.name}: the copies that {own.name} makes are not simulated; choose it under Simulate After"
        for cloth, own in copies
    ]


def pose_of(cloth: bpy.types.Object) -> str:
    return str(cloth.muslin.pose) if cloth.muslin.wearer else "FIRST"


def write_starts(context: bpy.types.Context, cloths: list[Cloth], colliders: list[Reader]) -> dict[str, Points]:
    """Writes each cloth as it starts, and returns by name the pose of each wearer that it is modelled on."""
    poses: dict[str, Points] = {}
    for pose in sorted({pose_of(cloth.reader.thing) for cloth in cloths}):
        with ExitStack() as changes:
            for armature in bpy.data.armatures if pose == "REST" else ():
                override(changes, armature, "pose_position", pose)
            context.view_layer.update()
            worn: dict[str, Points] = {}
            for reader in (cloth.reader for cloth in cloths):
                own = reader.thing.muslin
                if pose_of(reader.thing) == pose:
                    surface = reader.surface if own.sew else Surface(reader.surface.triangles, uvs=reader.surface.uvs)
                    write_obj(reader.stem.with_suffix(".obj"), reader.in_world(), surface)
                    worn |= {other.thing.name: other.in_world() for other in colliders if other.thing == own.wearer}
        for name in poses.keys() & worn.keys():
            raise Error(f"{name}: its garments differ in Modelled On; give all the same")
        poses |= worn
    return poses


def read(context: bpy.types.Context, folder: Path) -> Generator[float, None, Setup]:
    """Yields its progress from 0 to 1. The scene is as it was once this has ended or is closed."""
    scene, (cloth_objects, collider_objects) = context.scene, participants(context)
    frames, fps = range(scene.frame_start, scene.frame_end + 1), scene.render.fps / scene.render.fps_base
    notes, weathers = world.notes(context.evaluated_depsgraph_get()) + omissions(context, cloth_objects), []
    with ExitStack() as changes:
        changes.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        for thing in cloth_objects + collider_objects:
            override(changes, thing, "hide_viewport", False)
        muted = [own for cloth in cloth_objects for own in stack.unsimulated(cloth)]
        muted += [own for collider in collider_objects for own in stack.after_collision(collider)]
        for modifier in muted:
            override(changes, modifier, "show_viewport", False)
        scene.frame_set(frames[0])
        for own in (own for own in muted if own.show_viewport):
            raise Error(
                f"{own.id_data.name}: {own.name} has to be off while baking; remove the key or driver that shows it"
            )
        readers = [
            Reader(context, thing, folder / f"{index}-{bpy.path.clean_name(thing.name)[:64]}")
            for index, thing in enumerate(cloth_objects + collider_objects)
        ]
        cloths, colliders = (
            [describe(own, notes) for own in readers[: len(cloth_objects)]],
            readers[len(cloth_objects) :],
        )
        motions = [Motion(own.thing.name, own.stem, own.surface.triangles) for own in colliders]
        poses, layer = write_starts(context, cloths, colliders), context.view_layer
        for frame in frames:
            scene.frame_set(frame)
            weathers.append(world.weather(layer.depsgraph))
            for cloth in cloths:
                cloth.add_frame(frame)
            for reader, motion in zip(colliders, motions, strict=True):
                motion.add(reader.points(), reader.matrix())
            yield len(weathers) / len(frames)

    tables = [
        own.collider(fps, poses.get(own.name)) | {"friction": thing.muslin.friction}
        for own, thing in zip(motions, collider_objects, strict=True)
    ]
    for cloth in cloths:
        if cloth.guide and not cloth.guide[0].is_still():
            tables.append(cloth.guide[0].collider(fps) | {"collision_groups": [GUIDE_GROUP]})
            for pin in cloth.table["pin"]:
                pin |= {"attach": cloth.guide[0].name, "skin": True}
    air = {
        **weathers[0]._asdict(),
        "drag": scene.muslin.drag,
        "gusts": {"strength": world.gust_strength(layer.depsgraph)},
    }
    whole = {
        "duration": (len(frames) - 1) / fps,
        "solver": {"fps": fps},
        "world": air,
        "cloth": [cloth.table for cloth in cloths],
        "collider": tables,
    }
    return Setup(whole, frames[0], weathers, [cloth.matrices for cloth in cloths], notes)


def read_at_once(context: bpy.types.Context, folder: Path) -> Setup:
    reading = read(context, folder)
    while True:
        try:
            next(reading)
        except StopIteration as end:
            whole: Setup = end.value
            return whole
