"""``rosenblatt playground``: a page to experiment in."""

from pathlib import Path

from rosenblatt.cli.lessons import Lang
from rosenblatt.cli.options import flag
from rosenblatt.cli.output import Terminal
from rosenblatt.io.outputs import check_outputs, check_replaces_only


def playground(
    output: Path = flag("FILE", "Where to write it.", "-o", "--output", default="playground.html"),
    lang: Lang = "en",
) -> None:
    """Write a page in which to move points and watch the perceptron learn."""
    check_outputs([output], [])
    check_replaces_only(output, "a page")
    from rosenblatt.textbook.comparison import built_in_lessons
    from rosenblatt.textbook.page import write_page

    write_page(output, built_in_lessons(), lang, Terminal().note)
