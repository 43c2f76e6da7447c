// Just enough of the CUDA driver to run PTX. The library is loaded at run time, so the tests build and start without
// it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "oracle/oracle.h"

namespace syncprove::oracle {

/// The first device, with one buffer and one module at a time. Failures throw std::runtime_error.
class Gpu {
 public:
  static constexpr size_t kBufferWords = 1 << 16;

  /// Null if there is no driver or no device.
  static std::unique_ptr<Gpu> open();

  explicit Gpu(void* driver);
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  uint64_t buffer_address() const { return buffer_; }
  void load(const std::string& ptx);
  bool is_hopper();
  /// A tensor map for `rows` rows of `row_bytes` from `address` on. Its box is one row.
  std::vector<uint8_t> map_rows(uint64_t address, uint32_t row_bytes, uint64_t rows);
  /// Runs one block or cluster over a buffer that starts with `words`, and returns what has become of them.
  std::vector<uint32_t> run(const std::string& kernel, Launch launch, std::span<const uint32_t> words);

 private:
  template <typename... Arguments>
  int try_call(const char* function, Arguments... arguments);
  template <typename... Arguments>
  void call(const char* function, Arguments... arguments);

  void* driver_;
  void* module_ = nullptr;
  uint64_t buffer_ = 0;
};

}  // namespace syncprove::oracle
