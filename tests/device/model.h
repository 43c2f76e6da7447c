// A GPU small enough to run the library's copy algorithms on the host: a team of cooperative threads, and memory that
// rejects stray, misaligned and racing accesses.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "syncprove/async_copy/detail/box_copy.h"
#include "syncprove/async_copy/detail/stripe.h"

namespace syncprove::model {

inline constexpr int kThreads = 16;
inline constexpr int kMemoryBytes = 8192;

enum class Way { kLoad, kAsync4, kAsync8, kAsync16, kBulk, kBox };

class Machine {
 public:
  Machine() {
    current = this;
    for (int i = 0; i < kMemoryBytes; ++i) global[i] = static_cast<char>(1 + i % 251);
  }

  // Forbids every access, and fills shared memory with a byte that global memory does not hold.
  void reset() {
    readable.fill(false);
    writable.fill(false);
    shared.fill(-1);
    ways.clear();
    expected_bulk_bytes = 0;
    block = 0;
  }

  // Runs `body` in every thread, switching threads at each barrier.
  void run(std::function<void()> body) {
    body_ = std::move(body);
    for (Thread& thread : threads_) {
      if (thread.context.uc_link != nullptr) continue;
      getcontext(&thread.context);
      thread.context.uc_stack = {.ss_sp = thread.stack.data(), .ss_size = thread.stack.size()};
      thread.context.uc_link = &scheduler_;
      makecontext(&thread.context, thread_main, 0);
    }
    for (finished_ = 0; finished_ == 0;) {
      ++epoch_;
      for (rank = 0; rank < kThreads; ++rank) swapcontext(&scheduler_, &threads_[rank].context);
    }
    check(finished_ == kThreads, "divergent barrier");
    check(expected_bulk_bytes == 0, "the barrier expects other than the bulk copies deliver");
  }

  void sync() { swapcontext(&threads_[rank].context, &scheduler_); }

  // Completes this thread's asynchronous copies.
  void wait() {
    for (const auto& [index, value] : threads_[rank].in_flight) {
      history_[index].in_flight = false;
      write(&shared[index], value);
    }
    threads_[rank].in_flight.clear();
  }

  char read(const char* address) {
    if (address >= global.data() && address < global.data() + kMemoryBytes) {
      check(readable[address - global.data()], "read outside the source");
      return *address;
    }
    History& history = touch(address);
    history.reader = history.read_epoch == epoch_ && history.reader != rank ? kThreads : rank;
    history.read_epoch = epoch_;
    return *address;
  }

  void write(char* address, char value) {
    History& history = touch(address);
    check(history.read_epoch != epoch_ || history.reader == rank, "write races with a read");
    history.writer = rank;
    history.write_epoch = epoch_;
    *address = value;
  }

  // Like compute-sanitizer, demands that all of a piece that is read at all lies inside the buffer.
  void start_copy(char* destination, const char* source, int bytes, int available) {
    check(available >= 0 && available <= bytes, "source size out of range");
    if (available > 0 && available < bytes) {
      const auto last = readable.begin() + (source + bytes - 1 - global.data());
      check(std::find(last, readable.end(), true) != readable.end(), "piece ends outside the buffer");
    }
    for (int i = 0; i < bytes; ++i) {
      write(destination + i, -1);
      history_[destination + i - shared.data()].in_flight = true;
      threads_[rank].in_flight.emplace_back(destination + i - shared.data(), i < available ? read(source + i) : 0);
    }
  }

  void check(bool condition, const char* what) {
    if (!condition && fault.empty()) fault = what;
  }

  static inline Machine* current = nullptr;

  alignas(32) std::array<char, kMemoryBytes> global{};
  alignas(128) std::array<char, kMemoryBytes> shared{};
  std::array<bool, kMemoryBytes> readable{};
  std::array<bool, kMemoryBytes> writable{};
  std::set<Way> ways;
  std::string fault;
  int expected_bulk_bytes = 0;
  int rank = 0;
  int block = 0;

 private:
  struct History {
    int write_epoch = 0, writer = 0, read_epoch = 0, reader = 0;
    bool in_flight = false;
  };
  struct Thread {
    ucontext_t context{};
    std::vector<char> stack = std::vector<char>(1 << 16);
    std::vector<std::pair<int, char>> in_flight;
  };

  static void thread_main() {
    for (;;) {
      current->body_();
      ++current->finished_;
      current->sync();
    }
  }

