#include "check/candidate_shapes.h"

#include <algorithm>
#include <bit>
#include <set>

#include "global/uniformity.h"
#include "ir/closure.h"

namespace syncprove::check {
namespace {

using ir::Op;
using ir::Shape;

constexpr size_t kMaxHints = 4;
constexpr uint32_t kMaxBlockDepth = 64;

using global::is_builtin;

/// A thread's index divided by a warp's size.
bool has_warp_index(const ir::Kernel& kernel) {
  std::vector<ir::ValueId> dividends;
  for (const ir::Instruction& step : kernel.instructions) {
    const int64_t by =
        ir::is_arithmetic(step.op) && step.operands.size() == 2 ? kernel.constant(step.operands[1]).value_or(0) : 0;
    if (((step.op == Op::LShr || step.op == Op::AShr) && by == 5) ||
        ((step.op == Op::UDiv || step.op == Op::SDiv) && by == ir::kWarpSize))
      dividends.push_back(step.operands[0]);
  }
  return std::ranges::any_of(dividends, [&](ir::ValueId dividend) {
    bool has_thread = false, has_other = false;
    ir::closure(kernel, {dividend}, [&](ir::ValueId id, auto& work) {
      const ir::Instruction& step = kernel[id];
      has_thread |= is_builtin(step, ir::Builtin::ThreadIndex);
      // Compilers count the trips of a loop with a stride of 32 in the same way.
      has_other |= step.op == Op::Sub || step.op == Op::Xor || step.op == Op::Phi;
      if (ir::is_arithmetic(step.op)) work.insert(work.end(), step.operands.begin(), step.operands.end());
    });
    return has_thread && !has_other;
  });
}

/// What an assertion may demand of each extent.
std::array<std::set<uint32_t>, 3> compared_extents(const ir::Kernel& kernel) {
  std::array<std::set<uint32_t>, 3> extents;
  for (const ir::Instruction& step : kernel.instructions) {
    if (step.op != Op::Eq || !is_builtin(kernel[step.operands[0]], ir::Builtin::BlockSize)) continue;
    const int64_t extent = kernel.constant(step.operands[1]).value_or(0);
    if (extent > 0 && extent <= ir::kMaxThreads) extents[kernel[step.operands[0]].index].insert(extent);
  }
  return extents;
}

/// Sizes that the kernel hints at: the strides of its loops over threads, and the lengths of its arrays.
std::set<uint32_t> hinted_sizes(const ir::Kernel& kernel) {
  std::set<uint32_t> hints;
  const auto add = [&](int64_t size) {
    if (size > 1 && size <= ir::kMaxThreads && hints.size() < kMaxHints) hints.insert(size);
  };
  const auto is_thread = [&](ir::ValueId id) {
    return is_builtin(kernel[id], ir::Builtin::ThreadIndex) && kernel[id].index == 0;
  };
  for (const ir::Instruction& step : kernel.instructions) {
    if (step.op == Op::Add && kernel[step.operands[0]].op == Op::Phi &&
        std::ranges::any_of(kernel[step.operands[0]].operands, is_thread))
      add(kernel.constant(step.operands[1]).value_or(0));
  }
  for (const ir::Variable& variable : kernel.variables) {
    if (variable.space == ir::Space::Shared)
      add(static_cast<int64_t>(variable.bytes / std::clamp(variable.alignment, 1U, 8U)));
  }
  return hints;
}

/// Code that numbers its threads `x + 32 * y` is not meant for rows of more than 32.
uint32_t widest_row(const ir::Kernel& kernel) {
  const auto is_index = [&](ir::ValueId id, unsigned axis) {
    return is_builtin(kernel[id], ir::Builtin::ThreadIndex) && kernel[id].index == axis;
  };
  int64_t widest = 0;
  for (const ir::Instruction& sum : kernel.instructions) {
    for (unsigned side = 0; side < 2 && (sum.op == Op::Add || sum.op == Op::Or); ++side) {
      const ir::Instruction& row = kernel[sum.operands[1 - side]];
      if (!is_index(sum.operands[side], 0) || (row.op != Op::Mul && row.op != Op::Shl) || !is_index(row.operands[0], 1))
        continue;
      const int64_t by = kernel.constant(row.operands[1]).value_or(0);
      widest = std::max(widest, row.op == Op::Mul ? by : by > 0 && by < 16 ? int64_t{1} << by : 0);
    }
  }
  return widest > 1 && widest < ir::kMaxThreads ? widest : ir::kMaxThreads;
}

/// Rows that straddle warps, which a warp barrier does not hold together. The pitches of arrays suggest them.
std::set<uint32_t> straddling_rows(const ir::Kernel& kernel, const ShapeTraits& traits) {
  std::set<uint32_t> widths;
  if (!traits.uses_warps || traits.needs_whole_warps) return widths;
  for (const ir::Instruction& step : kernel.instructions) {
    if (is_builtin(step, ir::Builtin::BlockSize) && step.index == 0) widths.insert(24);
    if (step.op != Op::Mul || !is_builtin(kernel[step.operands[0]], ir::Builtin::ThreadIndex) ||
        kernel[step.operands[0]].index != 1)
      continue;
    const auto pitch = static_cast<uint64_t>(kernel.constant(step.operands[1]).value_or(0));
    for (const uint64_t width : {pitch, pitch % 4 == 0 ? pitch / 4 : 0}) {
      // One more than a power of two is padding.
      if (width > 2 && width < 64 && !std::has_single_bit(width) && !std::has_single_bit(width - 1))
        widths.insert(width);
    }
  }
  return widths;
}

/// The extents of all axes before `last`; that one is then given the rest of each size.
std::vector<Shape> rows_for(const ir::Kernel& kernel, const ShapeTraits& traits, unsigned last) {
  const auto compared = compared_extents(kernel);
  const uint32_t widest = widest_row(kernel);
  std::vector<Shape> rows{Shape()};
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (axis == last) continue;
    std::set<uint32_t> extents = compared[axis];
    if (!traits.reads_axis[axis]) {
      extents.insert(axis == 0 && traits.uses_warps &&
                             (!kernel.largest_shape || kernel.largest_shape->threads() >= ir::kWarpSize)
                         ? ir::kWarpSize
                         : 1);
    } else if (axis == 0 && (last == 1 || !traits.reads_axis[1])) {
      extents.insert({8, 16, 32, widest < ir::kMaxThreads ? widest : 64});
      if (kernel.largest_shape && kernel.largest_shape->threads() < ir::kWarpSize) extents.insert({2, 4});
    } else {
      extents.merge(axis == 0 ? std::set<uint32_t>{8, 16, 32} : std::set<uint32_t>{1, 4, 8});
    }
    if (axis == 0) std::erase_if(extents, [&](uint32_t extent) { return extent > widest; });
    std::vector<Shape> more;
    for (Shape row : rows) {
      for (const uint32_t extent : extents) {
        row.extent[axis] = extent;
        more.push_back(row);
      }
    }
    rows = std::move(more);
  }
  return rows;
}

}  // namespace

