// Upstream's transforms tile this product, promote its operands to workgroup memory and map it to 16x16 threads.
module attributes {transform.with_named_sequence} {
  func.func @matmul(%a: memref<32x128xf32>, %b: memref<128x32xf32>, %c: memref<32x32xf32>) {
    linalg.matmul ins(%a, %b : memref<32x128xf32>, memref<128x32xf32>) outs(%c : memref<32x32xf32>)
    return
  }

  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %whole = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %of_block, %blocks = transform.structured.tile_using_forall %whole tile_sizes [32, 32]
      (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %of_step, %steps = transform.structured.tile_using_for %of_block tile_sizes [0, 0, 16]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %promoted = transform.structured.promote %of_step
      {operands_to_promote = [0, 1], memory_space = #gpu.address_space<workgroup>}
      : (!transform.any_op) -> !transform.any_op
    %function = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %parts = transform.structured.match ops{["linalg.copy", "linalg.matmul"]} in %function
      : (!transform.any_op) -> !transform.any_op
    %of_thread, %threads = transform.structured.tile_using_forall %parts num_threads [16, 16]
      (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %launch = transform.gpu.map_forall_to_blocks %function generate_gpu_launch
      : (!transform.any_op) -> !transform.any_op
    %mapped = transform.gpu.map_nested_forall_to_threads %launch block_dims = [16, 16, 1]
      : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
