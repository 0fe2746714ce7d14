"""Runs the Dockerfile's installation steps, health check and command without Docker."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The Dockerfile's steps need sh.")


def run_install_steps(install_root):
    """Run the Dockerfile's COPY and pip steps in `install_root`. Return its environment."""
    source, prefix = install_root / "source", install_root / "backprop"
    source.mkdir()
    (install_root / "python").symlink_to(sys.executable)
    environment = os.environ | {
        "PATH": f"{prefix}/bin:{install_root}:{os.defpath}",
        "PYTHONPATH": "",
        "BACKPROP_DATA_DIR": str(install_root / "data"),
        "PIP_NO_COMPILE": "0",
    }
    for instruction, arguments in re.findall(
        r"^(COPY|RUN) (?!--from)(.*)", DOCKERFILE, re.MULTILINE
    ):
        if instruction == "COPY":
            for name in arguments.split()[:-1]:
                (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(
                    ROOT / name, source / name
                )
        elif "pip install" in arguments:
            step = arguments.replace("/opt/backprop", str(prefix)).replace(
                "--no-cache-dir", "--quiet"
            )
            subprocess.run(step, shell=True, cwd=source, env=environment, check=True)
    shutil.rmtree(source)
    return environment


def test_installed_package_is_complete_and_runs_outside_checkout(tmp_path):
    environment = run_install_steps(tmp_path)
    (package,) = tmp_path.glob("backprop/lib/*/site-packages/backprop_playground")
    for directory, installed_directory in (
        ("app", package),
        ("docs", package / "docs"),
        ("static", package / "static"),
        ("templates", package / "templates"),
    ):
        files = [
            path.relative_to(ROOT / directory)
            for path in (ROOT / directory).rglob("*")
            if path.is_file() and path.suffix not in (".pyc", ".so")
        ]
        assert [file for file in files if not (installed_directory / file).exists()] == []

    health_command, serve_command = map(json.loads, re.findall(r"CMD (\[.*\])", DOCKERFILE))
    with subprocess.Popen(
        serve_command,
        cwd=tmp_path,
        env=environment | {"BACKPROP_PORT": "0"},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            executor_name = "native" if shutil.which("cc", path=os.defpath) else "Python"
            assert server.stdout.readline().startswith(f"Executor: {executor_name}")
            port = next(
                match[1] for line in server.stdout if (match := re.search(r"is at .*:(\d+)/", line))
            )
            environment["BACKPROP_PORT"] = port
            subprocess.run(health_command, env=environment, check=True)
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60
            ) as client:
                for asset in re.findall(r'(?:href|src)="(static/[^"]+)"', client.get("/").text):
                    client.get(asset).raise_for_status()
                session = client.post("/api/sessions", json={"data": {"name": "iris"}}).json()["id"]
                steps = client.post(f"/api/sessions/{session}/steps", json={"epochs": 50})
                assert steps.json()["train_accuracy"] > 0.8
                client.get(f"/api/sessions/{session}/export?format=onnx").raise_for_status()
        finally:
            server.terminate()
    assert server.returncode == 0
    assert subprocess.run(health_command, env=environment, capture_output=True).returncode != 0
