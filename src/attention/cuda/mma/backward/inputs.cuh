// What a step reads: a tile of queries, their output's gradient, and their statistics.
#pragma once

#include "attention/cuda/mma/backward/plan.cuh"
#include "attention/cuda/mma/copy.cuh"
#include "attention/cuda/rows.cuh"

namespace octavo::attention::cuda::mma::backward {

// Copies them to shared memory, under the rules of TileCopy. The addresses are worked out first, so
// that this can happen before the barrier that frees the tiles.
template <Plan P>
class Inputs {
 public:
  // Unless the step is `wanted`, nothing is read.
  OCTAVO_DEVICE Inputs(const Arguments& args, Shared<P>& shared, const StepCursor& step,
                       bool wanted)
      : args_(args), shared_(shared) {
    const GradientWork& work = shared.work;
    const Sequence& sequence = work.sequence;
    const int first = step.tile * P.queries;
    const int token = sequence.first_query + first;
    const int head = work.first_streamed_head + step.head;
    rows_ = wanted ? sequence.queries - first : 0;
    first_query_ = row_at(args.problem.forward.query, sequence.batch, token, head);
    first_gradient_ = row_at(args.problem.out_gradient, sequence.batch, token, head);
    own_statistics_ = args.scratch.statistics_at(step.slot(work)) + 4 * threadIdx.x;
  }

  OCTAVO_DEVICE void start() {
    const Problem& problem = args_.problem.forward;
    queries_.start(shared_.queries, first_query_, problem.query.strides.token, rows_,
                   problem.head_dim);
    gradient_.start(shared_.out_gradient, first_gradient_, args_.problem.out_gradient.strides.token,
                    rows_, problem.value_dim);
    if (has_statistics()) statistics_.start(statistics_address(), own_statistics_, rows_ > 0);
    end_copy_group();
  }

  // Ends with a barrier, after which the inputs may be read.
  OCTAVO_DEVICE void await() const {
    queries_.finish(shared_.queries);
    gradient_.finish(shared_.out_gradient);
    if (has_statistics()) statistics_.finish(statistics_address());
    await_copies<0>();
    __syncthreads();
  }

 private:
  using Copy = TileCopy<decltype(Shared<P>::queries), P.threads()>;

  OCTAVO_DEVICE bool has_statistics() const {
    static_assert(sizeof(RowStatistics<P.queries>) <= 16 * P.threads());
    return 16 * threadIdx.x < args_.scratch.statistics_bytes;
  }

  OCTAVO_DEVICE uint32_t statistics_address() const {
    return shared_address(&shared_.statistics) + 16 * threadIdx.x;
  }

  const Arguments& args_;
  Shared<P>& shared_;
  int rows_;
  const uint16_t* first_query_;
  const uint16_t* first_gradient_;
  const float* own_statistics_;
  Copy queries_;
  Copy gradient_;
  ChunkCopy statistics_;
};

}  // namespace octavo::attention::cuda::mma::backward
