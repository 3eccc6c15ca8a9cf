#include "tests/fuzz/query_program.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "ir/print_syntax.h"
#include "tests/fuzz/random_format.h"
#include "tests/fuzz/text.h"

namespace weft::fuzz {
namespace {

/// A product of so many small inputs is exact in an f64, and so is a sum of such products.
constexpr int highest_degree = 7;
constexpr size_t most_indices = 7;
/// With the limit on a nest's iterations, it keeps the interpreter to a few thousand points.
constexpr int slowness = 12;

/// The patterns have `{}` for their operands.
struct Algebra {
  std::string reducer;
  std::string type;
  std::string times;
  std::string plus;
  std::string zero;
};

Algebra random_algebra(Random& random) {
  const auto sums = [](const char* type) {
    return Algebra{"sum", type, "{} * {}", "({} + {})", "0"};
  };
  return random.pick({sums("f64"), sums("f64"), sums("f64"), sums("f64"), sums("i32"), sums("i64"),
                      Algebra{"min", "f32", "{} + {}", "min({}, {})", "inf"},
                      Algebra{"max", "f64", "{} + {}", "max({}, {})", "-inf"},
                      Algebra{"max", "i32", "min({}, {})", "max({}, {})", "-2147483648"},
                      Algebra{"min", "f32", "max({}, {})", "min({}, {})", "inf"},
                      Algebra{"any", "bool", "{} and {}", "({} or {})", "false"}});
}

struct Index {
  std::string name;
  std::string size;
};

struct Tensor {
  std::string name;
  std::vector<std::string> shape;
  bool is_input = true;
  bool is_sparse = false;
  bool is_bool = false;
  int degree = 1;
  bool is_read = false;
};

struct Term {
  std::string text;
  int degree = 1;
};

class QueryWriter {
 public:
  explicit QueryWriter(Random& random)
      : random_(random),
        algebra_(random_algebra(random)),
        sparse_chance_(random.pick({0, 50, 50, 75, 100})) {
    program_.sizes = {"N", "M", "R"};
    program_.sizes.resize(random.between(1, 3));
  }

  RandomProgram write() {
    for (int count = random_.pick({0, 0, 1, 1, 2, 3}); count > 0; --count) {
      define(fmt::format("t{}", tensors_.size()), false);
    }
    for (int count = random_.percent(85) ? 1 : 2; count > 0; --count) {
      define(fmt::format("y{}", outputs_.size()), true);
    }
    std::vector<std::string> inputs;
    for (const Tensor& tensor : tensors_) {
      if (tensor.is_input) {
        inputs.push_back((random_.percent(10) ? "const " : "") + declaration(tensor));
      }
    }
    for (const std::string& size : program_.sizes) {
      inputs.push_back(fmt::format("gives_{0}: u8[{0}]", size));
      program_.nests.push_back(Nest(4, {size}));
    }
    program_.text =
        fmt::format("kernel fuzzed({}) -> ({}) {{\n{}}}\n", join(inputs), join(outputs_), body_);
    return program_;
  }

 private:
  bool is_sum() const { return algebra_.reducer == "sum"; }

  static std::string combined(const std::string& pattern, const std::string& a,
                              const std::string& b) {
    return fmt::format(fmt::runtime(pattern), a, b);
  }

  std::string declaration(const Tensor& tensor) const {
    const std::string type = subscripted(tensor.is_bool ? "bool" : algebra_.type, tensor.shape);
    const std::string fill = tensor.is_bool ? "false" : algebra_.zero;
    return fmt::format("{}: {}{}", tensor.name, type,
                       tensor.is_sparse ? " as coo fill " + fill : "");
  }

