"""Epochs, stop rules, classes and threads: settings and arrays in, a model and its history out."""
