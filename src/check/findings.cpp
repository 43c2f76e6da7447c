#include "check/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "support/demangle.h"

namespace syncprove::check {

bool Frame::is_library() const {
  static constexpr std::string_view kMarks[] = {"/targets/x86_64-linux/include/",
                                                "/targets/sbsa-linux/include/",
                                                "/bin/../include/",
                                                "/site-packages/",
                                                "/dist-packages/",
                                                "/usr/include/",
                                                "/usr/lib/",
                                                "/include/cutlass/",
                                                "/include/cute/",
                                                "/include/cub/",
                                                "/include/cccl/",
                                                "/usr/local/cuda",
                                                "/include/thrust/",
                                                "/include/cuda/",
                                                "/include/syncprove/",
                                                "/lib/clang/",
                                                "/cuda/include/"};
  return std::any_of(std::begin(kMarks), std::end(kMarks),
                     [&](std::string_view mark) { return file.find(mark) != std::string::npos; });
}

const Frame* Location::user_frame() const {
  if (frames.empty()) return nullptr;
  const auto own =
      std::find_if_not(frames.begin(), frames.end(), [](const Frame& frame) { return frame.is_library(); });
  if (own != frames.end()) return &*own;
  // In a library's own kernel, the wrappers of single instructions say nothing.
  const auto telling = std::find_if(frames.begin(), frames.end(), [](const Frame& frame) {
    return frame.file.find("/arch/") == std::string::npos && frame.file.find("intrinsics") == std::string::npos;
  });
  return telling != frames.end() ? &*telling : &frames.back();
}

std::pair<std::string, uint32_t> Location::identity() const {
  const Frame* frame = user_frame();
  return frame != nullptr ? std::pair(frame->file, frame->line) : std::pair(std::string(), input_line);
}

std::string Location::line_text() const {
  const Frame* frame = user_frame();
  return frame != nullptr ? fmt::format("line {}", frame->line) : fmt::format("line {} of the PTX", input_line);
}

Location locate(const ir::Kernel& kernel, ir::SiteId site, std::string label) {
  Location location{kernel.sites[site].input_line, {}, std::move(label)};
  for (; site != ir::kNone; site = kernel.sites[site].caller) {
    for (uint32_t index = kernel.sites[site].source_line; index != ir::kNone;) {
      const ir::SourceLine& line = kernel.line_table->lines[index];
      if (line.file != ir::kNone && line.line != 0)
        location.frames.push_back({kernel.line_table->files[line.file], line.line, line.column});
      index = line.inlined_at;
    }
  }
  return location;
}

std::string shape_text(ir::Shape shape) { return fmt::format("{}", fmt::join(shape.extent, "x")); }

std::string shape_flag(ir::Shape shape) { return fmt::format("{}", fmt::join(shape.extent, ",")); }

std::string variable_name(const ir::Variable& variable) {
  std::string name = demangle(variable.name);
  // nvcc numbers same-named locals with a suffix that the demangler rejects.
  if (name == variable.name) name = demangle(name.substr(0, name.find_first_of("$.")));
  const size_t scope = name.rfind("::");
  return scope == std::string::npos ? name : name.substr(scope + 2);
}

std::string parameter_name(const ir::Kernel& kernel, const ir::ParameterUse& use) {
  const ir::Parameter& parameter = kernel.parameters[use.parameter];
  const std::string name =
      parameter.source_name.empty() ? fmt::format("param{}", use.parameter) : parameter.source_name;
  return use.offset == 0 && parameter.bytes <= 8 ? name : fmt::format("{}[{}]", name, use.offset);
}

}  // namespace syncprove::check
