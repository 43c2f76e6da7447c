#include "fuzz/generator.h"

#include <algorithm>

#include "fuzz/free_form.h"
#include "fuzz/idioms.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

constexpr int kMaxDepth = 2;

class Composer {
 public:
  Composer(Choices& choices, Kernel& kernel) : c(choices), kernel_(kernel) {}

  Block sequence(int depth, int length) {
    const size_t uniforms = c.uniforms.size();
    Block code;
    for (; length > 0; --length) code += depth < kMaxDepth && c.percent(40) ? construct(depth + 1) : idiom();
    c.uniforms.resize(uniforms);
    return code;
  }

 private:
  Block idiom() {
    const auto common = {
        exchange,     exchange,      disjoint_accesses, disjoint_accesses, arbitrary_accesses, rotating_buffers,
        copy_batches, copy_pipeline, warp_exchange,     rotation,          rotation,           masked_collectives,
        atomics};
    const auto rare = {correlated_guards, same_value_writes, data_dependent_index, chosen_pointer,
                       matrix_load,       named_barriers,    tree_reduction,       scan,
                       strided_fill,      moving_cursor,     compaction,           wrapping_ring,
                       hoisted_load,      volatile_exchange, awaited_flag,         countdown};
    const auto by_data = {butterfly_store, clamped_rows,    voted_branch,  polled_loop,   tickets,
                          elected_writer,  ranked_scatter,  growing_list,  probed_row,    run_time_rows,
                          pivot_update,    flagged_indices, counting_sort, counting_sort, carried_mask};
    return c.pick(c.percent(25) ? by_data : c.percent(60) ? common : rare)(c);
  }

  Block nested(int depth) { return sequence(depth, c.pick({1, 1, 1, 2})); }
  Expr agreed_condition() { return c.slip() ? c.divergent_condition() : c.uniform_condition(); }

  Block construct(int depth) {
    switch (c.below(12)) {
      case 0:
      case 1:
      case 2:
      case 3: return repetition(depth);
      case 4:
      case 5: return branch(depth);
      case 6: return divergent_work();
      case 7: return early_return(depth);
      case 8:
      case 9: return steered(depth);
      default: return c.is_in_function ? idiom() : call(depth);
    }
  }

  Block repetition(int depth) {
    const Expr i = c.fresh_variable();
    Expr trips = c.trip_count();
    if (c.slip() && c.percent(40)) trips = trips + c.divergent_condition();
    c.uniforms.push_back(i);
    Block body = nested(depth);
    if (c.percent(25)) {
      const Statement jump{c.pick({Kind::Break, Kind::Continue})};
      const Statement guarded = c.when(agreed_condition(), {jump});
      // Anywhere but at the start, the jump may skip the barrier that ends an idiom.
      body.insert(body.begin() + (c.slip() || c.slip() ? c.below(body.size() + 1) : 0), guarded);
    }
    c.uniforms.pop_back();
    switch (c.below(6)) {
      case 0: return {c.loop(i, trips, 0 < i, i - 1, body)};
      case 1: return {c.loop(i, 0, i < trips, i + 2, body)};
      case 2: return {c.loop(i, 0, unequal(i, trips), i + 1, body)};
      default: return {c.loop(i, 0, i < trips, i + 1, body)};
    }
  }

  Block branch(int depth) {
    const Expr condition = agreed_condition();
    const Block taken = nested(depth);
    return {c.when(condition, taken, c.percent(40) ? nested(depth) : Block{})};
  }

  Block divergent_work() {
    const Block work = private_work(c);
    const Expr i = c.fresh_variable();
    if (c.percent(60)) return {c.when(c.divergent_condition(), work)};
    return {c.loop(i, 0, i < (c.thread() & 3), i + 1, work)};
  }

  Block early_return(int depth) {
    // Further in, a loop may lead back to code that needs whole warps, or a function return to its caller's barriers.
    const bool is_divergent = (depth == 1 && c.percent(50)) || c.slip();
    c.has_lost_threads |= is_divergent;
    const Expr condition = is_divergent ? c.divergent_condition() : c.uniform_condition();
    const Statement exit = c.when(condition, {{Kind::Return}});
    Block code = nested(depth);
    code.insert(code.begin() + (c.slip() || c.slip() ? c.below(code.size() + 1) : 0), exit);
    return code;
  }

