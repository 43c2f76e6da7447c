#include "oracle/instruction.h"

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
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
    {"atom", Op::Atom}, {"red", Op::Red}, {"cp.async.ca", Op::Copy},
    {"cp.async.cg", Op::Copy}, {"cp.async.commit_group", Op::CommitGroup},
    {"cp.async.wait_group", Op::WaitGroup}, {"cp.async.wait_all", Op::WaitAll}, {"membar", Op::Fence},
    {"bar.sync", Op::BarSync}, {"barrier.sync", Op::BarSync}, {"bar.arrive", Op::BarArrive},
    {"barrier.arrive", Op::BarArrive}, {"bar.red", Op::BarRed}, {"barrier.red", Op::BarRed},
    {"bar.warp.sync", Op::WarpSync}, {"shfl.sync", Op::Shfl}, {"vote.sync", Op::Vote}, {"redux.sync", Op::Redux},
    {"match", Op::Match}, {"activemask", Op::ActiveMask},
    {"ldmatrix.sync.aligned", Op::Ldmatrix}, {"bra", Op::Bra}, {"call", Op::Call}, {"ret", Op::Ret},
    {"exit", Op::Exit}, {"trap", Op::Trap}, {"stmatrix.sync.aligned", Op::Stmatrix}, {"elect.sync", Op::Elect},
    {"mapa", Op::Mapa}, {"mbarrier.init", Op::Init}, {"mbarrier.inval", Op::Inval}, {"mbarrier.arrive", Op::Arrive},
    {"mbarrier.arrive_drop", Op::ArriveDrop}, {"mbarrier.expect_tx", Op::ExpectTx},
    {"mbarrier.complete_tx", Op::CompleteTx}, {"mbarrier.test_wait", Op::TestWait}, {"mbarrier.try_wait", Op::TestWait},
    {"mbarrier.pending_count", Op::PendingCount},
    {"cp.async.mbarrier.arrive", Op::CopyArrive}, {"fence.mbarrier_init", Op::InitFence},
    {"barrier.cluster.arrive", Op::ClusterArrive}, {"barrier.cluster.wait", Op::ClusterWait},
    {"cp.async.bulk", Op::BulkCopy}, {"cp.async.bulk.tensor", Op::TensorCopy},
    {"cp.async.bulk.commit_group", Op::BulkCommit}, {"cp.async.bulk.wait_group", Op::BulkWait},
    {"st.async", Op::StAsync}, {"fence.proxy.async", Op::ProxyFence}, {"wgmma.mma_async.sync.aligned", Op::Wgmma},
    {"wgmma.fence.sync.aligned", Op::WgmmaFence}, {"wgmma.commit_group.sync.aligned", Op::WgmmaCommit},
    {"wgmma.wait_group.sync.aligned", Op::WgmmaWait}, {"fence", Op::Fence}, {"st.bulk", Op::StBulk},
    {"clusterlaunchcontrol.try_cancel.async", Op::TryCancel},
    {"clusterlaunchcontrol.query_cancel.is_canceled", Op::IsCanceled},
    {"clusterlaunchcontrol.query_cancel.get_first_ctaid::x", Op::FirstBlock}, {"tcgen05.alloc", Op::Alloc},
    {"tcgen05.dealloc", Op::Dealloc}, {"tcgen05.relinquish_alloc_permit", Op::Relinquish}, {"tcgen05.ld", Op::TensorLd},
    {"tcgen05.st", Op::TensorSt}, {"tcgen05.wait::ld", Op::TensorWaitLd}, {"tcgen05.wait::st", Op::TensorWaitSt},
    {"tcgen05.mma", Op::Mma}, {"tcgen05.cp", Op::TensorCp}, {"tcgen05.commit", Op::TensorCommit},
    // These do nothing that the oracle can see, like a fence without a scope.
    {"tcgen05.fence::before_thread_sync", Op::Fence}, {"tcgen05.fence::after_thread_sync", Op::Fence},
    {"nanosleep", Op::Fence}, {"prefetch.tensormap", Op::Fence}, {"setmaxnreg.inc.sync", Op::Fence},
    {"setmaxnreg.dec.sync", Op::Fence}};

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
    {"rni", Mode::NearestInteger}, {"rzi", Mode::ZeroInteger}, {"rmi", Mode::DownInteger}, {"rpi", Mode::UpInteger},
    {"expect_tx", Mode::ExpectTx}, {"noComplete", Mode::NoComplete}, {"noinc", Mode::NoIncrement},
    {"parity", Mode::Parity}, {"read", Mode::Read}};

const Table<Space> kSpaces = {
    {"global", Space::Global}, {"shared", Space::Shared}, {"shared::cta", Space::Shared}, {"local", Space::Local},
    {"param", Space::Local}, {"shared::cluster", Space::Cluster}};

const Table<Scope> kScopes = {
    {"cta", Scope::Block}, {"cluster", Scope::Cluster}, {"gl", Scope::Device}, {"gpu", Scope::Device},
    {"sys", Scope::Device}};

/// Rows, and the bits in each. The shapes of four rows and of two halves are left out.
const Table<std::pair<uint16_t, uint16_t>> kTensorShapes = {
    {"32x32b", {32, 32}}, {"16x64b", {16, 64}}, {"16x128b", {16, 128}}, {"16x256b", {16, 256}},
    {"128x256b", {128, 256}}, {"128x128b", {128, 128}}, {"64x128b", {64, 128}}, {"32x128b", {32, 128}}};

