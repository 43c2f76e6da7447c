// The few functions of the CUDA driver that timing needs. The library is loaded at run time, so that building and
// every other command need no CUDA.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace syncprove::gpu {

using Handle = void*;
using DeviceAddress = uint64_t;

class Driver {
 public:
  static constexpr int kNotReady = 600;

  /// Opens the first visible GPU. Throws InputError if there is none.
  Driver();

  /// Calls a function of the driver, whose parameters must have exactly these types, and returns its status.
  template <class... Arguments>
  int attempt(const char* name, Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(symbol(name))(arguments...);
  }
  /// The same, but a failure throws InputError.
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    check(attempt(name, arguments...), name);
  }
  void check(int status, std::string_view what) const;
  bool has(const char* name) const;

  const std::string& device_name() const { return device_name_; }
  /// Such as "sm_90".
  const std::string& architecture() const { return architecture_; }
  /// The most shared memory that a block can have.
  uint64_t shared_limit() const { return shared_limit_; }
  unsigned multiprocessors() const { return multiprocessors_; }

 private:
  void* symbol(const char* name) const;

  void* library_ = nullptr;
  std::string device_name_;
  std::string architecture_;
  uint64_t shared_limit_ = 0;
  unsigned multiprocessors_ = 0;
};

}  // namespace syncprove::gpu
