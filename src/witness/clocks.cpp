#include "witness/clocks.h"

#include <algorithm>

namespace syncprove::witness {
namespace {

void join(Clocks::Vector& into, const Clocks::Vector& other) {
  into.resize(std::max(into.size(), other.size()));
  for (size_t i = 0; i < other.size(); ++i) into[i] = std::max(into[i], other[i]);
}

}  // namespace

Clocks::Clocks(unsigned agents)
    : agents_(agents), times_(agents, 1), views_(agents, std::make_shared<Vector>(agents)) {}

bool Clocks::has_seen(unsigned agent, uint32_t channel, uint32_t phase) const {
  const Vector& view = *views_[agent];
  return agents_ + channel < view.size() && view[agents_ + channel] > phase;
}

void Clocks::meet(std::span<const unsigned> agents) {
  auto joined = std::make_shared<Vector>();
  for (size_t i = 0; i < agents.size(); ++i) {
    if (i == 0 || views_[agents[i]] != views_[agents[i - 1]]) join(*joined, *views_[agents[i]]);
  }
  for (const unsigned agent : agents) {
    (*joined)[agent] = times_[agent]++;
    views_[agent] = joined;
  }
}

void Clocks::release(unsigned agent, uint32_t number) {
  Channel& channel = channels_[number];
  if (channel.last_joined != views_[agent]) join(channel.arriving, *views_[agent]);
  channel.last_joined = views_[agent];
  channel.arriving[agent] = times_[agent]++;
}

void Clocks::complete(uint32_t number) {
  Channel& channel = channels_[number];
  channel.arriving.resize(std::max<size_t>(channel.arriving.size(), agents_ + number + 1));
  channel.arriving[agents_ + number] = channel.phases + 1;
  channel = {.released = std::make_shared<Vector>(std::move(channel.arriving)), .phases = channel.phases + 1};
}

void Clocks::acquire(unsigned agent, uint32_t number) {
  Channel& channel = channels_[number];
  if (channel.released == nullptr) return;
  if (channel.last_acquired.first != views_[agent]) {
    auto joined = std::make_shared<Vector>(*views_[agent]);
    join(*joined, *channel.released);
    channel.last_acquired = {views_[agent], std::move(joined)};
  }
  views_[agent] = channel.last_acquired.second;
}

bool Clocks::has_heard(uint32_t number, Stamp stamp) const {
  const auto found = channels_.find(number);
  return found != channels_.end() && stamp.agent < found->second.arriving.size() &&
         found->second.arriving[stamp.agent] >= stamp.time;
}

}  // namespace syncprove::witness
