// Spells a launch's arguments, so that `bench` can make it again.
#pragma once

#include "ir/precondition.h"
#include "launches/log.h"
#include "launches/record.h"

namespace syncprove::launches {

/// Freed memory is behind no address that a recorder knows, but its addresses are still in this range.
constexpr bool may_be_address(int64_t value) { return value >> 32 > 0 && value >> 57 == 0; }

class ReplayWriter {
 public:
  explicit ReplayWriter(const ir::Kernel& code);

  /// It keeps no address, and no byte that the code does not read.
  Replay describe(const Sample& sample, const Sighting& seen) const;

 private:
  /// What a buffer is filled with.
  struct Filling {
    const char* type;
    unsigned bytes;
    const char* value;
  };
  /// By allocation, and by place in it: the first argument that points there.
  using Pointers = std::map<size_t, std::map<uint64_t, ir::ParameterField>>;

  bool is_read(uint32_t parameter, int64_t offset, int64_t bytes) const;
  bool is_used(const ir::ParameterField& address, const Sighting& seen) const;
  Filling filling_for(const ir::ParameterField& field, const Sighting& seen) const;
  std::string spell_buffer(const Pointers::mapped_type& pointers, const Sighting& seen) const;
  std::string spell_argument(uint32_t parameter, const Pointers& pointers, const Sighting& seen) const;

  const ir::Kernel& code_;
  const std::vector<std::vector<ir::ValueId>> users_;
  const std::vector<ir::ParameterUse> uses_;
  std::vector<std::vector<bool>> is_read_;  ///< By parameter and byte
  mutable std::map<ir::ParameterField, Filling> fillings_;
};

}  // namespace syncprove::launches
