import json
from dataclasses import replace

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backprop_playground import Run
from backprop_playground.data.archive import pack_archive, unpack_archive
from backprop_playground.data.table import InputColumn
from backprop_playground.data.uploads import pack_table
from backprop_playground.exports.formats import export_run
from backprop_playground.exports.sharing import ShareOptions, share_run
from backprop_playground.probes.layout import describe_layout
from backprop_playground.probes.run_data import get_history
from backprop_playground.text import UserError
from backprop_playground.training.checkpoint import dump_run, load_run
from backprop_playground.training.edit_log import Edit
from backprop_playground.training.saved_file import decode_run_file, encode_run_file
from backprop_playground.web.responses import make_json_response
from tests.exports.mutation import mutate_document
from tests.exports.runs import SPECS, build_mixed_table, create_trained_run


def load_saved_run(blob, data_dir):
    return load_run(Run, decode_run_file(blob, data_dir), data_dir)


@pytest.fixture(scope="module")
def shared_data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("opened")


@pytest.fixture(scope="module")
def saved_blob(shared_data_dir):
    """A run saved mid-epoch, with marks, an edit log and a timeline of two specs."""
    run = create_trained_run("busy", shared_data_dir)
    run.patch({"training": {"learning_rate": 0.02}})
    run.train(updates=5)
    return encode_run_file(run)


@pytest.mark.parametrize("name", SPECS)
def test_loaded_run_resumes_identically(name, tmp_path):
    run = create_trained_run(name, tmp_path / "here")
    run.train(updates=1)
    run.patch({"training": {"batch_size": 4}})
    run.save(tmp_path / "run.backprop")
    restored_run = Run.load(tmp_path / "run.backprop", tmp_path / "away")
    for current_run in (run, restored_run):
        current_run.train(epochs=2)
    assert np.array_equal(restored_run.model.network.parameters, run.model.network.parameters)
    assert np.array_equal(restored_run.score_history.rows, run.score_history.rows, equal_nan=True)
    assert restored_run.marks == run.marks
    restored_run.seek_epoch(0)
    assert restored_run.scores[0] == run.score_history.rows[0, 1]


@given(data=st.data())
def test_load_rejects_bit_flip_and_truncation(saved_blob, shared_data_dir, data):
    index = data.draw(st.integers(0, len(saved_blob) - 1))
    flipped = bytearray(saved_blob)
    flipped[index] ^= 1 << data.draw(st.integers(0, 7))
    for blob in (bytes(flipped), saved_blob[:index]):
        with pytest.raises(UserError, match="damaged"):
            decode_run_file(blob, shared_data_dir)


@settings(max_examples=150)
@given(data=st.data())
def test_mutated_file_is_rejected_or_loads_valid_run(saved_blob, shared_data_dir, data):
    document, arrays = unpack_archive(saved_blob)
    mutate_document(data.draw, document)
    try:
        run = load_saved_run(pack_archive(document, arrays), shared_data_dir)
    except UserError:
        return
    run.train(epochs=1)
    run.patch({"training": {"l2": 0.5}})
    run.seek_epoch(2)
    run.train(updates=1)
    assert orjson.loads(
        make_json_response(
            [run.status(), get_history(run), describe_layout(run.model.resolved_spec)]
        ).body
    )
    assert all(export_run(run, name)[1] for name in ("csv", "numpy"))
    assert share_run(run, ShareOptions())
    reloaded_run = load_run(Run, dump_run(run), shared_data_dir)
    assert np.array_equal(reloaded_run.scores, run.scores, equal_nan=True)


def _create_mutation(path, value):
    def apply_mutation(document, arrays):
        *parent_keys, last_key = path
        node = document if path[0] in document else arrays
        for key in parent_keys:
            node = node[key]
        node[last_key] = value(node[last_key]) if callable(value) else value

    return apply_mutation


