#include "ingest/settings.h"

#include "base/error.h"
#include "base/threads.h"
#include "parse/options.h"

namespace octavo::ingestion {
namespace {

constexpr int min_chunk_tokens = 16;

std::string flag_text(const std::map<std::string, std::string>& values, const std::string& name) {
  const auto value = values.find(name);
  if (value == values.end() || value->second.empty()) return concat("no --", name);
  return concat("--", name, " ", value->second);
}

Error other_option(const fs::path& out, std::string_view before, std::string_view now) {
  return {Code::mismatch, concat(out, " was made with ", before, ", and this run has ", now),
          "leave the option out, or choose another folder"};
}

void refuse_other_parsing(const fs::path& out, const ParseOptions& recorded,
                          const ParseOptions& asked) {
  const auto before = parsing::shaping_options(recorded);
  const auto now = parsing::shaping_options(asked);
  for (const auto* values : {&before, &now}) {
    for (const auto& [name, value] : *values) {
      if (flag_text(before, name) == flag_text(now, name)) continue;
      throw other_option(out, flag_text(before, name), flag_text(now, name));
    }
  }
}

Error changed_model(const std::string& model) {
  return {Code::mismatch,
          concat("the model ", model, " has changed since the ingest folder was made"),
          "put its files back, or ingest into another folder"};
}

void check_overlap(int overlap, int chunk_tokens) {
  if (overlap <= chunk_tokens / 2) return;
  throw Error{
      Code::invalid_argument,
      concat("--overlap ", overlap, " is more than half of a chunk's ", chunk_tokens, " tokens"),
      concat("give ", chunk_tokens / 2, " or fewer")};
}

void check_chunks(const Settings& settings, const Encoder& encoder) {
  if (settings.chunk_tokens > settings.model_tokens) {
    throw Error{Code::invalid_argument,
                concat("--chunk-tokens ", settings.chunk_tokens, " is more than the ",
                       settings.model_tokens, " that ", settings.model, " reads"),
                concat("give ", settings.model_tokens, " or fewer")};
  }
  const int least = 2 * encoder.count_tokens(settings.passage_prefix);
  if (settings.chunk_tokens < std::min(least, settings.model_tokens)) {
    throw Error{Code::invalid_argument,
                concat("--chunk-tokens ", settings.chunk_tokens,
                       " leaves too little beside the model's prefix"),
                concat("give ", least, " or more")};
  }
  check_overlap(settings.overlap, settings.chunk_tokens);
}

}  // namespace

void check_options(const IngestOptions& options) {
  thread_budget(options.jobs);
  parse_options_from(options.parsing);
  if (options.chunk_tokens && *options.chunk_tokens < min_chunk_tokens) {
    throw Error{Code::invalid_argument, concat("--chunk-tokens cannot be ", *options.chunk_tokens),
                concat("give ", min_chunk_tokens, " or more")};
  }
  if (options.overlap && *options.overlap < 0) {
    throw Error{Code::invalid_argument, concat("--overlap cannot be ", *options.overlap),
                "give a number of tokens"};
  }
  if (options.overlap && options.chunk_tokens) {
    check_overlap(*options.overlap, *options.chunk_tokens);
  }
  if (!options.keep.empty() && options.keep != "md" && options.keep != "json") {
    throw Error{Code::invalid_argument, concat("--keep cannot be \"", options.keep, '"'),
                "give md or json"};
  }
}

Encoder load_recorded(EncoderOptions options, const std::stop_token& stop) {
  const std::string revision = options.revision;
  if (is_model_folder(options.model)) options.revision.clear();
  Encoder encoder{options, stop};
  if (encoder.revision() != revision) throw changed_model(options.model);
  return encoder;
}

ParseOptions parse_options_from(const std::map<std::string, std::string>& values,
                                ParseOptions base) {
  for (const auto& [name, value] : values) parsing::set_option(base, name, value);
  return base;
}

Agreement::Agreement(fs::path out, std::optional<Settings> recorded, const IngestOptions& options,
                     const std::map<std::string, std::string>& parsing)
    : out_(std::move(out)), recorded_(std::move(recorded)), options_(options) {
  const ParseOptions base = parse_options_from(recorded_ ? recorded_->parsing : parsing);
  parsing_ = parse_options_from(options.parsing, base);
  if (options.model.empty()) {
    model_ = recorded_ ? recorded_->model : default_model;
  } else {
    model_ = is_model_folder(options.model)
                 ? fs::weakly_canonical(fs::absolute(options.model)).native()
                 : options.model;
  }
  if (!recorded_) return;
  refuse_other_parsing(out_, base, parsing_);
  refuse_other_settings();
  if (model_ != recorded_->model && !needs_loading()) throw other_model();
}

void Agreement::refuse_other_settings() const {
  const auto compare = [&](std::string_view flag, const auto& before, const auto& now) {
    if (before != now) throw other_option(out_, concat(flag, before), concat(flag, now));
  };
  const Settings& before = *recorded_;
  if (options_.chunk_tokens) {
    compare("--chunk-tokens ", before.chunk_tokens, *options_.chunk_tokens);
  }
  if (options_.overlap) compare("--overlap ", before.overlap, *options_.overlap);
  if (options_.precision) compare("--precision ", before.precision, to_string(*options_.precision));
  if (!options_.keep.empty() && !before.keep.empty()) {
    compare("--keep ", before.keep, options_.keep);
  }
}

Encoder Agreement::load_encoder(const std::stop_token& stop) const {
  const Precision precision = recorded_ ? precision_named(recorded_->precision)
                                        : options_.precision.value_or(Precision::floating);
  Encoder encoder{{.model = model_,
                   .revision = recorded_ && !is_model_folder(model_) ? recorded_->revision : "",
                   .device = options_.device,
                   .jobs = 1,
                   .on_download = options_.on_download,
                   .precision = precision},
                  stop};
  if (recorded_ && encoder.revision() != recorded_->revision) throw other_model();
  return encoder;
}

Settings Agreement::settings(const Encoder& encoder) const {
  // A folder that was begun without the model's prefixes goes on without them.
  Settings settings{
      .model = model_,
      .revision = encoder.revision(),
      .precision = std::string{to_string(encoder.precision())},
      .dimension = encoder.dimension(),
      .chunk_tokens = recorded_ ? recorded_->chunk_tokens
                                : options_.chunk_tokens.value_or(encoder.max_tokens()),
      .parsing = parsing::shaping_options(parsing_),
      .query_prefix = recorded_ ? recorded_->query_prefix : encoder.query_prefix(),
      .passage_prefix = recorded_ ? recorded_->passage_prefix : encoder.passage_prefix(),
      .model_tokens = encoder.max_tokens(),
      .overlap = recorded_ ? recorded_->overlap : options_.overlap.value_or(0),
      .keep = recorded_ && options_.keep.empty() ? recorded_->keep : options_.keep};
  check_chunks(settings, encoder);
  return settings;
}

Error Agreement::other_model() const {
  if (model_ == recorded_->model) return changed_model(model_);
  return {Code::mismatch,
          concat(out_, " was made with the model ", recorded_->model,
                 ", whose vectors cannot be mixed with those of ", model_),
          "leave --model out, or choose another folder"};
}

}  // namespace octavo::ingestion
