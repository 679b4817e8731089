#include "parse/vision/models.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/error.h"
#include "parse/vision/region_detector.h"
#include "parse/vision/text_reader.h"

namespace octavo::vision {
namespace {

constexpr const char* settings_file = "inference.yml";
constexpr const char* network_file = "inference.onnx";
constexpr std::string_view wanted_files = "give a model that has inference.onnx and inference.yml";
constexpr size_t max_kept_models = 2;  // Of each kind.

// Tells one state of a model's files, on one device, from any other.
struct Identity {
  fs::path network;
  fs::file_time_type network_changed;
  fs::file_time_type settings_changed;
  VisionDevice device;

  bool operator==(const Identity&) const = default;
};

struct Loader {
  VisionDevice device;
  const std::stop_token& stop;
  const ModelFiles::Progress& on_download;
  ModelFiles::Source source;

  template <class Model, class ItsSettings>
  std::shared_ptr<const Model> load(const std::string& name, std::string_view flag) const {
    ort::api();  // Without the run time, a download would be in vain.
    ModelFiles files{name, "", on_download, stop, source};
    const fs::path settings_path = files.require(settings_file, wanted_files);
    const fs::path network_path = files.require(network_file, wanted_files);
    const Identity identity{fs::absolute(network_path), fs::last_write_time(network_path),
                            fs::last_write_time(settings_path), device};

    // Never destroyed: a GPU's driver may be gone by then.
    static auto& kept = *new std::deque<std::pair<Identity, std::shared_ptr<const Model>>>;
    static std::mutex mutex;
    const std::lock_guard lock{mutex};
    for (const auto& [known, model] : kept) {
      if (known == identity) return model;
    }
    const Settings settings = read_settings(name, settings_path);
    if (!std::holds_alternative<ItsSettings>(settings)) {
      throw Error{Code::invalid_argument, concat(name, " is not the kind of model for --", flag),
                  usable_models_remedy};
    }
    auto model = std::make_shared<Model>(name, network_path, get<ItsSettings>(settings), device);
    if (kept.size() == max_kept_models) kept.pop_front();
    return kept.emplace_back(identity, std::move(model)).second;
  }
};

}  // namespace

Models load_models(const ParseOptions& options, const std::stop_token& stop,
                   const ModelFiles::Progress& on_download, ModelFiles::Source source) {
  const Loader loader{options.vision_device, stop, on_download, source};
  Models models;
  if (options.layout == Layout::vision) {
    models.regions =
        loader.load<RegionDetector, RegionSettings>(options.vision_model, "vision-model");
  }
  if (options.ocr_engine == OcrEngine::ppocr && options.ocr != Ocr::never) {
    models.line_finder =
        loader.load<LineFinder, DetectionSettings>(options.ocr_det_model, "ocr-det-model");
    models.line_reader =
        loader.load<LineReader, RecognitionSettings>(options.ocr_rec_model, "ocr-rec-model");
  }
  return models;
}

bool pull_model(ModelFiles& files) {
  const std::optional<fs::path> settings = files.find(settings_file);
  if (!settings) return false;
  read_settings(files.model(), *settings);
  files.require(network_file, wanted_files);
  return true;
}

}  // namespace octavo::vision
