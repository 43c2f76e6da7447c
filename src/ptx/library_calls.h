// The functions that the driver supplies. Only their strings can be in shared memory: the heap is global.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ir/kernel.h"
#include "ptx/syntax.h"

namespace syncprove::ptx {

class Lowering;
struct KernelContext;

/// A call of `vprintf`. What it reads depends on its format, which is known only when all of the kernel is lowered.
struct Print {
  ir::BlockId block;  ///< Left empty for the reads
  ir::SiteId site;
  ir::ValueId format;
  ir::ValueId arguments;
};

/// Throws NotModelled for a function that is not known.
void lower_library_call(Lowering& lowering, std::string_view name, std::span<const Operand> results,
                        std::span<const Operand> arguments);

void add_reads_of_prints(KernelContext& context);

}  // namespace syncprove::ptx
