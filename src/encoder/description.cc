#include "encoder/description.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "octavo/attention.h"

namespace octavo::encoder {
namespace {

using nlohmann::json;

constexpr int max_size = 1 << 16;  // Of a layer's width, the layer count and the token limit.
constexpr int max_token_id = 1 << 24;

// A fault in one file's contents. Reader::read adds the file's name.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

bool given(const json& object, const char* key) {
  return object.is_object() && object.contains(key) && !object.at(key).is_null();
}

template <class Value>
Value optional(const json& object, const char* key, const Value& otherwise) {
  return given(object, key) ? object.at(key).get<Value>() : otherwise;
}

int whole_number(const json& value, std::string_view name, int least, int most) {
  if (!value.is_number_integer() || value.get<double>() < least || value.get<double>() > most) {
    throw Fault{concat(name, " is not a whole number from ", least, " to ", most)};
  }
  return value.get<int>();
}

void expect(const json& object, const char* key, const std::string& wanted, std::string_view what) {
  const std::string found = optional(object, key, wanted);
  if (found != wanted) throw Unsupported{concat(what, " '", found, "', not '", wanted, "'")};
}

void read_config(const json& config, Architecture& shape) {
  if (!given(config, "model_type")) throw Fault{"it has no model_type"};
  expect(config, "model_type", "bert", "the architecture");
  expect(config, "hidden_act", "gelu", "the activation");
  expect(config, "position_embedding_type", "absolute", "the position embedding");
  if (optional(config, "is_decoder", false)) throw Unsupported{"a decoder's mask"};
  const auto size = [&](const char* key, int least = 1) {
    return whole_number(config.at(key), key, least, max_size);
  };
  shape.hidden = size("hidden_size");
  shape.intermediate = size("intermediate_size");
  shape.heads = size("num_attention_heads");
  shape.layers = size("num_hidden_layers");
  shape.max_tokens = size("max_position_embeddings", 3);
  shape.norm_epsilon = optional(config, "layer_norm_eps", 1e-12F);
  if (shape.hidden % shape.heads != 0) throw Fault{"the heads do not divide hidden_size"};
  if (shape.hidden / shape.heads > attention::max_head_dim) {
    throw Unsupported{concat("heads wider than ", attention::max_head_dim)};
  }
}

// Each folder is empty or ends in a slash.
struct Modules {
  std::string transformer_folder;
  std::optional<std::string> pooling_folder;
  bool normalize = false;
};

Modules read_modules(const json& list) {
  Modules modules;
  for (size_t place = 0; place < list.size(); ++place) {
    const std::string type = list.at(place).at("type");
    std::string folder = list.at(place).at("path");
    if (!folder.empty()) folder += '/';
    const auto is = [&](std::string_view name) {
      return type.starts_with("sentence_transformers.") && type.ends_with(name);
    };
    if (place == 0 && is(".Transformer")) {
      modules.transformer_folder = folder;
    } else if (place == 1 && is(".Pooling")) {
      modules.pooling_folder = folder;
    } else if (place == 2 && is(".Normalize")) {
      modules.normalize = true;
    } else {
      throw Unsupported{concat("the module ", type)};
    }
  }
  if (!modules.pooling_folder) throw Unsupported{"no pooling"};
  return modules;
}

// Newer files name the mode or list several; older ones have a flag for each.
Pooling read_pooling(const json& config) {
  constexpr std::string_view flag = "pooling_mode_";
  std::string modes;
  const auto add = [&](const std::string& mode) { modes += (modes.empty() ? "" : " and ") + mode; };
  if (given(config, "pooling_mode")) {
    for (const json& mode : config.at("pooling_mode")) add(mode);
  } else {
    for (const auto& [key, value] : config.items()) {
      if (key.starts_with(flag) && value.get<bool>()) add(key.substr(flag.size()));
    }
  }
  if (modes == "mean" || modes == "mean_tokens") return Pooling::mean;
  if (modes == "cls" || modes == "cls_token") return Pooling::first_token;
  throw Unsupported{concat("the pooling '", modes, "'")};
}

void refuse_default_prompt(const json& config) {
  if (!given(config, "default_prompt_name")) return;
  const std::string prompt = config.at("prompts").at(config.at("default_prompt_name"));
  if (!prompt.empty()) throw Unsupported{concat("the default prompt '", prompt, "'")};
}

TokenId token_id(const json& value) { return whole_number(value, "a token's id", 0, max_token_id); }

void read_enclosing_tokens(const json& processor, TokenizerSpec& spec) {
  if (processor.at("type") == "BertProcessing") {
    spec.first = token_id(processor.at("cls").at(1));
    spec.last = token_id(processor.at("sep").at(1));
    return;
  }
  expect(processor, "type", "TemplateProcessing", "the post-processor");
  const json& parts = processor.at("single");
  if (parts.size() != 3) throw Unsupported{"a template other than [CLS] text [SEP]"};
  const auto special = [&](size_t place) {
    const std::string name = parts.at(place).at("SpecialToken").at("id");
    return token_id(processor.at("special_tokens").at(name).at("ids").at(0));
  };
  spec.first = special(0);
  spec.last = special(2);
}

// What tokenizer_config.json says of the normaliser overrides tokenizer.json, as in transformers.
struct Overrides {
  std::optional<bool> lowercase;
  std::optional<bool> strip_accents;
  std::optional<bool> isolate_cjk;
};

NormalizerOptions read_normalizer(const json& config, const Overrides& overrides) {
  if (config.is_null()) return {false, false, false, false};
  expect(config, "type", "BertNormalizer", "the normalizer");
  const bool lowercase = overrides.lowercase.value_or(optional(config, "lowercase", true));
  return {
      .clean = optional(config, "clean_text", true),
      .isolate_cjk = overrides.isolate_cjk.value_or(optional(config, "handle_chinese_chars", true)),
      .strip_accents =
          overrides.strip_accents.value_or(optional(config, "strip_accents", lowercase)),
      .lowercase = lowercase};
}

// Its truncation and padding are leftovers of training, and are not read.
TokenizerSpec read_tokenizer(const json& file, const Overrides& overrides) {
  const json& model = file.at("model");
  expect(model, "type", "WordPiece", "the tokenizer");
  if (!given(file, "pre_tokenizer")) throw Unsupported{"no pre-tokenizer"};
  expect(file.at("pre_tokenizer"), "type", "BertPreTokenizer", "the pre-tokenizer");
  const json& vocabulary = model.at("vocab");
  TokenizerSpec spec{.normalizer = read_normalizer(file.at("normalizer"), overrides),
                     .continuation_prefix = model.at("continuing_subword_prefix"),
                     .max_word_characters = model.at("max_input_chars_per_word"),
                     .unknown = token_id(vocabulary.at(model.at("unk_token").get<std::string>()))};
  for (const auto& [text, id] : vocabulary.items()) spec.vocabulary.push_back({text, token_id(id)});
  for (const json& added : file.at("added_tokens")) {
    if (optional(added, "single_word", false)) throw Unsupported{"an added single_word token"};
    (optional(added, "normalized", false) ? spec.added_normalized : spec.added_raw)
        .push_back({added.at("content"), token_id(added.at("id"))});
  }
  read_enclosing_tokens(file.at("post_processor"), spec);
  return spec;
}

int count_ids(const TokenizerSpec& spec) {
  TokenId highest = std::max(spec.first, spec.last);
  for (const auto* tokens : {&spec.vocabulary, &spec.added_raw, &spec.added_normalized}) {
    for (const Token& token : *tokens) highest = std::max(highest, token.id);
  }
  return highest + 1;
}

// Hands the file's JSON to `use`, if there is such a file, and names the file in any failure.
void read(const ModelFiles& files, const std::optional<fs::path>& path,
          const std::function<void(const json&)>& use) {
  if (!path) return;
  const auto damaged = [&](const std::exception& fault) {
    return Error{Code::damaged, concat("cannot use ", *path, ": ", fault.what()),
                 "correct the file, or remove it and fetch the model again"};
  };
  try {
    use(json::parse(read_file(*path)));
  } catch (const json::exception& fault) {
    throw damaged(fault);
  } catch (const Fault& fault) {
    throw damaged(fault);
  } catch (const Unsupported& feature) {
    throw Error{Code::unsupported, concat("the model ", files.model(), " has ", feature.what()),
                "choose a BERT with a WordPiece tokenizer and mean or CLS pooling"};
  }
}

}  // namespace

Description describe(ModelFiles& files) {
  // A pinned commit that does not exist has to fail here, not be noted as lacking modules.json.
  if (!files.commit().empty()) files.require("config.json");

  // A bare transformers model gets mean pooling, as sentence-transformers gives it.
  Modules modules;
  read(files, files.find("modules.json"), [&](const json& list) { modules = read_modules(list); });
  const std::string& folder = modules.transformer_folder;

  Description description;
  Architecture& shape = description.shape;
  read(files, files.require(folder + "config.json"),
       [&](const json& config) { read_config(config, shape); });
  shape.unit_length = modules.normalize;
  const int positions = shape.max_tokens;

  Overrides overrides;
  read(files, files.find(folder + "tokenizer_config.json"), [&](const json& config) {
    const auto flag = [&](const char* key) {
      return given(config, key) ? std::optional{config.at(key).get<bool>()} : std::nullopt;
    };
    overrides = {flag("do_lower_case"), flag("strip_accents"), flag("tokenize_chinese_chars")};
    expect(config, "truncation_side", "right", "truncation on the");
    const double limit = optional<double>(config, "model_max_length", positions);
    shape.max_tokens = static_cast<int>(std::clamp<double>(limit, 3, positions));
  });
  read(files, files.require(folder + "tokenizer.json"),
       [&](const json& file) { description.tokenizer = read_tokenizer(file, overrides); });
  description.token_ids = count_ids(description.tokenizer);

  if (modules.pooling_folder) {
    read(files, files.require(*modules.pooling_folder + "config.json"),
         [&](const json& config) { shape.pooling = read_pooling(config); });
    read(files, files.find("config_sentence_transformers.json"), refuse_default_prompt);
    read(files, files.find(folder + "sentence_bert_config.json"), [&](const json& config) {
      description.tokenizer.normalizer.lowercase |= optional(config, "do_lower_case", false);
      if (!given(config, "max_seq_length")) return;
      shape.max_tokens = std::min(
          positions, whole_number(config.at("max_seq_length"), "max_seq_length", 3, max_size));
    });
  }
  description.weights = files.require(folder + "model.safetensors");
  return description;
}

}  // namespace octavo::encoder
