"""Reading and writing mesh and point files, without Blender."""

import struct
from dataclasses import replace

import laspy
import numpy as np
import plyfile
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from shape_files import HOUSE, POLYGONS, again, house, polygons_of, read, survey_cloud, write_survey_las

from eigenmesh import core as em
from eigenmesh.core.formats import catalog, obj_reader, off
from eigenmesh.core.formats.shape import number_rows
from eigenmesh.core.formats.text import table

MESH_SUFFIXES = [".obj", ".ply", ".off"]


@pytest.mark.parametrize("suffix", MESH_SUFFIXES)
@pytest.mark.parametrize("place", [lambda v: v, lambda v: v * 1e-7, lambda v: v + np.array([5e5, 5e6, 300.001])])
def test_polygons_order_and_coordinates_survive(tmp_path, suffix, place):
    result = again(house(place(HOUSE)), tmp_path / f"a{suffix}")
    np.testing.assert_allclose(result.vertices, place(HOUSE), rtol=1e-15)
    assert polygons_of(result) == POLYGONS


@pytest.mark.parametrize("suffix", [suffix for suffix in catalog.POINT_SUFFIXES if catalog.holds(suffix, ["normals"])])
def test_point_formats_keep_millimetres_and_normals(tmp_path, suffix):
    cloud = survey_cloud()
    normals = np.eye(3)[np.arange(len(cloud.vertices)) % 3] * 0.6 + np.eye(3)[np.arange(1, 51) % 3] * 0.8
    result = again(cloud.with_normals(normals), tmp_path / f"a{suffix}")
    np.testing.assert_allclose(result.vertices, cloud.vertices, rtol=0, atol=1e-6)
    np.testing.assert_allclose(result.normals, normals, atol=1e-7)


@pytest.mark.parametrize("suffix", [".ply", ".csv", ".xyz", ".las", ".laz", ".pcd", ".e57"])
def test_other_columns_are_exact(tmp_path, suffix):
    cloud = survey_cloud()
    result = again(cloud, tmp_path / f"a{suffix}")
    for name in "gps_time", "intensity", "serial":
        np.testing.assert_array_equal(result.columns[name], cloud.columns[name])


def test_stl_joins_equal_corners_and_turns_to_text_for_survey_coordinates(tmp_path):
    for vertices in HOUSE, HOUSE + np.array([5e5, 5e6, 0.001]):
        shape = house(vertices)
        result = again(shape, tmp_path / "a.stl")
        assert len(result.vertices) == 9
        np.testing.assert_allclose(result.vertices[result.triangles], vertices[shape.triangles], rtol=0, atol=1e-6)


def test_a_binary_stl_may_start_with_solid(tmp_path):
    em.write_shape(house(), tmp_path / "a.stl")
    assert len(read(tmp_path, "b.STL", b"solid a\n facet" + (tmp_path / "a.stl").read_bytes()[14:]).sizes) == 14


@given(arrays(np.float64, 20) | arrays(np.float32, 20) | arrays(np.int64, 20) | arrays(np.uint8, 20))
def test_numbers_in_text_read_back_exactly(values):
    convert = float if values.dtype.kind == "f" else int
    np.testing.assert_array_equal(np.array([convert(word) for word in table([values]).split()], values.dtype), values)


@given(arrays(np.float64, (4, 3), elements=st.floats(-1e9, 1e9)), st.sampled_from(["{:.6f}", "{:+.8e}", "{:.15g}"]))
def test_obj_numbers_match_pythons(tmp_path_factory, values, form):
    words = [[form.format(value) for value in row] for row in values]
    shape = read(tmp_path_factory.getbasetemp(), "n.obj", "".join(f"v {' '.join(row)}\n" for row in words))
    np.testing.assert_allclose(shape.vertices, np.array(words, float), rtol=1e-15, atol=1e-290)


@given(arrays(np.int32, (30, 2), elements=st.integers(-2, 2)))
def test_rows_are_numbered_as_they_first_appear(rows):
    first, numbers = number_rows(rows)
    seen = {}
    assert numbers.tolist() == [seen.setdefault(tuple(row), len(seen)) for row in rows.tolist()]
    np.testing.assert_array_equal(rows[first][numbers], rows)


POINTS = np.array([[500000.125, 5000000.5, 12.25], [500001.5, 5000002.25, -3.5], [500003.75, 5000001.0, 0.001]])


def point_list(delimiter=" ", end="\n", before="", number=str, row="{}"):
    return before + "".join(row.format(delimiter.join(number(x) for x in point)) + end for point in POINTS.tolist())


