"""The data sets `digit_scenes`, for detectors, and `digit_windows`, for a sliding window."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike

from ...nn.architecture import Architecture
from ...nn.boxes import MATCH_IOU, NO_OBJECT, compute_iou
from ...nn.detection import DETECTION_HEADS
from ...nn.examples import Examples, Loader
from ...nn.program import Array
from ..dataset import SPLIT_NAMES, split_off_validation, split_rows
from ..table import Table
from .datasets import DIGIT_CLASSES, DIGITS_MAX_PIXEL_VALUE, ImageSet, load_digit_arrays
from .scenes import (
    CORNERS,
    KEY_POINTS,
    LABEL,
    SCENE_SIDE,
    Scenes,
    cut_windows,
    generate_scenes,
    make_squares,
)

WINDOW_SIDES = (9, 12)
BACKGROUND = len(DIGIT_CLASSES)
SHOWN_SCENE_COUNT = 100
_MAX_SAMPLED_SCENES = 200


@dataclass(frozen=True)
class SceneOptions:
    seed: int
    samples: int
    objects: int
    test_fraction: float
    validation_fraction: float


class GeneratedImageSet(ImageSet):
    """Images made from scenes. No handwritten digit occurs in more than one split."""

    def __init__(self, options: SceneOptions, classes: tuple[int | str, ...]) -> None:
        self.options, rows = options, np.arange(options.samples)
        table = Table(rows, rows, split="ordered")
        train, self.test = split_rows(table, options.test_fraction, options.seed)
        self.train, self.validation = split_off_validation(
            table, train, options.validation_fraction, options.seed
        )
        self._digit_rows = dict(self._split_digits())
        parts = []
        # In this order the splits are consecutive ranges of rows.
        for name in sorted(self.splits, key=lambda name: self.splits[name][0]):
            rng = np.random.default_rng([options.seed, 4, SPLIT_NAMES.index(name)])
            count = len(self.splits[name])
            scenes = generate_scenes(self._digit_rows[name], count, options.objects, rng)
            parts.append(self._create_samples(scenes, rng))
        pixels, targets = map(np.concatenate, zip(*parts, strict=True))
        super().__init__(pixels, targets, classes, DIGITS_MAX_PIXEL_VALUE)

    def _split_digits(self) -> Iterator[tuple[str, Array]]:
        """Yield each split's share of the bundled digits, which is at least one."""
        remaining = np.random.default_rng([self.options.seed, 3]).permutation(
            len(load_digit_arrays()[1])
        )
        shared_count = len(remaining) - len(SPLIT_NAMES)
        for name in ("test", "validation", "train"):
            count = 1 + shared_count * len(getattr(self, name)) // self.options.samples
            yield name, remaining[:count]
            remaining = remaining[count:]

    def _create_samples(self, scenes: Scenes, rng: Generator) -> tuple[Array, Array]:
        """Return one flattened image and one target for each of `scenes`."""
        raise NotImplementedError

    @cached_property
    def shown_scenes(self) -> Scenes:
        """Further scenes of the test digits, which are the same for both data sets."""
        digit_rows = self._digit_rows["test" if len(self.test) else "train"]
        rng = np.random.default_rng([self.options.seed, 5])
        return generate_scenes(digit_rows, SHOWN_SCENE_COUNT, self.options.objects, rng)


class WindowSet(GeneratedImageSet):
    """A window's class is the digit that it covers with an IoU of 0.5, or else `background`."""

    def __init__(self, options: SceneOptions) -> None:
        super().__init__(options, (*DIGIT_CLASSES, "background"))

    def _create_samples(self, scenes: Scenes, rng: Generator) -> tuple[Array, Array]:
        indices, boxes = np.arange(len(scenes.pixels)), scenes.objects[..., CORNERS]
        sides = rng.choice(WINDOW_SIDES, (len(indices), 1))
        # Half of the windows lie on a digit. Most others cut one, and must learn to reject it.
        max_offsets = rng.choice([1.5, 9], (len(indices), 1))
        offsets = rng.uniform(-1, 1, (len(indices), 2)) * max_offsets
        origins = np.rint((boxes[:, 0, :2] + boxes[:, 0, 2:] - sides) / 2 + offsets).astype(int)
        corners = make_squares(origins.clip(0, SCENE_SIDE - sides), sides[:, 0])
        iou = compute_iou(corners[:, np.newaxis], boxes)
        labels = scenes.objects[indices, iou.argmax(axis=1), LABEL].astype(np.intp)
        labels[iou.max(axis=1) < MATCH_IOU] = BACKGROUND
        return cut_windows(scenes.pixels, indices, corners), labels


