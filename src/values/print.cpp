#include "values/print.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ir/print.h"

namespace syncprove::values {
namespace {

using domain::Atom;
using domain::Lanes;

/// A longer formula tells a reader nothing.
constexpr unsigned kMaxAtomsInBound = 8, kMaxAtomsInDump = 40;

class Printer {
 public:
  /// Only a dump numbers the symbols that have no name.
  Printer(const ir::Kernel& kernel, const EventGraph& graph, ir::Shape shape, bool numbers_symbols = true)
      : kernel_(kernel), graph_(graph), shape_(shape), numbers_symbols_(numbers_symbols) {}

  std::string text(Value value) const {
    if (const Atom* test = value->negated_atom(); test != nullptr && test->is_condition()) return "!" + text(*test);
    std::string sum;
    const auto add = [&](const std::string& part) {
      sum += sum.empty() ? part : part.starts_with('-') ? " - " + part.substr(1) : " + " + part;
    };
    for (const domain::Term& term : value->terms)
      add(scaled(is_address(term) ? Lanes{1} : term.coefficient, text(*term.atom)));
    if (!value->constant.is(0) || sum.empty()) add(text(value->constant));
    return sum;
  }

  std::string text(const Atom& atom) const {
    if (numbers_symbols_ && atom.size > kMaxAtomsInDump) return fmt::format("large#{}", atom.id);
    std::vector<std::string> parts;
    for (const Value operand : atom.operands)
      parts.push_back(operand->atom() != nullptr || operand->scalar() ? text(operand) : "(" + text(operand) + ")");
    switch (atom.kind) {
      case Atom::Kind::Symbol: return name(atom);
      case Atom::Kind::Product: return fmt::format("{}", fmt::join(parts, " * "));
      case Atom::Kind::Quotient: return fmt::format("({} / {})", parts[0], atom.modulus);
      case Atom::Kind::Remainder: return fmt::format("({} mod {})", parts[0], atom.modulus);
      case Atom::Kind::NonNegative: return fmt::format("({} >= 0)", text(atom.operands[0]));
      case Atom::Kind::Zero: return fmt::format("({} == 0)", text(atom.operands[0]));
      case Atom::Kind::All: return fmt::format("({})", fmt::join(parts, " && "));
      default: return fmt::format("{}({})", ir::op_name(atom.operation.op), fmt::join(parts, ", "));
    }
  }

  std::string text(EventId id) const {
    static constexpr std::array kKinds{"junction",    "assume",     "turn",         "access",   "commit",
                                       "wait",        "barrier",    "warp-barrier", "exchange", "exit",
                                       "proxy-fence", "init-fence", "init",         "arrive",   "complete",
                                       "peek",        "await",      "block-end",    "census",   "rotation"};
    static_assert(kKinds.size() == static_cast<size_t>(Event::Kind::Rotation) + 1);
    const Event& event = graph_.events[id];
    std::string line = fmt::format("e{} {}", id, kKinds[static_cast<size_t>(event.kind)]);
    if (const Access& access = event.access; event.kind == Event::Kind::Access) {
      line += fmt::format(" {}{} {}", access.is_async ? "async " : "", access.writes ? "write" : "read",
                          ir::space_name(access.space));
      line +=
          access.address != nullptr ? fmt::format(" [{}] {} bytes", text(access.address), access.bytes) : " anywhere";
    } else if (event.kind >= Event::Kind::Init && event.kind <= Event::Kind::Await) {
      line += fmt::format(" channel {}", event.number);
    }
    for (const Step& step : event.steps) line += fmt::format(" {} += {};", text(*step.symbol), text(step.step));
    if (event.guard != nullptr && !event.guard->is(1)) line += " if " + text(event.guard);
    for (const Value fact : event.known) line += " given " + text(fact);
    if (!event.next.empty()) line += fmt::format(" -> e{}", fmt::join(event.next, " e"));
    if (event.instruction != ir::kNone)
      line +=
          fmt::format("  ; %{}, line {}", event.instruction, kernel_.sites[kernel_[event.instruction].site].input_line);
    return line + "\n";
  }

 private:
  /// A variable's address is a multiple of a symbol, which shows its alignment.
  bool is_address(const domain::Term& term) const {
    return std::ranges::any_of(graph_.addresses,
                               [&](Value address) { return address != nullptr && address->terms[0] == term; });
  }

