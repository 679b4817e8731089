#include "app/completion.h"

#include <algorithm>
#include <sstream>

#include "base/error.h"

namespace octavo::app {
namespace {

// bash makes three words of --flag=value, and does not expand a ~ in the program's name.
constexpr std::string_view bash_script = R"sh(_octavo() {
  local word words=()
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do [[ $word == = ]] || words+=("$word"); done
  [[ ${COMP_WORDS[COMP_CWORD]} == = ]] && words+=("${COMP_WORDS[COMP_CWORD-1]}")
  mapfile -t COMPREPLY < <("${1/#\~/$HOME}" __complete "${words[@]}" "$2" 2>/dev/null)
  COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
}
complete -o default -F _octavo octavo
)sh";

constexpr std::string_view zsh_script = R"sh(#compdef octavo
_octavo() {
  local -a found
  found=(${(f)"$(${~words[1]} __complete "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
  found=("${(@)found/$'\t'/:}")
  if (( $#found )); then _describe octavo found; else compset -P '--*='; _files; fi
}
if [[ $funcstack[1] == _octavo ]]; then _octavo; else compdef _octavo octavo; fi
)sh";

constexpr std::string_view fish_script = R"sh(function __octavo_offers
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    $words[1] __complete $words[2..] "$last" 2>/dev/null | string match -e ''
end
complete -c octavo -n '__octavo_offers >/dev/null' -f -a '(__octavo_offers)'
)sh";

template <class Named>
const Named* find_named(const std::vector<Named>& all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &Named::name);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

std::string completions(const Grammar& program, std::span<const std::string> words) {
  if (words.empty()) return {};
  const Grammar* command = &program;
  const Grammar::Flag* open_flag = nullptr;  // The one whose value comes next.
  for (const std::string& word : words.first(words.size() - 1)) {
    const Grammar::Flag* flag = find_named(command->flags, word);
    const Grammar* inner = find_named(command->commands, word);
    if (inner != nullptr && open_flag == nullptr) command = inner;
    open_flag = flag != nullptr && !flag->value_name.empty() ? flag : nullptr;
  }

  const std::string& typed = words.back();
  std::string lines;
  const auto offer = [&](const std::string& word, std::string_view help) {
    if (word.starts_with(typed)) lines += concat(word, help.empty() ? "" : "\t", help, '\n');
  };
  const auto offer_choices = [&](std::string_view prefix, const std::string& value_name) {
    if (value_name.find('|') == std::string::npos) return;
    std::istringstream choices{value_name};
    for (std::string choice; std::getline(choices, choice, '|');) offer(concat(prefix, choice), "");
  };
  if (open_flag != nullptr) {
    offer_choices("", open_flag->value_name);
  } else if (typed.starts_with('-')) {
    for (const Grammar::Flag& flag : command->flags) {
      offer(flag.name, flag.help);
      if (typed.starts_with(flag.name + '=')) offer_choices(flag.name + '=', flag.value_name);
    }
  } else {
    for (const Grammar& inner : command->commands) offer(inner.name, inner.help);
    offer_choices("", command->operand);
  }
  return lines;
}

std::string_view completion_script(std::string_view shell) {
  return shell == "bash" ? bash_script : shell == "zsh" ? zsh_script : fish_script;
}

}  // namespace octavo::app
