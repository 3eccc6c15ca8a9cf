// The requirements and checks fail exactly when the interpreter meets an access out of range.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "frontend/range/range_checks.h"
#include "ir/interpreter/interpret.h"
#include "ir/traverse.h"
#include "tests/range/kernels.h"

namespace weft::frontend {
namespace {

namespace interpreter = ir::interpreter;

/// Every tensor is a vector of i64, so that any of them can be a subscript.
constexpr auto signature = "(a: i64[N], b: i64[M], n: i64) -> (y: i64[N])";

struct Data {
  std::vector<int64_t> a;
  std::vector<int64_t> b;
  int64_t n = 0;
};

interpreter::Operands inputs(const ir::Program& program, Data& data) {
  return {{program.parameters[0], {{std::ssize(data.a)}, data.a.data()}},
          {program.parameters[1], {{std::ssize(data.b)}, data.b.data()}},
          {program.parameters[2], {{}, &data.n}}};
}

bool interpreter_fails(const ir::Program& program, Data data) try {
  std::vector<int64_t> y(data.a.size());
  interpreter::Operands operands = inputs(program, data);
  operands[program.parameters[3]] = {{std::ssize(y)}, y.data()};
  interpreter::interpret(program, operands);
  return false;
} catch (const ir::Error&) {
  return true;
}

/// The interpreter knows only the operations of the language.
ir::Expr in_the_language(const ir::Expr& node) {
  if (node.op() != ir::Op::InRange) {
    return node;
  }
  return ir::make(ir::Op::Less,
                  {ir::cast(ir::Scalar::U64, node.arg(0)), ir::cast(ir::Scalar::U64, node.arg(1))});
}

/// Interprets a check as the one output of the statements above it. That throws if the check
/// itself reads out of range.
int64_t fault_of(const ir::Program& program, std::vector<ir::Statement> above,
                 const ir::Check& check, Data& data) {
  const ir::Symbol result("fault", ir::Scalar::I64);
  ir::Program probe = program;
  probe.tensors.at(probe.parameters[3]).role = ir::Role::Declared;
  probe.tensors[result] = {.symbol = result, .role = ir::Role::Output};
  probe.parameters[3] = result;
  above.push_back({ir::Definition{result, {}, check.fault}});
  probe.statements = std::move(above);
  for (ir::Statement& statement : probe.statements) {
    if (auto* definition = std::get_if<ir::Definition>(&statement.node)) {
      definition->value = ir::rewrite(definition->value, in_the_language);
    }
  }

  int64_t fault = 0;
  interpreter::Operands operands = inputs(probe, data);
  operands[result] = {{}, &fault};
  interpreter::interpret(probe, operands);
  return fault;
}

/// The first fault, or -1 if a requirement is not met.
int64_t first_fault(const ir::Program& program, Data data) {
  try {
    interpreter::bind_sizes(program, inputs(program, data));
  } catch (const ir::Error&) {
    return -1;
  }
  std::vector<ir::Statement> above;
  for (const ir::Statement& statement : program.statements) {
    const auto* check = std::get_if<ir::Check>(&statement.node);
    if (check == nullptr) {
      above.push_back(statement);
    } else if (const int64_t fault = fault_of(program, above, *check, data)) {
      return fault;
    }
  }
  return 0;
}

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::string body() {
    tensors_ = {"a", "b"};
    std::string text;
    for (int i = below(3); i > 0; --i) {
      const std::string name = "t" + std::to_string(i);
      const int kind = below(4);
      text += kind == 0 ? recurrence(name) : kind == 1 ? positions(name) : temporary(name);
    }
    text += "y[i] = " + value({"i"}, 3) + "\n";
    if (below(4) == 0) {
      const std::string target = subscript({"i", "p"}, 1);
      const std::string where = condition({"i", "p"}, 1);
      text += fmt::format("for p in 0..2 {{ y[{}] += b[i] where {} }}\n", target, where);
    }
    return text;
  }

  Data data() {
    const auto values = [&] {
      std::vector<int64_t> values(below(6));
      for (int64_t& value : values) {
        value = below(12) == 0 ? below(9) - 2 : below(2);
      }
      return values;
    };
    return {values(), values(), below(5) - 1};
  }

 private:
  using Names = std::vector<std::string>;

  int below(size_t count) { return static_cast<int>(random_() % count); }
  std::string any_of(const Names& names) { return names[below(names.size())]; }

