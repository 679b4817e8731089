#include <memory>
#include <mutex>

#include "ingest/index.h"
#include "ingest/settings.h"
#include "octavo/ingest.h"

namespace octavo {
namespace {

using namespace ingestion;

// One query is too little work for a GPU to repay its start.
std::shared_ptr<const Encoder> encoder_for(const Settings& settings,
                                           const DownloadProgress& on_download,
                                           const std::stop_token& stop) {
  const Precision precision = precision_named(settings.precision);
  static std::mutex mutex;
  static std::shared_ptr<const Encoder> latest;
  {
    const std::lock_guard lock{mutex};
    if (latest && latest->revision() == settings.revision && latest->precision() == precision) {
      return latest;
    }
  }
  const auto encoder = std::make_shared<const Encoder>(load_recorded({.model = settings.model,
                                                                      .revision = settings.revision,
                                                                      .device = Device::cpu,
                                                                      .on_download = on_download,
                                                                      .precision = precision},
                                                                     stop));
  const std::lock_guard lock{mutex};
  return latest = encoder;
}

}  // namespace

std::vector<Hit> search(const fs::path& out, std::string_view query, int k,
                        const DownloadProgress& on_download, const std::stop_token& stop) {
  return Index{out}.search(query, k, {}, [&](const Settings& settings) {
    return encoder_for(settings, on_download, stop)
        ->encode({{settings.query_prefix + std::string{query}}}, stop);
  });
}

}  // namespace octavo
