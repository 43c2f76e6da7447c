// A report in any format, written piece by piece as its results come in.
#pragma once

#include <memory>
#include <span>

#include "report/entry.h"

namespace syncprove::report {

enum class Format : uint8_t { Text, Json, Sarif, Html };

inline constexpr std::array<std::string_view, 4> kFormatNames{"text", "json", "sarif", "html"};

struct Presentation {
  Format format = Format::Text;
  bool colour = false;
  bool is_verbose = false;  ///< Text lists every kernel, note and assumption
  bool is_strict = false;   ///< Text says why a proved kernel fails the run
};

/// Each call returns the text that can be printed so far. A format that needs the whole report gives it all at the end.
class Writer {
 public:
  virtual ~Writer() = default;

  /// `is_only` says that the run has no other kernel.
  virtual std::string add(const Entry& /*entry*/, bool /*is_only*/) { return {}; }
  virtual std::string add(std::span<const Unchecked> /*unchecked*/) { return {}; }
  /// `report` holds all that was added.
  virtual std::string finish(const Report& report) = 0;
};

std::unique_ptr<Writer> make_writer(const Presentation& presentation);

/// All at once.
std::string render(const Report& report, const Presentation& presentation);

}  // namespace syncprove::report
