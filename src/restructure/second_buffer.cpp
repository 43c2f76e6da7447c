// A second copy of an array, so that new values need not wait for the readers of the old ones.
//
// Stores and loads that meet in some word form a web, and a whole web moves to one copy. Each copy then receives some
// of the original stores in their original order, and among them is the one that each of its loads read. In a loop the
// copies swap roles in every iteration, which is safe because no web that moves outlives its chain.
#include <fmt/core.h>

#include "ir/print.h"
#include "restructure/dataflow.h"
#include "restructure/patch.h"
#include "restructure/rewrites.h"

namespace syncprove::restructure {
namespace {

/// Keeps every access aligned, and every word in its bank.
constexpr uint64_t kCopyAlignment = 128;
/// A longer loop body hides its barrier's cost, and then the moving addresses cost more than they save.
constexpr unsigned kMaxLoopInstructions = 64;

uint64_t round_up(uint64_t bytes) { return (bytes + kCopyAlignment - 1) / kCopyAlignment * kCopyAlignment; }

class Doubler {
 public:
  Doubler(const Traced& kernel, std::optional<uint64_t> dynamic_bytes)
      : kernel_(kernel),
        dataflow_(kernel),
        accesses_(dataflow_.accesses()),
        web_(dataflow_.residency(std::vector<bool>(accesses_.size())).web),
        dynamic_bytes_(dynamic_bytes),
        patch_(kernel.listing) {
    for (uint32_t epoch = 0; epoch < kernel.trace.epochs.size(); ++epoch)
      chain_of_.push_back(epoch > 0 && kernel.trace.epochs[epoch - 1].closer != kNone ? chain_of_.back() : epoch);
  }

  std::optional<Rewrite> run() {
    std::map<uint32_t, std::map<uint32_t, std::vector<AccessId>>> by_variable_and_chain;
    for (AccessId id = 0; id < accesses_.size(); ++id)
      by_variable_and_chain[accesses_[id].touch->variable][chain_of_[accesses_[id].step->epoch]].push_back(id);
    Rewrite result{kernel_.listing};
    for (const auto& [variable, chains] : by_variable_and_chain) {
      const ir::Variable& array = kernel_.machine.variables()[variable];
      // Nothing would keep such an access out of the copy, in a launch with more memory.
      if (array.bytes == 0 && dataflow_.has_stray_access()) continue;
      const uint64_t extent = extent_of(variable);
      const uint64_t distance = round_up(array.bytes != 0 ? array.bytes : std::max(extent, dynamic_bytes_.value_or(0)));
      const size_t noted = result.notes.size();
      for (const auto& [chain, ids] : chains) spread(array, kernel_.trace.epochs[chain], ids, distance, result);
      if (result.notes.size() == noted) continue;
      if (array.bytes == 0) {
        result.dynamic_bytes = distance + extent;
      } else {
        patch_.enlarge(array.name, distance + array.bytes);
        result.more_static_bytes += distance;
      }
    }
    if (result.notes.empty()) return std::nullopt;
    result.listing = patch_.apply();
    return result;
  }

 private:
  /// The latest epoch in which a word was used, in each copy; 0 for never, so epochs count from 1.
  using Uses = std::map<uint32_t, std::array<uint32_t, 2>>;

  uint64_t extent_of(uint32_t variable) const {
    uint64_t extent = 0;
    for (const Access& access : accesses_) {
      if (access.touch->variable == variable) extent = std::max<uint64_t>(extent, access.touch->span().second);
    }
    return extent;
  }

  template <class Visit>
  void for_each_cell(AccessId id, Visit visit) const {
    accesses_[id].touch->lanes.for_each([&](unsigned thread) {
      for (unsigned part = 0; part < accesses_[id].cells; ++part) visit(accesses_[id].cell(thread, part));
    });
  }

  /// The copy in which the words of this store were used longer ago.
  bool prefers_second(AccessId store, const Uses& uses) const {
    std::array<uint32_t, 2> latest{};
    for_each_cell(store, [&](uint32_t cell) {
      if (const auto used = uses.find(cell); used != uses.end())
        latest = {std::max(latest[0], used->second[0]), std::max(latest[1], used->second[1])};
    });
    return latest[1] < latest[0];
  }

