// Where statements wait until a kernel collects them.
//
// Tensors that read each other would keep each other alive if each owned its statements. So all
// the tensors that statements have connected share one ledger, which owns the statements, and a
// statement refers to no ledger.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "dsl/embedded/data.h"

namespace weft::detail {

struct Entry {
  uint64_t serial = 0;  // Orders statements as they were written.
  syntax::Statement statement;
  std::vector<const Identity*> writes;
  std::vector<std::shared_ptr<const Identity>> uses;  // Those that it writes too.
  bool is_nested = false;                             // A `for` block has taken it over.
};

class Ledger {
 public:
  /// Adds a statement to the ledger of the tensors that it mentions, which become one ledger.
  static std::shared_ptr<Entry> record(syntax::Statement statement,
                                       std::vector<const Identity*> writes,
                                       const Mentions& mentions);

  /// The statements that `signature` depends on, in the order in which they were written. Refuses
  /// a parameter that they use and `signature` lacks, and two objects with one name.
  static std::vector<syntax::Statement> collect(const std::vector<Symbol>& signature);

 private:
  static std::shared_ptr<Ledger> current(std::shared_ptr<Ledger> ledger);
  static std::shared_ptr<Ledger> join(std::shared_ptr<Ledger> a, std::shared_ptr<Ledger> b);

  std::vector<std::shared_ptr<Entry>> entries_;
  std::shared_ptr<Ledger> moved_to_;
};

}  // namespace weft::detail
