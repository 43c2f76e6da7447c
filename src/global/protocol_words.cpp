// Finds the words that have gates, and what can be told of the accesses to them.
#include <algorithm>

#include "global/protocols.h"

namespace syncprove::global {

using ir::AtomicOp;
using ir::Op;
using ir::ValueId;

Protocols::Protocols(const Source& source, const Paths& paths, Polynomials& polynomials, Translator& translator,
                     Layout& layout, bool may_require, std::span<const std::vector<values::EventId>> buffers)
    : source_(source),
      kernel_(source.kernel),
      paths_(paths),
      polynomials_(polynomials),
      algebra_(polynomials.algebra),
      translator_(translator),
      layout_(layout),
      may_require_(may_require) {
  if (source.graph.has_roles) return;
  const std::vector<Gate> all = find_gates(source, paths, translator, polynomials);
  std::vector<Word> words;
  for (const std::vector<values::EventId>& buffer : buffers) {
    std::vector<const Gate*> gates;
    for (const Gate& gate : all) {
      const auto reads = [&](values::EventId id) { return is_among(gate.reads, source.graph.events[id].instruction); };
      if (std::ranges::any_of(buffer, reads)) gates.push_back(&gate);
    }
    // Several words may lie in one buffer, or a word beside data.
    while (!gates.empty()) {
      if (Word word = gather(buffer, gates); !word.writes.empty() && word.is_signal) words.push_back(std::move(word));
    }
  }
  for (Word& counter : words) {
    for (Word& flag : words) {
      if (&flag != &counter && !counter.is_explained && !flag.is_explained && is_relayed_barrier(counter, flag))
        counter.is_explained = flag.is_explained = true;
    }
  }
  for (const Word& word : words) {
    const bool is_strong = std::ranges::all_of(word.writes, [&](ValueId write) { return is_signal(kernel_[write]); });
    if (word.is_explained || is_ticket(word) ||
        (is_strong && (is_barrier(word) || is_flag(word) || is_turn(word) || is_lock(word))))
      reliances.insert({values::Premise::StartsAtZero, kernel_[word.event->instruction].site});
  }
  join_meetings();
}

bool Protocols::may_meet(const values::Event& first, const values::Event& second) {
  if (first.instruction == second.instruction) return true;
  const std::array pair{access_of(source_, first), access_of(source_, second)};
  const Places places = translator_.translate(pair);
  return places.all.size() != 2 ||
         Decoder(polynomials_, translator_, layout_, places, {places.all.data(), &places.all[1]}, false)
                 .run(Kinship::NoCollision, false) != Kinship::NoCollision;
}

Protocols::Word Protocols::gather(std::span<const values::EventId> accesses, std::vector<const Gate*>& gates) {
  Word word{.gates = {gates[0]}};
  gates.erase(gates.begin());
  for (size_t i = 0; i < word.gates.size(); ++i) {
    for (const values::EventId read_id : accesses) {
      const values::Event& read = source_.graph.events[read_id];
      if (std::ranges::count(word.gates[i]->reads, read.instruction) == 0) continue;
      if (word.event == nullptr) word.event = &read;
      for (const values::EventId id : accesses) {
        const values::Event& event = source_.graph.events[id];
        const auto tests = [&](const Gate* gate) { return std::ranges::count(gate->reads, event.instruction) > 0; };
        const bool is_new_write = event.access.writes && !only_reads(kernel_, event.instruction) &&
                                  std::ranges::count(word.writes, event.instruction) == 0;
        if ((!is_new_write && std::ranges::none_of(gates, tests)) || !may_meet(read, event)) continue;
        std::ranges::copy_if(gates, std::back_inserter(word.gates), tests);
        std::erase_if(gates, tests);
        if (is_new_write) word.writes.push_back(event.instruction);
        word.is_signal &= event.access.bytes == read.access.bytes && !event.access.is_async &&
                          may_start_at_zero(kernel_, event.instruction);
      }
    }
  }
  return word;
}

bool Protocols::explains(ValueId first, ValueId second) const {
  const std::optional<unsigned> thread = paths_.sole_thread(first);
  return explains(first) && explains(second) &&
         (!resets_.contains(first) || !resets_.contains(second) || (thread && thread == paths_.sole_thread(second)));
}

ValueId Protocols::operand_of(ValueId write, bool added) const {
  const ir::Instruction& step = kernel_[write];
  if (step.operands.size() != 3 || kernel_[step.operands[2]].width != 8 * step.memory.bytes) return ir::kNone;
  const bool fits =
      added ? is_atomic(step, AtomicOp::Add) : step.op == Op::Store || is_atomic(step, AtomicOp::Exchange);
  return fits ? step.operands[2] : ir::kNone;
}

Value Protocols::value_of(ValueId write, bool added) {
  const ValueId operand = operand_of(write, added);
  return operand != ir::kNone ? translator_.express(operand) : nullptr;
}

std::optional<Conditions> Protocols::tells(ValueId write, const std::vector<Value>& given,
                                           const std::vector<Value>& wanted) {
  const auto suffice = [&](const Conditions& facts) {
    const Places none;
    const Place place{given[0], 1, true, facts};
    Decoder decoder(polynomials_, translator_, layout_, none, {&place}, false);
    for (const Value value : std::span(given).subspan(1)) decoder.share(value);
    decoder.run(Kinship::NoCollision, false);
    return std::ranges::all_of(wanted, [&](Value value) { return decoder.agree(value, value); });
  };
  if (!std::ranges::all_of(given, [&](Value value) { return translator_.is_of_block(value); })) return std::nullopt;
  if (suffice(translator_.launch_facts())) return Conditions();
  const Places places = translator_.places_of(write);
  if (places.all.empty()) return std::nullopt;
  Conditions facts = places.all[0].facts;
  std::erase_if(facts, [&](Value fact) {
    return !translator_.is_of_block(fact) ||
           !std::ranges::all_of(places.all, [&](const Place& place) { return polynomials_.proves(place.facts, fact); });
  });
  if (!suffice(facts)) return std::nullopt;
  // Each one that is left out is one that the accesses before the write need not meet.
  for (size_t i = facts.size(); i-- > 0;) {
    Conditions fewer = facts;
    fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
    if (!is_among(translator_.launch_facts(), facts[i]) && suffice(fewer)) facts = std::move(fewer);
  }
  return facts;
}

std::vector<Value> Protocols::turns_around(ValueId write) {
  std::vector<Value> turns;
  for (const ir::BlockId header : paths_.loops_around(write)) turns.push_back(translator_.turn(header));
  return turns;
}

std::vector<Value> Protocols::block_and(std::vector<Value> turns) const {
  turns.insert(turns.end(), translator_.block.begin(), translator_.block.end());
  return turns;
}

std::optional<Protocols::Team> Protocols::team_of(ValueId addition, bool is_once) {
  const Value address = address_of(addition);
  Team team{algebra_.one()};
  for (unsigned axis = 0; axis < 3; ++axis) {
    const Value index = translator_.block[axis];
    if (index->is_concrete() || !domain::mentions(address, index->atom()))
      team.size = algebra_.multiply(team.size, translator_.grid[axis]);
    else
      team.axes.push_back(index);
  }
  std::vector<Value> wanted = is_once ? turns_around(addition) : std::vector<Value>();
  wanted.insert(wanted.end(), team.axes.begin(), team.axes.end());
  std::optional<Conditions> facts = tells(addition, {address}, wanted);
  if (!facts) return std::nullopt;
  team.facts = std::move(*facts);
  return team;
}

bool Protocols::equals(Value given, Value wanted, const Gate& gate) {
  if (given == wanted) return true;
  // Whoever is past the gate has made one of its reads, and what held of the whole launch there still does.
  const auto holds_at = [&](Place& place) {
    std::erase_if(place.facts, [](Value fact) { return fact->level != domain::Level::Block; });
    return polynomials_.proves(layout_.with_conditions(place.facts), algebra_.equal(given, wanted));
  };
  if (std::ranges::all_of(gate.reads, [&](ValueId read) {
        Places places = translator_.places_of(read);
        return std::ranges::all_of(places.all, holds_at);
      }))
    return true;
  return may_require_ && layout_.require_equal(algebra_.add(given, -given->constant.offset),
                                               algebra_.add(wanted, -given->constant.offset));
}

}  // namespace syncprove::global
