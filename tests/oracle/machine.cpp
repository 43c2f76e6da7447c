#include "oracle/machine.h"

#include <algorithm>

#include "oracle/arithmetic.h"

namespace syncprove::oracle {
namespace {

constexpr size_t kMaxCallDepth = 256;
/// Clearing this bit of a shared address names the same place in the even block of the pair. The ISA does not say so,
/// but CUTLASS relies on it.
constexpr uint32_t kPeerBit = 1 << 24;

uint64_t window_of(Space space) {
  if (space == Space::Shared || space == Space::Cluster) return kSharedWindow;
  return space == Space::Local ? kLocalWindow : 0;
}

bool lies_in(Space space, uint64_t address) {
  if (space != Space::Global) return in_window(window_of(space), address);
  return !in_window(kSharedWindow, address) && !in_window(kLocalWindow, address);
}

Dim3 position_in(const Dim3& extent, uint32_t index) {
  return {index % extent[0], index / extent[0] % extent[1], index / extent[0] / extent[1]};
}

/// Where several blocks run, each starts a new warp. The threads that this adds have exited from the start.
uint32_t padded_block_size(const Launch& launch) {
  const uint32_t threads = volume(launch.block);
  return launch.runs_grid ? (threads + 31) / 32 * 32 : threads;
}

std::optional<Scopes> scopes_of(const Launch& launch) {
  if (!launch.runs_grid) return std::nullopt;
  return Scopes{padded_block_size(launch), padded_block_size(launch) * volume(launch.cluster)};
}

/// Compilers may clear the bits of the alignment along with it.
bool clears_peer_bit(const Instruction& instruction) {
  if (instruction.op != Op::And || instruction.type.bits != 32) return false;
  const Operand& mask = instruction.sources[1];
  return mask.kind == Operand::Kind::Constant && static_cast<uint32_t>(mask.offset | 0x3ff) == ~kPeerBit;
}

}  // namespace

Machine::Machine(const Program& program, const Launch& launch)
    : program_(program),
      launch_(launch),
      random_(launch.seed),
      memory_(launch),
      threads_per_block_(padded_block_size(launch)),
      threads_(threads_per_block_ * volume(launch.runs_grid ? launch.grid : launch.cluster)),
      ordering_(threads_.size(), program.is_for_hopper, launch.allowances, scopes_of(launch), outcome_),
      warps_((threads_.size() + kWarpSize - 1) / kWarpSize),
      blocks_(threads_.size() / threads_per_block_),
      cluster_{ordering_.new_source()},
      live_threads_(blocks_.size() * volume(launch.block)) {
  if (blocks_.size() > 1 && threads_per_block_ % kWarpSize != 0) throw Unsupported("cluster of partial warps");
  const uint32_t cluster_size = volume(launch.cluster);
  if (program.is_for_hopper && blocks_.size() > cluster_size) throw Unsupported("mbarriers in several clusters");
  if (program.has_ordering_accesses && !launch.runs_grid) throw Unsupported("acquire or release outside a grid");
  if (const std::optional<Scopes> scopes = scopes_of(launch)) model_.emplace(ordering_, *scopes);
  const auto in_clusters = [&](const Dim3& blocks) {
    return Dim3{blocks[0] / launch.cluster[0], blocks[1] / launch.cluster[1], blocks[2] / launch.cluster[2]};
  };
  for (uint32_t rank = 0; rank < blocks_.size(); ++rank) {
    const Dim3 cluster =
        launch.runs_grid ? position_in(in_clusters(launch.grid), rank / cluster_size) : in_clusters(launch.block_index);
    blocks_[rank] = {position_in(launch.cluster, rank % cluster_size), cluster, volume(launch.block)};
  }
  const Routine& kernel = program.routines[0];
  Thread initial;
  enter(initial, kernel);
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const bool may_point = kernel.parameters[i].bytes == sizeof(uint64_t) && i < 8;
    const Origins origins = kFromInput | (may_point ? kFirstPointer << i : 0);
    for (size_t byte = 0; byte < kernel.parameters[i].bytes; ++byte) {
      const bool is_given = i < launch.parameters.size() && byte < launch.parameters[i].size();
      initial.stack[kernel.parameters[i].begin + byte] = {is_given ? launch.parameters[i][byte] : uint8_t{0}, origins};
    }
  }

