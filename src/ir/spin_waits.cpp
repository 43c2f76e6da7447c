// A test of an mbarrier may fail at any time, so programs repeat it. Where failing leads to nothing but the same test,
// and nothing afterwards shows how often it failed, the loop is a wait and the test can be taken to succeed.
#include <algorithm>
#include <map>
#include <set>

#include "ir/async.h"
#include "ir/closure.h"
#include "ir/control_flow.h"
#include "ir/passes.h"

namespace syncprove::ir {
namespace {

constexpr int kMaxSteps = 4000;

/// Whether skipping or repeating it can be told by another thread.
bool is_visible(const Instruction& instruction) {
  return (has_effect(instruction.op) && instruction.op != Op::Observe && instruction.op != Op::TestPhase) ||
         is_exchange(instruction.op);
}

struct Place {
  BlockId block = 0;
  size_t offset = 0;
};

class Spin {
 public:
  Spin(const Kernel& kernel, const ControlFlow& flow, const std::vector<bool>& traps, ValueId test, Place place)
      : kernel_(kernel), flow_(flow), traps_(traps), test_(test), home_(place.block), retries_{{test, place}} {}

  /// Whether the thread cannot get on without the test or its like succeeding, and then goes on in one way only.
  bool is_wait() {
    for (size_t i = 0; i < retries_.size(); ++i) {
      const auto [test, place] = retries_[i];
      if (!fail_from({place.block, place.offset + 1}, {{test, 0}}, i == 0)) return false;
    }
    const auto tests_the_same = [&](const auto& retry) {
      const Instruction &first = kernel_[test_], &other = kernel_[retry.first];
      return first.detail == other.detail && first.immediate == other.immediate && first.index == other.index &&
             is_same(first.operands[0], other.operands[0]) && is_same(first.operands[1], other.operands[1]);
    };
    return std::all_of(retries_.begin(), retries_.end(), tests_the_same) &&
           ((retries_.size() == 1 && !acts_before_retry_ && !escapes(failing_, {}, false)) || outcomes_agree());
  }

  /// The test only looks ahead: other work comes before the loop that it may skip.
  bool acts_before_retry() const { return acts_before_retry_; }

 private:
  using Known = std::map<ValueId, int64_t>;

  std::optional<int64_t> value_of(const Known& known, ValueId id) const {
    const auto found = known.find(id);
    return found != known.end() ? found->second : kernel_.constant(id);
  }

  void compute(Known& known, ValueId id) const {
    const Instruction& instruction = kernel_[id];
    std::vector<int64_t> operands;
    for (const ValueId operand : instruction.operands) {
      if (const auto value = value_of(known, operand)) operands.push_back(*value);
    }
    const bool is_known = is_arithmetic(instruction.op) && operands.size() == instruction.operands.size();
    const auto result = is_known ? evaluate(instruction, operands) : std::nullopt;
    result ? void(known[id] = *result) : void(known.erase(id));
  }

  /// Whether it is a vote by which this thread's failure sends all the voters round again, as in `__all_sync(test)`.
  /// Nothing but the vote may see the test, and nothing may see who voted, so that any mask but 0 stands for all.
  bool is_veto(const Known& known, ValueId id) const {
    const Instruction& vote = kernel_[id];
    if (vote.op != Op::Ballot || value_of(known, vote.operands[0]) != 1 || !kernel_.constant(vote.operands[1]))
      return false;
    const Graph users = users_of(kernel_);
    const auto tests_zero = [&](ValueId user) {
      return kernel_[user].op == Op::Eq && kernel_.constant(kernel_[user].operands[1]) == 0;
    };
    bool is_hidden = std::all_of(users[id].begin(), users[id].end(), tests_zero);
    const std::vector<bool> derived = closure(kernel_, {test_}, [&](ValueId value, auto& work) {
      is_hidden &= value == test_ || is_arithmetic(kernel_[value].op);
      std::remove_copy(users[value].begin(), users[value].end(), std::back_inserter(work), id);
    });
    return is_hidden && derived[vote.operands[0]] &&
           std::none_of(kernel_.blocks.begin(), kernel_.blocks.end(),
                        [&](const Block& block) { return block.condition != kNone && derived[block.condition]; });
  }

  /// Whether work between a first look and the loop leaves the thread knowing no more than it did.
  static bool may_come_between(const Instruction& instruction) {
    return !is_rendezvous(instruction) && instruction.op != Op::WarpBarrier && instruction.op != Op::Unsupported;
  }

