"""The machinery under the pages, which knows nothing of tables or models.

It caches results, shows progress, cancels work that a newer change has made pointless, compiles
the kernels on a first start, and holds work to the host's limits on time and memory.
"""
