// Roles hand each other counts and tile numbers through shared memory. A load that steers a rendezvous is followed, and
// so are the writes that look as if they feed it. The second phase shows that no other write does (roles/cells.cpp).
#include <algorithm>

#include "ir/async.h"
#include "ir/closure.h"
#include "ir/passes.h"

namespace syncprove::ir {
namespace {

/// The cells of a ring lie this close together.
constexpr int64_t kMaxCellDistance = 64;
constexpr int kMaxOffsetDepth = 8;

struct Neighbourhood {
  uint32_t variable = kNone;
  int64_t offset = 0;
  bool is_common = true;  ///< It is not computed from a thread's index
};

int64_t constant_part(const Kernel& kernel, ValueId id, int depth = 0) {
  const Instruction& step = kernel[id];
  if (step.op == Op::Constant) return static_cast<int32_t>(step.immediate);
  int64_t sum = 0;
  if (depth < kMaxOffsetDepth && (step.op == Op::Add || step.op == Op::ZExt || step.op == Op::Trunc)) {
    for (const ValueId operand : step.operands) sum += constant_part(kernel, operand, depth + 1);
  }
  return sum;
}

/// Nothing unless it is one word of a shared variable of the block, at an address that needs no loaded data.
std::optional<Neighbourhood> neighbourhood_of(const Kernel& kernel, const Instruction& access) {
  const Memory& memory = access.memory;
  if (memory.bytes != kCellBytes || memory.by_warp || memory.strength == Strength::Volatile ||
      (memory.space != Space::Shared && memory.space != Space::Generic))
    return std::nullopt;
  Neighbourhood place{kNone, constant_part(kernel, access.operands[0])};
  bool is_plain = true;
  closure(kernel, {access.operands[0]}, [&](ValueId id, auto& work) {
    const Instruction& part = kernel[id];
    const auto which = static_cast<Builtin>(part.detail);
    is_plain &= part.op != Op::InPeer && part.op != Op::Element;
    place.is_common &= part.op != Op::Builtin || (which != Builtin::ThreadIndex && which != Builtin::Lane);
    if (part.op == Op::AddressOf && kernel.variables[part.index].space == Space::Shared) place.variable = part.index;
    if (is_plain) work.insert(work.end(), part.operands.begin(), part.operands.end());
  });
  return is_plain && place.variable != kNone ? std::optional(place) : std::nullopt;
}

std::vector<ValueId> steering_reads(const Kernel& kernel) {
  std::vector<ValueId> roots = steering_conditions(kernel, ControlFlow(kernel)), reads;
  for (ValueId id = 0; id < kernel.instructions.size(); ++id) {
    if (kernel[id].op == Op::CountDown || kernel[id].op == Op::WordBarrier) reads.push_back(id);
    if (kernel[id].op == Op::BulkCopy) {
      roots.push_back(BulkCopy(kernel[id]).bytes);
    } else if (is_rendezvous(kernel[id])) {
      roots.push_back(kernel[id].operands.size() > 1 ? kernel[id].operands[1] : id);
    }
  }
  closure(kernel, std::move(roots), [&](ValueId id, auto& work) {
    const Instruction& step = kernel[id];
    if (step.op != Op::Element) {
      work.insert(work.end(), step.operands.begin(), step.operands.end());
    } else if (kernel[step.operands[0]].op == Op::Load && step.width == 8 * kCellBytes) {
      reads.push_back(step.operands[0]);
    }
  });
  return reads;
}

}  // namespace

bool points_into_shared_variable(const Kernel& kernel, const Instruction& access) {
  return neighbourhood_of(kernel, access).has_value();
}

void find_cells(Kernel& kernel) {
  if (!has_roles(kernel)) return;
  std::vector<Neighbourhood> read;
  for (const ValueId id : steering_reads(kernel)) {
    const auto place = neighbourhood_of(kernel, kernel[id]);
    // Each warp may have a pipeline of its own, but a load by thread is most likely one of data.
    if (!place || (!place->is_common && kernel[id].op == Op::Load)) continue;
    read.push_back(*place);
    kernel.instructions[id].memory.is_followed = true;
  }
  if (read.empty()) return;
  const Graph users = users_of(kernel);
  for (ValueId id = 0; id < users.size(); ++id) {
    Instruction& step = kernel.instructions[id];
    const auto kind = static_cast<AtomicOp>(step.detail);
    const bool updates = step.op == Op::Atomic && (kind == AtomicOp::Add || kind == AtomicOp::And) && users[id].empty();
    if ((step.op != Op::Store && !updates) || kernel[step.operands[2]].width != 8 * kCellBytes) continue;
    const auto place = neighbourhood_of(kernel, step);
    step.memory.is_followed = place && std::ranges::any_of(read, [&](const Neighbourhood& other) {
                                return other.variable == place->variable && other.is_common == place->is_common &&
                                       std::abs(other.offset - place->offset) < kMaxCellDistance;
                              });
  }
}

}  // namespace syncprove::ir
