"""What the end-to-end tests and the benchmarks need to drive syncprove and the CUDA toolkit."""
