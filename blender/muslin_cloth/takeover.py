"""Reads an object's Cloth and Collision settings into muslin's. Its modifiers stay as they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import mathutils

# Blender's presets, by the mass of a vertex and the tension. Those are in no physical unit.
PRESETS = {(0.3, 15.0): "cotton", (1.0, 40.0): "denim", (0.4, 80.0): "leather", (0.15, 5.0): "silk"}
# The fabric stands for the first ones, and muslin chooses its own steps.
OF_FABRIC = tuple(
    f"{kind}_{name}"
    for kind in ("tension", "compression", "shear", "bending", "air")
    for name in ("stiffness", "stiffness_max", "damping")
)
OF_SOLVER = ("quality", "collision_quality", "impulse_clamp", "self_impulse_clamp", "sewing_force_max")


class Changed:
    """Blender's settings. It remembers which were read."""

    def __init__(self, settings: bpy.types.bpy_struct, defaults: bpy.types.bpy_struct) -> None:
        self._settings, self._read = settings, {*OF_FABRIC, *OF_SOLVER}
        self._changed = [
            own
            for own in settings.bl_rna.properties
            if not own.is_readonly
            and plain(getattr(settings, own.identifier)) != plain(getattr(defaults, own.identifier))
        ]

    def __getitem__(self, name: str) -> Any:  # noqa: ANN401
        self._read.add(name)
        return getattr(self._settings, name)

    def has_changed(self, name: str) -> bool:
        return any(own.identifier == name for own in self._changed)

    def unread(self) -> list[str]:
        """The labels of those that the user has changed."""
        return [own.name for own in self._changed if own.identifier not in self._read]


def plain(value: object) -> object:
    return tuple(value) if isinstance(value, bpy.types.bpy_prop_array | mathutils.Vector) else value


@contextmanager
def fresh(kind: str) -> Iterator[bpy.types.Modifier]:
    """A new modifier, for its defaults."""
    mesh = bpy.data.meshes.new("defaults")
    try:
        yield bpy.data.objects.new("defaults", mesh).modifiers.new("defaults", kind)
    finally:
        bpy.data.meshes.remove(mesh)


def take_over(thing: bpy.types.Object) -> list[str] | None:
    """Returns what has no counterpart, or None if it has neither modifier."""
    modifiers = {own.type: own for own in thing.modifiers}
    if "CLOTH" in modifiers:
        notes = of_cloth(thing.muslin, modifiers["CLOTH"])
        if "COLLISION" in modifiers and not thing.muslin.self_collision:
            thing.muslin.self_collision = True
            notes.append("Self Collision is on, since other cloth meets it only then")
    elif "COLLISION" in modifiers:
        notes = of_collider(thing.muslin, thing.collision)
    else:
        return None
    return [f"{thing.name}: {note}" for note in notes]


def of_cloth(own: bpy.types.PropertyGroup, modifier: bpy.types.Modifier) -> list[str]:
    with fresh("CLOTH") as new:
        cloth, contact = (
            Changed(modifier.settings, new.settings),
            Changed(modifier.collision_settings, new.collision_settings),
        )
        weights = Changed(modifier.settings.effector_weights, new.settings.effector_weights)
    preset = PRESETS.get((round(cloth["mass"], 3), round(cloth["tension_stiffness"], 3)))
    own.role, own.fabric, own.last_modifier = "CLOTH", preset or "cotton", ""
    own.pin_group, own.sew, own.self_collision = (
        cloth["vertex_group_mass"],
        cloth["use_sewing_springs"],
        contact["use_self_collision"],
    )
    own.shrinkage = 0 if modifier.settings.vertex_group_shrink else cloth["shrink_min"]
    own.pressure = cloth["uniform_pressure_force"] * cloth["pressure_factor"] * cloth["use_pressure"]
    own.bending_group, own.stretch_group = cloth["vertex_group_bending"], cloth["vertex_group_structural_stiffness"]
    if own.bending_group and cloth["bending_stiffness"]:
        own.bending_factor = cloth["bending_stiffness_max"] / cloth["bending_stiffness"]
    if own.stretch_group and cloth["tension_stiffness"]:
        own.stretch_factor = cloth["tension_stiffness_max"] / cloth["tension_stiffness"]
    notes = [
        f"its mass, stiffness and damping have no physical units, so the fabric {own.fabric.title()} stands for them"
    ]
    notes += ["its pressure is taken to be in Pa"] * bool(own.pressure)
    unread = cloth.unread() + contact.unread() + [f"the field weight {label}" for label in weights.unread()]
    if not modifier.settings.use_internal_springs:
        unread = [label for label in unread if not label.startswith("Internal")]
    unread += ["a pressure below 0"] * (cloth["use_pressure"] and cloth["uniform_pressure_force"] < 0)
    unread += ["the cache's frame range"] * (modifier.point_cache.frame_start != 1)
    return notes + [f"these have no counterpart: {', '.join(unread)}"] * bool(unread)


def of_collider(own: bpy.types.PropertyGroup, settings: bpy.types.CollisionSettings) -> list[str]:
    with fresh("COLLISION") as new:
        collision = Changed(settings, new.settings)
    own.role = "COLLIDER" if collision["use"] else "NONE"
    # It is in per cent, and its default of 5 would let a tablecloth slide off.
    if collision.has_changed("cloth_friction"):
        own.friction = collision["cloth_friction"] / 100
    return [f"these have no counterpart: {', '.join(collision.unread())}"] * bool(collision.unread())
