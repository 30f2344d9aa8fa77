"""Files as people save them give the clean file's result or a message, and what is written reads back."""

import struct
from dataclasses import replace

import numpy as np
import plyfile
import pytest
from shape_files import HOUSE, POLYGONS, again, house, polygons_of, read

from eigenmesh import core as em
from eigenmesh.core.formats import catalog
from eigenmesh.core.formats.shape import colors_of

RANDOM = np.random.default_rng(0)
POINTS = (RANDOM.random((30, 3)) * 10).round(3)
COLORS = RANDOM.integers(0, 256, (30, 3))
VALUES = RANDOM.integers(0, 256, 30)
IDS = np.arange(1, 31)
SQUARE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\n"


def rows(*columns, delimiter=" "):
    cells = ([str(cell) for part in row for cell in np.atleast_1d(part)] for row in zip(*columns, strict=True))
    return "".join(delimiter.join(row) + "\n" for row in cells)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("X (m) Y (m) Z (m) R G B\n" + rows(POINTS, COLORS), "red green blue"),
        ("Point ID  X  Y  Z\n" + rows(IDS, POINTS), "Point ID"),
        ("# columns: x y z heat\n" + rows(POINTS, VALUES), "heat"),
        ("# x y z of the north pier\n" + rows(POINTS), ""),
        ('"x" "y" "z"\n' + rows([f'"{number}"' for number in IDS], POINTS), "id"),
        (rows(np.r_[IDS[:15] + 1000, IDS[15:]], POINTS, ["GND"] * 30, delimiter=","), "id column_5"),
        ("name,x,y,z\n" + rows([f"P{i}" if i % 10 != 1 else f"#{i}" for i in IDS], POINTS, delimiter=","), "name"),
        (rows([f"#{number}" for number in IDS], POINTS, delimiter=","), "column_1"),
        (rows(IDS * 1.0, POINTS, delimiter=","), "id"),
        ("x,y,z,host\n" + rows(POINTS, ["192.168.100.200"] * 30, delimiter=","), "host"),
        ("0,1,2\n" + rows(POINTS, delimiter=","), ""),
        (",0,1,2\n" + rows(IDS - 1, POINTS, delimiter=","), "id"),
        (rows(POINTS, COLORS, np.full(30, 255)), "red green blue alpha"),
        (rows(POINTS, COLORS, VALUES), "column_4 column_5 column_6 column_7"),
        (rows(POINTS[:9]) + "#1.5 2.5 3.5\n" + rows(POINTS[9:]), ""),
    ],
)
def test_a_list_is_read_with_no_column_shifted_and_no_row_lost(tmp_path, text, columns):
    shape = read(tmp_path, "a.xyz", text)
    for result in shape, again(shape, tmp_path / "b.xyz"):
        np.testing.assert_array_equal(result.vertices, POINTS)
        assert " ".join(result.columns) == columns


def test_a_fraction_far_below_whole_numbers_is_not_cut_off(tmp_path):
    assert read(tmp_path, "a.xyz", "1 2 3\n" * 300 + "1 2 3.75\n").vertices[-1, 2] == 3.75


def test_a_guess_at_the_columns_is_said(tmp_path):
    assert "id, x, y, z" in read(tmp_path, "a.xyz", rows(IDS, POINTS)).notes[0]
    assert read(tmp_path, "a.xyz", "n x y z\n" + rows(IDS, POINTS)).notes == ()


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Point ID X Y Z Intensity\n" + rows(IDS, POINTS, VALUES), "id x y z intensity"),
        (rows(10 * IDS, POINTS, delimiter=","), "_,x,y,z"),
        (rows(np.r_[IDS[:15], IDS[14:-1]], POINTS, delimiter=","), "id,x,y,z"),
        ("Nr;Hoch;Rechts;Hoehe\n" + rows(IDS, POINTS[:, [1, 0, 2]], delimiter=";"), "id,y,x,z"),
    ],
)
def test_an_ambiguous_list_is_refused_until_its_columns_are_named(tmp_path, text, columns):
    with pytest.raises(em.InputError, match="--columns"):
        read(tmp_path, "a.csv", text)
    shape = em.read_shape(tmp_path / "a.csv", columns=columns)
    np.testing.assert_array_equal(shape.vertices, POINTS)
    em.write_shape(shape, tmp_path / "b.csv")
    np.testing.assert_array_equal(em.read_shape(tmp_path / "b.csv", columns=columns).vertices, POINTS)


