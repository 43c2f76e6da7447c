// Numbers the barriers of a cluster.
#pragma once

#include <map>

#include "roles/state.h"
#include "values/evaluator.h"

namespace syncprove::roles {

class Channels {
 public:
  explicit Channels(values::Context& context) : context_(context) {}

  /// The address is within its own block.
  uint32_t mbarrier(unsigned rank, Value address, ir::SiteId site);
  /// Nothing if none has been met there.
  std::optional<uint32_t> known_mbarrier(unsigned rank, Value address) const;
  /// Nothing unless the address is one place for the whole run, and apart from all other cells.
  std::optional<uint32_t> cell(unsigned rank, Value address, uint32_t bytes, ir::SiteId site);
  uint32_t named(unsigned rank, int64_t id, ir::SiteId site);
  /// The barrier of the warps whose bits in a cell are these. It must share no bit with another one.
  uint32_t in_word(uint32_t cell, uint32_t mask, ir::SiteId site);
  /// For such a barrier.
  uint32_t cell_of(uint32_t channel);
  uint32_t cluster(ir::SiteId site) { return find({values::Channel::Kind::Cluster}, site); }
  values::Channel& operator[](uint32_t channel) { return context_.recorder.graph.channels[channel]; }

  /// By cell: the mbarriers that end when it has been counted down.
  std::map<uint32_t, std::vector<uint32_t>> ended_by;
  /// By cell: the lanes that ever meet in it.
  std::map<uint32_t, LaneMask> meeting_in;

 private:
  bool may_overlap_another(const values::Channel& channel);
  uint32_t find(const values::Channel& channel, ir::SiteId site);

  values::Context& context_;
  std::map<std::tuple<values::Channel::Kind, unsigned, int64_t>, uint32_t> numbers_;
  std::vector<std::pair<uint32_t, uint32_t>> word_barriers_;  ///< Cell and mask
};

}  // namespace syncprove::roles