ShapeTraits::ShapeTraits(const Subject& subject) : has_warp_index(check::has_warp_index(subject.kernel)) {
  const ir::Kernel& kernel = subject.kernel;
  bool counts_threads = false;
  for (const ir::Instruction& step : kernel.instructions) {
    if (is_builtin(step, ir::Builtin::ThreadIndex)) reads_axis[step.index] = true;
    reads_size |= is_builtin(step, ir::Builtin::BlockSize);
    needs_whole_warps |= ir::is_exchange(step.op) || step.op == Op::Meet || is_builtin(step, ir::Builtin::Lane);
    uses_warps |= needs_whole_warps || step.op == Op::WarpBarrier;
    has_block_barrier |= step.op == Op::Barrier;
    counts_threads |= step.op == Op::Barrier && static_cast<ir::Reduction>(step.detail) != ir::Reduction::None;
    synchronizes |= step.op == Op::Unsupported || step.op == Op::AsyncCopy || ir::is_specialised(step.op) ||
                    (ir::is_access(step.op) && step.memory.space == ir::Space::Shared);
  }
  has_shared_variable = std::ranges::count(kernel.variables, ir::Space::Shared, &ir::Variable::space) > 0;
  synchronizes |= uses_warps || has_block_barrier || has_shared_variable;
  // What one thread asserts holds for all, so more threads can mean more facts.
  const bool asserts = std::ranges::count(kernel.blocks, ir::Block::Exit::Trap, &ir::Block::exit) > 0;
  is_monotone = !reads_size && !counts_threads && !asserts && !ir::may_have_roles(kernel) &&
                !ir::has_specialised_operations(kernel);
}

