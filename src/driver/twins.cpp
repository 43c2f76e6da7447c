#include "driver/twins.h"

#include "ir/print.h"
#include "support/hash.h"

namespace syncprove::driver {
namespace {

/// Less its symbols and lines, which only the wording of a result draws on. Reasons may hold the names that stay.
ir::Kernel anonymous(ir::Kernel kernel) {
  kernel.name.clear();
  kernel.line_table = nullptr;
  for (ir::Site& site : kernel.sites) site = {.caller = site.caller};
  for (ir::SyncPoint& point : kernel.sync_points) point.origin = 0;
  for (ir::Parameter& parameter : kernel.parameters) parameter.name.clear();
  for (ir::Variable& variable : kernel.variables) {
    // The others are named after their function.
    const bool is_private = variable.space == ir::Space::Local || variable.space == ir::Space::Parameter;
    variable.name = is_private ? "" : ir::variable_name(variable);
  }
  return kernel;
}

bool names_symbol(const check::Options& options, const ir::Kernel& kernel) {
  return std::ranges::any_of(kernel.parameters, [&](const ir::Parameter& parameter) {
    const auto has_it = [&](const std::string& text) { return text.find(parameter.name) != std::string::npos; };
    return std::ranges::any_of(options.assumptions, has_it) || std::ranges::any_of(options.dependences, has_it);
  });
}

}  // namespace

uint64_t likeness_of(const Job& job) {
  const std::hash<std::string_view> hash_of;
  uint64_t hash = hash_of(job.launch_key);
  for (const ptx::Statement& statement : job.kernel->body) {
    if (statement.kind != ptx::Statement::Kind::Instruction) continue;
    hash = mix(hash, hash_of(statement.text));
    for (const ptx::Operand& operand : statement.operands) hash = mix(hash, operand.value);
  }
  return hash;
}

bool TwinResults::can_reuse(const Job& job, const ir::Kernel& kernel) const {
  if (!result_ || job.launch_key != launch_key_) return false;
  const ir::Kernel& known = result_->subject->kernel;
  // A run reads from the symbol whether a byte is a `bool`.
  const bool has_byte = std::ranges::count(kernel.parameters, 1U, &ir::Parameter::bytes) > 0;
  const bool has_run =
      std::ranges::any_of(result_->obligations, [](const auto& one) { return one.witness.has_value(); });
  return (!has_byte || (!has_run && result_->verdict() == check::Verdict::Proved)) &&
         !names_symbol(job.options, known) && !names_symbol(job.options, kernel) &&
         anonymous(known) == anonymous(kernel);
}

const check::Result& TwinResults::check(const Job& job, ir::Kernel kernel, const check::Options& options) {
  if (can_reuse(job, kernel)) {
    if (analysed_ == nullptr) analysed_ = std::move(result_->subject);
    result_->subject = std::make_unique<check::Subject>(std::move(kernel));
    return *result_;
  }
  result_.reset();
  analysed_.reset();
  launch_key_ = job.launch_key;
  return result_.emplace(check::check_kernel(std::move(kernel), options));
}

}  // namespace syncprove::driver
