// The names by which the user knows parts of a kernel, and the IR as text.
#pragma once

#include <string>

#include "ir/precondition.h"

namespace syncprove::ir {

/// "128x1x1".
/// "64x1x1 or 128x1x1"; past `most`, only how many there are and their range.
std::string shapes_text(std::vector<Shape> shapes, size_t most = SIZE_MAX);

std::string shape_text(Shape shape);

/// "128,1,1".
std::string shape_flag(Shape shape);

/// A shared variable's name in the source.
std::string variable_name(const Variable& variable);

/// The name by which `--param` and `--assume` know a parameter, or bytes of one.
std::string parameter_name(const Kernel& kernel, const ParameterUse& use);

/// What a parameter, builtin or address is called in the source; empty for any other instruction.
std::string input_name(const Kernel& kernel, const Instruction& input);

std::string_view space_name(Space space);

std::string print(const Kernel& kernel);

}  // namespace syncprove::ir
