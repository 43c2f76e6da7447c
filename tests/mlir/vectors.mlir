// Vector and matrix accesses. In each pair, the first kernel can spare a barrier that the second needs.
// RUN: %eliminate %s | %only-checked-barriers

#workgroup = #gpu.address_space<workgroup>
!row = memref<128xf32, #workgroup>
!wide = memref<512xf32, #workgroup>
!ring = memref<2x128xf32, #workgroup>
!halves = memref<32x16xf16, #workgroup>

gpu.module @kernels {
  // CHECK-LABEL: @own_vector(
  gpu.func @own_vector(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c4 = arith.constant 4 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %t4 = arith.muli %t, %c4 : index
    %v4 = vector.broadcast %x : f32 to vector<4xf32>
    vector.store %v4, %w[%t4] : !wide, vector<4xf32>
    gpu.barrier
    %inside = arith.cmpi ult, %t, %c127 : index
    scf.if %inside {
      %v = vector.load %w[%t4] : !wide, vector<4xf32>
    }
    gpu.return
  }

  // CHECK-LABEL: @wider_vector(
  gpu.func @wider_vector(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c4 = arith.constant 4 : index
    %c127 = arith.constant 127 : index
    %t = gpu.thread_id x
    %t4 = arith.muli %t, %c4 : index
    %v4 = vector.broadcast %x : f32 to vector<4xf32>
    vector.store %v4, %w[%t4] : !wide, vector<4xf32>
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %inside = arith.cmpi ult, %t, %c127 : index
    scf.if %inside {
      %v = vector.load %w[%t4] : !wide, vector<5xf32>
    }
    gpu.return
  }

  // CHECK-LABEL: @transfer_down_a_column(
  gpu.func @transfer_down_a_column(%x: f32) workgroup(%r: !ring) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %f0 = arith.constant 0.0 : f32
    memref.store %x, %r[%c0, %t] : !ring
    gpu.barrier
    %v = vector.transfer_read %r[%c0, %t], %f0 {permutation_map = affine_map<(i, j) -> (i)>} : !ring, vector<2xf32>
    gpu.return
  }

  // CHECK-LABEL: @transfer_along_a_row(
  gpu.func @transfer_along_a_row(%x: f32) workgroup(%r: !ring) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %f0 = arith.constant 0.0 : f32
    memref.store %x, %r[%c0, %t] : !ring
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = vector.transfer_read %r[%c0, %t], %f0 {permutation_map = affine_map<(i, j) -> (j)>} : !ring, vector<2xf32>
    gpu.return
  }

  // CHECK-LABEL: @mask_hides_neighbour(
  gpu.func @mask_hides_neighbour(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c4 = arith.constant 4 : index
    %t = gpu.thread_id x
    %t4 = arith.muli %t, %c4 : index
    %f0 = arith.constant 0.0 : f32
    %v4 = vector.broadcast %x : f32 to vector<4xf32>
    %mask = vector.create_mask %c4 : vector<32xi1>
    vector.transfer_write %v4, %w[%t4] {in_bounds = [true]} : vector<4xf32>, !wide
    gpu.barrier
    %v = vector.transfer_read %w[%t4], %f0, %mask : !wide, vector<32xf32>
    gpu.return
  }

  // CHECK-LABEL: @mask_shows_neighbour(
  gpu.func @mask_shows_neighbour(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c4 = arith.constant 4 : index
    %c5 = arith.constant 5 : index
    %t = gpu.thread_id x
    %t4 = arith.muli %t, %c4 : index
    %f0 = arith.constant 0.0 : f32
    %v4 = vector.broadcast %x : f32 to vector<4xf32>
    %mask = vector.create_mask %c5 : vector<32xi1>
    vector.transfer_write %v4, %w[%t4] {in_bounds = [true]} : vector<4xf32>, !wide
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = vector.transfer_read %w[%t4], %f0, %mask : !wide, vector<32xf32>
    gpu.return
  }

  // CHECK-LABEL: @region_mask_hides_neighbour(
  gpu.func @region_mask_hides_neighbour(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %f0 = arith.constant 0.0 : f32
    %mask = vector.create_mask %c1 : vector<4xi1>
    memref.store %x, %w[%t] : !wide
    gpu.barrier
    %v = vector.mask %mask { vector.transfer_read %w[%t], %f0 : !wide, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
    gpu.return
  }

  // CHECK-LABEL: @region_mask_is_unknown(
  gpu.func @region_mask_is_unknown(%n: index, %x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %f0 = arith.constant 0.0 : f32
    %mask = vector.create_mask %n : vector<4xi1>
    memref.store %x, %w[%t] : !wide
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = vector.mask %mask { vector.transfer_read %w[%t], %f0 : !wide, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
    gpu.return
  }

  // CHECK-LABEL: @masked_store_of_one(
  gpu.func @masked_store_of_one(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %v4 = vector.broadcast %x : f32 to vector<4xf32>
    %mask = vector.constant_mask [1] : vector<4xi1>
    %read0 = memref.load %w[%t] : !wide
    gpu.barrier
    %spread = arith.muli %t, %c1 : index
    vector.maskedstore %w[%spread], %mask, %v4 : !wide, vector<4xi1>, vector<4xf32>
    gpu.return
  }

  // CHECK-LABEL: @masked_store_of_two(
  gpu.func @masked_store_of_two(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c2 = arith.constant 2 : index
    %t = gpu.thread_id x
    %v4 = vector.broadcast %x : f32 to vector<4xf32>
    %mask = vector.constant_mask [2] : vector<4xi1>
    %read0 = memref.load %w[%t] : !wide
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %spread = arith.muli %t, %c2 : index
    vector.maskedstore %w[%spread], %mask, %v4 : !wide, vector<4xi1>, vector<4xf32>
    gpu.return
  }

  // CHECK-LABEL: @gather_from_other_buffer(
  gpu.func @gather_from_other_buffer(%x: f32) workgroup(%a: !row, %w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %v4 = vector.broadcast %x : f32 to vector<4xf32>
    %mask = vector.constant_mask [4] : vector<4xi1>
    %offsets = vector.step : vector<4xindex>
    memref.store %x, %w[%t] : !wide
    gpu.barrier
    %v = vector.gather %a[%t] [%offsets], %mask, %v4 : !row, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    gpu.return
  }

  // CHECK-LABEL: @gather_from_same_buffer(
  gpu.func @gather_from_same_buffer(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %t = gpu.thread_id x
    %v4 = vector.broadcast %x : f32 to vector<4xf32>
    %mask = vector.constant_mask [4] : vector<4xi1>
    %offsets = vector.step : vector<4xindex>
    memref.store %x, %w[%t] : !wide
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = vector.gather %w[%t] [%offsets], %mask, %v4 : !wide, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    gpu.return
  }

  // CHECK-LABEL: @matrix_below_the_store(
  gpu.func @matrix_below_the_store(%x: f32) workgroup(%half: !halves) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %t = gpu.thread_id x
    %row = arith.divui %t, %c16 : index
    %column = arith.remui %t, %c16 : index
    %value = arith.truncf %x : f32 to f16
    memref.store %value, %half[%row, %column] : !halves
    gpu.barrier
    %tile = gpu.subgroup_mma_load_matrix %half[%c8, %c0] {leadDimension = 16 : index} : !halves -> !gpu.mma_matrix<16x16xf16, "AOp">
    gpu.return
  }

  // CHECK-LABEL: @matrix_over_the_store(
  gpu.func @matrix_over_the_store(%x: f32) workgroup(%half: !halves) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c7 = arith.constant 7 : index
    %c16 = arith.constant 16 : index
    %t = gpu.thread_id x
    %row = arith.divui %t, %c16 : index
    %column = arith.remui %t, %c16 : index
    %value = arith.truncf %x : f32 to f16
    memref.store %value, %half[%row, %column] : !halves
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %tile = gpu.subgroup_mma_load_matrix %half[%c7, %c0] {leadDimension = 16 : index} : !halves -> !gpu.mma_matrix<16x16xf16, "AOp">
    gpu.return
  }

  // CHECK-LABEL: @matrix_store_elsewhere(
  gpu.func @matrix_store_elsewhere(%x: f32) workgroup(%half: !halves) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c15 = arith.constant 15 : index
    %c16 = arith.constant 16 : index
    %value = arith.truncf %x : f32 to f16
    %tile = gpu.subgroup_mma_constant_matrix %value : !gpu.mma_matrix<16x16xf16, "COp">
    gpu.subgroup_mma_store_matrix %tile, %half[%c0, %c0] {leadDimension = 16 : index} : !gpu.mma_matrix<16x16xf16, "COp">, !halves
    gpu.barrier
    %v = memref.load %half[%c16, %c15] : !halves
    gpu.return
  }

  // CHECK-LABEL: @matrix_store_then_load(
  gpu.func @matrix_store_then_load(%x: f32) workgroup(%half: !halves) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c15 = arith.constant 15 : index
    %value = arith.truncf %x : f32 to f16
    %tile = gpu.subgroup_mma_constant_matrix %value : !gpu.mma_matrix<16x16xf16, "COp">
    gpu.subgroup_mma_store_matrix %tile, %half[%c0, %c0] {leadDimension = 16 : index} : !gpu.mma_matrix<16x16xf16, "COp">, !halves
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %v = memref.load %half[%c15, %c15] : !halves
    gpu.return
  }

  // CHECK-LABEL: @ldmatrix_of_other_rows(
  gpu.func @ldmatrix_of_other_rows(%x: f32) workgroup(%half: !halves) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c8 = arith.constant 8 : index
    %c32 = arith.constant 32 : index
    %t = gpu.thread_id x
    %value = arith.truncf %x : f32 to f16
    %stores = arith.cmpi ult, %t, %c8 : index
    scf.if %stores {
      memref.store %value, %half[%t, %c8] : !halves
    }
    gpu.barrier
    %loads = arith.cmpi ult, %t, %c32 : index
    scf.if %loads {
      %v = nvgpu.ldmatrix %half[%t, %c0] {numTiles = 4 : i32, transpose = false} : !halves -> vector<4x2xf16>
    }
    gpu.return
  }

  // CHECK-LABEL: @ldmatrix_reads_for_its_warp(
  gpu.func @ldmatrix_reads_for_its_warp(%x: f32) workgroup(%half: !halves) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c7 = arith.constant 7 : index
    %c8 = arith.constant 8 : index
    %c32 = arith.constant 32 : index
    %t = gpu.thread_id x
    %value = arith.truncf %x : f32 to f16
    %stores = arith.cmpi ult, %t, %c8 : index
    scf.if %stores {
      memref.store %value, %half[%t, %c7] : !halves
    }
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %loads = arith.cmpi ult, %t, %c32 : index
    scf.if %loads {
      %v = nvgpu.ldmatrix %half[%t, %c0] {numTiles = 4 : i32, transpose = false} : !halves -> vector<4x2xf16>
    }
    gpu.return
  }

  // CHECK-LABEL: @masked_store_on_strided_row(
  gpu.func @masked_store_on_strided_row(%x: f32) workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %even = memref.subview %w[0][128][2] : !wide to memref<128xf32, strided<[2]>, #workgroup>
    %own = affine.apply affine_map<(t) -> (2 * t)>(%t)
    %other = affine.apply affine_map<(t) -> (4 * (63 - t) + 1)>(%t)
    %v2 = vector.broadcast %x : f32 to vector<2xf32>
    %both = vector.constant_mask [2] : vector<2xi1>
    vector.maskedstore %even[%own], %both, %v2 : memref<128xf32, strided<[2]>, #workgroup>, vector<2xi1>, vector<2xf32>
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %r = memref.load %w[%other] : !wide
    gpu.return
  }

  // CHECK-LABEL: @transfer_of_wider_elements(
  gpu.func @transfer_of_wider_elements() workgroup(%w: !wide) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %own = affine.apply affine_map<(t) -> (2 * t)>(%t)
    %other = affine.apply affine_map<(t) -> (2 * (63 - t) + 1)>(%t)
    %v = arith.constant dense<1.0> : vector<1xf64>
    vector.transfer_write %v, %w[%own] {in_bounds = [true]} : vector<1xf64>, !wide
    gpu.barrier {stays} // CHECK: gpu.barrier {stays}
    %r = memref.load %w[%other] : !wide
    gpu.return
  }
}
