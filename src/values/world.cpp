#include "values/world.h"

namespace syncprove::values {

Membership Splits::root(Value guard) {
  splits_.push_back({{}, {guard, nullptr}});
  return {guard, {static_cast<uint32_t>(2 * (splits_.size() - 1))}};
}

std::array<Membership, 2> Splits::split(const Membership& whole, Value condition) {
  const auto first = static_cast<uint32_t>(2 * splits_.size());
  const std::array guards{algebra_.both(whole.guard, condition),
                          algebra_.both(whole.guard, algebra_.negate(condition))};
  splits_.push_back({whole, guards});
  return {Membership{guards[0], {first}}, Membership{guards[1], {first + 1}}};
}

Membership Splits::join(const Membership& a, const Membership& b) {
  Membership joined{nullptr, a.sides};
  std::vector<uint32_t>& sides = joined.sides;
  sides.insert(sides.end(), b.sides.begin(), b.sides.end());
  for (;;) {
    std::sort(sides.begin(), sides.end());
    const auto pair =
        std::adjacent_find(sides.begin(), sides.end(), [](uint32_t x, uint32_t y) { return (x ^ y) == 1; });
    if (pair == sides.end()) break;
    const Membership& whole = splits_[*pair / 2].whole;
    sides.erase(pair, pair + 2);
    if (sides.empty()) return whole;
    sides.insert(sides.end(), whole.sides.begin(), whole.sides.end());
  }
  joined.guard = algebra_.zero();
  for (const uint32_t side : sides) joined.guard = algebra_.either(joined.guard, splits_[side / 2].guards[side % 2]);
  return joined;
}

EventId Recorder::add(World& world, Event event) {
  const auto id = static_cast<EventId>(graph.events.size());
  event.block = block;
  graph.events.push_back(std::move(event));
  link(world.tails, id);
  world.tails.assign(1, id);
  return id;
}

void Recorder::assume(World& world, Conditions conditions) {
  if (!conditions.empty()) add(world, {.kind = Event::Kind::Assume, .known = std::move(conditions)});
}

void Recorder::link(const std::vector<EventId>& tails, EventId to) {
  for (const EventId tail : tails) graph.events[tail].next.push_back(to);
}

void Recorder::report(Problem problem) {
  std::vector<Problem>& problems = graph.problems;
  if (std::find(problems.begin(), problems.end(), problem) == problems.end()) problems.push_back(std::move(problem));
}

void Recorder::note_doubtful_path(const Conditions& known) {
  constexpr size_t kMaxPaths = 8;
  std::vector<Conditions>& paths = graph.doubtful_paths;
  if (known.empty() || std::ranges::count(paths, known) > 0) return;
  // The first ones may come from guesses that were taken back.
  if (paths.size() == kMaxPaths) paths.erase(paths.begin());
  paths.push_back(known);
}

uint32_t Recorder::census(Threads living) {
  living.resize(graph.blocks);
  std::vector<Threads>& known = graph.censuses;
  const auto index = std::find(known.begin(), known.end(), living) - known.begin();
  if (index == std::ssize(known)) known.push_back(std::move(living));
  return index;
}

void Recorder::roll_back(Mark mark, const World& world) {
  graph.events.resize(mark.events);
  graph.problems.resize(mark.problems);
  fits.resize(mark.fits);
  while (!graph.known_turns.empty() && graph.known_turns.back().events.second > mark.events)
    graph.known_turns.pop_back();
  for (const EventId tail : world.tails)
    std::erase_if(graph.events[tail].next, [&](EventId next) { return next >= mark.events; });
}

}  // namespace syncprove::values
