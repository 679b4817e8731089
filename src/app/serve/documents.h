// From an upload to its document, for every route that takes a PDF.
#pragma once

#include "app/serve/service.h"
#include "parse/hosting.h"

namespace octavo::serving {

struct DocumentOptions {
  ParseOptions parsing;
  RenderOptions rendering;
  std::string source;  // What its chunks call the file.
};

// The query's, and over them those of the form's `options`.
DocumentOptions options_of(const Service& service, const Request& request);

struct OptionSchema {
  std::string name;
  std::string json;
};

// Every option that a request may set.
std::vector<OptionSchema> option_schemas(const Service& service);

// Takes its turn among the other requests. What is wrong with the PDF is a Failure with 422.
Document parse_in_turn(Service& service, const File& pdf, const ParseOptions& options,
                       const std::stop_token& stop, parsing::Hosting hosting = {});

}  // namespace octavo::serving
