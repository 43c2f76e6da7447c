// The command's `new` and `delete`. An analysis makes and drops millions of small vectors, and the C library keeps only
// a handful of each size at hand; sorting the rest back into its heap took a sixth of the time. Every block still comes
// from `malloc`, so one that is freed with no size, or by another thread, needs no care.
#include <malloc.h>

#include <array>
#include <cstdlib>
#include <new>

namespace {

/// The C library's blocks hold 24, 40, 56, ... bytes.
constexpr size_t kStep = 16, kSlack = 8, kClasses = 32;
constexpr size_t kMaxBytesKept = size_t{32} << 20;

struct FreeBlock {
  FreeBlock* next;
};

struct FreeLists {
  std::array<FreeBlock*, kClasses> heads;
  size_t bytes;
};

thread_local constinit FreeLists kept{};

/// Memory that goes back to the system costs a page fault for each 4 KiB when it is next needed. The library's own
/// lists of small blocks only make it merge them later.
[[gnu::constructor]] void keep_heap() {
  mallopt(M_MMAP_THRESHOLD, kMaxBytesKept);
  mallopt(M_TRIM_THRESHOLD, 2 * kMaxBytesKept);
  mallopt(M_MXFAST, 0);
}

size_t class_of(size_t bytes) { return bytes <= kSlack ? 1 : (bytes - kSlack - 1) / kStep + 1; }

}  // namespace

void* operator new(size_t bytes) {
  const size_t size_class = class_of(bytes);
  if (FreeBlock* block = size_class < kClasses ? kept.heads[size_class] : nullptr) {
    kept.heads[size_class] = block->next;
    kept.bytes -= kStep * size_class;
    return block;
  }
  for (;;) {
    if (void* block = std::malloc(size_class < kClasses ? kStep * size_class + kSlack : bytes)) return block;
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw std::bad_alloc();
    handler();
  }
}

void operator delete(void* block) noexcept { std::free(block); }

void operator delete(void* block, size_t bytes) noexcept {
  const size_t size_class = class_of(bytes);
  if (block == nullptr || size_class >= kClasses || kept.bytes > kMaxBytesKept) return std::free(block);
  kept.heads[size_class] = new (block) FreeBlock{kept.heads[size_class]};
  kept.bytes += kStep * size_class;
}
