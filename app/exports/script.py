"""Generates stand-alone training scripts that include a run's data and trained weights.

The templates in scripts/ omit code that the network does not use. User-supplied text enters a
script only through `format_literal`, which prevents code injection.
"""

import base64
import io
import textwrap
import zlib
from collections.abc import Sequence
from functools import partial
from math import prod
from pathlib import Path
from typing import Any, Literal

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..data.images.datasets import ImageSet
from ..data.images.files import IDX_FILE_NAMES, IMAGE_SOURCES, ImageSource
from ..data.images.scene_sets import GeneratedImageSet
from ..nn.activations import ACTIVATIONS
from ..nn.program import Array
from ..nn.trainer import MASKS_STREAM, ORDER_STREAM, WEIGHTS_STREAM
from ..schema.data import NamedData
from ..schema.spec import Spec
from ..text import UserError, translate
from ..training.edit_log import Edit
from ..training.model import Model
from ..training.resolved_spec import ResolvedSpec
from ..training.run import TrainingRun
from ..training.weights import LayerArrays, read_weights, write_one_weight, write_weights
from .script_edits import Renderer, convert_edits, parse_definitions, subtract_definitions

Library = Literal["numpy", "pytorch"]

_LINE_LENGTH = 100
# Larger arrays are embedded in compressed form, because long literals compile slowly.
_MAX_LITERAL_SIZE = 5_000
_EPOCHS_IF_UNTRAINED = {False: 100, True: 3}  # Keyed by whether it needs a background worker.


def _format_list(items: list[str], indent: int, prefix_width: int = 20) -> str:
    """Format `items` as a list literal, wrapping lines only between items.

    `prefix_width` is the number of columns reserved for other text on the first line.
    """
    if sum(len(item) + 2 for item in items) <= _LINE_LENGTH - prefix_width - indent:
        return f"[{', '.join(items)}]"
    margin = " " * (indent + 4)
    lines = [margin]
    for item in items:
        if lines[-1] != margin and (item[0] == "[" or len(lines[-1] + item) >= _LINE_LENGTH):
            lines.append(margin)
        lines[-1] += f"{item}, "
    return "\n".join(["[", *map(str.rstrip, lines), " " * indent + "]"])


def _format_array(array: Array, indent: int, prefix_width: int = 20) -> str:
    rows = [_format_array(row, indent + 4, 1) if array.ndim > 1 else str(row) for row in array]
    return _format_list(rows, indent, prefix_width)


def format_literal(value: Any, indent: int = 0) -> str:
    if not isinstance(value, np.ndarray):
        is_list = isinstance(value, list | tuple)
        return _format_list(list(map(repr, value)), indent) if is_list else repr(value)
    if value.size <= _MAX_LITERAL_SIZE:
        return f"np.array({_format_array(value, indent)})"
    file = io.BytesIO()
    np.save(file, value)
    encoded = base64.encodebytes(zlib.compress(file.getvalue(), 1)).decode()
    return f'decode_array("""\n{encoded}""")'


_environment = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("scripts")),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_environment.filters["literal"] = format_literal


def _translate_comment(language: str, key: str, **values: object) -> str:
    # A Chinese character is two columns wide.
    width = _LINE_LENGTH - 4 if language == "en" else _LINE_LENGTH // 2
    return textwrap.fill(translate(f"scripts.{key}", language, **values), width)


def _get_initial_weights(resolved_spec: ResolvedSpec, edits: list[Edit]) -> LayerArrays | None:
    """Return the initial weights after `edits`, or None if the seed alone determines them."""
    if not (resolved_spec.spec.network.weights or any(edit.changes is None for edit in edits)):
        return None
    network = Model(resolved_spec).network
    for edit in edits:
        if edit.weight:
            write_one_weight(network, edit.weight)
        elif edit.weights:
            # Batch normalization may have been disabled after this edit.
            layers = [
                {
                    name: edited_arrays[name]
                    for name in edited_arrays.keys() & {"biases", *layer_arrays}
                }
                for edited_arrays, layer_arrays in zip(
                    edit.weights.layers, network.layers, strict=False
                )
            ]
            write_weights(network, edit.weights.model_copy(update={"layers": layers}))
    return read_weights(network)


def _describe_layers(resolved_spec: ResolvedSpec) -> list[dict[str, Any]]:
    """Return the template variables of each layer, including the output layer."""
    architecture = resolved_spec.architecture
    layer_specs = [layer.model_dump() for layer in resolved_spec.spec.network.hidden]
    layer_specs.append({"type": "dense", "units": architecture.shapes[-1][0]})
    return [
        {
            "activation": layer.activation,
            "slope": layer.slope,
            "dropout": layer.dropout,
            "dropconnect": layer.dropconnect,
            "batch_norm": layer.batch_norm,
            "shortcut": layer.shortcut,
        }
        | layer_spec
        | {
            "number": index + 1,
            "input_count": prod(input_shape) if layer_spec["type"] == "dense" else input_shape[0],
            "flattens": layer_spec["type"] == "dense" and len(input_shape) > 1,
            "channels": architecture.shapes[index + 1][0],
            "has_slope": layer.slope != 1 and ACTIVATIONS[layer.activation].has_slope,
            # The numbers of the layers whose shortcuts start at this layer's input.
            "shortcut_targets": [
                number
                for number, other_layer in enumerate(architecture.layers, 1)
                if other_layer.shortcut and number - other_layer.shortcut == index
            ],
        }
        for index, (layer, layer_spec, input_shape) in enumerate(
            zip(architecture.layers, layer_specs, architecture.shapes, strict=False)
        )
    ]


