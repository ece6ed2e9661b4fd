"""CRFsuite's averaged perceptron, with the usual features built in Python.

python benchmarks/tagging_peer.py TASK TRAINING_FILE MODEL
"""

import gzip
import re
import sys

import pycrfsuite

#: For each task: its files, the columns of its words and other features, and that of its tags.
TASKS = {
    "conll2000": ("conll2000-{}.txt.gz", (0, 1), 2),
    "en_ewt": ("en_ewt-{}.conllu.gz", (1,), 3),
    "zh_gsdsimp": ("zh_gsdsimp-{}.iob2.gz", (1,), None),
    "wnut17": ("wnut17-{}.conll.gz", (0,), 1),
}
CLASSES = str.maketrans(
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789", "A" * 26 + "a" * 26 + "0" * 10
)
REPEATS = re.compile(r"(.)\1+")


def sentences(task, path):
    """Each as its tokens, which are tuples, and their tags. A segmenter's are characters."""
    _, columns, label = TASKS[task]
    rows = []
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            cells = line.rstrip("\n").split(" " if task == "conll2000" else "\t")
            if line.strip() and (columns[0] == 0 or cells[0].isdecimal()):
                rows.append(cells)
            elif rows and not line.strip():
                yield tagged(rows, columns, label)
                rows = []
    if rows:
        yield tagged(rows, columns, label)


def tagged(rows, columns, label):
    if label is not None:
        return [tuple(row[k] for k in columns) for row in rows], [row[label] for row in rows]
    words = [row[columns[0]] for row in rows]
    roles = ("S" if len(word) == 1 else "B" + "I" * (len(word) - 2) + "E" for word in words)
    return "".join(words), [f"{role}-w" for role in "".join(roles)]


def features(tokens):
    if isinstance(tokens, str):
        text = f"^^{tokens}$$"
        return [
            ["bias", f"skip={text[at + 1]}{text[at + 3]}", f"class={tokens[at].translate(CLASSES)}"]
            + [f"c{k}={text[at + k]}" for k in range(5)]
            + [f"p{k}={text[at + k : at + k + 2]}" for k in range(4)]
            for at in range(len(tokens))
        ]
    lower = ["<s>"] * 2 + [token[0].lower() for token in tokens] + ["</s>"] * 2
    shapes = ["<s>", *(REPEATS.sub(r"\1", token[0].translate(CLASSES)) for token in tokens), "</s>"]
    parts = ["<s>"] * 2 + [token[-1] for token in tokens] + ["</s>"] * 2
    each = []
    for at, token in enumerate(tokens):
        word = lower[at + 2]
        own = ["bias", f"w={token[0]}", f"l={lower[at + 1]}|{word}", f"r={word}|{lower[at + 3]}"]
        own += [f"w{k}={lower[at + k]}" for k in range(5)] + [
            f"s{k}={shapes[at + k]}" for k in range(3)
        ]
        own += [f"pre{n}={word[:n]}" for n in (1, 2, 3)] + [
            f"suf{n}={word[-n:]}" for n in (1, 2, 3, 4)
        ]
        if len(token) > 1:
            own += [
                f"t{k}{n}={'|'.join(parts[at + k : at + k + n])}"
                for n in (1, 2, 3)
                for k in range(6 - n)
            ]
        each.append(own)
    return each


if __name__ == "__main__":
    task, path, model = sys.argv[1:]
    trainer = pycrfsuite.Trainer("ap", {"max_iterations": 15}, verbose=False)
    for tokens, tags in sentences(task, path):
        trainer.append(features(tokens), tags)
    trainer.train(model)
