#include "fs/cli/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/parquet/crypto/keyring.h"
#include "core/parquet/write/chunk_builder.h"
#include "core/parquet/write/file_options.h"
#include "core/value/parse/ddl.h"
#include "fs/cli/mount_helper.h"
#include "fs/cli/source_hint.h"
#include "views/path/side_tables.h"

namespace parquetfs::fs {
namespace {

// The values of `write` options that have a form of their own. Each throws Fault::kUsage.

struct CodecName {
  std::string_view name;
  parquet::Codec codec;
};

constexpr auto kCodecNames = std::to_array<CodecName>({{"zstd", parquet::Codec::kZstd},
                                                       {"snappy", parquet::Codec::kSnappy},
                                                       {"gzip", parquet::Codec::kGzip},
                                                       {"lz4", parquet::Codec::kLz4Raw},
                                                       {"brotli", parquet::Codec::kBrotli},
                                                       {"none", parquet::Codec::kUncompressed}});

/// `zstd`, `gzip:9`.
parquet::Compression parse_compression(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  const auto* known =
      std::ranges::find_if(kCodecNames, [&](const CodecName& one) { return same_letters(one.name, name); });
  if (known == kCodecNames.end()) {
    fail(Fault::kUsage, "--compression: '{}' is not one of zstd|snappy|gzip|lz4|brotli|none", name);
  }
  if (name == text) return {known->codec};
  const std::string_view digits = text.substr(name.size() + 1);
  const std::optional<int> level = whole_number<int>(digits);
  if (!level) fail(Fault::kUsage, "--compression: '{}' is not a level", digits);
  const parquet::Compression compression{known->codec, *level};
  parquet::check_compression(compression);
  return compression;
}

/// One character, or `\t` or `tab`.
char parse_delimiter(std::string_view text) {
  if (text == "\\t" || text == "tab") return '\t';
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0) {
    fail(Fault::kUsage, "--delimiter: '{}' is not `tab` or one ASCII character, other than a quote or a line end",
         text);
  }
  return text.front();
}

constexpr size_t kMostThreads = 1024;
constexpr size_t kLeastMemory = size_t{1} << 20;
constexpr size_t kMostRows = INT64_MAX;
constexpr double kLongestRefresh = 1e9;
constexpr double kShortestTimeout = 0.1;

constexpr const char* kExamples = R"(Examples:
  parquetfs mount events /table
  cat /table/@help.txt
  cat /table/country=IE/amount~gt~100/user_id,amount.csv
  parquetfs why /table/contry=IE/amount.csv
  parquetfs cat events @head~10/@all.jsonl
  parquetfs write events.csv events --sort-by event_date

A SOURCE is a Parquet file, a table folder, a folder of tables or a quoted glob. Several form one table.
It may be a URL: s3://, az://, gs://, hf://, https://, or a catalog's iceberg+https:// or glue://.
`parquetfs COMMAND --help` lists a command's options.
Exit status: 0 done, 1 the data or the path is at fault, 2 wrong usage.)";

/// An option that takes one of a few words.
template <typename T>
void add_choice(CLI::App& app, const char* name, T& value, std::vector<std::pair<std::string, T>> choices,
                const char* help) {
  std::string words;
  for (const auto& choice : choices) words += (words.empty() ? "" : "|") + choice.first;
  const auto choose = [&value, name, words, choices = std::move(choices)](const std::string& word) {
    const auto found = std::ranges::find(choices, word, &std::pair<std::string, T>::first);
    if (found == choices.end()) throw CLI::ValidationError(name, "'" + word + "' is not one of " + words);
    value = found->second;
  };
  app.add_option_function<std::string>(name, choose, help)->type_name(words);
}

void add_negative_flag(CLI::App& app, const char* name, bool& enabled, const char* help) {
  const auto disable = [&enabled] { enabled = false; };
  app.add_flag_callback(name, disable, help);
}

template <typename Size>
void add_size(CLI::App& app, const char* name, Size& bytes, size_t least, const char* help) {
  app.add_option(name, bytes, help)
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->check(CLI::Range(least, size_t{1} << 50).description(""))
      ->type_name("SIZE");
}

template <typename Count>
void add_count(CLI::App& app, const char* name, Count& count, size_t most, const char* help) {
  app.add_option(name, count, help)->check(CLI::Range(size_t{1}, most).description(""))->type_name("N");
}

