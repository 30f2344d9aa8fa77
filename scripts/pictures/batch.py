"""docs/images/batch-report.png: a real report, as Chromium shows it. Needs `chromium` on the PATH."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from eigenmesh import core as em
from eigenmesh.core.geometry import samples

SHAPES = {
    "creatures/walker.ply": samples.creature(64),
    "creatures/walker_low.off": samples.creature(28),
    "props/crate.stl": samples.box(12),
    "props/ring.ply": samples.torus(90, 36),
}

with tempfile.TemporaryDirectory() as name:
    assets = Path(name, "assets")
    for file, (vertices, faces) in SHAPES.items():
        em.write_shape(em.Shape(vertices, faces.ravel(), np.full(len(faces), 3)), assets / file)
    (assets / "creatures/cut_off.ply").write_bytes((assets / "creatures/walker.ply").read_bytes()[:9000])
    (assets / "props/barrel.glb").write_text("<!doctype html><title>Not found</title>")
    subprocess.run([sys.executable, "-m", "eigenmesh", "curvature", "assets", "-o", "results"], cwd=name, check=False)
    report, shot = Path(name, "results/eigenmesh-report.html"), Path(name, "shot.png")
    report.write_text(report.read_text("utf-8").replace(f"{Path(name).resolve()}{os.sep}", ""), "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    flags += ["--no-first-run", f"--user-data-dir={name}/profile", "--hide-scrollbars", "--window-size=1000,880"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    subprocess.run(["chromium", *flags, f"--screenshot={shot}", report.as_uri()], check=True, capture_output=True)
    picture = Image.open(shot).convert("RGB").quantize(256)
    picture.save(Path(__file__).parents[2] / "docs/images/batch-report.png", optimize=True)
