#include "fuzz/grid/builder.h"

namespace syncprove::fuzz::grid {

Expr Builder::linear_block(bool may_err) {
  Expr number = block_index(dimensions - 1);
  for (int axis = dimensions - 2; axis >= 0; --axis) {
    const bool is_wrong = may_err && errs("wrong extent of the grid");
    number = number * grid_size(is_wrong ? axis + 1 : axis) + block_index(axis);
  }
  return number;
}

Expr Builder::block_number() { return linear_block(true); }

Expr Builder::block_count() const {
  Expr count = grid_size(0);
  for (int axis = 1; axis < dimensions; ++axis) count = count * grid_size(axis);
  return count;
}

Expr Builder::global_thread() {
  const Expr size = errs("wrong size of the block") ? thread_count() + pick({-1, -1, 1, -threads / 2}) : thread_count();
  const Expr first = block_number() * size;
  return first + thread();
}

Expr Builder::coordinate(int axis) {
  const Expr size = percent(50) ? Expr(Op::BlockSize, axis) : Expr(block[axis]);
  const bool overlaps = block[axis] > 1 && errs("tiles overlap");
  return block_index(axis) * (overlaps ? size - 1 : size) + Expr(Op::ThreadId, axis);
}

Expr Builder::within(const Expr& index, const Expr& extent) {
  if (errs("guard off by one")) return index <= extent;
  return apply(percent(85) ? Op::Less : Op::LessUnsigned, index, extent);
}

Expr Builder::pitch(const Expr& extent) {
  if (errs("pitch too small")) return pick<Expr>({extent - 1, parameter(1), threads});
  return pick<Expr>({extent, extent, extent + between(1, 3), parameter(2), parameter(2)});
}

Expr Builder::value() {
  const Expr block_salt = linear_block(false) * 1031;
  return payload() + block_salt;
}

Block Builder::update(const Expr& index) {
  Block code;
  if (percent(70)) code += consume(percent(50) ? data(index) : word(Array::In, index));
  return code += store(data(index), value());
}

Statement Builder::keep_result() {
  const Expr first = linear_block(false) * thread_count();
  return store(word(Array::In, first + thread()), variable(0));
}

Block Builder::order_block(const std::string& name) {
  if (!errs("dropped " + name)) return {barrier()};
  return pick<Block>({{}, {}, {warp_barrier()}, {assembly("membar.gl;")}});
}

Block Builder::guarded(const Expr& condition, Block body) {
  if (percent(70)) return {when(condition, std::move(body))};
  Block code{when(unary(Op::Not, condition), {{Kind::Return}})};
  return code += body;
}

}  // namespace syncprove::fuzz::grid
