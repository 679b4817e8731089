// A page's paths and images as rules and shapes.
#pragma once

#include <span>

#include "parse/content.h"
#include "parse/worker/objects.h"

namespace octavo::parsing {

void read_drawing(std::span<const PlacedObject> objects, PageContent& content);

}  // namespace octavo::parsing
