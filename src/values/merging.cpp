// Where paths meet, a value that differs becomes a choice between both, so merging loses no address. Worlds whose
// shared addresses differ stay apart all the same, up to a limit, because concrete addresses are cheaper to compare.
#include "values/interpreter.h"

namespace syncprove::values {
namespace {

constexpr size_t kMaxWorldsApart = 16;

/// A condition of `a` whose opposite is among those of `b`, or null.
Value separating_condition(domain::Algebra& algebra, const Conditions& a, const Conditions& b, Level level) {
  const auto found = std::find_if(a.begin(), a.end(), [&](Value condition) {
    return condition->level <= level && domain::holds(b, algebra.negate(condition));
  });
  return found == a.end() ? nullptr : *found;
}

void blend(domain::Algebra& algebra, const Slice& slice, Group& into, const Group& other, Value keep_own) {
  for (const uint32_t slot : slice.live[into.block])
    into.values[slot] = algebra.select(keep_own, into.values[slot], other.values[slot]);
  into.known = domain::common_conditions(into.known, other.known);
}

}  // namespace

void Interpreter::insert(World& world, Group group) {
  const auto place =
      std::lower_bound(world.groups.begin(), world.groups.end(), group.position(),
                       [](const Group& other, const auto& position) { return other.position() < position; });
  const bool at_start = group.offset == 0 && group.state <= Group::State::AtBackEdge;
  if (!at_start || place == world.groups.end() || place->position() != group.position()) {
    world.groups.insert(place, std::move(group));
    return;
  }
  const Value separating = separating_condition(algebra_, place->known, group.known, Level::Thread);
  const LaneMask& own_lanes = context_.lanes(*place);
  const bool apart = (own_lanes & context_.lanes(group)).empty();
  blend(algebra_, slice_, *place, group,
        apart                   ? algebra_.constant(algebra_.pool().from_mask(own_lanes))
        : separating != nullptr ? separating
                                : place->guard());
  place->members = context_.splits.join(place->members, group.members);
}

bool Interpreter::can_merge(const World& a, const World& b, bool forced) const {
  if (a.groups.size() != b.groups.size() || a.absent != b.absent) return false;
  for (size_t i = 0; i < a.groups.size(); ++i) {
    const Group &first = a.groups[i], &second = b.groups[i];
    if (first.position() != second.position() || first.offset != 0 || first.state > Group::State::AtBackEdge)
      return false;
    if (first.guard() != second.guard() && (!forced || a.groups.size() > 1)) return false;
    const std::vector<uint32_t>& live = slice_.live[first.block];
    // Among roles each path that stays apart is a schedule to follow, and a choice by a known condition is as exact.
    const bool may_choose =
        context_.viewpoint && separating_condition(algebra_, first.known, second.known, Level::Block) != nullptr;
    if (!forced && std::any_of(live.begin(), live.end(), [&](uint32_t slot) {
          const Value own = first.values[slot], other = second.values[slot];
          return slice_.places_shared[slot] && own != other &&
                 !(may_choose && !algebra_.subtract(own, other)->is_concrete());
        })) {
      return false;
    }
  }
  return true;
}

void Interpreter::merge(World& into, World other) {
  Value own_path = nullptr;
  for (size_t i = 0; i < into.groups.size(); ++i) {
    Group &own = into.groups[i], &theirs = other.groups[i];
    const std::vector<uint32_t>& live = slice_.live[own.block];
    const bool differs = own.guard() != theirs.guard() || std::any_of(live.begin(), live.end(), [&](uint32_t slot) {
                           return own.values[slot] != theirs.values[slot];
                         });
    // What a group knows says nothing about the threads outside it, so it cannot choose between two guards.
    Value choice = differs && own.guard() == theirs.guard()
                       ? separating_condition(algebra_, own.known, theirs.known, Level::Block)
                       : nullptr;
    if (differs && choice == nullptr) {
      if (own_path == nullptr) own_path = evaluator_.unknown(1, Level::Block);
      choice = own_path;
    }
    blend(algebra_, slice_, own, theirs, differs ? choice : algebra_.one());
    if (own.guard() != theirs.guard())
      own.members = context_.splits.root(algebra_.select(choice, own.guard(), theirs.guard()));
  }
  if (own_path != nullptr) {
    recorder_.assume(into, {own_path});
    recorder_.assume(other, {algebra_.negate(own_path)});
  }
  into.tails.insert(into.tails.end(), other.tails.begin(), other.tails.end());
  into.rewrites.erase(
      std::mismatch(into.rewrites.begin(), into.rewrites.end(), other.rewrites.begin(), other.rewrites.end()).first,
      into.rewrites.end());
}

void Interpreter::merge_worlds(std::vector<World>& worlds) {
  for (const bool forced : {false, true}) {
    if (forced && worlds.size() <= kMaxWorldsApart) return;
    context_.spend(worlds.size() * worlds.size() / 16, kernel_.site);
    for (size_t i = 0; i < worlds.size(); ++i) {
      std::vector<size_t> alike;
      for (size_t j = i + 1; j < worlds.size(); ++j) {
        if (can_merge(worlds[i], worlds[j], forced)) alike.push_back(j);
      }
      if (forced && alike.size() < kMaxWorldsApart) continue;
      for (; !alike.empty(); alike.pop_back()) {
        merge(worlds[i], std::move(worlds[alike.back()]));
        worlds.erase(worlds.begin() + static_cast<ptrdiff_t>(alike.back()));
      }
    }
  }
}

}  // namespace syncprove::values
