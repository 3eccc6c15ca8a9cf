#include "tests/fuzz/loop_program.h"

#include <fmt/core.h>

#include <set>
#include <string>
#include <vector>

#include "tests/fuzz/text.h"

namespace weft::fuzz {
namespace {

using Names = std::vector<std::string>;

/// The state `x` has a step `t` and a place `i`, and perhaps an outer step `o` and a sample `b`.
class LoopWriter {
 public:
  explicit LoopWriter(Random& random)
      : random_(random),
        is_nested_(random.percent(30)),
        has_samples_(random.percent(55)),
        counts_each_(has_samples_ && random.percent(65)),
        samples_come_first_(random.percent(20)) {}

  RandomProgram write() {
    Nest nest{{"T"}, {"N"}, {"N"}, {.scale = 0, .offset = 4}};
    Names sizes{"T", "N"};
    for (const auto& [size, is_used] : {std::pair("O", is_nested_), std::pair("B", has_samples_)}) {
      if (is_used) {
        sizes.emplace_back(size);
        nest.push_back({size});
      }
    }
    const char* steps = random_.pick({"T + 1", "T + 1", "T + 1", "T + 2", "T"});
    declare("x: " + element("i32", "O", steps, "B", "N"), 5);
    if (is_nested_ || random_.percent(60)) {
      declare("n: " + count("i64", "O", "B"), 60);
    }
    add_state();
    statements_.push_back(count("n") + " = " + search());
    for (int left = random_.pick({1, 1, 2, 3}); left > 0; --left) {
      add_reader();
    }
    inputs_.insert(is_nested_ ? "T: i64, O: i64" : "T: i64");
    return {fmt::format("kernel fuzzed({}) -> ({}) {{\n  {}\n}}\n",
                        join({inputs_.begin(), inputs_.end()}), join(outputs_),
                        join(statements_, "\n  ")),
            sizes,
            {},
            {nest}};
  }

 private:
  /// Leaves out the subscripts that are empty, or that this kernel does not have.
  std::string element(const std::string& name, const std::string& o, const std::string& t,
                      const std::string& b, const std::string& i) const {
    const std::string sample = has_samples_ ? b : "";
    Names subscripts{is_nested_ ? o : "", samples_come_first_ ? sample : t,
                     samples_come_first_ ? t : sample, i};
    std::erase(subscripts, "");
    return subscripted(name, subscripts);
  }

  std::string x(const std::string& t, const std::string& i = "i") const {
    return element("x", "o", t, "b", i);
  }

  std::string count(const std::string& name, const std::string& o = "o",
                    const std::string& b = "b") const {
    return element(name, o, "", counts_each_ ? b : "", "");
  }

  void declare(const std::string& declaration, int output_chance) {
    if (random_.percent(output_chance)) {
      outputs_.push_back(declaration);
    } else {
      statements_.push_back("let " + declaration);
    }
  }

  std::string input(const std::string& declaration, const std::string& read) {
    inputs_.insert(declaration);
    return read;
  }

  /// `value`, or as often a function that holds it.
  std::string perhaps_named(const std::string& value, const std::string& b, const std::string& i) {
    if (random_.percent(50)) {
      return value;
    }
    const std::string function = element("f" + std::to_string(++names_), "o", "t", b, i);
    statements_.push_back(function + " = " + value);
    return function;
  }

  std::string step() {
    const auto product = [&] {
      const bool is_sparse = random_.percent(30);
      const std::string weight = is_sparse ? input("A: i32[N, N] as csr", "A[i, k]")
                                           : input("const w: i32[N, N]", "w[i, k]");
      return fmt::format("sum[k]({} * {})", weight, x("t - 1", "k"));
    };
    const auto lookup = [&] {
      const std::string best = perhaps_named("argmax[k](" + x("t - 1", "k") + ")", "b", "");
      return input("table: i32[N, N]", "table[" + best + ", i]");
    };
    return random_.choose<std::string>({
        {20, [&] { return "3 * " + x("t - 1") + " + i32(t)"; }},
        {15, [&] { return x("t - 1", "(i + 1) % N"); }},
        {25, product},
        {12, lookup},
        {10, [&] { return x("t - 1", input("at_N_0: i32[N]", "at_N_0[i]")); }},
        {8, [&] { return "(if t > 1 then " + x("t - 2") + " else 1)"; }},
        {6, [&] { return "sum[s in 0..t](" + x("s") + ")"; }},
        {10, [&] { return input("feed: i32[T, N]", "feed[t - 1, i]"); }},
        {4, [&] { return input("few: i32[N]", "few[t]"); }},  // Late steps leave it.
    });
  }

