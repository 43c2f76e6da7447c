#include "oracle/instruction.h"

#include <algorithm>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

namespace syncprove::oracle {
namespace {

template <typename T>
using Table = std::unordered_map<std::string_view, T>;

// clang-format off
const Table<Op> kOps = {
    {"mov", Op::Mov}, {"add", Op::Add}, {"sub", Op::Sub}, {"mul", Op::Mul}, {"mad", Op::Mad}, {"fma", Op::Mad},
    {"mul24", Op::Mul24}, {"mad24", Op::Mad24}, {"div", Op::Div}, {"rem", Op::Rem}, {"abs", Op::Abs}, {"neg", Op::Neg},
    {"min", Op::Min}, {"max", Op::Max}, {"and", Op::And}, {"or", Op::Or}, {"xor", Op::Xor}, {"not", Op::Not},
    {"lop3", Op::Lop3}, {"shl", Op::Shl}, {"shr", Op::Shr}, {"shf", Op::Shf}, {"popc", Op::Popc}, {"clz", Op::Clz},
    {"brev", Op::Brev}, {"bfind", Op::Bfind}, {"bfe", Op::Bfe}, {"bfi", Op::Bfi}, {"prmt", Op::Prmt},
    {"sqrt", Op::Sqrt}, {"rcp", Op::Rcp}, {"selp", Op::Selp}, {"set", Op::Set}, {"setp", Op::Setp}, {"cvt", Op::Cvt},
    {"cvta", Op::Cvta}, {"isspacep", Op::Isspacep}, {"ld", Op::Ld}, {"ldu", Op::Ld}, {"st", Op::St},
    {"atom", Op::Atom}, {"red", Op::Red}, {"cp.async.ca.shared.global", Op::Copy},
    {"cp.async.cg.shared.global", Op::Copy}, {"cp.async.commit_group", Op::CommitGroup},
    {"cp.async.wait_group", Op::WaitGroup}, {"cp.async.wait_all", Op::WaitAll}, {"membar", Op::Fence},
    {"bar.sync", Op::BarSync}, {"barrier.sync", Op::BarSync}, {"bar.arrive", Op::BarArrive},
    {"barrier.arrive", Op::BarArrive}, {"bar.red", Op::BarRed}, {"barrier.red", Op::BarRed},
    {"bar.warp.sync", Op::WarpSync}, {"shfl.sync", Op::Shfl}, {"vote.sync", Op::Vote}, {"redux.sync", Op::Redux},
    {"ldmatrix.sync.aligned", Op::Ldmatrix}, {"bra", Op::Bra}, {"call", Op::Call}, {"ret", Op::Ret},
    {"exit", Op::Exit}, {"trap", Op::Trap}};

const Table<Mode> kModes = {
    {"lo", Mode::Lo}, {"hi", Mode::Hi}, {"wide", Mode::Wide}, {"eq", Mode::Eq}, {"ne", Mode::Ne}, {"lt", Mode::Lt},
    {"le", Mode::Le}, {"gt", Mode::Gt}, {"ge", Mode::Ge}, {"ls", Mode::Ls}, {"hs", Mode::Hs}, {"equ", Mode::Equ},
    {"neu", Mode::Neu}, {"ltu", Mode::Ltu}, {"leu", Mode::Leu}, {"gtu", Mode::Gtu}, {"geu", Mode::Geu},
    {"num", Mode::Num}, {"nan", Mode::Nan}, {"and", Mode::And}, {"or", Mode::Or}, {"xor", Mode::Xor},
    {"add", Mode::Add}, {"min", Mode::Min}, {"max", Mode::Max}, {"inc", Mode::Inc}, {"dec", Mode::Dec},
    {"exch", Mode::Exch}, {"cas", Mode::Cas}, {"popc", Mode::Popc}, {"up", Mode::Up}, {"down", Mode::Down},
    {"bfly", Mode::Bfly}, {"idx", Mode::Idx}, {"all", Mode::All}, {"any", Mode::Any}, {"uni", Mode::Uni},
    {"ballot", Mode::Ballot}, {"l", Mode::Left}, {"r", Mode::Right}, {"wrap", Mode::Wrap}, {"clamp", Mode::Clamp},
    {"shiftamt", Mode::ShiftAmount}, {"to", Mode::To}, {"trans", Mode::Trans}, {"rn", Mode::Nearest},
    {"rni", Mode::NearestInteger}, {"rzi", Mode::ZeroInteger}, {"rmi", Mode::DownInteger}, {"rpi", Mode::UpInteger}};

const Table<Space> kSpaces = {
    {"global", Space::Global}, {"shared", Space::Shared}, {"shared::cta", Space::Shared}, {"local", Space::Local},
    {"param", Space::Local}};

// Cache hints, scopes that include the block, and shapes that the operands show anyway.
const std::unordered_set<std::string_view> kIgnored = {
    "ca", "cg", "cs", "nc", "wb", "wt", "L2::64B", "L2::128B", "L2::256B", "weak", "cta", "gl", "gpu", "sys", "v2",
    "v4", "x1", "x2", "x4", "m8n8"};
// clang-format on

std::optional<Type> parse_type(std::string_view word) {
  if (word == "pred") return Type{Type::Kind::Unsigned, 1};
  if (word == "f32" || word == "f64") return Type{Type::Kind::Float, static_cast<uint8_t>(word == "f32" ? 32 : 64)};
  static const Table<uint8_t> kWidths = {{"8", 8}, {"16", 16}, {"32", 32}, {"64", 64}};
  if (word.find_first_of("bus") != 0 || !kWidths.contains(word.substr(1))) return std::nullopt;
  return Type{word[0] == 's' ? Type::Kind::Signed : Type::Kind::Unsigned, kWidths.at(word.substr(1))};
}

bool apply_modifier(std::string_view word, Instruction& instruction) {
  if (const std::optional<Type> type = parse_type(word)) {
    if (instruction.type.bits == 0) instruction.type = *type;
    instruction.source_type = *type;
  } else if (kModes.contains(word)) {
    (instruction.mode == Mode::None ? instruction.mode : instruction.second_mode) = kModes.at(word);
  } else if (kSpaces.contains(word)) {
    instruction.space = kSpaces.at(word);
  } else if (word == "volatile" || word == "relaxed") {
    instruction.is_volatile = true;
  } else if (word == "aligned") {
    instruction.is_aligned = true;
  } else if (word == "sat" && instruction.op == Op::Cvt) {
    instruction.saturates = true;
  } else {
    return kIgnored.contains(word);
  }
  return true;
}

}  // namespace

Instruction decode_opcode(std::string_view text) {
  const auto unsupported = [&] { return Unsupported("instruction " + std::string(text)); };
  std::string_view name = text;
  while (!kOps.contains(name)) {
    if (name.find('.') == std::string_view::npos) throw unsupported();
    name = name.substr(0, name.rfind('.'));
  }
  Instruction instruction{.op = kOps.at(name), .is_aligned = name.starts_with("bar.")};
  for (size_t dot = name.size(); dot < text.size();) {
    const size_t next = std::min(text.find('.', dot + 1), text.size());
    if (!apply_modifier(text.substr(dot + 1, next - dot - 1), instruction)) throw unsupported();
    dot = next;
  }
  return instruction;
}

bool has_result(Op op) {
  return op <= Op::Ld || op == Op::Atom || op == Op::BarRed || (op >= Op::Shfl && op <= Op::Ldmatrix);
}

}  // namespace syncprove::oracle
