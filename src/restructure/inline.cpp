// Calls, and scopes with branches or barriers in them, become lines of the kernel itself. Every name that they declare
// gets a new one, and a `.param` of a call becomes registers. No value changes, once roundings are pinned.
#include <fmt/core.h>

#include <deque>

#include "restructure/contraction.h"
#include "restructure/patch.h"
#include "restructure/rewrites.h"

namespace syncprove::restructure {
namespace {

using Kind = ptx::Statement::Kind;
using Form = ptx::Operand::Kind;

constexpr size_t kMaxInlinedLines = 8192;
/// Functions share the stack, but the variables of one kernel add up.
constexpr uint64_t kMaxInlinedLocalBytes = 1024;

struct NotInlined {};

class Inliner {
 public:
  explicit Inliner(const Listing& listing) : listing_(listing), patch_(listing) {}

  std::optional<Rewrite> run() {
    std::vector<Rewrite::Note> notes;
    for (LineId id = 0; id < listing_.size(); ++id) {
      const Line& line = listing_[id];
      const auto call = std::ranges::find_if(
          line.statements, [](const ptx::Statement& one) { return alone(one).is("call") && !fails_assertion(one); });
      if (call == line.statements.end() && !hides_flow(listing_, line)) continue;
      Frame frame{&listing_.kernel()};
      expand(frame, line.statements);
      lines_ += code_.size();
      patch_.replace(id, std::exchange(code_, {}));
      notes.push_back(
          {listing_.input_line(id), call == line.statements.end() ? "this scope is opened" : "this call is inlined"});
    }
    if (notes.empty()) return std::nullopt;
    const Names passed(passed_.begin(), passed_.end());
    std::optional<Listing> pinned = pin_rounding_at_calls(patch_.apply(), passed);
    if (!pinned) return std::nullopt;
    return Rewrite{.listing = std::move(*pinned), .notes = std::move(notes), .keeps_values = true};
  }

 private:
  /// The registers that stand for a `.param`, by offset, with the bits that were stored in each.
  using Slots = std::map<int64_t, std::pair<std::string, unsigned>>;
  struct Scope {
    std::vector<const ptx::Declaration*> registers;
    std::map<std::string_view, std::string> names;
    std::map<std::string_view, Slots*> parameters;
  };
  /// One call of one function.
  struct Frame {
    const ptx::Function* function;
    const Frame* caller = nullptr;
    std::string end;                                  ///< The label to which it returns
    std::deque<Scope> scopes = std::deque<Scope>(1);  ///< The innermost first
  };

  std::string_view rename(Frame& frame, std::string_view name) {
    for (Scope& scope : frame.scopes) {
      if (scope.parameters.contains(name)) throw NotInlined();
      if (const auto known = scope.names.find(name); known != scope.names.end()) return known->second;
      for (const ptx::Declaration* declaration : scope.registers) {
        if (!declares(*declaration, name)) continue;
        const std::string fresh = patch_.new_register(ptx::type_bits(declaration->type));
        bits_[fresh] = ptx::type_bits(declaration->type);
        return scope.names[name] = fresh;
      }
    }
    // A name of the module must not come to mean one of the kernel's.
    const auto hides = [&](const ptx::Declaration& own) { return declares(own, name); };
    if (frame.caller != nullptr && (std::ranges::any_of(listing_.kernel().declarations, hides) ||
                                    std::ranges::any_of(listing_.kernel().parameters, hides)))
      throw NotInlined();
    return name;
  }

  ptx::Operand rename(Frame& frame, ptx::Operand operand) {
    if (!operand.name.empty()) operand.name = rename(frame, operand.name);
    for (ptx::Operand& part : operand.parts) part = rename(frame, part);
    return operand;
  }

  static Slots* parameter_named(const Frame& frame, std::string_view name) {
    for (const Scope& scope : frame.scopes) {
      if (scope.parameters.contains(name)) return scope.parameters.at(name);
    }
    return nullptr;
  }

  void declare(Frame& frame, const ptx::Declaration& declaration) {
    Scope& scope = frame.scopes.front();
    if (declaration.space == "param") return void(scope.parameters[declaration.name] = &slots_.emplace_back());
    if (declaration.space == "reg" && declaration.vector_width == 1) return scope.registers.push_back(&declaration);
    if ((declaration.space != "shared" && declaration.space != "local") || declaration.elements == 0 ||
        (declaration.space == "local" && ptx::size_in_bytes(declaration) > kMaxInlinedLocalBytes))
      throw NotInlined();
    // All calls share a variable, since no two of them run at once in one thread.
    const auto [known, is_new] = variables_.try_emplace(
        &declaration, patch_.variable_name(fmt::format("{}_{}", variables_.size(), declaration.space)));
    if (is_new) patch_.declare(print(declaration, known->second, ptx::size_in_bytes(declaration)));
    scope.names[declaration.name] = known->second;
  }

  /// Names the labels of the innermost scope, which starts with `rest`.
  void name_labels(Frame& frame, std::span<const ptx::Statement> rest) {
    int depth = 0;
    for (auto statement = rest.begin(); statement != rest.end() && depth >= 0; ++statement) {
      depth +=
          static_cast<int>(statement->kind == Kind::ScopeBegin) - static_cast<int>(statement->kind == Kind::ScopeEnd);
      if (depth == 0 && statement->kind == Kind::Label)
        frame.scopes.front().names[statement->text] = patch_.new_label();
    }
  }

