// The library behind the command, the launcher, the Python package and the MLIR plugin. It prints nothing. Each
// function throws InputError for a request that it cannot serve at all.
#pragma once

#include "diagnose/language.h"
#include "driver/settings.h"

namespace syncprove::driver {

/// Holds one module in memory at a time. What cannot be checked is listed as such, and costs nothing else; only if that
/// is all of the one PTX or CUDA file that was asked for is it an error.
report::Report check(const Inputs& inputs, const Settings& settings, const Listener& listener = {});
report::Report explain(const Inputs& inputs, const Settings& settings, const Listener& listener = {});

/// A kernel from a front end other than PTX's.
struct Lowered {
  std::string name;
  std::string file;
  std::string_view text;  ///< Of that file
  diagnose::Language language = diagnose::Language::Cuda;
  std::function<ir::Kernel()> lower;             ///< With its block shape, if that is known
  std::function<void(report::Entry&)> complete;  ///< Adds what only the front end knows
};

/// Of the launch flags it heeds only `allow`.
report::Report check(const std::vector<Lowered>& kernels, const Settings& settings);

/// An edit must hold for all that is in view, so here any input that cannot be checked is an error.
struct Rewrite {
  report::Report report;  ///< On the edited kernels
  std::string product;    ///< The PTX or the patch
};

Rewrite optimize(const Inputs& inputs, const Settings& settings, const Optimization& optimization,
                 const Listener& listener = {});
Rewrite fix(const Inputs& inputs, const Settings& settings, const Listener& listener = {});
Rewrite optimize_source(const Inputs& inputs, const Settings& settings, SourceOutput output,
                        const Listener& listener = {});
Rewrite fix_source(const Inputs& inputs, const Settings& settings, SourceOutput output, const Listener& listener = {});

/// Joins JSON reports. A shard that is missing is listed as unchecked, unless the result is meant to be partial.
report::Report merge(const std::vector<std::string>& paths, bool is_partial);

/// For `Inputs::launches`.
std::shared_ptr<const launches::Catalog> read_launches(const std::string& path);

/// Finds the mistakes that show without any kernel.
void validate(const Inputs& inputs);
void validate(const LaunchFlags& launch);
void validate(const Optimization& optimization);

}  // namespace syncprove::driver
