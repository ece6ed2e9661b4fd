"""Ctrl-C, in the middle of a streamed run and of one on a cluster."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")

# The command as it is installed, but that it says when its first epoch is over.
ANNOUNCING = """
from rosenblatt.cli.main import main
from rosenblatt.learning.batches import TrainingState

end_epoch = TrainingState._end_epoch

def announce(course, *more):
    if course.epochs == 1:
        print("under way", flush=True)
    end_epoch(course, *more)

TrainingState._end_epoch = announce
main()
"""


@pytest.mark.parametrize(
    ("way", "left"), [("--stream", ["model.checkpoint"]), ("--scheduler local", [])]
)
def test_ctrl_c_ends_every_process_and_says_one_word(tmp_path, way, left):
    if way != "--stream":
        pytest.importorskip("distributed")
    Path(tmp_path, "xor.csv").write_text("a,b,y\n1,1,no\n0,0,no\n1,0,yes\n0,1,yes\n")
    arguments = ["train", "xor.csv", *way.split(), "--epochs", "100000", "-o", "model"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", ANNOUNCING, *arguments]
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "under way\n"
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does
            _, errors = process.communicate(timeout=30)  # until the workers have let go too
        finally:
            process.kill()
    assert process.returncode == 130 and errors.endswith("\nInterrupted.\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == [*left, "xor.csv"]
