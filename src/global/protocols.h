// How blocks come to be ordered. One block releases its accesses by a write to a word, and another acquires them at a
// gate on that word. What remains to be shown is that the value at the gate can only come from that write, which
// depends on how the word is used: as a counter, a flag, a turn or a lock.
#pragma once

#include "global/gates.h"
#include "global/ownership.h"

namespace syncprove::global {

class Protocols {
 public:
  Protocols(const Source& source, const Paths& paths, Polynomials& polynomials, Translator& translator, Layout& layout,
            bool may_require);

  /// Finds the protocols on the words that these accesses of one buffer go to.
  void add_buffer(std::span<const values::EventId> accesses);
  /// Whether two blocks that collide in these accesses make them in order. The decoder has compared the two.
  bool orders(ir::ValueId first, ir::ValueId second, Decoder& decoder);
  /// Whether it is an access to the word of a protocol.
  bool explains(ir::ValueId access) const { return explained_.contains(access); }
  /// Whether the protocol orders these two accesses to its word. It does not order the threads that reset it.
  bool explains(ir::ValueId first, ir::ValueId second) const;

  std::vector<values::Problem> problems;
  std::set<values::Reliance> reliances;

 private:
  /// What blocks with the same word do before `released` comes before what they do in `acquired`.
  struct Handover {
    Value written = nullptr;
    Value read = nullptr;
    std::array<Marks, 2> released;  ///< By Fencing
    std::array<Marks, 2> acquired;
    bool takes_turns = false;         ///< Both accesses must be in both sets
    Marks is_alone;                   ///< Only one block gets there
    std::vector<Conditions> writers;  ///< If only some blocks write: what holds in those
  };

  struct Word {
    std::vector<ir::ValueId> writes;
    std::vector<const Gate*> gates;
    const values::Event* event = nullptr;
    bool is_signal = true;  ///< Every write is as wide as the reads, and no copy
  };

  bool is_counter(const Word& word);
  bool is_flag(const Word& word);
  bool is_turn(const Word& word);
  bool is_lock(const Word& word);
  bool passes_order_on(ir::ValueId write, const Gate& gate) const;
  /// The accesses that may go to the same word as the first of the gates, which are taken from the list.
  Word gather(std::span<const values::EventId> accesses, std::vector<const Gate*>& gates);
  bool may_meet(const values::Event& first, const values::Event& second);
  Handover& add_handover(ir::ValueId write, const Gate& gate);
  /// How many blocks have this address, which is null unless that is the same number for each.
  Value blocks_sharing(Value address);
  bool equals(Value given, Value wanted, const Word& word);
  Value address_of(ir::ValueId access) { return translator_.evaluate(kernel_[access].operands[0]); }
  /// What the write leaves in the word, or adds to it.
  Value value_of(ir::ValueId write, bool added);
  bool is_single(ir::ValueId write) const { return paths_.sole_thread(write) && !paths_.is_in_loop(write); }

  const Source& source_;
  const ir::Kernel& kernel_;
  const Paths& paths_;
  Polynomials& polynomials_;
  domain::Algebra& algebra_;
  Translator& translator_;
  Layout& layout_;
  bool may_require_;
  std::vector<Gate> gates_;
  std::deque<Handover> handovers_;
  std::set<ir::ValueId> explained_;
  std::set<ir::ValueId> resets_;
};

}  // namespace syncprove::global
