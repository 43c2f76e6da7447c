// The private half of the Python package: one command on one module of PTX text.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "cli/output.h"
#include "cli/perform.h"
#include "report/json.h"
#include "support/error.h"

namespace {

namespace nb = nanobind;
using namespace syncprove;

/// The JSON report, the report in the format that was asked for, and the PTX of a rewrite.
std::array<std::string, 3> perform(const std::vector<std::string>& words, std::string ptx) {
  const nb::gil_scoped_release other_threads_run;
  const cli::Request request = cli::parse_embedded(words);
  const cli::Workload workload(request, {request.paths[0]}, std::move(ptx));
  workload.require_kernels(request);
  cli::Outcome outcome = cli::perform(workload, request);
  return {report::render_json(outcome.entries), cli::render(outcome.entries, request, false),
          std::move(outcome.product)};
}

nb::tuple run(const std::vector<std::string>& words, const nb::bytes& ptx) {
  const auto [json, report, product] = perform(words, {ptx.c_str(), ptx.size()});
  const auto bytes = [](const std::string& text) { return nb::bytes(text.data(), text.size()); };
  return nb::make_tuple(bytes(json), bytes(report), bytes(product));
}

}  // namespace

NB_MODULE(_core, module) {
  const nb::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  module.attr("version") = SYNCPROVE_VERSION;
  module.def("validate", [](const std::vector<std::string>& words) { cli::parse_embedded(words); });
  module.def("run", &run);
}
