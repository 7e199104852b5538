#include "endpoint/http.hpp"

#include <algorithm>
#include <array>
#include <new>

#include "core/dynamic_library.hpp"
#include "core/version.hpp"

namespace assay::endpoint {
namespace {

// From curl/curl.h. They are part of libcurl's ABI, so building needs none of its files.
enum CurlOption : int {
  kPostSize = 60,
  kHttpGet = 80,
  kNoSignal = 99,
  kTimeoutMs = 155,
  kWriteData = 10001,
  kUrl = 10002,
  kErrorBuffer = 10010,
  kPostFields = 10015,
  kHeaders = 10023,
  kCaFile = 10065,
  kNoProxy = 10177,
  kWriteFunction = 20011,
};
constexpr int kCurlResponseCode = 0x200002;
constexpr int kCurlNewConnections = 0x20001A;
constexpr int kCurlTimedOut = 28;
constexpr long kCurlInitialiseAll = 3;
constexpr std::size_t kCurlErrorBytes = 256;

struct Curl {
  DynamicLibrary library{{"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl-nss.so.4"}};
  int initialised = library.require<int(long)>("curl_global_init")(kCurlInitialiseAll);
  void* (*open)() = library.require<void*()>("curl_easy_init");
  void (*close)(void*) = library.require<void(void*)>("curl_easy_cleanup");
  int (*set)(void*, int, ...) = library.require<int(void*, int, ...)>("curl_easy_setopt");
  int (*get)(void*, int, ...) = library.require<int(void*, int, ...)>("curl_easy_getinfo");
  int (*perform)(void*) = library.require<int(void*)>("curl_easy_perform");
  const char* (*describe)(int) = library.require<const char*(int)>("curl_easy_strerror");
  void* (*append)(void*, const char*) = library.require<void*(void*, const char*)>("curl_slist_append");
  void (*free_list)(void*) = library.require<void(void*)>("curl_slist_free_all");
};

const Curl& curl() {
  static const Curl loaded;
  return loaded;
}

// An exception must not unwind through libcurl, so it ends the exchange instead.
std::size_t forward_body(char* bytes, std::size_t size, std::size_t count, void* sink) {
  try {
    return (*static_cast<BodySink*>(sink))({bytes, size * count}) ? size * count : 0;
  } catch (const std::exception&) {
    return 0;
  }
}

bool was_lost_on_kept_connection(void* handle, int code) {
  constexpr std::array kGotNothingOrSendOrReceiveError = {52, 55, 56};
  long status = 0;
  long new_connections = 0;
  curl().get(handle, kCurlResponseCode, &status);
  curl().get(handle, kCurlNewConnections, &new_connections);
  return status == 0 && new_connections == 0 && std::ranges::count(kGotNothingOrSendOrReceiveError, code) > 0;
}

}  // namespace

HttpClient::HttpClient(const HttpSettings& settings) : handle_(curl().open()) {
  if (handle_ == nullptr) throw std::bad_alloc();
  // A bare "Expect:" stops libcurl from waiting for leave to send a long prompt, which would count as latency.
  for (const char* header : {"Content-Type: application/json", "Expect:"}) headers_ = curl().append(headers_, header);
  headers_ = curl().append(headers_, ("User-Agent: assay/" + std::string(version())).c_str());
  if (!settings.api_key.empty())
    headers_ = curl().append(headers_, ("Authorization: Bearer " + settings.api_key).c_str());
  curl().set(handle_, kHeaders, headers_);
  curl().set(handle_, kNoSignal, 1L);
  curl().set(handle_, kTimeoutMs, static_cast<long>(std::clamp(settings.timeout_s * 1e3, 1.0, 2e9)));
  curl().set(handle_, kWriteFunction, &forward_body);
  if (!settings.ca_file.empty()) curl().set(handle_, kCaFile, settings.ca_file.c_str());
  if (settings.bypass_proxy) curl().set(handle_, kNoProxy, "*");
}

HttpClient::~HttpClient() {
  curl().close(handle_);
  curl().free_list(headers_);
}

HttpOutcome HttpClient::exchange(const std::string& url, const std::string& body, BodySink sink) {
  std::array<char, kCurlErrorBytes> error{};
  curl().set(handle_, kUrl, url.c_str());
  curl().set(handle_, kWriteData, &sink);
  curl().set(handle_, kErrorBuffer, error.data());
  if (body.empty()) {
    curl().set(handle_, kHttpGet, 1L);
  } else {
    curl().set(handle_, kPostSize, static_cast<long>(body.size()));
    curl().set(handle_, kPostFields, body.c_str());
  }
  int code = curl().perform(handle_);
  // libcurl resends a request whose kept connection the server had closed, but some versions count these over the
  // handle's whole life, and refuse the sixth.
  if (was_lost_on_kept_connection(handle_, code)) code = curl().perform(handle_);
  curl().set(handle_, kErrorBuffer, static_cast<char*>(nullptr));
  HttpOutcome outcome{.timed_out = code == kCurlTimedOut};
  curl().get(handle_, kCurlResponseCode, &outcome.status);
  if (code != 0) outcome.error = error[0] != 0 ? error.data() : curl().describe(code);
  return outcome;
}

}  // namespace assay::endpoint
