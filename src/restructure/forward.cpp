// Forwarding: a load whose value comes from its own warp takes it from registers, and a store that nobody then loads
// goes. With them goes the need for the barrier between.
//
// Each store leaves each word of its value in a register, its holder. Shuffles run at the start of the load's epoch,
// where all that is left of the warp is together. What each register has in each thread is tracked as the version of
// its first cell, so a load is only replaced by a register that has the very version that it would have read.
//
// A store under an unknown condition has a holder if the thread has just loaded those words: the holder starts with the
// old value. Should memory need the result, it is written at the end of the epoch.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <utility>

#include "restructure/contraction.h"
#include "restructure/rewrites.h"
#include "restructure/routes.h"
#include "restructure/speculation.h"

namespace syncprove::restructure {
namespace {

using ir::kWarpSize;

/// Loads that share a store, as the rows of a matrix tile do, are served better by wide broadcasts from memory.
constexpr size_t kMaxReaders = 4;
/// The most registers that forwarding may add at any point.
constexpr unsigned kMaxLiveWords = 16;

class Forwarder {
 public:
  explicit Forwarder(const Traced& kernel)
      : kernel_(kernel),
        listing_(kernel.listing),
        lanes_((kernel.machine.threads() + kWarpSize - 1) / kWarpSize * kWarpSize),
        dataflow_(kernel),
        accesses_(dataflow_.accesses()),
        products_(find_unrounded_products(listing_.kernel())),
        plans_(accesses_.size()),
        live_words_(kernel.trace.epochs.size()),
        patch_(listing_) {}

  std::optional<Rewrite> run() {
    count_readers();
    for (AccessId first = 0, end = 0; first < accesses_.size(); first = end) {
      while (end < accesses_.size() && epoch_of(end) == epoch_of(first)) ++end;
      plan_epoch(first, end);
    }
    if (notes_.empty()) return std::nullopt;
    rewrite_accesses();
    return Rewrite{patch_.apply(), std::move(notes_)};
  }

 private:
  struct Plan {
    std::vector<size_t> holders;    ///< By word: where a store leaves it, or where a forwarded load finds it
    std::vector<unsigned> skipped;  ///< By word of a forwarded load: the bytes that come before its own in the holder
    AccessId completed_by = kNone;  ///< Of a conditional store: the load of the old value
    size_t readers = 0;
    uint32_t held_until = 0;  ///< An epoch
  };

  uint32_t epoch_of(AccessId id) const { return accesses_[id].step->epoch; }
  const ptx::Statement& statement_of(AccessId id) const { return listing_[accesses_[id].step->line].front(); }
  bool is_forwarded(AccessId id) const { return !accesses_[id].touch->writes && !plans_[id].holders.empty(); }

  std::span<const ptx::Operand> data_of(AccessId id) const {
    return items_of(statement_of(id).operands[1 - address_index(*accesses_[id].touch)]);
  }

  /// Whether the data are registers or constants that a `mov` or `cvt` can take to whole words and back.
  bool has_movable_data(AccessId id) const {
    if (!accesses_[id].touch->is_plain) return false;
    const unsigned bits = ptx::Opcode(statement_of(id).text).types[0].bits;
    const bool is_narrow = bits < 32 && data_of(id).size() == 1;
    const auto is_movable = [&](const ptx::Operand& item) {
      if (item.kind != ptx::Operand::Kind::Name)
        return bits >= 32 || (is_narrow && item.kind == ptx::Operand::Kind::Integer);
      const unsigned held = listing_.register_bits(item.name);
      return (is_narrow ? held == 16 || held == 32 : held == bits) && item.value == 0 &&
             !(accesses_[id].touch->writes && products_.contains(item.name));
    };
    return (is_narrow || bits == 16 || bits == 32 || bits == 64) && std::ranges::all_of(data_of(id), is_movable);
  }

  std::set<AccessId> stores_seen_by(AccessId load) const {
    std::set<AccessId> stores;
    for (const VersionId version : accesses_[load].seen) {
      if (version != kForgotten) stores.insert(dataflow_.source_of(version).store);
    }
    return stores;
  }

  void count_readers() {
    for (AccessId id = 0; id < accesses_.size(); ++id) {
      if (accesses_[id].touch->writes) continue;
      for (const AccessId store : stores_seen_by(id)) ++plans_[store].readers;
    }
  }

