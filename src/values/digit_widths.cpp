#include "values/digit_widths.h"

#include "domain/substitution.h"

namespace syncprove::values {

void bound_digits(Context& context) {
  constexpr uint64_t kMaxWorkOnDigits = 200'000;
  domain::Algebra& algebra = context.algebra;
  const uint64_t limit = context.solver.work() + kMaxWorkOnDigits;
  for (Event& event : context.recorder.graph.events) {
    Value& address = event.access.address;
    if (event.kind != Event::Kind::Access || event.access.space != ir::Space::Shared || address == nullptr ||
        !address->has_data || address->size == address->terms.size() || event.known.empty())
      continue;
    const auto proves = [&](Value claim) {
      return context.solver.work() < limit &&
             context.solver.proves(event.known, algebra.possible_lanes(event.guard), claim);
    };
    domain::Arithmetic arithmetic(algebra, proves, [](const domain::Fit&) { return false; });
    domain::Substitution bounded(algebra);
    domain::for_each_atom(address, [&](const domain::Atom* atom) {
      if (atom->kind != domain::Atom::Kind::Opaque || atom->operation.op != ir::Op::Shl || !atom->operands[0]->is(1))
        return;
      if (const Value count = arithmetic.few_bits(atom->operands[1]); count != atom->operands[1])
        bounded.replace(atom, algebra.opaque(atom->operation, {algebra.one(), count}));
    });
    address = bounded(address);
  }
}

}  // namespace syncprove::values
