// What the command line needs of the encoder, beyond its public header.
#pragma once

#include "base/model_store.h"
#include "encoder/gpu.h"
#include "octavo/encoder.h"

namespace octavo::encoder {

// Fetches into the cache all that an Encoder reads of the model's latest revision.
CachedModel pull_model(const std::string& name, const DownloadProgress& on_download,
                       const std::stop_token& stop);

}  // namespace octavo::encoder