  void spread(const ir::Variable& array, const Epoch& start, const std::vector<AccessId>& ids, uint64_t distance,
              Rewrite& result) {
    Uses uses;
    std::map<AccessId, bool> is_second{{kNone, false}};  // By web
    for (const AccessId id : ids) {
      const bool second = is_second.try_emplace(web_[id], web_[id] == id && prefers_second(id, uses)).first->second;
      for_each_cell(id, [&](uint32_t cell) { uses[cell][second ? 1 : 0] = accesses_[id].step->epoch + 1; });
    }
    // Every thread must swap equally often, which a barrier in the chain ensures.
    const AccessId first_web = is_second.begin()->first;
    const bool swaps = start.loop != kNone && start.closer != kNone && first_web != kNone &&
                       prefers_second(first_web, uses) != is_second[first_web];
    const std::array<std::string, 2> offsets = swaps ? start_swapping(start, distance, result) : decltype(offsets){};
    for (const AccessId id : ids) {
      const bool second = is_second[web_[id]];
      if (web_[id] == kNone || (!swaps && !second)) continue;
      move(id, offsets[second ? 1 : 0], distance);
      if (web_[id] != id) continue;
      result.notes.push_back(
          {kernel_.listing.input_line(accesses_[id].step->line),
           fmt::format("{} a second copy of `{}`", swaps ? "every other iteration uses" : "this uses",
                       ir::variable_name(array))});
    }
  }

  /// Two registers that hold 0 and the distance between the copies, in turns.
  std::array<std::string, 2> start_swapping(const Epoch& start, uint64_t distance, Rewrite& result) {
    std::array offsets{patch_.new_register(32), patch_.new_register(32)};
    patch_.insert(0, {fmt::format("mov.u32 {}, {};", offsets[0], distance)});
    patch_.insert(start.start, {fmt::format("mov.u32 {}, {};", offsets[1], offsets[0]),
                                fmt::format("xor.b32 {0}, {0}, {1};", offsets[0], distance)});
    result.correspondence.switches.push_back({offsets[0], static_cast<uint32_t>(distance)});
    const unsigned instructions = count_instructions(kernel_.listing, kernel_.flow, start.loop);
    if (instructions > kMaxLoopInstructions)
      result.doubt = fmt::format("a loop of {} instructions hides the cost of its barrier", instructions);
    return offsets;
  }

  void move(AccessId id, const std::string& offset, uint64_t distance) {
    const LineId line = accesses_[id].step->line;
    ptx::Statement statement = kernel_.listing[line].front();
    ptx::Operand& address = statement.operands[address_index(*accesses_[id].touch)];
    Code code;
    std::string base;
    if (offset.empty()) {
      address.value += static_cast<int64_t>(distance);
    } else {
      const unsigned bits = kernel_.listing.register_bits(address.name) == 64 ? 64 : 32;
      base = patch_.new_register(bits);
      code.push_back(bits == 64 ? fmt::format("mad.wide.u32 {}, {}, 1, {};", base, offset, address.name)
                                : fmt::format("mov.u32 {}, {};", base, address.name));
      if (bits == 32) code.push_back(fmt::format("add.u32 {0}, {0}, {1};", base, offset));
      address.name = base;
    }
    code.push_back(print(statement));
    patch_.replace(line, code);
  }

  const Traced& kernel_;
  const Dataflow dataflow_;
  const std::vector<Access>& accesses_;
  const std::vector<AccessId> web_;
  const std::optional<uint64_t> dynamic_bytes_;
  std::vector<uint32_t> chain_of_;  ///< By epoch: the first of its chain
  Patch patch_;
};

}  // namespace

std::optional<Rewrite> add_second_buffer(const Traced& kernel, std::optional<uint64_t> dynamic_bytes) {
  return Doubler(kernel, dynamic_bytes).run();
}

}  // namespace syncprove::restructure