void add_seconds(CLI::App& app, const char* name, std::optional<std::chrono::milliseconds>& time, const char* help) {
  const auto set = [&time, name](double seconds) {
    const bool in_range = seconds >= 0 && seconds <= kLongestRefresh;
    if (!in_range) throw CLI::ValidationError(name, "needs a number of seconds, from 0 to a billion");
    time = std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
  };
  app.add_option_function<double>(name, set, help)->type_name("SECONDS");
}

/// A mount leaves the current folder, so the path is made absolute.
CLI::Option* add_path(CLI::App& app, const char* name, std::string& path, const char* help) {
  const auto set = [&path](const std::string& typed) { path = typed.empty() ? "" : std::filesystem::absolute(typed); };
  return app.add_option_function<std::string>(name, set, help);
}

void add_s3_options(CLI::App& app, S3Options& s3) {
  app.add_option("--endpoint-url", s3.endpoint_url, "The storage server, if it is not the cloud's own")
      ->type_name("URL");
  app.add_option("--region", s3.region, "The AWS region (default: us-east-1)")->type_name("NAME");
  app.add_option("--profile", s3.profile, "The profile in ~/.aws to reach AWS with")->type_name("NAME");
  add_negative_flag(app, "--no-sign-request", s3.signing, "Use no credentials, for a public bucket or container");
  app.add_flag("--instance-credentials", s3.instance_credentials, "Ask the EC2 instance metadata service for keys");
  add_choice(app, "--request-payer", s3.requester_pays, {{"requester", true}}, "Pay for reading another's bucket");
}

void add_remote_options(CLI::App& app, RemoteOptions& remote) {
  const auto set_timeout = [&remote](double seconds) {
    const bool in_range = seconds >= kShortestTimeout && seconds <= kLongestRefresh;
    if (!in_range) throw CLI::ValidationError("--timeout", "needs a number of seconds, from 0.1 to a billion");
    remote.timeout = std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
  };
  app.add_option_function<double>("--timeout", set_timeout, "How long a server may take to answer (default: 60)")
      ->type_name("SECONDS");
  app.add_option("--token-command", remote.token_command, "Prints a bearer token for the source's service")
      ->type_name("COMMAND");
  app.add_option("--warehouse", remote.warehouse, "The warehouse in an Iceberg REST catalog")->type_name("NAME");
  app.add_option("--sigv4", remote.sigv4_service, "Sign that catalog's requests with AWS credentials")
      ->type_name("SERVICE");
  add_path(app, "--cache-dir", remote.cache_dir, "Keep what is read from servers here, across runs")
      ->type_name("FOLDER");
  add_size(app, "--cache-size", remote.cache_size, kLeastMemory, "The most that it may hold (default: 10G)");
}

void add_decryption_options(CLI::App& app, DecryptionOptions& decryption) {
  add_path(app, "--keys", decryption.keys_file, "The keys of encrypted files, a line NAME BASE64 for each")
      ->type_name("FILE");
  app.add_option("--key-command", decryption.key_command, "Unwraps a key that Spark's or pyarrow's key tools wrapped")
      ->type_name("COMMAND");
  app.add_option("--aad-prefix", decryption.aad_prefix, "For encrypted files that do not store theirs")
      ->type_name("TEXT");
}

/// Every command that reads takes these too.
void add_access_options(CLI::App& app, ReadOptions& read) {
  app.option_defaults()->group("Options for remote sources");
  add_s3_options(app, read.s3);
  add_remote_options(app, read.remote);
  app.option_defaults()->group("Options for encrypted files");
  add_decryption_options(app, read.decryption);
}

