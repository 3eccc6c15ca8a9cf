// Runs work that may crash where it cannot take this process down.
#pragma once

#include <functional>
#include <string>

namespace weft::tools {

/// Gives what `work` returns in a copy of this process, where kernels have as many threads as here.
/// Throws `weft::Error` with the message of what it throws, or with the way that it died. The copy
/// does not outlive this thread.
std::string in_child_process(const std::function<std::string()>& work);

}  // namespace weft::tools
