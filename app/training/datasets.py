"""Loads the data set that the spec's `data` describes."""

from pathlib import Path

import numpy as np

from ..data.built_in import BUILT_IN_DATASETS
from ..data.dataset import Dataset
from ..data.formula import FORMULA_DATASET, generate_formula_table
from ..data.generated import DOMAIN_LIMIT, GeneratorOptions
from ..data.images.datasets import IMAGE_SETS, load_images, reject_features
from ..data.images.scene_sets import SCENE_SETS, SceneOptions
from ..data.table import InputColumn, Table
from ..data.uploads import get_upload_path, is_upload_name, load_upload
from ..nn.program import Array
from ..schema.data import InlineData, NamedData
from ..text import UserError


def _build_inline_table(data: InlineData) -> Table:
    inputs = np.array(data.inputs, float)
    bounds = ((-data.extent, data.extent),) * inputs.shape[1] if data.extent else None
    targets: Array
    classes = None
    if data.task == "regression":
        rows = [target if isinstance(target, list) else [target] for target in data.targets]
        targets = np.array(rows, float)
    else:
        class_indices = {label: index for index, label in enumerate(data.get_labels())}
        targets = np.array([class_indices[target] for target in data.targets])
        classes = tuple(class_indices)
    columns = tuple(map(InputColumn, data.input_names or ()))
    target_names = tuple(data.target_names or ())
    return Table(inputs, targets, classes, columns, target_names, split="ordered", bounds=bounds)


def _load_named_table(data: NamedData, data_dir: Path) -> Table:
    rng = np.random.default_rng([data.seed, 0])
    options = GeneratorOptions(
        rng, data.samples, data.noise, data.classes, data.bits, data.distance
    )
    if data.formula is not None:
        low, high = data.range or (-DOMAIN_LIMIT, DOMAIN_LIMIT)
        return generate_formula_table(data.formula, low, high, options)
    if data.name in BUILT_IN_DATASETS:
        return BUILT_IN_DATASETS[data.name].create_table(options)
    if is_upload_name(data.name) and get_upload_path(data_dir, data.name).exists():
        return load_upload(data_dir, data.name)
    raise UserError(
        "errors.data.unknown",
        field="data.name",
        allowed=", ".join([*BUILT_IN_DATASETS, *IMAGE_SETS, *SCENE_SETS, FORMULA_DATASET]),
    )


def load_dataset(data: NamedData | InlineData, data_dir: Path) -> Dataset:
    if isinstance(data, InlineData):
        return Dataset(
            _build_inline_table(data),
            data.test_fraction,
            0,
            data.features,
            data.validation_fraction,
        )
    if data.name in SCENE_SETS:
        reject_features(data.features)
        fractions = data.test_fraction, data.validation_fraction
        return SCENE_SETS[data.name](
            SceneOptions(data.seed, data.samples, data.objects, *fractions)
        )
    options = data.test_fraction, data.seed, data.features, data.validation_fraction
    if data.name in IMAGE_SETS:
        return load_images(data.name, data_dir, *options)
    return Dataset(_load_named_table(data, data_dir), *options)
