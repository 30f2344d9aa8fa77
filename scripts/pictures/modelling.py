"""The pictures of Smooth Weights, Wear Mask, symmetry and Multires: python scripts/pictures/modelling.py"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import eigenmesh
from eigenmesh import core as em
from eigenmesh.addon.bridge.attributes import read_attribute, write_attribute
from eigenmesh.addon.bridge.copies import apply_modifiers, scratch_copy
from eigenmesh.addon.bridge.groups import read_group
from eigenmesh.addon.bridge.layers import MASK
from eigenmesh.addon.bridge.meshes import read_shape
from eigenmesh.addon.bridge.multires import level_as_object, reshape_level

# isort: split
import bpy

IMAGES = Path(__file__).parents[2] / "docs" / "images"
SIZE = 290


def add(primitive, **details):
    bpy.ops.wm.read_homefile(use_empty=True)
    getattr(bpy.ops.mesh, f"primitive_{primitive}_add")(**details)
    return bpy.context.object


def drawn(obj, caption, group="", direction=(0.2, -1, 0.1)):
    with scratch_copy(obj) as seen:
        apply_modifiers(seen)
        shape = read_shape(seen)
        colors = [em.color_field(read_group(seen, group), limits=(0, 1))[0]] if group else []
    view = em.View.of(shape["vertices"], direction=direction)
    return em.Tile(em.Drawing(shape["vertices"], shape["faces"], size=SIZE, view=view).paint(*colors), caption)


def limb(caption, size=0.0):
    """A bent arm in a separate bracelet."""
    obj = add("uv_sphere", segments=32, ring_count=120)
    write_attribute(
        obj.data, "position", np.tanh(3 * read_attribute(obj.data, "position") * [0.4, 0.4, 0.2]) * [0.3, 0.3, 2.4]
    )
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.primitive_torus_add(major_radius=0.27, minor_radius=0.04, location=(0, 0, 0.2))
    bpy.ops.object.mode_set(mode="OBJECT")
    heights = read_attribute(obj.data, "position")[:, 2]
    bpy.ops.object.armature_add(enter_editmode=True)
    rig = bpy.context.object
    for name, side in (("Lower", -1), ("Upper", 1)):
        rig.data.edit_bones.new(name).tail = (0, 0, side)
        obj.vertex_groups.new(name=name).add(np.flatnonzero((heights > 0) == (side > 0)).tolist(), 1, "REPLACE")
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.pose.bones["Upper"].rotation_quaternion = (0.85, 0, 0, 0.53)
    obj.modifiers.new("Rig", "ARMATURE").object = rig
    rig.select_set(False)
    obj.select_set(True)
    if size:
        bpy.ops.eigenmesh.smooth_weights(size=size)
    return drawn(obj, caption, "Upper")


def rendered(obj, caption, **options):
    """The mask as a material's colour, in Cycles."""
    bpy.ops.eigenmesh.wear_mask(**options)
    material = bpy.data.materials.new("Worn")
    material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    if options.get("store_as") == "image":
        mask = nodes.new("ShaderNodeTexImage")
        mask.image = bpy.data.images[0]
    else:
        mask = nodes.new("ShaderNodeVertexColor")
        mask.layer_name = "wear_mask"
    ramp = nodes.new("ShaderNodeValToRGB")
    ramp.color_ramp.elements[0].color = (0.03, 0.05, 0.08, 1)
    links.new(mask.outputs["Color"], ramp.inputs[0])
    links.new(ramp.outputs["Color"], nodes["Principled BSDF"].inputs["Base Color"])
    obj.data.materials.clear()
    obj.data.materials.append(material)

    scene = bpy.context.scene
    bpy.ops.object.camera_add(location=(2.45, -4.2, 2.6), rotation=(1.08, 0, 0.53))
    scene.camera = bpy.context.object
    bpy.ops.object.light_add(type="SUN", rotation=(0.7, 0.2, 0))
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs[0].default_value = (0.7, 0.7, 0.7, 1)
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 16, False
    scene.render.resolution_x = scene.render.resolution_y = SIZE
    scene.render.film_transparent, scene.view_settings.view_transform = True, "Standard"
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = str(Path(folder, "worn.png"))
        bpy.ops.render.render(write_still=True)
        return em.Tile(np.array(Image.open(scene.render.filepath)), caption)


def bevelled_cube():
    cube = add("cube")
    cube.modifiers.new("Bevel", "BEVEL").segments = 3
    return cube


def machined_part():
    drill = add("cylinder", radius=0.45, depth=4)
    bpy.ops.mesh.primitive_cube_add(location=(1, -1, 1), size=1.2)
    notch = bpy.context.object
    bpy.ops.mesh.primitive_cube_add(scale=(1.1, 1, 0.8))
    part = bpy.context.object
    for cutter in (drill, notch):
        part.modifiers.new("Cut", "BOOLEAN").object = cutter
        bpy.ops.object.modifier_apply(modifier="Cut")
        bpy.data.objects.remove(cutter)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.uv.smart_project(island_margin=0.02)
    bpy.ops.object.mode_set(mode="OBJECT")
    return part


def suzanne(levels=2):
    head = add("monkey", size=2.6)
    head.modifiers.new("Finer", "SUBSURF").levels = levels
    bpy.ops.object.modifier_apply(modifier="Finer")
    head.data.shade_smooth()
    return head


def roughen(mesh):
    """Alike on the left and on the right."""
    points = read_attribute(mesh, "position")
    waves = np.sin(
        np.column_stack([np.abs(points[:, 0]), points[:, 1:]]) @ np.random.default_rng(0).normal(0, 25, (3, 9))
    )
    write_attribute(mesh, "position", points * (1 + 0.006 * waves.sum(axis=1, keepdims=True)))


def sculpts():
    head = add("monkey")
    head.modifiers.new("Multires", "MULTIRES")
    for _ in range(3):
        bpy.ops.object.multires_subdivide(modifier="Multires")
    with level_as_object(head, 3) as level:
        roughen(level.data)
        reshape_level(head, 3, level)
    yield drawn(head, "Multires, level 3")
    write_attribute(head.data, MASK, (read_attribute(head.data, "position")[:, 0] < 0) * 1.0)
    bpy.ops.object.mode_set(mode="SCULPT")
    bpy.ops.eigenmesh.smooth(size=0.35)
    bpy.ops.object.mode_set(mode="OBJECT")
    yield drawn(head, "Smoothed, the left half masked")

    head = suzanne(3)
    roughen(head.data)
    brow = np.linalg.norm(read_attribute(head.data, "position") - [0.55, -0.7, 0.75], axis=1) < 0.55
    head.vertex_groups.new(name="Brow").add(np.flatnonzero(brow).tolist(), 1, "REPLACE")
    yield drawn(head, "A group on one brow", "Brow")
    head.data.use_mirror_x = True
    bpy.ops.eigenmesh.smooth(size=0.45, vertex_group="Brow")
    yield drawn(head, "Smoothed with X symmetry")


def main():
    eigenmesh.register()
    limbs = [limb("Hard weights"), limb("Size 0.4", 0.4), limb("Size 1.2", 1.2)]
    masks = [
        rendered(bevelled_cube(), "A live Bevel"),
        rendered(machined_part(), "A baked image", store_as="image"),
        rendered(suzanne(), "Edges"),
        rendered(suzanne(), "Cavities", mask="cavities"),
    ]
    for name, tiles in {"smooth-weights": limbs, "wear-mask": masks, "sculpting": list(sculpts())}.items():
        em.save_sheet(IMAGES / f"{name}.png", tiles, compact=True)


if __name__ == "__main__":
    main()