INVALID_MUTATIONS = {
    "epoch beyond the history": _create_mutation(["moments", 0, "values", "epoch"], 7),
    "negative update count": _create_mutation(["moments", 0, "values", "updates"], -1),
    "batch index out of range": _create_mutation(["moments", 0, "values", "batches_done"], 4),
    "unknown halt state": _create_mutation(["moments", 0, "values", "halts"], [[0, "<img>"]]),
    "invalid RNG state": _create_mutation(
        ["moments", 2, "values", "streams", 0, "state", "inc"], 0
    ),
    "snapshot shape mismatch": _create_mutation(["specs", 1, "network", "hidden", 0, "units"], 6),
    "marks not a list": _create_mutation(["marks"], {"epoch": 1}),
    "mark beyond the update count": _create_mutation(["marks", 0, "updates"], 10**6),
    "markup in a mark": _create_mutation(["marks", 0, "changes"], {"<img src=x>": 1}),
    "a link in a mark": _create_mutation(["marks", 0, "changes"], {"training.loss": "<a href=x>"}),
    "NaN in a mark": _create_mutation(["marks", 0, "changes"], {"training.l2": float("nan")}),
    "edit beyond the update count": _create_mutation(["journal", "edits", 0, "updates"], 10**6),
    "NaN weights": _create_mutation(["0.parameters"], lambda array: array * np.nan),
    "NaN weights in a snapshot": _create_mutation(["2.parameters"], lambda array: array * np.nan),
    "broadcastable parameters": _create_mutation(["0.parameters"], lambda array: array[:1]),
    "negative variance": _create_mutation(["0.statistics"], lambda array: -abs(array)),
    "negative optimizer step count": _create_mutation(["0.clock"], np.array(-(10**6))),
    "invalid sample order": _create_mutation(["0.order"], np.zeros_like),
    "unsorted history": _create_mutation(["curves"], lambda array: array[[0, 2, 1, 3, 4]]),
    "empty history": _create_mutation(["curves"], lambda array: array[:0]),
}


@pytest.mark.parametrize("name", INVALID_MUTATIONS)
def test_load_rejects_invalid_state_with_valid_checksum(name, saved_blob, shared_data_dir):
    document, arrays = unpack_archive(saved_blob)
    INVALID_MUTATIONS[name](document, arrays)
    with pytest.raises(UserError):
        decode_run_file(pack_archive(document, arrays), shared_data_dir)


TABLE = build_mixed_table()
INVALID_TABLES = {
    "a class that does not exist": {"targets": TABLE.targets + 1},
    "too few targets": {"targets": TABLE.targets[1:]},
    "a category that does not exist": {"inputs": TABLE.inputs + 0.5},
    "infinity": {"inputs": TABLE.inputs * [np.inf, 1, 1, 1]},
    "a name that is no text": {"columns": (InputColumn(5), *TABLE.columns[1:])},
    "classes that are lists": {"classes": ([], [1], [2])},
    "a table that the weights do not fit": {"classes": ("a", "b", "c", "d")},
}


@pytest.mark.parametrize("name", INVALID_TABLES)
def test_load_rejects_invalid_table_without_writing_files(name, tmp_path):
    run = create_trained_run("table_classes", tmp_path / "here")
    document, arrays = unpack_archive(encode_run_file(run))
    invalid_table = pack_table(replace(TABLE, **INVALID_TABLES[name]))
    arrays[f"tables/{run.spec.data.name}"] = np.frombuffer(invalid_table, np.uint8)
    with pytest.raises(UserError, match="damaged"):
        decode_run_file(pack_archive(document, arrays), tmp_path / "away")
    assert not (tmp_path / "away").exists()


def test_load_rejects_path_traversal_in_table_name(saved_blob, tmp_path):
    document, arrays = unpack_archive(saved_blob)
    arrays["tables/../escaped"] = np.frombuffer(pack_table(TABLE), np.uint8)
    with pytest.raises(UserError, match="damaged"):
        decode_run_file(pack_archive(document, arrays), tmp_path)


def test_load_rejects_newer_format_version(shared_data_dir):
    with pytest.raises(UserError, match="newer"):
        decode_run_file(pack_archive({"format": 2}, {}), shared_data_dir)


def test_checkpoint_size_is_bounded_during_point_edits():
    points = np.random.default_rng(0).uniform(-6, 6, (1000, 2)).round(2).tolist()
    run = Run({"data": {"inputs": points[:900], "targets": [0, 1] * 450}})
    for count in range(902, 1000, 2):
        run.patch({"data": {"inputs": points[:count], "targets": [0, 1] * (count // 2)}})
        run.train(epochs=1)
    document, _ = unpack_archive(dump_run(run, 100_000))
    assert 50_000 < len(json.dumps(document["specs"])) < 300_000


def test_save_allows_edit_referencing_missing_table(tmp_path):
    run = Run(data_dir=tmp_path)
    run.replay_edits(
        run.spec, [Edit(epoch=0, updates=1, changes={"data.name": "table_" + "0" * 32})]
    )
    restored_run = load_saved_run(encode_run_file(run), tmp_path)
    restored_run.train(updates=2)
    assert restored_run.edit_log.failed
