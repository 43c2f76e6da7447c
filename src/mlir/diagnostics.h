// Shows the engine's findings as MLIR diagnostics.
#pragma once

#include "diagnose/findings.h"
#include "mlir/dialects.h"

namespace syncprove::plugin {

/// Adds a note for each location, and for each call that leads to it.
void attach_locations(mlir::InFlightDiagnostic& diagnostic, ArrayRef<diagnose::Location> locations);

/// Errors stay errors. Whatever else keeps the kernel from being proved is a warning, or with `strict` an error.
void emit_report(Operation* kernel, const diagnose::KernelReport& report, bool strict);

}  // namespace syncprove::plugin
