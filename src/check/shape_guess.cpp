#include "check/shape_guess.h"

#include <fmt/format.h>

#include <utility>

#include "witness/race_detector.h"
#include "witness/trials.h"

namespace syncprove::check {
namespace {

using ir::Op;
using ir::Shape;

/// A survey runs each thread for about this many times the kernel's length: enough to go round its main loop.
constexpr uint64_t kPassesPerSurvey = 3;
constexpr uint64_t kLeastStepsPerSurvey = 50'000, kMostStepsPerSurvey = 1'500'000;
constexpr size_t kMaxHints = 8;

bool reads_axis(const ir::Instruction& instruction, unsigned axis) {
  return instruction.op == Op::Builtin && static_cast<ir::Builtin>(instruction.detail) == ir::Builtin::ThreadIndex &&
         instruction.index == axis;
}

/// Extents that the kernel hints at: its arrays' lengths, and what it adds to or compares with a thread index or block
/// size.
std::vector<uint32_t> hinted_extents(const ir::Kernel& kernel) {
  std::vector<uint32_t> hints;
  const auto add = [&](int64_t extent) {
    if (extent > 1 && extent <= ir::kMaxThreads && hints.size() < kMaxHints &&
        std::find(hints.begin(), hints.end(), extent) == hints.end())
      hints.push_back(extent);
  };
  const auto is_about_threads = [&](ir::ValueId id) {
    const ir::Instruction& value = kernel[id];
    if (value.op == Op::Phi)
      return std::any_of(value.operands.begin(), value.operands.end(),
                         [&](ir::ValueId input) { return reads_axis(kernel[input], 0); });
    return value.op == Op::Builtin && static_cast<ir::Builtin>(value.detail) == ir::Builtin::BlockSize;
  };
  for (const ir::Instruction& instruction : kernel.instructions) {
    if ((instruction.op == Op::Add || instruction.op == Op::Eq) && is_about_threads(instruction.operands[0])) {
      add(kernel.constant(instruction.operands[1]).value_or(0));
    }
  }
  for (const ir::Variable& variable : kernel.variables) {
    if (variable.space == ir::Space::Shared)
      add(static_cast<int64_t>(variable.bytes / std::min<uint32_t>(std::max(variable.alignment, 1U), 8)));
  }
  return hints;
}

/// The likeliest first.
std::vector<Shape> candidate_shapes(const ir::Kernel& kernel) {
  const auto reads = [&](unsigned axis) {
    return std::any_of(kernel.instructions.begin(), kernel.instructions.end(),
                       [&](const ir::Instruction& step) { return reads_axis(step, axis); });
  };
  std::vector<Shape> shapes;
  const uint32_t most = kernel.largest_shape ? kernel.largest_shape->threads() : ir::kMaxThreads;
  const auto add = [&](Shape shape) {
    if (shape.threads() <= most && std::find(shapes.begin(), shapes.end(), shape) == shapes.end())
      shapes.push_back(shape);
  };
  const bool has_rows = reads(1), has_planes = reads(2);
  if (kernel.largest_shape && (!has_rows || kernel.largest_shape->extent[1] > 1)) add(*kernel.largest_shape);
  if (has_rows && kernel.largest_shape && most % ir::kWarpSize == 0) add({{ir::kWarpSize, most / ir::kWarpSize, 1}});
  if (has_planes) {
    for (const Shape shape : {Shape{{8, 8, 4}}, Shape{{8, 8, 8}}, Shape{{4, 4, 4}}, Shape{{32, 2, 2}},
                              Shape{{32, 4, 2}}, Shape{{16, 4, 4}}})
      add(shape);
  }
  for (const uint32_t rows : {8, 16, 4, 32, 2}) {
    for (const uint32_t columns : {32, 16, 8, 64, 128, 4}) {
      if (has_rows) add({{columns, rows, 1}});
    }
  }
  if (kernel.largest_shape) add({{most, 1, 1}});
  for (const uint32_t threads : {256, 128, 512, 1024, 64, 32}) add({{threads, 1, 1}});
  for (const uint32_t threads : hinted_extents(kernel)) add({{threads, 1, 1}});
  for (const uint32_t threads : {16, 8, 4, 2}) add({{threads, 1, 1}});
  if (shapes.empty() || (!reads(0) && !has_rows && !has_planes)) add({});
  return shapes;
}

/// Warpgroups, with or without a warp that produces for them.
std::vector<Shape> shapes_of_roles() {
  std::vector<Shape> shapes;
  for (const uint32_t threads : {128, 256, 384, 160, 288, 64, 192, 96, 32, 512, 640, 1024})
    shapes.push_back({{threads, 1, 1}});
  return shapes;
}

struct Survey {
  Shape shape;
  bool valid = false;
  bool reads_unwritten = false;
  bool writes_collide = false;  ///< Two threads of one store hit the same bytes: the mark of too many threads
  bool fails = false;
  uint64_t bytes_written = 0;

