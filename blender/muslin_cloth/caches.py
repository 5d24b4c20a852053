"""The files of bakes. Each bake has new ones, and an old one is deleted only once no saved .blend plays it.

Undo, a duplicate and Save As can all share a cache. So each .blend lists those that it plays, in their folder.
"""

import hashlib
import json
import os
import secrets
from contextlib import suppress
from pathlib import Path

import bpy

from muslin import Error

SUFFIX = "_muslin"


def folder() -> Path:
    if not bpy.data.filepath:
        raise Error("Save the .blend first: its bakes go into a folder beside it")
    blend = Path(bpy.data.filepath)
    return blend.with_name(blend.stem + SUFFIX)


def new_path(name: str) -> Path:
    folder().mkdir(exist_ok=True)
    return folder() / f"{bpy.path.clean_name(name)[:64]}-{secrets.token_hex(4)}.pc2"


def played_by(modifier: bpy.types.Modifier) -> Path | None:
    if modifier.type != "MESH_CACHE":
        return None
    path = Path(
        os.path.normpath(bpy.path.abspath(modifier.filepath.replace("\\", "/"), library=modifier.id_data.library))
    )
    return path if path.parent.name.endswith(SUFFIX) else None


def declare(blend: str) -> None:
    """That this .blend, which is the open one or a copy of it, plays what is played now."""
    played = {path for thing in bpy.data.objects for own in thing.modifiers if (path := played_by(own))}
    for place in {path.parent for path in played} | {folder()}:
        with suppress(OSError, ValueError):
            name = os.path.relpath(blend, place)
            listed = {"blend": name, "caches": sorted(path.name for path in played if path.parent == place)}
            (place / f".{hashlib.sha256(name.encode()).hexdigest()[:16]}.json").write_text(json.dumps(listed))


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def after_load(blend: str) -> None:
    if bpy.data.filepath:
        declare(blend)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def after_save(blend: str) -> None:
    if not bpy.data.filepath:
        return
    declare(blend)
    with suppress(OSError, ValueError, KeyError):
        lists = {path: json.loads(path.read_bytes()) for path in folder().glob(".*.json")}
        wanted = {name for own in lists.values() if (folder() / own["blend"]).exists() for name in own["caches"]}
        for path in folder().glob("*-????????.pc2"):
            if path.name not in wanted:
                path.unlink()
        for path in () if wanted else lists:
            path.unlink()
        folder().rmdir()
