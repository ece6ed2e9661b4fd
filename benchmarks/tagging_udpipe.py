"""Train UDPipe 1's tokenizer and tagger for as many epochs as fit in 20 minutes of CPU time.

    python benchmarks/tagging_udpipe.py TRAINING_FILE DEV_FILE MODEL

The tagger learns UPOS alone, as rosenblatt's does. UDPipe keeps the epoch that is best on the dev
file. The epochs and the time are written beside the model, in a file that ends in .json.
"""

import gzip
import json
import sys
import time
from pathlib import Path

from ufal import udpipe

SECONDS = 20 * 60
# UDPipe's own defaults, beyond which it is not trained.
MOST_TOKENIZER_EPOCHS = 100
MOST_TAGGER_EPOCHS = 20
UPOS_ALONE = (
    "use_lemma=0;provide_lemma=0;use_xpostag=0;provide_xpostag=0;use_feats=0;provide_feats=0"
)


def read(path):
    reader = udpipe.InputFormat.newConlluInputFormat()
    reader.setText(gzip.decompress(Path(path).read_bytes()).decode())
    sentences = udpipe.Sentences()
    sentence = udpipe.Sentence()
    while reader.nextSentence(sentence):
        sentences.append(sentence)
        sentence = udpipe.Sentence()
    return sentences


def train(sentences, dev, tokenizer_epochs, tagger_epochs):
    """Return a model and the seconds that it took. A part with no epochs is left out."""
    tokenizer = f"epochs={tokenizer_epochs}" if tokenizer_epochs else "none"
    tagger = f"iterations={tagger_epochs};{UPOS_ALONE}" if tagger_epochs else "none"
    error = udpipe.ProcessingError()
    start = time.process_time()
    model = udpipe.Trainer.train(
        "morphodita_parsito", sentences, dev, tokenizer, tagger, "none", error
    )
    if error.occurred():
        raise SystemExit(error.message)
    return model, time.process_time() - start


def main():
    training_path, dev_path, model_path = sys.argv[1:]
    sentences = read(training_path)
    dev = read(dev_path)
    _, tokenizer_seconds = train(sentences, dev, 1, 0)
    _, tagger_seconds = train(sentences, dev, 0, 1)

    # The tagger gets at most half of the time, and the tokenizer the rest.
    tagger_epochs = min(MOST_TAGGER_EPOCHS, max(1, int(SECONDS / 2 / tagger_seconds)))
    seconds_left = SECONDS - tagger_epochs * tagger_seconds
    tokenizer_epochs = min(MOST_TOKENIZER_EPOCHS, max(1, int(seconds_left / tokenizer_seconds)))
    model, seconds = train(sentences, dev, tokenizer_epochs, tagger_epochs)

    run = {"tokenizer_epochs": tokenizer_epochs, "tagger_epochs": tagger_epochs, "seconds": seconds}
    Path(f"{model_path}.json").write_text(json.dumps(run))
    Path(model_path).write_bytes(model)


if __name__ == "__main__":
    main()
