// Findings as diagnostics.
// RUN: not %mlir-opt --pass-pipeline='builtin.module(syncprove-check)' %s 2>&1 | FileCheck %s --implicit-check-not=error:

!row = memref<128xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  func.func private @external()

  func.func private @put(%a: !row, %i: index, %x: f32) {
    // CHECK-DAG: check.mlir:[[@LINE+1]]:5: note: thread {{[0-9]+}} {{.*}}writes
    memref.store %x, %a[%i] : !row
    return
  }

  gpu.func @race(%x: f32) workgroup(%a: !row) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    // CHECK-DAG: check.mlir:[[@LINE+1]]:5: note: called from here
    func.call @put(%a, %t, %x) : (!row, index, f32) -> ()
    // CHECK-DAG: error: {{.*}} [race]
    // CHECK-DAG: check.mlir:[[@LINE+1]]:10: note: thread {{[0-9]+}} {{.*}}reads
    %v = memref.load %a[%c0] : !row
    // CHECK: note: help: put a `gpu.barrier` between them
    gpu.return
  }

  // CHECK: check.mlir:[[@LINE+1]]:3: remark: kernel `repaired` is proved (shared: proved, global: unproved), assuming that the block is 128x1x1
  gpu.func @repaired(%x: f32) workgroup(%a: !row) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    func.call @put(%a, %t, %x) : (!row, index, f32) -> ()
    gpu.barrier
    %v = memref.load %a[%c0] : !row
    gpu.return
  }

  gpu.func @divergent() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    %low = arith.cmpi ult, %t, %c64 : index
    scf.if %low {
      // CHECK: check.mlir:[[@LINE+1]]:7: error: not all threads of the block reach this barrier [divergent-barrier]
      gpu.barrier
    }
    gpu.return
  }

  gpu.func @early_read(%g: memref<?xf32>) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %copy = nvgpu.device_async_copy %g[%t], %a[%t], 1 : memref<?xf32> to !row
    %group = nvgpu.device_async_create_group %copy
    gpu.barrier
    // CHECK: error: {{.*}} [async-hazard]
    %v = memref.load %a[%t] : !row
    nvgpu.device_async_wait %group
    gpu.return
  }

  // CHECK: check.mlir:[[@LINE+2]]:3: warning: kernel `opaque` is unproved
  // CHECK: note: `func.call` may touch any memory
  gpu.func @opaque() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    func.call @external() : () -> ()
    gpu.return
  }
}