  void define(const std::string& name, bool is_output) {
    Tensor tensor{.name = name, .is_input = false};
    scope_.clear();
    std::vector<std::string> indices;
    for (int rank = is_output ? random_.pick({0, 0, 1, 1, 2}) : random_.pick({1, 2, 2}); rank > 0;
         --rank) {
      tensor.shape.push_back(random_.pick(program_.sizes));
      indices.push_back(open(tensor.shape.back()));
    }
    Term value = !is_output && random_.percent(40)
                     ? sum_or_product(3)
                     : reduction(is_output ? highest_degree : 3, is_output ? 4 : 2);
    if (is_output && random_.percent(20)) {
      value.text = combined(algebra_.plus, value.text, reduction(3, 2).text);
    }
    tensor.degree = value.degree;
    tensor.is_sparse = !indices.empty() && random_.percent(sparse_chance_ / (is_output ? 2 : 8));
    if (is_output) {
      outputs_.push_back(declaration(tensor));
    } else if (tensor.is_sparse || random_.percent(20)) {
      body_ += "let " + declaration(tensor) + "\n";
    }
    body_ += fmt::format("{} = {}\n", subscripted(name, indices), value.text);
    tensors_.push_back(tensor);
  }

  std::string open(const std::string& size) {
    scope_.push_back({fmt::format("{}", "ijklmnpqrs"[scope_.size()]), size});
    Nest& nest = program_.nests.emplace_back(Nest{{"", 1, slowness}});
    for (const Index& index : scope_) {
      nest.push_back({index.size});
    }
    return scope_.back().name;
  }

  std::string binder() {
    const std::string size = random_.pick(program_.sizes);
    const std::string outer = index_over(size);
    const std::string whole = "0.." + size;
    const std::string range =
        random_.percent(85) ? whole
        : outer.empty()     ? "1.." + size
                            : random_.pick({"0.." + outer, outer + ".." + size, "1.." + size});
    return open(size) + " in " + range;
  }

  /// Empty if there is none. Those that were opened last are likelier.
  std::string index_over(const std::string& size, const std::vector<std::string>& avoided = {}) {
    std::vector<std::string> names;
    for (size_t n = 0; n < scope_.size(); ++n) {
      if (scope_[n].size == size && std::ranges::count(avoided, scope_[n].name) == 0) {
        names.insert(names.end(), n + 2 >= scope_.size() ? 2 : 1, scope_[n].name);
      }
    }
    return names.empty() ? "" : random_.pick(names);
  }

  Term reduction(int degree, int most_binders) {
    const size_t outer = scope_.size();
    std::vector<std::string> binders;
    for (int count = random_.between(1, most_binders);
         count > 0 && (binders.empty() || scope_.size() < most_indices); --count) {
      binders.push_back(binder());
    }
    Term term = product(degree, static_cast<int>(binders.size()) + random_.between(0, 2));
    if (random_.percent(12)) {
      term.text = fmt::format("if {} then {} else {}", condition(), term.text, algebra_.zero);
    }
    scope_.resize(outer);
    return {fmt::format("{}[{}]({})", algebra_.reducer, join(binders), term.text), term.degree};
  }

  std::string condition() {
    const std::string a = random_.pick(scope_).name;
    const std::string b = random_.pick(scope_).name;
    if (random_.percent(35)) {
      return a + " < " + b;
    }
    const Tensor mask = input(true);
    const std::string read = access(mask);
    return mask.is_sparse && random_.percent(50) ? "stored(" + read + ")" : read;
  }

  Term product(int degree, int count) {
    Term term = factor(degree);
    while (--count > 0 && term.degree < degree) {
      const Term next = factor(degree - term.degree);
      term = {combined(algebra_.times, term.text, next.text), term.degree + next.degree};
    }
    return term;
  }

  Term sum_or_product(int degree) {
    Term a = product(degree, random_.between(1, 2));
    if (random_.percent(40)) {
      return a;
    }
    const Term b = random_.percent(35) && scope_.size() < most_indices
                       ? reduction(degree, 1)
                       : product(degree, random_.between(1, 2));
    return {combined(is_sum() && random_.percent(50) ? "({} - {})" : algebra_.plus, a.text, b.text),
            std::max(a.degree, b.degree)};
  }

