#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "app/commands.h"
#include "app/completion.h"
#include "app/examples.h"
#include "app/output.h"
#include "base/error.h"
#include "parse/options.h"

namespace octavo::app {
namespace {

template <class Text>
CLI::Option* add_text(CLI::App& app, const std::string& name, const std::string& value_name,
                      Text& target, const std::string& help) {
  const auto assign = [&target](const std::string& value) { target = value; };
  return app.add_option_function<std::string>(name, assign, help)->type_name(value_name);
}

// CLI11's usual way to take any number of values reads a folder named "[2024]" as a list. Asking
// for more than can come, and taking all that do, keeps each as it was typed.
void add_paths(CLI::App& app, std::vector<std::filesystem::path>& paths, const std::string& help) {
  const auto assign = [&paths](const std::vector<std::string>& values) {
    paths.assign(values.begin(), values.end());
  };
  app.add_option_function<std::vector<std::string>>("PATH", assign, help)
      ->type_name("")
      ->take_all()
      ->expected(1 << 24, -1)
      ->allow_extra_args(false)
      ->option_text("... REQUIRED")
      ->required();
}

void add_jobs(CLI::App& app, int& jobs) {
  app.add_option("-j,--jobs", jobs, "Processors to use (default: all)")->type_name("N");
}

void add_model(CLI::App& app, std::string& model, Device& device) {
  static const std::map<std::string, Device> devices{
      {"auto", Device::automatic}, {"cpu", Device::cpu}, {"cuda", Device::cuda}};
  add_text(app, "--model", "NAME", model,
           concat("A Hugging Face name or a folder (default: ", default_model, ")"));
  const auto choose = [&device](const std::string& name) { device = devices.at(name); };
  app.add_option_function<std::string>("--device", choose, "Where to embed (default: auto)")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}))
      ->option_text("auto|cpu|cuda");
}

template <class Target>
void add_precision(CLI::App& app, Target& precision) {
  const auto choose = [&precision](const std::string& name) { precision = precision_named(name); };
  app.add_option_function<std::string>("--precision", choose,
                                       "int8 is faster, less exact and CPU only (default: float)")
      ->check(CLI::IsMember({"float", "int8"}))
      ->option_text("float|int8");
}

void add_parsing(CLI::App& app, std::map<std::string, std::string>& values) {
  for (const parsing::OptionSpec& spec : parsing::option_specs()) {
    const std::string name{spec.name};
    const std::string help{spec.help};
    const auto set = [&values, name](const std::string& value) { values[name] = value; };
    CLI::Option* option = spec.value_name.empty()
                              ? app.add_flag_callback(
                                    "--" + name, [set] { set("true"); }, help)
                              : app.add_option_function<std::string>("--" + name, set, help);
    option->type_name(std::string{spec.value_name})->group("Parsing");
  }
}

void describe(CLI::App& app, IngestCommand& command) {
  app.description("Turn PDFs into chunks and vectors. The same command carries on after a stop.");
  add_paths(app, command.paths, "PDFs, the JSON of parsed ones, or folders of either");
  add_text(app, "-o,--output", "OUT", command.out, "The folder to make or add to")->required();
  add_model(app, command.options.model, command.options.device);
  add_jobs(app, command.options.jobs);
  IngestOptions& options = command.options;
  add_precision(app, options.precision);
  const auto add_tokens = [&](const char* name, std::optional<int>& tokens, const char* help) {
    const auto assign = [&tokens](int value) { tokens = value; };
    app.add_option_function<int>(name, assign, help)->type_name("N");
  };
  add_tokens("--chunk-tokens", options.chunk_tokens,
             "The longest chunk (default: all that the model reads)");
  add_tokens("--overlap", options.overlap,
             "Tokens that a chunk repeats of the one before (default: 0)");
  add_text(app, "--keep", "", options.keep,
           "Save the parsed documents in OUT/parsed; ingest reads that JSON")
      ->check(CLI::IsMember({"md", "json"}))
      ->option_text("md|json");
  const auto add_prune = [&](const char* name, Prune prune, const char* help) {
    app.add_flag_callback(
        name, [&options, prune] { options.prune = std::max(options.prune, prune); }, help);
  };
  add_prune("--prune", Prune::safe, "Drop the documents that were deleted from the folders given");
  add_prune("--force-prune", Prune::force, "Drop every document whose file is missing, anywhere");
  add_text(app, "--scheduler", "ADDRESS", command.scheduler,
           "Work on this Dask cluster (needs the Python package)");
  add_parsing(app, command.options.parsing);
}

