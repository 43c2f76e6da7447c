#include "gpu/device_arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "support/cuda_launch.h"

namespace syncprove::gpu {
namespace {

constexpr size_t kRoomForCopies = size_t{1} << 30, kCopyAlignment = 512;
/// Counters and locks are no larger, and a launch on those that another has left could hang.
constexpr size_t kSmallBuffer = 64 << 10;

bool is_one_value(std::string_view content) {
  constexpr size_t kWidest = 8;
  return content.size() <= kWidest || content.substr(kWidest) == content.substr(0, content.size() - kWidest);
}

}  // namespace

size_t DeviceArguments::Buffer::stride() const {
  return (bytes + kCopyAlignment - 1) / kCopyAlignment * kCopyAlignment;
}

bool DeviceArguments::Buffer::needs_copies() const { return is_in_place || (is_written && bytes <= kSmallBuffer); }

DeviceArguments::DeviceArguments(const Driver& driver, Arguments arguments)
    : driver_(driver), list_(std::move(arguments.list)) {
  for (auto& [argument, content] : arguments.buffers) {
    Buffer& buffer = buffers_.emplace_back(Buffer{argument, content.size()});
    buffer.address = allocate(buffer, buffer.bytes);
    buffer.original = allocate(buffer, buffer.bytes);
    driver.call("cuMemcpyHtoD_v2", buffer.original, static_cast<const void*>(content.data()), buffer.bytes);
    buffer.expected = std::move(content);
  }
  bind(1);
}

DeviceAddress DeviceArguments::allocate(const Buffer& buffer, size_t bytes) const {
  DeviceAddress address = 0;
  driver_.check(driver_.attempt("cuMemAlloc_v2", &address, bytes),
                fmt::format("cannot allocate `--arg {}` twice on the GPU", list_[buffer.argument].text));
  return address;
}

void DeviceArguments::bind(unsigned copies) {
  bound_.assign(copies, {});
  for (unsigned copy = 0; copy < copies; ++copy) {
    for (const Argument& argument : list_) {
      std::string& bytes = bound_[copy].emplace_back(argument.bytes);
      for (const auto& [offset, index, place, map] : argument.pointers) {
        const Buffer& buffer = buffers_[index];
        const DeviceAddress address = buffer.address + (buffer.needs_copies() ? copy * buffer.stride() : 0) + place;
        std::memcpy(&bytes[offset], &address, sizeof address);
        if (!map) continue;
        alignas(kTensorMapAlignment) std::array<char, kTensorMapBytes> encoded{};
        // The driver takes no null pointer, even where there are no strides.
        const uint64_t* strides = map->strides.empty() ? map->extents.data() : map->strides.data();
        driver_.check(driver_.attempt("cuTensorMapEncodeTiled", static_cast<void*>(encoded.data()), map->type,
                                      static_cast<uint32_t>(map->extents.size()), address, map->extents.data(), strides,
                                      map->box.data(), map->steps.data(), map->interleave, map->swizzle, map->promotion,
                                      map->fill),
                      fmt::format("cannot make the tensor map of `--arg {}`", argument.text));
        std::memcpy(&bytes[offset], encoded.data(), encoded.size());
      }
    }
  }
}

std::vector<void*> DeviceArguments::pointers(unsigned launch) {
  std::vector<void*> all;
  for (std::string& bytes : bound_[launch % bound_.size()]) all.push_back(bytes.data());
  return all;
}

std::string DeviceArguments::download(const Buffer& buffer) const {
  std::string found(buffer.bytes, '\0');
  driver_.call("cuMemcpyDtoH_v2", static_cast<void*>(found.data()), buffer.address, buffer.bytes);
  return found;
}

/// A sort in place gives the same output again, but not in the same time. So it is enough that an output was given
/// data.
void DeviceArguments::take_as_expected(Handle stream, const std::function<void()>& again) {
  for (Buffer& buffer : buffers_) {
    std::string found = download(buffer);
    buffer.is_written = found != buffer.expected;
    buffer.is_in_place = buffer.is_written && !is_one_value(buffer.expected);
    buffer.expected = std::move(found);
  }
  const auto is_in_doubt = [](const Buffer& buffer) { return buffer.is_written && !buffer.needs_copies(); };
  if (std::ranges::none_of(buffers_, is_in_doubt)) return;
  for (const Buffer& buffer : buffers_) {
    if (buffer.needs_copies()) restore(buffer, stream);
  }
  again();
  for (Buffer& buffer : buffers_) buffer.is_in_place |= is_in_doubt(buffer) && download(buffer) != buffer.expected;
}

std::optional<Mismatch> DeviceArguments::compare() {
  std::optional<Mismatch> mismatch;
  for (Buffer& buffer : buffers_) {
    const std::string found = download(buffer);
    if (found == buffer.expected) continue;
    buffer.is_written = true;
    if (mismatch) continue;
    const auto first = std::mismatch(found.begin(), found.end(), buffer.expected.begin()).first - found.begin();
    mismatch = {buffer.argument, static_cast<uint64_t>(first),
                std::inner_product(found.begin(), found.end(), buffer.expected.begin(), uint64_t{0}, std::plus<>(),
                                   std::not_equal_to<>())};
  }
  return mismatch;
}

bool DeviceArguments::has_output() const { return std::ranges::any_of(buffers_, &Buffer::is_written); }

std::set<size_t> DeviceArguments::changed_in_place() const {
  std::set<size_t> arguments;
  for (const Buffer& buffer : buffers_) {
    if (buffer.is_in_place) arguments.insert(buffer.argument);
  }
  return arguments;
}

unsigned DeviceArguments::make_copies(unsigned launches) {
  size_t bytes = 0;
  for (const Buffer& buffer : buffers_) bytes += buffer.needs_copies() ? buffer.stride() : 0;
  if (bytes == 0) return launches;
  const auto copies = static_cast<unsigned>(std::clamp<size_t>(kRoomForCopies / bytes, 1, launches));
  if (bound_.size() > 1 || copies == 1) return std::min<unsigned>(launches, bound_.size());
  for (Buffer& buffer : buffers_) {
    if (buffer.needs_copies()) buffer.address = allocate(buffer, copies * buffer.stride());
  }
  bind(copies);
  return copies;
}

void DeviceArguments::restore(const Buffer& buffer, Handle stream) const {
  driver_.call("cuMemcpyDtoDAsync_v2", buffer.address, buffer.original, buffer.bytes, stream);
  const size_t all = buffer.needs_copies() ? bound_.size() * buffer.stride() : 0;
  for (size_t done = buffer.stride(); done < all; done *= 2)
    driver_.call("cuMemcpyDtoDAsync_v2", buffer.address + done, buffer.address, std::min(done, all - done), stream);
}

void DeviceArguments::restore_all(Handle stream) const {
  for (const Buffer& buffer : buffers_) restore(buffer, stream);
}

void DeviceArguments::restore_written(Handle stream) const {
  for (const Buffer& buffer : buffers_) {
    if (buffer.is_written) restore(buffer, stream);
  }
}

}  // namespace syncprove::gpu
