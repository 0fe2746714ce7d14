"""The target, column types, split and scaling that an import infers."""

import datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from backprop_playground import Run, load_table
from backprop_playground.data.embedded_tables import load_untrusted_table
from backprop_playground.data.table import InputColumn, Table
from backprop_playground.data.uploads import pack_table, save_upload
from backprop_playground.text import UserError
from tests.data.files import format_columns, get_column_names, get_import_error, read_table

ROW_COUNT = 60
INDICES = np.arange(ROW_COUNT)
A, B, C, D, NOISE = np.random.default_rng(0).normal(size=(5, ROW_COUNT)).round(4)
CODES = np.random.default_rng(1).permutation(INDICES % 3)
WORDS = np.array(["ash", "elm", "oak"])[CODES]
ONE_HOT = dict(zip(("p", "q", "r"), np.eye(3, dtype=int)[CODES].T, strict=True))
MONTHS = [datetime.date(2015 + index // 12, index % 12 + 1, 1) for index in range(ROW_COUNT)]


def add_gaps(values, offset=0):
    return ["" if index % 5 == offset % 5 else value for index, value in enumerate(values)]


def load_columns(directory, columns, **options):
    path = directory / "table.csv"
    path.write_text(format_columns(columns), "utf-8")
    return load_table(path, **options)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"a": A, "b": B, "c": C}, ("c",)),
        ({"tree": WORDS, "a": A, "b": B}, ("tree",)),
        ({"n": CODES, "a": A, "b": B, "c": C, "d": D}, ("n",)),
        ({"tree": WORDS, "a": A, "b": B, "n": CODES[::-1]}, ("n",)),
        ({"tree": WORDS, "a": A, "b": B, "房价": C}, ("房价",)),
        ({"a": A, "类别": CODES, "b": B}, ("类别",)),
        ({"x": A, "y": B, "z": C}, ("z",)),
        ({"a": A, "n": CODES, "year": 2000 + INDICES % 4}, ("n",)),
        ({"a": A, "b": B, "Remarks": WORDS}, ("b",)),
        ({"a": A, "Y1": B, "Y2": C}, ("Y1", "Y2")),
        ({"a": A, "b": B, **ONE_HOT}, ("p / q / r",)),
        ({"a": A, "outcome": CODES[::-1], **ONE_HOT}, ("outcome",)),
    ],
)
def test_target_is_inferred_from_evidence(columns, expected):
    assert read_table(format_columns(columns))[0].target_names == expected


def test_label_before_pixels_is_the_target():
    rng = np.random.default_rng(0)
    pixels = rng.integers(256, size=(30, ROW_COUNT)) * (rng.random((30, ROW_COUNT)) < 0.3)
    pixels[-1] = 40 * (INDICES == 7)
    table, _ = read_table(format_columns(dict(enumerate([INDICES % 10, *pixels])), header=False))
    assert (table.target_names, len(table.classes)) == (("#1",), 10)


@pytest.mark.parametrize(
    ("columns", "candidates"),
    [
        ({"n": CODES, "a": A, "b": B}, "n, b"),
        ({"sex": WORDS, "a": A, "b": B, "rings": INDICES * 7 % 29}, "rings, sex"),
        ({"a": A, "n": CODES, "b": add_gaps(B)}, "b, n"),
    ],
)
def test_ambiguous_target_error_names_candidates(columns, candidates):
    code, values = get_import_error(format_columns(columns))
    assert code == "ambiguous_target"
    assert set(values["candidates"].split(", ")) == set(candidates.split(", "))


def test_empty_label_column_does_not_move_the_target():
    content = format_columns({"a": A, "b": B, "label": [""] * ROW_COUNT})
    assert get_import_error(content) == ("empty_column", {"column": "label"})


def test_one_hot_columns_become_classes():
    table, _ = read_table(format_columns({"a": A, **ONE_HOT}))
    assert (get_column_names(table), table.classes) == (["a"], ("p", "q", "r"))
    assert_array_equal(table.targets, CODES)


def test_other_outputs_are_not_inputs():
    content = format_columns({"a": A, "tree": WORDS, "Y1": B, "Y2": C})
    assert get_column_names(read_table(content, target="Y2")[0]) == ["a", "tree"]
    assert_array_equal(read_table(content, target=["Y2", "a"])[0].targets, np.c_[C, A])
    assert get_import_error(content, target=["a", "tree"])[0] == "several_targets"
    assert get_import_error(content, task="classification")[0] == "not_one_hot"


def test_many_integer_values_are_classes_only_if_unordered():
    codes = INDICES % 15
    centers = np.random.default_rng(0).normal(size=(2, 15)) * 5
    unordered = {"a": centers[0, codes] + A, "b": centers[1, codes] + B, "n": codes}
    assert len(read_table(format_columns(unordered))[0].classes) == 15
    for inputs in (codes + A, A):
        assert read_table(format_columns({"a": inputs, "b": B, "n": codes}))[0].classes is None


@pytest.mark.parametrize(
    ("name", "start", "target", "is_input"),
    [
        ("week", 1, WORDS, True),
        ("Woche", 1, INDICES + 5 * NOISE, True),
        ("Woche", 1, np.sort(NOISE), False),
        ("id", 1, INDICES + 5 * NOISE, False),
        ("样品号", 1001, np.sort(WORDS), False),
        ("Probe", 1001, np.sort(WORDS), False),
    ],
)
def test_counter_is_an_input_only_if_it_is_a_quantity(name, start, target, is_input):
    table, _ = read_table(format_columns({name: INDICES + start, "a": A, "y": target}))
    assert (name in get_column_names(table)) == is_input


