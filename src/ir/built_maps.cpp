// Triton and others fill in a draft of a tensor map in shared memory, field by field, and then publish it. If the
// fields that make up the box are constants, no flag has to state it.
#include <map>

#include "ir/async.h"
#include "ir/closure.h"
#include "ir/effects.h"
#include "ir/passes.h"

namespace syncprove::ir {
namespace {

using Address = std::pair<ValueId, int64_t>;
using Draft = std::map<std::pair<MapField, uint32_t>, int64_t>;

constexpr int kMaxGuardDepth = 6;
constexpr int64_t kMaxRank = 5, kMaxBoxExtent = 256, kMaxBoxBytes = 1 << 20;

/// 0 if it is not known.
int64_t box_bytes(const Draft& draft) {
  static constexpr std::array kElementBytes{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
  const auto field = [&](MapField which, uint32_t dimension = 0) {
    const auto found = draft.find({which, dimension});
    return found != draft.end() ? found->second : -1;
  };
  const int64_t type = field(MapField::ElementType), last = field(MapField::Rank);
  if (type < 0 || type >= std::ssize(kElementBytes) || last < 0 || last >= kMaxRank) return 0;
  int64_t bytes = kElementBytes[type];
  for (uint32_t dimension = 0; dimension <= last; ++dimension) {
    const int64_t extent = field(MapField::Box, dimension);
    if (extent < 1 || extent > kMaxBoxExtent || field(MapField::ElementStride, dimension) != 1) return 0;
    bytes *= extent;
  }
  return bytes <= kMaxBoxBytes ? bytes : 0;
}

/// Equal values that a compiler has computed twice get one name.
Address address_of(const Kernel& kernel, ValueId value) {
  int64_t offset = 0;
  for (;; value = kernel[value].operands[0]) {
    const Address split = split_offset(kernel, value);
    value = split.first;
    offset += static_cast<int32_t>(split.second);
    if (kernel[value].op == Op::AddressOf) return {kNone - 1 - kernel[value].index, offset};
    if (kernel[value].op != Op::ZExt && kernel[value].op != Op::Trunc) return {value, offset};
  }
}

/// Whether two guards are spelled alike.
bool are_alike(const Kernel& kernel, ValueId first, ValueId second, int depth = 0) {
  const Instruction &a = kernel[first], &b = kernel[second];
  return first == second ||
         (depth < kMaxGuardDepth && (is_arithmetic(a.op) || a.op == Op::Constant || a.op == Op::Builtin) &&
          std::tie(a.op, a.width, a.operand_width, a.detail, a.index, a.immediate) ==
              std::tie(b.op, b.width, b.operand_width, b.detail, b.index, b.immediate) &&
          std::ranges::equal(a.operands, b.operands,
                             [&](ValueId x, ValueId y) { return are_alike(kernel, x, y, depth + 1); }));
}

/// Whether it only picks threads, and so holds in some thread in every launch or in none.
bool picks_threads(const Kernel& kernel, ValueId guard) {
  bool holds = true;
  closure(kernel, {guard}, [&](ValueId id, auto& work) {
    const Instruction& step = kernel[id];
    const auto builtin = static_cast<Builtin>(step.detail);
    holds &= is_arithmetic(step.op) || is_exchange(step.op) || step.op == Op::Constant ||
             (step.op == Op::Builtin && (builtin == Builtin::ThreadIndex || builtin == Builtin::Lane));
    work.insert(work.end(), step.operands.begin(), step.operands.end());
  });
  return holds;
}

/// Whether the draft is surely the same after it.
bool leaves_draft(const Instruction& step) {
  return !has_effect(step.op) || step.op == Op::Load || step.op == Op::Fence || step.op == Op::WarpBarrier;
}

/// A map at a computed address may be one of those at other addresses.
bool may_coincide(const Kernel& kernel, Address first, Address second) {
  const auto is_named = [&](ValueId base) {
    return base >= kernel.instructions.size() || kernel[base].op == Op::Parameter;
  };
  return first.first != second.first && (!is_named(first.first) || !is_named(second.first));
}

/// By the address of each map that is published: its box, or 0.
std::map<Address, int64_t> published_boxes(const Kernel& kernel) {
  std::map<Address, int64_t> boxes;
  for (const Block& block : kernel.blocks) {
    Address open{kNone, 0};
    Draft draft;
    ValueId guard = kNone;  // Of all the fields in the draft
    for (const ValueId id : block.body) {
      const Instruction& step = kernel[id];
      if (step.op != Op::Store && !leaves_draft(step)) draft.clear();
      if (step.op != Op::Store) continue;
      const auto field = static_cast<MapField>(step.detail);
      const Address target = address_of(kernel, step.operands[0]);
      if (field == MapField::Whole) {
        const int64_t bytes =
            address_of(kernel, step.operands.back()) == open && picks_threads(kernel, guard) ? box_bytes(draft) : 0;
        if (boxes.try_emplace(target, bytes).first->second != bytes) boxes[target] = 0;
      } else if (field != MapField::None && step.memory.space != Space::Shared) {
        return {};
      } else {
        if (std::exchange(open, target) != target || field == MapField::None ||
            !are_alike(kernel, guard, step.operands[1]))
          draft.clear();
        guard = step.operands[1];
        draft[{field, step.index}] = step.immediate;
      }
    }
  }
  std::map<Address, int64_t> sure = boxes;
  for (const auto& [address, bytes] : boxes) {
    for (const auto& [other, other_bytes] : boxes) {
      if (other_bytes != bytes && may_coincide(kernel, address, other)) sure[address] = 0;
    }
  }
  return sure;
}

}  // namespace

void find_built_boxes(Kernel& kernel) {
  if (!writes_tensor_maps(kernel)) return;
  const std::map<Address, int64_t> boxes = published_boxes(kernel);
  for (ValueId id = 0, count = kernel.instructions.size(); id < count; ++id) {
    if (kernel[id].op != Op::BulkCopy || !BulkCopy(kernel[id]).is_tensor) continue;
    const auto box = boxes.find(address_of(kernel, BulkCopy(kernel[id]).map()));
    if (box == boxes.end() || box->second == 0) continue;
    kernel.instructions[id].immediate |= BulkCopy::kSized;
    kernel.instructions[id].operands[2] = kernel.instructions.size();
    kernel.instructions.push_back({{Op::Constant, 32}, kernel[id].site, 0, box->second});
  }
}

}  // namespace syncprove::ir
