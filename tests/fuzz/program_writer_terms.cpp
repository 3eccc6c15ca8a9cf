// Expressions, and the care that keeps float ones exact.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/fuzz/program_writer.h"
#include "tests/fuzz/text.h"

namespace weft::fuzz {
namespace {

using ir::Scalar;

constexpr Spread index_spread{1024, 0};

/// Whether every value of `spread` is exact in `type`, and so is every partial result.
bool is_exact(Scalar type, Spread spread) {
  const int bits = type == Scalar::BF16 ? 8 : (type == Scalar::F16 ? 11 : 24);
  return !ir::Type(type).is_float() || std::ldexp(spread.bound, spread.fineness) <= (1 << bits);
}

Spread either(Spread a, Spread b) {
  return {std::max(a.bound, b.bound), std::max(a.fineness, b.fineness)};
}

Spread spread_of(const std::string& op, Spread a, Spread b) {
  if (op == "*") {
    return {a.bound * b.bound, a.fineness + b.fineness};
  }
  return {a.bound + b.bound, std::max(a.fineness, b.fineness)};
}

Term call(const std::string& function, const Term& a) {
  return {fmt::format("{}({})", function, a.text), a.spread};
}

Term call(const std::string& function, const Term& a, const Term& b) {
  return {fmt::format("{}({}, {})", function, a.text, b.text), either(a.spread, b.spread)};
}

Term infix(const Term& a, const std::string& op, const Term& b) {
  return {fmt::format("({} {} {})", a.text, op, b.text)};
}

}  // namespace

// Operands are always written to variables first, since the order in which a call's arguments are
// evaluated, and with it the meaning of a seed, would depend on the compiler.

Term ProgramWriter::term(Scalar type, int depth) {
  if (depth <= 0) {
    return leaf(type);
  }
  const auto operation = [&] {
    if (type == Scalar::Bool) {
      return bool_term(depth);
    }
    return ir::Type(type).is_float() ? float_term(type, depth) : integer_term(type, depth);
  };
  const auto cast = [&] {
    const Scalar from = any_type();
    return converted(from, type, term(from, depth - 1));
  };
  const bool may_reduce = reductions_left_ > 0 && scope_.indices.size() < 4;
  return random_.choose<Term>({
      {12, operation},
      {2, [&] { return leaf(type); }},
      {2, cast},
      {variety_ == 0 ? 0 : 2, [&] { return conditional(type, depth); }},
      {may_reduce ? 4 : 0, [&] { return reduction(type, depth); }},
  });
}

Term ProgramWriter::leaf(Scalar type) {
  if (random_.percent(90)) {
    return read(type);
  }
  const std::string name = !scope_.indices.empty() && random_.percent(75)
                               ? random_.pick(scope_.indices).name
                               : random_.pick(program_.sizes);
  if (type == Scalar::Bool) {
    return {fmt::format("({} % 3 == 1)", name)};
  }
  return {fmt::format("{}({})", ir::to_string(type), name), index_spread};
}

/// It is weak, so it can only go where something else gives the type.
Term ProgramWriter::literal(Scalar type) {
  if (type == Scalar::Bool) {
    return {random_.pick({"true", "false"})};
  }
  const ir::Type kind = type;
  const char* text = kind.is_float()    ? random_.pick({"0", "1", "2", "-1", "0.5", "-1.5", "3.0"})
                     : kind.is_signed() ? random_.pick({"0", "1", "2", "3", "-1", "-3", "0x7f"})
                                        : random_.pick({"0", "1", "2", "3", "7", "8", "255"});
  return {text};
}

Term ProgramWriter::second_operand(Scalar type, int depth) {
  return random_.percent(20) ? literal(type) : term(type, random_.between(0, depth - 1));
}

Term ProgramWriter::bool_term(int depth) {
  const auto comparison = [&] { return random_.pick({"<", "<=", ">", ">=", "==", "!="}); };
  const auto compare_values = [&] {
    const Scalar chosen = any_type();
    const Scalar type = chosen == Scalar::Bool ? Scalar::I32 : chosen;
    const Term a = term(type, depth - 1);
    const Term b = second_operand(type, depth);
    return infix(a, comparison(), b);
  };
  const auto compare_indices = [&] {
    const Term a = {random_.pick(scope_.indices).name};
    const Term b = {random_.percent(50) ? random_.pick(scope_.indices).name
                                        : to_string(any_extent())};
    const int offset = random_.between(0, 2);
    return infix(offset == 0 ? a : infix(a, "+", {std::to_string(offset)}), comparison(), b);
  };
  const auto logic = [&] {
    const Term a = term(Scalar::Bool, depth - 1);
    ++scope_.conditions;
    const Term b = term(Scalar::Bool, depth - 1);
    --scope_.conditions;
    return infix(a, random_.pick({"and", "and", "or", "or", "&", "|", "^", "=="}), b);
  };
  return random_.choose<Term>({
      {6, compare_values},
      {scope_.indices.empty() ? 0 : 4, compare_indices},
      {4, logic},
      {1, [&] { return Term{"(not " + term(Scalar::Bool, depth - 1).text + ")"}; }},
  });
}

Term ProgramWriter::integer_term(Scalar type, int depth) {
  const std::string name = ir::to_string(type);
  const Term a = term(type, depth - 1);
  const auto binary = [&](std::initializer_list<const char*> ops) {
    const Term b = second_operand(type, depth);
    return infix(a, random_.pick(ops), b);
  };
  const auto extreme = [&] {
    const Term b = second_operand(type, depth);
    return call(random_.pick({"min", "max"}), a, b);
  };
  const auto through_bits = [&] {
    // The other type of this width is its float, or else the integer with the other sign.
    const int bits = ir::Type(type).bits();
    const char letter = bits > 8 && random_.percent(50) ? 'f' : (name[0] == 'i' ? 'u' : 'i');
    return Term{fmt::format("bitcast({}, bitcast({}{}, {}))", name, letter, bits, a.text)};
  };
  return random_.choose<Term>({
      {60, [&] { return binary({"+", "+", "-", "*", "*"}); }},
      {8, extreme},
      {4 + variety_, [&] { return binary({"//", "%", "&", "|", "^", "<<", ">>"}); }},
      {2 + (variety_ / 3), [&] { return call(random_.pick({"abs", "-", "~"}), a); }},
      {variety_ / 5, through_bits},
  });
}

Term ProgramWriter::float_term(Scalar type, int depth) {
  if (random_.percent(4 + (variety_ / 2))) {
    return inexact_term(type, depth);
  }
  const Term a = term(type, depth - 1);
  const auto arithmetic = [&] {
    const Term b = second_operand(type, depth);
    return combined(type, random_.pick({"+", "+", "-", "*", "*"}), a, b);
  };
  const auto extreme = [&] {
    const Term b = second_operand(type, depth);
    return call(random_.pick({"min", "max"}), a, b);
  };
  const auto whole = [&] {
    const Term rounded = call(random_.pick({"floor", "ceil", "round"}), a);
    return Term{rounded.text, {a.spread.bound + 1, 0}};
  };
  const auto floor_division = [&] {
    const Term divisor = {random_.pick({"2", "-2", "1.5", "3"})};
    const Term small = tamed(type, a);
    return infix(small, random_.pick({"//", "%"}), divisor);
  };
  return random_.choose<Term>({
      {60, arithmetic},
      {8, extreme},
      {3, [&] { return call(random_.pick({"abs", "-"}), a); }},
      {2, [&] { return Term{"(" + tamed(type, a).text + " / 2)", {2, 2}}; }},
      {1, [&] { return Term{"clamp(" + a.text + ", -2, 3)", {3, a.spread.fineness}}; }},
      {variety_ / 3, whole},
      {variety_ / 5, floor_division},
  });
}

Term ProgramWriter::combined(Scalar type, const std::string& op, Term a, Term b) {
  if (type == Scalar::Bool) {
    return infix(a, "^", b);
  }
  while (!is_exact(type, spread_of(op, a.spread, b.spread))) {
    const auto units = [](const Term& term) {
      return std::ldexp(term.spread.bound, term.spread.fineness);
    };
    const bool a_is_tame = tamed(type, a).text == a.text;
    const bool b_is_tame = tamed(type, b).text == b.text;
    Term& larger = b_is_tame || (!a_is_tame && units(a) > units(b)) ? a : b;
    larger = tamed(type, larger);
  }
  return {infix(a, op, b).text, spread_of(op, a.spread, b.spread)};
}

/// A function that rounds. Its operands take only 17 finite values each, and for none of them is
/// the argument of `floor` nearer than 3e-4 of itself to an integer, so the errors cannot show.
Term ProgramWriter::inexact_term(Scalar type, int depth) {
  const Scalar wide = type == Scalar::F64 ? type : Scalar::F32;
  const auto operand = [&] { return tamed(wide, term(wide, depth - 1)).text; };
  const std::string a = operand();
  const auto value = random_.choose<std::string>({
      {5,
       [&] {
         return call(random_.pick({"exp", "sin", "cos", "tanh", "sigmoid", "erf"}), {a}).text;
       }},
      {3,
       [&] { return fmt::format("{}(abs({}) + 1)", random_.pick({"log", "sqrt", "rsqrt"}), a); }},
      {1, [&] { return fmt::format("pow(abs({}) + 1, {} / 2)", a, operand()); }},
      {3, [&] { return fmt::format("{} / (abs({}) + 1)", a, operand()); }},
      {1,
       [&] {
         return fmt::format("{} / {}({})", a, ir::to_string(wide), random_.pick(program_.sizes));
       }},
  });
  return converted(wide, type, {fmt::format("floor({} * 4 + 0.3141)", value), {256, 0}});
}

Term ProgramWriter::conditional(Scalar type, int depth) {
  const Term condition = term(Scalar::Bool, random_.between(1, depth));
  ++scope_.conditions;
  const Term a = term(type, depth - 1);
  const Term b = second_operand(type, depth);
  --scope_.conditions;
  return {fmt::format("(if {} then {} else {})", condition.text, a.text, b.text),
          either(a.spread, b.spread)};
}

Term ProgramWriter::converted(Scalar from, Scalar to, const Term& value) {
  if (from == to) {
    return value;
  }
  const Term cast = call(ir::to_string(to), value);
  const ir::Type source = from;
  if (source.is_float()) {
    return {cast.text,
            {value.spread.bound * (is_exact(to, value.spread) ? 1 : 2), value.spread.fineness}};
  }
  return {cast.text, {source.is_bool() ? 1 : std::ldexp(1, source.bits()), 0}};
}

/// Brings a float back to the spread of an input. A remainder hides less than a clamp would.
Term ProgramWriter::tamed(Scalar type, const Term& value) {
  return fitted(type, value, Spread());
}

Term ProgramWriter::fitted(Scalar type, const Term& value, Spread limit) {
  if (!ir::Type(type).is_float() ||
      (value.spread.bound <= limit.bound && value.spread.fineness <= limit.fineness)) {
    return value;
  }
  return {fmt::format("{}(i32({}) % 7 - 3)", ir::to_string(type), value.text), {3, 0}};
}

std::string ProgramWriter::bind_index() {
  const std::string name = fresh_index();
  const bool has_outer = !scope_.indices.empty();
  const Index outer = has_outer ? random_.pick(scope_.indices) : Index();
  Index index{name, any_extent()};
  const auto dependent = [&] {
    index.extent = outer.extent;
    scope_.is_total = false;
    return fmt::format(fmt::runtime(random_.pick({"0..{0}", "0..{0} + 1", "{0}..{1}",
                                                  "max({0} - 2, 0)..min({0} + 2, {1})"})),
                       outer.name, to_string(outer.extent));
  };
  const auto from_data = [&] {
    index.extent = {random_.pick(program_.sizes)};
    scope_.is_total = false;
    Extent count = outer.extent;
    ++count.offset;
    const std::string ends = fresh_name(ends_prefix + index.extent.size + "_");
    add_input(ends, random_.pick({Scalar::I32, Scalar::I64, Scalar::U8}), {count});
    return fmt::format("{0}[{1}{2}]..{0}[{1} + 1]", ends, outer.name, outer.is_bare ? " + 0" : "");
  };
  const auto window = [&] {
    index = {.name = name, .extent = {.scale = 0, .offset = 4}, .is_inside = false};
    return std::string(random_.pick({"-1..2", "-2..1", "2..1"}));
  };
  const bool may_depend = has_outer && outer.is_inside;
  const auto range = random_.choose<std::string>({
      {10, [] { return ""; }},
      {4, [&] { return "0.." + to_string(index.extent); }},
      {1, [&] { return "1.." + to_string(index.extent); }},
      {may_depend ? 3 : 0, dependent},
      {may_depend && variety_ > 0 ? 2 : 0, from_data},
      {1, window},
  });
  index.is_bare = range.empty();
  scope_.indices.push_back(index);
  note_nest({});
  return index.is_bare ? name : name + " in " + range;
}

Term ProgramWriter::reduction(Scalar type, int depth) {
  --reductions_left_;
  const bool gives_position = type != Scalar::Bool && random_.percent(4 + (variety_ / 3));
  const Scalar body_type = gives_position && random_.percent(50) ? Scalar::F32 : type;
  const size_t first = scope_.indices.size();
  std::vector<std::string> binders = {bind_index()};
  if (!gives_position && first < 3 && random_.percent(20)) {
    binders.push_back(bind_index());
  }
  const std::string reducer = gives_position         ? random_.pick({"argmax", "argmin"})
                              : type == Scalar::Bool ? random_.pick({"any", "all"})
                              : random_.percent(65)  ? "sum"
                                                     : random_.pick({"max", "max", "min", "prod"});
  Term body = anchored(body_type, term(body_type, depth - 1), first);

  double count = 1;
  for (size_t position = first; position < scope_.indices.size(); ++position) {
    const Extent& extent = scope_.indices[position].extent;
    count = std::min<double>(count * ((extent.scale * max_size) + extent.offset + 4),
                             max_nest_iterations * 4);
  }
  scope_.indices.resize(first);
  const auto total = [&] { return Spread{body.spread.bound * count, body.spread.fineness}; };
  if (reducer == "sum" && ir::Type(type).is_float()) {
    // A 16-bit sum is exact in f32, and then rounds in one way only.
    body = is_exact(Scalar::F32, total()) ? body : tamed(type, body);
    body.spread = total();
  } else if (reducer == "prod" && ir::Type(type).is_float()) {
    body = {fmt::format("{}(if {} > 1 then -1 else 1)", ir::to_string(type), body.text)};
  }
  const std::string text = fmt::format("{}[{}]({})", reducer, join(binders), body.text);
  return gives_position ? Term{converted(Scalar::I64, type, {text}).text, index_spread}
                        : Term{text, body.spread};
}

/// Gives a range to each bare index from `first_index` on that has none, by one more read.
Term ProgramWriter::anchored(Scalar type, const Term& value, size_t first_index) {
  std::vector<Extent> shape;
  std::vector<std::string> names;
  for (size_t position = first_index; position < scope_.indices.size(); ++position) {
    if (const Index& index = scope_.indices[position]; index.is_bare && !index.has_range) {
      shape.push_back(index.extent);
      names.push_back(index.name);
    }
  }
  if (names.empty()) {
    return value;
  }
  const Term element = {subscripted(add_input(fresh_name("a"), type, shape).name, names)};
  return combined(type, random_.pick({"+", "*"}), value, element);
}

}  // namespace weft::fuzz
