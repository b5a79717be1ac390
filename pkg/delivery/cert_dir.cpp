#include "delivery/cert_dir.hpp"

#include "base/file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vector>

namespace certkeeper::delivery {
namespace {

namespace fs = std::filesystem;

constexpr const char* dataLink = "..data";
constexpr const char* pendingLink = "..data_tmp";
constexpr const char* reloadMark = "..reload";
/// Limits the backups of each file, since another tool may keep replacing our links.
constexpr int maxKeptFiles = 9;

struct Slot {
  const char* name;
  std::string Files::* content;
};
constexpr std::array<Slot, 3> slots{{{"ca.crt", &Files::ca}, {"tls.key", &Files::key}, {"tls.crt", &Files::cert}}};

class Descriptor {
public:
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {}
  ~Descriptor() {
    if (valid()) {
      close();
    }
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] bool valid() const { return descriptor_ >= 0; }
  [[nodiscard]] int get() const { return descriptor_; }
  bool close() { return ::close(std::exchange(descriptor_, -1)) == 0; }

private:
  int descriptor_;
};

std::error_code lastSystemError() { return {errno, std::generic_category()}; }

std::string_view remedyFor(std::error_code error) {
  switch (error.value()) {
  case ENOSPC:
  case EDQUOT: return "; free some space";
  case EROFS: return "; mount a writable volume there, such as an emptyDir";
  case EACCES:
  case EPERM: return "; let certkeeper's user write there, for example through the Pod's fsGroup";
  case EISDIR: return "; a folder has the name of one of the files, or of ..data: remove it";
  default: return "";
  }
}

fs::path linkTarget(const fs::path& link) {
  std::error_code noLink;
  return fs::read_symlink(link, noLink);
}

/// The contents of every file, by name, in the order in which they are linked.
std::vector<std::pair<std::string, std::string_view>> listOf(const Files& files) {
  std::vector<std::pair<std::string, std::string_view>> list(files.others.begin(), files.others.end());
  for (const auto& slot : slots) {
    list.emplace_back(slot.name, files.*slot.content);
  }
  return list;
}

bool isLinked(const fs::path& dir, const std::string& name) {
  return linkTarget(dir / name) == fs::path(dataLink) / name;
}

bool allLinked(const fs::path& dir, const Files& files) {
  return std::ranges::all_of(listOf(files), [&dir](const auto& file) { return isLinked(dir, file.first); });
}

bool allHaveMode(const fs::path& dir, const Files& files, unsigned mode) {
  return std::ranges::all_of(listOf(files), [&](const auto& file) {
    std::error_code missing;
    return fs::status(dir / file.first, missing).permissions() == static_cast<fs::perms>(mode);
  });
}

/// The files that we linked besides the three of PEM. Those that cannot be read are left out.
std::map<std::string, std::string> readOthers(const fs::path& dir) {
  std::map<std::string, std::string> others;
  std::error_code error;
  for (fs::directory_iterator entry(dir, error), end; !error && entry != end; entry.increment(error)) {
    const auto name = entry->path().filename().string();
    const bool isPem = std::ranges::any_of(slots, [&name](const Slot& slot) { return name == slot.name; });
    if (std::error_code missing; !isPem && isLinked(dir, name) && entry->is_regular_file(missing)) {
      if (auto content = readFile(entry->path())) {
        others.emplace(name, std::move(*content));
      }
    }
  }
  return others;
}

/// Removes old generations, the links of formats that are gone, and whatever a crash or a failed write left. Other
/// files are not ours.
void sweep(const fs::path& dir) {
  const auto current = linkTarget(dir / dataLink);
  std::error_code error;
  for (fs::directory_iterator entry(dir, error), end; !error && entry != end; entry.increment(error)) {
    const auto name = entry->path().filename().string();
    const bool generation = name.starts_with("..") && name.find_first_of("0123456789") == 2;
    std::error_code missing;
    const bool dangles = isLinked(dir, name) && fs::exists(dir / dataLink, missing) && !entry->exists(missing);
    if ((generation && name != current) || name == pendingLink || dangles) {
      std::error_code triedAgainNextTime;
      fs::remove_all(entry->path(), triedAgainNextTime);
    }
  }
}

std::error_code createFile(const fs::path& path, std::string_view content, unsigned mode) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file.valid() || fchmod(file.get(), mode) != 0) {
    return lastSystemError();
  }
  while (!content.empty()) {
    const auto written = write(file.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) {
      return lastSystemError();
    }
    content.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
  // A network file system reports a full disk only now. As in the kubelet there is no fsync: it would stall the loop,
  // and files that a power cut damages are repaired at the next start.
  return file.close() ? std::error_code() : lastSystemError();
}

/// Fills a new generation, which no reader sees yet, and returns its name.
Result<fs::path, std::error_code> stage(const fs::path& dir, const Files& files, const WriteSettings& settings) {
  auto stamp = formatTime(settings.now);
  std::ranges::replace_if(stamp, [](char character) { return character < '0' || character > '9'; }, '_');
  auto pattern = (dir / (".." + stamp + "XXXXXX")).string();
  if (mkdtemp(pattern.data()) == nullptr) {
    return lastSystemError();
  }
  const fs::path generation = pattern;
  for (const auto& [name, content] : listOf(files)) {
    if (const auto error = createFile(generation / name, content, settings.mode)) {
      return error;
    }
  }
  if (const auto error = settings.oweReload ? createFile(generation / reloadMark, "", 0600) : std::error_code()) {
    return error;
  }
  // This comes last, because it clears the setgid bit through which the files get the volume's group.
  if (chmod(generation.c_str(), 0755) != 0) {
    return lastSystemError();
  }
  return generation.filename();
}

/// Replaces whatever is called `name` with a link, atomically.
std::error_code relink(const fs::path& dir, const std::string& name, const fs::path& target) {
  std::error_code error;
  fs::create_symlink(target, dir / pendingLink, error);
  if (!error) {
    fs::rename(dir / pendingLink, dir / name, error);
  }
  return error;
}

/// A plain file was not written by us and may be the only copy of a key, so it is kept as a backup.
std::error_code keepPlainFile(const fs::path& file) {
  std::error_code error;
  if (!fs::is_regular_file(fs::symlink_status(file, error))) {
    return {};
  }
  fs::path kept = file.string() + ".orig";
  for (int number = 2; fs::exists(fs::symlink_status(kept, error)); ++number) {
    if (fs::equivalent(file, kept, error)) {
      return {};
    }
    if (number > maxKeptFiles) {
      fs::remove(kept, error);
      break;
    }
    kept = fmt::format("{}.orig.{}", file.string(), number);
  }
  fs::create_hard_link(file, kept, error);
  // Another user's file cannot be linked, and is then absent for a moment.
  if (error) {
    fs::rename(file, kept, error);
  }
  return error;
}

std::error_code linkNames(const fs::path& dir, const Files& files) {
  for (const auto& [name, content] : listOf(files)) {
    if (!isLinked(dir, name)) {
      if (const auto error = keepPlainFile(dir / name)) {
        return error;
      }
      if (const auto error = relink(dir, name, fs::path(dataLink) / name)) {
        return error;
      }
    }
  }
  return {};
}

/// Plain files can only be replaced one by one. So they first become links to a copy of themselves.
std::error_code adoptPlainFiles(const fs::path& dir, const Files& present, const WriteSettings& settings) {
  const auto generation = stage(dir, present, settings);
  return generation ? relink(dir, dataLink, *generation) : generation.error();
}

std::error_code publish(const fs::path& dir, const Files& files, const WriteSettings& settings) {
  const auto generation = stage(dir, files, settings);
  if (!generation) {
    return generation.error();
  }
  // The links are made first and dangle, so that all files appear at once in a new folder too.
  const auto error = linkNames(dir, files);
  return error ? error : relink(dir, dataLink, *generation);
}

Result<Written, std::error_code> bringUpToDate(const fs::path& dir, const Files& files, const WriteSettings& settings) {
  const auto present = readFiles(dir);
  const bool linked = present && allLinked(dir, *present);
  if (linked && *present == files && allHaveMode(dir, files, settings.mode)) {
    return Written::Unchanged;
  }
  const bool first = !present && linkTarget(dir / dataLink).empty();
  auto error = present && !linked ? adoptPlainFiles(dir, *present, settings) : std::error_code();
  if (!error) {
    error = publish(dir, files, settings);
  }
  if (error) {
    return error;
  }
  return first ? Written::Created : Written::Replaced;
}

} // namespace

