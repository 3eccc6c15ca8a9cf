// The fuzzer writes programs and schedules as text, and these help it to.
#pragma once

#include <string>
#include <vector>

#include "frontend/parse/parse.h"

namespace weft::fuzz {

std::string join(const std::vector<std::string>& pieces, const std::string& separator = ", ");

/// `name[a, b]`, or just `name` if there are no subscripts.
std::string subscripted(const std::string& name, const std::vector<std::string>& subscripts);

frontend::SourceUnit parse_text(const std::string& text);

schedule::Schedule parse_chains(const std::string& chains);

}  // namespace weft::fuzz
