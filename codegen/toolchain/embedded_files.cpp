#include "codegen/toolchain/embedded_files.h"

#include <string>

#include "ir/diagnostic.h"

namespace weft::codegen {

std::span<const EmbeddedFile> embedded_files() {
  static constexpr EmbeddedFile files[] = {
#include "embedded_files.inc"
  };
  return files;
}

std::string_view embedded_text(std::string_view path) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path == path) {
      return file.text;
    }
  }
  ir::internal_error(std::string(path) + " is not embedded");
}

}  // namespace weft::codegen