@pytest.mark.parametrize(
    "text",
    [
        point_list(end="\r\n"),
        point_list(end="\r"),
        point_list(end="\n\n"),
        point_list("\t", before="\ufeff"),
        point_list("   ", row="  {} "),
        point_list(", ", before="# exported today, 3 points\nX, Y, Z\n"),
        point_list(",", before="//X,Y,Z\n3\n"),
        point_list(",", before='Site 4\n\n"Easting (m)","Northing (m)","Height"\n', number='"{}"'.format),
        point_list(",", row="{},") + ",,,\n",
        point_list(";", before="sep=;\nx;y;z\n", number=lambda x: str(x).replace(".", ",")),
        point_list(" ", number=lambda x: str(x).replace(".", ",")),
        point_list(number="{:.9E}".format) + "# end\n",
        point_list(",", before="name,x,y,z\n", row='"Pier, north",{}'),
        "".join(f"{101 + i},{x},{y},{z},TREE\n" for i, (x, y, z) in enumerate(POINTS)),
        "z,y,x\n" + "".join(f"{z},{y},{x}\n" for x, y, z in POINTS),
    ],
)
@pytest.mark.parametrize("name", ["a.XYZ", "a.csv"])
def test_point_lists_as_people_save_them(tmp_path, name, text):
    shape = read(tmp_path, name, text)
    np.testing.assert_array_equal(shape.vertices, POINTS)
    np.testing.assert_array_equal(again(shape, tmp_path / name).vertices, POINTS)


@pytest.mark.parametrize("suffix", [*MESH_SUFFIXES, ".stl"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", " \n\n").replace(" ", " \t"),
        lambda text: text.rstrip(),
        str.upper,
    ],
)
def test_text_meshes_as_people_save_them(tmp_path, suffix, change):
    clean = again(replace(house(), layout={"format": suffix[1:], "text": True}), tmp_path / f"a{suffix}")
    varied = read(tmp_path, f"B{suffix.upper()}", change((tmp_path / f"a{suffix}").read_text()))
    np.testing.assert_array_equal(varied.vertices, clean.vertices)
    assert polygons_of(varied) == polygons_of(clean)


@pytest.mark.parametrize(
    ("row", "names"),
    [
        ("0 0.6 0.8", "nx ny nz"),
        ("12 200 31", "red green blue"),
        ("-1200 12 200 31", "intensity red green blue"),
        ("12 200 31 0 0.6 0.8", "red green blue nx ny nz"),
    ],
)
def test_unnamed_columns_are_known_by_their_values(tmp_path, row, names):
    assert list(read(tmp_path, "a.pts", point_list(before="3\n", row="{} " + row)).columns) == names.split()


def test_a_pts_file_may_hold_several_scans(tmp_path):
    assert len(read(tmp_path, "a.pts", point_list(before="3\n") * 2).vertices) == 6


def test_a_list_is_written_as_it_came_with_the_new_columns_last(tmp_path):
    lines = ["Survey of 2 piers", "Code;East;North;H;Time", "007;1,50;2,25;3,00;1700000000123456789"]
    lines += ['"a;b";4,55;5,25;6,75;1700000000123456790']
    shape = read(tmp_path, "a.csv", "\r\n".join(lines) + "\r\n")
    em.write_shape(shape.with_normals(np.array([[0, 0, 1], [0, 1, 0]])), tmp_path / "b.csv")
    added = ["", ";nx;ny;nz", ";0;0;1", ";0;1;0"]
    assert (tmp_path / "b.csv").read_bytes().decode() == "".join(
        f"{a}{b}\r\n" for a, b in zip(lines, added, strict=True)
    )


def test_names_and_text_that_look_like_formulas_stay_text(tmp_path):
    columns = {"=1+1": np.array([-1.5]), 'é "<b>", ': np.array([b"@SUM(A1)"])}
    result = again(em.Shape(POINTS[:1], columns=columns), tmp_path / "a.csv")
    header, row = (tmp_path / "a.csv").read_text("utf-8").splitlines()
    assert header == 'x,y,z,\'=1+1,"é ""<b>"", "'
    assert row.endswith(",-1.5,'@SUM(A1)")
    assert next(iter(result.columns)) == "=1+1"


OBJ = """# A comment
mtllib missing.mtl
o first
v 0 0 0 1 0 0
v 1.0 0 0 0 1 0
v 1 1.00 0 0 0 1
v 9 9 9 1 1 1 # unused
vt 0.25 0.5
usemtl red paint
f 1/1 2/1 \\
  3/1
o second
v 0 1 0 1 1 1
s 1
f 1 -3 -1
l 1 4
"""


