#include "mlir/command.h"

#include <llvm/Support/Regex.h>
#include <mlir/Parser/Parser.h>

#include "cli/mlir_input.h"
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
  const check::Options& options = request.options;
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

std::vector<KernelSource> select_kernels(Operation* module, const cli::Request& request) {
  const std::vector<ir::Shape>& blocks = request.options.blocks;
  std::vector<KernelSource> kernels = find_kernels(module, blocks.empty() ? std::nullopt : std::optional(blocks[0]));
  const llvm::Regex pattern(request.kernel_pattern.empty() ? ".*" : request.kernel_pattern);
  if (std::string cause; !pattern.isValid(cause))
    throw InputError("`--kernel " + request.kernel_pattern + "` is not a regular expression: " + cause);
  llvm::erase_if(kernels, [&](const KernelSource& kernel) { return !pattern.match(kernel.name); });
  for (const KernelSource& kernel : kernels) {
    if (!blocks.empty() && kernel.shape() != blocks[0]) {
      throw InputError("`--block " + ir::shape_flag(blocks[0]) + "` is not the block size of kernel `" + kernel.name +
                       "`; `--kernel` selects others");
    }
  }
  return kernels;
}

/// Adds an entry for each selected kernel. For `opt`, also edits the module.
void survey(Operation* module, const cli::Request& request, const report::Entry& blank,
            std::vector<report::Entry>& entries) {
  const std::vector<KernelSource> kernels = select_kernels(module, request);
  const bool explains = request.command == cli::Command::Explain, edits = request.command == cli::Command::Optimize;
  std::optional<ModulePlan> plan;
  const PlanOptions options{request.options.assume_no_alias, explains, !request.kernel_pattern.empty()};
  if (explains || edits) plan.emplace(module, kernels, options);
  for (size_t i = 0; i < kernels.size(); ++i) {
    report::Entry& entry = entries.emplace_back(blank);
    entry.kernel = check_source(kernels[i], request.options.allowed_rules);
    entry.kernel.file = blank.kernel.file;
    if (explains) entry.explanation = plan->of_kernel(i).explanation;
    if (!edits) continue;
    entry.edits = plan->of_kernel(i).edits;
    entry.edit_remark = plan->of_kernel(i).held_back;
  }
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
      write(handover::kReport, error.what());
      return cli::kFailure;
    }
  }

  cli::ExitStatus run_command(const cli::Request& request) {
    // A running pass may not load dialects into its own context.
    mlir::MLIRContext context(getContext().getDialectRegistry(), mlir::MLIRContext::Threading::DISABLED);
    context.allowUnregisteredDialects();
    std::vector<report::Entry> entries;
    for (const std::string& path : request.paths) {
      const report::Entry blank{.kernel = {.file = path}, .input = std::make_shared<std::string>(read_file(path))};
      const mlir::OwningOpRef<mlir::ModuleOp> module = parse(*blank.input, path, context);
      survey(*module, request, blank, entries);
      if (request.command != cli::Command::Optimize) continue;
      std::string text;
      llvm::raw_string_ostream(text) << *module << "\n";
      write(handover::kModule, text);
    }
    if (entries.empty())
      throw InputError(request.kernel_pattern.empty() ? "no kernel in the input" : "no kernel matches `--kernel`");
    write(handover::kReport, cli::render(entries, request, colour_));
    return cli::status_of(entries, request);
  }

  Option<std::string> folder_{*this, "folder", llvm::cl::desc("Where the two sides exchange files")};
  Option<bool> colour_{*this, "colour", llvm::cl::desc("Colour the report")};
};

}  // namespace

void register_command_pass() { mlir::PassRegistration<RunCommand>(); }

}  // namespace syncprove::plugin
