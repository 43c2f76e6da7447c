// Cluster launch control (PTX ISA, "clusterlaunchcontrol.try_cancel"): a bulk load of an answer. The seed decides how
// many requests succeed.
#include "oracle/machine.h"

namespace syncprove::oracle {

void Machine::try_cancel(Thread& thread, const Instruction& instruction) {
  constexpr uint32_t kAnswerBytes = 16;
  // A witness may need every other cluster of its grid.
  const uint64_t most_successes = std::clamp<uint64_t>(launch_.grid[0] / launch_.cluster[0], 5, 17) - 1;
  std::optional<Access> answer = locate(thread, instruction, 0, instruction.space, kAnswerBytes);
  std::optional<Access> object = locate_mbarrier(thread, instruction, 1, instruction.space);
  if (!answer || !object) return;
  answer->writes = true;
  const bool succeeds = canceled_clusters_ < most_successes - launch_.seed % (most_successes + 1);
  const uint64_t first_block = (blocks_[thread.rank].cluster[0] + canceled_clusters_ + 1) * launch_.cluster[0];
  canceled_clusters_ += succeeds;
  for (uint32_t rank = 0; rank < blocks_.size(); ++rank) {
    if (!instruction.multicasts && rank != thread.rank) continue;
    answer->address = in_block(rank, answer->address);
    object->address = in_block(rank, object->address);
    put(thread, answer->address, 8, {succeeds ? first_block << 32 | 1 : 0});
    put(thread, answer->address + 8, 8, {});
    signal_later(*object, {record(*answer)}, 0, kAnswerBytes);
  }
}

}  // namespace syncprove::oracle
