// What the routes share.
#pragma once

#include <optional>

#include "app/commands.h"
#include "app/serve/embedder.h"
#include "app/serve/http.h"
#include "app/serve/metrics.h"
#include "ingest/index.h"
#include "ingest/sources.h"
#include "octavo/parse.h"
#include "parse/turns.h"

namespace octavo::serving {

struct Service {
  const app::ServeCommand& command;
  const ParseOptions parsing;  // A request's defaults, and the most that its limits can be.
  parsing::Sharing sharing;
  Metrics& metrics;
  Embedder embedder;
  std::unique_ptr<ingestion::Index> index;  // Null without --index.
  ingestion::Sources sources{command.index};
};

// Each is in the file of its name.
void add_parse_routes(Service& service, Routes& routes);
void add_vector_routes(Service& service, Routes& routes);
void add_debug_routes(Service& service, Routes& routes);
void add_status_routes(Service& service, Routes& routes);

}  // namespace octavo::serving
