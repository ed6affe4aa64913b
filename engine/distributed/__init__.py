"""Boosting on rows that are not all in memory: they are on disk, or on a Dask cluster.

A source (`sources`) hands the table's partitions to a pool of workers (`pool`, or `dask_pool` for
Dask). Each `Worker` keeps its rows in an `ArrayStore`. The `DistributedLearner` merges the
partitions' statistics, agrees on the bins, and then runs the ordinary histogram grower, for which a
`Coordinator` sends splits to the workers and sums the histograms that they return.
"""
