#include "fuzz/hopper/builder.h"

#include <fmt/format.h>

namespace syncprove::fuzz::hopper {
namespace {

constexpr int kStagingOffset = 13 << 10;
constexpr int kMbarrierOffset = 15 << 10;

}  // namespace

Builder::Builder(uint64_t seed, const Dim3& block, const Target& target, std::set<int> mistakes)
    : Fallible(seed, block, std::move(mistakes)),
      target(target),
      elects(percent(target.allowances.elected_lane ? 80 : 10)),
      is_dynamic_(percent(60)),
      wait_style_(below(6)) {}

Place Builder::tile(const Expr& index, int bytes) const {
  return {is_dynamic_ ? Array::DynamicA : Array::SharedA, index, bytes};
}

Place Builder::mbarrier(const Expr& index) const {
  return is_dynamic_ ? tile(index + kMbarrierOffset / 8, 8) : Place{Array::SharedB, index, 8};
}

Place Builder::staging(const Expr& index, int bytes) const { return tile(index + kStagingOffset / bytes, bytes); }

Block Builder::prologue() {
  Block code;
  if (target.cluster > 1) code += assembly(rank, 1, "mov.u32 $0, %cluster_ctarank;");
  const Expr number = quotient(thread(), 32);
  return code += percent(40) ? collective(Kind::Shuffle, warp, "idx", {number, 0}) : assign(warp, number);
}

Block Builder::in_leader(Block body, bool by_number) {
  if (!elects || by_number) return {when(equal(lane(), 0), std::move(body))};
  const Expr elected = fresh_variable();
  return {assembly(elected, 1, "{ .reg .pred e; elect.sync _|e, 0xffffffff; selp.b32 $0, 1, 0, e; }"),
          when(elected, std::move(body))};
}

Block Builder::in_leader_of(const Group& group, Block body, bool by_number) {
  if (!elects || by_number) return {when(equal(thread(), group.first), std::move(body))};
  return {when(equal(warp * 32, group.first), in_leader(std::move(body)))};
}

Block Builder::sync_group(const Group& group) {
  if (group.size == threads) return {barrier()};
  if (group.size == 32 && percent(70)) return {warp_barrier()};
  return {named_barrier("bar.sync", group.barrier, group.size)};
}

Block Builder::sync_cluster(bool is_relaxed) {
  const bool is_aligned = percent(50);
  const char* suffix = is_aligned ? ".aligned" : "";
  Block code;
  if (is_aligned) code += warp_barrier();
  code +=
      assembly(fmt::format("barrier.cluster.arrive{}{};", is_relaxed ? ".relaxed" : pick({"", ".release"}), suffix));
  return code += assembly(fmt::format("barrier.cluster.wait{};", suffix));
}

Block Builder::initialize(const std::vector<int>& counts, bool for_cluster) {
  has_cluster_scope_ = for_cluster && !cuts_corner(target.allowances.cluster_scope, "remote arrival at block scope");
  Block inits;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] != 0)
      inits += assembly("mbarrier.init.shared::cta.b64 [$0], $1;", {mbarrier(static_cast<int>(i))}, {counts[i]});
  }
  if (inits.empty()) return {};
  if (percent(30) && errs("one mbarrier not initialised")) inits.erase(inits.begin() + below(inits.size()));
  const bool is_relaxed = for_cluster && percent(60);
  const Block fence{assembly("fence.mbarrier_init.release.cluster;")};
  if (is_relaxed) inits += unless_dropped(fence, "fence after init");
  if (!is_relaxed && percent(30)) inits += percent(50) ? fence : proxy_fence();
  const bool by_all_lanes =
      target.is_blackwell && percent(20) && cuts_corner(target.allowances.converged_lanes, "all lanes initialise");
  Block code = by_all_lanes ? Block{when(equal(warp, 0), std::move(inits))} : in_leader_of({0}, std::move(inits));
  if (!for_cluster) return code += unless_dropped({barrier()}, "barrier after init");
  if (errs("init published only in the block")) return code += barrier();
  if (percent(30)) code += barrier();
  return code += sync_cluster(is_relaxed);
}

std::string Builder::test_opcode() const {
  return fmt::format("mbarrier.{}_wait.parity{}.shared::cta.b64", wait_style_ == 0 ? "test" : "try",
                     has_cluster_scope_ ? ".acquire.cluster" : "");
}

Statement Builder::test(const Expr& passed, const Place& barrier, const Expr& parity) const {
  return assembly(passed, 1, "{ .reg .pred w; " + test_opcode() + " w, [$1], $2; selp.b32 $0, 1, 0, w; }", {barrier},
                  {parity});
}

Block Builder::wait(const Place& barrier, const Expr& parity) {
  const Expr passed = fresh_variable();
  const Statement once = test(passed, barrier, parity);
  const Expr failed = equal(passed, 0);
  if (percent(25) && errs("wait without a loop")) return {once};
  if (wait_style_ <= 1) return {loop(passed, 0, failed, passed, {once})};
  const char* ending = wait_style_ == 2 ? "@w bra PASSED; bra AGAIN; PASSED: }" : "@!w bra AGAIN; }";
  const Statement spin =
      assembly("{ .reg .pred w; AGAIN: " + test_opcode() + " w, [$0], $1; " + ending, {barrier}, {parity});
  return wait_style_ == 3 ? Block{once, when(failed, {spin})} : Block{spin};
}

Statement Builder::arrive_in(const Expr& block_rank, const Place& barrier) {
  return assembly(
      fmt::format(
          "{{ .reg .b32 far; mapa.shared::cluster.u32 far, $0, $1; mbarrier.arrive{}.shared::cluster.b64 _, [far]; }}",
          remote_ordering()),
      {barrier}, {block_rank});
}

Block Builder::proxy_fence() { return {assembly(pick({"fence.proxy.async;", "fence.proxy.async.shared::cta;"}))}; }

std::string describe_matrix(const std::string& name, int operand, uint64_t fields, int slice, bool in_halves) {
  const std::string start = fmt::format(
      ".reg .b32 {0}_low; .reg .b64 {0}; and.b32 {0}_low, ${1}, 0x3ffff; shr.u32 {0}_low, {0}_low, 4; ", name, operand);
  const std::string whole = in_halves
                                ? fmt::format("or.b32 {0}_low, {0}_low, {1:#x}; mov.b64 {0}, {{{0}_low, {2:#x}}}; ",
                                              name, fields & UINT32_MAX, fields >> 32)
                                : fmt::format("cvt.u64.u32 {0}, {0}_low; or.b64 {0}, {0}, {1:#x}; ", name, fields);
  return start + whole + (slice == 0 ? "" : fmt::format("add.s64 {0}, {0}, {1}; ", name, 2 * slice));
}

}  // namespace syncprove::fuzz::hopper
