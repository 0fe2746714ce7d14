"""User options for importing a table file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from ...text import UserError
from ..table import Split, Task
from .limits import MAX_LAGS

DecimalMark = Literal["point", "comma"]
Charset = Literal["utf-8", "utf-16", "gbk", "windows-1252"]


@dataclass(frozen=True)
class ImportOptions:
    """An option that is None is inferred from the file. A column is a name or a 1-based number."""

    target: str | Sequence[str] | None = None
    inputs: Sequence[str] | None = None
    task: Task | None = None
    sheet: str | None = None
    header: bool | None = None
    decimal: DecimalMark | None = None
    encoding: Charset | None = None
    transpose: bool | None = None
    lags: int | None = None
    split: Split | None = None
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    file_name: str = ""

    def __post_init__(self) -> None:
        for option, literal_type in (
            ("task", Task),
            ("decimal", DecimalMark),
            ("encoding", Charset),
            ("split", Split),
        ):
            if getattr(self, option) not in (None, *get_args(literal_type)):
                expected = ", ".join(get_args(literal_type))
                raise UserError("errors.invalid.literal_error", field=option, expected=expected)
        if self.lags not in (None, *range(MAX_LAGS + 1)):
            raise UserError("tables.refused.lags", field="lags", most=MAX_LAGS, found=self.lags)
