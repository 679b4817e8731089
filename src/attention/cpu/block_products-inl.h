// A tile's products with a block of keys and values, on the unit that suits the call.
#if defined(OCTAVO_ATTENTION_BLOCK_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OCTAVO_ATTENTION_BLOCK_PRODUCTS_INL_H
#undef OCTAVO_ATTENTION_BLOCK_PRODUCTS_INL_H
#else
#define OCTAVO_ATTENTION_BLOCK_PRODUCTS_INL_H
#endif

#include "attention/cpu/amx_products-inl.h"
#include "attention/cpu/instruction_sets.h"
#include "attention/cpu/scratch.h"
#include "attention/cpu/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::attention::HWY_NAMESPACE {

// In float32.
class VectorProducts {
 public:
  explicit VectorProducts(const Problem& problem) : problem_(problem) {}

  void take(Scratch& scratch) { scores_ = scratch.take<float>(held_keys * tile_rows); }
  float factor_of_queries() const { return query_factor(problem_); }
  static void prepare_queries(float* /*queries*/) {}

  void begin_block(Range block, Block keys, Block values) {
    first_key_ = block.begin;
    keys_ = keys;
    values_ = values;
  }

  // Gives the lines (seen, tile_rows), which the caller turns into weights where they lie.
  template <int Vectors>
  float* score(Range seen, const float* queries, Lookahead& ahead) const {
    HWY_NAMESPACE::score<Vectors>(keys_.from(seen.begin - first_key_), seen.end - seen.begin,
                                  queries, problem_.head_dim, scores_, ahead);
    return scores_;
  }

  template <int Vectors>
  void add_values(Range seen, const float* decay, float* sums, Lookahead& ahead) const {
    HWY_NAMESPACE::add_values<Vectors>(values_.from(seen.begin - first_key_), seen.end - seen.begin,
                                       scores_, decay, problem_.value_dim, sums, ahead);
  }

 private:
  const Problem& problem_;
  int first_key_ = 0;
  Block keys_{};
  Block values_{};
  float* scores_{};
};

// Calls a lambda that has the class as its template parameter. The backward pass must score as the
// forward pass did, to the bit: a large score's rounding is a large factor in its weight.
template <class Action>
void with_products([[maybe_unused]] const Problem& problem, Action action) {
#if HWY_TARGET <= HWY_AVX3
  if (problem.dtype == DType::bfloat16 && instruction_set().amx) {
    return action.template operator()<AmxProducts>();
  }
#endif
  action.template operator()<VectorProducts>();
}

}  // namespace octavo::attention::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