  bool fail_from(Place place, Known known, bool is_first_look) {
    const Block& block = kernel_.blocks[place.block];
    if (traps_[place.block]) return true;
    failing_.insert(place.block);
    for (; place.offset < block.body.size(); ++place.offset) {
      const ValueId id = block.body[place.offset];
      if (++steps_ > kMaxSteps) return false;
      if (kernel_[id].op == Op::TestPhase) {
        if (std::none_of(retries_.begin(), retries_.end(), [&](const auto& retry) { return retry.first == id; }))
          retries_.emplace_back(id, place);
        return true;
      }
      if (is_veto(known, id)) {
        known[id] = -1;
        continue;
      }
      if (is_visible(kernel_[id]) && !(is_first_look && may_come_between(kernel_[id]))) return false;
      acts_before_retry_ |= is_visible(kernel_[id]);
      if (!is_first_look) repeated_.insert(id);
      compute(known, id);
    }
    if (block.successors.empty() || ++steps_ > kMaxSteps) return false;
    const auto condition = block.exit == Block::Exit::Branch ? value_of(known, block.condition) : 1;
    for (size_t side = 0; side < block.successors.size(); ++side) {
      if (condition && (*condition != 0) != (side == 0)) continue;
      if (!fail_from({block.successors[side]}, enter(known, place.block, block.successors[side]), false)) return false;
    }
    return true;
  }

  Known enter(const Known& before, BlockId from, BlockId to) {
    const Block& block = kernel_.blocks[to];
    const auto edge =
        std::find(block.predecessors.begin(), block.predecessors.end(), from) - block.predecessors.begin();
    Known known = before;
    for (const ValueId phi : block.phis) {
      const ValueId arriving = kernel_[phi].operands[edge];
      if (arriving != phi) repeated_.insert(phi);
      const auto value = value_of(before, arriving);
      value ? void(known[phi] = *value) : void(known.erase(phi));
    }
    return known;
  }

  /// Whether two values are equal however often the test has failed.
  bool is_same(ValueId a, ValueId b) {
    if (a == b && !repeated_.contains(a)) return true;
    const Instruction &first = kernel_[a], &second = kernel_[b];
    const bool is_function = is_arithmetic(first.op) || first.op == Op::Constant || first.op == Op::AddressOf ||
                             first.op == Op::Builtin || first.op == Op::Parameter;
    return ++steps_ < kMaxSteps && is_function && static_cast<const Operation&>(first) == second &&
           first.index == second.index && first.immediate == second.immediate &&
           std::equal(first.operands.begin(), first.operands.end(), second.operands.begin(), second.operands.end(),
                      [&](ValueId x, ValueId y) { return is_same(x, y); });
  }

  /// Whether anything that depends on the failures, or on `varying`, is used outside these blocks or by an effect.
  bool escapes(const std::set<BlockId>& zone, std::set<ValueId> varying, bool may_branch) const {
    for (const ValueId id : repeated_) {
      if (kernel_[id].op == Op::Phi || kernel_[id].op == Op::Observe) varying.insert(id);
    }
    const auto varies = [&](ValueId id) { return varying.contains(id); };
    for (size_t before = 0; before != varying.size();) {
      before = varying.size();
      for (BlockId id = 0; id < kernel_.blocks.size(); ++id) {
        const Block& block = kernel_.blocks[id];
        if (traps_[id]) continue;
        if (varies(block.condition) && !(may_branch && zone.contains(id))) return true;
        for (const auto* list : {&block.phis, &block.body}) {
          for (const ValueId user : *list) {
            if (std::none_of(kernel_[user].operands.begin(), kernel_[user].operands.end(), varies)) continue;
            if (!zone.contains(id) || is_visible(kernel_[user])) return true;
            varying.insert(user);
          }
        }
      }
    }
    return false;
  }

