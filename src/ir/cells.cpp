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
  uint8_t cell_bytes = kCellBytes;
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

/// Nothing unless it is in a shared variable of the block, at an address that needs no loaded data.
std::optional<Neighbourhood> neighbourhood_of(const Kernel& kernel, const Instruction& access) {
  const Memory& memory = access.memory;
  if (memory.by_warp || memory.strength == Strength::Volatile ||
      (memory.space != Space::Shared && memory.space != Space::Generic))
    return std::nullopt;
  Neighbourhood place{kNone, constant_part(kernel, access.operands[0])};
  bool is_plain = true;
  closure(kernel, {access.operands[0]}, [&](ValueId id, auto& work) {
    const Instruction& part = kernel[id];
    if (part.width == 1) return;
    const auto which = static_cast<Builtin>(part.detail);
    is_plain &= part.op != Op::InPeer && part.op != Op::Element;
    place.is_common &= part.op != Op::Builtin || (which != Builtin::ThreadIndex && which != Builtin::Lane);
    if (part.op == Op::AddressOf && kernel.variables[part.index].space == Space::Shared) place.variable = part.index;
    if (is_plain) work.insert(work.end(), part.operands.begin(), part.operands.end());
  });
  return is_plain && place.variable != kNone ? std::optional(place) : std::nullopt;
}

/// Each with the size of its cells.
std::vector<std::pair<ValueId, uint8_t>> steering_reads(const Kernel& kernel) {
  std::vector<ValueId> roots = steering_conditions(kernel, ControlFlow(kernel));
  std::vector<std::pair<ValueId, uint8_t>> reads;
  for (ValueId id = 0; id < kernel.instructions.size(); ++id) {
    const Instruction& step = kernel[id];
    if (step.op == Op::CountDown || step.op == Op::WordBarrier) reads.emplace_back(id, kCellBytes);
    if (step.op == Op::BulkCopy) {
      roots.push_back(BulkCopy(step).bytes);
    } else if (step.op == Op::TensorAccess || step.op == Op::Free) {
      roots.push_back(step.operands[0]);
    } else if (is_rendezvous(step)) {
      roots.push_back(step.operands.size() > 1 ? step.operands[1] : id);
    }
  }
  closure(kernel, std::move(roots), [&](ValueId id, auto& work) {
    const Instruction& step = kernel[id];
    if (step.op != Op::Element) {
      work.insert(work.end(), step.operands.begin(), step.operands.end());
    } else if (const Instruction& load = kernel[step.operands[0]]; load.op == Op::Load) {
      reads.emplace_back(step.operands[0], step.width / 8);
      // A tile's length may be looked up by its number.
      if (load.memory.space != Space::Shared) work.push_back(load.operands[0]);
    }
  });
  return reads;
}

/// Triton's spare warps each loop on a byte that sends them to their next task.
bool is_mailbox(const Kernel& kernel, const Neighbourhood& place) {
  return place.cell_bytes == 1 && !place.is_common &&
         std::ranges::count_if(kernel.sync_points, [](const SyncPoint& point) {
           return point.kind == SyncPoint::Kind::Barrier && !point.aligned;
         }) > 1;
}

/// The size of each value that the instruction puts into shared memory, or 0 if it cannot be followed.
unsigned written_part(const Kernel& kernel, const Instruction& step, bool is_result_used) {
  constexpr unsigned kLargestCell = 8;
  if (step.op == Op::BulkCopy) return BulkCopy(step).route == BulkCopy::Route::Answer ? kLargestCell : 0;
  const auto kind = static_cast<AtomicOp>(step.detail);
  const bool updates = step.op == Op::Atomic && (kind == AtomicOp::Add || kind == AtomicOp::And) && !is_result_used &&
                       step.memory.bytes == kCellBytes;
  if (step.op != Op::Store && !updates) return 0;
  const unsigned part = kernel[step.operands[2]].width / 8;
  return part * (step.operands.size() - 2) == step.memory.bytes ? part : 0;
}

}  // namespace

bool points_into_shared_variable(const Kernel& kernel, const Instruction& access) {
  return access.memory.bytes == kCellBytes && neighbourhood_of(kernel, access).has_value();
}

void find_cells(Kernel& kernel) {
  const bool has_other_roles = has_roles(kernel);
  if (!has_other_roles && std::ranges::all_of(kernel.sync_points, &SyncPoint::aligned)) return;
  std::vector<std::pair<ValueId, Neighbourhood>> reads;
  for (const auto& [id, bytes] : steering_reads(kernel)) {
    auto place = neighbourhood_of(kernel, kernel[id]);
    if (!place) continue;
    place->cell_bytes = bytes;
    // Each warp may have a pipeline of its own, but a load by thread is most likely one of data.
    if (place->is_common || kernel[id].op != Op::Load || is_mailbox(kernel, *place)) reads.emplace_back(id, *place);
  }
  if (!has_other_roles &&
      std::ranges::none_of(reads, [&](const auto& read) { return is_mailbox(kernel, read.second); }))
    return;
  const auto follow = [&](ValueId id, const Neighbourhood& place) {
    kernel.instructions[id].memory.is_followed = true;
    kernel.instructions[id].memory.cell_bytes = place.cell_bytes;
  };
  const Graph users = users_of(kernel);
  for (ValueId id = 0; id < users.size() && !reads.empty(); ++id) {
    const unsigned part = written_part(kernel, kernel[id], !users[id].empty());
    const auto place = part != 0 ? neighbourhood_of(kernel, kernel[id]) : std::nullopt;
    int64_t least = kMaxCellDistance;
    for (const auto& [read, other] : reads) {
      if (!place || other.variable != place->variable || other.cell_bytes > part ||
          (other.is_common != place->is_common && other.cell_bytes > 1) ||
          (kernel[id].op == Op::Atomic && other.cell_bytes != part) || std::abs(other.offset - place->offset) >= least)
        continue;
      least = std::abs(other.offset - place->offset);
      follow(id, other);
    }
  }
  for (const auto& [id, place] : reads) follow(id, place);
}

}  // namespace syncprove::ir
