#include "roles/registers.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "domain/range.h"
#include "ir/closure.h"
#include "ir/origins.h"
#include "ir/ring_skips.h"

namespace syncprove::roles {
namespace {

using ir::BlockId;
using ir::Instruction;
using ir::kNone;
using ir::Op;
using ir::ValueId;

/// A loop with no more turns than this is run out.
constexpr uint64_t kMaxExactTrips = 16;
constexpr int64_t kMaxPeriod = 32;
/// A stage may be cut out of a counter that has been scaled to bytes first.
constexpr int64_t kMaxScaledPeriod = 1 << 20;

bool is_comparison(Op op) { return op == Op::Eq || op == Op::SLt || op == Op::ULt; }
bool is_resize(Op op) { return op == Op::ZExt || op == Op::SExt || op == Op::Trunc; }

/// The value that this one is a constant away from.
ValueId without_constant(const ir::Kernel& kernel, ValueId id) {
  while (is_resize(kernel[id].op) || (kernel[id].op == Op::Add && kernel.constant(kernel[id].operands[1])))
    id = kernel[id].operands[0];
  return id;
}

/// Whether a test ends the loop after a few turns, given a counter's start, step and bound.
bool ends_soon(const ir::Kernel& kernel, ir::Loop loop, ValueId test, std::array<std::optional<int64_t>, 3> counter) {
  const auto [start, step, bound] = counter;
  if (!start || !step || !bound) return false;
  const auto length = static_cast<int64_t>(static_cast<uint64_t>(*bound) - *start);
  const auto leaves_by_test = [&](const ir::Block& block) {
    const bool tests = block.condition == test || (block.condition != kNone && kernel[block.condition].op == Op::Xor &&
                                                   kernel[block.condition].operands[0] == test);
    return tests && loop.contains(block.successors[0]) != loop.contains(block.successors[1]);
  };
  return domain::magnitude(length) / kMaxExactTrips <= domain::magnitude(*step) &&
         std::any_of(kernel.blocks.begin() + loop.header, kernel.blocks.begin() + loop.end, leaves_by_test);
}

/// By how much the operand must move for the result to repeat with this period.
int64_t operand_period(const Instruction& instruction, int64_t constant, int64_t period) {
  const bool divides = instruction.op >= Op::SDiv && instruction.op <= Op::URem;
  if (constant <= 0 || constant > INT32_MAX) return divides ? 1 : period;
  const auto unit = int64_t{1} << std::min<int64_t>(constant, 31);
  switch (instruction.op) {
    case Op::And: return std::lcm(period, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(constant) + 1)));
    case Op::URem:
    case Op::SRem: return std::lcm(period, constant);
    case Op::UDiv:
    case Op::SDiv: return period * constant;
    case Op::LShr:
    case Op::AShr: return period * unit;
    case Op::Mul: return period / std::gcd(period, constant);
    case Op::Shl: return period / std::gcd(period, unit);
    default: return period;
  }
}

}  // namespace

Registers::Registers(const ir::Kernel& kernel, const ir::ControlFlow& flow, const values::Slice& slice,
                     const ir::Launch& launch, const QuietRegions& quiet)
    : kernel_(kernel),
      flow_(flow),
      slice_(slice),
      launch_(launch),
      quiet_(quiet),
      block_of_(kernel.instructions.size()),
      value_in_slot_(slice.slot_count),
      stable_(kernel.instructions.size()),
      has_inner_counter_(kernel.blocks.size()),
      traits_(kernel.instructions.size()) {
  for (BlockId block = 0; block < kernel.blocks.size(); ++block) {
    for (const auto* list : {&kernel.blocks[block].phis, &kernel.blocks[block].body}) {
      for (const ValueId id : *list) {
        block_of_[id] = block;
        traits_[id].id = id;
        if (!slice.contains(id)) continue;
        in_order_.push_back(id);
        traits_[id].steers = slice.places_shared[slice.slot[id]];
        value_in_slot_[slice.slot[id]] = id;
      }
    }
  }
  find_stable_loads();
  for (const ValueId id : in_order_) {
    if (kernel[id].op == Op::Phi && flow.is_header(block_of_[id])) find_counter(block_of_[id], id);
  }
  for (const ValueId id : in_order_) {
    if (kernel[id].op == Op::Phi && !flow.is_header(block_of_[id]) && traits_[id].starts_loop) find_anchor(id);
  }
  find_positions();
  find_growth();

  find_periods();
}

