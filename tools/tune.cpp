#include "tools/tune.h"

#include <fmt/core.h>
#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <optional>
#include <utility>

#include "autosched/tune/tuner.h"
#include "codegen/llvm/emit.h"
#include "dsl/device_arguments.h"
#include "dsl/device_code.h"
#include "frontend/range/range_checks.h"
#include "schedule/print.h"
#include "tools/child_process.h"
#include "tools/command_line.h"
#include "tools/profile.h"
#include "tools/random_inputs.h"
#include "tools/result_check.h"
#include "tools/statistics.h"
#include "tools/tuned.h"
#include "tools/watchdog.h"

namespace weft::tools {
namespace {

using autosched::Standing;

/// How far a candidate may run past the end before it is abandoned.
constexpr double grace_seconds = 0.1;
constexpr double profile_seconds = 0.1;
/// A candidate whose first call is this long, and this much slower than another, is not run again.
constexpr double costly_call_seconds = 0.1;
constexpr double hopeless_ratio = 3;
/// Between lines of progress, where one cannot be written over the last.
constexpr double log_period_seconds = 2;
constexpr int most_refusals_shown = 3;

/// Tells the user how the search goes, and saves each winner at once, so that even a process that
/// is killed keeps it. The watchdog's thread may call it too.
class Reporter {
 public:
  using Save = std::function<std::optional<std::filesystem::path>(const Standing&)>;

  Reporter(Clock::time_point start, double budget, std::string model_pick, Save save)
      : start_(start), budget_(budget), save_(std::move(save)), standing_{std::move(model_pick)} {}

  autosched::Observer observer() {
    return {[this](const Standing& standing) { progress(standing); },
            [this](const Standing& standing, const auto& change) { improved(standing, change); },
            [this](const auto& change, const auto& cause) { refused(change, cause); }};
  }

  /// The best schedule. Nothing is saved or printed after this.
  std::string finish(const char* how) {
    const std::lock_guard lock(mutex_);
    if (standing_.seconds == 0) {
      say(fmt::format("{} before anything was measured, so this is the model's pick", how));
    } else {
      say(fmt::format("{}; {}", how, summary()));
    }
    if (saved_) {
      say("saved in " + saved_->string());
    }
    is_finished_ = true;
    return standing_.schedule;
  }

 private:
  std::string best() const {
    return standing_.speedup > 1
               ? fmt::format("{} a call, {:.2f} times as fast as the model's pick",
                             with_unit(standing_.seconds), standing_.speedup)
               : with_unit(standing_.seconds) + " a call, with the model's pick";
  }

  std::string summary() const {
    return fmt::format("{} measured{}; {}", standing_.measured,
                       standing_.refused > 0 ? fmt::format(", {} refused", standing_.refused) : "",
                       best());
  }

  void say(const std::string& line, bool stays = true) {
    if (!is_finished_) {
      last_line_ = Clock::now();
      // Not `fmt::print`, which throws if nobody is listening any more.
      std::fprintf(stderr, "%stune %5.1f/%g s: %s%s", is_terminal_ ? "\r\x1b[K" : "",
                   seconds_since(start_), budget_, line.c_str(),
                   stays || !is_terminal_ ? "\n" : "");
    }
  }

  void progress(const Standing& standing) {
    const std::lock_guard lock(mutex_);
    standing_ = standing;
    if (is_terminal_ || seconds_since(last_line_) >= log_period_seconds) {
      say(summary(), false);
    }
  }

  void improved(const Standing& standing, const std::string& change) {
    const std::lock_guard lock(mutex_);
    standing_ = standing;
    say(change.empty() ? best() : best() + ", from " + change);
    saved_ = is_finished_ ? saved_ : save_(standing);
  }

  void refused(const std::string& change, const std::string& cause) {
    const std::lock_guard lock(mutex_);
    if (standing_.refused < most_refusals_shown) {
      say(fmt::format("skipped {}: {}", change, cause.substr(0, cause.find('\n'))));
    }
  }

  const Clock::time_point start_;
  const double budget_;
  const Save save_;
  const bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  std::mutex mutex_;
  Standing standing_;
  std::optional<std::filesystem::path> saved_;
  Clock::time_point last_line_ = Clock::now();
  bool is_finished_ = false;
};

/// Compiles a program's candidates, and runs them on one set of data.
class TestBench {
 public:
  TestBench(const KernelSource& source, const ir::Program& program, driver::Options options,
            Arguments arguments)
      : source_(source),
        call_(program, std::move(arguments)),
        check_(call_),
        program_(call_.generic()),
        guarded_(frontend::add_range_checks(program_)),
        options_(std::move(options)),
        device_(program_, call_.packed(), options_.target),
        model_(driver::lower_only(program_, guarded_, source_.schedule, options_)) {}

  autosched::Proposal propose(const autosched::Choices::Overrides& overrides) const {
    driver::Options options = options_;
    options.overrides = overrides;
    const driver::Compilation lowered =
        overrides.empty() ? model_
                          : driver::lower_only(program_, guarded_, source_.schedule, options);
    const StageGraph graph = stage_graph(source_.program, lowered, call_.bindings());
    return {schedule::to_string(lowered.schedule, program_.name),
            schedule::to_string({graph.schedule->chains}, program_.name),
            lowered.choices.decisions()};
  }

