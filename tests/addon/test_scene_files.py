"""Files through Blender's scene: `load` and `save`, and the File menu."""

import json
from dataclasses import replace

import bpy
import laspy
import numpy as np
import pytest
from PIL import Image
from scenes import add_mesh, attribute, positions, select_only
from shape_files import HOUSE, POLYGONS, house, polygons_of, survey_cloud, write_survey_las

from eigenmesh import core as em
from eigenmesh.addon.bridge import display
from eigenmesh.addon.bridge.attributes import store, write_attribute
from eigenmesh.addon.files.loading import add_to_scene, load
from eigenmesh.addon.files.saving import save
from eigenmesh.core.geometry.samples import sphere

pytestmark = pytest.mark.usefixtures("blender")
SURVEY = np.array([500_000.001, 5_400_000.002, 300.003])


def written(shape, path):
    em.write_shape(shape, path)
    return path


def convert(source, destination):
    return save(load(source), destination).paths[0]


def place_set(vertices):
    return sorted(set(map(tuple, (np.round(np.array(vertices, float), 3) + 0).tolist())))


@pytest.mark.parametrize("first", [".obj", ".ply"])
@pytest.mark.parametrize("between", [".obj", ".ply", ".off", ".fbx", ".blend", ".glb", ".gltf", ".stl", ".usda"])
def test_one_format_in_and_another_out_keeps_frame_scale_polygons_and_order(tmp_path, first, between):
    middle = convert(written(house(), tmp_path / f"a{first}"), tmp_path / f"b{between}")
    result = em.read_shape(convert(middle, tmp_path / "c.off"))
    if between in (".glb", ".gltf", ".stl"):
        assert place_set(result.vertices[result.corners]) == place_set(HOUSE[1:])
    else:
        np.testing.assert_allclose(result.vertices, HOUSE, atol=1e-5)
        assert polygons_of(result) == POLYGONS


@pytest.mark.parametrize("suffix", [".glb", ".fbx", ".usdc"])
def test_formats_that_declare_an_up_axis_and_a_unit_stay_upright_and_to_scale(tmp_path, suffix):
    add_mesh(HOUSE[1:] * 100, [np.array(polygon) - 1 for polygon in POLYGONS])
    bpy.context.scene.unit_settings.scale_length = 0.01
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    (obj,) = load(convert(convert(tmp_path / "a.blend", tmp_path / f"b{suffix}"), tmp_path / "c.fbx")).objects
    assert place_set([obj.matrix_world @ vertex.co for vertex in obj.data.vertices]) == place_set(HOUSE[1:])


def test_usd_is_read_in_its_own_frame(tmp_path):
    (tmp_path / "a.usda").write_text(
        '#usda 1.0\n(upAxis = "Y"\nmetersPerUnit = 1)\ndef Mesh "Sail" {\nint[] faceVertexCounts = [3]\n'
        "int[] faceVertexIndices = [0, 1, 2]\npoint3f[] points = [(0, 0, 0), (1, 0, 0), (0, 2, 3)]\n}\n"
    )
    result = em.read_shape(convert(tmp_path / "a.usda", tmp_path / "b.obj"))
    np.testing.assert_allclose(result.vertices, [(0, 0, 0), (1, 0, 0), (0, 2, 3)], atol=1e-6)
    assert "Sail" in result.objects


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".off", ".xyz", ".csv", ".las"])
def test_displacements_are_added_to_the_float64_originals(tmp_path, suffix):
    loaded = load(written(house(HOUSE + SURVEY), tmp_path / f"a{suffix}"))
    (obj,), shift = loaded.objects, np.zeros_like(HOUSE)
    shift[3] = 0.001, -0.002, 0.25
    assert np.abs(positions(obj)).max() < 10
    write_attribute(obj.data, "position", positions(obj) + shift)
    before, after = em.read_shape(loaded.path), em.read_shape(save(loaded, tmp_path / f"b{suffix}").paths[0])
    np.testing.assert_allclose(after.vertices - before.vertices, shift, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(np.delete(after.vertices, 3, 0), np.delete(before.vertices, 3, 0))


@pytest.mark.parametrize("between", [".blend", ".glb"])
def test_a_survey_mesh_comes_back_from_a_scene_format_in_place(tmp_path, between):
    middle = convert(written(house(HOUSE + SURVEY), tmp_path / "a.obj"), tmp_path / f"b{between}")
    result = em.read_shape(convert(middle, tmp_path / "c.ply"))
    assert place_set(result.vertices[result.corners]) == place_set(HOUSE[1:] + SURVEY)


def test_objects_that_share_vertices_do_not_crack_and_invalid_faces_are_kept(tmp_path):
    text = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\no a\nf 1 2 3\nf 1 1 2\no b\nf 2 4 3\n"
    (tmp_path / "a.obj").write_text(text)
    loaded = load(tmp_path / "a.obj")
    assert [obj.name for obj in loaded.objects] == ["a", "b"]
    write_attribute(loaded.objects[0].data, "position", positions(loaded.objects[0]) + np.array([0, 0, 2]))
    result = em.read_shape(save(loaded, tmp_path / "b.obj").paths[0])
    assert result.vertices[:, 2].tolist() == [2, 1, 1, 0]
    assert polygons_of(result) == [[0, 1, 2], [0, 0, 1], [1, 3, 2]]


def test_a_polygon_around_a_hole_keeps_its_area_and_front(tmp_path):
    ring = "".join(f"v {x * r} {y * r} 0\n" for r in (2, 1) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1)))
    (tmp_path / "a.obj").write_text(ring + "f 1 2 3 4 1 5 8 7 6 5\n")
    (obj,) = load(tmp_path / "a.obj").objects
    assert not obj.data.validate()
    assert sum(face.area * face.normal.z for face in obj.data.polygons) == pytest.approx(12)


