#include "mlir/diagnostics.h"

#include <llvm/ADT/StringExtras.h>

#include "report/entry.h"

namespace syncprove::plugin {
namespace {

mlir::Location to_location(mlir::MLIRContext* context, const diagnose::Frame& frame) {
  return mlir::FileLineColLoc::get(context, frame.file, frame.line, frame.column);
}

void emit_finding(Operation* kernel, const diagnose::Finding& finding) {
  const bool is_placed = !finding.locations.empty() && !finding.locations[0].frames.empty();
  const mlir::Location place =
      is_placed ? to_location(kernel->getContext(), finding.locations[0].frames[0]) : kernel->getLoc();
  mlir::InFlightDiagnostic diagnostic = finding.severity == diagnose::Severity::Error ? mlir::emitError(place)
                                        : finding.is_advice                           ? mlir::emitRemark(place)
                                                                                      : mlir::emitWarning(place);
  diagnostic << finding.message << " [" << finding.rule << "]";
  attach_locations(diagnostic, finding.locations);
  for (const std::string& note : finding.notes) diagnostic.attachNote() << note;
  if (!finding.help.empty()) diagnostic.attachNote() << "help: " << finding.help;
}

}  // namespace

void attach_locations(mlir::InFlightDiagnostic& diagnostic, ArrayRef<diagnose::Location> locations) {
  mlir::MLIRContext* context = diagnostic.getUnderlyingDiagnostic()->getLocation().getContext();
  for (const diagnose::Location& location : locations) {
    for (size_t i = 0; i < location.frames.size(); ++i) {
      const std::string text = i > 0 ? "called from here" : location.label.empty() ? "here" : location.label;
      diagnostic.attachNote(to_location(context, location.frames[i])) << text;
    }
  }
}

void emit_report(Operation* kernel, const diagnose::KernelReport& report, bool strict) {
  for (const diagnose::Finding& finding : report.findings) emit_finding(kernel, finding);
  if (report.verdict == check::Verdict::Faulty) return;
  const bool is_proved = report.verdict == check::Verdict::Proved;
  const mlir::Location place = kernel->getLoc();
  mlir::InFlightDiagnostic verdict = is_proved ? mlir::emitRemark(place)
                                     : strict  ? mlir::emitError(place)
                                               : mlir::emitWarning(place);
  verdict << "kernel `" << report.name << (is_proved ? "` is proved" : "` is unproved") << " ("
          << syncprove::report::properties_text(report) << ")";
  for (const std::string& reason : report.unproved) verdict.attachNote() << reason;
  if (is_proved) verdict << ", assuming that " << llvm::join(report.assumptions, "; ");
}

}  // namespace syncprove::plugin