  auto fit() const { return std::tuple(valid, !reads_unwritten, bytes_written, !writes_collide); }
};

Survey survey(const Subject& subject, const values::Launch& launch, const std::vector<bool>& watched) {
  const uint64_t steps = std::clamp(kPassesPerSurvey * subject.kernel.instructions.size() * launch.block.threads(),
                                    kLeastStepsPerSurvey, kMostStepsPerSurvey);
  for (const witness::Inputs& inputs : witness::Trials(subject.kernel, launch).benign()) {
    witness::RaceDetector detector(subject.kernel, watched, launch.block.threads());
    const witness::Outcome outcome = witness::run_block(subject.kernel, subject.flow, inputs, detector, steps);
    if (!outcome.is_valid()) continue;
    Survey result{launch.block,
                  true,
                  outcome.read_unwritten_shared,
                  false,
                  outcome.barrier_fault.has_value(),
                  outcome.static_bytes_written};
    for (const auto& [instructions, race] : detector.races()) {
      if (witness::are_atomic(subject.kernel, race.first, race.second)) continue;
      result.fails |= !race.stores_agree();
      result.writes_collide |= race.first.step == race.second.step;
    }
    return result;
  }
  return {launch.block};
}

/// Addresses that come from loaded data are in doubt with any shape.
bool hangs_on_data(const ShapeResult& result) {
  return std::any_of(result.analyses.begin(), result.analyses.end(), [](const auto& analysis) {
    return std::any_of(analysis->conflicts.begin(), analysis->conflicts.end(), [](const ordering::Conflict& conflict) {
      return conflict.data_dependent && conflict.space == ir::Space::Shared;
    });
  });
}

/// A fault under a guessed shape may be the guess's own.
void blame_guess(Obligation& obligation) {
  if (obligation.status != Status::Refuted) return;
  obligation.status = Status::Open;
  obligation.is_certain = false;
  obligation.fails_on_guess = true;
}

class Guesser {
 public:
  Guesser(const Subject& subject, const std::vector<Assumption>& assumptions, const Options& options)
      : subject_(subject), assumptions_(assumptions), options_(options) {}

  ShapeResult run() {
    const ir::Kernel& kernel = subject_.kernel;
    if (std::optional<ShapeResult> launched = check_launched()) return std::move(*launched);
    if (ir::may_have_roles(kernel)) return check_roles();
    const std::vector<Shape> candidates = candidate_shapes(kernel);
    const bool uses_shared = std::any_of(kernel.variables.begin(), kernel.variables.end(),
                                         [](const ir::Variable& v) { return v.space == ir::Space::Shared; });
    // A launch bound is nearly always the shape itself, and a kernel that cannot be modelled gains nothing from a
    // search.
    if (kernel.largest_shape || !uses_shared || !kernel.unsupported_reasons.empty()) {
      ShapeResult first = check(candidates[0]);
      const bool is_beyond_reach =
          !kernel.unsupported_reasons.empty() || (kernel.largest_shape && hangs_on_data(first));
      if (first.verdict() == Verdict::Proved || (first.verdict() == Verdict::Unproved && is_beyond_reach)) return first;
    }
    const std::vector<Survey> plausible = find_plausible(candidates);
    const auto passes =
        std::find_if(plausible.begin(), plausible.end(), [](const Survey& entry) { return !entry.fails; });
    ShapeResult result = check((passes != plausible.end() ? *passes : plausible[0]).shape);
    // The survey sees only shared memory, and only the start of a run.
    std::optional<ShapeResult> failing;
    for (size_t i = 0; i < plausible.size() && result.verdict() == Verdict::Faulty; ++i) {
      if (plausible[i].shape == result.shape) continue;
      if (ShapeResult other = check(plausible[i].shape); other.verdict() != Verdict::Faulty)
        failing = std::exchange(result, std::move(other));
    }
    for (size_t i = 0; i < plausible.size() && !failing && result.verdict() != Verdict::Faulty; ++i) {
      if (!plausible[i].fails || plausible[i].shape == result.shape) continue;
      if (ShapeResult other = check(plausible[i].shape); other.verdict() == Verdict::Faulty) failing = std::move(other);
      break;
    }
    if (failing) note_other_shape(result, std::move(*failing));
    return result;
  }

