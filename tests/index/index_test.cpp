// What the index algebra must be able to do. That it never errs is in soundness_test.cpp.
#include <gtest/gtest.h>

#include <limits>
#include <map>
#include <stdexcept>

#include "frontend/parse/parse.h"
#include "ir/index/arithmetic.h"
#include "ir/index/inequality.h"
#include "ir/index/interval.h"
#include "ir/index/simplify.h"
#include "ir/print.h"

namespace weft::ir {
namespace {

/// Reads expressions in which every name and number is an Index.
class IndexAlgebra : public testing::Test {
 protected:
  IndexAlgebra() {
    // Outermost first, as in a loop nest.
    for (const char* name : {"M", "N", "i", "j", "k"}) {
      symbols_[name] = Symbol(name, Scalar::Index);
    }
  }

  const Symbol& symbol(const std::string& name) const { return symbols_.at(name); }

  Expr expr(const std::string& text) const {
    return convert(frontend::parse_expression(std::make_shared<SourceFile>(SourceFile{"", text})));
  }

  Polynomial polynomial(const std::string& text) const { return Polynomial(expr(text)); }

  Facts given(const std::string& condition) const {
    Facts facts;
    facts.assume(expr(condition));
    return facts;
  }

 private:
  Expr convert(const syntax::Expr& node) const {
    std::vector<Expr> args;
    for (const syntax::Expr& arg : node->args) {
      args.push_back(convert(arg));
    }
    switch (node->kind) {
      case syntax::Kind::Integer:
        return index_constant(static_cast<int64_t>(node->magnitude) * (node->negative ? -1 : 1));
      case syntax::Kind::Boolean:
        return boolean(node->magnitude != 0);
      case syntax::Kind::Name:
        return var(symbol(node->text));
      case syntax::Kind::Call:
        return make(node->text == "min" ? Op::Min : Op::Max, args);
      default:
        return make(node->op, args);
    }
  }