  Term factor(int degree) {
    const int goes_deeper = degree > 1 && depth_ < 2 ? 1 : 0;
    const int of_sums = is_sum() ? 1 : 0;
    ++depth_;
    const Term term = random_.choose<Term>({
        {30, [&] { return read(degree); }},
        {3 * goes_deeper, [&] { return sum_or_product(std::min(degree, 2)); }},
        {scope_.size() < most_indices ? 2 * goes_deeper : 0,
         [&] { return reduction(std::min(degree, 3), 2); }},
        {3 * goes_deeper * of_sums, [&] { return square(degree / 2); }},
        {2 * of_sums, [&] { return count(); }},
        {of_sums, [&] { return unusual(read(degree)); }},
    });
    --depth_;
    return term;
  }

  Term square(int degree) {
    const Term root = random_.percent(50) ? read(degree) : sum_or_product(degree);
    return {fmt::format("({0}) * ({0})", root.text), 2 * root.degree};
  }

  Term count() {
    const std::string first = access(input(true));
    return {fmt::format("{}({} and {})", algebra_.type, first, access(input(true))), 1};
  }

  Term unusual(Term term) {
    const char* pattern =
        algebra_.type == "f64"
            ? random_.pick({"(-{})", "({} / 2)", "max({}, 0)", "(1 / f64({} > 0))"})
            : random_.pick({"(-{})", "max({}, 0)", "3 * {}"});
    return {fmt::format(fmt::runtime(pattern), term.text), term.degree};
  }

  /// Of a temporary that nothing reads yet if it can, else of any tensor or a new one.
  Term read(int degree) {
    std::vector<size_t> fitting;
    for (size_t n = 0; n < tensors_.size(); ++n) {
      const Tensor& tensor = tensors_[n];
      const auto is_open = [&](const std::string& size) {
        return std::ranges::count(scope_, size, &Index::size) > 0;
      };
      if (!tensor.is_bool && tensor.degree <= degree &&
          std::ranges::all_of(tensor.shape, is_open)) {
        fitting.insert(fitting.end(), tensor.is_input ? 1 : tensor.is_read ? 3 : 20, n);
      }
    }
    if (fitting.size() <= random_.below(12)) {
      return {access(input(false))};
    }
    Tensor& tensor = tensors_[random_.pick(fitting)];
    tensor.is_read = true;
    return {access(tensor), tensor.degree};
  }

  Tensor input(bool is_bool) {
    Tensor tensor{.name = fmt::format("a{}", tensors_.size()), .is_bool = is_bool};
    std::vector<Index> indices = scope_;
    random_.shuffle(indices);
    indices.resize(std::min<size_t>(indices.size(), random_.pick({1, 2, 2, 2, 2, 3})));
    for (const Index& index : indices) {
      tensor.shape.push_back(index.size);
    }
    tensor.is_sparse = random_.percent(sparse_chance_);
    return tensors_.emplace_back(tensor);
  }

  std::string access(const Tensor& tensor) {
    std::vector<std::string> subscripts;
    for (const std::string& size : tensor.shape) {
      const std::string unused = random_.percent(95) ? index_over(size, subscripts) : "";
      subscripts.push_back(unused.empty() ? index_over(size) : unused);
    }
    return subscripted(tensor.name, subscripts);
  }

  Random& random_;
  Algebra algebra_;
  int sparse_chance_;
  RandomProgram program_;
  std::vector<Tensor> tensors_;
  std::vector<std::string> outputs_;
  std::vector<Index> scope_;
  std::string body_;
  int depth_ = 0;
};

}  // namespace

RandomProgram random_query_program(Random& random) {
  RandomProgram program = QueryWriter(random).write();
  syntax::Kernel kernel = parse_text(program.text).kernels.front();
  if (random.percent(10)) {
    draw_formats(kernel, 0, random);  // With fills that the algebra does not expect.
  }
  for (auto* parameters : {&kernel.inputs, &kernel.outputs}) {
    for (syntax::Parameter& parameter : *parameters) {
      std::optional<syntax::Format>& format = parameter.type.format;
      const size_t rank = parameter.type.shape.size();
      if (format) {
        format = rank == 2 && random.percent(60) ? syntax::Format{.name = "csr"}
                                                 : random_format(rank, random);
      }
    }
  }
  program.text = syntax::to_string(kernel);
  return program;
}

}  // namespace weft::fuzz
