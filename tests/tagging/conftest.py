from random import Random

import pytest

NAMES = ["Ada Lovelace", "Bo", "Carl von Linné", "Dora"]
PLACES = ["Oslo", "New York", "Rio de Janeiro"]


@pytest.fixture(scope="session")
def news():
    """Invented sentences with IOB2 tags, in which two names may stand side by side."""

    def make(count=60, seed=0):
        random = Random(seed)
        X = []
        y = []
        for _ in range(count):
            parts = [(random.choice(NAMES), "PER"), (random.choice(["met", "told", "#", "_"]), "")]
            parts += [(random.choice(NAMES), "PER")] * random.randint(1, 2)
            parts += [("in", ""), (random.choice(PLACES), "LOC")] * random.randint(0, 1)
            parts.append((".", ""))
            words = []
            tags = []
            for text, kind in parts:
                for place, word in enumerate(text.split()):
                    role = "I" if place else "B"
                    words.append(word)
                    tags.append(f"{role}-{kind}" if kind else "O")
            X.append(words)
            y.append(tags)
        return X, y

    return make


@pytest.fixture(scope="session")
def chinese():
    """Invented sentences, each a list of words."""
    random = Random(0)
    slots = ["我 你 我们 老师 学生们", "爱 喜欢 去过 研究", "北京 上海 天安门 图书馆 机器"]
    return [[*(random.choice(words.split()) for words in slots), "。"] for _ in range(80)]
