// A proof is about one build, but a source edit goes into all of them. This finds what another build could change in
// each kernel, and writes the `static_assert`s that refuse such a build.
#pragma once

#include "driver/source/source_view.h"
#include "source/declarations.h"

namespace syncprove::driver {

struct BuildPins {
  std::vector<std::string> statements;
  std::string obstacle;  ///< What may differ and cannot be pinned
};

class OtherBuilds {
 public:
  explicit OtherBuilds(const SourceView& view);

  /// For all the instantiations in view of one definition, which is null if it was not found.
  BuildPins pin(size_t file, const source::Function* definition, const std::vector<const ir::Kernel*>& kernels) const;

  /// The definitions of kernels that name the function, directly or not, whether or not this build compiles that call.
  std::set<const source::Function*> kernels_naming(size_t file, const source::Function& helper) const;

 private:
  std::set<std::string_view> close(std::vector<std::string_view> names) const;
  std::set<std::string_view> names_reached(const ir::Kernel& kernel, BuildPins& pins) const;
  void pin_name(std::string_view name, BuildPins& pins) const;

  const SourceView& view_;
  std::map<std::string_view, std::vector<source::Declaration>> declarations_;
  std::map<const source::Function*, std::set<std::string_view>> named_by_kernel_;
  std::map<std::string, std::set<std::string>, std::less<>> given_;  ///< The values that `-D` gives each macro
};

}  // namespace syncprove::driver
