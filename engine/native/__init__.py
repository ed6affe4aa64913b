"""What every compiled kernel needs: decorators, threads, array types and small data structures."""
