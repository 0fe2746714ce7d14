"""`python -m benchmarks [SUITE ...]` prints each measurement and its baseline from the same run.

A suite is a module in suites/ whose `run_suite(options)` yields `Measurement` objects.
"""

import argparse
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from backprop_playground.discovery import import_submodules


def _format_quantity(value, unit):
    digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{digits} {unit}".strip()


def _format_row(measurement):
    peer = ratio = goal = ""
    if measurement.peer is not None:
        peer = f"{measurement.peer_name}: {_format_quantity(measurement.peer, measurement.unit)}"
        ratio = f"{measurement.ratio:.3g}×"
    if measurement.goal is not None:
        goal = (
            f"{measurement.goal:.3g}×"
            if peer
            else _format_quantity(measurement.goal, measurement.unit)
        )
        goal += "" if measurement.is_goal_met else " (missed)"
    value = _format_quantity(measurement.value, measurement.unit)
    return f"| {measurement.description} | {value} | {peer} | {ratio} | {goal} |"


def main():
    suites = import_submodules("benchmarks.suites")
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(suites))
    parser.add_argument("--mnist", type=Path, help="a directory with the four MNIST files")
    parser.add_argument("--tables", type=Path, help="a directory of tables, for `defaults`")
    parser.add_argument("--baseline", type=Path, help="a directory where 0.2.0 is installed")
    parser.add_argument(
        "--rows", nargs="+", choices=suites["speedup"].ROW_GROUPS, help="of the speedup suite"
    )
    suites["mnist_table"].add_arguments(parser)
    options = parser.parse_args()
    if unknown := set(options.suites) - set(suites):
        parser.error(f"no such suite: {', '.join(unknown)}")
    threadpool_limits(1)
    has_missed_goal = False
    for name in options.suites or suites:
        print(f"\n### {name}\n\n| Work | Measured | Peer | Ratio | Goal |\n|---|---|---|---|---|")
        for measurement in suites[name].run_suite(options):
            print(_format_row(measurement), flush=True)
            has_missed_goal |= measurement.is_goal_met is not None and not measurement.is_goal_met
    sys.exit(int(has_missed_goal))


if __name__ == "__main__":
    main()