  std::string temporary(const std::string& name) {
    std::string text = fmt::format("{}[i] = {}\n", name, value({"i"}, 2));
    std::string padded = any_of({"a", "b"});
    if (below(2) == 0) {
      text = fmt::format("let {}: i64[{}]\n{}", name, any_of({"N", "M", "N + 1", "3"}), text);
      padded = name;
    }
    tensors_.insert(tensors_.end(), 2, name);
    if (below(2) == 0) {
      text += fmt::format("let p{} = pad({}, {})\n", name, padded,
                          any_of({"0", "edge", "wrap", "reflect", "b[0]"}));
      tensors_.insert(tensors_.end(), 2, "p" + name);
    }
    return text;
  }

  /// Every read of the tensor itself goes the same way, so there is no cycle.
  std::string recurrence(const std::string& name) {
    const std::string earlier =
        fmt::format(fmt::runtime(any_of({"{0}[i - 1]", "{0}[i - 2] + {0}[i - 1]", "{0}[i + 1]",
                                         "{0}[i + 2]", "{0}[min(i - 1, a[i])]", "b[{0}[i - 1]]",
                                         "max[k in 0..i](min({0}[k], 1))"})),
                    name);
    const std::string stop =
        below(4) == 0 ? condition({"i"}, 1) : any_of({"i == 0", "i < 2", "i == 0 or i >= N - 1"});
    const std::string text =
        fmt::format("let {0}: i64[{1}]\nf{0}[i] = {2}\n{0}[i] = if {3} then 0 else f{0}[i] + ",
                    name, any_of({"N", "M", "N + 1", "3"}), earlier, stop);
    const std::string rest = value({"i"}, 1);
    tensors_.insert(tensors_.end(), 3, name);
    return text + "(" + rest + ") % 2\n";
  }

  /// A recurrence whose values are often positions in `a` or `b`, and a tensor that goes to them.
  std::string positions(const std::string& name) {
    const std::string shape = any_of({"N", "N", "M", "N + 1"});
    const std::string first = position(name, 0);
    const std::string later = position(name, 2);
    tensors_.insert(tensors_.end(), 4, "g" + name);
    return fmt::format(
        "let {0}: i64[{1}]\n{0}[i] = if i == 0 then {2} else {3}\ng{0}[i] = {4}[{0}[i]]\n", name,
        shape, first, later, any_of({"a", "a", "b", name}));
  }

  std::string position(const std::string& name, int depth) {
    if (depth == 0) {
      return any_of({"i", "i", "i", "0", "1", "-1", "n", "N", "N - 1", "M - 1", "a[i]",
                     "argmax[k in 0..N](a[k])", "argmax[k in 1..M](b[k])"});
    }
    const std::string form =
        any_of({"{2}[i - 1]", "min({2}[i - 1], {0})", "max({2}[i - 1], {0})", "min({0}, {1})",
                "max({0}, {1})", "(if n > 0 then {0} else {1})", "({0}) % N", "i64(u8(i64({0})))",
                "min[k{3} in 1..i]({2}[k{3}])", "max[k{3} in 1..i](min({0}, {2}[k{3}]))"});
    const std::string first = position(name, depth - 1);
    const std::string second = position(name, depth - 1);
    return fmt::format(fmt::runtime(form), first, second, name, depth);
  }

  std::string subscript(const Names& indices, int depth) {
    if (depth == 0) {
      return below(4) != 0 ? any_of(indices) : any_of({"0", "1", "2", "n", "N - 1", "M - 1"});
    }
    const std::string form = any_of({"{0}",
                                     "{0}",
                                     "{0}",
                                     "{0}",
                                     "({0}) + 1",
                                     "({0}) - 1",
                                     "({0}) + {1}",
                                     "2 * ({0})",
                                     "({0}) // 2",
                                     "({0}) % 3",
                                     "({0}) % M",
                                     "({0}) * n",
                                     "({0}) // n",
                                     "({0}) * ({1})",
                                     "min({0}, {1})",
                                     "max({0}, {1})",
                                     "clamp({0}, 0, M - 1)",
                                     "({0}) & 1",
                                     "abs({0})",
                                     "{2}[{0}]",
                                     "{2}[{0}]",
                                     "argmax[k in 0..{1}](k)"});
    const std::string first = subscript(indices, depth - 1);
    const std::string second = subscript(indices, 0);
    return fmt::format(fmt::runtime(form), first, second, any_of(tensors_));
  }

  std::string condition(const Names& indices, int depth) {
    if (depth > 0 && below(3) == 0) {
      const std::string first = condition(indices, depth - 1);
      const std::string joint = any_of({" and ", " or ", " and not "});
      return "(" + first + joint + condition(indices, depth - 1) + ")";
    }
    const std::string left = subscript(indices, 1);
    const std::string relation = any_of({" < ", " < ", " >= ", " > ", " == ", " != "});
    return "(" + left + ")" + relation +
           (below(2) == 0 ? any_of({"0", "N", "M"}) : subscript(indices, 0));
  }

