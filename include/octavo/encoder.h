#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "octavo/error.h"

namespace octavo {

inline constexpr std::string_view default_model = "sentence-transformers/all-MiniLM-L6-v2";

enum class Device { automatic, cpu, cuda };

// Of the model's matrix products. `floating` is at least about as exact as float16. int8 is faster,
// at a cosine near 0.999 to the exact vector, and runs on the CPU only.
enum class Precision { floating, int8 };

// "float" or "int8", and back. Any other name is Code::invalid_argument.
std::string_view to_string(Precision precision);
Precision precision_named(std::string_view name);

// Told, as a download goes on, the file's name and its bytes so far and in all.
using DownloadProgress = std::function<void(std::string_view file, uint64_t done, uint64_t total)>;

struct EncoderOptions {
  std::string model{default_model};  // A Hugging Face name, or a sentence-transformers folder.
  std::string revision;              // Of a named model. Empty: the cached one, else the latest.
  Device device = Device::automatic;
  int jobs = 0;  // Threads for one call; 0 is every processor that the process may use.
  DownloadProgress on_download;
  int gpu = 0;  // CUDA's number for the GPU, when one is used.
  Precision precision = Precision::floating;
};

// Turns texts into vectors. Its const methods may be called from several threads at once.
class Encoder {
 public:
  explicit Encoder(const EncoderOptions& options = {}, const std::stop_token& stop = {});
  Encoder(Encoder&&) noexcept;
  Encoder& operator=(Encoder&&) noexcept;
  ~Encoder();

  // One row of dimension() floats for each text, which is read as far as max_tokens().
  std::vector<float> encode(std::span<const std::string> texts,
                            const std::stop_token& stop = {}) const;

  // The same into `vectors`, which has exactly that size. A GPU embeds so fast that clearing a new
  // std::vector first would take a noticeable share of a large call.
  void encode_into(std::span<const std::string> texts, std::span<float> vectors,
                   const std::stop_token& stop = {}) const;

  // The tokens of all of `text`, the model's special ones included.
  int count_tokens(std::string_view text) const;

  int dimension() const;
  int max_tokens() const;
  Device device() const;  // Never automatic.
  Precision precision() const;
  const std::string& revision() const;  // The hub's commit, or a hash of a folder's files.

  // What the model wants before a query and before a passage; often empty. encode() adds neither.
  const std::string& query_prefix() const;
  const std::string& passage_prefix() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace octavo
