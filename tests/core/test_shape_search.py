"""What is found, whatever was done to the query."""

import numpy as np
import pytest
from search_shapes import KINDS, family_features, features, joined, member, stretched, table, turned

from eigenmesh import core as em
from eigenmesh.core.geometry import samples
from eigenmesh.core.geometry.sampling import sample_by_area
from eigenmesh.core.retrieval import model, reranking
from eigenmesh.core.retrieval.previews import draw_preview, make_preview
from eigenmesh.core.retrieval.projections import square_distances
from eigenmesh.core.vectors import unit_rows

CLASSES = np.arange(15) // 3


@pytest.fixture(scope="module")
def shapes():
    return [family_features(kind, number) for kind in KINDS for number in range(3)]


@pytest.fixture(scope="module")
def index(shapes):
    return em.ShapeIndex.of(shapes)


def with_specks(mesh):
    vertices, faces = samples.sphere(12)
    return joined(mesh, (0.004 * vertices + 3, faces), (0.004 * vertices - 0.1, faces))


def split(mesh):
    return mesh[0][mesh[1]].reshape(-1, 3), np.arange(mesh[1].size).reshape(-1, 3)


def renumbered(mesh):
    order = np.random.default_rng(0).permutation(len(mesh[0]))
    return mesh[0][order], np.argsort(order)[mesh[1][::-1]]


SAME = {
    "small": lambda mesh: turned(mesh, 1e-3),
    "mirrored": lambda mesh: turned(mesh, -1e3),
    "far away": lambda mesh: (turned(mesh, offset=1e4)[0].astype(np.float32), mesh[1]),
    "rounded": lambda mesh: (turned(mesh)[0].round(5), mesh[1]),
    "renumbered": renumbered,
    "split": split,
}


@pytest.mark.parametrize("change", SAME)
@pytest.mark.parametrize("kind", ["creature", "table"])
def test_the_same_geometry_comes_first_as_the_only_duplicate(index, kind, change):
    ranking = index.search(features(SAME[change](member(kind, 1))))
    assert ranking.rows[0] == 3 * KINDS.index(kind) + 1
    assert ranking.duplicates.tolist() == [True] + [False] * 14
    assert ranking.distances[0] == 0


@pytest.mark.parametrize(
    ("row", "make"),
    [
        (1, lambda: with_specks(member("creature", 1))),
        (7, lambda: with_specks(member("table", 1))),
        (10, lambda: with_specks(member("egg", 1))),
        (1, lambda: samples.creature(72, 1)),
        (4, lambda: samples.torus(90, 50, 0.27, 9)),
        (7, lambda: table(6, 0.65)),
        (10, lambda: stretched(samples.sphere(5000, 9), 1, 1.2, 1.7)),
        (13, lambda: stretched(samples.box(37), 1, 1.2, 1.7)),
    ],
)
def test_specks_and_other_meshings_find_their_asset_first_without_being_duplicates(index, row, make):
    ranking = index.search(features(turned(make(), -2)))
    assert ranking.rows[0] == row
    assert ranking.scores[0] > 0.9
    assert not ranking.duplicates.any()


def test_the_score_beside_a_match_is_its_own_after_reranking():
    random = np.random.default_rng(0)
    records = np.zeros(80, model.DESCRIPTORS)
    for name in "fused", "moments", "fingerprint":
        records[name] = unit_rows(random.normal(size=(80, 4)) @ random.normal(size=(4, records[name].shape[1])))
    records["openness"] = 1
    index = em.ShapeIndex(model.starter_model(), records)
    plain, reranked = index.search(0, rerank=False), index.search(0)
    assert plain.rows.tolist() != reranked.rows.tolist()
    assert dict(zip(plain.rows, plain.scores, strict=True)) == dict(zip(reranked.rows, reranked.scores, strict=True))


@pytest.mark.parametrize("kind", ["attached", "speck", "cloud"])
def test_a_stray_at_the_origin_of_a_survey_changes_no_match(index, kind):
    vertices, faces = member("creature", 1)
    offset = np.array([5e5, 5e6, 100])
    if kind == "attached":
        mesh = np.where(np.arange(len(vertices))[:, None] == 100, 0, vertices + offset), faces
    elif kind == "speck":
        mesh = joined((vertices + offset, faces), (0.01 * np.eye(3), np.array([[0, 1, 2]])))
    else:
        mesh = (np.vstack([sample_by_area(vertices, faces, 3000).points + offset, [0, 0, 0]]),)
    surface = em.Surface(*mesh)
    assert set(index.search(em.extract_features(surface)).rows[:3]) == {0, 1, 2}
    assert len(em.describe(surface).codewords) == len(mesh[0])


