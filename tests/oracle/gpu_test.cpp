// Compares each form of instruction with a real GPU, on edge cases and random operands.
#include "oracle/gpu.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "oracle/floating.h"
#include "oracle/random.h"
#include "oracle/test_kernel.h"

namespace syncprove::oracle {
namespace {

constexpr uint32_t kThreads = 1024;
constexpr uint64_t kRounds = 4;

/// Code that computes register 0 of some width from registers 1 to 4. %p1 is the low bit of operand 3.
struct Form {
  std::string code;
  std::string result_type;
  std::string source_type;
};

std::string registers_for(const std::string& type) {
  if (type.ends_with("64")) return "%d";
  return type.ends_with("16") ? "%h" : "%r";
}

class Forms {
 public:
  using Names = std::vector<std::string>;

  /// In a pattern, {t} is the type and {r} the prefix of its registers.
  void add(const Names& types, const Names& patterns, const std::string& result_type = "") {
    for (const std::string& type : types) {
      for (const std::string& pattern : patterns) {
        const std::string code =
            fmt::format(fmt::runtime(pattern), fmt::arg("t", type), fmt::arg("r", registers_for(type)));
        all.push_back({code, result_type.empty() ? type : result_type, type});
      }
    }
  }

  void add_operations(const Names& types, const Names& opcodes, int operands, const std::string& result_type = "") {
    for (const std::string& opcode : opcodes) {
      std::string pattern = opcode + ".{t} " + (result_type.empty() ? "{r}" : registers_for(result_type)) + "0";
      for (int i = 1; i <= operands; ++i) pattern += fmt::format(", {{r}}{}", i);
      add(types, {pattern}, result_type);
    }
  }