def test_column_types_are_inferred_and_can_be_overridden():
    content = format_columns({"region_code": CODES, "rooms": CODES + 1, "tree": WORDS, "y": A})

    def get_categories(**options):
        return [column.categories for column in read_table(content, **options)[0].columns[:2]]

    assert get_categories() == [("0", "1", "2"), None]
    assert get_categories(numeric=["1"], categorical=["rooms"]) == [None, ("1", "2", "3")]
    assert get_import_error(content, numeric=["tree"])[0] == "not_number"
    assert get_import_error(content, numeric=["y"], categorical=["y"])[0] == "two_types"


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "date_format",
    ["%Y-%m-%d", "%Y-%m-%dT09:30:00", "%d/%m/%Y", "%m/%d/%y", "%b %Y", "%Y年%m月", "%Y%m%d", None],
)
def test_dated_rows_are_ordered_earliest_first(date_format, step):
    serials = [(date - datetime.date(1899, 12, 30)).days for date in MONTHS]
    dates = [date.strftime(date_format) for date in MONTHS] if date_format else serials
    table, _ = read_table(format_columns({"date": dates[::step], "a": A[::step], "y": B[::step]}))
    assert (table.split, get_column_names(table)) == ("ordered", ["a"])
    assert_array_equal(table.targets[:, 0], B)
    assert date_format or table.row_labels[:2] == ("2015-01-01", "2015-02-01")


def test_shuffled_dates_are_sorted_only_on_request():
    order = np.random.default_rng(0).permutation(ROW_COUNT)
    content = format_columns({"born": np.array(MONTHS)[order], "a": A[order], "y": B[order]})
    assert read_table(content)[0].split == "random"
    assert_array_equal(read_table(content, split="ordered")[0].targets[:, 0], B)


@pytest.mark.parametrize("index", [{"Month": MONTHS}, {"year": 1900 + INDICES}, {}])
def test_series_gets_lagged_inputs(index):
    content = format_columns(index | {"visitors": A})
    table, _ = read_table(content)
    assert (table.split, table.inputs.shape) == ("ordered", (48, 12))
    table, _ = read_table(content, lags=2)
    assert get_column_names(table) == ["visitors (t-2)", "visitors (t-1)"]
    assert_array_equal(np.c_[table.inputs, table.targets], np.c_[A[:-2], A[1:-1], A[2:]])
    assert get_import_error(content, lags=59)[0] == "lags"


@pytest.mark.parametrize("bits", [2, 3, 5])
def test_truth_table_is_learned_without_a_split(tmp_path, bits):
    inputs = np.array(list(np.ndindex(*[2] * bits)))
    parity = inputs.sum(axis=1) % 2
    table = load_columns(tmp_path, dict(zip("abcde", inputs.T, strict=False)) | {"f": parity})
    run = Run(table.spec)
    assert (table.split, len(run.data["train"]["inputs"])) == ("none", 2**bits)
    assert run.train(epochs=200)["train_accuracy"] == 1


def test_constant_column_with_gap_has_no_effect(tmp_path):
    table = load_columns(tmp_path, {"x": A, "pressure": add_gaps([14.7] * ROW_COUNT), "y": A})
    run = Run(table.spec)
    run.train(epochs=100)
    assert_allclose(run.predict([[1, 14.7], [1, 14.6], [1, 1e9]]), 1, atol=0.05)


@pytest.mark.parametrize("output", ["sigmoid", "tanh"])
def test_targets_are_scaled_into_bounded_output_range(tmp_path, output):
    targets = 300 + 50 * np.tanh(A)
    spec = load_columns(tmp_path, {"x": A, "y": targets}).spec
    run = Run(spec | {"network": spec["network"] | {"output": output}})
    run.train(epochs=200)
    assert np.mean((np.ravel(run.predict(A[:, None])) - targets) ** 2) < 0.05 * targets.var()


def test_earlier_stored_table_keeps_its_scaling(tmp_path):
    table = Table(A[:, None], B[:, None], None, (InputColumn("a"),), ("b",), standardize=True)
    assert b"scaling_version" not in pack_table(table)
    spec = {"data": {"name": save_upload(tmp_path, table)}, "network": {"output": "sigmoid"}}
    with pytest.raises(UserError, match=r"training\.loss"):
        Run(spec, data_dir=tmp_path)


def test_shared_table_keeps_split_labels_and_targets():
    table, _ = read_table(format_columns({"Month": MONTHS, "a": A, "Y1": B, "Y2": C}))
    loaded = load_untrusted_table(pack_table(table))
    assert (loaded.split, loaded.row_labels) == ("ordered", tuple(map(str, MONTHS)))
    assert (loaded.target_names, loaded.scaling_version) == (("Y1", "Y2"), 2)


def test_starting_spec_learns_twenty_classes(tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(400) % 20
    inputs = rng.normal(size=(20, 16))[labels] + 0.5 * rng.normal(size=(400, 16))
    columns = {f"f{index}": values for index, values in enumerate(inputs.T)} | {"class": labels}
    assert Run(load_columns(tmp_path, columns).spec).train(epochs=60)["test_accuracy"] > 0.9
