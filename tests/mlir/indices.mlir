// Index arithmetic. In each pair, the first kernel can spare a barrier that the second needs.
// RUN: %eliminate %s | %only-checked-barriers

#workgroup = #gpu.address_space<workgroup>
!row = memref<128xf32, #workgroup>
!wide = memref<512xf32, #workgroup>

gpu.module @kernels {
  // CHECK-LABEL: @own_element(
  gpu.func @own_element(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %read0 = memref.load %a[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @neighbours_element(
  gpu.func @neighbours_element(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %a[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @other_buffer(
  gpu.func @other_buffer(%x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %read0 = memref.load %b[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @same_buffer(
  gpu.func @same_buffer(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %a[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @read_then_read(
  gpu.func @read_then_read() workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %read0 = memref.load %a[%t] : !row
    gpu.barrier
    %read1 = memref.load %a[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @read_then_write(
  gpu.func @read_then_write(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %read0 = memref.load %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    memref.store %x, %a[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @index_dialect_round_trip(
  gpu.func @index_dialect_round_trip(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %up = index.shl %t, %c1
    %i = index.shru %up, %c1
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %read0 = memref.load %a[%i] : !row
    gpu.return
  }

  // CHECK-LABEL: @index_dialect_shift(
  gpu.func @index_dialect_shift(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %t = gpu.thread_id x
    %up = index.shl %t, %c1
    %i = index.shru %up, %c2
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %a[%i] : !row
    gpu.return
  }

  // CHECK-LABEL: @index_compare_below(
  gpu.func @index_compare_below(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c64 = arith.constant 64 : index
    %c100 = arith.constant 100 : index
    %t = gpu.thread_id x
    %low = index.cmp slt(%t, %c64)
    scf.if %low {
      memref.store %x, %a[%t] : !row
    }
    gpu.barrier
    %read0 = memref.load %a[%c100] : !row
    gpu.return
  }

  // CHECK-LABEL: @index_compare_above(
  gpu.func @index_compare_above(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c64 = arith.constant 64 : index
    %c100 = arith.constant 100 : index
    %t = gpu.thread_id x
    %low = index.cmp sge(%t, %c64)
    scf.if %low {
      memref.store %x, %a[%t] : !row
    }
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %a[%c100] : !row
    gpu.return
  }

  // CHECK-LABEL: @narrow_integer_fits(
  gpu.func @narrow_integer_fits(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %far = arith.muli %t, %c1 : index
    %byte = arith.index_cast %far : index to i8
    %i = arith.index_castui %byte : i8 to index
    memref.store %x, %w[%far] : !wide
    gpu.barrier
    %read0 = memref.load %w[%i] : !wide
    gpu.return
  }

  // CHECK-LABEL: @narrow_integer_wraps(
  gpu.func @narrow_integer_wraps(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c4 = arith.constant 4 : index
    %t = gpu.thread_id x
    %far = arith.muli %t, %c4 : index
    %byte = arith.index_cast %far : index to i8
    %i = arith.index_castui %byte : i8 to index
    memref.store %x, %w[%far] : !wide
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %w[%i] : !wide
    gpu.return
  }

  // CHECK-LABEL: @affine_identity(
  gpu.func @affine_identity(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %v = affine.load %a[(symbol(%t) - 256) mod 128] : !row
    gpu.return
  }

  // CHECK-LABEL: @affine_rotation(
  gpu.func @affine_rotation(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = affine.load %a[(symbol(%t) - 3) mod 128] : !row
    gpu.return
  }

  // CHECK-LABEL: @affine_floor(
  gpu.func @affine_floor(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %i = affine.apply affine_map<()[s] -> (((s * 3 - 299) floordiv 3 + 100) mod 128)>()[%t]
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %read0 = memref.load %a[%i] : !row
    gpu.return
  }

  // CHECK-LABEL: @affine_ceiling(
  gpu.func @affine_ceiling(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %i = affine.apply affine_map<()[s] -> (((s * 3 - 299) ceildiv 3 + 100) mod 128)>()[%t]
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %a[%i] : !row
    gpu.return
  }

  // CHECK-LABEL: @delinearize_and_back(
  gpu.func @delinearize_and_back(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %p:2 = affine.delinearize_index %t into (8, 16) : index, index
    %i = affine.linearize_index [%p#0, %p#1] by (8, 16) : index
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %read0 = memref.load %a[%i] : !row
    gpu.return
  }

  // CHECK-LABEL: @delinearize_and_transpose(
  gpu.func @delinearize_and_transpose(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %p:2 = affine.delinearize_index %t into (8, 16) : index, index
    %i = affine.linearize_index [%p#1, %p#0] by (16, 8) : index
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %a[%i] : !row
    gpu.return
  }

  // CHECK-LABEL: @lane_into_other_buffer(
  gpu.func @lane_into_other_buffer(%x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c32 = arith.constant 32 : index
    %t = gpu.thread_id x
    %lane = gpu.lane_id
    %group = arith.divui %t, %c32 : index
    %start = arith.muli %group, %c32 : index
    %i = arith.addi %start, %lane : index
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %read0 = memref.load %b[%i] : !row
    gpu.return
  }

  // CHECK-LABEL: @lane_is_not_thread_modulo_32(
  gpu.func @lane_is_not_thread_modulo_32(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c32 = arith.constant 32 : index
    %t = gpu.thread_id x
    %lane = gpu.lane_id
    %group = arith.divui %t, %c32 : index
    %start = arith.muli %group, %c32 : index
    %i = arith.addi %start, %lane : index
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %a[%i] : !row
    gpu.return
  }

  // CHECK-LABEL: @own_global_element(
  gpu.func @own_global_element(%g: memref<?xf32>, %x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %g[%t] : memref<?xf32>
    gpu.barrier
    %read0 = memref.load %g[%t] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: @global_arguments_may_alias(
  gpu.func @global_arguments_may_alias(%g: memref<?xf32>, %h: memref<?xf32>, %x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %g[%t] : memref<?xf32>
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %h[%t] : memref<?xf32>
    gpu.return
  }
}
