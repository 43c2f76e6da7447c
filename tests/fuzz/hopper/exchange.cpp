#include <fmt/format.h>

#include "fuzz/hopper/idioms.h"

namespace syncprove::fuzz::hopper {
namespace {

/// Each round moves one word for each thread, from a block's outbox or its registers to an inbox.
class Exchange {
 public:
  explicit Exchange(Builder& builder) : b_(builder) {}

  Block build() {
    const int way = b_.below(4);
    Block code = way < 2 ? b_.unless_dropped(b_.sync_cluster(b_.percent(50)), "opening cluster barrier")
                         : b_.initialize({b_.amount(1, 1, "wrong full count")}, true);
    Block round = way == 0 ? pull() : (way == 1 ? push() : send(way == 3));
    round += meet("cluster barrier after reading");
    if (b_.percent(20)) round += barrier();
    return code += b_.percent(70) ? Block{b_.repeat(round_, parameter(0), round)} : round;
  }

 private:
  Place outbox(const Expr& thread) const { return b_.tile(thread, 4); }
  Place inbox(const Expr& thread) const { return b_.tile(thread + b_.threads, 4); }
  Expr partner() { return b_.modulo(b_.thread() + b_.pick({0, 1, 32}), b_.threads); }

  Block meet(const std::string& name) {
    if (b_.errs("block barrier for the " + name)) return {barrier()};
    return b_.unless_dropped(b_.sync_cluster(b_.errs("relaxed " + name)), name);
  }

  Block pull() {
    const Expr value = b_.fresh_variable();
    Block code{store(outbox(b_.thread()), b_.payload())};
    code += meet("cluster barrier after writing");
    code +=
        assembly(value, 1, "{ .reg .b32 far; mapa.shared::cluster.u32 far, $1, $2; ld.shared::cluster.u32 $0, [far]; }",
                 {outbox(partner())}, {peer_});
    return code += assign(variable(0), variable(0) + value);
  }

  Block push() {
    const Expr receiver = b_.errs("all write to one block") ? 0 : peer_;
    Block code{assembly("{ .reg .b32 far; mapa.shared::cluster.u32 far, $0, $1; st.shared::cluster.u32 [far], $2; }",
                        {inbox(b_.thread())}, {receiver, b_.payload()})};
    code += meet("cluster barrier after writing");
    return code += b_.consume(inbox(partner()));
  }

  Block send(bool in_bulk) {
    const int bytes = 4 * b_.threads;
    const Place full = b_.mbarrier(0);
    const std::string map =
        "{ .reg .b32 far, signal; mapa.shared::cluster.u32 far, $0, $3; mapa.shared::cluster.u32 signal, $1, $3; ";
    Block code = b_.in_leader_of({0}, {arrive_expecting(full, b_.amount(bytes, 16, "wrong byte total"))});
    if (in_bulk) {
      code += store(outbox(b_.thread()), b_.payload());
      code += b_.unless_dropped(b_.proxy_fence(), "fence after filling");
      code += b_.unless_dropped({barrier()}, "barrier after filling");
      const std::string copy = fmt::format(
          "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [far], [$2], {}, [signal]; }}",
          bytes);
      code += b_.in_leader_of({0}, {assembly(map + copy, {inbox(0), full, outbox(0)}, {peer_})});
    } else {
      code += assembly(map + "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [far], $2, [signal]; }",
                       {inbox(b_.thread()), full}, {b_.payload(), peer_});
    }
    code += b_.unless_dropped(b_.wait(full, b_.errs("wrong parity in the consumer") ? 0 : round_ & 1),
                              "wait for the peer's data");
    code += b_.consume(inbox(partner()));
    if (in_bulk && !b_.cuts_corner(b_.target.allowances.proxy_fence, "dropped fence after reading"))
      code += b_.proxy_fence();
    return code;
  }

  Builder& b_;
  const Expr round_ = b_.fresh_variable();
  const Expr peer_ = b_.percent(50) ? b_.rank ^ 1 : b_.modulo(b_.rank + 1, b_.target.cluster);
};

}  // namespace

Block cluster_exchange(Builder& builder) { return Exchange(builder).build(); }

}  // namespace syncprove::fuzz::hopper