  for (uint32_t id = 0; id < threads_.size(); ++id) {
    threads_[id] = initial;
    threads_[id].id = id;
    threads_[id].rank = id / threads_per_block_;
    threads_[id].position = position_in(launch.block, id % threads_per_block_);
    threads_[id].has_exited = id % threads_per_block_ >= volume(launch.block);
    if (threads_[id].has_exited) continue;
    Warp& warp = warps_[id / kWarpSize];
    warp.live = warp.existing |= 1U << id % kWarpSize;
  }
}

void Machine::step(Thread& thread) {
  const Instruction& instruction = thread.frame.routine->code[thread.frame.next++];
  if (++outcome_.steps > launch_.max_steps || thread.callers.size() > kMaxCallDepth) {
    is_stopped_ = true;
    return report(Event::StepLimit, thread, instruction);
  }
  const bool is_guarded = instruction.guard.kind != Operand::Kind::Absent;
  if (is_guarded && (read_steering(thread, instruction, instruction.guard).bits & 1) == 0) return;
  if (program_.has_wgmma) check_registers(thread, instruction);
  // Polling again is futile until another thread has run. In a grid any strong access may be a poll.
  if (instruction.is_polled || (model_ && instruction.scope != Scope::Weak)) turn_ = 0;
  switch (instruction.op) {
    case Op::Ld: return load(thread, instruction);
    case Op::St: return store(thread, instruction);
    case Op::StBulk: return store_zeros(thread, instruction);
    case Op::Atom:
    case Op::Red: return update_atomically(thread, instruction);
    case Op::Copy: return start_copy(thread, instruction);
    case Op::CommitGroup: ++thread.committed_groups; return;
    case Op::WaitGroup: return await_copies(thread, read(thread, instruction.sources.at(0)).bits);
    case Op::WaitAll: ++thread.committed_groups; return await_copies(thread, 0);
    case Op::Fence:
      if (model_) model_->fence(thread.id, instruction);
      return;
    case Op::BarSync:
    case Op::BarArrive:
    case Op::BarRed:
    case Op::WarpSync:
    case Op::Shfl:
    case Op::Vote:
    case Op::Redux:
    case Op::Match:
    case Op::ActiveMask:
    case Op::Ldmatrix:
    case Op::Stmatrix:
    case Op::Elect:
    case Op::Wgmma: thread.waiting_at = &instruction; return;
    case Op::Bra: thread.frame.next = instruction.target; return;
    case Op::Call: return call(thread, instruction);
    case Op::Ret: return leave(thread, instruction);
    case Op::Exit: return finish(thread, instruction);
    case Op::Trap: is_stopped_ = true; return report(Event::Trap, thread, instruction);
    default: return instruction.op < Op::Init ? compute(thread, instruction) : step_on_hopper(thread, instruction);
  }
}

void Machine::step_on_hopper(Thread& thread, const Instruction& instruction) {
  switch (instruction.op) {
    case Op::Init: return initialize_mbarrier(thread, instruction);
    case Op::Inval: return invalidate_mbarrier(thread, instruction);
    case Op::TestWait: return test_phase(thread, instruction);
    case Op::PendingCount:
      return write(thread, instruction.results.at(0), {read(thread, instruction.sources.at(0)).bits >> 32});
    case Op::CopyArrive: return arrive_after_copies(thread, instruction);
    case Op::InitFence: thread.fenced_inits = thread.unfenced_inits; return;
    case Op::ClusterArrive: return arrive_in_cluster(thread, instruction);
    case Op::ClusterWait: return wait_in_cluster(thread, instruction);
    case Op::BulkCopy:
    case Op::TensorCopy: return start_bulk_copy(thread, instruction);
    case Op::BulkCommit: ++thread.committed_bulk_groups; return;
    case Op::BulkWait: return await_bulk_stores(thread, instruction);
    case Op::StAsync: return store_asynchronously(thread, instruction);
    case Op::ProxyFence:
      if (instruction.space != Space::Global) ordering_.fence_async_proxy(thread.id);
      return;
    case Op::WgmmaFence: ++thread.products.fences; return;
    case Op::WgmmaCommit: return thread.products.groups.push_back(thread.products.issued);
    case Op::WgmmaWait: return await_products(thread, read(thread, instruction.sources.at(0)).bits);
    default:
      return instruction.op < Op::TryCancel ? update_mbarrier(thread, instruction)
                                            : step_on_blackwell(thread, instruction);
  }
}

