#include "values/bounds.h"

#include <fmt/core.h>

#include <algorithm>

#include "domain/substitution.h"
#include "ir/print.h"

namespace syncprove::values {
namespace {

using domain::Atom;
using domain::Range;

/// An index that the code keeps within this distance was bounded on purpose, and not by the width of a register.
constexpr int64_t kPlainReach = int64_t{1} << 18;
/// No block has more shared memory.
constexpr int64_t kLargestVariable = int64_t{1} << 24;
constexpr int kMaxChoices = 3;
constexpr uint64_t kMaxWorkOnBounds = 1'000'000;

struct Judgement {
  bool is_proved = true;
  Value fact = nullptr;  ///< What may be assumed
};

class BoundsChecker {
 public:
  explicit BoundsChecker(Context& context)
      : context_(context),
        kernel_(context.kernel),
        algebra_(context.algebra),
        solver_(context.solver),
        graph_(context.recorder.graph),
        work_limit_(solver_.work() + kMaxWorkOnBounds) {
    uint64_t regions = 0;
    for (const Value address : graph_.addresses) regions |= address != nullptr ? address->provenance.shared : 0;
    has_neighbours_ = !std::has_single_bit(regions);
  }

  void check(Event& event) {
    Access& access = event.access;
    const Judgement judgement = judge(event, access.address, event.guard, 0);
    if (judgement.is_proved) return;
    if (!context_.launch.is_strict) {
      if (has_neighbours_ || judgement.fact != nullptr)
        context_.recorder.rely(Premise::InBounds, kernel_[event.instruction].site);
      if (judgement.fact != nullptr) domain::add_condition(event.known, judgement.fact);
    } else if (has_neighbours_ && !kernel_.names_buffers) {
      access.address = algebra_.fresh_symbol({Range::of_width(32), Level::Thread, {}, 255, true});
      access.variables = ~uint64_t{0};
    }
  }

 private:
  Judgement judge(const Event& event, Value address, Value guard, int depth) {
    const uint32_t index = variable_of(kernel_, graph_, address);
    if (index != ir::kNone) return judge_in(event, index, address, guard);
    const Atom* choice =
        depth < kMaxChoices ? domain::deciding_condition(address, {0, address->provenance.shared}) : nullptr;
    if (choice == nullptr) return {false};
    bool is_proved = true;
    for (const Value outcome : {algebra_.zero(), algebra_.one()}) {
      const Value taken = algebra_.both(guard, outcome->is(1) ? choice->value : algebra_.negate(choice->value));
      is_proved &= judge(event, domain::substitute(algebra_, address, choice, outcome), taken, depth + 1).is_proved;
    }
    return {is_proved};
  }

  Judgement judge_in(const Event& event, uint32_t index, Value address, Value guard) {
    const ir::Variable& variable = kernel_.variables[index];
    const Value base = graph_.addresses[index];
    const std::optional<uint64_t> size = variable.bytes != 0 ? variable.bytes : context_.launch.dynamic_shared_bytes;
    const int64_t last = static_cast<int64_t>(std::min<uint64_t>(size.value_or(kLargestVariable), kLargestVariable)) -
                         event.access.bytes;
    // Arrays sized at launch come last, so what runs past their end meets no other variable.
    const Range allowed{0, size ? last : INT64_MAX};
    const bool is_plain_sum = std::ranges::count(address->terms, base->terms[0]) > 0;
    if (is_plain_sum && address->terms.size() == 1 && address->constant.range().within(allowed)) return {};
    const Value offset = algebra_.subtract(address, base);
    if (offset->range.within(allowed)) return {};
    // The tiles of a matrix are taken as larger than they are.
    if (event.access.queue == ir::Queue::Matrix || event.access.queue == ir::Queue::TensorCore) return {false};
    Conditions known = event.known;
    if (!guard->is_concrete()) domain::add_condition(known, guard);
    const Value inside = within(offset, allowed);
    const auto lanes_where = [&](Value condition) {
      const LaneMask lanes = algebra_.possible_lanes(guard) & algebra_.possible_lanes(condition);
      return lanes.empty() || solver_.work() > work_limit_ ? lanes : lanes & solver_.possible_lanes(known, condition);
    };
    const LaneMask may_leave = lanes_where(algebra_.negate(inside));
    if (may_leave.empty()) return {};
    const bool hangs_on_data =
        is_loaded(offset) || std::ranges::any_of(known, [&](Value fact) { return is_loaded(fact); });
    const auto report = [&](Problem::Kind kind, const std::string& who) {
      context_.recorder.report(
          {kind,
           {kernel_[event.instruction].site},
           fmt::format(
               "{} outside `{}`{}", who, ir::variable_name(variable),
               size ? fmt::format(", which {} {} bytes", variable.bytes != 0 ? "has" : "the launch gives", *size) : ""),
           hangs_on_data});
    };
    if (LaneMask outside = may_leave - lanes_where(inside); !outside.empty()) {
      if (outside = outside & solver_.possible_lanes(known); outside.empty()) return {false};
      report(Problem::Kind::OutOfBounds, fmt::format("thread {} reaches", outside.front()));
      return {false};
    }
    if (size && guard->is_concrete() && spread_of(offset, algebra_.possible_lanes(guard)) > last) {
      report(Problem::Kind::OutOfBounds, "the threads' addresses lie so far apart that some are");
      return {false};
    }
    if (size && !is_opaque(offset) &&
        lanes_where(algebra_.negate(within(offset, {-kPlainReach, kPlainReach}))).empty()) {
      report(Problem::Kind::PossibleOverrun, "an index can reach");
      return {false};
    }
    return {false, is_plain_sum && address == event.access.address ? inside : nullptr};
  }