  size_t add_holder(Holdings holdings, std::string name) {
    holders_.push_back(std::move(holdings));
    names_.push_back(std::move(name));
    return holders_.size() - 1;
  }

  /// Cheap loads go first, since what they fetch can make others cheaper.
  void plan_epoch(AccessId first, AccessId end) {
    std::vector<AccessId> loads;
    for (AccessId id = first; id < end && kernel_.trace.epochs[epoch_of(first)].opener != kNone; ++id) {
      if (!accesses_[id].touch->writes && has_movable_data(id)) loads.push_back(id);
    }
    fetched_.clear();
    const Epoch& epoch = kernel_.trace.epochs[epoch_of(first)];
    const bool may_shuffle = !loads.empty() && gather_members(epoch);
    Code code;
    LaneMask shuffling;
    for (unsigned shuffles_per_word = 0; shuffles_per_word <= (may_shuffle ? 2 : 0); ++shuffles_per_word) {
      for (const AccessId load : loads) {
        if (!is_forwarded(load) && try_forwarding(load, shuffles_per_word, code) && shuffles_per_word > 0)
          shuffling = shuffling | accesses_[load].touch->lanes.whole_warps();
      }
      // What needs no shuffle runs in every warp.
      if (shuffles_per_word == 0) patch_.insert(epoch.start, std::exchange(code, {}));
    }
    insert_for_warps(shuffling, epoch, code);
    for (AccessId id = first; id < end; ++id) {
      if (accesses_[id].touch->writes && has_movable_data(id)) plan_store(id, first);
    }
  }

  /// Threads that have exited hold nothing. Returns whether one mask can be made for the rest.
  bool gather_members(const Epoch& epoch) {
    present_ = epoch.members;
    const LaneMask absent = LaneMask::first(lanes_) - epoch.members;
    for (Holdings& holdings : holders_) absent.for_each([&](unsigned thread) { holdings[thread] = kForgotten; });
    const LaneMask partial = epoch.members & absent.whole_warps(), full = epoch.members - partial;
    members_ = fmt::format("{:#x}", partial.empty() ? UINT32_MAX : partial.warp(partial.front() / kWarpSize));
    if (partial.empty() || full.empty() || count_warps(partial) > 1) return count_warps(partial) <= 1;
    Code code;
    const std::string is_partial =
        ThreadTest::separating(partial, full).value().emit(patch_, kernel_.launch.block, code);
    const std::string mask = patch_.new_register(32);
    code.push_back(fmt::format("selp.b32 {}, {}, 0xffffffff, {};", mask, std::exchange(members_, mask), is_partial));
    patch_.insert(epoch.start, code);
    return true;
  }

  void insert_for_warps(const LaneMask& warps, const Epoch& epoch, Code code) {
    const LineId place = epoch.start;
    if (const LaneMask idle = epoch.members - warps; !idle.empty() && !code.empty()) {
      Code test;
      const std::string skip = patch_.new_label();
      const std::string is_idle = ThreadTest::separating(idle, warps).value().emit(patch_, kernel_.launch.block, test);
      test.push_back(fmt::format("@{} bra.uni {};", is_idle, skip));
      patch_.insert(place, test);
      code.push_back(skip + ":");
    }
    patch_.insert(place, code);
  }

  /// A touch that is no Access leaves its words forgotten, which looks the same as before if they already were.
  bool follows_all_between(AccessId first, AccessId last) const {
    size_t touches = 0;
    for (const Step* step = accesses_[first].step + 1; step < accesses_[last].step; ++step) {
      touches += std::count_if(step->touches.begin(), step->touches.end(),
                               [](const Touch& touch) { return !touch.lanes.empty(); });
    }
    return touches == last - first - 1;
  }

  void plan_store(AccessId id, AccessId first_in_epoch) {
    const Access& store = accesses_[id];
    if (plans_[id].readers == 0 || plans_[id].readers > kMaxReaders) return;
    const bool can_complete = store.sure != store.touch->lanes && dataflow_.is_last_in_epoch(id) && can_write_back(id);
    for (AccessId load = first_in_epoch; can_complete && load < id; ++load) {
      const Access& old = accesses_[load];
      const auto differs = [&](unsigned thread) { return old.cell(thread, 0) != store.cell(thread, 0); };
      if (!old.touch->writes && old.touch->variable == store.touch->variable && old.cells == store.cells &&
          old.sure == store.touch->lanes && old.touch->lanes == old.sure && old.sure.where(differs).empty() &&
          old.seen == store.seen && follows_all_between(load, id) && has_movable_data(load)) {
        plans_[id].completed_by = load;
      }
    }
    plans_[id].held_until = epoch_of(id);
    for (unsigned word = 0; word < store.words(); ++word) {
      Holdings holdings(lanes_, kForgotten);
      (plans_[id].completed_by != kNone ? store.touch->lanes : store.sure).for_each([&](unsigned thread) {
        holdings[thread] = store.first + store.slot(thread, word * kWordBytes / store.cell_bytes);
      });
      plans_[id].holders.push_back(add_holder(std::move(holdings), {}));
    }
  }

