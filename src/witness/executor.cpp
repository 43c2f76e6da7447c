#include "witness/executor.h"

#include <algorithm>
#include <bit>

#include "ir/matrix_rows.h"
#include "support/hash.h"

namespace syncprove::witness {
namespace {

using ir::AtomicOp;
using ir::Instruction;
using ir::Op;
using ir::Space;

/// These may be taking the written part out of a word, so that the rest says nothing about their result.
bool may_drop_bits(Op op) {
  return op == Op::And || op == Op::LShr || op == Op::AShr || op == Op::Trunc || op == Op::PermuteBytes ||
         op == Op::Unknown;
}

}  // namespace

int64_t apply_atomic(AtomicOp kind, uint8_t width, int64_t old, int64_t operand, int64_t replacement) {
  static constexpr Op kPlain[] = {Op::Add, Op::And, Op::Or, Op::Xor, Op::SMin, Op::SMax, Op::UMin, Op::UMax};
  if (kind == AtomicOp::Exchange) return operand;
  if (unwritten_reader(old)) return old;
  if (kind == AtomicOp::Other || is_unknown(old) || is_unknown(operand)) return unknown_named(mix(old, operand));
  if (kind == AtomicOp::CompareSwap) return old == operand ? replacement : old;
  if (kind == AtomicOp::Increment)
    return ir::to_unsigned(old, width) >= ir::to_unsigned(operand, width) ? 0 : ir::wrap(old + 1, width);
  return ir::evaluate({kPlain[static_cast<size_t>(kind)], width, width}, std::array{old, operand}).value_or(kUnknown);
}

Executor::Executor(const ir::Kernel& kernel, const Inputs& inputs, Memory& memory, unsigned rank, Observer& observer,
                   Outcome& outcome)
    : kernel_(kernel),
      inputs_(inputs),
      observer_(observer),
      outcome_(outcome),
      memory_(memory),
      rank_(rank),
      registers_(kernel, inputs.block.threads()),
      results_(ir::kMaxThreads) {}

Progress Observer::run(Executor& executor, ir::ValueId id, unsigned /*thread*/) {
  return ir::is_rendezvous(executor.kernel()[id]) ? Progress::Stuck : Progress::Done;
}

Progress Executor::execute(ir::ValueId id, unsigned thread) {
  const Instruction& instruction = kernel_[id];
  if (ir::is_access(instruction.op)) return access(id, thread) ? Progress::Done : Progress::Stuck;
  const ir::Queue queue = instruction.op == Op::Commit ? static_cast<ir::Queue>(instruction.detail)
                          : instruction.op == Op::Wait ? kernel_.sync_points[instruction.index].queue
                                                       : ir::Queue::Copy;
  if (queue != ir::Queue::Copy || instruction.op == Op::Barrier ||
      (ir::has_effect(instruction.op) && ir::is_specialised(instruction.op)))
    return observer_.run(*this, id, thread);
  switch (instruction.op) {
    case Op::Commit: observer_.commit(thread); break;
    case Op::Wait: observer_.wait(thread, id, kernel_.sync_points[instruction.index]); break;
    case Op::Fence: observer_.fence(thread, id, outcome_.steps); break;
    case Op::Unsupported:
      if (static_cast<ir::Ignorance>(instruction.detail) == ir::Ignorance::NoOrder) break;
      if (instruction.operands.empty() || get(instruction.operands[0], thread) != 1) return Progress::Stuck;
      break;
    case Op::Assume:
      if (get(instruction.operands[0], thread) != 1) outcome_.end = Outcome::End::Trapped;
      break;
    default: set(id, thread, compute(id, thread));
  }
  return Progress::Done;
}

void Executor::compute_together(ir::ValueId id, ThreadList threads) {
  const Instruction& instruction = kernel_[id];
  const bool is_arithmetic = ir::is_arithmetic(instruction.op);
  const bool is_function =
      is_arithmetic || instruction.op == Op::Pure || instruction.op == Op::Parameter || instruction.op == Op::AddressOf;
  if (is_function &&
      std::ranges::all_of(instruction.operands, [&](ir::ValueId operand) { return registers_.is_common(operand); }))
    return registers_.set_all(id, threads, compute(id, threads[0]));
  if (is_arithmetic && registers_.apply(id, instruction, threads)) return;
  if (instruction.op == Op::Element) {
    for (const unsigned thread : threads) results_[thread] = element(instruction, thread);
  } else if (instruction.op == Op::Unknown &&
             static_cast<ir::LaneQuery>(instruction.detail) == ir::LaneQuery::MatchAny) {
    for (const unsigned thread : threads) results_[thread] = match(id, thread, threads);
  } else {
    for (const unsigned thread : threads) results_[thread] = compute(id, thread);
  }
  registers_.set_each(id, threads, results_.data());
}

int64_t Executor::match(ir::ValueId id, unsigned thread, ThreadList present) const {
  const std::vector<ir::ValueId>& operands = kernel_[id].operands;
  const int64_t members = get(operands[1], thread), own = get(operands[0], thread);
  if (is_unknown(members)) return unknown_result(id, thread);
  uint32_t peers = 0;
  for (auto rest = static_cast<uint32_t>(members); rest != 0; rest &= rest - 1) {
    const unsigned other = thread / ir::kWarpSize * ir::kWarpSize + std::countr_zero(rest);
    if (other >= inputs_.block.threads()) break;
    if (has_exited_[other]) continue;
    if (!std::ranges::binary_search(present, other) || is_unknown(get(operands[0], other)))
      return unknown_result(id, thread);
    peers |= get(operands[0], other) == own ? 1U << other % ir::kWarpSize : 0;
  }
  return ir::wrap(peers, 32);
}

int64_t Executor::count_down(const Touch& word) {
  const int64_t old = memory_.load(word.place, 0, word.bytes);
  memory_.store(word.place, 0, word.bytes, is_unknown(old) ? old : old - 1);
  return old;
}

void Executor::reduce(ir::ValueId barrier, unsigned thread, int64_t yes, int64_t voters) {
  const auto reduction = static_cast<ir::Reduction>(kernel_[barrier].detail);
  const bool holds = reduction == ir::Reduction::All ? yes == voters : yes > 0;
  if (reduction != ir::Reduction::None)
    set(barrier, thread, is_unknown(yes) || reduction == ir::Reduction::Count ? yes : holds);
}

std::optional<Touch> Executor::reach(ir::ValueId id, unsigned thread, Space space, int64_t address, uint32_t bytes) {
  if (is_unknown(address)) return std::nullopt;
  const Place place = memory_.locate(space, address, bytes, rank_, thread);
  if (place.space == Space::Shared && place.variable == ir::kNone) {
    if (outcome_.is_valid())
      outcome_.overrun = Touch{.instruction = id, .thread = thread, .bytes = bytes, .block = rank_};
    outcome_.end = Outcome::End::OutOfBounds;
    return std::nullopt;
  }
  if (inputs_.leaves_out_buffers && place.space == Space::Global && place.address <= UINT32_MAX) {
    outcome_.end = Outcome::End::Trapped;
    return std::nullopt;
  }
  if (!ir::is_access(kernel_[id].op)) outcome_.steps += bytes / 16;
  return Touch{.instruction = id,
               .thread = thread,
               .place = place,
               .offset = place.offset,
               .bytes = bytes,
               .step = outcome_.steps,
               .block = rank_};
}

int64_t Executor::unknown_result(ir::ValueId id, unsigned thread) const {
  const Instruction& instruction = kernel_[id];
  const bool is_function =
      instruction.op != Op::Unknown || static_cast<ir::LaneQuery>(instruction.detail) != ir::LaneQuery::None;
  // Two instructions that do the same to the same give the same. The kind of a Pure one is not kept.
  uint64_t name =
      ir::is_arithmetic(instruction.op) ? mix(static_cast<uint64_t>(instruction.op), instruction.detail) : id;
  if (!is_function) name = mix(name, thread);
  if (instruction.op == Op::Observe) name = mix(name, thread / ir::kWarpSize);
  const bool commutes = ir::is_commutative(instruction);
  for (const ir::ValueId operand : instruction.operands) {
    const int64_t value = get(operand, thread);
    if (unwritten_reader(value) && !may_drop_bits(instruction.op)) return value;
    name = commutes ? name + mix(mix(1, value), 1) : mix(name, value);
  }
  return unknown_named(name);
}

int64_t Executor::compute(ir::ValueId id, unsigned thread) {
  const Instruction& instruction = kernel_[id];
  switch (instruction.op) {
    case Op::Parameter: return memory_.parameter(instruction.index, instruction.immediate, instruction.width / 8);
    case Op::Builtin: return builtin(instruction, thread);
    case Op::AddressOf: return ir::wrap(memory_.address_of(instruction.index), instruction.width);
    case Op::Element: return element(instruction, thread);
    case Op::Select: {
      const int64_t condition = get(instruction.operands[0], thread);
      return is_unknown(condition) ? unknown_result(id, thread)
                                   : get(instruction.operands[condition != 0 ? 1 : 2], thread);
    }
    case Op::And:
    case Op::Or:
      // One side may settle a test whose other side was not loaded.
      for (const ir::ValueId operand : instruction.operands) {
        if (instruction.width == 1 && get(operand, thread) == (instruction.op == Op::Or ? 1 : 0))
          return get(operand, thread);
      }
      break;
    default: break;
  }
  if (!ir::is_arithmetic(instruction.op) && instruction.op != Op::InSpace && instruction.op != Op::InPeer)
    return unknown_result(id, thread);
  std::array<int64_t, 3> operands{};
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    operands[i] = get(instruction.operands[i], thread);
    if (is_unknown(operands[i])) return unknown_result(id, thread);
  }
  if (instruction.op == Op::InPeer) return Memory::in_peer(operands[0], operands[1]);
  if (instruction.op == Op::InSpace) {
    // Whether a peer's memory counts as shared depends on a qualifier that the IR does not keep.
    const Place place = memory_.locate(Space::Generic, operands[0], 1, rank_, thread);
    if (place.space == Space::Shared && place.block != rank_) return unknown_result(id, thread);
    return place.space == static_cast<Space>(instruction.detail);
  }
  return ir::evaluate(instruction, std::span(operands).first(instruction.operands.size())).value_or(kUnknown);
}

