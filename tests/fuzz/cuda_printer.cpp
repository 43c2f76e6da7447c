#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "fuzz/printers.h"
#include "fuzz/statements.h"

namespace syncprove::fuzz {
namespace {

constexpr const char* kPrelude = R"(extern __shared__ ALIGNED uint4 dynamic_a[];
extern __shared__ ALIGNED uint4 dynamic_b[];
struct alignas(64) Map { char bytes[128]; };
struct Maps { Map load, store; };
#define INLINE static __device__ __forceinline__
INLINE int lane_id() { int lane; asm("mov.u32 %0, %%laneid;" : "=r"(lane)); return lane; }
INLINE unsigned fold(unsigned v) { return v; }
INLINE unsigned fold(uint2 v) { return v.x * 5 + v.y; }
INLINE unsigned fold(uint4 v) { return ((v.x * 5 + v.y) * 5 + v.z) * 5 + v.w; }
INLINE uint2 spread8(unsigned v) { return {v, v}; }
INLINE uint4 spread16(unsigned v) { return {v, v, v, v}; }
INLINE unsigned match_any(unsigned mask, int v) { return __match_any_sync(mask, v); }
INLINE unsigned match_all(unsigned mask, int v) { int agree; return __match_all_sync(mask, v, &agree); }
INLINE unsigned shared(const void* p) { return __cvta_generic_to_shared(p); }

)";

constexpr const char* kParameters = "char* in, char* out, char* control, int n0, int n1, int n2";

// clang-format off
const std::map<Op, std::string> kPatterns = {
    {Op::Add, "({} + {})"}, {Op::Sub, "({} - {})"}, {Op::Mul, "({} * {})"}, {Op::Div, "word(int({}) / int({}))"},
    {Op::DivUnsigned, "word(unsigned({}) / {})"}, {Op::Rem, "word(int({}) % int({}))"},
    {Op::RemUnsigned, "word(unsigned({}) % {})"}, {Op::Shl, "({} << {})"}, {Op::Shr, "word(int({}) >> {})"},
    {Op::ShrUnsigned, "word(unsigned({}) >> {})"}, {Op::And, "({} & {})"}, {Op::Or, "({} | {})"}, {Op::Xor, "({} ^ {})"},
    {Op::Min, "word(min(int({}), int({})))"}, {Op::MinUnsigned, "word(min(unsigned({}), unsigned({})))"},
    {Op::Max, "word(max(int({}), int({})))"}, {Op::LowByte, "word((unsigned char)({}))"},
    {Op::LowShortSigned, "word(short({}))"}, {Op::Select, "({} ? {} : {})"}, {Op::Less, "(int({}) < int({}))"},
    {Op::LessUnsigned, "(unsigned({}) < unsigned({}))"}, {Op::LessEqual, "(int({}) <= int({}))"},
    {Op::Equal, "({} == {})"}, {Op::NotEqual, "({} != {})"}, {Op::Both, "({} && {})"}, {Op::Either, "({} || {})"},
    {Op::Not, "!{}"}, {Op::PopCount, "word(__popc({}))"}};

const std::map<int, std::string> kElementTypes = {
    {1, "unsigned char"}, {2, "unsigned short"}, {4, "int"}, {8, "uint2"}, {16, "uint4"}, {128, "Map"}};

const std::map<std::string, std::string> kIntrinsics = {
    {"add", "atomicAdd"}, {"max", "atomicMax"}, {"or", "atomicOr"}, {"exch", "atomicExch"}, {"min", "atomicMin"},
    {"and", "atomicAnd"}, {"xor", "atomicXor"}, {"cas", "atomicCAS"}, {"up", "__shfl_up_sync"},
    {"down", "__shfl_down_sync"}, {"bfly", "__shfl_xor_sync"}, {"idx", "__shfl_sync"}};
// clang-format on

std::string source_of(const Expr& expr) {
  switch (expr.op) {
    case Op::Constant: return expr.value < 0 ? fmt::format("word({}ll)", expr.value) : std::to_string(expr.value);
    case Op::Variable: return fmt::format("v{}", expr.value);
    case Op::Parameter: return fmt::format("word(n{})", expr.value);
    case Op::ThreadId: return fmt::format("word(threadIdx.{})", "xyz"[expr.value]);
    case Op::BlockSize: return fmt::format("word(blockDim.{})", "xyz"[expr.value]);
    case Op::BlockId: return fmt::format("word(blockIdx.{})", "xyz"[expr.value]);
    case Op::GridSize: return fmt::format("word(gridDim.{})", "xyz"[expr.value]);
    case Op::LaneId: return "lane_id()";
    default: break;
  }
  std::array<std::string, 3> operands;
  for (size_t i = 0; i < expr.operands.size(); ++i) operands[i] = source_of(expr.operands[i]);
  return fmt::format(fmt::runtime(kPatterns.at(expr.op)), operands[0], operands[1], operands[2]);
}

class BodyPrinter {
 public:
  BodyPrinter(const Kernel& kernel, bool is_function) : kernel_(kernel), is_function_(is_function) {}

