#include "oracle/program.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "oracle/loops.h"

namespace syncprove::oracle {
namespace {

using Kind = Operand::Kind;

constexpr uint64_t kGlobalVariableBase = uint64_t{0x7d} << 56;
constexpr uint32_t kPackingGap = 1024;

/// The room that a packed array takes, with a gap after it. No array is more aligned than the gap.
uint32_t packed_bytes(uint32_t bytes) { return (bytes / kPackingGap + 3) * kPackingGap; }

/// Places the functions and variables that the kernel reaches.
class Linker {
 public:
  explicit Linker(const ptx::Module& module) : module_(module) {}
  /// Packs the static shared arrays below `dynamic_base`.
  Linker(const ptx::Module& module, uint32_t dynamic_base) : module_(module), packed_end_(kPackingGap) {
    program_.dynamic_shared_base = dynamic_base;
  }

  Program link(std::string_view kernel);

  uint32_t routine(std::string_view name) {
    const auto is_named = [&](const ptx::Function* function) { return function->name == name; };
    const auto known = std::find_if(reached_.begin(), reached_.end(), is_named);
    if (known != reached_.end()) return known - reached_.begin();
    for (const ptx::Function& function : module_.functions) {
      if (function.name != name || !function.has_body) continue;
      reached_.push_back(&function);
      return reached_.size() - 1;
    }
    throw Unsupported("no body for " + std::string(name));
  }

  uint64_t address_of(const ptx::Declaration& variable) {
    const auto [entry, is_new] = addresses_.try_emplace(&variable);
    if (is_new) entry->second = place(variable);
    return entry->second;
  }

  uint64_t address_of(std::string_view name) {
    for (const ptx::Declaration& variable : module_.variables) {
      if (variable.name == name) return address_of(variable);
    }
    throw Unsupported("name " + std::string(name));
  }

 private:
  uint64_t place(const ptx::Declaration& variable) {
    if (variable.space == "global" && !variable.has_initializer) return kGlobalVariableBase + (addresses_.size() << 32);
    if (variable.space != "shared") throw Unsupported("variable " + std::string(variable.name));
    const auto bytes = static_cast<uint32_t>(ptx::size_in_bytes(variable));
    if (bytes == 0) return program_.dynamic_shared_base;
    // No better aligned than declared, so that reasoning which relies on more shows up.
    const uint32_t alignment = std::max(variable.alignment, ptx::type_bits(variable.type) / 8 * variable.vector_width);
    const uint32_t begin = packed_end_.value_or(kDynamicSharedBase * (program_.static_shared.size() + 2)) + alignment;
    if (packed_end_) *packed_end_ += packed_bytes(bytes);
    program_.static_shared.push_back({begin, bytes});
    return begin;
  }

  const ptx::Module& module_;
  std::optional<uint32_t> packed_end_;
  Program program_;
  std::vector<const ptx::Function*> reached_;
  std::map<const ptx::Declaration*, uint64_t> addresses_;
};

std::optional<Operand> special_register(std::string_view name) {
  if (name == "%laneid") return Operand{.kind = Kind::LaneId};
  if (name == "%lanemask_eq") return Operand{.kind = Kind::LaneBit};
  if (name == "%cluster_ctarank") return Operand{.kind = Kind::Rank};
  if (name == "%cluster_nctarank") return Operand{.kind = Kind::RankCount};
  if (name == "%globaltimer") return Operand{.kind = Kind::Time};
  if (name == "WARP_SZ") return Operand{.kind = Kind::Constant, .offset = 32};
  static const std::map<std::string_view, Kind> kVectors = {{"%tid", Kind::ThreadId},
                                                            {"%ntid", Kind::BlockSize},
                                                            {"%ctaid", Kind::BlockId},
                                                            {"%nctaid", Kind::GridSize},
                                                            {"%clusterid", Kind::ClusterId},
                                                            {"%nclusterid", Kind::ClusterCount},
                                                            {"%cluster_nctaid", Kind::ClusterSize},
                                                            {"%cluster_ctaid", Kind::BlockInCluster}};
  const auto vector = kVectors.find(name.substr(0, name.find('.')));
  if (vector == kVectors.end() || name.back() < 'x') return std::nullopt;
  return Operand{.kind = vector->second, .index = static_cast<uint32_t>(name.back() - 'x')};
}

/// Resolves the names of one function.
class RoutineBuilder {
 public:
  RoutineBuilder(const ptx::Function& function, Linker& linker) : function_(function), linker_(linker) {}

