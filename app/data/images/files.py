"""Sources and on-disk format of the image sets that `fetch` installs.

An installed set is one .npy file, which all processes share through memory mapping.
"""

import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

import numpy as np

from ...nn.program import Array
from ...text import UserError

FORMAT_VERSION = 1
IMAGE_SIDE = 28
# Fallback data directory for image sets included in the installation, as in a Docker image.
BUNDLED_DATA_DIR = Path(sys.prefix) / "share" / "backprop-playground"
# In the same order as `ImageSource.checksums`.
IDX_FILE_NAMES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
_RECORD_DTYPE = np.dtype(
    [("pixels", np.uint8, IMAGE_SIDE * IMAGE_SIDE), ("label", np.uint8), ("tested", bool)]
)


@dataclass(frozen=True)
class ImageSource:
    title: str
    mirror: str
    checksums: tuple[str, ...]  # MD5 after gunzip, because mirrors may recompress the files.
    classes: tuple[int | str, ...]


IMAGE_SOURCES = {
    "mnist": ImageSource(
        "MNIST",
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        (
            "6bbc9ace898e44ae57da46a324031adb",
            "a25bea736e30d166cdddb491f175f624",
            "2646ac647ad5339dbf082846283269ea",
            "27ae3e4e09519cfbb04c329615203637",
        ),
        tuple(range(10)),
    ),
    "fashion_mnist": ImageSource(
        "Fashion-MNIST",
        "https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
        (
            "f4a8712d7a061bf5bd6d2ca38dc4d50a",
            "9018921c3c673c538a1fc5bad174d6f9",
            "8181f5470baa50b63fa0f6fddb340f0a",
            "15d484375f8d13e6eb1aabb0c3f46965",
        ),
        (
            "T-shirt",
            "trouser",
            "pullover",
            "dress",
            "coat",
            "sandal",
            "shirt",
            "sneaker",
            "bag",
            "ankle boot",
        ),
    ),
}


def _get_image_set_path(data_dir: Path, name: str) -> Path:
    return data_dir / "images" / f"{name}.v{FORMAT_VERSION}.npy"


def find_image_set(name: str, data_dir: Path) -> Path | None:
    return next(
        filter(
            Path.is_file,
            (_get_image_set_path(data_dir, name), _get_image_set_path(BUNDLED_DATA_DIR, name)),
        ),
        None,
    )


def install_image_set(
    name: str, data_dir: Path, pixels: Array, labels: Array, train_count: int
) -> Path:
    """Write the set atomically. The first `train_count` rows are the training split."""
    records = np.empty(len(labels), _RECORD_DTYPE)
    records["pixels"], records["label"] = pixels, labels
    records["tested"] = np.arange(len(labels)) >= train_count
    path = _get_image_set_path(data_dir, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f"{uuid4().hex}.npy")
    try:
        np.save(temporary_path, records)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
    return path


@lru_cache(len(IMAGE_SOURCES))
def _map_records(path: Path, mtime_ns: int) -> tuple[Array, Array, int]:
    records = np.asarray(np.load(path, mmap_mode="r"))
    if records.dtype != _RECORD_DTYPE:
        raise ValueError(records.dtype)
    return records["pixels"], records["label"].astype(np.intp), int(np.sum(~records["tested"]))


def open_image_set(name: str, data_dir: Path) -> tuple[Array, Array, int]:
    """Return (pixels, labels, train_count). Each process maps the file only once."""
    path, title = find_image_set(name, data_dir), IMAGE_SOURCES[name].title
    if not path:
        raise UserError("images.errors.missing", field="data.name", title=title, name=name)
    try:
        return _map_records(path, path.stat().st_mtime_ns)
    except ValueError, EOFError:
        raise UserError(
            "images.errors.damaged", field="data.name", title=title, name=name
        ) from None