  std::string value(Names indices, int depth) {
    const int form = depth == 0 ? 0 : below(5);
    if (form <= 1) {
      const std::string tensor = any_of(tensors_);
      return tensor + "[" + subscript(indices, 1 + below(2)) + "]";
    }
    if (form == 2) {
      const std::string test = condition(indices, 1);
      const std::string yes = value(indices, depth - 1);
      return fmt::format("(if {} then {} else {})", test, yes,
                         below(2) == 0 ? "0" : value(indices, depth - 1));
    }
    if (form == 3) {
      const std::string first = value(indices, depth - 1);
      return first + " + " + value(indices, depth - 1);
    }
    const std::string begin = below(2) == 0 ? "0" : subscript(indices, 1);
    const std::string end = subscript(indices, 1);
    indices.push_back("k" + std::to_string(depth));
    return fmt::format("max(0, max[{} in {}..{}]({}))", indices.back(), begin, end,
                       value(indices, depth - 1));
  }

  std::mt19937 random_;
  Names tensors_;
};

template <typename Make>
std::optional<ir::Program> unless_refused(const Make& make) try {
  return make();
} catch (const ir::Error&) {
  return std::nullopt;
}

TEST(RangeChecks, FailExactlyWhenANeededElementWould) {
  std::map<std::string, int> outcomes;
  for (unsigned seed = 0; seed < 400; ++seed) {
    Generator generator(seed);
    const std::string body = generator.body();
    const auto program = unless_refused([&] { return checked(signature + ("{" + body + "}")); });
    const auto safe =
        program ? unless_refused([&] { return add_range_checks(*program); }) : std::nullopt;
    for (int trial = 0; safe && trial < 30; ++trial) {
      const Data data = generator.data();
      SCOPED_TRACE(fmt::format("seed {}: a = {}, b = {}, n = {}\n{}", seed,
                               testing::PrintToString(data.a), testing::PrintToString(data.b),
                               data.n, body));
      int64_t fault = 0;
      ASSERT_NO_THROW(fault = first_fault(*safe, data));
      ASSERT_EQ(fault != 0, interpreter_fails(*program, data));
      if (!data.a.empty()) {
        ++outcomes[fault == 0 ? "passed" : (fault < 0 ? "requirement" : "check")];
      }
    }
  }
  for (const char* outcome : {"passed", "requirement", "check"}) {
    EXPECT_GT(outcomes[outcome], 500) << outcome;
  }
}

TEST(RangeChecks, EndTheSearchOfAnAbsurdRange) {
  const ir::Program program = add_range_checks(
      checked(signature + std::string("{ t[p] = b[p - 1]  y[i] = sum[p in n..a[i]](t[p + 1]) }")));
  constexpr int64_t huge = int64_t{1} << 56;  // A larger `n` is refused on entry.
  const auto subscript = [&](int64_t begin, int64_t end) {
    const int64_t fault = first_fault(program, {{end}, {7, 8, 9}, begin});
    return fault % (int64_t{1} << ir::fault_site_shift) - ir::fault_bias;
  };
  EXPECT_EQ(subscript(0, huge), 3);
  EXPECT_EQ(subscript(-5, INT64_MAX), -2);
  EXPECT_EQ(subscript(huge, INT64_MAX), ir::fault_bias - 1);
  EXPECT_EQ(first_fault(program, {{INT64_MIN}, {7, 8, 9}, huge}), 0);
  EXPECT_EQ(first_fault(program, {{3}, {7, 8, 9}, 0}), 0);
}

TEST(RangeChecks, DoNotTrustAGuardThatWraps) {
  const ir::Program program = add_range_checks(
      checked(signature + std::string("{ y[i] = if i + n < 0 and n > 0 then a[i + N] else 0 }")));
  EXPECT_EQ(first_fault(program, {{0, 0}, {}, 1}), 0);
  EXPECT_GT(first_fault(program, {{0, 0}, {}, INT64_MAX}), 0);
}

TEST(RangeChecks, RefuseParametersThatWouldWrapIntoRange) {
  const ir::Program program =
      add_range_checks(checked(signature + std::string("{ y[i] = b[4 * n] }")));
  EXPECT_EQ(first_fault(program, {{0}, {0}, 0}), 0);
  EXPECT_EQ(first_fault(program, {{0}, {0}, int64_t{1} << 62}), -1);
}

}  // namespace
}  // namespace weft::frontend
