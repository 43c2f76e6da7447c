// `syncprove check`, `explain` and `opt` on MLIR.
// RUN: %syncprove check %s --kernel spare --format json | FileCheck %s --check-prefix=PROVED
// PROVED: "verdict": "proved"
// RUN: sh -c '%syncprove check %s; echo "status $?"' | FileCheck %s --check-prefix=FAULTY
// FAULTY: error[race]
// FAULTY: status 1
// RUN: %syncprove explain %s --kernel spare | FileCheck %s --check-prefix=EXPLAIN
// EXPLAIN: redundant
// RUN: %syncprove opt %s --kernel spare -o %t.mlir
// RUN: mlir-opt %t.mlir | %only-checked-barriers
// RUN: echo 'gpu.nonsense(' > %t.broken.mlir
// RUN: sh -c '%syncprove check %t.broken.mlir 2>&1; echo "status $?"' | FileCheck %s --check-prefix=BROKEN
// BROKEN: broken.mlir:1: {{.*}}gpu.nonsense
// BROKEN: status 2
// RUN: sh -c '%syncprove check %s --block 64 2>&1; echo "status $?"' | FileCheck %s --check-prefix=SIZE
// SIZE: `--block 64,1,1` is not the block size of kernel `spare`
// SIZE: status 2

!row = memref<128xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // CHECK-LABEL: @spare(
  gpu.func @spare(%x: f32) workgroup(%a: !row) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %v = memref.load %a[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @racy(
  gpu.func @racy(%x: f32) workgroup(%a: !row) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    gpu.barrier // CHECK: gpu.barrier
    gpu.barrier // CHECK: gpu.barrier
    memref.store %x, %a[%t] : !row
    %v = memref.load %a[%c0] : !row
    gpu.return
  }
}
