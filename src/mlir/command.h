// The plugin's side of `syncprove check`, `explain` and `opt` on `.mlir` files; cli/mlir_input.h has the other.
#pragma once

namespace syncprove::plugin {

void register_command_pass();

}  // namespace syncprove::plugin
