// The values of the IR in the translator's terms. Protocols compare them, and the event graph has only addresses.
#include <algorithm>
#include <bit>

#include "global/translator.h"

namespace syncprove::global {
namespace {

using domain::Level;
using ir::BlockId;
using ir::Op;
using ir::ValueId;

constexpr int64_t kLargestShift = 20;
constexpr uint64_t kMaxPlainFactor = uint64_t{1} << kLargestShift, kMaxPlainOffset = uint64_t{1} << 30;

/// Whether its constants are so large that it is meant to wrap at 32 bits.
bool is_hash(Value sum) {
  return domain::magnitude(sum->constant.offset) > kMaxPlainOffset ||
         std::ranges::any_of(sum->terms, [](const domain::Term& term) {
           return domain::magnitude(term.coefficient.offset) > kMaxPlainFactor;
         });
}

}  // namespace

Value Translator::turn(BlockId header) {
  Value& own = turns_[header];
  if (own == nullptr) own = polynomials_.unknown({0, INT64_MAX}, Level::Thread, header);
  return own;
}

Value Translator::constant(ValueId id) {
  const ir::Instruction& step = source_.kernel[id];
  Value& own = constants_[source_.uniformity.number[id]];
  if (own == nullptr)
    own = polynomials_.unknown(step.op == Op::AddressOf ? domain::Range() : domain::Range::of_width(step.width),
                               Level::Block);
  return own;
}

/// Null unless each turn adds the same to it.
Value Translator::express_induction(ValueId phi) {
  const ir::Kernel& kernel = source_.kernel;
  const std::vector<BlockId>& block_of = source_.uniformity.block_of;
  const BlockId header = block_of[phi];
  if (!source_.flow.is_header(header)) return nullptr;
  const ir::Loop loop = source_.flow.loop_at(header);
  const auto is_fixed = [&](ValueId id) { return !loop.contains(block_of[id]) || source_.uniformity.is_constant(id); };
  Value start = nullptr, step = nullptr;
  for (size_t i = 0; i < kernel[phi].operands.size(); ++i) {
    const bool returns = loop.contains(kernel.blocks[header].predecessors[i]);
    ValueId id = kernel[phi].operands[i];
    Value sum = returns ? algebra_.zero() : express(id);
    while (returns && id != phi) {
      const std::vector<ValueId>& parts = kernel[id].operands;
      if (kernel[id].op != Op::Add || (!is_fixed(parts[0]) && !is_fixed(parts[1]))) return nullptr;
      sum = algebra_.add(sum, express(parts[is_fixed(parts[1]) ? 1 : 0]));
      id = parts[is_fixed(parts[1]) ? 0 : 1];
    }
    if (const Value other = std::exchange(returns ? step : start, sum); other != nullptr && other != sum)
      return nullptr;
  }
  return start != nullptr && step != nullptr ? algebra_.add(start, algebra_.multiply(step, turn(header))) : nullptr;
}

/// Null if it has no form.
Value Translator::express_operation(ValueId id) {
  const ir::Instruction& step = source_.kernel[id];
  if (step.op == Op::Constant) return algebra_.constant(step.immediate);
  if (step.op == Op::Parameter) {
    const auto fixed = source_.launch.parameters.find({step.index, step.immediate});
    return fixed != source_.launch.parameters.end() && fixed->second.width == step.width
               ? algebra_.constant(fixed->second.value)
               : parameter(step, step.width == 64);
  }
  if (is_builtin(step, ir::Builtin::BlockIndex)) return block[step.index];
  if (is_builtin(step, ir::Builtin::GridSize)) return grid[step.index];
  if (is_builtin(step, ir::Builtin::BlockSize)) return algebra_.constant(source_.launch.block.extent[step.index]);
  if (step.width < 32) return nullptr;
  const auto operand = [&](size_t index) { return express(step.operands[index]); };
  const auto is_natural = [&] { return operand(0)->range.low >= 0 && !source_.uniformity.is_constant(id); };
  const int64_t number = step.operands.size() == 2 ? source_.kernel.constant(step.operands[1]).value_or(0) : 0;
  const bool shifts = number > 0 && number <= kLargestShift;
  const auto unless_hash = [&](Value sum) { return step.width == 32 && is_hash(sum) ? nullptr : sum; };
  switch (step.op) {
    case Op::Phi: return express_induction(id);
    case Op::ZExt:
    case Op::SExt: return step.operand_width >= 32 ? operand(0) : nullptr;
    case Op::Add: return unless_hash(algebra_.add(operand(0), operand(1)));
    case Op::Sub: return unless_hash(algebra_.subtract(operand(0), operand(1)));
    case Op::Mul: return unless_hash(algebra_.multiply(operand(0), operand(1)));
    case Op::Shl: return shifts ? unless_hash(algebra_.scale(operand(0), {int64_t{1} << number})) : nullptr;
    case Op::LShr:
    case Op::AShr: return shifts && is_natural() ? algebra_.quotient(operand(0), int64_t{1} << number) : nullptr;
    case Op::Xor: return number == -1 ? algebra_.subtract(operand(1), operand(0)) : nullptr;
    // Compilers add to an even number in this way.
    case Op::Or: {
      if (number <= 0 || number > INT32_MAX) return nullptr;
      const auto unit = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(number) + 1));
      return algebra_.remainder(operand(0), unit)->is(0) ? algebra_.add(operand(0), number) : nullptr;
    }
    case Op::And:
      return number > 0 && number < (1 << kLargestShift) && (number & (number + 1)) == 0 && is_natural()
                 ? algebra_.remainder(operand(0), number + 1)
                 : nullptr;
    case Op::UDiv:
    case Op::SDiv: return number > 0 && is_natural() ? algebra_.quotient(operand(0), number) : nullptr;
    case Op::URem:
    case Op::SRem: return number > 0 && is_natural() ? algebra_.remainder(operand(0), number) : nullptr;
    default: return nullptr;
  }
}

