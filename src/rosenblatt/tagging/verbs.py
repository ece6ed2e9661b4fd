"""From a corpus file to a model, and a model applied to a file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rosenblatt.common.messages import Caution, Note, Option, hint, listed, quoted
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.settings import SequenceSettings
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.outputs import check_model_output, check_outputs
from rosenblatt.models.file import read_sequence_model, write_model
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tagging.decoding import Decoder, Tagged
from rosenblatt.tagging.files import (
    Chunk,
    CorpusReader,
    note_doubts_of_text,
    note_doubts_of_training,
    note_strange_features,
)
from rosenblatt.tagging.layout import CorpusOptions
from rosenblatt.tagging.lexicon import Lexicon, read_entries
from rosenblatt.tagging.scores import TagScores
from rosenblatt.tagging.training import Trainer


@dataclass(frozen=True)
class TaggerConfig:
    data: str
    reading: CorpusOptions
    settings: SequenceSettings
    segment: bool = False
    output: Path | None = None
    test: str | None = None
    lexicon: Path | None = None
    from_: Path | None = None


@dataclass(frozen=True)
class TaggerResult:
    model: SequenceModel
    sentences: int
    tokens: int
    tags: list[str]  # as the file has them
    test: TagScores | None


def train_tagger(config: TaggerConfig, reporter: Reporter) -> TaggerResult:
    check_outputs([config.output], [config.data, config.test, config.lexicon])
    check_model_output(config.output, reporter.note)
    if config.data == config.test == "-":
        raise InputError(hint("Standard input cannot be both the data and {test}."))
    earlier = of_words(read_sequence_model(config.from_)) if config.from_ else None
    if earlier and config.segment and earlier.task != "segmenter":
        raise InputError(
            hint("{segment=True} does not go on from a tagger, which "), f"{config.from_} is."
        )
    task = earlier.task if earlier else "segmenter" if config.segment else "tagger"
    _check_applicable(task, config.reading)
    entries = read_entries(config.lexicon)
    with reporter.stage("Reading") as progress:
        reader = CorpusReader(task, config.reading, reporter.note, earlier)
        corpus, columns = reader.whole(config.data, progress)
    tags = sorted(set(corpus.tags or ()))
    if len(tags) == 1 and not earlier:
        raise InputError(
            f"{config.data} has only one tag, {quoted(tags[0])}.", hint(" Is {label} right?")
        )
    if task == "segmenter" and len(corpus.words) == corpus.n_sentences:
        raise InputError(f"No sentence of {config.data} has two words. Put spaces between them.")
    note_doubts_of_training(corpus, columns, reporter.note)
    trainer = Trainer(task, config.settings, corpus, entries, earlier)
    tests: list[Chunk] = []
    if config.test is not None:  # now, so that a fault in it shows before the epochs
        tests = list(reader.chunks(config.test, Progress()))
    trainer.learn(corpus, config.settings.max_iter, reporter)
    model = replace(trainer.model(), columns=columns)
    sizes = corpus.n_sentences, len(corpus.words)
    del trainer, corpus
    if config.output:
        write_model(model, config.output)
    test = measure(Decoder(model), tests, Lexicon(), reporter.note) if tests else None
    return TaggerResult(model, *sizes, tags or model.scheme.tags, test)


def evaluate_tagger(
    model: SequenceModel, data: str, reading: CorpusOptions, lexicon: Any, reporter: Reporter
) -> TagScores:
    _check_applicable(of_words(model).task, reading)
    decoder, reader = Decoder(model), CorpusReader(model.task, reading, reporter.note, model)
    obeyed = decoder.lexicon(read_entries(lexicon))
    with reporter.stage("Tagging") as progress:
        return measure(decoder, reader.chunks(data, progress), obeyed, reporter.note)


def measure(decoder: Decoder, chunks: Iterable[Chunk], lexicon: Lexicon, note: Note) -> TagScores:
    model = decoder.model
    scores, met = TagScores(model.scheme.marks_spans), set[str]()
    for chunk in _noting_doubts(chunks, decoder, note):
        decoder.score(chunk.corpus, lexicon, scores)
        met.update(chunk.corpus.tags or ())
    if strays := sorted(tag for tag in met if not model.scheme.knows(tag)):
        if len(strays) == len(met):
            known = listed(sorted(set(model.scheme.tags)), 6)
            lack = f"No tag of the file is one of the model's: it has {listed(strays, 6)}, "
            raise InputError(lack, f"and the model {known}.", hint(" Is {label} right?"))
        note(Caution(f"Counted as wrong: tags that are new to the model, {listed(strays, 6)}."))
    return scores


def tag_file(
    model: SequenceModel,
    data: str,
    reading: CorpusOptions,
    lexicon: Any,
    with_confidence: bool,
    reporter: Reporter,
) -> Iterator[tuple[Chunk, Tagged]]:
    decoder, reader = (
        Decoder(of_words(model)),
        CorpusReader(model.task, reading, reporter.note, model, False),
    )
    obeyed = decoder.lexicon(read_entries(lexicon))
    with reporter.stage("Tagging") as progress:
        chunks = _unless_empty(reader.chunks(data, progress), reporter.note)
        for chunk in _noting_doubts(chunks, decoder, reporter.note):
            if model.task == "segmenter":
                yield chunk, decoder.segment(chunk.texts(model.keeps_runs), obeyed, with_confidence)
            else:
                yield chunk, decoder.tag(chunk.corpus, obeyed, with_confidence)


def _unless_empty(chunks: Iterable[Chunk], note: Note) -> Iterator[Chunk]:
    """Nothing to tag is no fault, as when a filter ahead in a pipe finds nothing."""
    try:
        yield from chunks
    except NoRowsError as empty:
        note(str(empty))


def _noting_doubts(chunks: Iterable[Chunk], decoder: Decoder, note: Note) -> Iterator[Chunk]:
    """The same chunks, with a note if the first does not suit a tagger."""
    for number, chunk in enumerate(chunks):
        if not number and decoder.model.task == "tagger":
            if chunk.layout.format == "text":
                note_doubts_of_text(chunk.corpus, note)
            note_strange_features(chunk.corpus, chunk.columns, decoder.features, note)
        yield chunk


def of_words(model: SequenceModel) -> SequenceModel:
    if model.task == "sequence":
        raise InputError(
            "This model is a SequencePerceptron, whose features a file of words lacks. Open it "
            "with rosenblatt.load, and give it the dicts that it was trained on."
        )
    return model


def _check_applicable(task: str, reading: CorpusOptions) -> None:
    for name in ("label", "features") if task == "segmenter" else ():
        if getattr(reading, name) is not None:
            raise InputError(
                Option(name), " does not apply to segmenting, which needs only the words."
            )