void add_read_options(CLI::App& app, Command& command) {
  ReadOptions& read = command.read;
  add_count(app, "--threads", read.threads, kMostThreads,
            "Decode threads (default: the cores available; remote, more)");
  add_size(app, "--memory", read.memory, kLeastMemory, "Budget for caches and buffers (default: 512M)");
  add_path(app, "--temp-dir", read.temp_dir, "Where to spill past --memory (default: $TMPDIR, or /var/tmp)")
      ->check(CLI::ExistingDirectory.description(""))
      ->type_name("FOLDER");
  const auto set_side_tables = [&read](const std::vector<std::string>& typed) {
    read.with = views::checked_side_sources(typed);
  };
  app.add_option_function<std::vector<std::string>>("--with", set_side_tables,
                                                    "A side table for inlist and @join, or a folder of them")
      ->allow_extra_args(false)
      ->take_all()
      ->type_name("NAME=FILE");
  app.add_flag("--ignore-corrupt-files", read.ignore_corrupt_files, "Leave out files whose footer is unreadable");
  app.add_flag("--binary-as-string", read.binary_as_string, "Read unannotated binary as text");
  const auto set_schema = [&read](const std::string& ddl) {
    parse_ddl(ddl);
    read.schema = ddl;
  };
  app.add_option_function<std::string>("--schema", set_schema, "Read as these columns and types")->type_name("DDL");
  app.add_flag("--field-ids", read.field_ids, "Match the files' columns by field id, not by name")
      ->excludes("--schema");
  add_choice(app, "--calendar", read.calendar,
             {{"auto", Calendar::kAuto},
              {"legacy", Calendar::kLegacy},
              {"corrected", Calendar::kCorrected},
              {"exception", Calendar::kException}},
             "How to read old dates where Spark recorded no calendar (default: auto)");
  add_negative_flag(app, "--no-skipping", read.skipping, "Read every page and filter row by row");
  add_seconds(app, "--refresh", read.refresh, "How long a table's listing is trusted (default: 1; remote, 30)");
  add_choice(app, "--sizes", command.sizes, {{"lazy", Sizes::kLazy}, {"exact", Sizes::kExact}},
             "Size a mounted view when a program needs it (default), or when it is named");
  add_choice(app, "--log-level", command.log.level,
             {{"debug", LogLevel::kDebug},
              {"info", LogLevel::kInfo},
              {"warning", LogLevel::kWarning},
              {"error", LogLevel::kError},
              {"off", LogLevel::kOff}},
             "The least severe messages to log (default: warning)");
  app.add_option("--log-file", command.log.file, "Log here, not to syslog or standard error")->type_name("FILE");
  app.footer("Every option also works as -o name=value,name=value.");
}

void add_listing_options(CLI::App& app, Command& command) {
  add_choice(app, "--list", command.listed, {{"all", views::Listed::kAll}, {"rows", views::Listed::kRows}},
             "List the usual names (default), or only each table's @all.csv, for grep -r");
  add_read_options(app, command);
}

void add_mount_options(CLI::App& app, Command& command) {
  app.add_flag("-f,--foreground", command.foreground, "Stay in the foreground and log to standard error");
  app.add_flag("--allow-other", command.allow_other, "Let other users read the mount");
  const auto tolerate = [&app] { app.allow_extras(); };
  app.add_flag_callback("--sloppy", tolerate, "Ignore unknown options, as mount -s does");
  add_listing_options(app, command);
}

void add_parsed(CLI::App& app, const char* name, const char* form, const std::function<void(const std::string&)>& set,
                const char* help) {
  app.add_option_function<std::string>(name, set, help)->type_name(form);
}

void add_layout_options(CLI::App& app, views::WriteOptions& write) {
  add_parsed(
      app, "--sort-by", "A,B:desc", [&write](const std::string& list) { write.sort_by = list; },
      "Sort the rows, nulls last (a table that replaces itself stays sorted)");
  app.add_option("--zorder-by", write.zorder_by, "Cluster on several columns at once")->type_name("A,B");
  add_parsed(
      app, "--partition-by", "A,B", [&write](const std::string& list) { write.partition_by = list; },
      "Make key=value folders (default: those of DEST)");
  add_parsed(
      app, "--bloom", "A,B", [&write](const std::string& list) { write.bloom = list; },
      "Give these columns Bloom filters (default: those of the source)");
  parquet::FileOptions& file = write.file;
  const auto set_fpp = [&file](double rate) {
    const bool in_range = rate > 0 && rate < 1;
    if (!in_range) throw CLI::ValidationError("--bloom-fpp", "needs a rate above 0 and below 1");
    file.bloom_fpp = rate;
  };
  app.add_option_function<double>("--bloom-fpp", set_fpp, "Their rate of false positives (default: 0.01)")
      ->type_name("RATE");
  add_parsed(
      app, "--compression", "zstd|snappy|gzip|lz4|brotli|none[:LEVEL]",
      [&write](const std::string& text) { write.compression = parse_compression(text); }, "The codec (default: zstd)");
  add_size(app, "--page-size", file.page_size, 1, "Bytes in a page (default: 1M, and 20,000 rows)");
  add_size(app, "--row-group-size", file.row_group_size, 1, "Bytes in a row group (default: 128M)");
  add_count(app, "--row-group-rows", file.row_group_rows, kMostRows, "Rows in a row group (default: 1048576)");
  add_size(app, "--file-size", write.file_size, 1, "Bytes in a file (default: 1G)");
  add_count(app, "--file-rows", write.file_rows, kMostRows, "Rows in a file (default: no limit)");
}

