#include "restructure/fold.h"

#include <fmt/core.h>

#include "restructure/contraction.h"
#include "restructure/patch.h"
#include "restructure/rewrites.h"

namespace syncprove::restructure {
namespace {

class Folder {
 public:
  explicit Folder(const Traced& kernel)
      : kernel_(kernel), listing_(kernel.listing), patch_(listing_), is_live_(listing_.size()) {
    for (BlockId id = 0; id < kernel.flow.size(); ++id) {
      for (LineId line = kernel.flow[id].first; line < kernel.flow[id].end; ++line)
        is_live_[line] = kernel.trace.reached[id] && listing_[line].is_code();
    }
  }

  Listing run(bool with_parameters) {
    for (LineId line = 0; line < listing_.size(); ++line) {
      if (listing_[line].is_code() && !is_live_[line]) patch_.replace(line, {});
      if (is_live_[line] && listing_[line].is("mov")) state_block_size(line);
    }
    for (const auto& [place, number] : kernel_.trace.constants) {
      const auto [line, name] = place;
      if (listing_[line].is("cvt")) {
        hide_from_ptxas(line);
      } else if (with_parameters) {
        patch_.insert(line + 1, {fmt::format("mov.b{} {}, {};", listing_.register_bits(name), name, number)});
      }
    }
    settle_branches();
    return patch_.apply();
  }

 private:
  void state_block_size(LineId line) {
    ptx::Statement move = listing_[line].front();
    for (size_t axis = 0; axis < 3; ++axis) {
      if (move.operands[1].name != fmt::format("%ntid.{}", "xyz"[axis]) || move.operands[1].value != 0) continue;
      move.operands[1] = {.kind = ptx::Operand::Kind::Integer, .value = kernel_.launch.block.extent[axis]};
      patch_.replace(line, {print(move)});
    }
  }

  /// ptxas would work out what follows from a constant float exactly, where the device only approximates. So the
  /// integer is multiplied by a 1 that ptxas does not see through.
  void hide_from_ptxas(LineId line) {
    ptx::Statement conversion = listing_[line].front();
    const std::string_view source = conversion.operands[1].name;
    const unsigned bits = listing_.register_bits(source);
    if (source.starts_with(Patch::kRegisterStart) || bits < 16) return;
    const std::string one = patch_.new_register(32), same = patch_.new_register(bits);
    patch_.insert(line, {fmt::format("mov.u32 {}, %lanemask_eq;", one), fmt::format("popc.b32 {0}, {0};", one),
                         fmt::format("cvt.u{}.u32 {}, {};", bits, same, one),
                         fmt::format("mul.lo.u{0} {1}, {1}, {2};", bits, same, source)});
    conversion.operands[1].name = same;
    patch_.replace(line, {print(conversion)});
  }

  void settle_branches() {
    Names targets;
    for (BlockId id = 0; id < kernel_.flow.size(); ++id) {
      const Block& block = kernel_.flow[id];
      if (block.taken == kNone || !kernel_.trace.reached[id]) continue;
      const LineId line = block.end - 1, target = kernel_.flow[block.taken].first;
      const auto& [taken, falls] = kernel_.trace.branches[id];
      ptx::Statement jump = listing_[line].front();
      const bool leads_to_next =
          listing_[line].is("bra") && target > line &&
          std::find(is_live_.begin() + line + 1, is_live_.begin() + target, true) == is_live_.begin() + target;
      if (taken.empty() || leads_to_next) {
        patch_.replace(line, {});
        continue;
      }
      if (listing_[line].is("bra")) targets.insert(jump.operands[0].name);
      if (!falls.empty() || jump.guard.empty()) continue;
      jump.guard = {};
      patch_.replace(line, {print(jump)});
    }
    for (LineId line = 0; line < listing_.size(); ++line) {
      const std::string_view label = listing_[line].front().text;
      if (listing_[line].is(ptx::Statement::Kind::Label) && label.starts_with(Patch::kLabelStart) &&
          !targets.contains(label))
        patch_.replace(line, {});
    }
  }

  const Traced& kernel_;
  const Listing& listing_;
  Patch patch_;
  std::vector<bool> is_live_;
};

}  // namespace

Listing fold(const Traced& kernel) { return Folder(kernel).run(false); }

std::optional<Rewrite> state_launch(const Traced& kernel) {
  const std::unique_ptr<Traced> rounded = Traced::of(pin_rounding(kernel.listing), kernel.launch);
  const std::unique_ptr<Traced> folded = Traced::of(Folder(*rounded).run(true), kernel.launch);
  if (folded == nullptr || !keeps_values(*rounded, *folded, {})) return std::nullopt;
  return Rewrite{.listing = folded->listing, .keeps_values = true};
}

}  // namespace syncprove::restructure