  History& touch(const char* address) {
    History& history = history_.at(address - shared.data());
    check(writable[address - shared.data()], "access outside the destination");
    check(!history.in_flight, "access to a copy in flight");
    check(history.write_epoch != epoch_ || history.writer == rank, "access races with a write");
    return history;
  }

  std::vector<History> history_ = std::vector<History>(kMemoryBytes);
  std::array<Thread, kThreads> threads_;
  ucontext_t scheduler_{};
  std::function<void()> body_;
  int epoch_ = 0;
  int finished_ = 0;
};

struct Team {
  static constexpr int kSize = kThreads;
  static int rank() { return Machine::current->rank; }
  static void sync() { Machine::current->sync(); }
};

struct Barrier {};

// A tensor map. `swizzle` is the mask of the address bits that a row's number flips.
struct Map {
  detail::Stripe stripe;
  int unit, box_rows, box_row_bytes, swizzle;
};

// Stands in for detail::Ptx.
struct Isa {
  static constexpr bool kHasAsyncCopy = true;
  static constexpr bool kHasBulkCopy = true;

  static unsigned shared_bits(const void* address) { return detail::low_bits(address); }

  template <int Width>
  static detail::Piece<Width> load(const char* address) {
    require_aligned(address, Width);
    if (address < Machine::current->shared.data()) Machine::current->ways.insert(Way::kLoad);
    std::array<char, Width> bytes;
    for (int i = 0; i < Width; ++i) bytes[i] = Machine::current->read(address + i);
    detail::Piece<Width> piece;
    std::memcpy(&piece, bytes.data(), Width);
    return piece;
  }

  template <int Width>
  static void store(char* address, const detail::Piece<Width>& piece) {
    require_aligned(address, Width);
    for (int i = 0; i < Width; ++i) Machine::current->write(address + i, reinterpret_cast<const char*>(&piece)[i]);
  }

  template <int Width>
  static void copy_async_or_zero(char* destination, const char* source, bool present) {
    copy_async_prefix<Width>(destination, source, present ? Width : 0);
  }

  template <int Width>
  static void copy_async_prefix(char* destination, const char* source, int bytes) {
    require_aligned(destination, Width);
    require_aligned(source, Width);
    Machine::current->ways.insert(Width == 4 ? Way::kAsync4 : Width == 8 ? Way::kAsync8 : Way::kAsync16);
    Machine::current->start_copy(destination, source, Width, bytes);
  }

  static void prepare_bulk(const Team& /*team*/, Barrier& /*barrier*/, int bytes) {
    Team::sync();
    if (Team::rank() == 0) Machine::current->expected_bulk_bytes += bytes;
  }

  static void copy_bulk(char* destination, const char* source, int bytes, Barrier& /*barrier*/) {
    require_aligned(destination, 16);
    require_aligned(source, 16);
    Machine::current->check(bytes > 0 && bytes % 16 == 0, "bad size for a bulk copy");
    Machine::current->ways.insert(Way::kBulk);
    Machine::current->expected_bulk_bytes -= bytes;
    Machine::current->start_copy(destination, source, bytes, bytes);
  }

  static int rank_in_cluster() { return Machine::current->block; }

  template <int Blocks>
  static void copy_box(char* destination, const Map& map, int col, int row, Barrier& /*barrier*/) {
    Machine& machine = *Machine::current;
    require_aligned(destination, detail::kBoxAlignment);
    require_aligned(map.stripe.start, 16);
    machine.check(col * map.unit % 16 == 0, "a box starts inside a chunk");
    machine.ways.insert(Way::kBox);
    for (int i = 0; i < map.box_rows * map.box_row_bytes; ++i) {
      const int y = row + i / map.box_row_bytes, x = col * map.unit + i % map.box_row_bytes;
      const bool inside = y >= 0 && y < map.stripe.rows && x >= 0 && x < map.stripe.row_bytes;
      const auto place = static_cast<int>(destination + i - machine.shared.data());
      machine.start_copy(&machine.shared[place ^ (place >> 3 & map.swizzle)],
                         inside ? map.stripe.start + y * map.stripe.pitch + x : nullptr, 1, inside ? 1 : 0);
    }
  }

  static void require_aligned(const char* address, unsigned alignment) {
    Machine::current->check(detail::low_bits(address) % alignment == 0, "misaligned access");
  }
};

struct IsaWithoutCpAsync : Isa {
  static constexpr bool kHasAsyncCopy = false;
};

}  // namespace syncprove::model
