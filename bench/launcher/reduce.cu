#include "classic/reduce_tree.cu"

void reduce(const float* in, float* out, int count) { reduce_tree<<<count / kThreads, kThreads>>>(in, out); }
