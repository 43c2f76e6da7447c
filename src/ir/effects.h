// What kind of thing each operation is. All that differs between two instructions of one operation is in their fields,
// and async.h and tensor_memory.h say what those mean.
#pragma once

#include <string_view>

#include "ir/operation.h"

namespace syncprove::ir {
namespace effects {

inline constexpr unsigned kArithmetic = 1;        ///< `evaluate` defines it
inline constexpr unsigned kExchange = 2;          ///< Lanes of a warp pass values
inline constexpr unsigned kEffect = 4;            ///< It runs even if nothing uses its result
inline constexpr unsigned kAccess = 8 | kEffect;  ///< (address, guard, ...), with a Memory
inline constexpr unsigned kSpecialised = 16;      ///< Only a kernel for Hopper's features or later ones has it
inline constexpr unsigned kRendezvous = 32;       ///< It uses a barrier or an allocation, which have a state
inline constexpr unsigned kOrders = 64;           ///< It can order one thread after another
inline constexpr unsigned kAsync = kEffect | kSpecialised;
inline constexpr unsigned kMeeting = kAsync | kRendezvous;

struct Row {
  Op op;
  std::string_view name;  ///< In a dump
  unsigned traits = 0;
  std::string_view noun = "fence";  ///< In a finding
};

inline constexpr Row kTable[] = {
    {Op::Add, "add", kArithmetic},
    {Op::Sub, "sub", kArithmetic},
    {Op::Mul, "mul", kArithmetic},
    {Op::MulHighSigned, "mul_high_signed", kArithmetic},
    {Op::MulHighUnsigned, "mul_high_unsigned", kArithmetic},
    {Op::SDiv, "sdiv", kArithmetic},
    {Op::UDiv, "udiv", kArithmetic},
    {Op::SRem, "srem", kArithmetic},
    {Op::URem, "urem", kArithmetic},
    {Op::And, "and", kArithmetic},
    {Op::Or, "or", kArithmetic},
    {Op::Xor, "xor", kArithmetic},
    {Op::Shl, "shl", kArithmetic},
    {Op::LShr, "lshr", kArithmetic},
    {Op::AShr, "ashr", kArithmetic},
    {Op::SMin, "smin", kArithmetic},
    {Op::SMax, "smax", kArithmetic},
    {Op::UMin, "umin", kArithmetic},
    {Op::UMax, "umax", kArithmetic},
    {Op::Eq, "eq", kArithmetic},
    {Op::SLt, "slt", kArithmetic},
    {Op::ULt, "ult", kArithmetic},
    {Op::Select, "select", kArithmetic},
    {Op::ZExt, "zext", kArithmetic},
    {Op::SExt, "sext", kArithmetic},
    {Op::Trunc, "trunc", kArithmetic},
    {Op::PopCount, "pop_count", kArithmetic},
    {Op::LeadingZeros, "leading_zeros", kArithmetic},
    {Op::BitReverse, "bit_reverse", kArithmetic},
    {Op::PermuteBytes, "permute_bytes", kArithmetic},
    {Op::AnswerField, "answer_field", kArithmetic},
    {Op::Float, "float", kArithmetic},
    {Op::Constant, "constant"},
    {Op::Pure, "pure"},
    {Op::Unknown, "unknown"},
    {Op::Parameter, "parameter"},
    {Op::Builtin, "builtin"},
    {Op::AddressOf, "address_of"},
    {Op::InSpace, "in_space"},
    {Op::Element, "element"},
    {Op::Shuffle, "shuffle", kExchange},
    {Op::Ballot, "ballot", kExchange},
    {Op::Elect, "elect", kExchange},
    {Op::WarpReduce, "warp_reduce", kExchange},
    {Op::Meet, "meet"},
    {Op::InPeer, "in_peer", kSpecialised},
    {Op::Phi, "phi"},
    {Op::ReadVariable, "read_variable"},
    {Op::WriteVariable, "write_variable"},
    {Op::Load, "load", kAccess, "read"},
    {Op::Store, "store", kAccess, "write"},
    {Op::Atomic, "atomic", kAccess, "atomic update"},
    {Op::AsyncCopy, "async_copy", kAccess, "copy"},
    {Op::Commit, "commit", kEffect},
    {Op::Wait, "wait", kEffect},
    {Op::Barrier, "barrier", kEffect | kRendezvous | kOrders, "arrival"},
    {Op::WarpBarrier, "warp_barrier", kEffect | kOrders},
    {Op::Fence, "fence", kEffect},
    {Op::Observe, "observe", kEffect},
    {Op::Assume, "assume", kEffect},
    {Op::Unsupported, "unsupported", kEffect},
    {Op::BulkCopy, "bulk_copy", kAsync, "bulk copy"},
    {Op::MatrixRead, "matrix_read", kAsync, "matrix product"},
    {Op::MatrixProduct, "matrix_product", kAsync},
    {Op::MatrixFence, "matrix_fence", kAsync},
    {Op::RegisterUse, "register_use", kAsync, "use of registers"},
    {Op::ProxyFence, "proxy_fence", kAsync},
    {Op::TensorAccess, "tensor_access", kAsync, "matrix product"},
    {Op::OperandRead, "operand_read", kAsync, "matrix product"},
    {Op::TensorFence, "tensor_fence", kAsync},
    {Op::Allocate, "allocate", kMeeting, "allocation"},
    {Op::Free, "free", kMeeting, "release"},
    {Op::Relinquish, "relinquish", kMeeting, "end of allocations"},
    {Op::Signal, "signal", kMeeting | kOrders, "arrival"},
    {Op::TestPhase, "test_phase", kMeeting, "wait"},
    {Op::PeekPhase, "peek_phase", kMeeting | kOrders, "wait"},
    {Op::AwaitPhase, "await_phase", kMeeting | kOrders, "wait"},
    {Op::CountDown, "count_down", kMeeting, "atomic update"},
    {Op::WordBarrier, "word_barrier", kMeeting | kOrders, "atomic update"},
    {Op::BarrierArrive, "barrier_arrive", kMeeting | kOrders, "arrival"},
    {Op::ClusterArrive, "cluster_arrive", kMeeting | kOrders},
    {Op::ClusterWait, "cluster_wait", kMeeting | kOrders},
    {Op::InitFence, "init_fence", kAsync},
};

constexpr bool is_in_order() {
  for (size_t i = 0; i < std::size(kTable); ++i) {
    if (static_cast<size_t>(kTable[i].op) != i) return false;
  }
  return std::size(kTable) == static_cast<size_t>(Op::InitFence) + 1;
}
static_assert(is_in_order());

constexpr const Row& of(Op op) { return kTable[static_cast<size_t>(op)]; }
constexpr bool has(Op op, unsigned traits) { return (of(op).traits & traits) == traits; }

}  // namespace effects

constexpr bool is_arithmetic(Op op) { return effects::has(op, effects::kArithmetic); }
constexpr bool has_effect(Op op) { return effects::has(op, effects::kEffect); }
constexpr bool is_access(Op op) { return effects::has(op, effects::kAccess); }
constexpr bool is_exchange(Op op) { return effects::has(op, effects::kExchange); }
constexpr bool is_specialised(Op op) { return effects::has(op, effects::kSpecialised); }
constexpr bool orders_threads(Op op) { return effects::has(op, effects::kOrders); }
constexpr std::string_view op_name(Op op) { return effects::of(op).name; }

}  // namespace syncprove::ir