  /// Whether all the tests lead to one place with the same values, whichever of them succeeds.
  bool outcomes_agree() const {
    BlockId join = flow_.post_dominator[home_];
    while (failing_.contains(join)) join = flow_.post_dominator[join];
    if (join == kNone) return false;
    std::set<BlockId> zone{home_};
    std::set<ValueId> varying;
    for (const auto& retry : retries_) varying.insert(retry.first);
    const auto is_stranger = [&](ValueId id) { return kernel_[id].op == Op::TestPhase && !varying.contains(id); };
    for (std::vector<BlockId> work = kernel_.blocks[home_].successors; !work.empty();) {
      const BlockId id = work.back();
      work.pop_back();
      if (id == home_ && acts_before_retry_) return false;
      if (id == join || traps_[id] || !zone.insert(id).second) continue;
      const Block& block = kernel_.blocks[id];
      if (std::any_of(block.body.begin(), block.body.end(),
                      [&](ValueId step) { return is_visible(kernel_[step]) || is_stranger(step); }))
        return false;
      varying.insert(block.phis.begin(), block.phis.end());
      work.insert(work.end(), block.successors.begin(), block.successors.end());
    }
    return (join == kernel_.blocks.size() || arrives_alike(zone, kernel_.blocks[join])) &&
           !escapes(zone, std::move(varying), true);
  }

  bool arrives_alike(const std::set<BlockId>& zone, const Block& join) const {
    return std::all_of(join.phis.begin(), join.phis.end(), [&](ValueId phi) {
      std::set<ValueId> arriving;
      for (size_t i = 0; i < join.predecessors.size(); ++i) {
        if (zone.contains(join.predecessors[i])) arriving.insert(kernel_[phi].operands[i]);
      }
      return arriving.size() <= 1;
    });
  }

  const Kernel& kernel_;
  const ControlFlow& flow_;
  const std::vector<bool>& traps_;
  ValueId test_;
  BlockId home_;
  std::vector<std::pair<ValueId, Place>> retries_;
  std::set<BlockId> failing_;
  std::set<ValueId> repeated_;  ///< What is computed anew after a failure
  bool acts_before_retry_ = false;
  int steps_ = 0;
};

enum class Use : uint8_t { Wait, FirstLook, Other };

}  // namespace

void recognise_waits(Kernel& kernel) {
  const auto is_test = [](const Instruction& instruction) { return instruction.op == Op::TestPhase; };
  if (std::none_of(kernel.instructions.begin(), kernel.instructions.end(), is_test)) return;
  const ControlFlow flow(kernel);
  const std::vector<bool> traps = always_traps(kernel);
  std::vector<std::pair<Place, Use>> tests;
  for (BlockId block = 0; block < kernel.blocks.size(); ++block) {
    const std::vector<ValueId>& body = kernel.blocks[block].body;
    for (size_t offset = 0; offset < body.size(); ++offset) {
      if (!is_test(kernel[body[offset]])) continue;
      Spin spin(kernel, flow, traps, body[offset], {block, offset});
      const Use use = !spin.is_wait() ? Use::Other : spin.acts_before_retry() ? Use::FirstLook : Use::Wait;
      tests.emplace_back(Place{block, offset}, use);
    }
  }
  // Later places first, so that the earlier ones stay where they are.
  for (; !tests.empty(); tests.pop_back()) {
    const auto [place, use] = tests.back();
    std::vector<ValueId>& body = kernel.blocks[place.block].body;
    if (use == Use::Other) continue;
    Instruction& test = kernel.instructions[body[place.offset]];
    Instruction effect = test;
    effect.op = Op::AwaitPhase;
    effect.width = 0;
    test = {{Op::Constant, 1}, effect.site, 0, use == Use::Wait ? 1 : 0};
    if (use == Use::FirstLook) continue;
    body.insert(body.begin() + static_cast<ptrdiff_t>(place.offset), kernel.instructions.size());
    kernel.instructions.push_back(std::move(effect));
  }
  simplify(kernel);
  std::vector<ValueId> others;
  for (ValueId id = 0; id < kernel.instructions.size(); ++id) {
    if (is_test(kernel[id])) others.push_back(id);
  }
  if (others.empty()) return;
  const std::vector<BlockId> block_of = blocks_of_values(kernel);
  for (const ValueId id : recognise_peeks(kernel, others)) {
    const SiteId site = kernel[id].site;
    std::vector<ValueId>& body = kernel.blocks[block_of[id]].body;
    body.insert(std::ranges::find(body, id), kernel.instructions.size());
    kernel.instructions[id] = {{Op::Unknown, 1}, site};
    kernel.instructions.push_back({{Op::Unsupported}, site, static_cast<uint32_t>(kernel.unsupported_reasons.size())});
    kernel.unsupported_reasons.emplace_back(
        "a test of an mbarrier that does more than wait, or spare a later wait, is not modelled");
  }
  simplify(kernel);
}

}  // namespace syncprove::ir
