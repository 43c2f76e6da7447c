// Uses the public header as a compiler would. Usage: mlir_library_user passes|patterns FILE
#include <mlir/InitAllDialects.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Transforms/WalkPatternRewriteDriver.h>

#include "syncprove/mlir_passes.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::MLIRContext context(registry);
  auto module = mlir::parseSourceFile<mlir::ModuleOp>(argv[2], &context);
  if (!module) return 2;
  if (llvm::StringRef(argv[1]) == "patterns") {
    mlir::RewritePatternSet patterns(&context);
    syncprove::populateCanonicalizeBarriersPatterns(patterns);
    mlir::walkAndApplyPatterns(*module, std::move(patterns));
  } else {
    mlir::PassManager manager(&context);
    manager.addPass(syncprove::createCanonicalizeBarriersPass());
    manager.addPass(syncprove::createEliminateBarriersPass({.blockSize = {128}}));
    manager.addPass(syncprove::createCheckPass({.strict = true}));
    if (mlir::failed(manager.run(*module))) return 1;
  }
  module->print(llvm::outs());
}
