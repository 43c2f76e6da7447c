#include "fuzz/blackwell/builder.h"

#include <fmt/format.h>

#include <algorithm>

namespace syncprove::fuzz::blackwell {

void Builder::add_ring(Mbarriers first, int slots, int count, const std::string& name) {
  std::fill_n(counts_.begin() + first, slots, amount(count, pick({1, (count + 1) / 2}), "wrong count of " + name));
}

Block Builder::fence(const char* side) const {
  return has_fences_ ? Block{assembly(fmt::format("tcgen05.fence::{}_thread_sync;", side))} : Block{};
}

Block Builder::meet(bool spans_cluster, const std::string& name) {
  Block code = fence("before");
  const bool in_cluster = spans_cluster && !errs("only the block's " + name);
  code += unless_dropped(in_cluster ? sync_cluster() : Block{barrier()}, name);
  return code += fence("after");
}

std::string Builder::in_even_block(int operand, int rank_operand) const {
  if (clears_peer_bit_) return fmt::format(".reg .b32 far; and.b32 far, ${}, 0xFEFFFFFF; ", operand);
  return fmt::format(".reg .b32 far; and.b32 far, ${}, -2; mapa.shared::cluster.u32 far, ${}, far; ", rank_operand,
                     operand);
}

Statement Builder::arrive_in_even_block(const Place& barrier) const {
  return assembly(
      fmt::format("{{ {}mbarrier.arrive{}.shared::cluster.b64 _, [far]; }}", in_even_block(0, 1), remote_ordering()),
      {barrier}, {rank});
}

Waiter::Waiter(Builder& builder, const Cursor& cursor, Mbarriers ring, bool starts_free, const std::string& name)
    : builder_(builder),
      barrier_(builder.mbarrier(cursor.stage() + ring)),
      parity_(cursor.parity("the wait for " + name)),
      name_(name),
      peeks_(builder.percent(30)),
      passed_(builder.fresh_variable()) {
  if (starts_free != builder.errs("wrong parity for " + name)) parity_ = parity_ ^ 1;
}

Block Waiter::peek() const {
  if (!peeks_) return {};
  const Expr parity = builder_.errs("wrong parity in an early test") ? parity_ ^ 1 : parity_;
  return builder_.unless_dropped({builder_.test(passed_, barrier_, parity)}, "early test");
}

Block Waiter::wait() const {
  Block code = builder_.unless_dropped(builder_.wait(barrier_, parity_), "wait for " + name_);
  if (peeks_) code = {builder_.when(equal(passed_, builder_.errs("early test inverted") ? 1 : 0), code)};
  return code += builder_.fence("after");
}

}  // namespace syncprove::fuzz::blackwell
