// Sends spans to an OpenTelemetry collector, from a thread that nothing else waits for.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/trace.h"

namespace octavo::otlp {

// Does nothing unless the OTEL_* variables ask for it. Call before other threads make spans.
void start_export();

// Gives a collector that has been answering a moment to take the last spans.
void finish_export();

// The place that a W3C traceparent names, or for any other text, the top of a new trace.
TraceContext join_trace(std::string_view traceparent);

// Those that the collector was too slow for, or refused.
uint64_t dropped_spans();

}  // namespace octavo::otlp
