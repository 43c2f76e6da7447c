// Runs a few lines of PTX in the oracle.
#pragma once

#include <string>
#include <vector>

#include "oracle/oracle.h"
#include "oracle/program.h"
#include "ptx/parser.h"

namespace syncprove::oracle {

inline constexpr uint64_t kTestBuffer = 0x10000;
inline const std::string kWrite = "st.shared.u32 [%own], %t;\n";
inline const std::string kReadFar = "ld.shared.u32 %r0, [%far];\n";
inline const std::string kBarrier = "bar.sync 0;\n";

/// A kernel `k` around `body`, with these registers set: %t is the thread; %own, %next and %far are the shared
/// addresses of its word, its neighbour's and that of a thread in the other warp; %g is the buffer and %out its word
/// there.
inline std::string test_module(const std::string& body, const std::string& functions = "") {
  return ".version 8.0\n.target sm_80\n.address_size 64\n.shared .align 16 .b8 s[1024];\n" + functions + R"(
.visible .entry k(.param .u64 buffer, .param .u32 n) {
  .reg .b32 %t, %own, %next, %far, %r<8>; .reg .b64 %g, %out, %d<8>; .reg .b16 %h<8>; .reg .pred %p<8>;
  mov.u32 %t, %tid.x; mov.u32 %own, s; mad.lo.s32 %own, %t, 4, %own;
  mov.u32 %r0, s; xor.b32 %next, %t, 1; mad.lo.s32 %next, %next, 4, %r0;
  xor.b32 %far, %t, 32; mad.lo.s32 %far, %far, 4, %r0;
  ld.param.u64 %g, [buffer]; mad.wide.u32 %out, %t, 4, %g;
)" + body +
         "\n}\n";
}

inline Launch test_launch(uint32_t threads = 64, uint64_t seed = 0) {
  Launch launch{.block = {threads, 1, 1}, .global_fill = Fill::Iota, .seed = seed};
  launch.set_parameter(0, kTestBuffer);
  launch.set_parameter(1, 0, 0, 4);
  return launch;
}

inline Outcome run_body(const std::string& body, const Launch& launch = test_launch(),
                        const std::string& functions = "") {
  return run(load(ptx::parse(test_module(body, functions), "test.ptx"), "k"), launch);
}

}  // namespace syncprove::oracle
