#include "global/buffers.h"

#include <algorithm>
#include <set>

#include "domain/substitution.h"
#include "ir/closure.h"

namespace syncprove::global {
namespace {

using domain::Provenance;
using values::Event;
using values::EventId;

/// A term that stays below this is an offset.
constexpr uint64_t kLeastPointer = uint64_t{1} << 40;
/// The factor by which a pointer is put together from two words.
constexpr uint64_t kHighHalf = uint64_t{1} << 32;
constexpr int kMaxPointerChoices = 2;

bool is_scaled(const domain::Term& term) {
  return term.atom->pointer_if_unscaled && term.coefficient.range().largest_magnitude() > 1;
}

bool is_named_pointer(const ir::Instruction& step) {
  return step.op == ir::Op::Parameter || step.op == ir::Op::AddressOf;
}

/// A parameter and the offset in it, or a variable and -1.
using Name = std::pair<uint32_t, int64_t>;

Name name_of(const ir::Instruction& pointer) {
  return {pointer.index, pointer.op == ir::Op::Parameter ? pointer.immediate : -1};
}

bool is_global(const Event& event) {
  return event.kind == Event::Kind::Access && event.access.space == ir::Space::Global;
}

/// The 64-bit parameters that are seen to be multiplied, and so are strides or counts.
uint64_t find_numbers(const values::EventGraph& graph) {
  uint64_t numbers = 0;
  size_t roots = 0;
  for (const auto& entry : graph.sources)
    roots += (entry.first->provenance.other & Provenance::kRoots) != 0 && entry.first->birth == 0 ? 1 : 0;
  // Beyond that, they share bits.
  if (roots > 64 - Provenance::kFirstRoot) return 0;
  for (const Event& event : graph.events) {
    if (!is_global(event) || event.access.address == nullptr) continue;
    for (const domain::Term& term : event.access.address->terms) {
      const domain::Atom& atom = *term.atom;
      if (atom.kind == domain::Atom::Kind::Symbol && is_scaled(term)) numbers |= atom.provenance.other;
      if (atom.kind != domain::Atom::Kind::Product || (atom.provenance.other & Provenance::kRoots) != 0) continue;
      for (const domain::Value factor : atom.operands) {
        if (factor->atom() != nullptr && factor->atom()->kind == domain::Atom::Kind::Symbol && factor->birth == 0)
          numbers |= factor->provenance.other;
      }
    }
  }
  return numbers & Provenance::kRoots;
}

/// Those of the variables whose addresses initializers take.
uint64_t preset_roots(const ir::Kernel& kernel, const values::EventGraph& graph) {
  uint64_t roots = 0;
  for (const auto& [atom, id] : graph.sources) {
    if (kernel[id].op == ir::Op::AddressOf && kernel.variables[kernel[id].index].is_pointed_to)
      roots |= atom->provenance.other & Provenance::kRoots;
  }
  return roots;
}

/// Where in memory a pointer is kept.
struct Slot {
  ir::ValueId table = ir::kNone;
  int64_t offset = 0;
  bool is_named = false;  ///< The table is a parameter or a variable, and so no other such table

  bool may_be(const Slot& other) const {
    return table == other.table ? offset == other.offset : !is_named || !other.is_named;
  }
  auto operator<=>(const Slot&) const = default;
};

/// The pointers that an address may come from: parameters and variables as bits, and one that is loaded.
struct Base {
  uint64_t roots = 0;
  /// Many pointers share bits. So those that stand in the address as they are have their names, and only the rest
  /// are told by their bits.
  std::set<Name> named;
  uint64_t unnamed = 0;
  std::set<Slot> loaded;
  bool is_known = true;
  bool is_preset = false;  ///< The loaded pointer may be one that an initializer has set
  uint64_t fields = 0;     ///< The roots of the parameter that it is loaded from, since it may be any of those
  std::vector<const domain::Atom*> numbers;  ///< The large offsets that are added to it

  bool meets(const Base& other) const {
    return ((unnamed & other.roots) | (roots & other.unnamed)) != 0 ||
           std::ranges::any_of(named, [&](const Name& own) { return other.named.contains(own); }) ||
           std::ranges::any_of(loaded, [&](const Slot& own) {
             return std::ranges::any_of(other.loaded, [&](const Slot& slot) { return own.may_be(slot); });
           });
  }
};

class BaseFinder {
 public:
  BaseFinder(const ir::Kernel& kernel, const values::EventGraph& graph, const Uniformity& uniformity)
      : kernel_(kernel), graph_(graph), uniformity_(uniformity), numbers_(find_numbers(graph)) {}