  const Call& call() const { return call_; }

  /// From the text, so that what is measured is just what a user can replay.
  autosched::Measure compile(const std::string& text) {
    const driver::Executable executable(program_, tried_object(text), options_.target);
    const auto state = executable.prepare(device_.packed());
    const auto run = [this, executable, state] { executable.run(state, device_.packed()); };
    if (options_.target.gpu) {
      run();  // The first call loads the code on the device.
    }
    double first_call = 0;
    check_.verify([&] {
      device_.reset_results();
      first_call = device_.seconds_of(run);
      device_.fetch_results();
    });
    fastest_first_call_ = std::min(fastest_first_call_, first_call);
    if (first_call > costly_call_seconds && first_call > hopeless_ratio * fastest_first_call_) {
      return [first_call] { return first_call; };
    }
    const Timer timer = std::bind_front(&driver::DeviceArguments::seconds_of, &device_);
    return [stopwatch = Stopwatch(run, timer)] { return stopwatch.warm_sample(); };
  }

  /// A decision about a stage moves the time of all that is fused with it.
  autosched::TimeShares profile() const {
    if (options_.target.gpu) {
      return {};  // Every stage then counts alike.
    }
    const driver::Compilation compilation = replay(propose({}).schedule);
    const StageGraph graph = stage_graph(source_.program, compilation, call_.bindings());
    const Profile times =
        tools::profile(compilation, graph, options_.target, call_, profile_seconds);
    autosched::TimeShares shares;
    for (const StageNode& node : graph.stages) {
      const double share = times.share_of(graph.groups[node.group]);
      shares[node.label] = share;
      for (const std::string& inlined : node.inlined) {
        shares[inlined] += share;
      }
    }
    return shares;
  }

 private:
  /// Compiles a candidate and calls it once, where a crash of either costs only that candidate.
  std::string tried_object(const std::string& text) const {
    const ir::Target& target = options_.target;
    const auto emit = [&] {
      return codegen::emit_object(complete_module(replay(text), target), target);
    };
    if (target.gpu) {
      return emit();  // A child cannot use its parent's device, where a fault is an error anyway.
    }
    return in_child_process([&] {
      std::string object = emit();
      driver::Executable(program_, object, target).call(call_.packed());
      return object;
    });
  }

  driver::Compilation replay(const std::string& text) const {
    driver::Options options = options_;
    options.automatic = false;
    return driver::compile(program_, autosched::parse_printed_schedule("candidate", text), options);
  }

  const KernelSource& source_;
  Call call_;
  ResultCheck check_;
  const ir::Program& program_;
  const ir::Program guarded_;
  const driver::Options options_;
  driver::DeviceArguments device_;
  const driver::Compilation model_;
  double fastest_first_call_ = std::numeric_limits<double>::infinity();
};

Clock::time_point after(Clock::time_point start, double seconds) {
  return start +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

}  // namespace

void tune(const Request& request, const KernelSource& source,
          const std::function<void(const std::string& schedule)>& deliver) {
  const Clock::time_point start = Clock::now();
  driver::Options options = compile_options(request, source.program);
  driver::require_device(options.target);
  Arguments arguments = read_arguments(source.program, request);
  measure_statistics(arguments.sparse_tensors, options.statistics);
  const ir::Program program = with_fixed_values(source.program, arguments);
  for (const auto& [symbol, value] :
       estimated_values(program, source.schedule, options.estimates)) {
    arguments.values.emplace(symbol, value);  // A size that stays open is measured at its estimate.
  }
  arguments = completed_at_random(program, std::move(arguments));
  TestBench bench(source, program, options, std::move(arguments));

  const auto database = open_database(request, source, options.target);
  const autosched::SizeValues sizes = driver::known_sizes(bench.call().specialized(), {});
  const int threads = omp_get_max_threads();
  const Reporter::Save save = [&](const Standing& best) {
    const std::string measured = fmt::format("{} a call, {:.2f} times as fast as the model's pick",
                                             with_unit(best.seconds), best.speedup);
    return database ? database->store(sizes, threads, best.schedule, measured) : std::nullopt;
  };
  autosched::Subject subject{
      .propose = [&](const auto& overrides) { return bench.propose(overrides); },
      .compile = [&](const std::string& text) { return bench.compile(text); },
      .profile = [&] { return bench.profile(); },
      .seconds_left = [&] { return *request.tune_seconds - seconds_since(start); }};
  if (database) {
    for (const autosched::TunedSchedule& entry : database->find(sizes, threads)) {
      subject.earlier = schedule::to_string(entry.schedule, program.name);
    }
  }

  Reporter reporter(start, *request.tune_seconds, bench.propose({}).schedule, save);
  {
    const Watchdog watchdog(after(start, *request.tune_seconds + grace_seconds), [&](bool signal) {
      return report_errors(
          [&] { deliver(reporter.finish(signal ? "interrupted" : "time is up")); });
    });
    autosched::tune(subject, reporter.observer());
  }
  deliver(reporter.finish("done"));
}

}  // namespace weft::tools
