// The PTX parser, and the writer that edits by the parser's byte offsets.
#include <gtest/gtest.h>

#include <algorithm>

#include "ptx/operand_parser.h"
#include "ptx/parser.h"
#include "ptx/writer.h"
#include "support/error.h"

namespace syncprove::test {
namespace {

using ptx::Operand;
using ptx::Statement;
using Action = ptx::SyncEdit::Action;

constexpr char kHeader[] = ".version 8.0\n.target sm_80\n.address_size 64\n";

/// The body starts on line 6.
std::string kernel_with(const std::string& body, const std::string& directives = "") {
  return kHeader + (".visible .entry k(.param .u32 n)" + directives + "\n{\n" + body + "\n}\n");
}

ptx::Module parse(const std::string& text) { return ptx::parse(text, "a.ptx"); }

std::string error_of(const std::string& text) {
  try {
    parse(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Parser, ReadsTheHeaderAndDeclarations) {
  const ptx::Module module =
      parse(std::string(kHeader) + ".extern .shared .align 16 .b8 dynamic[];\n.shared .v2 .f32 tile[4][8];");
  EXPECT_EQ(module.version_major, 8U);
  EXPECT_EQ(module.target, "sm_80");
  EXPECT_EQ(module.address_bits, 64U);
  ASSERT_EQ(module.variables.size(), 2U);
  EXPECT_TRUE(module.variables[0].is_extern);
  EXPECT_EQ(ptx::size_in_bytes(module.variables[0]), 0U);
  EXPECT_EQ(ptx::alignment_of(module.variables[0]), 16U);
  EXPECT_EQ(ptx::size_in_bytes(module.variables[1]), 256U);
  EXPECT_EQ(ptx::alignment_of(module.variables[1]), 8U);
}

TEST(Parser, ReadsEachKindOfOperand) {
  const ptx::Module module =
      parse(kernel_with("any.thing %r1|%p1, {%a, _}, [tile+-8], !%p2, 0f3F800000, 1.5, (x, y);"));
  const std::vector<Operand>& operands = module.functions[0].body[0].operands;
  std::vector<Operand::Kind> kinds(operands.size());
  std::transform(operands.begin(), operands.end(), kinds.begin(), [](const Operand& each) { return each.kind; });
  using Kind = Operand::Kind;
  ASSERT_EQ(kinds, (std::vector{Kind::Pair, Kind::Vector, Kind::Address, Kind::Name, Kind::Float32, Kind::Float64,
                                Kind::List}));
  EXPECT_EQ(operands[1].parts[1].name, "_");
  EXPECT_EQ(operands[2].name, "tile");
  EXPECT_EQ(operands[2].value, -8);
  EXPECT_TRUE(operands[3].negated);
  EXPECT_EQ(operands[4].value, 0x3f800000);
  EXPECT_EQ(operands[5].value, 0x3ff8000000000000);
}

TEST(Parser, ReadsIntegersInEveryBaseAndFoldsExpressions) {
  const std::pair<std::string, int64_t> integers[] = {{"0x1F", 31},  {"017", 15},   {"0b101", 5},
                                                      {"7U", 7},     {"-12", -12},  {"0xffffffffffffffff", -1},
                                                      {"2+3*4", 14}, {"1<<4|1", 17}};
  for (const auto& [text, value] : integers)
    EXPECT_EQ(parse(kernel_with("mov.b64 %r, " + text + ";")).functions[0].body[0].operands[1].value, value) << text;
}

TEST(Parser, GivesEachStatementItsBytesAndLine) {
  const std::string text = kernel_with("top: @!%p bra top; /* bar.sync 1;\n */ bar.sync\n 0 ; // ret;");
  const ptx::Module module = parse(text);
  const std::vector<Statement>& body = module.functions[0].body;
  const auto bytes_of = [&](const Statement& each) {
    return text.substr(each.span.begin, each.span.end - each.span.begin);
  };
  ASSERT_EQ(body.size(), 3U);
  EXPECT_EQ(body[0].kind, Statement::Kind::Label);
  EXPECT_EQ(bytes_of(body[1]), "@!%p bra top;");
  EXPECT_TRUE(body[1].guard_negated);
  EXPECT_EQ(bytes_of(body[2]), "bar.sync\n 0 ;");
  EXPECT_EQ(body[2].ptx_line, 7U);
}

TEST(Parser, LinksAnInlinedLineToItsCall) {
  const ptx::Module module =
      parse(kernel_with(".loc 1 20 3\n.loc 2 5 1, function_name $L__f, inlined_at 1 20 3\nret;") +
            ".file 1 \"a.cu\"\n.file 2 \"b.h\"\n");
  const ptx::SourceLine& inner = module.lines.at(module.functions[0].body[0].source_line);
  EXPECT_EQ(module.files.at(inner.file), "b.h");
  EXPECT_EQ(inner.line, 5U);
  EXPECT_EQ(module.lines.at(inner.inlined_at).line, 20U);
}

TEST(Parser, NamesThePlaceOfAnError) {
  for (const std::string body : {"mov.u32 %r1, ;", "ld.u32 %r1, [%r2;", "mov.u32 %r1, 1/0;",
                                 "mov.u64 %r1, 99999999999999999999;", "/* open", "@ ;"})
    EXPECT_EQ(error_of(kernel_with(body)).substr(0, 8), "a.ptx:6:") << error_of(kernel_with(body));
}

TEST(Parser, RefusesEveryTruncationOfAKernel) {
  const std::string text = kernel_with(".reg .b32 %r<2>;\n{ ld.param.u32 %r1, [n+0]; }\nret;");
  for (size_t size = text.find("k("); size <= text.rfind('}'); ++size)
    EXPECT_NE(error_of(text.substr(0, size)), "accepted") << text.substr(0, size);
}

TEST(Parser, BoundsNesting) {
  const auto nested = [](size_t depth) { return kernel_with(std::string(depth, '{') + std::string(depth, '}')); };
  EXPECT_EQ(error_of(nested(ptx::kMaxNesting / 2)), "accepted");
  EXPECT_NE(error_of(nested(ptx::kMaxNesting + 1)), "accepted");
}

/// Applies one edit to the kernel's first statement, and checks that the result can be read.
std::string edited(const std::string& text, Action action, ptx::KernelEdit edit = {}, uint32_t count = 0) {
  const ptx::Module module = parse(text);
  edit.kernel = module.functions.data();
  edit.edits = {{edit.kernel->body[0].span.begin, action, count}};
  std::string result = ptx::apply_edits(module, {edit});
  EXPECT_EQ(error_of(result), "accepted");
  return result;
}

ptx::KernelEdit for_block(uint32_t threads) { return {.shapes = {{{threads, 1, 1}}}}; }

TEST(Writer, KeepsEveryByteWhenThereIsNoEdit) {
  const std::string text = "\xef\xbb\xbf// \xc3\xa9\r\n" + kernel_with("\tbar.sync  0 ;\t\r") + '\0';
  const ptx::Module module = parse(text);
  EXPECT_EQ(ptx::apply_edits(module, {{.kernel = module.functions.data(), .shapes = {{}}}}), text);
}

TEST(Writer, RemovesOnlyTheStatement) {
  EXPECT_EQ(edited(kernel_with("@%p bar.sync 0; ret; // note"), Action::Remove),
            kernel_with("/* syncprove: barrier removed */ ret; // note"));
}

TEST(Writer, NarrowsWithTheMaskOfTheLanesThatExist) {
  EXPECT_EQ(edited(kernel_with("@!%p bar.sync 0;", " .reqntid 64"), Action::Narrow, for_block(64)),
            kernel_with("@!%p bar.warp.sync 0xffffffff;", " .reqntid 64"));
  EXPECT_EQ(edited(kernel_with("bar.sync 0;", " .reqntid 12"), Action::Narrow, for_block(12)),
            kernel_with("bar.warp.sync 0xfff;", " .reqntid 12"));
}

TEST(Writer, ALoosenedWaitAllStillCommits) {
  EXPECT_EQ(edited(kernel_with("cp.async.wait_group 0;"), Action::SetCount, {}, 2),
            kernel_with("cp.async.wait_group 2;"));
  EXPECT_EQ(edited(kernel_with("@%p cp.async.wait_all;"), Action::SetCount, {}, 1),
            kernel_with("@%p cp.async.commit_group; @%p cp.async.wait_group 1;"));
}

TEST(Writer, PinsOneShapeInPlaceOfTheBound) {
  EXPECT_EQ(edited(kernel_with("bar.sync 0;", " .maxntid 256, 1, 1"), Action::Narrow, for_block(64)),
            kernel_with("bar.warp.sync 0xffffffff;", " .reqntid 64, 1, 1"));
}

TEST(Writer, AnAssumptionCannotEscapeItsComment) {
  const ptx::Module module =
      parse(edited(kernel_with("bar.sync 0;"), Action::Remove, {.assumptions = {"n > 0\ntrap;"}}));
  EXPECT_TRUE(module.functions[0].body.empty());
}

}  // namespace
}  // namespace syncprove::test
