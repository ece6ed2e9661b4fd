"""The language in which the textbook's verbs speak. English text is the key to its translation."""

from contextvars import ContextVar
from functools import cache

LANGUAGES = ("en", "zh")

language = ContextVar("language", default="en")


def speak(lang: str) -> str:
    """For the rest of this context, which is one command's."""
    language.set(lang)
    return lang


def translated(text: str) -> str:
    """Our own words, never a user's. What has no translation stays in English."""
    return text if language.get() == "en" else catalogue(language.get()).get(text, text)


@cache
def catalogue(lang: str) -> dict[str, str]:
    import tomllib
    from importlib.resources import files

    return tomllib.loads((files(__package__) / f"{lang}.toml").read_text("utf-8"))
