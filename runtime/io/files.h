// Writing several files so that a failure damages none.
#pragma once

#include <string>
#include <vector>

namespace weft::io {

struct OutputFile {
  std::string path;
  std::string contents;
};

/// Writes each file beside its place, and renames them all once every one is complete. A file that
/// is replaced keeps its permissions, and a symbolic link keeps pointing at it. Devices, pipes and
/// open descriptors such as /dev/stdout are written in place, before the renaming. Two paths to
/// one file are refused. An error reads `PATH: error: cause`.
void write_files(const std::vector<OutputFile>& files);

}  // namespace weft::io
