#include "oracle/loops.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

namespace syncprove::oracle {
namespace {

bool is_register(const Operand& operand) { return operand.kind == Operand::Kind::Register; }

class Loop {
 public:
  Loop(Routine& routine, uint32_t head, uint32_t latch)
      : head_(head), code_(std::span(routine.code).subspan(head, latch - head + 1)) {
    for (Instruction& instruction : code_) {
      for (const Operand& result : instruction.results) {
        if (is_register(result)) writers_.emplace(result.index, &instruction);
      }
    }
  }

  /// A loop with a block barrier goes on in rounds, and each round's read has its place among the writes.
  void mark_polls() const {
    const auto is_barrier = [](const Instruction& one) { return one.op == Op::BarSync || one.op == Op::BarRed; };
    if (std::ranges::any_of(code_, is_barrier)) return;
    for (size_t i = 0; i < code_.size(); ++i) {
      const bool skips_decision =
          code_[i].op == Op::Bra && i + 1 < code_.size() && decides(code_[i + 1]) && !is_register(code_[i + 1].guard);
      if (!decides(code_[i]) && !skips_decision) continue;
      for (Instruction* writer : feeding(code_[i].guard, [](Op) { return true; }))
        writer->is_polled |= writer->op == Op::Atom || (writer->op == Op::Ld && writer->is_volatile);
    }
  }

  /// A counter is a register that comes back to itself through sums and moves.
  void mark_steps(std::set<uint32_t>& counters) const {
    const auto is_sum = [](Op op) { return op == Op::Add || op == Op::Sub; };
    for (Instruction& step : code_) {
      if (!is_sum(step.op)) continue;
      for (const Operand& source : step.sources) {
        if (!feeding(source, [&](Op op) { return is_sum(op) || op == Op::Mov; }).contains(&step)) continue;
        step.steps_counter = true;
        counters.insert(source.index);
      }
    }
  }

 private:
  /// Whether running the instruction ends the loop or repeats it.
  bool decides(const Instruction& instruction) const {
    if (instruction.op != Op::Bra) return instruction.op == Op::Ret || instruction.op == Op::Exit;
    return instruction.target <= head_ || instruction.target >= head_ + code_.size();
  }

  /// The instructions of the loop from which the operand is computed, by way of the admitted operations alone.
  template <typename Predicate>
  std::set<Instruction*> feeding(const Operand& operand, Predicate admits) const {
    std::set<Instruction*> found;
    for (std::vector<Operand> open{operand}; !open.empty();) {
      const Operand next = open.back();
      open.pop_back();
      if (!is_register(next)) continue;
      for (auto [entry, end] = writers_.equal_range(next.index); entry != end; ++entry) {
        Instruction* writer = entry->second;
        if (admits(writer->op) && found.insert(writer).second)
          open.insert(open.end(), writer->sources.begin(), writer->sources.end());
      }
    }
    return found;
  }

  uint32_t head_;
  std::span<Instruction> code_;
  std::multimap<uint32_t, Instruction*> writers_;
};

}  // namespace

void mark_loops(Routine& routine) {
  std::set<uint32_t> counters;
  for (uint32_t latch = 0; latch < routine.code.size(); ++latch) {
    const Instruction& branch = routine.code[latch];
    if (branch.op != Op::Bra || branch.target > latch) continue;
    const Loop loop(routine, branch.target, latch);
    loop.mark_polls();
    loop.mark_steps(counters);
  }
  for (Instruction& instruction : routine.code) {
    for (const Operand& result : instruction.results)
      instruction.sets_counter |= is_register(result) && counters.contains(result.index);
  }
}

}  // namespace syncprove::oracle
