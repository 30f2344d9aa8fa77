"""The manual's picture of the sidebar, cut from a screenshot that .ci/window leaves."""

from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[2]

if __name__ == "__main__":
    with Image.open(ROOT / "dist/screenshots/spectrum.png") as screen:
        screen.crop((300, 82, 1058, 1040)).quantize(256).save(ROOT / "docs/images/sidebar.png", optimize=True)
