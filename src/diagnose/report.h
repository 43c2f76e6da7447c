// A result as findings, reasons and assumptions. The verdicts are copied, so nothing here can change them.
#pragma once

#include "check/checker.h"
#include "diagnose/describe.h"

namespace syncprove::diagnose {

/// Without a language, it takes that of the kernel's PTX.
KernelReport report_on(const check::Result& result, std::optional<Language> language = std::nullopt);

/// What was given, and then each premise that the proof used, with its places.
std::vector<std::string> list_assumptions(const check::Result& result);

/// "kernel.cu:13", or "line 52 of the PTX".
std::string place_text(const Location& location);

}  // namespace syncprove::diagnose
