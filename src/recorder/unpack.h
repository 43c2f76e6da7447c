#pragma once

#include "recorder/image.h"

namespace syncprove::recorder {

/// The text of a PTX entry, which nvcc compresses with zstd or LZ4. Empty if it is damaged.
std::string unpack_ptx(const Code& code);

}  // namespace syncprove::recorder