def test_a_scan_finds_its_kind(index):
    ranking = index.search(features((sample_by_area(*member("creature"), 5000).points,)))
    assert set(ranking.rows[:3]) == {0, 1, 2}


def test_a_query_with_one_side_is_called_so(index):
    vertices, faces = member("egg", 1)
    front = faces[vertices[faces].mean(axis=1) @ [1, 0.5, 0.2] > 0]
    for mesh in (vertices, front), (sample_by_area(vertices, front, 2000).points,):
        assert "one side" in index.search(features(mesh)).notes[0]
    assert not index.search(features((sample_by_area(vertices, faces, 2000).points,))).notes


def test_the_same_body_in_another_pose_comes_before_a_similar_body_in_the_same_pose():
    def limb(girth, bend):
        vertices, faces = samples.sphere(1200)
        along, x, y = (vertices * [4, girth, girth]).T
        angle = bend * along / 4
        bent = np.column_stack([np.sin(angle) * (4 / bend - x), 4 / bend - np.cos(angle) * (4 / bend - x), y])
        return em.Surface(bent, faces)

    ranking = em.compare_shapes([limb(0.3, 0.1), limb(0.36, 0.1), limb(0.3, 1.2), em.Surface(*member("table"))])
    assert ranking.rows.tolist() == [2, 1, 3]


def test_hidden_and_reversed_faces_do_not_change_what_the_views_see(shapes, index):
    vertices, faces = member("brick", 1)
    cluttered = joined((vertices, faces[:, ::-1]), *(turned(samples.torus(), 0.5, seed=seed) for seed in range(3)))
    seen = index.model.channels([features(cluttered), *shapes]).visible_pairs
    assert square_distances(seen[:1], seen[1:]).argmin() // 3 == KINDS.index("brick")


def test_one_spike_on_a_dense_mesh_is_no_duplicate():
    vertices, faces = samples.sphere(60_000)
    spiked = vertices.copy()
    spiked[7] *= 1.12
    meshes = (vertices, faces), (turned((vertices, faces))[0].round(5), faces), (spiked, faces)
    assert em.ShapeIndex.of([features(mesh) for mesh in meshes]).duplicates().tolist() == [0, 0, -1]


def test_a_rolled_sheet_is_told_from_a_flat_one():
    def rolled(vertices, faces):
        return np.column_stack([np.sin(5 * vertices[:, 0]) / 5, vertices[:, 1], np.cos(5 * vertices[:, 0]) / 5]), faces

    flat, other = samples.sheet(), samples.sheet(20, 24, seed=1)
    sheets = [em.Surface(*mesh) for mesh in (flat, rolled(*flat), other, rolled(*other))]
    ranking = em.compare_shapes(sheets)
    assert ranking.rows[0] == 2
    assert ranking.scores[1] < 0.55 < 0.9 < ranking.scores[0]
    assert em.group_shapes(sheets).labels.tolist() == [0, 1, 0, 1]


def test_two_shapes_are_enough_to_tell_alike_from_unlike():
    creature = em.Surface(*member("creature"))
    alike, unlike = (em.compare_shapes([creature, em.Surface(*member(kind, 1))]) for kind in ("creature", "brick"))
    assert unlike.scores[0] < 0.55 < alike.scores[0]


@pytest.mark.parametrize("change", SAME)
@pytest.mark.parametrize("mesh", [member("creature"), table(), samples.box(3), samples.sheet(5, 7)], ids=list("ctbs"))
def test_a_copy_passes_the_check_of_every_vertex(mesh, change):
    assert em.find_duplicates([em.Surface(*mesh), em.Surface(*SAME[change](mesh))]).labels.tolist() == [0, 0]


def test_one_moved_vertex_or_missing_face_of_a_dense_mesh_is_no_duplicate():
    vertices, faces = samples.sphere(20_000)
    nudged = vertices.copy()
    nudged[7] *= 1.002
    meshes = (vertices, faces), (nudged, faces), (vertices, faces[1:]), renumbered(turned((vertices, faces), -2))
    found = em.find_duplicates([em.Surface(*mesh) for mesh in meshes])
    assert found.labels.tolist() == [0, -1, -1, 0]
    assert found.sizes[3] / found.sizes[0] == pytest.approx(2)


