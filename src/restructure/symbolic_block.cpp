#include "restructure/symbolic_block.h"

#include <algorithm>

namespace syncprove::restructure {
namespace {

using Form = ptx::Operand::Kind;

/// How many threads compute the results of a line together.
unsigned team_of(const Line& line) {
  static const Names kByWarp{"activemask", "elect", "ldmatrix", "match", "mma", "movmatrix",
                             "redux",      "shfl",  "stmatrix", "vote",  "wmma"};
  unsigned team = 1;
  for (const ptx::Statement& statement : line.statements) {
    const std::string_view name = statement.text.substr(0, statement.text.find('.'));
    if (kByWarp.contains(name)) team = std::max(team, ir::kWarpSize);
    if (name == "wgmma") team = std::max(team, ir::kWarpgroupSize);
    if (name == "bar" || name == "barrier") team = ir::kMaxThreads;
  }
  return team;
}

/// The carry flag and a trap are in no operand.
bool has_hidden_effect(const ptx::Statement& statement) {
  const Line line = alone(statement);
  return line.is("trap") || line.is("addc") || line.is("subc") || line.is("madc") ||
         statement.text.find(".cc") != std::string_view::npos;
}

bool is_plain_item(const ptx::Operand& item) {
  return item.kind == Form::Name ? !item.negated && item.value == 0 && item.parts.empty()
                                 : item.name.empty() && item.parts.empty();
}

}  // namespace

SymbolicBlock::SymbolicBlock(const Traced& kernel, Terms& terms, const Extents& reach, const Extents& room)
    : kernel_(kernel),
      terms_(terms),
      threads_(kernel.machine.threads()),
      memory_(terms, reach, room),
      registers_(kernel.machine.register_count()),
      histories_(threads_),
      published_(all_histories(kAlways)) {}

Term SymbolicBlock::all_histories(Condition known) {
  uint64_t hash = 0;
  for (const Term history : histories_) hash = combine(hash, terms_.under(history, known));
  return term_for(hash);
}

SymbolicBlock::Item SymbolicBlock::item_of(const ptx::Operand& operand) {
  const auto bits = static_cast<uint64_t>(operand.value);
  if (operand.name.empty()) return {.constant = {bits & UINT32_MAX, bits >> 32}};
  const uint64_t name = combine(0, operand.name);
  Item item{.index = kernel_.machine.register_of(operand.name),
            .constant = {term_for(name), term_for(combine(name, 1))}};
  if (item.index == kNone) return item;
  item.bits = std::min(kernel_.listing.register_bits(operand.name), 64U);
  std::vector<Term>& columns = registers_[item.index];
  for (size_t word = 0; word < (item.bits == 64 ? 2 : 1); ++word)
    columns.resize(std::max(columns.size(), (word + 1) * threads_), item.constant[word]);
  item.columns = {columns.data(), item.bits == 64 ? &columns[threads_] : nullptr};
  return item;
}

std::vector<SymbolicBlock::Item> SymbolicBlock::items_in(const ptx::Operand& operand) {
  std::vector<Item> items;
  for (const ptx::Operand& item : items_of(operand)) items.push_back(item_of(item));
  return items;
}

Term SymbolicBlock::read(const Item& item, unsigned word, unsigned thread, Condition known) {
  return item.columns[word] == nullptr ? item.constant[word] : terms_.under(item.columns[word][thread], known);
}

/// The machine and the terms tell each other of the numbers that they know, so that it makes no difference whether a
/// number went through memory.
void SymbolicBlock::write(const Item& item, const std::function<Words(unsigned)>& value_in) {
  if (item.index == kNone) return;
  const Column known = path_->registers[item.index];
  std::vector<Datum> learnt;
  std::vector<Words> values(threads_);
  lanes_.for_each([&](unsigned thread) {
    const Datum datum = in_thread(known, thread);
    Words& value = values[thread];
    if (datum.is_number()) {
      const uint64_t bits = ir::to_unsigned(datum.number, item.bits);
      value = {bits & UINT32_MAX, bits >> 32};
      return;
    }
    value = value_in(thread);
    if (item.bits < 64) value[1] = 0;
    if (datum.is_known || !is_number(value[0]) || !is_number(value[1]) || active_[thread] != (*here_)[thread]) return;
    while (learnt.size() < threads_) learnt.push_back(in_thread(known, learnt.size()));
    learnt[thread] = {ir::wrap(value[0] | value[1] << 32, item.bits), kNone, true};
  });
  for (size_t word = 0; word < 2 && item.columns[word] != nullptr; ++word) {
    lanes_.for_each([&](unsigned thread) {
      Term& term = item.columns[word][thread];
      term = terms_.choose(active_[thread], values[thread][word], term);
    });
  }
  if (!learnt.empty()) kernel_.machine.learn(line_, item.index, std::move(learnt), *path_);
}

void SymbolicBlock::pack(const Item& item, unsigned offset, unsigned bytes, unsigned thread, Cargo& cargo) {
  for (unsigned done = 0; done < bytes; done += kWordBytes) {
    const unsigned size = std::min(bytes, kWordBytes);
    Term& word = cargo[(offset + done) / kWordBytes];
    word = terms_.with_part(word, offset % kWordBytes, size,
                            terms_.part(read(item, done / kWordBytes, thread, active_[thread]), 0, size));
  }
}

void SymbolicBlock::unpack(const std::vector<Item>& targets, unsigned bytes, bool is_signed,
                           const std::function<Cargo(unsigned)>& cargo_in) {
  std::vector<Cargo> cargoes(threads_);
  lanes_.for_each([&](unsigned thread) { cargoes[thread] = cargo_in(thread); });
  for (unsigned i = 0, offset = 0; i < targets.size(); ++i, offset += bytes) {
    write(targets[i], [&](unsigned thread) -> Words {
      const Term* words = &cargoes[thread][offset / kWordBytes];
      if (bytes > kWordBytes) return {words[0], words[1]};
      const Term piece = terms_.part(words[0], offset % kWordBytes, bytes);
      if (targets[i].bits <= 8 * bytes) return {piece};
      const Term low = terms_.extend(piece, bytes, is_signed);
      const Term high = is_signed ? terms_.sign_of(piece, bytes) : 0;
      return {terms_.part(low, 0, std::min(targets[i].bits / 8, kWordBytes)), high};
    });
  }
}

void SymbolicBlock::apply_guard(const ptx::Statement& statement, const Effects& effects, const Presence& here) {
  active_.assign(threads_, kNever);
  const Item guard = item_of({.name = statement.guard});
  lanes_ = effects.runs.where([&](unsigned thread) {
    active_[thread] = here[thread];
    if (effects.skips.has(thread)) {
      const Condition holds = terms_.holds(read(guard, 0, thread, here[thread]));
      active_[thread] = terms_.both(here[thread], statement.guard_negated ? terms_.negate(holds) : holds);
    }
    return active_[thread] != kNever;
  });
}

const Presence& SymbolicBlock::run(LineId id, Path& path, const Presence& here) {
  const Line& line = kernel_.listing[id];
  line_ = id, path_ = &path, here_ = &here;
  const Effects effects = kernel_.machine.run(id, path);
  apply_guard(line.front(), effects, here);
  if (!line.is_code() || line.jumps() || lanes_.empty()) return active_;
  if (line.is_block_barrier() || line.front().text.starts_with("cp.async.wait")) land_copies();
  if (line.is_block_barrier()) {
    const Condition when = common_condition();
    published_ = terms_.choose(when, all_histories(when), published_);
  }
  if (!move(line, effects)) compute(line, effects);
  return active_;
}

Condition SymbolicBlock::common_condition() const {
  const Condition first = active_[lanes_.front()];
  return std::ranges::all_of(active_, [&](Condition one) { return one == first || one == kNever; }) ? first : kAlways;
}

SymbolicMemory::Array* SymbolicBlock::array_of(const Touch& touch) {
  if (touch.variable == kNone || touch.is_matrix) return nullptr;
  const unsigned alignment = std::min(touch.bytes, kWordBytes);
  if (!touch.lanes.where([&](unsigned thread) { return touch.offsets[thread] % alignment != 0; }).empty())
    return nullptr;
  return memory_.find(kernel_.machine.variables()[touch.variable].name, touch.span().second);
}

bool SymbolicBlock::move(const Line& line, const Effects& effects) {
  if (line.statements.size() != 1 || effects.is_foreign) return false;
  const ptx::Statement& statement = line.front();
  for (const ptx::Operand& operand : statement.operands) {
    if (operand.kind != Form::Address && !std::ranges::all_of(items_of(operand), is_plain_item)) return false;
  }
  const ptx::Opcode opcode(statement.text);
  if (opcode.types.empty() || opcode.types[0].bits > 64) return false;
  if (line.is("ld") || line.is("st"))
    return effects.touches.size() == 1 && move_memory(statement, opcode.types[0], effects.touches[0]);
  if (effects.sources == nullptr) return move_registers(line, opcode);
  const auto source_of = [&](unsigned thread) {
    return thread / ir::kWarpSize * ir::kWarpSize + in_thread(effects.sources, thread).number;
  };
  if (!lanes_.where([&](unsigned thread) { return !in_thread(effects.sources, thread).is_number(); }).empty())
    return false;
  const Item value = item_of(statement.operands[1]);
  for (const Item& result : items_in(statement.operands[0])) {
    write(result, [&](unsigned thread) -> Words {
      const auto source = static_cast<unsigned>(source_of(thread));
      return {source < threads_ && lanes_.has(source) ? read(value, 0, source, active_[source]) : term_for(0)};
    });
  }
  return true;
}

bool SymbolicBlock::move_registers(const Line& line, const ptx::Opcode& opcode) {
  const std::vector<ptx::Operand>& operands = line.front().operands;
  const ptx::Type type = opcode.types.back();
  const unsigned bytes = type.bits == 1 ? kWordBytes : type.bits / 8;
  if (line.is("mov") && opcode.modifiers.empty()) {
    const std::vector<Item> targets = items_in(operands[0]), sources = items_in(operands[1]);
    if (sources.size() > bytes || targets.size() > bytes) return false;
    const unsigned size = bytes / sources.size();
    unpack(targets, bytes / targets.size(), false, [&](unsigned thread) {
      Cargo cargo{};
      for (unsigned i = 0; i < sources.size(); ++i) pack(sources[i], i * size, size, thread, cargo);
      return cargo;
    });
    return true;
  }
  if (line.is("selp")) {
    const std::array items{item_of(operands[1]), item_of(operands[2]), item_of(operands[3])};
    const auto test_in = [&](unsigned thread) { return read(items[2], 0, thread, active_[thread]); };
    if (!lanes_.where([&](unsigned thread) { return !is_number(test_in(thread)); }).empty()) return false;
    unpack({item_of(operands[0])}, bytes, false, [&](unsigned thread) {
      Cargo cargo{};
      pack(items[test_in(thread) != 0 ? 0 : 1], 0, bytes, thread, cargo);
      return cargo;
    });
    return true;
  }
  const bool resizes = line.is("cvt") && opcode.modifiers.empty() && opcode.types.size() == 2 && type.is_integer() &&
                       opcode.types[0].is_integer() &&
                       opcode.types[0].bits == kernel_.listing.register_bits(operands[0].name);
  const bool drops_bytes = line.is("shr.u32") && operands[2].kind == Form::Integer && (operands[2].value & ~24) == 0;
  if (!resizes && !drops_bytes) return false;
  const unsigned skipped = drops_bytes ? operands[2].value / 8 : 0;
  const unsigned kept = std::min(bytes, opcode.types[0].bits / 8) - skipped;
  const Item source = item_of(operands[1]);
  unpack({item_of(operands[0])}, kept, type.is_signed(), [&](unsigned thread) {
    Cargo cargo{};
    pack(source, 0, bytes, thread, cargo);
    if (drops_bytes) cargo[0] = terms_.part(cargo[0], skipped, kept);
    return cargo;
  });
  return true;
}

bool SymbolicBlock::move_memory(const ptx::Statement& statement, ptx::Type type, const Touch& touch) {
  SymbolicMemory::Array* array =
      touch.is_plain && touch.bytes <= sizeof(Cargo) / sizeof(Term) * kWordBytes ? array_of(touch) : nullptr;
  if (array == nullptr) return false;
  const std::vector<Item> items = items_in(statement.operands[touch.writes ? 1 : 0]);
  const unsigned size = std::min(touch.bytes, kWordBytes), bytes = type.bits / 8;
  if (items.size() * bytes != touch.bytes) return false;
  if (!touch.writes) {
    unpack(items, bytes, type.is_signed(), [&](unsigned thread) {
      Cargo cargo{};
      for (unsigned at = 0; at < touch.bytes; at += size)
        cargo[at / kWordBytes] =
            terms_.extend(memory_.read(*array, touch.offsets[thread] + at, size, active_[thread]), size, false);
      return cargo;
    });
    return true;
  }
  lanes_.for_each([&](unsigned thread) {
    Cargo cargo{};
    for (unsigned i = 0; i < items.size(); ++i) pack(items[i], i * bytes, bytes, thread, cargo);
    for (unsigned at = 0; at < touch.bytes; at += size)
      memory_.write(*array, touch.offsets[thread] + at, size, terms_.part(cargo[at / kWordBytes], 0, size),
                    active_[thread]);
  });
  return true;
}

void SymbolicBlock::add_input(const ptx::Operand& operand, Inputs& inputs) {
  inputs.spelling = combine(combine(inputs.spelling, operand.parts.size()), operand.negated ? 1 : 0);
  if (operand.kind == Form::Name || operand.kind == Form::Address)
    inputs.spelling = combine(inputs.spelling, operand.value);
  if (!operand.name.empty() || operand.parts.empty()) inputs.items.push_back(item_of(operand));
  for (const ptx::Operand& part : operand.parts) add_input(part, inputs);
}

SymbolicBlock::Inputs SymbolicBlock::inputs_of(const Line& line, const Effects& effects) {
  Inputs inputs;
  // It makes no difference where a value lies, as long as that is known.
  bool skips_address =
      effects.touches.size() == 1 && line.statements.size() == 1 && array_of(effects.touches[0]) != nullptr;
  for (const ptx::Statement& statement : line.statements) {
    if (statement.kind != ptx::Statement::Kind::Instruction) continue;
    inputs.spelling = combine(inputs.spelling, statement.text);
    const bool has_guard = line.statements.size() > 1 && !statement.guard.empty();
    if (has_guard) add_input({.negated = statement.guard_negated, .name = statement.guard}, inputs);
    const bool reads_result = results_of(statement).empty() || has_guard || alone(statement).is("wgmma");
    for (const ptx::Operand& operand : std::span(statement.operands).subspan(reads_result ? 0 : 1)) {
      if (operand.kind != Form::Address || !std::exchange(skips_address, false)) add_input(operand, inputs);
    }
  }
  return inputs;
}

void SymbolicBlock::compute(const Line& line, const Effects& effects) {
  const bool is_observable = effects.is_observable || std::ranges::any_of(line.statements, has_hidden_effect);
  const Inputs inputs = inputs_of(line, effects);
  std::vector<uint64_t> hashes(threads_);
  lanes_.for_each([&](unsigned thread) {
    uint64_t hash = inputs.spelling;
    for (const Item& item : inputs.items) {
      for (unsigned word = 0; word < (item.index == kNone || item.bits == 64 ? 2 : 1); ++word)
        hash = combine(hash, read(item, word, thread, active_[thread]));
    }
    if (is_observable || effects.reads_elsewhere)
      hash = combine(combine(hash, terms_.under(histories_[thread], active_[thread])),
                     terms_.under(published_, active_[thread]));
    hashes[thread] = hash;
  });
  for (const Touch& touch : effects.touches) {
    if (touch.reads) read_memory(touch, hashes);
  }
  if (const unsigned team = team_of(line); team > 1) {
    std::vector<uint64_t> teams(threads_ / team + 1);
    lanes_.for_each([&](unsigned thread) {
      teams[thread / team] = combine(combine(teams[thread / team], active_[thread]), hashes[thread]);
    });
    lanes_.for_each([&](unsigned thread) { hashes[thread] = combine(teams[thread / team], thread % team); });
  }
  std::vector<Write> writes;
  for (const Touch& touch : effects.touches) {
    if (touch.writes) write_memory(touch, hashes, line.is("cp.async") ? copies_ : writes);
  }
  perform(writes);
  lanes_.for_each([&](unsigned thread) {
    if (is_observable)
      histories_[thread] = terms_.choose(active_[thread], term_for(hashes[thread]), histories_[thread]);
  });
  uint64_t serial = 0;
  for (const ptx::Statement& statement : line.statements) {
    for (const ptx::Operand& result : results_of(statement)) {
      serial += 2;
      write(item_of(result), [&](unsigned thread) -> Words {
        return {term_for(combine(hashes[thread], serial)), term_for(combine(hashes[thread], serial + 1))};
      });
    }
  }
}

void SymbolicBlock::read_memory(const Touch& touch, std::vector<uint64_t>& hashes) {
  const SymbolicMemory::Array* array = array_of(touch);
  const uint64_t everything = array == nullptr ? memory_.digest(common_condition()) : 0;
  const unsigned size = std::min(touch.bytes, kWordBytes);
  (lanes_ & touch.lanes).for_each([&](unsigned thread) {
    hashes[thread] = combine(hashes[thread], everything);
    for (unsigned at = 0; array != nullptr && at < touch.bytes; at += size)
      hashes[thread] = combine(hashes[thread], memory_.read(*array, touch.offsets[thread] + at, size, active_[thread]));
  });
}

void SymbolicBlock::write_memory(const Touch& touch, const std::vector<uint64_t>& hashes, std::vector<Write>& writes) {
  SymbolicMemory::Array* array = array_of(touch);
  const unsigned size = std::min(touch.bytes, kWordBytes);
  uint64_t cause = 0;
  (lanes_ & touch.lanes).for_each([&](unsigned thread) {
    cause = combine(combine(cause, active_[thread]), hashes[thread]);
    for (unsigned at = 0; array != nullptr && at < touch.bytes; at += size)
      writes.push_back(
          {array, touch.offsets[thread] + at, size, term_for(combine(hashes[thread], at)), active_[thread]});
  });
  if (array != nullptr || cause == 0) return;
  // Each costs as much as all of memory, so a row of them is one.
  const Condition when = common_condition();
  if (writes.empty() || writes.back().array != nullptr || writes.back().when != when) writes.push_back({.when = when});
  writes.back().value = combine(writes.back().value, cause);
}

void SymbolicBlock::perform(const std::vector<Write>& writes) {
  for (const auto& [array, offset, bytes, value, when] : writes)
    array == nullptr ? memory_.scramble(value, when) : memory_.write(*array, offset, bytes, value, when);
}

void SymbolicBlock::land_copies() { perform(std::exchange(copies_, {})); }

void SymbolicBlock::note_traps(const Presence& trapping) {
  for (unsigned thread = 0; thread < threads_; ++thread) {
    if (trapping[thread] != kNever) histories_[thread] = term_for(combine(histories_[thread], trapping[thread]));
  }
}

std::vector<SymbolicBlock::Place> SymbolicBlock::places_in(BlockId header) {
  std::vector<Place> places{{&published_, kNone}};
  std::set<Term*> columns{histories_.data()};
  bool touches_shared = false;
  any_line_in_loop(kernel_.flow, header, [&](LineId line) {
    touches_shared |= kernel_.machine.may_touch_shared(line);
    for (const ptx::Statement& statement : kernel_.listing[line].statements) {
      for (const ptx::Operand& result : results_of(statement)) {
        for (Term* column : item_of(result).columns) columns.insert(column);
      }
    }
    return false;
  });
  for (Term* column : columns) {
    for (unsigned thread = 0; column != nullptr && thread < threads_; ++thread)
      places.push_back({column + thread, thread});
  }
  for (Term* word : touches_shared ? memory_.words() : std::vector<Term*>()) places.push_back({word, kNone});
  return places;
}

void SymbolicBlock::set(std::string_view name, uint32_t number, Path& path) {
  const Item item = item_of({.name = name});
  std::fill_n(item.columns[0], threads_, number);
  path.registers[item.index] = std::make_shared<const std::vector<Datum>>(1, Datum{number, kNone, true});
}

}  // namespace syncprove::restructure
