// The x86 units that Highway does not report. All are false on other processors.
#pragma once

namespace octavo {

struct ProcessorUnits {
  bool avx_vnni = false;
  bool avx512_vnni = false;
  bool avx512_bf16 = false;
  bool amx = false;  // For bfloat16 and int8, and the system lets this process use it.
};

// Where there is AMX, this asks Linux for it. A sandbox may refuse.
ProcessorUnits processor_units();

}  // namespace octavo
