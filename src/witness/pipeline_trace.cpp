#include "witness/pipeline_trace.h"

namespace syncprove::witness {
namespace {

constexpr uint64_t kMaxSteps = 2'000'000;

/// Records by group; tiles are formed afterwards.
class GroupRecorder : public Observer {
 public:
  explicit GroupRecorder(unsigned threads) : committed_(threads) {}

  void touch(const Touch& touch) override {
    if (touch.place.space != ir::Space::Shared) return;
    const uint64_t word = touch.place.address / 4;
    if (touch.is_async) {
      const int64_t group = committed_[touch.thread];
      steps.back().filled.insert(group);
      first_word.try_emplace(group, word);
      for (uint64_t i = 0; i < touch.bytes / 4; ++i) last_group_[word + i] = group;
    } else if (touch.writes) {
      last_group_.erase(word);
    } else if (const auto group = last_group_.find(word); group != last_group_.end()) {
      steps.back().read.insert(group->second);
    }
  }

  void commit(unsigned thread) override { ++committed_[thread]; }

  void wait(unsigned thread, ir::ValueId instruction, const ir::SyncPoint& wait) override {
    if (!leader_) leader_ = thread;
    if (thread != leader_) return;
    commits_at_wait.push_back(committed_[thread]);
    PipelineTrace::Step step{instruction, std::max(steps.back().newest_landed, committed_[thread] - wait.count - 1)};
    for (auto group = first_word.upper_bound(step.newest_landed); group != first_word.end(); ++group)
      step.in_flight.insert(group->first);
    steps.push_back(std::move(step));
  }

  std::vector<PipelineTrace::Step> steps{1};
  std::map<int64_t, uint64_t> first_word;
  std::vector<int64_t> commits_at_wait;

 private:
  std::vector<int64_t> committed_;
  std::optional<unsigned> leader_;
  std::unordered_map<uint64_t, int64_t> last_group_;
};

}  // namespace

PipelineTrace trace_pipeline(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Inputs& inputs) {
  GroupRecorder recorder(inputs.block.threads());
  if (!run_block(kernel, flow, inputs, recorder, kMaxSteps).is_valid()) return {};
  PipelineTrace trace{std::move(recorder.steps)};
  const std::vector<int64_t>& commits = recorder.commits_at_wait;
  if (commits.size() > 2) trace.groups_per_tile = std::max<int64_t>(commits[2] - commits[1], 1);
  // Groups before the first whole tile, such as a one-off load, count as part of tile 0.
  const int64_t extra = commits.size() > 2 ? commits[1] % trace.groups_per_tile : 0;
  const auto tile_of = [&](int64_t group) { return std::max<int64_t>(group - extra, 0) / trace.groups_per_tile; };
  std::map<uint64_t, size_t> stage_at;
  for (const auto& [group, word] : recorder.first_word) {
    if (group < extra || trace.stage_of_tile.contains(tile_of(group))) continue;
    trace.stage_of_tile[tile_of(group)] = stage_at.try_emplace(word, stage_at.size()).first->second;
  }
  trace.stages = stage_at.size();
  for (PipelineTrace::Step& step : trace.steps) {
    for (std::set<int64_t>* groups : {&step.filled, &step.in_flight, &step.read}) {
      std::set<int64_t> tiles;
      for (const int64_t group : *groups) {
        if (group >= extra) tiles.insert(tile_of(group));
      }
      *groups = std::move(tiles);
    }
    step.newest_landed = tile_of(step.newest_landed + 1) - 1;
  }
  return trace;
}

}  // namespace syncprove::witness
