// An exchange that collides in the banks keeps all warps at its barrier for as long. Its words are permuted within each
// row of 128 bytes, by flipping low bits of the offset according to high ones. Every access that meets those words
// while they are in use gets the same permutation.
#include <fmt/core.h>

#include "restructure/dataflow.h"
#include "restructure/lane_code.h"
#include "restructure/rewrites.h"

namespace syncprove::restructure {
namespace {

constexpr int kRowBits = 7;
/// What a new address may cost a warp, in turns of the shared-memory unit.
constexpr unsigned kTurnsPerAddress = 2;

/// Accesses that must share a permutation.
struct Group {
  std::vector<AccessId> members;
  std::set<std::pair<uint32_t, int32_t>> rows;  ///< By variable
  bool is_fixed = false;

  bool meets(const Group& other) const {
    return members.front() < other.members.back() && other.members.front() < members.back() &&
           std::ranges::any_of(rows, [&](const auto& row) { return other.rows.contains(row); });
  }
  void absorb(const Group& other) {
    members.insert(members.end(), other.members.begin(), other.members.end());
    std::ranges::sort(members);
    rows.insert(other.rows.begin(), other.rows.end());
    is_fixed |= other.is_fixed;
  }
};

std::vector<Group> find_groups(const Dataflow& dataflow) {
  const std::vector<Access>& accesses = dataflow.accesses();
  const std::vector<AccessId> webs = dataflow.residency(std::vector<bool>(accesses.size())).web;
  std::map<AccessId, Group> by_web;
  for (AccessId id = 0; id < accesses.size(); ++id) {
    const Touch& touch = *accesses[id].touch;
    Group& group = by_web[webs[id]];
    group.members.push_back(id);
    group.is_fixed |= webs[id] == kNone || touch.is_generic;
    touch.lanes.for_each(
        [&](unsigned thread) { group.rows.emplace(touch.variable, touch.offsets[thread] >> kRowBits); });
  }
  // What stays in its place may be in use at any time.
  if (by_web.contains(kNone)) by_web[kNone].members = {0, kNone};
  std::vector<Group> groups;
  for (auto& [web, group] : by_web) {
    for (size_t i = groups.size(); i-- > 0;) {
      if (!group.meets(groups[i])) continue;
      group.absorb(groups[i]);
      groups.erase(groups.begin() + static_cast<ptrdiff_t>(i));
      i = groups.size();
    }
    groups.push_back(std::move(group));
  }
  return groups;
}

unsigned count_turns(const std::vector<Touch>& touches) {
  unsigned turns = 0;
  for (const Touch& touch : touches) turns += touch.turns();
  return turns;
}

int64_t extent_of(const std::vector<Touch>& touches) {
  int64_t extent = 0;
  for (const Touch& touch : touches) extent = std::max(extent, touch.span().second);
  return extent;
}

/// Adds one flip after another, always the one that saves the most.
std::vector<Touch> permute(std::vector<Touch> touches) {
  const int lowest = std::countr_zero(std::max(std::ranges::max(touches, {}, &Touch::bytes).bytes, kWordBytes));
  const int64_t extent = extent_of(touches);
  for (unsigned least = count_turns(touches);;) {
    std::vector<Touch> best;
    for (int from = kRowBits; extent >> from != 0; ++from) {
      for (int to = lowest; to < kRowBits; ++to) {
        std::vector<Touch> trial = touches;
        for (Touch& touch : trial) {
          for (int32_t& offset : touch.offsets) offset ^= (offset >> from & 1) << to;
        }
        if (const unsigned turns = count_turns(trial); turns < least) least = turns, best = std::move(trial);
      }
    }
    if (best.empty()) return touches;
    touches = std::move(best);
  }
}

}  // namespace

std::optional<Rewrite> swizzle_exchanges(const Traced& kernel) {
  const Dataflow dataflow(kernel);
  std::map<LineId, std::pair<const Touch*, ThreadSum>> moves;
  std::vector<Rewrite::Note> notes;
  for (const Group& group : find_groups(dataflow)) {
    if (group.is_fixed) continue;
    std::vector<Touch> touches;
    unsigned cost = 0, fewest = 0;
    for (const AccessId id : group.members) {
      const Touch& touch = touches.emplace_back(*dataflow.accesses()[id].touch);
      const unsigned warps = count_warps(touch.lanes);
      cost += kTurnsPerAddress * warps, fewest += warps;
    }
    const unsigned before = count_turns(touches);
    const int64_t extent = extent_of(touches);
    if (before <= fewest + cost) continue;
    touches = permute(std::move(touches));
    const unsigned after = count_turns(touches);
    decltype(moves) more;
    for (size_t i = 0; i < touches.size() && after + cost < before; ++i) {
      const Access& access = dataflow.accesses()[group.members[i]];
      const auto size = static_cast<int64_t>(kernel.machine.variables()[touches[i].variable].bytes);
      const auto offset = AddressCode::fitting(touches[i].lanes, touches[i].offsets);
      if (offset && touches[i].span().second <= std::max(size, extent))
        more[access.step->line] = {access.touch, *offset};
    }
    if (more.size() < touches.size()) continue;
    notes.push_back({kernel.listing.input_line(more.begin()->first),
                     fmt::format("this exchange takes {} turns of the banks instead of {}", after, before)});
    moves.merge(more);
  }
  if (moves.empty()) return std::nullopt;
  Patch patch(kernel.listing);
  AddressCode addresses(patch, kernel.launch.block);
  for (const auto& [line, move] : moves) {
    Code code;
    const auto [base, offset] = addresses.emit(
        block_of(kernel.flow, line), kernel.machine.variables()[move.first->variable].name, move.second, code);
    ptx::Statement access = kernel.listing[line].front();
    access.operands[address_index(*move.first)] = {.kind = ptx::Operand::Kind::Address, .name = base, .value = offset};
    code.push_back(print(access));
    patch.replace(line, code);
  }
  return Rewrite{patch.apply(), std::move(notes)};
}

}  // namespace syncprove::restructure