void Registers::find_stable_loads() {
  const ir::PointerOrigins origins(kernel_);
  for (const ValueId id : in_order_) {
    const Instruction& load = kernel_[id];
    if (load.op != Op::Load || load.memory.strength != ir::Strength::Weak) continue;
    const ir::Space space = load.memory.space;
    stable_[id] = load.memory.read_only || space == ir::Space::Constant;
    if (stable_[id] || (space != ir::Space::Global && space != ir::Space::Generic)) continue;
    const ir::Origins read = origins.of_access(load);
    stable_[id] = read != 0 && !load.memory.may_change && ((read | origins.written()) & ir::kLoadedPointers) == 0;
  }
}

bool Registers::is_root(ValueId id) const {
  const Instruction& instruction = kernel_[id];
  const Op op = instruction.op;
  if (quiet_.in_quiet_loop[block_of_[id]] || traits_[id].modulus != 0) return true;
  if (op == Op::Element) return !stable_[instruction.operands[0]];
  if (op == Op::Float) return instruction.immediate == 0;
  return !ir::is_arithmetic(op) && op != Op::Parameter && op != Op::Builtin && op != Op::AddressOf &&
         op != Op::InPeer && !stable_[id];
}

bool Registers::has_varying_length() const {
  return std::ranges::any_of(traits_, [&](const Root& root) {
    return !quiet_.in_quiet_loop[block_of_[root.id]] && std::ranges::any_of(root.bounds, &Bound::varies);
  });
}

bool Registers::leaves_loop_by_invariant(BlockId id) const {
  const ir::Block& block = kernel_.blocks[id];
  if (flow_.loop_depth[id] == 0 || flow_.loop_depth[block.successors[0]] == flow_.loop_depth[block.successors[1]])
    return false;
  BlockId header = id;
  while (header > 0 && !(flow_.is_header(header) && flow_.loop_at(header).contains(id))) --header;
  const ir::Loop loop = flow_.loop_at(header);
  return loop.contains(block.successors[0]) != loop.contains(block.successors[1]) &&
         is_invariant(loop, block.condition);
}

bool Registers::has_ended(BlockId header, BlockId block) const {
  const BlockId end = flow_.loop_end[header];
  if (block < end) return false;
  const auto [entry, is_new] = followers_.try_emplace(header, kernel_.blocks.size());
  std::vector<bool>& follows = entry->second;
  for (BlockId id = header; is_new && id < follows.size(); ++id) {
    follows[id] = id < end || std::ranges::any_of(kernel_.blocks[id].predecessors,
                                                  [&](BlockId from) { return from < id && follows[from]; });
  }
  return follows[block];
}

std::optional<int64_t> Registers::fixed(ValueId id, int depth) const {
  constexpr int kMaxDepth = 4;
  const Instruction& step = kernel_[id];
  if (step.op == Op::Parameter) {
    const auto given = launch_.parameters.find({step.index, step.immediate});
    if (given == launch_.parameters.end() || given->second.width < step.width) return std::nullopt;
    return ir::wrap(given->second.value, step.width);
  }
  if (!ir::is_arithmetic(step.op) || step.op == Op::Float || depth == kMaxDepth || launch_.parameters.empty())
    return kernel_.constant(id);
  std::vector<int64_t> parts;
  for (const ValueId part : step.operands) {
    const auto number = fixed(part, depth + 1);
    if (!number) return std::nullopt;
    parts.push_back(*number);
  }
  return ir::evaluate(step, parts);
}

bool Registers::is_invariant(ir::Loop loop, ValueId id, int depth) const {
  constexpr int kMaxDepth = 4;
  return kernel_.constant(id) || !loop.contains(block_of_[id]) ||
         (!is_root(id) && depth < kMaxDepth &&
          std::ranges::all_of(kernel_[id].operands, [&](ValueId part) { return is_invariant(loop, part, depth + 1); }));
}

/// In a loop over all the steps of all tiles, a second counter starts again with each tile. Unlike a ring's slot, it is
/// only ever compared, and with a number that is not a constant.
bool Registers::counts_steps_of_tile(ir::Loop loop, ValueId phi) const {
  std::vector<bool> is_own(kernel_.instructions.size());
  is_own[phi] = true;
  bool has_bound = false;
  for (const ValueId id : in_order_) {
    const Instruction& step = kernel_[id];
    const auto own = [&](ValueId part) -> bool { return is_own[part]; };
    if (!traits_[id].steers || std::ranges::none_of(step.operands, own)) continue;
    if (is_comparison(step.op)) {
      has_bound |= std::ranges::any_of(
          step.operands, [&](ValueId part) { return !kernel_.constant(part) && is_invariant(loop, part); });
    } else if (step.op == Op::Select || step.op == Op::Phi ||
               (step.op == Op::Add && kernel_.constant(step.operands[1]))) {
      is_own[id] = true;
    } else {
      return false;
    }
  }
  return has_bound;
}

