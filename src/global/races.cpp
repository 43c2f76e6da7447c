#include "global/races.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "global/attempt.h"

namespace syncprove::global {
namespace {

using ir::Op;
using ir::ValueId;
using values::Event;
using values::EventId;
using values::Problem;

/// For finding out which sizes need not be positive after all.
constexpr uint64_t kWorkToWeaken = 50'000;
/// After this much, the values that earlier attempts have made take more room than they save time.
constexpr uint64_t kWorkToKeep = 300'000;
constexpr Aim kOutright{.may_require = false, .seeks_faults = false};

void absorb(Races& into, const Races& earlier) {
  into.rests_on_order |= earlier.rests_on_order;
  into.rests_on_protocols |= earlier.rests_on_protocols;
  into.reliances.insert(earlier.reliances.begin(), earlier.reliances.end());
  into.work += earlier.work;
}

/// Takes every size and stride not to be negative. If need be it also takes them to divide evenly, and multipliers to
/// fit their divisors. Then it does without as many of those conditions as it can.
class LayoutSearch {
 public:
  LayoutSearch(Facts& facts, size_t outright)
      : facts_(facts),
        outright_(outright),
        buffers_(std::span(facts.buffers->written).subspan(outright)),
        names_(facts.source, scratch_, {facts.known_sizes}),
        dividers_(find_dividers(facts.source.kernel)) {
    const ir::Kernel& kernel = facts.source.kernel;
    for (const std::vector<EventId>& buffer : buffers_) names_.translate(accesses_of(facts.source, buffer));
    // A multiplier uses all its bits.
    for (const Divider& divider : dividers_) {
      for (const ValueId id : {divider.multiplier, divider.shift})
        names_.parameters.erase({kernel[id].index, kernel[id].immediate});
    }
    for (const auto& [field, name] : names_.parameters) {
      if (!facts.known_sizes.contains(field) && !is_seen_negative(field)) givens_.sizes[field] = 1;
    }
  }

  Races run(bool rests_on_data, bool seeks_faults, std::optional<Precedent>& precedent) {
    const bool may_need_more = !rests_on_data && (!names_.divisors.empty() || !dividers_.empty());
    Attempted plain = attempt(facts_, givens_, buffers_, {.seeks_faults = seeks_faults && !may_need_more});
    best_ = std::move(plain.races);
    cost_ = best_.work;
    if (!best_.is_clean() && may_need_more) {
      Givens more{givens_.sizes, dividers_};
      for (const auto& [field, divisor] : plain.divisors) {
        if (names_.parameters.contains(field) || (field.first == ir::kNone && divisor > 1)) more.sizes[field] = divisor;
      }
      if (more.sizes != givens_.sizes || !dividers_.empty()) adopt(more, false, std::mem_fn(&Races::is_clean));
      if (!best_.is_clean() && seeks_faults && cost_ <= facts_.work_limit)
        adopt(Givens(givens_), true, [](const Races&) { return true; });
    }
    if (best_.is_clean() && !facts_.buffers->stray) weaken();
    std::vector<std::string> signs;
    for (const auto& [field, divisor] : givens_.sizes) {
      const bool is_grid = field.first == ir::kNone;
      const std::string name = is_grid ? grid_name(field.second) : names_.parameters.at(field);
      if (!is_grid) signs.push_back(name + " >= 0");
      if (divisor > 1) signs.push_back(fmt::format("{} % {} == 0", name, divisor));
    }
    best_.conditions.insert(best_.conditions.begin(), signs.begin(), signs.end());
    precedent = {outright_, givens_.sizes, !givens_.dividers.empty(), signs, best_.is_clean()};
    return std::move(best_);
  }

 private:
  bool is_seen_negative(ir::ParameterField field) const {
    return std::ranges::any_of(facts_.source.samples, [&](const ir::Launch& sample) {
      const auto given = sample.parameters.find(field);
      return given != sample.parameters.end() && ir::wrap(given->second.value, given->second.width) < 0;
    });
  }

  template <class Test>
  bool adopt(const Givens& other, bool thorough, const Test& is_better) {
    Races next = attempt(facts_, other, buffers_, {.seeks_faults = thorough}).races;
    const uint64_t own = next.work;
    best_.work = next.work += best_.work;
    if (!is_better(next)) return false;
    best_ = std::move(next);
    cost_ = std::max(cost_, own);
    givens_ = other;
    return true;
  }

