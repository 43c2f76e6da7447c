#include "launches/predecessors.h"

#include <algorithm>

namespace syncprove::launches {

using global::Sharing;

global::Sharings find_sharings(const Sighting& seen, const Sighting::Earlier& earlier, const ir::Kernel& predecessor) {
  std::set<ir::ParameterField> pointers;
  for (const auto& [field, address] : earlier.addresses) pointers.insert(field);
  const global::Leftovers leftovers = global::find_leftovers(predecessor, pointers);
  global::Sharings sharings;
  for (const auto& [field, own] : seen.addresses) {
    // In a chain of dependent launches, still earlier grids may be running too.
    Sharing worst = earlier.was_dependent ? Sharing::MayWrite : leftovers.elsewhere;
    for (const auto& [other_field, other] : earlier.addresses) {
      const Sharing use = leftovers.by_pointer.at(other_field);
      // One that lies in no allocation may be the end of any, and the start of one may be meant as its neighbour's end.
      const bool is_near = own.allocation == other.allocation || own.allocation == 0 || other.allocation == 0 ||
                           own.ended == other.allocation || other.ended == own.allocation;
      if (own.pointer == other.pointer) {
        worst = std::max(worst, use);
      } else if (is_near && use != Sharing::None) {
        // Two pointers into one allocation may well lead to different tensors.
        worst = std::max(worst, use >= Sharing::MayWrite ? Sharing::MayWrite : Sharing::MayRead);
      }
    }
    sharings[field] = worst;
  }
  return sharings;
}

global::Sharings worst_sharings(const Kernel& kernel) {
  global::Sharings worst;
  bool has_unknown = kernel.lacks_extremes;
  for (const Sample& sample : kernel.samples) {
    has_unknown |= !sample.predecessor.empty() && sample.sharings.empty();
    for (const auto& [field, sharing] : sample.sharings) worst[field] = std::max(worst[field], sharing);
  }
  for (auto& [field, sharing] : worst) sharing = has_unknown ? std::max(sharing, Sharing::MayWrite) : sharing;
  return worst;
}

}  // namespace syncprove::launches
