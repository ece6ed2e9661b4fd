"""scikit-learn classes: thin doors into ``training``."""