void Machine::step_on_blackwell(Thread& thread, const Instruction& instruction) {
  switch (instruction.op) {
    case Op::TryCancel: return try_cancel(thread, instruction);
    case Op::Mma: return multiply_tensors(thread, instruction);
    case Op::TensorCp: return copy_to_tensor_memory(thread, instruction);
    case Op::TensorCommit: return commit_tensor_operations(thread, instruction);
    default: thread.waiting_at = &instruction;
  }
}

void Machine::compute(Thread& thread, const Instruction& instruction) {
  const auto& results = instruction.results;
  const auto& sources = instruction.sources;
  Inputs inputs{};
  std::array<Value, std::tuple_size_v<Inputs>> values;
  for (size_t i = 0; i < sources.size(); ++i) {
    values.at(i) = read(thread, sources[i]);
    inputs[i] = values[i].bits;
  }
  const Value traced = trace(instruction, std::span(values).first(sources.size()), inputs);
  const auto set = [&](size_t result, uint64_t bits) {
    write(thread, results.at(result), {bits, traced.origins, traced.dividend});
  };

  // An answer of `try_cancel` is in the low half of its register: whether it succeeded, and above that the block.
  if (instruction.op == Op::IsCanceled) return set(0, inputs[0] & 1);
  if (instruction.op == Op::FirstBlock) return set(0, inputs[0] >> 32);
  if (instruction.op == Op::Mov && instruction.type.bits > 64) return set(0, inputs[0]);
  if (instruction.op == Op::Mov && sources.size() > 1) {
    const unsigned width = instruction.type.bits / sources.size();
    uint64_t packed = 0;
    for (size_t i = 0; i < sources.size(); ++i) packed |= (inputs[i] & low_bits(width)) << i * width;
    return set(0, packed);
  }
  if (instruction.op == Op::Mov && results.size() > 1) {
    for (size_t i = 0; i < results.size(); ++i) set(i, inputs[0] >> i * (instruction.type.bits / results.size()));
    return;
  }
  if (instruction.op == Op::Cvta) {
    const uint64_t window = window_of(instruction.space);
    return set(0, instruction.mode == Mode::To ? inputs[0] - window : inputs[0] + window);
  }
  if (instruction.op == Op::Mapa) {
    const auto rank = std::min<uint32_t>(inputs[1], blocks_.size());
    return set(0, in_block(rank + 1, inputs[0]));
  }
  if (program_.is_for_hopper && clears_peer_bit(instruction)) {
    const uint32_t rank = rank_of(inputs[0]) != 0 ? rank_of(inputs[0]) - 1 : thread.rank;
    return set(0, in_block((rank & ~1U) + 1, inputs[0] & inputs[1]));
  }
  if (instruction.op == Op::Isspacep) return set(0, lies_in(instruction.space, inputs[0]));

  const bool divides = (instruction.op == Op::Div || instruction.op == Op::Rem) && !instruction.type.is_float();
  if (divides && instruction.type.extend(inputs[1]) == 0) report(Event::UndefinedValue, thread, instruction);
  set(0, evaluate(instruction, inputs));
  if (instruction.op == Op::Setp && results.size() == 2) {
    const bool fails = !compare(instruction, inputs[0], inputs[1]);
    const Mode mode = instruction.second_mode;
    set(1, mode == Mode::None ? fails : combine(mode, {.bits = 1}, fails, inputs[2]));
  }
}

void Machine::enter(Thread& thread, const Routine& routine) {
  thread.frame = {&routine, 0, static_cast<uint32_t>(thread.registers.size()),
                  static_cast<uint32_t>(thread.stack.size())};
  thread.registers.resize(thread.registers.size() + routine.registers);
  thread.stack.resize(thread.stack.size() + routine.frame_bytes);
}

