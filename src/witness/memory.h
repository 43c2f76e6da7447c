#pragma once

#include <array>
#include <unordered_map>

#include "witness/inputs.h"
#include "witness/unknown.h"

namespace syncprove::witness {

struct Place {
  ir::Space space = ir::Space::Global;
  uint64_t address = 0;
  uint32_t variable = ir::kNone;  ///< Of shared memory; kNone if the access is not within one
  int64_t offset = 0;             ///< Into that variable
  unsigned block = 0;             ///< Whose shared memory it is
};

/// The memory of one cluster: a layout for the kernel's variables, and sparse contents.
class Memory {
 public:
  static constexpr int64_t kWindow = int64_t{0x7f} << 48;
  static constexpr int64_t kWorkspace = int64_t{0x7a} << 48;

  Memory(const ir::Kernel& kernel, const Inputs& inputs);

  int64_t address_of(uint32_t variable) const { return addresses_[variable]; }
  Place locate(ir::Space space, int64_t address, uint32_t bytes, unsigned block, unsigned thread) const;
  /// The same shared or generic address in the block of this rank.
  static int64_t in_peer(int64_t address, int64_t rank);
  int64_t load(const Place& place, int64_t offset, unsigned bytes);
  void store(const Place& place, int64_t offset, unsigned bytes, int64_t value);
  int64_t parameter(uint32_t index, int64_t offset, unsigned bytes);
  /// Makes all but the parameters unknown.
  void forget();
  /// Whether any of the bytes has been written.
  bool is_written(const Place& place, int64_t offset, unsigned bytes);
  /// The bytes of statically sized shared variables that have been written.
  uint64_t static_bytes_written() const;

 private:
  static constexpr unsigned kPageBytes = 64;
  struct Page {
    std::array<uint8_t, kPageBytes> bytes{};
    uint64_t known = 0;
    uint64_t written = 0;
    std::vector<int64_t> unknowns;  ///< By byte, once one has been stored: the value that it is part of
  };

  /// Whether the bytes start out as the inputs say.
  bool is_filled(ir::Space space, uint64_t address) const;
  Page& page(ir::Space space, uint64_t address);

  const ir::Kernel& kernel_;
  Fill fill_;
  bool has_forgotten_ = false;
  unsigned blocks_;
  bool names_blocks_;
  std::vector<int64_t> addresses_;
  std::vector<uint32_t> shared_variables_;
  std::vector<int64_t> parameter_addresses_;
  int64_t dynamic_begin_ = 0;
  int64_t dynamic_bytes_;
  std::vector<Page> shared_;
  std::unordered_map<uint64_t, Page> others_;
};

}  // namespace syncprove::witness
