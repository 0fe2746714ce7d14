"""`table`: import a table file into the data directory, for `train` or a server."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..data.table import Split, Task
from ..data.table_import import load_table
from ..data.tabular.options import Charset, DecimalMark
from .train import DataDirOption

commands = typer.Typer()


@commands.command("table")
def import_table(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    target: Annotated[
        list[str] | None, typer.Option(help="A column's name or number from 1. May repeat.")
    ] = None,
    inputs: Annotated[list[str] | None, typer.Option("--input", help="Once a column.")] = None,
    task: Task | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    decimal: DecimalMark | None = None,
    encoding: Charset | None = None,
    transpose: Annotated[bool | None, typer.Option(help="One sample in each column.")] = None,
    lags: Annotated[
        int | None, typer.Option(help="Earlier target values to use as inputs.")
    ] = None,
    split: Split | None = None,
    categorical: Annotated[list[str] | None, typer.Option(help="A column of codes.")] = None,
    numeric: Annotated[list[str] | None, typer.Option(help="A column of quantities.")] = None,
    spec: Annotated[bool, typer.Option("--spec", help="Print a starting spec as JSON.")] = False,
    data_dir: DataDirOption = None,
) -> None:
    """Read a table file, and print its name for a spec's `data.name`."""
    result = load_table(
        file,
        target,
        inputs=inputs,
        task=task,
        sheet=sheet,
        header=header,
        decimal=decimal,
        encoding=encoding,
        transpose=transpose,
        lags=lags,
        split=split,
        categorical=categorical or (),
        numeric=numeric or (),
        data_dir=data_dir,
    )
    typer.echo(str(result), err=True)
    typer.echo(json.dumps(result.spec, indent=2) if spec else result.name)
