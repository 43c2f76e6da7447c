// What the walks of one graph share, and their limits on work.
#include "domain/substitution.h"
#include "ordering/condense.h"
#include "ordering/walk.h"

namespace syncprove::ordering {
namespace {

using domain::Atom;
using Kind = Event::Kind;

constexpr uint64_t kMaxWork = 30'000'000;
constexpr uint64_t kMaxWorkInDisorder = 4'000'000;
/// Every ring multiplies the size of a graph with roles, though each walk stays short.
constexpr uint64_t kWorkPerEvent = 400;
constexpr uint64_t kMaxRefiningWork = 8'000'000;
constexpr uint64_t kMaxRefiningWorkPerWalk = 600'000;

}  // namespace

Walker::Walker(const ir::Kernel& kernel, const values::EventGraph& graph, domain::Algebra& algebra,
               domain::Solver& solver)
    : kernel_(kernel),
      graph_(graph),
      algebra_(algebra),
      solver_(solver),
      finder_(algebra, solver, graph.rings),
      routes_(graph, algebra),
      syncs_before_{0},
      relay_(graph, algebra) {
  is_in_disorder_ = !graph.has_roles && std::ranges::count(graph.problems, values::Problem::Kind::DivergentBarrier,
                                                           &values::Problem::kind) > 0;
  work_limit_ = is_in_disorder_
                    ? kMaxWorkInDisorder
                    : graph.effort * (kMaxWork + (graph.has_roles ? kWorkPerEvent * graph.events.size() : 0));
  if (graph.has_roles) finder_.allow_more_work(kWorkPerEvent * graph.events.size());
  for (const Event& event : graph.events) {
    const bool is_sync = event.kind == Kind::Barrier || event.kind == Kind::WarpBarrier || event.kind == Kind::Commit;
    syncs_before_.push_back(syncs_before_.back() + (is_sync ? 1 : 0));
  }
}

bool Walker::synchronizes(const Event& turn) const {
  const auto end = static_cast<size_t>(&turn - graph_.events.data());
  return turn.next[0] > end || syncs_before_[end] > syncs_before_[turn.next[0]];
}

Walker& Walker::condensed() {
  if (std::exchange(may_condense_, false) && (condensed_graph_ = condense(graph_))) {
    condensed_ = std::make_unique<Walker>(kernel_, *condensed_graph_, algebra_, solver_);
    condensed_->may_condense_ = false;
    condensed_->work_limit_ = work_limit_;
  }
  return condensed_ ? *condensed_ : *this;
}

bool Walker::walk(std::span<const EventId> sources, const Question& question, Precision precision) {
  finder_.trim();
  const EventId source = sources[0];
  const values::Access& access = graph_.events[source].access;
  // No turn changes such an address, and no global access can meet it.
  if (precision == Precision::Addresses && sources.size() > 1 && !question.about_edit &&
      access.space != ir::Space::Global && graph_.is_steady(access.address) && &condensed() != this)
    return condensed_->walk(condensed_->accesses_like(graph_.events[source]), question, precision);
  if (precision == Precision::Addresses) return follow(sources, question, precision, work_limit_);
  if (has_stopped_refining()) return false;
  const uint64_t before = work();
  const bool finished = follow(sources, question, precision, before + kMaxRefiningWorkPerWalk);
  refining_work_ += work() - before;
  return finished;
}

bool Walker::walk_together(std::span<const EventId> sources, Value address, const Question& question) {
  return follow(sources, question, Precision::Addresses, kMaxWork, address);
}

bool Walker::has_stopped_refining() const {
  const uint64_t for_rings = graph_.has_roles ? std::min(kWorkPerEvent * graph_.events.size(), kMaxWork) : 0;
  return refining_work_ > (is_in_disorder_ ? kMaxRefiningWorkPerWalk : kMaxRefiningWork + for_rings);
}

Footprint Walker::footprint_of(const Event& access, Precision precision) {
  Footprint footprint{access.access.address, access.access.bytes, access.guard};
  if (precision == Precision::Addresses) return footprint;
  footprint.conditions = access.known;
  footprint.has_all_facts = true;
  domain::add_condition(footprint.conditions, access.guard);
  std::erase_if(footprint.conditions, [](Value condition) { return condition->is_concrete(); });
  return footprint;
}

const Overlap& Walker::overlap_with_itself(const Event& access, Precision precision) {
  const bool is_spent = work() > work_limit_;
  const Footprint footprint = footprint_of(access, is_spent ? Precision::Addresses : precision);
  return finder_.find(footprint, footprint, false);
}

Value Walker::rotated(Value value, const Event& rotation) {
  if (value->birth == 0) return value;
  const auto [origin, distance] = rotation.steps[0];
  Value& now = rotated_[{value->id, origin->id, distance->id}];
  if (now == nullptr) now = domain::substitute(algebra_, value, origin, algebra_.subtract(origin->value, distance));
  return now;
}

Value Walker::past_value(const Atom* symbol, uint32_t turn) {
  Value& past = past_values_[{symbol->id, turn}];
  if (past == nullptr) {
    domain::SymbolSpec spec = domain::Algebra::spec_of(*symbol);
    spec.pointer_if_unscaled = symbol->pointer_if_unscaled;
    past = algebra_.lasting_symbol(spec);
  }
  return past;
}

}  // namespace syncprove::ordering
