#pragma once

#include "values/launch.h"
#include "witness/inputs.h"

namespace syncprove::witness {

/// Makes the inputs on which a suspected fault is tried, the same ones on every machine.
class Trials {
 public:
  Trials(const ir::Kernel& kernel, values::Launch launch);

  /// Every count and size is `number`; pointers lie far apart.
  Inputs uniform(int64_t number, Fill fill = Fill::Hash) const;
  /// Arguments that have nothing to do with each other, or with those of another index.
  Inputs unrelated(size_t index) const;
  /// Sizes that are powers of two and no smaller than the block, which meet the usual unstated preconditions.
  std::vector<Inputs> benign() const;
  /// A few recorded launches, as they were and with larger arguments, which mostly still meet their conditions.
  std::vector<Inputs> near_samples() const;
  /// The same with null for each pointer in these parameters that the kernel tests. Sizes and seeds then come from
  /// arguments, which runs vary far more than they do a table's contents.
  Inputs without_optional_buffers(Inputs inputs, const std::set<uint32_t>& parameters) const;
  /// The index-th of an endless series: small numbers first, then mixes of those that the kernel compares with.
  Inputs nth(size_t index) const;
  Inputs nth(size_t index, bool with_small_data) const;
  /// The same but for the data, one of these parameters, or all of them; `seed` decides. A pointer may become null.
  Inputs vary(Inputs inputs, const std::set<uint32_t>& parameters, uint64_t seed) const;

 private:
  template <class Choose>
  Inputs make(Fill fill, Choose choose) const;
  /// The positions among the arguments of the pointers that may be null.
  std::vector<size_t> optional_buffers(const std::set<uint32_t>& parameters) const;

  const ir::Kernel& kernel_;
  values::Launch launch_;
  std::vector<ir::ParameterUse> uses_;
  std::vector<int64_t> sweep_;
  std::vector<int64_t> compared_;
  std::set<ir::ParameterField> compared_with_zero_;
};

}  // namespace syncprove::witness
