"""The way in for callers with callbacks."""

from rosenblatt.training.train import train_textbook

__all__ = ["train_textbook"]
