"""The inner loops of training, one algorithm a file.

They are compiled, and check no array bounds, so callers must validate the data first.
"""
