"""The analyst's verbs: train, predict, evaluate, inspect and export."""
