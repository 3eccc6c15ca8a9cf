#include <weft/weft.h>

using namespace weft;

std::vector<Kernel> weft_kernels() {
  // The algorithm: what is computed.
  Size N("N"), D("D");
  Input x("x", f32, {N, D}), w("w", f32, {D});
  Param eps("eps", f32, 1e-6);
  Output y("y", f32, {N, D});
  Tensor ms("ms");
  Index n("n"), d("d"), k("k");

  ms(n) = sum(k, x(n, k) * x(n, k)) / D;
  y(n, d) = x(n, d) * rsqrt(ms(n) + eps) * w(d);
  Kernel rmsnorm("rmsnorm", {x, w, eps}, {y});

  // The schedule: how. Each row is reduced just before it is scaled, while it is still in cache.
  Schedule by_rows;
  by_rows[y].parallel(n).vectorize(d, 32);
  by_rows[ms].compute_at(y, n).vectorize(k, 32);

  // Each pass fetches what the next will need.
  Schedule s = by_rows;
  s[y].prefetch(x(n + 1, d), d);
  s[ms].prefetch(y(n, k), k);

  // An output too large for the caches goes around them, if its rows are whole cache lines.
  Schedule large = by_rows;
  large[y].prefetch(x(n + 1, d), d).stream();
  s.specialize(N * D >= 4'000'000 && D % 16 == 0, large);

  // Fetching so long a row ahead would push this one out of the L1 cache.
  s.specialize(D > 2048, by_rows);

  return {rmsnorm.scheduled(s)};
}
