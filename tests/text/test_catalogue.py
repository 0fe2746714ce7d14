import re
from pathlib import Path

from backprop_playground.data.built_in import BUILT_IN_DATASETS
from backprop_playground.data.encoding import FEATURES
from backprop_playground.nn.activations import ACTIVATIONS
from backprop_playground.nn.config import SCHEDULES
from backprop_playground.nn.initializers import INITIALIZERS
from backprop_playground.nn.optimizers import OPTIMIZERS
from backprop_playground.text import get_catalogue, translate

ROOT = Path(__file__).parents[2]
ENGLISH, CHINESE = get_catalogue("en"), get_catalogue("zh")


def test_languages_have_same_placeholders():
    def find_placeholders(text):
        return set(re.findall(r"\{(\w+)\}", text))

    assert [
        key for key in ENGLISH if find_placeholders(ENGLISH[key]) != find_placeholders(CHINESE[key])
    ] == []


def test_every_sentence_is_translated():
    sentences = [
        key for key, text in ENGLISH.items() if len(re.findall(r"\b[a-z]{3,} ", text)) >= 3
    ]
    assert [key for key in sentences if not re.search(r"[\u4e00-\u9fff]", CHINESE[key])] == []


def test_referenced_keys_exist():
    call_pattern = re.compile(
        r"""\b(?:t|translate|UserError|Message)\(\s*["']([a-z_]+\.[\w.]*\w)["']\s*[,)]"""
    )
    sources = [
        *ROOT.glob("app/**/*.py"),
        *ROOT.glob("static/**/*.js"),
        *ROOT.glob("templates/**/*.html"),
    ]
    referenced_keys = {
        key for path in sources for key in call_pattern.findall(path.read_text(encoding="utf-8"))
    }
    assert len(referenced_keys) > 100
    assert referenced_keys - ENGLISH.keys() == set()


def test_every_option_has_label():
    expected_keys = {
        f"options.{name}"
        for table in (ACTIVATIONS, INITIALIZERS, OPTIMIZERS, SCHEDULES)
        for name in table
    }
    expected_keys |= {f"data.sets.{name}.label" for name in BUILT_IN_DATASETS} | {
        f"data.names.{name}" for name in FEATURES
    }
    assert expected_keys - ENGLISH.keys() == set()


def test_translate_does_not_expand_values():
    assert translate("page.labelled", label="{text}", text="x") == "{text}: x"


def test_translate_pluralizes_nouns():
    assert translate("playground.layers", layers=1) == "1 hidden layer"
    assert translate("playground.layers", layers=0) == "0 hidden layers"
    assert [key for key in ENGLISH if "(s)" in translate(key)] == []
