// Division by a multiplier and a shift that the host has prepared: `(umulhi(x, multiplier) + x) >> shift`, as in
// PyTorch and ggml. It is a quotient only under a condition on the three arguments, which `--assume` calls `fastdiv`.
#pragma once

#include "domain/algebra.h"
#include "values/event_graph.h"

namespace syncprove::global {

/// Reads of 32-bit parameters.
struct Divider {
  ir::ValueId divisor = ir::kNone;
  ir::ValueId multiplier = ir::kNone;
  ir::ValueId shift = ir::kNone;

  std::string condition(const ir::Kernel& kernel) const;
};

/// The divisor is guessed from the remainder, `x - quotient * divisor`. A wrong guess only gives a false condition.
std::vector<Divider> find_dividers(const ir::Kernel& kernel);

struct FastDivision {
  const Divider* divider = nullptr;
  domain::Value dividend = nullptr;
};

/// Whether an atom of the first phase is the quotient of one of the dividers.
std::optional<FastDivision> match_division(domain::Algebra& algebra, const values::EventGraph& graph,
                                           std::span<const Divider> dividers, const domain::Atom& atom);

}  // namespace syncprove::global
