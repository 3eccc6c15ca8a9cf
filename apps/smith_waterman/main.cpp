#include <cstdint>
#include <utility>

#include "harness.h"
#include "smith_waterman.h"

int main() {
  const int m = 1500;
  const int n = 2000;
  const int match = 2;
  const int mismatch = 3;
  const int open = 5;
  const int extend = 2;
  const auto a = app::random_buffer<uint8_t>({m}, 0, 4, 1);
  auto b = app::random_buffer<uint8_t>({n}, 0, 4, 2);
  // A copy of part of `a`, with three symbols left out of every hundred.
  for (int i = 0; i < 800; ++i) {
    b(600 + i) = a(200 + i + (i / 100 * 3));
  }

  weft::Buffer<double> expected;
  std::vector<int> score(n + 1);
  std::vector<int> down(n + 1);
  for (int i = 1; i <= m; ++i) {
    int diagonal = 0;
    int across = 0;
    for (int j = 1; j <= n; ++j) {
      across = std::max(score[j - 1] - open, across - extend);
      down[j] = std::max(score[j] - open, down[j] - extend);
      const int paired = diagonal + (a(i - 1) == b(j - 1) ? match : -mismatch);
      diagonal = std::exchange(score[j], std::max({0, paired, across, down[j]}));
      expected() = std::max<double>(expected(), score[j]);
    }
  }

  weft::Buffer<int32_t> best;
  const auto call = [&] { smith_waterman(a, b, match, mismatch, open, extend, best); };
  return app::check_and_time({"smith_waterman 1500 x 2000", 0, 1.0 * m * n, "Gcells/s"}, call, best,
                             expected);
}
