"""The spec's `data`: a named data set, or inline rows."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from ..data.built_in import BUILT_IN_DATASETS
from ..data.encoding import DEFAULT_FEATURES, FEATURES
from ..data.formula import FORMULA_DATASET
from ..data.table import Task
from ..text import UserError
from .fields import Number, Seed, StrictModel, declare_enum, restrict_to

MAX_ROWS = 20_000
MAX_COLUMNS = 1_000
MAX_CLASSES = 100


def _require_distinct(items: list[Any]) -> list[Any]:
    if len(set(items)) < len(items):
        raise UserError("errors.invalid.repeated")
    return items


def _get_type_tag(value: object) -> str:
    return {list: "<list>", str: "<text>", int: "<whole>"}.get(type(value), "<number>")


Row = Annotated[list[Number], Field(min_length=1, max_length=MAX_COLUMNS, fail_fast=True)]
_Label = (
    Annotated[int, Field(ge=-(2**53), le=2**53), Tag("<whole>")]
    | Annotated[Number, Tag("<number>")]
    | Annotated[str, Field(max_length=200), Tag("<text>")]
)
_TYPE_DISCRIMINATOR = Discriminator(_get_type_tag, custom_error_type="float_type")
ClassLabel = Annotated[_Label, _TYPE_DISCRIMINATOR]
Target = Annotated[_Label | Annotated[Row, Tag("<list>")], _TYPE_DISCRIMINATOR]
Features = Annotated[
    list[Annotated[str, restrict_to(FEATURES), declare_enum(FEATURES)]],
    AfterValidator(_require_distinct),
]
ColumnNames = Annotated[list[Annotated[str, Field(max_length=200)]], Field(max_length=MAX_COLUMNS)]
SplitFraction = Annotated[float, Field(ge=0, le=0.95)]


class NamedData(StrictModel):
    name: str = Field("circle", max_length=64, examples=list(BUILT_IN_DATASETS))
    """A built-in data set, or the name that an upload returned."""
    seed: Seed = 0
    """Seeds the generated points and the train/test split."""
    samples: int = Field(500, ge=4, le=MAX_ROWS)
    """Number of generated points, training and test together."""
    noise: float = Field(0.0, ge=0, le=1)
    """Noise level of a generated data set."""
    test_fraction: SplitFraction = 0.5
    """Fraction of rows in the test split. Truth tables and `two_spirals` are never split."""
    validation_fraction: SplitFraction = 0.0
    """Fraction of all rows in the validation split, which is taken from the training rows."""
    classes: int = Field(3, ge=2, le=8)
    """Number of classes for `blobs` and `spirals`."""
    bits: int = Field(4, ge=2, le=10)
    """Number of input bits for `parity`."""
    distance: float = Field(1.0, ge=-8, le=8)
    """The vertical gap between the half rings of `double_moon`. Below 0, no line separates them."""
    objects: int = Field(3, ge=1, le=6)
    """The most digits in a scene of `digit_scenes` or `digit_windows`."""
    features: Features = Field(list(DEFAULT_FEATURES))
    """Input features derived from one or two columns. The default passes all columns unchanged."""
    formula: Annotated[str, Field(max_length=200)] | None = None
    """The target of the data set `formula`, such as `1/x` or `sin(x1)*x2`."""
    range: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = None
    """The lowest and highest value of each input of `formula`. By default -6 and 6."""

    @model_validator(mode="after")
    def _check_formula(self) -> Self:
        is_formula = self.name == FORMULA_DATASET
        if is_formula != (self.formula is not None) or (self.range and not is_formula):
            raise UserError("formula.errors.pairing", field="formula")
        if self.range and self.range[0] >= self.range[1]:
            raise UserError("formula.errors.range", field="range")
        return self


class InlineData(StrictModel):
    task: Task = "classification"
    inputs: list[Row] = Field(min_length=1, max_length=MAX_ROWS, fail_fast=True)
    """One row for each sample, used as given and in order."""
    targets: list[Target] = Field(min_length=1, max_length=MAX_ROWS, fail_fast=True)
    """A number or a list for regression; a number or a string for classification."""
    test_fraction: SplitFraction = 0.0
    """Fraction of rows, taken from the end, in the test split."""
    validation_fraction: SplitFraction = 0.0
    """Fraction of all rows in the validation split, which directly precedes the test rows."""
    features: Features = Field(list(DEFAULT_FEATURES))
    """Input features derived from one or two columns. The default passes all columns unchanged."""
    classes: Annotated[list[ClassLabel], Field(max_length=MAX_CLASSES)] | None = None
    """Class labels in addition to those in `targets`."""
    extent: Annotated[Number, Field(gt=0)] | None = None
    """Plot each axis from -extent to extent, instead of fitting it to the points."""
    input_names: ColumnNames | None = None
    """A label for each column of `inputs`. By default x1, x2, ..."""
    target_names: ColumnNames | None = None
    """A label for each target."""

    @model_validator(mode="after")
    def _check_rows(self) -> Self:
        if len(self.targets) != len(self.inputs):
            raise UserError(
                "errors.data.target_count",
                field="targets",
                expected=len(self.inputs),
                found=len(self.targets),
            )
        _check_widths("inputs", [len(row) for row in self.inputs])
        for field, row in (("input_names", self.inputs[0]), ("target_names", self.targets[0])):
            names, width = getattr(self, field), len(row) if isinstance(row, list) else 1
            if names is not None and len(names) != width:
                raise UserError(
                    "scores.errors.name_count", field=field, expected=width, found=len(names)
                )
        target_types = set(map(type, self.targets + (self.classes or [])))
        if self.task == "regression":
            if str in target_types:
                raise UserError("errors.data.text_target", field="targets")
            _check_widths(
                "targets", [len(row) if isinstance(row, list) else 1 for row in self.targets]
            )
        elif list in target_types or (str in target_types and len(target_types) > 1):
            raise UserError("errors.data.class_kind", field="targets")
        elif not 2 <= len(self.get_labels()) <= MAX_CLASSES:
            raise UserError(
                "errors.data.class_count",
                field="targets",
                found=len(self.get_labels()),
                most=MAX_CLASSES,
            )
        return self

    def get_labels(self) -> list[Any]:
        """Return the distinct class labels, sorted."""
        all_labels: list[Any] = self.targets + (self.classes or [])
        return sorted(set(all_labels))


def _check_widths(field: str, widths: list[int]) -> None:
    for index, width in enumerate(widths):
        if width != widths[0]:
            raise UserError(
                "errors.data.row_width", field=f"{field}.{index}", expected=widths[0], found=width
            )


def is_inline(data: object) -> bool:
    if isinstance(data, dict):
        return not data.keys().isdisjoint({"task", "inputs", "targets"})
    return isinstance(data, InlineData)


Data = Annotated[
    Annotated[NamedData, Tag("<named>")] | Annotated[InlineData, Tag("<inline>")],
    Discriminator(lambda data: "<inline>" if is_inline(data) else "<named>"),
]
