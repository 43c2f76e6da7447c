#include "roles/misalignments.h"

#include <numeric>

#include "domain/substitution.h"

namespace syncprove::roles {
namespace {

using domain::Value;

/// A part that reaches further is more than a shift within a row.
constexpr uint64_t kLargestShift = 1024;
/// Blurring can lose a proof, as of lanes that share one shift, so it is kept for graphs too large to walk exactly.
constexpr size_t kManyEvents = 50'000;

class Blur {
 public:
  explicit Blur(domain::Algebra& algebra) : algebra_(algebra) {}

  Value operator()(Value address) {
    Value& known = blurred_[address];
    return known != nullptr ? known : known = blur(address);
  }

  Value as_mask(Value guard) {
    Value& mask = masks_[guard];
    return mask != nullptr ? mask : mask = algebra_.constant(algebra_.pool().from_mask(algebra_.possible_lanes(guard)));
  }

 private:
  Value blur(Value address) {
    std::vector<domain::Term> terms = address->terms;
    std::erase_if(terms, [&](const domain::Term& term) {
      const bool is_private = term.atom->level == domain::Level::Thread && term.atom->birth != 0;
      return !is_private && !is_of_global_address(term.atom->value);
    });
    uint64_t step = 0;
    for (const domain::Term& term : terms) step = std::gcd(step, term.coefficient.gcd());
    const Value part = algebra_.polynomial({}, std::move(terms));
    const Value rest = algebra_.subtract(address, part);
    if (step == 0 || part->range.largest_magnitude() > kLargestShift || part->provenance.shared != 0 ||
        rest->birth != 0)
      return address;
    const auto stride = static_cast<int64_t>(step);
    const domain::Range range = part->range.divided_by(stride);
    // Within one thread a symbol is taken to be one number, which is harmless only between equal addresses.
    Value& shift = shifts_[{rest->id, stride, range.low, range.high}];
    if (shift == nullptr) shift = algebra_.lasting_symbol({range, domain::Level::Thread, {}, 32});
    return algebra_.add_multiple(rest, shift, {stride});
  }

  domain::Algebra& algebra_;
  std::unordered_map<Value, Value> blurred_, masks_;
  std::map<std::array<int64_t, 4>, Value> shifts_;
};

}  // namespace

bool is_of_global_address(Value value) {
  bool found = false;
  domain::for_each_atom(value, [&](const domain::Atom* atom) {
    found |= atom->kind == domain::Atom::Kind::Symbol && atom->birth == 0 && atom->provenance.shared == 0 &&
             (atom->provenance.other & domain::Provenance::kTensor) == 0 && atom->range.low < INT32_MIN;
  });
  return found;
}

void blur_misalignments(values::EventGraph& graph, domain::Algebra& algebra) {
  if (graph.events.size() <= kManyEvents) return;
  Blur blur(algebra);
  for (values::Event& event : graph.events) {
    values::Access& access = event.access;
    if (event.kind != values::Event::Kind::Access || access.space != ir::Space::Shared || access.is_mbarrier ||
        access.is_followed)
      continue;
    access.address = blur(access.address);
    // An ordinary access orders nothing, so more threads can only add to its conflicts.
    if (!access.by_async_proxy && access.strength == ir::Strength::Weak && !event.guard->is_concrete())
      event.guard = blur.as_mask(event.guard);
  }
}

}  // namespace syncprove::roles
