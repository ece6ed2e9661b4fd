"""One column type a file."""
