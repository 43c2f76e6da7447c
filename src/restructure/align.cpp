// The aligned form only adds a promise: that all threads meet at this very instruction. The new proof checks it.
#include "restructure/patch.h"
#include "restructure/rewrites.h"

namespace syncprove::restructure {

std::optional<Rewrite> align_barriers(const Listing& listing, const std::function<bool(LineId)>& is_chosen) {
  Patch patch(listing);
  std::vector<Rewrite::Note> notes;
  for (LineId line = 0; line < listing.size(); ++line) {
    ptx::Statement barrier = listing[line].front();
    if (!listing[line].is("barrier") || !ptx::Opcode(barrier.text).has_only({"cta", "sync"}) || !is_chosen(line))
      continue;
    barrier.text = "bar.sync";
    patch.replace(line, {print(barrier)});
    notes.push_back({listing.input_line(line), "all threads arrive together, so `barrier.sync` becomes `bar.sync`"});
  }
  if (notes.empty()) return std::nullopt;
  return Rewrite{.listing = patch.apply(), .notes = std::move(notes), .keeps_values = true};
}

}  // namespace syncprove::restructure
