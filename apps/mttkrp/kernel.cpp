#include <weft/weft.h>

using namespace weft;

// The step that dominates a CP decomposition: a sparse tensor times two of its factors.
std::vector<Kernel> weft_kernels() {
  Size I("I"), J("J"), K("K"), R("R");
  Input X("X", f32, {I, J, K}, csf), b("b", f32, {J, R}), c("c", f32, {K, R});
  Output a("a", f32, {I, R});
  Index i("i"), j("j"), k("k"), r("r");

  a(i, r) = sum({j, k}, X(i, j, k) * b(j, r) * c(k, r));

  return {Kernel("mttkrp", {X, b, c}, {a})};
}
