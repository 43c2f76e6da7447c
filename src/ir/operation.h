// What an IR instruction computes. Integers have a width and no sign; a value is held sign-extended to 64 bits,
// except that a value of width 1 is 0 or 1.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace syncprove::ir {

enum class Op : uint8_t {
  // Functions of their operands alone, which `evaluate` defines. Shift counts are unsigned and saturate.
  Add,
  Sub,
  Mul,
  MulHighSigned,
  MulHighUnsigned,
  SDiv,
  UDiv,
  SRem,
  URem,
  And,
  Or,
  Xor,
  Shl,
  LShr,
  AShr,
  SMin,
  SMax,
  UMin,
  UMax,
  Eq,
  SLt,
  ULt,
  Select,
  ZExt,
  SExt,
  Trunc,
  PopCount,
  LeadingZeros,
  BitReverse,
  PermuteBytes,
  /// (answer): coordinate `detail` of the cluster whose launch has been cancelled. A negative answer is a refusal.
  AnswerField,
  Float,  ///< `detail` is a FloatOp; `immediate` is 1 if the device gives exactly this result, 0 if only nearly

  Constant,
  /// Some function of its operands that is the same in every thread; `detail` is a PureKind. Two with one `index` other
  /// than 0 are the same function, and so are two such Floats.
  Pure,
  Unknown,     ///< Any value, in each thread its own; it may carry its operands' addresses. `detail` is a LaneQuery
  Parameter,   ///< Bytes of a kernel parameter: `index` is the parameter, `immediate` the offset
  Builtin,     ///< `detail` is a Builtin, `index` the dimension
  AddressOf,   ///< `index` is the variable
  InSpace,     ///< Whether a generic address lies in the Space `detail`
  Element,     ///< The part at byte `immediate` of what a Load or Atomic read
  Shuffle,     ///< (value, source lane, member mask); `immediate` is the XOR distance of a butterfly, else 0
  Ballot,      ///< (predicate, member mask)
  Elect,       ///< (member mask): the lane that is chosen
  WarpReduce,  ///< (value, member mask): the members' values, combined by the AtomicOp `detail`
  /// (guard, member mask): the lanes wait for each other, as before any warp-wide instruction, and order no memory.
  /// Only those with one `immediate` can meet. `detail` is 1 if the whole warp must be here, with no lane exited.
  Meet,
  InPeer,  ///< (shared address, rank): the same place in that block of the cluster; `detail` is 1 if by the peer bit
  Phi,
  ReadVariable,   ///< Only before `build_ssa`
  WriteVariable,  ///< Only before `build_ssa`

  // Effects.
  Load,         ///< (address, guard)
  Store,        ///< (address, guard, values...). Values that do not fill the access only say what it derives from
  Atomic,       ///< (address, guard, values...); `detail` is an AtomicOp
  AsyncCopy,    ///< (shared address, guard, global address, bytes to read); the rest is filled with zeros
  Commit,       ///< Closes the thread's group of the Queue `detail`
  Wait,         ///< Awaits all but the newest groups; `index` is the sync point
  Barrier,      ///< (id, thread count or 0, predicate); `detail` is a Reduction, `index` the sync point
  WarpBarrier,  ///< (member mask)
  Fence,        ///< Publishes or acquires global memory, or touches it in an unknown place; see FenceSide in async.h
  Observe,      ///< A value that depends on timing or convergence: barriers beside it must stay
  Assume,       ///< (condition): the user's precondition
  /// Nothing is known about it, unless it has a condition and that holds. `index` is the reason, `detail` an Ignorance.
  Unsupported,

  // Effects that go through the async proxy, or serve it. They have no guard.
  BulkCopy,       ///< See BulkCopy in async.h
  MatrixRead,     ///< (descriptor): a warpgroup starts to read `index` rows; `detail` is 1 if they are transposed
  MatrixProduct,  ///< (`index` accumulators, others...) of shape `immediate`; `detail` is 1 if a fence may be missing
  MatrixFence,    ///< Orders earlier uses of registers before later products
  RegisterUse,    ///< Of the set `index` of a product's registers; `detail` is 1 if the product itself holds them
  ProxyFence,     ///< Orders ordinary shared accesses before the async proxy's; `detail` is 1 if only in its own block

