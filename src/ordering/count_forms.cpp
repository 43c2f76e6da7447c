#include "ordering/count_forms.h"

namespace syncprove::ordering {
namespace {

/// Far enough from 64 bits that no sum over the steps of a form overflows.
constexpr int64_t kLargestInForm = int64_t{1} << 40;

int64_t plus_multiple(int64_t sum, int64_t number, int64_t factor) {
  const __int128 result = sum + __int128{number} * factor;
  if (result > kLargestInForm || result < -kLargestInForm) throw NoCountForm();
  return static_cast<int64_t>(result);
}

}  // namespace

CountForm CountForm::of_cell(uint32_t cell) {
  CountForm form;
  form.steps_ = {{cell, 1}, {cell + 1, -1}};
  return form;
}

CountForm CountForm::of_ticket() {
  CountForm form;
  form.ticket_ = 1;
  return form;
}

CountForm& CountForm::add(const CountForm& other, int64_t factor) {
  constant_ = plus_multiple(constant_, other.constant_, factor);
  ticket_ = plus_multiple(ticket_, other.ticket_, factor);
  for (const Step& step : other.steps_) steps_.push_back({step.cell, plus_multiple(0, step.rise, factor)});
  return *this;
}

CountForm& CountForm::settle() {
  std::sort(steps_.begin(), steps_.end(), [](const Step& a, const Step& b) { return a.cell < b.cell; });
  size_t kept = 0;
  for (size_t i = 0; i < steps_.size();) {
    Step sum{steps_[i].cell, 0};
    for (; i < steps_.size() && steps_[i].cell == sum.cell; ++i) sum.rise = plus_multiple(sum.rise, steps_[i].rise, 1);
    if (sum.rise != 0) steps_[kept++] = sum;
  }
  steps_.resize(kept);
  return *this;
}

domain::Range CountForm::range(int64_t items) const {
  domain::Range factors{0, 0};
  for (int64_t factor = 0; const Step& step : steps_) {
    factor += step.rise;
    factors = factors.hull({factor, factor});
  }
  return (factors + domain::Range{ticket_, ticket_}.hull({0, 0})) * domain::Range{0, items} +
         domain::Range{constant_, constant_};
}

__int128 CountForm::estimate() const {
  __int128 sum = constant_;
  for (const Step& step : steps_) sum -= __int128{step.rise} * step.cell;
  return sum;
}

/// `change` must leave 0 alone.
template <class Change>
CountForm CountForm::with_factors(int64_t constant, Change change) const {
  CountForm result(constant);
  result.ticket_ = change(ticket_);
  result.steps_.reserve(steps_.size());
  for (int64_t factor = 0, changed = 0; const Step& step : steps_) {
    const int64_t next = change(factor += step.rise);
    if (next != changed) result.steps_.push_back({step.cell, next - changed});
    changed = next;
  }
  return result;
}

CountForm CountForm::quotient(int64_t divisor, int64_t items) const {
  const auto rest = [&](int64_t number) { return domain::floor_mod(number, divisor); };
  const auto whole = [&](int64_t number) { return domain::floor_div(number, divisor); };
  if (with_factors(rest(constant_), rest).range(items).high >= divisor) throw NoCountForm();
  return with_factors(whole(constant_), whole);
}

CountForm CountForm::reduced(int64_t low, int64_t modulus, int64_t items) const {
  if (modulus > kLargestInForm) throw NoCountForm();
  const auto nearest = [&](int64_t number) { return domain::floor_mod(number + modulus / 2, modulus) - modulus / 2; };
  CountForm result = with_factors(domain::floor_mod(constant_ - low, modulus) + low, nearest);
  if (!result.range(items).within({low, low + modulus - 1})) throw NoCountForm();
  return result;
}

}  // namespace syncprove::ordering