/// A counter only ever has something added to it.
void Registers::find_counter(BlockId header, ValueId phi) {
  const ir::Loop loop = flow_.loop_at(header);
  const std::vector<BlockId>& from = kernel_.blocks[header].predecessors;
  std::vector<ValueId> starts, nexts;
  for (size_t i = 0; i < from.size(); ++i) (from[i] < header ? starts : nexts).push_back(kernel_[phi].operands[i]);
  std::vector<bool> depends(kernel_.instructions.size());
  depends[phi] = true;
  const auto uses_phi = [&](ValueId id) { return static_cast<bool>(depends[id]); };
  for (const ValueId id : in_order_) {
    const std::vector<ValueId>& operands = kernel_[id].operands;
    if (block_of_[id] >= header && block_of_[id] < loop.end && (kernel_[id].op != Op::Phi || block_of_[id] != header))
      depends[id] = std::any_of(operands.begin(), operands.end(), uses_phi);
  }
  Root& root = traits_[phi];
  bool counts = true;
  ir::closure(kernel_, nexts, [&](ValueId id, auto& work) {
    const Instruction& step = kernel_[id];
    if (id == phi) return;
    if (kernel_.constant(id) && (root.restarts = counts_steps_of_tile(loop, phi))) return;
    const bool chooses = step.op == Op::Phi || step.op == Op::Select, adds = step.op == Op::Add || step.op == Op::Sub;
    const auto first = step.operands.begin() + (step.op == Op::Select ? 1 : 0);
    const auto uses = std::count_if(first, step.operands.end(), uses_phi);
    counts &= depends[id] && (chooses || is_resize(step.op) || (adds && uses == 1));
    root.scrambles |= depends[id] && !chooses && !is_resize(step.op) && step.op != Op::Shuffle && !(adds && uses == 1);
    if (depends[id])
      std::copy_if(first, step.operands.end(), std::back_inserter(work),
                   [&](ValueId operand) { return chooses || depends[operand]; });
  });
  if (!counts) return;
  root.grows = true;
  for (BlockId outer = 0; outer < header && !quiet_.in_quiet_loop[header]; ++outer) {
    if (flow_.is_header(outer) && flow_.loop_at(outer).contains(header)) has_inner_counter_[outer] = true;
  }
  if (std::count(starts.begin(), starts.end(), starts[0]) == std::ssize(starts)) root.start = starts[0];
  if (root.start != kNone && root.steers) traits_[root.start].starts_loop = true;
  find_bounds(loop, root, nexts[0]);
}

void Registers::find_bounds(ir::Loop loop, Root& counter, ValueId next) {
  const auto is_invariant = [&](ValueId id) { return this->is_invariant(loop, id); };
  const bool adds = kernel_[next].op == Op::Add && kernel_[next].operands[0] == counter.id;
  const ValueId step = adds && is_invariant(kernel_[next].operands[1]) ? kernel_[next].operands[1] : kNone;
  if (const auto [base, offset] = ir::split_offset(kernel_, next); base == counter.id) counter.stride = offset;
  for (const ValueId id : in_order_) {
    const Instruction& test = kernel_[id];
    for (size_t side = 0; is_comparison(test.op) && traits_[id].steers && loop.contains(block_of_[id]) && side < 2;
         ++side) {
      ValueId compared = without_constant(kernel_, test.operands[side]);
      Bound bound{test.operands[1 - side]};
      // Unrolled loops often end when `counter + (n % 4 - n)` is 0.
      if (const Instruction& sum = kernel_[compared];
          compared != next && (sum.op == Op::Add || sum.op == Op::Sub) && kernel_.constant(bound.value)) {
        const size_t fixed = is_invariant(sum.operands[0]) ? 0 : 1;
        bound = {.value = sum.operands[fixed], .is_negated = sum.op == Op::Add};
        compared = without_constant(kernel_, sum.operands[1 - fixed]);
      }
      if (const auto limit = kernel_.constant(bound.value);
          limit && counter.start != kNone && kernel_.constant(counter.start) &&
          ir::split_offset(kernel_, test.operands[side]).first == counter.id) {
        const __int128 first = __int128{*limit} - ir::split_offset(kernel_, test.operands[side]).second +
                               (side == 1 || test.op == Op::Eq ? 1 : 0);
        const __int128 turns = first - kernel_[counter.start].immediate;
        if (turns > 1 && turns <= kMaxExactTrips)
          counter.threshold = std::max(counter.threshold.value_or(INT64_MIN), static_cast<int64_t>(first));
      }
      if (compared == next) bound.step = step;
      if ((compared != counter.id && bound.step == kNone) || !is_invariant(bound.value)) continue;
      bound.varies =
          depends_on_outer_turn(loop.header, {bound.value, counter.start != kNone ? counter.start : bound.value});
      // A second test against the same number, give or take a constant.
      counter.looks_ahead |= std::any_of(counter.bounds.begin(), counter.bounds.end(), [&](const Bound& other) {
        return !kernel_.constant(bound.value) &&
               without_constant(kernel_, other.value) == without_constant(kernel_, bound.value);
      });
      if (std::find(counter.bounds.begin(), counter.bounds.end(), bound) != counter.bounds.end()) continue;
      counter.bounds.push_back(bound);
      if (step != kNone && bound.value == test.operands[1 - side] && counter.start != kNone &&
          ends_soon(kernel_, loop, id, {fixed(counter.start), fixed(step), fixed(bound.value)}))
        counter.grows = false;
    }
  }
}

