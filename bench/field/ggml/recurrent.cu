// ggml's scans and recurrent layers, as its own host code instantiates them.
#include "cumsum.cu"
#include "gla.cu"
#include "ssm-conv.cu"
#include "ssm-scan.cu"
#include "wkv.cu"
