"""Small shapes and files for the tests of reading and writing."""

import laspy
import numpy as np

from eigenmesh import core as em

# No symmetry, quads and triangles, and a first vertex that no polygon uses.
HOUSE = np.array(
    [[7, 7, 7], [0, 0, 0], [4, 0, 0], [4, 2, 0], [0, 2, 0], [0, 0, 1], [4, 0, 1], [4, 2, 1], [0, 2, 1], [1.1, 0.7, 3]]
)
POLYGONS = [
    *([4, 3, 2, 1], [1, 2, 6, 5], [2, 3, 7, 6], [3, 4, 8, 7], [4, 1, 5, 8]),
    *([5, 6, 9], [6, 7, 9], [7, 8, 9], [8, 5, 9]),
]


def house(vertices=HOUSE):
    return em.Shape(vertices, np.concatenate(POLYGONS), np.array([len(polygon) for polygon in POLYGONS]))


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return em.read_shape(tmp_path / name)


def again(shape, path):
    em.write_shape(shape, path, overwrite=True)
    return em.read_shape(path)


def polygons_of(shape):
    return [polygon.tolist() for polygon in np.split(shape.corners, np.cumsum(shape.sizes)[:-1])]


def survey_cloud(count=50, east=500_000):
    random = np.random.default_rng(0)
    points = np.round(random.random((count, 3)) * [80, 80, 5] + [east, 5_400_000, 300], 3)
    columns = {
        "intensity": random.integers(0, 65535, count).astype(np.uint16),
        "gps_time": 3e8 + random.random(count),
        "serial": random.integers(2**31, 2**32, count).astype(np.uint32),
    }
    return em.Shape(points, columns=columns)


def write_survey_las(path, version="1.4", point_format=7):
    """`survey_cloud` as laspy writes it, with colours, flags, a record of its own and a scaled extra dimension."""
    cloud, random = survey_cloud(), np.random.default_rng(1)
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = [0.001] * 3, [500_000, 5_400_000, 0]
    header.vlrs.append(laspy.VLR("site", 1, record_data=b"local grid"))
    header.add_extra_dim(laspy.ExtraBytesParams("range", "i4", scales=np.array([0.01]), offsets=np.array([0.0])))
    las = laspy.LasData(header)
    las.x, las.y, las.z = cloud.vertices.T
    las.intensity, las.gps_time = cloud.columns["intensity"], cloud.columns["gps_time"]
    las.red, las.green, las.blue = random.integers(0, 65535, (3, 50))
    las.classification, las.return_number = random.integers(0, 7, (2, 50))
    las["range"] = random.random(50) * 100
    if version == "1.4":
        las.evlrs = laspy.vlrs.vlrlist.VLRList([laspy.VLR("site", 2, record_data=b"long record")])
    las.write(path)
    return las
