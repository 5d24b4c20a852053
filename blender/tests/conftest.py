"""Installs the zip that MUSLIN_EXTENSION names, as a user does, into a Blender that has nothing else."""

import importlib
import os
import tempfile

import pytest

RESOURCES = tempfile.TemporaryDirectory()
os.environ["BLENDER_USER_RESOURCES"] = RESOURCES.name

import bpy  # noqa: E402

MODULE = "bl_ext.user_default.muslin_cloth"


@pytest.fixture(scope="session")
def addon():
    assert importlib.util.find_spec("muslin") is None
    bpy.ops.extensions.package_install_files(
        filepath=os.environ["MUSLIN_EXTENSION"], repo="user_default", enable_on_install=True
    )
    return importlib.import_module(MODULE)


@pytest.fixture(autouse=True)
def scene(addon, tmp_path):
    """Empty, of 13 frames at 24 a second, and saved."""
    bpy.ops.wm.read_homefile(use_empty=True)
    (tmp_path / "project").mkdir()
    bpy.context.scene.frame_end = 13
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "project" / "shot.blend"))
    return bpy.context.scene
