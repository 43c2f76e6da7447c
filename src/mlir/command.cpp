#include "mlir/command.h"

#include <mlir/Parser/Parser.h>

#include "cli/mlir_input.h"
#include "driver/job.h"
#include "driver/launch_flags.h"
#include "ir/print.h"
#include "mlir/module_plan.h"
#include "support/error.h"
#include "support/files.h"

namespace syncprove::plugin {
namespace {

namespace handover = cli::handover;

cli::Request read_request(const std::string& joined) {
  std::vector<const char*> arguments;
  for (size_t at = 0; at < joined.size(); at = joined.find('\0', at) + 1) arguments.push_back(&joined[at]);
  cli::Request request = cli::parse_command_line(arguments.size(), arguments.data()).value();
  const check::Options options = driver::options_from(request.settings.launch);
  if (options.blocks.size() > 1 || options.grid || !options.assumptions.empty())
    throw InputError("`.mlir` input takes at most one `--block`, and no `--grid`, `--param` or `--assume`");
  return request;
}

mlir::OwningOpRef<mlir::ModuleOp> parse(const std::string& text, const std::string& path, mlir::MLIRContext& context) {
  std::string message;
  const mlir::ScopedDiagnosticHandler handler(&context, [&](mlir::Diagnostic& diagnostic) {
    if (const auto place = diagnostic.getLocation()->findInstanceOf<mlir::FileLineColLoc>(); message.empty())
      message = path + ":" + std::to_string(place ? place.getLine() : 1) + ": " + diagnostic.str();
  });
  auto module = mlir::parseSourceString<mlir::ModuleOp>(text, &context, path);
  if (!module) throw InputError(message);
  return module;
}

std::vector<KernelSource> select_kernels(Operation* module, const cli::Request& request, const std::string& path,
                                         report::Report& report) {
  const std::vector<ir::Shape> blocks = driver::options_from(request.settings.launch).blocks;
  std::vector<KernelSource> kernels = find_kernels(module, blocks.empty() ? std::nullopt : std::optional(blocks[0]));
  const driver::KernelFilter filter(request.inputs.kernel_pattern);
  llvm::erase_if(kernels, [&](const KernelSource& kernel) {
    if (!filter.selects(kernel.name)) return true;
    if (blocks.empty() || kernel.shape() == blocks[0]) return false;
    report.unchecked.push_back({path,
                                {},
                                kernel.name,
                                "`--block " + ir::shape_flag(blocks[0]) + "` is not the block size of kernel `" +
                                    kernel.name + "`; `--kernel` selects others"});
    return true;
  });
  return kernels;
}

/// Adds each selected kernel to the report. For `opt`, also edits the module.
void survey(Operation* module, const cli::Request& request, const std::string& path, std::string_view text,
            report::Report& report) {
  const std::vector<KernelSource> kernels = select_kernels(module, request, path, report);
  const bool explains = request.command == cli::Command::Explain, edits = request.command == cli::Command::Optimize;
  std::optional<ModulePlan> plan;
  const PlanOptions options{request.settings.launch.contains("assume-noalias"), explains,
                            !request.inputs.kernel_pattern.empty()};
  if (explains || edits) plan.emplace(module, kernels, options);
  std::vector<driver::Lowered> lowered;
  for (size_t i = 0; i < kernels.size(); ++i) {
    driver::Lowered& kernel = lowered.emplace_back(for_driver(kernels[i]));
    kernel.file = path;
    kernel.text = text;
    kernel.complete = [&, i, tidy = kernel.complete](report::Entry& entry) {
      tidy(entry);
      if (explains) entry.explanation = plan->of_kernel(i).explanation;
      if (!edits) return;
      entry.edits = plan->of_kernel(i).edits;
      entry.edit_remark = plan->of_kernel(i).held_back;
    };
  }
  report::Report part = driver::check(lowered, request.settings);
  llvm::append_range(report.entries, part.entries);
  llvm::append_range(report.unchecked, part.unchecked);
  if (edits) plan->apply();
}

class RunCommand : public mlir::PassWrapper<RunCommand, mlir::OperationPass<mlir::ModuleOp>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RunCommand)

  RunCommand() = default;
  RunCommand(const RunCommand& other) : PassWrapper(other) {}

  StringRef getArgument() const override { return handover::kPass; }
  StringRef getDescription() const override { return "Private to the syncprove program"; }

  void runOnOperation() override {
    try {
      write(handover::kStatus, std::to_string(run_or_describe_failure()));
    } catch (const std::exception& error) {
      mlir::emitError(getOperation().getLoc()) << error.what();
      signalPassFailure();
    }
  }

 private:
  void write(const char* name, std::string_view content) { write_file(folder_ + "/" + name, content); }

  cli::ExitStatus run_or_describe_failure() {
    try {
      return run_command(read_request(read_file(folder_ + "/" + handover::kArguments)));
    } catch (const InputError& error) {
      write(handover::kMessages, error.what());
      return cli::kFailure;
    }
  }

  cli::ExitStatus run_command(const cli::Request& request) {
    // A running pass may not load dialects into its own context.
    mlir::MLIRContext context(getContext().getDialectRegistry(), mlir::MLIRContext::Threading::DISABLED);
    context.allowUnregisteredDialects();
    report::Report report;
    for (const std::string& path : request.inputs.paths) {
      try {
        const std::string text = read_file(path);
        const mlir::OwningOpRef<mlir::ModuleOp> module = parse(text, path, context);
        survey(*module, request, path, text, report);
        if (!request.rewrites()) continue;
        std::string edited;
        llvm::raw_string_ostream(edited) << *module << "\n";
        write(handover::kModule, edited);
      } catch (const InputError& error) {
        report.unchecked.push_back({path, {}, {}, error.what()});
      }
    }
    if (!report.is_complete() && (request.rewrites() || (report.entries.empty() && request.inputs.paths.size() == 1)))
      throw InputError(report.unchecked[0].reason);
    if (report.entries.empty() && report.is_complete())
      throw InputError(request.inputs.kernel_pattern.empty() ? "no kernel in the input"
                                                             : "no kernel matches `--kernel`");
    write(handover::kMessages, cli::messages_on_unchecked(report, "error", SIZE_MAX));
    write(handover::kReport, report::render(report, {request.format, colour_, request.is_verbose}));
    return cli::status_of(report, request);
  }

  Option<std::string> folder_{*this, "folder", llvm::cl::desc("Where the two sides exchange files")};
  Option<bool> colour_{*this, "colour", llvm::cl::desc("Colour the report")};
};

}  // namespace

void register_command_pass() { mlir::PassRegistration<RunCommand>(); }

}  // namespace syncprove::plugin
