#include "global/translator.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "domain/names.h"
#include "domain/substitution.h"
#include "global/buffers.h"
#include "ir/precondition.h"
#include "ir/print.h"

namespace syncprove::global {
namespace {

using domain::Level;
using domain::Range;
using ir::Op;

constexpr int64_t kWordValues = int64_t{1} << 32;
constexpr unsigned kLargestFact = 80;
constexpr size_t kMaxFactsAtEachEnd = 40;
constexpr int kMaxChoices = 3;
constexpr int64_t kMaxGridHeight = 65535, kMaxUnrolling = 8, kLargestMultiple = 1024;
constexpr uint64_t kStepsPerAtom = 2;
constexpr uint64_t kLargestDisplacement = uint64_t{1} << 60;

/// The largest modulus below 2^31 that the program itself may reduce a number by.
int64_t largest_own_modulus(const Source& source) {
  const ir::Kernel& kernel = source.kernel;
  int64_t largest = source.graph.own_modulus;
  for (const ir::Instruction& step : kernel.instructions) {
    int64_t modulus =
        step.op == Op::ZExt || step.op == Op::SExt ? int64_t{1} << std::min<int>(step.operand_width, 32) : 0;
    // A field that is shifted up and down again, or put together from bytes.
    if ((step.op == Op::LShr || step.op == Op::AShr) && kernel[step.operands[0]].op == Op::Shl) {
      const int64_t lost = kernel.constant(kernel[step.operands[0]].operands[1]).value_or(0);
      modulus = int64_t{1} << std::clamp<int64_t>(step.width - lost, 0, 32);
    }
    if (step.op == Op::PermuteBytes) modulus = 1 << 24;
    if (modulus < kWordValues / 2) largest = std::max(largest, modulus);
  }
  return largest;
}

/// Whether the remainder only brings a sum back into its 32-bit register.
bool wraps_word(const Source& source, const domain::Term& term, int64_t own_modulus) {
  const Atom& atom = *term.atom;
  if (atom.kind != Atom::Kind::Remainder || atom.modulus < (1 << 16) || atom.modulus <= own_modulus ||
      !std::has_single_bit(static_cast<uint64_t>(atom.modulus)))
    return false;
  const auto reaches = [&](uint64_t factor) { return factor >= static_cast<uint64_t>(kWordValues / atom.modulus); };
  const auto is_of_grid = [&](Value sum) {
    const auto read =
        sum->terms.size() == 1 ? source.graph.sources.find(sum->terms[0].atom) : source.graph.sources.end();
    return read != source.graph.sources.end() && (is_builtin(source.kernel[read->second], ir::Builtin::BlockIndex) ||
                                                  is_builtin(source.kernel[read->second], ir::Builtin::GridSize));
  };
  // As a shift to the right has it.
  const auto is_shifted = [&](const domain::Term& inner) {
    return inner.atom->kind == Atom::Kind::Quotient && reaches(inner.atom->modulus);
  };
  // The number of a warp in the grid is all that a shift leaves of a multiple of the block's size.
  return reaches(term.coefficient.gcd()) || (reaches(ir::kMaxThreads) && is_of_grid(atom.operands[0])) ||
         std::ranges::any_of(atom.operands[0]->terms, is_shifted);
}

bool is_choice(const Atom& atom) {
  return atom.kind == Atom::Kind::Product && std::ranges::any_of(factors_of(&atom), [](Value factor) {
           return factor->range.within({0, 1});
         });
}

/// Whether the value uses the part whichever way its choices go.
bool always_uses(Value value, Value part) {
  return std::ranges::any_of(value->terms, [&](const domain::Term& term) {
    return term.atom->value == part ||
           (!is_choice(*term.atom) &&
            std::ranges::any_of(term.atom->operands, [&](Value operand) { return always_uses(operand, part); }));
  });
}

std::string name_of_part(const std::string& name, int64_t step) {
  return step == 1 ? name : fmt::format("({} / {})", name, step);
}

/// If the second is the first at another offset, as in an unrolled loop.
std::optional<int64_t> distance_of_copy(const ordering::Footprint& first, const ordering::Footprint& second) {
  const Value a = first.address, b = second.address;
  if (first.guard != second.guard || a->constant.table != b->constant.table || a->terms != b->terms ||
      first.conditions != second.conditions)
    return std::nullopt;
  return static_cast<int64_t>(static_cast<uint64_t>(b->constant.offset) - static_cast<uint64_t>(a->constant.offset));
}

bool is_division(Op op) { return op == Op::SDiv || op == Op::UDiv || op == Op::SRem || op == Op::URem; }

}  // namespace

Access access_of(const Source& source, const values::Event& event) {
  const ir::Instruction& step = source.kernel[event.instruction];
  Access access{{event.access.address, event.access.bytes, event.guard, event.known},
                ir::is_access(step.op) && !step.memory.by_warp && event.access.bytes == step.memory.bytes &&
                    std::has_single_bit(event.access.bytes),
                &event};
  domain::add_condition(access.footprint.conditions, event.guard);
  if (!source.graph.has_roles) access.footprint.address = restore_swaps(source, access.footprint.address);
  const ir::BlockId block = source.uniformity.block_of[event.instruction];
  domain::for_each_atom(access.footprint.address, [&](const Atom* atom) {
    const auto last = source.graph.last_turns.find(atom);
    if (last == source.graph.last_turns.end() || block < last->second.first.end) return;
    domain::Substitution after_loop(source.algebra);
    after_loop.replace(atom, last->second.second);
    access.footprint.address = after_loop(access.footprint.address);
    for (const Value condition : std::exchange(access.footprint.conditions, {}))
      domain::add_condition(access.footprint.conditions, after_loop(condition));
  });
  return access;
}

std::vector<std::pair<ir::BlockId, int>> known_turns(const values::EventGraph& graph, const Uniformity& uniformity,
                                                     size_t event) {
  std::vector<std::pair<ir::BlockId, int>> turns;
  if (uniformity.signalling_loops.empty() || graph.has_roles) return turns;
  for (const auto& [events, header, number] : graph.known_turns) {
    if (events.first <= event && event < events.second && uniformity.signalling_loops.contains(header))
      turns.emplace_back(header, number);
  }
  return turns;
}

Translator::Translator(const Source& source, Polynomials& polynomials, Givens givens)
    : source_(source),
      polynomials_(polynomials),
      algebra_(polynomials.algebra),
      sizes_(std::move(givens.sizes)),
      dividers_(givens.dividers),
      tickets_(givens.tickets),
      digits_(source.algebra),
      own_modulus_(largest_own_modulus(source)) {
  const std::array<bool, 3>& is_read = source.uniformity.is_axis_read;
  for (const ir::ParameterUse& use : source.uniformity.parameters) {
    if (use.is_pointer) pointers_.emplace(use.parameter, use.offset);
  }
  const bool counts_clusters = source.graph.blocks > 1 && source.launch.cluster;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const int64_t size = counts_clusters ? source.launch.cluster->extent[axis] : 1;
    const bool is_wide = is_read[axis] || (source.launch.cluster && source.launch.cluster->extent[axis] > 1);
    const int64_t most = source.launch.grid ? source.launch.grid->extent[axis] / size
                         : !is_wide         ? 1
                         : axis == 0        ? INT32_MAX
                                            : kMaxGridHeight;
    const int64_t step = sizes_.contains(grid_field(axis)) ? sizes_.at(grid_field(axis)) : 1;
    const Value count = polynomials_.unknown({source.launch.grid ? most : 1, most / step}, Level::Block);
    grid[axis] = algebra_.scale(count, {step});
    block[axis] = polynomials_.unknown({0, most - 1}, Level::Thread);
    domain::add_condition(launch_facts_, algebra_.less(block[axis], grid[axis]));
    if (size > 1 || count->is_concrete()) continue;
    names_[count->atom()] = name_of_part(grid_name(axis), step);
    fields_[count->atom()] = grid_field(axis);
  }
}

