// The linear systems, the solver and the overlap finder against brute force. They may only err towards "possible", so
// each test also counts how often the answer is exact: one that always said "possible" would fail.
#include "domain/solver.h"

#include "assignment.h"
#include "ordering/overlap.h"
#include "samples.h"

namespace syncprove::test {
namespace {

using domain::Conditions;
using domain::LaneMask;
using domain::Level;
using domain::Linear;
using domain::LinearSystem;
using domain::Value;

constexpr int64_t kBox = 3;
/// Three variables, then one parameter.
using Point = std::array<int64_t, 4>;

int64_t value_at(const Linear& linear, const Point& point) {
  int64_t sum = linear.constant;
  for (const auto& [variable, factor] : linear.terms) sum += factor * point[std::min(variable, 3U)];
  return sum;
}

bool all_non_negative(const std::vector<Linear>& inequalities, const Point& point) {
  return std::all_of(inequalities.begin(), inequalities.end(),
                     [&](const Linear& each) { return value_at(each, point) >= 0; });
}

LinearSystem random_system(Random& random) {
  LinearSystem system;
  for (const uint32_t variable : {0, 1, 2}) {
    for (const int64_t sign : {-1, 1}) system.non_negative.push_back({kBox, {{variable, sign}}});
  }
  for (int64_t count = random.between(1, 4); count > 0; --count) {
    Linear linear{random.between(-9, 6)};
    for (const uint32_t variable : {0U, 1U, 2U, LinearSystem::kFirstParameter}) {
      if (const int64_t factor = random.between(-4, 4); factor != 0 && !random.one_in(3))
        linear.terms.emplace_back(variable, factor);
    }
    (random.one_in(4) ? system.zero : system.non_negative).push_back(linear);
  }
  return system;
}

bool is_solvable(const LinearSystem& system, int64_t parameter) {
  constexpr int64_t kSide = 2 * kBox + 1;
  for (int64_t i = 0; i < kSide * kSide * kSide; ++i) {
    const Point point{i % kSide - kBox, i / kSide % kSide - kBox, i / kSide / kSide - kBox, parameter};
    if (std::all_of(system.zero.begin(), system.zero.end(),
                    [&](const Linear& each) { return value_at(each, point) == 0; }) &&
        all_non_negative(system.non_negative, point)) {
      return true;
    }
  }
  return false;
}

TEST(LinearSystem, AProjectionKeepsEverySolution) {
  Random random;
  int unsolvable = 0, refuted = 0;
  for (int round = 0; round < 500; ++round) {
    const LinearSystem system = random_system(random);
    uint64_t work = 0;
    const auto projection = domain::project(system, work);
    for (int64_t parameter = -kBox; parameter <= kBox; ++parameter) {
      const bool possible = projection && all_non_negative(*projection, {0, 0, 0, parameter});
      const bool solvable = is_solvable(system, parameter);
      ASSERT_TRUE(possible || !solvable) << "round " << round << ", parameter " << parameter;
      unsolvable += !solvable;
      refuted += !possible;
    }
  }
  EXPECT_GT(refuted, unsolvable / 2);
}

TEST(LinearSystem, CombiningRefusesToOverflow) {
  const Linear large{0, {{0, int64_t{1} << 40}}};
  EXPECT_EQ(Linear::combine(int64_t{1} << 40, large, 1, large), std::nullopt);
  EXPECT_EQ(Linear::combine(1, large, -1, large), Linear());
}

/// Random addresses and conditions over two block-wide unknowns and one that is each warp's or thread's own.
class Scene {
 public:
  /// One warp and a part of another.
  static constexpr unsigned kLanes = 36;
  static constexpr domain::Range kFirst{0, 4}, kSecond{-1, 1}, kOwn{0, 2};

  explicit Scene(Random& random) : random_(random), own_level_(random.one_in(3) ? Level::Warp : Level::Thread) {
    // A wide range that holds the enumerated one must give sound answers too, and takes other paths.
    const domain::Range first = random.one_in(2) ? kFirst : domain::Range{0, INT32_MAX};
    symbols_ = {algebra.fresh_symbol({first, Level::Block, {}, 32}),
                algebra.fresh_symbol({kSecond, Level::Block, {}, 32}),
                algebra.fresh_symbol({kOwn, own_level_, {}, 32})};
  }

  Value number(int depth = 2) {
    Value sum = algebra.constant(lane_pattern());
    for (int64_t terms = random_.between(0, 2); terms > 0; --terms) {
      const int64_t factor = random_.pick(std::array{1, 1, -1, 2, 4, 36, 64});
      sum = algebra.add(sum, algebra.scale(unknown(depth), random_.one_in(8) ? lane_pattern() : domain::Lanes{factor}));
    }
    return sum;
  }

