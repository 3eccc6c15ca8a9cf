// The subcommands of `weft`. Each prints its results, and reports a mistake by throwing.
#pragma once

#include "tools/request.h"

namespace weft::tools {

void check_command(const Request& request);
void run_command(const Request& request);
void compile_command(const Request& request);
void schedule_command(const Request& request);
void explain_command(const Request& request);
void bench_command(const Request& request);
void statistics_command(const Request& request);

}  // namespace weft::tools
