#include "tools/child_process.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <exception>
#include <string_view>
#include <thread>
#include <vector>

#include <weft/view.h>

#include "runtime/team.h"

namespace weft::tools {
namespace {

/// The last byte of a reply says what the others are. Any exit status could be that of a library.
constexpr char ends_result = 'r';
constexpr char ends_error = 'e';

/// OpenMP's threads are not copied.
void start_new_threads(void* /*user*/, int threads, runtime::Member member, void* loop) {
  std::vector<std::jthread> team;
  for (int thread = 1; thread < threads; ++thread) {
    team.emplace_back(member, loop, thread);
  }
  member(loop, 0);
}

std::string reply_of(const std::function<std::string()>& work) {
  try {
    return work() + ends_result;
  } catch (const std::exception& error) {
    return std::string(error.what()) + ends_error;
  }
}

[[noreturn]] void be_child(const std::function<std::string()>& work, pid_t parent, int threads,
                           int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) {
    _exit(1);
  }
  const rlimit no_dump{};
  setrlimit(RLIMIT_CORE, &no_dump);
  const weft_team team{.start = start_new_threads, .threads = threads};
  weft_set_team(&team);
  const std::string reply = reply_of(work);
  for (std::string_view rest = reply; !rest.empty();) {
    const ssize_t written = write(pipe, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) {
      _exit(1);
    }
    rest.remove_prefix(written < 0 ? 0 : written);
  }
  _exit(0);
}

std::string read_to_end(int pipe) {
  std::string text;
  std::array<char, 1 << 16> buffer;
  for (ssize_t count = 0; (count = read(pipe, buffer.data(), buffer.size())) != 0;) {
    if (count < 0 && errno != EINTR) {
      break;
    }
    text.append(buffer.data(), count < 0 ? 0 : count);
  }
  return text;
}

}  // namespace

std::string in_child_process(const std::function<std::string()>& work) {
  const pid_t parent = getpid();
  const int threads = runtime::available_threads();
  std::array<int, 2> ends{-1, -1};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child == 0) {
    be_child(work, parent, threads, ends[1]);
  }
  const int cause = errno;
  close(ends[1]);
  std::string reply = child > 0 ? read_to_end(ends[0]) : "";
  close(ends[0]);
  if (child < 0) {
    throw Error(fmt::format("cannot start a process: {}", std::strerror(cause)));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) {
    throw Error(fmt::format("it crashed: {}", strsignal(WTERMSIG(status))));
  }
  if (status != 0 || reply.empty()) {
    throw Error("it ended its process");
  }
  const bool has_failed = reply.back() == ends_error;
  reply.pop_back();
  if (has_failed) {
    throw Error(reply);
  }
  return reply;
}

}  // namespace weft::tools