@pytest.mark.parametrize(("columns", "cause"), [("x,y", "must name x, y and z"), ("a,x,y,z", "the file has 3")])
def test_wrong_names_for_the_columns_are_refused(tmp_path, columns, cause):
    (tmp_path / "a.xyz").write_text(rows(POINTS))
    with pytest.raises(em.InputError, match=cause):
        em.read_shape(tmp_path / "a.xyz", columns=columns)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,234\t1,567\t987\n2,234\t1,000\t1,001\n", "thousands"),
        ("1,234,567\t2,345,678\t1,000\n", "thousands"),
        ("1.234,5;2.345,5;10,5\n1,5;2,5;3,5\n", "thousands"),
        ('x,y,z\n"1,234.5","2,345.5",3\n', "thousands"),
        ("x;y;z\n1\u00a0234,5;2 345,5;3\n", "thousands"),
        ("Longitude Latitude Height\n8.5 47.3 400\n", "degrees"),
        (rows(POINTS * [1e-4, 1e-4, 1] + [8, 47, 400]), "degrees"),
        ("x,y,z\n1.5,n/a,n/a\n1,2,3\n", "line 2"),
    ],
)
def test_numbers_that_are_no_plain_lengths_are_refused(tmp_path, text, cause):
    with pytest.raises(em.InputError, match=cause):
        read(tmp_path, "a.csv", text)


