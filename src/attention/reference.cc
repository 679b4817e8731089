#include "attention/reference.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <vector>

#include "attention/dropout.h"
#include "attention/elements.h"
#include "base/threads.h"

namespace octavo::attention {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Row {
  int index;  // Of the sequence.
  Sequence sequence;
  int head;
  int key_head;
  int query;
};

struct Softmax {
  Range keys;
  std::vector<double> weights;  // Of those keys, before dropout.
  double log_sum_exp;
};

template <class Memory>
Memory* query_row(const Operand<Memory>& tensor, DType dtype, const Row& row) {
  return row_address(tensor, dtype, row.sequence.batch, row.sequence.first_query + row.query,
                     row.head);
}

template <class Memory>
Memory* key_row(const Operand<Memory>& tensor, const Problem& problem, const Row& row, int key) {
  const KeyPlace place = key_place(problem, row.index, row.sequence.first_key + key);
  return row_address(tensor, problem.dtype, place.batch, place.token, row.key_head);
}

double dot(DType dtype, const void* left, const void* right, int dims) {
  double sum = 0;
  for (int dim = 0; dim < dims; ++dim) {
    sum += double{read_element(dtype, left, dim)} * read_element(dtype, right, dim);
  }
  return sum;
}

void add_multiple(std::span<double> sums, double factor, DType dtype, const void* elements) {
  for (int dim = 0; dim < std::ssize(sums); ++dim) {
    sums[dim] += factor * read_element(dtype, elements, dim);
  }
}

void write_row(DType dtype, void* elements, std::span<const double> values) {
  for (int dim = 0; dim < std::ssize(values); ++dim)
    write_element(dtype, elements, dim, values[dim]);
}

double capped_score(const Problem& problem, const Row& row, int key) {
  const double product = dot(problem.dtype, query_row(problem.query, problem.dtype, row),
                             key_row(problem.key, problem, row, key), problem.head_dim);
  const double scaled = product * problem.scale *
                        problem.query_descale.at(row.index, row.key_head, 1) *
                        problem.key_descale.at(row.index, row.key_head, 1);
  return problem.softcap > 0 ? problem.softcap * std::tanh(scaled / problem.softcap) : scaled;
}

double score(const Problem& problem, const Row& row, int key) {
  const double distance = std::abs(row.sequence.position(row.query) - key);
  return capped_score(problem, row, key) -
         problem.alibi_slopes.at(row.index, row.head, 0) * distance;
}

Softmax softmax(const Problem& problem, const Row& row) {
  const Range keys = visible_keys(problem, row.sequence, row.query, row.query);
  if (keys.begin == keys.end) return {keys, {}, infinity};
  const double sink =
      problem.sinks.at(row.index, row.head, -std::numeric_limits<float>::infinity());
  std::vector<double> weights;
  for (int key = keys.begin; key < keys.end; ++key) weights.push_back(score(problem, row, key));
  const double largest = std::max(sink, std::ranges::max(weights));
  double sum = std::exp(sink - largest);
  for (double& weight : weights) sum += weight = std::exp(weight - largest);
  for (double& weight : weights) weight /= sum;
  return {keys, std::move(weights), largest + std::log(sum)};
}

bool is_dropped(const Problem& problem, const Row& row, int key) {
  const uint64_t stream = dropout_stream(problem.dropout, row.index, row.head);
  return dropout_bits(dropout_row(stream, row.query), key) < dropout_threshold(problem.dropout);
}

void write_output_row(const Problem& problem, const Row& row) {
  const Sequence& sequence = row.sequence;
  const auto [keys, weights, log_sum_exp] = softmax(problem, row);
  std::vector<double> sums(problem.value_dim);
  for (int key = keys.begin; key < keys.end; ++key) {
    if (is_dropped(problem, row, key)) continue;
    add_multiple(sums, weights[key - keys.begin], problem.dtype,
                 key_row(problem.value, problem, row, key));
  }
  const double factor =
      problem.value_descale.at(row.index, row.key_head, 1) / (1.0 - problem.dropout.probability);
  for (double& sum : sums) sum *= factor;
  write_row(problem.out_dtype, query_row(problem.out, problem.out_dtype, row), sums);
  if (problem.log_sum_exp != nullptr) {
    log_sum_exp_at(problem, sequence, row.query, row.head) = static_cast<float>(log_sum_exp);
  }
}

void write_probability_row(const Problem& problem, const Row& row) {
  const Softmax result = softmax(problem, row);
  const int64_t line = int64_t{row.index} * problem.heads + row.head;
  const int64_t start = (line * problem.max_queries + row.query) * problem.max_keys;
  for (int key = result.keys.begin; key < result.keys.end; ++key) {
    const double weight = result.weights[key - result.keys.begin];
    write_element(problem.out_dtype, problem.probabilities, start + key,
                  is_dropped(problem, row, key) ? -weight : weight);
  }
}

void for_each_row(const Problem& problem, int threads, void (*visit)(const Problem&, const Row&)) {
  const size_t heads = problem.heads;
  parallel_for(problem.sequences * heads, threads, [&](size_t item, int) {
    const int index = static_cast<int>(item / heads);
    const int head = static_cast<int>(item % heads);
    const int key_head = head / (problem.heads / problem.key_heads);
    const Sequence sequence = sequence_at(problem, index);
    for (int query = 0; query < sequence.queries; ++query) {
      visit(problem, {index, sequence, head, key_head, query});
    }
  });
}

// The gradients of one sequence's keys and values under one key head, as its rows add to them.
struct KeySums {
  std::vector<std::vector<double>> keys;
  std::vector<std::vector<double>> values;
};

void differentiate_row(const BackwardProblem& backward, const Row& row, KeySums& sums) {
  const Problem& problem = backward.forward;
  const DType dtype = problem.dtype;
  const auto [keys, weights, log_sum_exp] = softmax(problem, row);
  const void* out_gradient = query_row(backward.out_gradient, dtype, row);

  std::vector<double> weight_gradients;
  double mean = 0;  // Of those gradients, by weight. A sink's is zero.
  for (int key = keys.begin; key < keys.end; ++key) {
    const double weight = weights[key - keys.begin];
    const double kept = is_dropped(problem, row, key) ? 0 : 1 / (1.0 - problem.dropout.probability);
    const void* value = key_row(problem.value, problem, row, key);
    weight_gradients.push_back(kept * dot(dtype, out_gradient, value, problem.value_dim));
    mean += weight * weight_gradients.back();
    add_multiple(sums.values[key], kept * weight, dtype, out_gradient);
  }

  std::vector<double> query_sums(problem.head_dim);
  for (int key = keys.begin; key < keys.end; ++key) {
    const int place = key - keys.begin;
    double gradient = weights[place] * (weight_gradients[place] - mean) * problem.scale;
    if (problem.softcap > 0) {
      gradient *= 1 - std::pow(capped_score(problem, row, key) / problem.softcap, 2);
    }
    add_multiple(query_sums, gradient, dtype, key_row(problem.key, problem, row, key));
    add_multiple(sums.keys[key], gradient, dtype, query_row(problem.query, dtype, row));
  }
  write_row(dtype, query_row(backward.query_gradient, dtype, row), query_sums);
}

void differentiate_key_head(const BackwardProblem& backward, int index, int key_head) {
  const Problem& problem = backward.forward;
  Row row{.index = index, .sequence = sequence_at(problem, index), .key_head = key_head};
  KeySums sums;
  sums.keys.assign(row.sequence.keys, std::vector<double>(problem.head_dim));
  sums.values.assign(row.sequence.keys, std::vector<double>(problem.value_dim));
  const int group = problem.heads / problem.key_heads;
  for (row.head = key_head * group; row.head < (key_head + 1) * group; ++row.head) {
    for (row.query = 0; row.query < row.sequence.queries; ++row.query) {
      differentiate_row(backward, row, sums);
    }
  }
  for (int key = 0; key < row.sequence.keys; ++key) {
    write_row(problem.dtype, key_row(backward.key_gradient, problem, row, key), sums.keys[key]);
    write_row(problem.dtype, key_row(backward.value_gradient, problem, row, key), sums.values[key]);
  }
}

}  // namespace

void reference_backward(const BackwardProblem& problem, int threads) {
  const size_t key_heads = problem.forward.key_heads;
  parallel_for(problem.forward.sequences * key_heads, threads, [&](size_t item, int) {
    differentiate_key_head(problem, static_cast<int>(item / key_heads),
                           static_cast<int>(item % key_heads));
  });
}

void reference_forward(const Problem& problem, int threads) {
  for_each_row(problem, threads, write_output_row);
}

void write_probabilities(const Problem& problem, int threads) {
  const size_t rows = static_cast<size_t>(problem.sequences) * problem.heads * problem.max_queries;
  std::memset(problem.probabilities, 0, rows * problem.max_keys * element_bytes(problem.out_dtype));
  for_each_row(problem, threads, write_probability_row);
}

}  // namespace octavo::attention
