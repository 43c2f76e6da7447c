#pragma once

#include "values/evaluator.h"

// Lengths are the numbers that decide how often, or whether, a role meets the others. Intricate ones get names
// (domain/names.h).
namespace syncprove::roles {

class Lengths {
 public:
  Lengths(values::Context& context, values::Evaluator& evaluator);

  bool contains(ir::ValueId id) const;
  /// For a value that has just been computed.
  void name(values::Group& group, ir::ValueId id);

 private:
  values::Context& context_;
  values::Evaluator& evaluator_;
  std::vector<bool> is_length_;   ///< By value
  std::vector<bool> is_of_tile_;  ///< By value: it depends on a loop's turn
  std::vector<const domain::Atom*> names_;
  /// A sum keeps its first form, whatever names come later.
  std::unordered_map<domain::Value, domain::Value> named_;
};

}  // namespace syncprove::roles
