#include "tests/fuzz/text.h"

#include <memory>

namespace weft::fuzz {

std::string join(const std::vector<std::string>& pieces, const std::string& separator) {
  std::string text;
  for (const std::string& piece : pieces) {
    text += (text.empty() ? "" : separator) + piece;
  }
  return text;
}

std::string subscripted(const std::string& name, const std::vector<std::string>& subscripts) {
  return subscripts.empty() ? name : name + "[" + join(subscripts) + "]";
}

frontend::SourceUnit parse_text(const std::string& text) {
  return frontend::parse(std::make_shared<ir::SourceFile>(ir::SourceFile{"case.weft", text}));
}

schedule::Schedule parse_chains(const std::string& chains) {
  return parse_text("schedule fuzzed {\n" + chains + "}\n").schedules.front().schedule;
}

}  // namespace weft::fuzz
