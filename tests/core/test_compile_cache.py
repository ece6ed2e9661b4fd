"""A cached loop is used until a source that it can have used changes, and no longer."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rosenblatt
from rosenblatt.core.fast.many_epochs import repeated
from rosenblatt.core.fast.prefetch import prefetch
from rosenblatt.core.fast.selector import with_lookahead
from rosenblatt.core.jit import compiled, interpreted
from rosenblatt.core.jit.cache import sources_of
from rosenblatt.core.joint import joint_pass
from rosenblatt.core.primal import primal_pass

SCRIPT = """
from beside import TENS
from rosenblatt.core.jit import compiled
from rosenblatt.common.progress import compile_listeners
from rosenblatt import (  # a comment (with brackets)
    near,
)

@compiled
def loop():
    return near.hundreds() + TENS + 1

compile_listeners.append(lambda: print("compiled"))
print(loop())
"""
NEAR = """
from rosenblatt.core.jit import helper
from .far import THOUSANDS

@helper
def hundreds():
    return THOUSANDS + 100
"""
SOURCES = {
    "script.py": SCRIPT,
    "beside.py": "TENS = 10",
    "src/rosenblatt/near.py": NEAR,
    "src/rosenblatt/far.py": "THOUSANDS = 1000",
}


@pytest.fixture
def run(tmp_path):
    """Run the script on a copy of the package, after an edit. Returns what it printed."""
    package = Path(rosenblatt.__file__).parent
    shutil.copytree(package, tmp_path / "src/rosenblatt", ignore=lambda *_: ["__pycache__"])
    for name, source in SOURCES.items():
        (tmp_path / name).write_text(source)
    folders = {"PYTHONPATH": str(tmp_path / "src"), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def call(name="script.py", old="", new=""):
        path = tmp_path / name
        path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")
        command = [sys.executable, "-B", tmp_path / "script.py"]
        return subprocess.check_output(command, env=os.environ | folders, text=True).split()

    return call


def test_an_edit_recompiles_the_loops_that_can_see_it(run, tmp_path):
    assert run() == ["compiled", "1111"]
    assert run("src/rosenblatt/cli/main.py", "", "# An edit.\n") == ["1111"]
    assert run("script.py", "+ 1", "+ 2") == ["compiled", "1112"]
    assert run("beside.py", "10", "20") == ["compiled", "1122"]
    assert run("src/rosenblatt/near.py", "100", "200") == ["compiled", "1222"]
    assert run("src/rosenblatt/far.py", "1000", "2000") == ["compiled", "2222"]
    assert len(list(tmp_path.rglob("*.loop"))) == 1


def test_a_loop_depends_on_few_sources():
    names = {f"{path.parent.name}/{path.name}" for path in sources_of(interpreted(primal_pass))}
    assert {"core/primal.py", "core/rows.py", "jit/__init__.py"} <= names
    assert not [name for name in names if name.startswith(("cli", "estimators", "learning"))]


def test_a_loop_made_of_others_depends_on_their_sources():
    loop = repeated(joint_pass, with_lookahead(joint_pass, prefetch))
    names = {path.stem for path in sources_of(interpreted(loop))}
    assert {"many_epochs", "selector", "prefetch", "joint"} <= names


def test_a_loop_without_a_source_file_runs_uncached():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)
    assert compiled(namespace["double"])(21) == 42


def test_a_folder_that_denies_writing_is_tried_once(monkeypatch, tmp_path):
    """As on Windows, where such a folder still passes for writable, and ``tempfile`` goes on."""
    from rosenblatt.core.jit.cache import cache_folder

    tries = []
    real_open = os.open

    def deny_in_the_package(path, *arguments, **options):
        if "__pycache__" in str(path):
            tries.append(path)
            raise PermissionError(13, "Permission denied")
        return real_open(path, *arguments, **options)

    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    for name in ("XDG_CACHE_HOME", "HOME"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    monkeypatch.setattr(os, "open", deny_in_the_package)
    assert cache_folder(tmp_path / "package").is_relative_to(tmp_path / "user")
    assert len(tries) == 1
