"""Measuring a model on sentences whose tags, or words, are known."""

from collections.abc import Callable, Iterable

from rosenblatt.common.messages import Caution, Note, hint, listed
from rosenblatt.errors import InputError
from rosenblatt.tagging.chunks import CorpusChunk
from rosenblatt.tagging.corpus import Corpus
from rosenblatt.tagging.decoding import Decoder
from rosenblatt.tagging.doubts import note_doubts_about_input
from rosenblatt.tagging.known_words import are_in
from rosenblatt.tagging.obeying import ObeyedLexicon
from rosenblatt.tagging.scores import TagScores
from rosenblatt.tagging.stray_tags import TagCounts

# A function that is given each chunk, with the model's answer for each of its tokens.
SeeAnswers = Callable[[CorpusChunk, list[str]], None]


def add_scores(
    decoder: Decoder, gold: Corpus, lexicon: ObeyedLexicon, scores: TagScores
) -> list[str]:
    """Add to ``scores`` how the model does on a corpus, and return its answer for each token.

    A segmenter's answer for a word is the words that it finds in that place.
    """
    model = decoder.model
    is_unknown = None
    if model.vocabulary is not None:
        is_unknown = ~are_in(model.vocabulary, gold.words)
    if model.task == "segmenter":
        texts = ["".join(words) for words in gold.split(gold.words)]
        return scores.add_words(gold, decoder.segment(texts, lexicon).corpus, is_unknown)
    found = decoder.tag(gold, lexicon).corpus.tags or []
    scores.add_tags(gold, found, is_unknown)
    return found


def measure(
    decoder: Decoder,
    chunks: Iterable[CorpusChunk],
    lexicon: ObeyedLexicon,
    note: Note,
    see_answers: SeeAnswers | None = None,
) -> TagScores:
    """Score a model on the chunks of some files, and check that their tags are the model's."""
    scheme = decoder.model.scheme
    scores = TagScores(scheme.marks_spans)
    tags = TagCounts()
    for number, chunk in enumerate(chunks):
        if number == 0:
            note_doubts_about_input(chunk, decoder, note)
        answers = add_scores(decoder, chunk.corpus, lexicon, scores)
        tags.add(chunk.corpus.tags or [], chunk.place)
        if see_answers:
            see_answers(chunk, answers)

    if scheme.marks_spans:
        tags.check()
    new_tags = sorted(tag for tag in tags.counts if not scheme.knows(tag))
    if new_tags and len(new_tags) == len(tags.counts):
        known = listed(sorted(set(scheme.tags)), 6)
        lack = f"No tag of the file is one of the model's: it has {listed(new_tags, 6)}, "
        raise InputError(lack, f"and the model {known}.", hint(" Is {label} right?"))
    if new_tags:
        note(Caution(f"Counted as wrong: tags that are new to the model, {listed(new_tags, 6)}."))
    if not scores.true:
        note(Caution("The file has no spans, so F1 is 0.", hint(" Is {label} right?")))
    return scores
