// The small language in which kernels are generated and shrunk. It prints as PTX or as CUDA.
//
// Every kernel has the parameters (in, out, control, n0, n1, n2). `in` and `out` may alias; only data from `control`
// steers addresses and branches; n0 and n1 are trip counts; n2 is any number. Variables are 32 bits and start at zero.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "oracle/oracle.h"

namespace syncprove::fuzz {

using oracle::Dim3;

// clang-format off
enum class Op : uint8_t {
  // Leaves; `value` is the number, the variable or the dimension
  Constant, Variable, Parameter, ThreadId, BlockSize, BlockId, GridSize, LaneId,
  Add, Sub, Mul, Div, DivUnsigned, Rem, RemUnsigned, Shl, Shr, ShrUnsigned, And, Or, Xor, Min, MinUnsigned, Max,
  LowByte, LowShortSigned, PopCount, Select,
  // These give 0 or 1
  Less, LessUnsigned, LessEqual, Equal, NotEqual, Both, Either, Not,
};
// clang-format on

struct Expr {
  Expr(int32_t constant = 0) : value(constant) {}
  Expr(Op op, int32_t value) : op(op), value(value) {}
  Expr(Op op, std::vector<Expr> operands) : op(op), operands(std::move(operands)) {}

  Op op = Op::Constant;
  int32_t value = 0;
  std::vector<Expr> operands;
};

/// Builds an operation, leaving out additions of 0 and multiplications by 1.
Expr apply(Op op, const Expr& a, const Expr& b);

inline Expr variable(int index) { return {Op::Variable, index}; }
inline Expr parameter(int index) { return {Op::Parameter, index}; }
inline Expr operator+(const Expr& a, const Expr& b) { return apply(Op::Add, a, b); }
inline Expr operator-(const Expr& a, const Expr& b) { return apply(Op::Sub, a, b); }
inline Expr operator*(const Expr& a, const Expr& b) { return apply(Op::Mul, a, b); }
inline Expr operator&(const Expr& a, const Expr& b) { return apply(Op::And, a, b); }
inline Expr operator|(const Expr& a, const Expr& b) { return apply(Op::Or, a, b); }
inline Expr operator^(const Expr& a, const Expr& b) { return apply(Op::Xor, a, b); }
inline Expr operator<<(const Expr& a, const Expr& b) { return apply(Op::Shl, a, b); }
inline Expr operator>>(const Expr& a, const Expr& b) { return apply(Op::ShrUnsigned, a, b); }
inline Expr operator<(const Expr& a, const Expr& b) { return apply(Op::Less, a, b); }
inline Expr operator<=(const Expr& a, const Expr& b) { return apply(Op::LessEqual, a, b); }
inline Expr equal(const Expr& a, const Expr& b) { return apply(Op::Equal, a, b); }
inline Expr unequal(const Expr& a, const Expr& b) { return apply(Op::NotEqual, a, b); }
inline Expr unary(Op op, const Expr& a) { return {op, std::vector{a}}; }
inline Expr choose(const Expr& condition, const Expr& a, const Expr& b) { return {Op::Select, {condition, a, b}}; }

/// The two dynamic arrays start at one address. `Passed` is a function's pointer argument, and `TensorMaps` a further
/// parameter of kernels for Hopper and Blackwell.
enum class Array : uint8_t { SharedA, SharedB, DynamicA, DynamicB, In, Out, Control, Local, Passed, TensorMaps };

inline constexpr int kSharedBytes = 16384;
inline constexpr int kLocalBytes = 32;

inline bool is_shared(Array array) { return array <= Array::DynamicB; }

/// How PTX forms the address.
enum class Addressing : uint8_t { Narrow, WideSigned, WideUnsigned, Generic };

/// Element `index` of `array`, or of `alternative` where `condition` is zero.
struct Place {
  Array array = Array::SharedA;
  Expr index;
  int bytes = 4;
  Addressing addressing = Addressing::Narrow;
  bool is_volatile = false;
  Array alternative = array;
  Expr condition = 1;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum class Kind : uint8_t {
    Assign,      ///< target = values[0]
    Load,        ///< target = places[0]
    Store,       ///< places[0] = values[0]
    Atomic,      ///< target = atomic `form` of the values on places[0]
    LoadMatrix,  ///< target = `number` matrices with rows at places[0]
    Copy,        ///< places[0] = places[1], asynchronously; zeros if there is a values[0] and it is zero
    Commit,
    Wait,           ///< Until `number` groups are left; a negative number is `wait_all`
    Barrier,        ///< `form` on barrier `number`, for values[0] threads if given
    BarrierReduce,  ///< target = `form` of values[0] over the block
    WarpBarrier,    ///< Among the lanes of values[0]
    Shuffle,        ///< target = `form` of values[0] by values[1], among the lanes of values[2] if given
    Vote,           ///< target = `form` of values[0] over the warp, or the lanes of values[1]
    Redux,          ///< Likewise
    Match,          ///< Likewise
    ActiveMask,
    Fence,
    If,    ///< On values[0]; predicated instead of branched around if `number` is 1 and the body allows
    Loop,  ///< for (target = values[0]; values[1]; target = values[2]); `number` picks the rotation or unrolling
    Break,
    Continue,
    Return,
    Call,      ///< Adds to variable 0 the result of function `number`, given values[0] and the address of places[0]
    Assembly,  ///< `form`, in which $0, $1, ... are `number` variables from target on, the places and the values
  };
  Kind kind = Kind::Assign;
  int target = 0;
  std::vector<Expr> values;
  std::vector<Place> places;
  int number = 0;
  std::string form;  ///< In PTX's spelling
  Block body;
  Block otherwise;
};

/// The lanes that a shuffle, vote, reduction or match names.
Expr mask_of(const Statement& collective);

/// A function finds its number argument in this variable, and returns variable 0.
inline constexpr int kArgument = 1;

enum class Arch : uint8_t { Ampere, Hopper, Blackwell };

const char* name_of(Arch arch);

struct Kernel {
  std::string name;
  Block body;
  std::vector<Block> functions;
  bool computes_unsigned = false;     ///< In CUDA, where signed arithmetic gives the compiler more freedom
  bool multiplies_to_divide = false;  ///< In PTX, as a compiler would
  bool has_slips = false;             ///< The generator allowed itself mistakes
  Arch arch = Arch::Ampere;
  std::string idiom;                  ///< If it follows just one
  std::vector<std::string> mistakes;  ///< Their names, where the generator knows them
};

/// Replaces each $N in the form of an assembly statement.
std::string substitute(const std::string& form, const std::vector<std::string>& operands);

/// What a block mentions, so that only that is declared.
struct Uses {
  std::set<int> variables;
  std::set<int> parameters;
  std::set<int> functions;
  std::set<Array> arrays;

  void add(const Block& block);
  void add(const Expr& expr);
};

/// The uses of the body and of the functions that it calls.
Uses uses_of(const Kernel& kernel);

/// The symbol of a shared array. Static ones belong to one kernel.
std::string shared_symbol(const Kernel& kernel, Array array);

}  // namespace syncprove::fuzz
