// The parts that pipelines share: a position in a ring, ways to fill a stage and to read it, and an epilogue.
#pragma once

#include "fuzz/hopper/builder.h"

namespace syncprove::fuzz::hopper {

/// A stage and a phase: a pair that wraps, or the remainder and quotient of a count.
class Cursor {
 public:
  Cursor(Builder& builder, int stages, int wrapping_percent = 55);

  Expr stage() const { return wraps_ ? stage_ : builder_.modulo(count, stages_); }
  Expr phase() const { return wraps_ ? phase_ : builder_.quotient(count, stages_) & 1; }
  /// The phase, or by mistake seldom the other.
  Expr parity(const std::string& role) const;
  /// A condition that holds at one stage, in odd laps, or at one stage in every other lap.
  Expr seldom() const;
  /// `work` and then `signal`, or by mistake seldom the other way round.
  Block in_order(Block work, const Block& signal, const std::string& mistake) const;
  Block start_at(int stage) const { return {assign(count, stage), assign(stage_, stage)}; }
  Block advance() const;
  /// For `steps` that is not negative.
  Block skip(const Expr& steps) const;
  /// Takes the stage of another, but not its phase.
  Block catch_up(const Cursor& other) const;

  const Expr count;

 private:
  Builder& builder_;
  int stages_;
  bool wraps_;
  Expr stage_;
  Expr phase_;
};

enum class Transport : uint8_t { Tensor, Bulk, Copies, Stores };
enum class Reader : uint8_t { Loads, Matrices, Wgmma };

/// Each stage holds some boxes. The first is wgmma's B; if there are five, the rest are its A.
class Ring {
 public:
  Ring(Builder& builder, int stages, Transport transport, Reader reader, bool multicasts);

  bool fills_by_async_proxy() const { return transport <= Transport::Bulk; }
  Place full(const Expr& stage) const { return builder_.mbarrier(stage); }
  Place empty(const Expr& stage) const { return builder_.mbarrier(stage + kMaxStages); }

  /// For one thread: announces the stage's bytes on its `full` barrier, with one arrival, and starts the bulk copies.
  Block fill_in_bulk(const Expr& stage, const Expr& step) const;
  /// For one warp: `cp.async` or stores.
  Block fill_by_lanes(const Expr& stage, const Expr& step) const;
  /// What the writers owe a reader in the other proxy.
  Block fence_after_filling() const;
  /// With wgmma this only starts the reads, as one group.
  Block read(const Expr& stage) const;
  Block await_reads(int groups_left) const;
  /// What the readers owe a writer in the other proxy.
  Block fence_after_reading() const;
  /// Folds wgmma's sums into the thread's result.
  Block collect() const;

  const int stages;
  const Transport transport;
  const Reader reader;
  const bool multicasts;

 private:
  Place part(const Expr& stage, const Expr& index, int bytes) const;
  Statement start_product(const Expr& stage, int layout, int slice, const Expr& fragment) const;

  Builder& builder_;
  int boxes_;
  Expr sums_;
};

/// A group writes its results to a buffer, and one thread sends that off with a bulk store.
class Epilogue {
 public:
  /// `slot` tells the groups of a block apart: 0 or 1.
  Epilogue(Builder& builder, Group group, Expr slot);

  Block store(const Expr& tile) const;
  Block drain() const;

 private:
  Block write(const Expr& buffer) const;
  Block send(const Expr& buffer, const Expr& tile) const;
  Block await(int groups_left) const;

  Builder& builder_;
  Group group_;
  Expr slot_;
  int buffers_;
  Expr count_;
};

}  // namespace syncprove::fuzz::hopper
