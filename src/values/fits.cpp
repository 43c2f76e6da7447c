#include "values/fits.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "ir/print.h"
#include "values/print.h"

namespace syncprove::values {
namespace {

/// No block is larger, so a larger factor is not what turns a block's index into a thread's.
constexpr uint64_t kLargestPlainFactor = ir::kMaxThreads;
constexpr size_t kMaxFits = 50'000;
/// Proving a fit that could be assumed only shortens the report.
constexpr uint64_t kWorkOnAssumableFits = 20'000;
constexpr uint64_t kWorkOnFits = 3'000'000;
constexpr size_t kMaxLentFacts = 8;
constexpr uint64_t kWidestMargin = 1 << 16;

using ParameterSymbols = std::vector<std::pair<const domain::Atom*, ir::ValueId>>;

bool is_hashed(Value value) {
  return std::ranges::any_of(value->terms, [](const domain::Term& term) {
    return term.coefficient.range().largest_magnitude() > kLargestPlainFactor;
  });
}

/// A compiler makes `(short)i` of a counter that goes up by 65536. It shifts that back, or asks whether it has become
/// negative, so it is meant to wrap.
bool is_shifted_field(const ir::Kernel& kernel, const ir::Instruction& reader, Value value) {
  const auto is_shifted = [](domain::Lanes numbers) {
    return numbers.trailing_zeros() >= std::bit_width(kLargestPlainFactor);
  };
  const auto limit = [&](size_t side) { return kernel.constant(reader.operands[side]).value_or(1); };
  const bool tests_sign = reader.op == ir::Op::SLt && value->range.low >= 0 && (limit(0) < 0 || limit(1) <= 0);
  return (reader.op == ir::Op::AShr || reader.op == ir::Op::LShr || tests_sign) && is_shifted(value->constant) &&
         std::ranges::all_of(value->terms, is_shifted, &domain::Term::coefficient);
}

/// As in `(n + 63) / 64`: one signed number for the whole block, which overflows only if an input is all but the
/// largest or smallest. Read as unsigned, it is still taken modulo 2^32.
bool only_rounds(const domain::Fit& fit) {
  constexpr auto kMargin = static_cast<int64_t>(kWidestMargin);
  return !fit.is_natural && fit.value->level == Level::Block &&
         fit.value->range.within({INT32_MIN - kMargin, INT32_MAX + kMargin});
}

domain::Range range_of(const TakenFit& taken) {
  // The solver's numbers end well below 64 bits.
  const domain::Range range = domain::Range::of_width(std::min<unsigned>(taken.fit.width, 48));
  return {range.low, taken.must_hold && taken.fit.is_natural ? 2 * range.high + 1 : range.high};
}

bool proves(Context& context, const TakenFit& taken, Conditions known) {
  if (!taken.guard->is_concrete()) domain::add_condition(known, taken.guard);
  return context.solver.proves_within(known, context.algebra.possible_lanes(taken.guard), taken.fit.value,
                                      range_of(taken));
}

/// A trip count such as `rows * columns` is assumed to fit, and then so does a counter that stays below it.
Conditions with_assumed_bounds(Context& context, const TakenFit& taken, const std::vector<const TakenFit*>& assumed) {
  Conditions known = taken.known;
  for (const TakenFit* other : assumed) {
    if (!std::ranges::includes(taken.known, other->known, domain::by_id)) continue;
    domain::Algebra& algebra = context.algebra;
    domain::add_condition(known, algebra.less(other->fit.value, algebra.constant(range_of(*other).high + 1)));
  }
  return known;
}

/// Tries to get the fit from keeping one 32-bit parameter a little below the largest number, as `i + 3 < n` needs.
bool limit_parameter(Context& context, const TakenFit& taken, const ParameterSymbols& parameters) {
  EventGraph& graph = context.recorder.graph;
  const Value value = taken.fit.value;
  uint64_t symbols = value->symbols, margin = value->constant.range().largest_magnitude();
  for (const Value fact : domain::related_conditions(taken.known, symbols)) symbols |= fact->symbols;
  for (const auto& [symbol, source] : parameters) {
    const ir::Instruction& parameter = context.kernel[source];
    if ((symbol->symbols & symbols) == 0) continue;
    for (const uint64_t slack : {std::clamp<uint64_t>(margin, 1, kWidestMargin), kWidestMargin}) {
      const int64_t limit = INT32_MAX - static_cast<int64_t>(slack);
      Conditions known = taken.known;
      domain::add_condition(known, context.algebra.less(symbol->value, context.algebra.constant(limit + 1)));
      if (!proves(context, taken, std::move(known))) continue;
      const std::string name = ir::input_name(context.kernel, parameter);
      int64_t& lowest = graph.limits.try_emplace(name, limit).first->second;
      lowest = std::min(lowest, limit);
      context.recorder.rely(Premise::NoOverflow, context.kernel[taken.instruction].site,
                            fmt::format("`{} <= {}`", name, limit));
      return true;
    }
  }
  return false;
}

void assume(Context& context, const TakenFit& taken) {
  context.recorder.rely(Premise::NoOverflow, context.kernel[taken.instruction].site,
                        bound_text(context.kernel, context.recorder.graph, context.launch.block, taken.fit));
}

/// An index that is assumed to fit where it is compared may as well be where it is divided by an unknown, which lets
/// the solver take it apart into a row and a column.
void assume_of_dividends(Context& context) {
  domain::Algebra& algebra = context.algebra;
  for (Event& event : context.recorder.graph.events) {
    if (event.kind != Event::Kind::Access || event.access.space != ir::Space::Shared ||
        event.access.address->size == event.access.address->terms.size())
      continue;
    domain::for_each_atom(event.access.address, [&](const domain::Atom* atom) {
      if (!domain::is_run_time_division(*atom) || atom->operation.width != 32) return;
      const Value dividend = atom->operands[0], fits = algebra.less(dividend, algebra.constant(int64_t{INT32_MAX} + 1));
      const auto is_alike = [&](const TakenFit& taken) {
        return taken.fit.width == 32 && taken.fit.value->terms == dividend->terms;
      };
      if (fits->is_concrete() || domain::holds(event.known, fits) ||
          std::ranges::none_of(context.recorder.fits, is_alike))
        return;
      const TakenFit taken{event.instruction, {dividend}, false, event.guard};
      if (!proves(context, taken, event.known)) assume(context, taken);
      domain::add_condition(event.known, fits);
    });
  }
}

}  // namespace

bool take_fit(Context& context, const Group& group, ir::ValueId id, const domain::Fit& fit) {
  const Slice& slice = context.slice;
  if (context.lessons.may_wrap[id]) return false;
  // An address that wraps would leave its buffer.
  if (context.launch.is_strict && context.kernel.names_buffers && ir::is_access(context.kernel[id].op)) return true;
  const bool is_exempt = fit.width > 32 || (fit.width == 32 && !slice.sums.is_carried[id] && only_rounds(fit));
  const Exactness exactness = is_exempt ? Exactness::Never : slice.sums.exactness[id];
  const bool must_hold =
      context.launch.is_strict || exactness == Exactness::Always ||
      (exactness == Exactness::IfHashed && is_hashed(fit.value)) ||
      (!is_exempt && slice.sums.is_carried[id] && is_shifted_field(context.kernel, context.kernel[id], fit.value));
  if (!must_hold && !slice.steers[id]) return true;
  const std::optional<Viewpoint>& view = context.viewpoint;
  // Outside loops no more facts are to come. Among roles, a value must not depend on them at all.
  if (must_hold && !slice.sums.is_carried[id] && (view || context.flow.loop_depth[slice.block_of[id]] == 0))
    return !view && proves(context, {id, fit, true, group.guard()}, group.known);
  if (view && !view->facts) return true;
  std::vector<TakenFit>& fits = context.recorder.fits;
  TakenFit taken{id, fit, must_hold, group.guard(), group.known.empty() && view ? view->facts() : group.known};
  if (const ir::ValueId counter = slice.sums.tested_counter[id]; counter != ir::kNone) {
    // The counter's polynomial is its number only if it has not been wrapped.
    if (const Value count = group.values[slice.slot[counter]]; count != nullptr && count->index_width == 32)
      domain::add_condition(taken.known, context.algebra.less(count, context.algebra.constant(INT32_MAX)));
  }
  if (fits.size() < kMaxFits) {
    fits.push_back(std::move(taken));
  } else if (must_hold) {
    throw MayWrap{{id}};
  } else if (std::vector<bool>& noted = context.recorder.is_assumed_to_fit; !noted[id]) {
    noted[id] = true;
    assume(context, taken);
  }
  return true;
}

void settle_fits(Context& context) {
  const uint64_t start = context.solver.work();
  std::vector<bool> failed = context.recorder.is_assumed_to_fit;
  std::vector<const TakenFit*> assumed;
  ParameterSymbols parameters;
  std::ranges::copy_if(context.recorder.graph.sources, std::back_inserter(parameters), [&](const auto& entry) {
    return context.kernel[entry.second].op == ir::Op::Parameter && context.kernel[entry.second].width == 32;
  });
  for (const TakenFit& taken : context.recorder.fits) {
    if (taken.must_hold || failed[taken.instruction] ||
        (context.solver.work() - start < kWorkOnAssumableFits && proves(context, taken, taken.known)))
      continue;
    failed[taken.instruction] = true;
    if (taken.fit.width != 32 || context.solver.work() - start >= kWorkOnAssumableFits ||
        !limit_parameter(context, taken, parameters))
      assume(context, taken);
    if (taken.fit.value->birth == 0 && taken.fit.value->level == Level::Block && taken.guard->is_concrete() &&
        taken.fit.width == 32 && assumed.size() < kMaxLentFacts)
      assumed.push_back(&taken);
  }
  MayWrap wraps;
  failed.assign(failed.size(), false);
  std::set<std::tuple<Value, bool, Value, Conditions>> proved;
  for (const TakenFit& taken : context.recorder.fits) {
    if (!taken.must_hold || failed[taken.instruction]) continue;
    auto key = std::tuple(taken.fit.value, taken.fit.is_natural, taken.guard,
                          domain::related_conditions(taken.known, taken.fit.value->symbols | taken.guard->symbols));
    if (taken.fit.width == 32 && proved.contains(key)) continue;
    if (context.solver.work() - start < kWorkOnFits &&
        proves(context, taken, with_assumed_bounds(context, taken, assumed))) {
      if (taken.fit.width == 32) proved.insert(std::move(key));
    } else {
      failed[taken.instruction] = true;
      // No ring survives the wrap, so wrapping exactly would only bury its other faults under doubts.
      const bool breaks_ring = context.recorder.graph.has_roles && !context.launch.is_strict &&
                               context.slice.sums.reaches_odd_divisor[taken.instruction];
      breaks_ring ? context.recorder.report({Problem::Kind::CounterWrap, {context.kernel[taken.instruction].site}})
                  : wraps.instructions.push_back(taken.instruction);
    }
  }
  if (!wraps.instructions.empty()) throw MayWrap(std::move(wraps));
  if (!context.launch.is_strict && !context.recorder.graph.has_roles) assume_of_dividends(context);
}

}  // namespace syncprove::values