  Base operator()(domain::Value address) const {
    Base base;
    add(address, base);
    for (const domain::Atom* number : base.numbers) add_distances(*number, base);
    base.is_known &= base.loaded.size() == (base.roots != 0 ? 0 : 1);
    // All such pointers may lead to one place, even in a variable that the kernel does not name.
    if (base.is_preset) base.roots = base.unnamed = preset_roots(kernel_, graph_) | Provenance::kLoaded;
    base.roots |= base.fields;
    base.unnamed |= base.fields;
    return base;
  }

 private:
  Slot slot_of(ir::ValueId pointer) const {
    const ir::Instruction& element = kernel_[pointer];
    if (element.op != ir::Op::Element || kernel_[element.operands[0]].op != ir::Op::Load) return {pointer};
    const auto [table, offset] = ir::split_offset(kernel_, kernel_[element.operands[0]].operands[0]);
    return {uniformity_.number[table], offset + element.immediate, is_named_pointer(kernel_[table])};
  }

  /// The roots of the fields of those parameters that the pointer is loaded from.
  uint64_t fields_beside(ir::ValueId pointer) const {
    const ir::Instruction& element = kernel_[pointer];
    if (element.op != ir::Op::Element || kernel_[element.operands[0]].op != ir::Op::Load) return 0;
    const auto [known, is_new] = fields_.try_emplace(pointer);
    if (!is_new) return known->second;
    std::set<uint32_t> parameters;
    ir::closure(kernel_, {kernel_[element.operands[0]].operands[0]}, [&](ir::ValueId id, auto& work) {
      const ir::Instruction& step = kernel_[id];
      if (step.op == ir::Op::AddressOf) parameters.insert(kernel_.variables[step.index].parameter);
      if (step.op != ir::Op::Load) work.insert(work.end(), step.operands.begin(), step.operands.end());
    });
    for (const auto& [atom, id] : graph_.sources) {
      if (kernel_[id].op == ir::Op::Parameter && parameters.contains(kernel_[id].index))
        known->second |= atom->provenance.other & Provenance::kRoots & ~numbers_;
    }
    return known->second;
  }

  /// A multiple of the distance from the base to another pointer may lead there, as in `a + turn * (b - a)`.
  void add_distances(const domain::Atom& number, Base& base) const {
    std::map<Name, uint64_t> pointers;
    domain::for_each_atom(number.value, [&](const domain::Atom* atom) {
      const auto source = graph_.sources.find(atom);
      const uint64_t roots = atom->provenance.other & Provenance::kRoots & ~numbers_;
      if (roots != 0 && source != graph_.sources.end() && is_named_pointer(kernel_[source->second]))
        pointers[name_of(kernel_[source->second])] = roots;
    });
    if (std::ranges::none_of(pointers, [&](const auto& one) { return (one.second & base.roots) != 0; })) return;
    for (const auto& [name, roots] : pointers) {
      base.roots |= roots;
      base.named.insert(name);
    }
  }

  void add(domain::Value value, Base& base) const {
    for (const domain::Term& term : value->terms) {
      const domain::Atom& atom = *term.atom;
      if ((atom.range * term.coefficient.range()).largest_magnitude() < kLeastPointer) continue;
      // A product of two numbers is no pointer, but a choice may be.
      const auto is_number = [](domain::Value factor) { return !factor->range.within({0, 1}); };
      if (atom.provenance.other == 0 || (is_scaled(term) && !term.coefficient.is(kHighHalf)) ||
          (atom.kind == domain::Atom::Kind::Product && std::ranges::count_if(atom.operands, is_number) > 1)) {
        base.numbers.push_back(&atom);
        continue;
      }
      const auto source = graph_.sources.find(&atom);
      const bool is_high_half = term.coefficient.is(kHighHalf);
      if (!atom.operands.empty() && atom.operation.op != ir::Op::Element && !is_high_half) {
        for (const domain::Value operand : atom.operands) add(operand, base);
      } else if (is_high_half || source == graph_.sources.end() || kernel_[source->second].width == 64) {
        const uint64_t roots = atom.provenance.other & Provenance::kRoots & ~numbers_;
        const bool is_named =
            !is_high_half && source != graph_.sources.end() && is_named_pointer(kernel_[source->second]);
        base.roots |= roots;
        if (!is_named) base.unnamed |= roots;
        if (is_named && roots != 0) base.named.insert(name_of(kernel_[source->second]));
        if ((atom.provenance.other & Provenance::kLoaded) == 0) continue;
        base.is_known &= !is_high_half && source != graph_.sources.end() && uniformity_.is_constant(source->second);
        if (!base.is_known) continue;
        base.loaded.insert(slot_of(source->second));
        base.fields |= fields_beside(source->second);
        base.is_preset |= comes_from_variable(kernel_, source->second, &ir::Variable::holds_addresses);
      }
    }
  }

