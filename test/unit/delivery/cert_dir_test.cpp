#include "delivery/cert_dir.hpp"

#include "scratch.hpp"

#include <sys/stat.h>

namespace certkeeper::delivery {

struct DirFixture : Scratch {
  Written write(const Files& files, unsigned mode = 0640) const {
    const auto written = writeFiles(dir, files, {mode});
    INFO(written.error());
    REQUIRE(written.has_value());
    return *written;
  }

  [[nodiscard]] std::ptrdiff_t entries() const { return std::distance(fs::directory_iterator(dir), {}); }

  [[nodiscard]] bool holds(const Files& files) const {
    const auto present = readFiles(dir);
    return present && *present == files;
  }

  /// Three names, `..data` and one generation.
  static constexpr std::ptrdiff_t tidy = 5;
  const Files first{"cert 1", "key 1", "ca 1"};
  const Files second{"cert 2", "key 2", "ca 2"};
};

TEST_CASE_METHOD(DirFixture, "files are laid out as the kubelet does, whatever the umask") {
  const auto before = umask(0077);
  const auto written = write(first);
  umask(before);
  CHECK(written == Written::Created);
  CHECK(fs::read_symlink(dir / "tls.key") == "..data/tls.key");
  CHECK(fs::read_symlink(dir / "..data").is_relative());
  CHECK(fs::status(dir / "..data").permissions() == fs::perms(0755));
  CHECK(fs::status(dir / "tls.key").permissions() == fs::perms(0640));
  CHECK(holds(first));
  CHECK(write(second) == Written::Replaced);
  CHECK(holds(second));
  CHECK(entries() == tidy);
}

TEST_CASE_METHOD(DirFixture, "the same content is not written again, but leftovers go") {
  write(first);
  const auto generation = fs::read_symlink(dir / "..data");
  save(dir / "..2029_crashed" / "tls.key", "old key");
  fs::create_symlink("..2029_crashed", dir / "..data_tmp");
  save(dir / "..not-ours", "");
  CHECK(write(first) == Written::Unchanged);
  CHECK(fs::read_symlink(dir / "..data") == generation);
  CHECK(fs::remove(dir / "..not-ours"));
  CHECK(entries() == tidy);
}

TEST_CASE_METHOD(DirFixture, "damaged files are repaired") {
  write(first);
  SECTION("a name is gone") { fs::remove(dir / "ca.crt"); }
  SECTION("the generation is gone") { fs::remove_all(fs::canonical(dir / "..data")); }
  SECTION("a file is edited") { save(dir / "tls.crt", "junk"); }
  SECTION("a mode is changed") { fs::permissions(dir / "tls.key", fs::perms(0644)); }
  CHECK(write(first) == Written::Replaced);
  CHECK(holds(first));
  CHECK(fs::is_symlink(dir / "tls.crt"));
  CHECK(entries() == tidy);
}

TEST_CASE_METHOD(DirFixture, "plain files are replaced, and kept") {
  save(dir / "tls.crt", "plain");
  save(dir / "tls.key", "the only copy");
  CHECK(write(first) == Written::Replaced);
  CHECK(holds(first));
  CHECK(fs::is_symlink(dir / "tls.crt"));
  CHECK(fs::file_size(dir / "tls.key.orig") == 13);
  CHECK(entries() == tidy + 2);

  fs::remove(dir / "tls.key");
  save(dir / "tls.key", "another");
  CHECK(write(first) == Written::Replaced);
  CHECK(fs::file_size(dir / "tls.key.orig") == 13);
  CHECK(fs::file_size(dir / "tls.key.orig.2") == 7);

  for (int round = 0; round < 20; ++round) {
    fs::remove(dir / "tls.key");
    save(dir / "tls.key", "again");
    write(first);
  }
  CHECK(entries() == tidy + 10);
}

TEST_CASE_METHOD(DirFixture, "a full disk keeps the old files") {
  SECTION("ours") { write(first); }
  SECTION("plain ones") {
    save(dir / "tls.crt", first.cert);
    save(dir / "tls.key", first.key);
    save(dir / "ca.crt", first.ca);
  }
  const auto before = entries();
  const auto written = [this] {
    const FullDisk full;
    return writeFiles(dir, second, {});
  }();
  CHECK_THAT(written.error().message, Mentions("cannot write the certificate to " + dir.string()));
  CHECK(holds(first));
  CHECK(entries() == before);
}

TEST_CASE_METHOD(DirFixture, "something in the way is named, and left alone") {
  const auto [obstacle, complaint] =
      GENERATE(table<std::string, std::string>({{"certs", "Not a directory"}, {"certs/tls.key/file", "a folder has"}}));
  save(root / obstacle, "precious");
  CHECK_THAT(writeFiles(dir, first, {}).error().message, Mentions(complaint));
  CHECK(fs::file_size(root / obstacle) == 8);
}

} // namespace certkeeper::delivery