@pytest.fixture
def textured(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    Image.new("RGB", (2, 2), (200, 10, 10)).save(folder / "old brick.png")
    (folder / "house.mtl").write_text("newmtl walls\nmap_Kd old brick.png\nnewmtl roof\nKd 0 0 1\n")
    shape = replace(
        house(),
        uvs=HOUSE[house().corners, :2] / 4,
        objects=("Maison é",),
        vertex_objects=np.zeros(10, int),
        face_objects=np.zeros(9, int),
        materials=("walls", "roof"),
        face_materials=np.array([0] * 5 + [1] * 4),
        libraries=("house.mtl",),
    )
    return written(shape, folder / "house.obj")


@pytest.mark.parametrize("suffix", [".obj", ".glb", ".gltf", ".fbx", ".blend"])
def test_materials_textures_uvs_and_names_survive(tmp_path, textured, suffix):
    middle = convert(textured, tmp_path / "middle" / f"b{suffix}")
    textured.parent.rename(tmp_path / "gone")
    (obj,) = load(convert(middle, tmp_path / "out" / "c.obj")).objects
    assert obj.name == "Maison é"
    for face in obj.data.polygons:
        on_roof = max(obj.data.vertices[index].co.z for index in face.vertices) > 2
        assert obj.data.materials[face.material_index].name == ("roof" if on_roof else "walls")
    np.testing.assert_allclose(
        attribute(obj, "UVMap"), positions(obj)[attribute(obj, ".corner_vert"), :2] / 4, atol=1e-5
    )
    (image,) = [node.image for node in obj.data.materials["walls"].node_tree.nodes if node.type == "TEX_IMAGE"]
    assert str(tmp_path / "out") in image.filepath_from_user()
    assert Image.open(image.filepath_from_user()).getpixel((0, 0))[:3] == (200, 10, 10)


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".gltf"])
def test_a_plys_texture_comes_along(tmp_path, textured, suffix):
    layout = {"format": "ply", "comments": ["TextureFile old brick.png"]}
    source = written(replace(house(), uvs=HOUSE[house().corners, :2], layout=layout), textured.with_suffix(".ply"))
    saved = save(load(source), tmp_path / f"b{suffix}")
    assert [Image.open(path).getpixel((0, 0))[:3] for path in saved.paths if path.suffix == ".png"] == [(200, 10, 10)]
    load(saved.paths[0])
    assert (len(bpy.data.images), saved.notes) == (1, ())


def test_gltf_keeps_the_vertex_order_of_a_mesh_without_normals(tmp_path):
    source = written(replace(house(), vertices=HOUSE[1:], corners=house().corners - 1), tmp_path / "a.off")
    result = em.read_shape(convert(convert(source, tmp_path / "b.glb"), tmp_path / "c.off"))
    np.testing.assert_allclose(result.vertices, HOUSE[1:], atol=1e-6)


