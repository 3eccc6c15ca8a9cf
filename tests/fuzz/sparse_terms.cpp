#include "tests/fuzz/sparse_terms.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tests/fuzz/text.h"

namespace weft::fuzz {
namespace {

using Term = SparseTerms::Term;

constexpr size_t max_indices = 4;
constexpr int size_bits = 7;
static_assert(max_size < 1 << size_bits);

/// A term with the given text, whose values are among those of `a` and `b`.
Term either(std::string text, const Term& a, const Term& b) {
  return {std::move(text), std::max(a.whole_bits, b.whole_bits),
          std::max(a.fraction_bits, b.fraction_bits),
          a.loops.size() > b.loops.size() ? a.loops : b.loops};
}

Term around(const char* pattern, Term term) {
  term.text = fmt::format(fmt::runtime(pattern), term.text);
  return term;
}

}  // namespace

SparseTerms::SparseTerms(Random& random)
    : random_(random),
      type_(random.pick({"f32", "f32", "f32", "f64", "f64", "f64", "i32", "i64", "u8"})),
      sizes_{"N", "M", "K"} {
  sizes_.resize(random.pick({1, 1, 2, 2, 2, 3}));
}

std::vector<std::string> SparseTerms::start_statement(const std::vector<Extent>& shape) {
  scope_.clear();
  std::vector<std::string> names;
  for (const Extent& extent : shape) {
    names.emplace_back(1, "ijklm"[names.size()]);
    scope_.push_back({names.back(), extent.size});
  }
  return names;
}

Term SparseTerms::with_room(Term term, int bits) const {
  const int digits = type_ == "f32" ? 24 : 53;
  if (!is_float() || term.whole_bits + term.fraction_bits + bits <= digits) {
    return term;
  }
  return {"floor(clamp(" + term.text + ", -4, 4))", 2, 0, term.loops};
}

Term SparseTerms::sum_bound(const Term& a, const Term& b) {
  Term sum = either("", a, b);
  ++sum.whole_bits;
  return sum;
}

Term SparseTerms::root(int depth) {
  return scope_.empty() || random_.percent(scope_.size() == 1 ? 70 : 25) ? reduction(depth, false)
                                                                         : number(depth);
}

Term SparseTerms::number(int depth) {
  if (scope_.empty()) {
    return reduction(depth, false);
  }
  if (depth <= 0) {
    return element(Wanted::Number);
  }
  return random_.choose<Term>({
      {10, [&] { return element(Wanted::Number); }},
      {30, [&] { return product(depth - 1); }},
      {24, [&] { return combination(depth - 1); }},
      {7, [&] { return function(depth - 1); }},
      {9, [&] { return choice(depth - 1); }},
      {2, [&] { return guarded_shift(); }},
      {3, [&] { return around((type_ + "({})").c_str(), truth(depth - 1)); }},
      {scope_.size() < max_indices ? 12 : 0, [&] { return reduction(depth - 1, false); }},
  });
}

Term SparseTerms::product(int depth) {
  const Term a = with_room(number(depth), 3);
  const Term b = with_room(number(depth), a.whole_bits + a.fraction_bits);
  Term product = either(fmt::format("({} * {})", a.text, b.text), a, b);
  product.whole_bits = a.whole_bits + b.whole_bits;
  product.fraction_bits = a.fraction_bits + b.fraction_bits;
  return product;
}

Term SparseTerms::combination(int depth) {
  const Term a = number(depth);
  const Term b = number(depth);
  Term sum = sum_bound(a, b);
  if (random_.percent(20) || with_room(sum, 0).text != sum.text) {
    return either(fmt::format("{}({}, {})", random_.pick({"min", "max"}), a.text, b.text), a, b);
  }
  sum.text = fmt::format("({} {} {})", a.text, random_.pick({"+", "+", "+", "-"}), b.text);
  return sum;
}

Term SparseTerms::function(int depth) {
  const char* pattern = random_.pick({"(-{})", "abs({})", "({} * 2)", "({} + 1)", "(1 - {})",
                                      "max({}, 0)", "min({}, 1)", "({} * 0)"});
  Term term = around(pattern, with_room(number(depth), 1));
  ++term.whole_bits;
  return term;
}

Term SparseTerms::choice(int depth) {
  const Term condition = truth(depth);
  Term first = number(depth);
  Term second = random_.percent(55) ? Term{random_.pick({"0", "0", "0", "1"})} : number(depth);
  if (random_.percent(20)) {
    std::swap(first, second);
  }
  const std::string text =
      fmt::format("(if {} then {} else {})", condition.text, first.text, second.text);
  return with_room(either(text, either("", first, second), condition), 0);
}

/// A term of the point before the present one, where there is one.
Term SparseTerms::guarded_shift() {
  const size_t position = random_.below(scope_.size());
  const std::string index = scope_[position].name;
  scope_[position].name = "(" + index + " - 1)";
  Term term = element(Wanted::Number);
  scope_[position].name = index;
  term.text = fmt::format("(if {} > 0 then {} else 0)", index, term.text);
  return term;
}

/// Brings an index into scope, and gives its binder. Some ranges are triangular or banded.
std::string SparseTerms::open_index(Nest& loops) {
  Index index{std::string(1, "ijklm"[scope_.size()]), random_.pick(sizes_)};
  std::string range = random_.percent(95) ? "0.." + index.size : "1.." + index.size + " - 1";
  if (!scope_.empty() && random_.percent(25)) {
    const Index outer = random_.pick(scope_);
    index.size = outer.size;
    const char* pattern = random_.pick({"0..{0}", "0..{0}", "0..{0} + 1", "{0}..{1}",
                                        "{0} + 1..{1}", "max({0} - 2, 0)..min({0} + 3, {1})"});
    range = fmt::format(fmt::runtime(pattern), outer.name, outer.size);
  }
  scope_.push_back(index);
  loops.push_back({index.size});
  return index.name + " in " + range;
}

Term SparseTerms::reduction(int depth, bool of_truths) {
  const std::string reducer = of_truths
                                  ? random_.pick({"any", "any", "all"})
                                  : random_.pick({"sum", "sum", "sum", "sum", "sum", "sum", "sum",
                                                  "min", "min", "max", "prod", "argmax", "argmin"});
  const bool gives_position = reducer.starts_with("arg");
  Nest loops;
  std::vector<std::string> binders = {open_index(loops)};
  while (!gives_position && scope_.size() < max_indices && binders.size() < 3 &&
         random_.percent(scope_.size() < 2 ? 70 : 15)) {
    binders.push_back(open_index(loops));
  }
  Term term = of_truths ? truth(depth) : number(depth);
  scope_.resize(scope_.size() - binders.size());

  if (reducer == "sum") {
    const int growth = size_bits * static_cast<int>(binders.size());
    term = with_room(term, growth);
    term.whole_bits += growth;
  } else if (reducer == "prod" && is_float()) {
    term = {"clamp(round(" + term.text + "), -1, 1)", 0, 0, term.loops};
  }
  term.text = fmt::format("{}[{}]({})", reducer, join(binders), term.text);
  term.loops.insert(term.loops.end(), loops.begin(), loops.end());
  return gives_position ? Term{type_ + "(" + term.text + ")", size_bits, 0, term.loops} : term;
}

Term SparseTerms::truth(int depth) {
  const int is_deep = depth > 0 ? 1 : 0;
  const int may_reduce = scope_.size() < max_indices ? is_deep : 0;
  const Term term =
      scope_.empty() ? reduction(depth, true)
                     : random_.choose<Term>({
                           {5, [&] { return element(Wanted::Bool); }},
                           {6, [&] { return around("stored({})", element(Wanted::SparseInput)); }},
                           {6, [&] { return comparison(depth - 1); }},
                           {3, [&] { return index_comparison(); }},
                           // The one term that tells the two zeros apart.
                           {is_float() ? 1 : 0,
                            [&] { return around("(1 / {} < 0)", element(Wanted::NumberInput)); }},
                           {12 * is_deep, [&] { return connective(depth - 1); }},
                           {3 * is_deep, [&] { return around("(not {})", truth(depth - 1)); }},
                           {7 * may_reduce, [&] { return reduction(depth - 1, true); }},
                       });
  return {term.text, 0, 0, term.loops};
}

Term SparseTerms::comparison(int depth) {
  const Term a = number(depth);
  const Term b = random_.percent(75) ? Term{random_.pick({"0", "0", "0", "1"})} : number(depth);
  const char* relation = random_.pick({"!=", "!=", "==", "<", ">", ">="});
  return either(fmt::format("({} {} {})", a.text, relation, b.text), a, b);
}

Term SparseTerms::connective(int depth) {
  const Term a = truth(depth);
  const Term b = truth(depth);
  const char* word = random_.pick({"and", "and", "and", "or", "or", "&", "|", "^"});
  return either(fmt::format("({} {} {})", a.text, word, b.text), a, b);
}

Term SparseTerms::index_comparison() {
  const std::string left = random_.pick(scope_).name;
  const std::string right = random_.pick(scope_).name;
  const char* relation = random_.pick({"<", "<=", ">", "==", "!="});
  return {fmt::format("({} {} {})", left, relation, left != right ? right : "2")};
}

Term SparseTerms::element(Wanted wanted) {
  std::vector<Tensor*> known;
  for (Tensor& tensor : tensors_) {
    if (!suits(tensor, wanted)) {
      continue;
    }
    if (!tensor.is_read && random_.percent(75)) {
      return read(tensor);
    }
    known.push_back(&tensor);
  }
  const int reuse_percent = tensors_.size() < 5 ? 30 : 85;
  return !known.empty() && random_.percent(reuse_percent) ? read(*random_.pick(known))
                                                          : new_input(wanted);
}

bool SparseTerms::suits(const Tensor& tensor, Wanted wanted) const {
  const auto has_index = [&](const Extent& extent) {
    return std::ranges::count(scope_, extent.size, &Index::size) > 0;
  };
  if (!std::ranges::all_of(tensor.shape, has_index)) {
    return false;
  }
  if (wanted == Wanted::SparseInput) {
    return tensor.is_input && tensor.is_sparse;
  }
  return tensor.is_bool == (wanted == Wanted::Bool) &&
         (tensor.is_input || wanted != Wanted::NumberInput);
}

Term SparseTerms::read(Tensor& tensor) {
  std::vector<Index> preferred = scope_;
  random_.shuffle(preferred);
  std::vector<std::string> subscripts;
  for (const Extent& extent : tensor.shape) {
    const auto index = std::ranges::find(preferred, extent.size, &Index::size);
    subscripts.push_back(subscript(*index, extent));
    if (random_.percent(90)) {
      std::rotate(index, index + 1, preferred.end());  // So that it is seldom repeated.
    }
  }
  tensor.is_read = true;
  Term term = tensor.bound;
  term.text = subscripted(tensor.name, subscripts);
  return term;
}

Term SparseTerms::new_input(Wanted wanted) {
  std::vector<Index> indices = scope_;
  // What is left out is broadcast. The innermost index mostly stays, or its reduction is trivial.
  for (size_t rank = random_.pick({1, 2, 2, 2, 2, 2, 3, 3}); indices.size() > rank;) {
    const size_t dropped = random_.below(indices.size() - (random_.percent(75) ? 1 : 0));
    indices.erase(indices.begin() + static_cast<ptrdiff_t>(dropped));
  }
  if (random_.percent(indices.size() < 3 ? 6 : 0)) {
    indices.push_back(random_.pick(indices));
  }
  if (random_.percent(25)) {
    random_.shuffle(indices);
  }
  Tensor tensor{.is_bool = wanted == Wanted::Bool, .is_input = true, .is_read = true};
  tensor.is_sparse = wanted == Wanted::SparseInput || random_.percent(indices.size() > 1 ? 80 : 45);
  tensor.name = (tensor.is_sparse ? "A" : "x") + std::to_string(tensors_.size());
  std::vector<std::string> subscripts;
  for (const Index& index : indices) {
    const int scale = random_.percent(3) ? 2 : 1;
    const int offset = random_.percent(8) ? random_.between(1, 3) : 0;
    tensor.shape.push_back({index.size, scale, offset});
    subscripts.push_back(subscript(index, tensor.shape.back()));
  }
  tensors_.push_back(tensor);
  return {subscripted(tensor.name, subscripts)};
}

std::string SparseTerms::subscript(const Index& index, const Extent& extent) {
  if (extent.scale > 1) {
    const Index other = random_.pick(scope_);
    return other.size == index.size ? index.name + " + " + other.name : "2 * " + index.name;
  }
  if (extent.offset > 0) {
    const int shift = random_.between(0, extent.offset);
    return random_.percent(20) ? "0" : fmt::format("{} + {}", index.name, shift);
  }
  if (random_.percent(3)) {
    return random_.percent(50) ? fmt::format("{} - 1 - {}", index.size, index.name)
                               : index.name + " // 2";
  }
  return index.name;
}

}  // namespace weft::fuzz
