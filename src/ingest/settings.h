// Keeps all of a folder's vectors comparable: a run uses the recorded settings, or is refused.
#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "base/files.h"
#include "base/model_store.h"
#include "ingest/records.h"
#include "octavo/encoder.h"
#include "octavo/ingest.h"
#include "octavo/parse.h"

namespace octavo::ingestion {

ParseOptions parse_options_from(const std::map<std::string, std::string>& values,
                                ParseOptions base = {});

// Throws Code::invalid_argument for what would be wrong with any model and any folder.
void check_options(const IngestOptions& options);

// The model at exactly options.revision. A folder has only one, so it is checked once it is read.
Encoder load_recorded(EncoderOptions options, const std::stop_token& stop);

// What was asked for, laid over what `out` records. Throws Code::mismatch where the two disagree.
class Agreement {
 public:
  // Where nothing is recorded, `parsing` stands in for the parser's defaults.
  Agreement(fs::path out, std::optional<Settings> recorded, const IngestOptions& options,
            const std::map<std::string, std::string>& parsing);

  const ParseOptions& parsing() const { return parsing_; }

  // A model given as a folder is known by its contents, so only loading it can check it.
  bool needs_loading() const { return !options_.model.empty() && is_model_folder(model_); }
  Encoder load_encoder(const std::stop_token& stop) const;

  // Throws Code::invalid_argument if the chunks do not suit the model.
  Settings settings(const Encoder& encoder) const;

 private:
  void refuse_other_settings() const;
  Error other_model() const;

  const fs::path out_;
  const std::optional<Settings> recorded_;
  const IngestOptions& options_;
  std::string model_;
  ParseOptions parsing_;
};

}  // namespace octavo::ingestion
