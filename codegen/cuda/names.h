// The names of a kernel's variables in CUDA text: the user's own, wherever C++ allows them.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "ir/symbol.h"

namespace weft::codegen::cuda {

/// `wanted` as an identifier that means nothing else in a CUDA file, and is not among `taken`.
std::string free_identifier(std::string wanted, const std::set<std::string>& taken);

class Names {
 public:
  /// A name that hides no other.
  const std::string& declare(const ir::Symbol& symbol);
  const std::string& of(const ir::Symbol& symbol) const;

  /// Gives `symbol` the name of a constant in scope that was remembered to be `value`, if any.
  bool share(const ir::Symbol& symbol, const std::string& value);
  void remember(const ir::Symbol& symbol, const std::string& value);

  /// Leaving a C++ block frees the names that were declared since its `mark`.
  size_t mark() const { return declared_.size(); }
  void release(size_t mark);

 private:
  std::map<ir::Symbol, std::string> names_;
  std::set<std::string> taken_;
  std::vector<std::string> declared_;
  std::map<std::string, std::string> values_;  // By name.
};

}  // namespace weft::codegen::cuda
