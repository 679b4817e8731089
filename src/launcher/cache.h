// Where the payload is unpacked: the user's cache, or else a temporary folder of the user's own.
#pragma once

#include "launcher/payload.h"

namespace octavo::launcher {

// A folder that holds every file of the payload, whole. Unpacks those that it lacks.
fs::path unpacked(const Payload& payload);

}  // namespace octavo::launcher
