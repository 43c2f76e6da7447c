#include "report/footprint.h"

#include "witness/machine.h"

namespace syncprove::report {
namespace {

using witness::Touch;

constexpr uint64_t kMaxSteps = 4'000'000;
constexpr size_t kMaxTouches = 200'000;

class Recorder : public witness::Observer {
 public:
  Recorder(const ir::Kernel& kernel, const diagnose::Finding& finding) : kernel_(kernel), finding_(finding) {}

  void touch(const Touch& touch) override {
    for (size_t side = 0; side < 2; ++side) {
      if (kernel_.sites[kernel_[touch.instruction].site].input_line == finding_.locations[side].input_line &&
          (!has_two_blocks() || touch.block == finding_.witness->blocks[side]) && touches_[side].size() < kMaxTouches)
        touches_[side].push_back(touch);
    }
  }

  bool has_two_blocks() const { return finding_.witness->blocks[0] != finding_.witness->blocks[1]; }

  /// The first two executions in which the witness's threads meet.
  std::optional<Footprint> footprint() const {
    const std::array<unsigned, 2>& threads = finding_.witness->threads;
    std::vector<const Touch*> seconds;
    for (const Touch& touch : touches_[1]) {
      if (touch.thread == threads[1]) seconds.push_back(&touch);
    }
    for (const Touch& first : touches_[0]) {
      for (size_t i = 0; first.thread == threads[0] && i < seconds.size(); ++i) {
        const Touch& second = *seconds[i];
        if (first.place.space == second.place.space && first.place.address < second.place.address + second.bytes &&
            second.place.address < first.place.address + first.bytes)
          return footprint_of({&first, &second});
      }
    }
    return std::nullopt;
  }

 private:
  Footprint footprint_of(std::array<const Touch*, 2> pair) const {
    const auto belongs = [&](const Touch& touch, size_t side) {
      return touch.step == pair[side]->step && touch.place.space == pair[side]->place.space &&
             touch.place.variable == pair[side]->place.variable;
    };
    auto base = pair[0]->place.address - (pair[0]->place.space == ir::Space::Shared ? pair[0]->offset : 0);
    for (size_t side = 0; side < 2; ++side) {
      for (const Touch& touch : touches_[side])
        base = belongs(touch, side) ? std::min(base, touch.place.address) : base;
    }
    const diagnose::Witness& seen = *finding_.witness;
    Footprint result{.threads = seen.inputs.block.threads()};
    if (has_two_blocks()) result.blocks = {seen.block_text(0), seen.block_text(1)};
    for (size_t side = 0; side < 2; ++side) {
      const auto span = [&](const Touch& touch) {
        const auto begin = static_cast<int64_t>(touch.place.address - base);
        return Footprint::Span{touch.thread + (has_two_blocks() && side == 1 ? result.threads : 0), begin,
                               begin + touch.bytes};
      };
      result.collision[side] = span(*pair[side]);
      for (const Touch& touch : touches_[side]) {
        if (!belongs(touch, side)) continue;
        result.of_access[side].push_back(span(touch));
        result.threads = std::max(result.threads, touch.thread + 1);
      }
    }
    return result;
  }

  const ir::Kernel& kernel_;
  const diagnose::Finding& finding_;
  std::array<std::vector<Touch>, 2> touches_;
};

}  // namespace

std::map<size_t, Footprint> trace_footprints(const check::Subject& subject,
                                             const std::vector<diagnose::Finding>& findings) {
  std::map<size_t, Footprint> footprints;
  for (size_t i = 0; i < findings.size(); ++i) {
    if (!findings[i].witness || findings[i].locations.size() < 2) continue;
    Recorder recorder(subject.kernel, findings[i]);
    const witness::Inputs& inputs = findings[i].witness->inputs;
    if (recorder.has_two_blocks()) {
      witness::run_blocks(subject.kernel, subject.flow, inputs,
                          std::vector<witness::Observer*>(inputs.blocks.threads(), &recorder), kMaxSteps);
    } else {
      witness::run_block(subject.kernel, subject.flow, inputs, recorder, kMaxSteps);
    }
    if (std::optional<Footprint> footprint = recorder.footprint()) footprints.emplace(i, std::move(*footprint));
  }
  return footprints;
}

}  // namespace syncprove::report
