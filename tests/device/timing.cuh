// Times contenders against each other on the GPU.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "support.cuh"

struct Contender {
  std::string name;
  std::function<void(cudaStream_t)> enqueue;
  bool is_peer = false;
};

// Microseconds for one call.
struct Timing {
  double median, lower_quartile, upper_quartile;
};

// Graphs keep launch gaps out of the figures, and shuffled rounds spread clock drift evenly.
inline std::vector<Timing> time_contenders(const std::vector<Contender>& contenders, cudaStream_t stream) {
  using support::require;
  constexpr int kCallsPerGraph = 5;
  constexpr int kRounds = 101;

  std::vector<cudaGraphExec_t> graphs(contenders.size());
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    cudaGraph_t graph;
    require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int call = 0; call < kCallsPerGraph; ++call) contenders[i].enqueue(stream);
    require(cudaStreamEndCapture(stream, &graph));
    require(cudaGraphInstantiate(&graphs[i], graph));
    require(cudaGraphDestroy(graph));
    require(cudaGraphLaunch(graphs[i], stream));
  }

  cudaEvent_t start, stop;
  require(cudaEventCreate(&start));
  require(cudaEventCreate(&stop));
  std::vector<std::vector<double>> samples(contenders.size());
  std::vector<std::size_t> order(contenders.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 engine;
  for (int round = 0; round < kRounds; ++round) {
    std::shuffle(order.begin(), order.end(), engine);
    for (const std::size_t i : order) {
      require(cudaEventRecord(start, stream));
      require(cudaGraphLaunch(graphs[i], stream));
      require(cudaEventRecord(stop, stream));
      require(cudaEventSynchronize(stop));
      float milliseconds;
      require(cudaEventElapsedTime(&milliseconds, start, stop));
      samples[i].push_back(1000.0 * milliseconds / kCallsPerGraph);
    }
  }
  require(cudaEventDestroy(start));
  require(cudaEventDestroy(stop));
  for (const cudaGraphExec_t graph : graphs) require(cudaGraphExecDestroy(graph));

  std::vector<Timing> timings;
  for (std::vector<double>& times : samples) {
    std::sort(times.begin(), times.end());
    timings.push_back({times[kRounds / 2], times[kRounds / 4], times[3 * kRounds / 4]});
  }
  return timings;
}
