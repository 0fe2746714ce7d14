"""Converts a run's edits into code that an exported script replays during training.

The script is rendered once for the spec after each edit. An edit's code is the top-level statements
that differ from the previous rendering, so every field that the templates support can be replayed.
"""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..nn.network import Network
from ..nn.program import Array
from ..schema.spec import Spec
from ..training.edit_log import Edit
from ..training.resolved_spec import ResolvedSpec
from ..training.weights import read_weights, write_one_weight, write_weights

# Each edit to the data embeds the rows again.
MAX_EDIT_CODE_BYTES = 32_000_000

# Arguments: the resolved spec, and whether to include its rows.
Renderer = Callable[[ResolvedSpec, bool], str]
# The top-level statements of a script, by the names that each one binds.
Definitions = dict[tuple[str, ...], str]


@dataclass(frozen=True)
class ScriptEdit:
    """All edits made after `updates` updates. `weights` is (layer, name, flat indices, values)."""

    updates: int
    epoch: int
    definitions: Definitions
    weights: list[tuple[int, str, Array, Array]]
    resets_optimizer: bool
    restarts_epoch: bool
    diverged: bool


def parse_definitions(script: str) -> Definitions:
    lines, definitions = script.split("\n"), Definitions()
    for node in ast.parse(script).body:
        first_line = node.lineno
        match node:
            case ast.FunctionDef() | ast.ClassDef():
                names = [node.name]
                first_line = min(part.lineno for part in (node, *node.decorator_list))
            case ast.Assign(targets=[ast.Name(id=name)]):
                names = [name]
            case ast.Import() | ast.ImportFrom():
                names = [alias.asname or alias.name for alias in node.names]
            case _:
                continue
        definitions[tuple(names)] = "\n".join(lines[first_line - 1 : node.end_lineno])
    return definitions


def subtract_definitions(definitions: Definitions, known: Definitions) -> Definitions:
    return {names: code for names, code in definitions.items() if known.get(names) != code}


def _get_weight_assignments(
    resolved_spec: ResolvedSpec, edit: Edit
) -> Iterator[tuple[int, str, Array, Array]]:
    """Write `edit` to a network filled with NaN, and yield the values that it replaced."""
    network = Network(resolved_spec.architecture, float)
    network.parameters[...] = network.statistics[...] = np.nan
    if edit.weight:
        write_one_weight(network, edit.weight)
    elif edit.weights:
        write_weights(network, edit.weights)
    for number, arrays in enumerate(filter(None, read_weights(network)), 1):
        for name, array in arrays.items():
            if (indices := np.flatnonzero(~np.isnan(array))).size:
                yield number, name, indices, array.flat[indices]


def _get_optimizer_key(resolved_spec: ResolvedSpec) -> object:
    return resolved_spec.spec.training.optimizer, resolved_spec.architecture.parameter_shapes


def convert_edits(
    start: ResolvedSpec,
    edits: list[Edit],
    resolve_spec: Callable[[Spec, ResolvedSpec], ResolvedSpec],
    render: Renderer,
) -> list[ScriptEdit] | None:
    """Return the edits as `Model.copy_state_from` applies them, or None if too large."""
    current, known = start, parse_definitions(render(start, True))
    script_edits, byte_count = [], 0
    for updates, edit_group in groupby(edits, lambda edit: edit.updates):
        previous_data, simultaneous_edits = current.spec.data, list(edit_group)
        weights: list[tuple[int, str, Array, Array]] = []
        resets_optimizer = restarts_epoch = False
        for edit in simultaneous_edits:
            if edit.changes is None:
                weights += _get_weight_assignments(current, edit)
                continue
            previous, current = current, resolve_spec(edit.apply_to_spec(current.spec), current)
            resets_optimizer |= _get_optimizer_key(previous) != _get_optimizer_key(current)
            restarts_epoch |= not np.array_equal(previous.data.train, current.data.train)
        script = render(current, current.spec.data != previous_data)
        definitions = subtract_definitions(parse_definitions(script), known)
        known |= definitions
        byte_count += sum(map(len, definitions.values()))
        if byte_count > MAX_EDIT_CODE_BYTES:
            return None
        diverged = any(edit.diverged for edit in simultaneous_edits)
        script_edits.append(
            ScriptEdit(
                updates,
                simultaneous_edits[0].epoch,
                definitions,
                weights,
                resets_optimizer or diverged,
                restarts_epoch,
                diverged,
            )
        )
    return script_edits
