"""Where the rows are kept in training: in memory, on disk or on a Dask cluster."""
