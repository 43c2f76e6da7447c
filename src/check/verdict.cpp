#include "check/verdict.h"

#include <algorithm>

#include "check/obligation.h"

namespace syncprove::check {
namespace {

Verdict fold(std::span<const Obligation> obligations, std::span<const ir::Shape> shapes, Property property) {
  const auto has = [&](Status status) {
    return std::ranges::any_of(obligations,
                               [&](const Obligation& one) { return one.property == property && one.status == status; });
  };
  const auto is_covered = [&](ir::Shape shape) {
    return std::ranges::any_of(obligations, [&](const Obligation& one) {
      return one.property == property && one.status == Status::Discharged && one.shape == shape &&
             std::holds_alternative<Coverage>(one.subject);
    });
  };
  if (has(Status::Refuted)) return Verdict::Faulty;
  if (!shapes.empty() && std::ranges::all_of(shapes, is_covered) && !has(Status::Open)) return Verdict::Proved;
  return Verdict::Unproved;
}

}  // namespace

Verdicts fold(std::span<const Obligation> obligations, std::span<const ir::Shape> shapes) {
  return {fold(obligations, shapes, Property::Shared), fold(obligations, shapes, Property::Global)};
}

}  // namespace syncprove::check