  // Effects of Blackwell's tensor cores; see tensor_memory.h. They have no guard.
  TensorAccess,  ///< (address, shape descriptor, data...)
  OperandRead,   ///< (matrix descriptor, shape descriptor): a thread starts to read an operand in shared memory
  TensorFence,   ///< Ties tensor memory to the order of execution; `detail` is a FenceSide
  Allocate,      ///< (columns): gives their address
  Free,          ///< (address, columns)
  Relinquish,    ///< The block will allocate no more

  // Effects by which warps in different roles meet. They have no guard either.
  Signal,     ///< (mbarrier, amount); see Signal in async.h. An arrival gives the phase's token
  TestPhase,  ///< (mbarrier, parity or token); only before `recognise_waits`
  PeekPhase,  ///< A TestPhase whose result serves only to skip a later wait
  /// The same operands, and perhaps a condition on which it is skipped. `detail` is 1 for a token, `immediate` an
  /// Ordering.
  AwaitPhase,
  CountDown,      ///< (counter, mbarriers...): takes 1 off the counter; the thread that makes it 0 ends the mbarriers
  WordBarrier,    ///< (word, own bit, mask): one lane of each warp in the mask meets the others, by atomics on the word
  BarrierArrive,  ///< (id, thread count): counts towards a Barrier, and does not wait
  ClusterArrive,  ///< `immediate` is an Ordering
  ClusterWait,
  InitFence,  ///< Lets a later arrival that orders nothing else publish the thread's new mbarriers
};

/// How the end of an asynchronous access becomes known. Each of the first five counts its own commit groups.
enum class Queue : uint8_t {
  Copy,
  Bulk,
  Matrix,
  TensorLoad,
  TensorStore,
  Mbarrier,    ///< It signals one itself
  TensorCore,  ///< Through any mbarrier that its thread later commits to
};

/// What an instruction that is not modelled may do.
enum class Ignorance : uint8_t {
  Anything,
  NoJump,   ///< It goes on to the next one
  NoOrder,  ///< Nor does it wait for or order anything, or write shared memory
};

enum class FloatOp : uint8_t {
  Add,
  Sub,
  Mul,
  Div,
  Fma,
  Min,
  Max,
  Abs,
  Neg,
  Sqrt,
  Less,
  Equal,
  Unordered,
  FromSigned,
  FromUnsigned,
  ToSigned,
  ToUnsigned,
  Resize,
  Truncate,
  Floor,
  Ceil,
  Nearest,
};

/// In the `index` of a Float: it has no rounding of its own, so that a product and a sum may become one operation.
inline constexpr uint32_t kMayFuse = 1;

enum class AtomicOp : uint8_t { Add, And, Or, Xor, SMin, SMax, UMin, UMax, Exchange, CompareSwap, Increment, Other };
enum class PureKind : uint8_t {
  Other,
  Commutative,
  FusableProduct,
  Packed,  ///< Its operands side by side, the first lowest
};
/// The `detail` of an Observe or Unknown that gives a mask of lanes.
enum class LaneQuery : uint8_t { None, Active, MatchAny };
enum class Reduction : uint8_t { None, Count, All, Any };

enum class Builtin : uint8_t {
  ThreadIndex,
  BlockSize,
  BlockIndex,
  GridSize,
  Lane,
  SharedWindow,  ///< What turns a shared address into a generic one
  BlockInCluster,
  ClusterSize,
  LaunchConstant,  ///< Unknown, but one for the whole block and run; `index` tells them apart
  GridWorkspace,   ///< A half of the address at which the driver keeps a cooperative launch's barrier
};

struct Operation {
  Op op = Op::Unknown;
  uint8_t width = 0;          ///< Of the result, in bits
  uint8_t operand_width = 0;  ///< Of the first operand
  uint8_t detail = 0;

  bool operator==(const Operation&) const = default;
};

constexpr uint64_t to_unsigned(int64_t value, unsigned width) {
  return width >= 64 ? static_cast<uint64_t>(value) : static_cast<uint64_t>(value) & ((uint64_t{1} << width) - 1);
}

/// Brings any integer to the form in which a value of this width is held.
constexpr int64_t wrap(uint64_t value, unsigned width) {
  if (width <= 1) return static_cast<int64_t>(value & 1);
  return static_cast<int64_t>(value << (64 - width)) >> (64 - width);
}

bool is_commutative(Operation operation);

/// The result of an arithmetic operation; nothing where it is unspecified, as for a division by zero.
std::optional<int64_t> evaluate(Operation operation, std::span<const int64_t> operands);

}  // namespace syncprove::ir