int64_t Executor::builtin(const Instruction& instruction, unsigned thread) const {
  switch (static_cast<ir::Builtin>(instruction.detail)) {
    case ir::Builtin::ThreadIndex: return inputs_.block.coordinate(thread, instruction.index);
    case ir::Builtin::BlockSize: return inputs_.block.extent[instruction.index];
    case ir::Builtin::BlockIndex:
      return inputs_.block_index[instruction.index] +
             (inputs_.blocks.threads() > 1 ? inputs_.blocks : inputs_.cluster).coordinate(rank_, instruction.index);
    case ir::Builtin::BlockInCluster: return inputs_.cluster.coordinate(rank_, instruction.index);
    case ir::Builtin::ClusterSize: return inputs_.cluster.extent[instruction.index];
    case ir::Builtin::GridSize: return inputs_.grid.extent[instruction.index];
    case ir::Builtin::Lane: return thread % ir::kWarpSize;
    case ir::Builtin::SharedWindow: return Memory::kWindow;
    case ir::Builtin::GridWorkspace: return instruction.index == 1 ? Memory::kWorkspace >> 32 : 0;
    default: return unknown_named(instruction.index);
  }
}

/// The register of a load holds its address, and that of an atomic the old value.
int64_t Executor::element(const Instruction& instruction, unsigned thread) {
  const Instruction& load = kernel_[instruction.operands[0]];
  const int64_t held = get(instruction.operands[0], thread);
  if (load.op == Op::Atomic && load.memory.bytes * 8 == instruction.width) return held;
  if (load.op == Op::Atomic || is_unknown(held)) return unknown_named(mix(held, instruction.immediate));
  return read(instruction.operands[0], memory_.locate(load.memory.space, held, load.memory.bytes, rank_, thread),
              instruction.immediate, instruction.width / 8);
}

