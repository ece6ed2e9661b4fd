"""What only a real process shows: signals, pipes, full disks, consoles and imports."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import rosenblatt

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def command(*arguments, before="pass"):
    program = f"{before}\nfrom rosenblatt.cli.main import main\nmain()"
    return [sys.executable, "-c", program, *arguments]


def run(*arguments, before="pass", **options):
    return subprocess.run(command(*arguments, before=before), capture_output=True, **options)


@pytest.fixture(scope="module")
def iris_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("iris") / "model"
    rosenblatt.train("iris", output=path)
    return path.read_bytes()


@pytest.fixture
def old(cli, iris_model):
    """The bytes of the model file ``m``."""
    Path("m").write_bytes(iris_model)
    return iris_model


def test_a_kill_while_saving_leaves_the_old_model(old):
    before = "import os; os.fsync = lambda file: os.kill(os.getpid(), 9)"
    assert run("train", "iris2d", "-o", "m", before=before).returncode == -signal.SIGKILL
    assert Path("m").read_bytes() == old


def test_a_full_disk_leaves_the_old_model_and_no_litter(old):
    before = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    done = run("train", "iris", "--seed", "1", "-o", "m", before=before)
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr.endswith(b"error: m: File too large\n")
    assert Path("m").read_bytes() == old
    assert [path.name for path in Path().iterdir()] == ["m"]


def test_an_unwritable_path_is_refused_before_the_data_is_read(refused, monkeypatch):
    assert "there is no folder" in refused("train", "absent.csv", "-o", "nowhere/m")
    assert "it is a folder" in refused("train", "absent.csv", "-o", ".")

    def deny(*given, **options):  # file modes do not bind root
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("pathlib.Path.touch", deny)
    assert "Cannot write m: Permission denied" in refused("train", "absent.csv", "-o", "m")


def test_an_output_that_is_an_input_is_refused(refused, shop, old):
    Path("link.csv").symlink_to(shop)
    os.link(shop, "twin.png")
    for arguments in (
        ["train", shop, "-o", f"./{shop}"],
        ["train", shop, "-o", "link.csv"],
        ["train", "iris", "--test", shop, "-o", shop],
        ["predict", "m", "iris", "-o", "m"],
        ["evaluate", "m", shop, "--plot", "twin.png"],
        ["export", "m", "-o", "m"],
        ["trace", shop, "--html", shop],
    ):
        assert "is an input" in refused(*arguments)
    assert "two outputs" in refused("train", "iris", "-o", "a.png", "--plot", "a.png")


def test_saving_keeps_a_files_mode_and_a_link(cli, old):
    Path("m").chmod(0o640)
    Path("link").symlink_to("m")
    cli("train", "iris2d", "-o", "link")
    assert Path("link").is_symlink()
    assert (Path("m").stat().st_mode & 0o777, len(rosenblatt.load("m").classes_)) == (0o640, 2)


@pytest.mark.parametrize(
    "arguments",
    [
        "train - -o m",
        "predict m - -o out.csv",
        "evaluate m -",
        "inspect /dev/stdin",
        "export /dev/stdin -o m.onnx",
        "trace -",
        "sweep -",
        "separable -",
        "train iris2d-overlap --algorithm primal --epochs 1000000000 -o m",
    ],
)
def test_ctrl_c_ends_with_130_and_no_traceback(old, arguments):
    announce = (
        "import os, signal\nhandle = signal.signal\n"
        "signal.signal = lambda *given: (handle(*given), os.write(1, b'.'))[0]"
    )
    with subprocess.Popen(command(*arguments.split(), before=announce), **PIPES) as process:
        process.stdout.read(1)
        time.sleep(2 if "--epochs" in arguments else 0.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert b"Traceback" not in process.stderr.read()
    assert Path("m").read_bytes() == old
    assert [path.name for path in Path().iterdir()] == ["m"]


@pytest.mark.parametrize("arguments", ["predict m many.csv", "inspect m --json", "--help"])
def test_a_closed_pipe_is_quiet(old, write, arguments):
    write("many.csv", "1,2,3,4\n" * 50_000)
    with subprocess.Popen(command(*arguments.split()), **PIPES) as process:
        process.stdout.close()
        assert all(line.startswith(b"note: ") for line in process.stderr)
        assert process.wait() == 0


@pytest.mark.parametrize("streams", ["2>&-", "2>/dev/full", "2>&1 | true", ">&- 2>&-", "<&- >&-"])
@pytest.mark.parametrize(
    "arguments", ["train shop.csv --units linear -o new", "predict m iris -o new"]
)
def test_closed_streams_lose_no_work(cli, old, shop, arguments, streams):
    if "full" in streams and not Path("/dev/full").exists():
        pytest.skip("needs a device that is always full")
    assert cli(*arguments.split()).code == 0
    expected = Path("new").read_bytes()
    Path("new").unlink()
    shell = ["sh", "-c", f'"$@" {streams}', "sh", *command(*arguments.split())]
    done = subprocess.run(shell, capture_output=True)
    assert Path("new").read_bytes() == expected and b"Traceback" not in done.stderr
    assert done.returncode == 0 or ">&-" in streams.split()


@pytest.mark.parametrize(
    ("arguments", "streams", "words"),
    [("predict m -", "<&-", b"input is closed"), ("predict m iris", ">&-", b"output is closed")],
)
def test_a_closed_stream_that_is_needed_gets_a_plain_message(old, arguments, streams, words):
    shell = ["sh", "-c", f'"$@" {streams}', "sh", *command(*arguments.split())]
    done = subprocess.run(shell, capture_output=True)
    assert done.returncode == 2 and words in done.stderr.splitlines()[-1]


def test_a_pipe_that_closes_as_on_windows_is_quiet(old):
    """There the error is EINVAL, which Linux gives for a write to an epoll descriptor."""
    if not sys.platform.startswith("linux"):
        pytest.skip("needs epoll")
    before = "import os, select; poll = select.epoll(); os.dup2(poll.fileno(), 1)"
    done = run("predict", "m", "iris", before=before)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("arguments", ["train iris2d -o m", "predict m iris -o out.xlsx"])
def test_a_signal_while_writing_leaves_no_draft(old, arguments, name):
    before = (
        f"import os, signal; signal.signal(signal.{name}, signal.SIG_DFL)\n"
        f"os.fsync = lambda file: signal.raise_signal(signal.{name})"
    )
    assert run(*arguments.split(), before=before).returncode == 128 + getattr(signal, name)
    assert [path.name for path in Path().iterdir()] == ["m"] and Path("m").read_bytes() == old


def test_a_table_or_a_model_is_not_replaced_by_another_kind(cli, refused, shop, old, write):
    table = Path(shop).read_bytes()
    for name in (shop, write("no-ending", table)):
        assert "is not a rosenblatt model" in refused("train", "iris", "-o", name)
        assert "End it in .onnx or .sql" in refused("export", "m", "-o", name)
        assert Path(name).read_bytes() == table
    assert "is not a table of predictions" in refused(
        "predict", "m", "iris", "-o", write("copy", old)
    )
    assert cli("train", "iris2d", "-o", "copy").code == 0
    assert "is not a table of predictions" in refused("predict", "m", "iris", "-o", shop)


@pytest.mark.parametrize("arguments", ["-h", "train -h"])
def test_help_asks_for_no_value_after_a_switch(arguments):
    page = run(*arguments.split(), check=True).stdout
    assert b"--help" in page
    assert b"<bool>" not in page


def test_a_console_that_is_not_utf8(cli, write):
    write("d.csv", "高度,类别 / 1,矮 / 5,高")
    cli("train", "d.csv", "-o", "m")
    narrow = os.environ | {"PYTHONIOENCODING": "ascii", "LC_ALL": "C", "PYTHONUTF8": "0"}
    assert b"\\u9ad8" in run("inspect", "m", env=narrow, check=True).stdout
    assert b"--holdout" in run("train", "--help", env=narrow, check=True).stdout
    assert b"converged" in run("trace", "d.csv", "--algorithm", "dual", env=narrow).stdout
    assert run("predict", "m", "d.csv", env=narrow).stdout.decode() == "prediction\n矮\n高\n"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", {"numpy", "scipy", "sklearn", "numba", "matplotlib"}),
        ("train --help", {"numpy"}),
        ("predict m iris", {"scipy", "pandas", "sklearn", "numba", "matplotlib"}),
        ("evaluate m iris", {"scipy", "pandas", "sklearn", "numba", "matplotlib"}),
        ("train iris", {"pandas", "sklearn", "matplotlib"}),
        ("train-tagger words.txt -o tagger", {"pyarrow", "sklearn", "matplotlib"}),
        ("tag tagger words.txt", {"pyarrow", "sklearn", "matplotlib"}),
    ],
)
def test_a_verb_imports_only_what_it_needs(old, cli, write, arguments, unwanted):
    if "tagger" in arguments:
        cli("train-tagger", write("words.txt", "Time N / flies V"), "-o", "tagger")
    before = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    modules = set(run(*arguments.split(), before=before, check=True).stderr.decode().split())
    assert "typer" in modules
    assert not modules & unwanted