Result<Written> writeFiles(const std::string& dir, const Files& files, const WriteSettings& settings) {
  const auto failure = [&dir](std::error_code error) {
    return fail("cannot write the certificate to {}: {}{}", dir, error.message(), remedyFor(error));
  };
  std::error_code error;
  fs::create_directories(dir, error);
  const Descriptor lock(open(dir.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock.valid()) {
    return failure(error ? error : lastSystemError());
  }
  // Replicas may share a volume, and one must not delete the generation that another is filling.
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return fail("another process is writing to {}", dir);
  }
  sweep(dir);
  const auto written = bringUpToDate(dir, files, settings);
  sweep(dir);
  if (!written) {
    return failure(written.error());
  }
  return *written;
}

Result<Files> readFiles(const std::string& dir) {
  Files files{.others = readOthers(dir)};
  for (const auto& slot : slots) {
    const auto path = fs::path(dir) / slot.name;
    // Opening a pipe would block.
    if (std::error_code missing; !fs::is_regular_file(path, missing)) {
      if (slot.content == &Files::ca) {
        continue;
      }
      return fail("there is no file {}", path.string());
    }
    auto content = readFile(path);
    if (!content) {
      return content.error();
    }
    files.*slot.content = std::move(*content);
  }
  return files;
}

bool reloadOwed(const std::string& dir) {
  std::error_code missing;
  return fs::exists(fs::path(dir) / dataLink / reloadMark, missing);
}

void clearReloadOwed(const std::string& dir) {
  // If this fails, the only cost is one needless reload after a restart.
  std::error_code harmless;
  fs::remove(fs::path(dir) / dataLink / reloadMark, harmless);
}

} // namespace certkeeper::delivery
