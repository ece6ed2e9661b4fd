"""Training on rows that come a piece at a time, and on files larger than memory."""
