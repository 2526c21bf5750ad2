"""Where work runs, for studies, searches and tabulations alike: here, in children or on Dask."""
