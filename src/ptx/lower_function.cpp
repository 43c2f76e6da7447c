// Control flow, scopes and calls. Every call with a body in the module is inlined.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include "ptx/lowering.h"
#include "support/error.h"

namespace syncprove::ptx {
namespace {

using ir::BlockId;
using ir::kNone;
using ir::Space;
using Exit = ir::Block::Exit;

constexpr uint32_t kFirstVersionWithWarpBarriers = 6;
constexpr uint32_t kNewestMajorVersion = 9;
constexpr size_t kMaxInlinedStatements = 2'000'000;
constexpr size_t kMaxCallDepth = 200;

auto find_translation(std::string_view name) -> void (*)(Lowering&) {
  static const auto table = [] {
    std::unordered_map<std::string_view, void (*)(Lowering&)> all;
    for (const auto family : {integer_translations(), float_translations(), memory_translations(), sync_translations(),
                              async_translations()}) {
      for (const Translation& translation : family) all.emplace(translation.name, translation.lower);
    }
    return all;
  }();
  const auto found = table.find(name);
  return found == table.end() ? nullptr : found->second;
}

/// Whether a guard must become a branch. The other instructions apply their guard themselves.
bool needs_own_block(const Opcode& opcode) {
  return opcode.name == "call" || opcode.name == "bar" || opcode.name == "barrier" || opcode.name == "brx" ||
         opcode.name == "ret" || opcode.name == "exit" || opcode.name == "trap" || opcode.name == "mbarrier" ||
         opcode.name == "wgmma" || opcode.name == "elect" ||
         opcode.has_any({"commit_group", "wait_group", "wait_all", "bulk", "mbarrier", "mbarrier::complete_tx::bytes",
                         "proxy", "mbarrier_init"});
}

class FunctionLowering {
 public:
  FunctionLowering(KernelContext& context, const Function& function, const FunctionLowering* caller)
      : context_(context), builder_(context.builder), names_(builder_), function_(function), caller_(caller) {}

  void lower_as_kernel() {
    ir::Kernel& kernel = builder_.kernel();
    for (const Declaration& parameter : function_.parameters) {
      const uint32_t variable = context_.add_object(parameter, Space::Parameter);
      kernel.variables[variable].parameter = kernel.parameters.size();
      kernel.parameters.push_back({std::string(parameter.name), static_cast<uint32_t>(size_in_bytes(parameter)),
                                   parameter.type.starts_with('f')});
      names_.bind(parameter.name, {false, variable, &parameter});
    }
    lower_body();
  }

 private:
  struct Label {
    BlockId block;
    const Statement* statement;
  };

  void collect_labels() {
    scope_parents_ = {kNone};
    uint32_t scope = 0;
    for (const Statement& statement : function_.body) {
      if (statement.kind == Statement::Kind::ScopeBegin) {
        scope_parents_.push_back(scope);
        scope = scope_parents_.size() - 1;
      } else if (statement.kind == Statement::Kind::ScopeEnd) {
        scope = scope_parents_[scope];
      } else if (statement.kind == Statement::Kind::Label || statement.kind == Statement::Kind::BranchTargets) {
        if (!labels_.try_emplace({scope, statement.text}, Label{kNone, &statement}).second) {
          throw InputError(fmt::format("{}:{}: the label `{}` is defined twice", context_.program.module().path,
                                       statement.ptx_line, statement.text));
        }
      }
      if (!statement.text.starts_with("bra") && statement.kind != Statement::Kind::BranchTargets) continue;
      for (const Operand& target : statement.operands) targeted_.insert(target.name);
    }
  }

  Label* find_label(std::string_view name) {
    for (uint32_t scope = scope_; scope != kNone; scope = scope_parents_[scope]) {
      const auto found = labels_.find({scope, name});
      if (found == labels_.end()) continue;
      if (found->second.block == kNone) found->second.block = builder_.add_block();
      return &found->second;
    }
    return nullptr;
  }

