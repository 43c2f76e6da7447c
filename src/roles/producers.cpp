#include "roles/producers.h"

#include "ir/async.h"

namespace syncprove::roles {

std::vector<bool> find_filling_blocks(const ir::Kernel& kernel, const ir::ControlFlow& flow) {
  using ir::Op;
  // Running totals, since the blocks of a loop are adjacent.
  std::vector<size_t> reads{0}, writes{0};
  for (const ir::Block& block : kernel.blocks) {
    reads.push_back(reads.back());
    writes.push_back(writes.back());
    for (const ir::ValueId id : block.body) {
      const ir::Instruction& step = kernel[id];
      const bool is_shared = step.memory.space == ir::Space::Shared;
      const bool sends = step.op == Op::BulkCopy && ir::BulkCopy(step).route == ir::BulkCopy::Route::Store;
      reads.back() +=
          sends || step.op == Op::MatrixRead || step.op == Op::OperandRead || (step.op == Op::Load && is_shared) ? 1
                                                                                                                 : 0;
      writes.back() += (step.op == Op::BulkCopy && ir::BulkCopy(step).route != ir::BulkCopy::Route::Answer) ||
                               step.op == Op::AsyncCopy || (step.op == Op::Store && is_shared)
                           ? 1
                           : 0;
    }
  }
  std::vector<bool> fills(kernel.blocks.size());
  for (ir::BlockId header = 0; header < fills.size(); ++header) {
    if (!flow.is_header(header)) continue;
    const ir::BlockId end = flow.loop_end[header];
    const bool is_read = reads[end] > reads[header];
    if (is_read || writes[end] > writes[header]) std::fill(fills.begin() + header, fills.begin() + end, !is_read);
  }
  return fills;
}

}  // namespace syncprove::roles