Value Translator::parameter(const ir::Instruction& read, bool may_be_pointer) {
  const ir::ParameterField field{read.index, read.immediate};
  const std::string name = ir::input_name(source_.kernel, read);
  const bool is_float = source_.kernel.parameters[read.index].is_float;
  if ((!may_be_pointer || !pointers_.contains(field)) && !is_float && read.width >= 16)
    parameters.try_emplace(field, name);
  Value& value = inputs_[{read.index, read.immediate, read.width}];
  if (value != nullptr) return value;
  const Range any = Range::of_width(read.width);
  const int64_t step = sizes_.contains(field) ? sizes_.at(field) : 1;
  value = polynomials_.unknown({sizes_.contains(field) ? 0 : any.low, any.high}, Level::Block,
                               mix(mix(1, read.index), read.immediate));
  if (!is_float) names_[value->atom()] = name_of_part(name, step);
  fields_[value->atom()] = field;
  return value = algebra_.scale(value, {step});
}

Value Translator::symbol(const Atom* atom, Scope& scope) {
  if (const std::optional<domain::Lanes> numbers = digits_.numbers_of(atom)) return convert(*numbers, scope);
  if (atom == scope.ticket) return algebra_.scale(draws_.at(tickets_->at(atom).buffer), {tickets_->at(atom).amount});
  const auto found = source_.graph.sources.find(atom);
  const ir::Instruction* step = found != source_.graph.sources.end() ? &source_.kernel[found->second] : nullptr;
  const auto index_width = static_cast<uint8_t>(atom->has_data || atom->index_width > 64 ? 64 : 32);
  Value value = nullptr;
  if (step != nullptr && is_builtin(*step, ir::Builtin::BlockIndex)) {
    value = block[step->index];
  } else if (step != nullptr && is_builtin(*step, ir::Builtin::GridSize)) {
    value = grid[step->index];
  } else if (step != nullptr && step->op == Op::Parameter) {
    value = parameter(*step, step->width == 64);
  } else if (step != nullptr && step->op != Op::Phi && source_.uniformity.is_constant(found->second)) {
    value = constant(found->second);
  } else if (const auto loop = source_.graph.counters.find(atom);
             loop != source_.graph.counters.end() && !scope.in_one_block && !source_.graph.has_roles) {
    value = turn(loop->second);
  } else {
    Value& own = privates_[atom];
    if (own == nullptr) {
      own = polynomials_.unknown(atom->range, Level::Thread, 0, index_width);
      if (step != nullptr && !source_.uniformity.varies[found->second] && !source_.graph.has_roles)
        unvarying_.emplace_back(own->atom(), found->second);
    }
    value = own;
  }
  if (atom->level == Level::Block && value->level != Level::Block) scope.places.of_block.insert(value->atom());
  // A precondition may have narrowed it on this path.
  if (atom->range.low > std::max<int64_t>(value->range.low, INT32_MIN))
    domain::add_condition(scope.facts, algebra_.non_negative(algebra_.add(value, -atom->range.low)));
  if (atom->range.high < std::min<int64_t>(value->range.high, INT32_MAX / 2))
    domain::add_condition(scope.facts, algebra_.less(value, algebra_.constant(atom->range.high + 1)));
  return value;
}

