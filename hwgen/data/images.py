"""Fitting pictures and arrays to a network's input shape."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from hwgen.data.axes import as_batch, channels_last
from hwgen.data.checks import check_size, dimensions, reading
from hwgen.data.event_files import is_recording
from hwgen.data.events import NOT_FOR_PICTURES, fields_in
from hwgen.data.split import Shape
from hwgen.errors import HwgenError

Box = tuple[int, int, int, int]

_FORMATS = ("PNG", "JPEG", "PPM", "BMP", "GIF", "TIFF", "WEBP")
# HEIC and AVIF count, so that a phone's photos are refused rather than silently left out.
PICTURE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".ppm", ".pgm", ".pbm", ".pnm"),
    *(".bmp", ".gif", ".tif", ".tiff", ".webp", ".heic", ".avif"),
)


def read_picture(
    path: str | Path, shape: Shape | None, *, box: Box | None = None
) -> NDArray[np.uint8]:
    """Read a picture as bytes of `shape`, or else of its own shape.

    It is first cropped to `box` (x1, y1, x2, y2, inclusive).
    """
    path = Path(path).expanduser()
    with (
        reading(path, "an intact PNG, JPEG, PPM, BMP, GIF, TIFF or WebP picture"),
        # Pillow warns at half its pixel limit, which an ordinary phone's photo can pass.
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
        _open(path) as picture,
    ):
        ImageOps.exif_transpose(picture, in_place=True)
        return _fit_picture(_crop(picture, box) if box else picture, shape)


def _open(path: Path) -> Image.Image:
    try:
        return Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError:
        if is_recording(path):
            raise HwgenError(f"it is an event camera's recording, and {NOT_FOR_PICTURES}") from None
        raise


def fit_images(array: ArrayLike, shape: Shape) -> NDArray[np.uint8]:
    """Turn one image or a batch into bytes, N x height x width x channels.

    Channels may come first or last, and floats may span 0..1 or 0..255. An array that already
    fits is not copied. Pillow's pictures, one or a list, are read as their files would be.
    """
    pictures: Any = array if isinstance(array, list | tuple) else [array]
    if pictures and all(isinstance(picture, Image.Image) for picture in pictures):
        return np.stack([_fit_picture(ImageOps.exif_transpose(p), shape) for p in pictures])
    return fit_batch(as_batch(to_bytes(as_array(array)), shape), shape)


def as_array(images: object) -> NDArray[Any]:
    first = images[0] if isinstance(images, list | tuple) and images else images
    names = first.dtype.names if isinstance(first, np.ndarray) else None
    if fields_in(first if isinstance(first, dict) else names or ()):
        raise HwgenError(f"the data is an event camera's, and {NOT_FOR_PICTURES}")
    try:
        return np.asarray(images)
    except ValueError:
        raise HwgenError("the images differ in size; pass one size at a time") from None


def fit_batch(batch: NDArray[np.uint8], shape: Shape | None) -> NDArray[np.uint8]:
    """Fit bytes whose first axis is known to count images."""
    batch = channels_last(batch, shape)
    shape = shape or (batch.shape[1], batch.shape[2], min(batch.shape[3], 3))
    if batch.shape[1:] == shape:
        return np.ascontiguousarray(batch)
    fitted = empty_batch(len(batch), shape)
    for index, image in enumerate(batch):
        picture = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
        fitted[index] = _fit_picture(picture, shape)
    return fitted


def empty_batch(count: int, shape: Shape) -> NDArray[np.uint8]:
    check_size((count, *shape))
    return np.empty((count, *shape), np.uint8)


def to_bytes(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale pixels to 0..255. The whole array decides the scale, so dark images stay dark."""
    if pixels.dtype.kind not in "buif":
        raise HwgenError(f"pixels are of type {pixels.dtype}; pass an array of bytes or floats")
    if pixels.dtype == np.uint8 or not pixels.size:
        return pixels.astype(np.uint8, copy=False)
    low, high = float(pixels.min()), float(pixels.max())
    if pixels.dtype.str.endswith("u2") and high > 255:
        pixels, high = pixels / np.float32(257), 255
    # Float arithmetic on an image leaves it a rounding error outside its range.
    unit = pixels.dtype.kind in "bf" and high <= 1.001
    if not (low >= -0.001 and high <= 255.001):
        raise HwgenError(
            f"pixels span {low:g}..{high:g}; pass 0..255, or floats in 0..1, with no mean "
            "subtracted"
        )
    if not unit and high < 4 and (pixels % 1).any():
        raise HwgenError(
            f"pixels span {low:g}..{high:g}, too bright for 0..1 and all but black for 0..255; "
            "clip them to 0..1 or pass bytes"
        )
    scaled = np.empty_like(pixels, np.uint8)
    # In pieces, so that no second array of floats is held.
    flags: Any = ["external_loop", "buffered"], [["readonly"], ["writeonly"]]
    with np.nditer([pixels, scaled], *flags) as pieces:
        for given, piece in pieces:
            piece[...] = np.rint(np.multiply(given, 255 if unit else 1, dtype=np.float32))
    return scaled


def _crop(picture: Image.Image, box: Box) -> Image.Image:
    x1, y1, x2, y2 = box
    width, height = picture.size
    if not (x1 < x2 <= width and y1 < y2 <= height):
        raise HwgenError(
            f"the box ({x1}, {y1}) to ({x2}, {y2}) must run from top left to bottom right "
            f"inside the picture, which is {width} wide and {height} high"
        )
    return picture.crop((x1, y1, min(x2 + 1, width), min(y2 + 1, height)))


def _fit_picture(picture: Image.Image, shape: Shape | None) -> NDArray[np.uint8]:
    grey = Image.getmodebase(picture.mode) == "L"
    shape = shape or (picture.height, picture.width, 1 if grey else 3)
    height, width, channels = shape
    if channels not in (1, 3):
        raise HwgenError(
            f"a picture has 1 or 3 channels, and the network takes {channels}; "
            f"pass arrays of N x {dimensions(shape)}"
        )
    # A network with one row as long as the picture reads it row by row.
    if height == 1 and width == picture.width * picture.height:
        width, height = picture.size
    # Pillow's own conversion clips deep grey pixels at 255 instead of scaling them.
    if picture.mode.startswith("I"):
        picture = Image.fromarray(to_bytes(np.rint(np.asarray(picture) / 257)))
    elif picture.mode == "F":
        picture = Image.fromarray(to_bytes(np.asarray(picture)))
    if picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    picture = picture.convert("L" if channels == 1 else "RGB")
    return np.array(picture.resize((width, height), Image.Resampling.BILINEAR)).reshape(shape)
