// What the grammars are made of: Spirit X3 parsers over tokens, and their semantic actions.
//
// Every choice is made on at most three tokens. After that a rule uses `>`, which throws where
// `>>` would back up, so parsing takes linear time and an error names what was expected there.
#pragma once

#include <boost/spirit/home/x3.hpp>
#include <string>
#include <string_view>

#include "frontend/parse/tokens.h"
#include "ir/syntax.h"

namespace weft::frontend::grammar {

namespace x3 = boost::spirit::x3;

/// No parser moves past the End token, so a cursor can always be read.
using Cursor = const Token*;

/// One token: any that `accepts` takes, or else the one spelled `text`.
struct Terminal : x3::parser<Terminal> {
  using attribute_type = Cursor;

  constexpr explicit Terminal(std::string_view text, bool (*accepts)(const Token&) = nullptr)
      : text(text), accepts(accepts) {}

  template <class Context, class RuleContext, class Attribute>
  bool parse(Cursor& first, Cursor /*last*/, const Context& /*context*/, RuleContext& /*rule*/,
             Attribute& attribute) const {
    if (accepts != nullptr ? !accepts(*first) : first->text != text) {
      return false;
    }
    attribute = first++;
    return true;
  }

  std::string describe() const {
    return accepts != nullptr ? std::string(text) : "`" + std::string(text) + "`";
  }

  std::string_view text;
  bool (*accepts)(const Token&);
};

constexpr Terminal operator""_t(const char* text, size_t size) {
  return Terminal({text, size});
}

/// What follows an item of a list: a comma, or the closing bracket, which it leaves in place.
struct Separator : x3::parser<Separator> {
  using attribute_type = x3::unused_type;

  constexpr explicit Separator(Terminal close) : close(close) {}

  template <class Context, class RuleContext, class Attribute>
  bool parse(Cursor& first, Cursor /*last*/, const Context& /*context*/, RuleContext& /*rule*/,
             Attribute& /*attribute*/) const {
    if (first->text == ",") {
      ++first;
      return true;
    }
    return first->text == close.text;
  }

  std::string describe() const { return "`,` or " + close.describe(); }

  Terminal close;
};

/// A rule that another file defines. A plain function is the boundary, so that each file
/// instantiates only its own templates.
template <class Value>
struct Imported : x3::parser<Imported<Value>> {
  using attribute_type = Value;

  constexpr Imported(const char* description, bool (*read)(Cursor&, Cursor, Value&))
      : description(description), read(read) {}

  template <class Context, class RuleContext>
  bool parse(Cursor& first, Cursor last, const Context& /*context*/, RuleContext& /*rule*/,
             Value& value) const {
    return read(first, last, value);
  }

  std::string describe() const { return description; }

  const char* description;
  bool (*read)(Cursor&, Cursor, Value&);
};

constexpr Terminal name("a name", [](const Token& t) { return t.kind == TokenKind::Name; });
constexpr Terminal scalar_type("a type such as `f32`",
                               [](const Token& t) { return ir::scalar_named(t.text).has_value(); });

/// Items with commas between them and perhaps after them, up to and including `close`.
template <class Item>
constexpr auto list_until(Terminal close, const Item& item) {
  return *((!close) > item > Separator(close)) > close;
}

/// The same with at least one item.
template <class Item>
constexpr auto items_until(Terminal close, const Item& item) {
  return x3::expect[item] > Separator(close) > list_until(close, item);
}

/// What a terminal or a rule gave, as the type of the place where it is kept.
template <class To, class From>
To convert(From& from) {
  if constexpr (std::is_same_v<From, Cursor> && std::is_same_v<To, syntax::Name>) {
    return {std::string(from->text), from->location};
  } else if constexpr (std::is_same_v<From, syntax::Node> && std::is_same_v<To, syntax::Expr>) {
    return syntax::make(std::move(from));
  } else {
    return To{std::move(from)};
  }
}

/// The action that calls `function(value of the rule, what was just parsed)`.
template <class Function>
constexpr auto with(Function function) {
  return [function](auto& context) { function(x3::_val(context), x3::_attr(context)); };
}

/// What was just parsed is the value of the rule.
constexpr auto yield =
    with([]<class Value>(Value& value, auto& parsed) { value = convert<Value>(parsed); });

template <class Owner, class Field>
constexpr auto set(Field Owner::* field) {
  return with([field](Owner& owner, auto& parsed) { owner.*field = convert<Field>(parsed); });
}

template <class Owner, class Field>
constexpr auto set(Field Owner::* field, Field value) {
  return [field, value](auto& context) { x3::_val(context).*field = value; };
}

template <class Owner, class Item>
constexpr auto append(std::vector<Item> Owner::* field) {
  return with(
      [field](Owner& owner, auto& parsed) { (owner.*field).push_back(convert<Item>(parsed)); });
}

constexpr auto locate = with([](auto& value, Cursor token) { value.location = token->location; });

}  // namespace weft::frontend::grammar

// How `>` names what it expected.
namespace boost::spirit::x3 {

template <class Parser>
  requires requires(const Parser& parser) { parser.describe(); }
struct get_info<Parser> {
  std::string operator()(const Parser& parser) const { return parser.describe(); }
};

template <class Subject, class Action>
struct get_info<action<Subject, Action>> {
  std::string operator()(const action<Subject, Action>& parser) const {
    return what(parser.subject);
  }
};

}  // namespace boost::spirit::x3