int64_t Executor::read(ir::ValueId access, const Place& place, int64_t offset, unsigned bytes) {
  if (inputs_.blocks.threads() > 1 && place.space == Space::Global &&
      kernel_[access].memory.strength != ir::Strength::Weak && !memory_.is_written(place, offset, bytes))
    return 0;
  const bool is_unwritten = place.space == Space::Shared && !memory_.is_written(place, offset, bytes);
  return is_unwritten ? unwritten_by(access) : memory_.load(place, offset, bytes);
}

void Executor::note_result(const Instruction& instruction, const Touch& touch) {
  for (const ir::ValueId value : std::span(instruction.operands).subspan(2)) {
    if (const auto reader = unwritten_reader(get(value, touch.thread)))
      outcome_.unwritten_results.try_emplace(*reader, UnwrittenResult{touch.instruction, touch.thread});
  }
}

bool Executor::access(ir::ValueId id, unsigned thread) {
  const Instruction& instruction = kernel_[id];
  const ir::Memory& memory = instruction.memory;
  const int64_t address = get(instruction.operands[0], thread), guard = get(instruction.operands[1], thread);
  const bool is_load = instruction.op == Op::Load;
  if (is_load || instruction.op == Op::Atomic) set(id, thread, is_load && guard == 1 ? address : kUnknown);
  if (guard == 0) return true;
  if (is_unknown(address) || is_unknown(guard)) return is_load && memory.strength == ir::Strength::Weak;
  const std::optional<Touch> reached = reach(id, thread, memory.space, address, memory.bytes);
  if (!reached) return false;
  Touch touch = *reached;
  touch.writes = !is_load;
  touch.is_async = instruction.op == Op::AsyncCopy;
  touch.is_store = !is_load && instruction.op != Op::Atomic;
  touch.reads_unwritten =
      !touch.is_store && touch.place.space == Space::Shared && !memory_.is_written(touch.place, 0, memory.bytes);
  outcome_.read_unwritten_shared |= is_load && touch.reads_unwritten;
  if (touch.writes && touch.place.space == Space::Global) note_result(instruction, touch);
  if (memory.strength == ir::Strength::Ordered) observer_.fence(thread, id, outcome_.steps);
  if (instruction.op == Op::Store) store(instruction, touch);
  if (instruction.op == Op::Atomic) update(instruction, touch);
  if (touch.is_async) copy(instruction, touch);
  if ((touch.place.space != Space::Shared && touch.place.space != Space::Global) || memory.read_only) return true;
  if (memory.unused == 0) {
    observer_.touch(touch);
    return true;
  }
  for (const auto& [offset, bytes] : ir::used_runs(memory)) {
    Touch run = touch;
    run.place.address += offset;
    run.offset = run.place.offset += offset;
    run.bytes = bytes;
    observer_.touch(run);
  }
  return true;
}

