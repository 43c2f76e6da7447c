// From the driver's handles to the code and the parameters behind them.
#pragma once

#include "recorder/spool.h"

namespace syncprove::recorder {

inline constexpr int kNoSuchFunction = -1;

/// Null if the driver lacks it.
void* driver_function(const char* name);

template <class... Arguments>
int ask_driver(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(driver_function(name));
  return function == nullptr ? kNoSuchFunction : function(arguments...);
}

class Kernels {
 public:
  /// Of a module or a library.
  void load(Handle owner, std::shared_ptr<Image> image);
  void unload(Handle owner);
  /// A library's module, or the function of a library's kernel.
  void derive(Handle derived, Handle from) { derived_from_[derived] = from; }
  /// The driver may give a handle a new meaning.
  void forget_handles() { kernels_.clear(); }

  /// Takes a function or a library's kernel, as a launch does. The result lasts until handles are forgotten.
  Kernel& find(Handle handle);

 private:
  std::shared_ptr<Image> image_of(Handle handle, bool is_function) const;

  std::unordered_map<Handle, std::shared_ptr<Image>> images_;
  std::unordered_map<Handle, Handle> derived_from_;
  std::unordered_map<Handle, Kernel> kernels_;
};

}  // namespace syncprove::recorder
