// The text of runtime/device/*.cuh and of the simulator's headers, as it was when Weft was built.
#pragma once

#include <span>
#include <string_view>

namespace weft::codegen {

struct EmbeddedFile {
  std::string_view path;  // From the project's root.
  std::string_view text;
};

std::span<const EmbeddedFile> embedded_files();

std::string_view embedded_text(std::string_view path);

}  // namespace weft::codegen