bool Registers::depends_on_outer_turn(BlockId header, std::vector<ValueId> values) const {
  bool depends = false;
  ir::closure(kernel_, std::move(values), [&](ValueId id, auto& work) {
    const BlockId block = block_of_[id];
    depends |=
        kernel_[id].op == Op::Phi && block != header && flow_.is_header(block) && flow_.loop_at(block).contains(header);
    work.insert(work.end(), kernel_[id].operands.begin(), kernel_[id].operands.end());
  });
  return depends;
}

/// A loop may start one or two turns short of a length, or where an earlier one that started so has stopped.
void Registers::find_anchor(ValueId phi) {
  std::set<ValueId> anchors;
  ir::closure(kernel_, kernel_[phi].operands, [&](ValueId id, auto& work) {
    const ValueId base = ir::split_offset(kernel_, id).first;
    const bool is_round_it = kernel_[id].op == Op::Phi && flow_.is_header(block_of_[id]) &&
                             flow_.loop_at(block_of_[id]).contains(block_of_[phi]);
    if (base != id) {
      work.push_back(base);
    } else if (kernel_[id].op == Op::Phi && traits_[id].start != kNone && !is_round_it) {
      work.push_back(traits_[id].start);
    } else {
      anchors.insert(id);
    }
  });
  const ValueId anchor = *anchors.begin();
  if (anchors.size() == 1 && !kernel_.constant(anchor) && flow_.dominates(block_of_[anchor], block_of_[phi]) &&
      kernel_[anchor].width == kernel_[phi].width)
    traits_[phi].start = anchor;
}

void Registers::find_positions() {
  for (const ValueId id : in_order_) {
    const Instruction& step = kernel_[id];
    int64_t modulus = ir::skip_modulus(kernel_, id);
    for (size_t i = 0; step.op == Op::Phi && step.width == 64 && i < step.operands.size(); ++i)
      modulus = std::max({modulus, traits_[step.operands[i]].modulus, ir::skip_modulus(kernel_, step.operands[i])});
    if (modulus != 0) traits_[id] = {.id = id, .steers = traits_[id].steers, .modulus = modulus};
  }
}

void Registers::find_growth() {
  const auto grows = [&](ValueId id) { return traits_[id].grows; };
  for (bool changed = true; std::exchange(changed, false);) {
    for (const ValueId id : in_order_) {
      const Instruction& step = kernel_[id];
      const bool limits = step.op == Op::And || step.op == Op::URem || step.op == Op::SRem;
      const auto limit = limits ? fixed(step.operands[1]) : std::nullopt;
      const bool is_bounded = step.width == 1 || (limit && *limit >= 0 &&
                                                  (step.op == Op::And ? std::popcount(static_cast<uint64_t>(*limit)) <
                                                                            std::countr_zero(uint64_t{kMaxPeriod}) + 1
                                                                      : *limit <= kMaxPeriod));
      if (grows(id) || is_bounded || traits_[id].modulus != 0 || step.op == Op::Signal ||
          std::none_of(step.operands.begin(), step.operands.end(), grows))
        continue;
      traits_[id].grows = changed = true;
    }
  }
}

void Registers::find_periods() {
  for (bool changed = true; std::exchange(changed, false);) {
    std::for_each(in_order_.rbegin(), in_order_.rend(), [&](ValueId id) {
      const Instruction& step = kernel_[id];
      if (!traits_[id].steers || step.op == Op::Element || ir::has_effect(step.op)) return;
      const int64_t period = operand_period(step, step.operands.size() == 2 ? fixed(step.operands[1]).value_or(0) : 0,
                                            is_comparison(step.op) ? 1 : traits_[id].period);
      for (const ValueId operand : step.operands) {
        int64_t& own = traits_[operand].period;
        const int64_t both = std::lcm(own, period);
        if (both == own || both > (kernel_[operand].op == Op::Phi ? kMaxPeriod : kMaxScaledPeriod) ||
            !traits_[operand].grows)
          continue;
        own = both;
        changed = true;
      }
    });
  }
}

