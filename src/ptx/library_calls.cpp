#include "ptx/library_calls.h"

#include <fmt/core.h>

#include <algorithm>

#include "ptx/lowering.h"
#include "ptx/print_format.h"

namespace syncprove::ptx {
namespace {

/// CUDA's limit. None takes more than 8 bytes.
constexpr uint64_t kMaxPrintArguments = 32;
/// More than any block's shared memory. Accesses are taken to stay within their variable, which is the real bound.
constexpr int64_t kLongestString = (1 << 20) - 1;

ValueId load_value(ir::Builder& b, ir::Space space, ValueId address, unsigned bits, ValueId guard = ir::kNone) {
  if (guard == ir::kNone) guard = b.constant(1, 1);
  return b.append(Op::Element, bits, {b.access(Op::Load, {.space = space, .bytes = bits / 8}, {address, guard})});
}

ValueId pointer_argument(Lowering& l, std::span<const Operand> arguments, size_t index) {
  if (index >= arguments.size()) l.not_modelled();
  const auto binding = arguments[index].name.empty() ? std::nullopt : l.find(arguments[index].name);
  const ValueId value = l.read(arguments[index], l.address_bits());
  const bool in_memory = binding && binding->declaration->space == "param";
  return in_memory ? load_value(l.builder, ir::Space::Local, value, l.address_bits()) : value;
}

/// Any byte from `start` on. No witness can compute the offset, so this alone never makes a kernel faulty.
void may_read_string(ir::Builder& b, ValueId start) {
  const ValueId offset = b.with_constant(Op::And, b.append(Op::Observe, 32), kLongestString);
  const ValueId address = b.binary(Op::Add, start, b.resize(offset, b.width(start)));
  b.append(Op::Observe, 0, {load_value(b, ir::Space::Generic, address, 8)});
}

/// The first two bytes are read exactly, which lets a witness confirm the usual race.
void read_string(ir::Builder& b, ValueId start) {
  const ValueId goes_on = b.invert(b.with_constant(Op::Eq, load_value(b, ir::Space::Generic, start, 8), 0));
  b.append(Op::Observe, 0, {load_value(b, ir::Space::Generic, b.with_constant(Op::Add, start, 1), 8, goes_on)});
  may_read_string(b, start);
}

/// Follows values through the registers and call arguments that are written only once, before there is SSA form.
class SingleWrites {
 public:
  explicit SingleWrites(const ir::Kernel& kernel) : kernel_(kernel) {
    const auto note = [](auto& table, uint32_t key, ValueId value) {
      if (const auto [entry, is_new] = table.try_emplace(key, value); !is_new) entry->second = ir::kNone;
    };
    for (const ir::Instruction& step : kernel.instructions) {
      if (step.op == Op::WriteVariable) note(registers_, step.index, step.operands[0]);
      if (step.op != Op::Store || step.memory.space != ir::Space::Parameter) continue;
      const bool is_whole = kernel[step.operands[0]].op == Op::AddressOf && step.operands.size() == 3;
      if (is_whole) note(arguments_, kernel[step.operands[0]].index, step.operands[2]);
    }
  }

  /// The instruction that made the value, as far as it can be followed.
  const ir::Instruction& source_of(ValueId value) const {
    constexpr int kMaxCopies = 16;
    for (int copies = 0; copies < kMaxCopies && copied_from(value) != ir::kNone; ++copies) value = copied_from(value);
    return kernel_[value];
  }

 private:
  using Table = std::unordered_map<uint32_t, ValueId>;

  static ValueId look_up(const Table& table, uint32_t key) {
    const auto found = table.find(key);
    return found == table.end() ? ir::kNone : found->second;
  }

  ValueId copied_from(ValueId value) const {
    const ir::Instruction& step = kernel_[value];
    if (step.op == Op::ReadVariable) return look_up(registers_, step.index);
    if (step.op != Op::Element || step.immediate != 0) return ir::kNone;
    const ir::Instruction& address = kernel_[kernel_[step.operands[0]].operands[0]];
    return address.op == Op::AddressOf ? look_up(arguments_, address.index) : ir::kNone;
  }

  const ir::Kernel& kernel_;
  Table registers_;
  Table arguments_;
};

const Declaration* object_at(const KernelContext& context, const ir::Instruction& address) {
  if (address.op != Op::AddressOf) return nullptr;
  const auto found =
      std::ranges::find_if(context.static_objects, [&](const auto& entry) { return entry.second == address.index; });
  return found == context.static_objects.end() ? nullptr : found->first;
}

void add_reads(KernelContext& context, const SingleWrites& writes, const Print& print) {
  ir::Builder& b = context.builder;
  b.move_to(print.block);
  b.set_site(print.site);
  const unsigned bits = b.width(print.format);
  const Declaration* format = object_at(context, writes.source_of(print.format));
  const auto argument = [&](uint32_t offset) {
    return load_value(b, ir::Space::Generic, b.with_constant(Op::Add, print.arguments, offset), bits);
  };
  if (const auto offsets = format == nullptr ? std::nullopt : string_arguments(*format, bits / 8)) {
    for (const uint32_t offset : *offsets) read_string(b, argument(offset));
    return;
  }
  read_string(b, print.format);
  if (writes.source_of(print.arguments).op == Op::Constant) return;
  for (uint32_t offset = 0; offset < 8 * kMaxPrintArguments; offset += bits / 8) may_read_string(b, argument(offset));
}

}  // namespace

void lower_library_call(Lowering& l, std::string_view name, std::span<const Operand> results,
                        std::span<const Operand> arguments) {
  ir::Builder& b = l.builder;
  if (name == "__assertfail") {
    b.end(ir::Block::Exit::Trap);
    return b.move_to(b.add_block());
  }
  if (name != "vprintf" && name != "malloc" && name != "free") {
    throw NotModelled{
        fmt::format("it calls `{}`, whose body is not in this module; `--link` names the file that has it", name)};
  }
  b.append(Op::Fence, 0);
  if (name == "vprintf") {
    // The order of the output may rest on a barrier.
    const ir::SiteId site = b.kernel()[b.append(Op::Observe, 0)].site;
    const ValueId format = pointer_argument(l, arguments, 0), buffer = pointer_argument(l, arguments, 1);
    const ir::BlockId reads = b.add_block(), next = b.add_block();
    l.context.prints.push_back({reads, site, format, buffer});
    for (const ir::BlockId block : {reads, next}) {
      b.jump(block);
      b.move_to(block);
    }
  }
  // A result in memory stays unwritten, which reads as unknown.
  for (const Operand& result : results) {
    if (const auto binding = l.find(result.name); binding && binding->is_register)
      l.write_opaque(result, Op::Unknown, {});
  }
}

void add_reads_of_prints(KernelContext& context) {
  if (context.prints.empty()) return;
  const SingleWrites writes(context.builder.kernel());
  for (const Print& print : context.prints) add_reads(context, writes, print);
}

}  // namespace syncprove::ptx
