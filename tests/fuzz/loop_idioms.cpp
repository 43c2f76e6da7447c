#include <algorithm>

#include "fuzz/idioms.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

/// The stage of a ring buffer in iteration `i`, `ahead` places on, in one of the ways that programs keep track of it.
struct Stage {
  Stage(Choices& c, const Expr& i, int ahead, int stages) {
    const int start = ahead % stages;
    if (c.percent(45)) {
      index = c.modulo(i + ahead, stages);
      return;
    }
    index = c.fresh_variable();
    initialize = {assign(index, start)};
    const int limit = std::max(1, c.about(stages));
    if (stages == 2 && c.percent(60)) {
      advance = {assign(index, c.pick({index ^ 1, 1 - index}))};
    } else if (c.percent(30)) {
      advance = {assign(index, c.modulo(index + 1, limit))};
    } else if (c.percent(50)) {
      advance = {assign(index, choose(equal(index, limit - 1), 0, index + 1))};
    } else {
      advance = {assign(index, index + 1), c.when(limit <= index, {assign(index, 0)})};
    }
    if (c.slip() && c.percent(30)) advance = {c.when(c.uniform_condition(), advance)};
  }

  Expr index;
  Block initialize;
  Block advance;
};

Statement copy_tile(Choices& c, Array array, const Expr& stage, const Expr& tile, const Expr& slot, int bytes) {
  Statement copy{Kind::Copy};
  copy.places = {c.at(array, stage * c.threads + slot, bytes), c.at(Array::In, tile * c.threads + slot, bytes)};
  if (c.percent(20)) copy.values = {c.divergent_condition()};
  copy.number = c.below(2);
  return copy;
}

}  // namespace

Block tree_reduction(Choices& c) {
  const Array array = c.exchange_array();
  const Expr t = c.thread();
  const Expr stride = c.fresh_variable();
  const Expr left = c.fresh_variable();
  const Expr right = c.fresh_variable();
  const bool halves = c.percent(65);
  const Expr slot = halves ? t : t * 2 * stride;
  const Place own = c.at(array, slot);
  const Block add{load(left, own), load(right, c.at(array, slot + stride)), store(own, left + right)};
  const Expr guard = halves ? (c.slip() ? t <= stride : t < stride) : slot + stride < c.threads;
  Block step{c.when(guard, add)};
  step += c.percent(15) ? Block{c.when((c.slip() ? 64 : 32) < stride * (halves ? 1 : 128), c.sync(), {warp_barrier()})}
                        : c.sync();

  const Place initial = c.at(array, t);
  Block code{store(initial, c.payload())};
  code += c.sync();
  const Expr count = c.thread_count();
  code += halves ? c.loop(stride, count >> 1, 0 < stride, stride >> 1, step)
                 : c.loop(stride, 1, stride < count, stride * 2, step);
  code += c.sync();
  code += c.consume(c.at(array, 0));
  return code += c.sync();
}

Block scan(Choices& c) {
  const Array array = c.exchange_array();
  const Expr t = c.thread();
  const Expr distance = c.fresh_variable();
  const Place own = c.at(array, t);
  Block step{store(own, c.payload())};
  step += c.sync();
  step += c.when(distance <= t, c.consume(c.at(array, t - distance)));
  step += c.sync();
  return {c.loop(distance, 1, distance < c.pick({8, 32, c.threads}), distance << 1, step)};
}

// The threads leave the loop at different times.
Block strided_fill(Choices& c) {
  const Array array = c.exchange_array();
  const Expr i = c.fresh_variable();
  const Expr size = c.pick<Expr>({c.between(1, 3 * c.threads), parameter(0) * 37, apply(Op::Min, parameter(2), 300)});
  const Place place = c.at(array, i, c.pick({1, 4, 4, 8}));
  Block body{store(place, c.payload())};
  if (c.slip()) body += barrier();
  const Expr first = c.permute(c.thread(), c.threads);
  const Expr stride = c.slip() ? c.pick({32, c.threads - 1, c.threads + 1}) : c.thread_count();
  Block code{c.loop(i, first, i < size, i + stride, body)};
  code += c.sync();
  code += c.consume(c.at(array, c.any_index(c.threads)));
  return code += c.sync();
}

// Iterations need no barrier because each works further along.
Block moving_cursor(Choices& c) {
  const Array array = c.exchange_array();
  const Expr i = c.fresh_variable();
  const Expr cursor = c.fresh_variable();
  const Expr slot = c.permute(c.thread(), c.threads);
  const Expr trips = apply(Op::Min, c.trip_count(), 6);
  const bool is_blocked = c.percent(35);
  const Place place = c.at(array, is_blocked ? slot * c.about(6) + cursor : cursor + slot);
  Block body{store(place, c.payload())};
  Block advance{assign(cursor, cursor + (is_blocked ? 1 : c.about(c.threads)))};
  if (c.slip()) advance += assign(cursor, c.modulo(cursor, c.between(2, 5) * c.threads - c.below(2)));
  if (c.percent(30)) advance = {c.when(c.slip() ? c.divergent_condition() : unequal(i, c.below(3)), advance)};
  body += advance;
  Block code{assign(cursor, 0), c.loop(i, 0, i < trips, i + 1, body)};
  code += c.sync();
  code += c.consume(c.at(array, c.any_index(2 * c.threads)));
  return code += c.sync();
}