Value Translator::convert(domain::Lanes numbers, Scope& scope) {
  Value sum = algebra_.constant(numbers.offset);
  if (numbers.is_uniform()) return sum;
  const std::vector<int64_t>& values = numbers.table->values;
  if (digits_.fits(scope.radices, numbers.table)) {
    for (size_t digit = 0; digit < scope.radices.size(); ++digit)
      sum = algebra_.add_multiple(sum, scope.places.digits[digit], {values[scope.radices[digit]]});
    return sum;
  }
  if (numbers.table->range.largest_magnitude() > uint64_t{1} << 48) return algebra_.lasting_symbol({{}, Level::Thread});
  const auto [table, factor] = source_.algebra.pool().factorize(numbers.table);
  Value& own = privates_[table];
  if (own == nullptr) own = polynomials_.unknown(table->range, Level::Thread);
  Range range{INT64_MAX, INT64_MIN};
  scope.threads.for_each([&, &primitive = table->values](unsigned thread) {
    range = range.hull({primitive[thread], primitive[thread]});
  });
  if (range.low == range.high) return algebra_.add(sum, range.low * factor);
  domain::add_condition(scope.facts, algebra_.both(algebra_.non_negative(algebra_.add(own, -range.low)),
                                                   algebra_.less(own, algebra_.constant(range.high + 1))));
  return algebra_.add_multiple(sum, own, {factor});
}

