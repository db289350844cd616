"""Writes the small pictures in pictures/, and in expected.npz what Keras and Pillow read from them.

    KERAS_BACKEND=tensorflow python record_keras.py

Keras turns no picture upright and decodes JPEG by a rougher method, so Pillow gives those values.
"""

import shutil
import struct
import tempfile
import zlib
from pathlib import Path
from typing import Any

import keras
import numpy as np
from PIL import Image, ImageOps

HERE = Path(__file__).parent
FOLDER = HERE / "pictures"
HEIGHT, WIDTH = 7, 10
RANDOM = np.random.default_rng(0)
MODES = {"grayscale": "L", "rgb": "RGB", "rgba": "RGBA"}
INTERPOLATIONS = "bilinear nearest bicubic area lanczos3 lanczos5 gaussian mitchellcubic".split()
# Of each pass of an interlaced PNG: the first row and column, and the steps between them.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


def noise(mode: str) -> Any:
    return Image.frombytes(mode, (WIDTH, HEIGHT), RANDOM.bytes(HEIGHT * WIDTH * 4))


def write_interlaced_rgb16(path: Path) -> None:
    """Pillow writes neither."""
    values = RANDOM.integers(0, 1 << 16, (HEIGHT, WIDTH, 3)).astype(">u2")
    rows = b"".join(b"\0" + row.tobytes() for y, x, down, across in ADAM7 for row in values[y::down, x::across])
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", WIDTH, HEIGHT, 16, 2, 0, 0, 1), b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = [struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def by_keras(name: str, size: tuple[int, int] = (HEIGHT, WIDTH), **options: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(FOLDER / name, folder)
        batches = keras.utils.image_dataset_from_directory(folder, None, image_size=size, verbose=False, **options)
        return next(iter(batches)).numpy()[0]


def by_pillow(name: str, mode: str) -> Any:
    picture = Image.open(FOLDER / name)
    picture.draft(MODES[mode], None)  # Grey is then a JPEG's own luminance.
    return np.atleast_3d(ImageOps.exif_transpose(picture).convert(MODES[mode]))


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    expected = {}
    kinds = {"bits": "1", "grey": "L", "grey16": "I;16", "grey_alpha": "LA", "rgb": "RGB", "rgba": "RGBA"}
    for name, kind in kinds.items():
        noise(kind).save(FOLDER / f"{name}.png")
    noise("RGB").quantize(12).save(FOLDER / "palette.png")
    noise("RGB").quantize(12).save(FOLDER / "palette_alpha.png", transparency=RANDOM.bytes(12))
    write_interlaced_rgb16(FOLDER / "interlaced16.png")
    for name in [*kinds, "palette", "palette_alpha", "interlaced16"]:
        for mode in MODES:
            expected[f"{name}.png {mode}"] = by_keras(f"{name}.png", color_mode=mode).astype("uint8")
    # TensorFlow gives a file of under 8 bits an alpha of 1 or 15, where it should be opaque.
    expected |= {f"{name} rgba": by_pillow(name, "rgba") for name in ["bits.png", "palette.png"]}

    noise("L").save(FOLDER / "grey.jpg")
    noise("RGB").save(FOLDER / "rgb.jpg")
    noise("RGB").save(FOLDER / "progressive.jpg", progressive=True)
    noise("CMYK").save(FOLDER / "cmyk.jpg")
    for name in ["grey.jpg", "rgb.jpg", "progressive.jpg", "cmyk.jpg"]:
        expected |= {f"{name} {mode}": by_pillow(name, mode) for mode in MODES}
    for way in range(1, 9):
        exif = Image.Exif()
        exif.endian = "<" if way % 3 == 0 else ">"
        exif[0x0112] = way
        name = f"turned{way}.{'jpg' if way in (3, 6, 8) else 'png'}"
        noise("RGB").save(FOLDER / name, exif=exif)
        expected[f"{name} rgb"] = by_pillow(name, "rgb")

    # TensorFlow's bicubic looks its weights up in a table, which is exact for sizes that are powers of two.
    for height, width in [(4, 4), (16, 16), (2, 16)]:
        for method in INTERPOLATIONS:
            resized = by_keras("grey.png", (height, width), interpolation=method, color_mode="grayscale")
            expected[f"{height} {width} {method} stretch"] = resized
    for size in [(5, 5), (4, 15), (13, 9)]:
        for fit in ["crop", "pad"]:
            options = {f"{fit}_to_aspect_ratio": True, "color_mode": "grayscale"}
            expected[f"{size[0]} {size[1]} bilinear {fit}"] = by_keras("grey.png", size, **options)
    np.savez_compressed(HERE / "expected.npz", **expected)


main()
