"""`train`: train a spec without a server."""

import json
from pathlib import Path
from typing import Annotated

import orjson
import typer
from threadpoolctl import threadpool_limits

from ..nn.parallel import set_thread_count
from ..notebook import Run
from ..probes.snapshots import get_fractional_epoch
from ..schema.fields import parse_model
from ..schema.spec import MAX_EPOCHS, Spec
from ..schema.unused_fields import reject_unused_fields
from ..text import UserError
from ..training.fit import FIT_SCORE_NAMES
from ..training.history import SCORE_NAMES
from ..workers.idle_cores import count_usable_cores

commands = typer.Typer()

SpecFileArgument = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="A spec, as JSON.")
]
DataDirOption = Annotated[Path | None, typer.Option(help="Where uploads and image sets are kept.")]


def read_json(path: Path) -> object:
    try:
        # Given bytes, json.loads accepts the UTF-16 and byte order marks of Windows editors.
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError("errors.invalid.json_invalid", field=path.name, error=str(error)) from None


@commands.command("train")
def train_spec(
    spec: SpecFileArgument,
    epochs: Annotated[int, typer.Option(min=0, max=MAX_EPOCHS)],
    data_dir: DataDirOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the status alone.")] = False,
) -> None:
    """Train a spec with no server, and print its final scores."""
    from rich.console import Console
    from rich.progress import Progress

    # Use one BLAS thread, as workers do, so that the weights match the server's bit for bit.
    threadpool_limits(1)
    set_thread_count(count_usable_cores())
    parsed_spec = parse_model(Spec, read_json(spec))
    reject_unused_fields(parsed_spec.data)
    run = Run(parsed_spec, data_dir)
    with Progress(console=Console(stderr=True), transient=True) as progress_bar:
        task = progress_bar.add_task("Training", total=epochs)
        while not run.train_until(until_epoch=epochs, seconds=0.2):
            trainer, loss = run.model.trainer, run.score_history.rows[-1, 1]
            progress_bar.update(
                task,
                completed=get_fractional_epoch(run),
                description=f"Epoch {trainer.epoch:,}, loss {loss:.4g}",
            )
    status = {"id": None, **run.status(exact=True)}
    if as_json:
        typer.echo(orjson.dumps(status))
        return
    for name in ("state", "epoch", "best_epoch", *SCORE_NAMES, *FIT_SCORE_NAMES, "message"):
        if (value := status[name]) is not None:
            typer.echo(
                f"{name:<14} {value:.6g}" if isinstance(value, float) else f"{name:<14} {value}"
            )