/// A congruent sum without the complements and remainders by which a compiler writes `n - 1 - i`.
Value Translator::reduce(Value sum, int64_t modulus) {
  domain::Algebra& algebra = source_.algebra;
  Value plain = sum;
  for (const auto& [atom, factor] : sum->terms) {
    Value same = nullptr;
    if (atom->kind == Atom::Kind::Remainder && atom->modulus % modulus == 0) same = atom->operands[0];
    for (size_t side = 0; side < 2 && atom->kind == Atom::Kind::Opaque && atom->operation.op == Op::Xor; ++side) {
      const int64_t mask = atom->operands[side]->scalar().value_or(0);
      if (mask > 0 && (mask & (mask + 1)) == 0 && atom->operands[1 - side]->range.within({0, mask}))
        same = algebra.subtract(atom->operands[side], atom->operands[1 - side]);
    }
    if (same != nullptr)
      plain = algebra.add_multiple(plain, algebra.subtract(reduce(same, modulus), atom->value), factor);
  }
  return plain;
}

/// Null unless the sum is an index.
Value Translator::unwrap(const Atom* remainder, Scope& scope) {
  const int64_t modulus = remainder->modulus;
  const Value operand = reduce(remainder->operands[0], modulus);
  // A signed number has had half the modulus added, and a small negative one all of it.
  domain::LanePool& pool = source_.algebra.pool();
  const domain::Lanes constant =
      pool.add(pool.floor_mod(pool.add(operand->constant, {modulus / 4}), modulus), {-modulus / 4});
  const int64_t bias = constant.range().low > modulus / 4 ? modulus / 2 : 0;
  if (operand->has_data && scope.ticket == nullptr) return nullptr;
  const Value index = convert(source_.algebra.polynomial(pool.add(constant, {-bias}), operand->terms), scope);
  if (index->index_width > 32 || (bias == 0 && !polynomials_.is_natural(scope.facts, index, 1))) return nullptr;
  return algebra_.add(index, bias);
}

Value Translator::convert_division(ir::Operation operation, Value dividend, Value divisor, Scope& scope) {
  const Op op = operation.op;
  const bool is_signed = op == Op::SDiv || op == Op::SRem, is_quotient = op == Op::SDiv || op == Op::UDiv;
  const auto add = [&](Value condition) { domain::add_condition(scope.facts, condition); };
  if (dividend->index_width > 32 || divisor->index_width > 32) {
    ir::Operation wrapping = operation;
    wrapping.detail = 1;
    return algebra_.opaque(wrapping, {dividend, divisor});
  }
  dividend = polynomials_.fold_remainders(dividend);
  const bool is_natural = polynomials_.is_natural(scope.facts, dividend, 1);
  // Compilers divide 64-bit numbers as unsigned 32-bit ones when they can, so those must come out as one.
  const auto [x, by, quotient, remainder] = polynomials_.split(dividend, divisor,
                                                               is_natural && !divisor->is_concrete() ? 0
                                                               : is_signed                           ? operation.width
                                                                                                     : 64);
  if (!is_signed && !is_natural) return algebra_.opaque(operation, {dividend, divisor});
  if (!is_natural) return is_quotient ? quotient : remainder;
  add(algebra_.non_negative(remainder));
  if (polynomials_.is_natural(scope.facts, divisor, 1)) {
    // On one side of a choice, it may not be run at all.
    const Value is_less = algebra_.less(remainder, divisor);
    if (scope.choices > 0) scope.optional_divisions.push_back({x, by, quotient, remainder});
    add(algebra_.all({scope.choices > 0 ? algebra_.either(algebra_.is_zero(divisor), is_less) : is_less,
                      algebra_.non_negative(quotient), algebra_.non_negative(algebra_.subtract(dividend, remainder)),
                      algebra_.equal(dividend, algebra_.add(algebra_.multiply(divisor, quotient), remainder))}));
    // `x / a / b` has become `x / (a * b)`, which has a remainder of its own.
    if (const auto whole = quotient->atom() != nullptr ? polynomials_.split_of(quotient->atom()) : std::nullopt;
        whole && whole->dividend != dividend && dividend->atom() != nullptr && dividend->atom()->operands.size() == 2 &&
        scope.choices == 0 && quotient->atom()->kind == Atom::Kind::Opaque &&
        polynomials_.is_natural(scope.facts, whole->dividend, 1) &&
        polynomials_.is_natural(scope.facts, algebra_.add(dividend->atom()->operands[1], -1), 1))
      add(algebra_.both(algebra_.non_negative(whole->remainder), algebra_.less(whole->remainder, whole->divisor)));
    // `i < rows * columns` makes `i / columns` less than `rows`.
    for (const Value fact : Conditions(scope.facts)) {
      const Value natural = natural_number_of(algebra_, fact);
      const Value limit = natural != nullptr ? algebra_.add(algebra_.add(natural, dividend), 1) : nullptr;
      if (limit == nullptr || limit->level != Level::Block || divisor->is(0)) continue;
      if (const auto [rows, rest] = polynomials_.divide(limit, divisor); rest->is(0))
        add(algebra_.less(quotient, rows));
    }
  } else if (!is_signed) {
    return algebra_.opaque(operation, {dividend, divisor});
  }
  return is_quotient ? quotient : remainder;
}

/// Null unless it is the quotient of a given divider.
Value Translator::convert_fast_division(const Atom* shift, Scope& scope) {
  const std::optional<FastDivision> division = match_division(source_.algebra, source_.graph, dividers_, *shift);
  if (!division) return nullptr;
  const Value dividend = convert(division->dividend, scope);
  if (dividend->index_width > 32 || !polynomials_.is_natural(scope.facts, dividend, 1)) return nullptr;
  const Value divisor = parameter(source_.kernel[division->divider->divisor], false);
  if (divisor->is_concrete()) return nullptr;
  divider_conditions.insert(division->divider->condition(source_.kernel));
  domain::add_condition(scope.facts, algebra_.less(algebra_.zero(), divisor));
  return convert_division({Op::SDiv, 32, 32}, dividend, divisor, scope);
}

Value Translator::convert_atom(const Atom* atom, Scope& scope) {
  polynomials_.spend(kStepsPerAtom);
  if (atom->kind == Atom::Kind::Symbol) return symbol(atom, scope);
  if (domain::is_name(*atom)) return convert(atom->operands[0], scope);
  if (const Value quotient = convert_fast_division(atom, scope)) return quotient;
  std::vector<Value> operands;
  for (const Value operand : atom->operands) {
    scope.choices += is_choice(*atom) ? 1 : 0;
    operands.push_back(convert(operand, scope));
    scope.choices -= is_choice(*atom) ? 1 : 0;
    // What is multiplied or divided is a number, however wide.
    for (const domain::Term& term : operand->terms) {
      const auto read = source_.graph.sources.find(term.atom);
      if (read != source_.graph.sources.end() && source_.kernel[read->second].op == Op::Parameter &&
          (atom->provenance.other & term.atom->provenance.other) == 0 && atom->kind != Atom::Kind::Zero &&
          atom->kind != Atom::Kind::Remainder)
        parameter(source_.kernel[read->second], false);
    }
  }
  if (atom->kind == Atom::Kind::Opaque && atom->operation.op == Op::Trunc && operands[0]->index_width <= 64 &&
      !atom->has_data)
    return operands[0];
  // Nor does a pointer wrap if a loaded word is added to it.
  if (atom->kind == Atom::Kind::Opaque && atom->operation.op == Op::Trunc && atom->operation.width == 64 &&
      polynomials_.private_part(operands[0])->range.largest_magnitude() < kLargestDisplacement)
    return operands[0];
  if (atom->kind == Atom::Kind::Opaque && is_division(atom->operation.op))
    return convert_division(atom->operation, operands[0], operands[1], scope);
  if (atom->kind == Atom::Kind::Quotient || atom->kind == Atom::Kind::Remainder)
    operands[0] = polynomials_.fold_remainders(operands[0]);
  return algebra_.rebuild(*atom, std::move(operands));
}

Value Translator::convert_term(const domain::Term& term, Scope& scope) {
  if (const Value index = wraps_word(source_, term, own_modulus_) ? unwrap(term.atom, scope) : nullptr) return index;
  if (const auto known = scope.done.find(term.atom); known != scope.done.end()) return known->second;
  Value value = convert_atom(term.atom, scope);
  if (term.atom->kind == Atom::Kind::NonNegative && !value->is_concrete()) {
    if (polynomials_.proves(scope.facts, value))
      value = algebra_.one();
    else if (polynomials_.proves(scope.facts, algebra_.negate(value)))
      value = algebra_.zero();
  }
  return scope.done[term.atom] = value;
}

/// After the first `n % 4` turns of an unrolled loop have been peeled off, its counter is a choice between four
/// numbers.
Value Translator::straighten(Value value) {
  const auto [entry, is_new] = straightened_.try_emplace(value, value);
  domain::Algebra& algebra = source_.algebra;
  const Atom* rest = nullptr;
  for (const domain::Term& term : is_new ? value->terms : std::vector<domain::Term>()) {
    if (!term.atom->is_condition() && term.atom->kind != Atom::Kind::Product) continue;
    domain::for_each_atom(term.atom->value, [&](const Atom* atom) {
      const Atom* tested =
          atom->is_condition() && atom->operands[0]->terms.size() == 1 ? atom->operands[0]->terms[0].atom : nullptr;
      if (tested != nullptr && tested->kind == Atom::Kind::Remainder && tested->modulus <= kMaxUnrolling) rest = tested;
    });
  }
  if (rest == nullptr) return entry->second;
  const auto at = [&](int64_t turns) { return domain::substitute(algebra, value, rest, algebra.constant(turns)); };
  const Value start = at(0), step = algebra.subtract(at(1), start);
  for (int64_t turns = 2; turns < rest->modulus; ++turns) {
    if (at(turns) != algebra.add_multiple(start, step, {turns})) return value;
  }
  return entry->second = algebra.add(start, algebra.multiply(step, rest->value));
}

Value Translator::convert(Value value, Scope& scope) {
  if (value->has_choice && value->range != Range{0, 1}) value = straighten(value);

  Value sum = convert(value->constant, scope);
  for (const domain::Term& term : value->terms) {
    const auto read = source_.graph.sources.find(term.atom);
    if (read != source_.graph.sources.end() && source_.kernel[read->second].op == Op::Parameter &&
        term.coefficient.range().largest_magnitude() > 1)
      parameter(source_.kernel[read->second], false);
    sum = algebra_.add(sum, algebra_.multiply(convert(term.coefficient, scope), convert_term(term, scope)));
  }
  return sum;
}

Draw Translator::draw_in(Value address, Scope& scope) {
  if (tickets_ == nullptr || tickets_->empty() || scope.in_one_block) return {};
  domain::for_each_atom(address, [&](const Atom* atom) {
    if (scope.ticket == nullptr && tickets_->contains(atom)) scope.ticket = atom;
  });
  if (scope.ticket == nullptr) return {};
  const Ticket& ticket = tickets_->at(scope.ticket);
  drawn.insert(ticket.addition);
  Value& number = draws_[ticket.buffer];
  if (number == nullptr) number = polynomials_.unknown({0, INT32_MAX}, Level::Thread);
  return {
      ticket.counter != nullptr ? convert(ticket.counter, scope) : express(source_.kernel[ticket.addition].operands[0]),
      number, ticket.is_broadcast};
}

void Translator::add_fact(Value condition, Scope& scope) {
  if (const Value room = condition->size > kLargestFact ? natural_number_of(source_.algebra, condition) : nullptr)
    condition = source_.algebra.non_negative(straighten(room));
  if (condition->is_concrete() || condition->size > kLargestFact) return;
  const Atom* test = condition->atom() != nullptr ? condition->atom() : condition->negated_atom();
  if (test == nullptr) return;
  const Value holds = convert_atom(test, scope), fact = condition->atom() != nullptr ? holds : algebra_.negate(holds);
  // No assumption may prove a kernel by making its code dead.
  if (!fact->is(0)) domain::add_condition(scope.facts, fact);
  // A loop that counts in steps of a stride also counts the steps.
  const Value natural = natural_number_of(algebra_, fact);
  if (natural == nullptr || natural->constant.offset >= 0 || natural->level == Level::Block) return;
  for (const Value stride : factors_of(natural->terms.back().atom)) {
    if (stride->level != Level::Block || stride->atom() == nullptr) continue;
    const auto [steps, rest] = polynomials_.divide(natural, stride);
    if (rest->is_concrete() && polynomials_.is_natural(scope.facts, stride, 1))
      domain::add_condition(scope.facts, algebra_.less(algebra_.zero(), steps));
  }
}

void Translator::note_divisors(Value address) {
  domain::for_each_atom(address, [&](const Atom* atom) {
    if (atom->kind != Atom::Kind::Quotient || atom->modulus > kLargestMultiple) return;
    const Value dividend = atom->operands[0];
    for (const domain::Term& term : dividend->terms) {
      const std::vector<Value> factors = factors_of(term.atom);
      const auto size = std::ranges::find_if(factors, [&](Value factor) { return fields_.contains(factor->atom()); });
      // Of several, the one that all terms have is the length of a row.
      const auto is_common = [&](Value factor) {
        return fields_.contains(factor->atom()) && polynomials_.divide(dividend, factor).rest->is_concrete();
      };
      const auto common = std::ranges::find_if(factors, is_common);
      if (size == factors.end()) continue;
      int64_t& divisor =
          divisors.try_emplace(fields_.at((common != factors.end() ? *common : *size)->atom()), 1).first->second;
      divisor = std::min(std::lcm(divisor, atom->modulus / std::gcd(atom->modulus, term.coefficient.offset)),
                         kLargestMultiple);
    }
  });
}

void Translator::add_cases(Place place, int depth, Places& into) {
  const Atom* choice = nullptr;
  for (const domain::Term& term : place.address->terms) {
    for (const Value factor : factors_of(term.atom)) {
      if (factor->atom() != nullptr && factor->atom()->is_condition() &&
          (choice == nullptr || factor->size < choice->size))
        choice = factor->atom();
    }
  }
  if (choice == nullptr || depth == kMaxChoices) {
    place.address = polynomials_.flatten(polynomials_.fold_remainders(place.address));
    return into.all.push_back(std::move(place));
  }
  for (const Value outcome : {algebra_.zero(), algebra_.one()}) {
    domain::Substitution fix(algebra_);
    fix.replace(choice, outcome);
    Place one{fix(place.address), place.bytes, place.is_aligned, {}, place.origin, place.draw};
    domain::add_condition(one.facts, algebra_.equal(choice->value, outcome));
    for (const Value fact : place.facts) domain::add_condition(one.facts, fix(fact));
    if (!domain::holds(one.facts, algebra_.zero()) &&
        !polynomials_.proves(place.facts, algebra_.negate(algebra_.equal(choice->value, outcome))))
      add_cases(std::move(one), depth + 1, into);
  }
}

Places Translator::translate(std::span<const Access> accesses, bool in_one_block) {
  const unsigned threads = source_.launch.block.threads();
  Radices radices(threads > 1 ? 1 : 0, 1);
  std::vector<ordering::Footprint> footprints;
  for (const Access& access : accesses) {
    ordering::Footprint& footprint = footprints.emplace_back(access.footprint);
    footprint.address = digits_.restore_dividends(footprint.address);
    for (Value& condition : footprint.conditions) condition = digits_.restore_dividends(condition);
    digits_.refine(radices, footprint.address);
  }
  for (const ordering::Footprint& footprint : footprints) {
    for (const Value condition : footprint.conditions) digits_.refine(radices, condition);
  }
  Places places{.thread = algebra_.zero()};
  for (size_t digit = 0; digit < radices.size(); ++digit) {
    const unsigned end = digit + 1 < radices.size() ? radices[digit + 1] : threads;
    Value& own = digit_symbols_[{radices[digit], end}];
    if (own == nullptr) own = polynomials_.unknown({0, (end - 1) / radices[digit]}, Level::Thread);
    places.digits.push_back(own);
    places.thread = algebra_.add_multiple(places.thread, own, {radices[digit]});
  }
  const bool has_turns = !in_one_block && !source_.uniformity.signalling_loops.empty();
  for (const Value index : block) places.of_block.insert(index->atom());
  size_t latest = 0;  // The first place of the access before
  for (size_t i = 0; i < accesses.size(); ++i) {
    const ordering::Footprint& footprint = footprints[i];
    const size_t before = std::exchange(latest, places.all.size());
    if (const auto shift = i > 0 && !has_turns ? distance_of_copy(footprints[i - 1], footprint) : std::nullopt) {
      for (size_t place = before; place < latest; ++place)
        places.all.push_back({algebra_.add(places.all[place].address, *shift), footprint.bytes, accesses[i].is_aligned,
                              places.all[place].facts, i, places.all[place].draw});
      polynomials_.spend(kStepsPerAtom);
      continue;
    }
    Scope scope{radices, places, source_.algebra.possible_lanes(footprint.guard), launch_facts_, in_one_block};
    if (scope.threads.empty()) continue;
    if (has_turns) {
      const size_t event = accesses[i].event - source_.graph.events.data();
      for (const auto& [header, number] : known_turns(source_.graph, source_.uniformity, event))
        domain::add_condition(scope.facts, algebra_.equal(turn(header), algebra_.constant(number)));
    }
    const Draw draw = draw_in(footprint.address, scope);
    // The highest digit may not run through all the values of the others.
    domain::add_condition(scope.facts, algebra_.less(places.thread, algebra_.constant(threads)));
    for (size_t digit = 0; digit < radices.size() && !footprint.guard->is(1); ++digit) {
      const Range range = digits_.range_of(radices, digit, scope.threads);
      const Value own = places.digits[digit];
      domain::add_condition(scope.facts, algebra_.both(algebra_.non_negative(algebra_.add(own, -range.low)),
                                                       algebra_.less(own, algebra_.constant(range.high + 1))));
    }
    for (size_t fact = 0; fact < footprint.conditions.size(); ++fact) {
      // After a thousand loops each has left a fact. The oldest are about the launch, the newest about here.
      if (fact >= kMaxFactsAtEachEnd && fact + kMaxFactsAtEachEnd < footprint.conditions.size()) continue;
      const Value condition = footprint.conditions[fact];
      if (!condition->has_data || footprint.address->has_data) add_fact(condition, scope);
    }
    // A choice that an early fact has left open may be settled by a later one.
    std::erase_if(scope.done, [](const auto& entry) { return entry.second->has_choice; });
    const Value address = convert(footprint.address, scope);
    for (const Polynomials::Split& division : scope.optional_divisions) {
      if (always_uses(address, division.quotient) || always_uses(address, division.remainder))
        domain::add_condition(scope.facts, algebra_.less(division.remainder, division.divisor));
    }
    note_divisors(address);
    add_cases({address, footprint.bytes, accesses[i].is_aligned, std::move(scope.facts), i, draw}, 0, places);
  }
  return places;
}

}  // namespace syncprove::global
