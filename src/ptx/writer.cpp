#include "ptx/writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "support/error.h"

namespace syncprove::ptx {
namespace {

using ir::Op;

constexpr std::string_view kDynamicSize = "%sp_dynamic_size";

struct Replacement {
  Span span;
  std::string text;
};

std::string guard_of(const Statement& statement) {
  return statement.guard.empty() ? "" : fmt::format("@{}{} ", statement.guard_negated ? "!" : "", statement.guard);
}

std::string warp_barrier(const Statement& statement, const std::vector<ir::Shape>& shapes) {
  const std::string barrier = guard_of(statement) + "bar.warp.sync";
  if (std::all_of(shapes.begin(), shapes.end(), [](ir::Shape shape) { return shape.threads() % ir::kWarpSize == 0; }))
    return barrier + " 0xffffffff;";
  if (shapes.size() == 1 && shapes[0].threads() < ir::kWarpSize)
    return fmt::format("{} {:#x};", barrier, (1U << shapes[0].threads()) - 1);
  // The last warp is partial. The mask is 2^n - 1 for the n threads from the start of this warp to the end of the
  // block.
  return "{ .reg .b32 %sp_t, %sp_n, %sp_a, %sp_b; mov.u32 %sp_t, %tid.z; mov.u32 %sp_n, %ntid.z; "
         "mov.u32 %sp_a, %ntid.y; mov.u32 %sp_b, %tid.y; mad.lo.u32 %sp_t, %sp_t, %sp_a, %sp_b; mul.lo.u32 %sp_n, "
         "%sp_n, %sp_a; "
         "mov.u32 %sp_a, %ntid.x; mov.u32 %sp_b, %tid.x; mad.lo.u32 %sp_t, %sp_t, %sp_a, %sp_b; mul.lo.u32 %sp_n, "
         "%sp_n, %sp_a; "
         "and.b32 %sp_t, %sp_t, -32; sub.u32 %sp_n, %sp_n, %sp_t; shl.b32 %sp_n, 1, %sp_n; sub.u32 %sp_n, %sp_n, 1; " +
         barrier + " %sp_n; }";
}

std::string edited_statement(const Statement& statement, const SyncEdit& edit, const std::vector<ir::Shape>& shapes) {
  if (edit.action == SyncEdit::Action::Remove) return "/* syncprove: barrier removed */";
  if (edit.action == SyncEdit::Action::Narrow) return warp_barrier(statement, shapes);
  const std::string guard = guard_of(statement);
  if (statement.text.find("wait_all") == std::string_view::npos)
    return fmt::format("{}{} {};", guard, statement.text, edit.count);
  return fmt::format("{0}cp.async.commit_group; {0}cp.async.wait_group {1};", guard, edit.count);
}

/// Builds the scope at a kernel's entry that traps on a launch for which the edits do not hold, or branches to
/// `otherwise`.
class EntryCheck {
 public:
  explicit EntryCheck(const Function& kernel, std::string_view otherwise = {})
      : kernel_(kernel), otherwise_(otherwise) {}

  void require_all_but_shapes(const KernelEdit& edit) {
    if (edit.grid) require_one_of({*edit.grid}, "%nctaid");
    if (edit.cluster) require_one_of({*edit.cluster}, "%cluster_nctaid");
    if (edit.least_dynamic_bytes != 0) require_dynamic_bytes(edit.least_dynamic_bytes);
    for (const ir::Precondition& condition : edit.preconditions) require(condition);
  }

  void require_one_of(const std::vector<ir::Shape>& shapes, std::string_view special) {
    lines_.emplace_back("setp.eq.u32 %sp_any, 0, 1;");
    for (const ir::Shape shape : shapes) {
      lines_.emplace_back("setp.eq.u32 %sp_all, 0, 0;");
      for (size_t axis = 0; axis < 3; ++axis) {
        lines_.push_back(fmt::format("mov.u32 %sp_w, {}.{}; setp.eq.and.u32 %sp_all, %sp_w, {}, %sp_all;", special,
                                     "xyz"[axis], shape.extent[axis]));
      }
      lines_.emplace_back("or.pred %sp_any, %sp_any, %sp_all;");
    }
    lines_.push_back(demand("%sp_any"));
  }

  void require_dynamic_bytes(uint64_t bytes) {
    // `least_dynamic_bytes` knows the register of a test that traps by its name.
    const std::string_view size = otherwise_.empty() ? kDynamicSize : "%sp_size";
    lines_.push_back(fmt::format(".reg .b32 {0}; mov.u32 {0}, %dynamic_smem_size;", size));
    lines_.push_back(fmt::format("setp.ge.u32 %sp_all, {}, {}; {}", size, bytes, demand("%sp_all")));
  }

