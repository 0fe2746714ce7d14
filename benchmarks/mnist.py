"""MNIST and its example specs, for the suites that train on it."""

import json
from pathlib import Path

from backprop_playground.data.images.datasets import is_available
from backprop_playground.data.images.download import create_directory_reader, fetch_image_set

_EXAMPLES = Path(__file__).parents[1] / "examples"


def load_mnist_example(name):
    return json.loads((_EXAMPLES / f"mnist-{name}.json").read_text())


def install_mnist(source_directory, data_dir):
    if not is_available("mnist", data_dir):
        reader = create_directory_reader(source_directory, lambda *_: None)
        fetch_image_set("mnist", data_dir, reader)
