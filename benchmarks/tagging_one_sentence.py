"""A segmenter's call for one sentence beside LTP's, and a tagger's beside its own batch.

    python benchmarks/tagging_one_sentence.py [--rounds N]

LTP (``ltp-extension``) is an averaged perceptron in Rust. Both learn from zh_gsdsimp's training
file for 8 epochs, and then cut each sentence of its test file in a call of its own, on one thread.
A time counts only if those calls give what one call for all the sentences gives.
"""

import argparse
import tempfile
from pathlib import Path

from ltp_extension.perceptron import Algorithm, CWSTrainer
from tagging import DATA
from tagging_peer import TASKS, sentences
from timing import duration, machine, print_head, print_row, race

import rosenblatt

EPOCHS = 8


def read(task, part):
    return list(sentences(task, DATA / TASKS[task][0].format(part)))


def words_of(text, tags):
    words = []
    for character, tag in zip(text, tags, strict=True):
        if tag[0] in "BS":
            words.append("")
        words[-1] += character
    return words


def train_ltp(training):
    trainer = CWSTrainer()
    trainer.epoch = EPOCHS
    trainer.algorithm = Algorithm("AP", 1)
    trainer.verbose = False
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "words.txt")
        path.write_text("".join(" ".join(words) + "\n" for words in training), encoding="utf-8")
        trainer.load_train_data(str(path))
    return trainer.train()


def compare(name, model, X, peer, rounds):
    """Print a row of the table. Without a ``peer``, the model is compared with its own batch."""
    calls = [lambda: [model.predict([x])[0] for x in X], lambda: model.predict(X)]
    if peer:
        calls.append(lambda: [peer.predict(x) for x in X])
    seconds, answers = race(calls, rounds)
    if answers[0] != answers[1]:
        raise SystemExit(f"The {name}'s calls for one sentence differ from its batch.")
    times = [duration(each / len(X)) for each in seconds]
    beside_peer = [f"{seconds[0] / seconds[2]:.1f}"] if peer else ["–", "–"]
    print_row(name, *times, *beside_peer)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=9, help="timed runs of each; the best counts")
    rounds = parser.parse_args().rounds

    training = [words_of(*sentence) for sentence in read("zh_gsdsimp", "train")]
    segmenter = rosenblatt.Segmenter(max_iter=EPOCHS).fit(training)
    ltp = train_ltp(training)
    texts = [text for text, _ in read("zh_gsdsimp", "test")]

    tokens, tags = zip(*read("en_ewt", "train"), strict=True)
    words = [[word for (word,) in sentence] for sentence in tokens]
    tagger = rosenblatt.Tagger(max_iter=EPOCHS).fit(words, tags)
    new_words = [[word for (word,) in sentence] for sentence, _ in read("en_ewt", "test")]

    print(machine() + "\n")
    print_head("a sentence takes", "in its own call", "in a batch", "in LTP's call", "of LTP's")
    compare("segmenter", segmenter, texts, ltp, rounds)
    compare("tagger", tagger, new_words, None, rounds)


if __name__ == "__main__":
    main()