void add_text_options(CLI::App& app, views::WriteOptions& write) {
  const size_t before = app.get_options().size();
  import::TextOptions& text = write.text;
  add_choice(
      app, "--format", text.format,
      {{"csv", import::InputFormat::kCsv}, {"tsv", import::InputFormat::kTsv}, {"jsonl", import::InputFormat::kJsonl}},
      "The form of the text (default: by its name and content)");
  add_parsed(
      app, "--delimiter", "CHARACTER", [&text](const std::string& typed) { text.delimiter = parse_delimiter(typed); },
      "What separates the values, such as ; or tab");
  add_choice(app, "--quotes", text.quoting,
             {{"doubled", import::Quoting::kDoubled},
              {"backslash", import::Quoting::kBackslash},
              {"none", import::Quoting::kNone}},
             R"(A quote inside quotes is "" or \", or no value is in quotes (default: by the text))");
  app.add_option("--encoding", text.encoding, "As iconv names it (default: UTF-8)")->type_name("NAME");
  add_negative_flag(app, "--no-header", text.has_header, "The first row holds values, not names");
  app.add_option("--skip-lines", text.skip_lines, "Lines to pass over at the start")
      ->check(CLI::Range(size_t{0}, kMostRows).description(""))
      ->type_name("N");
  app.add_option("--null", text.nulls, "Text that stands for null; may be repeated")
      ->allow_extra_args(false)
      ->take_all()
      ->type_name("TEXT");
  app.add_option("--date-format", text.date_format, "How dates are spelt, such as %d/%m/%Y")->type_name("FORMAT");
  app.add_flag("--decimal-comma", text.decimal_comma, "Numbers are spelt 1.234,5");
  app.add_flag("--keep-empty-rows", text.keep_empty_rows, "A row of nothing but delimiters is a row of nulls");
  const std::vector<CLI::Option*> options = app.get_options();
  for (CLI::Option* option : std::span(options).subspan(before)) {
    option->group("Options for text");
    option->each([&write, option](const std::string& /*value*/) { write.text_option = option->get_name(); });
  }
}

void add_write_options(CLI::App& app, Command& command) {
  views::WriteOptions& write = command.write;
  app.add_option("--select", write.select, "Steps and columns, such as country=IE/user_id,amount")->type_name("PATH");
  add_choice(app, "--mode", write.mode,
             {{"error", write::WriteMode::kError},
              {"append", write::WriteMode::kAppend},
              {"overwrite", write::WriteMode::kOverwrite},
              {"overwrite-partitions", write::WriteMode::kOverwritePartitions}},
             "What to do when DEST exists (default: error)");
  app.add_flag("--allow-fewer-rows", write.allow_fewer_rows, "Let a --select that drops rows replace its own source");
  add_parsed(
      app, "--delete", "FILTERS", [&write](const std::string& filters) { write.deleted = filters; },
      "Remove the rows that match from DEST, which is the SOURCE too");
  add_layout_options(app, write);
  add_text_options(app, write);
  add_read_options(app, command);
}

struct CommandSyntax {
  const char* name;
  const char* operands;
  const char* summary;
  /// The last operand is the target, unless the command is given no more than `fewest_sources`.
  size_t fewest_sources, fewest_operands, most_operands;
  void (*add_options)(CLI::App&, Command&);
  void (*run)(const Command&);
};

constexpr CommandSyntax kCommands[] = {
    {"mount", "SOURCE... DIR", "Mount read-only on an empty folder", 1, 2, SIZE_MAX, add_mount_options, run_mount},
    {"unmount", "DIR", "Remove a mount", 0, 1, 1, nullptr, run_unmount},
    {"cat", "SOURCE... [PATH]", "Print a view, with no mount", 1, 1, SIZE_MAX, add_read_options, run_cat},
    {"ls", "SOURCE [PATH]", "List a folder, with no mount", 1, 1, 2, add_listing_options, run_ls},
    {"why", "[PATH]", "Say why a path in a mount fails, or what failed last", 0, 0, 1, nullptr, run_why},
    {"write", "SOURCE... DEST", "Write tables, CSV or JSON Lines as a well laid-out Parquet table", 1, 2, SIZE_MAX,
     add_write_options, run_write},
};

