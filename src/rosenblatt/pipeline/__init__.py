"""The one way from data to a model and its predictions: in memory, on disk or on a cluster."""
