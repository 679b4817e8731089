#pragma once

#include <map>
#include <span>
#include <string>

#include "base/trace.h"

namespace octavo::otlp {

// An ExportTraceServiceRequest in protobuf's wire format.
std::string export_request(const std::map<std::string, std::string>& resource,
                           std::span<const SpanRecord> spans);

}  // namespace octavo::otlp