  void require(const ir::Precondition& condition) {
    const std::vector<ir::Instruction>& program = condition.program;
    registers_ = std::max(registers_, program.size());
    const auto name = [&](size_t at) { return fmt::format("%sp_{}{}", program[at].width == 1 ? 'p' : 'v', at); };
    for (size_t at = 0; at < program.size(); ++at) {
      const ir::Instruction& step = program[at];
      if (step.operands.empty()) {
        lines_.push_back(leaf(step, name(at)));
      } else if (step.op == Op::SExt) {
        lines_.push_back(fmt::format("mov.b64 {}, {};", name(at), name(step.operands[0])));
      } else {
        lines_.push_back(
            fmt::format("{} {}, {}, {};", opcode_for(step), name(at), name(step.operands[0]), name(step.operands[1])));
      }
    }
    lines_.push_back(demand(name(program.size() - 1)));
  }

  std::string text(std::string_view newline) const {
    if (lines_.empty()) return {};
    const std::string next = std::string(newline) + "\t";
    std::string body = fmt::format("{}", fmt::join(lines_, next));
    if (!otherwise_.empty())
      body = fmt::format(".reg .pred %sp_ok; setp.eq.u32 %sp_ok, 0, 0;{0}{1}{0}@!%sp_ok bra.uni {2};", next, body,
                         otherwise_);
    return fmt::format(
        "{0}{{ // syncprove: a launch that breaks the assumptions {3}{0}.reg .pred %sp_any, %sp_all, %sp_p<{1}>;{0}"
        ".reg .b32 %sp_w;{0}.reg .b64 %sp_v<{1}>;{0}{2}{0}}}",
        next, registers_, body, otherwise_.empty() ? "traps" : "skips this version");
  }

 private:
  std::string demand(std::string_view predicate) const {
    return otherwise_.empty() ? fmt::format("@!{} trap;", predicate)
                              : fmt::format("and.pred %sp_ok, %sp_ok, {};", predicate);
  }

  /// Every number is held sign-extended to 64 bits.
  std::string leaf(const ir::Instruction& step, const std::string& target) const {
    if (step.op == Op::Parameter)
      return fmt::format("ld.param.s{} {}, [{}+{}];", step.width, target, kernel_.parameters[step.index].name,
                         step.immediate);
    if (step.op == Op::Builtin) {
      const bool is_block = static_cast<ir::Builtin>(step.detail) == ir::Builtin::BlockSize;
      return fmt::format("mov.u32 %sp_w, {}.{}; cvt.s64.s32 {}, %sp_w;", is_block ? "%ntid" : "%nctaid",
                         "xyz"[step.index], target);
    }
    return step.width == 1 ? fmt::format("setp.eq.u32 {}, 1, {};", target, step.immediate)
                           : fmt::format("mov.b64 {}, {};", target, step.immediate);
  }

  static std::string opcode_for(const ir::Instruction& step) {
    static const std::map<Op, std::string> kArithmetic = {{Op::Add, "add"},    {Op::Sub, "sub"},  {Op::Mul, "mul.lo"},
                                                          {Op::SDiv, "div"},   {Op::SRem, "rem"}, {Op::Eq, "setp.eq"},
                                                          {Op::SLt, "setp.lt"}};
    if (const auto found = kArithmetic.find(step.op); found != kArithmetic.end()) return found->second + ".s64";
    return fmt::format("{}.{}",
                       step.op == Op::And  ? "and"
                       : step.op == Op::Or ? "or"
                                           : "xor",
                       step.width == 1 ? "pred" : "b64");
  }

  const Function& kernel_;
  const std::string_view otherwise_;
  std::vector<std::string> lines_;
  size_t registers_ = 1;
};

/// Users' text must not be able to end the comment.
std::string one_line(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c < ' ' || c > '~' || c == '\\'; }, ' ');
  return text;
}

std::string list_assumptions(const KernelEdit& edit, std::string_view newline) {
  std::string text;
  for (const std::string& assumption : edit.assumptions)
    text += fmt::format("{}\t// syncprove assumes: {}", newline, one_line(assumption));
  return text;
}

void add_entry_edits(const KernelEdit& edit, std::string_view newline, std::vector<Replacement>& replacements) {
  const Function& kernel = *edit.kernel;
  EntryCheck check(kernel);
  if (edit.shapes.size() > 1) {
    check.require_one_of(edit.shapes, "%ntid");
  } else if (edit.shapes.size() == 1 && !kernel.reqntid) {
    const std::string directive = fmt::format(".reqntid {}", fmt::join(edit.shapes[0].extent, ", "));
    replacements.push_back(kernel.maxntid
                               ? Replacement{kernel.maxntid->span, directive}
                               : Replacement{{kernel.body_begin, kernel.body_begin}, directive + std::string(newline)});
    // ptxas takes no `.maxntid` beside a `.reqntid`.
    for (const Span overridden : kernel.overridden_maxntid) replacements.push_back({overridden, ""});
  }
  check.require_all_but_shapes(edit);
  const std::string text = list_assumptions(edit, newline) + check.text(newline);
  if (!text.empty())
    replacements.push_back({{kernel.body_begin + 1, kernel.body_begin + 1}, text + std::string(newline)});
}

