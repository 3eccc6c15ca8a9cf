#include "dsl/embedded/errors.h"

#include <fmt/core.h>

#include "ir/lexicon.h"

namespace weft::detail {

ir::Location locate(Where where) {
  return {std::make_shared<const ir::SourceFile>(ir::SourceFile{.name = where.file_name()}),
          static_cast<int>(where.line()), static_cast<int>(where.column())};
}

void refuse(const ir::Location& location, const std::string& message, const std::string& remedy) {
  throw Error(ir::render_error(location, message, remedy));
}

syntax::Name checked_name(const std::string& text, Where where) {
  if (syntax::is_reserved(text)) {
    refuse(locate(where), fmt::format("`{}` is a reserved word, so it cannot be a name", text));
  }
  if (!syntax::is_name(text)) {
    refuse(locate(where), fmt::format("{:?} cannot be a name", text),
           "use letters, digits and underscores, and start with no digit");
  }
  return {text, locate(where)};
}

}  // namespace weft::detail