  Routine build() && {
    for (const ptx::Declaration& result : function_.results) routine_.results.push_back(declare_parameter(result));
    for (const ptx::Declaration& input : function_.parameters) routine_.parameters.push_back(declare_parameter(input));
    for (const ptx::Statement& statement : function_.body) add(statement);
    routine_.code.push_back({.op = Op::Ret});
    for (const Branch& branch : branches_) routine_.code[branch.instruction].target = find_label(branch);
    mark_read_results();
    mark_loops(routine_);
    for (size_t i = 1; i < routine_.code.size(); ++i)
      routine_.code[i - 1].precedes_shift = routine_.code[i].op == Op::Shr;
    return std::move(routine_);
  }

 private:
  struct Scope {
    size_t parent = 0;
    std::unordered_map<std::string_view, Operand> names;
    std::unordered_map<std::string_view, bool> range_is_predicate;
    std::unordered_map<std::string_view, uint32_t> labels;
  };
  struct Branch {
    size_t instruction;
    size_t scope;
    std::string_view label;
  };

  void add(const ptx::Statement& statement) {
    using Statement = ptx::Statement::Kind;
    switch (statement.kind) {
      case Statement::Instruction: routine_.code.push_back(decode(statement)); break;
      case Statement::Label: scopes_[scope_].labels[statement.text] = routine_.code.size(); break;
      case Statement::Declaration: declare(function_.declarations[statement.declaration]); break;
      case Statement::ScopeBegin:
        scopes_.push_back({.parent = scope_});
        scope_ = scopes_.size() - 1;
        break;
      case Statement::ScopeEnd: scope_ = scopes_[scope_].parent; break;
      case Statement::BranchTargets: throw Unsupported("indirect branch");
    }
  }

  Operand new_register(bool is_predicate) {
    is_predicate_.push_back(is_predicate);
    return {.kind = Kind::Register, .index = routine_.registers++};
  }

  void declare(const ptx::Declaration& variable) {
    Scope& scope = scopes_[scope_];
    if (variable.space == "reg" && variable.range != 0) {
      scope.range_is_predicate[variable.name] = variable.type == "pred";
    } else if (variable.space == "reg") {
      scope.names[variable.name] = new_register(variable.type == "pred");
    } else if (variable.space == "local" || variable.space == "param") {
      const auto bytes = static_cast<uint32_t>(ptx::size_in_bytes(variable));
      scope.names[variable.name] = {.kind = Kind::FrameAddress, .index = bytes, .offset = routine_.frame_bytes};
      routine_.frame_bytes += (bytes + 15) / 16 * 16;
    } else {
      scope.names[variable.name] = {.kind = Kind::Constant, .offset = linker_.address_of(variable)};
    }
  }

  Region declare_parameter(const ptx::Declaration& parameter) {
    if (parameter.space != "param") throw Unsupported("parameter in a register");
    const uint32_t begin = routine_.frame_bytes;
    declare(parameter);
    return {begin, static_cast<uint32_t>(ptx::size_in_bytes(parameter))};
  }

  Operand look_up(std::string_view name) {
    if (name == "_") return {};
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    for (size_t index = scope_;; index = scopes_[index].parent) {
      Scope& scope = scopes_[index];
      if (const auto known = scope.names.find(name); known != scope.names.end()) return known->second;
      if (const auto range = scope.range_is_predicate.find(stem); range != scope.range_is_predicate.end()) {
        return scope.names[name] = new_register(range->second);
      }
      if (index == 0) break;
    }
    if (const std::optional<Operand> special = special_register(name)) return *special;
    return scopes_[0].names[name] = {.kind = Kind::Constant, .offset = linker_.address_of(name)};
  }

  void flatten(const ptx::Operand& syntax, std::vector<Operand>& operands) {
    using Syntax = ptx::Operand::Kind;
    if (syntax.kind == Syntax::Vector || syntax.kind == Syntax::List || syntax.kind == Syntax::Pair) {
      for (const ptx::Operand& part : syntax.parts) flatten(part, operands);
      return;
    }
    Operand operand = syntax.name.empty() ? Operand{.kind = Kind::Constant} : look_up(syntax.name);
    operand.offset += syntax.value;
    operand.negated = syntax.negated;
    operands.push_back(operand);
  }