 private:
  ShapeResult check(Shape shape) const { return check_shape(subject_, shape, assumptions_, options_, true); }

  /// With any other shape, roles wait for threads that are not there. So a shape that fails says little, and one that
  /// is proved is very likely the one that is meant.
  ShapeResult check_roles() const {
    const std::optional<Shape>& bound = subject_.kernel.largest_shape;
    std::optional<ShapeResult> first;
    for (const Shape shape : bound ? std::vector{*bound} : shapes_of_roles()) {
      ShapeResult result = check(shape);
      const bool only_warns = std::ranges::all_of(result.obligations, [](const Obligation& one) {
        const auto* problem = std::get_if<values::Problem>(&one.subject);
        const bool is_beyond_reach = std::holds_alternative<Coverage>(one.subject) ||
                                     (problem != nullptr && problem->kind == values::Problem::Kind::NotModelled);
        return one.status != Status::Refuted && (one.status != Status::Open || one.property == Property::Global ||
                                                 !one.waiver.empty() || one.is_echo || is_beyond_reach);
      });
      if (only_warns && !result.analyses.empty()) return result;
      if (!first) first = std::move(result);
    }
    std::ranges::for_each(first->obligations, blame_guess);
    first->obligations.insert(first->obligations.begin(), {.subject = Guess(), .shape = first->shape});
    return std::move(*first);
  }

  std::vector<Survey> find_plausible(const std::vector<Shape>& candidates) const {
    std::vector<bool> watched;
    for (const ir::Instruction& step : subject_.kernel.instructions)
      watched.push_back(ir::is_access(step.op) && step.memory.space != ir::Space::Global);
    std::vector<Survey> surveys;
    surveys.reserve(candidates.size());
    for (const Shape shape : candidates)
      surveys.push_back(survey(subject_, launch_for(shape, assumptions_, options_), watched));
    const auto best = std::max_element(surveys.begin(), surveys.end(), [](const Survey& a, const Survey& b) {
                        return a.fit() < b.fit();
                      })->fit();
    // How much is filled can depend on the parameters, so a shape that passes is kept even if it fills less.
    std::stable_partition(surveys.begin(), surveys.end(), [&](const Survey& entry) { return entry.fit() == best; });
    std::erase_if(surveys, [&](const Survey& entry) {
      return entry.fit() != best &&
             !(entry.valid && !entry.reads_unwritten && !entry.fails && entry.shape.threads() >= ir::kWarpSize);
    });
    return surveys;
  }

  /// Constant launch sites leave no other shape plausible.
  std::optional<ShapeResult> check_launched() const {
    const std::optional<Shape>& bound = subject_.kernel.largest_shape;
    std::optional<ShapeResult> passing, failing;
    for (const Shape shape : options_.launched_blocks) {
      if (bound && shape.threads() > bound->threads()) continue;
      ShapeResult result = check(shape);
      std::optional<ShapeResult>& worst = result.verdict() == Verdict::Faulty ? failing : passing;
      if (!worst || result.verdict() > worst->verdict()) worst = std::move(result);
    }
    if (passing && failing) note_other_shape(*passing, std::move(*failing));
    return std::move(passing ? passing : failing);
  }

  static void note_other_shape(ShapeResult& result, ShapeResult failing) {
    result.obligations.push_back({.subject = Guess{failing.shape}, .shape = result.shape});
    blame_guess(result.obligations.emplace_back(
        std::move(*std::ranges::find(failing.obligations, Status::Refuted, &Obligation::status))));
  }

  const Subject& subject_;
  const std::vector<Assumption>& assumptions_;
  const Options& options_;
};

}  // namespace

ShapeResult check_guessed_shape(const Subject& subject, const std::vector<Assumption>& assumptions,
                                const Options& options) {
  return Guesser(subject, assumptions, options).run();
}

}  // namespace syncprove::check
