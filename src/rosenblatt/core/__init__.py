"""The plain loops, one algorithm a file. They check no bounds: callers validate first."""
