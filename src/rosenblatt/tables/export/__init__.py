"""A saved model in another program's format. See docs/scaling-out.md.

Each format has its own files, named after it, and is imported only when it is asked for.
"""
