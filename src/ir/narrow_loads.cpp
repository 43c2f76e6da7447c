// A race matters only if something depends on what was read. nvcc counts on that:
//
//   p.x + p.y + p.z        becomes one load of all four bytes of `p`
//   t < 32 ? pivot : own   becomes a load by every thread, and then a select
//
// So this finds, going backwards from the effects, which bits of each value are demanded, and under which conditions.
#include <algorithm>
#include <bit>

#include "ir/builder.h"
#include "ir/control_flow.h"
#include "ir/passes.h"

namespace syncprove::ir {
namespace {

constexpr size_t kMaxLiterals = 6;
constexpr int kMaxHoistedSteps = 16;
constexpr uint64_t kAllBits = ~uint64_t{0};

/// A condition, and the outcome that it has.
using Literal = std::pair<ValueId, bool>;
using Literals = std::vector<Literal>;

struct Demand {
  uint64_t bits = 0;
  std::optional<Literals> only_if;  ///< Nothing until a use has been seen
};

/// These stand for instructions whose inputs the front end may have left out.
bool may_hide_uses(const Instruction& step) {
  // One at the kernel's own site is only a register that was never written.
  return (step.op == Op::Unknown && step.site != 0) || step.op == Op::Unsupported || step.op == Op::MatrixProduct ||
         step.op == Op::BulkCopy || (step.op == Op::Fence && step.detail == 0);
}

Literals with(Literals literals, Literal more) {
  if (literals.size() == kMaxLiterals) literals.erase(literals.begin());
  literals.push_back(more);
  return literals;
}

uint64_t permuted_bits(uint64_t selector, size_t operand, uint64_t bits) {
  uint64_t demanded = 0;
  for (unsigned byte = 0; byte < 4; ++byte) {
    const uint64_t source = selector >> (4 * byte) & 7;
    if ((bits >> (8 * byte) & 255) != 0 && source / 4 == operand) demanded |= uint64_t{255} << (8 * (source % 4));
  }
  return demanded;
}

/// The bits of an operand on which these bits of the result depend.
uint64_t operand_bits(const Kernel& kernel, const Instruction& step, size_t operand, uint64_t bits) {
  bits = to_unsigned(static_cast<int64_t>(bits), step.width);
  const auto last = kernel.constant(step.operands.back());
  const bool shifts_by_constant = operand == 0 && last && *last >= 0 && *last < step.width;
  const uint64_t sign = uint64_t{1} << (kernel[step.operands[operand]].width - 1);
  switch (step.op) {
    case Op::And: return bits & static_cast<uint64_t>(kernel.constant(step.operands[1 - operand]).value_or(-1));
    case Op::Or:
    case Op::Xor:
    case Op::Trunc:
    case Op::ZExt: return bits;
    case Op::SExt: return bits | (bits >= sign ? sign : 0);
    case Op::Select: return operand == 0 ? kAllBits : bits;
    case Op::Add:
    case Op::Sub:
    case Op::Mul: return bits == 0 ? 0 : kAllBits >> std::countl_zero(bits);
    case Op::Shl: return shifts_by_constant ? bits >> *last : kAllBits;
    case Op::LShr: return shifts_by_constant ? bits << *last : kAllBits;
    case Op::AShr: return shifts_by_constant ? bits << *last | (bits >= sign >> *last ? sign : 0) : kAllBits;
    case Op::PermuteBytes: return last && operand < 2 ? permuted_bits(*last, operand, bits) : kAllBits;
    default: return kAllBits;
  }
}

/// What another operand must be for this one to matter.
std::optional<Literal> operand_literal(const Instruction& step, size_t operand) {
  if (step.op == Op::Select && operand > 0) return Literal(step.operands[0], operand == 1);
  if ((step.op == Op::And || step.op == Op::Or) && step.width == 1)
    return Literal(step.operands[1 - operand], step.op == Op::And);
  if (is_access(step.op) && operand != 1) return Literal(step.operands[1], true);
  return std::nullopt;
}

class LoadNarrower {
 public:
  explicit LoadNarrower(Kernel& kernel)
      : kernel_(kernel),
        flow_(kernel),
        block_of_(blocks_of_values(kernel)),
        on_entry_(kernel.blocks.size()),
        demands_(kernel.instructions.size()),
        builder_(kernel) {}

  void run() {
    if (flow_.irreducible_at != kNone) return;
    for (BlockId id = 1; id < kernel_.blocks.size(); ++id) {
      const std::vector<BlockId>& from = kernel_.blocks[id].predecessors;
      on_entry_[id] = from.size() == 1 ? on_edge(from[0], id) : on_entry_[flow_.dominator[id]];
    }
    for (BlockId id = 0; id < kernel_.blocks.size(); ++id) demand_at_edges(id);
    for (BlockId id = kernel_.blocks.size(); id-- > 0;) {
      const std::vector<ValueId>& body = kernel_.blocks[id].body;
      std::for_each(body.rbegin(), body.rend(), [&](ValueId step) { demand_operands(step); });
    }
    for (BlockId id = 0; id < kernel_.blocks.size(); ++id) narrow_in(id);
  }

 private:
  Literals on_edge(BlockId from, BlockId to) const {
    const Block& block = kernel_.blocks[from];
    return block.condition == kNone ? on_entry_[from]
                                    : with(on_entry_[from], {block.condition, block.successors[0] == to});
  }

  void demand(ValueId id, uint64_t bits, const Literals& only_if) {
    Demand& known = demands_[id];
    known.bits |= bits;
    if (!known.only_if) known.only_if = only_if;
    std::erase_if(*known.only_if, [&](Literal one) { return std::ranges::count(only_if, one) == 0; });
  }

