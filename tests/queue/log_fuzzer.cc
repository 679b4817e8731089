// Bytes in, an open queue or a clear refusal out. docs/queue-format.md says how to run it.
#include "queue/arbitrary_log.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  octavo::queue::use_arbitrary_log({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
