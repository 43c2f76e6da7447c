// A block's place in its grid and cluster, and addresses in the shared memory of its peers. Such an address is the
// block's own plus a multiple of one symbol, which says how many ranks away it is.
#include <fmt/core.h>

#include <set>

#include "domain/substitution.h"
#include "values/evaluator.h"

namespace syncprove::values {
namespace {

using domain::Provenance;
using ir::Builtin;

constexpr domain::Range kPeerDistances{1 << 18, 1 << 24};

bool is_remote(Value address) { return (address->provenance.other & Provenance::kPeer) != 0; }

}  // namespace

Value Evaluator::block_builtin(const ir::Instruction& instruction) {
  const auto which = static_cast<Builtin>(instruction.detail);
  const Launch& launch = context_.launch;
  const auto symbol = [&](domain::Range range) {
    Value& value = inputs_[{ir::Op::Builtin, instruction.index, instruction.detail, instruction.width}];
    if (value == nullptr)
      value =
          algebra_.lasting_symbol({range, Level::Block, {}, static_cast<uint8_t>(instruction.width <= 32 ? 32 : 64)});
    return value;
  };
  const int64_t most = launch.cluster ? launch.cluster->extent[instruction.index] : ir::kMaxClusterBlocks;
  if (which == Builtin::ClusterSize) return symbol({launch.cluster ? most : 1, most});
  // Unless the blocks work together, one stands for all.
  const bool runs_all = context_.recorder.graph.blocks > 1 && launch.cluster;
  const int64_t size = runs_all ? most : 1,
                place = runs_all ? launch.cluster->coordinate(rank(), instruction.index) : 0;
  if (which == Builtin::BlockInCluster) return runs_all ? algebra_.constant(place) : symbol({0, most - 1});
  const int64_t clusters = (launch.grid ? launch.grid->extent[instruction.index] : INT32_MAX) / size;
  if (which == Builtin::GridSize) return algebra_.scale(symbol({launch.grid ? clusters : 1, clusters}), {size});
  return algebra_.add(algebra_.scale(symbol({0, clusters - 1}), {size}), place);
}

Value Evaluator::peer_distance() {
  Value& symbol = inputs_[{ir::Op::InPeer, 0, 0, 0}];
  if (symbol == nullptr) symbol = algebra_.lasting_symbol({kPeerDistances, Level::Block, {Provenance::kPeer}, 32});
  return symbol;
}

Value Evaluator::in_peer(const Group& group, const ir::Instruction& instruction) {
  if (instruction.detail != 0) rely(Premise::PeerBit);
  const Value local = place_in_cluster(value_of(group, instruction.operands[0])).first;
  const Value ranks_away = algebra_.add(value_of(group, instruction.operands[1]), -int64_t{rank()});
  return arithmetic_.wrap(algebra_.add(local, algebra_.multiply(ranks_away, peer_distance())), instruction.width);
}

std::pair<Value, Value> Evaluator::place_in_cluster(Value address) {
  if (!is_remote(address)) return {address, algebra_.constant(rank())};
  const auto with_distance = [&](int64_t distance) {
    return domain::substitute(algebra_, address, peer_distance()->atom(), algebra_.constant(distance));
  };
  const Value local = with_distance(0), ranks_away = algebra_.subtract(with_distance(1), local);
  if (is_remote(local) || algebra_.add(local, algebra_.multiply(ranks_away, peer_distance())) != address)
    return {address, nullptr};
  return {local, algebra_.add(ranks_away, rank())};
}

void Evaluator::check_peer(int64_t peer, ir::SiteId site) {
  if (peer == rank()) return;
  const unsigned blocks = context_.recorder.graph.blocks;
  if (peer < 0 || peer >= blocks)
    throw GiveUp{site, fmt::format("it reaches block {} of a cluster of {}; check `--cluster`", peer, blocks)};
  if ((context_.viewpoint->peers_present >> peer & 1) == 0) {
    context_.recorder.report(
        {Problem::Kind::PeerExit, {site}, "a block may be reached before it has started, or after it has ended"});
  }
}

void Evaluator::cluster_access(World& world, Event event) {
  event.access.block = rank();
  if (!context_.viewpoint) return shared_access(world, std::move(event));
  Value address = context_.viewpoint->focus(event.access.address);
  // A stage may be known only through the facts. Any other rewriting would make addresses harder to compare.
  if (const Value simple = context_.viewpoint->simplify(address); simple->birth == 0 && simple->size < address->size)
    address = simple;
  const ir::SiteId site = kernel_[event.instruction].site;
  Value owner = nullptr;
  std::tie(event.access.address, owner) = place_in_cluster(address);
  // An address that went through memory still names the block that made it.
  const bool may_be_handed_over =
      context_.recorder.graph.blocks > 1 && context_.slice.shared_address_escapes &&
      (address->provenance.shared == 0 || (address->provenance.other & Provenance::kLoaded) != 0);
  if (owner == nullptr || may_be_handed_over)
    throw GiveUp{site, "it is not known where in the cluster this address is"};
  if (owner->is(rank())) return shared_access(world, std::move(event));
  std::set<int64_t> ranks;
  if (owner->is_concrete())
    algebra_.possible_lanes(event.guard).for_each([&](unsigned lane) { ranks.insert(owner->constant[lane]); });
  for (unsigned peer = 0; !owner->is_concrete() && peer < context_.recorder.graph.blocks; ++peer) ranks.insert(peer);
  for (const int64_t peer : ranks) {
    Event part = event;
    part.guard = algebra_.both(event.guard, algebra_.equal(owner, algebra_.constant(peer)));
    if (algebra_.possible_lanes(part.guard).empty()) continue;
    check_peer(peer, site);
    part.access.block = peer;
    shared_access(world, std::move(part));
  }
}

}  // namespace syncprove::values
