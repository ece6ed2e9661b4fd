"""The steps of ``train-tagger``, ``tag`` and ``evaluate``, each from its file to its result."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from operator import eq
from pathlib import Path

from rosenblatt.common.messages import Caution, Note, Option, counted, hint, listed, quoted
from rosenblatt.common.options import CorpusOptions, TagOptions, TrainTaggerOptions
from rosenblatt.common.progress import Progress, Reporter
from rosenblatt.common.settings import SequenceSettings
from rosenblatt.errors import InputError, NoRowsError
from rosenblatt.io.outputs import MODEL, TAGGED_TEXT, check_outputs, note_misleading_name, replacing
from rosenblatt.io.source import compressor_for
from rosenblatt.models.file import read_sequence_model, write_model
from rosenblatt.models.sequence_model import CorpusColumns, SequenceModel
from rosenblatt.tagging.corpus import Corpus
from rosenblatt.tagging.decoding import Decoder, Tagged
from rosenblatt.tagging.features import TokenFeatures
from rosenblatt.tagging.files import CorpusChunk, CorpusReader
from rosenblatt.tagging.layout import column_options, marks_missing_tags
from rosenblatt.tagging.lexicon import Lexicon, read_entries
from rosenblatt.tagging.scores import TagScores
from rosenblatt.tagging.tagged_files import tagged_text
from rosenblatt.tagging.training import Trainer

# A note about most of the words needs more than this many of them.
_ENOUGH_WORDS = 20
# The shares of the words from which the notes below are given.
_MANY_WITH_PUNCTUATION = 0.03
_MOST = 0.8
_NEARLY_ALL = 0.99
_ENDS_IN_PUNCTUATION = re.compile(r"[^\W\d_]{3}[.,;:!?]$")


@dataclass(frozen=True)
class TaggerResult:
    """A trained model, what it was trained on, and its scores on any test file."""

    model: SequenceModel
    sentences: int
    tokens: int
    # The distinct tags, spelt as in the training file.
    tags: list[str]
    test: TagScores | None


def train_tagger(data: str, options: TrainTaggerOptions, reporter: Reporter) -> TaggerResult:
    """Train a tagger or a segmenter on a file, and save and measure it if asked."""
    settings = SequenceSettings(max_iter=options.epochs, random_state=options.seed)
    check_outputs([(options.output, MODEL)], [data, options.test, options.lexicon], options.force)
    note_misleading_name(options.output, reporter.note)
    if data == options.test == "-":
        raise InputError(hint("Standard input cannot be both the data and {test}."))
    earlier = _read_earlier_model(options)
    asked_task = "segmenter" if options.segment else "tagger"
    task = earlier.task if earlier else asked_task
    _check_options_apply(task, options.reading)
    entries = read_entries(options.lexicon)

    reader = CorpusReader(task, options.reading, reporter.note, earlier)
    with reporter.stage("Reading") as progress:
        corpus, columns = reader.whole(data, progress)
    n_sentences = corpus.n_sentences
    n_tokens = len(corpus.words)
    tags = sorted(set(corpus.tags or ()))
    if len(tags) == 1 and not earlier:
        fault = f"{data} has only one tag, {quoted(tags[0])}."
        raise InputError(fault, hint(" Is {label} right?"))
    if task == "segmenter" and n_tokens == n_sentences:
        raise InputError(f"No sentence of {data} has two words. Put spaces between them.")
    _note_doubts_about_training_data(corpus, columns, reporter.note)

    trainer = Trainer(task, settings, corpus, entries, earlier)
    # The test file is read now, so that a fault in it shows before the time is spent on training.
    test_chunks = []
    if options.test is not None:
        test_reader = replace(reader, training_columns=columns)
        test_chunks = list(test_reader.chunks(options.test, Progress()))
    trainer.learn(corpus, settings.max_iter, reporter)
    model = replace(trainer.model(), columns=columns)
    del trainer, corpus  # Their memory is freed before the model is unpacked for the test.

    if options.output:
        write_model(model, options.output)
    scores = None
    if test_chunks:
        scores = _measure(Decoder(model), test_chunks, Lexicon(), reporter.note)
    return TaggerResult(model, n_sentences, n_tokens, tags or model.scheme.tags, scores)


def evaluate_tagger(
    model: SequenceModel, data: str, reading: CorpusOptions, lexicon: object, reporter: Reporter
) -> TagScores:
    """Measure a model on a file with the true tags or words."""
    _check_takes_words(model)
    _check_options_apply(model.task, reading)
    decoder = Decoder(model)
    reader = CorpusReader(model.task, reading, reporter.note, model)
    obeyed = decoder.lexicon(read_entries(lexicon))
    with reporter.stage("Tagging") as progress:
        return _measure(decoder, reader.chunks(data, progress), obeyed, reporter.note)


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
    model = read_sequence_model(model_path)
    form = options.to
    if not form and output and ".jsonl" in output.suffixes:
        form = "jsonl"
    reading = options.reading
    names_tag_column = reading.label is not None
    chunks = _tag_chunks(model, data, reading, options.lexicon, options.confidence, reporter)
    texts = (tagged_text(model, chunk, tagged, form, names_tag_column) for chunk, tagged in chunks)
    if output:
        _write_texts(texts, output)
    else:
        for text in texts:
            print_text(text)


def _write_texts(texts: Iterable[str], path: Path) -> None:
    """Write a file of UTF-8, which is compressed if its name says so."""
    open_compressed = compressor_for(path)
    with ExitStack() as stack:
        stream = stack.enter_context(replacing(path))
        if open_compressed:
            stream = stack.enter_context(open_compressed(stream, "wb"))
        for text in texts:
            stream.write(text.encode(errors="backslashreplace"))


def _tag_chunks(
    model: SequenceModel,
    data: str,
    reading: CorpusOptions,
    lexicon: object,
    with_confidence: bool,
    reporter: Reporter,
) -> Iterator[tuple[CorpusChunk, Tagged]]:
    """Yield each chunk of a file with the model's answer for it."""
    _check_takes_words(model)
    decoder = Decoder(model)
    reader = CorpusReader(model.task, reading, reporter.note, model, needs_answers=False)
    obeyed = decoder.lexicon(read_entries(lexicon))
    with reporter.stage("Tagging") as progress:
        chunks = _allowing_empty(reader.chunks(data, progress), reporter.note)
        for number, chunk in enumerate(chunks):
            if number == 0:
                _note_doubts_about_input(chunk, decoder, reporter.note)
            if model.task == "segmenter":
                tagged = decoder.segment(chunk.texts(model.keeps_runs), obeyed, with_confidence)
            else:
                tagged = decoder.tag(chunk.corpus, obeyed, with_confidence)
            yield chunk, tagged


