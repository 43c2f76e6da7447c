// A barrier in a helper goes only if every caller is known and can spare it.
// RUN: %eliminate %s | %only-checked-barriers

#workgroup = #gpu.address_space<workgroup>
!row = memref<128xf32, #workgroup>

gpu.module @kernels {
  // CHECK-LABEL: @spare(
  func.func private @spare() {
    gpu.barrier
    return
  }

  // CHECK-LABEL: @public(
  func.func @public() {
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    return
  }

  // CHECK-LABEL: @contested(
  func.func private @contested() {
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    return
  }

  // CHECK-LABEL: @also_called_elsewhere(
  func.func private @also_called_elsewhere() {
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    return
  }

  // CHECK-LABEL: @address_taken(
  func.func private @address_taken() {
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    return
  }

  // CHECK-LABEL: @called_twice(
  func.func private @called_twice() {
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    return
  }

  // CHECK-LABEL: @recursive(
  func.func private @recursive() {
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    func.call @recursive() : () -> ()
    return
  }

  func.func @elsewhere() {
    func.call @also_called_elsewhere() : () -> ()
    return
  }

  // CHECK-LABEL: @spares_private_helper(
  gpu.func @spares_private_helper(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    func.call @spare() : () -> ()
    %read0 = memref.load %a[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @spares_public_helper(
  gpu.func @spares_public_helper(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    memref.store %x, %a[%t] : !row
    func.call @public() : () -> ()
    gpu.barrier
    %read0 = memref.load %a[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @spares_contested_helper(
  gpu.func @spares_contested_helper(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    func.call @contested() : () -> ()
    %read0 = memref.load %a[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @needs_contested_helper(
  gpu.func @needs_contested_helper(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    memref.store %x, %a[%t] : !row
    func.call @contested() : () -> ()
    %read0 = memref.load %a[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @spares_helper_with_other_caller(
  gpu.func @spares_helper_with_other_caller(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    func.call @also_called_elsewhere() : () -> ()
    %read0 = memref.load %a[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @spares_helper_whose_address_is_taken(
  gpu.func @spares_helper_whose_address_is_taken() kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %address = func.constant @address_taken : () -> ()
    func.call @address_taken() : () -> ()
    gpu.return
  }

  // CHECK-LABEL: @calls_twice_and_needs_it_once(
  gpu.func @calls_twice_and_needs_it_once(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    func.call @called_twice() : () -> ()
    memref.store %x, %a[%t] : !row
    func.call @called_twice() : () -> ()
    %read0 = memref.load %a[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @calls_recursive_helper(
  gpu.func @calls_recursive_helper() kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    func.call @recursive() : () -> ()
    gpu.return
  }
}