  /// Code that depends on a value which the threads load or compute together.
  Block steered(int depth) {
    const Expr value = c.fresh_variable();
    Block code;
    switch (c.slip() ? c.between(4, 6) : c.below(4)) {
      case 0: code += load(value, c.at(Array::Control, c.uniform())); break;
      case 1: code += broadcast(value); break;
      case 2:
        code += collective(Kind::BarrierReduce, value, c.pick({"popc", "and", "or"}), {data_condition(code)});
        break;
      case 3: code += rewritten_word(value); break;
      case 4: code += load(value, c.at(Array::Control, c.quotient(c.thread(), c.pick({1, 32})))); break;
      case 5: code += collective(Kind::Shuffle, value, "idx", {c.quotient(c.thread(), 16), 0}); break;
      default: code += {.kind = Kind::Vote, .target = value.value, .values = {c.divergent_condition()}, .form = "any"};
    }
    code += assign(value, value & 3);
    c.uniforms.insert(c.uniforms.end(), 2, value);
    code += c.percent(50) ? branch(depth) : repetition(depth);
    return code;
  }

  Expr data_condition(Block& code) {
    const Expr datum = c.fresh_variable();
    code += load(datum, c.at(Array::Control, c.thread()));
    return datum & 1;
  }

  Block broadcast(const Expr& value) {
    const Place cell = c.at(c.shared_array(), c.below(4));
    const Expr leader = c.below(c.threads);
    const Block publish{load(value, c.at(Array::Control, c.thread())), store(cell, value)};
    Block code{c.when(equal(c.thread(), leader), publish)};
    code += c.sync();
    code += load(value, cell);
    return code += c.sync();
  }

  /// The address is uniform, but the threads agree on the value only if barriers keep the store from their loads.
  Block rewritten_word(const Expr& value) {
    const Place word = c.at(Array::Control, c.below(4));
    const Expr next = c.pick({c.uniform() + 1, value + 1});
    Block code;
    const bool loads_first = c.percent(50);
    if (loads_first) code += load(value, word);
    if (!c.slip()) code += c.sync();
    code += c.when(equal(c.thread(), c.below(c.threads)), {store(word, next)});
    if (!c.slip()) code += c.sync();
    if (!loads_first || c.percent(50)) code += load(value, word);
    return code;
  }

  Block call(int depth) {
    const std::vector<Expr> uniforms = std::exchange(c.uniforms, {variable(kArgument)});
    c.is_in_function = true;
    kernel_.functions.push_back(nested(depth));
    c.is_in_function = false;
    c.uniforms = uniforms;
    Block code;
    for (int calls = c.between(1, 2); calls > 0; --calls) {
      const Expr argument = c.slip() ? c.thread() & 1 : c.uniform();
      const Array array = c.pick({Array::SharedA, Array::SharedB, Array::Out});
      code += {Kind::Call, 0, {argument}, {c.at(array, 0, 16)}, static_cast<int>(kernel_.functions.size()) - 1};
    }
    return code;
  }

  Choices& c;
  Kernel& kernel_;
};

}  // namespace

Dim3 generate_block(uint64_t seed) {
  return oracle::Random(seed).pick<Dim3>({{32, 1, 1},  {64, 1, 1},  {64, 1, 1},  {64, 1, 1}, {64, 1, 1}, {96, 1, 1},
                                          {128, 1, 1}, {128, 1, 1}, {256, 1, 1}, {7, 1, 1},  {33, 1, 1}, {48, 1, 1},
                                          {65, 1, 1},  {8, 8, 1},   {16, 4, 1},  {32, 2, 1}, {10, 5, 1}, {3, 32, 1},
                                          {4, 4, 4},   {5, 3, 3},   {288, 1, 1}});
}

Kernel generate_kernel(std::string name, uint64_t seed, const Dim3& block, int max_parts) {
  oracle::Random random(seed);
  const int slip_percent = random.pick({0, 0, 6, 10, 15, 25});
  Kernel kernel{.name = std::move(name),
                .computes_unsigned = random.percent(50),
                .multiplies_to_divide = random.percent(65),
                .has_slips = slip_percent != 0};
  Choices c(random.bits(), block, slip_percent);
  const int parts = std::min(max_parts, random.pick({1, 1, 1, 2, 2, kMaxParts}));
  kernel.body = kernel.has_slips && random.percent(45) ? free_form(c) : Composer(c, kernel).sequence(0, parts);
  // Beyond what the idioms touch, or else right in it, so that a barrier may be needed for global memory alone.
  const int offset = random.percent(75) ? 2 * kSharedBytes : 0;
  kernel.body += store(c.at(Array::Out, c.thread() + offset), variable(0));
  return kernel;
}

void initialize_shared_memory(Kernel& kernel, const Dim3& block) {
  Choices c(0, block, 0);
  const Expr i = variable(kArgument);
  Block stores;
  for (const Array array : {Array::SharedA, Array::SharedB, Array::DynamicA}) stores += store({array, i, 16}, i);
  const Block prologue{c.loop(i, c.thread(), i < kSharedBytes / 16, i + c.threads, stores), barrier()};
  kernel.body.insert(kernel.body.begin(), prologue.begin(), prologue.end());
}

}  // namespace syncprove::fuzz