std::vector<bool> Registers::live_at(BlockId id, uint32_t offset) const {
  const ir::Block& block = kernel_.blocks[id];
  std::vector<bool> live(kernel_.instructions.size());
  for (const BlockId target : block.successors) {
    const ir::Block& next = kernel_.blocks[target];
    const auto edge = std::find(next.predecessors.begin(), next.predecessors.end(), id) - next.predecessors.begin();
    for (const uint32_t slot : slice_.live[target]) {
      const ValueId value = value_in_slot_[slot];
      live[kernel_[value].op == Op::Phi && block_of_[value] == target ? kernel_[value].operands[edge] : value] = true;
    }
  }
  if (block.condition != kNone) live[block.condition] = true;
  for (size_t i = block.body.size(); i-- > offset;) {
    live[block.body[i]] = false;
    for (const ValueId operand : slice_.operands_read(kernel_, block.body[i])) live[operand] = true;
  }
  return live;
}

const Memory& Registers::at(BlockId block, uint32_t offset) {
  const auto [entry, is_new] = memories_.try_emplace({block, offset});
  if (!is_new) return entry->second;
  std::vector<bool> live = live_at(block, offset);
  entry->second = remember(block, live);
  if (has_varying_length() && keep_tests(block, entry->second, live)) entry->second = remember(block, std::move(live));
  return entry->second;
}

/// A role that has found its tile empty has no more use for its length, which the others have yet to compute.
bool Registers::keep_tests(BlockId block, const Memory& memory, std::vector<bool>& live) const {
  bool has_more = false;
  for (BlockId below = block; below != 0 && flow_.loop_depth[flow_.dominator[below]] > 0;
       below = flow_.dominator[below]) {
    const ir::Block& fork = kernel_.blocks[flow_.dominator[below]];
    if (fork.condition == kNone || !slice_.contains(fork.condition) || !traits_[fork.condition].steers) continue;
    bool is_known = true;
    ir::closure(kernel_, {fork.condition}, [&](ValueId id, auto& work) {
      if (kernel_.constant(id)) return;
      is_known &= !is_root(id) || std::ranges::count(memory.values, id) > 0;
      if (!is_root(id)) std::ranges::copy(kernel_[id].operands, std::back_inserter(work));
    });
    if (is_known) live[fork.condition] = has_more = true;
  }
  return has_more;
}

Memory Registers::remember(BlockId block, std::vector<bool> live) const {
  Memory memory;
  const auto describe = [&](ValueId id) {
    Root root = traits_[id];
    root.is_outer = !root.bounds.empty() && !is_innermost(block_of_[id]);
    root.is_innermost = is_innermost(block_of_[id]) && flow_.loop_depth[block_of_[id]] > 1;
    if (kernel_[id].op == Op::Phi && flow_.is_header(block_of_[id]) && !flow_.loop_at(block_of_[id]).contains(block))
      root.bounds.clear();
    if ((!root.grows && flow_.is_header(block_of_[id])) || quiet_.in_quiet_loop[block_of_[id]]) root.start = kNone;
    return root;
  };
  std::for_each(in_order_.rbegin(), in_order_.rend(), [&](ValueId id) {
    if (!live[id]) return;
    memory.values.push_back(id);
    if (!is_root(id)) {
      for (const ValueId operand : kernel_[id].operands) live[operand] = true;
      return;
    }
    const Root& root = memory.roots.emplace_back(describe(id));
    if (root.start != kNone) live[root.start] = true;
    for (const Bound& bound : root.bounds) {
      // A bound that the loop computes anew in each turn is kept as what it is computed from.
      for (std::vector<ValueId> work{bound.value, bound.step}; !work.empty();) {
        const ValueId part = work.back();
        work.pop_back();
        if (part == kNone || kernel_[part].op == Op::Parameter) continue;
        if (!is_in_loop_of(id, part)) live[part] = true;
        if (is_in_loop_of(id, part)) std::ranges::copy(kernel_[part].operands, std::back_inserter(work));
      }
    }
  });
  std::reverse(memory.values.begin(), memory.values.end());
  std::reverse(memory.roots.begin(), memory.roots.end());
  return memory;
}

}  // namespace syncprove::roles
