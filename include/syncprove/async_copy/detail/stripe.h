// The part of a matrix that one tensor map holds, for the host. box_copy.h says why it starts where it does.
#pragma once

#include "bytes.h"

namespace syncprove::detail {

// Sizes are in bytes. `head` is what each row has before `start`.
struct Stripe {
  const char* start;
  long long pitch;
  int rows, row_bytes, head;

  bool can_be_mapped() const {
    return rows > 0 && row_bytes > 0 && pitch >= row_bytes && pitch % kChunk == 0 && pitch < 1LL << 40;
  }
};

// Rows `index`, `index + stripes` and so on of a matrix.
inline Stripe make_stripe(const void* data, int rows, int row_bytes, long long pitch, int index, int stripes) {
  const char* first_row = static_cast<const char*>(data) + index * pitch;
  const int head = static_cast<int>((0 - reinterpret_cast<unsigned long long>(first_row)) % kChunk);
  return {first_row + head, stripes * pitch, rows > index ? (rows - index - 1) / stripes + 1 : 0, row_bytes - head,
          head};
}

}  // namespace syncprove::detail