void describe(CLI::App& app, SearchCommand& command) {
  app.description("Print the chunks nearest in meaning to a query.");
  add_text(app, "OUT", "", command.out, "A folder that ingest wrote")->required();
  add_text(app, "QUERY", "", command.query, "A question or a phrase, in quotes")->required();
  app.add_option("-k", command.k, "How many chunks (default: 5)")->type_name("N");
  app.add_flag("--json", command.json, "Print each as a line of JSON");
}

void describe(CLI::App& app, StatusCommand& command) {
  app.description("Count a folder's documents: done, waiting, failed, and read by OCR.");
  add_text(app, "OUT", "", command.out, "A folder that ingest wrote, or is writing")->required();
}

void describe(CLI::App& app, ParseCommand& command) {
  app.description("Turn PDFs into Markdown, JSON or HTML.");
  add_paths(app, command.paths, "PDFs, folders of them, or - for standard input");
  add_text(app, "-o,--output", "DIR", command.folder,
           "Write a file for each PDF here (default: one PDF to standard output)");
  add_text(app, "--format", "", command.format, "(default: md)")
      ->check(CLI::IsMember({"md", "json", "html"}))
      ->option_text("md|json|html");
  app.add_flag("--page-markers", command.page_markers, "Write <!-- page N --> where a page begins");
  app.add_flag("--debug", command.debug,
               "Also write NAME.debug.html, and a PNG of each page with its regions");
  add_jobs(app, command.jobs);
  add_parsing(app, command.parsing);
}

void describe(CLI::App& app, EmbedCommand& command) {
  app.description("Turn texts into vectors.");
  add_text(app, "FILE", "", command.texts,
           "A text on each line, as a JSON string or an object with \"text\"; - for standard input")
      ->required();
  add_text(app, "-o,--output", "VECTORS.npy", command.vectors, "A row of float32 for each text")
      ->required();
  add_model(app, command.options.model, command.options.device);
  add_precision(app, command.options.precision);
  add_jobs(app, command.options.jobs);
}

void describe(CLI::App& app, ServeCommand& command) {
  app.description("Parse, embed and search over HTTP.");
  const auto add_number = [&](const char* name, const char* unit, int& number, int least, int most,
                              const char* help) {
    app.add_option(name, number, concat(help, " (default: ", number, ")"))
        ->check(CLI::Range(least, most))
        ->option_text(unit);
  };
  add_text(app, "--host", "ADDRESS", command.host, "Where to listen (default: 127.0.0.1)");
  add_number("--port", "N", command.port, 0, 65535, "0 is any free one");
  add_text(app, "--index", "OUT", command.index, "An ingest folder for /search");
  add_model(app, command.model, command.device);
  add_precision(app, command.precision);
  add_jobs(app, command.jobs);
  // An empty key, as an unset shell variable gives, must not open the server.
  const auto refuse_unsendable = [](const std::string& key) -> std::string {
    const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
    return !key.empty() && std::ranges::all_of(key, is_visible) ? "" : "give ASCII with no spaces";
  };
  CLI::Option* const key =
      add_text(app, "--api-key", "", command.api_key,
               "What clients must send as their bearer token (default: $OCTAVO_API_KEY)")
          ->envname("OCTAVO_API_KEY")
          ->check(refuse_unsendable)
          ->option_text("KEY");
  app.add_flag("--no-api-key", command.no_api_key, "Answer anybody, even beyond this machine")
      ->excludes(key)
      ->option_text(" ");
  add_number("--max-upload", "MB", command.max_upload_mb, 1, 1 << 20, "Refuse a larger PDF");
  add_number("--max-requests", "N", command.max_requests, 1, 1 << 16, "Refuse more at once");
  add_number("--client-timeout", "SECONDS", command.client_timeout_s, 1, 86'400,
             "Drop a client that stalls for longer");
  add_text(app, "--log-format", "", command.log_format, "(default: text)")
      ->check(CLI::IsMember({"text", "json"}))
      ->option_text("text|json");
  add_parsing(app, command.parsing);
}

void describe(CLI::App& app, PullCommand& command) {
  app.description("Download a model, for use without a network.");
  add_text(app, "NAME", "", command.model, "A Hugging Face name")->required();
}

void describe(CLI::App& app, ListModelsCommand& /*command*/) {
  app.description("List the models in the cache, and the default ones that are not.");
}

void add_queue_folder(CLI::App& app, std::filesystem::path& folder) {
  add_text(app, "FOLDER", "", folder, "A queue's folder, which may be in use")->required();
}

