"""Arrays in, arrays out. Nothing here knows about Dask, zarr or files."""
