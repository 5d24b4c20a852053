"""A cloth's modifiers: those that shape it, the one that plays its bake, and those that stay on top."""

from itertools import dropwhile
from math import inf
from pathlib import Path

import bpy

from muslin import Error

from . import caches

PLAYER = "muslin"
# At the end of a stack, these stay on top of the result.
FINISHING = {
    *("BEVEL", "COLLISION", "CORRECTIVE_SMOOTH", "DYNAMIC_PAINT", "EDGE_SPLIT", "LAPLACIANSMOOTH", "MULTIRES", "NODES"),
    *(
        "NORMAL_EDIT",
        "PARTICLE_SYSTEM",
        "SMOOTH",
        "SOLIDIFY",
        "SUBSURF",
        "TRIANGULATE",
        "WEIGHTED_NORMAL",
        "WELD",
        "WIREFRAME",
    ),
}
# These give a sheet a finer or a thicker surface, so whatever follows them stays on top too.
SURFACING = {"MULTIRES", "SOLIDIFY", "SUBSURF"}
# Unless it is one of these, which are there to move the pins.
ANIMATING = {"ARMATURE", "CURVE", "HOOK", "LATTICE", "MESH_DEFORM", "SURFACE_DEFORM"}


def player_of(thing: bpy.types.Object) -> bpy.types.Modifier | None:
    return next(filter(caches.played_by, thing.modifiers), None)


def own_modifiers(cloth: bpy.types.Object) -> list[bpy.types.Modifier]:
    """All but the player."""
    return [own for own in cloth.modifiers if not caches.played_by(own)]


def shaping(cloth: bpy.types.Object) -> list[bpy.types.Modifier]:
    """Its first modifiers, which give the mesh that is simulated."""
    others = own_modifiers(cloth)
    types, names = [own.type for own in others], [own.name for own in others]
    count = len(others)
    if last := cloth.muslin.last_modifier:
        if last not in names:
            raise Error(f"{cloth.name}: it has no modifier {last!r}; choose another under Simulate After")
        count = names.index(last) + 1
    elif "CLOTH" in types:
        count = types.index("CLOTH")
    else:
        animated = max((index + 1 for index, kind in enumerate(types) if kind in ANIMATING), default=0)
        count = next((index for index in range(animated, count) if types[index] in SURFACING), count)
        # Geometry nodes may be what makes the mesh, but those at the very end usually only shade it.
        while (
            count > 0
            and types[count - 1] in FINISHING
            and (types[count - 1] != "NODES" or others[count - 1].use_pin_to_last)
        ):
            count -= 1
    return others[:count]


def outline(cloth: bpy.types.Object) -> object:
    """Changes when a bake would no longer fit."""
    return len(cloth.data.vertices), [(own.type, own.show_render, getattr(own, "levels", 0)) for own in shaping(cloth)]


def check_shaping(scene: bpy.types.Scene, cloth: bpy.types.Object) -> None:
    """A render must get the vertices that were simulated."""
    render = scene.render
    most = (render.simplify_subdivision, render.simplify_subdivision_render) if render.use_simplify else (inf, inf)
    for own in shaping(cloth):
        if (own.type == "SOLIDIFY" and own.show_viewport) or own.use_pin_to_last:
            raise Error(f"{cloth.name}: {own.name} cannot be simulated; it belongs after the cloth in the stack")
        subdivides = own.show_viewport and own.type in ("MULTIRES", "SUBSURF")
        has_other_levels = subdivides and min(own.levels, most[0]) != min(own.render_levels, most[1])
        if own.type != "CLOTH" and (has_other_levels or own.show_viewport != own.show_render):
            raise Error(
                f"{cloth.name}: {own.name} is simulated, and differs between the viewport and a render; "
                "make both alike, in Simplify too"
            )


def unsimulated(cloth: bpy.types.Object) -> list[bpy.types.Modifier]:
    return [own for own in cloth.modifiers if own not in shaping(cloth) or own.type == "CLOTH"]


def after_collision(collider: bpy.types.Object) -> list[bpy.types.Modifier]:
    """Blender's cloth does not meet what these do, such as a Mask that hides the skin under clothes."""
    return list(dropwhile(lambda own: own.type != "COLLISION", collider.modifiers))[1:]


def play(scene: bpy.types.Scene, cloth: bpy.types.Object, path: Path, first_frame: int) -> None:
    count, player = len(shaping(cloth)), player_of(cloth) or cloth.modifiers.new(PLAYER, "MESH_CACHE")
    player.filepath = f"//{path.parent.name}/{path.name}"
    cloth.modifiers.move(cloth.modifiers.find(player.name), count)
    # The scene was read by its stretched frames, and a modifier is given the unstretched ones.
    player.frame_scale = scene.render.frame_map_new / scene.render.frame_map_old
    player.cache_format, player.frame_start = "PC2", first_frame
    player.show_viewport = player.show_render = True
    for own in cloth.modifiers:
        if own.type == "CLOTH":
            cloth.muslin.muted |= own.show_viewport + 2 * own.show_render
            own.show_viewport = own.show_render = False


def is_baked(thing: bpy.types.Object) -> bool:
    return bool(player_of(thing) or thing.muslin.muted)


def free(cloth: bpy.types.Object) -> None:
    if player := player_of(cloth):
        cloth.modifiers.remove(player)
    for own in cloth.modifiers:
        if own.type == "CLOTH":
            own.show_viewport |= bool(cloth.muslin.muted & 1)
            own.show_render |= bool(cloth.muslin.muted & 2)
    cloth.muslin.muted = 0
