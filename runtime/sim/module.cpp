#include "runtime/sim/module.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cstring>

#include "runtime/sim/fault.h"
#include "runtime/sim/limits.h"

namespace weft::sim {
namespace {

constexpr size_t nowhere = std::string_view::npos;

bool is_in_name(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

std::string_view last_name(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \n") + 1);
  return text.substr(text.rend() - std::find_if_not(text.rbegin(), text.rend(), is_in_name));
}

[[noreturn]] void cannot_load(std::string_view cause) {
  throw Fault(Result::InvalidImage, fmt::format("the simulator cannot load the module: {}", cause));
}

}  // namespace

Module::Library::~Library() {
  if (handle != nullptr) {
    dlclose(handle);
  }
  if (file >= 0) {
    close(file);
  }
}

const Exports& Module::Library::load(std::string_view bytes) {
  file = memfd_create("weft-sim", MFD_CLOEXEC);
  while (!bytes.empty()) {
    const ssize_t written = file < 0 ? -1 : write(file, bytes.data(), bytes.size());
    if (written < 0) {
      cannot_load(std::strerror(errno));
    }
    bytes.remove_prefix(written);
  }
  handle = dlopen(fmt::format("/proc/self/fd/{}", file).c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* exports = handle == nullptr ? nullptr : dlsym(handle, "weft_sim_exports");
  if (exports == nullptr) {
    cannot_load(dlerror());
  }
  return *static_cast<const Exports*>(exports);
}

Module::Module(const void* image, int device) : device_(device) {
  ImageHeader header;
  std::memcpy(&header, image, sizeof header);
  if (header.magic != ImageHeader::expected_magic) {
    cannot_load("it was not compiled for `cuda-sim`");
  }
  if (header.version != ImageHeader::current_version) {
    cannot_load("another version of Weft compiled it");
  }
  const char* library = static_cast<const char*>(image) + sizeof header;
  const Exports& exports = library_.load({library, header.library_bytes});
  registers_ = exports.registers;
  source_.assign(library + header.library_bytes, header.source_bytes);
  for (size_t start = 0; start < source_.size(); start += lines_.back().size() + 1) {
    lines_.push_back(std::string_view(source_).substr(start, source_.find('\n', start) - start));
  }
  for (const Entry* entry = exports.entries; entry->name != nullptr; ++entry) {
    kernels_.push_back(describe(*entry));
  }
}

std::string_view Module::line(int number) const {
  const std::string_view text = number < 1 || number > std::ssize(lines_) ? "" : lines_[number - 1];
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

std::string_view Module::name_defined_at(int number, std::string_view fallback) const {
  const std::string_view text = line(number);
  const size_t sign = text.find('=');
  const std::string_view name = sign == nowhere ? "" : last_name(text.substr(0, sign));
  return name.empty() ? fallback : name;
}

/// The compiler keeps neither launch bounds nor parameters' names, so they come from the text.
Kernel Module::describe(const Entry& entry) const {
  Kernel kernel{this, &entry, {}, max_block_threads, runtime::gpu::default_shared_bytes};
  const std::string_view source = source_;
  for (size_t start = source.find("__global__"); start != nowhere;
       start = source.find("__global__", start + 1)) {
    const std::string_view head = source.substr(start, source.find('{', start) - start);
    const size_t open = head.rfind('(');
    if (open == nowhere || last_name(head.substr(0, open)) != entry.name) {
      continue;
    }
    if (const size_t bounds = head.find('('); bounds != open) {
      std::from_chars(&head[bounds + 1], &head[open], kernel.max_threads);
    }
    for (size_t end = head.find_first_of(",)", open); end != nowhere;
         end = head.find_first_of(",)", end + 1)) {
      kernel.parameter_names.push_back(last_name(head.substr(0, end)));
    }
    break;
  }
  kernel.parameter_names.resize(entry.parameter_count, "?");
  return kernel;
}

}  // namespace weft::sim