@pytest.mark.parametrize("own_colors", [False, True])
def test_shown_colours_do_not_tint_the_materials_of_a_gltf(tmp_path, textured, own_colors):
    loaded = load(textured)
    obj = loaded.objects[0]
    count = len(obj.data.vertices)
    if own_colors:
        write_attribute(obj.data, "Own", np.tile([0, 1.0, 0, 1], (count, 1)))
        obj.data.color_attributes.default_color_name = "Own"
    display.paint(obj, np.tile([1.0, 0, 0], (count, 1)))
    document = json.loads(save(loaded, tmp_path / "b.gltf").paths[0].read_text())
    for primitive in document["meshes"][0]["primitives"]:
        assert [name for name in primitive["attributes"] if "COLOR" in name] == ["COLOR_0"] * own_colors
    assert obj.data.color_attributes.active_color_name == ("Own" if own_colors else display.COLOR)
    np.testing.assert_allclose(attribute(obj, display.COLOR), [[1, 0, 0, 1]] * count)


def test_an_inputs_sidecars_are_never_overwritten(tmp_path, textured):
    source = convert(textured, tmp_path / "b.gltf").rename(tmp_path / "source.gltf")
    before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    loaded = load(source)
    write_attribute(loaded.objects[0].data, "position", positions(loaded.objects[0]) * 2)
    result = save(loaded, tmp_path / "b.gltf", overwrite=True).paths[0]
    assert all(path.read_bytes() == content for path, content in before.items())
    assert np.abs(positions(load(result).objects[0])).max() == 14


@pytest.mark.parametrize("suffix", [".glb", ".fbx", ".blend"])
def test_hierarchy_and_shared_meshes_survive(tmp_path, suffix):
    parent = add_mesh(HOUSE, POLYGONS, "Parent")
    child = bpy.data.objects.new("Child", parent.data)
    bpy.context.collection.objects.link(child)
    child.parent, child.location = parent, (10, 0, 0)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    load(convert(convert(tmp_path / "a.blend", tmp_path / f"b{suffix}"), tmp_path / f"c{suffix}"))
    parent, child = bpy.data.objects["Parent"], bpy.data.objects["Child"]
    assert (child.parent, child.data) == (parent, parent.data)
    np.testing.assert_allclose(child.matrix_world.translation, (10, 0, 0), atol=1e-5)


def test_a_scene_is_flattened_as_it_is_seen(tmp_path):
    obj = add_mesh([(1, 0, 0), (2, 0, 0), (1, 1, 0)], [(0, 1, 2)])
    obj.scale.x = -1
    obj.modifiers.new("Array", "ARRAY")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    result = em.read_shape(convert(tmp_path / "a.blend", tmp_path / "b.ply"))
    a, b, c = result.vertices[result.triangles].transpose(1, 0, 2)
    assert (result.vertices[:, 0].min(), np.cross(b - a, c - a)[:, 2].tolist()) == (-3, [1, 1])


def test_results_become_columns_beside_the_files_own(tmp_path):
    own = {"heat": np.arange(10.0), "position": np.arange(10, dtype=np.int16)}
    loaded = load(written(replace(house(), columns=own), tmp_path / "a.ply"))
    store(loaded.objects[0], "heat", np.ones(10))
    display.show(loaded.objects[0], store(loaded.objects[0], "part", np.arange(9), "FACE"))
    result = em.read_shape(save(loaded, tmp_path / "b.ply").paths[0])
    assert {name: column.sum() for name, column in result.columns.items()} == {
        "heat": 45,
        "position": 45,
        "heat_001": 10,
    }
    assert (result.face_columns["part"].tolist(), "red" in result.face_columns) == (list(range(9)), True)
    assert "part" in " ".join(save(loaded, tmp_path / "b.obj").notes)


@pytest.mark.parametrize("shape", [house(), em.Shape(HOUSE)])
def test_normals_and_fields_reach_obj_and_gltf(tmp_path, shape):
    loaded = load(written(shape, tmp_path / "a.obj"))
    store(loaded.objects[0], "normal", np.tile([0, 0.6, 0.8], (10, 1)))
    store(loaded.objects[0], "heat", np.arange(10.0))
    np.testing.assert_allclose(em.read_shape(save(loaded, tmp_path / "b.obj").paths[0]).normals[1], [0, 0.6, 0.8])
    document = json.loads(save(loaded, tmp_path / "b.gltf").paths[0].read_text())
    attributes = document["meshes"][0]["primitives"][0]["attributes"]
    view = document["bufferViews"][document["accessors"][attributes["NORMAL"]]["bufferView"]]
    np.testing.assert_allclose(
        np.fromfile(tmp_path / "b.bin", "f4", 3, offset=view["byteOffset"]), [0, 0.6, 0.8], atol=1e-3
    )
    assert "_HEAT" in attributes
    assert "_HEAT" not in loaded.objects[0].data.attributes


