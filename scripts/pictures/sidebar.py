"""The manual's pictures of the interface, cut from the screenshots that .ci/window leaves."""

from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
CROPS = {"sidebar": (300, 82, 1058, 1100), "dragging": (0, 54, 1058, 830), "modifier": (380, 82, 1058, 830)}

if __name__ == "__main__":
    for name, box in CROPS.items():
        with Image.open(ROOT / f"dist/screenshots/{name}.png") as screen:
            screen.crop(box).quantize(64).save(ROOT / f"docs/images/{name}.png", optimize=True)
