"""Settings and arrays in, a model and its history out: the epoch driver, solvers and tuning."""
