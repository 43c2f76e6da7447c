#include "ir/print.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/demangle.h"

namespace syncprove::ir {
namespace {

std::string operand_text(const Kernel& kernel, ValueId id) {
  const auto number = kernel.constant(id);
  return number ? std::to_string(*number) : fmt::format("%{}", id);
}

std::string memory_text(const Memory& memory) {
  static constexpr std::array kStrengths{"", " volatile", " relaxed", " ordered"};
  return fmt::format(" {} {} bytes{}{}{}{}{}", space_name(memory.space), memory.bytes,
                     kStrengths[static_cast<size_t>(memory.strength)], memory.by_warp ? " by-warp" : "",
                     memory.read_only ? " read-only" : "", memory.may_change ? " may-change" : "",
                     memory.unused != 0 ? fmt::format(" unused={:#b}", memory.unused) : "");
}

std::string instruction_text(const Kernel& kernel, ValueId id) {
  const Instruction& step = kernel[id];
  std::string text = fmt::format("  %{} = {}", id, op_name(step.op));
  if (step.width != 0) text += fmt::format(".{}", step.width);
  for (const ValueId operand : step.operands) text += " " + operand_text(kernel, operand);
  if (const std::string name = input_name(kernel, step); !name.empty()) {
    text += " " + name;
  } else if (step.op == Op::Unsupported) {
    text += fmt::format(" ({})", kernel.unsupported_reasons[step.index]);
  } else if (step.op != Op::Phi && (step.detail != 0 || step.index != 0 || step.immediate != 0)) {
    text += fmt::format(" [detail {}, index {}, immediate {}]", step.detail, step.index, step.immediate);
  }
  if (is_access(step.op)) text += memory_text(step.memory);
  return fmt::format("{}  ; line {}\n", text, kernel.sites[step.site].input_line);
}

}  // namespace

std::string shapes_text(std::vector<Shape> shapes, size_t most) {
  if (shapes.size() > 2) std::ranges::sort(shapes, {}, [](Shape shape) { return std::pair(shape.threads(), shape); });
  if (shapes.size() > most)
    return fmt::format("any of {} shapes from {} to {}", shapes.size(), shape_text(shapes[0]),
                       shape_text(shapes.back()));
  std::string text;
  for (size_t i = 0; i < shapes.size(); ++i)
    text += (i == 0 ? "" : i + 1 == shapes.size() ? " or " : ", ") + shape_text(shapes[i]);
  return text;
}

std::string shape_text(Shape shape) { return fmt::format("{}", fmt::join(shape.extent, "x")); }

std::string shape_flag(Shape shape) { return fmt::format("{}", fmt::join(shape.extent, ",")); }

std::string variable_name(const Variable& variable) {
  std::string name = demangle(variable.name);
  // nvcc numbers same-named locals with a suffix that the demangler rejects.
  if (name == variable.name) name = demangle(name.substr(0, name.find_first_of("$.")));
  const size_t scope = name.rfind("::");
  return scope == std::string::npos ? name : name.substr(scope + 2);
}

std::string parameter_name(const Kernel& kernel, const ParameterUse& use) {
  const Parameter& parameter = kernel.parameters[use.parameter];
  const std::string name =
      parameter.source_name.empty() ? fmt::format("param{}", use.parameter) : parameter.source_name;
  return use.offset == 0 && parameter.bytes <= 8 ? name : fmt::format("{}[{}]", name, use.offset);
}

std::string input_name(const Kernel& kernel, const Instruction& input) {
  if (input.op == Op::Parameter) return parameter_name(kernel, {input.index, input.immediate, input.width});
  if (input.op == Op::AddressOf) return "&" + variable_name(kernel.variables[input.index]);
  if (input.op != Op::Builtin) return {};
  const auto along = [&](const char* name) { return fmt::format("{}.{}", name, "xyz"[input.index]); };
  switch (static_cast<Builtin>(input.detail)) {
    case Builtin::ThreadIndex: return along("threadIdx");
    case Builtin::BlockSize: return along("blockDim");
    case Builtin::BlockIndex: return along("blockIdx");
    case Builtin::GridSize: return along("gridDim");
    case Builtin::BlockInCluster: return along("clusterBlockIdx");
    case Builtin::ClusterSize: return along("clusterDim");
    case Builtin::Lane: return "lane";
    case Builtin::SharedWindow: return "sharedWindow";
    default: return fmt::format("launchConstant{}", input.index);
  }
}

std::string_view space_name(Space space) {
  return std::array{
      "generic", "shared", "global", "local", "parameter", "constant", "register", "tensor"}[static_cast<size_t>(
      space)];
}

std::string print(const Kernel& kernel) {
  std::string text;
  for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
    const Block& block = kernel.blocks[id];
    text += fmt::format("block {}{}{}:\n", id, block.predecessors.empty() ? "" : ", from ",
                        fmt::join(block.predecessors, " "));
    for (const ValueId phi : block.phis) text += instruction_text(kernel, phi);
    for (const ValueId step : block.body) text += instruction_text(kernel, step);
    text += fmt::format("  {}", std::array{"jump", "branch", "return", "trap"}[static_cast<size_t>(block.exit)]);
    if (block.condition != kNone) text += " " + operand_text(kernel, block.condition);
    text += fmt::format("{}{}\n", block.successors.empty() ? "" : " to ", fmt::join(block.successors, " or "));
  }
  return text;
}

}  // namespace syncprove::ir
