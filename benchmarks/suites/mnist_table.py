"""The MNIST table of docs/images.md: each example spec's error over several seeds.

It takes hours, so it runs only when it is named: `python -m benchmarks mnist_table --mnist DIR`.
"""

import json
import tempfile
from math import inf
from pathlib import Path
from statistics import mean
from time import process_time

from backprop_playground import Run
from backprop_playground.schema.spec import merge_patch
from benchmarks.mnist import install_mnist, load_mnist_example
from benchmarks.timing import Measurement

EXAMPLE_NAMES = ("plain", "dropout", "dropconnect", "rbm", "lenet")
VALIDATION_FRACTION = 1 / 7  # 10,000 of the 70,000 images.
MAX_RBM_ERROR_PERCENT = 1.4


def add_arguments(parser):
    group = parser.add_argument_group("mnist_table")
    group.add_argument("--specs", nargs="+", choices=EXAMPLE_NAMES, help="the table's rows")
    group.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    group.add_argument(
        "--validation",
        action="store_true",
        help="hold out 10,000 training images, and report the error on those, not on the test set",
    )
    group.add_argument(
        "--patch", type=json.loads, default={}, help="a JSON merge patch of each spec"
    )
    group.add_argument("--updates", type=int, default=inf, help="stop early, to check the set-up")


def _measure_error(name, seed, options, data_dir):
    """Return the error in percent at the end of the schedule, and the CPU seconds."""
    spec = merge_patch(load_mnist_example(name), options.patch) | {"seed": seed}
    if options.validation:
        spec["data"]["validation_fraction"] = VALIDATION_FRACTION
    started = process_time()
    run = Run(spec, data_dir)
    run.train_until(until_epoch=run.spec.training.schedule.epochs, until_update=options.updates)
    accuracy = run.status(exact=True)[
        "validation_accuracy" if options.validation else "test_accuracy"
    ]
    return 100 * (1 - accuracy), process_time() - started


def run_suite(options):
    if not (options.mnist and "mnist_table" in options.suites):
        print("Skipped: name this suite, and give the MNIST directory with --mnist.")
        return
    split = "validation" if options.validation else "test"
    with tempfile.TemporaryDirectory() as directory:
        install_mnist(options.mnist, Path(directory))
        for name in options.specs or EXAMPLE_NAMES:
            errors = []
            for seed in options.seeds:
                error, seconds = _measure_error(name, seed, options, directory)
                errors.append(error)
                description = f"mnist-{name}, seed {seed}, {seconds:.0f} s of CPU: {split} error"
                yield Measurement(description, error, "%")
            yield Measurement(
                f"mnist-{name}: mean {split} error (range {min(errors):.2f} to {max(errors):.2f})",
                mean(errors),
                "%",
                goal=MAX_RBM_ERROR_PERCENT if (name, split) == ("rbm", "test") else None,
            )
