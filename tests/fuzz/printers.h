#pragma once

#include <optional>
#include <span>
#include <string>

#include "fuzz/kernel.h"

namespace syncprove::fuzz {

/// A module for the first kernel's architecture, whose kernels carry `.reqntid` if a block is given.
std::string print_ptx(std::span<const Kernel> kernels, const std::optional<Dim3>& required_block);

std::string print_cuda(std::span<const Kernel> kernels);

/// One kernel, without the helpers that it needs to compile.
std::string print_cuda_kernel(const Kernel& kernel);

}  // namespace syncprove::fuzz
