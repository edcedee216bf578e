"""Runs jobs: the plan, the passes as Dask graphs, scratch space, resuming and publishing."""
