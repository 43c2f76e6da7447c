"""Scripts that compile third-party kernels written in Python, each in a process of its own."""
