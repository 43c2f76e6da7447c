// A barrier keeps warpgroups in step, so they all idle while they await a matrix product. The refill at the end of the
// loop moves into those waits: its addresses are computed during the first, and its barrier and copies come during the
// last.
//
// The copies pass no wait, so they are in flight wherever they were not before, and the new proof shows that nothing
// there touches their bytes. Nothing passes a global access.
#include <fmt/core.h>

#include <deque>

#include "restructure/patch.h"
#include "restructure/rewrites.h"

namespace syncprove::restructure {
namespace {

bool is_refill(const Line& line) { return line.is("cp.async") || line.is_block_barrier(); }

bool is_weak_global_load(const Line& line) {
  return line.is("ld.global") &&
         !ptx::Opcode(line.front().text).has_any({"volatile", "relaxed", "acquire", "cv", "mmio"});
}

class Raiser {
 public:
  Raiser(const Listing& listing, const Block& body, Patch& patch) : listing_(listing), body_(body), patch_(patch) {}

  /// The line of the first copy, if they were raised.
  std::optional<LineId> run() {
    if (!find_places() || !find_slice()) return std::nullopt;
    std::optional<LineId> first_copy;
    Code early, late;
    for (const LineId id : moved_) {
      const Line& line = listing_[id];
      if (is_refill(line)) {
        late.push_back(print(renamed(line.front())));
        patch_.replace(id, {});
        if (!first_copy && line.front().operands.size() > 2) first_copy = id;
      } else {
        clone(id, early);
      }
    }
    patch_.insert(first_wait_, early);
    patch_.insert(last_wait_, late);
    return first_copy;
  }

 private:
  bool find_places() {
    LineId committed = kNone;
    for (LineId id = body_.first; id < body_.end; ++id) {
      const Line& line = listing_[id];
      if (line.is("wgmma.commit_group")) committed = id + 1;
      if (!line.is("wgmma.wait_group") || line.front().operands[0].value != 0 || committed == kNone) continue;
      first_wait_ = std::min(first_wait_, committed);
      last_wait_ = std::exchange(committed, kNone);
    }
    last_product_ = committed;
    return committed != kNone && first_wait_ != kNone;
  }

  /// Finds the refill, and the lines after the first wait that its operands come from.
  bool find_slice() {
    Names needed;
    bool has_copy = false;
    for (LineId id = body_.end - 1; id-- > first_wait_;) {
      const Line& line = listing_[id];
      const ptx::Statement& statement = line.front();
      const auto gives_needed = [&](const ptx::Statement& one) {
        return !results_of(one).empty() && mentions(one.operands[0], needed);
      };
      if (is_refill(line) ? id < last_product_ : !may_be_passed(line) && !is_weak_global_load(line)) return false;
      if (!is_refill(line) && std::ranges::none_of(line.statements, gives_needed)) {
        if (is_weak_global_load(line) && !moved_.empty() && id >= last_wait_) return false;
        continue;
      }
      if (!is_refill(line) && (!(line.is_arithmetic() || is_weak_global_load(line)) ||
                               (is_weak_global_load(line) && has_passed_barrier(id))))
        return false;
      has_copy |= statement.operands.size() > 2 && is_refill(line);
      for (const ptx::Operand& result : results_of(statement)) {
        if (listing_.register_bits(result.name) == 0) return false;
        statement.guard.empty() ? void(needed.erase(result.name)) : void(needed.insert(result.name));
      }
      for (const ptx::Operand& operand : std::span(statement.operands).subspan(results_of(statement).empty() ? 0 : 1))
        add_names(operand, needed);
      if (!statement.guard.empty()) needed.insert(statement.guard);
      moved_.push_front(id);
    }
    // Without a barrier there, the warps drift apart and fill each other's waits.
    return has_copy && std::ranges::any_of(moved_, [&](LineId id) { return listing_[id].is_block_barrier(); });
  }

  static bool may_be_passed(const Line& line) {
    return std::ranges::all_of(line.statements, [](const ptx::Statement& statement) {
      const Line one = alone(statement);
      return !one.is(ptx::Statement::Kind::Instruction) || one.is_arithmetic() || one.is("wgmma") || one.is("shfl") ||
             one.is("ld.shared") || one.is("ldmatrix");
    });
  }

  bool has_passed_barrier(LineId id) const {
    while (id > first_wait_ && !listing_[id].is_block_barrier()) --id;
    return listing_[id].is_block_barrier();
  }

  void rename(ptx::Operand& operand) const {
    if (const auto found = names_.find(operand.name); found != names_.end()) operand.name = found->second;
    for (ptx::Operand& part : operand.parts) rename(part);
  }

  ptx::Statement renamed(ptx::Statement statement) const {
    if (names_.contains(statement.guard)) statement.guard = names_.at(statement.guard);
    for (ptx::Operand& operand : statement.operands) rename(operand);
    return statement;
  }

  /// The copy writes new registers, since the lines that it passes may still read the old ones.
  void clone(LineId id, Code& early) {
    const ptx::Statement& original = listing_[id].front();
    ptx::Statement copy = renamed(original);
    Code moves;
    for (size_t i = 0; i < results_of(original).size(); ++i) {
      const std::string_view name = results_of(original)[i].name;
      const unsigned bits = listing_.register_bits(name);
      const std::string &fresh = fresh_.emplace_back(patch_.new_register(bits)),
                        move = bits == 1 ? "mov.pred" : fmt::format("mov.b{}", bits);
      ptx::Operand& result = copy.operands[0].parts.empty() ? copy.operands[0] : copy.operands[0].parts[i];
      if (!copy.guard.empty()) early.push_back(fmt::format("{} {}, {};", move, fresh, result.name));
      result.name = names_[name] = fresh;
      moves.push_back(fmt::format("{} {}, {};", move, name, fresh));
    }
    early.push_back(print(copy));
    patch_.replace(id, moves);
  }

  const Listing& listing_;
  const Block& body_;
  Patch& patch_;
  LineId first_wait_ = kNone, last_wait_ = kNone, last_product_ = kNone;  ///< Each is the line after a commit
  std::deque<LineId> moved_;
  std::deque<std::string> fresh_;
  std::map<std::string_view, std::string_view> names_;
};

}  // namespace

std::optional<Rewrite> raise_refills(const Traced& kernel) {
  Patch patch(kernel.listing);
  Rewrite result{kernel.listing};
  for (const auto& [header, entry] : kernel.trace.entries) {
    const auto copy = kernel.flow[header].loop_end == header + 1
                          ? Raiser(kernel.listing, kernel.flow[header], patch).run()
                          : std::nullopt;
    if (copy)
      result.notes.push_back(
          {kernel.listing.input_line(*copy), "this refill moves up, to where the warps would only await a product"});
  }
  if (result.notes.empty()) return std::nullopt;
  if (kernel.machine.threads() <= ir::kWarpgroupSize) result.doubt = "with one warpgroup, other blocks fill its waits";
  result.listing = patch.apply();
  return result;
}

}  // namespace syncprove::restructure
