#include "tools/command_line.h"

#include <omp.h>

#include <cstdio>
#include <exception>
#include <new>
#include <optional>

#include <weft/view.h>

#include "ir/diagnostic.h"
#include "tools/commands.h"
#include "tools/request.h"

namespace weft::tools {
namespace {

constexpr int wrong_input = 1;
constexpr int wrong_usage = 2;

void dispatch(const Request& request) {
  if (request.threads > 0) {
    omp_set_num_threads(request.threads);
  }
  switch (request.command) {
    case Command::Check:
      return check_command(request);
    case Command::Run:
      return run_command(request);
    case Command::Compile:
      return compile_command(request);
    case Command::Schedule:
      return schedule_command(request);
    case Command::Explain:
      return explain_command(request);
    case Command::Bench:
      return bench_command(request);
    case Command::Statistics:
      return statistics_command(request);
  }
}

/// Allocates nothing, since memory may be what ran out.
int report(int status, const char* prefix, const char* message) {
  std::fprintf(stderr, "%s%s\n", prefix, message);
  return status;
}

}  // namespace

int run_command_line(int argc, const char* const* argv, SourceReader read_source) {
  return report_errors([&] {
    if (std::optional<Request> request = parse_request(argc, argv)) {
      request->read_source = read_source;
      dispatch(*request);
    }
  });
}

int report_errors(const std::function<void()>& work) {
  try {
    work();
  } catch (const UsageError& error) {
    return report(wrong_usage, "weft: error: ", error.what());
  } catch (const ir::Error& error) {
    return report(wrong_input, "", error.what());
  } catch (const Error& error) {
    return report(wrong_input, "", error.what());
  } catch (const std::bad_alloc&) {
    return report(wrong_input, "weft: error: ", "out of memory");
  } catch (const std::logic_error& error) {
    return report(wrong_input, "weft: error: this is a fault in Weft itself: ", error.what());
  } catch (const std::exception& error) {
    return report(wrong_input, "weft: error: ", error.what());
  }
  if (std::fflush(stdout) != 0) {
    return report(wrong_input, "weft: error: ", "cannot write to standard output");
  }
  return 0;
}

}  // namespace weft::tools
