#include "ir/verify.h"

#include <gmock/gmock.h>

#include "ir/index/arithmetic.h"

namespace weft::ir {
namespace {

using testing::HasSubstr;

class Verify : public testing::Test {
 protected:
  std::string complaint(const Block& block, Form form = Form::Scheduled) const {
    const Argument outside[] = {{x, true}, {size, false}};
    try {
      verify(block, outside, form, "a pass");
    } catch (const std::logic_error& error) {
      return error.what();
    }
    return "";
  }

  Stmt loop(LoopKind kind, Block body) const {
    return {For{i, zero, index_var(size), kind, std::move(body), 8}};
  }

  Stmt store(const Expr& value) const { return {Store{x, zero, value}}; }

  const Symbol x{"x", Scalar::F32};
  const Symbol size{"N", Scalar::I64};
  const Symbol i{"i", Scalar::Index};
  const Symbol t{"t", Scalar::F32};
  const Expr zero = index_constant(0);
  const Expr one = constant(Scalar::F32, 1);
  const Expr lanes = ramp(zero, index_constant(1), 4);
  const Expr ones = broadcast(one, 4);
};

TEST_F(Verify, AcceptsGoodCode) {
  const Stmt add{Assign{t, make(Op::Add, {read(t), load(x, var(i))})}};
  const Block block{{Declare{t, one}},
                    loop(LoopKind::Serial, {add, {Break{}}}),
                    {Store{x, lanes, broadcast(read(t), 4), less(lanes, broadcast(zero, 4))}}};
  EXPECT_EQ(complaint(block, Form::Expanded), "");
}

TEST_F(Verify, NamesThePassTheRuleAndTheStatement) {
  EXPECT_THAT(complaint({store(var(t))}),
              HasSubstr("after a pass: `t` is not in scope, in: x[0] = t"));
}

TEST_F(Verify, RefusesBrokenCode) {
  const Stmt let{Let{t, one}};
  const Stmt declare{Declare{t, one}};
  const std::pair<Block, const char*> rows[] = {
      {{let, let}, "`t` is declared twice"},
      {{loop(LoopKind::Serial, {}), loop(LoopKind::Serial, {})}, "`i` is declared twice"},
      {{{Let{t, var(t)}}}, "`t` is not in scope"},
      {{loop(LoopKind::Serial, {let}), store(var(t))}, "`t` is not in scope"},
      {{{Branch{boolean(true), {let}, {store(var(t))}}}}, "`t` is not in scope"},
      {{loop(LoopKind::Serial, {}), store(load(x, var(i)))}, "`i` is not in scope"},
      {{let, {Assign{t, one}}}, "`t` is another kind of name"},
      {{declare, store(var(t))}, "`t` is another kind of name"},
      {{let, store(load(t, zero))}, "`t` is another kind of name"},
      {{declare, loop(LoopKind::Parallel, {store(read(t))})}, "shared by threads or lanes"},
      {{declare, loop(LoopKind::Vectorized, {{Assign{t, one}}})}, "shared by threads or lanes"},
      {{{Let{t, zero}}}, "the value has another type"},
      {{store(constant(Scalar::F64, 1))}, "`x` is f32, and is used as f64"},
      {{store(make(Op::Add, {one, zero}))}, "the types in `1.0 + 0` do not agree"},
      {{store(make(Op::Add, {one, ones}))}, "do not agree"},
      {{store(make(Op::BitAnd, {one, one}))}, "do not agree"},
      {{store(load(x, one))}, "do not agree"},
      {{{Store{x, lanes, make(Op::If, {less(lanes, lanes), ones, ones})}}}, "do not agree"},
      {{store(ones)}, "the index does not fit the value"},
      {{{Store{x, lanes, ones, boolean(true)}}}, "the mask does not fit the value"},
      {{{Store{x, zero, one, {}, Op::Sub}}}, "the store cannot combine"},
      {{store(access(x, {zero}))}, "`x[0]` was not lowered"},
      {{store(reduce({Reducer::Sum, {{i, zero, zero}}, one}))}, "was not lowered"},
      {{{Branch{zero}}}, "the condition is no scalar bool"},
      {{loop(LoopKind::Parallel, {{Break{}}})}, "the innermost loop is not serial"},
      {{loop(LoopKind::Vectorized, {{Allocate{t}}})}, "a vectorized loop allocates"},
  };
  for (const auto& [block, rule] : rows) {
    EXPECT_THAT(complaint(block), HasSubstr(rule));
  }
}

TEST_F(Verify, WhatExpansionRemovesMustBeGone) {
  const std::pair<Block, const char*> rows[] = {
      {{loop(LoopKind::Vectorized, {})}, "the loop was not expanded"},
      {{loop(LoopKind::Unrolled, {})}, "the loop was not expanded"},
      {{{Store{x, lanes, ones, {}, Op::Add}}}, "a vector store still combines"},
  };
  for (const auto& [block, rule] : rows) {
    EXPECT_EQ(complaint(block, Form::Scheduled), "");
    EXPECT_THAT(complaint(block, Form::Expanded), HasSubstr(rule));
  }
}

}  // namespace
}  // namespace weft::ir
