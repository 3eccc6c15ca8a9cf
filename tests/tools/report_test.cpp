// `weft explain --html` and `weft bench --profile`.
#include <fmt/core.h>

#include "tests/tools/workspace.h"

namespace weft::tools {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Report : public Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    write("layer.weft", R"(kernel layer(a: f32[M, K], b: f32[K, N]) -> (y: f32[M, N]) {
      twice[i, k] = a[i, k] * 2
      c[i, j] = sum[k](twice[i, k] * b[k, j])
      shifted[i, j] = c[i, j] + 1
      y[i, j] = shifted[i, j] * shifted[i, j]
    }
    schedule layer {
      twice.compute_inline()
      c.compute_at(y, i)
      shifted.compute_at(y, j)
      y.parallel(i)
    })");
  }

  std::string page(const std::string& arguments) const {
    succeed("explain " + arguments + " --html page.html");
    const std::string text = read("page.html");
    EXPECT_THAT(text, Not(ContainsRegex("<script|src=|https?:|[\" ML]-?(nan|inf)[\" %]")));
    return text;
  }

  static std::string figure(const std::string& value, const std::string& meaning) {
    return fmt::format("<strong>{}</strong>{}", value, meaning);
  }
};

TEST_F(Report, CountsOperationsAndTraffic) {
  // 3 operations for each term and 2 for each result. Each tensor has 256 KiB.
  EXPECT_THAT(
      page("layer.weft M=256 N=256 --estimate K=256"),
      AllOf(HasSubstr(figure("3 stages", "in 1 group")), HasSubstr("+ twice"),
            HasSubstr("in y at i"), HasSubstr(figure("50.5 M", "operations")),
            HasSubstr(figure("768 KiB", "of traffic")), HasSubstr("K = 256</code> estimate")));
}

TEST_F(Report, CountsWhatIsComputedAgainAndWhatSlides) {
  const std::string blur = R"(kernel blur(x: f32[1002, 1000]) -> (y: f32[1000, 1000]) {
    t[i, j] = x[i, j] * 3
    y[i, j] = t[i, j] + t[i + 2, j]
  })";
  write("again.weft", blur + "schedule blur { t.compute_at(y, i) }");
  write("slides.weft", blur + "schedule blur { t.compute_at(y, i).store_root() }");
  EXPECT_THAT(page("again.weft --no-auto"), HasSubstr(figure("4 M", "operations")));
  EXPECT_THAT(page("slides.weft --no-auto"), HasSubstr(figure("2 M", "operations")));
}

TEST_F(Report, CountsEachEntryOfASparseInputOnce) {
  write("spmm.weft", R"(kernel spmm(A: f32[M, K] as csr, x: f32[K, 64]) -> (y: f32[M, 64]) {
    y[i, d] = sum[k](A[i, k] * x[k, d])
  })");
  // 16 entries of 4 bytes are guessed for each row, and each is used 64 times.
  EXPECT_THAT(
      page("spmm.weft M=1024 --no-auto"),
      ContainsRegex("A_values</th><td>-</td><td>-</td><td>4 MiB</td><td>-</td><[^>]*>64 KiB<"));
}

TEST_F(Report, ShowsTheSchedulersReasons) {
  write("sum.weft", "kernel total(x: f32[N, D]) -> (y: f32[N]) { y[n] = sum[k](x[n, k]) }");
  EXPECT_THAT(page("sum.weft"), ContainsRegex(R"(<p class="reason">[^<]*<code>k</code>)"));
}

TEST_F(Report, KeepsUsersTextAsText) {
  write("<b>&\".weft",
        "kernel f(x: f32[N]) -> (y: bool[N]) {\n"
        "  y[i] = x[i] <x[0] # </div><script>alert('{}')</script>\n}");
  EXPECT_THAT(page("'<b>&\".weft'"),
              AllOf(HasSubstr("&#60;b&#62;&#38;&#34;.weft"), HasSubstr("&#60;x[0]"),
                    HasSubstr("&#60;script&#62;alert(&#39;{}&#39;)")));
}

TEST_F(Report, ShowsKernelsOfEveryKind) {
  write("kinds.weft", R"(
    kernel nothing() -> () {}
    kernel sparse(A: f32[M, N] as csr, x: f32[N]) -> (y: f32[M]) { y[i] = sum[j](A[i, j] * x[j]) }
    kernel scatter(at: i32[P], inout w: f32[N]) -> () { for p in 0..P { w[at[p]] += w[0] } }
    kernel packed(const w: f32[N], x: f32[N]) -> (y: f32[N]) { e[i] = exp(w[i])  y[i] = e[i] * x[i] }
    schedule packed { e.prepare()  specialize(N < 4) { e.compute_inline() } })");
  EXPECT_THAT(page("kinds.weft --kernel nothing"), HasSubstr("0 stages"));
  EXPECT_THAT(page("kinds.weft --kernel sparse"), HasSubstr("is taken to run 16 times"));
  EXPECT_THAT(page("kinds.weft --kernel scatter"), HasSubstr("w.update(0)"));
  EXPECT_THAT(page("kinds.weft --kernel packed"), HasSubstr(">prepared<"));
  EXPECT_THAT(page("kinds.weft --kernel packed --estimate N=3"), HasSubstr("+ e"));
  EXPECT_THAT(page("layer.weft M=0"), HasSubstr("no loops at these sizes"));
  EXPECT_THAT(page("layer.weft M=8 N=8 K=8 --profile"), HasSubstr("a call, measured"));
}

TEST_F(Report, ShowsARecurrenceAsOneGroupWithItsCycle) {
  write("cycle.weft", R"(kernel cycle(x: f32[T, D], w: f32[D, D]) -> (h: f32[T, D]) {
    let c: f32[T, D]
    c[t, d] = if t == 0 then 0 else sum[k in 0..D](h[t - 1, k] * w[k, d])
    h[t, d] = tanh(c[t, d] + x[t, d])
  })");
  EXPECT_THAT(page("cycle.weft --no-auto"),
              AllOf(HasSubstr("in 1 group"), HasSubstr(">recurrence<"), HasSubstr("edge back")));
  EXPECT_THAT(succeed("bench cycle.weft T=20 D=64 --profile --json --threads 1 --no-auto"),
              ContainsRegex(R"("name": "c", "seconds": (0\.0|[1-9]))"));
}

TEST_F(Report, ShowsTwoHundredStages) {
  std::string text = "kernel chain(t0: f32[N]) -> (t200: f32[N]) {\n";
  for (int stage = 1; stage <= 200; ++stage) {
    text += fmt::format("t{}[i] = t{}[i] + t{}[i]\n", stage, stage - 1, stage / 2);
  }
  write("chain.weft", text + "}");
  EXPECT_THAT(page("chain.weft --no-auto"), HasSubstr(figure("200 stages", "in 200 groups")));
}

TEST_F(Report, ProfileSaysWhereEachStageIsCounted) {
  EXPECT_THAT(succeed("bench layer.weft M=20 N=20 K=300 --profile --threads 1"),
              AllOf(ContainsRegex("\nc +[0-9.]+ .?s +[0-9.]+%  in y at i; includes twice\n"),
                    ContainsRegex("\nshifted +- +-  in y at j, and counted there\n")));
  EXPECT_THAT(succeed("bench layer.weft M=20 N=20 K=300 --profile --json --threads 1"),
              AllOf(ContainsRegex(R"("name": "c", "seconds": (0\.0|[1-9]))"),
                    HasSubstr(R"({"name": "shifted", "seconds": null, "inside": "y")")));
}

}  // namespace
}  // namespace weft::tools