Value Translator::express(ValueId id) {
  if (const auto known = expressed_.find(id); known != expressed_.end()) return known->second;
  Value value = express_operation(id);
  if (value == nullptr && source_.uniformity.is_constant(id)) value = constant(id);
  if (value == nullptr) {
    value = polynomials_.unknown(domain::Range::of_width(source_.kernel[id].width), Level::Thread, id);
    meanings_[value->atom()] = id;
  }
  return expressed_[id] = value;
}

Places Translator::places_of(ValueId access) {
  std::vector<Access> accesses;
  for (const values::Event& event : source_.graph.events) {
    // An ordered access through a generic pointer has a second event, with no address.
    if (event.kind == values::Event::Kind::Access && event.instruction == access && event.access.address != nullptr)
      accesses.push_back(access_of(source_, event));
  }
  return translate(accesses);
}

Value Translator::address_of(ValueId access) {
  Value& address = addresses_[access];
  if (address != nullptr) return address;
  if (address = express(source_.kernel[access].operands[0]); is_of_block(address)) return address;
  const std::vector<Place> places = places_of(access).all;
  if (!places.empty() && is_of_block(places[0].address) &&
      std::ranges::count(places, places[0].address, &Place::address) == std::ssize(places))
    address = places[0].address;
  return address;
}

ValueId Translator::meaning_of(const Atom* symbol) const {
  const auto found = meanings_.find(symbol);
  return found != meanings_.end() ? found->second : ir::kNone;
}

bool Translator::is_of_block(Value value) const {
  bool holds = true;
  domain::for_each_atom(value, [&](const Atom* atom) {
    holds &= atom->kind != Atom::Kind::Symbol || atom->level == Level::Block ||
             std::ranges::count(block, atom->value) > 0 ||
             std::ranges::any_of(turns_, [&](const auto& entry) { return entry.second == atom->value; });
  });
  return holds;
}

Value Translator::evaluate(ValueId id) {
  const Value value = express(id);
  return is_of_block(value) ? value : nullptr;
}

std::vector<BlockId> Translator::loops_of(Value value) const {
  std::vector<BlockId> headers;
  for (const auto& [header, count] : turns_) {
    if (domain::mentions(value, count->atom())) headers.push_back(header);
  }
  domain::for_each_atom(value, [&](const Atom* atom) {
    if (const ValueId id = meaning_of(atom); id != ir::kNone)
      std::ranges::copy(loops_around(source_.flow, source_.uniformity.block_of[id]), std::back_inserter(headers));
  });
  return headers;
}

std::vector<const Atom*> Translator::shared_in(std::span<const BlockId> headers) {
  std::vector<const Atom*> symbols;
  for (const BlockId header : headers) symbols.push_back(turn(header)->atom());
  for (const auto& [symbol, id] : unvarying_) {
    if (std::ranges::includes(headers, loops_around(source_.flow, source_.uniformity.block_of[id])))
      symbols.push_back(symbol);
  }
  return symbols;
}

}  // namespace syncprove::global
