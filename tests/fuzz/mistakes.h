// For protocols that break at a touch. A kernel has at most one mistake, or rarely two: the generator counts the places
// where one could be made, and starts again.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "fuzz/choices.h"

namespace syncprove::fuzz {

class Fallible : public Choices {
 public:
  /// `mistakes` holds the numbers of the calls of `errs` that say yes.
  Fallible(uint64_t seed, const Dim3& block, std::set<int> mistakes)
      : Choices(seed, block, 0), mistakes_(std::move(mistakes)) {}

  bool errs(const std::string& mistake);
  /// Whether to leave out what only the letter of the manual demands. Unless that is allowed, it is a mistake.
  bool cuts_corner(bool is_allowed, const std::string& mistake);
  /// `right`, or by mistake a step more or less.
  int amount(int right, int step, const std::string& mistake);
  Block unless_dropped(Block block, const std::string& name);
  Statement repeat(const Expr& counter, const Expr& count, Block body);

  int places_to_err = 0;
  std::vector<std::string> mistakes_made;
  std::string idiom;

 private:
  std::set<int> mistakes_;
};

/// `start` makes a Fallible with the given mistakes, from which `build` makes a body. About half the kernels have none.
template <typename Start, typename Build>
Kernel build_with_mistakes(Arch arch, uint64_t seed, Start start, Build build) {
  oracle::Random random(~seed);
  auto survey = start(std::set<int>());
  build(survey);
  std::set<int> mistakes;
  for (int count = random.percent(45) ? 0 : (random.percent(90) ? 1 : 2); count > 0 && survey.places_to_err > 0;
       --count)
    mistakes.insert(random.below(survey.places_to_err));
  auto builder = start(mistakes);
  Kernel kernel{.body = build(builder), .computes_unsigned = random.percent(30), .arch = arch};
  kernel.has_slips = !builder.mistakes_made.empty();
  kernel.idiom = builder.idiom;
  kernel.mistakes = builder.mistakes_made;
  return kernel;
}

}  // namespace syncprove::fuzz
