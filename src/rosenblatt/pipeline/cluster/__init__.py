"""Training on a Dask cluster, by iterative parameter mixing. Import it under ``needs_extra``."""
