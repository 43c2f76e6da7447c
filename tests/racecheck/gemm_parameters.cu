// Prints a CUTLASS GEMM's parameter struct in hexadecimal, for square matrices of the size given. Compile it with
// -include of the corpus file that defines `Gemm`. Each pointer is a placeholder, which launch.py replaces.
#include <cstdio>
#include <cstdlib>

template <class Element>
Element* placeholder() {
  return reinterpret_cast<Element*>(0x5050505050505050);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const int n = std::atoi(argv[1]), tiles = n / Gemm::ThreadblockShape::kM;
  const Gemm::GemmKernel::Params parameters({n, n, n}, {tiles, tiles, 1}, {placeholder<Gemm::ElementA>(), n},
                                            {placeholder<Gemm::ElementB>(), n}, {placeholder<Gemm::ElementC>(), n},
                                            {placeholder<Gemm::ElementC>(), n}, {1, 1});
  for (size_t i = 0; i < sizeof(parameters); ++i) {
    std::printf("%02x", reinterpret_cast<const unsigned char*>(&parameters)[i]);
  }
}