  Conditions conditions(int64_t at_least) {
    Conditions all;
    for (int64_t count = random_.between(at_least, at_least + 2); count > 0; --count) {
      const Value next = condition(1);
      domain::add_condition(all, random_.one_in(5) ? algebra.either(next, condition(0)) : next);
    }
    return all;
  }

  /// What one access does in one thread, for each value of its own unknown: its address, or nothing if it is not made.
  using Outcomes = std::array<std::optional<Wide>, kOwn.high + 1>;

  /// Calls `visit` with the outcomes of the two accesses in every lane, for each value of the block-wide unknowns.
  template <class Visit>
  void enumerate(const std::array<domain::Party, 2>& parties, Visit visit) const {
    for (int64_t first = kFirst.low; first <= kFirst.high; ++first) {
      for (int64_t second = kSecond.low; second <= kSecond.high; ++second)
        visit(outcomes(parties[0], first, second), outcomes(parties[1], first, second));
    }
  }

  /// For each thread of the first access, the threads of the second that it really can collide with.
  std::vector<LaneMask> collisions(const std::array<domain::Party, 2>& parties) const {
    std::vector<LaneMask> found(kLanes);
    enumerate(parties, [&](const std::vector<Outcomes>& own, const std::vector<Outcomes>& other) {
      for (unsigned a = 0; a < kLanes; ++a) {
        for (unsigned b = 0; b < kLanes; ++b) {
          if (collide(own[a], other[b], distance(a, b) >= own_level_, parties[0].bytes, parties[1].bytes))
            found[a].add(b);
        }
      }
    });
    return found;
  }

  domain::Party access() {
    return {conditions(0), number(), random_.pick(std::array{1, 1, 2, 4}), algebra.pool().all()};
  }

  static Level distance(unsigned a, unsigned b) {
    return a == b ? Level::Thread : a / 32 == b / 32 ? Level::Warp : Level::Block;
  }

  domain::Algebra algebra{kLanes};
  domain::Solver solver{algebra};

 private:
  static bool collide(const Outcomes& own, const Outcomes& other, bool share_unknown, int64_t own_bytes,
                      int64_t other_bytes) {
    for (size_t i = 0; i < own.size(); ++i) {
      for (size_t j = 0; j < other.size(); ++j) {
        const std::optional<Wide>&x = own[i], &y = other[j];
        if (x && y && (i == j || !share_unknown) && *x < *y + other_bytes && *y < *x + own_bytes) return true;
      }
    }
    return false;
  }

  std::vector<Outcomes> outcomes(const domain::Party& party, int64_t first, int64_t second) const {
    std::vector<Outcomes> all(kLanes);
    for (int64_t own = kOwn.low; own <= kOwn.high; ++own) {
      Assignment assignment{0, {{symbols_[0], first}, {symbols_[1], second}, {symbols_[2], own}}};
      for (; assignment.lane < kLanes; ++assignment.lane) {
        if (assignment.satisfies(party.conditions)) all[assignment.lane][own] = assignment(party.address);
      }
    }
    return all;
  }

  domain::Lanes lane_pattern() {
    const int64_t offset = random_.between(-2, 5), step = random_.pick(std::array{0, 1, 1, -1, 2, 4});
    const unsigned group = random_.pick(std::array{1, 1, 1, 4, 32}), swizzle = random_.one_in(4) ? 33 : 0;
    return algebra.pool().generate([&](unsigned lane) { return offset + step * ((lane ^ swizzle) / group); });
  }

  Value unknown(int depth) {
    if (depth == 0 || random_.one_in(2)) return random_.pick(symbols_);
    const Value inner = random_.one_in(2) ? number(depth - 1) : algebra.add(symbols_[0], random_.between(0, 3));
    switch (random_.between(0, 5)) {
      case 0: return algebra.quotient(inner, random_.between(2, 4));
      case 1: return algebra.multiply(inner, random_.pick(symbols_));
      case 2: return condition(depth - 1);
      case 3: return algebra.opaque({random_.one_in(2) ? ir::Op::SMin : ir::Op::SMax, 64, 64}, {inner, number(0)});
      default: return algebra.remainder(inner, random_.between(2, 4));
    }
  }

  Value condition(int depth) {
    const Value a = number(depth), b = number(0);
    if (!random_.one_in(4)) return algebra.less(a, b);
    return random_.one_in(2) ? algebra.equal(a, b) : algebra.negate(algebra.equal(a, b));
  }

