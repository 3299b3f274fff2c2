#pragma once

#include <string>

#include "fs/cli/command.h"

namespace parquetfs::fs {

/// What to add to the message when a command that reads has refused its SOURCE: how to convert a file of text, or where
/// the space before PATH belongs. Empty if neither fits.
std::string source_hint(const Command& command);

}  // namespace parquetfs::fs
