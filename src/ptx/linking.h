// Modules as a whole: adding the functions that others define, and leaving kernels out.
#pragma once

#include <span>
#include <string>

#include "ptx/program.h"

namespace syncprove::ptx {

/// The module's text, followed by those of the libraries for its target that define a function that it, or one of
/// them, only declares. Their kernels are left out, and what is private to each gets a name of its own.
std::string link(const Module& module, std::span<const Module> libraries);

/// The text without the kernels that this one has nothing to do with. Every line keeps its number.
std::string without_other_kernels(const Program& program, const Function& kernel);

}  // namespace syncprove::ptx
