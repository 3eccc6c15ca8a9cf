#include <weft/weft.h>

using namespace weft;

std::vector<Kernel> weft_kernels() {
  Size M("M"), K("K"), N("N");
  Input A("A", f32, {M, K}, csr), b("b", f32, {K, N});
  Output c("c", f32, {M, N});
  Index i("i"), j("j"), k("k");

  c(i, j) = sum(k, A(i, k) * b(k, j));
  Kernel spmm("spmm", {A, b}, {c});

  // A strip of one row of the result stays in registers while `k` visits that row's entries.
  Index jo("jo"), ji("ji");
  Schedule s;
  s[c].split(j, jo, ji, 32).reorder(i, jo, k, ji).accumulate().vectorize(ji).parallel(i);

  return {spmm.scheduled(s)};
}
