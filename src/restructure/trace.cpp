#include "restructure/trace.h"

#include <algorithm>

namespace syncprove::restructure {
namespace {

constexpr uint32_t kMaxTrips = 256;
/// Bounds the lines that counting one loop's trips may run.
constexpr uint64_t kMaxCountedLines = 8192;

class Tracer {
 public:
  Tracer(const Listing& listing, const Flow& flow, Machine& machine)
      : listing_(listing), flow_(flow), machine_(machine), all_(LaneMask::first(machine.threads())) {
    trace_.branches.resize(flow.size());
    trace_.reached.resize(flow.size());
    trace_.epochs.push_back({.start = 0, .members = all_});
  }

  Trace run() && {
    pending_[0] = {machine_.entry()};
    run_blocks(0, flow_.size());
    end_chain();
    for (uint32_t id = 0; id < trace_.epochs.size(); ++id)
      trace_.epochs[id].reach = std::max(trace_.epochs[id].reach, id);
    return std::move(trace_);
  }

  std::optional<Trips> count(BlockId header, const Path& entry, bool must_be_exact) && {
    is_recording_ = false;
    counted_ = {header, flow_[header].loop_end};
    pending_[header] = {entry};
    for (; pending_.contains(header); ++trips_.most) {
      if (trips_.most == kMaxTrips || lines_run_ > kMaxCountedLines) return std::nullopt;
      run_body(header);
      if (must_be_exact && !trips_.is_exact) return std::nullopt;
    }
    return trips_;
  }

 private:
  /// Threads on their way to a block, with the first and last epoch in which some set out.
  struct Pending {
    Path path;
    uint32_t oldest = 0;
    uint32_t newest = 0;
  };

  uint32_t epoch() const { return trace_.epochs.size() - 1; }

  void run_blocks(BlockId from, BlockId to) {
    for (BlockId block = from; block < to;) {
      const BlockId loop_end = flow_[block].loop_end;
      if (pending_.contains(block)) loop_end == kNone ? run_block(block) : run_loop(block);
      block = loop_end == kNone ? block + 1 : loop_end;
    }
  }

  void run_body(BlockId header) {
    run_block(header);
    run_blocks(header + 1, flow_[header].loop_end);
  }

  void run_loop(BlockId header) {
    const auto has = [&](auto test) { return any_line_in_loop(flow_, header, test); };
    const bool synchronizes = has([&](LineId line) { return listing_[line].is_block_barrier(); });
    Pending& entry = pending_.at(header);
    if (is_recording_) trace_.entries[header] = entry.path;
    has([&](LineId line) {
      machine_.forget_written(line, entry.path);
      return false;
    });
    // A loop that leaves shared memory alone can lie within an epoch, unless that would have to start inside it.
    const bool ends_chain = is_recording_ && (synchronizes || entry.oldest < epoch() ||
                                              has([&](LineId line) { return machine_.may_touch_shared(line); }));
    const BlockId outer = loop_;
    if (ends_chain) {
      loop_ = header;
      start_chain();
      entry.oldest = epoch();
    }
    const uint32_t first = epoch();
    run_body(header);
    pending_.erase(header);
    if (!ends_chain) return;
    for (uint32_t id = first; id <= epoch(); ++id) trace_.epochs[id].reach = epoch();
    loop_ = outer;
    start_chain();
  }

  void run_block(BlockId id) {
    const Block& block = flow_[id];
    Pending arrival = std::move(pending_.extract(id).mapped());
    Path& path = arrival.path;
    trace_.reached[id] = true;
    if (is_recording_ && !block.only_exits) {
      if (arrival.oldest < epoch()) start_chain();
      if (trace_.epochs.back().start == kNone) trace_.epochs.back().start = start_of(listing_, block);
    }
    LaneMask taken, falls = path.lanes;
    for (LineId line = block.first; line < block.end; ++line, ++lines_run_) {
      Effects effects = machine_.run(line, path);
      if (line + 1 == block.end && block.taken != kNone) taken = effects.runs, falls = effects.skips;
      if (!is_recording_) continue;
      note_constants(line, path);
      record(line, path.lanes, std::move(effects));
    }
    trace_.branches[id] = {taken, falls};
    if (!(taken & falls).empty() && counted_.contains(block.taken) != counted_.contains(block.next))
      trips_.is_exact = false;
    for (const auto& [target, lanes] : {std::pair(block.taken, taken), std::pair(block.next, falls)}) {
      if (target != kNone && flow_[target].only_exits && !block.only_exits) leave(lanes);
    }
    send(block.taken, {taken, path.registers}, block.end - 1);
    send(block.next, {falls, std::move(path.registers)}, block.end - 1);
  }

  void note_constants(LineId id, const Path& path) {
    const Line& line = listing_[id];
    const ptx::Statement& statement = line.front();
    std::span<const ptx::Operand> watched =
        line.is("ld.param") ? results_of(statement) : std::span<const ptx::Operand>();
    if (line.is("cvt")) {
      const std::vector<ptx::Type> types = ptx::Opcode(statement.text).types;
      if (types.size() == 2 && !types[0].is_integer() && types[1].is_integer())
        watched = items_of(statement.operands[1]);
    }
    for (const ptx::Operand& item : watched) {
      const uint32_t index = machine_.register_of(item.name);
      if (index == kNone) continue;
      const Datum first = in_thread(path.registers[index], path.lanes.front());
      const auto differs = [&](unsigned thread) { return in_thread(path.registers[index], thread) != first; };
      if (first.is_number() && path.lanes.where(differs).empty()) trace_.constants[{id, item.name}] = first.number;
    }
  }

