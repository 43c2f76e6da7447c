// Turns the work of Blackwell's tensor cores into events in tensor and shared memory.
#include <map>

#include "values/evaluator.h"

namespace syncprove::values {
namespace {

bool is_in_tensor_memory(Value address) { return (address->provenance.other & domain::Provenance::kTensor) != 0; }

}  // namespace

std::pair<const Allocation*, Value> Evaluator::find_allocation(Value address, ir::SiteId site) {
  const Allocation* last = nullptr;
  size_t count = 0;
  for (const Allocation& one : *context_.viewpoint->allocations) {
    if (one.rank != rank()) continue;
    if (const Value rest = algebra_.subtract(address, one.base);
        is_in_tensor_memory(address) && !is_in_tensor_memory(rest))
      return {&one, rest};
    last = &one;
    ++count;
  }
  if (count == 0 || (is_in_tensor_memory(address) && address->terms.size() == 1 &&
                     address->terms[0].atom->kind == domain::Atom::Kind::Symbol)) {
    context_.recorder.report(
        {Problem::Kind::TensorMisuse, {site}, "tensor memory may be used when it is not allocated"});
    return {};
  }
  if (count > 1 || is_in_tensor_memory(address) || (address->provenance.other & domain::Provenance::kLoaded) != 0) {
    context_.recorder.report(
        {Problem::Kind::NotModelled, {site}, "it is not known which allocation an address in tensor memory is in"});
    return {};
  }
  if (!context_.viewpoint->simplify(last->base)->range.within({0, 0}))
    context_.recorder.report({Problem::Kind::FixedColumns, {site}});
  return {last, address};
}

/// Types and the place of scale factors may be chosen at run time.
std::optional<uint32_t> Evaluator::product_shape(const Group& group, ir::ValueId descriptor) {
  const Value value = context_.viewpoint->simplify(current_value(group, descriptor));
  uint32_t shape = 0;
  for (uint64_t rest = ir::kShapeBits; rest != 0;) {
    const unsigned low = std::countr_zero(rest), length = std::countr_one(rest >> low);
    const auto field = algebra_.remainder(algebra_.quotient(value, int64_t{1} << low), int64_t{1} << length)->scalar();
    if (!field) return std::nullopt;
    shape |= static_cast<uint32_t>(*field) << low;
    rest &= ~uint64_t{0} << (low + length);
  }
  return shape;
}

void Evaluator::tensor_access(World& world, const Group& group, ir::ValueId id) {
  const ir::Instruction& step = kernel_[id];
  const ir::TensorUse use = ir::use_of(step);
  const Value address = current_value(group, step.operands[0]);
  const auto [allocation, rest] = find_allocation(address, step.site);
  if (allocation == nullptr) return;
  const Value offset = context_.viewpoint->simplify(rest);
  const auto shape = product_shape(group, step.operands[1]);
  if (!shape) return not_modelled("the shape of a matrix product is not known");
  if (ir::is_by_warp(use) && offset->level == Level::Thread)
    return not_modelled("the lanes of a warp may give different addresses in tensor memory");
  const Value lanes = algebra_.quotient(algebra_.constant(offset->constant), ir::kTensorLane);
  const Value column = algebra_.add_multiple(offset, lanes, {-ir::kTensorLane});

  std::map<std::pair<uint8_t, uint32_t>, LaneMask> by_tile;
  bool is_known = true;
  context_.lanes(group).for_each([&](unsigned thread) {
    if (ir::is_by_warp(use) && thread % ir::kWarpSize != 0) return;
    const unsigned warp = thread / ir::kWarpSize;
    const auto tile = ir::tile_of(step, *shape, lanes->constant[thread], warp);
    is_known &= tile.has_value();
    if (tile) by_tile[{tile->bands, tile->columns}].add(thread);
    if (ir::is_by_warp(use) && lanes->constant[thread] / ir::kWarpSize != warp % 4)
      context_.recorder.report({Problem::Kind::ForeignLanes, {step.site}});
  });
  if (!is_known) return not_modelled("the shape or the first lane of an access to tensor memory is not modelled");

  for (const auto& [tile, threads] : by_tile) {
    const Value fits = algebra_.both(algebra_.non_negative(column),
                                     algebra_.less(column, algebra_.constant(allocation->columns - tile.second + 1)));
    if (!fits->is(1) && !context_.solver.proves(group.known, threads, fits)) {
      context_.recorder.report(
          {Problem::Kind::TensorMisuse, {step.site}, "an access may leave its allocation of tensor memory"});
    }
    Event event{Event::Kind::Access, id, 0,
                algebra_.both(group.guard(), algebra_.constant(algebra_.pool().from_mask(threads))), group.known};
    // With no address from the allocation, nothing shows that the thread comes after it.
    if (!is_in_tensor_memory(address)) {
      event.access = {.space = ir::Space::Tensor,
                      .bytes = 1,
                      .address = algebra_.constant(kPresenceColumn),
                      .block = static_cast<uint8_t>(rank())};
      product_access(world, event);
    }
    for (const unsigned other : {0U, 1U}) {
      if (other == 1 && !ir::is_for_pair(step)) break;
      check_peer(rank() ^ other, step.site);
      event.access = {.space = ir::Space::Tensor,
                      .writes = ir::writes(use),
                      .by_warp = ir::is_by_warp(use),
                      .is_async = true,
                      .bytes = tile.second,
                      .address = column,
                      .variables = allocation->bands(tile.first),
                      .queue = ir::queue_of(kernel_, step).value(),
                      .block = static_cast<uint8_t>(rank() ^ other)};
      product_access(world, event);
    }
  }
}

void Evaluator::operand_read(World& world, const Group& group, ir::ValueId id) {
  const ir::Instruction& step = kernel_[id];
  const auto parts = split_descriptor(group, step.operands[0]);
  const auto shape = product_shape(group, step.operands[1]);
  if (!parts || !shape) return not_modelled("a matrix descriptor is not known");
  const auto layout = ir::layout_of(step, parts->first, *shape);
  if (!layout) return not_modelled("the layout in a matrix descriptor is not modelled");
  const auto [start, tile_bytes] = align_to_rows(parts->second, *layout);
  for (const unsigned other : {0U, 1U}) {
    if (other == 1 && !ir::is_for_pair(step)) break;
    const Value in_block = algebra_.add_multiple(start, peer_distance(), {int64_t{rank() ^ other} - rank()});
    for (const auto& [offset, bytes] : layout->runs(tile_bytes)) {
      product_access(world, {Event::Kind::Access,
                             id,
                             0,
                             group.guard(),
                             group.known,
                             {.is_async = true,
                              .bytes = bytes,
                              .address = algebra_.add(in_block, offset),
                              .queue = ir::Queue::TensorCore,
                              .by_async_proxy = true}});
    }
  }
}

}  // namespace syncprove::values
