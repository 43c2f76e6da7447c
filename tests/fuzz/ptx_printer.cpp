#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fuzz/printers.h"
#include "fuzz/ptx_values.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

constexpr const char* kParameters =
    ".param .u64 p_in, .param .u64 p_out, .param .u64 p_control, .param .u32 p_n0, .param .u32 p_n1, .param .u32 p_n2";

bool can_predicate(const Statement& statement) {
  if (statement.kind == Kind::Assembly) return !statement.form.starts_with('{');
  const bool is_one_effect = statement.kind == Kind::Load
                                 ? statement.places[0].bytes <= 4
                                 : statement.kind != Kind::LoadMatrix && statement.kind != Kind::Vote;
  return is_one_effect && statement.kind != Kind::If && statement.kind != Kind::Loop && statement.kind != Kind::Call &&
         statement.kind != Kind::BarrierReduce;
}

/// Prints the body of a kernel or of one of its functions.
class BodyPrinter : PtxValues {
 public:
  BodyPrinter(const Kernel& kernel, bool is_function)
      : PtxValues(kernel), name_(kernel.name), is_function_(is_function) {}

  std::string print(const Block& body) && {
    Uses uses;
    uses.add(body);
    uses.variables.insert(0);
    if (is_function_) uses.variables.insert(kArgument);
    load_parameters(uses);
    for (const int index : uses.variables) emit("mov.b32 %v{}, 0", index);
    if (is_function_) {
      emit("ld.param.u32 %v{}, [p_argument]", kArgument);
      emit("ld.param.u64 %passed, [p_passed]");
    }
    print_block(body);
    if (returns_early_) code += "DONE:\n";
    if (is_function_) emit("st.param.b32 [result], %v0");
    emit("ret");

    std::string head = declarations() + "  .reg .b64 %in, %out, %control, %passed;\n";
    head += fmt::format("  .reg .b32 %n<3>, %v<{}>;\n", *uses.variables.rbegin() + 1);
    if (uses.arrays.contains(Array::Local)) head += fmt::format("  .local .align 16 .b8 scratch[{}];\n", kLocalBytes);
    return "{\n" + head + code + "}\n\n";
  }

 private:
  struct LoopLabels {
    int next;
    int end;
  };

  void load_parameters(const Uses& uses) {
    const bool calls = !uses.functions.empty();
    for (const auto& [array, name] : {std::pair{Array::In, "in"}, {Array::Out, "out"}, {Array::Control, "control"}}) {
      if (calls || uses.arrays.contains(array)) emit("ld.param.u64 %{0}, [p_{0}]", name);
    }
    for (int i = 0; i < 3; ++i) {
      if (calls || uses.parameters.contains(i)) emit("ld.param.u32 %n{0}, [p_n{0}]", i);
    }
  }

  void print_block(const Block& block) {
    for (const Statement& statement : block) print_statement(statement);
  }

  void place_label(int label) { code += fmt::format("L{}:\n", label); }

  void print_statement(const Statement& statement) {
    const std::string target = value(variable(statement.target));
    const std::vector<Expr>& values = statement.values;
    const std::string& form = statement.form;
    switch (statement.kind) {
      case Kind::Assign: return emit("{}mov.b32 {}, {}", guard_, target, value(values[0]));
      case Kind::Load: return print_load(target, statement.places[0]);
      case Kind::Store: return print_store(statement.places[0], values[0]);
      case Kind::Atomic: return print_atomic(target, statement);
      case Kind::LoadMatrix: return print_matrix_load(target, statement);
      case Kind::Copy: return print_copy(statement);
      case Kind::Commit: return emit("{}cp.async.commit_group", guard_);
      case Kind::Wait:
        if (statement.number < 0) return emit("{}cp.async.wait_all", guard_);
        return emit("{}cp.async.wait_group {}", guard_, statement.number);
      case Kind::Barrier:
        return emit("{}{} {}{}", guard_, form, statement.number, values.empty() ? "" : ", " + value(values[0]));
      case Kind::BarrierReduce: return print_tally(target, "bar.red." + form, "0, " + predicate(values[0]));
      case Kind::WarpBarrier: return emit("{}bar.warp.sync {}", guard_, value(values[0]));
      case Kind::Vote:
      case Kind::Shuffle:
      case Kind::Redux:
      case Kind::Match: return print_collective(target, statement);
      case Kind::ActiveMask: return emit("{}activemask.b32 {}", guard_, target);
      case Kind::Fence: return emit("{}membar.cta", guard_);
      case Kind::If: return print_if(statement);
      case Kind::Loop: return print_loop(target, statement);
      case Kind::Break:
      case Kind::Continue:
        if (loops_.empty()) return;
        return emit("{}bra L{}", guard_, statement.kind == Kind::Break ? loops_.back().end : loops_.back().next);
      case Kind::Return:
        if (!is_function_ && !guard_.empty()) return emit("{}ret", guard_);
        returns_early_ = true;
        return emit("{}bra DONE", guard_);
      case Kind::Call: return print_call(statement);
      case Kind::Assembly: return print_assembly(statement);
    }
  }

