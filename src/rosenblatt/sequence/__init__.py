"""Tagging and segmenting: corpus files, features, training, decoding and scores."""
