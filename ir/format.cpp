#include "ir/format.h"

#include <string_view>

namespace weft::ir {

std::string encoded(const Format& format) {
  std::string text;
  for (const LevelFormat& level : format.levels) {
    text += text.empty() ? "" : " ";
    text += std::string_view("dcsbh")[static_cast<size_t>(level.kind)];
    text += std::to_string(level.dimension);
    if (level.part != IndexPart::Whole) {
      text += level.part == IndexPart::Block ? '/' : '%';
      text += std::to_string(level.block);
    }
  }
  return text;
}

}  // namespace weft::ir