  static std::string access_modifiers(const Place& place, const Address& address) {
    const std::string type =
        place.bytes <= 4 ? fmt::format(".u{}", 8 * place.bytes) : fmt::format(".v{}.u32", place.bytes / 4);
    return (place.is_volatile ? ".volatile" : "") + address.space + type;
  }

  /// Runs an instruction with a vector of results, and folds them into the target.
  void print_vector_load(const std::string& target, const std::string& opcode, int words, const Address& source) {
    std::vector<std::string> parts(words);
    std::generate(parts.begin(), parts.end(), [&] { return new_word(); });
    emit("{} {{{}}}, {}", opcode, fmt::join(parts, ", "), source.operand());
    emit("mov.b32 {}, {}", target, parts[0]);
    for (int i = 1; i < words; ++i) emit("mad.lo.s32 {0}, {0}, 5, {1}", target, parts[i]);
  }

  void print_load(const std::string& target, const Place& place) {
    const Address source = address(place);
    const std::string opcode = "ld" + access_modifiers(place, source);
    if (place.bytes > 4) return print_vector_load(target, opcode, place.bytes / 4, source);
    emit("{}{} {}, {}", guard_, opcode, target, source.operand());
  }

  void print_store(const Place& place, const Expr& stored) {
    const Address destination = address(place);
    std::string data = value_in_register(stored);
    if (place.bytes > 4) data = fmt::format("{{{}}}", fmt::join(std::vector(place.bytes / 4, data), ", "));
    emit("{}st{} {}, {}", guard_, access_modifiers(place, destination), destination.operand(), data);
  }

  void print_atomic(const std::string& target, const Statement& atomic) {
    const Address cell = address(atomic.places[0]);
    const char* type = atomic.form == "add" || atomic.form == "max" || atomic.form == "min" ? "s32" : "b32";
    std::string operands = cell.operand();
    for (const Expr& operand : atomic.values) operands += ", " + value(operand);
    emit("{}atom{}.{}.{} {}, {}", guard_, cell.space, atomic.form, type, target, operands);
  }

  void print_collective(const std::string& target, const Statement& collective) {
    const std::string& form = collective.form;
    const std::string mask = value(mask_of(collective));
    if (collective.kind == Kind::Vote)
      return print_tally(target, "vote.sync." + form, predicate(collective.values[0]) + ", " + mask);
    const std::string offered = value_in_register(collective.values[0]);
    if (collective.kind == Kind::Match)
      return emit("{}match.{}.sync.b32 {}, {}, {}", guard_, form, target, offered, mask);
    if (collective.kind == Kind::Redux)
      return emit("{}redux.sync.{}.{}32 {}, {}, {}", guard_, form, form.ends_with("or") ? 'b' : 'u', target, offered,
                  mask);
    emit("{}shfl.sync.{}.b32 {}, {}, {}, {}, {}", guard_, form, target, offered, value(collective.values[1]),
         form == "up" ? 0 : 31, mask);
  }

  Address address_in_own_space(Place place) {
    if (place.addressing == Addressing::Generic) place.addressing = Addressing::WideSigned;
    return address(place);
  }

  void print_matrix_load(const std::string& target, const Statement& load) {
    const std::string opcode = fmt::format("ldmatrix.sync.aligned.m8n8.x{}{}.shared.b16", load.number, load.form);
    print_vector_load(target, opcode, load.number, address_in_own_space(load.places[0]));
  }

  void print_copy(const Statement& copy) {
    const int bytes = copy.places[0].bytes;
    const Address destination = address_in_own_space(copy.places[0]);
    const Address source = address_in_own_space(copy.places[1]);
    std::string fill;
    if (!copy.values.empty()) {
      fill = ", " +
             (copy.number == 0 ? value(choose(copy.values[0], bytes, 0)) : predicate(unary(Op::Not, copy.values[0])));
    }
    emit("{}cp.async.{}.shared.global {}, {}, {}{}", guard_, bytes == 16 ? "cg" : "ca", destination.operand(),
         source.operand(), bytes, fill);
  }

  void print_assembly(const Statement& assembly) {
    std::vector<std::string> operands;
    operands.reserve(assembly.number);
    for (int i = 0; i < assembly.number; ++i) operands.push_back(value(variable(assembly.target + i)));
    for (const Place& place : assembly.places) {
      const Address where = address(place);
      const bool is_bracketed = assembly.form.find(fmt::format("[${}]", operands.size())) != std::string::npos;
      if (where.offset != 0 && !is_bracketed)
        emit("add.s{0} {1}, {1}, {2}", is_shared(place.array) ? 32 : 64, where.base, where.offset);
      operands.push_back(is_bracketed ? fmt::format("{}+{}", where.base, where.offset) : where.base);
    }
    for (const Expr& operand : assembly.values) operands.push_back(value(operand));
    code += "  " + guard_ + substitute(assembly.form, operands) + "\n";
  }

