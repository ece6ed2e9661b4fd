"""Shortcuts: quicker ways to the result of a plain loop, which change no bit of it.

Start at ``selector``, which chooses among them by the shape of the data.
"""
