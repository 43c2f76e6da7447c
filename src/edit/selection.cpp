#include "edit/selection.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace syncprove::edit {
namespace {

using ordering::BarrierForm;
using ordering::Clause;

/// A converged warp barrier is next to free.
constexpr uint64_t kBlockPrice = 1024;
constexpr uint64_t kMaxNodes = 20'000;

class Search {
 public:
  Search(const std::vector<BarrierOption>& options, std::vector<BarrierForm>& forms)
      : options_(options), forms_(forms) {}

  bool is_met(const Clause* clause) const {
    return std::any_of(clause->barriers.begin(), clause->barriers.end(),
                       [&](uint32_t barrier) { return forms_[barrier] >= clause->form; });
  }

  BarrierForm form_for(uint32_t barrier, BarrierForm needed) const {
    return options_[barrier].can_narrow ? needed : BarrierForm::Block;
  }

  void solve(std::vector<const Clause*> clauses) {
    clauses_ = std::move(clauses);
    best_price_ = UINT64_MAX;
    nodes_ = 0;
    branch(0, 0);
    forms_ = best_;
  }

 private:
  uint64_t price_of(uint32_t barrier, BarrierForm form) const {
    return options_[barrier].weight * (form == BarrierForm::Block ? kBlockPrice : form == BarrierForm::Warp ? 1 : 0);
  }

  /// The clause's barriers, those that meet the most open clauses for their price first.
  std::vector<std::pair<double, uint32_t>> ranked(const Clause& clause) const {
    std::vector<std::pair<double, uint32_t>> ranking;
    for (const uint32_t barrier : clause.barriers) {
      const auto met = std::count_if(clauses_.begin(), clauses_.end(), [&](const Clause* other) {
        return std::binary_search(other->barriers.begin(), other->barriers.end(), barrier) && !is_met(other);
      });
      ranking.emplace_back(
          static_cast<double>(price_of(barrier, form_for(barrier, clause.form))) / static_cast<double>(met), barrier);
    }
    std::sort(ranking.begin(), ranking.end());
    return ranking;
  }

  void branch(size_t first_open, uint64_t price) {
    if (price >= best_price_ || (++nodes_ > kMaxNodes && best_price_ != UINT64_MAX)) return;
    while (first_open < clauses_.size() && is_met(clauses_[first_open])) ++first_open;
    if (first_open == clauses_.size()) {
      best_price_ = price;
      best_ = forms_;
      return;
    }
    const Clause& clause = *clauses_[first_open];
    for (const auto& [rank, barrier] : ranked(clause)) {
      const BarrierForm before = std::exchange(forms_[barrier], form_for(barrier, clause.form));
      branch(first_open + 1, price + price_of(barrier, forms_[barrier]) - price_of(barrier, before));
      forms_[barrier] = before;
    }
  }

  const std::vector<BarrierOption>& options_;
  std::vector<BarrierForm>& forms_;
  std::vector<const Clause*> clauses_;
  std::vector<BarrierForm> best_;
  uint64_t best_price_ = 0;
  uint64_t nodes_ = 0;
};

std::vector<std::vector<const Clause*>> linked_groups(const std::vector<const Clause*>& clauses, size_t barriers) {
  std::vector<uint32_t> parent(barriers);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](uint32_t barrier) {
    while (parent[barrier] != barrier) barrier = parent[barrier] = parent[parent[barrier]];
    return barrier;
  };
  for (const Clause* clause : clauses) {
    for (const uint32_t barrier : clause->barriers) parent[root(barrier)] = root(clause->barriers[0]);
  }
  std::vector<std::vector<const Clause*>> groups(barriers);
  for (const Clause* clause : clauses) groups[root(clause->barriers[0])].push_back(clause);
  std::erase_if(groups, [](const auto& group) { return group.empty(); });
  return groups;
}

}  // namespace

std::vector<BarrierForm> select_barriers(const std::vector<BarrierOption>& options,
                                         const std::vector<Clause>& clauses) {
  std::vector<BarrierForm> forms(options.size(), BarrierForm::None);
  Search search(options, forms);
  std::vector<const Clause*> all;
  for (const Clause& clause : clauses) {
    all.push_back(&clause);
    BarrierForm& only = forms[clause.barriers[0]];
    if (clause.barriers.size() == 1) only = std::max(only, search.form_for(clause.barriers[0], clause.form));
  }
  std::vector<const Clause*> open = all;
  std::erase_if(open, [&](const Clause* clause) { return search.is_met(clause); });
  // A block barrier may meet a warp clause for nothing, so those come last.
  std::stable_sort(open.begin(), open.end(), [](const Clause* a, const Clause* b) {
    return std::pair(b->form, a->barriers.size()) < std::pair(a->form, b->barriers.size());
  });
  for (std::vector<const Clause*>& group : linked_groups(open, options.size())) search.solve(std::move(group));
  for (uint32_t barrier = 0; barrier < forms.size(); ++barrier) {
    for (const BarrierForm weaker : {BarrierForm::None, search.form_for(barrier, BarrierForm::Warp)}) {
      if (weaker >= forms[barrier]) continue;
      const BarrierForm before = std::exchange(forms[barrier], weaker);
      if (!std::all_of(all.begin(), all.end(), [&](const Clause* clause) { return search.is_met(clause); }))
        forms[barrier] = before;
    }
  }
  return forms;
}

}  // namespace syncprove::edit