def _read_earlier_model(options: TrainTaggerOptions) -> SequenceModel | None:
    if not options.from_:
        return None
    earlier = read_sequence_model(options.from_)
    _check_takes_words(earlier)
    if options.segment and earlier.task != "segmenter":
        fault = hint("{segment=True} does not go on from a tagger, which ")
        raise InputError(fault, f"{options.from_} is.")
    return earlier


def _measure(
    decoder: Decoder, chunks: Iterable[CorpusChunk], lexicon: Lexicon, note: Note
) -> TagScores:
    scheme = decoder.model.scheme
    scores = TagScores(scheme.marks_spans)
    tags: set[str] = set()
    for number, chunk in enumerate(chunks):
        if number == 0:
            _note_doubts_about_input(chunk, decoder, note)
        decoder.score(chunk.corpus, lexicon, scores)
        tags.update(chunk.corpus.tags or ())

    new_tags = sorted(tag for tag in tags if not scheme.knows(tag))
    if not new_tags:
        return scores
    if len(new_tags) == len(tags):
        known = listed(sorted(set(scheme.tags)), 6)
        lack = f"No tag of the file is one of the model's: it has {listed(new_tags, 6)}, "
        raise InputError(lack, f"and the model {known}.", hint(" Is {label} right?"))
    note(Caution(f"Counted as wrong: tags that are new to the model, {listed(new_tags, 6)}."))
    return scores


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


def _note_doubts_about_training_data(corpus: Corpus, columns: CorpusColumns, note: Note) -> None:
    """Warn of signs that the wrong column was taken, or that the sentences lack their answers."""
    words = corpus.words
    tags = corpus.tags
    if tags is None:
        n_characters = list(map(len, words)).count(1)
        if n_characters > max(_ENOUGH_WORDS, _NEARLY_ALL * len(words)):
            note(Caution("Nearly every word is one character, so the model learns to cut all."))
        return

    sample = words[:1000]
    n_same = sum(map(eq, sample, tags))
    if n_same > max(_ENOUGH_WORDS, len(sample) / 2):
        doubt = "Most tags are the words themselves, as lemmas are."
        note(Caution(doubt, hint(" Is {label} right?")))

    if marks_missing_tags(columns):
        n_blank = tags.count("_")
        if n_blank:
            share = f"{counted(n_blank, 'word')} of {len(tags):,}"
            lack = f"{share} have '_', CoNLL-U's mark for no tag. "
            note(Caution(lack, "Beside other tags, it is learnt as a tag."))


def _note_doubts_about_input(chunk: CorpusChunk, decoder: Decoder, note: Note) -> None:
    """Warn of signs that a file is not what the tagger was trained for."""
    if decoder.model.task != "tagger":
        return
    if chunk.layout.format == "text":
        _note_doubts_about_text(chunk.corpus, note)
    _note_strange_features(chunk, decoder.features, note)


def _note_doubts_about_text(corpus: Corpus, note: Note) -> None:
    words = corpus.words
    unsplit = list(filter(_ENDS_IN_PUNCTUATION.search, words))
    if len(unsplit) > _MANY_WITH_PUNCTUATION * len(words):
        note(
            f"Text is cut into words at spaces only, so {quoted(unsplit[0])} is one word. If the "
            "training file had punctuation apart, put spaces around it."
        )
    if len(words) == corpus.n_sentences > 1:
        remedy = hint("If the lines are the words of one sentence, pass {format='conll'}.")
        note("Each line has one word, and is taken for a sentence. " + remedy)


def _note_strange_features(chunk: CorpusChunk, features: TokenFeatures, note: Note) -> None:
    for number, place in enumerate(chunk.columns.features or [], 1):
        cells = chunk.corpus.columns[number]
        unknown = features.unknown(f"column{number}", cells)
        if len(unknown) > _MOST * len(cells):
            doubt = f"Column {place + 1} is read as a feature, but the model does not know its "
            examples = listed(list(dict.fromkeys(unknown)), 3)
            note(Caution(doubt, f"values, such as {examples}.", hint(" Is {features} right?")))
