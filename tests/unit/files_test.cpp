#include "support/files.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>

#include "support/error.h"

namespace syncprove {
namespace {

class LinkedFile : public testing::Test {
 protected:
  LinkedFile() {
    write_file(path, "the old content");
    std::filesystem::create_hard_link(path, link);
  }

  const ScratchFolder folder;
  const std::string path = folder.path() / "a", link = folder.path() / "b";
};

TEST_F(LinkedFile, EditReachesEveryName) {
  edit_files({{path, "shorter"}});
  EXPECT_EQ(read_file(link), "shorter");
}

TEST_F(LinkedFile, OutputReplacesOnlyOneName) {
  write_file(path, "new");
  EXPECT_EQ(read_file(link), "the old content");
}

TEST_F(LinkedFile, EditThatRunsOutOfRoomLeavesTheOldContent) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &before), 0);
  const rlimit small{20, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  EXPECT_THROW(edit_files({{path, std::string(100, 'x')}}), InputError);
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(read_file(link), "the old content");
}

}  // namespace
}  // namespace syncprove
