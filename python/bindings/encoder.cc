#include "octavo/encoder.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/terminal.h"
#include "common.h"
#include "encoder/description.h"

namespace octavo::bindings {
namespace {

using Vectors = nb::ndarray<nb::numpy, float, nb::ndim<2>>;

std::string_view view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

Encoder load(const nb::bytes& model, const std::string& revision, Device device, int jobs, int gpu,
             const std::string& precision) {
  EncoderOptions options{std::string{view(model)},  revision, device, jobs, {}, gpu,
                         precision_named(precision)};
  return interruptible([&](const std::stop_token& stop) {
    ProgressBar bar;
    options.on_download = [&](std::string_view file, uint64_t done, uint64_t total) {
      bar.show_download(file, done, total);
    };
    return Encoder{options, stop};
  });
}

Vectors encode(const Encoder& encoder, const nb::list& utf8_texts) {
  std::vector<std::string> texts;
  texts.reserve(utf8_texts.size());
  for (const nb::handle text : utf8_texts) texts.emplace_back(view(nb::cast<nb::bytes>(text)));
  const size_t count = texts.size() * encoder.dimension();
  auto values = std::make_unique_for_overwrite<float[]>(count);
  float* data = values.get();
  interruptible(
      [&](const std::stop_token& stop) { encoder.encode_into(texts, {data, count}, stop); });
  const nb::capsule owner{values.release(),
                          [](void* held) noexcept { delete[] static_cast<float*>(held); }};
  return Vectors{data, {texts.size(), static_cast<size_t>(encoder.dimension())}, owner};
}

int count_tokens(const Encoder& encoder, const nb::bytes& text) {
  const std::string_view utf8 = view(text);
  const nb::gil_scoped_release released;
  return encoder.count_tokens(utf8);
}

// For comparing the tokenizer with Hugging Face's.
std::vector<std::vector<encoder::TokenId>> token_ids(const std::string& model,
                                                     const nb::list& utf8_texts) {
  ModelFiles files{model, {}, {}, {}};
  const encoder::Tokenizer tokenizer{encoder::describe(files).tokenizer};
  std::vector<std::vector<encoder::TokenId>> ids;
  for (const nb::handle text : utf8_texts) {
    tokenizer.encode(view(nb::cast<nb::bytes>(text)), ids.emplace_back());
  }
  return ids;
}

}  // namespace

NB_MODULE(encoder, module) {
  translate_errors();
  module.attr("default_model") = std::string{default_model};
  nb::enum_<Device>(module, "Device")
      .value("auto", Device::automatic)
      .value("cpu", Device::cpu)
      .value("cuda", Device::cuda);
  nb::class_<Encoder>(module, "Encoder")
      .def("encode", &encode)
      .def("count_tokens", &count_tokens)
      .def_prop_ro("dimension", &Encoder::dimension)
      .def_prop_ro("max_tokens", &Encoder::max_tokens)
      .def_prop_ro("device", &Encoder::device)
      .def_prop_ro(
          "precision",
          [](const Encoder& encoder) { return std::string{to_string(encoder.precision())}; })
      .def_prop_ro("revision", &Encoder::revision)
      .def_prop_ro("query_prefix", &Encoder::query_prefix)
      .def_prop_ro("passage_prefix", &Encoder::passage_prefix);
  module.def("load", &load);
  module.def("token_ids", &token_ids);
}

}  // namespace octavo::bindings
