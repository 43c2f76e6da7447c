#include "roles/input_bounds.h"

#include <fmt/format.h>

#include "ir/print.h"

namespace syncprove::roles {
namespace {

/// It leaves room for the offsets of later sums, each of which would cost another run.
constexpr int64_t kRoomForOffsets = 1 << 16;
/// A bound that real launches may well pass is assumed only on the path that needs it.
constexpr int64_t kLeastInputBound = 1 << 20;

}  // namespace

void InputBounds::apply(values::Context& context, values::Interpreter& interpreter) {
  domain::Algebra& algebra = context.algebra;
  fits_seen_ = 0;
  for (const auto& [id, bound] : bounds_) {
    values::Group group;
    group.values.resize(context.slice.slot_count);
    interpreter.evaluator().recompute(group, id);
    const domain::Value input = interpreter.evaluator().value_of(group, id);
    if (input->terms.size() != 1) continue;
    const domain::Value symbol = input->terms[0].atom->value;
    const std::string low = bound.range.low > symbol->range.low ? fmt::format("{} <= ", bound.range.low) : "";
    context.recorder.rely(
        values::Premise::NoOverflow, bound.site,
        fmt::format("`{}{} <= {}`", low, ir::input_name(context.kernel, context.kernel[id]), bound.range.high));
    interpreter.learn_for_good(group, algebra.both(algebra.non_negative(algebra.add(symbol, -bound.range.low)),
                                                   algebra.less(symbol, algebra.constant(bound.range.high + 1))));
  }
}

void InputBounds::learn(values::Context& context) {
  const std::vector<values::TakenFit>& fits = context.recorder.fits;
  for (fits_seen_ = std::min(fits_seen_, fits.size()); fits_seen_ < fits.size();) learn(context, fits[fits_seen_++]);
}

void InputBounds::learn(values::Context& context, const values::TakenFit& taken) {
  const domain::Value sum = taken.fit.value;
  const values::Slice& slice = context.slice;
  if (taken.must_hold || taken.fit.width != 32 || sum->birth != 0 || sum->terms.size() != 1 ||
      !slice.contains(taken.instruction) || !slice.places_shared[slice.slot[taken.instruction]])
    return;
  const auto& [symbol, factor] = sum->terms[0];
  const auto source = context.recorder.graph.sources.find(symbol);
  if (source == context.recorder.graph.sources.end() || !factor.is_uniform() || factor.offset < 2) return;
  const ir::Instruction& input = context.kernel[source->second];
  const int64_t most =
      (INT32_MAX - kRoomForOffsets - static_cast<int64_t>(sum->constant.range().largest_magnitude())) / factor.offset;
  if ((input.op != ir::Op::Parameter && input.op != ir::Op::Builtin) || most < kLeastInputBound ||
      ir::input_name(context.kernel, input).empty() ||
      context.solver.proves_within(taken.known, context.algebra.possible_lanes(taken.guard), sum,
                                   domain::Range::of_width(32)))
    return;
  const Bound bound{symbol->range.meet({-most, most}), context.kernel[taken.instruction].site};
  const auto [entry, is_new] = bounds_.try_emplace(source->second, bound);
  if (!is_new && entry->second.range.within(bound.range)) return;
  entry->second = {entry->second.range.meet(bound.range), bound.site};
  throw InputNarrowed();
}

}  // namespace syncprove::roles
