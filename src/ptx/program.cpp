#include "ptx/program.h"

#include <set>
#include <unordered_set>

#include "ir/passes.h"
#include "ptx/lowering.h"

namespace syncprove::ptx {
namespace {

std::shared_ptr<const ir::LineTable> make_line_table(const Module& module) {
  auto table = std::make_shared<ir::LineTable>();
  std::map<uint32_t, uint32_t> position;
  for (const auto& [index, path] : module.files) {
    position[index] = table->files.size();
    table->files.push_back(path);
  }
  table->lines.reserve(module.lines.size());
  for (const SourceLine& line : module.lines) {
    const auto file = position.find(line.file);
    table->lines.push_back({file == position.end() ? ir::kNone : file->second, line.line, line.column,
                            static_cast<uint32_t>(line.inlined_at)});
  }
  return table;
}

}  // namespace

Program::Program(Module module) : module_(std::move(module)), line_table_(make_line_table(module_)) {
  for (const Declaration& variable : module_.variables) {
    variables_[variable.name] = &variable;
    in_initializers_.insert(variable.initializer_names.begin(), variable.initializer_names.end());
  }
  for (const Function& function : module_.functions) {
    if (function.has_body || !functions_.contains(function.name)) functions_[function.name] = &function;
    if (function.is_kernel && function.has_body) kernels_.push_back(&function);
    for (const Statement& statement : function.body) has_products_ |= statement.text.starts_with("wgmma");
  }
  for (const UnknownText& text : module_.unknown) {
    if (text.names.empty()) unknown_.try_emplace("", &text);
    for (const std::string_view name : text.names) unknown_.try_emplace(name, &text);
  }
  place_dynamic_arrays();
  if (kernels_.size() < module_.functions.size()) count_users();
}

/// ptxas aligns one running address for each dynamic array, in the order of the module. So neighbours of one alignment
/// coincide, while an array of another may move all that follow it.
void Program::place_dynamic_arrays() {
  const auto is_dynamic = [](const Declaration& one) { return one.space == "shared" && one.elements == 0; };
  std::vector<const Declaration*> arrays;
  for (const Declaration& variable : module_.variables) {
    if (is_dynamic(variable)) arrays.push_back(&variable);
  }
  const size_t of_module = arrays.size();
  for (const Function& function : module_.functions) {
    for (const Declaration& variable : function.declarations) {
      if (is_dynamic(variable)) arrays.push_back(&variable);
    }
  }
  const auto differ = [](const Declaration* a, const Declaration* b) { return alignment_of(*a) != alignment_of(*b); };
  // Where a function's own arrays come in that order is not known.
  if (arrays.size() > of_module && std::ranges::adjacent_find(arrays, differ) != arrays.end()) return;
  for (size_t i = 0, first = 0; i < arrays.size(); ++i) {
    if (differ(arrays[first], arrays[i])) first = i;
    first_at_address_[arrays[i]] = arrays[first];
  }
}

const Declaration& Program::first_at_address_of(const Declaration& variable) const {
  const auto found = first_at_address_.find(&variable);
  return found != first_at_address_.end() ? *found->second : variable;
}

void Program::count_users() {
  std::unordered_map<const Function*, std::vector<const Function*>> callees;

  const auto note_address = [&](std::string_view name) {
    if (const Function* function = find_function(name)) addressed_.push_back(function);
  };
  for (const Declaration& variable : module_.variables) {
    for (const std::string_view name : variable.initializer_names) note_address(name);
  }
  for (const Function& function : module_.functions) {
    if (function.is_visible && !function.is_kernel) note_address(function.name);
    for (const Declaration& variable : function.declarations) {
      for (const std::string_view name : variable.initializer_names) note_address(name);
    }
    for (const UnknownText& text : function.unknown) {
      for (const std::string_view name : text.names) note_address(name);
    }
    for (const Statement& statement : function.body) {
      for (const Operand& operand : statement.operands) {
        if (operand.name.empty() || operand.name[0] == '%') continue;
        if (!statement.text.starts_with("call")) {
          note_address(operand.name);
        } else if (const Function* callee = find_function(operand.name)) {
          callees[&function].push_back(callee);
        }
      }
    }
  }
  const auto add_users = [&](std::vector<const Function*> work, unsigned users) {
    for (std::unordered_set<const Function*> seen; !work.empty();) {
      const Function* function = work.back();
      work.pop_back();
      if (!seen.insert(function).second) continue;
      users_[function] += users;
      work.insert(work.end(), callees[function].begin(), callees[function].end());
    }
  };
  add_users(addressed_, 2);
  for (const Function* kernel : kernels_) add_users({kernel}, 1);
}

const Function* Program::find_function(std::string_view name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : found->second;
}

const Declaration* Program::find_variable(std::string_view name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : found->second;
}

const UnknownText* Program::find_unknown(std::string_view name) const {
  const auto found = unknown_.find(name);
  return found == unknown_.end() ? nullptr : found->second;
}

bool Program::is_shared(const Function& function) const {
  const auto found = users_.find(&function);
  return !function.is_kernel && found != users_.end() && found->second > 1;
}

ir::Kernel Program::lower(const Function& kernel) const {
  ir::Kernel result{.name = std::string(kernel.name), .line_table = line_table_};
  const ClusterLimits limits = lower_kernel(*this, kernel, result, Purpose::Analysis);
  ir::finish(result, true);
  limits.apply(result);
  return result;
}

}  // namespace syncprove::ptx
