// Whether the threads that collide in one store provably store the same value.
#pragma once

#include "ordering/walk.h"
#include "values/agreement.h"

namespace syncprove::ordering {

class SameValueTest {
 public:
  SameValueTest(const ir::Kernel& kernel, const ir::ControlFlow& flow, ir::Shape shape, domain::Algebra& algebra)
      : kernel_(kernel), algebra_(algebra), agreement_(kernel, flow, shape, algebra.pool()) {}

  /// `overlap` is that of the store with itself.
  bool holds(const Event& store, const Overlap& overlap);

 private:
  using Pairs = values::Agreement::Pairs;

  std::optional<Pairs> find_pairs(const Event& store, const Overlap& overlap) const;

  const ir::Kernel& kernel_;
  domain::Algebra& algebra_;
  values::Agreement agreement_;
};

}  // namespace syncprove::ordering
