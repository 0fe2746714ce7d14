import json
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backprop_playground import Run
from backprop_playground.data.built_in import BUILT_IN_DATASETS
from backprop_playground.data.uploads import save_upload
from backprop_playground.exports.links import (
    DisplayOptions,
    PageOptions,
    SharedRun,
    read_link,
    write_link,
)
from backprop_playground.exports.sharing import ShareOptions, share_run
from backprop_playground.nn.activations import ACTIVATIONS
from backprop_playground.schema.spec import Spec
from backprop_playground.text import UserError
from tests.exports.mutation import mutate_document
from tests.exports.runs import build_mixed_table, create_trained_run
from tests.specs import STATEFUL_SPEC, make_network

NUMBERS = st.floats(-1e18, 1e18)
INLINE_DATA = st.lists(st.text(max_size=8), min_size=2, max_size=5, unique=True).flatmap(
    lambda labels: st.fixed_dictionaries(
        {
            "targets": st.just(labels),
            "inputs": st.tuples(*[st.lists(NUMBERS, min_size=2, max_size=2)] * len(labels)).map(
                list
            ),
        }
    )
)
LAYERS = st.fixed_dictionaries(
    {"units": st.integers(1, 4096), "activation": st.sampled_from(list(ACTIVATIONS))}
)
SPECS = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 2**32 - 1),
        "data": INLINE_DATA
        | st.fixed_dictionaries({"name": st.sampled_from(list(BUILT_IN_DATASETS))}),
        "network": st.fixed_dictionaries({"hidden": st.lists(LAYERS, max_size=4)}),
        "training": st.fixed_dictionaries({"learning_rate": st.floats(0, 1e6)}),
    }
).map(Spec.model_validate)


def decode_fragment(fragment):
    encoded = fragment.removeprefix("#run=").partition("&")[0]
    return json.loads(zlib.decompress(urlsafe_b64decode(encoded + "==")))


def encode_fragment(content):
    return f"#run={urlsafe_b64encode(zlib.compress(content)).decode()}&v=1"


@pytest.fixture(scope="module")
def edited_run():
    run = Run(STATEFUL_SPEC)
    run.train(epochs=1)
    run.patch({"training": {"learning_rate": 0.1}})
    run.weights = run.weights
    return run


@pytest.fixture(scope="module")
def fragment(edited_run):
    return share_run(edited_run, ShareOptions(hidden=["play"], compact=True))["fragment"]


@given(spec=SPECS, hidden=st.lists(st.sampled_from(["play", "data.noise"])), compact=st.booleans())
def test_link_round_trips_any_spec(edited_run, spec, hidden, compact):
    shared = SharedRun(spec=spec, display=DisplayOptions(discretize=True))
    page_options = PageOptions(hidden=hidden, compact=compact)
    fragment, self_contained = write_link(shared, page_options, edited_run.data_dir)
    link = read_link(f"https://elsewhere.example/prefix/{fragment}", edited_run.data_dir)
    assert (link.spec, link.hidden, link.compact) == (spec, hidden, compact)
    assert self_contained
    assert link.display.discretize


def test_link_includes_default_values():
    fragment = share_run(Run(), ShareOptions())["fragment"]
    assert decode_fragment(fragment)["spec"] == Spec().model_dump()
    assert len(fragment) < 700


def test_read_link_tolerates_line_wrapping_and_html_escaping(fragment, tmp_path):
    mangled = f" {fragment[:70]}\r\n{fragment[70:]}\n".replace("&", "&amp;")
    assert read_link(mangled, tmp_path) == read_link(fragment, tmp_path)


def test_read_link_rejects_truncation_at_any_index(fragment, tmp_path):
    for length in range(len("#run="), len(fragment)):
        with pytest.raises(UserError, match="cut short"):
            read_link(fragment[:length], tmp_path)


@given(data=st.data())
def test_corrupt_character_never_changes_spec_or_edits(edited_run, fragment, data):
    index, character = data.draw(st.tuples(st.integers(0, len(fragment) - 1), st.characters()))
    with suppress(UserError):
        link = read_link(fragment[:index] + character + fragment[index + 1 :], edited_run.data_dir)
        assert link.spec == edited_run.edit_log.start
        assert link.edits == edited_run.edit_log.edits
        assert link.reached == read_link(fragment, edited_run.data_dir).reached


@settings(max_examples=120)
@given(data=st.data())
def test_mutated_link_is_rejected_or_replays(edited_run, fragment, data):
    content = decode_fragment(fragment)
    mutate_document(data.draw, content)
    with suppress(UserError):
        link = read_link(encode_fragment(json.dumps(content).encode()), edited_run.data_dir)
        run = Run()
        run.replay_edits(link.spec, link.edits)
        status = run.train(updates=6)
        assert status["updates"] == 6 or status["state"] != "paused"


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("http://localhost:8000/", "holds no experiment"),
        ("http://localhost:8000/#session=0123", "holds no experiment"),
        ("#run=AAAA&v=2", "newer"),
        (encode_fragment(b" " * 9_000_000 + b'{"spec":{}}'), "damaged"),
        (encode_fragment(b"[" * 100_000), "damaged"),
        (encode_fragment(b'{"spec":{"seed":-1}}'), "spec.seed: Must be at least 0"),
        (encode_fragment(b'{"spec":{}}') + "&hide=<script>", "hidden.0"),
    ],
    ids=lambda text: text[:24],
)
def test_read_link_errors_report_their_cause(url, reason, tmp_path):
    with pytest.raises(UserError, match=reason):
        read_link(url, tmp_path)


def test_small_table_is_embedded_and_deduplicated(tmp_path):
    author, other_data_dir = (
        create_trained_run("table_classes", tmp_path / "here"),
        tmp_path / "away",
    )
    shared = share_run(author, ShareOptions())
    first, second = (read_link(shared["fragment"], other_data_dir) for _ in range(2))
    assert shared["self_contained"]
    assert first == second
    assert len(list(other_data_dir.rglob("*.*"))) == 1
    assert Run(first.spec, other_data_dir).train(epochs=3)["train_loss"] == author.scores[0]
    assert read_link(shared["fragment"], author.data_dir).spec == author.spec


def test_link_cannot_overwrite_existing_table(tmp_path):
    existing_run = create_trained_run("table_numbers", tmp_path / "here")
    name = save_upload(tmp_path / "away", build_mixed_table(), existing_run.spec.data.name)
    fragment = share_run(Run({"data": {"name": name}}, tmp_path / "away"), ShareOptions())[
        "fragment"
    ]
    assert Run(read_link(fragment, existing_run.data_dir).spec, existing_run.data_dir).data[
        "classes"
    ]
    assert not Run(existing_run.spec, existing_run.data_dir).data["classes"]


def test_link_with_large_table_is_not_self_contained(tmp_path):
    run = Run({"data": {"name": save_upload(tmp_path, build_mixed_table(rows=2000))}}, tmp_path)
    shared = share_run(run, ShareOptions())
    assert not shared["self_contained"]
    assert read_link(shared["fragment"], tmp_path).spec == run.spec
    with pytest.raises(UserError, match="not on this server"):
        read_link(shared["fragment"], tmp_path / "away")


def test_share_rejects_run_exceeding_link_length():
    with pytest.raises(UserError, match="as a file"):
        share_run(Run({"network": make_network(400, 400)}), ShareOptions(start="weights"))
    inputs = np.random.default_rng(0).normal(size=(500, 100)).tolist()
    with pytest.raises(UserError, match="as a file"):
        share_run(Run({"data": {"inputs": inputs, "targets": [0, 1] * 250}}), ShareOptions())
