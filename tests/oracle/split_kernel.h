// Runs a few lines of PTX with mbarriers and clusters, under many schedules.
#pragma once

#include <set>
#include <string>

#include "oracle/test_kernel.h"

namespace syncprove::oracle {

using Events = std::set<Event>;

inline const std::string kArrays = ".shared .align 8 .b64 m[4]; .shared .align 1024 .b8 tile[4096];\n";

/// The faults that any schedule shows. In `body`, %p0 holds in the first thread, %p1 in the first warp, %p2 in the
/// first block, and %r7 is the rank of the other block.
inline Events faults_of(const std::string& body, Launch launch = test_launch()) {
  const std::string predicates = R"(setp.eq.u32 %p0, %t, 0; setp.lt.u32 %p1, %t, 32;
    mov.u32 %r7, %cluster_ctarank; setp.eq.u32 %p2, %r7, 0; xor.b32 %r7, %r7, 1;)";
  const Program program = load(ptx::parse(test_module(predicates + body, kArrays), "test.ptx"), "k");
  Events events;
  for (launch.seed = 0; launch.seed < 40; ++launch.seed) {
    for (const Finding& finding : run(program, launch).findings) events.insert(finding.event);
  }
  events.erase(Event::UndefinedValue);
  events.erase(Event::ExitBeforeBarrier);
  events.erase(Event::ArrivalMaySlip);
  events.erase(Event::MoveInFlight);
  return events;
}

inline Launch launch_of(uint32_t threads, uint32_t blocks = 1, Allowances allowances = {}) {
  Launch launch = test_launch(threads);
  launch.cluster = launch.grid = {blocks, 1, 1};
  launch.allowances = allowances;
  return launch;
}

inline std::string init(int count, const std::string& barrier = "m") {
  return "@%p0 mbarrier.init.shared.b64 [" + barrier + "], " + std::to_string(count) + "; bar.sync 0;\n";
}

inline std::string wait(int parity, const std::string& barrier = "m") {
  return "{ W: mbarrier.try_wait.parity.shared.b64 %p7, [" + barrier + "], " + std::to_string(parity) +
         "; @!%p7 bra W; }\n";
}

inline std::string expect(int bytes) {
  return "@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [m], " + std::to_string(bytes) + ";\n";
}

/// The first warp does one thing and the others another.
inline std::string roles(const std::string& first, const std::string& others) {
  return "{ @!%p1 bra B;\n" + first + "bra E; B:\n" + others + "E: }\n";
}

inline const std::string kArrive = "mbarrier.arrive.shared.b64 %d0, [m];\n";
inline const std::string kFence = "fence.proxy.async.shared::cta;\n";

}  // namespace syncprove::oracle
