"""The survey of library kernels."""
