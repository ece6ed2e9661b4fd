"""From a table to features and classes. What a column means is guessed here, in training."""
