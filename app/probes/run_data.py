"""A run's data, history, weights and predictions, in the form that REST and `Run` return."""

from typing import Annotated, Any

import numpy as np
from pydantic import Discriminator, Field, Tag

from ..data.dataset import SPLIT_NAMES, Dataset
from ..nn.program import Array
from ..schema.data import MAX_ROWS
from ..schema.fields import Number
from ..text import UserError
from ..training.detection import Thresholds, detect_objects
from ..training.history import COLUMNS
from ..training.run import TrainingRun
from ..training.weights import read_weights

_MAX_PIXELS = 2_000_000


Cell = Annotated[
    Annotated[Number | None, Tag("<number>")] | Annotated[str, Tag("<text>")],
    Discriminator(lambda cell: "<text>" if isinstance(cell, str) else "<number>"),
]


class Rows(Thresholds):
    inputs: list[Annotated[list[Cell], Field(fail_fast=True)]] = Field(
        min_length=1, max_length=MAX_ROWS, fail_fast=True
    )
    """Rows in the dataset's units: numbers, category names, and null for a missing value."""


def describe_data(data: Dataset) -> dict[str, Any]:
    return {
        "task": data.task,
        "classes": data.classes,
        "columns": data.encoding.columns,
        "features": data.encoding.names,
        "target_names": data.target_names,
        "bounds": data.bounds,
        "standardized": data.table.standardize,
    }


def get_data_splits(run: TrainingRun) -> dict[str, Any]:
    """Return every split. Classes and categories are indices into `classes` and `categories`."""
    data = run.model.data
    return describe_data(data) | {
        name: {"inputs": data.inputs[rows], "targets": data.targets[rows]}
        for name in SPLIT_NAMES
        for rows in [getattr(data, name)]
    }


def get_data_response(run: TrainingRun) -> dict[str, Any]:
    """Like `get_data_splits`, but rejects an image set that is too large to send as JSON."""
    data = run.model.data
    if data.image_shape and data.inputs.size > _MAX_PIXELS:
        raise UserError("images.errors.too_many", count=len(data.inputs))
    return get_data_splits(run)


def get_history_columns(run: TrainingRun) -> dict[str, Array]:
    columns = dict(zip(COLUMNS, run.score_history.rows.T.copy(), strict=True))
    return columns | {"epoch": columns["epoch"].astype(np.int64)}


def get_history(run: TrainingRun) -> dict[str, Any]:
    return {**get_history_columns(run), "marks": run.marks}


def get_weights(run: TrainingRun) -> dict[str, Any]:
    return {"layers": read_weights(run.model.network)}


def predict_rows(run: TrainingRun, rows: Rows) -> dict[str, Any]:
    if run.model.data.task == "detection":
        return {"detections": detect_objects(run.model, rows.inputs, rows)}
    outputs, predicted_classes = run.model.predict(rows.inputs)
    classes = run.model.data.classes
    if predicted_classes is None or classes is None:
        return {"outputs": outputs}
    return {"outputs": outputs, "labels": [classes[index] for index in predicted_classes]}