  void print_tally(const std::string& target, const std::string& opcode, const std::string& operands) {
    if (opcode.ends_with("popc")) return emit("{}.u32 {}, {}", opcode, target, operands);
    if (opcode.ends_with("ballot")) return emit("{}.b32 {}, {}", opcode, target, operands);
    const std::string holds = new_predicate();
    emit("{}.pred {}, {}", opcode, holds, operands);
    emit("selp.b32 {}, 1, 0, {}", target, holds);
  }

  void print_if(const Statement& branch) {
    const std::string condition = predicate(branch.values[0]);
    const auto is_flat = [](const Block& arm) { return std::all_of(arm.begin(), arm.end(), can_predicate); };
    if (branch.number == 1 && is_flat(branch.body) && is_flat(branch.otherwise)) {
      guard_ = "@" + condition + " ";
      print_block(branch.body);
      guard_ = "@!" + condition + " ";
      print_block(branch.otherwise);
      return guard_.clear();
    }
    const int otherwise = labels_++;
    const int end = labels_++;
    emit("@!{} bra L{}", condition, otherwise);
    print_block(branch.body);
    if (!branch.otherwise.empty()) emit("bra L{}", end);
    place_label(otherwise);
    print_block(branch.otherwise);
    if (!branch.otherwise.empty()) place_label(end);
  }

  void print_loop(const std::string& counter, const Statement& loop) {
    const bool tests_at_bottom = loop.number != 0;
    const int head = labels_++;
    const LoopLabels labels{labels_++, labels_++};
    emit("mov.b32 {}, {}", counter, value(loop.values[0]));
    if (!tests_at_bottom) place_label(head);
    emit("@!{} bra L{}", predicate(loop.values[1]), labels.end);
    if (tests_at_bottom) place_label(head);
    loops_.push_back(labels);
    print_block(loop.body);
    loops_.pop_back();
    place_label(labels.next);
    emit("mov.b32 {}, {}", counter, value(loop.values[2]));
    emit("{}bra L{}", tests_at_bottom ? "@" + predicate(loop.values[1]) + " " : "", head);
    place_label(labels.end);
  }

  void print_call(const Statement& call) {
    Place passed = call.places[0];
    passed.addressing = Addressing::Generic;
    const std::vector<std::string> arguments{
        "%in", "%out", "%control", "%n0", "%n1", "%n2", value(call.values[0]), address(passed).base};
    const std::string result = new_word();
    code += "  {\n";
    for (size_t i = 0; i < arguments.size(); ++i) {
      emit(".param .b{0} a{1}; st.param.b{0} [a{1}], {2}", i < 3 || i == 7 ? 64 : 32, i, arguments[i]);
    }
    emit(".param .b32 returned");
    emit("call (returned), {}_f{}, (a0, a1, a2, a3, a4, a5, a6, a7)", name_, call.number);
    emit("ld.param.b32 {}, [returned]", result);
    code += "  }\n";
    emit("add.s32 %v0, %v0, {}", result);
  }

  std::string name_;
  bool is_function_;
  bool returns_early_ = false;
  std::string guard_;  ///< Goes before the one instruction of a statement that has an effect
  int labels_ = 0;
  std::vector<LoopLabels> loops_;
};

}  // namespace

std::string print_ptx(std::span<const Kernel> kernels, const std::optional<Dim3>& required_block) {
  const Arch arch = kernels.empty() ? Arch::Ampere : kernels[0].arch;
  const int alignment = arch == Arch::Ampere ? 16 : 1024;
  const char* version = arch == Arch::Ampere ? "8.0" : (arch == Arch::Hopper ? "8.3" : "8.7");
  std::string text = fmt::format("// Generated\n.version {}\n.target {}\n.address_size 64\n\n", version, name_of(arch));
  text += fmt::format(".extern .shared .align {0} .b8 dynamic_a[];\n.extern .shared .align {0} .b8 dynamic_b[];\n\n",
                      alignment);
  for (const Kernel& kernel : kernels) {
    const Uses uses = uses_of(kernel);
    for (const Array array : {Array::SharedA, Array::SharedB}) {
      if (!uses.arrays.contains(array)) continue;
      text += fmt::format(".shared .align {} .b8 {}[{}];\n", alignment, shared_symbol(kernel, array), kSharedBytes);
    }
    for (const int function : uses.functions) {
      text +=
          fmt::format(".func (.param .b32 result) {}_f{}(\n  {},\n  .param .u32 p_argument, .param .u64 p_passed)\n",
                      kernel.name, function, kParameters);
      text += BodyPrinter(kernel, true).print(kernel.functions[function]);
    }
    text += fmt::format(".visible .entry {}(\n  {}{})\n", kernel.name, kParameters,
                        arch != Arch::Ampere ? ", .param .align 64 .b8 p_maps[256]" : "");
    if (required_block) text += fmt::format(".reqntid {}\n", fmt::join(*required_block, ", "));
    text += BodyPrinter(kernel, false).print(kernel.body);
  }
  return text;
}

}  // namespace syncprove::fuzz
