// Branches and loops. In each pair, the first kernel can spare a barrier that the second needs.
// RUN: %eliminate %s | %only-checked-barriers

#workgroup = #gpu.address_space<workgroup>
!row = memref<128xf32, #workgroup>
!ring = memref<2x128xf32, #workgroup>

gpu.module @kernels {
  // CHECK-LABEL: @two_stages(
  gpu.func @two_stages(%n: index, %x: f32) workgroup(%r: !ring) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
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
  gpu.func @one_stage(%n: index, %x: f32) workgroup(%r: !ring) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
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

  // CHECK-LABEL: @affine_two_stages(
  gpu.func @affine_two_stages(%n: index, %x: f32) workgroup(%r: !ring) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    affine.for %i = 0 to %n step 1 {
      affine.store %x, %r[%i mod 2, symbol(%t)] : !ring
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      %v = affine.load %r[%i mod 2, 127 - symbol(%t)] : !ring
      gpu.barrier
    }
    gpu.return
  }

  // CHECK-LABEL: @affine_step_skips_a_stage(
  gpu.func @affine_step_skips_a_stage(%n: index, %x: f32) workgroup(%r: !ring) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    affine.for %i = 0 to %n step 2 {
      affine.store %x, %r[%i mod 2, symbol(%t)] : !ring
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      %v = affine.load %r[%i mod 2, 127 - symbol(%t)] : !ring
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    }
    gpu.return
  }

  // CHECK-LABEL: @buffers_swap(
  gpu.func @buffers_swap(%n: index, %x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %last:2 = scf.for %i = %c0 to %n step %c1 iter_args(%now = %a, %next = %b) -> (!row, !row) {
      memref.store %x, %now[%t] : !row
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      %v = memref.load %now[%m] : !row
      gpu.barrier
      scf.yield %next, %now : !row, !row
    }
    gpu.return
  }

  // CHECK-LABEL: @buffers_do_not_swap(
  gpu.func @buffers_do_not_swap(%n: index, %x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %last:2 = scf.for %i = %c0 to %n step %c1 iter_args(%now = %a, %next = %b) -> (!row, !row) {
      memref.store %x, %now[%t] : !row
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      %v = memref.load %now[%m] : !row
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      scf.yield %now, %next : !row, !row
    }
    gpu.return
  }

  // CHECK-LABEL: @loop_always_runs(
  gpu.func @loop_always_runs(%x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    memref.store %x, %a[%t] : !row
    gpu.barrier
    scf.for %i = %c0 to %c8 step %c1 {
      memref.store %x, %b[%t] : !row
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      %read0 = memref.load %b[%m] : !row
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    }
    %read1 = memref.load %a[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @loop_may_not_run(
  gpu.func @loop_may_not_run(%n: index, %x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    scf.for %i = %c0 to %n step %c1 {
      memref.store %x, %b[%t] : !row
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      %read0 = memref.load %b[%m] : !row
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    }
    %read1 = memref.load %a[%m] : !row
    gpu.return
  }

  // CHECK-LABEL: @while_own_element(
  gpu.func @while_own_element(%n: index, %x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %end = scf.while (%i = %c0) : (index) -> index {
      memref.store %x, %a[%t] : !row
      gpu.barrier
      %more = arith.cmpi slt, %i, %n : index
      scf.condition(%more) %i : index
    } do {
    ^bb0(%i: index):
      %read0 = memref.load %a[%t] : !row
      gpu.barrier
      %next = arith.addi %i, %c1 : index
      scf.yield %next : index
    }
    gpu.return
  }

  // CHECK-LABEL: @while_neighbours_element(
  gpu.func @while_neighbours_element(%n: index, %x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    %end = scf.while (%i = %c0) : (index) -> index {
      memref.store %x, %a[%t] : !row
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      %more = arith.cmpi slt, %i, %n : index
      scf.condition(%more) %i : index
    } do {
    ^bb0(%i: index):
      %read0 = memref.load %a[%m] : !row
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      %next = arith.addi %i, %c1 : index
      scf.yield %next : index
    }
    gpu.return
  }

  // CHECK-LABEL: @block_argument_is_own(
  gpu.func @block_argument_is_own(%x: f32, %flag: i1) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
      memref.store %x, %a[%t] : !row
      cf.cond_br %flag, ^join(%t : index), ^other
    ^other:
      cf.br ^join(%t : index)
    ^join(%i: index):
      gpu.barrier
      %read0 = memref.load %a[%i] : !row
    gpu.return
  }

  // CHECK-LABEL: @block_argument_may_be_neighbours(
  gpu.func @block_argument_may_be_neighbours(%x: f32, %flag: i1) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
      memref.store %x, %a[%t] : !row
      cf.cond_br %flag, ^join(%t : index), ^other
    ^other:
      cf.br ^join(%m : index)
    ^join(%i: index):
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      %read0 = memref.load %a[%i] : !row
    gpu.return
  }

  // CHECK-LABEL: @switch_takes_own(
  gpu.func @switch_takes_own(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
      memref.store %x, %a[%t] : !row
      %key = arith.constant 1 : i32
      cf.switch %key : i32, [default: ^join(%m : index), 1: ^join(%t : index), 2: ^join(%m : index)]
    ^join(%i: index):
      gpu.barrier
      %read0 = memref.load %a[%i] : !row
    gpu.return
  }

  // CHECK-LABEL: @switch_takes_neighbours(
  gpu.func @switch_takes_neighbours(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
      memref.store %x, %a[%t] : !row
      %key = arith.constant 2 : i32
      cf.switch %key : i32, [default: ^join(%m : index), 1: ^join(%t : index), 2: ^join(%m : index)]
    ^join(%i: index):
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
      %read0 = memref.load %a[%i] : !row
    gpu.return
  }

  // CHECK-LABEL: @index_switch_misses(
  gpu.func @index_switch_misses(%n: index, %x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    memref.store %x, %a[%t] : !row
    gpu.barrier
    scf.index_switch %n
    case 3 {
      %read0 = memref.load %b[%m] : !row
      scf.yield
    }
    default {
      %read1 = memref.load %a[%t] : !row
    }
    gpu.return
  }

  // CHECK-LABEL: @index_switch_hits(
  gpu.func @index_switch_hits(%n: index, %x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %m = arith.subi %c127, %t : index
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    scf.index_switch %n
    case 3 {
      %read0 = memref.load %a[%m] : !row
      scf.yield
    }
    default {
      %read1 = memref.load %a[%t] : !row
    }
    gpu.return
  }

  // CHECK-LABEL: @affine_if_excludes(
  gpu.func @affine_if_excludes(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    affine.if affine_set<()[s] : (63 - s >= 0)>()[%t] {
      memref.store %x, %a[%t] : !row
    }
    gpu.barrier
    %read0 = memref.load %a[%c64] : !row
    gpu.return
  }

  // CHECK-LABEL: @affine_if_includes(
  gpu.func @affine_if_includes(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    affine.if affine_set<()[s] : (64 - s >= 0)>()[%t] {
      memref.store %x, %a[%t] : !row
    }
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %read0 = memref.load %a[%c64] : !row
    gpu.return
  }

  // CHECK-LABEL: @uniform_branch(
  gpu.func @uniform_branch(%n: index, %x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c7 = arith.constant 7 : index
    %t = gpu.thread_id x
    %taken = arith.cmpi ult, %n, %c7 : index
    scf.if %taken {
      gpu.barrier
    }
    memref.store %x, %a[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @divergent_branch(
  gpu.func @divergent_branch(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c7 = arith.constant 7 : index
    %t = gpu.thread_id x
    %taken = arith.cmpi ult, %t, %c7 : index
    scf.if %taken {
      gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    }
    memref.store %x, %a[%t] : !row
    gpu.return
  }

  // CHECK-LABEL: @parallel_loop_elsewhere(
  gpu.func @parallel_loop_elsewhere(%x: f32) workgroup(%a: !row, %b: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    gpu.barrier
    scf.parallel (%i) = (%c0) to (%c128) step (%c1) {
      %read0 = memref.load %b[%i] : !row
    }
    gpu.return
  }

  // CHECK-LABEL: @parallel_loop_here(
  gpu.func @parallel_loop_here(%x: f32) workgroup(%a: !row) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %t = gpu.thread_id x
    memref.store %x, %a[%t] : !row
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    scf.parallel (%i) = (%c0) to (%c128) step (%c1) {
      %read0 = memref.load %a[%i] : !row
    }
    gpu.return
  }
}
