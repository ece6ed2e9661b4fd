"""Fitted models as plain data that can predict, and the model file. None of it needs Numba."""
