#include "global/tickets.h"

#include <algorithm>

#include "global/gates.h"

namespace syncprove::global {
namespace {

using ir::Op;
using ir::ValueId;

constexpr int64_t kLargestAmount = 1 << 20;

/// What the access adds to a word, if that is a positive constant. Otherwise 0.
int64_t amount_of(const ir::Kernel& kernel, ValueId access) {
  const ir::Instruction& step = kernel[access];
  if (step.op != Op::Atomic || !is_signal(step) || step.operands.size() != 3 || step.memory.bytes < 4 ||
      kernel[step.operands[2]].width != 8 * step.memory.bytes)
    return 0;
  const int64_t number = kernel.constant(step.operands[2]).value_or(0);
  if (is_atomic(step, ir::AtomicOp::Increment)) return number == -1 ? 1 : 0;
  return is_atomic(step, ir::AtomicOp::Add) && number > 0 && number <= kLargestAmount ? number : 0;
}

/// Whether every write to the addition's word adds the same.
bool only_grows(const Source& source, const values::Event& addition, std::span<const values::EventId> buffer) {
  const bool is_fixed = source.uniformity.is_constant(source.kernel[addition.instruction].operands[0]);
  return std::ranges::all_of(buffer, [&](values::EventId id) {
    const values::Event& other = source.graph.events[id];
    if (!other.access.writes ||
        (amount_of(source.kernel, other.instruction) == amount_of(source.kernel, addition.instruction) &&
         other.access.bytes == addition.access.bytes))
      return true;
    const std::optional<int64_t> distance =
        source.algebra.subtract(other.access.address, addition.access.address)->scalar();
    return is_fixed && distance && (*distance >= addition.access.bytes || *distance <= -int64_t{other.access.bytes});
  });
}

}  // namespace

Tickets find_tickets(const Source& source, const Paths& paths, const Buffers& buffers) {
  const ir::Kernel& kernel = source.kernel;
  std::map<ValueId, Ticket> additions;
  for (size_t index = 0; index < buffers.written.size() && !buffers.stray && !source.graph.has_roles; ++index) {
    for (const values::EventId id : buffers.written[index]) {
      const values::Event& event = source.graph.events[id];
      const int64_t amount = amount_of(kernel, event.instruction);
      if (amount == 0) continue;
      const auto [entry, is_new] = additions.try_emplace(event.instruction, Ticket{event.instruction, index, amount});
      const bool is_fixed = source.uniformity.is_constant(kernel[event.instruction].operands[0]);
      if (!is_fixed) entry->second.counter = event.access.address;
      if ((!is_new && !is_fixed) || entry->second.buffer != index) entry->second.amount = 0;
      entry->second.event = id;
    }
  }
  Tickets tickets;
  for (const auto& [atom, id] : additions.empty() ? decltype(source.graph.sources)() : source.graph.sources) {
    if (kernel[id].op != Op::Element || kernel[id].width < 32) continue;
    const bool is_broadcast = kernel[kernel[id].operands[0]].memory.space == ir::Space::Shared;
    const ValueId drawn = is_broadcast ? stored_for(source, paths, kernel[id]) : id;
    if (drawn == ir::kNone || kernel[drawn].op != Op::Element || kernel[drawn].width != kernel[id].width) continue;
    const ValueId addition = kernel[drawn].operands[0];
    const auto found = additions.find(addition);
    if (found == additions.end() || found->second.amount == 0 ||
        kernel[id].width != 8 * kernel[addition].memory.bytes || !paths.is_enabled(addition, {}) ||
        !may_start_at_zero(kernel, addition) || (is_broadcast && found->second.counter != nullptr) ||
        !only_grows(source, source.graph.events[found->second.event], buffers.written[found->second.buffer]))
      continue;
    tickets.emplace(atom, found->second).first->second.is_broadcast = is_broadcast;
  }
  return tickets;
}

}  // namespace syncprove::global
