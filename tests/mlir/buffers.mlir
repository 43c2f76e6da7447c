// Views and aliases. In each pair, the first kernel can spare a barrier that the second needs.
// RUN: %eliminate %s | %only-checked-barriers

#workgroup = #gpu.address_space<workgroup>
!row = memref<128xf32, #workgroup>
!wide = memref<512xf32, #workgroup>
!ring = memref<2x128xf32, #workgroup>
!bytes = memref<1024xi8, #workgroup>

gpu.module @kernels {
  memref.global "private" @first : !row = uninitialized
  memref.global "private" @second : !row = uninitialized
  memref.global @table : memref<128xf32> = uninitialized
  memref.global @other : memref<128xf32> = uninitialized

  // CHECK-LABEL: @subview_of_other_half(
  gpu.func @subview_of_other_half(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %upper = memref.subview %w[128] [128] [1] : !wide to memref<128xf32, strided<[1], offset: 128>, #workgroup>
    memref.store %x, %w[%t] : !wide
    gpu.barrier
    %v = memref.load %upper[%t] : memref<128xf32, strided<[1], offset: 128>, #workgroup>
    gpu.return
  }

  // CHECK-LABEL: @subview_overlaps(
  gpu.func @subview_overlaps(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %upper = memref.subview %w[127] [128] [1] : !wide to memref<128xf32, strided<[1], offset: 127>, #workgroup>
    memref.store %x, %w[%t] : !wide
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %upper[%t] : memref<128xf32, strided<[1], offset: 127>, #workgroup>
    gpu.return
  }

  // CHECK-LABEL: @rank_reduced_own_column(
  gpu.func @rank_reduced_own_column(%x: f32) workgroup(%r: !ring) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %column = memref.subview %r[0, %t] [2, 1] [1, 1] : !ring to memref<2xf32, strided<[128], offset: ?>, #workgroup>
    memref.store %x, %r[%c1, %t] : !ring
    gpu.barrier
    %v = memref.load %column[%c1] : memref<2xf32, strided<[128], offset: ?>, #workgroup>
    gpu.return
  }

  // CHECK-LABEL: @rank_reduced_neighbours_column(
  gpu.func @rank_reduced_neighbours_column(%x: f32) workgroup(%r: !ring) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c1 = arith.constant 1 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %column = memref.subview %r[0, %m] [2, 1] [1, 1] : !ring to memref<2xf32, strided<[128], offset: ?>, #workgroup>
    memref.store %x, %r[%c1, %t] : !ring
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %column[%c1] : memref<2xf32, strided<[128], offset: ?>, #workgroup>
    gpu.return
  }

  // CHECK-LABEL: @views_apart(
  gpu.func @views_apart(%x: f32) workgroup(%raw: !bytes) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c512 = arith.constant 512 : index
    %t = gpu.thread_id x
    %first = memref.view %raw[%c0][] : !bytes to !row
    %second = memref.view %raw[%c512][] : !bytes to !row
    memref.store %x, %first[%t] : !row
    gpu.barrier
    %v = memref.load %second[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @views_overlap(
  gpu.func @views_overlap(%x: f32) workgroup(%raw: !bytes) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c508 = arith.constant 508 : index
    %t = gpu.thread_id x
    %first = memref.view %raw[%c0][] : !bytes to !row
    %second = memref.view %raw[%c508][] : !bytes to !row
    memref.store %x, %first[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %second[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @dynamic_shared_apart(
  gpu.func @dynamic_shared_apart(%x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c512 = arith.constant 512 : index
    %t = gpu.thread_id x
    %one = gpu.dynamic_shared_memory : memref<?xi8, #workgroup>
    %same = gpu.dynamic_shared_memory : memref<?xi8, #workgroup>
    %first = memref.view %one[%c0][] : memref<?xi8, #workgroup> to !row
    %second = memref.view %same[%c512][] : memref<?xi8, #workgroup> to !row
    memref.store %x, %first[%t] : !row
    gpu.barrier
    %v = memref.load %second[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @dynamic_shared_overlaps(
  gpu.func @dynamic_shared_overlaps(%x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c256 = arith.constant 256 : index
    %t = gpu.thread_id x
    %one = gpu.dynamic_shared_memory : memref<?xi8, #workgroup>
    %same = gpu.dynamic_shared_memory : memref<?xi8, #workgroup>
    %first = memref.view %one[%c0][] : memref<?xi8, #workgroup> to !row
    %second = memref.view %same[%c256][] : memref<?xi8, #workgroup> to !row
    memref.store %x, %first[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %second[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @collapsed_own_element(
  gpu.func @collapsed_own_element(%x: f32) workgroup(%r: !ring) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %t = gpu.thread_id x
    %flat = memref.collapse_shape %r [[0, 1]] : !ring into memref<256xf32, #workgroup>
    %i = arith.addi %t, %c128 : index
    memref.store %x, %r[%c1, %t] : !ring
    gpu.barrier
    %v = memref.load %flat[%i] : memref<256xf32, #workgroup>
    gpu.return
  }

  // CHECK-LABEL: @collapsed_other_element(
  gpu.func @collapsed_other_element(%x: f32) workgroup(%r: !ring) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c1 = arith.constant 1 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %flat = memref.collapse_shape %r [[0, 1]] : !ring into memref<256xf32, #workgroup>
    %i = arith.addi %t, %c127 : index
    memref.store %x, %r[%c1, %t] : !ring
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %flat[%i] : memref<256xf32, #workgroup>
    gpu.return
  }

  // CHECK-LABEL: @expanded_own_element(
  gpu.func @expanded_own_element(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %t = gpu.thread_id x
    %t4 = arith.muli %t, %c4 : index
    %rows = memref.expand_shape %w [[0, 1]] output_shape [128, 4] : !wide into memref<128x4xf32, #workgroup>
    memref.store %x, %w[%t4] : !wide
    gpu.barrier
    %v = memref.load %rows[%t, %c0] : memref<128x4xf32, #workgroup>
    gpu.return
  }

  // CHECK-LABEL: @expanded_other_element(
  gpu.func @expanded_other_element(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %rows = memref.expand_shape %w [[0, 1]] output_shape [128, 4] : !wide into memref<128x4xf32, #workgroup>
    memref.store %x, %w[%t] : !wide
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %rows[%t, %c0] : memref<128x4xf32, #workgroup>
    gpu.return
  }

  // CHECK-LABEL: @transposed_own_element(
  gpu.func @transposed_own_element(%x: f32) workgroup(%r: !ring) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %columns = memref.transpose %r (i, j) -> (j, i) : !ring to memref<128x2xf32, strided<[1, 128]>, #workgroup>
    memref.store %x, %r[%c1, %t] : !ring
    gpu.barrier
    %v = memref.load %columns[%t, %c1] : memref<128x2xf32, strided<[1, 128]>, #workgroup>
    gpu.return
  }

  // CHECK-LABEL: @transposed_other_element(
  gpu.func @transposed_other_element(%x: f32) workgroup(%r: !ring) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c1 = arith.constant 1 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %columns = memref.transpose %r (i, j) -> (j, i) : !ring to memref<128x2xf32, strided<[1, 128]>, #workgroup>
    memref.store %x, %r[%c1, %t] : !ring
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %columns[%m, %c1] : memref<128x2xf32, strided<[1, 128]>, #workgroup>
    gpu.return
  }

  // CHECK-LABEL: @reinterpreted_apart(
  gpu.func @reinterpreted_apart(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c128 = arith.constant 128 : index
    %t = gpu.thread_id x
    %upper = memref.subview %w[256] [128] [1] : !wide to memref<128xf32, strided<[1], offset: 256>, #workgroup>
    %again = memref.reinterpret_cast %upper to offset: [%c128], sizes: [128], strides: [1]
      : memref<128xf32, strided<[1], offset: 256>, #workgroup> to memref<128xf32, strided<[1], offset: ?>, #workgroup>
    memref.store %x, %w[%t] : !wide
    gpu.barrier
    %v = memref.load %again[%t] : memref<128xf32, strided<[1], offset: ?>, #workgroup>
    gpu.return
  }

  // CHECK-LABEL: @reinterpreted_from_the_base(
  gpu.func @reinterpreted_from_the_base(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %upper = memref.subview %w[256] [128] [1] : !wide to memref<128xf32, strided<[1], offset: 256>, #workgroup>
    %again = memref.reinterpret_cast %upper to offset: [%c1], sizes: [128], strides: [1]
      : memref<128xf32, strided<[1], offset: 256>, #workgroup> to memref<128xf32, strided<[1], offset: ?>, #workgroup>
    memref.store %x, %w[%t] : !wide
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %again[%t] : memref<128xf32, strided<[1], offset: ?>, #workgroup>
    gpu.return
  }

  // CHECK-LABEL: @unranked_other_buffer(
  gpu.func @unranked_other_buffer(%x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %erased = memref.cast %b : !row to memref<*xf32, #workgroup>
    %back = memref.cast %erased : memref<*xf32, #workgroup> to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %v = memref.load %back[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @unranked_same_buffer(
  gpu.func @unranked_same_buffer(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %erased = memref.cast %a : !row to memref<*xf32, #workgroup>
    %back = memref.cast %erased : memref<*xf32, #workgroup> to !row
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %back[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @generic_own_element(
  gpu.func @generic_own_element(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %generic = memref.memory_space_cast %a : !row to memref<128xf32>
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %v = memref.load %generic[%t] : memref<128xf32>
    gpu.return
  }

  // CHECK-LABEL: @generic_neighbours_element(
  gpu.func @generic_neighbours_element(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %generic = memref.memory_space_cast %a : !row to memref<128xf32>
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %generic[%m] : memref<128xf32>
    gpu.return
  }

  // CHECK-LABEL: @selected_own_element(
  gpu.func @selected_own_element(%x: f32, %flag: i1) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %either = arith.select %flag, %a, %b : !row
    memref.store %x, %either[%t] : !row
    gpu.barrier
    %read0 = memref.load %b[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @selected_neighbours_element(
  gpu.func @selected_neighbours_element(%x: f32, %flag: i1) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %either = arith.select %flag, %a, %b : !row
    memref.store %x, %either[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %b[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @different_globals(
  gpu.func @different_globals(%x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %first = memref.get_global @first : !row
    %second = memref.get_global @second : !row
    memref.store %x, %first[%t] : !row
    gpu.barrier
    %v = memref.load %second[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @one_global(
  gpu.func @one_global(%x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %first = memref.get_global @first : !row
    %second = memref.get_global @first : !row
    memref.store %x, %first[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %second[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @different_device_globals(
  gpu.func @different_device_globals(%x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %table = memref.get_global @table : memref<128xf32>
    memref.store %x, %table[%t] : memref<128xf32>
    gpu.barrier
    %other = memref.get_global @other : memref<128xf32>
    %v = memref.load %other[%m] : memref<128xf32>
    gpu.return
  }

  // CHECK-LABEL: @argument_may_be_a_global(
  gpu.func @argument_may_be_a_global(%g: memref<?xf32>, %x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %table = memref.get_global @table : memref<128xf32>
    memref.store %x, %table[%t] : memref<128xf32>
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %g[%t] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: @stack_is_private(
  gpu.func @stack_is_private(%x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %scratch = memref.alloca() : memref<128xf32>
    memref.store %x, %scratch[%t] : memref<128xf32>
    gpu.barrier
    %v = memref.load %scratch[%m] : memref<128xf32>
    gpu.return
  }

  // CHECK-LABEL: @allocation_is_shared(
  gpu.func @allocation_is_shared(%x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %scratch = memref.alloc() : !row
    memref.store %x, %scratch[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %scratch[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @other_buffer_is_freed(
  gpu.func @other_buffer_is_freed() kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %first = memref.alloc() : !row
    %second = memref.alloc() : !row
    %v = memref.load %first[%m] : !row
    gpu.barrier
    memref.dealloc %second : !row
    gpu.return
  }

  // CHECK-LABEL: @read_buffer_is_freed(
  gpu.func @read_buffer_is_freed() kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %first = memref.alloc() : !row
    %second = memref.alloc() : !row
    %v = memref.load %first[%m] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    memref.dealloc %first : !row
    gpu.return
  }

  // CHECK-LABEL: @release_does_not_hold_back_the_next_use(
  gpu.func @release_does_not_hold_back_the_next_use(%n: index, %x: f32) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    scf.for %i = %c0 to %n step %c1 {
      %tile = memref.alloc() : !row
      gpu.barrier
      memref.store %x, %tile[%t] : !row
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      %v = memref.load %tile[%m] : !row
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      memref.dealloc %tile : !row
    }
    gpu.return
  }

  // CHECK-LABEL: @carried_known_buffer(
  gpu.func @carried_known_buffer(%n: index, %x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %strange = builtin.unrealized_conversion_cast %n : index to !row
    %last = scf.for %i = %c0 to %n step %c1 iter_args(%now = %b) -> !row {
      scf.yield %now : !row
    }
    memref.store %x, %a[%t] : !row
    gpu.barrier
    %v = memref.load %last[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @carried_unknown_buffer(
  gpu.func @carried_unknown_buffer(%n: index, %x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %strange = builtin.unrealized_conversion_cast %n : index to !row
    %last = scf.for %i = %c0 to %n step %c1 iter_args(%now = %b) -> !row {
      scf.yield %strange : !row
    }
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %last[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @whole_bytes(
  gpu.func @whole_bytes() kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %packed = memref.alloc() : memref<128xi8, #workgroup>
    %one = arith.constant 1 : i8
    memref.store %one, %packed[%t] : memref<128xi8, #workgroup>
    gpu.barrier
    %v = memref.load %packed[%t] : memref<128xi8, #workgroup>
    gpu.return
  }

  // CHECK-LABEL: @packed_nibbles(
  gpu.func @packed_nibbles() kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %packed = memref.alloc() : memref<128xi4, #workgroup>
    %one = arith.constant 1 : i4
    memref.store %one, %packed[%t] : memref<128xi4, #workgroup>
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %packed[%t] : memref<128xi4, #workgroup>
    gpu.return
  }
}
