"""Tests of the MLIR passes, and what they share with the benchmark."""
