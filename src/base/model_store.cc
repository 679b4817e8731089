// The cache holds, for each model, models--OWNER--NAME/ with:
//   blobs/CHECKSUM          a file's contents
//   snapshots/COMMIT/FILE   a link to its blob
//   .no_exist/COMMIT/FILE   a note that the commit has no such file
//   refs/BRANCH             the commit that the branch was last seen at
#include "base/model_store.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/download.h"
#include "base/error.h"
#include "base/text.h"

namespace octavo {
namespace {

constexpr std::string_view repository_prefix = "models--";
constexpr size_t git_id_digits = 40;
constexpr size_t sha256_digits = 64;

std::string variable(const char* name, const std::string& otherwise = {}) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

fs::path folder_variable(const char* name, const fs::path& otherwise) {
  const std::string value = variable(name, otherwise);
  return value.starts_with("~/") ? variable("HOME", "~") + value.substr(1) : value;
}

fs::path hub_home() {
  return folder_variable("HF_HOME", folder_variable("XDG_CACHE_HOME", "~/.cache") / "huggingface");
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::string endpoint() { return trimmed(variable("HF_ENDPOINT", "https://huggingface.co"), "/ "); }

std::string access_token() {
  const fs::path file = folder_variable("HF_TOKEN_PATH", hub_home() / "token");
  std::string token = variable("HF_TOKEN");
  if (token.empty() && is_file(file)) token = read_file(file);
  token = trimmed(token);
  if (std::ranges::any_of(token, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    throw Error{Code::invalid_argument, "the Hugging Face token holds a character that none has",
                concat("correct HF_TOKEN or ", file)};
  }
  return token;
}

bool offline() {
  const std::string value = lower_case(variable("HF_HUB_OFFLINE"));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

bool is_hex(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// Safe both in a URL and as a path below a folder.
bool is_plain_path(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return (c < 128 && std::isalnum(c) != 0) || c == '-' || c == '_' || c == '.' || c == '/';
  };
  const auto has = [text](std::string_view part) { return text.find(part) != std::string::npos; };
  return !text.empty() && text.size() <= 200 && std::ranges::all_of(text, plain) &&
         !text.starts_with('/') && !text.starts_with('.') && !text.ends_with('/') && !has("..");
}

bool is_hub_name(std::string_view text) {
  return is_plain_path(text) && std::ranges::count(text, '/') <= 1 &&
         text.find("--") == std::string::npos;
}

// The hub tags a large file with its SHA-256 and a small one with its git id. A mirror's tag of any
// other form says nothing of the contents.
std::string checked_blob_name(const fs::path& path, HttpResponse& response, std::string_view what) {
  const auto linked = response.headers.find("x-linked-etag");
  const std::string tag =
      trimmed(linked != response.headers.end() ? linked->second : response.headers["etag"], "W/\"");
  const MappedFile contents{path};
  const bool git_id = is_hex(tag, git_id_digits);
  std::string name = git_id ? git_blob_id(contents.bytes()) : sha256(contents.bytes());
  if ((git_id || is_hex(tag, sha256_digits)) && name != tag) {
    throw Error{Code::network, concat("the download of ", what, " does not match its checksum"),
                "try again; if it happens again, check the proxy or HF_ENDPOINT"};
  }
  return name;
}

// Removes a download that did not reach its place.
struct PartialFile {
  fs::path path;
  ~PartialFile() {
    std::error_code ignored;
    fs::remove(path, ignored);
  }
};

void link_blob(const fs::path& partial, const fs::path& blob, const fs::path& link) {
  make_folders(link.parent_path());
  std::error_code error;
  fs::rename(partial, blob, error);
  if (!error) fs::remove(link, error);  // It may point to a blob that was deleted.
  if (!error) fs::create_symlink(blob.lexically_relative(link.parent_path()), link, error);
  if (error) throw system_error("create", link, error.value());
}

std::optional<uint64_t> size_with_weights(const fs::path& snapshot) {
  uint64_t size_bytes = 0;
  bool has_weights = false;
  std::error_code ignored;
  for (const auto& entry : fs::recursive_directory_iterator{snapshot, ignored}) {
    if (!is_file(entry)) continue;
    size_bytes += entry.file_size();
    const fs::path extension = entry.path().extension();
    has_weights |= extension == ".safetensors" || extension == ".onnx";
  }
  return has_weights ? std::optional{size_bytes} : std::nullopt;
}

}  // namespace

bool is_model_folder(std::string_view model) {
  std::error_code ignored;
  return fs::is_directory(model, ignored);
}

fs::path model_cache_folder() { return folder_variable("HF_HUB_CACHE", hub_home() / "hub"); }

std::string to_string(const CachedModel& model) {
  return concat(model.name, ", revision ", model.revision.substr(0, 12), ", ",
                model.size_bytes / 1'000'000, " MB");
}

std::vector<CachedModel> cached_models() {
  std::vector<CachedModel> models;
  std::error_code ignored;
  for (const auto& repository : fs::directory_iterator{model_cache_folder(), ignored}) {
    const std::string folder = repository.path().filename();
    if (!folder.starts_with(repository_prefix)) continue;
    for (const auto& snapshot : fs::directory_iterator{repository.path() / "snapshots", ignored}) {
      if (const auto size_bytes = size_with_weights(snapshot)) {
        models.push_back({replaced(folder.substr(repository_prefix.size()), "--", "/"),
                          snapshot.path().filename(), *size_bytes});
      }
    }
  }
  std::ranges::sort(models, {}, &CachedModel::name);
  return models;
}

ModelFiles::ModelFiles(std::string model, const std::string& revision, Progress on_download,
                       std::stop_token stop, Source source)
    : model_(std::move(model)),
      on_download_(std::move(on_download)),
      stop_(std::move(stop)),
      source_(source) {
  if (is_model_folder(model_)) {
    folder_ = model_;
    return;
  }
  if (!is_hub_name(model_)) {
    throw Error{Code::not_found, concat("the model '", model_, "' is neither a folder nor a name"),
                "give a model's folder, or its Hugging Face name as OWNER/NAME"};
  }
  if (!revision.empty() && !is_plain_path(revision)) {
    throw Error{Code::invalid_argument, concat("'", revision, "' is not a revision"),
                "give a commit, branch or tag"};
  }
  repository_ = model_cache_folder() / concat(repository_prefix, replaced(model_, "/", "--"));
  commit_ = resolve(revision);
  folder_ = repository_ / "snapshots" / commit_;
}

std::string ModelFiles::resolve(const std::string& revision) const {
  if (is_hex(revision, git_id_digits)) return revision;
  const std::string branch = revision.empty() ? "main" : revision;
  const fs::path ref = repository_ / "refs" / branch;
  if ((revision.empty() || offline()) && is_file(ref)) {
    if (std::string commit = trimmed(read_file(ref)); is_hex(commit, git_id_digits)) return commit;
  }
  HttpResponse response = request(branch, "config.json", nullptr);
  if (response.status == 404 && response.headers["x-repo-commit"].empty()) {
    response = request(branch, "inference.yml", nullptr);  // A mirror may name no commit in a 404.
  }
  const std::string commit = response.headers["x-repo-commit"];
  if (response.status == 404 && commit.empty()) {
    throw Error{Code::not_found,
                concat("there is no folder ", model_, ", and ", endpoint(), " has no such model",
                       revision.empty() ? "" : " at revision " + revision),
                "check the spelling: a name is OWNER/NAME"};
  }
  if (!is_hex(commit, git_id_digits)) {
    throw Error{Code::network, concat(endpoint(), " named no commit for ", model_),
                "check the proxy or HF_ENDPOINT"};
  }
  const File lock = lock_repository();
  make_folders(ref.parent_path());
  replace_file(ref, commit);
  return commit;
}

// Returns only a 200 or a 404.
HttpResponse ModelFiles::request(const std::string& revision, const std::string& file,
                                 File* body) const {
  const std::string missing = concat("the model ", model_, " is not in ", model_cache_folder());
  const std::string elsewhere =
      concat(", or run `octavo models pull ", model_,
             "` on a connected machine and copy that cache here, or give a model's folder");
  if (source_ == Source::cache) {
    throw Error{Code::not_found, concat("the model ", model_, " has not been downloaded"),
                concat("run `octavo models pull ", model_, '`')};
  }
  if (offline()) {
    throw Error{Code::network, missing + ", and HF_HUB_OFFLINE forbids downloading it",
                "unset HF_HUB_OFFLINE" + elsewhere};
  }
  HttpRequest query{
      concat(endpoint(), '/', model_, "/resolve/", replaced(revision, "/", "%2F"), '/', file),
      access_token(), body};
  if (body != nullptr && on_download_) {
    query.on_progress = [&](uint64_t done, uint64_t total) { on_download_(file, done, total); };
  }
  HttpResponse response;
  try {
    response = http_fetch(query, stop_);
  } catch (const Error& error) {
    if (error.code() != Code::network) throw;
    throw Error{Code::network,
                concat(missing, ", and its download from ", endpoint(), " failed: ", error.cause()),
                (error.remedy().empty() ? "connect to the network and try again" : error.remedy()) +
                    elsewhere};
  }
  if (response.status == 200 || response.status == 404) return response;
  const std::string answer =
      concat(endpoint(), " answered ", response.status, " for the model ", model_);
  if (response.status == 401 || response.status == 403) {
    throw Error{Code::not_found, answer + ", and there is no such folder",
                "check the spelling (OWNER/NAME); for a private or gated model, set HF_TOKEN"};
  }
  throw Error{Code::network, answer, "try again later" + elsewhere};
}

File ModelFiles::lock_repository() const {
  const fs::path locks = repository_.parent_path() / ".locks" / repository_.filename();
  make_folders(locks);
  File lock{locks / "octavo.lock", File::Mode::append};
  while (!lock.try_lock()) {
    throw_if_stopped(stop_);
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
  return lock;
}

// False when the hub has no such file.
bool ModelFiles::download(const std::string& file) const {
  if (offline() || source_ == Source::cache)
    request(commit_, file, nullptr);  // Refuses before the cache is written to.
  const File lock = lock_repository();
  if (is_file(folder_ / file)) return true;  // The lock's last holder fetched it.
  const fs::path blobs = repository_ / "blobs";
  make_folders(blobs);
  const PartialFile partial{blobs / "octavo.incomplete"};
  File body{partial.path, File::Mode::replace};
  HttpResponse response = request(commit_, file, &body);
  if (response.status == 404) return false;
  const std::string name = checked_blob_name(partial.path, response, concat(model_, '/', file));
  body.sync();
  link_blob(partial.path, blobs / name, folder_ / file);
  return true;
}

std::optional<fs::path> ModelFiles::locate(const std::string& file) {
  const bool named = !commit_.empty();
  if (named && !is_plain_path(file)) {
    throw Error{Code::damaged, concat("the model ", model_, " refers to a file '", file, "'")};
  }
  fs::path path = folder_ / file;
  if (!is_file(path) && !(named && download(file))) return std::nullopt;
  if (std::ranges::find(used_, path) == used_.end()) used_.push_back(path);
  return path;
}

fs::path ModelFiles::require(const std::string& file, std::string_view remedy) {
  if (auto path = locate(file)) return *std::move(path);
  throw Error{
      Code::not_found,
      concat("the model ", model_, commit_.empty() ? "" : " at " + commit_, " has no ", file),
      std::string{remedy}};
}

std::optional<fs::path> ModelFiles::find(const std::string& file) {
  if (commit_.empty()) return locate(file);
  const fs::path note = repository_ / ".no_exist" / commit_ / file;
  if (is_file(note)) return std::nullopt;
  std::optional<fs::path> path = locate(file);
  if (!path) {
    make_folders(note.parent_path());
    File{note, File::Mode::replace}.sync();
  }
  return path;
}

}  // namespace octavo
