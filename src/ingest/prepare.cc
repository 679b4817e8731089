#include "ingest/prepare.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/trace.h"
#include "ingest/chunker.h"
#include "ingest/fingerprint.h"
#include "ingest/parsed.h"

namespace octavo::ingestion {
namespace {

int count_pages(const Document& document, TextSource source) {
  return static_cast<int>(std::ranges::count(document.pages, source, &Page::text_source));
}

void refuse_if_changed(const Sighting& before) {
  if (sight(before.source, before.path) != before) {
    throw Error{Code::busy, "it changed while it was being read", "run again once it is written"};
  }
}

void warn_of_other_options(Document& parsed, const Settings& settings) {
  for (const auto& [name, value] : settings.parsing) {
    const auto used = parsed.options.find(name);
    if (used == parsed.options.end() || used->second == value) continue;
    parsed.warnings.push_back(
        {.code = "other_options",
         .message = concat("it was parsed with another --", name, ", and is taken as it is")});
  }
}

}  // namespace

PreparedDocument prepare(const fs::path& path, const std::string& source,
                         const ParseOptions& options, const Encoder& encoder,
                         const Settings& settings, const std::stop_token& stop) {
  StoredDocument entry{sight(source, path)};
  Document parsed;
  if (is_json(path)) {
    const std::string json = read_json(path, options.limits);
    parsed = document_in(json);
    entry.hash = origin_of(json).hash;
    warn_of_other_options(parsed, settings);
  } else {
    parsed = parse(path, options, stop);
    entry.hash = hash_file(path);
  }
  refuse_if_changed(entry.file);
  return prepare(std::move(parsed), entry, encoder, settings);
}

PreparedDocument prepare(Document parsed, const StoredDocument& known, const Encoder& encoder,
                         const Settings& settings) {
  // It is mostly a copy or a download that broke off, and must not pass for done.
  if (std::ranges::count(parsed.warnings, "file_truncated", &Warning::code) > 0) {
    throw Error{Code::damaged, "the PDF is truncated",
                "copy or download it again; `octavo parse` reads what is left of it"};
  }
  PreparedDocument prepared;
  StoredDocument& entry = prepared.document.entry = known;
  const std::string& source = entry.file.source;
  entry.pages = static_cast<int>(parsed.pages.size());
  entry.ocr_pages = count_pages(parsed, TextSource::ocr);
  entry.textless_pages = count_pages(parsed, TextSource::none);
  if (!settings.keep.empty()) {
    prepared.document.kept = kept_text(parsed, {source, entry.hash}, settings.keep);
  }
  prepared.document.warnings = std::move(parsed.warnings);

  const TraceSpan span{"chunk", entry.pages};
  const std::string& prefix = settings.passage_prefix;
  const auto count = [&](std::string_view text) {
    return encoder.count_tokens(concat(prefix, text));
  };
  const TokenLimit limit{settings.chunk_tokens, count, settings.overlap};
  const std::string stem = id_stem(entry);
  for (auto& [chunk, tokens] : chunk_document(parsed, limit)) {
    chunk.id = concat(stem, entry.rows++);
    chunk.source = source;
    chunk.text.insert(0, prefix);
    prepared.document.lines += to_line(chunk);
    prepared.texts.push_back(std::move(chunk.text));
    prepared.tokens.push_back(tokens);
    prepared.document.tokens += tokens;
  }
  if (entry.rows == 0 && prepared.document.warnings.empty()) {
    prepared.document.warnings.push_back({.code = "no_text", .message = "it holds no text"});
  }
  prepared.document.vectors.resize(entry.rows * encoder.dimension());
  return prepared;
}

EmbeddedDocument copy_for(const Sighting& file, EmbeddedDocument document,
                          const Settings& settings) {
  document.entry.file = file;
  document.lines = lines_for(document.entry, document.lines, file.source);
  if (!settings.keep.empty()) {
    document.kept = kept_text_for(file.source, std::move(document.kept), settings.keep).value();
  }
  return document;
}

}  // namespace octavo::ingestion
