"""`opt -O2` on other projects' kernels, at the sizes of inference."""
