"""The nearest job that another library does for each tool. everything.py runs this, as: peers.py TOOL ARRAYS.npz"""

import sys
from collections.abc import Callable
from typing import Any

import igl
import lapy
import numpy as np
import open3d
import pymeshlab
from scipy import sparse
from sklearn.cluster import SpectralClustering
from spectrum import arpack_on_cholmod
from timing import timed

from eigenmesh.core.arrays import Array
from eigenmesh.core.geometry import samples

Peer = Callable[[Array, Array, Array], Any]


def meshlab(name: str) -> Peer:
    def apply(vertices: Array, faces: Array, _: Array) -> None:
        meshes = pymeshlab.MeshSet()
        meshes.add_mesh(pymeshlab.Mesh(vertices, faces))
        meshes.apply_filter(name)

    return apply


def eigenpairs(count: int) -> Peer:
    return lambda vertices, faces, _: arpack_on_cholmod(vertices, faces, count)


def diffuse(vertices: Array, faces: Array, _: Array) -> Array:
    from sksparse.cholmod import cholesky

    mass = igl.massmatrix(vertices, faces)
    return cholesky(mass - 10 / len(vertices) * igl.cotmatrix(vertices, faces))(mass @ vertices)


def fair(vertices: Array, faces: Array, selected: Array) -> Array:
    return igl.harmonic(vertices, faces, np.flatnonzero(~selected), vertices[~selected], 2)


def geodesics(vertices: Array, faces: Array, selected: Array) -> Array:
    data = igl.HeatGeodesicsData()
    igl.heat_geodesics_precompute(vertices, faces, data)
    return igl.heat_geodesics_solve(data, np.flatnonzero(selected))


def cluster(vertices: Array, faces: Array, _: Array) -> Array:
    neighbours = igl.triangle_triangle_adjacency(faces)[0].ravel().astype(np.int32)
    graph = sparse.csr_array((np.ones(faces.size), neighbours, np.arange(0, faces.size + 1, 3, dtype=np.int32)))
    return SpectralClustering(5, affinity="precomputed", eigen_solver="amg", random_state=0).fit_predict(graph)


def cloud(vertices: Array) -> Any:
    return open3d.geometry.PointCloud(open3d.utility.Vector3dVector(vertices))


def normals(vertices: Array, *_: Array) -> None:
    points = cloud(vertices)
    points.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(30))
    points.orient_normals_consistent_tangent_plane(10)


PEERS: dict[str, tuple[str, Peer]] = {
    "smooth": ("libigl and CHOLMOD, one implicit step", diffuse),
    "smooth-attribute": ("libigl and CHOLMOD, one implicit step", diffuse),
    "spectral-filter": ("ARPACK on CHOLMOD, 100 pairs", eigenpairs(100)),
    "denoise": ("MeshLab two-step", meshlab("apply_coord_two_steps_smoothing")),
    "fair": ("libigl biharmonic", fair),
    "analyze": ("ARPACK on CHOLMOD, 100 pairs", eigenpairs(100)),
    "curvature": ("libigl", lambda vertices, faces, _: igl.principal_curvature(vertices, faces)),
    "spectrum": ("ARPACK on CHOLMOD", eigenpairs(50)),
    "signature": ("ARPACK on CHOLMOD, 100 pairs", eigenpairs(100)),
    "resemblance": ("ARPACK on CHOLMOD, 100 pairs", eigenpairs(100)),
    "distance": ("libigl heat method", geodesics),
    "segment": ("scikit-learn SpectralClustering", cluster),
    "normals": ("Open3D, oriented", normals),
    "outliers": ("Open3D statistical", lambda vertices, *_: cloud(vertices).remove_statistical_outlier(20, 2.0)),
    "describe": ("LaPy Shape-DNA", lambda vertices, faces, _: lapy.Solver(lapy.TriaMesh(vertices, faces)).eigs(50)),
}

if __name__ == "__main__":
    title, peer = PEERS[sys.argv[1]]
    print(title, flush=True)
    arrays, (small, small_faces) = np.load(sys.argv[2]), samples.sphere(400)
    peer(small, small_faces.astype(np.int64), small[:, 0] > 0.9)
    shape = arrays["vertices"], arrays["faces"].astype(np.int64), arrays["selected"]
    print(timed(lambda: peer(*shape))[0])