@pytest.mark.parametrize("suffix", [".ply", ".glb"])
def test_a_point_cloud_object_is_written_with_its_points(tmp_path, suffix):
    add_mesh(HOUSE).location.x = 1
    bpy.ops.object.convert(target="POINTCLOUD")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    (obj,) = load(convert(tmp_path / "a.blend", tmp_path / f"b{suffix}")).objects
    assert place_set(positions(obj) + obj.location) == place_set(HOUSE + np.array([1, 0, 0]))


@pytest.mark.parametrize("suffix", [".glb", ".gltf", ".fbx", ".blend"])
def test_a_cut_off_or_junk_scene_is_refused(tmp_path, suffix):
    whole = convert(written(house(), tmp_path / "a.obj"), tmp_path / f"b{suffix}").read_bytes()
    for content in whole[: len(whole) // 2], b"Not a scene at all\n" * 20:
        (tmp_path / f"c{suffix}").write_bytes(content)
        with pytest.raises(em.InputError, match="cut off"):
            load(tmp_path / f"c{suffix}")


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".laz", ".glb", ".gltf", ".fbx", ".blend"])
def test_a_disk_that_fills_up_leaves_no_file(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    vertices, faces = sphere(3000)
    loaded = load(written(em.Shape(vertices, faces.ravel(), np.full(len(faces), 3)), tmp_path / "a.off"))
    save(loaded, tmp_path / f"whole{suffix}")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(em.InputError, match="cannot be written"):
            save(loaded, tmp_path / "out" / f"b{suffix}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("read", "trusted", "runs"), [(load, True, False), (add_to_scene, False, False), (add_to_scene, True, True)]
)
def test_drivers_are_kept_and_run_only_in_a_trusted_open_scene(tmp_path, read, trusted, runs, monkeypatch):
    mark = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    script = bpy.data.texts.new("setup.py")
    script.write(mark)
    script.use_module = True
    add_mesh(HOUSE, POLYGONS).driver_add("location", 0).driver.expression = f"{mark} or 1"
    bpy.data.libraries.write(str(tmp_path / "a.blend"), {bpy.context.scene, script})
    bpy.data.batch_remove([*bpy.data.objects, script])
    (tmp_path / "ran").unlink(missing_ok=True)
    monkeypatch.setattr(bpy.context.preferences.filepaths, "use_scripts_auto_execute", trusted)
    read(tmp_path / "a.blend")
    bpy.context.scene.frame_set(2)
    (obj,) = bpy.context.scene.objects
    assert len(obj.animation_data.drivers) == 1
    assert (tmp_path / "ran").exists() == runs


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".blend"])
def test_a_stray_point_costs_a_survey_mesh_no_precision(tmp_path, suffix):
    vertices = HOUSE + SURVEY
    vertices[0] = 0
    loaded = load(written(house(vertices), tmp_path / "a.obj"))
    (obj,) = loaded.objects
    assert np.abs(positions(obj)[1:]).max() < 10
    write_attribute(obj.data, "position", positions(obj) + np.float32(0.000123) * (np.arange(10) > 0)[:, None])
    result = em.read_shape(convert(save(loaded, tmp_path / f"b{suffix}").paths[0], tmp_path / "c.off"))
    np.testing.assert_allclose(result.vertices[1:], vertices[1:] + 0.000123, rtol=0, atol=1e-6)


def test_loading_leaves_nothing_of_the_last_file_and_adding_removes_nothing(tmp_path, textured):
    load(textured)
    load(written(house(), tmp_path / "a.ply"))
    assert [len(blocks) for blocks in (bpy.data.meshes, bpy.data.materials, bpy.data.images)] == [1, 0, 0]
    assert [obj.name for obj in add_to_scene(textured)] == ["Maison é"]
    assert len(bpy.context.scene.objects) == 2


def test_named_objects_are_taken_from_a_blend_alone(tmp_path):
    add_mesh(HOUSE, POLYGONS, "Shed")
    add_mesh(HOUSE, POLYGONS, "Barn")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    assert [obj.name for obj in add_to_scene(tmp_path / "a.blend", ["Barn"])] == ["Barn"]
    with pytest.raises(em.InputError, match="no longer holds Mill"):
        add_to_scene(tmp_path / "a.blend", ["Mill"])


