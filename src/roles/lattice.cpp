#include "roles/lattice.h"

#include <map>
#include <utility>

namespace syncprove::roles {
namespace {

using domain::Lanes;
using domain::Term;
using Column = Lattice::Column;

/// Keeps the elimination far from overflow.
constexpr uint64_t kMaxEntry = uint64_t{1} << 32;

/// Returns false if the column is all zeros.
bool find_pivot(Column& column) {
  const auto& entries = column.entries;
  column.row = std::find_if(entries.begin(), entries.end(), [](Lanes entry) { return !entry.is(0); }) - entries.begin();
  if (column.row == entries.size()) return false;
  for (column.lane = 0; column.pivot() == 0;) ++column.lane;
  return true;
}

bool is_small(Lanes numbers) { return numbers.range().largest_magnitude() <= kMaxEntry; }

Value lasting_part(domain::Algebra& algebra, Value value) {
  if (value->birth == 0) return value;
  std::vector<Term> terms = value->terms;
  std::erase_if(terms, [](const Term& term) { return term.atom->birth != 0; });
  return algebra.polynomial(value->constant, std::move(terms));
}

/// What a value is in one lane, with each number divided and rounded down.
Value divided_in_lane(domain::Algebra& algebra, Value value, unsigned lane, int64_t divisor) {
  std::vector<Term> terms = value->terms;
  std::erase_if(terms, [](const Term& term) { return term.atom->level != domain::Level::Block; });
  for (Term& term : terms) term.coefficient = {domain::floor_div(term.coefficient[lane], divisor)};
  return algebra.polynomial({domain::floor_div(value->constant[lane], divisor)}, std::move(terms));
}

/// Takes as much of a column out of a row as fits, and returns how much that is.
Value take_out(domain::Algebra& algebra, Row& row, const Column& column) {
  const Value times = divided_in_lane(algebra, row[column.row], column.lane, column.pivot());
  for (size_t i = column.row; i < row.size() && !times->is(0); ++i) {
    if (!column.entries[i].is(0)) row[i] = algebra.add_multiple(row[i], algebra.scale(times, {-1}), column.entries[i]);
  }
  return times;
}

}  // namespace

Lattice::Lattice(domain::Algebra& algebra, const Row& first) : algebra_(&algebra) {
  for (const Value value : first) base_.push_back(lasting_part(algebra, value));
  add(first);
}

bool Lattice::can_vary(Value value) {
  return std::all_of(value->terms.begin(), value->terms.end(), [](const Term& term) {
    return term.atom->birth == 0 || (term.atom->level == domain::Level::Block && is_small(term.coefficient));
  });
}

bool Lattice::can_hold(size_t place, Value value) const {
  const Value difference = algebra_->subtract(value, base_[place]);
  return is_small(difference->constant) &&
         std::all_of(difference->terms.begin(), difference->terms.end(), [](const Term& term) {
           return term.atom->level == domain::Level::Block && is_small(term.coefficient);
         });
}

void Lattice::add_multiple(Column& to, const Column& column, int64_t factor) const {
  domain::LanePool& pool = algebra_->pool();
  for (size_t i = 0; i < to.entries.size() && factor != 0; ++i)
    to.entries[i] = pool.add(to.entries[i], pool.multiply(column.entries[i], {factor}));
}

void Lattice::insert(Column column) {
  while (find_pivot(column)) {
    if (column.pivot() < 0) add_multiple(column, column, -2);
    const auto place = std::find_if(columns_.begin(), columns_.end(), [&](const Column& other) {
      return std::pair(other.row, other.lane) >= std::pair(column.row, column.lane);
    });
    if (place == columns_.end() || place->row != column.row || place->lane != column.lane) {
      columns_.insert(place, std::move(column));
      return;
    }
    if (column.pivot() < place->pivot()) std::swap(column, *place);
    add_multiple(column, *place, -(column.pivot() / place->pivot()));
  }
}

/// One family has one description, so that its variables mean the same wherever it comes up.
void Lattice::normalise() {
  for (size_t later = 0; later < columns_.size(); ++later) {
    const Column& column = columns_[later];
    for (size_t i = 0; i < later; ++i)
      add_multiple(columns_[i], column,
                   -domain::floor_div(columns_[i].entries[column.row][column.lane], column.pivot()));
    take_out(*algebra_, base_, column);
    // A counter that lags behind the pivot would start below 0, and so lose its sign.
    bool lags = false;
    for (size_t i = column.row; i < base_.size(); ++i) {
      const int64_t step = column.entries[i].is_uniform() ? column.entries[i].offset : 0;
      const auto moves_it = [&](const Column& other) { return !other.entries[i].is(0); };
      lags |= base_[i]->scalar() && base_[i]->range.within({1 - step, -1}) &&
              std::ranges::count_if(columns_, moves_it) == 1;
    }
    for (size_t i = column.row; lags && i < base_.size(); ++i)
      base_[i] = algebra_->add(base_[i], algebra_->constant(column.entries[i]));
  }
}

void Lattice::add(const Row& row) {
  std::map<uint32_t, Column> by_atom;
  const auto set = [&](uint32_t atom, size_t place, Lanes entry) {
    std::vector<Lanes>& entries = by_atom[atom].entries;
    entries.resize(row.size());
    entries[place] = entry;
  };
  for (size_t i = 0; i < row.size(); ++i) {
    const Value difference = algebra_->subtract(row[i], base_[i]);
    set(0, i, difference->constant);
    for (const Term& term : difference->terms) set(term.atom->id, i, term.coefficient);
  }
  for (auto& [atom, column] : by_atom) insert(std::move(column));
  normalise();
}

void Lattice::add(const Lattice& other) {
  for (const Column& column : other.columns_) insert(column);
  normalise();
}

void Lattice::add_period(size_t place, int64_t period) {
  Column column{std::vector<Lanes>(base_.size())};
  column.entries[place] = {period};
  insert(std::move(column));
  normalise();
}

void Lattice::clear(size_t place) {
  base_[place] = algebra_->zero();
  for (Column& column : std::exchange(columns_, {})) {
    column.entries[place] = {};
    insert(std::move(column));
  }
  normalise();
}

std::optional<Row> Lattice::solve(const Row& row) const {
  Row rest, variables;
  for (size_t i = 0; i < row.size(); ++i) rest.push_back(algebra_->subtract(row[i], base_[i]));
  for (const Column& column : columns_) variables.push_back(take_out(*algebra_, rest, column));
  if (std::any_of(rest.begin(), rest.end(), [](Value left) { return !left->is(0); })) return std::nullopt;
  return variables;
}

Row Lattice::at(const Row& variables) const {
  Row row = base_;
  for (size_t j = 0; j < columns_.size(); ++j) {
    for (size_t i = columns_[j].row; i < row.size(); ++i) {
      if (!columns_[j].entries[i].is(0)) row[i] = algebra_->add_multiple(row[i], variables[j], columns_[j].entries[i]);
    }
  }
  return row;
}

}  // namespace syncprove::roles
