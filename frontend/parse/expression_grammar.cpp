#include "frontend/parse/expression_grammar.h"

#include <limits>

#include "frontend/parse/operator_chain.h"
#include "ir/lexicon.h"

namespace weft::frontend::grammar {
namespace {

using syntax::Binder;
using syntax::Kind;
using syntax::Node;

constexpr Terminal number("a number", [](const Token& t) {
  return t.kind == TokenKind::Integer || t.kind == TokenKind::Real || t.text == "inf";
});
constexpr Terminal word_literal("a literal", [](const Token& t) {
  return t.text == "true" || t.text == "false" || t.text == "nan";
});
constexpr Terminal function("a function", [](const Token& t) {
  return t.kind == TokenKind::Name || t.text == "min" || t.text == "max";
});
constexpr Terminal reducer("a reducer", [](const Token& t) {
  return syntax::reducer_named(t.text).has_value();
});
constexpr Terminal prefix_operator("an operator", [](const Token& t) {
  return syntax::prefix_operator(t.text).has_value();
});
constexpr Terminal binary_operator("an operator", [](const Token& t) {
  return syntax::binary_operator(t.text).has_value();
});

Node literal_node(const Token& token) {
  if (token.kind == TokenKind::Integer) {
    return {.kind = Kind::Integer, .location = token.location, .magnitude = token.integer};
  }
  if (token.text == "true" || token.text == "false") {
    return {.kind = Kind::Boolean,
            .location = token.location,
            .magnitude = token.text == "true" ? 1U : 0U};
  }
  Node node{.kind = Kind::Real, .location = token.location, .real = token.real};
  if (token.text == "inf") {
    node.real = std::numeric_limits<double>::infinity();
  } else if (token.text == "nan") {
    node.real = std::numeric_limits<double>::quiet_NaN();
  }
  return node;
}

Node named_node(Kind kind, const Token& token) {
  return {.kind = kind, .location = token.location, .text = std::string(token.text)};
}

constexpr auto start_literal = with([](Node& node, Cursor token) { node = literal_node(*token); });

constexpr auto start_negative = with([](Node& node, Cursor token) {
  node = literal_node(*token);
  node.location = std::prev(token)->location;
  if (node.kind == Kind::Integer) {
    node.negative = true;
  } else {
    node.real = -node.real;
  }
});

constexpr auto start(Kind kind) {
  return with([kind](Node& node, Cursor token) { node = named_node(kind, *token); });
}

constexpr auto start_reduction = with([](Node& node, Cursor token) {
  node = {.kind = Kind::Reduce,
          .location = token->location,
          .reducer = syntax::reducer_named(token->text).value_or(ir::Reducer::Sum)};
});

constexpr auto start_prefix = with([](Node& node, Cursor token) {
  node = {.kind = Kind::Operator,
          .location = token->location,
          .op = syntax::prefix_operator(token->text).value_or(ir::Op::If)};
});

constexpr auto add_type = with([](Node& node, Cursor token) {
  node.args.push_back(syntax::make(named_node(Kind::Name, *token)));
});

constexpr auto add_subscript = with([](Node& node, syntax::Expr& subscript) {
  node.kind = Kind::Access;
  node.args.push_back(std::move(subscript));
});

constexpr auto add_prefix =
    with([](OperatorChain& chain, Node& node) { chain.add_prefix(std::move(node)); });
constexpr auto add_operand =
    with([](OperatorChain& chain, syntax::Expr& operand) { chain.add_operand(operand); });
constexpr auto add_binary = with([](OperatorChain& chain, Cursor token) {
  chain.add_binary(syntax::binary_operator(token->text).value_or(ir::Op::Add), token->location);
});

constexpr x3::rule<struct SignedLiteral, Node> signed_literal = "a literal";
constexpr x3::rule<struct IndexRange, Binder> index_range = "the name of an index";
constexpr x3::rule<struct Application, Node> application = "an expression";
constexpr x3::rule<struct Primary, syntax::Expr> primary = "an expression";
constexpr x3::rule<struct Prefix, Node> prefix = "an operator";
constexpr x3::rule<struct Chain, OperatorChain> chain = "an expression";

constexpr auto argument = expression[append(&Node::args)];

// clang-format off
constexpr auto signed_literal_def =
    number[start_literal] | word_literal[start_literal] | ("-"_t >> number[start_negative]);

constexpr auto index_range_def =
    name[set(&Binder::index)]
    > -("in"_t > expression[set(&Binder::begin)] > ".."_t > expression[set(&Binder::end)]);

constexpr auto bitcast =
    ("bitcast"_t[start(Kind::Call)] >> "("_t)
    > scalar_type[add_type] > ","_t > items_until(")"_t, argument);
constexpr auto call = (function[start(Kind::Call)] >> "("_t) > list_until(")"_t, argument);
constexpr auto cast = scalar_type[start(Kind::Call)] > "("_t > items_until(")"_t, argument);
constexpr auto reduction =
    reducer[start_reduction] > "["_t > items_until("]"_t, binder[append(&Node::binders)])
    > "("_t > argument > ")"_t;
constexpr auto access =
    name[start(Kind::Name)] > -("["_t > list_until("]"_t, expression[add_subscript]));
constexpr auto application_def = bitcast | call | cast | reduction | access;

constexpr auto primary_def =
    literal[yield] | application[yield] | ("("_t > expression[yield] > ")"_t);

constexpr auto prefix_def =
    (!("-"_t >> number) >> prefix_operator[start_prefix])
    | ("if"_t[start_prefix] > argument > "then"_t > argument > "else"_t);

constexpr auto term = *prefix[add_prefix] > primary[add_operand];
constexpr auto chain_def = term > *(binary_operator[add_binary] > term);
// clang-format on

BOOST_SPIRIT_DEFINE(signed_literal, index_range, application, primary, prefix, chain)

}  // namespace

bool read_expression(Cursor& first, Cursor last, syntax::Expr& result) {
  OperatorChain operators;
  x3::parse(first, last, x3::expect[chain], operators);
  result = operators.finish();
  return true;
}

bool read_literal(Cursor& first, Cursor last, Node& result) {
  return x3::parse(first, last, signed_literal, result);
}

bool read_binder(Cursor& first, Cursor last, Binder& result) {
  return x3::parse(first, last, index_range, result);
}

}  // namespace weft::frontend::grammar
