"""The manual's examples run, its links resolve, and it documents every field and setting."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from backprop_playground import Run
from backprop_playground.data.built_in import BUILT_IN_DATASETS
from backprop_playground.schema.spec import Spec
from backprop_playground.settings import Settings
from tests.specs import list_field_paths

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def read_document(name):
    return (ROOT / name).read_text(encoding="utf-8")


def extract_code_blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", read_document(name), re.DOTALL)


def test_readme_curl_example_trains_xor(server):
    (script,) = [block for block in extract_code_blocks("README.md", "sh") if "curl" in block]
    output = subprocess.check_output(
        ["sh", "-ec", script.replace("http://127.0.0.1:8000", server.url)], text=True
    )
    assert json.loads(output)["labels"] == [0, 1, 1, 0]


def test_spec_and_notebook_examples_run():
    assert Run(json.loads(extract_code_blocks("docs/spec.md", "json")[0])).train(1)["epoch"] == 1
    namespace = {}
    exec(extract_code_blocks("docs/api.md", "python")[0], namespace)
    assert namespace["status"]["test_accuracy"] > 0.9


def test_every_field_setting_and_dataset_is_documented():
    for page, names in [
        (
            "docs/spec.md",
            [*list_field_paths(Spec().model_dump()), *Spec().network.hidden[0].model_dump()],
        ),
        ("docs/server.md", [f"BACKPROP_{name.upper()}" for name in Settings.model_fields]),
        ("docs/playground.md", BUILT_IN_DATASETS),
    ]:
        assert [name for name in names if f"`{name}`" not in read_document(page)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:|run:)([^)#]+)", read_document(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []
