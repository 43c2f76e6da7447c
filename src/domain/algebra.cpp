// Interning, and the ring operations.
#include "domain/algebra.h"

#include <utility>

#include "domain/names.h"
#include "support/hash.h"

namespace syncprove::domain {
namespace {

using Kind = Atom::Kind;

/// Larger factors are the mark of a hash or of bit packing, whose overflow is intended.
constexpr uint64_t kMaxIndexFactor32 = uint64_t{1} << 20;
constexpr uint64_t kMaxIndexFactor64 = uint64_t{1} << 32;
constexpr uint64_t kMaxIndexOffset32 = uint64_t{1} << 30;
constexpr uint64_t kMaxIndexOffset64 = uint64_t{1} << 48;
constexpr uint64_t kSmallMagnitude = uint64_t{1} << 24;
constexpr size_t kMaxExpandedTerms = 24;
constexpr size_t kMaxDegree = 4;
constexpr int64_t kMaxAlignment = 4096;
constexpr uint16_t kSizeOfName = 4;
/// Loop bounds in attention kernels are that large, and without lanes an atom is cheap to walk.
constexpr unsigned kRoomForUniformAtoms = 3;

uint64_t hash_of(uint64_t hash, Lanes lanes) {
  return mix(mix(hash, lanes.offset), lanes.is_uniform() ? 0 : lanes.table->id);
}

uint8_t index_width_of(Lanes number, uint64_t limit32, uint64_t limit64) {
  const uint64_t size = number.range().largest_magnitude();
  return size <= limit32 ? 32 : size <= limit64 ? 64 : 255;
}

void absorb(Summary& into, const Summary& part) {
  into.symbols |= part.symbols;
  into.birth = std::max(into.birth, part.birth);
  into.level = std::max(into.level, part.level);
  into.index_width = std::max(into.index_width, part.index_width);
  into.size = std::min<unsigned>(into.size + part.size, UINT16_MAX);
  into.has_choice |= part.has_choice;
  into.has_data |= part.has_data;
  into.is_cut |= part.is_cut;
}

void summarize(Polynomial& value) {
  value.range = value.constant.range();
  value.level = value.constant.level();
  value.index_width = index_width_of(value.constant, kMaxIndexOffset32, kMaxIndexOffset64);
  for (const Term& term : value.terms) {
    const Range factor = term.coefficient.range();
    absorb(value, *term.atom);
    value.range = value.range + term.atom->range * factor;
    value.level = std::max(value.level, term.coefficient.level());
    value.index_width =
        std::max(value.index_width, index_width_of(term.coefficient, kMaxIndexFactor32, kMaxIndexFactor64));
    if (may_cancel_wrap(term)) value.index_width = std::max<uint8_t>(value.index_width, 64);
    const bool scaled = term.coefficient.gcd() > 1;
    if (!term.atom->pointer_if_unscaled || !scaled) value.provenance = value.provenance | term.atom->provenance;
  }
}

bool is_small(Value value) { return value->range.largest_magnitude() < kSmallMagnitude; }

bool is_condition(Value value) { return value->range.within({0, 1}); }

/// They keep only the alignment of a pointer, unless they are one byte of it as it is loaded piece by piece.
bool is_low_bits(const Atom& atom) { return atom.kind == Kind::Remainder && atom.modulus <= kMaxAlignment; }

Provenance provenance_of(const Atom& atom) {
  if (atom.is_condition()) return {};
  if (is_low_bits(atom)) return {atom.operands[0]->provenance.other & Provenance::kLoaded};
  Provenance provenance;
  for (const Value operand : atom.operands) provenance = provenance | operand->provenance;
  const auto numbers =
      std::count_if(atom.operands.begin(), atom.operands.end(), [](Value v) { return !is_condition(v); });
  if (atom.kind == Kind::Product && numbers > 1) provenance.other &= ~Provenance::kRoots;
  return provenance;
}

Range bitwise_range(ir::Op op, Range a, Range b, Range any) {
  if (op == ir::Op::And && (a.low >= 0 || b.low >= 0)) {
    return {0, std::min(a.low >= 0 ? a.high : INT64_MAX, b.low >= 0 ? b.high : INT64_MAX)};
  }
  if (a.low < 0 || b.low < 0) return any;
  return {0, static_cast<int64_t>((uint64_t{1} << std::bit_width(static_cast<uint64_t>(a.high | b.high))) - 1)};
}

Range opaque_range(ir::Operation operation, const std::vector<Value>& operands) {
  using ir::Op;
  if (operation == kName) return operands[0]->range;
  const Range any = Range::of_width(operation.width), machine = Range::of_width(operation.operand_width);
  // Minimum and maximum are taken over unbounded integers; every other operation wraps its operands first.
  const bool ideal = operation.op == Op::SMin || operation.op == Op::SMax;
  const auto range_of = [&](Value value) {
    // With a bound missing, a sum or product may have passed 64 bits and so changed its sign.
    const Atom* atom = value->atom();
    const bool is_register = atom != nullptr && (atom->kind == Kind::Symbol || atom->kind == Kind::Opaque);
    return ideal || (value->range.within(machine) && (value->range.is_bounded() || is_register)) ? value->range
                                                                                                 : machine;
  };
  const Range a = range_of(operands[0]), b = range_of(operands.back());
  switch (operation.op) {
    case Op::And:
    case Op::Or:
    case Op::Xor: return bitwise_range(operation.op, a, b, any);
    case Op::SMin: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::SMax: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::SDiv:
    case Op::UDiv: return a.low >= 0 && b.low > 0 ? Range{0, a.high} : any;
    case Op::LShr:
    case Op::AShr: return a.low >= 0 ? Range{0, a.high} : any;
    case Op::URem: return b.low > 0 ? Range{0, b.high - 1} : any;
    case Op::SRem: return b.low > 0 ? Range{a.low >= 0 ? 0 : 1 - b.high, b.high - 1} : any;
    case Op::AnswerField: return {0, INT32_MAX};
    case Op::PopCount:
    case Op::LeadingZeros: return {0, operation.operand_width};
    case Op::Shl:
      return operands[0]->is(1) && b.within({0, operation.width - 2}) ? Range{1, int64_t{1} << b.high} : any;
    default: return any;
  }
}

}  // namespace

Value Algebra::polynomial(Lanes constant, std::vector<Term> terms) {
  std::erase_if(terms, [](const Term& term) { return term.coefficient.is(0); });
  return find_or_make(constant, terms);
}

Value Algebra::find_or_make(Lanes constant, std::span<const Term> terms) {
  // An atom knows its own polynomial, which spares the table nearly half its entries.
  const bool is_atom = terms.size() == 1 && constant.is(0) && terms[0].coefficient.is(1);
  if (is_atom && terms[0].atom->value != nullptr) return terms[0].atom->value;
  uint64_t hash = hash_of(0, constant);
  for (const Term& term : terms) hash = hash_of(mix(hash, term.atom->id), term.coefficient);
  const auto is_equal = [&](const Polynomial& known) {
    return known.constant == constant && std::equal(terms.begin(), terms.end(), known.terms.begin(), known.terms.end());
  };
  if (const Value known = is_atom ? nullptr : values_by_hash_.find(hash, is_equal)) return known;
  Polynomial& value = values_.emplace_back();
  value.id = values_.size();
  value.constant = constant;
  value.terms.assign(terms.begin(), terms.end());
  summarize(value);
  if (!is_atom) values_by_hash_.insert(hash, &value);
  return &value;
}

SymbolSpec Algebra::spec_of(const Summary& value) {
  return {value.range, value.level, value.provenance, value.index_width, value.has_data, false, false, value.is_cut};
}

Value Algebra::symbol(const SymbolSpec& spec, uint32_t birth) {
  if (spec.range.low == spec.range.high && spec.provenance == Provenance()) return constant(spec.range.low);
  Atom& atom = atoms_.emplace_back();
  atom.id = atoms_.size();
  atom.range = spec.range;
  atom.level = spec.level;
  atom.provenance = spec.provenance;
  atom.index_width = spec.range.largest_magnitude() < kSmallMagnitude ? 32 : spec.index_width;
  atom.has_data = spec.has_data;
  atom.pointer_if_unscaled = spec.pointer_if_unscaled;
  atom.counts_rounds = spec.counts_rounds;
  atom.is_cut = spec.is_cut && spec.range.largest_magnitude() < kSmallMagnitude;
  atom.symbols = uint64_t{1} << (symbol_count_++ % 64);
  atom.birth = birth;
  atom.size = 1;
  return atom.value = polynomial({}, {{&atom, {1}}});
}

Value Algebra::intern(Atom atom) {
  uint64_t hash = mix(mix(static_cast<uint64_t>(atom.kind), atom.modulus), static_cast<uint64_t>(atom.operation.op));
  for (const Value operand : atom.operands) hash = mix(hash, operand->id);
  const auto is_equal = [&](const Atom& known) {
    return known.kind == atom.kind && known.modulus == atom.modulus && known.operation == atom.operation &&
           known.operands == atom.operands;
  };
  if (const Atom* known = atoms_by_hash_.find(hash, is_equal)) return known->value;
  atom.size = 1;
  for (const Value operand : atom.operands) absorb(atom, *operand);
  atom.provenance = provenance_of(atom);
  atom.pointer_if_unscaled =
      (is_low_bits(atom) || atom.kind == Kind::Product) && atom.provenance == Provenance{Provenance::kLoaded};
  atom.has_choice |= atom.is_condition();
  const ir::Op op = atom.operation.op;
  const bool scrambles =
      atom.kind == Kind::Opaque && (op == ir::Op::Xor || op == ir::Op::BitReverse || op == ir::Op::PermuteBytes ||
                                    op == ir::Op::Trunc || op == ir::Op::MulHighUnsigned);
  atom.is_cut = false;
  if (atom.range.largest_magnitude() < kSmallMagnitude) {
    const auto is_cut = [](Value operand) { return operand->is_cut && is_small(operand); };
    atom.is_cut = !atom.is_condition() &&
                  (atom.kind == Kind::Remainder || atom.index_width > 32 || std::ranges::any_of(atom.operands, is_cut));
    atom.index_width = 32;
  } else if (atom.kind == Kind::Remainder || scrambles ||
             std::all_of(atom.operands.begin(), atom.operands.end(), is_small)) {
    atom.index_width = atom.range.largest_magnitude() <= kMaxIndexFactor64 ? 64 : 255;
  }
  if (is_name(atom)) {
    atom.has_choice = false;
    atom.size = std::min(atom.size, kSizeOfName);
    // It has been wrapped into its register, and what is added to it from here on is index arithmetic.
    if (atom.range.within(Range::of_width(32))) atom.index_width = 32;
  }
  // What a load gives says nothing of its address.
  if (atom.kind == Kind::Opaque && op == ir::Op::Element) {
    atom.provenance = {Provenance::kLoaded};
    atom.pointer_if_unscaled = true;
    atom.index_width = atom.operation.width <= 32 ? 32 : 64;
  }
  if (atom.size > max_atom_size_ * (atom.level == Level::Block ? kRoomForUniformAtoms : 1))
    return fresh_symbol(spec_of(atom));
  Atom& kept = atoms_.emplace_back(std::move(atom));
  kept.id = atoms_.size();
  atoms_by_hash_.insert(hash, &kept);
  return kept.value = polynomial({}, {{&kept, {1}}});
}

Value Algebra::compound(Kind kind, std::vector<Value> operands, Range range, int64_t modulus) {
  if (range.low == range.high) return constant(range.low);
  Atom atom;
  atom.kind = kind;
  atom.operands = std::move(operands);
  atom.range = range;
  atom.modulus = modulus;
  return intern(std::move(atom));
}

Value Algebra::opaque(ir::Operation operation, std::vector<Value> operands) {
  if (operation == kName) {
    const Value sum = operands[0];
    if (sum->is_concrete() || (sum->terms.size() == 1 && sum->index_width == 32 && sum->size <= kLargestUnnamed))
      return sum;
    // Only a number that has been wrapped into its register needs its constant in order to fit.
    if (!sum->constant.is(0) && sum->index_width == 32)
      return add(opaque(kName, {polynomial({}, sum->terms)}), constant(sum->constant));
  }
  if (std::all_of(operands.begin(), operands.end(), [](Value operand) { return operand->is_concrete(); })) {
    std::vector<Lanes> lanes;
    lanes.reserve(operands.size());
    const bool shifts = operation.op == ir::Op::Shl || operation.op == ir::Op::LShr || operation.op == ir::Op::AShr;
    for (const Value operand : operands) {
      lanes.push_back(shifts && !lanes.empty() ? operand->constant
                                               : pool_.wrap(operand->constant, operation.operand_width));
    }
    // A count has 32 bits or the operand's width. Which it is matters only if substitution has made it overflow.
    const bool is_ambiguous =
        shifts && !lanes[1].range().within(Range::of_width(std::min<unsigned>(operation.operand_width, 32)));
    if (const auto result = pool_.evaluate(operation, lanes); result && !is_ambiguous) return constant(*result);
  }
  if (ir::is_commutative(operation)) std::sort(operands.begin(), operands.end(), by_id);
  Atom atom;
  atom.kind = Kind::Opaque;
  atom.operation = operation;
  atom.range = opaque_range(operation, operands);
  atom.operands = std::move(operands);
  return intern(std::move(atom));
}

Value Algebra::add_multiple(Value a, Value b, Lanes factor) {
  if (b == zero_ || factor.is(0)) return a;
  if (a == zero_ && factor.is(1)) return b;
  scratch_.clear();
  auto own = a->terms.begin();
  for (const Term& term : b->terms) {
    for (; own != a->terms.end() && own->atom->id < term.atom->id; ++own) scratch_.push_back(*own);
    Lanes coefficient = pool_.multiply(term.coefficient, factor);
    if (own != a->terms.end() && own->atom == term.atom) coefficient = pool_.add(coefficient, own++->coefficient);
    if (!coefficient.is(0)) scratch_.push_back({term.atom, coefficient});
  }
  scratch_.insert(scratch_.end(), own, a->terms.end());
  return find_or_make(pool_.add(a->constant, pool_.multiply(b->constant, factor)), scratch_);
}

void Sum::add(Value value, Lanes factor) {
  LanePool& pool = algebra_.pool();
  constant_ = pool.add(constant_, pool.multiply(value->constant, factor));
  if (terms_.empty()) terms_.reserve(value->terms.size() + 4);
  for (const Term& term : value->terms) terms_.push_back({term.atom, pool.multiply(term.coefficient, factor)});
}

Value Sum::total() {
  std::sort(terms_.begin(), terms_.end(), [](const Term& a, const Term& b) { return a.atom->id < b.atom->id; });
  for (size_t i = 1; i < terms_.size(); ++i) {
    if (terms_[i].atom == terms_[i - 1].atom)
      terms_[i].coefficient = algebra_.pool().add(terms_[i].coefficient, std::exchange(terms_[i - 1].coefficient, {}));
  }
  return algebra_.polynomial(constant_, std::move(terms_));
}

Value Algebra::product(std::vector<Value> factors) {
  std::sort(factors.begin(), factors.end(), by_id);
  factors.erase(std::unique(factors.begin(), factors.end(), [](Value a, Value b) { return a == b && is_condition(a); }),
                factors.end());
  if (factors.size() == 1) return factors[0];
  Range range{1, 1};
  for (const Value factor : factors) range = range * factor->range;
  return compound(Kind::Product, std::move(factors), range);
}

Value Algebra::multiply(Value a, Value b) {
  if (a->is_concrete()) return scale(b, a->constant);
  if (b->is_concrete()) return scale(a, b->constant);
  if (a->terms.size() * b->terms.size() > kMaxExpandedTerms) return product({a, b});
  Sum sum(*this);
  sum.add(b, a->constant);
  for (const Term& left : a->terms) sum.add(left.atom->value, pool_.multiply(left.coefficient, b->constant));
  for (const Term& left : a->terms) {
    for (const Term& right : b->terms) {
      std::vector<Value> factors;
      for (const Atom* atom : {left.atom, right.atom}) {
        if (atom->kind == Kind::Product && atom->operands.size() < kMaxDegree) {
          factors.insert(factors.end(), atom->operands.begin(), atom->operands.end());
        } else {
          factors.push_back(atom->value);
        }
      }
      sum.add(product(std::move(factors)), pool_.multiply(left.coefficient, right.coefficient));
    }
  }
  return sum.total();
}

Value Algebra::rebuild(const Atom& atom, std::vector<Value> operands) {
  switch (atom.kind) {
    case Kind::Symbol: return atom.value;
    case Kind::Quotient: return quotient(operands[0], atom.modulus);
    case Kind::Remainder: return remainder(operands[0], atom.modulus);
    case Kind::Opaque: return opaque(atom.operation, std::move(operands));
    case Kind::NonNegative: return non_negative(operands[0]);
    case Kind::Zero: return is_zero(operands[0]);
    case Kind::All: return all(operands);
    case Kind::Product: break;
  }
  // A sum that was left as one factor stays so, in order that substituting and computing anew give the same value.
  const auto is_alike = [](Value now, Value before) {
    return before->atom() != nullptr ? now->atom() != nullptr && now->atom()->kind != Kind::Product
                                     : now->terms.size() > 1;
  };
  if (std::ranges::equal(operands, atom.operands, is_alike)) return product(std::move(operands));
  Value result = one_;
  for (const Value factor : operands) result = multiply(result, factor);
  return result;
}

}  // namespace syncprove::domain
