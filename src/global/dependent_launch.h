// In a programmatic dependent launch the grid before may still be writing, until `griddepcontrol.wait`.
#pragma once

#include "global/paths.h"

namespace syncprove::global {

struct EarlyAccess {
  ir::ValueId access = ir::kNone;
  ir::ParameterField pointer;
  bool is_non_coherent = false;  ///< It follows the wait, but may give what the bytes held before
};

/// The accesses through these pointers that are not shown to see what the grid before has written.
std::vector<EarlyAccess> find_early_accesses(const Source& source, const std::set<ir::ParameterField>& pointers);

bool awaits_grid(const ir::Instruction& step);

}  // namespace syncprove::global
