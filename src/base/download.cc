#include "base/download.h"

#include <curl/curl.h>
#include <openssl/evp.h>

#include <cstdlib>
#include <exception>
#include <memory>

#include "base/error.h"
#include "base/library.h"
#include "base/text.h"

namespace octavo {
namespace {

constexpr long connect_timeout_s = 15;
constexpr long stall_timeout_s = 120;
constexpr long max_redirects = 10;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define OCTAVO_SYMBOL(name) decltype(::name)* name = library.function<decltype(::name)>(#name)

struct Curl {
  SharedLibrary library{"libcurl.so.4", "downloads need it: apt-get install libcurl4"};
  OCTAVO_SYMBOL(curl_easy_init);
  OCTAVO_SYMBOL(curl_easy_cleanup);
  OCTAVO_SYMBOL(curl_easy_setopt);
  OCTAVO_SYMBOL(curl_easy_getinfo);
  OCTAVO_SYMBOL(curl_easy_perform);
  OCTAVO_SYMBOL(curl_easy_strerror);
  OCTAVO_SYMBOL(curl_slist_append);
  OCTAVO_SYMBOL(curl_slist_free_all);
};

struct Crypto {
  SharedLibrary library{"libcrypto.so.3", "downloads need it: apt-get install libssl3"};
  OCTAVO_SYMBOL(EVP_MD_CTX_new);
  OCTAVO_SYMBOL(EVP_MD_CTX_free);
  OCTAVO_SYMBOL(EVP_get_digestbyname);
  OCTAVO_SYMBOL(EVP_DigestInit);
  OCTAVO_SYMBOL(EVP_DigestUpdate);
  OCTAVO_SYMBOL(EVP_DigestFinal);
};

#undef OCTAVO_SYMBOL

class Transfer {
 public:
  Transfer(const Curl& curl, const HttpRequest& request, std::stop_token stop)
      : curl_(curl), request_(request), stop_(std::move(stop)) {
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_NOBODY, request.body == nullptr && request.content.empty() ? 1L : 0L);
    set(CURLOPT_USERAGENT, "octavo");
    set(CURLOPT_FOLLOWLOCATION, request.content.empty() ? 1L : 0L);
    set(CURLOPT_MAXREDIRS, max_redirects);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, connect_timeout_s);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, stall_timeout_s);
    set(CURLOPT_ERRORBUFFER, reason_);
    set(CURLOPT_HEADERFUNCTION, &on_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &on_body);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_XFERINFOFUNCTION, &on_progress);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    if (const char* bundle = std::getenv("SSL_CERT_FILE")) set(CURLOPT_CAINFO, bundle);
    if (!request.trusted_certificates.empty()) {
      set(CURLOPT_CAINFO, request.trusted_certificates.c_str());
    }
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
    for (const std::string& header : request.headers) {
      sent_headers_.reset(curl_.curl_slist_append(sent_headers_.release(), header.c_str()));
    }
    set(CURLOPT_HTTPHEADER, sent_headers_.get());
    if (!request.content.empty()) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.content.size()));
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): its size is set above.
      set(CURLOPT_POSTFIELDS, request.content.data());
    }
    if (!request.bearer_token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, request.bearer_token.c_str());
    }
  }

  HttpResponse run() {
    const CURLcode result = curl_.curl_easy_perform(handle_.get());
    if (failure_) std::rethrow_exception(failure_);
    if (result != CURLE_OK) {
      const bool untrusted =
          result == CURLE_SSL_CACERT_BADFILE || result == CURLE_PEER_FAILED_VERIFICATION;
      throw Error{Code::network, reason_[0] != '\0' ? reason_ : curl_.curl_easy_strerror(result),
                  untrusted ? "apt-get install ca-certificates, or name a file of trusted "
                              "certificates in SSL_CERT_FILE"
                            : ""};
    }
    return {status(), std::move(headers_)};
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    (curl_.curl_easy_setopt)(handle_.get(), option, value);
  }

  long status() const {
    long code = 0;
    (curl_.curl_easy_getinfo)(handle_.get(), CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  // An exception may not cross libcurl's frames, so it waits in `failure_`.
  template <class Step>
  static bool guarded(void* transfer, const Step& step) {
    auto& self = *static_cast<Transfer*>(transfer);
    try {
      step(self);
      return true;
    } catch (...) {
      self.failure_ = std::current_exception();
      return false;
    }
  }

  void keep_header(std::string_view line) {
    const size_t colon = line.find(':');
    const size_t begin = line.find_first_not_of(" \t\r\n", colon + 1);
    if (colon == std::string_view::npos || begin == std::string_view::npos) return;
    headers_.try_emplace(lower_case(std::string{line.substr(0, colon)}),
                         trimmed(line.substr(begin)));
  }

  static size_t on_header(char* data, size_t /*one*/, size_t size, void* transfer) {
    return guarded(transfer, [&](Transfer& self) { self.keep_header({data, size}); }) ? size : 0;
  }

  static size_t on_body(char* data, size_t /*one*/, size_t size, void* transfer) {
    const auto write = [&](Transfer& self) {
      if (self.request_.body != nullptr && self.status() == 200)
        self.request_.body->write({data, size});
    };
    return guarded(transfer, write) ? size : 0;
  }

  static int on_progress(void* transfer, curl_off_t total, curl_off_t done, curl_off_t /*up_total*/,
                         curl_off_t /*up_done*/) {
    const auto report = [&](Transfer& self) {
      throw_if_stopped(self.stop_);
      if (self.request_.on_progress && total > 0 && self.status() == 200) {
        self.request_.on_progress(done, total);
      }
    };
    return guarded(transfer, report) ? 0 : 1;
  }

  const Curl& curl_;
  const HttpRequest& request_;
  const std::stop_token stop_;
  char reason_[CURL_ERROR_SIZE] = {};
  std::map<std::string, std::string> headers_;
  std::exception_ptr failure_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> sent_headers_{nullptr,
                                                                   curl_.curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_.curl_easy_init(), curl_.curl_easy_cleanup};
};

std::string hex_digest(const char* algorithm, std::string_view prefix, std::string_view bytes) {
  static const Crypto crypto;
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context{crypto.EVP_MD_CTX_new(),
                                                                   crypto.EVP_MD_CTX_free};
  unsigned char digest[EVP_MAX_MD_SIZE];
  unsigned size = 0;
  if (crypto.EVP_DigestInit(context.get(), crypto.EVP_get_digestbyname(algorithm)) != 1 ||
      crypto.EVP_DigestUpdate(context.get(), prefix.data(), prefix.size()) != 1 ||
      crypto.EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) != 1 ||
      crypto.EVP_DigestFinal(context.get(), digest, &size) != 1) {
    throw Error{Code::unsupported, concat("this system's libcrypto cannot compute ", algorithm)};
  }
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (unsigned i = 0; i < size; ++i) hex += {digits[digest[i] >> 4], digits[digest[i] & 15]};
  return hex;
}

}  // namespace

HttpResponse http_fetch(const HttpRequest& request, const std::stop_token& stop) {
  static const Curl curl;
  return Transfer{curl, request, stop}.run();
}

std::string sha256(std::string_view bytes) { return hex_digest("SHA256", {}, bytes); }

std::string git_blob_id(std::string_view bytes) {
  return hex_digest("SHA1", concat("blob ", bytes.size(), '\0'), bytes);
}

}  // namespace octavo
