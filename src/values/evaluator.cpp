#include "values/evaluator.h"

#include <fmt/core.h>

#include <bit>

#include "domain/substitution.h"
#include "ir/async.h"
#include "values/fits.h"

namespace syncprove::values {
namespace {

using domain::Lanes;
using domain::Provenance;
using domain::Range;
using ir::Instruction;
using ir::Op;
using ir::Space;

constexpr uint64_t kMaxSteps = 30'000'000;
constexpr size_t kMaxEvents = 300'000;
constexpr size_t kMaxEventsAmongRoles = 2'000'000;
constexpr size_t kMaxBytes = size_t{1} << 30;
constexpr int64_t kWindowAlignment = int64_t{1} << 24;
/// In a cluster, a block's rank is held above the 24 bits of its own addresses.
constexpr int64_t kSharedAddresses = int64_t{1} << 28;
constexpr uint32_t kMaxAlignment = 1 << 16;

constexpr int64_t kSwizzleAlignment = 128;

/// Whether this is all the shared memory of a kernel with matrix descriptors. Those work only if it is aligned,
/// whatever the declaration says.
bool holds_all_matrices(const ir::Kernel& kernel, const ir::Variable& variable) {
  return variable.bytes == 0 &&
         std::none_of(kernel.variables.begin(), kernel.variables.end(),
                      [](const ir::Variable& other) { return other.space == Space::Shared && other.bytes != 0; }) &&
         std::any_of(kernel.instructions.begin(), kernel.instructions.end(),
                     [](const Instruction& step) { return step.op == Op::MatrixRead || step.op == Op::OperandRead; });
}

uint8_t index_width(unsigned width) { return width <= 32 ? 32 : 64; }

/// An operand may be a number only for this launch or path, so the IR cannot tell.
void note_modulus(Op op, const std::array<Value, 3>& operands, int64_t& largest) {
  const bool masks = op == Op::And || op == Op::Or;
  if (!masks && op != Op::URem && op != Op::SRem) return;
  for (size_t side = masks ? 0 : 1; side < 2; ++side) {
    if (!operands[side]->is_concrete() || operands[1 - side]->is_concrete()) continue;
    const auto number = static_cast<uint32_t>(operands[side]->range.high), kept = op == Op::Or ? ~number : number;
    for (const int bits : {static_cast<int>(std::bit_width(masks ? kept : kept - 1)), std::countr_zero(kept)}) {
      if (bits < 31) largest = std::max(largest, int64_t{1} << bits);
    }
  }
}

}  // namespace

void Context::spend(uint64_t amount, ir::SiteId site) {
  steps += amount;
  EventGraph& graph = recorder.graph;
  if (steps + solver.work() > launch.effort * kMaxSteps) {
    graph.limit = "steps in following values";
  } else if (graph.events.size() > launch.effort * (viewpoint ? kMaxEventsAmongRoles : kMaxEvents)) {
    graph.limit = "events";
  } else if (algebra.bytes_held() > kMaxBytes) {
    graph.limit = "memory for values";
    throw GiveUp{site, "its values take more than the limit of 1 GiB"};
  } else {
    return;
  }
  throw GiveUp{site, "following its values takes more than the limit on work, which `--effort` raises"};
}

Evaluator::Evaluator(Context& context)
    : context_(context),
      kernel_(context.kernel),
      algebra_(context.algebra),
      arithmetic_(
          algebra_,
          [this](Value condition) {
            const auto is_related = [&](Value known) { return (known->symbols & condition->symbols) != 0; };
            return std::any_of(group_->known.begin(), group_->known.end(), is_related) &&
                   context_.solver.proves(group_->known, context_.lanes(*group_), condition);
          },
          [this](const domain::Fit& fit) { return take_fit(context_, *group_, current_, fit); }),
      constants_(kernel_.instructions.size()) {
  context.recorder.graph.effort = context.launch.effort;
  context.recorder.graph.addresses.resize(kernel_.variables.size());
  context.recorder.is_assumed_to_fit.resize(kernel_.instructions.size());
}

domain::Arithmetic& Evaluator::arithmetic_for(const Group& group, ir::ValueId id) {
  group_ = &group;
  current_ = id;
  return arithmetic_;
}

Value Evaluator::value_of(const Group& group, ir::ValueId id) {
  if (kernel_[id].op != Op::Constant) return group.values[context_.slice.slot[id]];
  if (constants_[id] == nullptr) constants_[id] = algebra_.constant(kernel_[id].immediate);
  return constants_[id];
}

Value Evaluator::current_value(const Group& group, ir::ValueId id) {
  Value value = value_of(group, id);
  if (context_.viewpoint && value->level != Level::Block) value = context_.viewpoint->focus(value);
  if (value->is_concrete() || group.known.empty() || (!value->has_choice && kernel_[id].width != 1)) return value;
  if (may_be_unset(value)) value = without_unset(group, value);
  domain::Substitution substitution(algebra_);
  substitution.assume(group.known);
  return arithmetic_.wrap(substitution(value), context_.slice.width[context_.slice.slot[id]]);
}

void Evaluator::rewrite_inputs(domain::Substitution& substitution) {
  for (auto& [input, value] : inputs_) value = value != nullptr ? substitution(value) : nullptr;
}

Value Evaluator::unknown(unsigned width, Level level, Provenance provenance) {
  return algebra_.fresh_symbol({Range::of_width(width), level, provenance, 255, level == Level::Thread});
}

void Evaluator::execute(World& world, Group& group, ir::ValueId id) {
  const Instruction& instruction = kernel_[id];
  const bool needed = context_.slice.contains(id);
  const bool exchanges = ir::is_exchange(instruction.op);
  if (!needed && !exchanges && !ir::has_effect(instruction.op)) return;
  context_.spend(1, instruction.site);
  arithmetic_for(group, id);
  Recorder& recorder = context_.recorder;
  const size_t first_event = recorder.graph.events.size();
  if (ir::serves_products(kernel_, instruction) && group.guard()->level == Level::Thread)
    recorder.report({Problem::Kind::NotModelled,
                     {instruction.site},
                     "only part of a warp may fence, commit or await its matrix products"});
  if (ir::is_access(instruction.op)) {
    access(world, group, id);
  } else if (instruction.op == Op::Commit) {
    recorder.add(world, {Event::Kind::Commit, id, instruction.detail, group.guard()});
  } else if (instruction.op == Op::Wait) {
    recorder.add(world, {Event::Kind::Wait, id, instruction.index, group.guard()});
  } else if (ir::has_effect(instruction.op) && ir::is_specialised(instruction.op)) {
    specialised_effect(world, group, id);
  } else if (instruction.op == Op::Fence) {
    publish(world, group, id, group.guard());
  } else if (exchanges && group.guard()->level <= Level::Warp) {
    exchange(world, id, group.guard(), false);
  } else if (instruction.op == Op::Unsupported &&
             (instruction.operands.empty() || !context_.solver.proves(group.known, context_.lanes(group),
                                                                      current_value(group, instruction.operands[0])))) {
    recorder.report({Problem::Kind::NotModelled, {instruction.site}, kernel_.unsupported_reasons[instruction.index]});
  }
  if (needed) note_source(group, id, group.values[context_.slice.slot[id]] = compute(world, group, id));
  if (context_.transfers != nullptr) note_access(group, id, first_event);
}

void Evaluator::exchange(World& world, ir::ValueId id, Value guard, bool is_aligned) {
  const std::vector<Event>& events = context_.recorder.graph.events;
  const Event* last = world.tails.size() == 1 ? &events[world.tails[0]] : nullptr;
  if (is_aligned && last != nullptr && last->kind == Event::Kind::Exchange && last->number == 1 &&
      last->guard == guard && last->block == context_.recorder.block)
    return;
  const bool is_in_batch = last != nullptr && world.tails[0] == batch_end_ && last->instruction == batch_instruction_;
  const EventId added = context_.recorder.add(world, {Event::Kind::Exchange, id, is_aligned ? 1U : 0U, guard});
  if (is_in_batch) std::tie(batch_end_, batch_instruction_) = std::pair(added, id);
}

void Evaluator::recompute(Group& group, ir::ValueId id) {
  ++context_.steps;
  arithmetic_for(group, id);
  note_source(group, id, group.values[context_.slice.slot[id]] = compute({}, group, id));
}

void Evaluator::note_source(const Group& group, ir::ValueId id, Value value) {
  const Instruction& instruction = kernel_[id];
  if (value->terms.size() != 1 || value->terms[0].atom->kind != domain::Atom::Kind::Symbol ||
      (ir::is_arithmetic(instruction.op) && instruction.op != Op::Float) || ir::is_access(instruction.op))
    return;
  const bool is_new = context_.recorder.graph.sources.try_emplace(value->terms[0].atom, id).second;
  if (!is_new || value->atom() == nullptr) return;
  const bool is_query = (instruction.op == Op::Observe || instruction.op == Op::Unknown) &&
                        static_cast<ir::LaneQuery>(instruction.detail) != ir::LaneQuery::None;
  if (is_query) masks_[value->atom()] = group.guard();
  if (instruction.op == Op::Ballot && context_.lessons.exchanges_in_step)
    masks_[value->atom()] = algebra_.both(group.guard(), current_value(group, instruction.operands[0]));
}

Value Evaluator::named_by(Value mask) {
  const domain::Atom* atom = mask->atom();
  if (atom == nullptr) return nullptr;
  if (const auto known = masks_.find(atom); known != masks_.end()) return known->second;
  if (atom->kind != domain::Atom::Kind::Opaque || atom->operation.op != Op::And) return nullptr;
  const Value first = named_by(atom->operands[0]), second = named_by(atom->operands[1]);
  return first != nullptr && second != nullptr ? algebra_.both(first, second) : nullptr;
}

Value Evaluator::compute(const World& world, const Group& group, ir::ValueId id) {
  const Instruction& instruction = kernel_[id];
  Value value = nullptr;
  switch (instruction.op) {
    case Op::Parameter:
    case Op::Builtin: {
      value = instruction.op == Op::Parameter ? parameter(instruction) : builtin(instruction);
      for (const auto& [atom, by] : world.rewrites) value = domain::substitute(algebra_, value, atom, by);
      return value;
    }
    case Op::AddressOf: return address_of(instruction.index);
    case Op::InSpace: return in_space(group, instruction);
    case Op::Load:
    case Op::Atomic: return current_value(group, instruction.operands[0]);
    case Op::Element: return loaded(world, group, instruction);
    case Op::Shuffle: return across_warps(unify(shuffle(group, instruction), group, id), id);
    case Op::Ballot: return across_warps(ballot(group, instruction), id);
    case Op::Elect: return elect(group, instruction);
    case Op::WarpReduce: return across_warps(unify(reduce_in_warp(group, instruction), group, id), id);
    case Op::InPeer: return in_peer(group, instruction);
    case Op::TensorAccess:
    case Op::MatrixProduct: return algebra_.zero();
    case Op::Float:
    case Op::Pure:
    case Op::Unknown:
    case Op::Observe: value = compute_opaque(group, id); break;
    default: value = compute_arithmetic(group, id);
  }
  if (instruction.op == Op::Mul) value = rewrite_products(algebra_, world, value, instruction.width);
  // The last step of a butterfly is the first whose result all its lanes share.
  const bool combines = std::ranges::any_of(instruction.operands,
                                            [&](ir::ValueId operand) { return context_.slice.is_received[operand]; });
  return combines ? unify(value, group, id) : value;
}

Value Evaluator::unify(Value value, const Group& group, ir::ValueId id) {
  // Data that is only stored is compared, if need be, for the few pairs of threads that collide.
  const bool is_only_stored = context_.transfers != nullptr && !context_.slice.steers[id];
  return is_only_stored && value->has_data ? value : equal_values_.unify(value, kernel_[id].width, group.guard());
}

/// Each warp may work out for itself what the whole block is to do, as in a search for its tile.
Value Evaluator::across_warps(Value value, ir::ValueId id) {
  if (value->level != Level::Warp || context_.viewpoint || !context_.slice.steers[id] ||
      !context_.lessons.exchanges_in_step || !agreement_.holds_across_warps(id))
    return value;
  const auto [load, is_new] = uniform_loads_.try_emplace(id);
  if (is_new) load->second = find_uniform_load(kernel_, {&id, 1});
  if (load->second != ir::kNone) context_.recorder.rely(Premise::UniformLoads, kernel_[load->second].site);
  domain::SymbolSpec spec = domain::Algebra::spec_of(*arithmetic_.as_signed(value, kernel_[id].width));
  spec.level = Level::Block;
  const Value common = algebra_.fresh_symbol(spec);
  // With one warp it is known whose value this is, and so what it is made of.
  return algebra_.pool().size() > ir::kWarpSize
             ? common
             : equal_values_.define(common, {Definition::Kind::Copied, id, {value}, {}, kernel_[id].width});
}

Value Evaluator::compute_arithmetic(const Group& group, ir::ValueId id) {
  const Instruction& instruction = kernel_[id];
  std::array<Value, 3> operands{};
  for (size_t i = 0; i < instruction.operands.size(); ++i) operands[i] = value_of(group, instruction.operands[i]);
  const unsigned width = instruction.width;
  if (const Value peers = context_.transfers != nullptr && width == 32 ? match_by_votes(group, id) : nullptr)
    return peers;
  note_modulus(instruction.op, operands, context_.recorder.graph.own_modulus);
  const bool shifts = instruction.op == Op::Shl || instruction.op == Op::LShr || instruction.op == Op::AShr;
  if (const auto count = shifts ? operands[1]->scalar() : std::nullopt; count && !operands[0]->is_concrete()) {
    const bool in_range = static_cast<uint64_t>(*count) < width;
    if (instruction.op == Op::Shl) {
      return in_range
                 ? arithmetic_.wrap(algebra_.scale(operands[0], {static_cast<int64_t>(uint64_t{1} << *count)}), width)
                 : algebra_.zero();
    }
    // Shifting left and back drops the high bits on purpose, unless it takes the sign of a scaled count to divide it.
    const bool is_sign_of_count = *count == width - 1 && context_.slice.sums.is_used_whole[instruction.operands[0]] &&
                                  domain::is_ring_count(operands[0]);
    if (in_range && kernel_[instruction.operands[0]].op == Op::Shl && !is_sign_of_count) {
      return arithmetic_.extract_bits(operands[0], width, *count, instruction.op == Op::AShr);
    }
  }
  // An unsigned index that is only added to a pointer is not so large that it reads as negative.
  if (instruction.op == Op::ZExt && instruction.operand_width == 32 && context_.slice.only_addresses[id] &&
      operands[0]->range.low <= INT32_MIN && operands[0]->index_width == 32 && !operands[0]->is_concrete()) {
    return arithmetic_.as_index(operands[0]);
  }
  return arithmetic_.apply(instruction, std::span(operands).first(instruction.operands.size()));
}

Value Evaluator::compute_opaque(const Group& group, ir::ValueId id) {
  const Instruction& instruction = kernel_[id];
  const bool is_function = instruction.op == Op::Pure || instruction.op == Op::Float;
  Level level = is_function ? Level::Block : Level::Thread;
  Provenance provenance{instruction.op == Op::Unknown ? Provenance::kLoaded : 0};
  bool has_data = !is_function;
  std::vector<Lanes> concrete;
  std::vector<Value> operands;
  for (const ir::ValueId part : instruction.operands) {
    const Value operand = operands.emplace_back(context_.viewpoint ? context_.viewpoint->focus(value_of(group, part))
                                                                   : value_of(group, part));
    level = std::max(level, operand->level);
    has_data |= operand->has_data;
    provenance = provenance | operand->provenance;
    if (operand->is_concrete()) concrete.push_back(operand->constant);
  }
  if (instruction.op == Op::Float && instruction.immediate != 0 && concrete.size() == instruction.operands.size()) {
    if (const auto result = algebra_.pool().evaluate(instruction, concrete)) return algebra_.constant(*result);
  }
  // Roles that test the same number must be seen to agree.
  if (context_.viewpoint && instruction.op == Op::Float && instruction.immediate != 0 && instruction.width == 1)
    return algebra_.opaque(instruction, std::move(operands));
  const domain::SymbolSpec spec{Range::of_width(instruction.width), level,
                                instruction.width >= 8 ? provenance : Provenance(), 255, has_data};
  if (is_function) return equal_values_.compute(id, std::move(operands), spec);
  const Value symbol = algebra_.fresh_symbol(spec);
  if (instruction.op != Op::Unknown || context_.viewpoint) return symbol;
  if (static_cast<ir::LaneQuery>(instruction.detail) == ir::LaneQuery::MatchAny) return match(group, symbol, id);
  if (operands.empty()) {
    unset_.push_back(symbol->atom());
    unset_symbols_ |= symbol->symbols;
  }
  return symbol;
}

Value Evaluator::parameter(const Instruction& instruction) {
  const unsigned width = instruction.width;
  for (const auto& [field, fixed] : context_.launch.parameters) {
    const int64_t shift = 8 * (instruction.immediate - field.second);
    if (field.first == instruction.index && shift >= 0 && shift + width <= fixed.width) {
      return algebra_.constant(ir::wrap(fixed.value >> shift, width));
    }
  }
  Value& symbol = inputs_[{Op::Parameter, instruction.index, instruction.immediate, width}];
  if (symbol == nullptr) {
    // A narrower piece may be half of a pointer, which could point anywhere.
    const bool whole = width == 64 || kernel_.parameters[instruction.index].bytes <= 4;
    const Provenance provenance = !whole        ? Provenance{Provenance::kLoaded}
                                  : width == 64 ? Provenance::root(roots_++)
                                                : Provenance();
    Range range = Range::of_width(width);
    if (const auto sign = context_.launch.is_positive.find({instruction.index, instruction.immediate});
        sign != context_.launch.is_positive.end() && width == 32)
      range = sign->second ? Range{1, range.high} : Range{range.low, 0};
    symbol = algebra_.lasting_symbol({range, Level::Block, provenance, index_width(width), false, true});
  }
  return symbol;
}

Value Evaluator::window() {
  Value& symbol = inputs_[{Op::InSpace, 0, 0, 0}];
  if (symbol == nullptr)
    symbol = algebra_.lasting_symbol({{1, int64_t{1} << 32}, Level::Block, {Provenance::kWindow}, 64});
  return algebra_.scale(symbol, {kWindowAlignment});
}

Value Evaluator::builtin(const Instruction& instruction) {
  using ir::Builtin;
  const auto which = static_cast<Builtin>(instruction.detail);
  if (which == Builtin::SharedWindow) return window();
  if (which >= Builtin::BlockIndex && which != Builtin::Lane && which < Builtin::LaunchConstant)
    return block_builtin(instruction);
  Value& value = inputs_[{Op::Builtin, instruction.index, instruction.detail, instruction.width}];
  if (value != nullptr) return value;
  const Launch& launch = context_.launch;
  const auto per_lane = [&](auto value_in) { return value = algebra_.constant(algebra_.pool().generate(value_in)); };
  if (which >= Builtin::LaunchConstant)
    return value = algebra_.lasting_symbol(
               {Range::of_width(instruction.width), Level::Block, {}, index_width(instruction.width)});
  if (which == Builtin::Lane) return per_lane([](unsigned lane) { return lane % ir::kWarpSize; });
  if (which == Builtin::ThreadIndex)
    return per_lane([&](unsigned lane) { return launch.block.coordinate(lane, instruction.index); });
  return value = algebra_.constant(launch.block.extent[instruction.index]);
}

Value Evaluator::token(uint32_t channel, bool parity) {
  Value& symbol = tokens_[{channel, parity}];
  if (symbol == nullptr) symbol = algebra_.lasting_symbol({{}, Level::Thread, {}, 255, true});
  return symbol;
}

bool Evaluator::is_token(Value value) const {
  const auto names_token = [&](const domain::Term& term) {
    return std::any_of(tokens_.begin(), tokens_.end(),
                       [&](const auto& entry) { return entry.second == term.atom->value; });
  };
  return value->has_data && value->constant.is(0) && std::all_of(value->terms.begin(), value->terms.end(), names_token);
}

Value Evaluator::peek(uint32_t channel, bool parity, ir::Ordering ordering) {
  Value& symbol = peeks_[{channel, parity, ordering}];
  if (symbol == nullptr) symbol = algebra_.lasting_symbol({{0, 1}, Level::Thread});
  return symbol;
}

bool Evaluator::is_peek(Value value) const {
  return value->terms.size() == 1 &&
         std::ranges::any_of(peeks_, [&](const auto& entry) { return entry.second == value->terms[0].atom->value; });
}

bool Evaluator::has_peek(Value value) const {
  return value->level == Level::Thread &&
         std::ranges::any_of(peeks_, [&](const auto& entry) { return domain::mentions(value, entry.second->atom()); });
}

bool Evaluator::expire(uint32_t channel, bool parity, domain::Substitution& into) {
  bool any = tokens_.contains({channel, parity});
  if (any) into.replace(token(channel, parity)->atom(), token(ir::kNone, false));
  for (const ir::Ordering ordering : {ir::Ordering::Relaxed, ir::Ordering::Block, ir::Ordering::Cluster}) {
    if (!peeks_.contains({channel, parity, ordering})) continue;
    into.replace(peek(channel, parity, ordering)->atom(), peek(ir::kNone, false, ordering));
    any = true;
  }
  return any;
}

void Evaluator::rename_phases(const std::function<std::pair<uint32_t, bool>(uint32_t, bool)>& renamed,
                              domain::Substitution& into) {
  for (const auto& [phase, symbol] : std::map(tokens_)) {
    if (phase.first == ir::kNone) continue;
    const auto [channel, parity] = renamed(phase.first, phase.second);
    if (const Value now = token(channel, parity); now != symbol) into.replace(symbol->atom(), now);
  }
  for (const auto& [test, symbol] : std::map(peeks_)) {
    if (std::get<0>(test) == ir::kNone) continue;
    const auto [channel, parity] = renamed(std::get<0>(test), std::get<1>(test));
    if (const Value now = peek(channel, parity, std::get<2>(test)); now != symbol) into.replace(symbol->atom(), now);
  }
}

Value Evaluator::in_shared_space(const Group& group, Value address, Space space) {
  arithmetic_for(group, kernel_.blocks[group.block].body[group.offset]);
  return as_address(space == Space::Generic ? algebra_.subtract(address, window()) : address);
}

Value Evaluator::as_address(Value value) {
  return arithmetic_.as_address(value, [&](const domain::Atom* atom) { return equal_values_.is_ticket(atom); });
}

std::string Evaluator::fixing_hint(Value value, std::optional<int64_t> wanted) const {
  for (const auto& [key, symbol] : inputs_) {
    const auto [op, index, offset, width] = key;
    if (op != Op::Parameter || value->terms.size() != 1 || symbol->atom() != value->terms[0].atom) continue;
    const int64_t factor = value->terms[0].coefficient.offset, rest = wanted.value_or(0) - value->constant.offset;
    return fmt::format("; `--param {}{}={}` states it", index, offset != 0 ? fmt::format("+{}", offset) : "",
                       wanted && factor > 0 && rest % factor == 0 ? std::to_string(rest / factor) : "VALUE");
  }
  return {};
}

Value Evaluator::address_of(uint32_t index) {
  Value& address = context_.recorder.graph.addresses[index];
  if (address != nullptr) return address;
  const ir::Variable& variable = kernel_.variables[index];
  int64_t alignment = std::clamp<uint32_t>(variable.alignment, 1, kMaxAlignment);
  if (variable.space == Space::Shared && alignment < kSwizzleAlignment && holds_all_matrices(kernel_, variable)) {
    alignment = kSwizzleAlignment;
    rely(Premise::AlignedDynamicMemory);
  }
  domain::SymbolSpec spec{{1, (int64_t{1} << 56) / alignment}, Level::Block, {}, 64};
  if (variable.space == Space::Shared) {
    // Bit 0 is for all variables that are sized at launch, since they overlap.
    spec = {{0, kSharedAddresses / alignment},
            Level::Block,
            {0, uint64_t{1} << (variable.bytes == 0 ? 0 : ++shared_regions_ % 64)},
            32};
  } else if (variable.space == Space::Global) {
    spec.provenance = Provenance::root(roots_++);
  } else {
    spec.range.low = 0;
    spec.provenance.other = variable.space == Space::Local ? Provenance::kLocal : Provenance::kReadOnly;
  }
  return address = algebra_.scale(algebra_.lasting_symbol(spec), {alignment});
}

Value Evaluator::in_space(const Group& group, const Instruction& instruction) {
  const Value address = current_value(group, instruction.operands[0]);
  const auto space = static_cast<Space>(instruction.detail);
  if ((address->provenance.other & Provenance::kPeer) != 0) return unknown(1, address->level);
  if (!may_be_shared(algebra_.subtract(address, window()))) return algebra_.constant(space == Space::Shared ? 1 : 0);
  if (space != Space::Shared || may_be_shared(address)) return unknown(1, address->level);
  rely(Premise::PointersNotShared);
  return algebra_.zero();
}

ir::Strength Evaluator::strength_of(const Instruction& access) const {
  return access.op == Op::Load && context_.launch.steady_loads.contains(access.site) ? ir::Strength::Weak
                                                                                     : access.memory.strength;
}

Value Evaluator::loaded(const World& world, const Group& group, const Instruction& element) {
  const Instruction& load = kernel_[element.operands[0]];
  const Value address = value_of(group, element.operands[0]);
  const Space space = load.memory.space;
  // The arguments of a call are in parameter space, yet each thread has its own.
  const uint64_t private_memory =
      space == Space::Generic || space == Space::Parameter ? Provenance::kLocal | Provenance::kLoaded : 0;
  const bool may_be_local =
      space == Space::Local || (context_.slice.has_local_memory && (address->provenance.other & private_memory) != 0);
  const bool repeatable =
      load.op == Op::Load && strength_of(load) == ir::Strength::Weak && !load.memory.may_change && !may_be_local;
  const Level level = repeatable ? address->level : Level::Thread;
  // What one thread alone fetches for its role, such as the next tile, is one number however it is passed on.
  if (level == Level::Thread && context_.viewpoint && space != Space::Shared &&
      context_.slice.places_shared[context_.slice.slot[current_]]) {
    const LaneMask& lanes = context_.lanes(group);
    if (lanes.where([&](unsigned lane) { return lane != lanes.front(); }).empty())
      return algebra_.fresh_symbol({Range::of_width(element.width),
                                    Level::Block,
                                    {Provenance::kLoaded},
                                    index_width(element.width),
                                    false,
                                    true});
  }
  const bool may_be_global = space == Space::Global || (space == Space::Generic && address->provenance.shared == 0);
  if (level != Level::Thread && may_be_global && !load.memory.read_only && context_.slice.steers[current_])
    rely(Premise::UniformLoads);
  const bool is_data = level == Level::Thread;
  if (context_.viewpoint && level == Level::Block && (*context_.viewpoint->stable_loads)[element.operands[0]] &&
      !address->is_concrete() && !(space == Space::Generic && may_be_shared(address))) {
    return algebra_.opaque({Op::Element, element.width, 64}, {algebra_.add(address, element.immediate)});
  }
  const Value symbol = algebra_.fresh_symbol({Range::of_width(element.width),
                                              level,
                                              {Provenance::kLoaded},
                                              is_data ? uint8_t{255} : index_width(element.width),
                                              is_data,
                                              true});
  if (context_.viewpoint) return symbol;
  const Event* last = world.tails.size() == 1 ? &context_.recorder.graph.events[world.tails[0]] : nullptr;
  const bool has_event = space == Space::Shared && last != nullptr && last->instruction == element.operands[0] &&
                         last->access.space == space;
  const bool is_ticket = has_event && counted_amount(kernel_, load);
  if (!is_ticket && (!repeatable || load.memory.by_warp)) return symbol;
  return equal_values_.define(symbol, {.kind = is_ticket ? Definition::Kind::Ticket : Definition::Kind::Loaded,
                                       .instruction = current_,
                                       .operands = {address},
                                       .event = has_event ? world.tails[0] : ir::kNone});
}

LaneMask Evaluator::converged_lanes(const Group& group) {
  Conditions parts;
  domain::add_condition(parts, group.guard());
  const bool whole = std::all_of(parts.begin(), parts.end(),
                                 [](Value part) { return part->is_concrete() || part->level <= Level::Warp; });
  return whole && context_.lessons.exchanges_in_step ? context_.lanes(group) : LaneMask();
}

Value Evaluator::shuffle(const Group& group, const Instruction& instruction) {
  const Value value = current_value(group, instruction.operands[0]),
              source = current_value(group, instruction.operands[1]);
  const Value members = current_value(group, instruction.operands[2]);
  const LaneMask present = converged_lanes(group);
  const auto source_of = [&](unsigned lane) { return lane / 32 * 32 + (source->constant[lane] & 31); };
  // What a lane reads from one that does not take part is undefined.
  const auto reads_junk = [&](unsigned lane) {
    if (!source->is_concrete()) return present.warp(lane / 32) != ~0U || ir::wrap(members->constant[lane], 32) != -1;
    return !present.has(source_of(lane)) || (members->constant[lane] >> source_of(lane) % 32 & 1) == 0;
  };
  if (!members->is_concrete() || !context_.lanes(group).where(reads_junk).empty())
    return unknown(32, Level::Thread, value->provenance);
  if (value->level <= Level::Warp) return value;
  const bool known_in_warp = std::all_of(value->terms.begin(), value->terms.end(),
                                         [](const domain::Term& term) { return term.atom->level <= Level::Warp; });
  if (!source->is_concrete() || !known_in_warp) {
    domain::SymbolSpec spec = domain::Algebra::spec_of(*arithmetic_.as_signed(value, 32));
    spec.level = std::max(source->level, Level::Warp);
    const Value received = algebra_.fresh_symbol(spec);
    if (!source->is_concrete() && !received->is_concrete() && context_.transfers != nullptr)
      context_.transfers->fetches[received->atom()] = {value, source};
    if (!source->is_concrete() || context_.viewpoint) return received;
    // A warp that does not run it may name anything.
    const Lanes senders = algebra_.pool().generate(
        [&](unsigned lane) { return source_of(lane) < algebra_.pool().size() ? source_of(lane) : lane / 32 * 32; });
    return equal_values_.define(received, {.kind = Definition::Kind::Copied, .operands = {value}, .lanes = senders});
  }
  const auto permute = [&](Lanes lanes) {
    return algebra_.pool().generate(
        [&](unsigned lane) { return lanes[present.has(source_of(lane)) ? source_of(lane) : lane]; });
  };
  std::vector<domain::Term> terms = value->terms;
  for (domain::Term& term : terms) term.coefficient = permute(term.coefficient);
  return algebra_.polynomial(permute(value->constant), std::move(terms));
}

Value Evaluator::reduce_in_warp(const Group& group, const Instruction& instruction) {
  const Value value = value_of(group, instruction.operands[0]), members = current_value(group, instruction.operands[1]);
  const Level level = context_.lessons.exchanges_in_step ? std::max(members->level, Level::Warp) : Level::Thread;
  const Value result = algebra_.fresh_symbol({Range::of_width(32), level, value->provenance, 255, true});
  const std::optional<Lanes> lanes = lanes_in_exchange(group, members);
  return lanes ? equal_values_.define(result, {Definition::Kind::Reduced, current_, {value}, *lanes}) : result;
}

Value Evaluator::match(const Group& group, Value mask, ir::ValueId id) {
  const std::vector<ir::ValueId>& operands = kernel_[id].operands;
  const std::optional<Lanes> lanes = lanes_in_exchange(group, current_value(group, operands[1]));
  // The difference of two wider numbers is no number of the algebra.
  if (!lanes || kernel_[operands[0]].width != 32) return mask;
  return equal_values_.define(mask, {Definition::Kind::Matched, id, {value_of(group, operands[0])}, *lanes});
}

std::optional<Lanes> Evaluator::lanes_in_exchange(const Group& group, Value members) {
  const LaneMask present = converged_lanes(group);
  const auto names_absent_lane = [&](unsigned lane) {
    return (members->constant[lane] & algebra_.pool().all().warp(lane / 32) & ~present.warp(lane / 32)) != 0;
  };
  if (!members->is_concrete() || !context_.lanes(group).where(names_absent_lane).empty()) return std::nullopt;
  return algebra_.pool().generate(
      [&](unsigned lane) { return ir::wrap(present.warp(lane / 32) & members->constant[lane], 32); });
}

Value Evaluator::elect(const Group& group, const Instruction& instruction) {
  const Value members = current_value(group, instruction.operands[0]);
  const LaneMask present = converged_lanes(group);
  const auto candidates = [&](unsigned lane) {
    return static_cast<uint32_t>(members->constant[lane]) & algebra_.pool().all().warp(lane / 32);
  };
  const auto names_absent_lane = [&](unsigned lane) {
    return candidates(lane) == 0 || (candidates(lane) & ~present.warp(lane / 32)) != 0;
  };
  if (!members->is_concrete() || !context_.lanes(group).where(names_absent_lane).empty())
    return algebra_.fresh_symbol({{0, ir::kWarpSize - 1}, Level::Thread});
  context_.recorder.graph.elects = true;
  return algebra_.constant(algebra_.pool().generate(
      [&](unsigned lane) { return ir::elected_lane(candidates(lane), context_.launch.elected); }));
}

Value Evaluator::ballot(const Group& group, const Instruction& instruction) {
  const Value predicate = current_value(group, instruction.operands[0]),
              members = current_value(group, instruction.operands[1]);
  const Level level = context_.lessons.exchanges_in_step ? std::max(members->level, Level::Warp) : Level::Thread;
  const std::optional<Lanes> voters = lanes_in_exchange(group, members);
  if (!voters) return unknown(32, level);
  if (predicate->is_concrete()) {
    const LaneMask& yes = algebra_.possible_lanes(predicate);
    return algebra_.constant(
        algebra_.pool().generate([&](unsigned lane) { return ir::wrap(yes.warp(lane / 32) & (*voters)[lane], 32); }));
  }

  if (predicate->level != Level::Thread) return algebra_.scale(predicate, *voters);
  const Value votes =
      equal_values_.define(unknown(32, level), {Definition::Kind::Voted, current_, {predicate}, *voters, 1});
  return equal_values_.unify(votes, 32, group.guard());
}

}  // namespace syncprove::values
