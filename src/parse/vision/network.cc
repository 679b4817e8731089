#include "parse/vision/network.h"

#include <algorithm>

#include "base/error.h"
#include "base/trace.h"
#include "parse/vision/configuration.h"

namespace octavo::vision {
namespace {

using ort::api;
using ort::check;
using ort::Owned;

// For the calls that hand over a new object through their last parameter.
template <class T, class Create, class... Arguments>
Owned<T> create(void (*release)(T*), Create call, Arguments... arguments) {
  T* created = nullptr;
  check(call(arguments..., &created));
  return {created, release};
}

Dimensions dimensions_of(const ort::TensorInfo* info) {
  size_t rank = 0;
  check(api().GetDimensionsCount(info, &rank));
  Dimensions shape(rank);
  check(api().GetDimensions(info, shape.data(), rank));
  return shape;
}

std::vector<Port> list_ports(const ort::Session* session, bool inputs) {
  const auto get_count = inputs ? api().SessionGetInputCount : api().SessionGetOutputCount;
  const auto get_name = inputs ? api().SessionGetInputName : api().SessionGetOutputName;
  const auto get_type = inputs ? api().SessionGetInputTypeInfo : api().SessionGetOutputTypeInfo;
  ort::Allocator* allocator = nullptr;
  check(api().GetAllocatorWithDefaultOptions(&allocator));
  size_t count = 0;
  check(get_count(session, &count));
  std::vector<Port> ports(count);
  for (size_t index = 0; index < count; ++index) {
    char* name = nullptr;
    check(get_name(session, index, allocator, &name));
    ports[index].name = name;
    check(api().AllocatorFree(allocator, name));
    const auto type = create(api().ReleaseTypeInfo, get_type, session, index);
    const ort::TensorInfo* tensor = nullptr;
    check(api().CastTypeInfoToTensorInfo(type.get(), &tensor));
    if (tensor != nullptr) ports[index].shape = dimensions_of(tensor);
  }
  return ports;
}

Owned<ort::Session> open_session(const std::string& name, const std::filesystem::path& file,
                                 VisionDevice device) {
  const TraceSpan span{"vision.load"};
  const ort::Environment* const environment = ort::environment();  // Providers need it to exist.
  const auto options = create(api().ReleaseSessionOptions, api().CreateSessionOptions);
  check(api().SetIntraOpNumThreads(options.get(), 1));  // The threads are those of --jobs.
  // Both would keep memory for every shape that has been seen.
  check(api().DisableMemPattern(options.get()));
  check(api().DisableCpuMemArena(options.get()));
  ort::choose_device(options.get(), device);
  ort::Session* session = nullptr;
  const bool on_cpu = device == VisionDevice::cpu;
  check(api().CreateSession(environment, file.c_str(), options.get(), &session),
        on_cpu ? Code::unsupported : Code::device, concat("the model ", name, " cannot be loaded"),
        on_cpu ? "download it again, or upgrade onnxruntime" : ort::how_to_get(device));
  return {session, api().ReleaseSession};
}

std::vector<const char*> names_of(std::span<const Port> ports) {
  std::vector<const char*> names(ports.size());
  std::ranges::transform(ports, names.begin(), [](const Port& port) { return port.name.c_str(); });
  return names;
}

}  // namespace

Output::Output(Owned<ort::Value> value) : value_(std::move(value)) {
  const auto info =
      create(api().ReleaseTensorTypeAndShapeInfo, api().GetTensorTypeAndShape, value_.get());
  shape_ = dimensions_of(info.get());
  for (const int64_t length : shape_) size_ *= length;
  check(api().GetTensorElementType(info.get(), &type_));
  check(api().GetTensorMutableData(value_.get(), &data_));
}

std::span<const float> Output::floats() const {
  return {static_cast<const float*>(data_), type_ == ort::float32 ? size_ : 0};
}

std::vector<int64_t> Output::integers() const {
  const auto* const narrow = static_cast<const int32_t*>(data_);
  const auto* const wide = static_cast<const int64_t*>(data_);
  if (type_ == ort::int32) return {narrow, narrow + size_};
  return {wide, wide + (type_ == ort::int64 ? size_ : 0)};
}

Network::Network(std::string name, const std::filesystem::path& file, VisionDevice device)
    : name_(std::move(name)),
      device_(device),
      session_(open_session(name_, file, device)),
      inputs_(list_ports(session_.get(), true)),
      outputs_(list_ports(session_.get(), false)) {}

std::vector<Output> Network::run(std::span<const Input> values, size_t wanted,
                                 const std::stop_token& stop) const {
  const auto memory = create(api().ReleaseMemoryInfo, api().CreateCpuMemoryInfo, 0, 0);
  std::vector<Owned<ort::Value>> tensors;
  std::vector<const ort::Value*> given;
  for (const Input& input : values) {
    tensors.push_back(create(api().ReleaseValue, api().CreateTensorWithDataAsOrtValue, memory.get(),
                             const_cast<float*>(input.values.data()), input.values.size_bytes(),
                             input.shape.data(), input.shape.size(), ort::float32));
    given.push_back(tensors.back().get());
  }
  const auto options = create(api().ReleaseRunOptions, api().CreateRunOptions);
  const std::stop_callback interrupt{stop, [&] { api().RunOptionsSetTerminate(options.get()); }};
  std::unique_lock lock{accelerator_, std::defer_lock};
  if (!on_cpu()) lock.lock();

  std::vector<ort::Value*> results(wanted);
  Owned<ort::Status> status{
      api().Run(session_.get(), options.get(), names_of(inputs_).data(), given.data(), given.size(),
                names_of(outputs_).data(), wanted, results.data()),
      api().ReleaseStatus};
  if (status) throw_if_stopped(stop);
  check(status.release(), on_cpu() ? Code::unsupported : Code::device,
        concat("the model ", name_, " failed"), ort::how_to_get(device_));
  tensors.clear();
  for (ort::Value* result : results) tensors.emplace_back(result, api().ReleaseValue);
  return {std::move_iterator{tensors.begin()}, std::move_iterator{tensors.end()}};
}

void Network::expect(bool holds, std::string_view should) const {
  if (holds) return;
  throw Error{Code::unsupported, concat("the model ", name_, " does not ", should),
              usable_models_remedy};
}

}  // namespace octavo::vision