const Statement& statement_at(const Module& module, uint32_t origin) {
  for (const Function& function : module.functions) {
    if (function.body.empty() || function.body.back().span.begin < origin) continue;
    const auto found =
        std::lower_bound(function.body.begin(), function.body.end(), origin,
                         [](const Statement& statement, uint32_t at) { return statement.span.begin < at; });
    if (found->span.begin == origin) return *found;
  }
  throw InternalError("an edit names no statement");
}

void add_statement_edits(const Module& module, const KernelEdit& kernel, std::vector<Replacement>& replacements) {
  using Action = SyncEdit::Action;
  std::vector<SyncEdit> edits = kernel.edits;
  std::stable_sort(edits.begin(), edits.end(),
                   [](const SyncEdit& a, const SyncEdit& b) { return a.action < b.action; });
  for (const SyncEdit& edit : edits) {
    const Statement& statement = statement_at(module, edit.origin);
    if (edit.action >= Action::Remove) {
      replacements.push_back({statement.span, edited_statement(statement, edit, kernel.shapes)});
      continue;
    }
    const std::string added =
        edit.action == Action::AddWarpBarrier ? warp_barrier({}, kernel.shapes) : added_instructions(edit);
    replacements.push_back({{edit.origin, edit.origin}, added + " /* added by syncprove */ "});
  }
}

std::string splice(const std::string& text, std::vector<Replacement> replacements) {
  std::stable_sort(replacements.begin(), replacements.end(),
                   [](const Replacement& a, const Replacement& b) { return a.span.begin < b.span.begin; });
  std::string result;
  size_t copied = 0;
  for (const Replacement& replacement : replacements) {
    require(replacement.span.begin >= copied, "two edits overlap");
    result.append(text, copied, replacement.span.begin - copied).append(replacement.text);
    copied = replacement.span.end;
  }
  return result.append(text, copied);
}

}  // namespace

std::string added_instructions(const SyncEdit& edit) {
  using Action = SyncEdit::Action;
  if (edit.action == Action::AddBarrier) return "bar.sync 0;";
  if (edit.action == Action::AddProxyFence) return "fence.proxy.async.shared::cta;";
  if (edit.action == Action::AddClusterBarrier) return "barrier.cluster.arrive; barrier.cluster.wait;";
  if (edit.action == Action::AddDeviceFence) return "membar.gl;";
  if (edit.action == Action::AddGridWait) return "griddepcontrol.wait;";
  if (edit.queue == ir::Queue::TensorLoad || edit.queue == ir::Queue::TensorStore)
    return fmt::format("tcgen05.wait::{}.sync.aligned;", edit.queue == ir::Queue::TensorLoad ? "ld" : "st");
  const bool commits = edit.action == Action::AddWaitForAll, is_matrix = edit.queue == ir::Queue::Matrix;
  if (commits && edit.queue == ir::Queue::Copy) return "cp.async.wait_all;";
  const char* family = is_matrix ? "wgmma" : edit.queue == ir::Queue::Bulk ? "cp.async.bulk" : "cp.async";
  const char* modifiers = is_matrix ? ".sync.aligned" : "";
  return fmt::format("{}{}.wait_group{} {};", commits ? fmt::format("{}.commit_group{}; ", family, modifiers) : "",
                     family, edit.reads_only ? ".read" : modifiers, edit.count);
}

std::string apply_edits(const Module& module, const std::vector<KernelEdit>& kernels) {
  const std::string& text = *module.text;
  const size_t first_break = text.find('\n');
  const std::string_view newline =
      first_break != std::string::npos && first_break > 0 && text[first_break - 1] == '\r' ? "\r\n" : "\n";
  std::vector<Replacement> replacements;
  for (const KernelEdit& kernel : kernels) {
    if (!kernel.edits.empty() || kernel.is_restructured) add_entry_edits(kernel, newline, replacements);
    add_statement_edits(module, kernel, replacements);
  }
  return splice(text, std::move(replacements));
}

std::string entry_test(const KernelEdit& edit, std::string_view otherwise, std::string_view newline) {
  EntryCheck check(*edit.kernel, otherwise);
  if (!edit.kernel->reqntid) check.require_one_of(edit.shapes, "%ntid");
  check.require_all_but_shapes(edit);
  const std::string test = check.text(newline);
  return test.empty() ? test : list_assumptions(edit, newline) + test;
}

uint64_t least_dynamic_bytes(const Function& kernel) {
  for (const Statement& statement : kernel.body) {
    if (statement.text == "setp.ge.u32" && statement.operands.size() == 3 && statement.operands[1].name == kDynamicSize)
      return statement.operands[2].value;
  }
  return 0;
}

std::string apply_in_place(const Module& module, const KernelEdit& kernel) {
  std::vector<Replacement> replacements;
  add_statement_edits(module, kernel, replacements);
  return splice(*module.text, std::move(replacements));
}

}  // namespace syncprove::ptx