  std::string name(const Atom& symbol) const {
    const auto source = graph_.sources.find(&symbol);
    const bool counts = symbol.range == domain::Range{0, INT64_MAX} || symbol.counts_rounds;
    const auto unnamed = [&](const char* kind) {
      return numbers_symbols_ ? fmt::format("{}#{}", kind, symbol.id) : kind;
    };
    if (source == graph_.sources.end()) return unnamed(counts ? "trips" : "value");
    const ir::Instruction& step = kernel_[source->second];
    if (std::string input = ir::input_name(kernel_, step); !input.empty()) return input;
    return unnamed(step.op == ir::Op::Element ? "loaded" : step.op == ir::Op::Phi ? "carried" : "value");
  }

  std::string text(Lanes numbers) const {
    if (numbers.is_uniform()) return std::to_string(numbers.offset);
    const domain::Range range = numbers.range();
    bool is_linear = range.largest_magnitude() <= INT32_MAX;
    const int64_t slope = is_linear ? numbers[1] - numbers[0] : 0;
    for (unsigned lane = 0; is_linear && lane < shape_.threads(); ++lane)
      is_linear = numbers[lane] == numbers[0] + slope * lane;
    if (!is_linear) return fmt::format("{{{}..{}}}", range.low, range.high);
    const std::string line = scaled({slope}, "thread");
    return numbers[0] == 0 ? line : fmt::format("{} {} {}", line, numbers[0] < 0 ? '-' : '+', std::abs(numbers[0]));
  }

  std::string scaled(Lanes factor, const std::string& part) const {
    if (factor.is(1) || factor.is(-1)) return factor.is(1) ? part : "-" + part;
    return factor.is_uniform() ? fmt::format("{} * {}", factor.offset, part)
                               : fmt::format("({}) * {}", text(factor), part);
  }

  const ir::Kernel& kernel_;
  const EventGraph& graph_;
  ir::Shape shape_;
  bool numbers_symbols_;
};

}  // namespace

std::string value_text(const ir::Kernel& kernel, const EventGraph& graph, ir::Shape shape, Value value) {
  return Printer(kernel, graph, shape).text(value);
}

std::string bound_text(const ir::Kernel& kernel, const EventGraph& graph, ir::Shape shape, const domain::Fit& fit) {
  const Printer printer(kernel, graph, shape, false);
  const Value value = fit.value;
  if (value->provenance.shared != 0) return "an index into shared memory loses no bits when it is scaled to bytes";
  const int64_t factor =
      value->terms.size() == 1 && value->terms[0].coefficient.is_uniform() ? value->terms[0].coefficient.offset : 0;
  if (fit.width == 32 && factor > 0 && value->size <= kMaxAtomsInBound) {
    const Atom& atom = *value->terms[0].atom;
    const domain::Range offsets = value->constant.range();
    const int64_t low = -domain::floor_div(offsets.low - int64_t{INT32_MIN}, factor);
    const int64_t high = domain::floor_div(INT32_MAX - offsets.high, factor);
    return fmt::format("`{}{}{}`", low > atom.range.low ? fmt::format("{} <= ", low) : "", printer.text(atom),
                       high < atom.range.high ? fmt::format(" <= {}", high) : "");
  }
  // Numbers that follow no line are no formula either.
  const std::string formula = value->size <= kMaxAtomsInBound ? printer.text(value) : "";
  const std::string sum =
      formula.empty() || formula.find('{') != std::string::npos ? "a sum" : fmt::format("`{}`", formula);
  return fmt::format("{0} lies in [-2^{1}, 2^{1})", sum, fit.width - 1);
}

std::string print(const ir::Kernel& kernel, const EventGraph& graph, ir::Shape shape) {
  const Printer printer(kernel, graph, shape);
  std::string text;
  for (EventId id = 0; id < graph.events.size(); ++id) text += printer.text(id);
  for (const Reliance& reliance : graph.reliances) {
    text += fmt::format("assumes: {}{}{}  ; line {}\n", kPremises[static_cast<size_t>(reliance.premise)],
                        reliance.detail.empty() ? "" : ": ", reliance.detail, kernel.sites[reliance.site].input_line);
  }
  return text;
}

}  // namespace syncprove::values
