#include "diagnose/language.h"

#include <algorithm>

namespace syncprove::diagnose {

Language language_of(const ir::Kernel& kernel) {
  if (kernel.name.starts_with("kernel_cutlass")) return Language::CuteDsl;
  const bool has_lines = kernel.line_table != nullptr && !kernel.line_table->files.empty();
  const bool is_python = has_lines && std::ranges::any_of(kernel.line_table->files, [](const std::string& file) {
                           return file.ends_with(".py");
                         });
  // Numba mangles names as C++ does, with a tag that counts the function's versions.
  if (kernel.name.starts_with("_Z"))
    return is_python || kernel.name.find("B2v") != std::string::npos ? Language::Numba : Language::Cuda;
  const auto is_tritons = [](const ir::Variable& variable) { return variable.name == "global_smem"; };
  return is_python || (!has_lines && std::ranges::any_of(kernel.variables, is_tritons)) ? Language::Triton
                                                                                        : Language::Cuda;
}

BarrierSpellings barriers_in(Language language) {
  switch (language) {
    case Language::Mlir: return {"gpu.barrier", "gpu.barrier"};
    case Language::Triton: return {"tl.debug_barrier()", "tl.debug_barrier()"};
    case Language::Numba: return {"cuda.syncthreads()", "cuda.syncwarp()"};
    case Language::CuteDsl: return {"cute.arch.sync_threads()", "cute.arch.sync_warp()"};
    default: return {"__syncthreads()", "__syncwarp()"};
  }
}

}  // namespace syncprove::diagnose
