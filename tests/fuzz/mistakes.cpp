#include "fuzz/mistakes.h"

namespace syncprove::fuzz {

bool Fallible::errs(const std::string& mistake) {
  if (!mistakes_.contains(places_to_err++)) return false;
  mistakes_made.push_back(mistake);
  return true;
}

bool Fallible::cuts_corner(bool is_allowed, const std::string& mistake) {
  return is_allowed ? percent(60) : errs(mistake);
}

int Fallible::amount(int right, int step, const std::string& mistake) {
  if (!errs(mistake)) return right;
  return right > step && percent(50) ? right - step : right + step;
}

Block Fallible::unless_dropped(Block block, const std::string& name) {
  return errs("dropped " + name) ? Block{} : std::move(block);
}

Statement Fallible::repeat(const Expr& counter, const Expr& count, Block body) {
  return loop(counter, 0, counter < count, counter + 1, std::move(body));
}

}  // namespace syncprove::fuzz