  /// The word must lie within one word of a store, `skipped` bytes from its start in every thread.
  std::optional<Route> route_word(const Access& load, unsigned word, unsigned& skipped) const {
    Holdings wanted(lanes_, kForgotten);
    std::map<size_t, LaneMask> by_holder;
    const unsigned per_word = kWordBytes / load.cell_bytes, cells = std::min(per_word, load.cells);
    bool is_held = true;
    load.touch->lanes.for_each([&](unsigned thread) {
      const VersionId* seen = &load.seen[load.slot(thread, word * per_word)];
      for (unsigned i = 0; i < cells; ++i) is_held &= seen[0] != kForgotten && seen[i] == seen[0] + i;
      if (!is_held) return;
      const Dataflow::Source source = dataflow_.source_of(seen[0]);
      const unsigned before = source.part % per_word;
      if (by_holder.empty()) skipped = before * load.cell_bytes;
      // The stores of this epoch have no holders yet.
      is_held = !plans_[source.store].holders.empty() && skipped == before * load.cell_bytes &&
                before + cells <= std::min(per_word, accesses_[source.store].cells);
      wanted[thread] = seen[0] - before;
      if (is_held) by_holder[plans_[source.store].holders[source.part / per_word]].add(thread);
    });
    if (!is_held || by_holder.size() > 2) return std::nullopt;
    std::vector<LaneMask> groups;
    std::vector<size_t> candidates;
    for (const auto& [holder, threads] : by_holder) {
      groups.push_back(threads);
      candidates.push_back(holder);
    }
    candidates.insert(candidates.end(), fetched_.begin(), fetched_.end());
    return find_route(wanted, groups, holders_, candidates);
  }

  bool try_forwarding(AccessId id, unsigned shuffles_per_word, Code& code) {
    const Access& load = accesses_[id];
    std::vector<Route> routes;
    std::vector<unsigned> skipped(load.words());
    unsigned shuffles = 0;
    for (unsigned word = 0; word < load.words(); ++word) {
      std::optional<Route> route = route_word(load, word, skipped[word]);
      if (!route || route->shuffles() > shuffles_per_word) return false;
      shuffles += route->shuffles();
      routes.push_back(std::move(*route));
    }
    // A shuffle takes a turn of the same unit, but it also spares the store's.
    if (shuffles * count_warps(load.touch->lanes) > 2 * load.touch->turns() || !reserve_registers(id)) return false;
    plans_[id].skipped = std::move(skipped);
    for (const Route& route : routes)
      plans_[id].holders.push_back(
          fetch(route, load.touch->lanes.whole_warps() & kernel_.trace.epochs[epoch_of(id)].members, code));
    notes_.push_back({listing_.input_line(load.step->line), shuffles == 0
                                                                ? "the thread already has this value in a register"
                                                                : "the value comes from the same warp, by a shuffle"});
    return true;
  }

  bool reserve_registers(AccessId load) {
    std::vector<unsigned> live = live_words_;
    live[epoch_of(load)] += accesses_[load].words();
    const std::set<AccessId> stores = stores_seen_by(load);
    for (const AccessId store : stores) {
      for (uint32_t epoch = plans_[store].held_until; epoch < epoch_of(load); ++epoch)
        live[epoch] += accesses_[store].words();
    }
    if (*std::max_element(live.begin(), live.end()) > kMaxLiveWords) return false;
    live_words_ = std::move(live);
    for (const AccessId store : stores) plans_[store].held_until = epoch_of(load);
    return true;
  }

  const std::string& name_of(size_t holder) {
    if (names_[holder].empty()) names_[holder] = patch_.new_register(32);
    return names_[holder];
  }

