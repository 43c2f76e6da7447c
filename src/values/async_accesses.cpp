// Turns bulk copies and matrix products into events.
#include "domain/substitution.h"
#include "ir/matrix_descriptor.h"
#include "values/evaluator.h"

namespace syncprove::values {
namespace {

using domain::Atom;
using ir::Op;
using ir::Queue;
using ir::Space;
using Route = ir::BulkCopy::Route;

constexpr int64_t kBulkUnit = 16;
constexpr int64_t kMaxCopyBytes = 1 << 20;
/// The start address is the only field below this bit of a descriptor.
constexpr int64_t kUpperFields = 1 << 16;

/// What is left of an address when every shared variable lies at 0.
Value without_variables(domain::Algebra& algebra, Value address) {
  domain::Substitution at_zero(algebra);
  domain::for_each_atom(address, [&](const Atom* atom) {
    if (atom->kind == Atom::Kind::Symbol && atom->birth == 0 && atom->provenance.shared != 0)
      at_zero.replace(atom, algebra.zero());
  });
  return at_zero(address);
}

/// Whether a term could as well be part of the upper fields.
bool may_hold_fields(const domain::Term& term) {
  const Atom& atom = *term.atom;
  const bool is_small = atom.range.largest_magnitude() < kUpperFields;
  return term.coefficient.range().largest_magnitude() >= kUpperFields ||
         (!is_small && (atom.kind == Atom::Kind::Opaque || atom.index_width > 32 || atom.provenance.other != 0));
}

bool is_same_in_warpgroups(Value value) {
  if (value->level != Level::Warp) return value->level == Level::Block;
  const auto agrees = [](domain::Lanes numbers) {
    for (size_t lane = 0; !numbers.is_uniform() && lane < numbers.table->values.size(); lane += ir::kWarpSize) {
      if (numbers[lane] != numbers[lane - lane % ir::kWarpgroupSize]) return false;
    }
    return true;
  };
  return agrees(value->constant) && std::ranges::all_of(value->terms, [&](const domain::Term& term) {
           return agrees(term.coefficient) && (term.atom->kind == Atom::Kind::Symbol
                                                   ? term.atom->level == Level::Block
                                                   : std::ranges::all_of(term.atom->operands, is_same_in_warpgroups));
         });
}

/// The box of a map that an index picks among those in a parameter, if all that it can reach are given. An index that
/// nothing bounds is taken to stay among the given maps that lie round it without a gap.
std::optional<uint32_t> box_in_array(Context& context, Value map, ir::SiteId site) {
  const std::vector<ir::Variable>& variables = context.kernel.variables;
  const std::map<ParameterField, uint32_t>& boxes = context.launch.boxes.by_map;
  for (size_t variable = 0; variable < variables.size(); ++variable) {
    const uint32_t parameter = variables[variable].parameter;
    const Value base = context.recorder.graph.addresses[variable];
    if (parameter == ir::kNone || base == nullptr) continue;
    const Value offset = context.algebra.subtract(map, base);
    if (base->is_concrete() || domain::mentions(offset, base->terms[0].atom)) continue;
    if (offset->scalar()) return std::nullopt;
    constexpr int64_t kStep = ir::kTensorMapBytes;
    const bool is_bounded = offset->range.within({0, static_cast<int64_t>(variables[variable].bytes)});
    domain::Range reach = is_bounded ? offset->range : offset->constant.range();
    if (!reach.within({0, static_cast<int64_t>(variables[variable].bytes)})) return std::nullopt;
    while (!is_bounded && boxes.contains({parameter, reach.low - kStep})) reach.low -= kStep;
    while (!is_bounded && boxes.contains({parameter, reach.high + kStep})) reach.high += kStep;
    std::set<uint32_t> sizes;
    bool has_gap = !is_bounded && context.launch.is_strict;
    for (int64_t next = reach.low; next <= reach.high; next += kStep) {
      const auto given = boxes.find({parameter, next});
      given != boxes.end() ? void(sizes.insert(given->second)) : void(has_gap = true);
    }
    if (sizes.empty()) return std::nullopt;
    const std::optional<uint32_t> others = context.launch.boxes.others;
    if (has_gap && others) sizes.insert(*others);
    // To infer a box now could contradict those that are given.
    if (sizes.size() > 1 || (has_gap && !others))
      throw GiveUp{site, "it picks among tensor maps that `--box` does not all give one size"};
    if (!is_bounded) context.recorder.rely(Premise::InBounds, site);
    return *sizes.begin();
  }
  return std::nullopt;
}

}  // namespace

void Evaluator::specialised_effect(World& world, const Group& group, ir::ValueId id) {
  const ir::Instruction& instruction = kernel_[id];
  Recorder& recorder = context_.recorder;
  if (instruction.op == Op::MatrixRead) {
    matrix_read(world, group, id);
  } else if (instruction.op == Op::TensorAccess) {
    tensor_access(world, group, id);
  } else if (instruction.op == Op::OperandRead) {
    operand_read(world, group, id);
  } else if (instruction.op == Op::BulkCopy) {
    const Value bytes = copy_bytes(group, id);
    if (bytes == nullptr) throw GiveUp{instruction.site, missing_boxes()};
    bulk_copy(world, group, id, {group.guard(), bytes});
  } else if (instruction.op == Op::RegisterUse) {
    Value& own = inputs_[{Op::RegisterUse, 0, 0, 0}];
    if (own == nullptr) own = algebra_.constant(algebra_.pool().generate([](unsigned lane) { return lane; }));
    const bool holds = instruction.detail != 0;
    const Value place = algebra_.add(own, int64_t{instruction.index} * ir::kMaxThreads);
    Event use{Event::Kind::Access,
              id,
              0,
              group.guard(),
              group.known,
              {.space = Space::Register,
               .writes = holds,
               .is_async = holds,
               .bytes = 1,
               .address = place,
               .queue = Queue::Matrix,
               .block = static_cast<uint8_t>(rank())}};
    holds ? product_access(world, std::move(use)) : void(recorder.add(world, std::move(use)));
  } else if (instruction.op == Op::ProxyFence || instruction.op == Op::InitFence) {
    recorder.add(world, {instruction.op == Op::ProxyFence ? Event::Kind::ProxyFence : Event::Kind::InitFence, id,
                         instruction.detail, group.guard()});
  } else if (instruction.op == Op::MatrixProduct && instruction.detail != 0) {
    recorder.report({Problem::Kind::UnfencedRegisters, {instruction.site}});
  }
}

/// The products of one batch mostly read the same rows, and one event can stand for them all.
void Evaluator::product_access(World& world, Event event) {
  const std::vector<Event>& events = context_.recorder.graph.events;
  const bool continues = world.tails.size() == 1 && world.tails[0] == batch_end_ && batch_guard_ == event.guard &&
                         events[batch_end_].instruction == batch_instruction_;
  if (!continues) batch_.clear();
  // Only products are in order among themselves.
  const bool may_repeat = event.access.space != Space::Tensor || !event.access.writes ||
                          ir::use_of(kernel_[event.instruction]) == ir::TensorUse::Accumulator;
  if (event.access.space == Space::Tensor && event.access.writes && may_repeat &&
      std::exchange(batch_kind_, kernel_[event.instruction].immediate) != kernel_[event.instruction].immediate)
    std::erase(batch_, event.access);
  if (may_repeat && std::ranges::count(batch_, event.access) > 0) return;
  // What is read after a write is another matter than what was read before it.
  if (event.access.space == Space::Tensor && event.access.writes)
    std::erase_if(batch_,
                  [&](const Access& old) { return old.space == Space::Tensor && old.block == event.access.block; });
  if (may_repeat) batch_.push_back(event.access);
  batch_instruction_ = event.instruction;
  batch_guard_ = event.guard;
  event.access.space != Space::Shared ? void(context_.recorder.add(world, std::move(event)))
                                      : cluster_access(world, std::move(event));
  batch_end_ = events.size() - 1;
}

Value Evaluator::unmask(const Group& group, Value descriptor) {
  for (const domain::Term& term : descriptor->terms) {
    const Atom& atom = *term.atom;
    if (atom.kind != Atom::Kind::Remainder || atom.operands[0]->provenance.shared == 0 ||
        term.coefficient.gcd() * atom.modulus % ir::kDescriptorStarts != 0)
      continue;
    const Value inner = unmask(group, atom.operands[0]);
    if (inner == nullptr) return nullptr;
    // The address of a variable has only the block's rank above these bits. An offset might have more, or be negative.
    const Value offset = without_variables(algebra_, inner);
    for (const int64_t shift : {int64_t{0}, -atom.modulus}) {
      const Value fits = algebra_.both(algebra_.non_negative(algebra_.add(offset, shift)),
                                       algebra_.less(algebra_.add(offset, shift), algebra_.constant(atom.modulus)));
      if (context_.solver.proves(group.known, context_.lanes(group), fits))
        return unmask(group,
                      algebra_.add(descriptor, algebra_.scale(algebra_.subtract(algebra_.add(inner, shift), atom.value),
                                                              term.coefficient)));
    }
    return nullptr;
  }
  return descriptor;
}

std::optional<std::pair<uint64_t, Value>> Evaluator::split_descriptor(const Group& group, ir::ValueId id) {
  Value descriptor = current_value(group, id);
  if (const Value simple = context_.viewpoint ? context_.viewpoint->simplify(descriptor) : descriptor;
      simple->birth == 0 && simple->size < descriptor->size)
    descriptor = simple;
  descriptor = unmask(group, descriptor);
  if (descriptor == nullptr || descriptor->provenance.shared == 0 || descriptor->level > Level::Warp ||
      std::any_of(descriptor->terms.begin(), descriptor->terms.end(), may_hold_fields))
    return std::nullopt;
  const Value fields =
      algebra_.quotient(algebra_.constant(algebra_.pool().add(descriptor->constant, {kUpperFields / 2})), kUpperFields);
  if (!fields->scalar()) return std::nullopt;
  return std::pair(
      static_cast<uint64_t>(fields->constant.offset) * kUpperFields,
      algebra_.scale(algebra_.subtract(descriptor, algebra_.scale(fields, {kUpperFields})), {ir::kDescriptorUnit}));
}

/// A swizzle moves bytes within their rows, so whole rows count as read.
std::pair<Value, uint32_t> Evaluator::align_to_rows(Value start, const ir::MatrixLayout& layout) {
  const Value column = algebra_.remainder(start, layout.row_bytes);
  return {algebra_.subtract(start, column),
          layout.tile_bytes() + (column->range.high + layout.used_bytes > layout.row_bytes ? layout.row_bytes : 0)};
}

void Evaluator::matrix_read(World& world, const Group& group, ir::ValueId id) {
  const ir::Instruction& instruction = kernel_[id];
  const LaneMask& lanes = context_.lanes(group);
  bool whole = is_same_in_warpgroups(group.guard());
  for (unsigned warp = 0; warp < LaneMask::kWarps; ++warp) whole &= lanes.warp(warp) == lanes.warp(warp & ~3U);
  if (!whole) return not_modelled("a matrix product may be run by only part of a warpgroup");
  const auto parts = split_descriptor(group, instruction.operands[0]);
  if (!parts) return not_modelled("a matrix descriptor is not known");
  const uint64_t fields = parts->first;
  const auto layout = ir::MatrixLayout::decode(fields, {instruction.index, instruction.detail != 0});
  if (!layout) return not_modelled("a matrix descriptor has a base offset");
  const auto [start, bytes] = align_to_rows(parts->second, *layout);
  // Each lane names one tile.
  const std::vector<int64_t>& offsets = layout->tile_offsets;
  for (size_t first = 0; first < offsets.size(); first += ir::kWarpSize) {
    Value& tiles = tile_offsets_[{fields, instruction.index, instruction.detail, first}];
    if (tiles == nullptr) {
      tiles = algebra_.constant(algebra_.pool().generate(
          [&](unsigned lane) { return offsets[std::min(first + lane % ir::kWarpSize, offsets.size() - 1)]; }));
    }
    const Value address = algebra_.add(start, tiles);
    product_access(world, {Event::Kind::Access,
                           id,
                           0,
                           group.guard(),
                           group.known,
                           {.by_warp = true,
                            .is_async = true,
                            .bytes = bytes,
                            .address = address,
                            .queue = Queue::Matrix,
                            .by_async_proxy = true}});
  }
}

Value Evaluator::copy_bytes(const Group& group, ir::ValueId id) {
  const ir::BulkCopy copy(kernel_[id]);
  if (copy.is_tensor && !copy.needs_box) context_.recorder.rely(Premise::BuiltMap, kernel_[id].site);
  if (!copy.needs_box) return current_value(group, copy.bytes);
  const auto map = ir::tensor_map_of(kernel_, copy);
  const bool is_fixed = map && map->first != ir::kNone;
  const auto in_array =
      is_fixed ? std::nullopt : box_in_array(context_, current_value(group, copy.map()), kernel_[id].site);
  if (const auto given = in_array ? in_array : context_.launch.boxes.of(map)) return algebra_.constant(*given);
  auto& inferred = context_.recorder.graph.inferred_boxes;
  if (map && context_.launch.supposed_boxes.contains(*map)) inferred[*map] = context_.launch.supposed_boxes.at(*map);
  return map && inferred.contains(*map) ? algebra_.constant(inferred.at(*map)) : nullptr;
}

std::string Evaluator::missing_boxes() const { return describe_missing_boxes(kernel_, context_.launch.boxes); }

void Evaluator::bulk_copy(World& world, const Group& group, ir::ValueId id, const Transfer& transfer) {
  arithmetic_for(group, id);
  const ir::BulkCopy copy(kernel_[id]);
  Event event{Event::Kind::Access,
              id,
              0,
              transfer.guard,
              group.known,
              {.is_async = copy.route != Route::Fill,
               .queue = ir::queue_of(kernel_, kernel_[id]).value_or(Queue::Mbarrier),
               .by_async_proxy = copy.by_async_proxy(),
               .channel = transfer.channel,
               .is_followed = transfer.sets_cell}};
  if (copy.is_tensor && writes_maps_) {
    Event read = event;
    read.access.bytes = ir::kTensorMapBytes;
    read.access.address = current_value(group, copy.map());
    if ((read.access.address->provenance.other & domain::Provenance::kReadOnly) == 0)
      global_access(world, std::move(read));
  }
  // Where the size is not known, the access is any one piece of the copy.
  Value offset = algebra_.zero();
  if (const auto bytes = transfer.bytes->scalar(); bytes && *bytes >= 0 && *bytes <= kMaxCopyBytes) {
    if (!copy.is_tensor && copy.by_async_proxy() && *bytes % kBulkUnit != 0)
      throw GiveUp{kernel_[id].site, "the size of a bulk copy is not a multiple of 16 bytes"};
    event.access.bytes = *bytes;
  } else {
    const Value size = arithmetic_.as_signed(transfer.bytes, 32);
    const int64_t most = size->range.low >= 0 ? std::min(size->range.high, kMaxCopyBytes) : kMaxCopyBytes;
    event.access.bytes = kBulkUnit;
    offset = algebra_.scale(algebra_.fresh_symbol({{0, std::max<int64_t>(most - 1, 0) / kBulkUnit}, Level::Thread}),
                            {kBulkUnit});
    domain::add_condition(event.known, algebra_.less(offset, size));
  }
  for (const bool writes : {false, true}) {
    if (event.access.bytes == 0 || !copy.space(writes)) continue;
    Event end = event;
    end.access.writes = writes;
    end.access.address = algebra_.add(current_value(group, writes ? copy.destination : copy.source), offset);
    if (writes && copy.reduces) end.access.strength = ir::Strength::Relaxed;
    if (copy.space(writes) == Space::Shared) {
      if (transfer.rank) {
        end.access.address = algebra_.add(place_in_cluster(end.access.address).first,
                                          algebra_.scale(peer_distance(), {int64_t{*transfer.rank} - rank()}));
      }
      cluster_access(world, std::move(end));
    } else if (copy.is_tensor) {
      end.access.space = Space::Global;
      end.access.address = nullptr;
      context_.recorder.add(world, std::move(end));
    } else {
      global_access(world, std::move(end));
    }
  }
}

void Evaluator::touch(World& world, const Group& group, ir::ValueId id, Value guard, const Access& access) {
  arithmetic_for(group, id);
  cluster_access(world, {Event::Kind::Access, id, 0, guard, {}, access});
}

}  // namespace syncprove::values
