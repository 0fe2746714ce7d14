"""An upload's starting spec after 200 epochs, against scikit-learn's default MLP.

Both get the same split and the same encoded inputs, and the test scores are averaged over five
seeds. Runs on scikit-learn's bundled tables, and on every table in the `--tables` directory.
For a file whose target is ambiguous, FILE.target beside it holds the column's name or number.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from backprop_playground import Run, load_table
from backprop_playground.text import UserError
from benchmarks.timing import Measurement

EPOCHS = 200
SEEDS = range(5)
# The metric's name, and how far below scikit-learn it may be.
METRICS = {"classification": ("accuracy", 0.03), "regression": ("R²", 0.05)}


def _write_bundled_tables(directory):
    for name in ("wine", "breast_cancer", "diabetes", "digits"):
        inputs, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
        np.savez(directory / f"{name}.npz", x=inputs, target=targets)
        yield directory / f"{name}.npz"


def _compute_scores(spec, seed, data_dir):
    """Return the test scores of `spec` and of scikit-learn."""
    run = Run(spec | {"seed": seed, "data": spec["data"] | {"seed": seed}}, data_dir=data_dir)
    status = run.train(epochs=EPOCHS)
    data = run.model.data
    inputs = data.encoding(data.inputs)
    targets = data.targets if data.classes else data.target_scaling.apply(data.targets).squeeze()
    peer = (MLPClassifier if data.classes else MLPRegressor)(random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        peer.fit(inputs[data.train], targets[data.train])
    score = status["test_accuracy" if data.classes else "test_r2"]
    return score, peer.score(inputs[data.test], targets[data.test])


def run_suite(options):
    paths = sorted(options.tables.iterdir()) if options.tables else []
    with tempfile.TemporaryDirectory() as directory:
        for path in [*paths, *_write_bundled_tables(Path(directory))]:
            if path.suffix == ".target" or not path.is_file():
                continue
            target_path = path.with_name(f"{path.name}.target")
            target = target_path.read_text().strip() if target_path.exists() else None
            try:
                table = load_table(path, target, data_dir=directory)
            except UserError as error:
                print(f"Skipped {path.name}: {error}", file=sys.stderr)
                continue
            if table.split == "none":
                continue
            score, peer_score = np.mean(
                [_compute_scores(table.spec, seed, directory) for seed in SEEDS], axis=0
            )
            metric, tolerance = METRICS[table.task]
            yield Measurement(
                f"{path.name}, test {metric} (scikit-learn: {peer_score:.3f})",
                score,
                "",
                goal=peer_score - tolerance,
                higher_is_better=True,
            )