  std::string print(const Block& body) && {
    Uses uses;
    uses.add(body);
    uses.variables.insert(0);
    line("using word = {};", kernel_.computes_unsigned ? "unsigned" : "int");
    for (const int index : uses.variables)
      line("word v{} = {};", index, is_function_ && index == kArgument ? "argument" : "0");
    if (uses.arrays.contains(Array::Local)) line("uint4 scratch[{}];", kLocalBytes / 16);
    for (const Statement& statement : body) print_statement(statement);
    if (is_function_) line("return v0;");
    return " {\n" + code_ + "}\n\n";
  }

 private:
  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    code_ += std::string(2 * depth_, ' ') + fmt::format(format, std::forward<Arguments>(arguments)...) + "\n";
  }

  std::string base_of(Array array) const {
    static const std::map<Array, std::string> kNames = {{Array::In, "in"},           {Array::Out, "out"},
                                                        {Array::Control, "control"}, {Array::Local, "scratch"},
                                                        {Array::Passed, "passed"},   {Array::TensorMaps, "&maps"}};
    return is_shared(array) ? shared_symbol(kernel_, array) : kNames.at(array);
  }

  std::string element(const Place& place) const {
    std::string base = base_of(place.array);
    if (place.alternative != place.array) {
      base = fmt::format("({} ? (char*){} : (char*){})", source_of(place.condition), base, base_of(place.alternative));
    }
    const char* qualifier = place.is_volatile && place.bytes <= 4 ? "volatile " : "";
    return fmt::format("(({}{}*){})[{}]", qualifier, kElementTypes.at(place.bytes), base, source_of(place.index));
  }

  void print_nested(const Block& block) {
    ++depth_;
    for (const Statement& statement : block) print_statement(statement);
    --depth_;
  }

  void print_statement(const Statement& statement) {
    const auto& [kind, target, values, places, number, form, body, otherwise] = statement;
    const std::string first = values.empty() ? "" : source_of(values[0]);
    const std::string place = places.empty() ? "" : element(places[0]);
    const auto mask = [&] { return source_of(mask_of(statement)); };
    switch (kind) {
      case Kind::Assign: return line("v{} = {};", target, first);
      case Kind::Load: return line("v{} = fold({});", target, place);
      case Kind::Store:
        if (places[0].bytes <= 4) return line("{} = {};", place, first);
        return line("{} = spread{}({});", place, places[0].bytes, first);
      case Kind::Atomic:
        return line("v{} = {}(&{}, int({}){});", target, kIntrinsics.at(form), place, first,
                    values.size() == 2 ? ", int(" + source_of(values[1]) + ")" : "");
      case Kind::LoadMatrix: return print_matrix_load(statement);
      case Kind::Copy: return print_copy(statement);
      case Kind::Commit: return print_assembly("cp.async.commit_group");
      case Kind::Wait:
        return print_assembly(number < 0 ? "cp.async.wait_all" : fmt::format("cp.async.wait_group {}", number));
      case Kind::Barrier:
        if (form == "bar.sync" && number == 0) return line("__syncthreads();");
        return print_assembly(fmt::format("{} {}{}", form, number, values.empty() ? "" : ", " + first));
      case Kind::BarrierReduce:
        return line("v{} = __syncthreads_{}({} != 0);", target, form == "popc" ? "count" : form, first);
      case Kind::WarpBarrier: return line("__syncwarp({});", first);
      case Kind::Shuffle:
        return line("v{} = {}({}, int({}), {});", target, kIntrinsics.at(form), mask(), first, source_of(values[1]));
      case Kind::Vote: return line("v{} = __{}_sync({}, {});", target, form, mask(), first);
      case Kind::Redux: return line("v{} = __reduce_{}_sync({}, unsigned({}));", target, form, mask(), first);
      case Kind::Match: return line("v{} = match_{}({}, {});", target, form, mask(), first);
      case Kind::ActiveMask: return line("v{} = __activemask();", target);
      case Kind::Fence: return line("__threadfence_block();");
      case Kind::If: return print_if(statement);
      case Kind::Loop: return print_loop(statement);
      case Kind::Break:
      case Kind::Continue:
        if (loops_ == 0) return;
        return line("{};", kind == Kind::Break ? "break" : "continue");
      case Kind::Return: return line("return{};", is_function_ ? " v0" : "");
      case Kind::Call:
        return line("v0 += {}_f{}(in, out, control, n0, n1, n2, {}, (char*)&{});", kernel_.name, number, first, place);
      case Kind::Assembly: return print_with_operands(statement);
    }
  }