def test_an_edit_or_a_missing_face_is_no_duplicate():
    vertices, faces = member("creature")
    dented = vertices + 0.05 * (np.linalg.norm(vertices - vertices[0], axis=1) < 0.1)[:, None]
    cube, sides = samples.box()
    meshes = [
        (vertices, faces),
        (dented, faces),
        (cube, sides),
        (cube, sides[2:]),
        stretched((cube, sides), 1, 1, 1.01),
    ]
    labels = em.find_duplicates([em.Surface(*mesh) for mesh in [*meshes, turned((cube, sides), -3)]]).labels
    assert labels.tolist() == [-1, -1, 0, -1, -1, 0]


@pytest.mark.parametrize("few", [2, 40])
def test_every_descriptor_finds_the_families_with_its_own_codebook_or_the_starters(shapes, monkeypatch, few):
    monkeypatch.setattr(model, "_FEW", few)
    scores = em.evaluate_retrieval(shapes, CLASSES)
    assert scores["default"].first_tier == 1
    assert min(score.nearest_neighbor for score in scores.values()) > 0.85


def test_groups_are_the_families_or_as_many_as_asked(index, monkeypatch):
    assert index.groups(groups=5).tolist() == CLASSES.tolist()
    assert (index.groups()[:9] == index.groups()[[0, 3, 6]].repeat(3)).all()
    assert len(set(index.groups()[[0, 3, 6, 9]])) == 4
    monkeypatch.setattr(reranking, "MOST_LINKED", 12)
    assert index.groups(groups=5).tolist() == CLASSES.tolist()


def test_reranking_helps_among_unequal_classes_and_loners():
    random = np.random.default_rng(0)
    classes = np.repeat(np.arange(36), [40, 20, 10, 5, 3, 2] + [1] * 30)
    centres, ways = random.normal(size=(2, 36, 12)) / 4
    vectors = centres[classes] + random.uniform(-1, 1, (len(classes), 1)) * ways[classes]
    vectors += random.normal(0, 0.04, vectors.shape)
    plain = square_distances(vectors, vectors)
    places = np.zeros_like(plain)
    for query, order in enumerate(np.argsort(plain)[:, 1:]):
        pool = [query, *order]
        places[query, order[reranking.rerank_by_diffusion(plain[np.ix_(pool, pool)])]] = np.arange(len(order))
    before, after = em.score_retrieval(plain, classes), em.score_retrieval(places, classes)
    assert after.first_tier > before.first_tier
    assert after.nearest_neighbor == before.nearest_neighbor


@pytest.mark.parametrize("change", ["small", "mirrored", "renumbered", "split"])
def test_the_description_does_not_depend_on_pose_scale_or_order(change):
    vertices, faces = member("creature")
    mesh = vertices + np.random.default_rng(0).normal(0, 1e-3, vertices.shape), faces
    before, after = em.describe(em.Surface(*mesh)), em.describe(em.Surface(*SAME[change](mesh)))
    assert after.values == pytest.approx(before.values, abs=0.01)
    assert (
        np.mean(
            np.sort(after.codewords[SAME[change](mesh)[1]], axis=None) == np.sort(before.codewords[faces], axis=None)
        )
        > 0.97
    )


@pytest.mark.parametrize(
    "mesh",
    [
        (np.eye(3), np.array([[0, 1, 2]])),
        (np.array([[0, 0, 0], [1, 0, 0], [0, 1e-4, 0], [5, 5, 5.0]]), np.array([[0, 1, 2], [0, 1, 2], [0, 0, 1]])),
        (np.random.default_rng(0).normal(size=(40, 3)), np.random.default_rng(0).integers(40, size=(300, 3))),
        joined(*(turned(samples.box(), 0.01, offset) for offset in np.random.default_rng(0).normal(size=(300, 3)))),
    ],
    ids=["triangle", "sliver", "tangle", "dust"],
)
def test_odd_meshes_get_a_finite_description(mesh):
    description = em.describe(surface := em.Surface(*mesh), descriptor="fused")
    assert np.linalg.norm(description.values) == pytest.approx(1)
    assert description.histogram.sum() == pytest.approx(1, abs=1e-2)
    assert len(description.codewords) == len(mesh[0])
    assert draw_preview(make_preview(surface, up="y")).shape == (128, 128, 4)


def test_a_shape_that_cannot_be_used_is_named_and_left_out():
    shapes = [{"vertices": v, "faces": f} for v, f in (member("ring"), member("ring", 1))]
    ranking = em.compare_shapes([{"vertices": np.full((3, 3), np.nan), "name": "Bad"}, *shapes], query=1)
    assert ranking.rows.tolist() == [2]
    assert "Bad" in ranking.notes[0]
    with pytest.raises(em.InputError, match="two shapes"):
        em.compare_shapes(shapes[:1])
