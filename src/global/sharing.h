// What two grids that may overlap have in common: the pointers of one, and what the other does through them.
#pragma once

#include <map>
#include <set>

#include "ir/async.h"

namespace syncprove::global {

/// What the grid before does with the buffer behind a pointer while this one may be running, from harmless to worst.
enum class Sharing : uint8_t { None, MayRead, Read, MayWrite, Write };

/// A field at offset -1 stands for all of its parameter. A pointer that is not listed may be written.
using Sharings = std::map<ir::ParameterField, Sharing>;

/// An access to global memory, and the pointers that its address may come from.
struct PointerUse {
  ir::ValueId access = ir::kNone;
  bool writes = false;
  std::vector<ir::ParameterField> pointers;
  bool may_stray = false;  ///< It may also go elsewhere, as through a loaded pointer, a tensor map or a variable
};

std::vector<PointerUse> trace_pointers(const ir::Kernel& kernel, const std::set<ir::ParameterField>& pointers);

/// The non-coherent loads that are taken as read-only, though the kernel may write through the same pointer.
std::vector<ir::ValueId> find_doubtful_promises(const ir::Kernel& kernel);

/// What a kernel means to a grid that depends on it.
struct Leftovers {
  Sharings by_pointer;
  Sharing elsewhere = Sharing::None;
};

Leftovers find_leftovers(const ir::Kernel& kernel, const std::set<ir::ParameterField>& pointers);

}  // namespace syncprove::global
