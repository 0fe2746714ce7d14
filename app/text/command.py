"""The command that messages tell an administrator to type."""

import os
import shutil
import sysconfig
from pathlib import Path

PROGRAM_NAME = "backprop-playground"


def get_command_name() -> str:
    """Visitors see the result, so it is never an absolute path."""
    if wrapper := os.environ.get("BACKPROP_COMMAND"):
        return wrapper
    program_path = Path(sysconfig.get_path("scripts"), PROGRAM_NAME)
    if shutil.which(PROGRAM_NAME) or not program_path.is_relative_to(Path.cwd()):
        return PROGRAM_NAME
    return str(program_path.relative_to(Path.cwd()))
