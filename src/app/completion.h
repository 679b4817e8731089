// Completion for shells. They ask the program at each Tab, so what they offer is never stale.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace octavo::app {

// The first argument by which a shell asks. The rest are the words up to the cursor.
inline constexpr std::string_view completion_request = "__complete";

struct Grammar {
  struct Flag {
    std::string name;  // With its dashes.
    std::string help;
    std::string value_name;  // Empty: it takes none. "a|b" lists the choices.
  };
  std::string name;
  std::string help;
  std::vector<Flag> flags;
  std::string operand;  // The first one's value_name.
  std::vector<Grammar> commands;
};

// A line "WORD\tHELP" for each way to finish the last word. None means that it may name a file.
std::string completions(const Grammar& program, std::span<const std::string> words);

// What "bash", "zsh" or "fish" must run in order to ask.
std::string_view completion_script(std::string_view shell);

}  // namespace octavo::app
