#include "attention/reference.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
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

double score(const Problem& problem, const Row& row, int key) {
  const Sequence& sequence = row.sequence;
  const int64_t query_start =
      row_offset(problem.query.strides, sequence.batch, sequence.first_query + row.query, row.head);
  const int64_t key_start =
      row_offset(problem.key.strides, sequence.batch, sequence.first_key + key, row.key_head);
  double product = 0;
  for (int dim = 0; dim < problem.head_dim; ++dim) {
    product += double{read_element(problem.dtype, problem.query.data, query_start + dim)} *
               read_element(problem.dtype, problem.key.data, key_start + dim);
  }
  double scaled = product * problem.scale * problem.query_descale.at(row.index, row.key_head, 1) *
                  problem.key_descale.at(row.index, row.key_head, 1);
  if (problem.softcap > 0) scaled = problem.softcap * std::tanh(scaled / problem.softcap);
  const double distance = std::abs(sequence.position(row.query) - key);
  return scaled - problem.alibi_slopes.at(row.index, row.head, 0) * distance;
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
    const int64_t start =
        row_offset(problem.value.strides, sequence.batch, sequence.first_key + key, row.key_head);
    for (int dim = 0; dim < problem.value_dim; ++dim) {
      sums[dim] +=
          weights[key - keys.begin] * read_element(problem.dtype, problem.value.data, start + dim);
    }
  }
  const double factor =
      problem.value_descale.at(row.index, row.key_head, 1) / (1.0 - problem.dropout.probability);
  const int token = sequence.first_query + row.query;
  const int64_t start = row_offset(problem.out.strides, sequence.batch, token, row.head);
  for (int dim = 0; dim < problem.value_dim; ++dim) {
    write_element(problem.out_dtype, problem.out.data, start + dim, sums[dim] * factor);
  }
  if (problem.log_sum_exp != nullptr) {
    const int64_t line = int64_t{sequence.batch} * problem.heads + row.head;
    problem.log_sum_exp[line * problem.query_tokens + token] = static_cast<float>(log_sum_exp);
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

}  // namespace

void reference_forward(const Problem& problem, int threads) {
  for_each_row(problem, threads, write_output_row);
}

void write_probabilities(const Problem& problem, int threads) {
  const size_t rows = static_cast<size_t>(problem.sequences) * problem.heads * problem.max_queries;
  std::memset(problem.probabilities, 0, rows * problem.max_keys * element_bytes(problem.out_dtype));
  for_each_row(problem, threads, write_probability_row);
}

}  // namespace octavo::attention
