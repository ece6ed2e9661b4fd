"""The steps of ``train-tagger``, ``tag`` and ``evaluate``, each from its file to its result."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from rosenblatt.common.messages import Note, Option, hint, quoted
from rosenblatt.common.options import CorpusOptions, EvaluateOptions, TagOptions, TrainTaggerOptions
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.settings import SequenceSettings
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.outputs import MODEL, TAGGED_TEXT, check_outputs, note_misleading_name, replacing
from rosenblatt.io.source import compressor_for
from rosenblatt.models.file import read_sequence_model, write_model
from rosenblatt.models.sequence_model import SequenceModel
from rosenblatt.tagging.annotations import tag_texts
from rosenblatt.tagging.chunks import CorpusChunk
from rosenblatt.tagging.column_choice import column_options
from rosenblatt.tagging.cut_training import learn_with_cuts
from rosenblatt.tagging.decoding import Decoder, Extras
from rosenblatt.tagging.doubts import note_doubts_about_input, note_doubts_about_training_data
from rosenblatt.tagging.evaluation import measure
from rosenblatt.tagging.files import CorpusReader
from rosenblatt.tagging.lexicon import read_entries
from rosenblatt.tagging.obeying import NO_LEXICON
from rosenblatt.tagging.running_text import LoadedModel
from rosenblatt.tagging.scores import TagScores
from rosenblatt.tagging.tagged_files import AnswerWriter, asked_form
from rosenblatt.tagging.training import Trainer


@dataclass(frozen=True)
class TaggerResult:
    """A trained model, what it was trained on, and its scores on any test file."""

    model: SequenceModel
    sentences: int
    tokens: int
    # The distinct tags, spelt as in the training file.
    tags: list[str]
    test: TagScores | None


def train_tagger(data: list[str], options: TrainTaggerOptions, reporter: Reporter) -> TaggerResult:
    """Train a tagger or a segmenter on some files, and save and measure it if asked."""
    settings = SequenceSettings(max_iter=options.epochs, random_state=options.seed)
    paths = _paths_of(data)
    check_outputs([(options.output, MODEL)], [*paths, options.test, options.lexicon], options.force)
    note_misleading_name(options.output, reporter.note)
    if options.test == "-" and "-" in paths:
        raise InputError(hint("Standard input cannot be both the data and {test}."))
    earlier = _read_earlier_model(options)
    asked_task = "segmenter" if options.segment else "tagger"
    task = earlier.task if earlier else asked_task
    _check_options_apply(task, options.reading)
    entries = read_entries(options.lexicon)

    reader = CorpusReader(task, options.reading, reporter.note, earlier)
    with reporter.stage("Reading") as progress:
        whole = replace(reader, needs_spacing=task == "tagger").whole(paths, progress)
    corpus = whole.corpus
    columns = whole.columns
    n_sentences = corpus.n_sentences
    n_tokens = len(corpus.words)
    tags = sorted(set(corpus.tags or ()))
    name = paths[0] if len(paths) == 1 else "the corpus"
    if len(tags) == 1 and not earlier:
        raise InputError(
            f"There is only one tag in {name}, {quoted(tags[0])}.", hint(" Is {label} right?")
        )
    if task == "segmenter" and n_tokens == n_sentences:
        raise InputError(f"No sentence of {name} has two words. Put spaces between them.")
    note_doubts_about_training_data(corpus, columns, reporter.note)
    if whole.has_numeric_tags:
        reporter.note("The tags are numbers, so they mark no spans. Names such as 'B-LOC' would.")

    trainer = Trainer(task, settings, corpus, entries, earlier)
    trainer.expect_numeric_tags(whole.has_numeric_tags)
    # The test file is read now, so that a fault in it shows before the time is spent on training.
    test_chunks = []
    if options.test is not None:
        test_reader = replace(reader, training_columns=columns)
        test_chunks = list(test_reader.chunks(options.test, Progress()))
    learn_with_cuts(trainer, corpus, settings.max_iter, reporter)
    model = replace(trainer.model(), columns=columns)
    del trainer, corpus, whole  # Their memory is freed before the model is unpacked for the test.

    if options.output:
        write_model(model, options.output)
    scores = None
    if test_chunks:
        scores = measure(Decoder(model), test_chunks, NO_LEXICON, reporter.note)
    return TaggerResult(model, n_sentences, n_tokens, tags or model.scheme.tags, scores)


def evaluate_tagger(
    model: SequenceModel,
    model_path: Path | None,
    paths: list[str],
    reading: CorpusOptions,
    options: EvaluateOptions,
    reporter: Reporter,
) -> TagScores:
    """Measure a model on files with the true tags or words, and list its errors if asked."""
    _check_takes_words(model)
    _check_options_apply(model.task, reading)
    loaded = LoadedModel(model)
    reader = CorpusReader(model.task, reading, reporter.note, model)
    with ExitStack() as stack:
        see_answers = None
        if options.errors:
            # This imports Arrow, which a tagger can otherwise do without.
            from rosenblatt.tagging.error_list import ERROR_LIST, error_list

            lexicon_path = options.lexicon if isinstance(options.lexicon, str | Path) else None
            inputs = [model_path, *paths, lexicon_path]
            check_outputs([(options.errors, ERROR_LIST)], inputs, options.force)
            see_answers = stack.enter_context(error_list(options.errors))
        lexicon = loaded.lexicons.get(options.lexicon)
        progress = stack.enter_context(reporter.stage("Tagging"))
        chunks = chain.from_iterable(reader.chunks(path, progress) for path in paths)
        return measure(loaded.decoder, chunks, lexicon, reporter.note, see_answers)


def tag(
    model_path: Path,
    data: str,
    options: TagOptions,
    reporter: Reporter,
    print_text: Callable[[str], None],
) -> None:
    """Tag a file. The answer goes to the file ``options.output``, or else to ``print_text``."""
    output = options.output
    check_outputs([(output, TAGGED_TEXT)], [model_path, data, options.lexicon], options.force)
    texts = _tagged_texts(read_sequence_model(model_path), data, options, reporter)
    if output:
        _write_texts(texts, output)
    else:
        for text in texts:
            print_text(text)


def _paths_of(data: list[str]) -> list[str]:
    """The files that the data names, with patterns expanded."""
    if len(data) == 1 and (data[0] == "-" or os.path.isfile(data[0])):  # noqa: PTH113
        return data
    # This imports Arrow, which one plain file should not have to wait for.
    from rosenblatt.io.read import paths_of

    return paths_of(data)


def _write_texts(texts: Iterable[str], path: Path) -> None:
    """Write a file of UTF-8, which is compressed if its name says so."""
    open_compressed = compressor_for(path)
    with ExitStack() as stack:
        stream = stack.enter_context(replacing(path))
        if open_compressed:
            stream = stack.enter_context(open_compressed(stream, "wb"))
        for text in texts:
            stream.write(text.encode(errors="backslashreplace"))


def _tagged_texts(
    model: SequenceModel, data: str, options: TagOptions, reporter: Reporter
) -> Iterator[str]:
    """Yield the answer for each chunk of a file, as it is to be written."""
    _check_takes_words(model)
    loaded = LoadedModel(model)
    writer = AnswerWriter(model, options, reporter.note)
    reader = CorpusReader(
        model.task,
        options.reading,
        reporter.note,
        model,
        needs_answers=False,
        needs_spacing=model.task == "tagger" and asked_form(options) in ("jsonl", "conllu"),
    )
    lexicon = loaded.lexicons.get(options.lexicon)
    extras = Extras(options.confidence, options.explain)
    with reporter.stage("Tagging") as progress:
        chunks = _allowing_empty(reader.chunks(data, progress), reporter.note)
        for number, chunk in enumerate(chunks):
            if number == 0 and not (options.tokenized and chunk.is_running):
                note_doubts_about_input(chunk, loaded.decoder, reporter.note)
            if chunk.is_running or model.task == "segmenter":
                texts = chunk.running_texts(model.keeps_runs)
                placed, tagged = tag_texts(loaded, texts, lexicon, extras, options.tokenized)
                yield writer.text(chunk, tagged, placed)
            else:
                yield writer.text(chunk, loaded.decoder.tag(chunk.corpus, lexicon, extras), None)


def _read_earlier_model(options: TrainTaggerOptions) -> SequenceModel | None:
    if not options.from_:
        return None
    earlier = read_sequence_model(options.from_)
    _check_takes_words(earlier)
    if options.segment and earlier.task != "segmenter":
        fault = hint("{segment=True} does not go on from a tagger, which ")
        raise InputError(fault, f"{options.from_} is.")
    return earlier


def _allowing_empty(chunks: Iterable[CorpusChunk], note: Note) -> Iterator[CorpusChunk]:
    """Having nothing to tag is no fault: a filter earlier in a pipe may have found nothing."""
    try:
        yield from chunks
    except NoRowsError as empty:
        note(str(empty))


def _check_takes_words(model: SequenceModel) -> None:
    if model.task == "sequence":
        raise InputError(
            "This model is a SequencePerceptron, whose features a file of words lacks. Open it "
            "with rosenblatt.load, and give it the dicts that it was trained on."
        )


def _check_options_apply(task: str, reading: CorpusOptions) -> None:
    unfit = [name for name in column_options(reading) if name != "word"]
    if task == "segmenter" and unfit:
        fault = " does not apply to segmenting, which needs only the words."
        raise InputError(Option(unfit[0]), fault)
