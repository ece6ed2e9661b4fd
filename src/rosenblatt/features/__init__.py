"""From a table to features and targets. What a column means is guessed here, in training."""
