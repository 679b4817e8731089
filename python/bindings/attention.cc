// octavo._native.attention: reads arrays of any library through DLPack, and calls the core.
#include "octavo/attention.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <string>

#include "attention/cuda_module.h"
#include "base/error.h"
#include "common.h"

namespace octavo::attention {
namespace {

namespace nb = nanobind;
namespace dlpack = nb::dlpack;

[[noreturn]] void refuse(const std::string& cause, const std::string& remedy) {
  throw Error{Code::invalid_argument, "attention: " + cause, remedy};
}

// DLPack's type codes.
constexpr dlpack::dtype int32{0, 32, 1};
constexpr dlpack::dtype int64{0, 64, 1};
constexpr dlpack::dtype float16{2, 16, 1};
constexpr dlpack::dtype float32{2, 32, 1};
constexpr dlpack::dtype bfloat16{4, 16, 1};
constexpr dlpack::dtype float8_e4m3{10, 8, 1};

std::string name_of(dlpack::dtype dtype) {
  constexpr std::array kinds{"int", "uint", "float", "opaque", "bfloat", "complex", "bool"};
  if (dtype.code < kinds.size()) return concat(kinds[dtype.code], int{dtype.bits});
  return dtype == float8_e4m3 ? "float8_e4m3fn" : concat("DLPack's type ", int{dtype.code});
}

// DLPack's table of C functions, version 1, which describes a tensor without running any Python.
struct Exchange {
  uint32_t major_version;
  uint32_t minor_version;
  const void* unused[4];
  int (*describe)(void* object, dlpack::dltensor* tensor);
};

const Exchange* exchange_of(nb::handle object) {
  static PyObject* const attribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  const nb::object capsule = nb::getattr(object.type(), attribute, nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return nullptr;
  const auto* exchange =
      static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  return exchange->major_version == 1 && exchange->describe != nullptr ? exchange : nullptr;
}

// An argument that is an array or None. It does not keep a torch tensor alive: the caller does.
class Array {
 public:
  Array(const char* name, nb::handle object) : name_(name), present_(!object.is_none()) {
    if (!present_) return;
    if (const Exchange* exchange = exchange_of(object)) {
      if (exchange->describe(object.ptr(), &view_) != 0) throw nb::python_error{};
      view_.data = static_cast<char*>(view_.data) + view_.byte_offset;
    } else if (nb::try_cast(object, imported_, false)) {
      view_.data = const_cast<void*>(imported_.data());
      view_.device = {imported_.device_type(), imported_.device_id()};
      view_.ndim = static_cast<int32_t>(imported_.ndim());
      view_.dtype = imported_.dtype();
      view_.shape = const_cast<int64_t*>(imported_.shape_ptr());
      view_.strides = const_cast<int64_t*>(imported_.stride_ptr());
    } else {
      const std::string dtype = nb::str{nb::getattr(object, "dtype", nb::str{"unknown"})}.c_str();
      refuse(concat("the dtype of ", name, " is ", dtype, ", which DLPack cannot carry"),
             "convert it to float32");
    }
  }

  explicit operator bool() const { return present_; }
  void* data() const { return view_.data; }
  int64_t size(int axis) const { return view_.shape[axis]; }

  // -1 for the CPU.
  int cuda_device() const {
    switch (view_.device.device_type) {
      case nb::device::cpu::value:
      case nb::device::cuda_host::value:
        return -1;
      case nb::device::cuda::value:
      case nb::device::cuda_managed::value:
        return view_.device.device_id;
      default:
        throw Error{
            Code::unsupported,
            concat("attention: ", name_, " is on DLPack's device ", view_.device.device_type),
            "move it to the CPU or an NVIDIA GPU"};
    }
  }

  void check_rank(bool packed) const {
    if (view_.ndim != (packed ? 3 : 4)) {
      refuse_shape(packed ? "(total tokens, heads, dim)" : "(batch, tokens, heads, dim)");
    }
  }

  // Whether the core takes these rows as they lie.
  bool is_addressable() const {
    const int last = view_.ndim - 1;
    const int64_t bytes = view_.dtype.bits / 8;
    const int64_t unit = cuda_device() < 0 ? std::max<int64_t>(bytes, 1) : cuda_alignment_bytes;
    if (size(last) > 1 && view_.strides[last] != 1) return false;
    if (reinterpret_cast<uintptr_t>(data()) % unit != 0 || size(last) * bytes % unit != 0) {
      return false;
    }
    for (int axis = 0; axis < last && cuda_device() >= 0; ++axis) {
      const int64_t stride = view_.strides[axis];
      if (size(axis) > 1 && (stride < 0 || stride * bytes % unit != 0)) return false;
    }
    return true;
  }

  // True of None too.
  bool is_contiguous() const {
    int64_t stride = 1;
    for (int axis = view_.ndim - 1; axis >= 0; stride *= size(axis--)) {
      if (size(axis) == 0) return true;
      if (size(axis) > 1 && view_.strides[axis] != stride) return false;
    }
    return true;
  }

  bool is_float32() const { return view_.dtype == float32; }

  DType dtype() const {
    if (view_.dtype == bfloat16) return DType::bfloat16;
    if (view_.dtype == float16) return DType::float16;
    if (view_.dtype == float32) return DType::float32;
    if (view_.dtype == float8_e4m3) return DType::float8_e4m3;
    refuse_dtype("float32, float16, bfloat16 or float8_e4m3fn");
  }

  template <class Memory>
  Tensor<Memory> tensor(bool packed, int device) const {
    check_rank(packed);
    check_device(device);
    const int64_t* sizes = view_.shape + view_.ndim - 3;
    const int64_t* strides = view_.strides + view_.ndim - 3;
    return {data(),
            dtype(),
            {packed ? 1 : size(0), sizes[0], sizes[1], sizes[2]},
            {packed ? 0 : view_.strides[0], strides[0], strides[1]}};
  }

  // The next two take contiguous arrays.
  const int32_t* integers(int64_t count, int device) const {
    if (!present_) return nullptr;
    check(int32, device);
    if (view_.ndim != 1 || size(0) != count) refuse_shape(concat("(", count, ",)"));
    return static_cast<const int32_t*>(data());
  }

  HeadValues head_values(int device) const {
    if (!present_) return {};
    check(float32, device);
    if (view_.ndim < 1 || view_.ndim > 2 || size(view_.ndim - 1) == 0 || size(0) == 0) {
      refuse_shape("(heads,) or (batch, heads)");
    }
    return {static_cast<const float*>(data()), size(view_.ndim - 1), view_.ndim == 2 ? size(0) : 1};
  }

  const uint64_t* seed(int device) const {
    check(int64, device);
    if (view_.ndim != 0) refuse_shape("()");
    return static_cast<const uint64_t*>(data());
  }

  int64_t sequences_of_offsets() const {
    if (view_.ndim != 1 || size(0) == 0) refuse_shape("(sequences + 1,)");
    return size(0) - 1;
  }

 private:
  static std::string device_name(int device) {
    return device < 0 ? "cpu" : concat("cuda:", device);
  }

  void check_device(int device) const {
    if (cuda_device() != device) {
      refuse(concat(name_, " is on the device ", device_name(cuda_device()), ", but q is on ",
                    device_name(device)),
             "move them to one device");
    }
  }

  void check(dlpack::dtype dtype, int device) const {
    if (view_.dtype != dtype) refuse_dtype(name_of(dtype));
    check_device(device);
  }

  [[noreturn]] void refuse_dtype(const std::string& wanted) const {
    refuse(concat("the dtype of ", name_, " is ", name_of(view_.dtype)), "make it " + wanted);
  }

  [[noreturn]] void refuse_shape(const std::string& wanted) const {
    std::string shape;
    for (int axis = 0; axis < view_.ndim; ++axis) shape += concat(axis > 0 ? ", " : "", size(axis));
    refuse(concat("the shape of ", name_, " is (", shape, view_.ndim == 1 ? ",)" : ")"),
           "make it " + wanted);
  }

  const char* name_;
  bool present_;
  dlpack::dltensor view_;
  nb::ndarray<nb::ro> imported_;
};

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

// `results` holds the output, the log-sum-exp and the probabilities, which Python made to fit.
void attend(const nb::tuple& fields, const nb::tuple& results, nb::handle seed, uintptr_t stream,
            int threads) {
  const Call call{fields};
  const Inputs inputs = call.inputs();
  Options options = call.options();
  if (nb::isinstance<nb::int_>(seed)) {
    options.dropout.seed = nb::cast<uint64_t>(seed);
  } else if (const Array on_device{"seed", seed}) {
    options.dropout.seed_offset = on_device.seed(call.device);
  }
  const Array out{"out", results[0]};
  const Array log_sum_exp{"lse", results[1]};
  const Array probabilities{"probabilities", results[2]};
  const Outputs outputs{out.tensor<void>(call.packed, call.device),
                        static_cast<float*>(log_sum_exp.data()), probabilities.data()};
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
  module.def("attend", attend, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("choose_backend", choose_backend);
  module.def("last_backend", [] { return latest_backend ? to_string(*latest_backend) : ""; });
  module.def("backends", backends);
}
