// `.mlir` input. Linking MLIR would slow every start, so the command is handed to the plugin inside `mlir-opt`.
#pragma once

#include <span>

#include "cli/output.h"

namespace syncprove::cli {

/// The pass that runs the command, and the files through which the two sides talk.
namespace handover {
inline constexpr const char* kPass = "syncprove-run-command";
inline constexpr const char* kArguments = "arguments";  ///< Each ends in a zero byte
inline constexpr const char* kReport = "report";
inline constexpr const char* kModule = "module";
inline constexpr const char* kMessages = "messages";  ///< For standard error. With no report, it is why the run failed
inline constexpr const char* kStatus = "status";      ///< Written last
}  // namespace handover

struct MlirOutcome {
  std::string report;
  std::string module;  ///< From `opt`
  std::string messages;
  ExitStatus status = kClean;
};

/// Throws InputError if only some of the inputs are MLIR.
bool has_mlir_input(const Request& request);

/// Throws InputError.
MlirOutcome run_in_mlir_opt(std::span<const char* const> arguments, bool colour);

}  // namespace syncprove::cli
