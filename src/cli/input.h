#pragma once

#include <memory>

#include "cli/request.h"
#include "ptx/program.h"

namespace syncprove::cli {

/// Reads a PTX file, or compiles a CUDA file to one. Throws InputError.
std::unique_ptr<ptx::Program> load_program(const std::string& path, const Request& request);

/// The kernels whose names match `--kernel`.
std::vector<const ptx::Function*> select_kernels(const ptx::Program& program, const Request& request);

/// Lowers a kernel, with its parameters named from the source where that can be read.
ir::Kernel lower_with_names(const ptx::Program& program, const ptx::Function& function);

/// The names in the parameter list of the function `name` that is defined at about `line`; empty if there is none.
std::vector<std::string> parameter_names(std::string_view source, uint32_t line, std::string_view name);

}  // namespace syncprove::cli
