#include "values/equal_values.h"

#include "values/evaluator.h"
#include "values/thread_terms.h"

namespace syncprove::values {
namespace {

using domain::Atom;
using ir::Op;

/// Past this, values keep the level that they have.
constexpr uint64_t kMaxWorkOnTerms = 1'500'000;
constexpr int kMaxDepthOfRepeats = 100;

bool is_float_of_kind(const ir::Instruction& step, ir::FloatOp kind) {
  return step.op == Op::Float && static_cast<ir::FloatOp>(step.detail) == kind;
}

/// With no `index`, only `immediate` says that it is rounded by itself.
bool has_open_rounding(const ir::Instruction& step) {
  return step.index == 0 ? step.immediate == 0 : (step.index & ir::kMayFuse) != 0;
}

}  // namespace

struct EqualValues::Terms {
  Terms(const ir::Kernel& kernel, const Transfers& transfers)
      : shallow(kernel, transfers, algebra, ThreadTerms::Depth::Exchanges),
        deep(kernel, transfers, algebra, ThreadTerms::Depth::All) {}

  uint64_t work() const { return shallow.work() + deep.work(); }

  domain::Algebra algebra{1, kAnyTermSize};
  ThreadTerms shallow;
  ThreadTerms deep;
};

std::optional<ir::ValueId> counted_amount(const ir::Kernel& kernel, const ir::Instruction& access) {
  if (access.op != Op::Atomic || access.memory.bytes != 4 || access.operands.size() != 3 ||
      kernel[access.operands[2]].width != 32)
    return std::nullopt;
  const auto kind = static_cast<ir::AtomicOp>(access.detail);
  if (kind == ir::AtomicOp::Add) return access.operands[2];
  // An increment starts again at its limit.
  const int64_t limit = kernel.constant(access.operands[2]).value_or(0);
  return kind == ir::AtomicOp::Increment && (limit < 0 || limit == INT32_MAX) ? std::optional(ir::kNone) : std::nullopt;
}

EqualValues::EqualValues(Context& context)
    : context_(context), transfers_(context.transfers != nullptr ? *context.transfers : own_) {}

EqualValues::~EqualValues() = default;

bool EqualValues::has_symbol(Value value, bool Definition::*trait) const {
  bool found = false;
  if ((value->symbols & exchanged_symbols_) == 0) return false;
  domain::for_each_atom(value, [&](const Atom* atom) {
    const Definition* definition = found || atom->kind != Atom::Kind::Symbol ? nullptr : transfers_.definition_of(atom);
    found |= definition != nullptr && definition->*trait;
  });
  return found;
}

bool EqualValues::is_ticket(const Atom* symbol) const {
  const Definition* definition = transfers_.definition_of(symbol);
  if (definition == nullptr || definition->kind != Definition::Kind::Copied)
    return definition != nullptr && definition->kind == Definition::Kind::Ticket;
  bool found = false;
  domain::for_each_atom(definition->operands[0], [&](const Atom* atom) { found = found || is_ticket(atom); });
  return found;
}

bool EqualValues::has_own_data(Value value) const {
  bool found = false;
  domain::for_each_atom(value, [&](const Atom* atom) {
    if (atom->kind != Atom::Kind::Symbol || atom->level == Level::Block) return;
    const Definition* definition = transfers_.definition_of(atom);
    found |= definition == nullptr || definition->is_of_own_data;
  });
  return found;
}

Value EqualValues::define(Value symbol, Definition definition) {
  if (context_.viewpoint || symbol->is_concrete()) return symbol;
  for (bool Definition::*trait : {&Definition::follows_exchange, &Definition::mixes_lanes}) {
    definition.*trait =
        definition.kind < Definition::Kind::Computed ||
        std::ranges::any_of(definition.operands, [&](Value operand) { return has_symbol(operand, trait); });
  }
  definition.mixes_lanes &= symbol->level == Level::Thread;
  const domain::Lanes offsets =
      definition.kind == Definition::Kind::Loaded ? definition.operands[0]->constant : domain::Lanes();
  definition.is_of_own_data =
      definition.kind == Definition::Kind::Ticket ||
      (context_.algebra.pool().size() > ir::kWarpSize && offsets[0] != offsets[ir::kWarpSize]) ||
      std::ranges::any_of(definition.operands, [&](Value operand) { return has_own_data(operand); });
  if (definition.follows_exchange) exchanged_symbols_ |= symbol->symbols;
  transfers_.definitions.try_emplace(symbol->atom(), std::move(definition));
  return symbol;
}

bool EqualValues::may_fuse(const ir::Instruction& step, const std::vector<Value>& operands) const {
  const bool adds = step.op == Op::Pure
                        ? step.index == 0
                        : (is_float_of_kind(step, ir::FloatOp::Add) || is_float_of_kind(step, ir::FloatOp::Sub) ||
                           is_float_of_kind(step, ir::FloatOp::Neg));
  if (!adds) return false;
  bool found = false;
  for (const Value operand : operands) {
    domain::for_each_atom(operand, [&](const Atom* atom) {
      const Definition* source = transfers_.definition_of(atom);
      if (source == nullptr || source->kind != Definition::Kind::Computed) return;
      const ir::Instruction& before = context_.kernel[source->instruction];
      found |= before.op == Op::Pure ? static_cast<ir::PureKind>(before.detail) == ir::PureKind::FusableProduct
               : is_float_of_kind(before, ir::FloatOp::Neg)
                   ? source->may_fuse
                   : (is_float_of_kind(before, ir::FloatOp::Mul) || is_float_of_kind(before, ir::FloatOp::Div)) &&
                         has_open_rounding(before);
    });
  }
  return found && (step.op == Op::Pure || is_float_of_kind(step, ir::FloatOp::Neg) || has_open_rounding(step));
}

Value EqualValues::compute(ir::ValueId id, std::vector<Value> operands, const domain::SymbolSpec& spec) {
  if (context_.viewpoint) return context_.algebra.fresh_symbol(spec);
  const ir::Instruction& step = context_.kernel[id];
  const bool fuses = may_fuse(step, operands);
  std::vector<uint32_t> key{static_cast<uint32_t>(step.op), step.width, step.operand_width, step.detail, step.index};
  for (const Value operand : operands) key.push_back(operand->id);
  const auto make = [&] {
    return define(context_.algebra.fresh_symbol(spec),
                  {.instruction = id, .operands = std::move(operands), .may_fuse = fuses});
  };
  if (step.index == 0 || fuses) return make();
  Value& known = computed_[std::move(key)];
  return known != nullptr ? known : known = make();
}

bool EqualValues::repeats_in_warps(Value value, int depth) {
  const auto has_period = [&](domain::Lanes numbers, int64_t rise) {
    for (unsigned lane = ir::kWarpSize; lane < context_.algebra.pool().size() && (rise != 0 || !numbers.is_uniform());
         ++lane) {
      if (static_cast<uint64_t>(numbers[lane]) - numbers[lane - ir::kWarpSize] != static_cast<uint64_t>(rise))
        return false;
    }
    return true;
  };
  const auto all_repeat = [&](const std::vector<Value>& operands) {
    return std::ranges::all_of(operands, [&](Value operand) { return repeats_in_warps(operand, depth + 1); });
  };
  const auto repeats = [&](const domain::Term& term) {
    auto known = repeating_.find(term.atom);
    if (known == repeating_.end()) {
      const Definition* definition = transfers_.definition_of(term.atom);
      const bool holds =
          definition == nullptr || !definition->mixes_lanes
              ? all_repeat(term.atom->operands)
              : has_period(definition->lanes, definition->kind == Definition::Kind::Copied ? ir::kWarpSize : 0) &&
                    all_repeat(definition->operands);
      known = repeating_.emplace(term.atom, holds).first;
    }
    return known->second && has_period(term.coefficient, 0);
  };
  return depth < kMaxDepthOfRepeats && has_period(value->constant, 0) && std::ranges::all_of(value->terms, repeats);
}

bool EqualValues::agree(Value value, unsigned width, const LaneMask& lanes, domain::Lanes leaders) {
  for (ThreadTerms* terms : {&terms_->shallow, &terms_->deep}) {
    if (terms == &terms_->deep && has_own_data(value)) break;
    const auto term_in = [&](int64_t lane) { return terms->bits_of(terms->in_thread(value, lane), width); };
    // Other warps with the same lanes then differ from the first only in the names of their unknowns.
    const unsigned first = lanes.front();
    const bool repeats = terms == &terms_->shallow && !leaders.is_uniform() && repeats_in_warps(value, 0);
    bool holds = true;
    lanes.for_each([&](unsigned lane) {
      if (repeats && lane / 32 != first / 32 && lanes.warp(lane / 32) == lanes.warp(first / 32)) return;
      holds = holds &&
              (lane == leaders[lane] || (terms_->work() < kMaxWorkOnTerms && term_in(lane) == term_in(leaders[lane])));
    });
    if (!holds) continue;
    for (const ir::ValueId load : terms->trusted) {
      const ir::Memory& memory = context_.kernel[load].memory;
      if (!memory.read_only && (memory.space == ir::Space::Global || memory.space == ir::Space::Generic))
        context_.recorder.rely(Premise::UniformLoads, context_.kernel[load].site);
    }
    return true;
  }
  return false;
}

Value EqualValues::find_uniform(Value value, unsigned width, const LaneMask& lanes) {
  domain::LanePool& pool = context_.algebra.pool();
  const unsigned first = lanes.front();
  domain::Lanes leaders = pool.generate([&](unsigned lane) {
    const uint32_t present = lanes.warp(lane / 32);
    return lane / 32 * 32 + (present != 0 ? std::countr_zero(present) : 0);
  });
  const LaneMask heads = lanes.where([&](unsigned lane) { return lane == leaders[lane]; });
  if (value->level == Level::Thread && (heads == lanes || !agree(value, width, lanes, leaders))) return value;

  // One warp gains from being the whole block only where it meets a block's barrier.
  const bool has_more_warps = !heads.where([&](unsigned lane) { return lane != first; }).empty();
  const bool is_worth_it =
      has_more_warps || (pool.size() <= ir::kWarpSize && context_.slice.barriers_before.back() > 0);
  domain::SymbolSpec spec = domain::Algebra::spec_of(*value);
  spec.level = is_worth_it && agree(value, width, heads, {first}) ? Level::Block : Level::Warp;
  if (spec.level == value->level) return value;
  if (spec.level == Level::Block) leaders = {first};
  if (!value->range.is_bounded() || !value->range.within(domain::Range::of_width(width))) {
    spec.range = domain::Range::of_width(width);
    spec.index_width = 255;
  }
  return define(
      context_.algebra.fresh_symbol(spec),
      {.kind = Definition::Kind::Copied, .operands = {value}, .lanes = leaders, .width = static_cast<uint8_t>(width)});
}

Value EqualValues::unify(Value value, unsigned width, Value guard) {
  if (value->level == Level::Block || !has_symbol(value, &Definition::follows_exchange)) return value;
  domain::Algebra& algebra = context_.algebra;
  if (width == 1 && value->negated_atom() != nullptr) return algebra.negate(unify(algebra.negate(value), width, guard));
  const LaneMask& lanes = algebra.possible_lanes(guard);
  if (terms_ == nullptr) terms_ = std::make_unique<Terms>(context_.kernel, transfers_);
  if (lanes.empty() || terms_->work() >= kMaxWorkOnTerms) return value;
  Value& known = unified_[{value->id, width, guard->id}];
  const uint64_t before = terms_->work();
  if (known == nullptr) known = find_uniform(value, width, lanes);
  context_.steps_on_terms += terms_->work() - before;
  return known;
}

}  // namespace syncprove::values
