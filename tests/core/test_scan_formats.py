"""PCD, E57, PTX and LAS: scanner positions, rays with no return, and coordinate systems."""

import struct
from dataclasses import replace

import laspy
import lzf
import numpy as np
import plyfile
import pye57
import pytest
from pye57 import libe57
from scipy.spatial.transform import Rotation
from shape_files import again, read, survey_cloud, write_survey_las

from eigenmesh import core as em
from eigenmesh.core.formats.failures import library_reading

LOCAL = np.random.default_rng(0).normal(size=(12, 3)).round(3)
STATIONS = np.array([[500_000.123, 5_400_000.456, 300.789], [500_004.321, 5_400_001.5, 301.25]])
TURNS = Rotation.from_rotvec([[0.1, -0.2, 1.0], [0, 0.1, -2.0]])
RETURNED = np.arange(12) % 5 != 1
SITE = np.concatenate([TURNS[scan].apply(LOCAL[RETURNED]) + STATIONS[scan] for scan in range(2)])
SCANNERS = np.repeat(STATIONS, RETURNED.sum(), axis=0)


def pcd_header(fields, sizes, types, counts, width, height=1, viewpoint="0 0 0", data="ascii"):
    return (
        f"# .PCD v0.7\nVERSION 0.7\nFIELDS {fields}\nSIZE {sizes}\nTYPE {types}\nCOUNT {counts}\nWIDTH {width}\n"
        f"HEIGHT {height}\nVIEWPOINT {viewpoint} 1 0 0 0\nPOINTS {width * height}\nDATA {data}\n"
    ).encode()


def write_ptx(path):
    lines = []
    for station, turn in zip(STATIONS, TURNS, strict=True):
        axes = turn.as_matrix().T
        rows = [[4], [3], station, *axes, *np.c_[axes, [0, 0, 0]], [*station, 1]]
        rows += [
            [*point, 0.25, 10, 20, 30] if hit else [0, 0, 0, 0.5] for point, hit in zip(LOCAL, RETURNED, strict=True)
        ]
        lines += [" ".join(map(str, row)) for row in rows]
    path.write_text("\n".join(lines) + "\n")


