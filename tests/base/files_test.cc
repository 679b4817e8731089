#include "base/files.h"

#include "base/scratch_folder.h"
#include "base/throws.h"

namespace octavo {
namespace {

TEST(Files, AReplacedFileLeavesEarlierMappingsAlone) {
  const ScratchFolder folder;
  replace_file(folder / "a", "old");
  const MappedFile before{folder / "a"};
  replace_file(folder / "a", "newer");
  EXPECT_EQ(before.bytes(), "old");
  EXPECT_EQ(read_file(folder / "a"), "newer");
}

TEST(Files, AFileThatReportsNoSizeIsReadToItsEnd) {
  EXPECT_THAT(read_file("/proc/self/status"), testing::HasSubstr("Threads:"));
}

TEST(Files, ErrorsNameThePathAndTheCause) {
  EXPECT_THAT([] { read_file("/no/such file"); }, Fails(Code::not_found, "/no/such file: No such"));
  EXPECT_THAT([] { File("/dev/full", File::Mode::append).write("x"); },
              Fails(Code::io, "free some space"));
}

TEST(Files, ALockHasOneHolderAndEndsWithIt) {
  const ScratchFolder folder;
  File second{folder / "lock", File::Mode::append};
  {
    File first{folder / "lock", File::Mode::append};
    EXPECT_TRUE(first.try_lock());
    EXPECT_FALSE(second.try_lock());
  }
  EXPECT_TRUE(second.try_lock());
}

}  // namespace
}  // namespace octavo
