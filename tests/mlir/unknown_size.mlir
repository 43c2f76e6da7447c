// With no block size, only edits that hold for every size are made.
// RUN: %eliminate %s | %only-checked-barriers

#workgroup = #gpu.address_space<workgroup>
!row = memref<128xf32, #workgroup>
!ring = memref<2x128xf32, #workgroup>

gpu.module @kernels {
  // CHECK-LABEL: @other_buffer(
  gpu.func @other_buffer(%x: f32) workgroup(%a: !row, %b: !row) kernel {
    %t = gpu.thread_id x
    %read0 = memref.load %a[%t] : !row
    gpu.barrier
    memref.store %x, %b[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @same_thread_index_in_another_row(
  gpu.func @same_thread_index_in_another_row(%x: f32) workgroup(%a: !row) kernel {
    %t = gpu.thread_id x
    %read0 = memref.load %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    memref.store %x, %a[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @two_stages(
  gpu.func @two_stages(%n: index, %x: f32) workgroup(%r: !ring) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    scf.for %i = %c0 to %n step %c1 {
      %stage = arith.remui %i, %c2 : index
      memref.store %x, %r[%stage, %t] : !ring
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      %read0 = memref.load %r[%stage, %m] : !ring
      gpu.barrier
    }
    gpu.return
  }

  // CHECK-LABEL: @one_stage(
  gpu.func @one_stage(%n: index, %x: f32) workgroup(%r: !ring) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    scf.for %i = %c0 to %n step %c1 {
      %stage = arith.remui %i, %c1 : index
      memref.store %x, %r[%stage, %t] : !ring
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      %read0 = memref.load %r[%stage, %m] : !ring
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    }
    gpu.return
  }
}

// CHECK-LABEL: @one_dimension(
func.func @one_dimension(%n: index, %x: f32) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) workgroup(%a: !row) {
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %v = memref.load %a[%t] : !row
    gpu.terminator
  }
  return
}

// CHECK-LABEL: @two_dimensions(
func.func @two_dimensions(%n: index, %x: f32) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %c1) workgroup(%a: !row) {
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %a[%t] : !row
    gpu.terminator
  }
  return
}

// CHECK-LABEL: @only_large_blocks_wrap(
func.func @only_large_blocks_wrap(%n: index, %x: f32, %g: memref<?xf32>) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    %c512 = arith.constant 512 : index
    %i = arith.remui %t, %c512 : index
    memref.store %x, %g[%i] : memref<?xf32>
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %g[%i] : memref<?xf32>
    gpu.terminator
  }
  return
}

// CHECK-LABEL: @host_allocation(
func.func @host_allocation(%n: index, %x: f32, %g: memref<?xf32>) {
  %c1 = arith.constant 1 : index
  %h = memref.alloc(%n) : memref<?xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    memref.store %x, %g[%t] : memref<?xf32>
    gpu.barrier
    %v = memref.load %h[%t] : memref<?xf32>
    gpu.terminator
  }
  return
}

// CHECK-LABEL: @host_alias(
func.func @host_alias(%n: index, %x: f32, %g: memref<?xf32>, %flag: i1) {
  %c1 = arith.constant 1 : index
  %fresh = memref.alloc(%n) : memref<?xf32>
  %shifted = memref.reinterpret_cast %g to offset: [0], sizes: [%n], strides: [1] : memref<?xf32> to memref<?xf32>
  %h = arith.select %flag, %fresh, %shifted : memref<?xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    memref.store %x, %g[%t] : memref<?xf32>
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %h[%c1] : memref<?xf32>
    gpu.terminator
  }
  return
}

// CHECK-LABEL: @noalias_argument(
func.func @noalias_argument(%n: index, %x: f32, %g: memref<?xf32>, %h: memref<?xf32> {llvm.noalias}) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    memref.store %x, %g[%t] : memref<?xf32>
    gpu.barrier
    %v = memref.load %h[%t] : memref<?xf32>
    gpu.terminator
  }
  return
}

// CHECK-LABEL: @plain_arguments(
func.func @plain_arguments(%n: index, %x: f32, %g: memref<?xf32>, %h: memref<?xf32>) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    memref.store %x, %g[%t] : memref<?xf32>
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %h[%t] : memref<?xf32>
    gpu.terminator
  }
  return
}
