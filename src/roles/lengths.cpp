#include "roles/lengths.h"

#include "domain/names.h"
#include "ir/async.h"
#include "ir/closure.h"
#include "ir/ring_skips.h"

namespace syncprove::roles {
namespace {

/// A smaller number may be a stage, whose cases must stay in sight.
constexpr uint64_t kLeastLength = 1 << 20;

}  // namespace

Lengths::Lengths(values::Context& context, values::Evaluator& evaluator) : context_(context), evaluator_(evaluator) {
  const ir::Kernel& kernel = context.kernel;
  std::vector<ir::ValueId> steering = ir::steering_conditions(kernel, context.flow);
  for (const ir::Instruction& step : kernel.instructions) {
    if (step.op == ir::Op::Store && step.memory.is_followed)
      steering.insert(steering.end(), step.operands.begin() + 2, step.operands.end());
  }
  for (ir::ValueId id = 0; id < kernel.instructions.size(); ++id) {
    if (ir::skip_modulus(kernel, id) != 0) steering.push_back(id);
  }
  is_length_ = ir::closure(kernel, std::move(steering), [&](ir::ValueId id, auto& work) {
    const ir::Instruction& step = kernel[id];
    if (step.op != ir::Op::Float && step.op != ir::Op::Element)
      work.insert(work.end(), step.operands.begin(), step.operands.end());
  });
  is_of_tile_.resize(kernel.instructions.size());
  for (ir::BlockId id = 0; id < kernel.blocks.size(); ++id) {
    for (const auto* list : {&kernel.blocks[id].phis, &kernel.blocks[id].body}) {
      for (const ir::ValueId value : *list) {
        is_of_tile_[value] =
            (kernel[value].op == ir::Op::Phi && context.flow.is_header(id)) ||
            std::ranges::any_of(kernel[value].operands, [&](ir::ValueId part) -> bool { return is_of_tile_[part]; });
      }
    }
  }
}

bool Lengths::contains(ir::ValueId id) const {
  const ir::Instruction& step = context_.kernel[id];
  return is_length_[id] && context_.slice.contains(id) && step.width >= 32 && step.op != ir::Op::Float &&
         (ir::is_arithmetic(step.op) || step.op == ir::Op::Phi);
}

void Lengths::name(values::Group& group, ir::ValueId id) {
  const ir::Instruction& step = context_.kernel[id];
  if (!contains(id)) return;
  domain::Algebra& algebra = context_.algebra;
  domain::Value& value = group.values[context_.slice.slot[id]];
  if (value->level != domain::Level::Block || value->provenance.shared != 0 ||
      value->range.largest_magnitude() < kLeastLength || value->is_concrete())
    return;
  const auto counts = [](const domain::Term& term) { return term.atom->counts_rounds; };
  if (step.width == 32 && value->index_width > 32 && std::ranges::none_of(value->terms, counts)) {
    // Wrapping each later sum exactly would hide that `n - 2` is two less than `n`.
    value = algebra.opaque(domain::kName, {evaluator_.arithmetic_for(group, id).as_signed(value, 32)});
    return;
  }
  // The first tile's lengths are lasting too, but must have the same form as those of the others.
  if (is_of_tile_[id]) {
    if (value->size > domain::kLargestUnnamed) value = domain::with_name(algebra, value);
    return;
  }
  const int64_t offset = value->constant.offset;
  const auto [entry, is_new] = named_.try_emplace(algebra.add(value, -offset));
  if (is_new) {
    const domain::Value shorter = domain::in_names(algebra, entry->first, names_);
    entry->second = domain::with_name(algebra, shorter);
    if (entry->second != shorter && shorter->birth == 0 && shorter->terms.size() > 1 &&
        domain::is_name(*entry->second->terms[0].atom))
      names_.push_back(entry->second->terms[0].atom);
  }
  value = algebra.add(entry->second, offset);
}

}  // namespace syncprove::roles