std::vector<Shape> candidate_shapes(const ir::Kernel& kernel, const ShapeTraits& traits) {
  const unsigned last = traits.reads_axis[2] ? 2 : traits.reads_axis[1] ? 1 : 0;
  const uint32_t most = kernel.largest_shape ? kernel.largest_shape->threads() : ir::kMaxThreads;
  std::set<uint32_t, std::greater<>> sizes{96, 192, 384, 768, most};
  for (uint32_t size = 1; size <= ir::kMaxThreads; size *= 2) sizes.insert(size);
  const std::set<uint32_t> hints = last == 0 ? hinted_sizes(kernel) : std::set<uint32_t>();
  sizes.insert(hints.begin(), hints.end());
  const std::set<uint32_t> compared = compared_extents(kernel)[last];
  // A warp-wide instruction shows that the kernel is meant for whole warps.
  const uint32_t step = traits.uses_warps && most >= ir::kWarpSize ? ir::kWarpSize : 1;
  std::vector<Shape> shapes;
  const auto add = [&](Shape shape) {
    if (shape.threads() <= most && (shape.threads() % step == 0 || shape.threads() == most) &&
        shape.extent[2] <= kMaxBlockDepth && std::ranges::count(shapes, shape) == 0)
      shapes.push_back(shape);
  };
  if (kernel.largest_shape && kernel.largest_shape->extent[0] != most) add(*kernel.largest_shape);
  const std::vector<Shape> rows = rows_for(kernel, traits, last);
  for (Shape row : rows) {
    const uint32_t across = row.threads();
    std::set<uint32_t, std::greater<>> extents(compared.begin(), compared.end());
    for (const uint32_t size : sizes) {
      // Of several kinds of row, one is enough to try the odd sizes with.
      const bool is_usual =
          (std::has_single_bit(size) && (size >= ir::kWarpSize || most < ir::kWarpSize)) || size == most;
      if (size % across == 0 && (is_usual || rows.size() == 1 || across == ir::kWarpSize))
        extents.insert(size / across);
    }
    for (const uint32_t extent : extents) {
      row.extent[last] = extent;
      add(row);
    }
  }
  const uint32_t widest = widest_row(kernel);
  for (const uint32_t size : sizes) {
    if (traits.reads_axis[0] && size <= widest && (size >= ir::kWarpSize || size == most)) add({{size, 1, 1}});
  }
  for (const uint32_t size : traits.needs_whole_warps ? std::set<uint32_t>() : hints) {
    if (size % step != 0 && size > ir::kWarpSize && size < most) shapes.push_back({{size, 1, 1}});
  }
  for (const uint32_t width : last == 1 ? straddling_rows(kernel, traits) : std::set<uint32_t>()) {
    for (const uint32_t height : std::set<uint32_t>{4, 8, width}) {
      if (width * height <= most && std::ranges::count(shapes, Shape{{width, height, 1}}) == 0)
        shapes.push_back({{width, height, 1}});
    }
  }
  if (shapes.empty()) shapes.push_back({{most, 1, 1}});
  return shapes;
}

std::vector<Shape> shapes_of_roles() {
  std::vector<Shape> shapes;
  for (const uint32_t threads : {128, 256, 384, 160, 288, 64, 192, 96, 32, 512, 640, 1024})
    shapes.push_back({{threads, 1, 1}});
  return shapes;
}

unsigned rarity_of(Shape shape, const ir::Kernel& kernel) {
  static constexpr std::array<uint32_t, 7> kSizes{256, 128, 512, 1024, 64, 32, 0};
  const bool is_bound = kernel.largest_shape && kernel.largest_shape->threads() == shape.threads();
  const auto by_size =
      static_cast<unsigned>(is_bound ? 0 : 1 + (std::ranges::find(kSizes, shape.threads()) - kSizes.begin()));
  return 3 * by_size + (shape.extent[0] == ir::kWarpSize ? 0 : shape.extent[0] == 16 ? 1 : 2);
}

bool is_prefix(Shape inner, Shape outer) {
  unsigned axis = 0;
  while (axis < 2 && inner.extent[axis] == outer.extent[axis]) ++axis;
  const auto is_flat = [](uint32_t extent) { return extent == 1; };
  return inner.extent[axis] <= outer.extent[axis] &&
         std::all_of(inner.extent.begin() + axis + 1, inner.extent.end(), is_flat);
}

}  // namespace syncprove::check