// One barrier an iteration is enough, since the stage being written is not the one being read.
Block rotating_buffers(Choices& c) {
  const Array array = c.exchange_array();
  const int stages = c.between(2, 4);
  const int bytes = c.pick({2, 4, 4, 8});
  const Expr i = c.fresh_variable();
  const bool reads_at_once = c.percent(50);
  const Stage writing(c, i, reads_at_once ? 0 : c.about(stages - 1), stages);
  const Stage reading(c, i, c.slip() ? 1 : 0, stages);
  const int pitch = c.slip() ? c.threads - 1 : c.threads + c.below(2);
  const Expr trips = c.trip_count();

  c.uniforms.push_back(i);
  const Place written = c.at(array, writing.index * pitch + c.permute(c.thread(), c.threads), bytes);
  Block body{store(written, c.payload())};
  if (reads_at_once || c.percent(30)) body += c.sync();
  body += c.consume(c.at(array, reading.index * pitch + c.any_index(c.threads), bytes));
  if (!reads_at_once || c.percent(40)) body += c.sync();
  body += writing.advance;
  body += reading.advance;
  c.uniforms.pop_back();

  Block code = writing.initialize;
  code += reading.initialize;
  code += c.loop(i, 0, i < trips, i + 1, body);
  return code += c.sync();
}

Block copy_batches(Choices& c) {
  const Array array = c.shared_array();
  const int batches = c.between(1, 3);
  const int bytes = c.pick({4, 8, 16});
  const Expr slot = c.permute(c.thread(), c.threads);
  const bool reads_own = c.percent(30);
  Block code;
  for (int batch = 0; batch < batches; ++batch) {
    const Statement copy = copy_tile(c, array, c.slip() ? 0 : batch, batch, slot, bytes);
    code += c.percent(20) ? c.when(c.divergent_condition(), {copy}) : copy;
    if (!c.slip()) {
      code += commit();
    } else if (c.percent(60)) {
      code += c.when(c.percent(50) ? c.divergent_condition() : c.uniform_condition(), {commit()});
    }
  }
  for (int batch = 0; batch < batches; ++batch) {
    const int left = c.percent(70) ? std::max(0, c.about(batches - 1 - batch)) : c.pick({0, -1});
    Block order{wait_groups(left)};
    if (c.slip()) order = {c.when(c.percent(50) ? c.divergent_condition() : c.uniform_condition(), order)};
    if (!reads_own || c.percent(50)) order += c.sync();
    if (c.slip()) std::reverse(order.begin(), order.end());
    code += order;
    code += c.consume(c.at(array, (reads_own ? slot : c.any_index(c.threads)) + batch * c.threads, bytes));
  }
  return code += c.sync();
}

Block copy_pipeline(Choices& c) {
  const Array array = c.shared_array();
  const int stages = c.between(2, 4);
  const int bytes = c.threads > 128 ? 4 : c.pick({4, 8, 16});
  const Expr slot = c.permute(c.thread(), c.threads);
  const Expr trips = c.trip_count();
  const Expr i = c.fresh_variable();
  const int ahead = c.about(stages - 1);
  const bool guards_tail = c.percent(60);
  const auto fetch = [&](const Expr& stage, const Expr& tile) -> Block {
    const Statement copy = copy_tile(c, array, stage, tile, slot, bytes);
    if (!guards_tail) return {copy, commit()};
    return c.slip() ? Block{c.when(tile < trips, {copy, commit()})} : Block{c.when(tile < trips, {copy}), commit()};
  };

  Block code;
  if (c.percent(30)) {
    const Expr tile = c.fresh_variable();
    code += c.loop(tile, 0, tile < ahead, tile + 1, fetch(tile, tile));
  } else {
    for (int tile = 0; tile < ahead; ++tile) code += fetch(tile, tile);
  }

  const Stage writing(c, i, ahead, stages);
  const Stage reading(c, i, 0, stages);
  const bool fetches_first = c.percent(40);
  const int slack = c.percent(25) ? 1 : 0;
  c.uniforms.push_back(i);
  Block body = fetches_first ? fetch(writing.index, i + ahead) : Block{};
  body += wait_groups(std::max(0, c.about(stages - (fetches_first ? 1 : 2)) - slack));
  body += c.sync();
  if (!fetches_first) body += fetch(writing.index, i + ahead);
  body += c.consume(c.at(array, reading.index * c.threads + c.any_index(c.threads), bytes));
  if (fetches_first || c.percent(30)) body += c.sync();
  body += writing.advance;
  body += reading.advance;
  c.uniforms.pop_back();

  code += writing.initialize;
  code += reading.initialize;
  code += c.loop(i, 0, i < trips, i + 1, body);
  const Statement drain = wait_groups(c.pick({0, -1}));
  if (!c.slip()) code += c.slip() ? c.when(c.divergent_condition(), {drain}) : drain;
  return code += c.sync();
}

}  // namespace syncprove::fuzz
