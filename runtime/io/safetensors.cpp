#include "runtime/io/safetensors.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

namespace weft::io {
namespace {

using Json = nlohmann::json;

/// The file starts with the header's length, little-endian as its elements and our targets are.
constexpr int64_t length_bytes = 8;
/// The format's own limit.
constexpr int64_t most_header_bytes = 100'000'000;

/// Nothing unless `entry[key]` is a list of integers that are not negative.
std::optional<std::vector<int64_t>> counts_in(const Json& entry, const char* key) {
  const auto is_count = [](const Json& value) {
    return value.is_number_unsigned() && std::in_range<int64_t>(value.get<uint64_t>());
  };
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_count)) {
    return std::nullopt;
  }
  return list->get<std::vector<int64_t>>();
}

/// Text from the file, as a message can show it.
std::string shown(const std::string& text) {
  std::string start = text.substr(0, 200);
  std::ranges::replace_if(start, [](unsigned char letter) { return letter < ' '; }, '?');
  return "`" + start + "`";
}

}  // namespace

Safetensors::Safetensors(std::string path) : path_(std::move(path)) {
  std::error_code failure;
  const auto file_bytes = static_cast<int64_t>(std::filesystem::file_size(path_, failure));
  std::ifstream file;
  if (!failure) {
    file.open(path_, std::ios::binary);
    failure = file ? failure : std::error_code(errno, std::generic_category());
  }
  if (failure) {
    refuse("cannot read the file: " + failure.message());
  }
  int64_t length = -1;
  file.read(reinterpret_cast<char*>(&length), length_bytes);
  if (!file || length < 0 || length > most_header_bytes || file.peek() != '{') {
    refuse("this is not a safetensors file");
  }
  if (length > file_bytes - length_bytes) {
    refuse("the file ends inside its header");
  }
  std::string header(length, ' ');
  file.read(header.data(), length);
  read_entries(header, file_bytes);
}

void Safetensors::read_entries(const std::string& header, int64_t file_bytes) {
  const Json entries = Json::parse(header, nullptr, false);
  if (!entries.is_object()) {
    refuse("its header is not a JSON object");
  }
  const int64_t start = length_bytes + std::ssize(header);
  for (const auto& [name, entry] : entries.items()) {
    if (name == "__metadata__") {
      continue;
    }
    const auto shape = counts_in(entry, "shape");
    const auto offsets = counts_in(entry, "data_offsets");
    if (!shape || !offsets || offsets->size() != 2 || offsets->front() > offsets->back() ||
        !entry.contains("dtype") || !entry["dtype"].is_string()) {
      refuse(shown(name) + " lacks a valid `dtype`, `shape` or `data_offsets`");
    }
    if (offsets->back() > file_bytes - start) {
      refuse("the file ends before all of " + shown(name) + "; it may be a partial download");
    }
    entries_[name] = {entry["dtype"], *shape, start + offsets->front(), start + offsets->back()};
  }
}

std::vector<std::string> Safetensors::names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) {
    names.push_back(name);
  }
  return names;
}

Array Safetensors::read(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    refuse("it has no tensor " + shown(name));
  }
  const auto& [type, shape, begin, end] = found->second;
  std::string spelling = type;
  std::ranges::transform(spelling, spelling.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  const std::optional<weft_dtype> dtype = runtime::dtype_named(spelling);
  if (!dtype) {
    refuse(fmt::format("{} has the type {}, which Weft does not have", shown(name), shown(type)));
  }
  if (byte_count(*dtype, shape) != end - begin) {
    refuse(fmt::format("{} has {} bytes, which does not fit its shape {}", shown(name), end - begin,
                       bracketed(shape)));
  }
  Array array(*dtype, shape);
  std::ifstream file(path_, std::ios::binary);
  if (!file.seekg(begin).read(reinterpret_cast<char*>(array.data()), end - begin)) {
    refuse("cannot read " + shown(name));
  }
  if (dtype->code == WEFT_BOOL) {
    std::ranges::replace_if(array.elements<uint8_t>(), [](uint8_t byte) { return byte > 1; }, 1);
  }
  return array;
}

void Safetensors::refuse(const std::string& cause) const {
  throw Error(fmt::format("{}: error: {}", path_, cause));
}

}  // namespace weft::io
