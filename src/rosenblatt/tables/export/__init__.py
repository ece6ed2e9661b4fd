"""A saved model in another program's format. See docs/deploying.md.

``description.py`` takes a model apart, with ``inputs.py`` for its columns. Each format prints those
parts. It has its own files, named after it, and is imported only when it is asked for.
"""
