// The libFuzzer target: any bytes must end in a verdict or an InputError. `make fuzz-reader` runs it. Once a failure is
// mended, its input belongs in seeds/, which every run starts by replaying.
#include <cstdlib>

#include "diagnose/report.h"
#include "ptx/parser.h"
#include "ptx/program.h"
#include "support/error.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace syncprove;
  // One warp and a part of another, which is cheap and still tells the two kinds of partner apart.
  constexpr ir::Shape kBlock{{36, 1, 1}};
  // The checker takes nearly all of the time, so the front end gets many more inputs without it.
  static const bool front_end_only = std::getenv("FUZZ_FRONT_END_ONLY") != nullptr;
  try {
    const ptx::Program program(ptx::parse(std::string(data, data + size), "fuzz.ptx"));
    for (const ptx::Function* function : program.kernels()) {
      ir::Kernel kernel = program.lower(*function);
      if (front_end_only) continue;
      const check::Options options{.blocks = {kernel.required_shape.value_or(kBlock)}, .suggest_assumptions = false};
      const diagnose::KernelReport report = diagnose::report_on(check::check_kernel(std::move(kernel), options));
      require(report.verdict != check::Verdict::Unproved || !report.unproved.empty(), "unproved for no reason");
      require(report.verdict != check::Verdict::Faulty || !report.findings.empty(), "faulty with no finding");
    }
  } catch (const InputError& error) {
    require(*error.what() != '\0', "refused for no reason");
  }
  return 0;
}
