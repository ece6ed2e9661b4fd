"""The names, flags and JSON keys that the docs show, which programs may rely on.

A line of surface.txt is never changed or removed. Add one when the docs show a new name.
"""

import dataclasses
import inspect
from pathlib import Path

import rosenblatt
import rosenblatt.distributed
import rosenblatt.plot
from rosenblatt.cli.main import build

X, Y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
SEQUENCES = {
    "Tagger": ([["a", "b"]], [["A", "B"]]),
    "Segmenter": ([["a", "b"]],),
    "SequencePerceptron": ([[{"a": 1}]], [["A"]]),
}
JSON_COMMANDS = [
    "train iris -o m",
    "evaluate m iris",
    "inspect m",
    "trace textbook --algorithm primal,dual,delta,sklearn",
    "sweep textbook",
    "exercise --count 1",
    "separable xor",
    "separable iris",
    "train-tagger tags.txt -o t",
    "evaluate t tags.txt",
    "inspect t",
]
KEYED_BY_LABEL = ("per_class", "top_features")


def parameters(name, function):
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        where = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else f"place {place}"
        if parameter.name != "self":
            yield f"{name}({parameter.replace(annotation=parameter.empty)}) {where}"


def python_names():
    for module in (rosenblatt, rosenblatt.plot, rosenblatt.datasets, rosenblatt.distributed):
        for name in module.__all__:
            thing = getattr(module, name)
            yield from parameters(f"{module.__name__}.{name}", thing)
            for method, function in inspect.getmembers(thing, inspect.isfunction):
                is_ours = function.__module__.startswith("rosenblatt")
                if is_ours and not method.startswith("_"):
                    yield from parameters(f"{name}.{method}", function)


def results():
    for name in filter(lambda name: name[0].isupper(), rosenblatt.__all__):
        estimator, data = getattr(rosenblatt, name)(), SEQUENCES.get(name, (X, Y))
        if "trace" in estimator.get_params():
            estimator.set_params(trace=True, exact=True)
        for attribute in dir(estimator.fit(*data)):
            if attribute.endswith("_") and attribute[0] != "_" and hasattr(estimator, attribute):
                yield f"{name}.{attribute}"
    refusal = rosenblatt.check_separability([[0], [0]], [0, 1])
    step = rosenblatt.PrimalPerceptron(trace=True).fit(X, Y).trace_[0]
    records = {"separability": refusal, "witness": refusal.witness, "step": step}
    for name, record in records.items():
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(record))


def flags():
    for verb, command in build().commands.items():
        for parameter in command.params:
            yield from (f"{verb} {flag}" for flag in parameter.opts + parameter.secondary_opts)


def keys(path, value):
    if isinstance(value, list):
        for item in value:
            yield from keys(f"{path}[]", item)
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{'LABEL' if path.endswith(KEYED_BY_LABEL) else key}"
            yield inner
            yield from keys(inner, item)


def surface(cli):
    found = {*python_names(), *results(), *flags()}
    Path("tags.txt").write_text("a A\nb B\n")
    for command in map(str.split, JSON_COMMANDS):
        found.update(keys(f"{command[0]} --json ", cli(*command, "--json").json))
    return found


def test_no_documented_name_is_lost(cli):
    pinned = set(Path(__file__).with_name("surface.txt").read_text("utf-8").splitlines())
    assert sorted(pinned - surface(cli)) == [], "These were promised."