  std::map<std::string, Symbol> symbols_;
};

TEST_F(IndexAlgebra, EqualPolynomialsHaveOneForm) {
  const std::pair<const char*, const char*> rows[] = {
      {"i + j", "j + i"},
      {"i - i + 3", "3"},
      {"(i + 1) * N - N", "N * i"},
      {"(i + j) * (i - j)", "i * i - j * j"},
      {"-(2 - i) * 3", "3 * i - 6"},
      {"(i * M + j) * N + k", "i * N * M + k + N * j"},
      {"min(i, N) * 2 - min(i, N)", "min(i, N)"},
      {"0 * (i // 3)", "0"},
  };
  for (const auto& [a, b] : rows) {
    EXPECT_TRUE(polynomial(a) == polynomial(b)) << a;
    EXPECT_EQ(to_string(polynomial(a).to_expr()), to_string(polynomial(b).to_expr()));
  }
  EXPECT_FALSE(polynomial("i // 2 * 2") == polynomial("i"));
}

TEST_F(IndexAlgebra, APolynomialIsLinearOnlyInAVariableThatStandsAlone) {
  const auto parts = polynomial("(i + 1) * N + 2 * i + j").linear_in(symbol("i"));
  ASSERT_TRUE(parts);
  EXPECT_TRUE(parts->coefficient == polynomial("N + 2"));
  EXPECT_TRUE(parts->rest == polynomial("N + j"));
  EXPECT_FALSE(polynomial("i * i").linear_in(symbol("i")));
  EXPECT_FALSE(polynomial("i + i // 2").linear_in(symbol("i")));
}

TEST_F(IndexAlgebra, DividingOutTheContentRoundsTheConstantDown) {
  const Polynomial value = polynomial("6 * i - 9 * N - 1");
  EXPECT_EQ(value.content(), 3);
  EXPECT_TRUE(value.floor_divided(3) == polynomial("2 * i - 3 * N - 1"));
}

TEST_F(IndexAlgebra, ACoefficientThatOverflowsThrows) {
  const int64_t greatest = std::numeric_limits<int64_t>::max();
  EXPECT_THROW(polynomial("2 * i") * greatest, std::overflow_error);
  EXPECT_THROW(Polynomial(greatest) + 1, std::overflow_error);
  EXPECT_THROW(Polynomial(-greatest) - 1, std::overflow_error);
}

TEST_F(IndexAlgebra, FactsProveWhatLoweringNeeds) {
  struct Row {
    const char* facts;
    const char* non_negative;
    bool is_proven;
  };
  const Row rows[] = {
      {"0 <= i and i < N", "N - i - 1", true},
      {"0 <= i and i < N and 0 <= j and j < i", "N - j - 2", true},
      {"0 <= i and i < N // 8 and 0 <= j and j < 8", "N - (8 * i + j) - 1", true},
      {"0 <= i and i < (N + 7) // 8", "N - 8 * i - 1", true},
      {"0 <= j and j < min(8, N - 8 * i)", "N - (8 * i + j) - 1", true},
      {"0 <= N and 0 <= i and i < M and 0 <= j and j < N", "M * N - (i * N + j) - 1", true},
      {"1 <= 2 * i", "i - 1", true},
      {"0 <= i and i != 0", "i - 1", true},
      {"0 < N", "N - i % N - 1", true},
      {"true", "max(i, 0)", true},
      {"not (i < 0 or N <= i)", "N - i - 1", true},
      {"0 <= i and i < (N + 7) // 8", "N - 8 * i - 2", false},
      {"0 <= i", "i * N", false},
      {"0 <= i or 0 <= j", "i", false},
      {"true", "i % N", false},
  };
  for (const Row& row : rows) {
    EXPECT_EQ(given(row.facts).proves_non_negative(polynomial(row.non_negative)), row.is_proven)
        << row.facts << " => " << row.non_negative;
  }
}

TEST_F(IndexAlgebra, AFactEndsWithItsScope) {
  Facts facts = given("i < 100");
  {
    const Facts::Scope scope(facts);
    facts.assume(expr("i < 10"));
    EXPECT_EQ(facts.constant_upper_bound(expr("2 * i")), 18);
  }
  EXPECT_EQ(facts.constant_upper_bound(expr("2 * i")), 198);
  EXPECT_EQ(facts.constant_upper_bound(expr("j")), std::nullopt);
}

TEST_F(IndexAlgebra, NothingIsAssumedAboutMemory) {
  const Expr loaded = load(Symbol("offsets", Scalar::Index), expr("i"));
  Facts facts;
  facts.assume(less_equal(expr("0"), loaded));
  EXPECT_FALSE(facts.proves_non_negative(Polynomial(loaded)));
}

TEST_F(IndexAlgebra, SimplifiesTheArithmeticOfTiles) {
  struct Row {
    const char* facts;
    const char* before;
    const char* after;
  };
  const Row rows[] = {
      {"0 <= j and j < 8", "(8 * i + j) // 8", "i"},
      {"0 <= j and j < 8", "(8 * i + j) % 8", "j"},
      {"true", "(8 * i + j) % 8", "j % 8"},
      {"true", "(4 * i + 6) // 8", "(i + 1) // 2"},
      {"true", "(2 * i - 1) // 2", "i - 1"},
      {"true", "(2 * i + 1) // -2", "-1 - i"},
      {"true", "i // 0 + i % 0", "0"},
      {"true", "min(i + 3, i + 1)", "i + 1"},
      {"true", "min(min(N, 8), 4)", "min(4, N)"},
      {"8 * i + 8 <= N", "min(8, N - 8 * i)", "8"},
      {"0 <= i and i < N", "max(0, min(i, N - 1))", "i"},
      {"0 <= i and i < N", "0 <= i and i < N + 1", "true"},
      {"0 <= i", "i == -1", "false"},
      {"true", "not (i < N)", "N <= i"},
      {"true", "if i < 0 then max(i, 0) else min(i, 0)", "0"},
      {"true", "i < N and i <= N", "i < N"},
  };
  for (const Row& row : rows) {
    Facts facts = given(row.facts);
    EXPECT_EQ(to_string(simplify(expr(row.before), facts)), row.after) << row.before;
  }
}

TEST_F(IndexAlgebra, ArithmeticThatWrapsIsLeftAlone) {
  const Expr data = var(Symbol("data", Scalar::I64));
  const Expr may_wrap = less(data, make(Op::Add, {data, constant(Scalar::I64, 1)}));
  EXPECT_EQ(to_string(simplify(may_wrap)), "data < data + 1");
}

TEST_F(IndexAlgebra, ASharedExpressionDoesNotCostItsTreeSize) {
  Expr value = var(Symbol("x", Scalar::F32));
  for (int step = 0; step < 200; ++step) {
    value = make(Op::Mul, {value, value});
  }
  EXPECT_EQ(simplify(value).get(), value.get());
}

TEST_F(IndexAlgebra, IntervalsAreTight) {
  const Binder binders[] = {{symbol("j"), expr("0"), expr("N")},
                            {symbol("k"), expr("0"), expr("3")}};
  const std::pair<const char*, const char*> rows[] = {
      {"i", "i..i + 1"},
      {"j + k - 1", "-1..N + 1"},
      {"8 * i + k", "i * 8..i * 8 + 3"},
      {"N - 1 - j", "0..N"},
      {"j * M", "0..N * M - M + 1"},
      {"k // -2", "-1..1"},
      {"j % 4", "0..4"},
      {"max(0, min(j + k - 1, N - 1))", "0..N"},
      {"j + min(8, N - j)", "min(8, N)..N + 1"},
  };
  for (const auto& [value, expected] : rows) {
    Facts facts = given("0 <= M and 0 < N");
    const Interval range = interval_over(expr(value), binders, facts);
    EXPECT_EQ(to_string(range.begin) + ".." + to_string(range.end), expected) << value;
  }
}

TEST_F(IndexAlgebra, AGuardNarrowsAnInterval) {
  const Binder binder{symbol("i"), expr("0"), expr("N")};
  Facts facts;
  const Interval range =
      interval_over(expr("i - 1"), {&binder, 1}, facts, implied_inequalities(expr("i > 0")));
  EXPECT_EQ(to_string(range.begin), "0");
}

TEST_F(IndexAlgebra, OnlyNarrowDataHasAnInterval) {
  const Binder binder{symbol("i"), expr("0"), expr("N")};
  const auto range_of = [&](Scalar type) {
    Facts facts;
    const Expr element = cast(Scalar::Index, load(Symbol("ids", type), expr("i")));
    return interval_over(element, {&binder, 1}, facts);
  };
  EXPECT_EQ(as_integer(range_of(Scalar::I8).begin), -128);
  EXPECT_EQ(as_integer(range_of(Scalar::U16).end), 65536);
  EXPECT_FALSE(range_of(Scalar::I32).is_bounded());
}

}  // namespace
}  // namespace weft::ir
