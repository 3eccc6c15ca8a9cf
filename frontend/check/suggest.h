// "Did you mean" for a misspelled name.
#pragma once

#include <string>
#include <vector>

namespace weft::frontend {

/// A remedy that offers the candidate closest to `name`, or `otherwise` if none is close.
std::string suggest(const std::string& name, const std::vector<std::string>& candidates,
                    const std::string& otherwise);

}  // namespace weft::frontend
