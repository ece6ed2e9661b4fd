"""``train-tagger`` and tagging beside python-crfsuite, on four public corpora and one thread.

    python benchmarks/tagging.py [TASK ...]

Training is the whole command, from file to saved model: the best of two, in turn. Tagging is from
the test file's words, or texts, to tags with a loaded model. seqeval scores both sides' spans.
"""

import os
import sys
import tempfile
from pathlib import Path

from big_table import measured
from tagging_peer import TASKS, features, sentences

DATA = Path(os.environ.get("ROSENBLATT_SHARED", "../shared")) / "data/sequences"
FLAGS = {"conll2000": ["--features", "2"], "zh_gsdsimp": ["--segment"]}


def train(task, models):
    path, peer = DATA / TASKS[task][0].format("train"), Path(__file__).with_name("tagging_peer.py")
    ours = ["-m", "rosenblatt", "train-tagger", path, *FLAGS.get(task, []), "--json", "-o"]
    commands = [*ours, models[0]], [peer, task, path, models[1]]
    rounds = [[measured(*command)[:2] for command in commands] for _ in range(2)]
    return list(map(min, zip(*rounds, strict=True)))


def tag(task, models):
    """Each side's score and tokens a second; and how well our confidence ranks our errors."""
    import pycrfsuite
    from seqeval.metrics import accuracy_score, f1_score
    from sklearn.metrics import roc_auc_score
    from timing import race

    import rosenblatt

    X, y = map(list, zip(*sentences(task, DATA / TASKS[task][0].format("test")), strict=True))
    ours, theirs = rosenblatt.load(models[0]), pycrfsuite.Tagger()
    theirs.open(str(models[1]))
    words = [[token[0] for token in tokens] for tokens in X] if task in ("en_ewt", "wnut17") else X
    seconds, found = race(
        [lambda: ours.predict(words), lambda: [theirs.tag(features(x)) for x in X]], 3
    )
    sure = [number for own in ours.confidence(words) for number in own]
    if task == "zh_gsdsimp":
        sizes = [len(word) for own in found[0] for word in own]
        sure = [number for number, size in zip(sure, sizes, strict=True) for _ in range(size)]
        roles = [
            ["S" if len(w) == 1 else "B" + "I" * (len(w) - 2) + "E" for w in own]
            for own in found[0]
        ]
        found[0] = [[f"{role}-w" for role in "".join(own)] for own in roles]
    is_right = [
        a == b for pair in zip(y, found[0], strict=True) for a, b in zip(*pair, strict=True)
    ]
    score = accuracy_score if task == "en_ewt" else f1_score
    return (
        [score(y, each) for each in found],
        [len(sure) / s for s in seconds],
        roc_auc_score(is_right, sure),
    )


def main():
    tasks = sys.argv[1:] or list(TASKS)
    with tempfile.TemporaryDirectory() as folder:
        models = {task: [Path(folder, f"{task}.{side}") for side in "ab"] for task in tasks}
        # First, since a child's peak memory starts at its parent's.
        trained = {task: train(task, models[task]) for task in tasks}
        print("| | score | training, s | peak MB | model MB | 1,000 tokens a second | AUC |")
        print("|---" * 7 + "|")
        for task, ((seconds, peak), (their_seconds, their_peak)) in trained.items():
            scores, speeds, auc = tag(task, models[task])
            cells = [
                " / ".join(f"{100 * score:.2f}" for score in scores),
                f"{seconds:.1f} / {their_seconds:.1f} ({their_seconds / seconds:.1f}×)",
                f"{peak:.0f} / {their_peak:.0f}",
                " / ".join(f"{path.stat().st_size / 1e6:.1f}" for path in models[task]),
                f"{speeds[0] / 1e3:,.0f} / {speeds[1] / 1e3:,.0f} ({speeds[0] / speeds[1]:.1f}×)",
            ]
            print(f"| `{task}` | {' | '.join(cells)} | {auc:.2f} |")


if __name__ == "__main__":
    main()
