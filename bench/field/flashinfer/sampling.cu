// FlashInfer's sampling, for a vocabulary that is a multiple of 4, in its default deterministic mode.
#include <flashinfer/air_top_p.cuh>
#include <flashinfer/sampling.cuh>

#include "../instantiate.h"

using namespace flashinfer::sampling;

void kernels() {
  instantiate(OnlineSoftmaxFusedKernel<1024, 4, float, false>, OnlineSoftmaxFusedKernel<1024, 4, float, true>);
  instantiate(OnlineSoftmaxMapKernel<1024, 4, float>, OnlineSoftmaxReduceKernel<1024, 4, float>);
  instantiate(SamplingFromLogitsKernel<1024, SCAN_ALGO, REDUCE_ALGO, 4, true, float, int>,
              SamplingFromProbKernel<1024, SCAN_ALGO, REDUCE_ALGO, 4, true, float, int>,
              TopKSamplingFromProbKernel<1024, SCAN_ALGO, REDUCE_ALGO, 4, true, float, int>,
              TopPSamplingFromProbKernel<1024, SCAN_ALGO, REDUCE_ALGO, 4, true, float, int>,
              MinPSamplingFromProbKernel<1024, SCAN_ALGO, REDUCE_ALGO, 4, true, float, int>,
              TopKTopPSamplingFromProbKernel<1024, SCAN_ALGO, REDUCE_ALGO, 4, true, float, int>,
              ChainSpeculativeSampling<1024, SCAN_ALGO, REDUCE_ALGO, 4, true, float, int>);
  instantiate(TopPRenormProbKernel<1024, REDUCE_ALGO, 4, float>);
  instantiate(SplitRowRejectionSamplingFromProbKernel<256, SCAN_ALGO, 4, SplitRowSamplingMode::kTopP, float, int>);
  instantiate(air_top_p::AirTopPRenormProb<true, float>);
}

LAUNCH_FACTS(shared, sizeof(OnlineSoftmaxTempStorage<1024>),
             sizeof(cub::BlockReduce<DataAndIndex<float, uint32_t>, 1024, REDUCE_ALGO>::TempStorage),
             sizeof(SamplingTempStorage<1024, SCAN_ALGO, REDUCE_ALGO>), sizeof(RenormTempStorage<1024, REDUCE_ALGO>));
