// The cheap pass, and the pattern that does the same.
// RUN: %mlir-opt --pass-pipeline='builtin.module(syncprove-canonicalize-barriers)' %s | %only-checked-barriers
// RUN: %tools/mlir_library_user patterns %s | %only-checked-barriers

func.func private @external()

// CHECK-LABEL: @arithmetic_between(
func.func @arithmetic_between(%x: f32, %flag: i1) -> f32 {
  gpu.barrier {stays} // CHECK: gpu.barrier {stays}
  gpu.barrier
  %y = scf.if %flag -> f32 {
    %square = arith.mulf %x, %x : f32
    scf.yield %square : f32
  } else {
    scf.yield %x : f32
  }
  gpu.barrier
  return %y : f32
}

// CHECK-LABEL: @effects_between(
func.func @effects_between(%x: f32, %flag: i1, %cell: memref<f32>) {
  gpu.barrier {stays} // CHECK: gpu.barrier {stays}
  scf.if %flag {
    memref.store %x, %cell[] : memref<f32>
  }
  gpu.barrier {stays} // CHECK: gpu.barrier {stays}
  func.call @external() : () -> ()
  gpu.barrier {stays} // CHECK: gpu.barrier {stays}
  return
}

// CHECK-LABEL: @first_in_loop(
func.func @first_in_loop(%x: f32, %n: index, %cell: memref<f32>) {
  gpu.barrier {stays} // CHECK: gpu.barrier {stays}
  affine.for %i = 0 to %n {
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    gpu.barrier
    memref.store %x, %cell[] : memref<f32>
  }
  return
}