  void print_assembly(const std::string& instruction) { line(R"(asm volatile("{};" ::: "memory");)", instruction); }

  void print_with_operands(const Statement& assembly) {
    const char mode = assembly.form.find("wgmma") == std::string::npos ? '=' : '+';
    std::vector<std::string> outputs(assembly.number), inputs, numbers;
    for (int i = 0; i < assembly.number; ++i) outputs[i] = fmt::format(R"("{}r"(v{}))", mode, assembly.target + i);
    for (const Place& place : assembly.places) {
      inputs.push_back(is_shared(place.array) ? fmt::format(R"("r"(shared(&{})))", element(place))
                                              : fmt::format(R"("l"(&{}))", element(place)));
    }
    for (const Expr& value : assembly.values) inputs.push_back(fmt::format(R"("r"(word({})))", source_of(value)));
    while (numbers.size() < outputs.size() + inputs.size()) numbers.push_back(fmt::format("%{}", numbers.size()));
    std::string form = assembly.form;
    if (const size_t percent = form.find('%'); percent != std::string::npos) form.insert(percent, "%");
    line(R"(asm volatile("{}")", substitute(form, numbers));
    line(R"(  : {} : {} : "memory");)", fmt::join(outputs, ", "), fmt::join(inputs, ", "));
  }

  void print_matrix_load(const Statement& load) {
    const char* registers = load.number == 1 ? "%0" : (load.number == 2 ? "%0, %1" : "%0, %1, %2, %3");
    const char* outputs = load.number == 1 ? R"("=r"(m))" : R"("=r"(m.x), "=r"(m.y))";
    line("{{ {} m;", kElementTypes.at(4 * load.number));
    line(R"(  asm volatile("ldmatrix.sync.aligned.m8n8.x{0}{1}.shared.b16 {{{2}}}, [%{0}];")", load.number, load.form,
         registers);
    line(R"(    : {}{} : "r"(shared(&{})) : "memory");)", outputs, load.number == 4 ? R"(, "=r"(m.z), "=r"(m.w))" : "",
         element(load.places[0]));
    line("  v{} = fold(m); }}", load.target);
  }

  void print_copy(const Statement& copy) {
    const int bytes = copy.places[0].bytes;
    const bool may_fill = !copy.values.empty();
    line(R"(asm volatile("cp.async.ca.shared.global [%0], [%1], {}{};")", bytes, may_fill ? ", %2" : "");
    line(R"(  :: "r"(shared(&{})), "l"(&{}), "r"({}) : "memory");)", element(copy.places[0]), element(copy.places[1]),
         may_fill ? source_of(choose(copy.values[0], bytes, 0)) : "0");
  }

  void print_if(const Statement& branch) {
    line("if ({}) {{", source_of(branch.values[0]));
    print_nested(branch.body);
    if (!branch.otherwise.empty()) line("}} else {{");
    print_nested(branch.otherwise);
    line("}}");
  }

  void print_loop(const Statement& loop) {
    if (loop.number == 1 || loop.number == 2) line("#pragma unroll {}", loop.number);
    line("for (v{0} = {1}; {2}; v{0} = {3}) {{", loop.target, source_of(loop.values[0]), source_of(loop.values[1]),
         source_of(loop.values[2]));
    ++loops_;
    print_nested(loop.body);
    --loops_;
    line("}}");
  }

  const Kernel& kernel_;
  bool is_function_;
  std::string code_;
  int depth_ = 1;
  int loops_ = 0;
};

}  // namespace

std::string print_cuda_kernel(const Kernel& kernel) {
  std::string text;
  const Uses uses = uses_of(kernel);
  for (const Array array : {Array::SharedA, Array::SharedB}) {
    if (uses.arrays.contains(array))
      text += fmt::format("__shared__ ALIGNED uint4 {}[{}];\n", shared_symbol(kernel, array), kSharedBytes / 16);
  }
  for (const int function : uses.functions) {
    text += fmt::format("static __device__ __noinline__ int {}_f{}({}, int argument, char* passed)", kernel.name,
                        function, kParameters);
    text += BodyPrinter(kernel, true).print(kernel.functions[function]);
  }
  text += fmt::format("extern \"C\" __global__ void {}({}{})", kernel.name, kParameters,
                      kernel.arch != Arch::Ampere ? ", const __grid_constant__ Maps maps" : "");
  return text + BodyPrinter(kernel, false).print(kernel.body);
}

std::string print_cuda(std::span<const Kernel> kernels) {
  const bool has_tiles = !kernels.empty() && kernels[0].arch != Arch::Ampere;
  std::string text = fmt::format("#define ALIGNED __align__({})\n{}", has_tiles ? 1024 : 16, kPrelude);
  for (const Kernel& kernel : kernels) text += print_cuda_kernel(kernel);
  return text;
}

}  // namespace syncprove::fuzz
