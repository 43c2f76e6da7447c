// Stands in for PyTorch's header.
#pragma once

#include "../CUDAGeneratorImpl.h"
