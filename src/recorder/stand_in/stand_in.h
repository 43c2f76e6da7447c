// A stand-in for the CUDA runtime and the driver, for a machine with no GPU. Its device memory is the host's, and its
// kernels are recorded and never run.
#pragma once

#include "recorder/spool.h"

/// Gives a function the name and the visibility that it has in NVIDIA's library.
#define CUDA_ENTRY extern "C" [[gnu::visibility("default")]]

namespace syncprove::recorder {

/// The runtime and the driver agree on these numbers.
enum Status : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidConfiguration = 9,
  kInvalidSymbol = 13,
  kMissingConfiguration = 52,
  kInvalidFunction = 98,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kNoCodeForDevice = 209,
  kFileNotFound = 301,
  kNotFound = 500,
  kNotSupported = 801,
};

/// Makes it the thread's last error.
Status fail(Status status);
/// For a call that the stand-in does not have.
Status lack(const char* name);

/// `dim3` as an argument. An array would do on some processors only.
struct Extents {
  uint32_t x, y, z;
  Dim3 all() const { return {x, y, z}; }
};

/// A handle that is like no other, for an object that needs no state.
Handle new_handle();

template <class T>
Status give(T* place, std::type_identity_t<T> value) {
  if (place == nullptr) return fail(kInvalidValue);
  *place = value;
  return kSuccess;
}

/// The architecture that it poses as: the one that was asked for, or the newest of the code loaded by the first call.
unsigned device_architecture();
unsigned newest_loaded_architecture();
uint32_t most_shared_bytes();

/// Null if there is no room.
void* allocate(size_t bytes);

/// By a handle, or by the address of its host stub; null if there is none. The lock must be held.
Kernel* find_kernel(const void* function);
/// Refuses what a GPU would refuse.
Status validate(const void* function, const Launch& launch);

}  // namespace syncprove::recorder