def test_an_obj_keeps_unused_and_shared_vertices(tmp_path):
    shape = read(tmp_path, "a.obj", OBJ)
    assert len(shape.vertices) == 5
    assert polygons_of(shape) == [[0, 1, 2], [0, 2, 4]]
    assert [shape.objects[index] for index in shape.face_objects] == ["first", "second"]
    assert (shape.materials, shape.smooth.tolist(), shape.edges.tolist()) == (("red paint",), [False, True], [[0, 3]])


def test_only_the_moved_numbers_of_an_obj_change(tmp_path):
    text = OBJ.replace("\\\n", "").replace("\n", "\r\n")
    shape = read(tmp_path, "a.obj", text)
    moved = shape.vertices.copy()
    moved[1] = 1.5, 0, -2
    em.write_shape(shape.with_vertices(moved), tmp_path / "b.obj")
    assert (tmp_path / "b.obj").read_bytes().decode() == text.replace("v 1.0 0 0 ", "v 1.5 0 -2 ")


def test_a_large_obj_is_read_in_pieces_and_written_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(obj_reader, "_MAPPED_FROM", 0)
    vertices = np.random.default_rng(0).normal(size=(99_999, 3)).round(6)
    shape = again(em.Shape(vertices, np.arange(99_999), np.full(33_333, 3)), tmp_path / "a.obj")
    moved = np.where(vertices[:, :1] > 0, vertices * 2, vertices)
    result = again(shape.with_vertices(moved), tmp_path / "a.obj")
    np.testing.assert_array_equal(result.vertices[result.corners], moved)


def test_shared_obj_normals_follow_their_own_faces(tmp_path):
    text = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 5 0 0\nv 6 0 0\nv 5 1 0\nvn 0 0 1\nvn 0 0 -1\nvt 0 0\n"
    shape = read(tmp_path, "a.obj", text + "f 1//1 2//1 3//1\nf 4/1/1 5/1/1 6/1/1\nf 1//2 3//2 2//2\n")
    moved = shape.vertices.copy()
    moved[5] = 5, 0, 1
    result = again(shape.with_vertices(moved), tmp_path / "b.obj")
    np.testing.assert_array_equal(result.corner_normals[::3], [[0, 0, 1], [0, -1, 0], [0, 0, -1]])


@pytest.mark.parametrize("form", [{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}])
def test_a_ply_keeps_its_encoding_types_comments_and_unknown_elements(tmp_path, form):
    vertices = np.array([(*point, 7) for point in HOUSE], [("x", "f4"), ("y", "f4"), ("z", "f4"), ("Flag", "i2")])
    faces = np.array([(np.array(face), 3) for face in POLYGONS], [("vertex_index", "O"), ("label", "u1")])
    camera = np.array([(0.1,)], [("focal", "f8")])
    parts = {"camera": camera, "vertex": vertices, "face": faces}
    elements = [plyfile.PlyElement.describe(rows, name) for name, rows in parts.items()]
    before = plyfile.PlyData(elements, comments=["scanned"], **form)
    before.write(tmp_path / "a.ply")
    shape = em.read_shape(tmp_path / "a.ply")
    assert polygons_of(shape) == POLYGONS
    em.write_shape(shape.with_vertices(shape.vertices * 2), tmp_path / "b.ply")
    after = plyfile.PlyData.read(tmp_path / "b.ply")
    assert after.header == before.header
    assert (after["camera"]["focal"][0], after["face"]["label"][-1]) == (0.1, 3)
    np.testing.assert_array_equal(after["vertex"]["z"], vertices["z"] * 2)
    assert [face.tolist() for face in after["face"]["vertex_index"]] == POLYGONS


def test_ply_triangle_strips_keep_one_winding(tmp_path):
    header = "ply\nformat ascii 1.0\nelement vertex 4\n" + "".join(f"property float {axis}\n" for axis in "xyz")
    strips = "element tristrips 1\nproperty list int int vertex_indices\nend_header\n"
    shape = read(tmp_path, "a.ply", header + strips + "0 0 0\n1 0 0\n0 1 0\n1 1 0\n8 0 1 2 3 -1 3 2 1\n")
    assert polygons_of(shape) == [[0, 1, 2], [2, 1, 3], [3, 2, 1]]


@pytest.mark.parametrize("suffix", [".obj", ".ply"])
def test_uv_seams_survive_without_splitting_vertices(tmp_path, suffix):
    uvs = np.random.default_rng(0).random((len(house().corners), 2), np.float32)
    result = again(replace(house(), uvs=uvs), tmp_path / f"a{suffix}")
    assert len(result.vertices) == len(HOUSE)
    np.testing.assert_array_equal(result.uvs.astype(np.float32), uvs)


