// weft-bench PEERS ROUNDS PROBLEM
// Checks and times every contender for one problem, and prints a line of JSON for each.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>

#include "bench/harness/problem.h"
#include "bench/harness/rounds.h"

namespace weft::bench {
namespace {

/// Ours comes first.
Contenders gather(const Problem& problem, const std::string& peers) {
  Contenders all{our_kernel(problem)};
  const auto add = [&](const Contenders& more) { all.insert(all.end(), more.begin(), more.end()); };
  add(blas_peers(problem, peers));
#ifdef WEFT_HAS_ONEDNN
  add(onednn_peers(problem));
#endif
  add(limits(problem));
  return all;
}

void check_agreement(const Problem& problem, const Contenders& contenders) {
  float* output = problem.output.data();
  const auto compute = [&](const Contender& contender) {
    std::fill_n(output, problem.output.size(), NAN);
    contender.run();
  };
  compute(contenders.front());
  const std::vector<float> ours(output, output + problem.output.size());
  // A sum that cancels keeps the rounding error of its terms.
  const float floor = std::sqrt(static_cast<float>(problem.depth));
  for (const Contender& peer : contenders) {
    if (peer.kind != Kind::Peer) {
      continue;
    }
    compute(peer);
    for (size_t i = 0; i < ours.size(); ++i) {
      const bool agrees = std::abs(ours[i] - output[i]) <= 2e-5F * (std::abs(output[i]) + floor);
      if (!agrees) {
        throw std::runtime_error("element " + std::to_string(i) + " is " + std::to_string(ours[i]) +
                                 ", but " + peer.name + " gives " + std::to_string(output[i]));
      }
    }
  }
}

void print(const Contender& contender, const std::vector<double>& samples) {
  const char* kind = contender.kind == Kind::Ours   ? "ours"
                     : contender.kind == Kind::Peer ? "peer"
                                                    : "limit";
  std::printf(R"({"kind": "%s", "name": "%s", "prepare_seconds": %g, "seconds": [)", kind,
              contender.name.c_str(), contender.prepare_seconds);
  for (size_t round = 0; round < samples.size(); ++round) {
    std::printf("%s%g", round == 0 ? "" : ", ", samples[round]);
  }
  std::puts("]}");
}

void measure(const std::string& peers, int rounds, const std::string& name) {
  const Problem problem = make_problem(name);
  const Contenders contenders = gather(problem, peers);
  check_agreement(problem, contenders);
  const auto samples = time_in_rounds(contenders, rounds);
  for (size_t i = 0; i < contenders.size(); ++i) {
    print(contenders[i], samples[i]);
  }
}

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: weft-bench PEERS ROUNDS PROBLEM\n", stderr);
    return 2;
  }
  try {
    weft::bench::measure(argv[1], std::stoi(argv[2]), argv[3]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: error: %s\n", argv[3], error.what());
    return 1;
  }
  return 0;
}
