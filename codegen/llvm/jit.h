// Just-in-time compilation: the object file of emit.h, linked into this process.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <span>
#include "ir/loop.h"
#include "ir/target.h"
#include "runtime/symbols.h"

namespace weft::codegen {

/// A module's code, ready to call. Copies share the code, and the last one frees it.
/// Any number of threads may compile and call at once.
class JitModule {
 public:
  /// Throws `ir::Error` if this machine cannot run code for `target`.
  JitModule(const ir::Module& module, const ir::Target& target);

  /// From an object file that was made earlier, which exports `functions`. It may call the runtime
  /// and `more_symbols`.
  JitModule(const std::string& object, const std::vector<std::string>& functions,
            const ir::Target& target, std::span<const runtime::Symbol> more_symbols = {});

  /// The address of an exported function.
  void* address(const std::string& name) const;

  /// The same with its C type, as in `function<int32_t(float*, int64_t)>("scale")`.
  template <typename Signature>
  Signature* function(const std::string& name) const {
    return reinterpret_cast<Signature*>(address(name));
  }

 private:
  struct Code;
  std::shared_ptr<const Code> code_;
};

}  // namespace weft::codegen
