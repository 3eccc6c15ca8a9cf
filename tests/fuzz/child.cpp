#include "tests/fuzz/child.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>
#include <system_error>
#include <utility>

#include "tests/fuzz/compare.h"
#include "tests/sanitizer.h"

namespace weft::fuzz {
namespace {

constexpr rlim_t max_processor_seconds = 90;
constexpr unsigned max_idle_seconds = 300;
/// The stacks of a simulated grid take 5 GiB of addresses, though they touch few pages.
constexpr rlim_t max_data_bytes = rlim_t{8} << 30;

template <size_t Size>
void write_text(std::array<char, Size>& field, const std::string& text) {
  field[text.copy(field.data(), Size - 1)] = '\0';
}

void limit(int resource, rlim_t most) {
  const rlimit limits = {most, most + 1};
  setrlimit(resource, &limits);
}

/// A deadlock uses no processor time. A trial that uses a little is only waiting for a busy
/// machine.
void end_if_idle(int signal) {
  static std::clock_t before = 0;
  const std::clock_t now = std::clock();
  if (now - std::exchange(before, now) < CLOCKS_PER_SEC / 1000) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  alarm(max_idle_seconds);
}

/// The start of a message without its numbers and quoted names, which change as a trial shrinks.
std::string gist(const std::string& message) {
  std::string text = message.substr(0, std::min<size_t>(message.find_first_of("`\n"), 60));
  std::erase_if(text, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return text;
}

Outcome attempt(const std::function<Outcome(const Announce&)>& work, const Announce& announce) {
  try {
    return work(announce);
  } catch (const Failure& failure) {
    return {.symptom = failure.symptom(), .details = failure.what()};
  } catch (const std::exception& error) {
    return {.symptom = "an exception: " + gist(error.what()), .details = error.what()};
  }
}

}  // namespace

struct Child::Report {
  std::array<char, 256> symptom;
  std::array<char, 4096> details;
  std::array<char, 1 << 20> trial;
  bool is_complete;
  bool is_rejected;
  bool is_regrouped;
  int computed;
  int refused;
};

Child::Child(const std::function<Outcome(const Announce&)>& work)
    : report_(static_cast<Report*>(mmap(nullptr, sizeof(Report), PROT_READ | PROT_WRITE,
                                        MAP_SHARED | MAP_ANONYMOUS, -1, 0))),
      // Unlike `fork`, this does not tell the runtime, which would then use only one thread.
      process_(report_ == MAP_FAILED ? -1 : _Fork()) {
  if (process_ < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start a process");
  }
  if (process_ > 0) {
    return;
  }
  limit(RLIMIT_CPU, max_processor_seconds);
  if (!test::has_address_sanitizer) {
    limit(RLIMIT_DATA, max_data_bytes);
  }
  limit(RLIMIT_CORE, 0);
  std::signal(SIGALRM, end_if_idle);
  alarm(max_idle_seconds);
  const Outcome outcome =
      attempt(work, [&](const Trial& trial) { write_text(report_->trial, to_string(trial)); });
  write_text(report_->symptom, outcome.symptom);
  write_text(report_->details, outcome.details);
  report_->is_rejected = outcome.is_rejected;
  report_->is_regrouped = outcome.is_regrouped;
  report_->computed = outcome.computed;
  report_->refused = outcome.refused;
  report_->is_complete = true;
  _exit(0);
}

Child::~Child() {
  if (process_ > 0) {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }
  munmap(report_, sizeof(Report));
}

bool Child::has_ended() const {
  siginfo_t info{};
  waitid(P_PID, process_, &info, WEXITED | WNOHANG | WNOWAIT);
  return info.si_pid != 0;
}

Outcome Child::finish() {
  int status = 0;
  waitpid(std::exchange(process_, 0), &status, 0);
  Outcome outcome = {report_->symptom.data(), report_->details.data(), report_->is_rejected,
                     report_->computed,       report_->refused,        report_->trial.data(),
                     report_->is_regrouped};
  if (!report_->is_complete) {
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome.symptom = signal == SIGXCPU || signal == SIGALRM ? "a hang" : "a crash";
    outcome.details = signal != 0 ? sigdescr_np(signal) : "the process exited";
  }
  return outcome;
}

Outcome compare_in_child(const Trial& trial) {
  return Child([&](const Announce& announce) {
           announce(trial);
           return compare(trial);
         })
      .finish();
}

}  // namespace weft::fuzz
