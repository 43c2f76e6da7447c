#include "ordering/same_value.h"

#include "ir/passes.h"
#include "ordering/strides.h"

namespace syncprove::ordering {
namespace {

using domain::Lanes;
using ir::Op;

/// Each set of values on which the pairs agree costs a pass over the kernel.
constexpr size_t kMaxPasses = 32;

}  // namespace

std::optional<SameValueTest::Pairs> SameValueTest::find_pairs(const Event& store, const Overlap& overlap) const {
  Pairs pairs;
  if (overlap.far.empty()) {
    overlap.near.for_each([&](unsigned lane) {
      for (uint32_t rest = overlap.partners[lane]; rest != 0; rest &= rest - 1)
        pairs.push_back({lane, lane / 32 * 32 + std::countr_zero(rest)});
    });
    return pairs;
  }
  // An overlap does not list the partners in other warps.
  const Value address = store.access.address;
  if (!has_known_offsets(address)) return std::nullopt;
  std::vector<std::pair<int64_t, unsigned>> places;
  algebra_.possible_lanes(store.guard).for_each([&](unsigned lane) {
    places.emplace_back(address->constant[lane], lane);
  });
  std::sort(places.begin(), places.end());
  for (size_t i = 1; i < places.size(); ++i) {
    if (places[i].first - places[i - 1].first < store.access.bytes)
      pairs.push_back({places[i - 1].second, places[i].second});
  }
  return pairs;
}

std::optional<Lanes> SameValueTest::evaluate(const ir::Instruction& instruction) {
  domain::LanePool& pool = algebra_.pool();
  if (instruction.op == Op::Builtin) {
    switch (static_cast<ir::Builtin>(instruction.detail)) {
      case ir::Builtin::Lane: return pool.generate([](unsigned lane) { return lane % ir::kWarpSize; });
      case ir::Builtin::ThreadIndex:
        return pool.generate([&](unsigned lane) { return shape_.coordinate(lane, instruction.index); });
      case ir::Builtin::BlockSize: return Lanes{shape_.extent[instruction.index]};
      default: return std::nullopt;
    }
  }
  if (!ir::is_arithmetic(instruction.op) || instruction.op == Op::Float) return std::nullopt;
  std::vector<Lanes> operands;
  for (const ir::ValueId id : instruction.operands) {
    const auto number = kernel_.constant(id);
    if (!number && !thread_functions_[id]) return std::nullopt;
    operands.push_back(number ? Lanes{*number} : *thread_functions_[id]);
  }
  return pool.evaluate(instruction, operands);
}

const std::vector<std::optional<Lanes>>& SameValueTest::thread_functions() {
  if (!thread_functions_.empty()) return thread_functions_;
  thread_functions_.resize(kernel_.instructions.size());
  for (const ir::Block& block : kernel_.blocks) {
    for (const ir::ValueId id : block.body) thread_functions_[id] = evaluate(kernel_[id]);
  }
  return thread_functions_;
}

bool SameValueTest::is_independent(const ir::Instruction& store, std::vector<bool> agreeing, ir::ThreadBits differing) {
  if (dependences_.size() >= kMaxPasses && !dependences_.contains(agreeing)) return false;
  const ir::ThreadDependence& dependence = dependences_.try_emplace(agreeing, kernel_, flow_, agreeing).first->second;
  return std::all_of(store.operands.begin() + 2, store.operands.end(),
                     [&](ir::ValueId value) { return (dependence.of_value[value] & differing) == 0; });
}

bool SameValueTest::holds(const Event& store, const Overlap& overlap) {
  const ir::Instruction& instruction = kernel_[store.instruction];
  if (instruction.op != Op::Store) return false;
  const std::optional<Pairs> pairs = find_pairs(store, overlap);
  ir::ThreadBits differing = pairs ? 0 : ir::kAllThreadBits;
  for (const auto& [first, second] : pairs.value_or(Pairs()))
    differing |= (first ^ second) % 32 | (first / 32 != second / 32 ? ir::kWarpBit : 0);
  if (is_independent(instruction, {}, differing)) return true;
  if (!pairs || instruction.memory.by_warp) return false;
  std::vector<bool> agreeing;
  for (const std::optional<Lanes>& numbers : thread_functions()) {
    const auto agree = [&](const auto& pair) { return (*numbers)[pair[0]] == (*numbers)[pair[1]]; };
    agreeing.push_back(numbers && !numbers->is_uniform() && std::all_of(pairs->begin(), pairs->end(), agree));
  }
  return is_independent(instruction, std::move(agreeing), differing);
}

bool stores_global_data(const ir::Kernel& kernel, ir::ValueId store) {
  const std::vector<ir::ValueId>& operands = kernel[store].operands;
  const std::vector<bool> sources = ir::backward_slice(kernel, {operands.begin() + 2, operands.end()});
  for (ir::ValueId id = 0; id < sources.size(); ++id) {
    if (sources[id] && kernel[id].op == Op::Load && kernel[id].memory.space == ir::Space::Global) return true;
  }
  return false;
}

}  // namespace syncprove::ordering
