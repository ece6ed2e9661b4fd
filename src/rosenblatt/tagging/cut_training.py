"""Training a tagger together with the cuts of its running text."""

from dataclasses import replace

import numpy as np

from rosenblatt.common.progress import Reporter
from rosenblatt.common.settings import SequenceSettings
from rosenblatt.models.sequence_model import Cutting, SequenceModel
from rosenblatt.tagging.boundaries import is_unspaced
from rosenblatt.tagging.corpus import JOINED, LINE_END, NOT_SHOWN, SPACE, Corpus
from rosenblatt.tagging.cut_features import (
    ENDS,
    GOES_ON,
    SENTENCE_TEMPLATES,
    UNSPACED_WORD_TEMPLATES,
    WORD_TEMPLATES,
    OpenStretches,
    UnitCutter,
    inner_cuts_of,
    sentence_columns,
)
from rosenblatt.tagging.segments import are_characters, would_run_together
from rosenblatt.tagging.spacing import (
    PackedTexts,
    cuts_between,
    spaced_text,
)
from rosenblatt.tagging.training import Trainer

# From so many tokens on, the sentences are learnt in fewer epochs. More gain next to nothing.
_MANY_TOKENS = 50_000
_SENTENCE_EPOCHS = 4
# Text in a script such as Chinese has been cut already if more of its words stand before a space.
_MOST = 0.8
# Where a corpus marks no paragraphs, so many sentences are put on one line.
_SENTENCES_A_LINE = 6


def learn_with_cuts(trainer: Trainer, corpus: Corpus, epochs: int, reporter: Reporter) -> None:
    """Train on the corpus. A tagger of plain words also learns how its text is cut."""
    if trainer.task != "tagger" or len(corpus.columns) > 1:
        trainer.learn(corpus, epochs, reporter)
        return
    is_new = trainer.is_new
    written = corpus.as_written()
    shown = _showing_spacing(written)
    if shown and corpus.fused:
        # Running text has "del" where the corpus has "de" and "el", so the tagger must know both.
        sentences = corpus.starts.searchsorted([each.first for each in corpus.fused], "right") - 1
        corpus = Corpus.join([corpus, written.take(np.unique(sentences))])
    trainer.learn(corpus, epochs, reporter)

    settings = replace(trainer.settings, max_iter=epochs)
    with reporter.stage("Learning the cuts"):
        trainer.cutting = _learn_cutting(written, shown, trainer.cutting, is_new, settings)


def _learn_cutting(
    corpus: Corpus,
    shown: Corpus | None,
    earlier: Cutting | None,
    is_new: bool,
    settings: SequenceSettings,
) -> Cutting | None:
    """Choose how to cut words, and learn what the corpus shows. The rest stays as ``earlier``."""
    if not (is_new or earlier or shown):
        return None  # An older model that cuts at spaces goes on doing so.
    may_be_characters = is_new or (earlier is not None and earlier.words == "characters")
    if may_be_characters and are_characters(corpus.words):
        cutting = earlier or Cutting("characters")
    else:
        cutting = earlier or Cutting("unicode")
        if cutting.words == "characters":
            cutting = replace(cutting, words="unicode")  # Longer words have come since.
        spaced = _with_implied_spacing(corpus, bool(shown)) or shown
        if spaced:
            cutting = _with_word_model(cutting, spaced, settings)
    if shown:
        model = _sentence_model(shown, cutting.sentence_model, settings)
        cutting = replace(cutting, sentence_model=model)
    return cutting


def _showing_spacing(corpus: Corpus) -> Corpus | None:
    """The sentences that show their spacing, or None if the text was cut before it was written."""
    if corpus.gaps is None:
        return None
    is_filled = np.diff(corpus.starts) > 0
    is_shown = corpus.gaps.take(corpus.starts[:-1], mode="clip") != NOT_SHOWN
    shown = corpus.take(np.flatnonzero(is_filled & is_shown))
    assert shown.gaps is not None
    n_joined = np.count_nonzero(shown.gaps == JOINED)
    n_gaps = len(shown.gaps) - shown.n_sentences
    if not n_joined or (n_joined < (1 - _MOST) * n_gaps and is_unspaced(shown.words)):
        return None
    return shown


def _with_implied_spacing(corpus: Corpus, shows_some: bool) -> Corpus | None:
    """In a script such as Chinese, words touch unless the corpus shows otherwise."""
    if not is_unspaced(corpus.words):
        return None
    if corpus.gaps is not None and shows_some and NOT_SHOWN not in corpus.gaps:
        return corpus
    words = corpus.words
    implied = np.full(len(words), SPACE, np.int8)
    implied[:-1] = np.where(list(map(would_run_together, words, words[1:])), SPACE, JOINED)
    implied[corpus.starts[corpus.starts > 0] - 1] = LINE_END
    if corpus.gaps is None or not shows_some:
        return replace(corpus, gaps=implied)
    return replace(corpus, gaps=np.where(corpus.gaps == NOT_SHOWN, implied, corpus.gaps))


def _with_word_model(cutting: Cutting, corpus: Corpus, settings: SequenceSettings) -> Cutting:
    assert corpus.gaps is not None
    inner_cuts = sorted(inner_cuts_of(corpus.words, corpus.gaps).union(cutting.inner_cuts or []))
    packed = PackedTexts([spaced_text(corpus.words, corpus.gaps)])
    stretches = OpenStretches(packed, UnitCutter(inner_cuts))
    units = replace(stretches.units, tags=stretches.roles(cuts_between(corpus.words)))
    if not units.words:
        return cutting

    templates = UNSPACED_WORD_TEMPLATES if is_unspaced(corpus.words) else WORD_TEMPLATES
    trainer = Trainer("segmenter", settings, units, [], cutting.word_model, templates)
    trainer.learn_states(units, settings.max_iter, Reporter())
    return replace(cutting, words="learnt", word_model=trainer.model(), inner_cuts=inner_cuts)


def _sentence_model(
    corpus: Corpus, earlier: SequenceModel | None, settings: SequenceSettings
) -> SequenceModel:
    tags = [GOES_ON] * len(corpus.words)
    for last in (corpus.starts[1:] - 1).tolist():
        tags[last] = ENDS
    tokens = replace(sentence_columns(_as_lines(corpus)), tags=tags)
    trainer = Trainer("tagger", settings, tokens, [], earlier, SENTENCE_TEMPLATES)
    epochs = settings.max_iter
    if len(tags) >= _MANY_TOKENS:
        epochs = min(epochs, _SENTENCE_EPOCHS)
    trainer.learn_states(tokens, epochs, Reporter())
    return trainer.model()


def _as_lines(corpus: Corpus) -> Corpus:
    """Join the sentences into lines, which are the corpus's paragraphs where it marks those."""
    assert corpus.gaps is not None
    gaps = corpus.gaps.copy()
    lasts = corpus.starts[1:] - 1
    if not (gaps[:-1] == LINE_END).any():
        gaps[lasts[_SENTENCES_A_LINE - 1 :: _SENTENCES_A_LINE]] = LINE_END
        # A sentence with no stop, such as a heading, would not have run on into the next.
        if not is_unspaced(corpus.words):
            is_open = [corpus.words[last][-1:].isalnum() for last in lasts.tolist()]
            gaps[lasts[is_open]] = LINE_END
    gaps[-1] = LINE_END
    starts = np.append(0, np.flatnonzero(gaps == LINE_END) + 1)
    return Corpus(corpus.columns, starts, gaps=gaps)
