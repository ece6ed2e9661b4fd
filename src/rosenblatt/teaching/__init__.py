"""Traces, sweeps and the comparison with exact runs."""
