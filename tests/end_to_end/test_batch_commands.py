"""The commands that turn files into files, run in this process. Their children are shared between the tests."""

import html
import json
import os
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from batch_tasks import names_in, recorded, tree, write_obj
from PIL import Image
from scene_files import Gltf, character

from eigenmesh import core as em
from eigenmesh.addon.cli.main import main, parse

OWN_FILES = ["eigenmesh-record.jsonl", "eigenmesh-report.html"]


@pytest.fixture
def run(blender, tmp_path, monkeypatch, capsys):
    """Run a command line in a folder that holds in/a.obj and in/deep/b.obj. `run.said` is what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")  # One job, so that one child serves every test.
    write_obj(tmp_path / "in/a.obj")
    write_obj(tmp_path / "in/deep/b.obj", seed=1)

    def run(line):
        status = main(shlex.split(line))
        run.said = "".join(capsys.readouterr())
        return status

    return run


def statuses():
    return {name: line["status"] for name, line in recorded("out").items()}


def test_a_command_gives_the_library_s_result_and_no_other_file(run):
    assert run("smooth in/a.obj -o out/result.ply --method taubin --iterations 3") == 0
    source = em.read_shape("in/a.obj")
    expected = em.smooth(em.Surface(source.vertices, source.triangles), method="taubin", iterations=3)
    assert np.allclose(em.read_shape("out/result.ply").vertices, expected.vertices, atol=1e-5)
    assert names_in("out") == ["result.ply"]


def test_the_tree_is_mirrored_and_each_bad_file_is_explained_alone(run):
    Path("in/empty.obj").touch()
    Path("in/deep/junk.obj").write_text("no mesh here")
    Path("in/notes.md").write_text("not an input")
    before = tree("in")
    assert run("smooth in missing.obj -o out") == 1
    assert sorted(tree("out")) == ["a.obj", "deep/b.obj", *OWN_FILES]
    lines = recorded("out")
    assert {name for name, line in lines.items() if line.get("error")} == {"empty.obj", "junk.obj", "missing.obj"}
    assert "empty" in lines["empty.obj"]["error"] and lines["empty.obj"]["error"] in run.said
    assert lines["b.obj"]["figures"]["vertices"] == 60
    assert tree("in") == before


def test_a_rerun_does_only_what_is_missing_or_changed(run):
    def rerun(flags=""):
        assert run(f"smooth in -o out {flags}") == 0
        return {name for name, status in statuses().items() if status == "done"}

    assert rerun() == {"a.obj", "b.obj"}
    assert rerun() == set()
    write_obj(Path("in/a.obj"), count=70)
    assert rerun() == {"a.obj"} and len(em.read_shape("out/a.obj").vertices) == 70
    Path("out/deep/b.obj").unlink()
    assert rerun() == {"b.obj"}
    assert rerun("--redo") == {"a.obj", "b.obj"}
    assert rerun("--method taubin") == {"a.obj", "b.obj"}


def test_a_changed_material_library_counts_as_a_change(run):
    Path("in/a.obj").write_text("mtllib a.mtl\nusemtl Skin\n" + Path("in/a.obj").read_text())
    for color in ("1 0 0", "0 0.5 1"):
        Path("in/a.mtl").write_text(f"newmtl Skin\nKd {color}\n")
        assert run("smooth in -o out") == 0
        assert f"Kd {color}" in Path("out/a.mtl").read_text()


def test_a_material_library_that_arrives_later_counts_as_a_change(run):
    Path("in/a.obj").write_text("mtllib a.mtl\nusemtl Skin\n" + Path("in/a.obj").read_text())
    assert run("smooth in -o out") == 0
    Path("in/a.mtl").write_text("newmtl Skin\n")
    assert run("smooth in -o out") == 0
    assert statuses() == {"a.obj": "done", "b.obj": "skipped"} and Path("out/a.mtl").exists()


def test_what_another_version_made_is_made_again_without_overwrite(run):
    """The first release wrote no `version` and no `outside`."""
    assert run("smooth in -o out") == 0
    record = Path("out/eigenmesh-record.jsonl")
    first, second = map(json.loads, record.read_text().splitlines())
    del first["version"], first["outside"]
    second["version"] = "0.1.9+0"
    record.write_text(f"{json.dumps(first)}\n{json.dumps(second)}\n")
    assert run("smooth in -o out") == 0 and set(statuses().values()) == {"done"}
    assert run("smooth in -o out") == 0 and set(statuses().values()) == {"skipped"}


def test_a_blend_links_to_its_library_s_output_and_is_redone_when_that_library_or_a_picture_changes(run, blender):
    library, shot, picture = (Path("in", name).resolve() for name in ("props.blend", "shot.blend", "skin.png"))
    blender.ops.mesh.primitive_monkey_add()
    blender.ops.wm.save_as_mainfile(filepath=str(library), copy=True)
    with blender.data.libraries.load(str(library), link=True) as (available, taken):
        taken.objects = available.objects
    blender.context.collection.objects.link(taken.objects[0])
    Image.new("RGB", (2, 2)).save(picture)
    blender.data.images.load(str(picture)).use_fake_user = True
    blender.ops.wm.save_as_mainfile(filepath=str(shot), copy=True)
    for changed, expected in ((None, "done"), (None, "skipped"), (library, "done"), (picture, "done")):
        if changed:
            os.utime(changed, (1e9, 1e9))
        assert run("smooth 'in/*.blend' -o out") == 0
        assert statuses()["shot.blend"] == expected
    blender.ops.wm.open_mainfile(filepath=str(Path("out/shot.blend").resolve()))
    assert Path(blender.path.abspath(blender.data.libraries[0].filepath)).samefile("out/props.blend")


def test_a_changed_usd_layer_counts_as_a_change(run, blender):
    blender.ops.mesh.primitive_monkey_add()
    blender.ops.wm.usd_export(filepath=str(Path("in/layer.usda").resolve()))
    Path("in/top.usda").write_text("#usda 1.0\n(\n    subLayers = [@./layer.usda@]\n)\n")
    for time, expected in ((1e9, "done"), (1e9, "skipped"), (1.1e9, "done")):
        os.utime("in/layer.usda", (time, time))
        assert run("smooth in/top.usda -o out --format ply") == 0
        assert statuses() == {"top.usda": expected}


def test_a_picture_is_copied_only_from_the_named_folders_or_when_asked_for(run):
    Path("private").mkdir()
    for path in ("in/shared.png", "private/photo.png"):
        Image.new("RGB", (2, 2)).save(path)
    Path("in/deep/b.obj").write_text("mtllib b.mtl\nusemtl M\n" + Path("in/deep/b.obj").read_text())
    Path("in/deep/b.mtl").write_text("newmtl M\nmap_Kd ../shared.png\nmap_Ks ../../private/photo.png\n")
    for line, copied in (("'in/**/*.obj'", {"shared"}), ("in", {"shared"}), ("in --copy-outside", {"shared", "photo"})):
        assert run(f"smooth {line} -o out") == 0
        assert {path.stem for path in Path("out").rglob("*.png")} == copied


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only names that are text")
def test_a_file_whose_name_is_not_utf_8_is_done(run):
    name = os.fsdecode(b"M\xfcller")
    write_obj(Path(f"old/{name}.obj"))
    for source, suffix in (("old", "blend"), ("blend", "glb"), ("glb", "obj"), ("old", "ply")):
        assert run(f"smooth {source} -o {suffix} --format {suffix}") == 0, run.said
        assert Path(suffix, f"{name}.{suffix}").exists()


def test_the_report_shows_no_absolute_path(run, tmp_path, monkeypatch):
    Path("out").mkdir()
    Path("out/a.obj").touch()
    monkeypatch.chdir("in/deep")  # So that messages spell the paths out.
    assert run("smooth .. -o ../../out --record ../../log") == 1 and str(tmp_path) in run.said
    page = (tmp_path / "log/eigenmesh-report.html").read_text(encoding="utf-8")
    assert "a.obj exists" in page and "deep/b.obj" in page
    assert tmp_path.name not in page and "file:" not in page


def test_a_record_cut_off_by_a_kill_is_still_read(run):
    assert run("smooth in -o out") == 0
    record = Path("out/eigenmesh-record.jsonl")
    record.write_bytes(record.read_bytes()[:-40])
    Path("out/deep/b.obj").unlink()  # It is moved into place only after its line is whole.
    assert run("smooth in -o out") == 0 and "1 done, 1 skipped" in run.said
    assert run("smooth in -o out") == 0 and "2 skipped" in run.said


def test_only_our_own_untouched_outputs_are_replaced_unasked(run):
    assert run("smooth in -o out") == 0
    Path("out/a.obj").write_text("retouched by hand")
    assert run("smooth in -o out --method taubin") == 1 and "--overwrite" in run.said
    assert Path("out/a.obj").read_text() == "retouched by hand"
    write_obj(Path("other/deep/b.obj"))
    assert run("smooth other -o out") == 1
    assert run("smooth in -o out --overwrite") == 0 and len(em.read_shape("out/a.obj").vertices) == 60


def test_an_input_is_never_replaced_under_any_name(run):
    os.link("in/a.obj", "alias.obj")
    before = tree("in")
    for output in ("in/a.obj", "in/deep/../a.obj", "alias.obj"):
        assert run(f"smooth in/a.obj -o {output} --overwrite") == 1 and "is an input" in run.said
    assert tree("in") == before


@pytest.mark.parametrize("output", ["in/out", "in --format ply"])
def test_outputs_among_the_inputs_are_not_taken_for_inputs(run, output):
    assert run(f"smooth in -o {output}") == 0
    assert run(f"smooth in -o {output}") == 0 and run.said.startswith("2 skipped")


def test_inputs_of_one_name_get_outputs_of_their_own(run):
    write_obj(Path("in/deep/a.obj"), count=70)
    em.write_shape(em.read_shape(write_obj(Path("spare.obj"), count=80)), "in/a.off")
    assert run("smooth in/a.obj in/a.off in/deep/a.obj -o out --format PLY") == 0
    counts = [len(em.read_shape(f"out/{name}").vertices) for name in ("a.obj.ply", "deep/a.ply", "a.off.ply")]
    assert counts == [60, 70, 80]


def test_a_negative_number_with_an_exponent_is_a_value(enabled):
    parsed = parse(["normals", "in", "--viewpoint", "-1e3", "-2.", "-.5E-1", "-o", "out"])
    assert parsed.viewpoint == [-1000, -2, -0.05]


def test_an_option_that_would_have_no_effect_gets_a_warning(run):
    assert run("smooth in -o out --dry-run --iterations 3") == 0 and "iterations has no effect" in run.said
    assert run("smooth in -o out --dry-run --iterations 3 --method taubin") == 0 and "no effect" not in run.said


def test_a_dry_run_lists_the_plan_and_writes_nothing(run):
    assert run("curvature 'in/**/*.obj' -o out --dry-run") == 0
    assert f"{Path('in/deep/b.obj')} -> {Path('out/deep/b.ply')}" in run.said
    assert "cannot hold" in run.said and not Path("out").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "commands:"),
        ("polish in -o out", "not a command"),
        ("smooth in", "--output"),
        ("smooth in -o ''", "empty name"),
        ("smooth in -o out --iterations -1e3", "iterations"),
        ("smooth in -o out --method best", "taubin"),
        ("smooth in -o out --jobs -2", "jobs must be at least 1"),
        ("smooth in -o out --select 5-2", "0,17,40-60"),
        ("smooth in -o out.obj", "must name a folder"),
        ("smooth in/a.obj -o out.3ds", "cannot write .3ds"),
        ("smooth in/a.obj -o out.obj --format ply", "contradicts"),
        ("smooth in/deep -o in/a.obj/out", "not a folder"),
        ("smooth 'in/*.stl' -o out", "no file to read"),
        ("curvature in/a.obj -o out.stl", ".ply"),
        ("curvature in -o out --format obj", "cannot hold"),
        ("run missing.toml in -o out", "cannot read the recipe"),
    ],
)
def test_wrong_usage_is_status_2_before_anything_is_written(run, line, cause):
    assert run(line) == 2 and cause in run.said
    assert names_in(".") == ["in"]


def test_every_command_s_help_shows_its_defaults_and_an_example_that_parses(run):
    from eigenmesh.addon.cli.commands import find_commands

    for name, command in find_commands().items():
        assert run(f"{name} --help") == 0
        assert command.example in run.said and run.said.count("default:") >= sum(
            spec.default != "" for options in command.options for spec in options.specs().values()
        )
        assert parse(shlex.split(command.example)[1:]).chosen_command is command


def test_a_selection_by_index_and_by_group_moves_the_same_vertices_and_no_others(run, blender):
    source = em.read_shape("in/a.obj")
    mesh = blender.data.meshes.new("Ball")
    mesh.from_pydata(source.vertices.tolist(), [], source.triangles.tolist())
    blender.context.collection.objects.link(ball := blender.data.objects.new("Ball", mesh))
    ball.vertex_groups.new(name="Cap").add([*range(20), 33], 1.0, "REPLACE")
    blender.ops.wm.save_as_mainfile(filepath=str(Path("ball.blend").resolve()), copy=True)
    assert run("smooth in/a.obj -o index.ply --select 0-19,33") == 0
    assert run("smooth ball.blend -o group.ply --select-group Cap") == 0
    for name in ("index.ply", "group.ply"):
        moved = np.abs(em.read_shape(name).vertices - source.vertices).max(axis=1) > 1e-6
        assert list(np.flatnonzero(moved)) == [*range(20), 33]
    assert run("smooth in/a.obj -o none.ply --select 60") == 1 and "no vertex 60" in run.said
    assert run("smooth ball.blend -o none.ply --select-group Hat") == 1 and "'Hat'" in run.said


def test_a_recipe_saved_from_the_panel_does_what_its_commands_do_in_turn(run, blender):
    settings = blender.context.window_manager.eigenmesh_smooth
    settings.method, settings.iterations = "taubin", 3
    assert blender.ops.eigenmesh.save_recipe(filepath="recipe.toml", tools={"curvature", "smooth"}) == {"FINISHED"}
    settings.property_unset("method")
    settings.property_unset("iterations")
    assert run("run recipe.toml in/a.obj -o chained.ply") == 0
    assert run("smooth in/a.obj -o first.ply --method taubin --iterations 3") == 0
    assert run("curvature first.ply -o second.ply") == 0
    chained, second = em.read_shape("chained.ply"), em.read_shape("second.ply")
    assert np.allclose(chained.vertices, second.vertices, atol=1e-6) and chained.columns.keys() == second.columns.keys()
    assert any("curvature" in name for name in chained.columns)


def test_the_report_has_failures_first_a_picture_of_each_result_and_names_as_text(run):
    name = "=é 'q' &amp; #1" + '<b>"' * (os.name != "nt")
    write_obj(Path(f"in/{name}.obj"))
    Path(f"in/z {name}.obj").write_text("no mesh here")
    for _ in range(2):  # Skipped files keep their pictures.
        assert run("smooth in -o out") == 1
        page = Path("out/eigenmesh-report.html").read_text(encoding="utf-8")
        assert page.count("data:image/jpeg;base64,/9j/") == 3
        assert page.index(html.escape(f"z {name}")) < page.index("<img")
        assert name not in page and "http" not in page.replace("http-equiv", "")
    assert Path(f"out/{name}.obj").exists()


@pytest.mark.skipif(os.name == "nt", reason="a limit on file size stands in for a full disk")
def test_a_disk_that_fills_up_leaves_no_half_written_file(run):
    import psutil

    assert run("smooth in/a.obj -o first.obj") == 0
    children = psutil.Process().children()
    if not hasattr(psutil, "RLIMIT_FSIZE"):
        pytest.skip("only Linux can limit another process")
    limits = [child.rlimit(psutil.RLIMIT_FSIZE) for child in children]
    for child, (_, hard) in zip(children, limits, strict=True):
        child.rlimit(psutil.RLIMIT_FSIZE, (1000, hard))
    status = run("smooth in -o out")
    for child, limit in zip(children, limits, strict=True):
        child.rlimit(psutil.RLIMIT_FSIZE, limit)
    assert status == 1 and names_in("out") == OWN_FILES
    assert run("smooth in -o out") == 0


def test_a_scene_file_is_patched_unless_a_tool_makes_objects(run):
    source = Gltf(character(Path("a.gltf")))
    assert run("smooth a.gltf -o b.gltf") == 0, run.said
    assert Gltf(Path("b.gltf")).json["extensions"] == source.json["extensions"]
    assert np.std(Gltf(Path("b.gltf")).attribute("POSITION")[:, 2]) < np.std(source.attribute("POSITION")[:, 2])
    assert run("segment a.gltf -o c.gltf --parts 2 --separate") == 0, run.said
    assert len(Gltf(Path("c.gltf")).json["meshes"]) == 2 and "ACME_rig" in run.said


def test_columns_names_those_of_a_list_and_counts_as_a_setting(run):
    points = np.random.default_rng(0).random((50, 3))
    np.savetxt("in/list.xyz", np.c_[10 * np.arange(50), points], ["%d", "%.6f", "%.6f", "%.6f"])
    assert run("normals in/list.xyz -o out --format ply") == 1 and "--columns" in run.said
    for columns, order in ("id,x,y,z", [0, 1, 2]), ("id,y,x,z", [1, 0, 2]):
        assert run(f"normals in/list.xyz -o out --format ply --columns {columns}") == 0
        assert np.allclose(em.read_shape("out/list.ply").vertices, points[:, order], atol=1e-6)


def test_the_output_of_a_copc_file_is_not_named_so(run):
    em.write_shape(em.Shape(np.random.default_rng(0).random((50, 3))), "tile.laz")
    Path("tile.laz").rename("in/tile.copc.laz")
    assert run("normals in/tile.copc.laz -o out") == 0 and Path("out/tile.laz").exists()
    assert run("normals in/tile.copc.laz -o other.copc.laz") != 0 and "octree" in run.said