void describe(CLI::App& app, QueueStatsCommand& command) {
  app.description("Count the tasks by state.");
  add_queue_folder(app, command.folder);
}

void describe(CLI::App& app, QueueDeadCommand& command) {
  app.description("Print the dead letters, with their tracebacks.");
  add_queue_folder(app, command.folder);
}

void describe(CLI::App& app, QueueRetryCommand& command) {
  app.description("Give dead letters their attempts anew.");
  add_queue_folder(app, command.folder);
  app.add_option("ID", command.ids, "The tasks (default: all dead letters)")->type_name("");
}

void describe(CLI::App& app, InfoCommand& /*command*/) {
  app.description("Show the version, the hardware that Octavo can use, and the cached models.");
}

template <class Command>
void add_command(CLI::App& parent, const std::string& name, Invocation& invocation) {
  CLI::App& app = *parent.add_subcommand(name);
  const auto command = std::make_shared<Command>();
  describe(app, *command);
  add_text(app, "--trace", "FILE", invocation.trace, "Write a Chrome trace of the run");
  app.callback([&invocation, command] { invocation.command = *command; });
}

void add_completion(CLI::App& parent, std::string& shell) {
  CLI::App& app = *parent.add_subcommand("completion", "Print the script for a shell's Tab key.");
  add_text(app, "SHELL", "", shell, "")
      ->check(CLI::IsMember({"bash", "zsh", "fish"}))
      ->option_text("bash|zsh|fish")
      ->required();
}

void add_examples(CLI::App& app) {
  for (const auto& [name, examples] : help_examples) {
    if (name == app.get_name()) app.footer(concat("Examples:", examples));
  }
  for (CLI::App* command : app.get_subcommands({})) add_examples(*command);
}

Grammar grammar_of(const CLI::App& app) {
  Grammar grammar{app.get_name(), app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    std::string value = option->get_option_text();
    if (value.empty()) value = option->get_type_name();
    if (option->get_items_expected_max() == 0) value.clear();
    if (option->get_positional() && grammar.operand.empty()) grammar.operand = value;
    for (const std::string& name : option->get_lnames()) {
      grammar.flags.push_back({"--" + name, option->get_description(), value});
    }
    for (const std::string& name : option->get_snames()) {
      grammar.flags.push_back({"-" + name, option->get_description(), value});
    }
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    grammar.commands.push_back(grammar_of(*command));
  }
  return grammar;
}

}  // namespace

std::optional<Invocation> read_arguments(int argc, char** argv) {
  Invocation invocation;
  CLI::App app{"Octavo turns PDFs into model-ready text and vectors.", "octavo"};
  app.set_version_flag("--version", "octavo " OCTAVO_VERSION);
  app.require_subcommand(1);
  add_text(app, "--trace", "FILE", invocation.trace, "Write a Chrome trace of the run");
  add_command<IngestCommand>(app, "ingest", invocation);
  add_command<SearchCommand>(app, "search", invocation);
  add_command<StatusCommand>(app, "status", invocation);
  add_command<ParseCommand>(app, "parse", invocation);
  add_command<EmbedCommand>(app, "embed", invocation);
  add_command<ServeCommand>(app, "serve", invocation);
  CLI::App& queue = *app.add_subcommand("queue", "Look into a task queue's folder.");
  add_command<QueueStatsCommand>(*queue.require_subcommand(1), "stats", invocation);
  add_command<QueueDeadCommand>(queue, "dead", invocation);
  add_command<QueueRetryCommand>(queue, "retry", invocation);
  CLI::App& models = *app.add_subcommand("models", "Manage downloaded models.");
  add_command<PullCommand>(*models.require_subcommand(1), "pull", invocation);
  add_command<ListModelsCommand>(models, "list", invocation);
  add_command<InfoCommand>(app, "info", invocation);
  std::string shell;
  add_completion(app, shell);
  add_examples(app);
  if (argc > 1 && argv[1] == completion_request) {
    print(completions(grammar_of(app), std::vector<std::string>{argv + 2, argv + argc}));
    return std::nullopt;
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& asked) {
    app.exit(asked);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    const bool unknown = chosen.empty() && !app.remaining().empty();
    throw Error{
        Code::invalid_argument,
        unknown ? concat(app.remaining()[0], " is not a command") : error.what(),
        concat("see `octavo ", chosen.empty() ? "" : chosen[0]->get_name() + " ", "--help`")};
  }
  if (shell.empty()) return invocation;
  print(completion_script(shell));
  return std::nullopt;
}

}  // namespace octavo::app
