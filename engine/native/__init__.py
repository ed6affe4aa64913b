"""What every kernel needs: compilation, threads, array types and small data structures."""
