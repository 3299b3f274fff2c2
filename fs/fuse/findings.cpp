#include "fs/fuse/findings.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <span>

#include "core/base/text.h"
#include "views/meta/report/plain_text.h"
#include "views/path/names.h"
#include "views/path/steps.h"

namespace parquetfs::fs {
namespace {

constexpr std::string_view kFieldEnd{"\0", 1};

constexpr const char* kWithheld =
    "only the user who mounted may see why it fails, since the reason could tell of files that are closed to you";

/// What version control, prompts, editors, desktops, language tools and table readers look for, as globs.
// clang-format off
constexpr const char* kProbes[] = {
    ".*", "HEAD", "CVS", "RCS", "SCCS", "_darcs", "_MTN", "_FOSSIL_", "{arch}", "*,v",
    "*~", "#*#", "*.sw[a-px]", "4913", "TAGS", "GTAGS", "compile_commands.json",
    "[Aa][Uu][Tt][Oo][Rr][Uu][Nn]*", "autostart", "BDMV", "DCIM", "VIDEO_TS", "[Dd]esktop.ini", "Thumbs.db",
    "package.json", "node_modules", "composer.json", "deno.json", "?sconfig.json", "go.mod", "go.work", "pom.xml",
    "build.gradle*", "mix.exs", "stack.yaml", "Gemfile", "Rakefile", "Pipfile", "Dockerfile", "*[Mm]akefile",
    "requirements.txt", "setup.py", "setup.cfg", "pyvenv.cfg", "__pycache__", "__init__.py*", "*.toml", "*.lock",
    "glibc-hwcaps", "lib*.so", "lib*.so.*",
    "_delta_log", "_spark_metadata", "_metadata", "_common_metadata", "*.wal",
};
// clang-format on

/// Whether a user is bound by the mount's modes. The others can read `.meta/errors.log`.
bool is_guest(const User& user) { return user.id != getuid() && user.id != 0; }

bool may_read(const User& guest, views::ReadAccess access) {
  using enum views::ReadAccess::Of;
  return access.of == kEveryone || (access.of == kGroup && std::ranges::count(guest.groups, access.group) > 0);
}

bool names_side_table(std::string_view name) {
  try {
    views::Steps steps;
    if (views::is_step(name)) steps.add(name);
    return !steps.side_tables().empty();
  } catch (const Error&) {
    return false;
  }
}

/// How far the kernel gets along a path, as it looks up one name after another.
struct Descent {
  views::Entry last;             ///< Of the last name that was found.
  std::optional<Error> failure;  ///< Of the name after that.
  bool is_secret = false;        ///< The user may learn no more than `failure` says.
};

Descent descend(views::Tree& tree, std::string_view path, const User& user, const std::stop_token& stop) {
  Descent descent;
  std::string reached;
  std::vector<std::string_view> names = views::split_path(path);
  names.insert(names.begin(), "");
  for (const std::string_view name : names) {
    reached.append(reached.empty() ? "" : "/").append(name);
    try {
      descent.last = tree.resolve(reached, stop);
    } catch (const Error& error) {
      check_stop(stop);
      // A mistake tells of the table before the name, or of a side table. Any other failure may tell of what the name
      // leads to.
      const bool is_plain_mistake = error.fault() == Fault::kNotFound && std::ranges::none_of(names, names_side_table);
      descent.is_secret = is_guest(user) && !is_plain_mistake;
      descent.failure = descent.is_secret ? Error(Fault::kDenied, kWithheld) : error;
      break;
    }
    if (is_guest(user) && !may_read(user, descent.last.access)) {
      descent.is_secret = true;
      descent.failure = Error(Fault::kDenied, fmt::format("'/{}' is closed to you: other users may read only the local "
                                                          "tables that they can read in the source",
                                                          reached));
      break;
    }
  }
  return descent;
}

void read_to_end(views::Content& content, const std::stop_token& stop) {
  constexpr size_t kStep = size_t{1} << 20;
  content.check(stop);
  const std::unique_ptr<views::ContentReader> reader = content.open(stop);
  reader->expect_streaming();
  uint64_t reached = 0;
  for (uint64_t offset = 0; offset == reached; offset += kStep) {
    check_stop(stop);
    for (const SharedBytes& piece : reader->read(offset, kStep, stop)) reached += piece.view.size();
  }
}

}  // namespace

FindingBytes encode_finding(const Finding& finding) {
  std::string text = std::to_string(finding.time_ns);
  text.append(kFieldEnd).append(finding.path).append(kFieldEnd).append(views::one_line(finding.reason));
  for (const std::string& note : finding.notes) text.append(kFieldEnd).append(views::one_line(note));
  FindingBytes bytes{};
  text.copy(bytes.data(), bytes.size());
  return bytes;
}

Finding decode_finding(std::string_view bytes) {
  std::vector<std::string_view> fields = split(bytes.substr(0, bytes.find_last_not_of('\0') + 1), kFieldEnd);
  fields.resize(std::max<size_t>(fields.size(), 3));
  return {.path = std::string(fields[1]),
          .reason = std::string(fields[2]),
          .notes = std::vector<std::string>(fields.begin() + 3, fields.end()),
          .time_ns = whole_number<int64_t>(fields[0]).value_or(0)};
}

Finding diagnose(views::Tree& tree, const std::string& path, const User& user, const std::stop_token& stop) {
  Finding finding{.path = path};
  try {
    const Descent descent = descend(tree, path, user, stop);
    if (!descent.is_secret) finding.notes = descent.last.notes;
    if (descent.failure) {
      // The kernel never saw the rest of the path, which tells whether a folder or a file was meant.
      if (descent.failure->fault() == Fault::kNotFound) tree.resolve(path, stop);
      throw Error(*descent.failure);
    }
    if (descent.last.content) {
      read_to_end(*descent.last.content, stop);
    } else {
      const std::string folder = path.substr(0, path.find_last_not_of('/') + 1);
      tree.check_folder(folder, stop);
      tree.list(folder, views::Listed::kAll, stop);
    }
  } catch (...) {
    check_stop(stop);
    finding.reason = as_error(std::current_exception()).what();
  }
  return finding;
}

Finding as_told_to(const User& user, views::Tree& tree, Finding finding, const std::stop_token& stop) {
  if (!is_guest(user) || finding.is_empty()) return finding;
  if (const Descent descent = descend(tree, finding.path, user, stop); descent.is_secret && descent.failure) {
    finding.reason = descent.failure->what();
    finding.notes.clear();
  }
  return finding;
}

bool is_probe(std::string_view name) {
  // A shell that colours its command line looks for each word as it is typed.
  const auto begins = [&](std::string_view word) { return word.starts_with(name); };
  if (begins("parquetfs") || begins("why")) return true;
  if (name.starts_with(".met") && !name.starts_with(".metadata")) return false;
  // An editor's names for `amount~sum.csv` are probes, but `name=Cargo.toml` and `amount~gt~` are filters.
  const bool is_backup = name.ends_with('~') && name.find('.') != std::string_view::npos;
  const bool is_editors = name.starts_with('.') || name.starts_with('#') || name.ends_with(",v") || is_backup;
  if (!is_editors && name.find_first_of("=~@") != std::string_view::npos) return false;
  const std::string text(name);
  return std::ranges::any_of(kProbes, [&](const char* glob) { return fnmatch(glob, text.c_str(), 0) == 0; });
}

Error as_error(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Fault::kIo, "out of memory"};
  } catch (const std::exception& error) {
    return {Fault::kIo, error.what()};
  }
}

void LatestFindings::set(uid_t user, Finding finding) {
  finding.time_ns = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  const Lock lock(mutex_);
  findings_[user] = std::move(finding);
}

Finding LatestFindings::of(uid_t user) const {
  const Lock lock(mutex_);
  const auto found = findings_.find(user);
  return found == findings_.end() ? Finding() : found->second;
}

}  // namespace parquetfs::fs
