// Whether the threads that collide in one store provably store the same value.
#pragma once

#include <map>

#include "ir/thread_dependence.h"
#include "ordering/walk.h"

namespace syncprove::ordering {

class SameValueTest {
 public:
  SameValueTest(const ir::Kernel& kernel, const ir::ControlFlow& flow, ir::Shape shape, domain::Algebra& algebra)
      : kernel_(kernel), flow_(flow), shape_(shape), algebra_(algebra) {}

  /// `overlap` is that of the store with itself.
  bool holds(const Event& store, const Overlap& overlap);

 private:
  /// Threads are taken to collide if a chain of these pairs links them.
  using Pairs = std::vector<std::array<unsigned, 2>>;

  std::optional<Pairs> find_pairs(const Event& store, const Overlap& overlap) const;
  bool is_independent(const ir::Instruction& store, std::vector<bool> agreeing, ir::ThreadBits differing);
  /// By value: its number in each thread, if it is a function of the thread's index alone.
  const std::vector<std::optional<domain::Lanes>>& thread_functions();
  std::optional<domain::Lanes> evaluate(const ir::Instruction& instruction);

  const ir::Kernel& kernel_;
  const ir::ControlFlow& flow_;
  ir::Shape shape_;
  domain::Algebra& algebra_;
  std::vector<std::optional<domain::Lanes>> thread_functions_;
  std::map<std::vector<bool>, ir::ThreadDependence> dependences_;
};

/// Whether what the store writes comes from global memory, so that equal values rest on nobody else writing there.
bool stores_global_data(const ir::Kernel& kernel, ir::ValueId store);

}  // namespace syncprove::ordering
