// The entry point that `mlir-opt --load-pass-plugin` looks for.
#include <mlir/Tools/Plugins/PassPlugin.h>

#include "mlir/command.h"
#include "syncprove/mlir_passes.h"

extern "C" __attribute__((visibility("default"))) mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "syncprove", SYNCPROVE_VERSION, [] {
            syncprove::registerPasses();
            syncprove::plugin::register_command_pass();
          }};
}