  std::vector<Form> all;
};

const Forms::Names kIntegers = {"s16", "u16", "s32", "u32", "s64", "u64"};
const Forms::Names kFloats = {"f32", "f64"};

void add_integer_forms(Forms& forms) {
  forms.add_operations(kIntegers, {"add", "sub", "mul.lo", "mul.hi", "min", "max"}, 2);
  forms.add_operations(kIntegers, {"mad.lo", "mad.hi"}, 3);
  forms.add_operations({"s16", "s32", "s64"}, {"abs", "neg"}, 1);
  forms.add_operations({"s16", "u16"}, {"mul.wide"}, 2, "b32");
  forms.add_operations({"s32", "u32"}, {"mul.wide"}, 2, "b64");
  forms.add_operations({"s32", "u32"}, {"mul24.lo", "mul24.hi"}, 2);
  forms.add_operations({"s32", "u32"}, {"mad24.lo", "mad24.hi"}, 3);
  forms.add({"s32", "u32"}, {"mad.wide.{t} %d0, %r1, %r2, %d3"}, "b64");
  for (const std::string opcode : {"div", "rem"}) {
    forms.add(kIntegers,
              {"setp.eq.{t} %p0, {r}2, 0; selp.{t} {r}2, 3, {r}2, %p0; " + opcode + ".{t} {r}0, {r}1, {r}2"});
  }
}

void add_bit_forms(Forms& forms) {
  const Forms::Names bits = {"b16", "b32", "b64"};
  forms.add_operations(bits, {"and", "or", "xor"}, 2);
  forms.add_operations(bits, {"not"}, 1);
  forms.add(bits, {"shl.{t} {r}0, {r}1, %r2", "selp.{t} {r}0, {r}1, {r}2, %p1"});
  forms.add(kIntegers, {"shr.{t} {r}0, {r}1, %r2"});
  forms.add_operations({"b32", "b64"}, {"popc", "clz"}, 1, "b32");
  forms.add_operations({"b32", "b64"}, {"brev"}, 1);
  forms.add_operations({"s32", "u32", "s64", "u64"}, {"bfind", "bfind.shiftamt"}, 1, "b32");
  forms.add_operations({"b32"}, {"shf.l.wrap", "shf.l.clamp", "shf.r.wrap", "shf.r.clamp", "prmt"}, 3);
  // The ISA restricts positions and lengths to a byte.
  const std::string bytes = "and.b32 %r3, %r3, 255; and.b32 %r4, %r4, 255; ";
  forms.add({"s32", "u32", "s64", "u64"}, {bytes + "bfe.{t} {r}0, {r}1, %r3, %r4"});
  forms.add({"b32", "b64"}, {bytes + "bfi.{t} {r}0, {r}1, {r}2, %r3, %r4"});
  forms.add({"b32"}, {"lop3.b32 %r0, %r1, %r2, %r3, 0x96", "lop3.b32 %r0, %r1, %r2, %r3, 0x1b",
                      "mov.b32 %r0, {{%h1, %h2}}", "mov.b64 {{%r1, %r0}}, %d1"});
}

void add_comparisons(Forms& forms) {
  const auto add = [&](const Forms::Names& types, const Forms::Names& relations) {
    for (const std::string& relation : relations) {
      forms.add(types, {"setp." + relation + ".{t} %p0, {r}1, {r}2; selp.b32 %r0, 1, 0, %p0"}, "b32");
    }
  };
  add(kIntegers, {"eq", "ne", "lt", "le", "gt", "ge"});
  add({"u32"}, {"lo", "ls", "hi", "hs"});
  add(kFloats, {"eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"});
  forms.add({"s32"}, {"set.lt.u32.s32 %r0, %r1, %r2", "set.lt.f32.s32 %r0, %r1, %r2",
                      "setp.lt.and.s32 %p0|%p2, %r1, %r2, !%p1; selp.b32 %r0, 1, 0, %p0; selp.b32 %r0, 2, %r0, %p2"});
}

void add_floating_forms_and_conversions(Forms& forms) {
  forms.add_operations(kFloats, {"add", "sub", "mul", "div.rn", "min", "max"}, 2);
  forms.add_operations(kFloats, {"abs", "neg", "sqrt.rn", "rcp.rn"}, 1);
  forms.add_operations(kFloats, {"fma.rn"}, 3);
  forms.add_operations({"f64"}, {"cvt.rn.f32"}, 1, "f32");
  forms.add_operations({"f32"}, {"cvt.f64"}, 1, "f64");
  for (const std::string& real : kFloats) {
    forms.add_operations(kIntegers, {"cvt.rn." + real}, 1, real);
    for (const std::string rounding : {"cvt.rni.", "cvt.rzi.", "cvt.rmi.", "cvt.rpi."}) {
      for (const std::string& to : Forms::Names{real, "s32", "u32", "s64", "u64"})
        forms.add_operations({real}, {rounding + to}, 1, to);
    }
  }
  for (const std::string& to : kIntegers) {
    forms.add_operations(kIntegers, {"cvt." + to}, 1, to);
    forms.add_operations({"s8", "u8"}, {"cvt." + to}, 1, to);
  }
  forms.add_operations({"s32", "u32"}, {"cvt.s8", "cvt.u8", "cvt.sat.s8", "cvt.sat.u8", "cvt.sat.s16"}, 1, "b32");
}

void add_warp_and_atomic_forms(Forms& forms) {
  for (const std::string mode : {"up", "down", "bfly", "idx"}) {
    for (const std::string bounds : {"0", "0x1f", "0x101f", "0x1800", "0x1805"}) {
      forms.add({"b32"},
                {fmt::format("shfl.sync.{}.b32 %r0|%p0, %r1, %r2, {}, -1; @%p0 not.b32 %r0, %r0", mode, bounds)});
    }
  }
  const std::string rare = "and.b32 %r1, %r1, %r2; setp.ne.b32 %p1, %r1, 1; ";
  for (const std::string mode : {"all", "any", "uni"}) {
    forms.add({"b32"}, {fmt::format("{}vote.sync.{}.pred %p0, %p1, -1; selp.b32 %r0, 1, 0, %p0", rare, mode)});
  }
  forms.add({"b32"},
            {"vote.sync.ballot.b32 %r0, !%p1, -1", "bar.red.popc.u32 %r0, 0, %p1", "redux.sync.xor.b32 %r0, %r1, -1"});
  forms.add({"s32", "u32"}, {"redux.sync.add.{t} %r0, %r1, -1", "redux.sync.min.{t} %r0, %r1, -1"});
  // Lanes agree often enough only in a few bits.
  forms.add({"b32", "b64"},
            {"match.any.sync.{t} %r0, {r}1, -1", "and.{t} {r}1, {r}1, 0x80000003; match.any.sync.{t} %r0, {r}1, -1"},
            "b32");
  forms.add({"b32"},
            {"or.b32 %r1, %r1, %r2; or.b32 %r1, %r1, %r3; or.b32 %r1, %r1, %r4; and.b32 %r1, %r1, 1; "
             "match.all.sync.b32 %r0|%p0, %r1, -1; @%p0 xor.b32 %r0, %r0, 6",
             "and.b32 %r5, %t, 16; shl.b32 %r5, 0xffff, %r5; and.b32 %r1, %r1, 3; match.any.sync.b32 %r0, %r1, %r5",
             "and.b32 %r1, %t, 16; shl.b32 %r5, 0xffff, %r1; match.all.sync.b32 %r0, %r1, %r5"});
  const auto add_atomics = [&](const Forms::Names& types, const Forms::Names& modes) {
    for (const std::string& mode : modes) {
      forms.add(types, {"atom.global." + mode + ".{t} {r}0, [%out], {r}2" + (mode == "cas" ? ", {r}3" : "") +
                        "; ld.global.{t} {r}0, [%out]"});
    }
  };
  add_atomics({"s32", "u32", "u64"}, {"add", "min", "max"});
  add_atomics({"u32"}, {"inc", "dec"});
  add_atomics({"b32", "b64"}, {"and", "or", "xor", "exch", "cas"});
}

uint64_t random_operand(Random& random, const std::string& type) {
  if (type[0] == 'f' && random.percent(70)) {
    const double magnitude = random.percent(20)
                                 ? random.pick<double>({0, INFINITY, NAN, 1e-40})
                                 : std::ldexp(random.between(1, 20), random.between(-2, 64) / random.between(1, 8));
    const double value = random.percent(50) ? -magnitude : magnitude;
    return type == "f32" ? std::bit_cast<uint32_t>(static_cast<float>(value)) : std::bit_cast<uint64_t>(value);
  }
  if (random.percent(35)) return random.bits();
  if (random.percent(50)) return random.between(-3, 70);
  return (uint64_t{1} << random.pick({0, 7, 8, 15, 16, 23, 24, 31, 32, 63})) + random.between(-2, 1);
}

/// Each thread has four operands of eight bytes, and stores its result over the first.
std::string body_of(const Form& form) {
  std::string body = "mad.wide.u32 %out, %t, 32, %g;\n";
  for (int i = 1; i <= 4; ++i) {
    body += fmt::format("ld.global.b64 %d{0}, [%out+{1}]; cvt.u32.u64 %r{0}, %d{0}; cvt.u16.u64 %h{0}, %d{0};\n", i,
                        8 * i - 8);
  }
  body += "and.b32 %r5, %r3, 1; setp.ne.b32 %p1, %r5, 0;\n" + form.code + ";\n";
  return body + fmt::format("st.global.b{} [%out], {}0;", form.result_type.substr(1), registers_for(form.result_type));
}

bool are_equivalent(const std::string& type, uint64_t a, uint64_t b) {
  const Type real{Type::Kind::Float, static_cast<uint8_t>(type == "f32" ? 32 : 64)};
  return a == b || (type[0] == 'f' && std::isnan(to_double(real, a)) && std::isnan(to_double(real, b)));
}

void compare_with_gpu(Gpu& gpu, const Form& form, uint64_t round) {
  Random random(round);
  std::vector<uint64_t> operands(4 * kThreads);
  for (uint64_t& operand : operands) operand = random_operand(random, form.source_type);
  std::vector<uint32_t> words;
  for (const uint64_t operand : operands)
    words.insert(words.end(), {static_cast<uint32_t>(operand), static_cast<uint32_t>(operand >> 32)});

  Launch launch = test_launch(kThreads);
  launch.dynamic_shared_bytes = 0;
  launch.set_parameter(0, gpu.buffer_address());
  for (size_t i = 0; i < words.size(); ++i) launch.global_words[gpu.buffer_address() + 4 * i] = words[i];
  const std::vector<uint32_t> actual = gpu.run("k", launch, words);
  for (const auto& [address, word] : run_body(body_of(form), launch).global_words)
    words.at((address - gpu.buffer_address()) / 4) = word;

  for (size_t thread = 0; thread < kThreads; ++thread) {
    const auto result = [&](const std::vector<uint32_t>& memory) {
      return uint64_t{memory[8 * thread + 1]} << 32 | memory[8 * thread];
    };
    ASSERT_TRUE(are_equivalent(form.result_type, result(words), result(actual)))
        << fmt::format("{} on {:#x}: oracle {:#x}, GPU {:#x}", form.code,
                       fmt::join(std::span(operands).subspan(4 * thread, 4), " "), result(words), result(actual));
  }
}

std::vector<Form> all_forms() {
  Forms forms;
  add_integer_forms(forms);
  add_bit_forms(forms);
  add_comparisons(forms);
  add_floating_forms_and_conversions(forms);
  add_warp_and_atomic_forms(forms);
  return forms.all;
}

TEST(Arithmetic, EveryFormOfTheGpuComparisonRuns) {
  for (const Form& form : all_forms())
    EXPECT_TRUE(run_body(body_of(form), test_launch(32)).findings.empty()) << form.code;
}

TEST(Gpu, InstructionsGiveTheOraclesResults) {
  const auto gpu = Gpu::open();
  if (!gpu) GTEST_SKIP() << "no GPU";
  const std::vector<Form> forms = all_forms();
  for (const Form& form : forms) {
    SCOPED_TRACE(form.code);
    gpu->load(test_module(body_of(form)));
    for (uint64_t round = 0; round < kRounds; ++round) compare_with_gpu(*gpu, form, round);
  }
  fmt::print("{} forms compared on {} sets of operands each\n", forms.size(), kRounds * kThreads);
}

}  // namespace
}  // namespace syncprove::oracle
