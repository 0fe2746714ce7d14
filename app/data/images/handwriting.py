"""Rasterizes pen strokes with the same normalization as the training images.

Training digits have a uniform size, position and stroke width. The strokes are therefore scaled
before rasterization, so the image does not depend on the drawing's size or position.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...nn.program import Array

Strokes = Sequence[Sequence[Sequence[float]]]  # Each stroke is a list of [x, y], y downwards.

# MNIST fits a digit into 20 x 20 pixels, and puts its centre of mass on pixel (14, 14) of 28.
_MNIST_SIDE, _MNIST_BOX, _MNIST_STROKE_WIDTH = 28, 20, 2.6
# The 8 x 8 digits are counts of set pixels in 4 x 4 blocks of a 32 x 32 bitmap. Each digit fills
# the height, is at most about 22 pixels wide, is upright and centred, and has about 312 set
# pixels. The bounding box applies to the stroke's centre line.
_BITMAP_SIDE, _BLOCK_SIDE, _BITMAP_BOX, _BITMAP_SET_PIXELS = 32, 4, (17, 28), 312
# Limits vertical stretching, which would otherwise amplify the jitter of a horizontal line.
_MAX_STRETCH = 2.5
_SLANT_ROW_COUNT = 3
_SCENE_PEN_RADIUS, _SCENE_EDGE_WIDTH = 1.9, 1.7


def _split_into_segments(strokes: Strokes) -> Array:
    """Return shape (segments, 2 endpoints, xy). A single point is a zero-length segment."""
    lines = [np.array([*stroke, stroke[-1]], float) for stroke in strokes]
    return np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in lines])


def _fit_to_box(segments: Array, box: ArrayLike, stretch: float = 1) -> Array:
    """Centre `segments` on 0 and scale them to `box`, stretching y by at most `stretch`."""
    low, high = segments.min(axis=(0, 1)), segments.max(axis=(0, 1))
    scales = box / np.maximum(high - low, 1e-9)
    scales = np.minimum(scales, scales.min() * np.array([1, stretch]))
    return np.asarray((segments - (low + high) / 2) * scales)


def _compute_distances(segments: Array, side: int) -> Array:
    """Return the distance from each pixel's centre to the nearest segment, as (side, side)."""
    pixel_centres = np.arange(side) - (side - 1) / 2
    start, direction = segments[:, 0] @ [1, 1j], (segments[:, 1] - segments[:, 0]) @ [1, 1j]
    offsets = (pixel_centres + 1j * pixel_centres[:, np.newaxis])[..., np.newaxis] - start
    projection = (offsets * direction.conj()).real / np.maximum(np.abs(direction) ** 2, 1e-12)
    return np.asarray(np.abs(offsets - projection.clip(0, 1) * direction).min(axis=-1))


def _compute_centre_of_mass(image: Array) -> Array:
    """Return (x, y) in pixel coordinates."""
    return np.asarray([image.sum(axis=0), image.sum(axis=1)] @ np.arange(len(image)) / image.sum())


def _estimate_slant(image: Array) -> float:
    """Return dx/dy between the leftmost set pixels of the top rows and of the bottom rows."""
    rows, columns = np.nonzero(image)
    top, bottom = rows < rows.min() + _SLANT_ROW_COUNT, rows > rows.max() - _SLANT_ROW_COUNT
    return float((columns[bottom].min() - columns[top].min()) / np.ptp(rows))


def rasterize_mnist(strokes: Strokes) -> Array:
    def rasterize_segments(segments: Array) -> Array:
        return (_MNIST_STROKE_WIDTH / 2 + 0.5 - _compute_distances(segments, _MNIST_SIDE)).clip(
            0, 1
        )

    segments = _fit_to_box(_split_into_segments(strokes), _MNIST_BOX - _MNIST_STROKE_WIDTH)
    segments += _MNIST_SIDE / 2 - _compute_centre_of_mass(rasterize_segments(segments))
    return np.asarray(np.rint(255 * rasterize_segments(segments)), np.uint8)


def rasterize_digits(strokes: Strokes) -> Array:
    def rasterize_segments(segments: Array) -> Array:
        distances = _compute_distances(segments, _BITMAP_SIDE)
        return np.asarray(distances <= np.sort(distances, axis=None)[_BITMAP_SET_PIXELS - 1])

    segments = _fit_to_box(_split_into_segments(strokes), _BITMAP_BOX, _MAX_STRETCH)
    segments[..., 0] -= _estimate_slant(rasterize_segments(segments)) * segments[..., 1]
    segments = _fit_to_box(segments, _BITMAP_BOX, _MAX_STRETCH)
    segments[..., 0] += (_BITMAP_SIDE - 1) / 2 - _compute_centre_of_mass(
        rasterize_segments(segments)
    )[0]
    side = _BITMAP_SIDE // _BLOCK_SIDE
    return np.asarray(
        rasterize_segments(segments).reshape(side, _BLOCK_SIDE, side, _BLOCK_SIDE).sum(axis=(1, 3)),
        np.uint8,
    )


def rasterize_scene(strokes: Strokes, side: int) -> Array:
    """Draw `strokes`, given in the scene's pixels, in place and with the digits' soft edges."""
    distances = _compute_distances(_split_into_segments(strokes) - side / 2, side)
    ink = ((_SCENE_PEN_RADIUS - distances) / _SCENE_EDGE_WIDTH).clip(0, 1)
    return np.asarray(np.rint(_BLOCK_SIDE**2 * ink), np.uint8)


def rasterize_strokes(strokes: Strokes, side: int) -> Array:
    """Return a flattened image in the format of the image set whose side length is `side`."""
    return (rasterize_mnist if side == _MNIST_SIDE else rasterize_digits)(strokes).ravel()