  size_t fetch(const Route& route, const LaneMask& warps, Code& code) {
    if (route.legs.size() == 1 && !route.legs[0].shuffle) return name_of(route.legs[0].holder), route.legs[0].holder;
    std::vector<std::string> ends;
    for (const auto& [holder, shuffle] : route.legs)
      ends.push_back(shuffle ? shuffle->emit(patch_, kernel_.launch.block, name_of(holder), present_, members_, code)
                             : name_of(holder));
    std::string result = ends[0];
    if (ends.size() == 2) {
      const std::string picks_first = route.test.emit(patch_, kernel_.launch.block, code);
      result = patch_.new_register(32);
      code.push_back(fmt::format("selp.b32 {}, {}, {}, {};", result, ends[0], ends[1], picks_first));
    }
    Holdings holdings(lanes_, kForgotten);
    warps.for_each([&](unsigned thread) { holdings[thread] = route.arrival(holders_, thread); });
    fetched_.push_back(add_holder(std::move(holdings), std::move(result)));
    return fetched_.back();
  }

  /// For one item of less than a word, which a load extends to the width of its register.
  void move_narrow(AccessId id, std::string held, unsigned skipped, bool to_holder, Code& code) {
    const std::string guard = guard_of(statement_of(id)), data = print(data_of(id)[0]);
    const ptx::Type type = ptx::Opcode(statement_of(id).text).types[0];
    const unsigned bits = listing_.register_bits(data_of(id)[0].name);
    if (to_holder)
      return code.push_back(
          fmt::format("{}mov.b32 {}, {};", guard, held, bits == 16 ? fmt::format("{{{0}, {0}}}", data) : data));
    if (skipped != 0) {
      const std::string shifted = patch_.new_register(32);
      code.push_back(fmt::format("shr.u32 {}, {}, {};", shifted, std::exchange(held, shifted), 8 * skipped));
    }
    // A `cvt` would not take a register that is declared as a float.
    code.push_back(bits == type.bits
                       ? fmt::format("{}mov.b32 {{{}, {}}}, {};", guard, data, patch_.new_register(16), held)
                       : fmt::format("{0}cvt.{1}{2}.{1}{3} {4}, {5};", guard, type.is_signed() ? 's' : 'u', bits,
                                     type.bits, data, held));
  }

  /// Moves between an access's data and the holders of `owner`, under the access's guard.
  void move_data(AccessId id, AccessId owner, bool to_holders, Code& code) {
    const std::string guard = guard_of(statement_of(id));
    const ptx::Type type = ptx::Opcode(statement_of(id).text).types[0];
    auto holder = plans_[owner].holders.begin();
    if (accesses_[id].touch->bytes < kWordBytes)
      return move_narrow(id, name_of(*holder), to_holders ? 0 : plans_[id].skipped[0], to_holders, code);
    for (auto pair = data_of(id).begin(); type.bits == 16 && pair != data_of(id).end(); pair += 2) {
      const std::string &held = name_of(*holder++), data = fmt::format("{{{}, {}}}", pair[0].name, pair[1].name);
      code.push_back(fmt::format("{}mov.b32 {}, {};", guard, to_holders ? held : data, to_holders ? data : held));
    }
    if (type.bits == 16) return;
    for (const ptx::Operand& item : data_of(id)) {
      std::string held = name_of(*holder++), data = print(item);
      if (type.bits == 64) held = fmt::format("{{{}, {}}}", held, name_of(*holder++));
      if (type.bits == 64 && item.kind != ptx::Operand::Kind::Name) {
        const std::string whole = patch_.new_register(64);
        code.push_back(fmt::format("mov.{} {}, {};", type.name, whole, std::exchange(data, whole)));
      }
      const std::string kind = item.kind == ptx::Operand::Kind::Name || type.bits == 64 ? fmt::format("b{}", type.bits)
                                                                                        : std::string(type.name);
      code.push_back(fmt::format("{}mov.{} {}, {};", guard, kind, to_holders ? held : data, to_holders ? data : held));
    }
  }

  static std::optional<ThreadSum> offset_of(const Access& access) {
    return ThreadSum::fitting(access.touch->lanes, {access.touch->offsets.begin(), access.touch->offsets.end()});
  }

  /// The threads at the end of a store's epoch that do not make it.
  LaneMask others_than(AccessId store) const {
    return kernel_.trace.epochs[epoch_of(store) + 1].members - accesses_[store].touch->lanes;
  }