void Machine::call(Thread& thread, const Instruction& instruction) {
  const Frame caller = thread.frame;
  const Routine& callee = program_.routines[instruction.target];
  thread.callers.push_back(caller);
  enter(thread, callee);
  for (size_t i = 0; i < callee.parameters.size(); ++i) {
    const Operand& argument = instruction.sources.at(i);
    const Region parameter = callee.parameters[i];
    if (argument.kind != Operand::Kind::FrameAddress) throw Unsupported("argument outside the parameter space");
    std::copy_n(&thread.stack[caller.first_byte + argument.offset], std::min(parameter.bytes, argument.index),
                &thread.stack[thread.frame.first_byte + parameter.begin]);
  }
}

void Machine::leave(Thread& thread, const Instruction& instruction) {
  if (thread.callers.empty()) return finish(thread, instruction);
  const Frame callee = thread.frame;
  thread.frame = thread.callers.back();
  thread.callers.pop_back();
  const Instruction& call = thread.frame.routine->code[thread.frame.next - 1];
  for (size_t i = 0; i < call.results.size(); ++i) {
    const Operand& destination = call.results[i];
    const Region result = callee.routine->results.at(i);
    if (destination.kind != Operand::Kind::FrameAddress) throw Unsupported("result outside the parameter space");
    std::copy_n(&thread.stack[callee.first_byte + result.begin], std::min(result.bytes, destination.index),
                &thread.stack[thread.frame.first_byte + destination.offset]);
  }
  thread.registers.resize(callee.first_register);
  thread.stack.resize(callee.first_byte);
}

void Machine::finish(Thread& thread, const Instruction& instruction) {
  for (const uint32_t copy : thread.unawaited_copies) {
    if (copies_[copy].is_tied) continue;
    outcome_.add({Event::CopyInFlightAtExit, {thread.id, copies_[copy].ptx_line}, {thread.id, instruction.ptx_line}});
  }
  thread.has_exited = true;
  Block& block = blocks_[thread.rank];
  --block.live_threads;
  --live_threads_;
  warps_[thread.id / kWarpSize].live &= ~(1U << thread.id % kWarpSize);
  advance_warp(thread.id / kWarpSize);
  for (Barrier& barrier : block.barriers) try_barrier(block, barrier);
  if (program_.is_for_hopper) leave_cluster(thread);
}

Value Machine::read_special(const Thread& thread, const Operand& operand) const {
  using Kind = Operand::Kind;
  const auto cluster_id = [&] { return blocks_[thread.rank].cluster[operand.index]; };
  const auto block_in_cluster = [&] { return blocks_[thread.rank].position[operand.index]; };
  switch (operand.kind) {
    case Kind::FrameAddress: return {thread.frame.first_byte};
    case Kind::ThreadId: return {thread.position[operand.index], kFromThreadId};
    case Kind::LaneId: return {thread.id % kWarpSize, kFromThreadId};
    case Kind::LaneBit: return {uint64_t{1} << thread.id % kWarpSize, kFromThreadId};
    case Kind::BlockSize: return {launch_.block[operand.index]};
    case Kind::BlockId: return {cluster_id() * launch_.cluster[operand.index] + block_in_cluster(), kFromInput};
    case Kind::ClusterId: return {cluster_id(), kFromInput};
    case Kind::ClusterCount: return {launch_.grid[operand.index] / launch_.cluster[operand.index], kFromInput};
    case Kind::ClusterSize: return {launch_.cluster[operand.index]};
    case Kind::BlockInCluster: return {block_in_cluster()};
    case Kind::Rank: return {thread.rank % volume(launch_.cluster)};
    case Kind::RankCount: return {volume(launch_.cluster)};
    case Kind::Time: return {outcome_.steps};
    case Kind::GridSize: return {launch_.grid[operand.index], kFromInput};
    default: return {};
  }
}

Value Machine::read_steering(const Thread& thread, const Instruction& instruction, const Operand& operand) {
  const Value value = read(thread, operand);
  if (value.origins & kOverflows) report(Event::IndexOverflow, thread, instruction);
  return value;
}

void Machine::write(Thread& thread, const Operand& operand, Value value) {
  if (operand.kind == Operand::Kind::Register) thread.registers[thread.frame.first_register + operand.index] = value;
}

void Machine::report(Event event, const Thread& thread, const Instruction& instruction) {
  const Site site{thread.id, instruction.ptx_line};
  outcome_.add({event, site, site});
}

}  // namespace syncprove::oracle
