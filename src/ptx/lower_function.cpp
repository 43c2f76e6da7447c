// Control flow, scopes and calls. Every call with a body in the module is inlined.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include "ptx/callees.h"
#include "ptx/lowering.h"
#include "support/error.h"

namespace syncprove::ptx {
namespace {

using ir::BlockId;
using ir::kNone;
using ir::Space;
using Exit = ir::Block::Exit;

constexpr uint32_t kFirstVersionWithWarpBarriers = 6;
constexpr size_t kMaxInlinedStatements = 2'000'000;
constexpr size_t kMaxCallDepth = 200;

/// Text that was not understood may do anything, even branch.
void note_misreading(KernelContext& context, std::string reason) {
  context.builder.unsupported(std::move(reason));
  context.is_misread = true;
}

}  // namespace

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

  static std::span<const Translation> translations() {
    static constexpr Translation kRows[] = {
        {"bra", [](Lowering& l) { l.frame.branch_if(l.guard(), l.frame.target_of(l, l.operand(0)).block); }, {"uni"}},
        {"brx.idx", [](Lowering& l) { l.frame.lower_jump_table(l); }, {"uni"}, kBranches},
        {"call", [](Lowering& l) { l.frame.lower_call(l); }, {"uni"}, kBranches},
        {"ret", [](Lowering& l) { l.frame.branch_if(l.guard(), l.frame.done_); }, {"uni"}, kBranches},
        {"exit", [](Lowering& l) { l.frame.end(Exit::Return); }, {}, kBranches},
        {"trap", [](Lowering& l) { l.frame.end(Exit::Trap); }, {}, kBranches},
    };
    return kRows;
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

  bool is_label(std::string_view name) const {
    return std::ranges::any_of(labels_, [&](const auto& label) { return label.first.second == name; });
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

  void start_site(uint32_t ptx_line, int32_t source_line) {
    std::vector<ir::Site>& sites = builder_.kernel().sites;
    site_ = sites.size();
    sites.push_back({ptx_line, static_cast<uint32_t>(source_line), caller_ ? caller_->site_ : kNone});
    builder_.set_site(site_);
  }

  void note_unknown_text() {
    const auto note = [&](const UnknownText& text) {
      start_site(text.ptx_line, -1);
      note_misreading(context_, text.reason);
    };
    std::ranges::for_each(function_.unknown, note);
    for (const std::string_view name : {function_.name, std::string_view()}) {
      if (const UnknownText* text = context_.program.find_unknown(name)) note(*text);
    }
  }

  void lower_body() {
    note_unknown_text();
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
    start_site(statement.ptx_line, statement.source_line);
    const auto& [opcode, translation] = context_.spellings.try_emplace(statement.text, statement.text).first->second;
    BlockId skip = kNone;
    try {
      Lowering l(context_, *this, names_, function_, statement, opcode);
      if (translation == nullptr) {
        if (auto refusal = reason_for_refusal(opcode)) throw NotModelled(std::move(*refusal));
        context_.is_misread = true;
        l.not_modelled();
      }
      if (!statement.guard.empty() && translation->guard == kBranches) {
        const BlockId taken = builder_.add_block();
        skip = builder_.add_block();
        builder_.branch(l.guard(), taken, skip);
        builder_.move_to(taken);
        l.drop_guard();
      }
      context_.cluster_limits.note(l.opcode, site_);
      translation->lower(l);
    } catch (NotModelled& unknown) {
      // A barrier beside it may order something that is not in sight.
      builder_.append(Op::Observe, 0);
      const bool may_jump =
          opcode.name == "bra" || opcode.name == "brx" || opcode.name == "ret" || opcode.name == "exit" ||
          std::ranges::any_of(statement.operands, [&](const Operand& operand) { return is_label(operand.name); });
      builder_.unsupported(std::move(unknown.reason), may_jump ? ir::Ignorance::Anything : unknown.ignorance);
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
      for (uint32_t variable = binding->index; variable < binding->index + binding->elements(); ++variable)
        builder_.write(variable, builder_.append(Op::Unknown, builder_.variable_width(variable)));
    }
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

  bool is_running(const Function& function) const {
    return &function_ == &function || (caller_ != nullptr && caller_->is_running(function));
  }

  void check_inlinable(const Function& callee) const {
    size_t depth = 0;
    for (const FunctionLowering* frame = this; frame != nullptr; frame = frame->caller_) ++depth;
    if (is_running(callee)) throw NotModelled{fmt::format("`{}` is recursive", callee.name)};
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
      if (formal.vector_width != 1) l.not_modelled();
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
    if (const UnknownText* text = context_.program.find_unknown(name)) throw NotModelled{text->reason};
    if (function == nullptr) return lower_indirect_call(l, l.operand(at - 1), results, arguments);
    if (!function->has_body && !only_computes(context_.program, *function))
      return lower_library_call(l, name, results, arguments);
    inline_call(l, function, results, arguments);
  }

  /// A chain of comparisons with each function that the pointer may hold, of which the last needs none.
  void lower_indirect_call(Lowering& l, const Operand& pointer, std::span<const Operand> results,
                           std::span<const Operand> arguments) {
    const std::vector<const Function*> callees = context_.purpose == Purpose::Analysis
                                                     ? possible_callees(l, results, arguments)
                                                     : std::vector<const Function*>();
    if (callees.empty())
      throw NotModelled{"it calls a function through a pointer, whose targets may lie outside this module"};
    for (const Function* callee : callees) {
      if (is_running(*callee)) throw NotModelled{fmt::format("`{}` may be recursive through a pointer", callee->name)};
    }
    builder_.kernel().indirect_calls.push_back(site_);
    const ValueId target = l.read(pointer, l.address_bits());
    const BlockId done = builder_.add_block();
    for (const Function* callee : callees) {
      const BlockId taken = builder_.add_block(), other = builder_.add_block();
      callee == callees.back()
          ? builder_.jump(taken)
          : builder_.branch(builder_.binary(Op::Eq, target, builder_.append(Op::Pure, l.address_bits())), taken, other);
      builder_.move_to(taken);
      try {
        inline_call(l, callee, results, arguments);
      } catch (const NotModelled&) {
        // The caller goes on from one open block.
        builder_.jump(done);
        builder_.move_to(other);
        continue_in(done);
        throw;
      }
      builder_.jump(done);
      builder_.move_to(other);
    }
    continue_in(done);
  }

  void inline_call(Lowering& l, const Function* function, std::span<const Operand> results,
                   std::span<const Operand> arguments) {
    if (arguments.size() != function->parameters.size() || results.size() != function->results.size()) l.not_modelled();
    if (!function->has_body || (is_running(*function) && only_computes(context_.program, *function)))
      return lower_computing_call(l, *function, results, arguments);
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

namespace {

/// Gives nothing for a shape of more than `limit` members.
std::optional<ir::Shape> shape_of(const Program& program, const Function& function,
                                  const std::optional<ThreadDirective>& directive, uint32_t limit) {
  if (!directive) return std::nullopt;
  uint64_t members = 1;
  for (const uint32_t extent : directive->extent) members *= std::min(extent, limit + 1);
  if (members == 0) {
    throw InputError(fmt::format("{}:{}: `{}` asks for a block that has no threads, or a cluster that has no blocks",
                                 program.module().path, function.ptx_line, function.name));
  }
  return members <= limit ? std::optional(ir::Shape{directive->extent}) : std::nullopt;
}

void read_shapes(KernelContext& context, const Function& function) {
  ir::Kernel& kernel = context.builder.kernel();
  kernel.required_shape = shape_of(context.program, function, function.reqntid, ir::kMaxThreads);
  kernel.largest_shape = shape_of(context.program, function, function.maxntid, ir::kMaxThreads);
  kernel.required_cluster = shape_of(context.program, function, function.reqnctapercluster, ir::kMaxClusterBlocks);
  if (function.reqntid && !kernel.required_shape)
    note_misreading(context, fmt::format("it asks for a block of more than {} threads", ir::kMaxThreads));
  if (function.reqnctapercluster && !kernel.required_cluster)
    note_misreading(context, fmt::format("it asks for a cluster of more than {} blocks", ir::kMaxClusterBlocks));
}

}  // namespace

std::span<const Translation> control_translations() { return FunctionLowering::translations(); }

ClusterLimits lower_kernel(const Program& program, const Function& function, ir::Kernel& kernel, Purpose purpose) {
  const Module& module = program.module();
  kernel.has_warps = module.version_major >= kFirstVersionWithWarpBarriers;
  const auto first_line = std::find_if(function.body.begin(), function.body.end(),
                                       [](const Statement& statement) { return statement.source_line >= 0; });
  kernel.sites.push_back({function.ptx_line, first_line == function.body.end() ? kNone : first_line->source_line});
  kernel.instructions.reserve(3 * function.body.size());
  KernelContext context{program, ir::Builder(kernel), purpose};
  context.marks_moves = purpose == Purpose::Analysis && program.has_products();
  context.carry = context.builder.add_variable(1);
  context.borrow = context.builder.add_variable(1);
  context.builder.add_block();
  read_shapes(context, function);
  if (std::pair(module.version_major, module.version_minor) > kNewestIsa) {
    note_misreading(context,
                    fmt::format("PTX ISA {}.{} is newer than the {}.{} that syncprove knows", module.version_major,
                                module.version_minor, kNewestIsa.first, kNewestIsa.second));
  }
  FunctionLowering(context, function, nullptr).lower_as_kernel();
  add_reads_of_prints(context);
  if (!kernel.indirect_calls.empty()) {
    for (ir::SyncPoint& point : kernel.sync_points) point.pinned = "the kernel calls a function through a pointer";
  }
  if (context.is_misread) {
    for (ir::SyncPoint& point : kernel.sync_points) point.pinned = "the kernel has PTX that is not understood";
  }
  return context.cluster_limits;
}

}  // namespace syncprove::ptx