  void add_state() {
    std::string start =
        input("start: " + element("i32", "", "", "B", "N"), element("start", "", "", "b", "i"));
    if (is_nested_) {
      start = fmt::format("(if o == 0 then {} else {} + 1)", start,
                          element("x", "o - 1", count("n", "o - 1"), "b", "i"));
    }
    std::string next = x("t - 1");
    for (int left = random_.pick({1, 1, 2}); left > 0; --left) {
      const std::string term = step();
      next += " + " + perhaps_named(term, "b", "i");
    }
    statements_.push_back(
        fmt::format("{} = if t == 0 then {} else ({}) % 11", x("t"), start, next));
  }

  std::string search() {
    const char* t = random_.pick({"t", "t", "t", "t", "t + 1", "t - 1"});
    const int modulus = random_.pick({2, 3, 5, 9, 40});
    const char* form = random_.pick({"sum[i]({0}) % {2} == 1", "max[i]({0}) % {2} == 1",
                                     "any[i]({0} == {2} + 6)", "{1} % {2} == 1"});
    std::string condition =
        perhaps_named(fmt::format(fmt::runtime(form), x(t), x(t, "0"), modulus), "b", "");
    if (has_samples_ && !counts_each_) {
      condition = fmt::format("{}[b in 0..B]({})", random_.pick({"any", "all"}), condition);
    }
    const int first = random_.pick({0, 0, 0, 1, 2}) + (std::string(t) == "t - 1" ? 1 : 0);
    const std::string end = counts_each_ && random_.percent(20)
                                ? input("at_T_1: i32[B]", "min(i64(at_T_1[b]), T)")
                                : random_.pick({"T", "T", "T", "T - 1"});
    return fmt::format("until[t in {}..{}]({})", first, end, condition);
  }

  void add_reader() {
    const std::string name = "y" + std::to_string(++names_);
    const std::string n = count("n");
    const auto define = [&](const std::string& o, const std::string& t, const std::string& value) {
      outputs_.push_back(name + ": " +
                         element("i32", o.empty() ? "" : "O", t.empty() ? "" : "T", "B", "N"));
      statements_.push_back(element(name, o, t, "b", "i") + " = " + value);
    };
    const auto of_steps = [&](const std::string& value) {
      statements_.push_back(element(name + "_of", "o", "t", "b", "i") + " = " + value);
      return [&](const std::string& t) { return element(name + "_of", "o", t, "b", "i"); };
    };
    const auto second_recurrence = [&] {
      statements_.push_back("let " + name + "_of: " + element("i32", "O", "T + 1", "B", "N"));
      const std::string first = random_.percent(30) ? x(n) : "1";
      const std::string before = element(name + "_of", "o", "t - 1", "b", "i");
      define("o", "",
             of_steps(fmt::format("if t == 0 then {} else {} + {}", first, before, x("t - 1")))(n));
    };
    const auto outer_loop = [&] {
      const auto result = [&](const std::string& o, const std::string& b, const std::string& i) {
        return element("x", o, count("n", o, b), b, i);
      };
      statements_.push_back(
          fmt::format("{}_outer = until[o in 0..O - 1]({} % 3 == 0)", name, result("o", "0", "0")));
      define("", "", result(name + "_outer", "b", "i"));
    };
    const auto update = [&] {
      define("o", "", "1");
      statements_.push_back(element(name, "o", "", "b", "i") + " += " + x(n));
    };
    const auto scaled = [&] { return of_steps(x("t") + " * 2 + " + x("t", "0")); };
    random_.choose<void>({
        {30, [&] { define("o", "", x(n)); }},
        {8, [&] { define("o", "", fmt::format("if {0} > 0 then {1} else 7", n, x(n + " - 1"))); }},
        {8, [&] { define("o", "", fmt::format("if {0} < T then {1} else 7", n, x(n + " + 1"))); }},
        {12, [&] { define("o", "t", fmt::format("if t < {} then {} else 0", n, x("t"))); }},
        {10, [&] { define("o", "", fmt::format("sum[t in 0..{}]({})", n, scaled()("t"))); }},
        {10, [&] { define("o", "", scaled()(n)); }},
        {5,
         [&] {
           define("o", "",
                  fmt::format("max[t in 0..{}]({})", n, of_steps(x("t") + " - " + x(n))("t")));
         }},
        {8, [&] { define("o", "", x("until[u in 0..T](" + x("u", "0") + " == 2)")); }},
        {8, second_recurrence},
        {is_nested_ ? 60 : 0, outer_loop},
        {5, update},
        {3, [&] { define("o", "", x("0")); }},
        {3, [&] { define("o", "t", x("t")); }},
        {6,
         [&] {
           define("o", "", input("keys: i32[N]", "i32(until[k in i..N](keys[k] > keys[i]))"));
         }},
    });
  }

  Random& random_;
  bool is_nested_;
  bool has_samples_;
  bool counts_each_;
  bool samples_come_first_;
  int names_ = 0;
  std::set<std::string> inputs_;
  Names outputs_;
  Names statements_;
};

}  // namespace

RandomProgram random_loop_program(Random& random) {
  return LoopWriter(random).write();
}

}  // namespace weft::fuzz
