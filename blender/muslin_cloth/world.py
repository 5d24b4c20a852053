"""Gravity and wind, in muslin's axes and SI units."""

import math
from typing import NamedTuple

import bpy
import numpy as np

from .meshes import Points, to_muslin

DEFAULT_GRAVITY = (0, 0, -9.81)
# Blender's cloth takes a wind's strength times this as a pressure. In Pa, air of that density (kg/m³) gives a speed.
PRESSURE_A_STRENGTH = 0.02
AIR_DENSITY = 1.204
MAX_NOISE = 10


class Weather(NamedTuple):
    gravity: Points
    wind: Points


def fields(depsgraph: bpy.types.Depsgraph) -> list[bpy.types.Object]:
    """Evaluated. As for Blender's cloth, those that are disabled in viewports do not act."""
    things = (thing for thing in depsgraph.view_layer.objects if thing.field and thing.field.type != "NONE")
    return [own for thing in things if (own := thing.evaluated_get(depsgraph)).is_evaluated and not own.hide_viewport]


def weather(depsgraph: bpy.types.Depsgraph) -> Weather:
    scene = depsgraph.scene_eval
    axes = to_muslin(scene)[:3, :3]
    turn = axes / axes[0, 0]
    # Blender leaves its default as it is when the unit changes, and nobody means 9.81 cm/s² by it.
    gravity = (
        (turn if np.allclose(scene.gravity, DEFAULT_GRAVITY) else axes) @ np.array(scene.gravity) * scene.use_gravity
    )
    pressure = np.zeros(3)
    for thing in (own for own in fields(depsgraph) if own.field.type == "WIND"):
        pressure += (
            turn @ np.array(thing.matrix_world.col[2].xyz.normalized()) * thing.field.strength * PRESSURE_A_STRENGTH
        )
    size = float(np.linalg.norm(pressure))
    return Weather(gravity, pressure * math.sqrt(2 / (AIR_DENSITY * size)) if size else pressure)


def gust_strength(depsgraph: bpy.types.Depsgraph) -> float:
    return max(
        (float(thing.field.noise) / MAX_NOISE for thing in fields(depsgraph) if thing.field.type == "WIND"), default=0.0
    )


def notes(depsgraph: bpy.types.Depsgraph) -> list[str]:
    """On what may not be as the user has meant it."""
    found, gravity = [], np.linalg.norm(weather(depsgraph).gravity)
    if gravity and depsgraph.scene.unit_settings.scale_length != 1 and not np.isclose(gravity, 9.81, 0.1):
        found.append(f"At this unit scale, gravity is {gravity:.3g} m/s²")
    for thing in fields(depsgraph):
        if thing.field.type != "WIND":
            found.append(f"{thing.name}: of the force fields, only Wind acts on muslin's cloth")
        elif thing.field.falloff_power or thing.field.use_max_distance:
            found.append(f"{thing.name}: its wind blows everywhere, without falloff")
    return found
