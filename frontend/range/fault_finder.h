// The fault of an expression, and the hidden tensors that carry those of temporaries.
#pragma once

#include <map>

#include <set>
#include <utility>
#include <vector>

#include "frontend/range/fault.h"

namespace weft::frontend {

/// Numbers the sites that messages have to tell apart.
class SiteTable {
 public:
  explicit SiteTable(std::vector<ir::FaultSite>& sites) : sites_(sites) {}

  size_t number(const Site& site);

 private:
  std::vector<ir::FaultSite>& sites_;
  ExprMap<size_t> numbers_;
};

/// Gives the fault of each element of a temporary, over the dimensions that matter.
struct HiddenTensor {
  ir::Tensor tensor;
  ir::Definition definition;
};

class FaultFinder {
 public:
  /// Counts only the sites in `counted`. Under `skip`, if given, no hidden tensor looks for them.
  FaultFinder(const Needs& needs, ValueRanges& ranges, SiteTable& table, ExprSet counted,
              ir::Expr skip)
      : needs_(needs),
        ranges_(ranges),
        table_(table),
        counted_(std::move(counted)),
        skip_(std::move(skip)) {}

  Fault of(const ir::Expr& expr);
  Fault of(const ir::Update& update);
  Fault over(const std::vector<ir::Binder>& binders, Fault body);

  /// The hidden tensors of one temporary, or of several in one recurrence, in the order of `Needs`.
  /// From then on, reads of those temporaries have their faults.
  std::vector<HiddenTensor> define(const std::vector<const Evaluation*>& temporaries);

 private:
  using Dimensions = std::set<size_t>;

  struct ElementFault {
    std::vector<ir::Binder> binders;
    Fault fault;
  };

  void announce(const Evaluation& temporary, const Dimensions& dimensions, Fault fault);
  HiddenTensor hide(const Evaluation& temporary, const Dimensions& dimensions, Fault fault) const;
  Fault of_operation(const ir::Expr& expr);
  Fault of_lazy(const ir::Expr& expr);
  Fault of_element(const ir::Expr& access);
  static Fault at(const ElementFault& element, const std::vector<ir::Expr>& subscripts);

  const Needs& needs_;
  ValueRanges& ranges_;
  SiteTable& table_;
  ExprSet counted_;
  ir::Expr skip_;
  ExprMap<Fault> known_;
  std::map<ir::Symbol, ElementFault> elements_;
};

}  // namespace weft::frontend
