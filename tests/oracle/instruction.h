// A PTX instruction with its names resolved and its modifiers read.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace syncprove::oracle {

/// The kernel uses something that the oracle does not model.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// clang-format off
enum class Op : uint8_t {
  // Functions of their operands
  Mov, Add, Sub, Mul, Mad, Mul24, Mad24, Div, Rem, Abs, Neg, Min, Max, And, Or, Xor, Not, Lop3, Shl, Shr, Shf, Popc,
  Clz, Brev, Bfind, Bfe, Bfi, Prmt, Sqrt, Rcp, Selp, Set, Setp, Cvt, Cvta, Isspacep, Mapa,
  IsCanceled, FirstBlock,
  // Memory
  Ld, St, StBulk, Atom, Red, Copy, CommitGroup, WaitGroup, WaitAll, Fence,
  // Rendezvous
  BarSync, BarArrive, BarRed, WarpSync, Shfl, Vote, Redux, Match, ActiveMask, Ldmatrix, Stmatrix, Elect,
  // Control
  Bra, Call, Ret, Exit, Trap,
  // Those that make a kernel one for Hopper
  Init, Inval, Arrive, ArriveDrop, ExpectTx, CompleteTx, TestWait, PendingCount, CopyArrive, InitFence,
  ClusterArrive, ClusterWait,
  BulkCopy, TensorCopy, BulkCommit, BulkWait, StAsync, ProxyFence, Wgmma, WgmmaFence, WgmmaCommit, WgmmaWait,
  // Blackwell's, which count as Hopper's too. Those from `Alloc` to `TensorWaitSt` take a whole warp
  TryCancel, Alloc, Dealloc, Relinquish, TensorLd, TensorSt, TensorWaitLd, TensorWaitSt, Mma, TensorCp, TensorCommit,
};

/// A modifier that selects what an instruction computes.
enum class Mode : uint8_t {
  None, Lo, Hi, Wide, Eq, Ne, Lt, Le, Gt, Ge, Ls, Hs, Equ, Neu, Ltu, Leu, Gtu, Geu, Num, Nan,
  And, Or, Xor, Add, Min, Max, Inc, Dec, Exch, Cas, Popc, Up, Down, Bfly, Idx, All, Any, Uni, Ballot,
  Left, Right, Wrap, Clamp, ShiftAmount, To, Trans, Nearest, NearestInteger, ZeroInteger, DownInteger, UpInteger,
  ExpectTx, NoComplete, NoIncrement, Parity, Read,
};
// clang-format on

/// Parameters live in the frame beside local variables, so `Local` stands for both.
enum class Space : uint8_t { Generic, Global, Shared, Cluster, Local };

/// The threads that an operation is strong for. There is one GPU, so `Device` stands for `.gpu` and `.sys`.
enum class Scope : uint8_t { Weak, Block, Cluster, Device };

inline uint64_t low_bits(unsigned count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

inline int64_t sign_extend(uint64_t value, unsigned bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

struct Type {
  enum class Kind : uint8_t { Unsigned, Signed, Float };
  Kind kind = Kind::Unsigned;
  uint8_t bits = 0;

  bool is_signed() const { return kind == Kind::Signed; }
  bool is_float() const { return kind == Kind::Float; }
  uint32_t bytes() const { return bits / 8; }
  /// Reads the low bits of a register as a value of this type.
  uint64_t extend(uint64_t value) const { return is_signed() ? sign_extend(value, bits) : value & low_bits(bits); }
};

struct Operand {
  enum class Kind : uint8_t {
    Absent,
    Constant,
    Register,
    FrameAddress,
    ThreadId,
    LaneId,
    LaneBit,
    BlockSize,
    BlockId,
    GridSize,
    ClusterId,
    ClusterCount,
    ClusterSize,
    BlockInCluster,
    Rank,
    RankCount,
    Time
  };
  Kind kind = Kind::Absent;
  bool negated = false;
  uint32_t index = 0;   ///< The register, the dimension, or the size of the frame variable
  uint64_t offset = 0;  ///< Added to the value
};

struct Instruction {
  Op op = Op::Mov;
  Mode mode = Mode::None;
  Mode second_mode = Mode::None;
  Type type;
  Type source_type;  ///< The second type of `cvt` and `set`; otherwise equal to `type`
  Space space = Space::Generic;
  Space source_space = Space::Generic;  ///< The second one of a copy
  bool is_volatile = false;
  bool is_relaxed = false;
  Scope scope = Scope::Weak;
  bool acquires = false;
  bool releases = false;
  bool is_sequential = false;  ///< `fence.sc` and `membar`
  bool is_paired = false;      ///< `.cta_group::2`
  bool packs = false;          ///< A register of `tcgen05.ld` or `st` stands for two columns
  bool multicasts = false;
  bool lacks_descriptor_of_a = false;  ///< A is in registers, or for `tcgen05.mma` in tensor memory
  uint16_t rows = 0;                   ///< Of a tcgen05 shape
  uint16_t columns = 0;                ///< N of `wgmma`, or the bits in a row of a tcgen05 shape
  bool is_aligned = false;
  bool saturates = false;
  bool result_is_read = false;     ///< Some instruction of the function names the result as a source
  bool has_ignore_source = false;  ///< The last operand of `cp.async` is a predicate, not a size
  bool precedes_shift = false;     ///< The next instruction shifts right
  bool is_polled = false;          ///< A volatile or atomic read that decides whether a loop with no barrier goes on
  bool sets_counter = false;       ///< Writes the counter of a loop, there or before it
  bool steps_counter = false;
  Operand guard;
  Operand row;                   ///< The last coordinate of a tensor copy
  std::vector<Operand> results;  ///< Vectors and pairs are flattened, here and in `sources`
  std::vector<Operand> sources;
  uint32_t target = 0;  ///< The instruction branched to, or the function called
  uint32_t ptx_line = 0;
};

/// Reads an opcode with its modifiers, such as `ld.shared.v2.u32`. Throws Unsupported.
Instruction decode_opcode(std::string_view text);

bool has_result(Op op);

inline bool is_bulk(Op op) { return op == Op::BulkCopy || op == Op::TensorCopy || op == Op::TryCancel; }
inline bool takes_descriptors(Op op) { return op == Op::Wgmma || op == Op::Mma || op == Op::TensorCp; }
inline bool uses_async_proxy(Op op) { return is_bulk(op) || takes_descriptors(op); }
inline bool takes_whole_warp(Op op) {
  return op == Op::Ldmatrix || op == Op::Stmatrix || (op >= Op::Alloc && op <= Op::TensorWaitSt);
}
inline bool is_asynchronous(Op op) {
  return uses_async_proxy(op) || op == Op::Copy || op == Op::CopyArrive || op == Op::StAsync || op == Op::TensorLd ||
         op == Op::TensorSt || op == Op::TensorCommit;
}

}  // namespace syncprove::oracle
