"""From running text to tags, beside UDPipe 1, on UD English EWT and one thread.

    python benchmarks/tagging_text.py [--part dev] [--keep FOLDER]

The text has a paragraph a line. UD's own evaluation script scores both sides. UDPipe trains for up
to 20 minutes, so its model is kept in FOLDER, and is used again if it is there.
"""

import argparse
import gzip
import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tagging import DATA
from timing import machine, print_head, print_row, race
from udtools import udeval
from ufal import udpipe

import rosenblatt

TRAINING = DATA / "en_ewt-train.conllu.gz"


def paragraphs_of(conllu):
    paragraphs = []
    for line in conllu.splitlines():
        if line.startswith(("# newdoc", "# newpar")):
            paragraphs.append([])
        elif line.startswith("# text = "):
            paragraphs[-1].append(line.removeprefix("# text = "))
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def loaded(conllu):
    """The script needs a tree, so every word is made to depend on its sentence's first."""
    lines = []
    for line in conllu.splitlines():
        cells = line.split("\t")
        if cells[0].isdecimal():
            cells[6:9] = ["0", "root", "_"] if cells[0] == "1" else ["1", "dep", "_"]
        is_empty_node = "." in cells[0] and not line.startswith("#")
        if not is_empty_node:
            lines.append("\t".join(cells) + "\n")
    return udeval.load_conllu(io.StringIO("".join(lines)), "text", {})


def scores(true, found):
    result = udeval.evaluate(loaded(true), loaded(found))
    return [f"{100 * result[measure].f1:.2f}" for measure in ("Words", "Sentences", "UPOS")]


def kept_udpipe(folder):
    """UDPipe's model, which is trained if it is not there yet, and how that went."""
    path = folder / "en_ewt.udpipe"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        script = Path(__file__).with_name("tagging_udpipe.py")
        dev = DATA / "en_ewt-dev.conllu.gz"
        subprocess.run([sys.executable, script, TRAINING, dev, path], check=True)
    return udpipe.Model.load(str(path)), json.loads(Path(f"{path}.json").read_text())


def run_rosenblatt(*arguments, text=None):
    command = [sys.executable, "-m", "rosenblatt", *arguments]
    return subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    parser.add_argument("--keep", type=Path, default=Path("build/peers"), metavar="FOLDER")
    options = parser.parse_args()
    true = gzip.decompress((DATA / f"en_ewt-{options.part}.conllu.gz").read_bytes()).decode()
    paragraphs = paragraphs_of(true)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        start = time.perf_counter()
        run_rosenblatt("train-tagger", TRAINING, "-o", path)
        our_training = time.perf_counter() - start
        text = "\n".join(paragraphs)
        our_answer = run_rosenblatt("tag", path, "-", "--to", "conllu", text=text).stdout
        ours = rosenblatt.load(path)

    theirs, their_training = kept_udpipe(options.keep)
    default = udpipe.Pipeline.DEFAULT
    pipeline = udpipe.Pipeline(theirs, "tokenize", default, udpipe.Pipeline.NONE, "conllu")
    # For UDPipe, a blank line ends a paragraph.
    their_text = "\n\n".join(paragraphs)
    calls = [lambda: ours.annotate(paragraphs), lambda: pipeline.process(their_text)]
    (our_seconds, their_seconds), (_, their_answer) = race(calls, 7)

    n_words = len(loaded(true).words)
    print_head("", "words", "sentences", "tags", "training, s", "1,000 words a second")
    for name, answer, training, seconds in [
        ("rosenblatt", our_answer, our_training, our_seconds),
        ("UDPipe 1", their_answer, their_training["seconds"], their_seconds),
    ]:
        print_row(name, *scores(true, answer), f"{training:,.0f}", f"{n_words / seconds / 1e3:.0f}")
    print(f"\nrosenblatt is {their_seconds / our_seconds:.1f} times as fast from text to tags.")
    print(
        f"UDPipe ran {their_training['tokenizer_epochs']} epochs for its tokenizer, "
        f"and {their_training['tagger_epochs']} for its tagger."
    )
    print(machine())


if __name__ == "__main__":
    main()
