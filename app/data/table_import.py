"""`load_table`: imports a table file from Python, without a server."""

from collections.abc import Sequence
from pathlib import Path

from .directory import get_default_data_dir
from .table import Split, Task
from .tabular import ImportResult, store_table
from .tabular.options import Charset, DecimalMark, ImportOptions

type Column = str | int


def _format_columns(columns: Column | Sequence[Column]) -> list[str]:
    return [str(columns)] if isinstance(columns, str | int) else list(map(str, columns))


def load_table(
    path: Path | str,
    target: Column | Sequence[Column] | None = None,
    *,
    inputs: Sequence[Column] | None = None,
    task: Task | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    decimal: DecimalMark | None = None,
    encoding: Charset | None = None,
    transpose: bool | None = None,
    lags: int | None = None,
    split: Split | None = None,
    categorical: Sequence[Column] = (),
    numeric: Sequence[Column] = (),
    data_dir: Path | str | None = None,
) -> ImportResult:
    """Parse the file at `path` like an upload, and store it in the data directory.

    Specify a column by name or 1-based number. Print the result to see the preprocessing steps.
    Train on it with `Run(table.spec)`.
    """
    options = ImportOptions(
        None if target is None else _format_columns(target),
        None if inputs is None else _format_columns(inputs),
        task,
        sheet,
        header,
        decimal,
        encoding,
        transpose,
        lags,
        split,
        _format_columns(categorical),
        _format_columns(numeric),
        Path(path).name,
    )
    return store_table(Path(path).read_bytes(), options, Path(data_dir or get_default_data_dir()))
