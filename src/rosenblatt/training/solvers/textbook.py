"""The way in for callers with callbacks."""

from rosenblatt.training.train import train

train_textbook = train