void Executor::store(const Instruction& instruction, Touch& touch) {
  const std::span<const ir::ValueId> values = std::span(instruction.operands).subspan(2);
  const unsigned size = kernel_[values[0]].width / 8;
  if (size * values.size() != touch.bytes) {
    // The values only say what the bytes derive from, which for a matrix is other lanes' registers.
    touch.value = unknown_result(touch.instruction, touch.thread);
    if (const auto row = ir::row_source(kernel_, instruction, touch.thread, inputs_.block.threads())) {
      uint64_t name = 0;
      for (const unsigned holder : row->threads) {
        const int64_t held = get(row->value, holder);
        const bool is_whole = row->half == 0 || is_unknown(held);
        name = mix(name, held == kUnknown ? mix(touch.step, holder)
                         : is_whole       ? mix(held, row->half)
                                          : held >> 16 * (row->half - 1) & 0xffff);
      }
      touch.value = unknown_named(name);
    } else if (instruction.memory.by_warp) {
      touch.value = unknown_named(mix(touch.step, touch.thread));
    }
    return memory_.store(touch.place, 0, touch.bytes, touch.value);
  }
  touch.value = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const int64_t value = get(values[i], touch.thread);
    memory_.store(touch.place, static_cast<int64_t>(i * size), size, value);
    touch.value =
        value == kUnknown || touch.value == kUnknown ? kUnknown : static_cast<int64_t>(mix(touch.value, value));
  }
}

void Executor::update(const Instruction& instruction, const Touch& touch) {
  const int64_t old = touch.bytes <= 8 ? read(touch.instruction, touch.place, 0, touch.bytes) : kUnknown;
  set(touch.instruction, touch.thread, old);
  memory_.store(
      touch.place, 0, touch.bytes,
      apply_atomic(static_cast<AtomicOp>(instruction.detail), 8 * touch.bytes, old,
                   get(instruction.operands[2], touch.thread), get(instruction.operands.back(), touch.thread)));
}

/// The data lands at once. A read that comes too early is a fault whatever it sees.
void Executor::copy(const Instruction& instruction, const Touch& destination) {
  const int64_t address = get(instruction.operands[2], destination.thread),
                bytes = get(instruction.operands[3], destination.thread);
  const bool known = !is_unknown(address) && bytes >= 0 && bytes <= destination.bytes;
  Touch source = destination;
  source.place = {Space::Global, static_cast<uint64_t>(address)};
  source.writes = source.is_store = false;
  source.bytes = bytes;
  for (uint32_t at = 0; at < destination.bytes; at += 4) {
    memory_.store(destination.place, at, 4,
                  !known            ? kUnknown
                  : at >= bytes     ? 0
                  : at + 4 <= bytes ? memory_.load(source.place, at, 4)
                                    : kUnknown);
  }
  if (known && bytes > 0) observer_.touch(source);
}

}  // namespace syncprove::witness
