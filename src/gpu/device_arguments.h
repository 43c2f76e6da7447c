// A kernel's arguments on the device, and what becomes of their buffers.
#pragma once

#include <functional>
#include <set>

#include "gpu/arguments.h"
#include "gpu/driver.h"

namespace syncprove::gpu {

struct Mismatch {
  size_t argument = 0;
  uint64_t first_byte = 0;
  uint64_t bytes = 0;
};

/// Every method throws InputError if the driver fails.
class DeviceArguments {
 public:
  DeviceArguments(const Driver& driver, Arguments arguments);

  const std::vector<Argument>& list() const { return list_; }
  /// As the driver takes them, for that launch of a sample.
  std::vector<void*> pointers(unsigned launch);

  /// After the first launch: what the buffers hold is the output to which all others are held. It may launch `again`,
  /// to see whether the kernel reads what it wrote.
  void take_as_expected(Handle stream, const std::function<void()>& again);
  std::optional<Mismatch> compare();
  bool has_output() const;
  /// The arguments with a buffer that the kernel seems to both read and write.
  std::set<size_t> changed_in_place() const;

  /// Gives that many launches their own copy of each buffer that they must find fresh. Returns for how many there is
  /// room.
  unsigned make_copies(unsigned launches);
  void restore_all(Handle stream) const;
  void restore_written(Handle stream) const;

 private:
  struct Buffer {
    size_t argument = 0;
    size_t bytes = 0;
    DeviceAddress original = 0;
    DeviceAddress address = 0;  ///< Of the first copy
    std::string expected;
    bool is_written = false;
    bool is_in_place = false;

    size_t stride() const;
    bool needs_copies() const;
  };

  DeviceAddress allocate(const Buffer& buffer, size_t bytes) const;
  void bind(unsigned copies);
  void restore(const Buffer& buffer, Handle stream) const;
  std::string download(const Buffer& buffer) const;

  const Driver& driver_;
  const std::vector<Argument> list_;
  std::vector<Buffer> buffers_;
  std::vector<std::vector<std::string>> bound_;  ///< By copy: the bytes of each argument
};

}  // namespace syncprove::gpu