def test_off_variants(tmp_path):
    body = "0 0 0 255 0 0 255\n1 0 0 0 255 0 255 # green\n\n0 1 0 0 0 255 255\n3 0 1 2 0.5 0 0\n"
    for header in "COFF\n3 1 0\n", "# made by hand\nCOFF3 1 0\n", "OFF 3 1\n":
        shape = again(read(tmp_path, "a.off", header + body), tmp_path / "b.off")
        assert (shape.columns["green"].tolist(), shape.face_columns["red"].tolist()) == ([0, 255, 0], [0.5])


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize(("version", "point_format"), [("1.2", 3), ("1.4", 7)])
def test_a_las_keeps_its_header_and_every_bit_of_its_points(tmp_path, suffix, version, point_format):
    before = write_survey_las(tmp_path / f"a{suffix}", version, point_format)
    shape = em.read_shape(tmp_path / f"a{suffix}")
    em.write_shape(shape.with_normals(np.ones((50, 3), np.float32)), tmp_path / f"b{suffix}")
    after = laspy.read(tmp_path / f"b{suffix}")
    for name in before.points.array.dtype.names:
        np.testing.assert_array_equal(after.points.array[name], before.points.array[name])
    assert (after.header.version, after.header.vlrs[0].record_data) == (version, b"local grid")
    np.testing.assert_array_equal(after.header.offsets, before.header.offsets)
    assert after["nx"].tolist() == [1] * 50


PLY_HEADER = "ply\nformat {} 1.0\nelement vertex {}\nproperty float x\nproperty float y\nproperty float z\nend_header\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.obj", "", "empty"),
        ("a.obj", "Dear colleague,\nthe mesh follows.\n", "no vertices"),
        ("a.obj", PLY_HEADER.format("ascii", 0), "it is a PLY file"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 4\n", "line 4"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nf 1 2", "cut off"),
        ("a.obj", "v 0 0 0\nv 1 nan 0\n", "line 2"),
        ("a.obj", "# Faces: 8\nv 0 0 0\n", "cut off"),
        ("a.stl", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.stl", bytes(80) + struct.pack("<I", 4_000_000_000) + bytes(50), "cut off"),
        ("a.ply", PLY_HEADER.format("binary_little_endian", 10**12), "limit"),
        ("a.ply", PLY_HEADER.format("ascii", 10**7) + "0 0 0\n", "cut off"),
        ("a.ply", PLY_HEADER.format("ascii", 1) + "0 0 0\n1 1 1\n", "more values"),
        ("a.ply", PLY_HEADER.format("ascii", 1) + "0 zero 0\n", "zero"),
        ("a.ply", PLY_HEADER.format("ascii", 1) + "0 nan 0\n", "NaN"),
        ("a.off", "OFF\n1000000000000 1 0\n0 0 0\n", "limit"),
        ("a.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 3\n", "out of range"),
        ("a.pts", "1000000000000\n0 0 0\n", "cut off"),
        ("a.xyz", "0 0 0\n1 1 1\n2 2", "cut off"),
        ("a.xyz", "0 0\n1 1 1\n2 2 2\n", "line 1"),
        ("a.xyz", "0 0 0\n1 l 1\n2 2 2\n", "line 2"),
        ("a.xyz", "0 0 0\n".encode("utf-16"), "UTF-16"),
        ("a.xyz", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "OBJ"),
        ("a.csv", 'x,y,z\n1.5,2.5,3.5\n"1,234.5",2,3\n', "line 3"),
        ("a.csv", "#N/A,2,3\n1,2,3\n4,5,6\n", "line 1"),
        ("a.csv", "id,x,y,z\n1,1,2,3\nTotal,1,2,3\n", "Total"),
        ("a.csv", "lon,lat,alt\n8.5,47.3,400\n", "lon, lat, alt"),
        ("a.las", b"LASF" + b"\xff" * 400, "damaged"),
        ("a.docx", "text", "cannot be read"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(em.InputError, match=cause):
        read(tmp_path, name, content)


@pytest.mark.parametrize("suffix", [".ply", ".off", ".stl", ".las", ".laz", ".pts", ".pcd", ".e57"])
def test_a_file_with_counts_is_refused_wherever_it_is_cut(tmp_path, suffix):
    em.write_shape(house(), tmp_path / f"a{suffix}")
    whole = (tmp_path / f"a{suffix}").read_bytes()
    for length in np.linspace(1, len(whole) - 20, 25).astype(int):
        with pytest.raises(em.InputError):
            read(tmp_path, f"b{suffix}", whole[:length])


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".off", ".stl", ".csv", ".pts"])
@given(
    edits=st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=3) | st.sampled_from([b"\n", b" ", b"-", b"9" * 12])))
)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, suffix, edits):
    folder = tmp_path_factory.getbasetemp()
    em.write_shape(house(), folder / f"whole{suffix}", overwrite=True)
    content = bytearray((folder / f"whole{suffix}").read_bytes())
    for place, new in edits[:4]:
        content[int(place * len(content)) : int(place * len(content)) + 1] = new
    try:
        shape = read(folder, f"damaged{suffix}", bytes(content))
    except em.InputError:
        return
    assert np.isfinite(shape.vertices[shape.corners]).all()


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.obj").open("wb") as stream:
        stream.truncate(catalog.MAX_BYTES + 1)
    with pytest.raises(em.InputError, match="limit"):
        em.read_shape(tmp_path / "a.obj")


