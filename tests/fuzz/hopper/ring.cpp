#include "fuzz/hopper/ring.h"

#include <fmt/format.h>

#include <array>

namespace syncprove::fuzz::hopper {
namespace {

constexpr int kChunksPerBox = kBoxBytes / 16;
constexpr int kBoxesWithA = 5;
constexpr int kSums = 8;

/// Ways to describe one box as B. Swizzled rows of 64 bytes hold two slices of K.
struct Layout {
  int columns;
  uint64_t swizzle, leading, stride;
  bool is_transposed;
  int slices;
};
constexpr std::array kLayouts{Layout{16, 0, 128, 256, false, 1}, Layout{16, 3, 16, 256, false, 1},
                              Layout{8, 2, 16, 512, false, 2}, Layout{16, 0, 256, 128, true, 1}};

std::string describe(const std::string& name, int operand, const Layout& layout, int slice, bool in_halves) {
  return describe_matrix(name, operand, layout.swizzle << 62 | layout.stride << 28 | layout.leading << 12, slice,
                         in_halves);
}

}  // namespace

Cursor::Cursor(Builder& builder, int stages, int wrapping_percent)
    : count(builder.fresh_variable()),
      builder_(builder),
      stages_(stages),
      wraps_(builder.percent(wrapping_percent)),
      stage_(builder.fresh_variable()),
      phase_(builder.fresh_variable()) {}

Expr Cursor::parity(const std::string& role) const {
  return builder_.errs("seldom a wrong parity in " + role) ? phase() ^ seldom() : phase();
}

Expr Cursor::seldom() const {
  const Expr at_stage = equal(stage(), builder_.below(stages_));
  return builder_.pick<Expr>({at_stage, at_stage, phase(), at_stage & phase(), at_stage & (phase() ^ 1)});
}

Block Cursor::in_order(Block work, const Block& signal, const std::string& mistake) const {
  if (!builder_.errs("seldom an " + mistake)) return work += signal;
  const Expr is_early = seldom();
  Block code{builder_.when(is_early, signal)};
  return (code += work) += builder_.when(equal(is_early, 0), signal);
}

Block Cursor::advance() const {
  Block code{assign(count, count + 1)};
  if (!wraps_) return code;
  const Expr flipped = builder_.errs("phase never flips") ? phase_ : phase_ ^ 1;
  const Expr is_past =
      equal(stage_, builder_.percent(50) ? builder_.amount(stages_, 1, "wraps at the wrong stage") : stages_);
  code += assign(stage_, stage_ + 1);
  if (builder_.percent(50)) return code += builder_.when(is_past, {assign(phase_, flipped), assign(stage_, 0)});
  return code += Block{assign(phase_, choose(is_past, flipped, phase_)), assign(stage_, choose(is_past, 0, stage_))};
}

Block Cursor::skip(const Expr& steps) const {
  Block code{assign(count, count + steps)};
  if (!wraps_) return code;
  code += builder_.unless_dropped({assign(phase_, phase_ ^ (builder_.quotient(stage_ + steps, stages_) & 1))},
                                  "phase of a skip");
  return code += assign(stage_, builder_.modulo(stage_ + steps, stages_));
}

Block Cursor::catch_up(const Cursor& other) const {
  if (!wraps_) return {assign(count, other.wraps_ ? other.stage_ : other.count)};
  return {assign(stage_, other.stage())};
}

Ring::Ring(Builder& builder, int stages, Transport transport, Reader reader, bool multicasts)
    : stages(stages),
      transport(transport),
      reader(reader),
      multicasts(multicasts),
      builder_(builder),
      boxes_(multicasts ? builder.target.cluster : builder.pick({1, 1, 2})),
      sums_(builder.fresh_variable()) {
  if (reader == Reader::Wgmma && builder.percent(25)) boxes_ = kBoxesWithA;
  for (int i = 1; i < kSums; ++i) builder.fresh_variable();
}

Place Ring::part(const Expr& stage, const Expr& index, int bytes) const {
  return builder_.tile(stage * (boxes_ * kBoxBytes / bytes) + index, bytes);
}

Block Ring::fill_in_bulk(const Expr& stage, const Expr& step) const {
  Builder& b = builder_;
  const int cluster = b.target.cluster;
  const bool by_tensor = transport == Transport::Tensor;
  const int mask = multicasts && b.errs("multicast to one block") ? 1 : (1 << cluster) - 1;
  const std::string form =
      fmt::format("{{ {}cp.async.bulk{}.shared::cluster.global.mbarrier::complete_tx::bytes{} [$0], {}, [$2]{}; }}",
                  multicasts ? fmt::format(".reg .b16 mask; mov.b16 mask, {}; ", mask) : "",
                  by_tensor ? ".tensor.2d" : "", multicasts ? ".multicast::cluster" : "",
                  by_tensor ? "[$1, {0, $3}]" : fmt::format("[$1], {}", kBoxBytes), multicasts ? ", mask" : "");
  Block copies;
  const int spacing = boxes_ > 1 && b.errs("boxes overlap") ? kChunksPerBox - 8 : kChunksPerBox;
  for (int box = 0; box < boxes_; ++box) {
    const Place source =
        by_tensor ? b.global(Array::TensorMaps, 0, kMapBytes) : b.global(Array::In, step * kChunksPerBox, 16);
    const Statement copy = assembly(form, {part(stage, box * spacing, 16), source, full(stage)}, {step});
    copies += multicasts ? b.when(equal(b.rank, box % cluster), {copy}) : copy;
  }
  const int bytes = b.amount(boxes_ * kBoxBytes, b.pick({16, kBoxBytes}), "wrong byte total");
  if (b.percent(30) && b.errs("copy skipped in one step")) copies = {b.when(unequal(step, b.below(5)), copies)};
  Block code;
  switch (b.below(5)) {
    case 0: return copies += arrive_expecting(full(stage), bytes);
    case 1:
      code += assembly("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [$0], $1;", {full(stage)}, {bytes});
      return (code += copies) += arrive(full(stage));
    default: return (code += arrive_expecting(full(stage), bytes)) += copies;
  }
}

Block Ring::fill_by_lanes(const Expr& stage, const Expr& step) const {
  Block code;
  for (int box = 0; box < boxes_; ++box) {
    const Expr chunk = builder_.lane() + box * kChunksPerBox;
    const Place destination = part(stage, chunk, 16);
    const Place source = Builder::global(Array::In, step * kChunksPerBox + chunk, 16);
    code +=
        transport == Transport::Stores ? store(destination, step) : Statement{Kind::Copy, 0, {}, {destination, source}};
  }
  return code;
}

Block Ring::fence_after_filling() const {
  if (reader != Reader::Wgmma) return {};
  const bool is_allowed = transport == Transport::Copies && builder_.target.allowances.proxy_fence;
  return builder_.cuts_corner(is_allowed, "dropped fence after filling") ? Block{} : builder_.proxy_fence();
}

Statement Ring::start_product(const Expr& stage, int layout_number, int slice, const Expr& fragment) const {
  const Layout& layout = kLayouts[layout_number];
  const int sums = layout.columns / 2;
  const bool in_halves = builder_.percent(50);
  const bool describes_a = boxes_ == kBoxesWithA;
  std::string form = "{ " + describe("b", sums, layout, slice, in_halves);
  if (describes_a) form += describe("a", sums + 1, kLayouts[0], 0, in_halves);
  form +=
      fmt::format("wgmma.mma_async.sync.aligned.m64n{}k16.f32.f16.f16 {{$0, $1, $2, $3{}}}, {}, b, 1, 1, 1, {}{:d}; }}",
                  layout.columns, sums == kSums ? ", $4, $5, $6, $7" : "",
                  describes_a ? "a" : fmt::format("{{${0}, ${0}, ${0}, ${0}}}", sums + 1), describes_a ? "0, " : "",
                  layout.is_transposed);
  if (describes_a) return assembly(sums_, sums, form, {part(stage, 0, 16), part(stage, kChunksPerBox, 16)});
  return assembly(sums_, sums, form, {part(stage, 0, 16)}, {fragment});
}

Block Ring::read(const Expr& stage) const {
  Builder& b = builder_;
  const Expr where = stages > 1 && b.errs("reads the next stage") ? b.modulo(stage + 1, stages) : stage;
  if (reader == Reader::Loads) {
    return b.consume(part(where, b.modulo(b.thread() * b.pick({1, 3, 5}) + b.below(64), boxes_ * kBoxBytes / 4), 4));
  }
  if (reader == Reader::Matrices) {
    const Expr fragment = b.fresh_variable();
    const Place row = part(where, b.lane() + b.below(boxes_) * kChunksPerBox, 16);
    return {{Kind::LoadMatrix, fragment.value, {}, {row}, b.pick({1, 2, 4})},
            assign(variable(0), variable(0) + fragment)};
  }
  Block code;
  if (!b.cuts_corner(b.target.allowances.register_hazard, "dropped wgmma.fence"))
    code += assembly(sums_, kSums, "wgmma.fence.sync.aligned;");
  const int layout = b.below(kLayouts.size());
  for (int slice = 0; slice < kLayouts[layout].slices; ++slice) code += start_product(where, layout, slice, b.warp);
  code += b.unless_dropped({assembly("wgmma.commit_group.sync.aligned;")}, "wgmma commit");
  return b.errs("sums read in flight") ? code += collect() : code;
}

Block Ring::await_reads(int groups_left) const {
  if (reader != Reader::Wgmma) return {};
  const int left = groups_left + (builder_.errs("wgmma wait too loose") ? 1 : 0);
  return {assembly(sums_, kSums, fmt::format("wgmma.wait_group.sync.aligned {};", left))};
}

Block Ring::fence_after_reading() const {
  if (reader == Reader::Wgmma || !fills_by_async_proxy()) return {};
  return builder_.cuts_corner(builder_.target.allowances.proxy_fence, "dropped fence after reading")
             ? Block{}
             : builder_.proxy_fence();
}

Block Ring::collect() const {
  if (reader != Reader::Wgmma) return {};
  return {assign(variable(0), variable(0) ^ sums_ ^ variable(sums_.value + 3))};
}

Epilogue::Epilogue(Builder& builder, Group group, Expr slot)
    : builder_(builder),
      group_(std::move(group)),
      slot_(std::move(slot)),
      buffers_(builder.between(1, 2)),
      count_(builder.fresh_variable()) {}

Block Epilogue::write(const Expr& buffer) const {
  Builder& b = builder_;
  const Expr member = b.thread() - group_.first;
  const int bytes = kBoxBytes / group_.size;
  if (b.percent(50) || bytes < 4) return {fuzz::store(b.staging(buffer * group_.size + member, bytes), variable(0))};
  const int rows = 2 * bytes;
  const Place row = b.staging(buffer * kChunksPerBox + b.quotient(member, 32) * rows + (b.lane() & (rows - 1)), 16);
  const char* fragments = bytes == 4 ? "$1" : (bytes == 8 ? "$1, $1" : "$1, $1, $1, $1");
  return {assembly(fmt::format("stmatrix.sync.aligned.m8n8.x{}.shared.b16 [$0], {{{}}};", bytes / 4, fragments), {row},
                   {variable(0)})};
}

Block Epilogue::send(const Expr& buffer, const Expr& tile) const {
  Builder& b = builder_;
  Block code;
  const Expr box = (tile * 2 + slot_) * 4 + b.rank;
  if (b.percent(40)) {
    const Place destination = b.global(Array::Control, box * kChunksPerBox, 16);
    code += assembly(fmt::format("cp.async.bulk.global.shared::cta.bulk_group [$0], [$1], {};", kBoxBytes),
                     {destination, b.staging(buffer * kChunksPerBox, 16)});
  } else {
    for (int byte = 0; byte < kBoxBytes; byte += b.target.store_box_bytes()) {
      code += assembly("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [$0, {0, $2}], [$1];",
                       {b.global(Array::TensorMaps, 1, kMapBytes), b.staging(buffer * kChunksPerBox + byte / 16, 16)},
                       {box * 2 + byte / b.target.store_box_bytes()});
    }
  }
  return code += b.unless_dropped({assembly("cp.async.bulk.commit_group;")}, "bulk commit");
}

Block Epilogue::await(int groups_left) const {
  Builder& b = builder_;
  const int left = groups_left + (b.errs("bulk wait too loose") ? 1 : 0);
  const bool by_number =
      b.elects && b.cuts_corner(b.target.allowances.elected_lane, "lane 0 waits for the elected lane");
  return b.in_leader_of(group_,
                        {assembly(fmt::format("cp.async.bulk.wait_group{} {};", b.pick({".read", ".read", ""}), left))},
                        by_number);
}

Block Epilogue::store(const Expr& tile) const {
  Builder& b = builder_;
  const Expr buffer = slot_ * 2 + (buffers_ == 1 ? Expr(0) : count_ & 1);
  Block code = await(b.percent(75) ? buffers_ - 1 : 0);
  code += b.unless_dropped(b.sync_group(group_), "barrier before the epilogue");
  code += write(buffer);
  const bool issuer_fences = b.cuts_corner(b.target.allowances.proxy_fence, "only the issuer fences");
  const Block fence = b.errs("epilogue fences global memory")
                          ? Block{assembly("fence.proxy.async.global;")}
                          : b.unless_dropped(b.proxy_fence(), "fence in the epilogue");
  if (!issuer_fences) code += fence;
  code += b.unless_dropped(b.sync_group(group_), "barrier in the epilogue");
  Block issue = issuer_fences ? fence : Block{};
  code += b.in_leader_of(group_, issue += send(buffer, tile));
  return code += assign(count_, count_ + 1);
}

Block Epilogue::drain() const { return await(0); }

}  // namespace syncprove::fuzz::hopper
