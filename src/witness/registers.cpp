#include "witness/registers.h"

#include <algorithm>

#include "domain/simd.h"

namespace syncprove::witness {

Registers::Registers(const ir::Kernel& kernel, unsigned threads)
    : threads_(threads),
      padded_((threads + domain::simd::kPadding - 1) / domain::simd::kPadding * domain::simd::kPadding),
      registers_(kernel.instructions.size()) {
  for (ir::ValueId id = 0; id < registers_.size(); ++id) {
    if (kernel[id].op == ir::Op::Constant)
      registers_[id] = {{}, kernel[id].immediate, true, is_unknown(kernel[id].immediate)};
  }
  scratch_.fill(std::vector<int64_t>(padded_));
}

void Registers::set_all(ir::ValueId id, ThreadList threads, int64_t value) {
  Register& held = registers_[id];
  // In SSA no thread reads a value before it has set it, so the first to do so may as well set it for all.
  if (held.is_set && threads.size() < threads_) {
    if (held.own.empty() && held.common == value) return;
    for (const unsigned thread : threads) set(id, thread, value);
    return;
  }
  held.own.clear();
  std::tie(held.common, held.is_set, held.has_unknown) = std::tuple(value, true, is_unknown(value));
}

void Registers::set_each(ir::ValueId id, ThreadList threads, const int64_t* values) {
  const int64_t first = values[threads[0]];
  if (std::ranges::all_of(threads, [&](unsigned thread) { return values[thread] == first; }))
    return set_all(id, threads, first);
  Register& held = registers_[id];
  bool has_unknown = false;
  if (threads.size() == threads_) {
    held.own.assign(values, values + padded_);
    for (unsigned thread = 0; thread < threads_; ++thread) has_unknown |= is_unknown(values[thread]);
  } else {
    if (held.own.empty()) held.own.assign(padded_, held.common);
    has_unknown = held.has_unknown;
    for (const unsigned thread : threads) has_unknown |= is_unknown(held.own[thread] = values[thread]);
  }
  std::tie(held.is_set, held.has_unknown) = std::pair(true, has_unknown);
}

bool Registers::apply(ir::ValueId id, const ir::Instruction& instruction, ThreadList threads) {
  constexpr size_t kLanesPerScalar = 8;
  const auto has_unknown = [&](ir::ValueId operand) {
    return registers_[operand].has_unknown || !registers_[operand].is_set;
  };
  if (instruction.operands.size() != 2 || instruction.op == ir::Op::Float ||
      kLanesPerScalar * threads.size() < padded_ || std::ranges::any_of(instruction.operands, has_unknown))
    return false;
  const auto lanes_of = [&](size_t index) {
    const Register& held = registers_[instruction.operands[index]];
    if (held.own.empty()) std::ranges::fill(scratch_[index], held.common);
    return held.own.empty() ? scratch_[index].data() : held.own.data();
  };
  if (!domain::simd::apply(instruction, lanes_of(0), lanes_of(1), scratch_[2].data(), padded_)) return false;
  set_each(id, threads, scratch_[2].data());
  return true;
}

void Registers::enter(const ir::Kernel& kernel, const ir::Block& block, size_t from, ThreadList threads) {
  arriving_.resize(std::max(arriving_.size(), block.phis.size()));
  for (size_t i = 0; i < block.phis.size(); ++i) {
    const Register& source = registers_[kernel[block.phis[i]].operands[from]];
    arriving_[i].common = source.common;
    arriving_[i].own.resize(source.own.size());
    for (const unsigned thread : source.own.empty() ? ThreadList() : threads)
      arriving_[i].own[thread] = source.own[thread];
  }
  for (size_t i = 0; i < block.phis.size(); ++i) {
    arriving_[i].own.empty() ? set_all(block.phis[i], threads, arriving_[i].common)
                             : set_each(block.phis[i], threads, arriving_[i].own.data());
  }
}

}  // namespace syncprove::witness
