"""Scenes composed of the bundled digits, and square windows cut from them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from ...nn.boxes import NO_OBJECT, Boxes, compute_iou
from ...nn.program import Array
from .datasets import load_digit_arrays

SCENE_SIDE = 32
DIGIT_SIDE = 8
MAX_OBJECT_SIDE = 14
_PLACEMENT_ATTEMPTS = 16
# The last axis of `Scenes.objects`. The key points are (x, y) of the ink's top and bottom end.
LABEL, CORNERS, KEY_POINTS, OBJECT_WIDTH = 0, slice(1, 5), slice(5, 9), 9


@dataclass(frozen=True)
class Scenes:
    pixels: Array  # (scenes, rows, columns) of bytes.
    objects: Array  # (scenes, slots, OBJECT_WIDTH). An empty slot has the label `NO_OBJECT`.


def get_object_boxes(objects: Array) -> Boxes:
    labels = objects[..., LABEL].astype(np.intp)
    return Boxes(labels, objects[..., CORNERS], np.ones(labels.shape))


@cache
def _get_interpolation_weights(source_side: int, side: int) -> Array:
    """Return (side, source_side) whole-number weights, of which each row sums to 2 * side."""
    centres = ((2 * np.arange(side) + 1) * source_side - side).clip(0, 2 * side * (source_side - 1))
    distances = np.abs(centres[:, np.newaxis] - 2 * side * np.arange(source_side))
    return np.asarray(np.maximum(2 * side - distances, 0), np.float32)


def resize_images(images: Array, side: int) -> Array:
    """Resize square images bilinearly. The sums are exact, so every machine gets the same bytes."""
    weights = _get_interpolation_weights(images.shape[-1], side)
    return np.asarray(np.rint(weights @ images @ weights.T / (2 * side) ** 2), np.uint8)


def make_squares(origins: Array, sides: Array | int) -> Array:
    """Return the corners of the squares whose top left (x, y) is `origins`."""
    return np.concatenate([origins, origins + np.expand_dims(sides, -1)], axis=-1)


def paste_digits(pixels: Array, indices: Array, digits: Array, corners: Array) -> None:
    """Draw each of `digits`, resized to its square in `corners`, in the scene at its index."""
    sides = corners[:, 2] - corners[:, 0]
    for side in np.unique(sides).tolist():
        selected = sides == side
        windows = sliding_window_view(pixels, (side, side), (1, 2), writeable=True)
        index = indices[selected], corners[selected, 1], corners[selected, 0]
        windows[index] = np.maximum(windows[index], resize_images(digits[selected], side))


def cut_windows(pixels: Array, indices: Array, corners: Array) -> Array:
    """Return the squares `corners` of the scenes at `indices`, as flattened 8 x 8 images."""
    sides = corners[:, 2] - corners[:, 0]
    images = np.empty((len(corners), DIGIT_SIDE, DIGIT_SIDE), np.uint8)
    for side in np.unique(sides).tolist():
        selected = sides == side
        windows = sliding_window_view(pixels, (side, side), (1, 2))
        index = indices[selected], corners[selected, 1], corners[selected, 0]
        images[selected] = resize_images(windows[index], DIGIT_SIDE)
    return images.reshape(len(corners), -1)


def _find_key_points(digits: Array) -> Array:
    """Return the centres of mass of the top and bottom two rows, as fractions of the side."""
    centres, points = (np.arange(DIGIT_SIDE) + 0.5) / DIGIT_SIDE, []
    for rows in (slice(2), slice(-2, None)):
        ink = digits[:, rows] + 1e-6  # Rows without ink give their middle.
        ink /= ink.sum(axis=(1, 2), keepdims=True)
        points += [(ink * centres).sum(axis=(1, 2)), (ink.sum(axis=2) * centres[rows]).sum(axis=1)]
    return np.stack(points, axis=1)


def generate_scenes(digit_rows: Array, count: int, max_objects: int, rng: Generator) -> Scenes:
    """Place 1 to `max_objects` of the bundled digits `digit_rows` apart in each scene."""
    digit_pixels, digit_labels = load_digit_arrays()
    pixels = np.zeros((count, SCENE_SIDE, SCENE_SIDE), np.uint8)
    objects = np.zeros((count, max_objects, OBJECT_WIDTH), np.float32)
    objects[..., LABEL] = NO_OBJECT
    object_counts = rng.integers(1, max_objects + 1, count)
    for slot in range(max_objects):
        sides = rng.integers(DIGIT_SIDE, MAX_OBJECT_SIDE + 1, (count, 1))
        origins = rng.integers(
            SCENE_SIDE + 1 - sides[..., np.newaxis], size=(count, _PLACEMENT_ATTEMPTS, 2)
        )
        attempts = make_squares(origins, sides)
        placed = objects[:, np.newaxis, :slot, CORNERS]
        is_free = ~compute_iou(attempts[:, :, np.newaxis], placed).any(axis=2)
        indices = np.flatnonzero(is_free.any(axis=1) & (slot < object_counts))
        corners = attempts[indices, is_free[indices].argmax(axis=1)]
        rows = rng.choice(digit_rows, len(indices))
        digits = digit_pixels[rows].reshape(-1, DIGIT_SIDE, DIGIT_SIDE)
        paste_digits(pixels, indices, digits, corners)
        key_points = np.tile(corners[:, :2], 2) + _find_key_points(digits) * sides[indices]
        objects[indices, slot] = np.column_stack([digit_labels[rows], corners, key_points])
    return Scenes(pixels, objects)
