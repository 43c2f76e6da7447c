// Two names for one buffer, and non-coherent loads of what the kernel itself writes.
// block: 128
// global: faulty|unproved

#include "signals.cuh"

struct Table {
  float* rows[4];
};

__constant__ Table constant_table;

extern "C" __global__ void non_coherent_through_a_loaded_pointer(Table* table) {
  float* row = table->rows[0];
  row[grid_thread()] = __ldg(row + grid_thread() + 1);
}

extern "C" __global__ void non_coherent_through_a_constant() {
  constant_table.rows[0][grid_thread()] = __ldg(constant_table.rows[0] + grid_thread() + 1);
}

extern "C" __global__ void non_coherent_through_shared_memory(float* data) {
  __shared__ float* source;
  if (threadIdx.x == 0) source = data;
  __syncthreads();
  data[grid_thread()] = __ldg(source + grid_thread() + 1);
}

extern "C" __global__ void write_through_a_shuffled_pointer(float* data, float* other, float* out, int picks) {
  auto* first = reinterpret_cast<float*>(__shfl_sync(~0U, reinterpret_cast<size_t>(data + threadIdx.x), 0));
  if (grid_thread() == 0) *(picks ? first : other) = 1;
  out[grid_thread()] = __ldg(data);
}

// global: proved
extern "C" __global__ void non_coherent_from_another_row(Table* table) {
  table->rows[0][grid_thread()] = __ldg(table->rows[1] + grid_thread() + 1);
}

extern "C" __global__ void field_by_name_and_by_index(const __grid_constant__ Table table, int row) {
  table.rows[0][grid_thread()] = table.rows[row][grid_thread() + 1];
}

extern "C" __global__ void multiple_of_a_distance(float* even, float* odd, long turn) {
  (even + turn * (odd - even))[grid_thread()] = odd[grid_thread() + 1];
}

extern "C" __global__ void non_coherent_at_a_distance(float* even, float* odd, long turn) {
  (even + turn * (odd - even))[grid_thread()] = __ldg(odd + grid_thread() + 1);
}

// global: proved|unproved
// barriers-after: 1
extern "C" __global__ void barrier_before_a_write_at_a_distance(float* even, float* odd, long turn) {
  const float value = __ldg(odd + (grid_thread() ^ 32));
  __syncthreads();
  (even + turn * (odd - even))[grid_thread()] = value;
}

// global: proved
extern "C" __global__ void distance_as_a_pitch(float* begin, float* end, float* rows) {
  const long length = end - begin;
  if (threadIdx.x < length) rows[blockIdx.x * length + threadIdx.x] = begin[threadIdx.x];
}
