#include "domain/lanes.h"

#include <algorithm>
#include <numeric>

#include "domain/simd.h"

namespace syncprove::domain {
namespace {

int64_t wrapping_add(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) + b); }

bool is_uniform_in_warps(const std::vector<int64_t>& values, unsigned lanes) {
  for (unsigned lane = 1; lane < lanes; ++lane) {
    if (lane % ir::kWarpSize != 0 && values[lane] != values[lane - 1]) return false;
  }
  return true;
}

}  // namespace

uint64_t LaneTable::gcd() const {
  if (known_gcd != 0) return known_gcd;
  const uint64_t power_of_two = bits & (0 - bits);
  for (size_t i = 0; i < values.size() && known_gcd != power_of_two; ++i)
    known_gcd = std::gcd(known_gcd, magnitude(values[i]));
  return known_gcd;
}

Range Lanes::range() const {
  return table == nullptr ? Range::from_wide(offset, offset) : [&] {
    const Range sum = table->range + Range::from_wide(offset, offset);
    return sum.is_bounded() ? sum : Range{};
  }();
}

uint64_t Lanes::gcd() const {
  if (table == nullptr) return magnitude(offset);
  // Where a lane wrapped round, only powers of two still divide it.
  return range().is_bounded() ? std::gcd(magnitude(offset), table->gcd()) : uint64_t{1} << trailing_zeros();
}

LanePool::LanePool(unsigned lanes) : size_(lanes), all_(LaneMask::first(lanes)) {
  result_.resize((lanes + simd::kPadding - 1) / simd::kPadding * simd::kPadding);
  scratch_.fill(result_);
}

Lanes LanePool::intern_result() {
  const int64_t offset = result_[0];
  std::fill(result_.begin() + size_, result_.end(), offset);
  if (offset != 0) simd::shift(result_.data(), wrapping_add(~offset, 1), result_.data(), result_.size());
  const simd::Summary summary = simd::summarize(result_.data(), result_.size());
  if (summary.bits == 0) return {offset};
  for (auto [entry, end] = by_hash_.equal_range(summary.hash); entry != end; ++entry) {
    if (entry->second->values == result_) return {offset, entry->second};
  }
  tables_.push_back({result_,
                     {summary.min, summary.max},
                     summary.bits,
                     static_cast<uint32_t>(tables_.size() + 1),
                     is_uniform_in_warps(result_, size_) ? Level::Warp : Level::Thread});
  by_hash_.emplace(summary.hash, &tables_.back());
  return {offset, &tables_.back()};
}

std::optional<Lanes> LanePool::evaluate(ir::Operation operation, std::span<const Lanes> operands) {
  const bool uniform =
      std::all_of(operands.begin(), operands.end(), [](Lanes operand) { return operand.is_uniform(); });
  if (!uniform && operands.size() == 2) {
    for (const size_t i : {0, 1}) {
      if (operands[i].is_uniform()) {
        std::fill(scratch_[i].begin(), scratch_[i].end(), operands[i].offset);
      } else {
        simd::shift(operands[i].table->values.data(), operands[i].offset, scratch_[i].data(), result_.size());
      }
    }
    if (simd::apply(operation, scratch_[0].data(), scratch_[1].data(), result_.data(), result_.size())) {
      return intern_result();
    }
  }
  std::array<int64_t, 3> values{};
  for (unsigned lane = 0; lane < (uniform ? 1 : size_); ++lane) {
    for (size_t i = 0; i < operands.size(); ++i) values[i] = operands[i][lane];
    const auto value = ir::evaluate(operation, std::span(values).first(operands.size()));
    if (!value) return std::nullopt;
    result_[lane] = *value;
  }
  return uniform ? Lanes{result_[0]} : intern_result();
}

Lanes LanePool::binary(ir::Op op, Lanes a, Lanes b, unsigned width) {
  const auto bits = static_cast<uint8_t>(width);
  return evaluate({op, bits, bits}, std::array{a, b}).value();
}

Lanes LanePool::add(Lanes a, Lanes b) {
  if (a.is_uniform() || b.is_uniform()) return {wrapping_add(a.offset, b.offset), a.is_uniform() ? b.table : a.table};
  const auto [entry, is_new] = sums_.try_emplace({a.table->id, b.table->id});
  if (is_new) entry->second = binary(ir::Op::Add, {0, a.table}, {0, b.table}).table;
  return {wrapping_add(a.offset, b.offset), entry->second};
}

Lanes LanePool::multiply(Lanes a, Lanes b) {
  if (a.is(0) || b.is(1)) return a;
  if (b.is(0) || a.is(1)) return b;
  if (!a.is_uniform() && !b.is_uniform()) return binary(ir::Op::Mul, a, b);
  if (!b.is_uniform()) std::swap(a, b);
  const auto offset = static_cast<int64_t>(static_cast<uint64_t>(a.offset) * b.offset);
  if (a.is_uniform()) return {offset};
  const auto [entry, is_new] = multiples_.try_emplace({a.table->id, b.offset});
  if (is_new) entry->second = binary(ir::Op::Mul, {0, a.table}, b).table;
  return {offset, entry->second};
}

Lanes LanePool::floor_div(Lanes a, int64_t divisor) {
  if (a.is_uniform()) return {domain::floor_div(a.offset, divisor)};
  const auto power = static_cast<uint64_t>(divisor);
  if (std::has_single_bit(power)) return divisor == 1 ? a : binary(ir::Op::AShr, a, {std::countr_zero(power)});
  return generate([&](unsigned lane) { return domain::floor_div(a[lane], divisor); });
}

Lanes LanePool::floor_mod(Lanes a, int64_t divisor) {
  if (a.is_uniform()) return {domain::floor_mod(a.offset, divisor)};
  if (a.range().within({0, divisor - 1})) return a;
  if (std::has_single_bit(static_cast<uint64_t>(divisor))) return binary(ir::Op::And, a, {divisor - 1});
  return generate([&](unsigned lane) { return domain::floor_mod(a[lane], divisor); });
}

Lanes LanePool::wrap(Lanes a, unsigned width) {
  return a.range().within(Range::of_width(width)) ? a : binary(ir::Op::Add, a, {0}, width);
}

std::pair<const LaneTable*, int64_t> LanePool::factorize(const LaneTable* table) {
  const auto [entry, is_new] = factorized_.try_emplace(table);
  if (is_new) {
    const int64_t first =
        *std::find_if(table->values.begin(), table->values.end(), [](int64_t value) { return value != 0; });
    const auto factor = static_cast<int64_t>(table->gcd()) * (first < 0 ? -1 : 1);
    entry->second = {generate([&](unsigned lane) { return table->values[lane] / factor; }).table, factor};
  }
  return entry->second;
}

Lanes LanePool::from_mask(const LaneMask& mask) {
  if (mask == all_ || mask.empty()) return {mask.empty() ? 0 : 1};
  return generate([&](unsigned lane) { return mask.has(lane) ? 1 : 0; });
}

}  // namespace syncprove::domain
