"""Tests of `opt -O2`, `explain --sass`, `bench` and `tune`."""
