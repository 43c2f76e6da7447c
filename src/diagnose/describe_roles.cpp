// Puts faults of mbarriers, named barriers, proxies and clusters into words.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "diagnose/describe.h"
#include "ir/print.h"

namespace syncprove::diagnose {
namespace {

using ordering::Conflict;
using values::Problem;
using witness::ProtocolFault;

constexpr size_t kMaxStalls = 6;

struct Wording {
  const char* rule;
  const char* message;
  std::array<const char*, 2> labels;
  const char* help;
};

constexpr Wording kEarlyArrival{"deadlock",
                                "an arrival can count towards the wrong phase of a barrier",
                                {"counts towards one phase", "is meant for the next, but can come first"},
                                "give the barrier the count of all who arrive in one phase, and let them wait for that "
                                "phase before they arrive again"};
constexpr Wording kStaleWait{
    "async-hazard",
    "a wait can take an earlier phase of the same parity for its own",
    {"may not have ended its phase yet", "then passes two phases early"},
    "let the thread wait for every phase in turn, or order it after the previous one in another way"};
constexpr Wording kMissedPhase{"deadlock",
                               "a waiter can fall two phases behind, and then waits for the wrong one",
                               {"waits for a phase", "can end the next one first"},
                               "make every waiter's release part of what the next phase waits for"};
constexpr Wording kLateExpectation{"deadlock",
                                   "bytes can be expected after their phase has ended",
                                   {"expects bytes", "can end the phase first"},
                                   "expect the bytes before the thread's own arrival"};
constexpr Wording kLifetime{"mbarrier-misuse",
                            "an mbarrier can be used outside its lifetime",
                            {"is not ordered with", "this"},
                            "put a barrier between `mbarrier.init` and every use, and between the last use and `inval` "
                            "or any reuse of the bytes"};
constexpr Wording kPeerExit{
    "peer-exit",
    "a block's shared memory can be reached while that block is not running",
    {"reaches another block", ""},
    "start and end the kernel with a cluster barrier; a relaxed one does not wait for earlier accesses"};
constexpr Wording kOverflow{"deadlock",
                            "more threads arrive at an mbarrier than its phase takes",
                            {"is one too many", ""},
                            "give `mbarrier.init` the number of arrivals in one phase"};
constexpr Wording kBadCount{
    "deadlock",
    "a barrier is given a count that it cannot take",
    {"gives the count", ""},
    "an mbarrier counts from 1 to 2^20 - 1; a named barrier counts whole warps, and all who meet at it must agree"};
constexpr Wording kSplitWarp{"divergent-barrier",
                             "the lanes of one warp are at different barriers",
                             {"is here", "is here"},
                             "a named barrier counts whole warps, so every lane must reach it"};

constexpr Wording kReinitialised{"mbarrier-misuse",
                                 "an mbarrier is initialised while it is still valid",
                                 {"initialises it", "initialises it again"},
                                 "let one thread initialise it, and run `mbarrier.inval` before it is used anew"};
constexpr Wording kPlainAccess{"mbarrier-misuse",
                               "the bytes of a valid mbarrier can be accessed as ordinary memory",
                               {"initialises it", "accesses its bytes"},
                               "keep the mbarrier apart from other data, or run `mbarrier.inval` first"};
constexpr Wording kFinalArrival{"mbarrier-misuse",
                                "a `.noComplete` arrival can end its phase",
                                {"can be the last to arrive", "ends the phase"},
                                "use a plain arrival, or let an arrival of the same phase follow it"};
constexpr Wording kForeignToken{"mbarrier-misuse",
                                "a wait is given a token that is not of its mbarrier",
                                {"waits with it", ""},
                                "pass the token that an arrival at the same mbarrier gave, or wait by parity"};
constexpr Wording kEndedEarly{"mbarrier-misuse",
                              "an mbarrier can be ended while a copy has yet to signal it",
                              {"lets a copy signal it", "ends it"},
                              "wait for every phase that has been started, before `inval`"};
constexpr Wording kMixedReduction{"divergent-barrier",
                                  "threads meet at one barrier, but not all with the same reduction",
                                  {"arrives here", "arrives here"},
                                  "`bar.red` can only meet `bar.red` of the same kind"};
constexpr Wording kChangedCell{"race",
                               "a value that steers the roles may be changed by a write that is not followed",
                               {"may write it", "relies on it"},
                               "keep counts and tile numbers in words of their own, written by one thread"};
constexpr Wording kUnseenPhase{"mbarrier-misuse",
                               "a thread can arrive at an mbarrier before any wait has seen its last phase end",
                               {"ends a phase", "can arrive for the next one"},
                               "let some thread wait for each phase, and order the next arrivals after that wait"};

constexpr Wording kLeakedColumns{"tensor-memory-misuse",
                                 "a block can end without freeing its tensor memory",
                                 {"allocates it", ""},
                                 "run `tcgen05.dealloc` on every path that follows, or return before the allocation"};
constexpr Wording kBadAllocation{
    "tensor-memory-misuse",
    "a block asks for tensor memory that it cannot get",
    {"asks for it", ""},
    "ask for a power of two from 32 to 512 columns, no more than the last time, at most 512 in all, and before "
    "`relinquish_alloc_permit`"};
constexpr Wording kBadRelease{"tensor-memory-misuse",
                              "a warp frees tensor memory that is not allocated",
                              {"frees it", ""},
                              "let one warp free each allocation once, with its address and its count of columns"};
constexpr Wording kStrayColumns{"tensor-memory-misuse",
                                "tensor memory can be used outside an allocation",
                                {"uses it", ""},
                                "allocate enough columns, and free them only after a barrier that follows every use"};

const Wording& wording_of(ProtocolFault::Kind kind) {
  using Kind = ProtocolFault::Kind;
  switch (kind) {
    case Kind::EarlyArrival: return kEarlyArrival;
    case Kind::StaleWait: return kStaleWait;
    case Kind::MissedPhase: return kMissedPhase;
    case Kind::LateExpectation: return kLateExpectation;
    case Kind::Overflow: return kOverflow;
    case Kind::BadCount: return kBadCount;
    case Kind::SplitWarp: return kSplitWarp;
    case Kind::PeerExit: return kPeerExit;
    case Kind::Reinitialised: return kReinitialised;
    case Kind::PlainAccess: return kPlainAccess;
    case Kind::FinalArrival: return kFinalArrival;
    case Kind::ForeignToken: return kForeignToken;
    case Kind::EndedEarly: return kEndedEarly;
    case Kind::MixedReduction: return kMixedReduction;
    case Kind::LeakedColumns: return kLeakedColumns;
    case Kind::BadAllocation: return kBadAllocation;
    case Kind::BadRelease: return kBadRelease;
    case Kind::StrayColumns: return kStrayColumns;
    default: return kLifetime;
  }
}

const Wording& wording_of(ordering::Slip::Kind kind) {
  static constexpr std::array kWordings{&kEarlyArrival, &kStaleWait,  &kMissedPhase,  &kLateExpectation,
                                        &kLifetime,     &kPeerExit,   &kFinalArrival, &kPlainAccess,
                                        &kChangedCell,  &kUnseenPhase};
  return *kWordings[static_cast<size_t>(kind)];
}

std::string who(const witness::Inputs& inputs, witness::Actor actor) {
  return fmt::format("thread {} (warp {}){}", actor.thread, actor.thread / ir::kWarpSize,
                     inputs.cluster.threads() > 1 ? fmt::format(" of block {}", actor.block) : "");
}

std::string stall_label(const ir::Kernel& kernel, const witness::Inputs& inputs, const ProtocolFault::Stall& stall) {
  const std::string barrier =
      stall.mbarrier  ? fmt::format("phase {} of the mbarrier at byte {} of `{}`", stall.phases, stall.mbarrier->offset,
                                    ir::variable_name(kernel.variables[stall.mbarrier->variable]))
      : stall.barrier ? fmt::format("barrier {}", *stall.barrier)
                      : "the cluster barrier";
  std::vector<std::string> lacks;
  if (stall.missing_arrivals > 0)
    lacks.push_back(fmt::format("{} of its {} arrivals never come", stall.missing_arrivals, stall.arrivals));
  if (stall.missing_bytes > 0) lacks.push_back(fmt::format("{} expected bytes never come", stall.missing_bytes));
  if (stall.missing_bytes < 0)
    lacks.push_back(fmt::format("{} bytes more have come than are expected", -stall.missing_bytes));
  if (lacks.empty()) lacks.emplace_back("the rest of the warp never comes");
  return fmt::format("{}{} for {}, but {}", who(inputs, stall.first),
                     stall.threads > 1 ? fmt::format(" and {} more wait", stall.threads - 1) : " waits", barrier,
                     fmt::join(lacks, " and "));
}

Finding warning(const char* rule, const char* message, Location location, const char* note, const char* help) {
  return {rule, message, {std::move(location)}, {note}, help};
}

}  // namespace

Finding describe_protocol_fault(const ir::Kernel& kernel, const witness::Inputs& inputs, const ProtocolFault& fault) {
  Finding finding{"deadlock", "threads wait for each other for ever"};
  finding.help =
      "on every path, each phase needs all its arrivals and exactly the bytes that it expects; a wait's parity must "
      "follow the phases";
  for (size_t i = 0; i < std::min(fault.stalls.size(), kMaxStalls); ++i)
    finding.locations.push_back(
        locate(kernel, kernel[fault.stalls[i].first.instruction].site, stall_label(kernel, inputs, fault.stalls[i])));
  if (fault.kind != ProtocolFault::Kind::Deadlock) {
    const Wording& wording = wording_of(fault.kind);
    finding = {wording.rule, wording.message, {}, {}, wording.help};
    const bool is_missing = fault.kind == ProtocolFault::Kind::Uninitialised && fault.actors.size() == 1;
    for (size_t i = 0; i < fault.actors.size() && fault.actors[i].instruction != ir::kNone; ++i) {
      const char* label = fault.kind != ProtocolFault::Kind::Uninitialised ? wording.labels[i]
                          : is_missing                                     ? "uses it when it has not been initialised"
                          : i == 0                                         ? "initialises it"
                                                                           : "can use it before that";
      finding.locations.push_back(locate(kernel, kernel[fault.actors[i].instruction].site,
                                         fmt::format("{} {}", who(inputs, fault.actors[i]), label)));
    }
  }
  add_witness({inputs, {fault.actors[0].thread, fault.actors.back().thread}}, finding);
  return finding;
}

Finding describe_slip(const ir::Kernel& kernel, const ordering::Slip& slip) {
  const Wording& wording = wording_of(slip.kind);
  Finding finding{wording.rule,
                  wording.message,
                  {locate(kernel, kernel[slip.first].site, fmt::format("this {}", wording.labels[0]))},
                  {kUndecided},
                  wording.help};
  if (slip.second != ir::kNone)
    finding.locations.push_back(
        locate(kernel, kernel[slip.second].site,
               slip.kind == ordering::Slip::Kind::Lifetime ? "this" : fmt::format("this {}", wording.labels[1])));
  if (slip.trust.in_fence) {
    return warning("mbarrier-misuse", "an mbarrier is initialised after the fence that publishes the others",
                   finding.locations[0],
                   "CUTLASS's GEMMs for pairs of blocks do this, but a relaxed arrival publishes only what was fenced",
                   "run `fence.mbarrier_init` after the last `mbarrier.init`");
  }
  if (slip.trust.in_lanes) {
    return warning(
        "race", "the lanes of a warp that arrive by one instruction are taken to do so at once", finding.locations[0],
        "DeepGEMM relies on this, but by the PTX ISA one lane's arrival may come a whole phase after another's",
        "let one thread make all of these arrivals, or put `__syncwarp()` between them");
  }
  if (slip.trust.in_products) {
    finding.locations.resize(1);
    if (slip.is_of_commit) {
      return warning("async-hazard", "a commit is taken to have arrived because a later one of its thread has",
                     finding.locations[0],
                     "Triton and DeepGEMM rely on this, but the PTX ISA orders only the products and not the arrivals",
                     "wait for the last phase of this mbarrier too");
    }
    return describe_warpgroup_wait(std::move(finding.locations));
  }
  return finding;
}

Finding describe_warpgroup_wait(std::vector<Location> locations) {
  Finding finding =
      warning("warpgroup-wait", "one warp's wait for a matrix product is taken to speak for its whole warpgroup", {},
              "CUTLASS relies on this, but the PTX ISA promises only that the waiting warp's own part is done",
              "let a thread of every warp release the buffer, or put a barrier for the warpgroup after the wait");
  finding.locations = std::move(locations);
  return finding;
}

Finding describe_elected_lane(const ir::Kernel& kernel, std::optional<unsigned> lane) {
  const auto elect = std::find_if(kernel.instructions.begin(), kernel.instructions.end(),
                                  [](const ir::Instruction& step) { return step.op == ir::Op::Elect; });
  Finding finding = warning("elected-lane", "the proof needs `elect.sync` to choose the lowest lane",
                            locate(kernel, elect->site, "which lane this chooses is not specified"), "",
                            "choose the thread in one way throughout: by election, or by its index");
  finding.notes = {lane ? fmt::format("it does not go through if lane {} is chosen", *lane)
                        : "trying the other lanes would take more than the limit on work"};
  return finding;
}

Finding describe_role_problem(const ir::Kernel& kernel, const Problem& problem) {
  const Location first = locate(kernel, problem.sites[0], "here");
  if (problem.kind == Problem::Kind::NarrowScope) {
    return warning("cluster-scope", "an arrival in another block has only the scope of its own", first,
                   "CUTLASS does the same, but the PTX ISA then orders no memory between the two blocks",
                   "add `.release.cluster` to the arrival");
  }
  if (problem.kind == Problem::Kind::NarrowWait) {
    return warning("cluster-scope", "a wait for another block has only the scope of its own", first,
                   "CUTLASS does the same, but the PTX ISA then orders no memory between the two blocks",
                   "add `.acquire.cluster` to the wait");
  }
  if (problem.kind == Problem::Kind::UnawaitedStage) {
    return warning("copy-in-flight-at-exit", "a pipeline may end before a stage that was committed has been awaited",
                   first, "libcu++ then invalidates an mbarrier that even an empty stage still has to signal",
                   "wait for every stage that is committed, or commit none past the last tile");
  }
  if (problem.kind == Problem::Kind::UnfencedRegisters) {
    return warning(
        "register-hazard", "a matrix product may start with no `wgmma.fence` since its registers were last used", first,
        "the PTX ISA leaves the result undefined", "put `wgmma.fence` before the first product of each batch");
  }
  if (problem.kind == Problem::Kind::LooseInit) {
    return warning("mbarrier-misuse", problem.reason.c_str(), first,
                   "libraries ship this, but the PTX ISA leaves it undefined",
                   "let one lane initialise each mbarrier that is used");
  }
  if (problem.kind == Problem::Kind::DoubleArrival) {
    return warning("deadlock", "a warp arrives at a named barrier and then waits at it, so it counts twice", first,
                   "FlashAttention starts its turns this way, but the PTX ISA advises against it",
                   "let another warp make the first arrival");
  }
  if (problem.kind == Problem::Kind::ForeignLanes) {
    return warning("tensor-memory-misuse", "a warp's address names lanes of tensor memory that are not its own", first,
                   "DeepGEMM counts on the hardware taking the warp's own lanes, which the PTX ISA does not promise",
                   "add `warp % 4 * 32 << 16` to the address");
  }
  if (problem.kind == Problem::Kind::FixedColumns) {
    return warning("tensor-memory-misuse", "an allocation of tensor memory is taken to start at column 0", first,
                   "that holds only while no other block on the multiprocessor has any",
                   "add the address that `tcgen05.alloc` gives, or allocate all 512 columns");
  }
  Finding finding{problem.kind == Problem::Kind::PeerExit         ? "peer-exit"
                  : problem.kind == Problem::Kind::TensorMisuse   ? "tensor-memory-misuse"
                  : problem.kind == Problem::Kind::MbarrierMisuse ? "mbarrier-misuse"
                                                                  : "deadlock",
                  problem.reason,
                  {},
                  {kUndecided}};
  for (const ir::SiteId site : problem.sites) finding.locations.push_back(locate(kernel, site, "here"));
  return finding;
}

Finding describe_missing_fence(const ir::Kernel& kernel, const Conflict& conflict,
                               const std::optional<check::Evidence>& evidence) {
  const std::string object = object_text(kernel, conflict.first, conflict.space);
  const std::string first = access_noun(kernel[conflict.first]), second = access_noun(kernel[conflict.second]);
  Finding finding{"proxy-fence", fmt::format("a {} {} {} after an ordinary {}, with no proxy fence between them",
                                             second, evidence ? "can use" : "may use", object, first)};
  if (object.starts_with('`')) finding.variable = object.substr(1, object.size() - 2);
  finding.locations = {
      locate(kernel, kernel[conflict.first].site,
             evidence ? touch_label(kernel, evidence->race.first) : "this " + first),
      locate(kernel, kernel[conflict.second].site,
             evidence ? touch_label(kernel, evidence->race.second) : "is not fenced from this " + second)};
  finding.help = fmt::format(
      "let each thread run `fence.proxy.async` after its {}, and before the barrier or arrival that follows", first);
  const bool is_asynchronous_store = kernel[conflict.first].op == ir::Op::BulkCopy;
  if (is_asynchronous_store) finding.help = "run `fence.proxy.async` after the wait that sees the `st.async` end";
  switch (evidence ? Conflict::Excuse::None : conflict.excuse) {
    case Conflict::Excuse::None:
      finding.notes.emplace_back(evidence ? "a barrier orders them, but only within one proxy" : kUndecided);
      if (evidence)
        add_witness({evidence->inputs, {evidence->race.first.thread, evidence->race.second.thread}}, finding);
      return finding;
    case Conflict::Excuse::LateFence:
      finding.message = fmt::format("a {} may use {} after an ordinary {} that is fenced only by other threads", second,
                                    object, first);
      finding.notes.emplace_back("the PTX ISA does not say whether a fence after the barrier is enough");
      break;
    default:
      finding.notes.emplace_back(
          is_asynchronous_store ? "the PTX ISA does not count `st.async` as part of the async proxy"
          : conflict.excuse == Conflict::Excuse::UnfencedRead
              ? "the PTX ISA asks for a fence here; some libraries ship without one, and others have failed for it"
              : "the PTX ISA asks for a fence here, but Triton and CUTLASS ship this order without one");
  }
  return finding;
}

}  // namespace syncprove::diagnose
