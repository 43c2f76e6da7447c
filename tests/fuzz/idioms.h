// Patterns of communication between threads. Without slips each is free of races if it starts after a barrier, and ends
// with one.
#pragma once

#include "fuzz/choices.h"
#include "fuzz/kernel.h"

namespace syncprove::fuzz {

// idioms.cpp: a phase or two
Block exchange(Choices& c);
Block disjoint_accesses(Choices& c);
Block arbitrary_accesses(Choices& c);
Block correlated_guards(Choices& c);
Block warp_exchange(Choices& c);
Block hoisted_load(Choices& c);
Block same_value_writes(Choices& c);
Block data_dependent_index(Choices& c);
Block chosen_pointer(Choices& c);
Block matrix_load(Choices& c);
Block named_barriers(Choices& c);

// loop_idioms.cpp: ordering across iterations
Block tree_reduction(Choices& c);
Block scan(Choices& c);
Block strided_fill(Choices& c);
Block moving_cursor(Choices& c);
Block rotating_buffers(Choices& c);
Block copy_batches(Choices& c);
Block copy_pipeline(Choices& c);

// wrapping_idioms.cpp
Block rotation(Choices& c);
Block wrapping_ring(Choices& c);

// collective_idioms.cpp; they touch no shared memory, and need not end with a barrier
Block masked_collectives(Choices& c);
Block carried_mask(Choices& c);

// signal_idioms.cpp
Block atomics(Choices& c);
Block volatile_exchange(Choices& c);
Block awaited_flag(Choices& c);
Block countdown(Choices& c);

// agreement_idioms.cpp: threads hold equal values
Block butterfly_store(Choices& c);
Block clamped_rows(Choices& c);
Block voted_branch(Choices& c);
Block polled_loop(Choices& c);

// slot_idioms.cpp: data or run-time sizes keep threads apart
Block tickets(Choices& c);
Block elected_writer(Choices& c);
Block ranked_scatter(Choices& c);
Block growing_list(Choices& c);
Block probed_row(Choices& c);
Block run_time_rows(Choices& c);
Block pivot_update(Choices& c);
Block flagged_indices(Choices& c);

// compaction.cpp
Block compaction(Choices& c);
struct Sums {
  Expr inclusive;
  Expr total;
};
/// Adds code for a prefix sum of the counts.
Sums sum_over_block(Choices& c, Array array, const Expr& count, Block& code);

// counting_sort.cpp
Block counting_sort(Choices& c);

/// Touches nothing that another thread does, and has no barrier, so any thread may skip it.
Block private_work(Choices& c);

}  // namespace syncprove::fuzz