  const Label& target_of(const Lowering& l, const Operand& operand) {
    const Label* label = find_label(operand.name);
    if (label == nullptr) l.invalid(fmt::format("the label `{}` is not defined", operand.name));
    return *label;
  }

  void continue_in(BlockId block) {
    builder_.jump(block);
    builder_.move_to(block);
  }

  void lower_body() {
    collect_labels();
    context_.statements_lowered += function_.body.size();
    done_ = builder_.add_block();
    uint32_t scopes_opened = 0;
    for (const Statement& statement : function_.body) {
      switch (statement.kind) {
        case Statement::Kind::Instruction: lower_instruction(statement); break;
        case Statement::Kind::Declaration: declare(function_.declarations[statement.declaration]); break;
        case Statement::Kind::Label:
          // Most labels only mark places for the debugger.
          if (targeted_.contains(statement.text)) continue_in(find_label(statement.text)->block);
          break;
        case Statement::Kind::ScopeBegin:
          names_.open_scope();
          scope_ = ++scopes_opened;
          break;
        case Statement::Kind::ScopeEnd:
          names_.close_scope();
          scope_ = scope_parents_[scope_];
          break;
        case Statement::Kind::BranchTargets: break;
      }
    }
    continue_in(done_);
    if (caller_ == nullptr) builder_.end(Exit::Return);
  }

  void declare(const Declaration& declaration) {
    if (declaration.space == "reg") return names_.declare_registers(declaration);
    const bool on_stack = declaration.space == "local" || declaration.space == "param";
    const uint32_t variable =
        on_stack ? context_.add_object(declaration, Space::Local) : context_.static_object(declaration);
    names_.bind(declaration.name, {false, variable, &declaration});
  }

  void lower_instruction(const Statement& statement) {
    std::vector<ir::Site>& sites = builder_.kernel().sites;
    site_ = sites.size();
    sites.push_back(
        {statement.ptx_line, static_cast<uint32_t>(statement.source_line), caller_ ? caller_->site_ : kNone});
    builder_.set_site(site_);
    const Opcode& opcode = context_.opcodes.try_emplace(statement.text, statement.text).first->second;
    BlockId skip = kNone;
    try {
      Lowering l(context_, names_, function_, statement, opcode);
      if (!statement.guard.empty() && needs_own_block(opcode)) {
        const BlockId taken = builder_.add_block();
        skip = builder_.add_block();
        builder_.branch(l.guard(), taken, skip);
        builder_.move_to(taken);
        l.drop_guard();
      }
      context_.cluster_limits.note(l.opcode, site_);
      dispatch(l);
    } catch (NotModelled& unknown) {
      builder_.unsupported(std::move(unknown.reason));
      forget_results(statement.operands);
    }
    if (skip != kNone) continue_in(skip);
  }

  /// An unknown instruction may have written any register that it names.
  void forget_results(const std::vector<Operand>& operands) {
    for (const Operand& operand : operands) {
      forget_results(operand.parts);
      const auto binding = names_.find(operand.name.substr(0, operand.name.find('.')));
      if (!binding || !binding->is_register) continue;
      builder_.write(binding->index, builder_.append(Op::Unknown, builder_.variable_width(binding->index)));
    }
  }

  void dispatch(Lowering& l) {
    const std::string_view name = l.opcode.name;
    if (const auto lower = find_translation(name)) return lower(l);
    if (name == "call") return lower_call(l);
    if (name == "bra") return branch_if(l.guard(), target_of(l, l.operand(0)).block);
    if (name == "brx") return lower_jump_table(l);
    if (name == "ret") return branch_if(l.guard(), done_);
    if (name != "exit" && name != "trap") l.not_modelled();
    end(name == "exit" ? Exit::Return : Exit::Trap);
  }

  void end(Exit exit) {
    builder_.end(exit);
    builder_.move_to(builder_.add_block());
  }

  void branch_if(ValueId condition, BlockId target) {
    const BlockId next = builder_.add_block();
    builder_.branch(condition, target, next);
    builder_.move_to(next);
  }

