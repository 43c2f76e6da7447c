// Stands in for PyTorch's header. Only host code uses these.
#pragma once

#define C10_CUDA_CHECK(status) static_cast<void>(status)
#define C10_CUDA_KERNEL_LAUNCH_CHECK()
