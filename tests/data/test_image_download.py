import gzip
import hashlib
import struct
import sys
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest

from backprop_playground import Run, cli
from backprop_playground.data.images import download, files
from backprop_playground.data.images.files import IDX_FILE_NAMES, IMAGE_SOURCES
from backprop_playground.probes.run_data import get_data_response
from backprop_playground.text import UserError

PIXELS = np.random.default_rng(0).integers(0, 256, (30, 784), np.uint8)
LABELS = np.arange(30, dtype=np.uint8) % 10
MNIST = {"data": {"name": "mnist"}}


@pytest.fixture
def source_directory(tmp_path, monkeypatch):
    """Write four small IDX files and replace the official checksums with theirs."""
    contents = []
    for split in slice(20), slice(20, 30):
        count = len(LABELS[split])
        contents.append(struct.pack(">4I", 2051, count, 28, 28) + PIXELS[split].tobytes())
        contents.append(struct.pack(">2I", 2049, count) + LABELS[split].tobytes())
    (source_directory := tmp_path / "files").mkdir()
    for file, content in zip(IDX_FILE_NAMES, contents, strict=True):
        (source_directory / f"{file}.gz").write_bytes(gzip.compress(content))
    checksums = tuple(hashlib.md5(content).hexdigest() for content in contents)
    for name, source in IMAGE_SOURCES.items():
        # No test may reach a real mirror.
        monkeypatch.setitem(IMAGE_SOURCES, name, replace(source, checksums=checksums, mirror=""))
    monkeypatch.setattr(files, "BUNDLED_DATA_DIR", tmp_path / "shipped")
    return source_directory


@pytest.fixture
def mirror(source_directory, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=source_directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    def run_fetch(*arguments, data_dir=tmp_path):
        """Run `fetch` and return its exit code or error message."""
        argv = ["", "fetch", *arguments, "--data-dir", data_dir]
        monkeypatch.setattr(sys, "argv", list(map(str, argv)))
        with pytest.raises(SystemExit) as exit_info:
            cli.main()
        return exit_info.value.code

    return run_fetch


def test_fetch_reports_progress_and_keeps_official_split(fetch, mirror, tmp_path, capsys):
    assert fetch("mnist", "--mirror", mirror) == 0
    assert "15.7/15.7 kB" in capsys.readouterr().err
    data = Run({"data": {"name": "mnist", "seed": 5}}, tmp_path).data
    assert np.array_equal(data["train"]["inputs"], PIXELS[:20])
    assert np.array_equal(data["test"]["inputs"], PIXELS[20:])
    assert np.array_equal(data["test"]["targets"], LABELS[20:])


def test_fetch_accepts_uncompressed_files_and_alternative_names(fetch, source_directory, tmp_path):
    gzip_path = source_directory / f"{IDX_FILE_NAMES[0]}.gz"
    (source_directory / "train-images.idx3-ubyte").write_bytes(
        gzip.decompress(gzip_path.read_bytes())
    )
    gzip_path.unlink()
    assert fetch("fashion-mnist", "--from", source_directory) == 0
    assert Run({"data": {"name": "fashion_mnist"}}, tmp_path).data["classes"][9] == "ankle boot"


@pytest.mark.parametrize(
    "corrupt", [lambda content: content[:-9], lambda _: gzip.compress(b"other")]
)
def test_fetch_keeps_installed_set_on_checksum_mismatch(
    fetch, source_directory, mirror, tmp_path, corrupt
):
    fetch("mnist", "--from", source_directory)
    last_file = source_directory / f"{IDX_FILE_NAMES[-1]}.gz"
    last_file.write_bytes(corrupt(last_file.read_bytes()))
    for source in ("--from", source_directory), ("--mirror", mirror):
        assert f"{IDX_FILE_NAMES[-1]} fails its checksum" in fetch("mnist", *source)
    assert len(list((tmp_path / "images").iterdir())) == 1
    assert np.array_equal(Run(MNIST, tmp_path).model.data.targets, LABELS)


def test_fetch_errors_report_their_cause(fetch, source_directory, mirror, monkeypatch):
    (source_directory / f"{IDX_FILE_NAMES[1]}.gz").unlink()
    assert f"has no file {IDX_FILE_NAMES[1]}" in fetch("mnist", "--from", source_directory)
    assert "404" in fetch("mnist", "--mirror", mirror)
    assert "Could not download" in fetch("mnist", "--mirror", "nonsense")
    assert "mnist, fashion_mnist" in fetch("cifar")
    monkeypatch.setattr(download, "MAX_FILE_BYTES", 100)
    assert f"{IDX_FILE_NAMES[0]} fails its checksum" in fetch("mnist", "--mirror", mirror)


def test_missing_or_corrupt_set_error_suggests_fetch_command(fetch, source_directory, tmp_path):
    with pytest.raises(UserError, match=r"not installed.*backprop-playground fetch mnist"):
        Run(MNIST, tmp_path)
    fetch("mnist", "--from", source_directory)
    (installed,) = (tmp_path / "images").iterdir()
    installed.write_bytes(installed.read_bytes()[:5000])
    with pytest.raises(UserError, match=r"damaged.*backprop-playground fetch mnist"):
        Run(MNIST, tmp_path)


def test_runs_share_memory_map_of_bundled_set(fetch, source_directory):
    fetch("mnist", "--from", source_directory, data_dir=files.BUNDLED_DATA_DIR)
    first, second = (Run(MNIST | {"seed": seed}).model.data.inputs for seed in (1, 2))
    assert first is second
    assert not first.flags.writeable


def test_training_and_predict_scale_pixels_identically(fetch, source_directory, tmp_path):
    fetch("mnist", "--from", source_directory)
    run = Run(MNIST, tmp_path)
    loss = run.train(2)["test_loss"]
    true_class_probabilities = run.predict(PIXELS[20:])[np.arange(10), LABELS[20:]]
    assert -np.log(true_class_probabilities).mean() == pytest.approx(loss, rel=1e-5)


def test_data_response_rejects_large_image_set(tmp_path):
    files.install_image_set("mnist", tmp_path, np.zeros((3000, 784)), np.arange(3000) % 10, 2000)
    with pytest.raises(UserError, match="3,000 pictures are too many"):
        get_data_response(Run(MNIST, tmp_path))
