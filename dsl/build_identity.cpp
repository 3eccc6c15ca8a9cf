#include "dsl/build_identity.h"

#include <fmt/core.h>
#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

namespace weft::driver {
namespace {

using Segment = ElfW(Phdr);
using Note = ElfW(Nhdr);

struct Identity {
  std::string own;
  std::string libraries;
};

std::string build_id_in(const Segment& notes, uintptr_t base) {
  const size_t alignment = std::max<size_t>(notes.p_align, 4);
  const auto aligned = [&](size_t bytes) {
    return (bytes + alignment - 1) / alignment * alignment;
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr): as the loader gives it.
  const auto* start = reinterpret_cast<const unsigned char*>(base + notes.p_vaddr);
  std::string digits;
  for (size_t offset = 0; offset + sizeof(Note) <= notes.p_memsz;) {
    const Note& note = *reinterpret_cast<const Note*>(start + offset);
    const std::string_view owner(reinterpret_cast<const char*>(&note + 1), note.n_namesz);
    offset = aligned(offset + sizeof(Note) + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) {
      for (const unsigned char byte : std::span(start + offset, note.n_descsz)) {
        digits += fmt::format("{:02x}", byte);
      }
    }
    offset = aligned(offset + note.n_descsz);
  }
  return digits;
}

int visit_loaded_file(dl_phdr_info* file, size_t /*size*/, void* result) {
  const auto here = reinterpret_cast<uintptr_t>(&visit_loaded_file);
  bool is_own = false;
  std::string id;
  for (const Segment& segment : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
    is_own = is_own || (segment.p_type == PT_LOAD &&
                        here - (file->dlpi_addr + segment.p_vaddr) < segment.p_memsz);
    id += segment.p_type == PT_NOTE ? build_id_in(segment, file->dlpi_addr) : "";
  }
  Identity& identity = *static_cast<Identity*>(result);
  const std::string_view name = file->dlpi_name;
  if (is_own) {
    identity.own = id;
  } else if (name.find("libLLVM") != std::string_view::npos ||
             name.find("libisl") != std::string_view::npos) {
    identity.libraries += fmt::format(" {}:{}", name, id);
  }
  return 0;
}

}  // namespace

const std::string& build_identity() {
  static const std::string text = [] {
    Identity identity;
    dl_iterate_phdr(visit_loaded_file, &identity);
    return identity.own.empty() ? "" : identity.own + identity.libraries;
  }();
  return text;
}

}  // namespace weft::driver