  const ir::Kernel& kernel_;
  const values::EventGraph& graph_;
  const Uniformity& uniformity_;
  uint64_t numbers_;
  mutable std::map<ir::ValueId, uint64_t> fields_;
};

/// It joins all the buffers that the base meets.
template <class Member>
void add_to_buffer(std::vector<std::pair<Base, std::vector<Member>>>& buffers, Base base, Member member) {
  std::vector<Member> members;
  std::erase_if(buffers, [&](auto& buffer) {
    if (!buffer.first.meets(base)) return false;
    base.roots |= buffer.first.roots;
    base.unnamed |= buffer.first.unnamed;
    base.named.merge(buffer.first.named);
    base.loaded.merge(buffer.first.loaded);
    members.empty() ? members.swap(buffer.second)
                    : void(members.insert(members.end(), buffer.second.begin(), buffer.second.end()));
    return true;
  });
  members.push_back(std::move(member));
  buffers.emplace_back(std::move(base), std::move(members));
}

const Atom* choice_of_pointer(const Access& access) {
  return domain::deciding_condition(access.footprint.address, {Provenance::kRoots});
}

void add_pointer_cases(domain::Algebra& algebra, const Access& access, int depth, std::vector<Access>& cases) {
  const Atom* choice = depth < kMaxPointerChoices ? choice_of_pointer(access) : nullptr;
  if (choice == nullptr) return cases.push_back(access);
  for (const Value outcome : {algebra.zero(), algebra.one()}) {
    Access one = access;
    one.footprint.address = domain::substitute(algebra, access.footprint.address, choice, outcome);
    domain::add_condition(one.footprint.conditions, outcome->is(1) ? choice->value : algebra.negate(choice->value));
    add_pointer_cases(algebra, one, depth + 1, cases);
  }
}

/// The first phase's value of a pointer parameter plus a constant, or null.
Value argument_of(const Source& source, ir::ValueId id) {
  const auto [base, offset] = ir::split_offset(source.kernel, id);
  Value found = nullptr;
  for (const auto& [atom, read] : source.graph.sources) {
    if (read != base || source.kernel[base].op != ir::Op::Parameter) continue;
    if (found != nullptr) return nullptr;
    found = source.algebra.add(atom->value, offset);
  }
  return found;
}

/// How far the phi has moved from its start, or null unless it is swapped with another.
Value distance_of_swap(const Source& source, const Atom* symbol, ir::ValueId phi) {
  const ir::Kernel& kernel = source.kernel;
  const ir::BlockId header = source.uniformity.block_of[phi];
  const std::vector<ir::BlockId>& from = kernel.blocks[header].predecessors;
  if (kernel[phi].width != 64 || from.size() != 2 || !source.flow.is_header(header)) return nullptr;
  const size_t back = from[0] < header ? 1 : 0;
  const ir::ValueId other = kernel[phi].operands[back];
  if (std::ranges::count(kernel.blocks[header].phis, other) == 0 || kernel[other].operands[back] != phi) return nullptr;
  const Value own = argument_of(source, kernel[phi].operands[1 - back]),
              next = argument_of(source, kernel[other].operands[1 - back]);
  // Its loop is the last to begin before it.
  const Atom* counter = nullptr;
  for (const Event& event : source.graph.events) {
    if (event.kind == Event::Kind::Turn && event.number <= symbol->birth && !event.steps.empty() &&
        (counter == nullptr || counter->birth < event.number))
      counter = event.steps[0].symbol;
  }
  const auto loop = source.graph.counters.find(counter);
  if (own == nullptr || next == nullptr || loop == source.graph.counters.end() || loop->second != header)
    return nullptr;
  domain::Algebra& algebra = source.algebra;
  return algebra.select(algebra.is_zero(algebra.remainder(counter->value, 2)), algebra.zero(),
                        algebra.subtract(next, own));
}

}  // namespace

Value restore_swaps(const Source& source, Value address) {
  for (const domain::Term& term : address->terms) {
    const auto read = term.atom->birth != 0 && term.coefficient.is(1) ? source.graph.sources.find(term.atom)
                                                                      : source.graph.sources.end();
    if (read == source.graph.sources.end() || source.kernel[read->second].op != ir::Op::Phi) continue;
    if (const Value distance = distance_of_swap(source, term.atom, read->second))
      return source.algebra.add(source.algebra.subtract(address, term.atom->value), distance);
  }
  return address;
}

Buffers::Buffers(const ir::Kernel& kernel, const values::EventGraph& graph, const Uniformity& uniformity,
                 const std::vector<bool>& skipped) {
  const BaseFinder base_of(kernel, graph, uniformity);
  std::vector<std::pair<Base, std::vector<EventId>>> buffers;
  std::set<std::tuple<ir::ValueId, uint32_t, uint32_t, uint8_t, bool, std::vector<uint32_t>>> seen;
  bool any_writes = false, has_map = false;
  for (EventId id = 0; id < graph.events.size(); ++id) {
    const Event& event = graph.events[id];
    const values::Access& access = event.access;
    if (!is_global(event) || skipped[event.instruction]) continue;
    const ir::Instruction& step = kernel[event.instruction];
    const bool is_hidden =
        access.address == nullptr &&
        (step.op == ir::Op::BulkCopy || (step.op == ir::Op::Fence && (step.index & ir::kHidesAccess) != 0));
    // A tensor map is a pointer of its own, unless the kernel makes it from another.
    has_map |= is_hidden;
    if (access.address == nullptr && (!is_hidden || (!access.writes && !ir::writes_tensor_maps(kernel)))) continue;
    any_writes |= access.writes;
    Base base = is_hidden ? Base{.is_known = false} : base_of(access.address);
    if (!base.is_known) {
      if (!stray || (access.writes && !graph.events[*stray].access.writes)) stray = id;
      continue;
    }
    std::vector<uint32_t> facts;
    for (const domain::Value fact : event.known) facts.push_back(fact->id);
    for (const auto& [header, number] : known_turns(graph, uniformity, id)) facts.push_back(~number);
    if (!seen.emplace(event.instruction, access.address->id, event.guard->id, event.block, access.writes,
                      std::move(facts))
             .second)
      continue;
    add_to_buffer(buffers, std::move(base), id);
  }
  if (!any_writes) stray.reset();
  has_several = any_writes && (buffers.size() > 1 || has_map);
  for (auto& [base, members] : buffers) {
    std::ranges::sort(members);
    if (std::ranges::any_of(members, [&](EventId id) { return graph.events[id].access.writes; }))
      written.push_back(std::move(members));
  }
  std::ranges::sort(written);
}

std::vector<std::vector<Access>> split_by_pointer(const Source& source, std::vector<Access> accesses) {
  if (std::ranges::none_of(accesses, choice_of_pointer)) return {std::move(accesses)};
  std::vector<Access> cases;
  for (const Access& access : accesses) add_pointer_cases(source.algebra, access, 0, cases);
  const BaseFinder base_of(source.kernel, source.graph, source.uniformity);
  std::vector<std::pair<Base, std::vector<Access>>> buffers;
  for (Access& one : cases) {
    Base base = base_of(one.footprint.address);
    if (!base.is_known) return {std::move(accesses)};
    add_to_buffer(buffers, std::move(base), std::move(one));
  }
  if (buffers.size() == 1) return {std::move(accesses)};
  std::vector<std::vector<Access>> parts;
  parts.reserve(buffers.size());
  for (auto& [base, members] : buffers) parts.push_back(std::move(members));
  return parts;
}

}  // namespace syncprove::global
