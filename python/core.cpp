// The private half of the Python package: the driver's four commands, on PTX text.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "driver/driver.h"
#include "report/writer.h"
#include "support/error.h"

namespace {

namespace nb = nanobind;
using namespace syncprove;

/// All that a call says apart from its command. Python fills it in field by field.
struct Call : driver::Inputs, driver::Settings, driver::Optimization, report::Presentation {
  std::string launches_path;
};

void set_format(Call& call, const std::string& name) {
  const auto* const known = std::ranges::find(report::kFormatNames, name);
  if (known == report::kFormatNames.end()) throw InputError("there is no format `" + name + "`");
  call.format = static_cast<report::Format>(known - report::kFormatNames.begin());
  call.draws_pictures = call.format == report::Format::Html;
}

/// Gives the JSON report, the report in the format that was asked for, and the PTX of a rewrite.
template <class Command>
nb::tuple run(const Call& call, Command command) {
  std::string json, text;
  driver::Rewrite result;
  {
    const nb::gil_scoped_release other_threads_run;
    result = command();
    // A verdict on the rest would pass for one on the whole.
    for (const report::Unchecked& unchecked : result.report.unchecked) {
      if (!unchecked.is_accepted) throw InputError(unchecked.reason);
    }
    json = report::render(result.report, {report::Format::Json});
    text = report::render(result.report, call);
  }
  const auto bytes = [](const std::string& part) { return nb::bytes(part.data(), part.size()); };
  return nb::make_tuple(bytes(json), bytes(text), bytes(result.product));
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter.
NB_MODULE(_core, module) {
  const nb::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  module.attr("version") = SYNCPROVE_VERSION;
  nb::class_<Call>(module, "Call")
      .def(nb::init<>())
      .def_rw("kernel_pattern", &Call::kernel_pattern)
      .def_rw("architecture", &Call::architecture)
      .def_rw("config", &Call::config)
      .def_rw("finds_config", &Call::finds_config)
      .def_rw("launch", &Call::launch)
      .def_rw("baseline", &Call::baseline)
      .def_rw("jobs", &Call::jobs)
      .def_rw("shows_sass", &Call::shows_sass)
      .def_rw("level", &Call::level)
      .def_rw("skipped", &Call::skipped)
      .def_rw("ignores_cost", &Call::ignores_cost)
      .def_rw("grows_shared", &Call::grows_shared)
      .def_rw("colour", &Call::colour)
      .def_rw("is_verbose", &Call::is_verbose)
      .def("set_format", set_format)
      .def_prop_rw(
          "launches", [](const Call& call) { return call.launches_path; },
          [](Call& call, const std::string& path) {
            call.launches = path.empty() ? nullptr : driver::read_launches(path);
            call.launches_path = path;
          })
      .def("add_module",
           [](Call& call, const std::string& name, const nb::bytes& ptx) {
             call.texts.push_back({name, {ptx.c_str(), ptx.size()}});
           })
      .def("validate", [](const Call& call) { driver::validate(call.launch); })
      .def("check",
           [](const Call& call) { return run(call, [&] { return driver::Rewrite{driver::check(call, call)}; }); })
      .def("explain",
           [](const Call& call) { return run(call, [&] { return driver::Rewrite{driver::explain(call, call)}; }); })
      .def("optimize", [](const Call& call) { return run(call, [&] { return driver::optimize(call, call, call); }); })
      .def("fix", [](const Call& call) { return run(call, [&] { return driver::fix(call, call); }); });
}
