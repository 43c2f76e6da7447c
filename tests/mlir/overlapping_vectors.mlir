// Every thread stores one vector, but each at its own offset, so neighbours put different values in one element.
// RUN: not %syncprove check %s --format json | FileCheck %s
// CHECK: "verdict": "faulty"
// CHECK: "severity": "error"

gpu.module @kernels {
  gpu.func @shifted() workgroup(%s: memref<256xf32, #gpu.address_space<workgroup>>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %v = arith.constant dense<[1.0, 2.0]> : vector<2xf32>
    vector.store %v, %s[%t] : memref<256xf32, #gpu.address_space<workgroup>>, vector<2xf32>
    gpu.return
  }
}
