// Where a block size comes from, what the passes say, and the library's entry points.
// RUN: %eliminate %s | FileCheck %s --check-prefixes=CHECK,UNKNOWN --implicit-check-not=gpu.barrier
// RUN: %mlir-opt --pass-pipeline='builtin.module(syncprove-eliminate-barriers{block-size=128})' %s \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GIVEN --implicit-check-not=gpu.barrier
// RUN: %tools/mlir_library_user passes %s | FileCheck %s --check-prefixes=CHECK,GIVEN --implicit-check-not=gpu.barrier
// RUN: %mlir-opt --pass-pipeline='builtin.module(syncprove-eliminate-barriers{remarks statistics})' %s 2>&1 >/dev/null \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: not %mlir-opt --pass-pipeline='builtin.module(syncprove-eliminate-barriers{block-size=64,64})' %s 2>&1 \
// RUN:   | FileCheck %s --check-prefix=INVALID
// INVALID: error: `block-size` takes one to three positive extents

!row = memref<128xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    // CHECK-LABEL: gpu.func @launched_once(
    // CHECK-SAME: known_block_size = array<i32: 128, 1, 1>
    gpu.func @launched_once(%x: f32) workgroup(%a: !row) kernel {
      %t = gpu.thread_id x
      memref.store %x, %a[%t] : !row
      // REMARK: options.mlir:[[@LINE+1]]:7: remark: barrier removed: any two accesses round it
      gpu.barrier
      %v = memref.load %a[%t] : !row
      gpu.return
    }

    // CHECK-LABEL: gpu.func @launched_two_ways(
    // GIVEN-SAME: known_block_size = array<i32: 128, 1, 1>
    // UNKNOWN-SAME: kernel {{{$}}
    gpu.func @launched_two_ways() workgroup(%a: !row) kernel {
      %t = gpu.thread_id x
      %v = memref.load %a[%t] : !row
      // REMARK: options.mlir:[[@LINE+1]]:7: remark: barrier kept: it orders the read at line [[@LINE-1]] and the write
      gpu.barrier // UNKNOWN: gpu.barrier
      // REMARK: options.mlir:[[@LINE+1]]:7: note: write by thread
      memref.store %v, %a[%t] : !row
      gpu.return
    }
  }

  func.func @main(%x: f32, %n: index) {
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    gpu.launch_func @kernels::@launched_once blocks in (%c1, %c1, %c1) threads in (%c128, %c1, %c1) args(%x : f32)
    gpu.launch_func @kernels::@launched_two_ways blocks in (%c1, %c1, %c1) threads in (%c128, %c1, %c1)
    gpu.launch_func @kernels::@launched_two_ways blocks in (%c1, %c1, %c1) threads in (%c128, %n, %c1)
    return
  }
}
// REMARK: remark: barriers-removed: 1, barriers-kept: 1, waits-loosened: 0