def import_points(path):
    assert bpy.ops.eigenmesh.import_points(filepath=str(path)) == {"FINISHED"}
    return bpy.context.object


def export_points(path):
    assert bpy.ops.eigenmesh.export_points(filepath=str(path)) == {"FINISHED"}
    return path


def reopen(tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "work.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "work.blend"))


def test_a_las_is_exact_after_import_saving_reopening_and_export(tmp_path, with_worker):
    before = write_survey_las(tmp_path / "a.laz")
    assert np.abs(import_points(tmp_path / "a.laz").location).max() == 0
    (tmp_path / "a.laz").unlink()
    reopen(tmp_path)
    after = laspy.read(export_points(tmp_path / "b.las"))
    np.testing.assert_array_equal(after.points.array, before.points.array)
    assert (after.vlrs[0].record_data, after.evlrs[0].record_data) == (b"local grid", b"long record")


@pytest.mark.parametrize("suffix", [".ply", ".csv"])
def test_exact_columns_follow_their_points_when_others_are_deleted(tmp_path, suffix):
    cloud = survey_cloud()
    if suffix == ".csv":
        cloud.columns["=code"] = np.array([f"tree {i % 3} é".encode() for i in range(50)])
    mesh = import_points(written(cloud, tmp_path / f"a{suffix}")).data
    mesh.vertices.foreach_set("select", np.arange(50) < 5)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.delete()
    reopen(tmp_path)
    result = em.read_shape(export_points(tmp_path / f"b{suffix}"))
    np.testing.assert_array_equal(result.vertices, cloud.vertices[5:])
    assert list(result.columns) == list(cloud.columns)
    for name, column in cloud.columns.items():
        np.testing.assert_array_equal(result.columns[name], column[5:])


def test_survey_tiles_share_one_offset_and_a_local_scan_takes_none(tmp_path):
    shapes = survey_cloud(), survey_cloud(east=500_100), em.Shape(HOUSE)
    objects = [import_points(written(shape, tmp_path / f"{i}.xyz")) for i, shape in enumerate(shapes)]
    assert [tuple(obj.location) for obj in objects] == [(0, 0, 0), (100, 0, 0), (0, 0, 0)]
    objects[1].location.z += 2
    select_only(*objects)
    expected = np.concatenate([shapes[0].vertices, shapes[1].vertices + np.array([0, 0, 2]), HOUSE])
    np.testing.assert_allclose(em.read_shape(export_points(tmp_path / "all.ply")).vertices, expected, rtol=0, atol=1e-6)


def test_imported_normals_follow_an_edited_mesh(tmp_path):
    triangle = em.Shape(np.eye(3) * [1, 1, 0], np.arange(3), np.array([3])).with_normals(np.tile([0, 0, 1.0], (3, 1)))
    obj = import_points(written(triangle, tmp_path / "a.ply"))
    write_attribute(obj.data, "position", np.eye(3) * [0, 1, 1] + np.array([[0, 0, 0], [0, 0, 1], [0, 0, 0]]))
    np.testing.assert_array_equal(em.read_shape(export_points(tmp_path / "b.ply")).normals, [[1, 0, 0]] * 3)


def test_a_shown_cloud_is_exported_with_its_estimated_normals(tmp_path):
    cloud = survey_cloud()
    import_points(written(cloud, tmp_path / "a.las"))
    bpy.ops.eigenmesh.normals(method="pca")
    bpy.ops.eigenmesh.show_points()
    result = em.read_shape(export_points(tmp_path / "b.ply"))
    np.testing.assert_allclose(result.vertices, cloud.vertices, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(result.normals, attribute(bpy.context.object, "normal"))


def test_importing_a_bad_file_names_it_and_adds_nothing(tmp_path):
    (tmp_path / "a.xyz").write_text("0 0 0\n1 1 1\n2 2")
    with pytest.raises(RuntimeError, match=r"a\.xyz: the file is cut off"):
        import_points(tmp_path / "a.xyz")
    assert not bpy.data.objects


def test_the_edges_of_a_large_mesh_are_those_that_blender_would_find(tmp_path, monkeypatch):
    source = written(house(), tmp_path / "a.obj")
    expected = np.sort(attribute(load(source).objects[0], ".edge_verts")).tolist()
    monkeypatch.setattr("eigenmesh.addon.files.building._MANY_POLYGONS", 0)
    (obj,) = load(source).objects
    assert sorted(np.sort(attribute(obj, ".edge_verts")).tolist()) == sorted(expected)
    assert not obj.data.validate()