def _get_image_source(spec: Spec) -> ImageSource | None:
    """Scripts read downloaded image sets from their IDX files instead of embedding them."""
    return IMAGE_SOURCES.get(spec.data.name) if isinstance(spec.data, NamedData) else None


def _reject_unscripted_training(spec: Spec) -> None:
    training = spec.training
    for path, value, is_unscripted in (
        ("network.experts", spec.network.experts, spec.network.experts > 1),
        ("training.optimizer", training.optimizer, training.uses_marquardt),
        ("training.schedule.kind", training.schedule.kind, training.schedule.kind == "adaptive"),
    ):
        if is_unscripted:
            raise UserError("experts.errors.script", path=path, value=value)


def _describe_replay(run: TrainingRun, edits: list[Edit], render: Renderer) -> dict[str, Any]:
    """Return the template variables that replay `edits`, or {} if a script cannot replay them."""

    def resolve_spec(spec: Spec, previous: ResolvedSpec) -> ResolvedSpec:
        _reject_unscripted_training(spec)
        source = _get_image_source(run.spec)
        # Downloaded images are split once, and an edit can discard early stopping's minimum.
        if (
            _get_image_source(spec) != source
            or (source and spec.data != run.spec.data)
            or spec.training.early_stopping
        ):
            raise UserError("scripts.edited")
        return ResolvedSpec.from_spec(spec, run.data_dir, previous)

    final = run.model.resolved_spec
    try:
        start = resolve_spec(run.edit_log.start, final)
        script_edits = convert_edits(start, edits, resolve_spec, render)
    except UserError:
        return {}
    if script_edits is None:
        return {}
    initial_definitions = subtract_definitions(
        parse_definitions(render(start, True)), parse_definitions(render(final, True))
    )
    return {"edits": script_edits, "initial_definitions": initial_definitions}


def export_script(run: TrainingRun, library: Library, language: str = "en") -> bytes:
    if isinstance(run.model.data, GeneratedImageSet):
        raise UserError("detection.errors.export")
    if run.trainer.pretrainer:
        raise UserError("pretraining.errors.script")
    _reject_unscripted_training(run.spec)
    final, trainer, edit_log = run.model.resolved_spec, run.model.trainer, run.edit_log
    render = partial(
        _render_script,
        library=library,
        t=partial(_translate_comment, language),
        epoch=trainer.epoch,
        epochs=trainer.epoch or _EPOCHS_IF_UNTRAINED[final.needs_background_worker],
        initial_weights=_get_initial_weights(final, edit_log.get_edits_until(0)),
    )
    edits = edit_log.get_edits_until(trainer.updates)
    is_complete = edit_log.can_replay(trainer.updates)
    is_edited = not is_complete or any(edit.updates or edit.diverged for edit in edits)
    variables: dict[str, Any] = {"omits_edits": is_edited}
    if is_edited and is_complete:
        replay = _describe_replay(run, edits, partial(render, replays=True))
        variables = replay | {"replays": True} if replay else variables
    trained_weights = read_weights(run.model.network)
    return render(final, True, trained_weights=trained_weights, **variables).encode()


def _render_script(
    resolved_spec: ResolvedSpec,
    includes_rows: bool,
    *,
    library: Library,
    trained_weights: Sequence[dict[str, Array]] = (),
    **variables: Any,
) -> str:
    """Render the script of `resolved_spec`. Without `trained_weights`, it embeds no weights."""
    variables = {"edits": [], "replays": False, "omits_edits": False} | variables
    spec, data, architecture = resolved_spec.spec, resolved_spec.data, resolved_spec.architecture
    layers, source = _describe_layers(resolved_spec), _get_image_source(spec)
    arrays = {}
    if includes_rows and not source:
        rows = np.concatenate([data.train, data.test, data.validation])
        arrays = {"inputs": data.inputs[rows], "targets": data.targets[rows]}
    elif source and len(data.validation):
        arrays = {"validation_rows": data.validation}
    sizes = [array.size for group in (arrays, *trained_weights) for array in group.values()]
    hidden_layers = layers[:-1]
    return _environment.get_template(f"{library}.py.jinja").render(
        **variables,
        library=library,
        trained_weights=trained_weights,
        spec=spec,
        training=spec.training,
        batch_size=resolved_spec.batch_size,
        streams={"weights": WEIGHTS_STREAM, "order": ORDER_STREAM, "masks": MASKS_STREAM},
        architecture={
            "inputs": architecture.inputs,
            "shapes": architecture.shapes,
            "output": architecture.output,
            "loss": architecture.loss,
            "input_dropout": architecture.input_dropout,
            "has_batch_norm": architecture.has_batch_norm,
            "class_weights": architecture.class_weights,
        },
        layers=layers,
        types={layer["type"] for layer in layers},
        activations={layer["activation"] for layer in hidden_layers if layer["type"] != "pool"},
        layer_options={name for layer in hidden_layers for name, value in layer.items() if value},
        data=data,
        encoding=data.encoding,
        fill_values=data.encoding.fill_values,
        max_pixel_value=data.max_pixel_value if isinstance(data, ImageSet) else None,
        categories={
            index: column.categories
            for index, column in enumerate(data.encoding.columns)
            if column.categories
        },
        source=source,
        files=IDX_FILE_NAMES,
        arrays=arrays,
        has_missing_values=not data.image_shape and np.isnan(data.inputs).any(),
        has_compressed_arrays=max(sizes, default=0) > _MAX_LITERAL_SIZE,
    )
