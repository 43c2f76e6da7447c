// What ptxas makes of PTX, read back with nvdisasm. SYNCPROVE_PTXAS and SYNCPROVE_NVDISASM name other programs than
// the toolkit's.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace syncprove::gpu {

struct Assembly {
  struct Usage {
    unsigned registers = 0;
    unsigned spill_bytes = 0;
  };

  std::string cubin;
  std::map<std::string, Usage> usage;  ///< By kernel
  std::vector<std::string> warnings;
};

struct MachineInstruction {
  std::string opcode;  ///< With its modifiers, as in `BAR.SYNC.DEFER_BLOCKING`
  std::string text;
  uint32_t ptx_line = 0;  ///< 0 unless it was assembled with lines

  bool synchronizes() const;
};

bool has_assembler();
bool has_disassembler();

/// Throws InputError, with ptxas's message.
Assembly assemble(const std::string& ptx, const std::string& architecture, bool with_lines);

/// By function, without padding. Throws InputError.
std::map<std::string, std::vector<MachineInstruction>> disassemble(const std::string& cubin);

/// How often each opcode occurs. Only those that synchronize keep their modifiers.
using Mix = std::map<std::string, int>;
Mix count_opcodes(const std::vector<MachineInstruction>& code);
/// Such as "BAR.SYNC 9 to 3, SHFL 0 to 5": the largest changes. Empty if there is none.
std::string describe_change(const Mix& before, const Mix& after);

bool is_cubin(const std::string& content);
/// Throws InputError if the file is damaged.
std::vector<std::string> kernels_in_cubin(const std::string& cubin);

}  // namespace syncprove::gpu
