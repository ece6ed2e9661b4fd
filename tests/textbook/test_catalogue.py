"""The one catalogue of translations has a line for each phrase of ours, and no other line.

The phrases are sought in the whole source, so a text may move from one file to another.
"""

import ast
import re
from pathlib import Path

import pytest
import typer

import rosenblatt
from rosenblatt.cli.main import build
from rosenblatt.common.messages import catalogue, speaking, translated
from rosenblatt.textbook.page import english_words

CHINESE = catalogue("zh")
#: An f-string with less fixed text than this would match too many lines to tell anything.
MIN_FIXED_CHARACTERS = 12


@pytest.fixture(scope="module")
def nodes():
    """Every node of every module's syntax tree."""
    found = []
    for path in Path(rosenblatt.__file__).parent.rglob("*.py"):
        found += ast.walk(ast.parse(path.read_bytes()))
    return found


def is_text(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def translated_arguments(nodes):
    """The first argument of each call of ``tr`` or ``translated``."""
    for node in nodes:
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("tr", "translated"):
            yield node.args[0]


def translated_texts(nodes):
    """The texts that are translated: directly, by a local name, or out of a module's dict."""
    arguments = list(translated_arguments(nodes))
    texts = {argument.value for argument in arguments if is_text(argument)}
    for scope in nodes:
        if not isinstance(scope, ast.FunctionDef | ast.Module):
            continue
        inner = list(ast.walk(scope))
        for argument in translated_arguments(inner):
            if isinstance(scope, ast.FunctionDef) and isinstance(argument, ast.Name):
                values = assigned_values(inner, argument.id)
                texts.update(value.value for value in values if is_text(value))
            if isinstance(scope, ast.Module) and isinstance(argument, ast.Subscript):
                for table in assigned_values(scope.body, getattr(argument.value, "id", None)):
                    values = getattr(table, "values", [])
                    texts.update(value.value for value in values if is_text(value))
    return texts


def assigned_values(nodes, name):
    for node in nodes:
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == name:
            yield node.value


def help_texts():
    """The help of the student's verbs, as the command line has put it together."""
    texts = set()
    for verb in ("trace", "sweep", "separable", "playground", "exercise"):
        command = build().commands[verb]
        texts.add(command.help)
        for parameter in command.get_params(typer.Context(command)):
            texts.add(parameter.help)
            texts.add(getattr(parameter, "rich_help_panel", None))
    return {text for text in texts if isinstance(text, str)}


def patterns_of_f_strings(nodes):
    for node in nodes:
        if not isinstance(node, ast.JoinedStr):
            continue
        if sum(len(part.value) for part in node.values if is_text(part)) >= MIN_FIXED_CHARACTERS:
            parts = [re.escape(part.value) if is_text(part) else ".+" for part in node.values]
            yield re.compile("".join(parts))


def test_every_translated_phrase_has_its_line(nodes):
    in_source = translated_texts(nodes) - {""}
    assert len(in_source) > 200
    phrases = in_source | help_texts() | set(english_words().values())
    assert phrases - set(CHINESE) == set()


def test_both_languages_have_the_same_fields():
    def fields(text):
        return set(re.findall(r"\{.*?\}", text))

    assert [english for english, line in CHINESE.items() if fields(english) != fields(line)] == []


def test_every_line_is_used(nodes):
    constants = {node.value for node in nodes if is_text(node)}
    used = constants | help_texts()
    used |= {f"1 {noun}" for noun in constants}  # as `counted` looks them up
    used |= {f", {unit} {{}}" for unit in constants}  # as `Location` does
    for name, text in english_words().items():
        used |= {text, f"{text} [{name}]"}
    unused = set(CHINESE) - used
    for pattern in patterns_of_f_strings(nodes):
        unused = {line for line in unused if not pattern.fullmatch(line)}
    assert unused == set()


def test_a_context_picks_the_second_sense_and_a_block_restores_the_language():
    with speaking("zh"):
        assert translated("Start") == translated("Start", context="start") == "初始状态"
        assert translated("Start", context="first") == "回到开始"
    assert translated("Start", context="first") == "Start"
