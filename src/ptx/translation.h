// The tables that say what a PTX instruction does. An instruction is translated only by a row that lists every one of
// its qualifiers, since any other may change what it touches or orders.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "ptx/opcode.h"

namespace syncprove::ptx {

/// The newest PTX ISA that the tables were checked against. A later one may give a known spelling a new meaning.
inline constexpr std::pair<uint32_t, uint32_t> kNewestIsa{9, 5};

/// Thrown by a translation that meets a form it does not know. The kernel then cannot be proved.
struct NotModelled {
  std::string reason;
  ir::Ignorance ignorance = ir::Ignorance::NoJump;
};

class Lowering;

struct Translation {
  enum class Guard : uint8_t {
    Applied,   ///< The translation applies the guard itself
    Branches,  ///< The guard becomes a branch around the translation
  };

  /// Separated by blanks: an opcode with the qualifiers that it must have, in any order, as in `cp.async.bulk`.
  std::string_view names;
  void (*lower)(Lowering&);
  /// Lists of the qualifiers that it may have too. `#` stands for a number, and kTyped for the fundamental types.
  std::array<std::string_view, 6> qualifiers{};
  Guard guard = Guard::Applied;
};

inline constexpr auto kBranches = Translation::Guard::Branches;

inline constexpr std::string_view kTyped = "TYPE";
inline constexpr std::string_view kScopes = "cta cluster gpu sys";
inline constexpr std::string_view kSharedSpaces = "shared shared::cta shared::cluster";
inline constexpr std::string_view kRoundings = "rn rz rm rp";
inline constexpr std::string_view kL2Priorities = "L2::evict_normal L2::evict_unchanged L2::evict_first L2::evict_last";
/// What `mma`, `wmma` and `wgmma` say of their arithmetic.
inline constexpr std::string_view kMatrixArithmetic = "TYPE s4 u4 b1 e4m3 e5m2 e3m2 e2m3 e2m1 satfinite and xor popc";
inline constexpr std::string_view kReductions = "add and or xor min max inc dec";

std::span<const Translation> integer_translations();
std::span<const Translation> float_translations();
std::span<const Translation> memory_translations();
std::span<const Translation> sync_translations();
std::span<const Translation> async_translations();
std::span<const Translation> tensor_translations();
std::span<const Translation> control_translations();

/// Null if no row fits.
const Translation* find_translation(const Opcode& opcode);

/// Why there is no row, for an instruction that is left out on purpose.
std::optional<NotModelled> reason_for_refusal(const Opcode& opcode);

}  // namespace syncprove::ptx