class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(28); }

  std::string make_usage(const CLI::App* app, std::string /*name*/) const override {
    std::string usage;
    for (const CommandSyntax& syntax : kCommands) {
      if (app->get_parent() != nullptr && app->get_name() != syntax.name) continue;
      usage += fmt::format("{:6} parquetfs {} {}{}\n", usage.empty() ? "Usage:" : "", syntax.name, syntax.operands,
                           syntax.add_options != nullptr ? " [options]" : "");
    }
    return usage;
  }
  std::string make_positionals(const CLI::App* /*app*/) const override { return ""; }
};

void take_operands(const CommandSyntax& syntax, Command& command) {
  const size_t count = command.sources.size();
  if (count < syntax.fewest_operands || count > syntax.most_operands) {
    fail(Fault::kUsage, "usage: parquetfs {} {}", syntax.name, syntax.operands);
  }
  if (count > syntax.fewest_sources) {
    command.target = std::move(command.sources.back());
    command.sources.pop_back();
    command.has_target = true;
  }
  command.run = syntax.run;
}

bool is_option(const std::string& word) { return word.starts_with('-'); }

/// Help is not, since it must list them all.
bool is_among_options(const CLI::App& app, const std::string& word) {
  const CLI::Option* option = app.get_option_no_throw(word.substr(0, word.find('=')));
  return option != nullptr && option != app.get_help_ptr();
}

void add_command(CLI::App& app, const CommandSyntax& syntax, Command& command,
                 const std::vector<std::string>& arguments) {
  CLI::App* subcommand = app.add_subcommand(syntax.name, syntax.summary)->group("Commands");
  subcommand->add_option("operands", command.sources)->take_all();
  subcommand->callback([&] { take_operands(syntax, command); });
  // Building the options takes a tenth of a small query, so only a command that is named, and given some, pays for it.
  if (syntax.add_options == nullptr || std::ranges::none_of(arguments, is_option)) return;
  subcommand->preparse_callback([&, subcommand](size_t /*remaining*/) {
    syntax.add_options(*subcommand, command);
    const auto needs_more = [&](const std::string& word) {
      return is_option(word) && !is_among_options(*subcommand, word);
    };
    if (std::ranges::any_of(arguments, needs_more)) add_access_options(*subcommand, command.read);
  });
}

}  // namespace

Command parse_command_line(const std::vector<std::string>& arguments) {
  Command command;
  CLI::App app("Parquet tables as plain files.", "parquetfs");
  app.formatter(std::make_shared<HelpFormatter>());
  app.option_defaults()->take_last();
  app.set_version_flag("--version", "parquetfs " PARQUETFS_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  const std::vector<std::string> expanded = expand_fstab_options(arguments);
  for (const CommandSyntax& syntax : kCommands) add_command(app, syntax, command, expanded);
  app.footer(kExamples);

  std::vector<std::string> reversed(expanded.rbegin(), expanded.rend());
  try {
    app.parse(reversed);
  } catch (const CLI::Success& request) {
    std::exit(app.exit(request));
  } catch (const CLI::ParseError& error) {
    fail(Fault::kUsage, "{}\nTry `parquetfs --help`.", error.what());
  }
  if (command.run == nullptr) fail(Fault::kUsage, "a command is needed\n{}", app.help());
  return command;
}

void run_command(const Command& command) {
  if (parquet::gives_keys(command.read.decryption)) parquet::Keyring::of(command.read.decryption);
  try {
    command.run(command);
  } catch (const Error& error) {
    const std::string hint = error.fault() == Fault::kRefused ? source_hint(command) : "";
    if (hint.empty()) throw;
    throw Error(error.fault(), error.what() + hint);
  }
}

std::vector<CommandSpec> describe_commands() {
  std::vector<CommandSpec> specs;
  for (const CommandSyntax& syntax : kCommands) {
    Command unused;
    CLI::App app;
    if (syntax.add_options != nullptr) {
      syntax.add_options(app, unused);
      add_access_options(app, unused.read);
    }
    CommandSpec& spec = specs.emplace_back(CommandSpec{syntax.name});
    for (const CLI::Option* option : app.get_options()) {
      spec.options.push_back({option->get_name(), option->get_items_expected() > 0 ? option->get_type_name() : ""});
    }
  }
  return specs;
}

}  // namespace parquetfs::fs
