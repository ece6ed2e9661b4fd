"""The language engineer's verbs: corpus files, features, training, decoding, scores and output."""
