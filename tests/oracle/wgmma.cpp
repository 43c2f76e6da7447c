// wgmma as asynchronous reads of shared memory and asynchronous uses of registers. The product is not computed. The
// warpgroup issues each one together, which orders no memory.
#include <numeric>

#include "oracle/machine.h"
#include "oracle/matrix_layout.h"

namespace syncprove::oracle {
namespace {

constexpr uint32_t kWarpgroupSize = 128;
constexpr uint32_t kRowsOfA = 64;
constexpr size_t kFragmentRegisters = 4;

}  // namespace

void Machine::arrive_at_product(Thread& thread) {
  const uint32_t first = thread.id - thread.id % threads_per_block_ % kWarpgroupSize;
  if (++products_gathering_[first] < kWarpgroupSize) return;
  products_gathering_[first] = 0;
  std::vector<uint32_t> warpgroup(kWarpgroupSize);
  std::iota(warpgroup.begin(), warpgroup.end(), first);
  const Instruction& instruction = *thread.waiting_at;
  for (const uint32_t id : warpgroup) {
    if (threads_[id].waiting_at == &instruction) continue;
    is_stopped_ = true;
    return report(Event::BadWarpOperation, thread, instruction);
  }

  // Unless one warp's wait may stand for all, each warp reads the operands, and ends its own read.
  const uint32_t readers = launch_.allowances.warpgroup_wait ? kWarpgroupSize : kWarpSize;
  for (const uint32_t id : warpgroup) {
    Products& products = threads_[id].products;
    if (products.issued++ == 0) {
      products.source = (id - first) % readers == 0 ? ordering_.new_source() : threads_[id - 1].products.source;
    }
    claim_registers(threads_[id], instruction);
  }
  const Clock view = ordering_.common_view(warpgroup);
  for (uint32_t id = first; id < first + kWarpgroupSize; id += readers) read_operands(threads_[id], instruction, view);
  resume(warpgroup);
}

void Machine::read_operands(const Thread& thread, const Instruction& instruction, const Clock& view) {
  const std::vector<Operand>& operands = instruction.sources;
  const size_t b = instruction.lacks_descriptor_of_a ? kFragmentRegisters : 1;
  // Only 16-bit types have flags for transposing. They come last, after three operands that scale.
  const bool has_flags = operands.size() > b + 4;
  const auto read_matrix = [&](const Operand& descriptor, uint32_t extent, const Operand& flag) {
    const uint64_t bits = read_steering(thread, instruction, descriptor).bits;
    for (const Region region : matrix_footprint(bits, extent, has_flags && read(thread, flag).bits != 0)) {
      if (!is_in_shared_memory(region.begin, region.bytes)) return report(Event::OutOfBounds, thread, instruction);
      const Access access{&instruction, thread.id, in_block(thread.rank, kSharedWindow + region.begin), region.bytes};
      ordering_.add_end(record(access, &view), {thread.products.source, thread.products.issued});
    }
  };
  if (!instruction.lacks_descriptor_of_a) read_matrix(operands[0], kRowsOfA, operands[operands.size() - 2]);
  read_matrix(operands.at(b), instruction.columns, operands.back());
}

void Machine::await_products(Thread& thread, uint32_t groups_left) {
  Products& products = thread.products;
  if (products.groups.size() <= groups_left) return;
  const uint32_t covered = products.groups[products.groups.size() - 1 - groups_left];
  if (covered <= products.awaited) return;
  products.awaited = covered;
  ordering_.acquire(thread.id, Stamp{products.source, covered});
}

Machine::RegisterUse* Machine::use_of(Thread& thread, const Operand& operand) {
  if (operand.kind != Operand::Kind::Register) return nullptr;
  std::vector<RegisterUse>& uses = thread.products.registers;
  uses.resize(thread.registers.size());
  return &uses[thread.frame.first_register + operand.index];
}

void Machine::claim_registers(Thread& thread, const Instruction& instruction) {
  const Products& products = thread.products;
  const auto claim = [&](const Operand& operand, bool accumulates) {
    RegisterUse* use = use_of(thread, operand);
    if (use == nullptr) return;
    if (use->product > products.awaited && use->accumulates != accumulates) {
      report(Event::RegisterHazard, thread, instruction);
    }
    if (use->fences_needed > products.fences && !launch_.allowances.register_hazard) {
      report(Event::MissingWgmmaFence, thread, instruction);
    }
    *use = {products.issued, accumulates};
  };
  for (size_t i = 0; instruction.lacks_descriptor_of_a && i < kFragmentRegisters; ++i) {
    claim(instruction.sources[i], false);
  }
  for (const Operand& sum : instruction.results) {
    claim(sum, true);
    write(thread, sum, {mix(read(thread, sum).bits, thread.id), kFromInput | kFromThreadId});
  }
}

void Machine::check_registers(Thread& thread, const Instruction& instruction) {
  if (instruction.op == Op::Wgmma) return;
  const auto is_busy = [&](const RegisterUse* use) { return use != nullptr && use->product > thread.products.awaited; };
  // Compilers move registers that are in flight, and ptxas gives both ends of such a move one register.
  if (instruction.op == Op::Mov && instruction.sources.size() == 1 && instruction.results.size() == 1) {
    const RegisterUse* from = use_of(thread, instruction.sources[0]);
    if (is_busy(from) && from->accumulates) report(Event::MoveInFlight, thread, instruction);
    if (RegisterUse* to = use_of(thread, instruction.results[0])) *to = from != nullptr ? *from : RegisterUse{};
    return;
  }
  for (const Operand& source : instruction.sources) {
    const RegisterUse* use = use_of(thread, source);
    if (is_busy(use) && use->accumulates) report(Event::RegisterHazard, thread, instruction);
  }
  for (const Operand& result : instruction.results) {
    RegisterUse* use = use_of(thread, result);
    if (is_busy(use)) report(Event::RegisterHazard, thread, instruction);
    if (use != nullptr) *use = {.fences_needed = thread.products.fences + 1};
  }
}

}  // namespace syncprove::oracle
