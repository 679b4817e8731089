// octavo._native.attention: turns a Call of Python's into the core's arguments.
#include "octavo/attention.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "attention_array.h"
#include "common.h"

namespace octavo::attention {
namespace {

template <class Number>
Number number(const char* name, nb::handle object) {
  Number value{};
  if (!nb::try_cast(object, value)) {
    refuse(concat(name, " is ", nb::repr(object).c_str()),
           std::is_integral_v<Number> ? "give an integer" : "give a number");
  }
  return value;
}

// The fields of octavo.attention._call.Call, in its order.
enum Field {
  q,
  k,
  v,
  softmax_scale,
  causal,
  window_left,
  window_right,
  softcap,
  dropout_p,
  alibi_slopes,
  sinks,
  q_descale,
  k_descale,
  v_descale,
  cu_seqlens_q,
  cu_seqlens_k,
  max_seqlen_q,
  max_seqlen_k,
  key_begins,
  key_ends
};

// A Call's arrays, held while the core uses them.
struct Call {
  const nb::tuple& fields;
  Array query{"q", at(q)};
  Array key{"k", at(k)};
  Array value{"v", at(v)};
  Array slopes{"alibi_slopes", at(alibi_slopes)};
  Array sink_scores{"sinks", at(sinks)};
  Array query_descale{"q_descale", at(q_descale)};
  Array key_descale{"k_descale", at(k_descale)};
  Array value_descale{"v_descale", at(v_descale)};
  Array query_offsets{"cu_seqlens_q", at(cu_seqlens_q)};
  Array key_offsets{"cu_seqlens_k", at(cu_seqlens_k)};
  Array begins{"key_begins", at(key_begins)};
  Array ends{"key_ends", at(key_ends)};
  int device = query.cuda_device();
  bool packed = query_offsets || key_offsets;

  nb::handle at(Field field) const { return fields[static_cast<size_t>(field)]; }

  bool rows_are_addressable() const {
    bool addressable = true;
    for (const Array* array : {&query, &key, &value}) {
      array->check_rank(packed);
      array->dtype();
      addressable = addressable && array->is_addressable();
    }
    return addressable;
  }

  bool small_arrays_are_dense() const {
    for (const Array* array : {&slopes, &sink_scores, &query_descale, &key_descale, &value_descale,
                               &query_offsets, &key_offsets, &begins, &ends}) {
      if (!array->is_contiguous()) return false;
    }
    return !sink_scores || sink_scores.is_float32();
  }

  Inputs inputs() const {
    Inputs inputs{.query = query.tensor<const void>(packed, device),
                  .key = key.tensor<const void>(packed, device),
                  .value = value.tensor<const void>(packed, device)};
    int64_t sequences = inputs.query.shape.batch;
    if (packed) {
      sequences = query_offsets.sequences_of_offsets();
      inputs.packing =
          Packing{.sequences = sequences,
                  .query_offsets = query_offsets.integers(sequences + 1, device),
                  .key_offsets = key_offsets.integers(sequences + 1, device),
                  .max_query_tokens = number<int64_t>("max_seqlen_q", at(max_seqlen_q)),
                  .max_key_tokens = number<int64_t>("max_seqlen_k", at(max_seqlen_k))};
    }
    inputs.key_ranges = {begins.integers(sequences, device), ends.integers(sequences, device)};
    return inputs;
  }

  Options options() const {
    Options options{.causal = static_cast<bool>(nb::bool_{at(causal)}),
                    .window = {number<int64_t>("window_size[0]", at(window_left)),
                               number<int64_t>("window_size[1]", at(window_right))},
                    .softcap = static_cast<float>(number<double>("softcap", at(softcap))),
                    .alibi_slopes = slopes.head_values(device),
                    .sinks = sink_scores.head_values(device),
                    .dropout = {static_cast<float>(number<double>("dropout_p", at(dropout_p)))},
                    .descales = {query_descale.head_values(device), key_descale.head_values(device),
                                 value_descale.head_values(device)}};
    if (!at(softmax_scale).is_none()) {
      options.scale = static_cast<float>(number<double>("softmax_scale", at(softmax_scale)));
    }
    return options;
  }
};

thread_local Backend chosen_backend = Backend::automatic;
thread_local std::optional<Backend> latest_backend;

bool reads_in_place(const nb::tuple& fields) {
  const Call call{fields};
  return call.rows_are_addressable() && call.small_arrays_are_dense();
}

template <class Memory>
void swap_tokens_and_heads(Tensor<Memory>& tensor) {
  std::swap(tensor.shape.tokens, tensor.shape.heads);
  std::swap(tensor.strides.token, tensor.strides.head);
}

// `results` holds the output, the log-sum-exp and the probabilities, which Python made to fit.
// With `heads_first`, q, k, v and the output are (batch, heads, tokens, dim).
void attend(const nb::tuple& fields, const nb::tuple& results, nb::handle seed, uintptr_t stream,
            int threads, bool heads_first) {
  const Call call{fields};
  Inputs inputs = call.inputs();
  Options options = call.options();
  if (nb::isinstance<nb::int_>(seed)) {
    options.dropout.seed = nb::cast<uint64_t>(seed);
  } else if (const Array on_device{"seed", seed}) {
    options.dropout.seed_offset = on_device.seed(call.device);
  }
  const Array out{"out", results[0]};
  const Array log_sum_exp{"lse", results[1]};
  const Array probabilities{"probabilities", results[2]};
  Outputs outputs{out.tensor<void>(call.packed, call.device),
                  static_cast<float*>(log_sum_exp.data()), probabilities.data()};
  if (heads_first) {
    for (auto* input : {&inputs.query, &inputs.key, &inputs.value}) swap_tokens_and_heads(*input);
    swap_tokens_and_heads(outputs.out);
  }
  const Execution execution{call.device, reinterpret_cast<void*>(stream), threads, chosen_backend};
  const nb::gil_scoped_release released;
  latest_backend = forward(inputs, outputs, options, execution);
}

std::string_view choose_backend(std::string_view name) {
  std::string known;
  for (auto backend = Backend::automatic; to_string(backend) != "unknown";
       backend = static_cast<Backend>(static_cast<int>(backend) + 1)) {
    if (to_string(backend) == name) return to_string(std::exchange(chosen_backend, backend));
    known += concat(known.empty() ? "" : ", ", to_string(backend));
  }
  refuse(concat("there is no back end named '", name, "'"), "choose from " + known);
}

std::vector<std::string_view> backends(int cuda_device) {
  const Hardware found = hardware();
  std::vector<std::string_view> names;
  if (cuda_device >= std::ssize(found.gpus)) return names;
  for (const Backend backend :
       cuda_device < 0 ? found.backends : found.gpus[cuda_device].backends) {
    names.push_back(to_string(backend));
  }
  return names;
}

}  // namespace
}  // namespace octavo::attention

NB_MODULE(attention, module) {
  using namespace octavo::attention;
  octavo::bindings::translate_errors();
  module.def("reads_in_place", reads_in_place);
  module.def("attend", attend, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
             nb::arg() = false);
  module.def("choose_backend", choose_backend);
  module.def("last_backend", [] { return latest_backend ? to_string(*latest_backend) : ""; });
  module.def("backends", backends);
}