  Random& random_;
  Level own_level_;
  std::array<Value, 3> symbols_{};
};

TEST(Solver, EveryLaneThatCanMeetTheConditionsIsPossible) {
  Random random;
  int impossible = 0, excluded = 0;
  for (int round = 0; round < 300; ++round) {
    Scene scene(random);
    const domain::Party party{scene.conditions(1), scene.algebra.zero()};
    LaneMask real;
    scene.enumerate({party, {{}, scene.algebra.zero()}}, [&](const std::vector<Scene::Outcomes>& outcomes,
                                                             const auto&) {
      real = real | scene.algebra.pool().all().where([&](unsigned lane) {
        return std::any_of(outcomes[lane].begin(), outcomes[lane].end(), [](auto made) { return made.has_value(); });
      });
    });
    const LaneMask possible = scene.solver.possible_lanes(party.conditions);
    ASSERT_TRUE((real - possible).empty()) << "round " << round << ", lane " << (real - possible).front();
    for (const Value condition : party.conditions) {
      ASSERT_TRUE((real - scene.algebra.possible_lanes(condition)).empty()) << "round " << round;
      ASSERT_TRUE(real.empty() || !scene.solver.proves(party.conditions, real, scene.algebra.negate(condition)));
    }
    for (unsigned lane = 0; lane < Scene::kLanes; ++lane) {
      impossible += !real.has(lane);
      excluded += !possible.has(lane);
    }
  }
  EXPECT_GT(excluded, impossible * 3 / 4);
}

TEST(Solver, EveryPairThatCanCollideIsRelated) {
  Random random;
  int apart = 0, excluded = 0;
  for (int round = 0; round < 150; ++round) {
    Scene scene(random);
    const std::array parties{scene.access(), scene.access()};
    const std::vector<LaneMask> real = scene.collisions(parties);
    const std::array relations{scene.solver.relate(parties, Level::Block), scene.solver.relate(parties, Level::Warp),
                               scene.solver.relate(parties, Level::Thread)};
    for (unsigned a = 0; a < Scene::kLanes; ++a) {
      for (unsigned b = 0; b < Scene::kLanes; ++b) {
        const bool possible = relations[static_cast<size_t>(Scene::distance(a, b))].may_hold(a, b);
        ASSERT_TRUE(possible || !real[a].has(b)) << "round " << round << ", threads " << a << " and " << b;
        apart += !real[a].has(b);
        excluded += !possible;
      }
    }
  }
  EXPECT_GT(excluded, apart / 2);
}

TEST(OverlapFinder, EveryCollisionIsFound) {
  Random random;
  int free_lanes = 0, cleared = 0;
  for (int round = 0; round < 300; ++round) {
    Scene scene(random);
    std::array parties{scene.access(), scene.access()};
    // Real accesses mostly share their unknown terms, which then have to cancel.
    if (random.one_in(2)) parties[1].address = scene.algebra.add(parties[0].address, random.between(-4, 4));
    const auto footprint = [&](const domain::Party& party) {
      return ordering::Footprint{party.address, party.bytes, scene.algebra.all(party.conditions), party.conditions};
    };
    const bool with_self = random.one_in(2);
    ordering::OverlapFinder finder(scene.algebra, scene.solver);
    const ordering::Overlap& found = finder.find(footprint(parties[0]), footprint(parties[1]), with_self);
    const std::vector<LaneMask> real = scene.collisions(parties);
    for (unsigned a = 0; a < Scene::kLanes; ++a) {
      const LaneMask partners = real[a].where([&](unsigned b) { return with_self || a != b; });
      const LaneMask missed = partners.where([&](unsigned b) {
        return !found.far.has(a) && (a / 32 != b / 32 || !found.near.has(a) || (found.partners[a] >> b % 32 & 1) == 0);
      });
      ASSERT_TRUE(missed.empty()) << "round " << round << ", threads " << a << " and " << missed.front();
      free_lanes += partners.empty();
      cleared += !(found.far | found.near).has(a);
    }
  }
  EXPECT_GT(cleared, free_lanes / 2);
}

TEST(OverlapFinder, StagesOfARingMeetOnlyAfterAFullTurn) {
  domain::Algebra algebra(64);
  domain::Solver solver(algebra);
  ordering::OverlapFinder finder(algebra, solver);
  const Value k = algebra.fresh_symbol({{0, INT32_MAX}, Level::Block, {}, 32});
  const auto slot = [&](int64_t ahead, unsigned flip) {
    const Value within = algebra.constant(algebra.pool().generate([&](unsigned lane) { return 4 * (lane ^ flip); }));
    const Value stage = algebra.remainder(algebra.add(k, ahead), 3);
    return ordering::Footprint{algebra.add(algebra.scale(stage, {256}), within), 4, algebra.one()};
  };
  for (const int64_t ahead : {1, 2, 4}) EXPECT_TRUE(finder.find(slot(0, 0), slot(ahead, 63), false).empty());
  EXPECT_EQ(finder.find(slot(0, 0), slot(3, 63), false).far, algebra.pool().all());
  EXPECT_TRUE(finder.find(slot(0, 0), slot(3, 1), false).far.empty());
  EXPECT_EQ(finder.find(slot(0, 0), slot(3, 1), false).near, algebra.pool().all());
}

}  // namespace
}  // namespace syncprove::test
