"""Greyscale image data sets: scikit-learn's digits, MNIST and Fashion-MNIST."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from ...nn.architecture import Architecture
from ...nn.examples import Examples, Loader
from ...nn.program import Array, Shape
from ...text import UserError
from ..dataset import Dataset, split_off_validation, split_rows
from ..encoding import DEFAULT_FEATURES, Encoding, Scaling
from ..sklearn_import import import_sklearn_datasets
from ..table import InputColumn, Table
from .files import IMAGE_SOURCES, find_image_set, open_image_set

IMAGE_SETS = ("digits", *IMAGE_SOURCES)
DIGIT_CLASSES = tuple(range(10))
DIGITS_MAX_PIXEL_VALUE = 16


class PixelExamples:
    """Keeps the pixels as bytes and converts one batch at a time to floats."""

    def __init__(
        self, pixels: Array, max_pixel_value: int, labels: Array, class_targets: Array
    ) -> None:
        self._pixels, self._max_pixel_value, self._labels = pixels, max_pixel_value, labels
        self._class_targets = class_targets  # Shape (outputs, classes).

    def create_loader(self, block: Array) -> Loader:
        width = self._pixels.shape[1]
        inputs, targets = block[:width], block[width + 1 :]
        class_targets, max_pixel_value = (
            self._class_targets.astype(block.dtype),
            block.dtype.type(self._max_pixel_value),
        )

        def load_batch(rows: Array) -> None:
            inputs[...] = np.moveaxis(self._pixels[rows], -1, 0)
            np.divide(inputs, max_pixel_value, out=inputs)
            class_targets.take(self._labels[rows], 1, targets, "clip")

        return load_batch


class ImageSet(Dataset):
    """Each row of `inputs` is a row-major image. Inputs are divided by `max_pixel_value`."""

    image_shape: Shape

    def __init__(
        self, pixels: Array, labels: Array, classes: tuple[int | str, ...], max_pixel_value: int
    ) -> None:
        side = round(pixels.shape[1] ** 0.5)
        self.image_shape, self.max_pixel_value = (1, side, side), max_pixel_value
        columns = tuple(
            InputColumn(f"pixel_{row}_{column}") for row, column in np.ndindex(side, side)
        )
        self.table = Table(
            pixels,
            labels,
            classes,
            columns,
            ("class",),
            bounds=((0, max_pixel_value),) * len(columns),
        )
        self.inputs, self.targets, self.classes = pixels, labels, classes
        zeros = np.zeros(len(columns))
        self.encoding = Encoding(columns, zeros, Scaling(zeros, zeros + max_pixel_value), None)

    def create_examples(self, architecture: Architecture, dtype: DTypeLike) -> Examples:
        class_targets = self.get_class_targets(architecture.output).T
        return PixelExamples(self.inputs, self.max_pixel_value, self.targets, class_targets)


@cache
def load_digit_arrays() -> tuple[Array, Array]:
    pixels, labels = import_sklearn_datasets().load_digits(return_X_y=True)
    return pixels.astype(np.uint8, order="C"), labels.astype(np.intp)


def is_available(name: str, data_dir: Path) -> bool:
    return name == "digits" or find_image_set(name, data_dir) is not None


def reject_features(features: Sequence[str]) -> None:
    if tuple(features) != DEFAULT_FEATURES:
        raise UserError("errors.data.no_features", field="data.features")


def load_images(
    name: str,
    data_dir: Path,
    test_fraction: float,
    seed: int,
    features: Sequence[str],
    validation_fraction: float = 0,
) -> ImageSet:
    """Split `digits` by `test_fraction` and `seed`. Downloaded sets keep their official split."""
    reject_features(features)
    if name == "digits":
        images = ImageSet(*load_digit_arrays(), DIGIT_CLASSES, DIGITS_MAX_PIXEL_VALUE)
        train, images.test = split_rows(images.table, test_fraction, seed)
    else:
        pixels, labels, train_count = open_image_set(name, data_dir)
        images = ImageSet(pixels, labels, IMAGE_SOURCES[name].classes, 255)
        train, images.test = np.split(np.arange(len(labels)), [train_count])
    images.train, images.validation = split_off_validation(
        images.table, train, validation_fraction, seed
    )
    return images