  Value within(Value offset, Range range) {
    const Value above = algebra_.non_negative(algebra_.add(offset, -range.low));
    return range.has_high() ? algebra_.both(above, algebra_.less(offset, algebra_.constant(range.high + 1))) : above;
  }

  /// How far apart the threads' offsets surely are.
  static int64_t spread_of(Value offset, const LaneMask& lanes) {
    const auto cancels = [](const domain::Term& term) {
      return term.atom->level == Level::Block && term.coefficient.is_uniform();
    };
    if (!std::ranges::all_of(offset->terms, cancels) || offset->constant.range().largest_magnitude() > INT32_MAX)
      return 0;
    Range range{INT32_MAX, INT32_MIN};
    lanes.for_each([&](unsigned lane) { range = range.hull({offset->constant[lane], offset->constant[lane]}); });
    return range.high - range.low;
  }

  template <class Test>
  bool has_source(Value value, Test test) const {
    bool found = false;
    domain::for_each_atom(value, [&](const Atom* atom) {
      const auto source = graph_.sources.find(atom);
      found |= source != graph_.sources.end() && test(kernel_[source->second]);
    });
    return found;
  }

  bool is_loaded(Value value) const {
    return value->has_data ||
           has_source(value, [](const ir::Instruction& source) { return source.op == ir::Op::Element; });
  }

  /// Loaded data and narrow arguments take only the values that their owner gives them, whatever their range.
  bool is_opaque(Value offset) const {
    return is_loaded(offset) || has_source(offset, [](const ir::Instruction& source) { return source.width < 32; });
  }

  Context& context_;
  const ir::Kernel& kernel_;
  domain::Algebra& algebra_;
  domain::Solver& solver_;
  EventGraph& graph_;
  uint64_t work_limit_;
  bool has_neighbours_ = false;
};

}  // namespace

uint32_t variable_of(const ir::Kernel& kernel, const EventGraph& graph, Value address) {
  uint32_t found = ir::kNone;
  for (uint32_t index = 0; index < graph.addresses.size(); ++index) {
    const Value base = graph.addresses[index];
    if (base == nullptr || kernel.variables[index].space != ir::Space::Shared ||
        base->provenance.shared != address->provenance.shared)
      continue;
    if (std::ranges::count(address->terms, base->terms[0]) > 0) return index;
    if (domain::mentions(address, base->terms[0].atom)) found = index;
  }
  return found;
}

void check_bounds(Context& context) {
  BoundsChecker checker(context);
  for (Event& event : context.recorder.graph.events) {
    const Access& access = event.access;
    if (event.kind == Event::Kind::Access && access.space == ir::Space::Shared && access.variables != ~uint64_t{0})
      checker.check(event);
  }
}

}  // namespace syncprove::values
