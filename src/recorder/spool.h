// What both recorders share: it tells new launches from repeats, and writes them for `syncprove run`.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "recorder/tensor_maps.h"

namespace syncprove::recorder {

/// Device code as it was loaded. It reaches the spool only if one of its kernels is launched.
class Image {
 public:
  /// Copies it, unless it is a constant of a program or library. A large framework loads hundreds of megabytes of
  /// those.
  explicit Image(const void* start);
  /// One that could not be read.
  Image() = default;
  static std::shared_ptr<Image> from_file(const char* path);

  const std::vector<std::string_view>& pieces() const { return pieces_; }
  const std::string& file() const { return file_; }
  /// Writes it, if that is still to do, and returns the name of its file.
  const std::string& spooled();
  /// Known once it is spooled. Code that was made at run time may get its PTX from elsewhere.
  bool lacks_ptx() const { return lacks_ptx_; }

 private:
  std::string copy_;
  std::vector<std::string_view> pieces_;
  std::string file_;
  std::string name_;
  bool lacks_ptx_ = false;
};

struct Kernel {
  struct Parameter {
    size_t offset = 0;  ///< Where the arguments come packed in one buffer
    size_t bytes = 0;
  };
  std::shared_ptr<Image> image;
  std::string name;
  std::vector<Parameter> parameters;
  unsigned device = 0;       ///< 90 for sm_90
  unsigned ptx_version = 0;  ///< The virtual architecture of the code that runs; 0 if it is not known
  Dim3 cluster{};            ///< For launches that state none
  struct History* history = nullptr;
};

struct Launch {
  Dim3 grid{};
  Dim3 block{};
  uint32_t shared_bytes = 0;
  void** arguments = nullptr;
  void** extra = nullptr;
  Dim3 cluster{};
  Dim3 preferred_cluster{};
  bool is_cooperative = false;
  bool is_dependent = false;

  void apply(std::span<const LaunchAttribute> attributes);
};

Launch launch_of(const KernelNode& node);
Launch launch_of(const LaunchConfig& config, void** arguments, void** extra);

/// Guards the spool and a recorder's own tables, also across `fork`. Every function below needs it held.
std::recursive_mutex& state_mutex();

/// The start of the allocation that holds an address, or 0. Each recorder defines these two.
uint64_t allocation_of(uint64_t address);
uint64_t size_of_allocation(uint64_t start);

TensorMaps& tensor_maps();

/// Of a launch in a stream, which may depend on the one before it.
void record_launch(Kernel& kernel, const Launch& launch, Handle stream);
/// Of a call that may keep the next launch from overlapping the last: one that waits, or puts other work in a stream.
void record_interruption();
/// Of a node in a graph. `predecessor` is that of a programmatic edge, or null.
void record_node(Kernel& kernel, const Launch& launch, Kernel* predecessor);
void record_link(const void* cubin, const std::vector<std::string>& ptx);

/// Each is written once. A problem means that launches may have gone unseen.
void report_problem(const std::string& text);
void report_note(const std::string& text);

/// The program or library in which an address lies, or else the program.
std::string file_holding(const void* address);

}  // namespace syncprove::recorder
