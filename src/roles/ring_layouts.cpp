// Which mbarriers each role's slot chooses among. Roles that share some are in one ring.
#include "ir/async.h"
#include "roles/rings.h"

namespace syncprove::roles {
namespace {

using ir::kNone;
using ir::ValueId;

/// A state has a bit for each.
constexpr size_t kMaxRings = 32;

struct Candidate {
  int64_t slots = 0;
  std::vector<ValueId> webs;
  std::vector<std::vector<Value>> arrays;

  bool shares_array(const Candidate& other) const {
    return std::ranges::find_first_of(arrays, other.arrays) != arrays.end();
  }
  void absorb(const Candidate& other) {
    webs.insert(webs.end(), other.webs.begin(), other.webs.end());
    for (const std::vector<Value>& array : other.arrays) {
      if (std::ranges::count(arrays, array) == 0) arrays.push_back(array);
    }
  }
};

}  // namespace

/// Computes an address ahead of the run. Returns false if more than the slot is needed for that.
bool Rings::compute(values::Group& group, ValueId id, ValueId slot) {
  const ir::Instruction& step = context_.kernel[id];
  if (id == slot || step.op == ir::Op::Constant) return true;
  const auto take = [&](ValueId source, ValueId its_slot) {
    const bool is_known = compute(group, source, its_slot);
    if (is_known) group.values[context_.slice.slot[id]] = evaluator_.value_of(group, source);
    return is_known;
  };
  if (step.op == ir::Op::InPeer) return take(step.operands[0], slot);
  if (const RingRegisters::Offset* offset = webs_.offset(id); offset != nullptr && webs_.partner_of(id) == slot) {
    group.values[context_.slice.slot[offset->next_slot]] = evaluator_.value_of(group, slot);
    return take(offset->next, offset->next_slot);
  }
  if (registers_.is_root(id) || step.op == ir::Op::Element ||
      !std::ranges::all_of(step.operands, [&](ValueId part) { return compute(group, part, slot); }))
    return false;
  evaluator_.recompute(group, id);
  return true;
}

Value Rings::address_for(ValueId user, ValueId slot, int64_t number) {
  const ValueId id = mbarrier_of(context_.kernel[user]);
  values::Group group{.block = context_.slice.block_of[user], .members = context_.splits.root(algebra_.one())};
  const std::vector<ValueId>& body = context_.kernel.blocks[group.block].body;
  group.offset = std::ranges::find(body, user) - body.begin();
  group.values.resize(context_.slice.slot_count);
  if (slot != kNone) group.values[context_.slice.slot[slot]] = algebra_.constant(number);
  if (!compute(group, id, slot)) return nullptr;
  const Value address = evaluator_.in_shared_space(group, evaluator_.value_of(group, id), ir::Space::Shared);
  return address->birth == 0 && address->level == domain::Level::Block ? address : nullptr;
}

std::vector<Value> Rings::find_array(ValueId user, ValueId slot, int64_t slots) {
  std::vector<Value> array;
  for (int64_t number = 0; number < slots; ++number) {
    const Value address = address_for(user, slot, number);
    if (address == nullptr || std::ranges::count(array, address) > 0) return {};
    array.push_back(address);
  }
  return array;
}

/// A role that names one of a ring's mbarriers outright would only make the exploration start again.
void Rings::note_absolute_use(ValueId user) {
  const Value address = address_for(user, kNone, 0);
  for (Layout& layout : layouts_) {
    layout.is_absolute |= !layout.precedes_start[context_.slice.block_of[user]] &&
                          std::ranges::any_of(layout.arrays, [&](const std::vector<Value>& array) {
                            return std::ranges::count(array, address) > 0;
                          });
  }
}

void Rings::add_ring(int64_t slots, const std::vector<ValueId>& webs, std::vector<std::vector<Value>> arrays) {
  Layout& layout = layouts_.emplace_back(Layout{std::move(arrays), std::vector<bool>(context_.kernel.blocks.size())});
  for (const std::vector<Value>& array : layout.arrays) {
    for (const Value address : array) ring_at_[address] = graph_.rings.size();
  }
  std::vector<ir::BlockId> work;
  for (const ValueId web : webs) {
    ring_of_web_[web] = graph_.rings.size();
    std::ranges::copy(webs_.starts_of(web), std::back_inserter(work));
  }
  while (!work.empty()) {
    const ir::BlockId block = work.back();
    work.pop_back();
    if (!layout.precedes_start[block])
      std::ranges::copy(context_.kernel.blocks[block].predecessors, std::back_inserter(work));
    layout.precedes_start[block] = true;
  }
  const Value origin = algebra_.fresh_symbol(
      {.range = {0, INT32_MAX}, .level = domain::Level::Block, .index_width = 32, .counts_rounds = true});
  graph_.rings.push_back({slots, origin});
  graph_.last_origin = origin->birth;
}

void Rings::find() {
  const ir::Kernel& kernel = context_.kernel;
  if (!context_.launch.rotates_rings || !context_.launch.supposed_boxes.empty()) return;
  context_.viewpoint.emplace().focus = [](Value value) { return value; };
  std::map<ValueId, Candidate> by_web;
  for (const auto& [web, slots] : webs_.lengths()) by_web[web] = {slots, {web}};
  std::vector<ValueId> other_users;
  for (const ir::Block& block : kernel.blocks) {
    for (const ValueId id : block.body) {
      if (by_web.empty() || mbarrier_of(kernel[id]) == kNone) continue;
      const ValueId slot = webs_.slot_in(mbarrier_of(kernel[id]));
      if (slot == kNone) {
        other_users.push_back(id);
      } else if (const auto own = by_web.find(webs_.web_of(slot)); own != by_web.end()) {
        if (auto array = find_array(id, slot, own->second.slots); !array.empty())
          own->second.absorb({.arrays = {array}});
      }
    }
  }
  std::vector<Candidate> rings;
  for (auto& [web, own] : by_web) {
    std::erase_if(rings, [&, &joined = own](const Candidate& other) {
      const bool is_same_ring = joined.shares_array(other);
      if (is_same_ring) joined.absorb(other);
      return is_same_ring;
    });
    if (!own.arrays.empty()) rings.push_back(own);
  }
  // A slot that chooses only a buffer belongs to the ring of its length, if there is just one.
  for (const auto& [web, own] : by_web) {
    if (own.arrays.empty() && std::ranges::count(rings, own.slots, &Candidate::slots) == 1)
      std::ranges::find(rings, own.slots, &Candidate::slots)->absorb(own);
  }
  rings.resize(std::min(rings.size(), kMaxRings));
  for (Candidate& ring : rings) add_ring(ring.slots, ring.webs, std::move(ring.arrays));
  for (const ValueId user : other_users) note_absolute_use(user);
}

}  // namespace syncprove::roles