  void lower_jump_table(Lowering& l) {
    const ValueId index = l.read(0, 32);
    const std::vector<Operand>& targets = target_of(l, l.operand(1)).statement->operands;
    for (size_t i = 0; i < targets.size(); ++i) {
      const ValueId taken = i + 1 == targets.size() ? l.guard() : builder_.with_constant(Op::Eq, index, i);
      branch_if(taken, target_of(l, targets[i]).block);
    }
  }

  void lower_library_call(Lowering& l, std::string_view name, std::span<const Operand> results) {
    if (name == "__assertfail") return end(Exit::Trap);
    if (name != "vprintf" && name != "malloc" && name != "free") {
      throw NotModelled{fmt::format("it calls `{}`, whose body is not in this module", name)};
    }
    builder_.append(Op::Fence, 0);
    // `%s` can read shared memory too.
    if (name == "vprintf") builder_.append(Op::Observe, 0);
    // A result in memory stays unwritten, which reads as unknown.
    for (const Operand& result : results) {
      if (const auto binding = l.find(result.name); binding && binding->is_register)
        l.write_opaque(result, Op::Unknown, {});
    }
  }

  void check_inlinable(const Function& callee) const {
    size_t depth = 0;
    for (const FunctionLowering* frame = this; frame != nullptr; frame = frame->caller_, ++depth) {
      if (&frame->function_ == &callee) throw NotModelled{fmt::format("`{}` is recursive", callee.name)};
    }
    if (depth > kMaxCallDepth || context_.statements_lowered > kMaxInlinedStatements) {
      throw NotModelled{fmt::format("inlining its calls passes the limit of {} statements or {} levels",
                                    kMaxInlinedStatements, kMaxCallDepth)};
    }
  }

  /// A call copies a product's register and never just renames it, so a `.reg` goes through memory like a `.param`.
  ValueId pass_register(Lowering& l, const Declaration& formal, ValueId value) {
    if (!context_.marks_moves || builder_.width(value) != 32) return value;
    const ir::Memory word{.space = Space::Local, .bytes = 4};
    const ValueId slot =
        builder_.append(Op::AddressOf, l.address_bits(), {}, context_.add_object(formal, Space::Local));
    builder_.access(Op::Store, word, {slot, l.guard(), value});
    return builder_.append(Op::Element, 32, {builder_.access(Op::Load, word, {slot, l.guard()})});
  }

  /// A `.param` argument is the caller's object itself: the caller does not read it again before writing it anew.
  void bind_formal(Lowering& l, FunctionLowering& callee, const Declaration& formal, const Operand& actual,
                   bool is_result) {
    const auto binding = actual.name.empty() ? std::nullopt : l.find(actual.name);
    if (formal.space == "reg") {
      callee.names_.declare_registers(formal);
      const uint32_t variable = callee.names_.find(formal.name).value().index;
      if (!is_result)
        builder_.write(variable, pass_register(l, formal, l.read(actual, builder_.variable_width(variable))));
    } else if (binding && !binding->is_register) {
      callee.names_.bind(formal.name, *binding);
    } else {
      if (is_result) l.not_modelled();
      const unsigned bits = std::min(type_bits(formal.type), 64U);
      const ValueId value = l.read(actual, bits);
      const uint32_t variable = context_.add_object(formal, Space::Local);
      callee.names_.bind(formal.name, {false, variable, &formal});
      builder_.access(Op::Store, {.space = Space::Local, .bytes = bits / 8},
                      {builder_.append(Op::AddressOf, l.address_bits(), {}, variable), l.guard(), value});
    }
  }

