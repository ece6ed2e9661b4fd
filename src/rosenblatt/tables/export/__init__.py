"""A saved model in another program's format. See docs/scaling-out.md."""
