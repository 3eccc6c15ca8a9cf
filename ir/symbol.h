// The identity of a tensor, size, index or variable. Its name is only for people.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>

#include "ir/type.h"

namespace weft::ir {

class Symbol {
 public:
  Symbol() = default;
  /// A new identity. For a tensor or buffer, `type` is that of its elements.
  Symbol(std::string name, Type type);

  explicit operator bool() const { return data_ != nullptr; }
  const std::string& name() const { return data_->name; }
  Type type() const { return data_->type; }

  /// Grows with each new symbol, so that ordered containers iterate the same way on every run.
  uint64_t serial() const { return data_ ? data_->serial : 0; }

  bool operator==(const Symbol& other) const { return data_ == other.data_; }
  std::strong_ordering operator<=>(const Symbol& other) const {
    return serial() <=> other.serial();
  }

 private:
  struct Data {
    std::string name;
    Type type;
    uint64_t serial;
  };
  std::shared_ptr<const Data> data_;
};

}  // namespace weft::ir
