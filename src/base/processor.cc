#include "base/processor.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace octavo {

#ifdef __x86_64__

ProcessorUnits processor_units() {
  struct Registers {
    unsigned a = 0, b = 0, c = 0, d = 0;
  } first, second;
  __get_cpuid_count(7, 0, &first.a, &first.b, &first.c, &first.d);
  if (first.a >= 1) __get_cpuid_count(7, 1, &second.a, &second.b, &second.c, &second.d);
  const auto has = [](unsigned value, unsigned bits) { return (value & bits) == bits; };

  constexpr unsigned amx_bf16_tiles_and_int8 = 1 << 22 | 1 << 24 | 1 << 25;
  constexpr int request_permission = 0x1023;  // ARCH_REQ_XCOMP_PERM, from Linux 5.16 on.
  constexpr int tile_data = 18;
  return {.avx_vnni = has(second.a, 1 << 4),
          .avx512_vnni = has(first.c, 1 << 11),
          .avx512_bf16 = has(second.a, 1 << 5),
          .amx = has(first.d, amx_bf16_tiles_and_int8) &&
                 syscall(SYS_arch_prctl, request_permission, tile_data) == 0};
}

#else

ProcessorUnits processor_units() { return {}; }

#endif

}  // namespace octavo
