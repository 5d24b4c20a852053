"""A cloth's modifiers: those that shape it, the one that plays its bake, and those that stay on top."""

import hashlib
from contextlib import suppress
from pathlib import Path

import bpy

from muslin import Error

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
    return next((own for own in thing.modifiers if own.type == "MESH_CACHE" and own.name.startswith(PLAYER)), None)


def shaping_count(cloth: bpy.types.Object) -> int:
    """How many of its first modifiers, not counting the player, give the mesh that is simulated."""
    others = [own for own in cloth.modifiers if own != player_of(cloth)]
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
    return count


def check_shaping(cloth: bpy.types.Object) -> None:
    """A render must get the vertices that were simulated."""
    for own in [own for own in cloth.modifiers if own != player_of(cloth)][: shaping_count(cloth)]:
        if own.type == "SOLIDIFY" and own.show_viewport:
            raise Error(f"{cloth.name}: {own.name} would be simulated as two sheets; move it to the end of the stack")
        has_other_levels = own.show_viewport and own.type in ("MULTIRES", "SUBSURF") and own.levels != own.render_levels
        if own.type != "CLOTH" and (has_other_levels or own.show_viewport != own.show_render):
            raise Error(
                f"{cloth.name}: {own.name} is simulated, and differs between the viewport and a render; make both alike"
            )


def unsimulated(cloth: bpy.types.Object) -> list[bpy.types.Modifier]:
    shaping = [own for own in cloth.modifiers if own != player_of(cloth)][: shaping_count(cloth)]
    return [own for own in cloth.modifiers if own not in shaping or own.type == "CLOTH"]


def cache_folder() -> Path:
    if not bpy.data.filepath:
        raise Error("Save the .blend first: its bakes go into a folder beside it")
    blend = Path(bpy.data.filepath)
    return blend.with_name(f"{blend.stem}_muslin")


def cache_path(scene: bpy.types.Scene, cloth: bpy.types.Object) -> Path:
    """The hash parts names that a file system would not."""
    mark = hashlib.sha256(repr((scene.name, cloth.name)).encode()).hexdigest()[:8]
    return cache_folder() / f"{bpy.path.clean_name(cloth.name)[:64]}-{mark}.pc2"


def play(cloth: bpy.types.Object, path: Path, first_frame: int) -> None:
    count, player = shaping_count(cloth), player_of(cloth) or cloth.modifiers.new(PLAYER, "MESH_CACHE")
    earlier = player.filepath
    cloth.modifiers.move(cloth.modifiers.find(player.name), count)
    player.cache_format, player.frame_start = "PC2", first_frame
    player.filepath = f"//{path.parent.name}/{path.name}"
    player.show_viewport = player.show_render = True
    for own in cloth.modifiers:
        if own.type == "CLOTH":
            cloth.muslin.muted |= own.show_viewport + 2 * own.show_render
            own.show_viewport = own.show_render = False
    discard(earlier)


def free(cloth: bpy.types.Object) -> None:
    if not (player := player_of(cloth)):
        return
    path = player.filepath
    cloth.modifiers.remove(player)
    for own in cloth.modifiers:
        if own.type == "CLOTH":
            own.show_viewport |= bool(cloth.muslin.muted & 1)
            own.show_render |= bool(cloth.muslin.muted & 2)
    cloth.muslin.muted = 0
    discard(path)


def discard(filepath: str) -> None:
    """Removes a cache of this .blend that nothing plays. One that came along with Save As belongs to the other file."""
    paths = [own.filepath for thing in bpy.data.objects for own in thing.modifiers if own.type == "MESH_CACHE"]
    path, *played = (Path(bpy.path.abspath(own)) for own in (filepath, *paths))
    if bpy.data.filepath and path.parent == cache_folder() and path not in played:
        with suppress(OSError):
            path.unlink()
            path.parent.rmdir()