  void expand(Frame& frame, std::span<const ptx::Statement> statements) {
    name_labels(frame, statements);
    for (size_t at = 0; at < statements.size(); ++at) {
      const ptx::Statement& statement = statements[at];
      if (lines_ + code_.size() > kMaxInlinedLines) throw NotInlined();
      switch (statement.kind) {
        case Kind::ScopeBegin: frame.scopes.emplace_front(), name_labels(frame, statements.subspan(at + 1)); break;
        case Kind::ScopeEnd: frame.scopes.pop_front(); break;
        case Kind::Declaration: declare(frame, frame.function->declarations[statement.declaration]); break;
        case Kind::Label: code_.push_back(fmt::format("{}:", rename(frame, statement.text))); break;
        case Kind::Instruction: copy(frame, statement); break;
        case Kind::BranchTargets: throw NotInlined();
      }
    }
  }

  void copy(Frame& frame, ptx::Statement statement) {
    if (!statement.guard.empty()) statement.guard = rename(frame, statement.guard);
    const Line line = alone(statement);
    if (line.is("call")) return call(frame, statement);
    if (line.is("ret") && frame.caller != nullptr)
      return code_.push_back(fmt::format("{}bra {};", guard_of(statement), frame.end));
    if (line.is("ld.param") || line.is("st.param")) {
      const ptx::Operand& address = statement.operands[line.is("ld") ? 1 : 0];
      if (Slots* slots = parameter_named(frame, address.name)) return pass(frame, statement, *slots, address.value);
    }
    for (ptx::Operand& operand : statement.operands) operand = rename(frame, operand);
    code_.push_back(print(statement));
  }

  unsigned bits_of(const ptx::Operand& operand) const {
    const auto own = bits_.find(std::string(operand.name));
    return own != bits_.end() ? own->second : listing_.register_bits(operand.name);
  }

  /// A load or store of a call's parameter.
  void pass(Frame& frame, const ptx::Statement& access, Slots& slots, int64_t offset) {
    const bool loads = alone(access).is("ld");
    const ptx::Type type = ptx::Opcode(access.text).types.at(0);
    for (const ptx::Operand& written : items_of(access.operands[loads ? 0 : 1])) {
      const ptx::Operand item = rename(frame, written);
      if (!loads && !slots.contains(offset)) slots[offset] = {patch_.new_register(std::max(type.bits, 16U)), type.bits};
      const auto slot = slots.find(offset);
      if (slot == slots.end() || (loads ? slot->second.second < type.bits : slot->second.second != type.bits))
        throw NotInlined();
      const unsigned held = std::max(slot->second.second, 16U), own = item.name.empty() ? held : bits_of(item);
      if (own == 0) throw NotInlined();
      const std::string opcode = item.name.empty() && type.bits > 8            ? fmt::format("mov.{}", type.name)
                                 : own == held && (!loads || own == type.bits) ? fmt::format("mov.b{}", own)
                                 : loads
                                     ? fmt::format("cvt.{0}{1}.{0}{2}", type.is_signed() ? 's' : 'u', own, type.bits)
                                     : fmt::format("cvt.u{}.u{}", held, own);
      const std::string &kept = slot->second.first, data = print(item);
      code_.push_back(fmt::format("{}{} {}, {};", guard_of(access), opcode, loads ? data : kept, loads ? kept : data));
      passed_.insert(kept);
      offset += type.bits / 8;
    }
  }

  void bind(Frame& frame, Frame& callee, const std::vector<ptx::Declaration>& formals,
            std::span<const ptx::Operand> actuals, bool are_results, Code& moves) {
    if (formals.size() != actuals.size()) throw NotInlined();
    for (size_t i = 0; i < formals.size(); ++i) {
      if (formals[i].space == "param") {
        Slots* slots = callee.scopes[0].parameters[formals[i].name] = parameter_named(frame, actuals[i].name);
        if (slots == nullptr) throw NotInlined();
        continue;
      }
      declare(callee, formals[i]);
      const std::string inner(rename(callee, formals[i].name)), outer = print(rename(frame, actuals[i]));
      passed_.insert(are_results ? outer : inner);
      moves.push_back(
          fmt::format("mov.{} {}, {};", formals[i].type, are_results ? outer : inner, are_results ? inner : outer));
    }
  }

  void call(Frame& frame, ptx::Statement statement) {
    std::span<const ptx::Operand> rest = statement.operands, results;
    if (rest[0].kind == Form::List) results = rest[0].parts, rest = rest.subspan(1);
    const ptx::Function* function = listing_.program().find_function(rest[0].name);
    if (function == nullptr || !function->has_body || !function->unknown.empty()) throw NotInlined();
    for (const Frame* outer = &frame; outer != nullptr; outer = outer->caller) {
      if (outer->function == function) throw NotInlined();
    }
    const std::string after = patch_.new_label();
    statement.guard_negated = !statement.guard_negated;
    if (!statement.guard.empty()) code_.push_back(fmt::format("{}bra {};", guard_of(statement), after));
    Frame callee{function, &frame, patch_.new_label()};
    Code returning{callee.end + ":"};
    bind(frame, callee, function->parameters, rest.size() > 1 ? std::span(rest[1].parts) : rest.first(0), false, code_);
    bind(frame, callee, function->results, results, true, returning);
    expand(callee, function->body);
    if (!code_.empty() && code_.back() == fmt::format("bra {};", callee.end)) code_.pop_back();
    code_.insert(code_.end(), returning.begin(), returning.end());
    code_.push_back(after + ":");
  }

  const Listing& listing_;
  Patch patch_;
  Code code_;
  size_t lines_ = 0;
  std::deque<Slots> slots_;
  std::set<std::string> passed_;  ///< The registers that stand for arguments and results
  std::map<std::string, unsigned> bits_;
  std::map<const ptx::Declaration*, std::string> variables_;
};

}  // namespace

std::optional<Rewrite> inline_calls(const Listing& listing) {
  try {
    return Inliner(listing).run();
  } catch (const NotInlined&) {
    return std::nullopt;
  }
}

}  // namespace syncprove::restructure