def test_a_format_that_cannot_hold_a_result_names_one_that_can():
    with pytest.raises(em.InputError, match=r"OBJ cannot hold labels on faces; write one of \.ply"):
        catalog.check_holds("parts.OBJ", ["face_labels"])
    assert catalog.holds(".ply", ["face_labels", "normals"])


def test_what_a_format_leaves_out_is_noted(tmp_path):
    shape = replace(house(), columns={"heat": np.zeros(len(HOUSE))})
    assert "heat" in em.write_shape(shape, tmp_path / "a.obj")[0]
    assert "faces" in em.write_shape(shape, tmp_path / "a.csv")[0]
    assert em.write_shape(shape, tmp_path / "a.ply") == ()


def test_nothing_is_overwritten_unasked_and_a_full_disk_leaves_nothing(tmp_path, monkeypatch):
    path = tmp_path / "a.off"
    path.write_text("mine")
    with pytest.raises(em.InputError, match="exists"):
        em.write_shape(house(), path)

    def fill_disk(shape, path):
        path.write_bytes(b"OFF")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(off, "write", fill_disk)
    with pytest.raises(em.InputError, match="No space"):
        em.write_shape(house(), path, overwrite=True)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "mine")


def test_libraries_and_textures_come_along_and_replace_nothing(tmp_path):
    for folder in "in/maps", "out":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "in/maps/old wood.png").write_bytes(b"wood")
    (tmp_path / "in/shared.mtl").write_text("newmtl wood\nmap_Kd -s 2 2 1 maps\\old wood.png\n")
    (tmp_path / "out/shared.mtl").write_text("somebody else's")
    shape = read(tmp_path, "in/a.obj", OBJ.replace("missing", "shared"))
    (library,) = again(shape, tmp_path / "out/a.obj").libraries
    assert (tmp_path / "out/shared.mtl").read_text() == "somebody else's"
    assert (tmp_path / "out" / library).read_text() == "newmtl wood\nmap_Kd -s 2 2 1 maps/old wood.png\n"
    assert (tmp_path / "out/maps/old wood.png").read_bytes() == b"wood"


@pytest.mark.parametrize("suffix", [".ply", ".xyz"])
def test_other_readers_find_our_normals_under_their_usual_names(tmp_path, suffix):
    normals = np.tile(np.array([0, 0.6, -0.8], np.float32), (3, 1))
    em.write_shape(em.Shape(POINTS).with_normals(normals), path := tmp_path / f"a{suffix}")
    if suffix == ".ply":
        element = plyfile.PlyData.read(path)["vertex"]
        columns = np.column_stack([element[name] for name in ("x", "y", "z", "nx", "ny", "nz")])
    else:
        columns = np.loadtxt(path, comments=None)
    np.testing.assert_array_equal(columns[:, :3], POINTS)
    np.testing.assert_allclose(columns[:, 3:], normals, atol=1e-7)


@pytest.mark.parametrize("first", range(6))
@pytest.mark.parametrize("turn", [1, -1])
def test_a_concave_polygon_keeps_its_outline_as_stl(tmp_path, first, turn):
    outline = np.array([[2, 0, 0], [2, 1, 0], [1, 1, 0], [1, 2, 0], [0, 2, 0], [0, 0, 0]], float)
    em.write_shape(em.Shape(outline, np.roll(np.arange(6), first)[::turn], np.array([6])), tmp_path / "l.stl")
    shape = em.read_shape(tmp_path / "l.stl")
    a, b, c = shape.vertices[shape.triangles.T]
    areas = turn * np.cross(b - a, c - a)[:, 2] / 2
    assert areas.min() >= 0 and areas.sum() == 3
