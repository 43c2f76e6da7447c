#include "roles/channels.h"

namespace syncprove::roles {
namespace {

using values::Channel;

constexpr int64_t kNamedBarriers = 16;

bool lie_apart(domain::Algebra& algebra, const Channel& a, const Channel& b) {
  const uint64_t first = a.address->provenance.shared, second = b.address->provenance.shared;
  if (first != 0 && second != 0 && (first & second) == 0) return true;
  const domain::Range distance = algebra.subtract(a.address, b.address)->range;
  return distance.low >= b.size || distance.high <= -int64_t{a.size};
}

bool is_one_place(Value address) {
  return address->birth == 0 && address->level == domain::Level::Block &&
         (address->provenance.other & (domain::Provenance::kPeer | domain::Provenance::kWindow)) == 0;
}

}  // namespace

/// A cell and an mbarrier may take turns at one place: the second phase sees each as a stray write to the other.
bool Channels::may_overlap_another(const Channel& channel) {
  return std::ranges::any_of(context_.recorder.graph.channels, [&](const Channel& other) {
    return channel.address != nullptr && other.address != nullptr && other.block == channel.block &&
           other.kind == channel.kind && (other.size != channel.size || other.address != channel.address) &&
           !lie_apart(context_.algebra, channel, other);
  });
}

uint32_t Channels::find(const Channel& channel, ir::SiteId site) {
  std::vector<Channel>& channels = context_.recorder.graph.channels;
  const auto [entry, is_new] = numbers_.try_emplace(
      {channel.kind, channel.block, channel.address != nullptr ? channel.address->id : channel.id}, channels.size());
  if (!is_new) return entry->second;
  if (channels.size() == values::kMaxChannels) throw values::GiveUp{site, "it has more barriers than the limit"};
  if (may_overlap_another(channel))
    throw values::GiveUp{site, "it is not known whether two of its mbarriers are the same one"};
  channels.push_back(channel);

  return entry->second;
}

uint32_t Channels::mbarrier(unsigned rank, Value address, ir::SiteId site) {
  if (!is_one_place(address))
    throw values::GiveUp{site,
                         "it is not known which mbarrier this is; if a ring's length is a parameter, `--assume` can "
                         "bound it by 1 and 16"};
  return find({Channel::Kind::Mbarrier, static_cast<uint8_t>(rank), address}, site);
}

std::optional<uint32_t> Channels::known_mbarrier(unsigned rank, Value address) const {
  const auto found = numbers_.find({Channel::Kind::Mbarrier, rank, address->id});
  return found != numbers_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<uint32_t> Channels::cell(unsigned rank, Value address, uint32_t bytes, ir::SiteId site) {
  const Channel channel{
      .kind = Channel::Kind::Cell, .block = static_cast<uint8_t>(rank), .address = address, .size = bytes};
  if (!is_one_place(address) || address->provenance.shared == 0 || may_overlap_another(channel)) return std::nullopt;
  return find(channel, site);
}

uint32_t Channels::named(unsigned rank, int64_t id, ir::SiteId site) {
  if (id < 0 || id >= kNamedBarriers) throw values::GiveUp{site, "a barrier's number is not from 0 to 15"};
  return find({Channel::Kind::Named, static_cast<uint8_t>(rank), nullptr, static_cast<uint32_t>(id)}, site);
}

uint32_t Channels::in_word(uint32_t cell, uint32_t mask, ir::SiteId site) {
  const auto shares_bits = [&](const auto& other) { return other.first == cell && (other.second & mask) != 0; };
  const auto index = std::ranges::find_if(word_barriers_, shares_bits) - word_barriers_.begin();
  if (index == std::ssize(word_barriers_)) word_barriers_.emplace_back(cell, mask);
  if (word_barriers_[index].second != mask) throw values::GiveUp{site, "groups of warps that overlap meet in one word"};
  return find({Channel::Kind::Named, (*this)[cell].block, nullptr, static_cast<uint32_t>(kNamedBarriers + index)},
              site);
}

uint32_t Channels::cell_of(uint32_t channel) { return word_barriers_[(*this)[channel].id - kNamedBarriers].first; }

}  // namespace syncprove::roles
