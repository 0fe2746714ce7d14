"""Regression data from a typed formula. The text is parsed by a grammar and never run as code."""

from collections.abc import Callable
from functools import cache

import numpy as np
from lark import Lark, Token, Tree, UnexpectedInput

from ..nn.program import Array
from ..text import UserError
from .generated import GeneratorOptions
from .table import MAX_ABSOLUTE_VALUE, InputColumn, Table, make_numbered_names

FORMULA_DATASET = "formula"
_FIELD = "data.formula"
_VARIABLES = make_numbered_names("x", 9)
_CONSTANTS = {"pi": np.pi, "π": np.pi, "e": np.e}
_FUNCTIONS: dict[str, Callable[..., Array]] = {
    name: getattr(np, name)
    for names in (
        ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
        ("exp", "log", "log10", "sqrt", "abs", "sign", "floor"),
    )
    for name in names
} | {"ln": np.log}
# Each alias after `->` is the name of a NumPy function, except `call`.
_GRAMMAR = r"""
?sum: product | sum "+" product -> add | sum "-" product -> subtract
?product: signed | product "*" signed -> multiply | product "/" signed -> divide
?signed: power | "-" signed -> negative | "+" signed -> positive
?power: atom | atom ("^" | "**") signed -> power
?atom: NUMBER | NAME | NAME "(" sum ")" -> call | "(" sum ")"
NAME: /[^\W\d]\w*/
%import common.NUMBER
%ignore /\s+/
"""
type Node = Tree[Token] | Token


@cache
def _create_parser() -> Lark:
    return Lark(_GRAMMAR, start="sum", parser="lalr")


def _parse_formula(formula: str) -> Node:
    try:
        return _create_parser().parse(formula)
    except UnexpectedInput as error:
        position = (error.pos_in_stream or 0) + 1
        raise UserError("formula.errors.syntax", field=_FIELD, position=position) from None


def _find_variables(root: Node) -> tuple[str, ...]:
    """Return the input names: `x` alone, or `x1` up to the highest one that the formula uses."""
    names = {str(token) for token in Tree("root", [root]).scan_values(lambda token: True)}
    if used := names.intersection(_VARIABLES):
        return _VARIABLES[: _VARIABLES.index(max(used)) + 1]
    return ("x",)


def _evaluate_node(node: Node, values: dict[str, Array | float]) -> Array | float:
    if isinstance(node, Token):
        if node.type == "NUMBER":
            return float(node)
        if node not in values:
            allowed = ", ".join(values)
            raise UserError("formula.errors.name", field=_FIELD, name=str(node), allowed=allowed)
        return values[node]
    if node.data != "call":
        result: Array = getattr(np, node.data)(
            *(_evaluate_node(child, values) for child in node.children)
        )
        return result
    name, argument = str(node.children[0]), node.children[1]
    if name not in _FUNCTIONS:
        allowed = ", ".join(_FUNCTIONS)
        raise UserError("formula.errors.name", field=_FIELD, name=name, allowed=allowed)
    return _FUNCTIONS[name](_evaluate_node(argument, values))


@np.errstate(all="ignore")
def generate_formula_table(
    formula: str, low: float, high: float, options: GeneratorOptions
) -> Table:
    """Sample each input uniformly. The noise's deviation is `options.noise` times the target's."""
    root = _parse_formula(formula)
    names = _find_variables(root)
    inputs = options.rng.uniform(low, high, (options.samples, len(names)))
    values = _evaluate_node(root, {**dict(zip(names, inputs.T, strict=True)), **_CONSTANTS})
    targets = np.broadcast_to(values, options.samples)
    if (is_invalid := ~(np.abs(targets) <= MAX_ABSOLUTE_VALUE)).any():
        point = zip(names, inputs[is_invalid.argmax()], strict=True)
        location = ", ".join(f"{name} = {value:.4g}" for name, value in point)
        raise UserError("formula.errors.undefined", field=_FIELD, point=location)
    return Table(
        inputs,
        options.rng.normal(targets, options.noise * targets.std())[:, np.newaxis],
        columns=tuple(map(InputColumn, names)),
        standardize=True,
        bounds=((low, high),) * len(names),
        name=f"y = {formula}",
        scaling_version=2,
    )