/// The bits in an element of A and B.
const Table<uint8_t> kKinds = {{"kind::f16", 16}, {"kind::tf32", 32}, {"kind::f8f6f4", 8}, {"kind::i8", 8}};

// Cache hints, and shapes that the operands show anyway.
const std::unordered_set<std::string_view> kIgnored = {
    "ca", "cg", "cs", "nc", "wb", "wt", "L2::64B", "L2::128B", "L2::256B", "weak", "v2", "v4", "x1", "x2", "x4",
    "m8n8"};

// The same for Hopper's and Blackwell's instructions.
const std::unordered_set<std::string_view> kIgnoredOnHopper = {
    "1d", "2d", "3d", "4d", "5d", "tile", "bulk_group", "mbarrier::complete_tx::bytes", "L2::cache_hint", "f16", "bf16",
    "tf32", "e4m3", "e5m2", "satfinite", "sync", "cta_group::1", "x8", "x16", "x32", "x64", "x128", "warpx4",
    "warpx2::02_13", "warpx2::01_23", "mbarrier::arrive::one"};
// clang-format on

std::optional<Type> parse_type(std::string_view word) {
  if (word == "pred") return Type{Type::Kind::Unsigned, 1};
  if (word == "f32" || word == "f64") return Type{Type::Kind::Float, static_cast<uint8_t>(word == "f32" ? 32 : 64)};
  static const Table<uint8_t> kWidths = {{"8", 8}, {"16", 16}, {"32", 32}, {"64", 64}, {"128", 128}};
  if (word.find_first_of("bus") != 0 || !kWidths.contains(word.substr(1))) return std::nullopt;
  return Type{word[0] == 's' ? Type::Kind::Signed : Type::Kind::Unsigned, kWidths.at(word.substr(1))};
}

bool apply_ordering(std::string_view word, Instruction& instruction) {
  if (word == "volatile" || word == "relaxed") {
    instruction.is_volatile = instruction.is_relaxed = true;
    if (word == "volatile") instruction.scope = Scope::Device;
  } else if (word == "acquire" || word == "release" || word == "acq_rel" || word == "sc") {
    instruction.acquires = word != "release";
    instruction.releases = word != "acquire";
    instruction.is_sequential = word == "sc";
    instruction.is_volatile = instruction.op == Op::Ld || instruction.op == Op::St;
  } else if (kScopes.contains(word)) {
    instruction.scope = kScopes.at(word);
  } else {
    return false;
  }
  return true;
}

bool apply_tensor_modifier(std::string_view word, Instruction& instruction) {
  if (kTensorShapes.contains(word)) {
    std::tie(instruction.rows, instruction.columns) = kTensorShapes.at(word);
  } else if (kKinds.contains(word)) {
    instruction.type.bits = kKinds.at(word);
  } else if (word == "cta_group::2") {
    instruction.is_paired = true;
  } else if (word == "pack::16b" || word == "unpack::16b") {
    instruction.packs = true;
  } else {
    return false;
  }
  return true;
}

bool apply_modifier(std::string_view word, Instruction& instruction) {
  if (const std::optional<Type> type = parse_type(word)) {
    if (instruction.type.bits == 0) instruction.type = *type;
    instruction.source_type = *type;
  } else if (kModes.contains(word)) {
    (instruction.mode == Mode::None ? instruction.mode : instruction.second_mode) = kModes.at(word);
  } else if (kSpaces.contains(word)) {
    (instruction.space == Space::Generic ? instruction.space : instruction.source_space) = kSpaces.at(word);
  } else if (word == "multicast::cluster" || word == "multicast::cluster::all") {
    instruction.multicasts = true;
  } else if (word.starts_with("m64n") && instruction.op == Op::Wgmma) {
    instruction.columns = std::stoi(std::string(word.substr(4)));
  } else if (word == "aligned") {
    instruction.is_aligned = true;
  } else if (word == "sat" && instruction.op == Op::Cvt) {
    instruction.saturates = true;
  } else {
    return apply_ordering(word, instruction) || apply_tensor_modifier(word, instruction) || kIgnored.contains(word) ||
           (instruction.op == Op::Match && word == "sync") ||
           (instruction.op >= Op::Init && kIgnoredOnHopper.contains(word));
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
  const Op op = instruction.op;
  instruction.is_sequential |= name == "membar";
  // A register holds 64 bits, which is enough for the answer of `try_cancel` and for no other wide value.
  if (instruction.type.bits > 64 && op != Op::Ld && op != Op::Mov && op != Op::TryCancel) throw unsupported();
  if ((op == Op::Atom || op == Op::Red) && instruction.scope == Scope::Weak) instruction.scope = Scope::Device;
  if (op == Op::Fence && !instruction.acquires && !instruction.releases)
    instruction.acquires = instruction.releases = instruction.scope != Scope::Weak;
  return instruction;
}

bool has_result(Op op) {
  return op <= Op::Ld || op == Op::Atom || op == Op::BarRed || (op >= Op::Shfl && op <= Op::Ldmatrix) ||
         op == Op::Elect || op == Op::Arrive || op == Op::ArriveDrop || op == Op::TestWait || op == Op::Wgmma ||
         op == Op::TensorLd || op == Op::PendingCount;
}

}  // namespace syncprove::oracle
