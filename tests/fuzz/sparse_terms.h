// Random expressions over sparse and dense tensors. Inputs are made up as they are needed.
#pragma once

#include <string>
#include <vector>

#include "tests/fuzz/random_program.h"

namespace weft::fuzz {

class SparseTerms {
 public:
  /// Where it is finite, a number is a multiple of 2^-`fraction_bits` of at most 2^`whole_bits`.
  struct Term {
    std::string text;
    int whole_bits = 2;
    int fraction_bits = 1;
    Nest loops;  // Its deepest reductions.
  };

  struct Tensor {
    std::string name;
    std::vector<Extent> shape;
    bool is_bool = false;
    bool is_sparse = false;
    bool is_input = false;
    bool is_read = false;
    Term bound;  // Of its elements.
  };

  explicit SparseTerms(Random& random);

  /// Of every number in the program.
  const std::string& type() const { return type_; }
  const std::vector<std::string>& sizes() const { return sizes_; }
  const std::vector<Tensor>& tensors() const { return tensors_; }

  /// Makes a tensor that has been defined available to later terms.
  void add(const Tensor& tensor) { tensors_.push_back(tensor); }
  /// Replaces the scope by an index for each dimension, and gives their names.
  std::vector<std::string> start_statement(const std::vector<Extent>& shape);

  /// The whole value of a statement, which is often a reduction.
  Term root(int depth);
  Term truth(int depth);

  /// `term`, made small if it could not grow by `bits` without being rounded.
  Term with_room(Term term, int bits) const;
  /// Covers `a`, `b` and their sum.
  static Term sum_bound(const Term& a, const Term& b);

 private:
  struct Index {
    std::string name;
    std::string size;
  };
  enum class Wanted : uint8_t { Number, Bool, NumberInput, SparseInput };

  bool is_float() const { return type_.front() == 'f'; }

  Term number(int depth);
  Term product(int depth);
  Term combination(int depth);
  Term function(int depth);
  Term choice(int depth);
  Term guarded_shift();
  Term reduction(int depth, bool of_truths);
  std::string open_index(Nest& loops);
  Term comparison(int depth);
  Term connective(int depth);
  Term index_comparison();

  Term element(Wanted wanted);
  bool suits(const Tensor& tensor, Wanted wanted) const;
  Term read(Tensor& tensor);
  Term new_input(Wanted wanted);
  std::string subscript(const Index& index, const Extent& extent);

  Random& random_;
  std::string type_;
  std::vector<std::string> sizes_;
  std::vector<Tensor> tensors_;
  std::vector<Index> scope_;
};

}  // namespace weft::fuzz
