// The whole of the `weft` command, apart from where its kernels come from.
#pragma once

#include <functional>

#include "tools/request.h"

namespace weft::tools {

/// Reports any mistake on standard error, and gives the exit status.
int run_command_line(int argc, const char* const* argv, SourceReader read_source);

/// The same for any part of a command.
int report_errors(const std::function<void()>& work);

}  // namespace weft::tools
