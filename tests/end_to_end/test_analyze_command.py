import json

import numpy as np
import pytest
from PIL import Image
from scenes import add_mesh, add_suzanne
from scipy.sparse import csr_array

from eigenmesh import core as em
from eigenmesh.addon.cli.main import main
from eigenmesh.core.geometry import samples


def write_mesh(path, vertices, faces):
    em.write_shape(em.Shape(vertices, faces.ravel(), np.full(len(faces), 3)), path)
    return str(path)


def colored_share(path):
    return (np.ptp(np.asarray(Image.open(path).convert("RGB")), axis=2) > 40).mean()


def test_with_no_input_each_sample_gets_a_scene_a_sheet_and_a_summary(blender, tmp_path):
    assert main(["analyze", "-o", str(tmp_path)]) == 0
    for name in ("creature", "torus", "box"):
        assert colored_share(tmp_path / f"{name}.png") > 0.05
    (box,) = json.loads((tmp_path / "box.json").read_text())["objects"]
    assert box["area"] == pytest.approx(24)
    assert len(box["eigenvalues"]) == 100
    blender.ops.wm.open_mainfile(filepath=str(tmp_path / "box.blend"))
    assert {*box["attributes"], "part", "mean_curvature"} <= set(
        blender.data.objects[box["name"]].data.attributes.keys()
    )


def test_a_scene_with_instances_a_triangle_and_an_empty_mesh_goes_through(blender, tmp_path):
    blender.context.collection.objects.link(twin := add_suzanne().copy())
    twin.location.x = 3
    add_mesh(np.eye(3), [[0, 1, 2]], "Triangle")
    add_mesh([], name="Nothing")
    blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "café.blend"))
    assert main(["analyze", str(tmp_path / "café.blend"), "-o", str(tmp_path / "out")]) == 0
    summary = json.loads((tmp_path / "out" / "café.json").read_text())
    assert sorted(mesh["vertices"] for mesh in summary["objects"]) == [3, 507]
    assert colored_share(tmp_path / "out" / "café.png") > 0.02


def test_a_cloud_goes_through(blender, tmp_path):
    np.savetxt(tmp_path / "ring.xyz", samples.torus()[0])
    assert main(["analyze", str(tmp_path / "ring.xyz"), "-o", str(tmp_path / "out")]) == 0
    assert colored_share(tmp_path / "out" / "ring.png") > 0.05


def test_exported_eigenpairs_solve_the_exported_matrices_of_the_joined_mesh(blender, tmp_path):
    vertices, faces = samples.sphere(500)
    soup = write_mesh(tmp_path / "soup.ply", 2 * vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3))
    assert main(["spectrum", soup, "--count", "9", "-o", str(tmp_path / "soup.npz")]) == 0
    with np.load(tmp_path / "soup.npz") as data:
        stiffness = csr_array((data["stiffness_data"], data["stiffness_indices"], data["stiffness_indptr"]))
        values, vectors, masses = data["eigenvalues"], data["eigenvectors"], data["mass"][:, None]
        assert data["vertex_map"].shape == (faces.size,)
    assert vectors.shape == (500, 9)
    assert np.allclose(stiffness @ vectors, masses * vectors * values, atol=1e-5)
    assert np.allclose(4 * values, [0] + [2] * 3 + [6] * 5, rtol=0.03)
