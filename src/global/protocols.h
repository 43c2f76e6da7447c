// How blocks come to be ordered. One releases its accesses by a write to a word, and another acquires them at a gate on
// that word (handover.h). What remains to be shown is that the value at the gate can only come from that write, which
// depends on how the word is used: as a ticket, a flag, a turn or a lock (protocols.cpp), or as a barrier
// (meetings.cpp).
#pragma once

#include <deque>

#include "global/handover.h"
#include "global/ownership.h"
#include "global/rounds.h"

namespace syncprove::global {

class Protocols {
 public:
  /// Finds the protocols on the words that these accesses go to, which are given by buffer.
  Protocols(const Source& source, const Paths& paths, Polynomials& polynomials, Translator& translator, Layout& layout,
            bool may_require, std::span<const std::vector<values::EventId>> buffers);

  enum class Order : uint8_t { None, Blocks, Threads };
  /// Who is in order when they collide in these accesses. The decoder has compared the two.
  Order orders(ir::ValueId first, ir::ValueId second, Decoder& decoder);
  /// Whether any protocol orders the threads of one block.
  bool orders_threads() const { return std::ranges::any_of(handovers_, &Handover::by_thread); }
  /// The hand-made grid barriers that order the two, unless they are made in one round.
  std::vector<Rounds*> rounds_of(ir::ValueId first, ir::ValueId second, Decoder& decoder);
  /// Whether it is an access to the word of a protocol.
  bool explains(ir::ValueId access) const { return explained_.contains(access); }
  /// Whether the protocol orders these two accesses to its word. It does not order the threads that reset it.
  bool explains(ir::ValueId first, ir::ValueId second) const;

  std::vector<values::Problem> problems;
  std::set<values::Reliance> reliances;

 private:
  /// What is done before a write to a word comes before what is done past a gate on the same word.
  struct Handover {
    Value written = nullptr;
    Value read = nullptr;
    Fenced released;
    Fenced acquired;
    Conditions writers = {};  ///< If only some blocks write: what holds in those
    Value value = nullptr;    ///< If the word rises: what is written, and what is awaited
    Value target = nullptr;
    /// Those with the same number other than 0 exclude each other, and both accesses must be in both sets.
    size_t section = 0;
    bool by_thread = false;
    Marks is_alone = {};  ///< Only one block gets there
  };

  /// A barrier among the blocks that are alike along some axes.
  struct Meeting {
    std::vector<ir::ValueId> arrivals;
    std::vector<Value> axes;
    Fenced is_settled;  ///< It has acquired the last arrivals, and is released by the next
    std::optional<Rounds> rounds = {};
  };

  struct Word {
    std::vector<ir::ValueId> writes;
    std::vector<const Gate*> gates;
    const values::Event* event = nullptr;
    bool is_signal = true;  ///< It starts at zero, and every write is as wide as the reads and no copy
    bool is_explained = false;
  };

  /// The blocks that add to one word.
  struct Team {
    Value size = nullptr;
    std::vector<Value> axes;  ///< The indices that they share
    Conditions facts;         ///< What must hold at the addition, for its address to tell those
  };

  /// The accesses that may go to the same word as the first of the gates, which are taken from the list.
  Word gather(std::span<const values::EventId> accesses, std::vector<const Gate*>& gates);
  bool may_meet(const values::Event& first, const values::Event& second);
  /// If two runs of the write that agree in the given values agree in the wanted ones: the facts that this takes.
  std::optional<Conditions> tells(ir::ValueId write, const std::vector<Value>& given, const std::vector<Value>& wanted);
  std::vector<Value> turns_around(ir::ValueId write);
  std::vector<Value> block_and(std::vector<Value> turns) const;
  /// With `is_once`, each block must add to a word only once, even in a loop.
  std::optional<Team> team_of(ir::ValueId addition, bool is_once);
  /// Whether the two are equal once the gate is passed, other than by a shortcut.
  bool equals(Value given, Value wanted, const Gate& gate);
  Value address_of(ir::ValueId access) { return translator_.address_of(access); }
  /// What the write leaves in the word, or adds to it; kNone for another kind of write.
  ir::ValueId operand_of(ir::ValueId write, bool added) const;
  Value value_of(ir::ValueId write, bool added);
  Passed pass(const Gate& gate);
  void explain(std::span<const ir::ValueId> accesses) { explained_.insert(accesses.begin(), accesses.end()); }
  Handover& add_handover(ir::ValueId write, const Gate& gate, Conditions writers);
  bool passes_order_on(ir::ValueId write, const Gate& gate, const Fenced& released, const Fenced& acquired) const;

  bool is_ticket(const Word& word);
  bool is_flag(const Word& word);
  bool is_turn(const Word& word);
  bool is_lock(const Word& word);
  bool add_section(const Word& word, const Gate& gate, std::span<const ir::ValueId> releases, size_t section);

  bool is_barrier(const Word& word);
  bool is_relayed_barrier(const Word& counter, const Word& flag);
  /// Whether the value is `unit` times the additions that the thread has made: at the instruction, or else at the end
  /// of the block.
  bool counts(Value value, Value unit, std::span<const ir::ValueId> additions, ir::BlockId block,
              ir::ValueId before = ir::kNone);
  /// The read behind the symbol, if the word is read anew for each addition, and just one lies between it and there.
  ir::ValueId snapshot_of(Value symbol, const Word& flag, std::span<const ir::ValueId> additions, Paths::Route there);
  void check_arrivals(std::span<const ir::ValueId> additions, const Gate& gate);
  void add_meeting(std::vector<ir::ValueId> additions, const Team& team, const Gate& gate, const Fenced& acquired);
  void join_meetings();

  const Source& source_;
  const ir::Kernel& kernel_;
  const Paths& paths_;
  Polynomials& polynomials_;
  domain::Algebra& algebra_;
  Translator& translator_;
  Layout& layout_;
  bool may_require_;
  std::deque<Handover> handovers_;
  std::deque<Meeting> meetings_;
  std::set<ir::ValueId> explained_;
  std::set<ir::ValueId> resets_;
};

}  // namespace syncprove::global
