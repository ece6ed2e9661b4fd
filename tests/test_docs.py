"""The docs' commands and examples run, and print what the docs show.

Each page has an empty folder. A ``csv NAME`` block is written there, a ``pycon`` block is a
doctest, and in a ``console`` block each line shown under a command must be in its output. A command
with ``psql`` runs in a shell, and reaches the tests' own server.
"""

import doctest
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from rosenblatt.cli.main import build
from rosenblatt.common import limits

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def text(page):
    return page.read_text("utf-8")


def is_runnable(page):
    return any(kind in ("console", "pycon") for kind, _, _ in BLOCK.findall(text(page)))


def psql_output(postgres, command):
    done = subprocess.run(["bash", "-c", command], env=postgres.environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b""), command
    return done.stdout.decode()


def check_commands(cli, request, block):
    for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *shown = example.splitlines()
        program, *arguments = shlex.split(command)
        if "psql" in [program, *arguments]:
            output = psql_output(request.getfixturevalue("postgres"), command)
        else:
            assert program == "rosenblatt"
            done = cli(*arguments)
            assert done.code == 2 * any(line.startswith("error: ") for line in shown), done
            output = done.out + done.err
        for line in shown:
            assert line.strip() == "..." or line.rstrip() in output, command


@pytest.mark.parametrize("page", [*filter(is_runnable, PAGES)], ids=lambda page: page.name)
def test_examples(cli, request, page):
    names = {}
    for kind, name, block in BLOCK.findall(text(page)):
        if kind == "csv":
            Path(name).write_text(block, "utf-8")
        elif kind == "console":
            check_commands(cli, request, block)
        elif kind == "pycon":
            example = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            complaints = []
            assert not runner.run(example, out=complaints.append, clear_globs=False).failed, (
                "".join(complaints)
            )
            names = example.globs


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text(page)))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_reference_has_every_flag():
    documented = set(re.findall(r"--\w[\w-]*", text(ROOT / "docs/command-line.md")))
    parameters = [each for verb in build().commands.values() for each in verb.params]
    flags = {flag for each in parameters for flag in each.opts + each.secondary_opts}
    assert {flag for flag in flags if flag.startswith("--")} == documented - {"--help", "--version"}


def test_the_table_of_limits_has_the_codes_figures():
    figures = re.findall(r"\d(?:[\d,]*\d)?", text(ROOT / "docs/limits.md"))
    stated = {int(figure.replace(",", "")) for figure in figures}
    assert {value for name, value in vars(limits).items() if name.isupper()} <= stated
