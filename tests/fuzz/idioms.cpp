#include "fuzz/idioms.h"

#include <algorithm>
#include <bit>

#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

/// Another name for the same memory where there is one: at run time `in` may be `out`.
Array alias_of(Choices& c, Array array) {
  if (array == Array::DynamicA) return c.pick({Array::DynamicA, Array::DynamicB});
  return array == Array::Out ? c.pick({Array::Out, Array::In}) : array;
}

Block write_own(Choices& c, Array array, int bytes = 4) {
  const Place place = c.at(array, c.permute(c.thread(), c.threads), bytes);
  return {store(place, c.payload())};
}

Block read_any(Choices& c, Array array, int elements, int bytes = 4) {
  return c.consume(c.at(array, c.any_index(elements), bytes));
}

Block access(Choices& c, bool writes, const Place& place) {
  return writes ? Block{store(place, c.payload())} : c.consume(place);
}

}  // namespace

Block exchange(Choices& c) {
  const Array array = c.exchange_array();
  const int bytes = c.access_bytes();
  const int read_bytes = c.percent(80) ? bytes : c.access_bytes();
  Block code = c.percent(40) ? c.consume(c.at(Array::In, c.thread())) : Block{};
  const Block writes = write_own(c, array, bytes);
  code += c.percent(20) ? Block{c.when(c.divergent_condition(), writes)} : writes;
  if (c.slip() && c.percent(40)) code += c.when(c.divergent_condition(), {{Kind::Return}});
  code += c.sync();
  for (int reads = c.between(1, 2); reads > 0; --reads) {
    code += read_any(c, alias_of(c, array), std::max(1, c.threads * bytes / read_bytes), read_bytes);
  }
  return code += c.sync();
}

// Two accesses with no barrier between them, kept apart by their indices or guards alone.
Block disjoint_accesses(Choices& c) {
  const Array array = c.exchange_array();
  const int bytes = c.access_bytes();
  const int n = c.threads;
  const Expr t = c.thread();
  const Expr mine = c.permute(t, n);
  const Expr other = c.permute(t, n);
  Place first = c.at(array, mine, bytes);
  Place second = c.at(array, mine, bytes);
  Expr first_guard = 1;
  Expr second_guard = 1;
  switch (c.below(8)) {
    case 0: second.index = c.slip() ? other : mine; break;
    case 1: second.index = other + c.about(n); break;
    case 2: {
      const int stride = c.between(2, 3);
      first.index = mine * stride;
      second.index = other * c.about(stride) + (c.slip() ? stride : 1);
      break;
    }
    case 3: {
      first.bytes = c.pick({4, 8, 16});
      second.bytes = c.pick({1, 2, 4});
      const int ratio = first.bytes / second.bytes;
      second.index = mine * ratio + (c.slip() ? ratio : c.below(ratio));
      break;
    }
    case 4: {
      const Expr split = c.percent(50) ? Expr(c.below(n)) : parameter(2);
      first_guard = apply(c.slip() ? Op::LessUnsigned : Op::Less, mine, split);
      second.index = other;
      second_guard = split <= other + (c.slip() ? 1 : 0);
      break;
    }
    case 5: {
      const Expr offset = c.uniform();
      first.index = mine + offset;
      second.index = other + (c.slip() ? c.uniform() : offset) + n;
      break;
    }
    case 6: {
      const Expr half = c.uniform() & 1;
      first.index = half * n + mine;
      second.index = (c.slip() ? c.uniform() & 1 : c.pick({half ^ 1, 1 - half})) * n + other;
      break;
    }
    default: {
      const int leader = c.below(n);
      first.index = second.index = c.below(n);
      first_guard = equal(t, leader);
      second_guard = c.slip() ? c.divergent_condition() : equal(n - 1 - t, n - 1 - leader);
    }
  }
  const auto guarded = [&](const Expr& guard, const Block& body) {
    return guard.op == Op::Constant ? body : Block{c.when(guard, body)};
  };
  const int reader = c.below(3);
  Block code = guarded(first_guard, access(c, reader != 0, first));
  code += guarded(second_guard, access(c, reader != 1, second));
  return code += c.sync();
}