  /// Most signs are needless, so it tries to do without all of them, and then without each half.
  void weaken() {
    // Other conditions might do without a sign, but by taking the strides in a less likely order.
    const auto asks_no_more = [&](const Races& next) {
      return next.is_clean() && std::ranges::all_of(next.conditions, [&](const std::string& condition) {
               return is_among(best_.conditions, condition);
             });
    };
    // An attempt that takes much longer than the proof has lost it.
    facts_.work_limit = std::min(facts_.work_limit, kWorkToWeaken / 10 + 2 * cost_);
    std::vector<Multiples> too_weak;
    std::deque<std::vector<ir::ParameterField>> groups(1);
    for (const auto& [field, divisor] : givens_.sizes) {
      if (field.first != ir::kNone) groups[0].push_back(field);
    }
    for (; !groups.empty() && best_.work + cost_ < kWorkToWeaken; groups.pop_front()) {
      const std::vector<ir::ParameterField> group = groups[0];
      Givens weaker = givens_;
      for (const ir::ParameterField& field : group) weaker.sizes.erase(field);
      const auto covers = [&](const Multiples& more) { return std::ranges::includes(more, weaker.sizes); };
      if (std::ranges::none_of(too_weak, covers)) {
        if (group.empty() || adopt(weaker, false, asks_no_more)) continue;
        too_weak.push_back(weaker.sizes);
      }
      if (group.size() < 2) continue;
      const auto middle = group.begin() + std::ssize(group) / 2;
      groups.insert(groups.begin() + 1, {{group.begin(), middle}, {middle, group.end()}});
    }
  }

  Facts& facts_;
  size_t outright_;
  std::span<const std::vector<EventId>> buffers_;
  Polynomials scratch_;
  Translator names_;
  const std::vector<Divider> dividers_;
  Givens givens_;
  Races best_;
  uint64_t cost_ = 0;  ///< Of one attempt
};

Races follow(Facts& facts, const Precedent& precedent, bool thorough) {
  const std::span<const std::vector<EventId>> buffers = facts.buffers->written;
  const size_t outright = std::min(precedent.outright, buffers.size());
  const Attempted first = outright > 0 ? attempt(facts, {}, buffers.first(outright), kOutright) : Attempted();
  const std::vector<Divider> dividers = precedent.divides ? find_dividers(facts.source.kernel) : std::vector<Divider>();
  Races rest =
      attempt(facts, {precedent.sizes, dividers}, buffers.subspan(first.cleared), {.seeks_faults = thorough}).races;
  rest.conditions.insert(rest.conditions.begin(), precedent.conditions.begin(), precedent.conditions.end());
  absorb(rest, first.races);
  return rest;
}

Races search(Facts& facts, Aim aim, std::optional<Precedent>& precedent) {
  if (facts.buffers->stray && !aim.seeks_faults) return {.is_partial = true};
  // Where one shape has no proof, only the faults of the others are of interest.
  Races followed = precedent ? follow(facts, *precedent, !precedent->is_clean) : Races();
  if (precedent && (followed.is_clean() || !precedent->is_clean)) return followed;
  Attempted outright = attempt(facts, {}, facts.buffers->written, kOutright);
  Races result = std::move(outright.races);
  result.work += followed.work;
  if (result.is_clean() || !aim.may_require) return result;
  // Conditions seldom help a scatter, and never after a long search.
  if (result.rests_on_data()) facts.expect_little(result.work);
  Races rest = LayoutSearch(facts, outright.cleared).run(result.rests_on_data(), aim.seeks_faults, precedent);
  absorb(rest, result);
  return rest;
}

std::string describe_stray(const ir::Kernel& kernel, const Event& access) {
  if (access.access.address != nullptr) return "an address comes from a pointer that may lead to any buffer";
  return kernel[access.instruction].op == Op::BulkCopy
             ? "where a tensor copy goes is in its tensor map and not in the PTX"
             : "where this access goes is not in the PTX";
}

}  // namespace

Polynomials& Memory::fresh_polynomials(uint64_t work_limit) {
  if (polynomials_ == nullptr || polynomials_->solver.work() > kWorkToKeep)
    polynomials_ = std::make_unique<Polynomials>();
  polynomials_->restart(work_limit);
  return *polynomials_;
}

Races find_races(const Source& source, ordering::Walker& walker, Aim aim, Memory& memory) {
  const ir::Kernel& kernel = source.kernel;
  Facts facts(source, walker, memory);
  const Buffers& buffers = facts.buffers.value();
  Races result = search(facts, aim, memory.precedent);
  if (facts.barriers)
    result.problems.insert(result.problems.end(), facts.barriers->problems.begin(), facts.barriers->problems.end());
  if (buffers.stray) {
    const Event& access = source.graph.events[*buffers.stray];
    result.problems.push_back(
        {Problem::Kind::NotModelled, {kernel[access.instruction].site}, describe_stray(kernel, access)});
  }
  if (buffers.written.empty()) return result;
  result.reliances.insert({values::Premise::GlobalIndices, kernel.site});
  if (buffers.has_several) result.reliances.insert({values::Premise::DistinctPointers, kernel.site});
  if (!source.launch.grid && std::ranges::count(source.uniformity.is_axis_read, false) > 0)
    result.reliances.insert({values::Premise::NarrowGrid, kernel.site});
  return result;
}

}  // namespace syncprove::global
