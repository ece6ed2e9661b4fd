from random import Random

import pytest

NAMES = ["Ada Lovelace", "Bo", "Carl von Linné", "Dora"]
PLACES = ["Oslo", "New York", "Rio de Janeiro"]


@pytest.fixture(scope="session")
def news():
    """Invented sentences with IOB2 tags, in which two names may stand side by side."""

    def make(count=60, seed=0):
        random, X, y = Random(seed), [], []
        for _ in range(count):
            parts = [(random.choice(NAMES), "PER"), (random.choice(["met", "told", "#", "_"]), "")]
            parts += [(random.choice(NAMES), "PER")] * random.randint(1, 2)
            parts += [("in", ""), (random.choice(PLACES), "LOC")] * random.randint(0, 1) + [
                (".", "")
            ]
            X.append([word for text, _ in parts for word in text.split()])
            y.append(
                [
                    f"{'BI'[k > 0]}-{kind}" if kind else "O"
                    for text, kind in parts
                    for k in range(len(text.split()))
                ]
            )
        return X, y

    return make


@pytest.fixture(scope="session")
def chinese():
    random = Random(0)
    slots = ["我 你 我们 老师 学生们", "爱 喜欢 去过 研究", "北京 上海 天安门 图书馆 机器"]
    return [[*(random.choice(words.split()) for words in slots), "。"] for _ in range(80)]