  void lower_call(Lowering& l) {
    size_t at = 0;
    std::span<const Operand> results, arguments;
    if (l.operand(0).kind == Operand::Kind::List) results = l.operand(at++).parts;
    const std::string_view name = l.operand(at++).name;
    if (at < l.operand_count() && l.operand(at).kind == Operand::Kind::List) arguments = l.operand(at).parts;
    const Function* function = context_.program.find_function(name);
    if (function == nullptr) throw NotModelled{"it calls a function through a pointer"};
    if (!function->has_body) return lower_library_call(l, name, results);
    if (arguments.size() != function->parameters.size() || results.size() != function->results.size()) l.not_modelled();
    check_inlinable(*function);
    FunctionLowering callee(context_, *function, this);
    for (size_t i = 0; i < arguments.size(); ++i) bind_formal(l, callee, function->parameters[i], arguments[i], false);
    std::vector<std::optional<Binding>> returned;
    for (size_t i = 0; i < results.size(); ++i) {
      bind_formal(l, callee, function->results[i], results[i], true);
      returned.push_back(callee.names_.find(function->results[i].name));
    }
    callee.lower_body();
    builder_.set_site(site_);
    for (size_t i = 0; i < results.size(); ++i) {
      if (returned[i]->is_register)
        l.write(results[i], pass_register(l, function->results[i], builder_.read(returned[i]->index)));
    }
  }

  KernelContext& context_;
  ir::Builder& builder_;
  Names names_;
  const Function& function_;
  const FunctionLowering* caller_;
  std::map<std::pair<uint32_t, std::string_view>, Label> labels_;
  std::unordered_set<std::string_view> targeted_;
  std::vector<uint32_t> scope_parents_;
  uint32_t scope_ = 0;
  ir::SiteId site_ = 0;
  BlockId done_ = kNone;
};

std::optional<ir::Shape> shape_of(const Program& program, const Function& function,
                                  const std::optional<ThreadDirective>& directive) {
  if (!directive) return std::nullopt;
  uint64_t threads = 1;
  for (const uint32_t extent : directive->extent) threads *= std::min(extent, ir::kMaxThreads + 1);
  if (threads > ir::kMaxThreads && &directive == &function.maxntid) return std::nullopt;
  if (threads == 0 || threads > ir::kMaxThreads) {
    throw InputError(fmt::format("{}:{}: `{}` asks for a block that has no threads or more than {}",
                                 program.module().path, function.ptx_line, function.name, ir::kMaxThreads));
  }
  return ir::Shape{directive->extent};
}

std::optional<ir::Shape> cluster_of(const Program& program, const Function& function) {
  if (!function.reqnctapercluster) return std::nullopt;
  uint64_t blocks = 1;
  for (const uint32_t extent : function.reqnctapercluster->extent) blocks *= std::min(extent, ir::kMaxThreads);
  if (blocks == 0 || blocks > ir::kMaxClusterBlocks) {
    throw InputError(fmt::format("{}:{}: `{}` asks for a cluster that has no blocks or more than {}",
                                 program.module().path, function.ptx_line, function.name, ir::kMaxClusterBlocks));
  }
  return ir::Shape{function.reqnctapercluster->extent};
}

}  // namespace

ClusterLimits lower_kernel(const Program& program, const Function& function, ir::Kernel& kernel, bool may_mark_moves) {
  kernel.has_warps = program.module().version_major >= kFirstVersionWithWarpBarriers;
  kernel.required_shape = shape_of(program, function, function.reqntid);
  kernel.largest_shape = shape_of(program, function, function.maxntid);
  kernel.required_cluster = cluster_of(program, function);
  const auto first_line = std::find_if(function.body.begin(), function.body.end(),
                                       [](const Statement& statement) { return statement.source_line >= 0; });
  kernel.sites.push_back({function.ptx_line, first_line == function.body.end() ? kNone : first_line->source_line});
  kernel.instructions.reserve(3 * function.body.size());
  KernelContext context{program, ir::Builder(kernel)};
  context.marks_moves = may_mark_moves && program.has_products();
  context.carry = context.builder.add_variable(1);
  context.builder.add_block();
  if (const Module& module = program.module(); module.version_major > kNewestMajorVersion) {
    context.builder.unsupported(fmt::format("PTX ISA {}.{} is newer than the {}.x that syncprove knows",
                                            module.version_major, module.version_minor, kNewestMajorVersion));
  }
  FunctionLowering(context, function, nullptr).lower_as_kernel();
  return context.cluster_limits;
}

}  // namespace syncprove::ptx
