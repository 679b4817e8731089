#pragma once

#include <gmock/gmock.h>

#include <string>

#include "octavo/error.h"

namespace octavo {

// EXPECT_THAT([&] { call(); }, Fails(Code::io, "words of the message"))
inline auto Fails(Code code, const std::string& words) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::code, code),
                     testing::Property(&Error::what, testing::HasSubstr(words))));
}

}  // namespace octavo
