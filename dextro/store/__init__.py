"""Rows at rest: the zarr store, and the plainer tables that imports leave in scratch space."""