  bool can_write_back(AccessId id) const {
    const LaneMask& lanes = accesses_[id].touch->lanes;
    return kernel_.trace.epochs[epoch_of(id)].closer != kNone &&
           (lanes - kernel_.trace.epochs[epoch_of(id) + 1].members).empty() && offset_of(accesses_[id]) &&
           (others_than(id).empty() || ThreadTest::separating(lanes, others_than(id)));
  }

  /// At the end of the epoch the store's own address and guard may be out of reach, so both come from the thread.
  void write_back(AccessId id) {
    const Access& store = accesses_[id];
    const ir::Shape block = kernel_.launch.block;
    const ThreadSum offset = offset_of(store).value();
    const std::string start = patch_.new_register(32);
    Code code{fmt::format("mov.u32 {}, {};", start, kernel_.machine.variables()[store.touch->variable].name)};
    const std::string base = offset.emit(patch_, block, start, code);
    std::string guard;
    if (const LaneMask others = others_than(id); !others.empty())
      guard = fmt::format("@{} ", ThreadTest::separating(store.touch->lanes, others).value().emit(patch_, block, code));
    const size_t width = std::min(store.words(), 4U);
    for (size_t first = 0; first < store.words(); first += width) {
      std::vector<std::string> words;
      for (size_t word = first; word < first + width; ++word) words.push_back(name_of(plans_[id].holders[word]));
      code.push_back(fmt::format("{}st.shared{}.b{} [{}+{}], {{{}}};", guard,
                                 width == 1 ? "" : fmt::format(".v{}", width),
                                 8 * std::min(store.touch->bytes, kWordBytes), base,
                                 static_cast<int32_t>(offset.constant + first * kWordBytes), fmt::join(words, ", ")));
    }
    patch_.insert(kernel_.trace.epochs[epoch_of(id)].closer, code);
  }

  void rewrite_accesses() {
    std::vector<bool> is_detached(accesses_.size());
    for (AccessId id = 0; id < accesses_.size(); ++id)
      is_detached[id] = is_forwarded(plans_[id].completed_by != kNone ? plans_[id].completed_by : id);
    const std::vector<bool> is_needed = dataflow_.residency(is_detached).is_needed;
    std::vector<Code> after(accesses_.size());
    std::vector<bool> stays(accesses_.size());
    for (AccessId id = 0; id < accesses_.size(); ++id) {
      const Plan& plan = plans_[id];
      if (!accesses_[id].touch->writes) {
        stays[id] = !is_forwarded(id);
        if (is_forwarded(id)) move_data(id, id, false, after[id]);
        continue;
      }
      const bool is_written_back = is_needed[id] && is_detached[id];
      stays[id] = is_needed[id] ? !is_written_back : plan.holders.empty();
      if (is_written_back) write_back(id);
      if (std::all_of(plan.holders.begin(), plan.holders.end(), [&](size_t holder) { return names_[holder].empty(); }))
        continue;
      move_data(id, id, true, after[id]);
      if (plan.completed_by != kNone) move_data(plan.completed_by, id, true, after[plan.completed_by]);
    }
    std::map<LineId, LaneMask> moves;
    for (AccessId id = 0; id < accesses_.size(); ++id) {
      const LineId line = accesses_[id].step->line;
      if (stays[id] && after[id].empty()) continue;
      stays[id] ? void(after[id].emplace(after[id].begin(), listing_.text(listing_[line].span)))
                : void(moves[line] = accesses_[id].touch->lanes);
      patch_.replace(line, after[id]);
    }
    for (const LineId branch : find_needless_branches(kernel_, moves)) patch_.replace(branch, {});
  }

  const Traced& kernel_;
  const Listing& listing_;
  const unsigned lanes_;  ///< Of all warps, even if the last is not full
  LaneMask present_;      ///< The threads of this epoch
  std::string members_;   ///< The mask of this epoch's shuffles
  const Dataflow dataflow_;
  const std::vector<Access>& accesses_;
  const Names products_;
  std::vector<Plan> plans_;
  std::vector<Holdings> holders_;
  std::vector<std::string> names_;    ///< By holder; empty while nothing reads it
  std::vector<size_t> fetched_;       ///< The holders that this epoch's routes have filled
  std::vector<unsigned> live_words_;  ///< By epoch
  Patch patch_;
  std::vector<Rewrite::Note> notes_;
};

}  // namespace

std::optional<Rewrite> forward_exchanges(const Traced& kernel) { return Forwarder(kernel).run(); }

}  // namespace syncprove::restructure