  /// The threads that go on to a barrier are all that are left, so until the epoch ends without one they count as here.
  void leave(const LaneMask& lanes) {
    gone_ = gone_ | lanes;
    departures_.emplace_back(trace_.steps.size(), lanes);
  }

  LaneMask departed(size_t steps) const {
    LaneMask lanes;
    for (const auto& [time, some] : departures_) lanes = time <= steps ? lanes | some : lanes;
    return lanes;
  }

  void send(BlockId target, Path path, LineId from) {
    if (target == kNone || path.lanes.empty()) return;
    if (flow_[target].only_traps) {
      if (!is_recording_) return;
      // A trap ends the whole launch, so the threads that go on are all the threads.
      trace_.steps.push_back({from, epoch(), path.lanes});
      return mark_reached(target);
    }
    const auto [entry, is_new] = pending_.try_emplace(target, Pending{{}, epoch()});
    is_new ? void(entry->second.path = std::move(path)) : machine_.join(entry->second.path, path);
    entry->second.newest = epoch();
  }

  void mark_reached(BlockId id) {
    for (std::vector<BlockId> work{id}; !work.empty();) {
      const BlockId block = work.back();
      work.pop_back();
      if (block == kNone || trace_.reached[block]) continue;
      trace_.reached[block] = true;
      trace_.branches[block] = {all_, all_};
      for (LineId line = flow_[block].first; line < flow_[block].end; ++line)
        trace_.is_in_step &= !machine_.may_touch_shared(line) && !listing_[line].is_block_barrier();
      work.insert(work.end(), {flow_[block].taken, flow_[block].next});
    }
  }

  /// The threads that may have left the running path in this epoch.
  LaneMask elsewhere() const {
    LaneMask lanes;
    for (const auto& [block, other] : pending_) {
      if (other.newest == epoch() && !flow_[block].only_exits) lanes = lanes | other.path.lanes;
    }
    return lanes;
  }

  void record(LineId id, const LaneMask& lanes, Effects effects) {
    const Line& line = listing_[id];
    trace_.is_in_step &= !effects.is_foreign && !line.is("setmaxnreg");
    if (line.is_block_barrier()) return pass_barrier(id, lanes);
    if (effects.sources != nullptr && effects.skips.empty()) trace_.sources[id] = effects.sources;
    if (line.is("bar.warp")) {
      // Lanes that meet at different instructions would be out of step.
      const ptx::Operand& mask = line.front().operands[0];
      trace_.is_in_step &= mask.kind == ptx::Operand::Kind::Integer && static_cast<int32_t>(mask.value) == -1 &&
                           (effects.runs & (elsewhere() | departed(SIZE_MAX) | effects.skips)).empty() &&
                           (effects.runs.whole_warps() & all_) == effects.runs;
    }
    const bool traps = std::any_of(line.statements.begin(), line.statements.end(),
                                   [](const ptx::Statement& statement) { return statement.text == "trap"; });
    const LaneMask affected = traps ? effects.runs : effects.touches_memory;
    if (!affected.empty())
      trace_.steps.push_back({id, epoch(), affected, lanes - elsewhere(), std::move(effects.touches)});
  }

  void pass_barrier(LineId id, const LaneMask& lanes) {
    const ptx::Statement& barrier = listing_[id].front();
    const ptx::Opcode opcode(barrier.text);
    const bool is_whole = (lanes | gone_) == all_ && barrier.guard.empty() && barrier.operands.size() == 1 &&
                          barrier.operands[0].kind == ptx::Operand::Kind::Integer &&
                          opcode.has_only({"cta", "sync", "aligned"}) &&
                          (opcode.name == "bar" || opcode.has("aligned"));
    trace_.is_in_step &= is_whole;
    if (is_whole && elsewhere().empty()) {
      trace_.epochs.back().closer = id;
    } else {
      end_chain();
    }
    departures_.clear();
    trace_.epochs.push_back({.start = id + 1, .opener = id, .loop = loop_, .members = lanes});
  }

  /// Unless a barrier or the entry gathers the block at one end of an epoch, nobody is known to run it.
  void end_chain() {
    const bool is_gathered = epoch() == 0 || trace_.epochs.back().opener != kNone;
    for (size_t time = trace_.steps.size(); time-- > 0 && trace_.steps[time].epoch == epoch();)
      trace_.steps[time].here = is_gathered ? trace_.steps[time].here - departed(time) : LaneMask();
  }

  void start_chain() {
    end_chain();
    trace_.epochs.push_back({.loop = loop_});
  }

  const Listing& listing_;
  const Flow& flow_;
  Machine& machine_;
  const LaneMask all_;
  Trace trace_;
  std::map<BlockId, Pending> pending_;
  BlockId loop_ = kNone;
  LaneMask gone_;  ///< The threads that may have exited
  /// Those of them since the last barrier, each with the number of steps until then.
  std::vector<std::pair<size_t, LaneMask>> departures_;
  bool is_recording_ = true;
  ir::Loop counted_;
  Trips trips_;
  uint64_t lines_run_ = 0;
};

}  // namespace

std::unique_ptr<Traced> Traced::of(const Listing& listing, const values::Launch& launch) {
  std::optional<Flow> flow = find_flow(listing);
  if (!flow) return nullptr;
  std::unique_ptr<Traced> traced(new Traced{listing, launch, std::move(*flow), Machine(listing, launch)});
  traced->trace = Tracer(traced->listing, traced->flow, traced->machine).run();
  return traced;
}

std::optional<Trips> count_trips(const Traced& kernel, BlockId header, bool must_be_exact) {
  return Tracer(kernel.listing, kernel.flow, kernel.machine)
      .count(header, kernel.trace.entries.at(header), must_be_exact);
}

}  // namespace syncprove::restructure
