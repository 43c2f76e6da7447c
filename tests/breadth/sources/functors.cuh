// Arguments for the algorithms that take a function.
#pragma once

struct IsOdd {
  __host__ __device__ bool operator()(int x) const { return (x & 1) != 0; }
};
struct IsSmall {
  __host__ __device__ bool operator()(int x) const { return x < 100; }
};
struct Twice {
  __host__ __device__ int operator()(int x) const { return 2 * x; }
};
struct Increment {
  __host__ __device__ void operator()(int& x) const { ++x; }
};
struct Seven {
  __host__ __device__ int operator()() const { return 7; }
};
struct Plus {
  template <class T>
  __host__ __device__ T operator()(T a, T b) const {
    return a + b;
  }
};
struct Minus {
  __host__ __device__ int operator()(int a, int b) const { return a - b; }
};
struct Less {
  template <class T>
  __host__ __device__ bool operator()(T a, T b) const {
    return a < b;
  }
};