class SceneSet(GeneratedImageSet):
    """`targets` is `Scenes.objects`."""

    def __init__(self, options: SceneOptions) -> None:
        super().__init__(options, DIGIT_CLASSES)
        self.table = replace(self.table, target_names=("objects",))

    def _create_samples(self, scenes: Scenes, rng: Generator) -> tuple[Array, Array]:
        return scenes.pixels.reshape(len(scenes.pixels), -1), scenes.objects

    @property
    def task(self) -> Literal["detection"]:
        return "detection"

    @property
    def labels(self) -> None:
        return None

    def sample_rows(self, rows: Array, max_count: int) -> Array:
        """Sample fewer rows than other data sets: scoring a detector takes two passes."""
        return super().sample_rows(rows, min(max_count, _MAX_SAMPLED_SCENES))

    def count_output_units(self, output: str) -> int:
        """Return the number of channels in each cell of the output."""
        return int(DETECTION_HEADS[output].coordinates.stop) + len(DIGIT_CLASSES)

    def create_examples(self, architecture: Architecture, dtype: DTypeLike) -> Examples:
        return SceneExamples(self, architecture)


class SceneExamples:
    """Keeps one target vector for each object, and writes it to its cell when a batch is loaded."""

    def __init__(self, data: SceneSet, architecture: Architecture) -> None:
        head, shape = DETECTION_HEADS[architecture.output], architecture.shapes[-1]
        grid_side = shape[-1] if shape[1:] else 1
        objects, self._pixels, self._cell_count = data.targets, data.inputs, grid_side**2
        low, high = np.split(objects[..., CORNERS].astype(float) / SCENE_SIDE, 2, axis=-1)
        offsets, cells = np.modf((low + high) / 2 * grid_side)
        key_points = objects[..., KEY_POINTS][..., : 2 * head.key_point_count] / SCENE_SIDE
        one_hot = objects[..., LABEL, np.newaxis] == DIGIT_CLASSES
        confidence = np.ones_like(low[..., : head.coordinates.start])
        self._vectors = np.concatenate([confidence, offsets, high - low, key_points, one_hot], -1)
        self._cells = (cells @ [1, grid_side]).astype(np.intp)
        # A cell predicts one object: the first whose centre it holds. The rest go to a spare cell.
        same_cell = self._cells[:, :, np.newaxis] == self._cells[:, np.newaxis]
        is_skipped = np.tril(same_cell, -1).any(axis=2) | (objects[..., LABEL] == NO_OBJECT)
        self._cells[is_skipped] = self._cell_count

    def create_loader(self, block: Array) -> Loader:
        width, channel_count = self._pixels.shape[1], self._vectors.shape[-1]
        inputs, sample_shape = block[:width], block.shape[1:]
        targets = block[width + 1 :].reshape(channel_count, -1, *sample_shape, copy=False)
        grid = np.empty((channel_count, self._cell_count + 1, *sample_shape), block.dtype)
        sample_index = np.indices((*sample_shape, 1), sparse=True)[:-1]

        def load_batch(rows: Array) -> None:
            inputs[...] = np.moveaxis(self._pixels[rows], -1, 0)
            np.divide(inputs, DIGITS_MAX_PIXEL_VALUE, out=inputs)
            grid.fill(0)
            grid[:, self._cells[rows], *sample_index] = np.moveaxis(self._vectors[rows], -1, 0)
            targets[...] = grid[:, :-1]

        return load_batch


SCENE_SETS = {"digit_scenes": SceneSet, "digit_windows": WindowSet}
