"""`experiment`: train many networks at once, without a server."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Annotated, Any

import orjson
import typer
from threadpoolctl import threadpool_limits

from ..data.directory import get_default_data_dir
from ..experiments.csv_export import export_curves_csv, export_results_csv
from ..experiments.ensemble import EnsembleRun
from ..experiments.outcomes import ExperimentSnapshot
from ..experiments.planning import ExperimentPlan, plan_experiment
from ..experiments.results import build_report
from ..experiments.schema import Experiment
from ..nn.parallel import set_thread_count
from ..nn.program import EXECUTOR_NAME
from ..schema.fields import parse_model
from ..workers.idle_cores import count_usable_cores
from .train import DataDirOption, read_json

commands = typer.Typer()

_SIGINT_EXIT_CODE = 130


def _train_ensembles(plan: ExperimentPlan, data_dir: Path, thread_count: int) -> ExperimentSnapshot:
    """Train all ensembles, `thread_count` at a time. On Ctrl-C, return the partial results."""
    from rich.console import Console
    from rich.progress import Progress

    serialized_outcomes: dict[int, bytes] = {}
    is_cancelled = Event()

    def train_ensemble(ensemble_index: int) -> None:
        run = EnsembleRun(plan, ensemble_index, data_dir)
        while not (run.is_finished or is_cancelled.is_set()):
            start_epoch = run.trainer.epoch
            run.advance(0.2)
            serialized_outcomes[ensemble_index] = run.outcomes.dump(None)
            fraction = (run.trainer.epoch - start_epoch) / plan.experiment["epochs"]
            progress_bar.advance(task, fraction * plan.seconds[ensemble_index])

    try:
        with (
            Progress(console=Console(stderr=True), transient=True) as progress_bar,
            ThreadPoolExecutor(thread_count) as pool,
        ):
            task = progress_bar.add_task("Training", total=sum(plan.seconds))
            try:
                list(pool.map(train_ensemble, range(len(plan.seconds))))
            finally:
                is_cancelled.set()
    except KeyboardInterrupt:
        return ExperimentSnapshot("cancelled", plan.dump(), serialized_outcomes)
    return ExperimentSnapshot("done", plan.dump(), serialized_outcomes)


def _print_summary(groups: list[dict[str, Any]], seed_count: int) -> None:
    from rich.console import Console
    from rich.table import Table

    titles = ("Variant", "Succeeded", "95% interval", "Median train loss", "Median test loss", "")
    table = Table(*titles, box=None)
    for group in groups:
        losses = (group[score]["median"] for score in ("train_loss", "test_loss"))
        table.add_row(
            ", ".join(json.dumps(value, ensure_ascii=False) for value in group["values"].values()),
            f"{group['succeeded']} of {seed_count}",
            "{:.0%} to {:.0%}".format(*group["interval"]) if group["interval"] else "",
            *(f"{loss:.4g}".replace("nan", "") for loss in losses),
            (group["verdict"] or "").replace("_", " "),
        )
    Console(markup=False).print(table)


@commands.command("experiment")
def run_experiment(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="spec, vary, seeds, epochs: JSON.")
    ],
    csv: Annotated[Path | None, typer.Option(help="Write a row for each run here.")] = None,
    curves: Annotated[Path | None, typer.Option(help="Write the runs' curves here.")] = None,
    data_dir: DataDirOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole report alone.")] = False,
) -> None:
    """Train many networks at once with no server, and print each variant's results."""
    threadpool_limits(1)
    set_thread_count(core_count := count_usable_cores())
    # The Python replay holds the GIL, so it gains nothing from a thread for each ensemble.
    thread_count = core_count if EXECUTOR_NAME == "native" else 1
    data_dir = data_dir or get_default_data_dir()
    plan = plan_experiment(parse_model(Experiment, read_json(file)), data_dir, thread_count)
    csv_writers = {
        path: format_csv
        for path, format_csv in ((csv, export_results_csv), (curves, export_curves_csv))
        if path
    }
    for path in csv_writers:
        path.open("ab").close()  # Fail before training if the path is not writable.
    experiment_state = _train_ensembles(plan, data_dir, thread_count)
    for path, format_csv in csv_writers.items():
        path.write_bytes(format_csv(experiment_state))
    experiment_report = build_report(experiment_state)
    if as_json:
        typer.echo(orjson.dumps(experiment_report))
    else:
        _print_summary(experiment_report["groups"], plan.seeds)
    if experiment_state.state == "cancelled":
        raise typer.Exit(_SIGINT_EXIT_CODE)
