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

  // The schedule: how. Two rows are reduced just before they are scaled, while they are still in
  // cache, and each pass fetches what the next will need.
  Index pair("pair");
  Schedule s;
  s[y].split(n, pair, n, 2).parallel(pair).reorder(d, n).unroll(n).vectorize(d, 32);
  s[y].prefetch(x(n + 2, d), d);
  s[ms].compute_at(y, pair).reorder(k, n).unroll(n).vectorize(k, 32).prefetch(y(n, k), k);

  // An output too large for the caches goes around them, if its rows are whole cache lines.
  Schedule large;
  large[y].parallel(n).vectorize(d, 16).prefetch(x(n + 1, d), d).stream();
  large[ms].compute_at(y, n).vectorize(k, 32);
  s.specialize(N * D >= 4'000'000 && D % 16 == 0, large);

  return {rmsnorm.scheduled(s)};
}