  /// A phi counts as a use of all bits, so that no demand has to go round a loop.
  void demand_at_edges(BlockId id) {
    const Block& block = kernel_.blocks[id];
    if (block.condition != kNone) demand(block.condition, kAllBits, on_entry_[id]);
    for (size_t i = 0; i < block.predecessors.size() && !block.phis.empty(); ++i) {
      const Literals taken = on_edge(block.predecessors[i], id);
      for (const ValueId phi : block.phis) demand(kernel_[phi].operands[i], kAllBits, taken);
    }
  }

  void demand_operands(ValueId id) {
    const Instruction& step = kernel_[id];
    const Demand& own = demands_[id];
    const bool only_computes = is_arithmetic(step.op) || step.op == Op::Pure || step.op == Op::Element;
    const Literals only_if = only_computes && own.only_if ? *own.only_if : on_entry_[block_of_[id]];
    if (step.op == Op::Element) return demand(step.operands[0], bytes_of(step, own.bits), only_if);
    for (size_t i = 0; i < step.operands.size(); ++i) {
      const auto literal = operand_literal(step, i);
      demand(step.operands[i], is_arithmetic(step.op) ? operand_bits(kernel_, step, i, own.bits) : kAllBits,
             literal && !kernel_.constant(literal->first) ? with(only_if, *literal) : only_if);
    }
  }

  /// The demand on a load has a bit for each byte.
  uint64_t bytes_of(const Instruction& element, uint64_t bits) const {
    // A 128-bit register is followed as its lower half.
    const uint32_t loaded = kernel_[element.operands[0]].memory.bytes;
    if (loaded > 32 || (loaded > 8 && element.width == 64)) return kAllBits;
    uint64_t bytes = 0;
    for (unsigned byte = 0; byte < element.width / 8U; ++byte)
      bytes |= (bits >> (8 * byte) & 255) != 0 ? 1U << byte : 0;
    return bytes << element.immediate;
  }

  /// The same value before the instruction that is about to be appended, or kNone if it is not known by then.
  ValueId hoist(ValueId id, int& budget) {
    if (kernel_.constant(id) ||
        (block_of_[id] == builder_.block() ? is_placed_[id] : flow_.dominates(block_of_[id], builder_.block())))
      return id;
    Instruction copy = kernel_[id];
    const bool is_input = copy.op == Op::Builtin || copy.op == Op::Parameter;
    if ((!is_input && (!is_arithmetic(copy.op) || copy.op == Op::Float)) || --budget < 0) return kNone;
    for (ValueId& operand : copy.operands) {
      if (operand = hoist(operand, budget); operand == kNone) return kNone;
    }
    return builder_.append(std::move(copy));
  }

  /// A load that only the last turn uses was not put there by a compiler, and `explain` should show it in each turn.
  bool ends_loop(ValueId condition) const {
    for (BlockId id = builder_.block(); id < kernel_.blocks.size() && flow_.loop_depth[id] > 0; ++id) {
      const Block& block = kernel_.blocks[id];
      const auto goes_back = [&](BlockId next) { return next <= builder_.block(); };
      if (block.condition == condition && std::ranges::any_of(block.successors, goes_back)) return true;
    }
    return false;
  }

  void narrow(ValueId load, const Demand& demand) {
    const Memory memory = kernel_[load].memory;
    if (memory.strength != Strength::Weak || memory.by_warp || memory.is_followed || demand.bits == 0) return;
    kernel_.instructions[load].memory.unused = to_unsigned(static_cast<int64_t>(~demand.bits), memory.bytes);
    const bool is_unconditional = kernel_.constant(kernel_[load].operands[1]).value_or(0) != 0;
    if ((memory.space != Space::Shared && memory.space != Space::Generic) || !is_unconditional) return;
    builder_.set_site(kernel_[load].site);
    for (const Literal& literal : *demand.only_if) {
      int budget = kMaxHoistedSteps;
      const bool is_known = std::ranges::count(on_entry_[builder_.block()], literal) > 0;
      const ValueId condition = is_known || ends_loop(literal.first) ? kNone : hoist(literal.first, budget);
      if (condition == kNone) continue;
      const ValueId guard =
          builder_.binary(Op::And, kernel_[load].operands[1], literal.second ? condition : builder_.invert(condition));
      kernel_.instructions[load].operands[1] = guard;
      kernel_.instructions[load].memory.is_hoisted = true;
    }
  }

  void narrow_in(BlockId id) {
    builder_.move_to(id);
    for (const ValueId phi : kernel_.blocks[id].phis) is_placed_[phi] = true;
    for (const ValueId step : std::exchange(kernel_.blocks[id].body, {})) {
      if (kernel_[step].op == Op::Load) narrow(step, demands_[step]);
      kernel_.blocks[id].body.push_back(step);
      is_placed_[step] = true;
    }
  }

  Kernel& kernel_;
  const ControlFlow flow_;
  const std::vector<BlockId> block_of_;
  std::vector<Literals> on_entry_;  ///< By block: the outcomes of the branches that lead there
  std::vector<Demand> demands_;
  std::vector<bool> is_placed_ = std::vector<bool>(demands_.size());
  Builder builder_;
};

}  // namespace

void narrow_loads(Kernel& kernel) {
  const auto is_shared = [](const Variable& variable) { return variable.space == Space::Shared; };
  if (std::ranges::none_of(kernel.variables, is_shared) || std::ranges::any_of(kernel.instructions, may_hide_uses))
    return;
  LoadNarrower(kernel).run();
  simplify(kernel);
}

void widen_loads(Kernel& kernel) {
  const ValueId always = Builder(kernel).constant(1, 1);
  for (Instruction& step : kernel.instructions) {
    step.memory.unused = 0;
    if (std::exchange(step.memory.is_hoisted, false)) step.operands[1] = always;
  }
}

}  // namespace syncprove::ir