  void decode_call(const ptx::Statement& statement, Instruction& call) {
    bool has_callee = false;
    for (const ptx::Operand& operand : statement.operands) {
      if (operand.kind == ptx::Operand::Kind::List) {
        flatten(operand, has_callee ? call.sources : call.results);
      } else {
        call.target = linker_.routine(operand.name);
        has_callee = true;
      }
    }
  }

  Instruction decode(const ptx::Statement& statement) {
    Instruction instruction = decode_opcode(statement.text);
    instruction.ptx_line = statement.ptx_line;
    if (!statement.guard.empty()) {
      instruction.guard = look_up(statement.guard);
      instruction.guard.negated = statement.guard_negated;
    }
    if (instruction.op == Op::Bra) {
      branches_.push_back({routine_.code.size(), scope_, statement.operands.at(0).name});
    } else if (instruction.op == Op::Call) {
      decode_call(statement, instruction);
    } else {
      for (size_t i = 0; i < statement.operands.size(); ++i) {
        const bool is_result = i == 0 && has_result(instruction.op);
        flatten(statement.operands[i], is_result ? instruction.results : instruction.sources);
      }
    }
    if (instruction.op == Op::Wgmma)
      instruction.lacks_descriptor_of_a = statement.operands.at(1).kind == ptx::Operand::Kind::Vector;
    if (instruction.op == Op::Mma)
      instruction.lacks_descriptor_of_a = statement.operands.at(1).kind == ptx::Operand::Kind::Address;
    if (instruction.op == Op::TensorCopy) {
      std::vector<Operand> coordinates;
      for (const ptx::Operand& part : statement.operands.at(instruction.space == Space::Global ? 0 : 1).parts)
        flatten(part, coordinates);
      if (!coordinates.empty()) instruction.row = coordinates.back();
    }
    if (instruction.op == Op::Copy) {
      const Operand& last = instruction.sources.back();
      instruction.has_ignore_source = last.kind == Kind::Register && is_predicate_[last.index];
    }
    return instruction;
  }

  uint32_t find_label(const Branch& branch) const {
    for (size_t index = branch.scope;; index = scopes_[index].parent) {
      const auto& labels = scopes_[index].labels;
      if (labels.contains(branch.label)) return labels.at(branch.label);
      if (index == 0) throw Unsupported("label " + std::string(branch.label));
    }
  }

  void mark_read_results() {
    std::vector<bool> is_read(routine_.registers);
    for (const Instruction& instruction : routine_.code) {
      for (const Operand& source : instruction.sources) {
        if (source.kind == Kind::Register) is_read[source.index] = true;
      }
    }
    for (Instruction& instruction : routine_.code) {
      for (const Operand& result : instruction.results) {
        instruction.result_is_read |= result.kind == Kind::Register && is_read[result.index];
      }
    }
  }

  const ptx::Function& function_;
  Linker& linker_;
  Routine routine_;
  std::vector<Scope> scopes_{1};
  size_t scope_ = 0;
  std::vector<Branch> branches_;
  std::vector<bool> is_predicate_;
};

Program Linker::link(std::string_view kernel) {
  routine(kernel);
  while (program_.routines.size() < reached_.size()) {
    program_.routines.push_back(RoutineBuilder(*reached_[program_.routines.size()], *this).build());
  }
  for (const Routine& routine : program_.routines) {
    for (const Instruction& instruction : routine.code) {
      program_.is_for_hopper |= instruction.op >= Op::Init || instruction.op == Op::Mapa;
      program_.depends_on_pace |= program_.is_for_hopper || instruction.op == Op::BarArrive;
      program_.has_wgmma |= instruction.op == Op::Wgmma;
      program_.has_descriptors |= takes_descriptors(instruction.op);
      program_.has_ordering_accesses |= instruction.op < Op::Fence && (instruction.acquires || instruction.releases);
    }
  }
  return std::move(program_);
}

}  // namespace

Program load(const ptx::Module& module, std::string_view kernel) {
  Program program = Linker(module).link(kernel);
  if (!program.has_descriptors) return program;
  uint32_t dynamic_base = kPackingGap;
  for (const Region array : program.static_shared) dynamic_base += packed_bytes(array.bytes);
  return Linker(module, dynamic_base).link(kernel);
}

}  // namespace syncprove::oracle