def test_titles_that_look_like_formulas_stay_text(tmp_path):
    em.write_shape(read(tmp_path, "a.csv", '=1+1\nSite,"@A1",-5\nx,y,z\n0,0,0\n'), tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text().splitlines()[:2] == ["'=1+1", 'Site,"\'@A1",-5']


def test_zbrush_polypaint_is_read_kept_and_replaced(tmp_path):
    text = SQUARE + "#MRGB ffff0000ff00ff00\n#MRGB ff0000ff80102030\nf 1 2 4 3\n"
    shape = read(tmp_path, "a.obj", text)
    assert again(shape, tmp_path / "b.ply").columns["blue"].tolist() == [0, 0, 255, 48]
    assert em.write_shape(shape, tmp_path / "b.obj") == () and (tmp_path / "b.obj").read_text() == text
    shape.columns["red"][:] = 51
    assert again(shape, tmp_path / "c.obj").columns["red"].tolist() == [0.2] * 4
    assert "MRGB" not in (tmp_path / "c.obj").read_text()


def test_obj_lines_continue_but_comments_and_folders_do_not(tmp_path):
    text = "# from C:\\scans\\\n" + SQUARE + "o a\\\n  F 1 2 \\ \r\n 4 \\\n3\nusemtl red \\\npaint\nf 1 2 3\n"
    shape = read(tmp_path, "a.obj", text)
    assert (polygons_of(shape), shape.materials[0].split()) == ([[0, 1, 3, 2], [0, 1, 2]], ["red", "paint"])
    em.write_shape(shape, tmp_path / "b.obj")
    assert (tmp_path / "b.obj").read_bytes() == text.encode()


def test_one_byte_names_stay_apart_and_match_their_library(tmp_path):
    shape = read(tmp_path, "a.obj", SQUARE.encode() + b"usemtl T\xfcr\nf 1 2 3\nusemtl T\xf6r\nf 2 4 3\n")
    assert shape.materials == ("Tür", "Tör")
    em.write_shape(replace(shape, source=None), tmp_path / "b.obj")
    assert b"usemtl T\xfcr\n" in (tmp_path / "b.obj").read_bytes()


def test_each_face_of_an_off_has_its_own_colour_rule(tmp_path):
    endings = [" 255 0 0", " 0.0 1.0 0.0 0.5", " 0 0 1", "", " 7"]
    text = "OFF\n3 5 0\n0 0 0\n1 0 0\n0 1 0\n" + "".join(f"3 0 1 2{ending}\n" for ending in endings)
    shape = read(tmp_path, "a.off", text)
    grey = [2 / 3, 2 / 3, 2 / 3, 1]
    expected = [[1, 0, 0, 1], [0, 1, 0, 0.5], [0, 0, 1 / 255, 1], grey, grey]
    np.testing.assert_allclose(colors_of(shape.face_columns), expected, atol=1e-6)
    assert em.write_shape(shape, tmp_path / "b.off") == () and (tmp_path / "b.off").read_text() == text


def test_float_colours_in_an_off_stay_floats(tmp_path):
    em.write_shape(read(tmp_path, "a.off", "COFF\n1 0 0\n0 0 0 1.0 0.0 0.0 1.0\n"), tmp_path / "b.off")
    assert (tmp_path / "b.off").read_text().endswith("0 0 0 1.0 0.0 0.0 1.0\n")


@pytest.mark.parametrize(("grey", "bright"), [(0.5, 1.0001), (0.5, 7.0), (127.5, 255.01)])
def test_one_colour_that_overshoots_does_not_darken_the_rest(grey, bright):
    channel = np.array([bright, grey, grey, grey])
    np.testing.assert_allclose(colors_of(dict.fromkeys(("red", "green", "blue"), channel))[:, 0], [1, 0.5, 0.5, 0.5])


def test_an_stl_with_a_stale_count_is_read_whole_but_padding_is_not(tmp_path):
    em.write_shape(house(), tmp_path / "a.stl")
    content = (tmp_path / "a.stl").read_bytes()
    stale = read(tmp_path, "b.stl", content[:80] + struct.pack("<I", 3) + content[84:])
    assert len(stale.sizes) == 14 and "declares 3" in stale.notes[0]
    for ending in bytes(100), b"a licence " * 10:
        assert len(read(tmp_path, "c.stl", content + ending).sizes) == 14


@pytest.mark.parametrize("name", ["vertex", "high_vertex 1 2 3", "endsolid", "a solid"])
def test_a_solid_may_have_any_name(tmp_path, name):
    facet = "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\n"
    shape = read(tmp_path, "a.stl", f"solid {name}\n{facet}endsolid {name}\n")
    assert (shape.objects, len(shape.vertices)) == ((name,), 3)


def test_a_binary_ply_with_a_stale_count_is_refused(tmp_path):
    em.write_shape(house(), tmp_path / "a.ply")
    with pytest.raises(em.InputError, match="stale"):
        read(tmp_path, "b.ply", (tmp_path / "a.ply").read_bytes().replace(b"face 9", b"face 7"))


@pytest.mark.parametrize("text", [True, False])
@pytest.mark.parametrize(("kind", "value"), [("f8", 0.1234567890123), ("i4", 2**24 + 1)])
def test_a_face_property_named_like_a_vertex_property_keeps_its_own_type(tmp_path, text, kind, value):
    vertices = np.array([(*point, 0.5) for point in HOUSE], [(name, "f4") for name in ("x", "y", "z", "quality")])
    faces = np.array([(np.array(face), value) for face in POLYGONS], [("vertex_indices", "O"), ("quality", kind)])
    elements = [plyfile.PlyElement.describe(vertices, "vertex"), plyfile.PlyElement.describe(faces, "face")]
    plyfile.PlyData(elements, text).write(tmp_path / "a.ply")
    em.write_shape(em.read_shape(tmp_path / "a.ply"), tmp_path / "b.ply")
    after = plyfile.PlyData.read(tmp_path / "b.ply")
    assert (after["vertex"]["quality"].dtype, after["face"]["quality"].dtype) == (np.float32, kind)
    assert after["face"]["quality"][0] == value


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".off", ".stl"])
def test_changed_faces_are_written(tmp_path, suffix):
    shape = again(house(), tmp_path / f"a{suffix}")
    fewer = replace(shape, corners=shape.corners[-3:][::-1], sizes=shape.sizes[-1:])
    result = again(fewer, tmp_path / f"b{suffix}")
    np.testing.assert_array_equal(result.vertices[result.corners], fewer.vertices[fewer.corners])