// Few threads take part, so that whether two indices meet hangs on the exact arithmetic.
Block arbitrary_accesses(Choices& c) {
  const Array array = c.shared_array();
  const bool is_careless = c.slip() || c.slip() || c.slip();
  Block code;
  for (const bool writes : {true, is_careless && c.percent(30)}) {
    const int size = c.percent(50) ? c.pick({16, 64, 256}) : magnitude(c, 10);
    const Expr raw = c.arithmetic(c.between(1, 3));
    const Expr index =
        std::has_single_bit(static_cast<unsigned>(size)) ? raw & (size - 1) : apply(Op::RemUnsigned, raw, size);
    const Place place = c.at(array, index, c.access_bytes());
    const int first = c.below(c.threads);
    const int count = writes ? (is_careless ? c.pick({1, 2, 4}) : 1) : c.pick({1, 4, c.threads});
    const Expr guard = apply(Op::LessUnsigned, c.thread() - first, count);
    code += c.when(guard, access(c, writes, place));
    if (!is_careless || !writes) code += c.sync();
  }
  return code;
}

// The barrier is conditional, but runs whenever both accesses do.
Block correlated_guards(Choices& c) {
  const Array array = c.exchange_array();
  const Expr value = c.percent(50) ? c.uniform() : parameter(2);
  const int bound = c.between(1, 4);
  const Expr barrier_guard = c.percent(50) ? c.about(bound) <= value : unary(Op::Not, value < c.about(bound));
  Block code;
  const Expr write_guard = apply(c.slip() || c.slip() ? Op::LessUnsigned : Op::Less, bound - 1, value);
  code += c.when(write_guard, write_own(c, array));
  code += c.when(barrier_guard, c.sync());
  const Block reads = read_any(c, array, c.threads);
  code += c.percent(50) ? reads : Block{c.when(c.uniform_condition(), reads)};
  return code += c.sync();
}

Block warp_exchange(Choices& c) {
  const Array array = c.exchange_array();
  const Expr t = c.thread();
  const int width = c.pick({32, 32, 32, 16, 8});
  const int reach = c.slip() ? 2 * width : width;
  const Expr group_mask = width == 32 ? Expr(-1) : Expr((1 << width) - 1) << (c.lane() & (32 - width));
  const auto order = [&]() -> Block {
    if (c.slip()) return c.percent(50) ? Block{} : Block{collective(Kind::Vote, variable(0), "ballot", {t & 1})};
    return c.percent(40) ? c.sync() : Block{warp_barrier(group_mask)};
  };
  Expr partner = c.percent(50) ? t ^ c.between(1, reach - 1) : (t & -reach) + c.permute(t & (reach - 1), reach);
  if (c.slip()) partner = t + 1;
  Place written = c.at(array, t);
  Place read = c.at(array, partner);
  written.is_volatile = read.is_volatile = c.percent(10);

  Block code{store(written, c.payload())};
  code += order();
  code += c.consume(read);
  if (c.percent(40)) {
    code += order();
    code += store(written, c.payload());
  }
  if (c.percent(30)) {
    code += collective(Kind::Shuffle, variable(0), c.pick({"up", "down", "bfly", "idx"}), {variable(0), 2});
  }
  return code += c.sync();
}

// Every thread loads, as if the compiler had hoisted that, but those whose word is being written drop the value.
Block hoisted_load(Choices& c) {
  const Array array = c.shared_array();
  const Expr t = c.thread(), value = c.fresh_variable();
  const int split = c.between(1, c.threads - 1);
  Block code{c.when(split <= t, {store(c.at(array, t), c.payload())}), load(value, c.at(array, t + 1))};
  const Expr is_wanted = t + 1 < c.about(split);
  code += c.percent(50) ? assign(variable(0), variable(0) + choose(is_wanted, value, 0))
                        : c.when(is_wanted, {assign(variable(0), variable(0) + value)});
  return code += c.sync();
}

