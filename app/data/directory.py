"""The data directory, which contains the database, uploads and image sets."""

import os
from pathlib import Path

from platformdirs import user_data_path


def get_default_data_dir() -> Path:
    return Path(os.environ.get("BACKPROP_DATA_DIR") or user_data_path("backprop-playground"))