@pytest.mark.parametrize("suffix", [".obj", ".ply"])
@pytest.mark.parametrize("field", ["vertices", "corners"])
def test_arrays_that_were_edited_in_place_are_written(tmp_path, suffix, field):
    shape = again(house(), tmp_path / f"a{suffix}")
    getattr(shape, field)[:] = getattr(shape, field)[::-1].copy()
    np.testing.assert_allclose(getattr(again(shape, tmp_path / f"b{suffix}"), field), getattr(shape, field))


@pytest.mark.parametrize("suffix", [".obj", ".ply"])
@pytest.mark.parametrize("had_seams", [True, False])
@pytest.mark.parametrize("has_seams", [True, False])
def test_changed_uvs_and_normals_are_written_into_the_source(tmp_path, suffix, had_seams, has_seams):
    random, corners = np.random.default_rng(0), house().corners
    before, after = (random.random((99, 2))[np.arange(32) if seams else corners] for seams in (had_seams, has_seams))
    shape = again(replace(house(), uvs=before), tmp_path / f"a{suffix}")
    normals = np.eye(3)[np.arange(10) % 3]
    assert em.write_shape(replace(shape, uvs=after).with_normals(normals), tmp_path / f"b{suffix}") == ()
    result = em.read_shape(tmp_path / f"b{suffix}")
    np.testing.assert_allclose(result.uvs, after, atol=1e-7)
    np.testing.assert_array_equal(result.normals, normals)


def test_what_was_made_for_other_faces_is_named_when_it_is_left_out(tmp_path):
    shape = read(tmp_path, "a.obj", SQUARE + "vt 0 0\nvp 0.5\nf 1/1 2/1 3/1\nf 2/1 4/1 3/1\n")
    notes = em.write_shape(replace(shape, corners=shape.corners[:3], sizes=shape.sizes[:1]), tmp_path / "b.obj")
    assert "statements vp" in notes[0] and "UVs" in notes[1]


@pytest.mark.parametrize("suffix", [suffix for suffix in catalog.WRITTEN if suffix not in catalog.SCENE_SUFFIXES])
@pytest.mark.parametrize("seed", range(5))
def test_a_random_shape_reads_back_and_a_second_trip_changes_nothing(tmp_path, suffix, seed):
    random, size = np.random.default_rng(seed), 10.0 ** (seed - 2)
    count = int(random.integers(20, 60))
    vertices = (random.normal(size=(count, 3)) + random.choice([0, 1e4])) * size
    sizes = random.integers(3, 4 if suffix == ".stl" else 7, 15)
    corners = np.concatenate([random.choice(count, corner_count, replace=False) for corner_count in sizes])
    columns = {name: random.integers(0, 256, count).astype(np.uint8) for name in ("red", "green", "blue")}
    columns |= {"heat": random.normal(size=count), "label": random.integers(-9, 10**9, count).astype(np.int32)}
    first = again(em.Shape(vertices, corners, sizes, columns), tmp_path / f"a{suffix}")
    if catalog.holds(suffix, ["faces"]):
        np.testing.assert_allclose(first.vertices[first.corners], vertices[corners], rtol=0, atol=1e-4 * size)
    else:
        np.testing.assert_allclose(first.vertices, vertices, rtol=0, atol=1e-4 * size)
    if catalog.holds(suffix, ["colors"]):
        np.testing.assert_allclose(colors_of(first.columns)[:, :3], colors_of(columns), atol=1e-6)
    for name in ("heat", "label") if catalog.holds(suffix, ["vertex_fields"]) else ():
        np.testing.assert_array_equal(first.columns[name], columns[name])
    second = again(first, tmp_path / f"b{suffix}")
    np.testing.assert_equal(
        (second.vertices, second.corners, second.columns), (first.vertices, first.corners, first.columns)
    )


@pytest.mark.parametrize("ending", [b"\0", b"\0\n"])
def test_the_zero_byte_that_ends_an_obj_of_zbrush_is_no_damage(tmp_path, ending):
    path, text = tmp_path / "a.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n\n"
    path.write_bytes(text + ending)
    assert em.read_shape(path).triangles.tolist() == [[0, 1, 2]]
    path.write_bytes(text + bytes(64))
    with pytest.raises(em.InputError, match="binary data"):
        em.read_shape(path)