Block same_value_writes(Choices& c) {
  const Array array = c.shared_array();
  const int group = c.pick({2, 4, 32, 1024});
  const Expr slot = c.quotient(c.thread(), group);
  Expr value = c.pick<Expr>({7, c.uniform(), slot, slot * 3 + parameter(2)});
  if (c.slip()) value = c.pick({c.quotient(c.thread(), group / 2), c.divergent_condition(), variable(0)});
  Block code;
  if (c.percent(25)) {
    const Expr loaded = c.fresh_variable();
    code += load(loaded, c.at(Array::Control, value & 63));
    value = loaded;
  }
  code += store(c.at(array, slot), value);
  code += c.sync();
  code += read_any(c, array, (c.threads + group - 1) / group);
  return code += c.sync();
}

Block data_dependent_index(Choices& c) {
  const Array array = c.shared_array();
  const Expr t = c.thread();
  const Expr key = c.fresh_variable();
  Block code{load(key, c.at(Array::Control, t))};
  const Expr slot = c.slip() ? t + (key & 1) : t * 4 + (key & (c.slip() ? 7 : 3));
  const Place written = c.at(array, slot);
  code += store(written, c.payload());
  code += c.sync();
  code += c.consume(c.at(array, apply(Op::RemUnsigned, key, c.threads)));
  return code += c.sync();
}

// One pointer is either of two arrays, possibly in different memory spaces; the other access takes the other array.
Block chosen_pointer(Choices& c) {
  const Array a = c.pick({Array::SharedA, Array::DynamicA});
  const Array b = c.slip() ? Array::DynamicB : c.pick({Array::SharedB, Array::SharedB, Array::Out});
  Place written = c.at(a, c.permute(c.thread(), c.threads));
  Place read = c.at(b, c.any_index(c.threads));
  written.alternative = b;
  read.alternative = a;
  written.condition = c.slip() ? c.divergent_condition() : c.uniform_condition();
  read.condition = c.slip() ? c.uniform_condition() : written.condition;
  Block code{store(written, c.payload())};
  if (c.percent(40)) code += c.sync();
  code += c.consume(read);
  return code += c.sync();
}

Block matrix_load(Choices& c) {
  if ((c.threads % 32 != 0 || c.has_lost_threads) && !c.slip()) return exchange(c);
  const Array array = c.shared_array();
  const Expr t = c.thread();
  const Expr fragment = c.fresh_variable();
  const bool stays_in_warp = c.percent(50);
  const Place written = c.at(array, t, 16);
  Block code{store(written, c.payload())};
  code += (stays_in_warp != c.slip()) ? Block{warp_barrier()} : c.sync();
  const Place rows = c.at(array, stays_in_warp ? t ^ c.below(32) : c.permute(t, c.threads), 16);
  const Statement gather{Kind::LoadMatrix, fragment.value, {}, {rows}, c.pick({1, 2, 4}), c.pick({"", ".trans"})};
  code += c.slip() ? c.when(c.divergent_condition(), {gather}) : gather;
  code += assign(variable(0), variable(0) ^ fragment);
  if (c.percent(30)) {
    code += c.sync();
    code += store(written, c.payload());
  }
  return code += c.sync();
}

// The first warp hands data to the second.
Block named_barriers(Choices& c) {
  if (c.threads % 32 != 0 || c.threads < 64 || c.has_lost_threads) return warp_exchange(c);
  const Array array = c.shared_array();
  const Expr t = c.thread();
  Statement signal = barrier(c.pick({"bar.arrive", "bar.sync"}), 2);
  Statement await = barrier(c.slip() ? "bar.arrive" : "bar.sync", c.slip() ? 3 : 2);
  signal.values = await.values = {64};
  const Place written = c.at(array, t);
  Block producer{store(written, c.payload()), signal};
  if (c.slip()) std::swap(producer[0], producer[1]);
  Block consumer{await};
  consumer += read_any(c, array, 32);
  const Statement second_warp = c.when(t < 64, consumer);
  Block code{c.when(t < 32, producer, {second_warp})};
  return code += c.sync();
}

Block private_work(Choices& c) {
  if (c.percent(40)) return c.consume(c.at(Array::Control, c.any_index(c.threads)));
  if (c.percent(40)) return {assign(variable(0), variable(0) ^ c.arithmetic(3))};
  const Place written = c.at(Array::Local, c.arithmetic(1) & 7);
  Block code{store(written, c.payload())};
  return code += c.consume(written);
}

}  // namespace syncprove::fuzz
