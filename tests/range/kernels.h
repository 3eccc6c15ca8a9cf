#pragma once

#include <memory>
#include <string>

#include "frontend/check/check.h"
#include "frontend/parse/parse.h"

namespace weft::frontend {

/// `kernel` is the text after the kernel's name.
inline ir::Program checked(const std::string& kernel) {
  const auto file = std::make_shared<ir::SourceFile>(ir::SourceFile{"k.weft", "kernel k" + kernel});
  return check(parse(file).kernels.front());
}

}  // namespace weft::frontend
