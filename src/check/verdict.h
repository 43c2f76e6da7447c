// The one place where obligations become verdicts.
#pragma once

#include <cstdint>
#include <span>

#include "ir/kernel.h"

namespace syncprove::check {

struct Obligation;

/// From best to worst.
enum class Verdict : uint8_t { Proved, Unproved, Faulty };

struct Verdicts {
  Verdict shared = Verdict::Unproved;
  Verdict global = Verdict::Unproved;

  Verdict overall() const { return global == Verdict::Faulty ? global : shared; }
};

/// A property is faulty if one of its obligations is refuted. It is proved if its coverage is discharged for each of
/// the shapes, and none of its obligations is open.
Verdicts fold(std::span<const Obligation> obligations, std::span<const ir::Shape> shapes);

}  // namespace syncprove::check
