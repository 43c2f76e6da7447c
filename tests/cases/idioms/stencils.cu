// Stencils, convolutions and wavefronts.

// The first threads also fetch the halos.
// block: 256
// flags: --assume 'radius >= 0 && radius <= blockDim.x'
extern "C" __global__ void convolve_row(float* out, const float* in, const float* taps, int radius) {
  extern __shared__ float cells[];
  const int t = threadIdx.x, n = blockDim.x, i = blockIdx.x * n + t;
  cells[radius + t] = in[i];
  if (t < radius) {
    cells[t] = in[i - radius];
    cells[radius + n + t] = in[i + n];
  }
  __syncthreads();
  float sum = 0;
  for (int tap = 0; tap <= 2 * radius; ++tap) sum += cells[t + tap] * taps[tap];
  out[i] = sum;
}

// The tile's pitch depends on the radius, and the threads fill it in two strided loops.
// block: 16,16 32,8
// flags: --assume 'radius >= 0 && radius <= 8'
extern "C" __global__ void box_blur(float* out, const float* in, int width, int height, int radius) {
  extern __shared__ float cells[];
  const int pitch = blockDim.x + 2 * radius, rows = blockDim.y + 2 * radius;
  const int left = blockIdx.x * blockDim.x, top = blockIdx.y * blockDim.y;
  for (int y = threadIdx.y; y < rows; y += blockDim.y) {
    for (int x = threadIdx.x; x < pitch; x += blockDim.x) {
      const int from_y = min(max(top + y - radius, 0), height - 1), from_x = min(max(left + x - radius, 0), width - 1);
      cells[y * pitch + x] = in[from_y * width + from_x];
    }
  }
  __syncthreads();
  const int x = left + threadIdx.x, y = top + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int dy = 0; dy <= 2 * radius; ++dy) {
    for (int dx = 0; dx <= 2 * radius; ++dx) sum += cells[(threadIdx.y + dy) * pitch + threadIdx.x + dx];
  }
  out[y * width + x] = sum;
}

// Several time steps on one tile, whose valid part shrinks by a cell each step.
// block: 16,16
extern "C" __global__ void heat_pyramid(float* out, const float* in, int width, int steps) {
  __shared__ float now[16][16], next[16][16];
  const int x = threadIdx.x, y = threadIdx.y, kept = 16 - 2 * steps;
  const int cell = (blockIdx.y * kept + y) * width + blockIdx.x * kept + x;
  now[y][x] = in[cell];
  __syncthreads();
  bool valid = false;
  for (int step = 0; step < steps; ++step) {
    valid = x > step && x < 15 - step && y > step && y < 15 - step;
    if (valid) next[y][x] = 0.25f * (now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]);
    __syncthreads();
    if (step == steps - 1) break;
    if (valid) now[y][x] = next[y][x];
    __syncthreads();
  }
  if (valid) out[cell] = next[y][x];
}

// Marches along z with a ring of four planes, so one barrier a step is enough.
// block: 32,8
extern "C" __global__ void laplace_marching(float* out, const float* in, int width, int height, int depth) {
  __shared__ float planes[4][10][34];
  const int x = threadIdx.x + 1, y = threadIdx.y + 1;
  int cell = (blockIdx.y * 8 + y) * width + blockIdx.x * 32 + x;
  for (int z = 0; z < depth; ++z, cell += width * height) {
    auto& plane = planes[z % 4];
    plane[y][x] = in[cell];
    if (x == 1) plane[y][0] = in[cell - 1], plane[y][33] = in[cell + 32];
    if (y == 1) plane[0][x] = in[cell - width], plane[9][x] = in[cell + 8 * width];
    __syncthreads();
    if (z < 2) continue;
    const auto& middle = planes[(z - 1) % 4];
    out[cell - width * height] = middle[y][x - 1] + middle[y][x + 1] + middle[y - 1][x] + middle[y + 1][x] +
                                 planes[(z - 2) % 4][y][x] + plane[y][x] - 6 * middle[y][x];
  }
}

// Fills a table of alignment scores by anti-diagonals.
// block: 64
extern "C" __global__ void alignment_wavefront(int* out, const char* a, const char* b, int length, int gap) {
  __shared__ int score[65][65];
  const int t = threadIdx.x, n = min(length, 64);
  if (t == 0) score[0][0] = 0;
  score[0][t + 1] = score[t + 1][0] = -gap * (t + 1);
  __syncthreads();
  for (int diagonal = 0; diagonal < 2 * n - 1; ++diagonal) {
    const int column = diagonal - t;
    if (t < n && column >= 0 && column < n) {
      score[t + 1][column + 1] =
          max(score[t][column] + (a[t] == b[column]), max(score[t][column + 1], score[t + 1][column]) - gap);
    }
    __syncthreads();
  }
  if (t < n) out[t] = score[n][t + 1];
}
