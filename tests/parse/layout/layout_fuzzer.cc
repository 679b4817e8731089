// Glyphs in, document out. docs/layout.md says how to build and run it.
#include <cstdio>
#include <cstdlib>

#include "parse/layout/arbitrary.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  const std::string fault =
      find_fault(octavo::parsing::ArbitraryDocument({bytes, size}), size % 2 == 1);
  if (!fault.empty()) {
    std::fprintf(stderr, "%s\n", fault.c_str());
    std::abort();
  }
  return 0;
}
