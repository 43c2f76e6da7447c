// Copies, atomics and unknown operations. In each pair, the first kernel can spare what the second needs.
// RUN: %eliminate %s | %only-checked-barriers

#workgroup = #gpu.address_space<workgroup>
!row = memref<128xf32, #workgroup>
!wide = memref<512xf32, #workgroup>

gpu.module @kernels {
  func.func private @external()
  memref.global @table : memref<128xf32> = uninitialized
  memref.global @flags : memref<128xf32> = uninitialized

  // CHECK-LABEL: @own_copy(
  gpu.func @own_copy(%g: memref<?xf32>) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %copy = nvgpu.device_async_copy %g[%t], %a[%t], 1 : memref<?xf32> to !row
    %group = nvgpu.device_async_create_group %copy
    gpu.barrier
    nvgpu.device_async_wait %group
    gpu.barrier
    %read0 = memref.load %a[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @neighbours_copy(
  gpu.func @neighbours_copy(%g: memref<?xf32>) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %copy = nvgpu.device_async_copy %g[%t], %a[%t], 1 : memref<?xf32> to !row
    %group = nvgpu.device_async_create_group %copy
    gpu.barrier
    nvgpu.device_async_wait %group
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %a[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @newer_group_is_not_read(
  gpu.func @newer_group_is_not_read(%g: memref<?xf32>) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %first = nvgpu.device_async_copy %g[%t], %a[%t], 1 : memref<?xf32> to !row
    %older = nvgpu.device_async_create_group %first
    %second = nvgpu.device_async_copy %g[%t], %b[%t], 1 : memref<?xf32> to !row
    %newer = nvgpu.device_async_create_group %second
    nvgpu.device_async_wait %older // CHECK: device_async_wait %{{[0-9]+}} {numGroups = 1 : i32}
    %read0 = memref.load %a[%t] : !row
    nvgpu.device_async_wait %newer // CHECK: device_async_wait %{{[0-9]+}}{{$}}
    %read1 = memref.load %b[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @newer_group_is_read(
  gpu.func @newer_group_is_read(%g: memref<?xf32>) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %first = nvgpu.device_async_copy %g[%t], %a[%t], 1 : memref<?xf32> to !row
    %older = nvgpu.device_async_create_group %first
    %second = nvgpu.device_async_copy %g[%t], %b[%t], 1 : memref<?xf32> to !row
    %newer = nvgpu.device_async_create_group %second
    nvgpu.device_async_wait %older // CHECK: device_async_wait %{{[0-9]+}}{{$}}
    %read0 = memref.load %b[%t] : !row
    nvgpu.device_async_wait %newer // CHECK: device_async_wait %{{[0-9]+}}{{$}}
    %read1 = memref.load %b[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @unknown_call_may_start_copies(
  gpu.func @unknown_call_may_start_copies() workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    func.call @external() : () -> ()
    %group = "nvgpu.device_async_create_group"() : () -> !nvgpu.device.async.token
    nvgpu.device_async_wait %group // CHECK: device_async_wait %{{[0-9]+}}{{$}}
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %a[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @atomic_on_other_buffer(
  gpu.func @atomic_on_other_buffer(%x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %old = memref.atomic_rmw addf %x, %a[%c0] : (f32, !row) -> f32
    gpu.barrier
    %read0 = memref.load %b[%c0] : !row
    gpu.return
  }

  // CHECK-LABEL: @atomic_then_load(
  gpu.func @atomic_then_load(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %old = memref.atomic_rmw addf %x, %a[%c0] : (f32, !row) -> f32
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %a[%c0] : !row
    gpu.return
  }

  // CHECK-LABEL: @plain_flag_elsewhere(
  gpu.func @plain_flag_elsewhere(%x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %table = memref.get_global @table : memref<128xf32>
    %flags = memref.get_global @flags : memref<128xf32>
    memref.store %x, %table[%t] : memref<128xf32>
    gpu.barrier
    memref.store %x, %flags[%t] : memref<128xf32>
    gpu.return
  }

  // CHECK-LABEL: @atomic_flag_publishes(
  gpu.func @atomic_flag_publishes(%x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %table = memref.get_global @table : memref<128xf32>
    %flags = memref.get_global @flags : memref<128xf32>
    memref.store %x, %table[%t] : memref<128xf32>
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %old = memref.atomic_rmw addf %x, %flags[%t] : (f32, memref<128xf32>) -> f32
    gpu.return
  }

  // CHECK-LABEL: @pure_operation(
  gpu.func @pure_operation(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %root = math.sqrt %x : f32
    gpu.return
  }

  // CHECK-LABEL: @external_call(
  gpu.func @external_call(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    func.call @external() : () -> ()
    gpu.return
  }

  // CHECK-LABEL: @read_before_raw_read(
  gpu.func @read_before_raw_read() workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %read0 = memref.load %a[%t] : !row
    gpu.barrier
    %pointer = llvm.mlir.zero : !llvm.ptr<3>
    %v = llvm.load %pointer : !llvm.ptr<3> -> f32
    gpu.return
  }

  // CHECK-LABEL: @write_before_raw_read(
  gpu.func @write_before_raw_read(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %pointer = llvm.mlir.zero : !llvm.ptr<3>
    %v = llvm.load %pointer : !llvm.ptr<3> -> f32
    gpu.return
  }

  // CHECK-LABEL: @global_read_before_raw_read(
  gpu.func @global_read_before_raw_read(%g: memref<?xf32>) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %read0 = memref.load %g[%t] : memref<?xf32>
    gpu.barrier
    %pointer = llvm.mlir.zero : !llvm.ptr
    %v = llvm.load %pointer : !llvm.ptr -> f32
    gpu.return
  }

  // CHECK-LABEL: @global_write_before_raw_read(
  gpu.func @global_write_before_raw_read(%g: memref<?xf32>, %x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %g[%t] : memref<?xf32>
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %pointer = llvm.mlir.zero : !llvm.ptr
    %v = llvm.load %pointer : !llvm.ptr -> f32
    gpu.return
  }

  // CHECK-LABEL: @pure_shuffle(
  gpu.func @pure_shuffle(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %one = arith.constant 1 : i32
    %got, %valid = gpu.shuffle xor %x, %one, %one : f32
    gpu.return
  }

  // CHECK-LABEL: @operation_without_declared_effects(
  gpu.func @operation_without_declared_effects(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %sum = gpu.all_reduce add %x uniform {} : (f32) -> f32
    gpu.return
  }

  // CHECK-LABEL: @analysis_goes_on_past_unknown_call(
  gpu.func @analysis_goes_on_past_unknown_call(%x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    func.call @external() : () -> ()
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %read0 = memref.load %b[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @copy_of_own_slice(
  gpu.func @copy_of_own_slice(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %slice = memref.subview %w[%t] [1] [1] : !wide to memref<1xf32, strided<[1], offset: ?>, #workgroup>
    %stack = memref.alloca() : memref<1xf32>
    memref.store %x, %w[%t] : !wide
    gpu.barrier
    memref.copy %slice, %stack : memref<1xf32, strided<[1], offset: ?>, #workgroup> to memref<1xf32>
    gpu.return
  }

  // CHECK-LABEL: @copy_of_longer_slice(
  gpu.func @copy_of_longer_slice(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %slice = memref.subview %w[%t] [2] [1] : !wide to memref<2xf32, strided<[1], offset: ?>, #workgroup>
    %stack = memref.alloca() : memref<2xf32>
    memref.store %x, %w[%t] : !wide
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    memref.copy %slice, %stack : memref<2xf32, strided<[1], offset: ?>, #workgroup> to memref<2xf32>
    gpu.return
  }

  // CHECK-LABEL: @declared_write_elsewhere(
  gpu.func @declared_write_elsewhere(%x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %read0 = memref.load %a[%m] : !row
    gpu.barrier
    linalg.fill ins(%x : f32) outs(%b : !row)
    gpu.return
  }

  // CHECK-LABEL: @declared_write_here(
  gpu.func @declared_write_here(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %read0 = memref.load %a[%m] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    linalg.fill ins(%x : f32) outs(%a : !row)
    gpu.return
  }

  // CHECK-LABEL: @settled_offset(
  gpu.func @settled_offset(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %cell = memref.alloc() : memref<128xindex, #workgroup>
    %unknown = builtin.unrealized_conversion_cast %t : index to index
    %own = memref.load %cell[%unknown] : memref<128xindex, #workgroup>
    %offset = memref.load %cell[%c0] : memref<128xindex, #workgroup>
    %i = arith.addi %t, %offset : index
    memref.store %x, %w[%i] : !wide
    gpu.barrier
    %read0 = memref.load %w[%i] : !wide
    gpu.return
  }

  // CHECK-LABEL: @racing_offset(
  gpu.func @racing_offset(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %cell = memref.alloc() : memref<128xindex, #workgroup>
    %unknown = builtin.unrealized_conversion_cast %t : index to index
    memref.store %t, %cell[%unknown] : memref<128xindex, #workgroup>
    %offset = memref.load %cell[%c0] : memref<128xindex, #workgroup>
    %i = arith.addi %t, %offset : index
    memref.store %x, %w[%i] : !wide
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %w[%i] : !wide
    gpu.return
  }

  // CHECK-LABEL: @sound_kernel(
  gpu.func @sound_kernel(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    gpu.barrier
    memref.store %x, %a[%t] : !row
    %read0 = memref.load %a[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @faulty_kernel_is_left_alone(
  gpu.func @faulty_kernel_is_left_alone(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    memref.store %x, %a[%t] : !row
    %read0 = memref.load %a[%m] : !row
    gpu.return
  }
}
