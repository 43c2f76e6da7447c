// A `cp.async` wait moves down its basic block, together with a barrier that follows it, so that the copies overlap
// with the work between.
//
// With the barrier, it passes only arithmetic, which nothing orders. Alone it also passes shared loads and stores, and
// the new proof shows that those keep clear of the copies in flight. It passes no other access: one might overwrite a
// copy's source, or tell another thread that it may.
#include "ptx/opcode.h"
#include "restructure/patch.h"
#include "restructure/rewrites.h"

namespace syncprove::restructure {
namespace {

/// ptxas schedules across fewer instructions than this by itself.
constexpr unsigned kMinArithmetic = 32;

bool is_shared_load_or_store(const Line& line) {
  return line.is("ldmatrix") || ((line.is("ld.shared") || line.is("st.shared")) &&
                                 ptx::Opcode(line.front().text).has_only({"shared", "weak", "v2", "v4"}));
}

struct Move {
  std::vector<LineId> lines;
  LineId place;
};

Listing with_moves(const Listing& listing, const std::vector<Move>& moves) {
  Patch patch(listing);
  for (const auto& [lines, place] : moves) {
    for (const LineId line : lines) {
      patch.insert(place, {print(listing[line].front())});
      patch.replace(line, {});
    }
  }
  return patch.apply();
}

/// The places worth trying for the wait at `line`, nearest first.
std::vector<Move> moves_for(const Listing& listing, LineId line, LineId end) {
  std::vector<Move> moves;
  Move move{{line}};
  unsigned passed = 0;
  bool has_passed_access = false;
  for (move.place = line + 1; move.place < end; ++move.place) {
    const Line& next = listing[move.place];
    if (next.is_arithmetic() || next.is("mma") || next.is(ptx::Statement::Kind::Label)) {
      passed += next.is_code() ? 1 : 0;
      continue;
    }
    if (passed == 0 && !has_passed_access && move.lines.size() == 1 && next.is("bar.sync") &&
        next.front().guard.empty() && next.front().operands.size() == 1 && next.front().operands[0].name.empty()) {
      move.lines.push_back(move.place);
      continue;
    }
    if (has_passed_access || passed >= kMinArithmetic) moves.push_back(move);
    if (move.lines.size() > 1 || !is_shared_load_or_store(next)) break;
    has_passed_access = true;
  }
  return moves;
}

}  // namespace

std::optional<Rewrite> sink_waits(const Traced& kernel, const std::function<bool(const Listing&)>& is_proved) {
  const Listing& listing = kernel.listing;
  std::vector<Move> made;
  std::vector<Rewrite::Note> notes;
  for (const Block& block : kernel.flow) {
    for (LineId line = block.first; line < block.end; ++line) {
      if (!listing[line].is("cp.async.wait_group") && !listing[line].is("cp.async.wait_all")) continue;
      if (!listing[line].front().guard.empty()) continue;
      const std::vector<Move> moves = moves_for(listing, line, block.end);
      const auto too_far = std::partition_point(moves.begin(), moves.end(), [&](const Move& move) {
        std::vector<Move> trial = made;
        trial.push_back(move);
        return is_proved(with_moves(listing, trial));
      });
      if (too_far == moves.begin()) continue;
      made.push_back(*std::prev(too_far));
      notes.push_back(
          {listing.input_line(line), "nothing needs the copies yet, so this wait moves down to their first use"});
    }
  }
  if (made.empty()) return std::nullopt;
  return Rewrite{with_moves(listing, made), std::move(notes)};
}

}  // namespace syncprove::restructure
