import io
import os
import re
import sys
from pathlib import Path

import pytest
from joblib.externals.loky.backend import context

from backprop_playground.settings import Settings

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has cgroups.")
@pytest.mark.parametrize(("cpu_max", "expected"), [("250000 100000", 3), ("max 100000", 12)])
def test_worker_count_follows_cgroup_quota(monkeypatch, cpu_max, expected):
    monkeypatch.setattr(os, "cpu_count", lambda: 12)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(12))
    monkeypatch.setattr(os.path, "exists", lambda path: path == "/sys/fs/cgroup/cpu.max")
    monkeypatch.setattr(context, "open", lambda path: io.StringIO(cpu_max), raising=False)
    assert Settings().workers == expected


def test_compose_passes_every_setting_that_image_does_not_fix():
    passed = re.findall(r"- (BACKPROP_\w+)\n", (ROOT / "compose.yaml").read_text())
    fixed = re.findall(r"(BACKPROP_\w+)=", (ROOT / "Dockerfile").read_text())
    assert {f"BACKPROP_{name.upper()}" for name in Settings.model_fields} <= {*passed, *fixed}
