// Runs lines for all threads of a block, on terms.
//
// Moves, shuffles and plain shared accesses carry terms about unchanged. Any other instruction is some function of its
// spelling and its inputs. All that a thread does outside shared memory is hashed into its history.
#pragma once

#include <functional>

#include "restructure/symbolic_memory.h"
#include "restructure/trace.h"

namespace syncprove::restructure {

/// By thread: when it is at some place.
using Presence = std::vector<Condition>;

class SymbolicBlock {
 public:
  /// A part of the state, and the thread that owns it or kNone.
  struct Place {
    Term* term;
    uint32_t thread;
  };

  SymbolicBlock(const Traced& kernel, Terms& terms, const Extents& reach, const Extents& room);

  /// Returns when each thread's guard holds.
  const Presence& run(LineId line, Path& path, const Presence& here);
  void note_traps(const Presence& trapping);
  /// An asynchronous copy counts from the next wait, barrier or branch on. Until then a proved kernel keeps clear of
  /// it.
  void land_copies();

  /// All that the loop may change.
  std::vector<Place> places_in(BlockId header);
  /// After its places have been written.
  void note_change() { memory_.note_change(); }
  void set(std::string_view name, uint32_t number, Path& path);

  const std::vector<Term>& histories() const { return histories_; }

 private:
  using Words = std::array<Term, 2>;
  /// The bytes that a move carries in one thread.
  using Cargo = std::array<Term, 8>;

  /// A register, or else a constant.
  struct Item {
    uint32_t index = kNone;
    unsigned bits = 0;
    std::array<Term*, 2> columns{};
    Words constant{};
  };
  /// A write whose `array` is null is at an unknown place.
  struct Write {
    SymbolicMemory::Array* array;
    uint32_t offset;
    unsigned bytes;
    Term value;
    Condition when;
  };
  struct Inputs {
    uint64_t spelling = 0;
    std::vector<Item> items;
  };

  Term all_histories(Condition known);
  Item item_of(const ptx::Operand& operand);
  std::vector<Item> items_in(const ptx::Operand& operand);
  Term read(const Item& item, unsigned word, unsigned thread, Condition known);
  void write(const Item& item, const std::function<Words(unsigned)>& value_in);
  void pack(const Item& item, unsigned offset, unsigned bytes, unsigned thread, Cargo& cargo);
  void unpack(const std::vector<Item>& targets, unsigned bytes, bool is_signed,
              const std::function<Cargo(unsigned)>& cargo_in);

  void apply_guard(const ptx::Statement& statement, const Effects& effects, const Presence& here);
  /// The condition that all threads which run the line share, or else kAlways.
  Condition common_condition() const;
  SymbolicMemory::Array* array_of(const Touch& touch);
  bool move(const Line& line, const Effects& effects);
  bool move_registers(const Line& line, const ptx::Opcode& opcode);
  bool move_memory(const ptx::Statement& statement, ptx::Type type, const Touch& touch);
  void add_input(const ptx::Operand& operand, Inputs& inputs);
  Inputs inputs_of(const Line& line, const Effects& effects);
  void compute(const Line& line, const Effects& effects);
  void read_memory(const Touch& touch, std::vector<uint64_t>& hashes);
  void write_memory(const Touch& touch, const std::vector<uint64_t>& hashes, std::vector<Write>& writes);
  void perform(const std::vector<Write>& writes);

  const Traced& kernel_;
  Terms& terms_;
  const unsigned threads_;
  SymbolicMemory memory_;
  std::vector<std::vector<Term>> registers_;  ///< By index, then word and thread; empty until it is used
  std::vector<Term> histories_;
  Term published_;  ///< All the histories at the last barrier
  std::vector<Write> copies_;

  // Of the line that is running.
  LineId line_ = 0;
  Path* path_ = nullptr;
  const Presence* here_ = nullptr;
  Presence active_;
  LaneMask lanes_;
};

}  // namespace syncprove::restructure
