#include "runtime/io/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>

#include <weft/view.h>

namespace weft::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const OutputFile& file, int error) {
  throw Error(fmt::format("{}: error: cannot write it: {}", file.path, std::strerror(error)));
}

/// Writes everything and closes `descriptor`, which is negative if opening it has just failed.
void write_and_close(int descriptor, const OutputFile& file) {
  if (descriptor < 0) {
    refuse(file, errno);
  }
  for (std::string_view rest = file.contents; !rest.empty();) {
    const ssize_t written = write(descriptor, rest.data(), rest.size());
    if (const int error = errno; written < 0 && error != EINTR) {
      close(descriptor);
      refuse(file, error);
    }
    rest.remove_prefix(written < 0 ? 0 : written);
  }
  if (close(descriptor) != 0) {
    refuse(file, errno);
  }
}

/// What a path leads to.
struct Destination {
  fs::path path;                  // With no symbolic links in it.
  std::optional<int> descriptor;  // Of this process, for a path such as /dev/stdout.
  std::optional<struct stat> existing;

  bool is_stream() const { return descriptor || (existing && !S_ISREG(existing->st_mode)); }
};

/// Follows links one at a time, since the last may dangle or stand for an open descriptor.
Destination follow_links(const OutputFile& file) {
  constexpr int most_links = 40;
  const fs::path open_descriptors = fmt::format("/proc/{}/fd", getpid());
  fs::path path = file.path;
  for (int links = 0; links < most_links; ++links) {
    std::error_code error;
    const fs::path folder = fs::canonical(path.has_parent_path() ? path.parent_path() : ".", error);
    if (error) {
      refuse(file, error.value());
    }
    path = folder / path.filename();
    const fs::path target = fs::read_symlink(path, error);
    if (error) {
      return {path};
    }
    if (folder == open_descriptors) {
      return {path, std::stoi(path.filename().string())};
    }
    path = folder / target;
  }
  refuse(file, ELOOP);
}

Destination find_destination(const OutputFile& file) {
  Destination destination = follow_links(file);
  if (destination.descriptor) {
    return destination;
  }
  if (struct stat status{}; stat(destination.path.c_str(), &status) == 0) {
    destination.existing = status;
    if (S_ISDIR(status.st_mode)) {
      refuse(file, EISDIR);
    }
    // Renaming would replace a read-only file without a word.
    if (access(destination.path.c_str(), W_OK) != 0) {
      refuse(file, errno);
    }
  } else if (errno != ENOENT) {
    refuse(file, errno);
  }
  return destination;
}

/// One file on its way to its destination. Unless it gets there, it leaves nothing behind.
class PendingFile {
 public:
  explicit PendingFile(const OutputFile& file) : file_(file), target_(find_destination(file)) {}
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile() {
    if (!temporary_.empty()) {
      unlink(temporary_.c_str());
    }
  }

  const Destination& destination() const { return target_; }

  void write_temporary() {
    const int descriptor = create_temporary();
    if (target_.existing) {
      // Only root may give a file away, and some file systems have no modes: neither is an error.
      std::ignore = fchown(descriptor, target_.existing->st_uid, target_.existing->st_gid);
      fchmod(descriptor, target_.existing->st_mode & ACCESSPERMS);
    }
    write_and_close(descriptor, file_);
  }

  void write_stream() const {
    // A duplicate shares the position, so what was redirected to the same file before is kept.
    write_and_close(target_.descriptor ? dup(*target_.descriptor)
                                       : open(target_.path.c_str(), O_WRONLY | O_CLOEXEC),
                    file_);
  }

  void move_into_place() {
    if (std::rename(temporary_.c_str(), target_.path.c_str()) != 0) {
      refuse(file_, errno);
    }
    temporary_.clear();
  }

 private:
  /// Not `mkstemp`, whose files ignore the umask.
  int create_temporary() {
    for (int attempt = 0;; ++attempt) {
      const fs::path path =
          target_.path.parent_path() / fmt::format(".weft-{}-{}.tmp", getpid(), attempt);
      const mode_t mode = target_.existing ? S_IRUSR | S_IWUSR : DEFFILEMODE;
      const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
      if (descriptor >= 0) {
        temporary_ = path;
        return descriptor;
      }
      if (errno != EEXIST) {
        refuse(file_, errno);
      }
    }
  }

  const OutputFile& file_;
  Destination target_;
  fs::path temporary_;
};

}  // namespace

void write_files(const std::vector<OutputFile>& files) {
  std::deque<PendingFile> pending;
  std::vector<PendingFile*> regular;
  std::vector<PendingFile*> streams;
  std::set<fs::path> taken;
  for (const OutputFile& file : files) {
    const Destination& destination = pending.emplace_back(file).destination();
    if (!destination.is_stream() && !taken.insert(destination.path).second) {
      throw Error(fmt::format("{}: error: two outputs would be written to this file", file.path));
    }
    (destination.is_stream() ? streams : regular).push_back(&pending.back());
  }
  for (PendingFile* file : regular) {
    file->write_temporary();
  }
  for (const PendingFile* file : streams) {
    file->write_stream();
  }
  for (PendingFile* file : regular) {
    file->move_into_place();
  }
}

}  // namespace weft::io
