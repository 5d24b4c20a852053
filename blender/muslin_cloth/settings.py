"""What the add-on keeps in a .blend."""

import zlib

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

import muslin

ROLES = [
    ("NONE", "None", "muslin ignores it"),
    ("CLOTH", "Cloth", "muslin simulates it"),
    ("COLLIDER", "Collider", "Cloth meets it, however it moves"),
]
POSES = [
    ("REST", "Rest Pose", "The cloth is modelled around the rest position of the wearer's armature"),
    ("FIRST", "First Frame", "The cloth is modelled around the wearer as it is in the first frame"),
]
BACKENDS = [
    ("auto", "Automatic", "A GPU if there is one"),
    ("cpu", "CPU", "All cores"),
    ("gpu", "GPU", "The best adapter"),
]
# A .blend stores a choice by its number, which must outlast changes to the list.
FABRICS = [(name, name.title(), "", zlib.crc32(name.encode()) >> 8) for name in muslin.FABRICS]
# A bake reads these once, so they cannot be keyed. A library override may change them.
OVERRIDABLE = {"LIBRARY_OVERRIDABLE"}
FIXED = {"options": set(), "override": OVERRIDABLE}


class ObjectSettings(bpy.types.PropertyGroup):
    role: EnumProperty(**FIXED, name="Role", items=ROLES)
    fabric: EnumProperty(**FIXED, name="Fabric", items=FABRICS, default="cotton")
    thickness: FloatProperty(
        **FIXED,
        name="Thickness (mm)",
        default=2,
        min=0.01,
        soft_max=20,
        description="Layers rest this far apart, and half as far from a collider. Thin cloth takes longer",
    )
    self_collision: BoolProperty(
        **FIXED, name="Self Collision", default=True, description="Collide with itself and with other cloth"
    )
    pin_group: StringProperty(
        **FIXED,
        name="Pin",
        description="These follow the object's animation or the wearer's skin. Weights under 1 hold softly",
    )
    bending_group: StringProperty(**FIXED, name="Bending", description="Where the cloth resists bending more")
    bending_factor: FloatProperty(
        **FIXED,
        name="Factor",
        default=50,
        min=0,
        max=1e6,
        soft_max=1e3,
        description="On the fabric's bending, at a weight of 1",
    )
    stretch_group: StringProperty(**FIXED, name="Stretch", description="Where the cloth resists stretching more")
    stretch_factor: FloatProperty(
        **FIXED,
        name="Factor",
        default=5,
        min=1e-3,
        max=1e3,
        description="On the fabric's stretch stiffness, at a weight of 1",
    )
    sew: BoolProperty(**FIXED, name="Sew Loose Edges", description="Close them as seams before the first frame")
    weld: BoolProperty(
        **FIXED, name="Join Coincident Vertices", default=True, description="Turn it off to let a ripped edge open"
    )
    shrinkage: FloatProperty(
        **FIXED, name="Shrinkage", min=-1, max=0.9, description="The share by which the cloth shortens"
    )
    pressure: FloatProperty(
        **FIXED, name="Pressure (Pa)", min=0, soft_max=500, description="Inside a closed cloth, above the air's"
    )
    wearer: PointerProperty(
        **FIXED,
        name="Wearer",
        type=bpy.types.Object,
        poll=lambda own, other: other.type == "MESH" and other != own.id_data,
        description="The cloth is put on it and settles before the first frame. It also collides",
    )
    pose: EnumProperty(**FIXED, name="Modelled On", items=POSES)
    last_modifier: StringProperty(
        **FIXED,
        name="Simulate After",
        description="The modifiers up to this one shape the cloth, and the rest stay on top of the result. "
        "By default, trailing ones such as Subdivision and Solidify stay on top",
    )
    friction: FloatProperty(
        **FIXED,
        name="Friction",
        default=0.5,
        min=0,
        max=1e3,
        soft_max=2,
        description="Coulomb's coefficient against cloth",
    )
    # Where its own Cloth modifier was on before a bake turned that off: 1 for the viewport, and 2 for renders.
    muted: IntProperty(**FIXED)


class SceneSettings(bpy.types.PropertyGroup):
    backend: EnumProperty(name="Device", items=BACKENDS, options=set())
    drag: FloatProperty(
        name="Drag (1/s)",
        default=0.5,
        min=0,
        soft_max=5,
        options=set(),
        description="Settles cloth sooner than the air alone does",
    )
    # What the last operation had to say, a line each.
    notes: StringProperty(options={"HIDDEN"})
