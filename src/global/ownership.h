// What two threads must have in common if they touch the same bytes. It all comes from one rule: if 0 <= column <
// pitch, then `row * pitch + column` tells both the row and the column. The rule is applied to a whole set of accesses
// at once, until the block's index and the thread's are among the things that an address tells.
#pragma once

#include <functional>

#include "domain/substitution.h"
#include "global/translator.h"

namespace syncprove::global {

/// The two threads of any collision. Each implies those before it.
enum class Kinship : uint8_t { Unknown, SameBlock, SameThread, NoCollision };

/// The conditions on the launch that have been taken so far, each as a number that is not negative.
class Layout {
 public:
  Layout(Polynomials& polynomials, Translator& translator) : polynomials_(polynomials), translator_(translator) {}

  /// Takes `pitch >= extent`, unless that cannot be stated, or would keep the access from running as it is meant to.
  bool require(Value pitch, Value extent, const Place& place);
  /// The same for the start of one part of a buffer and the end of another, which may be made of the same sizes.
  bool require_start(Value start, Value end, const Place& place);
  bool require_equal(Value parameter, Value size);
  /// As `--assume` takes them, without those that follow from the rest.
  std::vector<std::string> texts();
  Conditions with_conditions(Conditions facts) const;

  struct Entry {
    Value condition;
    std::string text;
  };
  std::vector<Entry> entries;

 private:
  bool take(Value pitch, Value extent, const Place& place);

  Polynomials& polynomials_;
  Translator& translator_;
};

class Decoder {
 public:
  /// Both threads of a collision make one of the places, perhaps the same; of two places, they make one each. With
  /// `in_one_block` they are known to be of one block.
  Decoder(Polynomials& polynomials, const Translator& translator, Layout& layout, const Places& places,
          std::vector<const Place*> chosen, bool in_one_block);

  /// With `may_require` it adds to the layout what it needs for the goal, or else leaves it as it was.
  Kinship run(Kinship goal, bool may_require);
  /// Adds to the layout until the test holds, or else leaves it as it was.
  bool run_until(const std::function<bool()>& is_done, Kinship goal = Kinship::SameBlock);
  /// Before `run`: the two threads are known to have the same value of it.
  void share(Value value);
  /// After `run`: whether this value of the first thread equals that of the second.
  bool agree(Value first, Value second);
  /// After `run`: whether the value that the first or the last place has is at most that of the other.
  bool is_at_most(size_t side, Value own, Value other);
  /// Whether the first or the last place meets these facts.
  bool meets(size_t side, const Conditions& facts);

 private:
  /// One value for each place. Where two places collide, theirs differ by no more than their slack.
  struct Component {
    std::vector<Value> values;
    std::vector<int64_t> slack;
    bool is_split = false;
  };

  Kinship settle(Kinship goal);
  Kinship kinship() const;
  bool is_known(const Atom* atom) const;
  bool is_known(Value value) const;
  Value known_part(Value value);
  void add(Component component);
  bool learn_from(const Component& component);
  bool learn_fixed(Value index, Value last);
  void learn_equations();
  void learn_from_ticket();
  void undo_rotation(std::span<const Polynomials::Split> splits);
  bool rejoin_divisions();
  Value distance_of_copies(const Component& component);
  std::vector<Value> pitches_of(const Component& component);
  bool split(size_t index, bool may_require);
  bool split_at(size_t index, Value pitch, bool may_require);
  bool fits(size_t place, Value column, int64_t slack, Value pitch, bool may_require);
  /// What a collision of the first place with the last implies, with `twin` renaming the second thread's unknowns.
  Conditions collision(domain::Substitution& twin, Value also_renamed);
  void compare_pair(Kinship goal);

  Polynomials& polynomials_;
  domain::Algebra& algebra_;
  const Translator& translator_;
  Layout& layout_;
  const Places& places_;
  std::vector<const Place*> chosen_;
  std::vector<Component> components_;
  std::set<const Atom*> known_;
  bool is_impossible_ = false;
};

}  // namespace syncprove::global