def write_e57(path):
    with pye57.E57(str(path), "w") as file:
        for station, turn in zip(STATIONS, TURNS, strict=True):
            fields = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), LOCAL.T, strict=True))
            fields |= {f"color{name}": np.full(12, 10 * i + 10) for i, name in enumerate(("Red", "Green", "Blue"))}
            fields |= {"rowIndex": np.arange(12) % 3, "columnIndex": np.arange(12) // 3}
            fields["cartesianInvalidState"] = np.where(RETURNED, 0, 2)
            file.write_scan_raw(fields, name="Hall", rotation=np.roll(turn.as_quat(), 1), translation=station)
        picture, blob = libe57.StructureNode(file.image_file), libe57.BlobNode(file.image_file, 5)
        picture.set("jpegImage", blob)
        file.root["images2D"].append(picture)
        blob.write(np.arange(5, dtype=np.uint8), 0, 5)


@pytest.fixture(params=[".ptx", ".e57"])
def two_scans(request, tmp_path):
    path = tmp_path / f"site{request.param}"
    (write_ptx if request.param == ".ptx" else write_e57)(path)
    return path


def test_scans_are_registered_and_keep_their_scanners(two_scans):
    shape = em.read_shape(two_scans)
    np.testing.assert_allclose(shape.vertices, SITE, rtol=0, atol=1e-6)
    np.testing.assert_allclose(shape.scanners, SCANNERS, rtol=0, atol=1e-6)
    assert shape.columns["scan"].tolist() == [0] * 9 + [1] * 9
    assert set(shape.columns["blue"]) == {30}
    assert "6 of 24" in shape.notes[0]


def test_moved_scans_come_back_with_their_grids_and_poses(two_scans, tmp_path):
    shape = em.read_shape(two_scans)
    moved = shape.vertices + np.where(np.arange(18)[:, None] % 2, [0.01, -0.02, 0.03], 0)
    output = tmp_path / f"moved{two_scans.suffix}"
    assert em.write_shape(shape.with_vertices(moved), output) == ()
    result = em.read_shape(output)
    np.testing.assert_allclose(result.vertices, moved, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(result.vertices[::2], shape.vertices[::2])
    np.testing.assert_allclose(result.scanners, SCANNERS, rtol=0, atol=1e-6)
    assert result.notes == shape.notes


@pytest.mark.parametrize("suffix", [".e57", ".ptx", ".pcd", ".ply", ".laz", ".csv"])
def test_scanners_survive_a_conversion(two_scans, tmp_path, suffix):
    result = again(em.read_shape(two_scans, keep_source=False), tmp_path / f"b{suffix}")
    np.testing.assert_allclose(result.vertices, SITE, rtol=0, atol=2e-6)
    np.testing.assert_allclose(result.scanners, SCANNERS, rtol=0, atol=1e-5)


def test_an_e57_keeps_its_pictures_and_takes_normals_in_each_scans_frame(tmp_path):
    write_e57(tmp_path / "a.e57")
    shape, normals = em.read_shape(tmp_path / "a.e57"), np.tile([0.0, 0.6, 0.8], (18, 1))
    shape = replace(shape, columns=shape.columns | {"mean curvature": np.arange(18.0)})
    result = again(shape.with_normals(normals), tmp_path / "b.e57")
    np.testing.assert_allclose(result.normals, normals, atol=1e-6)
    assert result.columns["mean_curvature"].tolist() == list(range(18))
    with pye57.E57(str(tmp_path / "b.e57")) as file:
        assert (file.get_header(1)["name"].value(), file.get_header(1).point_count) == ("Hall", 12)
        assert file.root["images2D"][0]["jpegImage"].read_buffer().tolist() == [0, 1, 2, 3, 4]


def test_an_e57_whose_source_is_gone_says_what_that_costs(tmp_path):
    write_e57(tmp_path / "a.e57")
    shape = em.read_shape(tmp_path / "a.e57")
    (tmp_path / "a.e57").unlink()
    assert "1 picture" in em.write_shape(shape, tmp_path / "b.e57")[0]
    assert "1 picture" in em.write_shape(shape, tmp_path / "b.ply")[0]


def test_an_e57_in_spherical_coordinates_is_read_and_moved(tmp_path):
    with pye57.E57(str(tmp_path / "a.e57"), "w") as file:
        image = file.image_file
        fields = {"sphericalRange": [2.0, 0, 3], "sphericalAzimuth": [0, 1, np.pi / 2], "sphericalElevation": [0.0] * 3}
        prototype, buffers = libe57.StructureNode(image), libe57.VectorSourceDestBuffer()
        arrays = {name: np.array(values) for name, values in fields.items()}
        for name, array in arrays.items():
            prototype.set(name, libe57.ScaledIntegerNode(image, 0, 0, 10**8, 1e-7))
            buffers.append(libe57.SourceDestBuffer(image, name, array, 3, True, True))
        scan, points = (
            libe57.StructureNode(image),
            libe57.CompressedVectorNode(image, prototype, libe57.VectorNode(image, True)),
        )
        scan.set("points", points)
        file.data3d.append(scan)
        writer = points.writer(buffers)
        writer.write(3)
        writer.close()
    shape = em.read_shape(tmp_path / "a.e57")
    np.testing.assert_allclose(shape.vertices, [[2, 0, 0], [0, 3, 0]], atol=1e-6)
    np.testing.assert_allclose(shape.scanners, 0, atol=1e-6)
    np.testing.assert_allclose(
        again(shape.with_vertices(shape.vertices - 5), tmp_path / "b.e57").vertices, shape.vertices - 5
    )


def test_an_organised_pcd_keeps_its_grid_and_faces_its_camera(tmp_path):
    rows = "0 0 1 4278190335\nnan nan nan 4278190080\n0 1 1 4278255360\n1 1 2 4294901760\n"
    shape = read(tmp_path, "a.pcd", pcd_header("x y z rgba", "4 4 4 4", "F F F U", "1 1 1 1", 2, 2) + rows.encode())
    assert shape.columns["blue"].tolist() == [255, 0, 0]
    np.testing.assert_array_equal(shape.scanners, np.zeros((3, 3)))
    em.write_shape(shape.with_normals(np.eye(3, dtype=np.float32)), tmp_path / "b.pcd")
    text = (tmp_path / "b.pcd").read_text()
    assert "FIELDS x y z rgba normal_x normal_y normal_z\n" in text and "HEIGHT 2\n" in text
    assert "0 0 1 4278190335 1 0 0\nnan nan nan 4278190080 nan nan nan\n" in text


@pytest.mark.parametrize(("viewpoint", "expected"), [("0 0 0", None), ("1 2 3", [1, 2, 3])])
def test_a_viewpoint_of_zeros_is_unknown(tmp_path, viewpoint, expected):
    header = pcd_header("x y z", "4 4 4", "F F F", "1 1 1", 2, viewpoint=viewpoint)
    scanners = read(tmp_path, "a.pcd", header + b"0 0 1\n1 1 0\n").scanners
    assert (None if scanners is None else scanners[0].tolist()) == expected


def test_a_text_pcd_keeps_more_digits_than_it_declares(tmp_path):
    shape = read(
        tmp_path, "a.pcd", pcd_header("X Y Z", "4 4 4", "F F F", "1 1 1", 1) + b"289814.15\t4320978.61\t170.76\r\n"
    )
    assert again(shape, tmp_path / "b.pcd").vertices.tolist() == [[289814.15, 4320978.61, 170.76]]


def test_a_compressed_pcd_keeps_the_numbers_of_a_wide_field_with_their_point(tmp_path):
    points, histogram = np.tile(LOCAL, (9, 1)).astype("f4"), np.arange(216, dtype="f4").reshape(-1, 2)
    body = points.T.tobytes() + histogram.tobytes()
    packed = lzf.compress(body)
    header = pcd_header("x y z fpfh", "4 4 4 4", "F F F F", "1 1 1 2", 108, data="binary_compressed")
    shape = read(tmp_path, "a.pcd", header + struct.pack("<II", len(packed), len(body)) + packed)
    for result in shape, again(shape, tmp_path / "b.pcd"):
        np.testing.assert_array_equal(result.columns["fpfh__0001"], histogram[:, 1])
    assert b"COUNT 1 1 1 2\n" in (tmp_path / "b.pcd").read_bytes()


def test_a_list_sets_aside_its_rows_of_nan_and_gets_them_back(tmp_path):
    shape = read(tmp_path, "a.xyz", "0 0 1\nnan nan nan\n0 1 1\n")
    em.write_shape(shape.with_vertices(shape.vertices * 2), tmp_path / "b.xyz")
    assert (len(shape.vertices), (tmp_path / "b.xyz").read_text()) == (2, "0 0 2\nnan nan nan\n0 2 2\n")


def test_a_point_at_the_origin_does_not_become_a_ray_with_no_return(tmp_path):
    points = np.r_[LOCAL, [[0, 0, 0]]]
    np.testing.assert_allclose(again(em.Shape(points), tmp_path / "a.ptx").vertices, points, atol=1e-12)


def geokeys(*pairs):
    directory = np.array([(1, 1, 0, len(pairs)), *((key, 0, 1, value) for key, value in pairs)], "<u2")
    return laspy.VLR("LASF_Projection", 34735, record_data=directory.tobytes())


def write_las(path, points, record, scales=(0.001, 0.001, 0.001)):
    header = laspy.LasHeader(version="1.2", point_format=3)
    header.scales, header.offsets = scales, points[0].round()
    header.vlrs.extend([record] if record else [])
    las = laspy.LasData(header)
    las.x, las.y, las.z = points.T
    las.red = las.green = las.blue = np.full(len(points), 200 * 256)
    las.write(path)
    return path


wkt = laspy.vlrs.known.WktCoordinateSystemVlr


@pytest.mark.parametrize(
    ("record", "name"),
    [
        (wkt('GEOGCS["WGS 84",DATUM["WGS_1984"]]'), "WGS 84"),
        (wkt('COMPOUNDCRS["with height",\n GEOGCRS["NAD83",DATUM["x"]],VERTCRS["NAVD88"]]'), "NAD83"),
        (geokeys((1024, 2), (2048, 4326)), "EPSG:4326"),
        (None, "degrees"),
    ],
)
def test_degrees_are_refused_by_name(tmp_path, record, name):
    path = write_las(tmp_path / "a.las", LOCAL * [1e-4, 1e-4, 1] + [8, 47, 400], record, (1e-7, 1e-7, 0.01))
    with pytest.raises(em.InputError, match=name):
        em.read_shape(path)


@pytest.mark.parametrize("middle", [".ply", ".pcd", ".e57"])
@pytest.mark.parametrize(
    "record",
    [wkt('PROJCS["UTM 32",GEOGCS["WGS 84"]' + ',PARAMETER["a b",1]' * 90 + "]"), geokeys((1024, 1), (3072, 25832))],
)
def test_a_coordinate_system_survives_conversions(tmp_path, middle, record):
    shape = again(em.read_shape(write_las(tmp_path / "a.las", SITE, record)), tmp_path / f"b{middle}")
    em.write_shape(shape, tmp_path / "c.las")
    header = laspy.read(tmp_path / "c.las").header
    assert header.vlrs[0].record_data_bytes() == record.record_data_bytes()
    assert header.global_encoding.wkt == (record.record_id == 2112)
    assert "coordinate system" in em.write_shape(shape, tmp_path / "d.csv")[0]


def test_a_las_becomes_a_ply_with_byte_colours_and_short_comments(tmp_path):
    path = write_las(tmp_path / "a.las", SITE, wkt('PROJCS["a"' + ',PARAMETER["a b",1]' * 90 + "]"))
    em.write_shape(em.read_shape(path), tmp_path / "b.ply")
    ply = plyfile.PlyData.read(tmp_path / "b.ply")
    assert ply["vertex"]["red"].dtype == np.uint8 and abs(int(ply["vertex"]["red"][0]) - 200) <= 1
    assert max(map(len, ply.comments)) < 255


def test_las_1_0_is_read_and_stays_1_0(tmp_path):
    write_survey_las(tmp_path / "a.las", "1.2", 3)
    content = bytearray((tmp_path / "a.las").read_bytes())
    content[25] = 0
    shape = read(tmp_path, "b.las", bytes(content))
    np.testing.assert_array_equal(again(shape, tmp_path / "c.las").vertices, survey_cloud().vertices)
    assert laspy.read(tmp_path / "c.las").header.version == "1.0"


def test_a_stray_point_costs_a_new_las_no_more_than_32_bits_force(tmp_path):
    points = survey_cloud().vertices
    result = again(em.Shape(np.r_[points, [[0, 5_400_000, 0]]]), tmp_path / "a.las")
    np.testing.assert_allclose(result.vertices[:-1], points, rtol=0, atol=1e-7)
    assert "only to 0.001" in em.write_shape(em.Shape(np.r_[points, [[0, 0, 0]]]), tmp_path / "b.las")[0]
    with pytest.raises(em.InputError, match="strays"):
        em.write_shape(em.Shape(np.r_[points, [[1e12, 0, 0]]]), tmp_path / "c.las")


def test_no_output_is_named_copc(tmp_path):
    with pytest.raises(em.InputError, match="octree"):
        em.write_shape(survey_cloud(), tmp_path / "a.COPC.laz")


@pytest.mark.parametrize("suffix", [".las", ".laz", ".e57", ".pcd", ".ptx", ".ply"])
def test_a_write_that_the_system_refuses_gives_the_systems_reason(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    cloud = survey_cloud(5000)
    em.write_shape(cloud, tmp_path / f"warm{suffix}")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(em.InputError, match="cannot be written: File too large"):
            em.write_shape(cloud, tmp_path / f"a{suffix}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.stem for path in tmp_path.iterdir()] == ["warm"]


def test_a_rust_panic_is_a_damaged_file_but_an_interrupt_is_not():
    panic = type("PanicException", (BaseException,), {})
    with pytest.raises(em.InputError, match="damaged: index out of bounds"), library_reading("LAS"):
        raise panic("index out of bounds")
    with pytest.raises(KeyboardInterrupt), library_reading("LAS"):
        raise KeyboardInterrupt


def test_deep_colors_are_kept_or_their_rounding_is_named(tmp_path):
    las = write_survey_las(tmp_path / "a.las")
    scan = em.read_shape(tmp_path / "a.las")
    kept = again(again(scan, tmp_path / "b.pcd"), tmp_path / "c.pcd")
    np.testing.assert_array_equal(kept.columns["green"], las.green)
    assert "rgb" not in kept.columns and b" rgb\n" in (tmp_path / "c.pcd").read_bytes()
    widened = replace(scan, columns={name: scan.columns[name] >> 8 << 8 for name in ("red", "green", "blue")})
    for suffix in ".ptx", ".off", ".ply":
        assert "16-bit" in " ".join(em.write_shape(scan, tmp_path / f"b{suffix}"))
        assert "16-bit" not in " ".join(em.write_shape(widened, tmp_path / f"c{suffix}"))
        np.testing.assert_array_equal(em.read_shape(tmp_path / f"c{suffix}").columns["green"], las.green >> 8)


def test_intensities_come_back_from_ptx(tmp_path):
    las = write_survey_las(tmp_path / "a.las")
    assert "divided by 65535" in " ".join(em.write_shape(em.read_shape(tmp_path / "a.las"), tmp_path / "b.ptx"))
    em.write_shape(em.read_shape(tmp_path / "b.ptx"), tmp_path / "c.las")
    np.testing.assert_array_equal(laspy.read(tmp_path / "c.las").intensity, las.intensity)


def test_heights_in_another_unit_match_x_and_y_until_they_are_written(tmp_path):
    las = write_survey_las(tmp_path / "a.las")
    wkt = 'COMPD_CS["Site",PROJCS["Grid",UNIT["metre",1]],VERT_CS["Height",UNIT["foot",0.3048]]]'
    las.header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(wkt))
    las.write(tmp_path / "a.las")
    scan = em.read_shape(tmp_path / "a.las")
    np.testing.assert_allclose(scan.vertices[:, 2], np.asarray(las.z) * 0.3048)
    for suffix in ".las", ".ply", ".pcd", ".e57", ".xyz":
        np.testing.assert_allclose(again(scan, tmp_path / f"b{suffix}").vertices, scan.vertices, rtol=0, atol=1e-8)
    np.testing.assert_array_equal(laspy.read(tmp_path / "b.las").Z, las.Z)
    np.testing.assert_allclose(plyfile.PlyData.read(tmp_path / "b.ply")["vertex"]["z"], np.asarray(las.z))
