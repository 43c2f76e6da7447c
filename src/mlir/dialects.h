// The parts of MLIR that the front end reads. Operations that need only their name and operands, such as those of
// `arith` and `index`, are matched by name, because each dialect's header costs seconds to compile.
//
// Do not call `hasTrait` here. A trait is identified by its name as the compiler spells it, and GCC's spelling is not
// that of the Clang that may have built MLIR, so the answer would always be no.
#pragma once

#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/NVGPU/IR/NVGPUDialect.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/IntegerSet.h>
#include <mlir/IR/RegionGraphTraits.h>
#include <mlir/Interfaces/VectorInterfaces.h>
#include <mlir/Pass/Pass.h>

namespace syncprove::plugin {

namespace affine = mlir::affine;
namespace cf = mlir::cf;
namespace gpu = mlir::gpu;
namespace memref = mlir::memref;
namespace nvgpu = mlir::nvgpu;
namespace scf = mlir::scf;

using llvm::ArrayRef;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;
using llvm::SmallVector;
using llvm::StringRef;
using mlir::Operation;
using mlir::Type;
using mlir::Value;
using mlir::ValueRange;

inline StringRef name_of(Operation* op) { return op->getName().getStringRef(); }

inline bool is_in_dialect(Operation* op, std::initializer_list<StringRef> dialects) {
  return llvm::is_contained(dialects, op->getName().getDialectNamespace());
}

}  // namespace syncprove::plugin
