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
  Schedule s;
  s[y].parallel(n).vectorize(d, 8);
  s[ms].compute_at(y, n).vectorize(k, 32);

  return {rmsnorm.scheduled(s)};
}
